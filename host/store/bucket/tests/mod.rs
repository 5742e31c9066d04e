//! The client against servers that the tests start. python/tests/test_buckets.py has a real one.

mod faults;
mod server;
mod stores;
mod support;
