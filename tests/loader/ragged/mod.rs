//! Tests of ragged.
