//! Stands in for the client of buckets and web servers in a build without the feature `buckets`.

use std::collections::BTreeMap;
use std::path::Path;

use super::finding::address::redacted;
use super::requests::store::{ListedKeys, ObjectVersion, Reach, StoreClient};
use crate::{Error, Result};

/// Refuses every address, and says which feature to enable.
pub struct AbsentClient;

impl AbsentClient {
    pub fn new(_options: BTreeMap<String, String>) -> Self {
        Self
    }
}

impl StoreClient for AbsentClient {
    fn find(&self, address: &str) -> Result<Option<ObjectVersion>> {
        Err(self.absence(address))
    }

    fn list_keys(&self, prefix: &str, _: Reach) -> Result<Option<ListedKeys>> {
        Err(self.absence(prefix))
    }

    fn put(&self, address: &str, _: Vec<u8>) -> Result<()> {
        Err(self.absence(address))
    }

    fn absence(&self, address: &str) -> Error {
        Error::file(
            Path::new(&redacted(address)),
            "is an address, and this build reads only files; enable gpufeed's Cargo feature `buckets`",
        )
    }
}
