//! A made-up store that only tests have. It is the model for a new one, and shows that a file and a
//! line in `stores.rs` are all that one takes.
//!
//! Its addresses begin with `toy://`, and its objects are kept in the process's memory.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use parking_lot::Mutex;

use crate::Result;
use crate::store::blob::Identity;
use crate::store::requests::remote::{Arrival, InFlight, Remote, Traffic};
use crate::store::requests::store::{
    FoundObject, ListedKeys, ObjectVersion, Reach, StoreClient, StoreKind,
};

pub const STORE: StoreKind = StoreKind { schemes: &["toy"], connect: |_| Box::new(ToyStore) };

static OBJECTS: Mutex<BTreeMap<String, ObjectVersion>> = Mutex::new(BTreeMap::new());

struct ToyStore;

impl StoreClient for ToyStore {
    fn find(&self, address: &str) -> Result<Option<ObjectVersion>> {
        Ok(OBJECTS.lock().get(address).cloned())
    }

    fn list_keys(&self, prefix: &str, reach: Reach) -> Result<Option<ListedKeys>> {
        let (mut objects, mut folders) = ListedKeys::default();
        for (address, object) in OBJECTS.lock().iter() {
            match (address.strip_prefix(prefix).map(|rest| rest.split_once('/')), reach) {
                (None, _) => {}
                (Some(Some((name, _))), Reach::Folder(_)) => {
                    folders.push(format!("{prefix}{name}/"))
                }
                _ => objects.push((address.clone(), object.clone())),
            }
        }
        folders.dedup();
        Ok(Some((objects, folders)))
    }

    fn put(&self, address: &str, bytes: Vec<u8>) -> Result<()> {
        let object = ObjectVersion { len: bytes.len(), found: Arc::new(ToyObject(bytes.into())) };
        OBJECTS.lock().insert(address.into(), object);
        Ok(())
    }
}

#[derive(Clone)]
struct ToyObject(Bytes);

impl FoundObject for ToyObject {
    fn open(&self, address: &str) -> (Identity, Arc<dyn Remote>) {
        let number = BuildHasherDefault::<DefaultHasher>::new().hash_one((address, &self.0));
        (Identity { number, ..Identity::default() }, Arc::new(self.clone()))
    }
}

impl Remote for ToyObject {
    fn request(&self, bytes: Range<usize>, traffic: &Arc<Traffic>, done: Arrival) -> InFlight {
        traffic.requests.fetch_add(1, Relaxed);
        traffic.bytes.fetch_add(bytes.len() as u64, Relaxed);
        let answer = self.0.slice(bytes);
        // The caller may hold a lock that `done` takes.
        Box::new(std::thread::spawn(move || done(Ok(answer))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Dataset, Device, Loader};

    /// Stores a .npy file of these bytes.
    fn put(address: &str, values: Range<u8>) {
        let shape = values.len();
        let header = format!("{{'descr': '|u1', 'fortran_order': False, 'shape': ({shape},)}}\n");
        let start = [&b"\x93NUMPY\x01\0"[..], &[header.len() as u8, 0], header.as_bytes()].concat();
        ToyStore.put(address, start.into_iter().chain(values).collect()).unwrap();
    }

    fn streamed(address: &str, column: &str) -> Vec<u8> {
        let data = Dataset::open(address).unwrap();
        let mut loader = Loader::builder(&data, 4).device(Device::Cpu).build().unwrap();
        let mut values = Vec::new();
        for batch in &mut loader {
            values.extend_from_slice(batch.unwrap()[column].as_slice::<u8>().unwrap());
        }
        values
    }

    #[test]
    fn a_listed_store_streams_an_object_a_pattern_and_a_folder() {
        put("toy://box/2/x.npy", 0..8);
        put("toy://box/10/x.npy", 8..20);
        put("toy://box/10/y.npy", 20..32);
        assert_eq!(streamed("toy://box/2/x.npy", "x"), Vec::from_iter(0..8));
        assert_eq!(streamed("toy://box/*/x.npy", "data"), Vec::from_iter(0..20));
        assert_eq!(streamed("toy://box/**/y.npy", "data"), Vec::from_iter(20..32));
        assert_eq!(streamed("toy://box/10", "y"), Vec::from_iter(20..32));
        let refusal = Dataset::open("toy://box/3/x.npy").err().unwrap().to_string();
        assert!(refusal.contains("there is no such object"), "{refusal}");
    }
}
