//! Decodes Parquet, CSV, images and compressed data once, into a folder that gpufeed streams.
//!
//! A [`Converter`] names the sources and the output. Running it writes one plain .npy file for each
//! column, in bounded memory, and returns the [`Summary`] that is also saved beside them.
//!
//! ```
//! # let scratch = tempfile::tempdir()?;
//! # let (source, folder) = (scratch.path().join("pets.csv"), scratch.path().join("pets"));
//! std::fs::write(&source, "kind,weight\ndog,31.5\ncat,4.2\n")?;
//! let summary = gpufeed_convert::Converter::new(&folder).source(&source).run()?;
//! assert_eq!(summary.columns[0].categories, Some(2));
//! assert_eq!(gpufeed::Dataset::open(&folder)?.len(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod check;
mod converter;
mod error;
mod partitions;
mod progress;
mod read;
mod run;
mod summary;
mod wording;
mod write;

pub use converter::Converter;
pub use error::{Error, Result};
pub use progress::Progress;
pub use summary::{ColumnSummary, LeftOut, SourceSummary, Summary};
