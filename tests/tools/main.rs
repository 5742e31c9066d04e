//! Tests against outside tools and data. `.ci/run` installs those, and runs these with `--ignored`.

mod corpus;
mod numpy;
mod ptxas;
mod reference;
#[path = "../support/mod.rs"]
mod support;

use std::path::PathBuf;

/// The path in an environment variable. A test without its tool fails.
fn tool(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("set {variable}, as .ci/tools does")).into()
}
