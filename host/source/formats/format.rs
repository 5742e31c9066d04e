//! What the library needs to know of a format.

use std::sync::Arc;

use super::Request;
use crate::source::{Heeded, Table};
use crate::store::Blob;
use crate::{Error, Result};

/// An Arrow file begins and ends with this.
pub const ARROW_MAGIC: &[u8] = b"ARROW1";
/// A Parquet file begins and ends with this.
pub const PARQUET_MAGIC: &[u8] = b"PAR1";

/// Turns one or more files of a format, which are shards of one dataset, into columns.
type OpenShards = fn(&[Arc<dyn Blob>], &Request) -> Result<Table>;

/// A format that is read in place. Begin with [`Format::named`], and set the fields that apply.
pub struct Format {
    /// Messages put this after "is", as in "is a .npy file". It also tells the formats apart.
    pub name: &'static str,
    /// Tells from a file's first 512 bytes that it has this format. The answer is trusted whatever the
    /// file's name and the settings are, so a format whose start could occur in other data has no
    /// `sign`, and gets a rule in `choose.rs` instead.
    pub sign: Option<fn(&[u8]) -> bool>,
    /// A folder that has files with this ending opens as a dataset with a column for each of them.
    pub column_ending: Option<&'static str>,
    /// This is `None` if the build lacks the format's Cargo feature.
    pub reader: Option<OpenShards>,
    /// The user is told of settings that are given but not listed here.
    pub heeded: Heeded,
}

impl Format {
    pub const fn named(name: &'static str) -> Self {
        Self { name, sign: None, column_ending: None, reader: None, heeded: Heeded::NONE }
    }

    pub fn open(&self, files: &[Arc<dyn Blob>], request: &Request) -> Result<Table> {
        let Some(read) = self.reader else {
            let problem = format!(
                "is {}, which this build leaves out; enable gpufeed's Cargo feature `formats`",
                self.name
            );
            return Err(Error::file(files[0].path(), problem));
        };
        Ok(Table { heeded: self.heeded, ..read(files, request)? })
    }
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}
