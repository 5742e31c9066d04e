//! The header of a .npy file, which is a Python literal.

use std::cell::RefCell;
use std::ops::Range;

use npyz::NpyHeader;

pub const MAGIC: &[u8] = b"\x93NUMPY";
pub const PICKLED: &str = "holds pickled Python objects, which are never loaded because they can run \
    code; save a numeric array, such as np.stack(array).astype(\"float32\")";
const MAX_HEADER_BYTES: usize = 1 << 20;
/// npyz's parser takes twice as long for each bracket that is open, and four times for a brace.
/// Thirteen doublings leave room for five levels of structures.
const MAX_DOUBLINGS: u32 = 13;
const MAX_PARSED_BYTES: usize = 1 << 26;

fn truncated(bytes: &[u8]) -> String {
    format!(
        "is truncated: it ends inside the header, after {} bytes; write or copy the file again",
        bytes.len()
    )
}

/// Where the text of the header lies, by a file's first bytes.
pub fn header_text(bytes: &[u8]) -> Result<Range<usize>, String> {
    let (start, len) = match *bytes.strip_prefix(MAGIC).ok_or_else(|| {
        if MAGIC.starts_with(bytes) {
            truncated(bytes)
        } else {
            "does not begin as a .npy file does; if np.memmap or tofile wrote it, give `dtype` and the `shape` of a row, and otherwise save it again with np.save".into()
        }
    })? {
        [1, _, a, b, ..] => (10, usize::from(u16::from_le_bytes([a, b]))),
        [_, _, a, b, c, d, ..] => (12, u32::from_le_bytes([a, b, c, d]) as usize),
        _ => return Err(truncated(bytes)),
    };
    let end = start + len;
    if end > MAX_HEADER_BYTES {
        return Err(format!(
            "has a header of {end} bytes, over the limit of {MAX_HEADER_BYTES}; it is probably damaged, so save it again"
        ));
    }
    Ok(start..end)
}

/// The header, and where the data begins.
pub fn header(bytes: &[u8]) -> Result<(NpyHeader, usize), String> {
    let Range { start, end } = header_text(bytes)?;
    let text = bytes.get(..end).ok_or_else(|| truncated(bytes))?;
    // Parsing costs more than all else in opening a shard, and most shards have the same header.
    thread_local!(static LAST: RefCell<Option<(Vec<u8>, NpyHeader)>> = const { RefCell::new(None) });
    let known = LAST.with_borrow(|last| Some(last.as_ref().filter(|it| it.0 == text)?.1.clone()));
    if let Some(header) = known {
        return Ok((header, end));
    }
    if doublings(&text[start..]) > MAX_DOUBLINGS.min((MAX_PARSED_BYTES / end).ilog2()) {
        return Err("has a header that is nested too deeply: the limit is 5 levels of structures, and fewer in a header over 8 KiB; if it is not damaged, save each field as an array".into());
    }
    let current =
        if matches!(text[MAGIC.len()], 1 | 2) { as_version_3(text, start) } else { text.to_vec() };
    // npyz multiplies the axes unchecked, which panics in a debug build.
    let parsed = std::panic::catch_unwind(|| NpyHeader::from_reader(&current[..]))
        .unwrap_or_else(|_| Err(std::io::Error::other("the shape overflows")));
    match parsed {
        Ok(header) => {
            LAST.set(Some((text.to_vec(), header.clone())));
            Ok((header, end))
        }
        // Old NumPy gave objects a size, as in '|O8', which npyz does not parse.
        Err(_) if text.windows(3).any(|word| word == b"'|O") => Err(PICKLED.into()),
        Err(_) if text.windows(3).any(|word| word == b"(('") => Err(
            "has fields with titles, which are not read; save it with a dtype that only names them"
                .into(),
        ),
        Err(cause) => {
            let cause = cause.to_string();
            Err(format!(
                "has a damaged header ({}); save it again with np.save",
                cause.lines().next().unwrap_or_default()
            ))
        }
    }
}

/// Versions 1 and 2 are Latin-1, and Python 2 wrote numbers in them such as `10L`. npyz reads neither.
fn as_version_3(header: &[u8], text_start: usize) -> Vec<u8> {
    let kept =
        quoting(&header[text_start..]).filter(|&(byte, is_quoted)| is_quoted || byte != b'L');
    let text = String::from_iter(kept.map(|(byte, _)| char::from(byte)));
    let minor = header[MAGIC.len() + 1];
    [MAGIC, &[3, minor], &(text.len() as u32).to_le_bytes(), text.as_bytes()].concat()
}

/// Each byte of a Python literal, and whether it lies within a string.
fn quoting(literal: &[u8]) -> impl Iterator<Item = (u8, bool)> {
    let (mut quote, mut is_escaped) = (None, false);
    literal.iter().map(move |&byte| {
        match (quote, byte) {
            _ if is_escaped => is_escaped = false,
            (Some(_), b'\\') => is_escaped = true,
            (Some(open), _) if byte == open => quote = None,
            (None, b'\'' | b'"') => quote = Some(byte),
            _ => {}
        }
        (byte, quote.is_some())
    })
}

/// The deepest nesting in a Python literal, where a brace counts twice.
fn doublings(literal: &[u8]) -> u32 {
    let (mut depth, mut deepest) = (0_u32, 0);
    for (byte, _) in quoting(literal).filter(|(_, is_quoted)| !is_quoted) {
        match byte {
            b'(' | b'[' | b'{' => depth += 1 + u32::from(byte == b'{'),
            b')' | b']' | b'}' => depth = depth.saturating_sub(1 + u32::from(byte == b'}')),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}
