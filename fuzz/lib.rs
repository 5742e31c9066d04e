//! What the fuzz targets share. A target fails by a panic, a hang, or running out of memory.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use gpufeed::{Dataset, Device, Error, Loader, OpenOptions};
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

/// Writes a file of this process's own, over any earlier one of that name.
pub fn save(name: &str, bytes: &[u8]) -> PathBuf {
    let path = FOLDER.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    path
}

/// Options under which no index is kept from one input to the next.
pub fn options() -> OpenOptions {
    let indexes = FOLDER.path().join("index");
    let _ = std::fs::remove_dir_all(&indexes);
    Dataset::options().index_folder(indexes)
}

/// Opens a file and reads its last rows, either of which may be refused.
pub fn stream(options: &OpenOptions, path: &Path) {
    let outcome = options.open(path).and_then(|data| {
        let last = data.slice(data.len().saturating_sub(8)..)?;
        for field in last.fields().filter(|field| field.is_encoded) {
            last.image_reader(&field.name)?.read(0).map(drop)?;
        }
        for field in last.fields().filter(|field| field.is_ragged) {
            // Both read the bounds, each in its own way.
            let (lengths, (_, offsets)) =
                (last.lengths(&field.name)?, last.lists_bytes(&field.name)?);
            assert!(offsets.windows(2).map(|pair| (pair[1] - pair[0]) as u32).eq(lengths));
        }
        let _ = last.file_names([0]);
        let numbers = last.fields().filter(|field| !field.is_encoded);
        let last = last.select(numbers.map(|field| &field.name))?;
        let builder = Loader::builder(&last, 8).device(Device::Cpu).threads(1).prefetch(1);
        builder.memory_limit(64 << 20).build()?.next_batch()
    });
    assert!(!matches!(outcome, Err(Error::Thread(_))));
}
