//! The client against servers that the tests start. python/tests/test_bucket_*.py have a real one.

mod addresses;
mod faults;
mod server;
mod stores;
mod support;
