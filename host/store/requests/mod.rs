//! Getting the bytes of remote objects, where each read is a slow request.
//!
//! `store` and `remote` say what a client must provide. `depot` requests the bytes that a loader has
//! foreseen, and `download` the others. Nothing here knows a protocol: that is in `bucket`.

pub mod depot;
pub mod download;
pub mod parcels;
pub mod remote;
pub mod store;
