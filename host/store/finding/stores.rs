//! The list of stores that hold objects at addresses. docs/architecture.md says how to add one.

use std::collections::BTreeMap;
use std::path::Path;

use super::address::{BUCKET_SCHEMES, WEB_SCHEMES, is_among};
#[cfg(test)]
use super::toy;
#[cfg(feature = "buckets")]
use crate::store::bucket::BucketClient;
#[cfg(not(feature = "buckets"))]
use crate::store::no_bucket::AbsentClient as BucketClient;
use crate::store::requests::store::{StoreClient, StoreKind};

const STORES: &[StoreKind] = &[
    StoreKind { schemes: &BUCKET_SCHEMES, connect: buckets },
    StoreKind { schemes: &WEB_SCHEMES, connect: buckets },
    #[cfg(test)]
    toy::STORE,
];

fn buckets(options: &BTreeMap<String, String>) -> Box<dyn StoreClient> {
    Box::new(BucketClient::new(options.clone()))
}

/// Which of the stores an address belongs to.
fn position(address: &str) -> Option<usize> {
    let (scheme, _) = address.split_once("://")?;
    STORES.iter().position(|kind| is_among(kind.schemes, scheme))
}

/// Whether a path names an object of one of the stores, and not a file.
pub fn is_address(path: &Path) -> bool {
    path.to_str().and_then(position).is_some()
}

/// A client for each of the stores.
pub struct ObjectStores(Vec<Box<dyn StoreClient>>);

impl ObjectStores {
    pub fn new(options: &BTreeMap<String, String>) -> Self {
        Self(STORES.iter().map(|kind| (kind.connect)(options)).collect())
    }

    pub fn of(&self, address: &str) -> &dyn StoreClient {
        // A bare `s3://` may have lost its slashes on the way here. The first store refuses it.
        &*self.0[position(address).unwrap_or(0)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_schemes_are_addresses() {
        assert!(
            ["s3://a", "HTTPS://a/b", "abfss://a@b/c"].iter().all(|it| is_address(it.as_ref()))
        );
        assert!(!["s3:/a", "a/s3://b", "ftp://a", "s3"].iter().any(|it| is_address(it.as_ref())));
    }
}
