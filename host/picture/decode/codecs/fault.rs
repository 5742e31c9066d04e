//! Why a file cannot be decoded.

use std::fmt::Display;

use crate::text::plain;

pub fn cut_short() -> String {
    "it is cut short, so some of its pixels are missing".into()
}

pub fn damaged(cause: impl Display) -> String {
    // A crate's message may quote the file.
    format!("it is damaged ({})", plain(cause.to_string().trim().trim_end_matches('.')))
}

/// A download that reserves its file leaves zeros where it has not come yet.
pub fn without_last_zeros(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

/// Says what a file is that has none of the three formats.
pub fn no_image(file: &[u8]) -> String {
    let head = &file[..file.len().min(512)];
    let text = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start();
    let has = |at: usize, magic: &[u8]| head.get(at..).is_some_and(|rest| rest.starts_with(magic));
    let mentions = |word: &[u8]| head.windows(word.len()).any(|window| window == word);
    let kind = match head {
        [] => return "it is empty".into(),
        _ if has(0, b"version https://git-lfs") => {
            return "it is a Git LFS pointer, whose image `git lfs pull` fetches".into();
        }
        [0xff] | [0x89, ..] if head.len() < 4 => return cut_short(),
        _ if has(0, b"RIFF") && head.len() < 12 => return cut_short(),
        _ if without_last_zeros(head).is_empty() => {
            return "it begins with nothing but zeros, as an unfinished download does".into();
        }
        _ if has(0, b"BM") && has(15, b"\0\0\0") => "a BMP image",
        _ if has(0, b"GIF8") => "a GIF image",
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => "a TIFF image",
        _ if has(4, b"ftyp") && (mentions(b"avif") || mentions(b"avis")) => "an AVIF image",
        _ if has(4, b"ftyphe") || has(4, b"ftypmif1") || has(4, b"ftypmsf1") => "a HEIC image",
        _ if has(4, b"ftyp") => "a video",
        _ if has(4, b"jP  ") || has(0, b"\xff\x4f\xff\x51") => "a JPEG 2000 image",
        _ if has(4, b"JXL ") || has(0, b"\xff\x0a") => "a JPEG XL image",
        [b'P', b'1'..=b'7', b'\n' | b'\r' | b' ', ..] => "a PPM or PGM image",
        _ if has(0, b"8BPS") => "a Photoshop image",
        _ if has(0, b"%PDF") => "a PDF document",
        _ if has(0, b"\0\x05\x16\x07") => "macOS's metadata for another file",
        _ if has(0, b"\x93NUMPY") => "a NumPy array",
        _ if text.starts_with(b"<") && mentions(b"<svg") && !mentions(b"html") => "an SVG drawing",
        _ if text.starts_with(b"<") => "an HTML or XML page",
        _ if head.iter().all(|&byte| byte >= b'\t') && head.is_ascii() => "text",
        _ => return "it is neither JPEG, PNG nor WebP inside".into(),
    };
    format!("it is {kind}, and only JPEG, PNG and WebP are read")
}
