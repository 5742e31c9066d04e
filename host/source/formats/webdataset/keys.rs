//! What a member's name says, by the rules of the webdataset library.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::source::photos::names::{DECODED, is_visible};

/// The endings that the library writes an integer to, as text.
const INTEGERS: [&str; 7] = ["class", "cls", "cls2", "count", "id", "index", "inx"];
/// The other endings that it writes a JPEG to.
const OTHER_IMAGES: [&str; 2] = ["image", "img"];

/// A member's key, which ends at the first dot of its file name, and its ending in lower case.
/// `None` for one that belongs to no sample.
pub fn split(name: &[u8]) -> Option<(&[u8], String)> {
    let parts = || name.split(|&byte| byte == b'/');
    let (top, file) = (parts().next()?, parts().next_back()?);
    let is_metadata = top.len() >= 4 && top.starts_with(b"__") && top.ends_with(b"__");
    // A key may be a path that leads through a hidden folder, such as .cache.
    let is_litter = |part: &[u8]| {
        part == b".ipynb_checkpoints"
            || !part.starts_with(b".") && !is_visible(OsStr::from_bytes(part))
    };
    let dot = file.iter().position(|&byte| byte == b'.').filter(|&dot| dot > 0)?;
    let ending = String::from_utf8_lossy(&file[dot + 1..]).to_lowercase();
    (!is_metadata && !parts().any(is_litter))
        .then(|| (&name[..name.len() - file.len() + dot], ending))
}

/// Cuts an ending such as `seg.png` after its last dot. The second part says what the member holds.
pub fn role_and_kind(ending: &str) -> (&str, &str) {
    ending.split_at(ending.rfind('.').map_or(0, |dot| dot + 1))
}

pub fn is_integer(ending: &str) -> bool {
    INTEGERS.contains(&role_and_kind(ending).1)
}

pub fn is_array(ending: &str) -> bool {
    role_and_kind(ending).1 == "npy"
}

/// For an image, how strong its claim is to name a column of mixed endings. The lowest wins.
pub fn image_rank(ending: &str) -> Option<usize> {
    DECODED.iter().chain(&OTHER_IMAGES).position(|&kind| kind == role_and_kind(ending).1)
}
