//! From the paths, patterns and addresses that a user gives to blobs.
//!
//! [`Places`](super::Places) is the way in. It asks the file system itself, and for addresses it goes
//! through `objects`, which remembers answers, to one of the clients that `stores` lists.

pub mod address;
pub mod listings;
pub mod objects;
pub mod paths;
pub mod pattern;
pub mod places;
pub mod signatures;
pub mod stores;
#[cfg(test)]
mod toy;
