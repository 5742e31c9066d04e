//! The client of buckets and web servers.
//!
//! object_store signs requests and parses listings. Its errors quote addresses and what servers
//! answer, and either may hold a secret, so every message is our own. So are the retries, which
//! the report counts.

mod client;
mod effort;
mod fault;
mod link;
mod listing;
mod location;
mod messages;
mod options;
mod ranges;
mod runtime;
#[cfg(test)]
mod tests;
mod transport;

pub use client::BucketClient;
