//! What the name of a file or a folder says about it.

use std::cmp::Ordering;
use std::ffi::OsStr;

/// The endings of the images that are decoded. Where samples mix them, the first names their column.
pub const DECODED: [&str; 4] = ["jpg", "jpeg", "png", "webp"];
/// The other endings that torchvision's `ImageFolder` takes.
pub const UNDECODED: [&str; 5] = ["bmp", "pgm", "ppm", "tif", "tiff"];
/// Images that `ImageFolder` passes over.
pub const UNLISTED: [&str; 8] = ["avif", "gif", "heic", "heif", "jfif", "jp2", "jpe", "jxl"];
/// The shards of other formats.
pub const SHARDS: [&str; 5] = ["arrow", "parquet", "tar", "tfrecord", "tfrecords"];

/// Whether a name ends in a dot and one of `endings`, in any letter case.
pub fn has_ending(name: &OsStr, endings: &[&str]) -> bool {
    let name = name.as_encoded_bytes();
    let Some(dot) = name.iter().rposition(|&byte| byte == b'.') else { return false };
    endings.iter().any(|ending| name[dot + 1..].eq_ignore_ascii_case(ending.as_bytes()))
}

/// Whether `ImageFolder` would take a file of this name.
pub fn is_listed(name: &OsStr) -> bool {
    has_ending(name, &DECODED) || has_ending(name, &UNDECODED)
}

/// Whether a file or folder is the user's, and not one that a program left.
pub fn is_visible(name: &OsStr) -> bool {
    let left = ["__MACOSX", "__pycache__", "@eaDir", "lost+found", "_temporary", "_delta_log"];
    !name.as_encoded_bytes().starts_with(b".") && left.iter().all(|left| name != *left)
}

/// A name as Python has it, which takes each byte that is no UTF-8 for a surrogate.
pub fn code_points(name: &[u8]) -> impl Iterator<Item = u32> {
    name.utf8_chunks().flat_map(|chunk| {
        let escaped = chunk.invalid().iter().map(|&byte| 0xdc00 + u32::from(byte));
        chunk.valid().chars().map(u32::from).chain(escaped)
    })
}

/// The order of Python's `sorted`.
pub fn python_order(a: &[u8], b: &[u8]) -> Ordering {
    if a.is_ascii() || b.is_ascii() { a.cmp(b) } else { code_points(a).cmp(code_points(b)) }
}
