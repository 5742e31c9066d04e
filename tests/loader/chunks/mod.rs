//! The chunk shuffle.

mod defaults;
mod orders;
mod views;

use std::ops::Range;
use std::sync::{Arc, Mutex};

use gpufeed::{BoxError, Dataset, Field, LoaderBuilder, Shuffle, Source};

use crate::sources::Counting;
use crate::support::on_cpu;

/// The ranges of `x` that were read.
type Reads = Arc<Mutex<Vec<Range<u64>>>>;

struct Chunked<S>(S, u64);

impl<S: Source> Source for Chunked<S> {
    fn rows(&self) -> u64 {
        self.0.rows()
    }

    fn fields(&self) -> Vec<Field> {
        self.0.fields()
    }

    fn chunk_rows(&self) -> Option<u64> {
        Some(self.1)
    }

    fn read(&self, column: usize, rows: Range<u64>, out: &mut [u8]) -> Result<(), BoxError> {
        self.0.read(column, rows, out)
    }
}

/// Numbered rows in chunks.
fn watched(rows: u64, chunk_rows: u64) -> (Dataset, Reads) {
    let reads = Reads::default();
    let noted = Arc::clone(&reads);
    let before = move |rows| {
        noted.lock().unwrap().push(rows);
        Ok(())
    };
    (Dataset::from_source(Chunked(Counting { rows, before }, chunk_rows)).unwrap(), reads)
}

fn chunked(rows: u64, chunk_rows: u64) -> Dataset {
    watched(rows, chunk_rows).0
}

fn in_chunks(data: &Dataset, batch_size: usize) -> LoaderBuilder {
    on_cpu(data, batch_size).shuffle(Shuffle::Chunk).seed(3).threads(2)
}
