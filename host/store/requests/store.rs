//! What the library needs of a service that holds objects at addresses.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use super::remote::Remote;
use crate::store::blob::Identity;
use crate::{Error, Result};

/// A line in the list of stores.
pub struct StoreKind {
    /// Its addresses begin with one of these and `://`, in capitals or not.
    pub schemes: &'static [&'static str],
    /// Makes a client from the user's `storage_options`. It is called for every dataset that is opened,
    /// so it must be cheap and make no request.
    pub connect: fn(&BTreeMap<String, String>) -> Box<dyn StoreClient>,
}

/// A client. Its methods wait for their answers, and are called from many threads at once.
pub trait StoreClient: Send + Sync {
    /// Returns `None` if no object has this address.
    fn find(&self, address: &str) -> Result<Option<ObjectVersion>>;

    /// Lists what begins with `prefix`, which may end within a name. It returns `None` only if a
    /// folder has more entries than `reach` allows.
    fn list_keys(&self, prefix: &str, reach: Reach) -> Result<Option<ListedKeys>>;

    /// Makes or replaces an object. Only record indexes are ever written.
    fn put(&self, address: &str, bytes: Vec<u8>) -> Result<()>;

    /// The error for an address at which nothing was found. The address has no secret in it.
    fn absence(&self, address: &str) -> Error {
        let problem = "there is no such object; check the address, in which capitals matter";
        Error::advised(Path::new(address), ErrorKind::NotFound, problem.into())
    }
}

/// What a store keeps of an object that it has found, in order to read that very version later.
pub trait FoundObject: Send + Sync {
    /// Makes no request. The address is given again so that it need not be kept for each of millions
    /// of objects. The identity must be the same in every process, since stored indexes go by it.
    fn open(&self, address: &str) -> (Identity, Arc<dyn Remote>);
}

/// An object as it was when it was found.
#[derive(Clone)]
pub struct ObjectVersion {
    pub len: usize,
    pub found: Arc<dyn FoundObject>,
}

/// The objects with their whole addresses, and the whole addresses of the folders.
pub type ListedKeys = (Vec<(String, ObjectVersion)>, Vec<String>);

/// How far a listing goes.
#[derive(Clone, Copy)]
pub enum Reach {
    /// It has the entries of one folder. A store may give up once it has seen more than this many.
    Folder(#[cfg_attr(not(feature = "buckets"), allow(dead_code))] usize),
    /// It has the objects at any depth, and no folders.
    Tree,
}
