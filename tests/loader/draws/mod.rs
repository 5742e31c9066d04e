//! Tests of draws.
