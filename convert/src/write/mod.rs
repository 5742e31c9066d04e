//! From values to a folder of .npy files.

mod column;
mod declare;
mod draft;
mod gaps;
mod holds;
mod names;
mod npy;
mod table;
mod vocabulary;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

pub use column::{Column, Fault};
pub use draft::Draft;
pub use holds::{Holds, element};
pub use names::distinct;
pub use table::{MAX_COLUMNS, PANDAS_INDEX, Table};
pub use vocabulary::MAX_WORD_BYTES;

use crate::{Error, Result};

pub fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    let write = || {
        let mut file = BufWriter::new(File::create(path)?);
        serde_json::to_writer_pretty(&mut file, value)?;
        file.write_all(b"\n")?;
        file.into_inner()?.sync_all()
    };
    write().map_err(Error::io(path))
}
