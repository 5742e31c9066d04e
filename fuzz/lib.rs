//! What the fuzz targets share. A target fails by a panic, a hang, or running out of memory.

#[path = "../tests/formats/archive.rs"]
mod archive;
#[path = "../tests/formats/trials/mod.rs"]
pub mod trials;
#[path = "../tests/formats/writer.rs"]
pub mod writer;

use std::panic;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use gpufeed::OpenOptions;
use tempfile::TempDir;

/// A folder of this process's own.
pub fn folder() -> &'static Path {
    static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());
    FOLDER.path()
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/formats").join(name)
}

/// Writes a file in that folder, over any earlier one of that name.
pub fn save(name: &str, bytes: &[u8]) -> PathBuf {
    trials::write(folder(), name, bytes)
}

/// Options under which no index is kept from one input to the next.
pub fn options() -> OpenOptions {
    trials::without_indexes(folder())
}

/// Opens a file and reads its last rows, either of which may be refused.
pub fn stream(options: &OpenOptions, path: &Path) {
    trials::accepted(options.open(path).and_then(|data| trials::read_end(&data)));
}

/// The fuzzer ends at any panic, even one that is then caught. The parquet and arrow crates panic on
/// damaged files, and gpufeed makes errors of that, so after this call only panics in our own files end
/// it at once. Another that nothing catches still does, when it reaches the target.
pub fn let_other_crates_panic() {
    let end = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        // Cargo gives the workspace's files relative paths.
        if info.location().is_none_or(|place| Path::new(place.file()).is_relative()) {
            end(info);
        }
    }));
}
