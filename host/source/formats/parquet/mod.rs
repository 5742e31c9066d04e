//! Parquet files.

use std::sync::Arc;

use super::Request;
use crate::source::Table;
use crate::store::Blob;
use crate::{Error, Result};

pub fn open(files: &[Arc<dyn Blob>], request: &Request) -> Result<Table> {
    let problem =
        format!("is Parquet, which cannot be read in place; {}", request.convert_advice());
    Err(Error::file(files[0].path(), problem))
}
