//! What must hold for any input to a parser. `properties` runs these trials on seeded inputs, and the
//! targets in fuzz/ run them on a fuzzer's. Each panics if a promise is broken.

pub mod checkpoints;
pub mod gzip;
pub mod indexes;
pub mod partitions;
pub mod patterns;
pub mod tars;

use std::fs;
use std::path::{Path, PathBuf};

use gpufeed::{Dataset, Device, Error, Loader, OpenOptions, Result};

/// Writes a file, and the folders that it lies in.
pub fn write(folder: &Path, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path
}

/// Options under which no index is kept from the input before.
pub fn without_indexes(folder: &Path) -> OpenOptions {
    let _ = fs::remove_dir_all(folder.join("index"));
    Dataset::options().index_folder(folder.join("index"))
}

/// `None` for a refusal, which must be neither a panic that was caught nor a danger to a terminal.
#[track_caller]
pub fn accepted<T>(outcome: Result<T>) -> Option<T> {
    if let Err(error) = &outcome {
        let message = error.to_string();
        assert!(!matches!(error, Error::Thread(_)), "{message}");
        assert!(!message.contains(|c: char| c.is_control() && c != '\n'), "{message:?}");
    }
    outcome.ok()
}

/// Reads the last rows in each of the ways that there are, which must agree.
pub fn read_end(data: &Dataset) -> Result<()> {
    let last = data.slice(data.len().saturating_sub(8)..)?;
    for field in last.fields().filter(|field| field.is_encoded) {
        last.image_reader(&field.name)?.read(0).map(drop)?;
    }
    for field in last.fields().filter(|field| field.is_ragged) {
        let (lengths, (_, offsets)) = (last.lengths(&field.name)?, last.lists_bytes(&field.name)?);
        assert!(offsets.windows(2).map(|pair| (pair[1] - pair[0]) as u32).eq(lengths));
    }
    accepted(last.file_names([0]));
    let numbers = last.fields().filter(|field| !field.is_encoded);
    let last = last.select(numbers.map(|field| &field.name))?;
    let builder = Loader::builder(&last, 8).device(Device::Cpu).threads(1).prefetch(1);
    let batch = builder.memory_limit(64 << 20).build()?.next_batch()?.unwrap();
    for field in last.fields().filter(|field| !field.is_ragged) {
        let column = &batch[&*field.name];
        // A loader widens tokens.
        if column.dtype() == field.dtype {
            assert!(column.as_bytes()? == last.column_bytes(&field.name)?, "{field}");
        }
    }
    Ok(())
}

/// Parquet's runs let a few bytes stand for billions of rows, so only the start of a file is read.
pub fn read_parquet(folder: &Path, bytes: &[u8]) -> bool {
    let path = write(folder, "a.parquet", bytes);
    let read = |options: OpenOptions| {
        accepted(options.open(&path).and_then(|data| read_end(&data.slice(..data.len().min(999))?)))
    };
    let filled = || Dataset::options().default_fill(0.0);
    let all = [filled(), filled().default_pad(3), filled().ragged(["list"]).images(["image"])];
    all.map(read).iter().all(Option::is_some)
}
