//! Telling what a file is from its first bytes, for the library and for `gpufeed convert`.

use super::format::{ARROW_MAGIC, PARQUET_MAGIC};
use super::{idx, list, npy_text};

/// What a file's first bytes say that it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "most variants are the name of a format")]
pub enum FileKind {
    Empty,
    TfRecord,
    Npy,
    ArrowFile,
    ArrowStream,
    /// Before version 0.15, Arrow began a stream with no marker.
    OldArrowStream,
    /// One of the formats in `list.rs` that have a `sign` of their own.
    Listed,
    /// The index of old Megatron and of fairseq.
    OldMegatron,
    Safetensors,
    Idx,
    Parquet,
    EncryptedParquet,
    Feather1,
    Hdf5,
    Pickle,
    /// The binary workbooks. The newer ones are zip archives.
    Excel,
    Zip,
    Tar,
    Gzip,
    Zlib,
    Zstd,
    Bzip2,
    Xz,
    Lz4,
    Jpeg,
    Png,
    WebP,
    GitLfsPointer,
    Json,
    /// HTML or XML.
    Markup,
    Text,
    Unknown,
}

/// Tells whether a file's first bytes fit a kind.
type Sign = fn(&[u8]) -> bool;

/// The surest signs come first. TFRecord, safetensors and old Arrow streams begin with a length,
/// which can spell a short magic number. A magic number of letters can be the name of a column.
const SIGNS: &[(FileKind, Sign)] = &[
    (FileKind::Empty, <[u8]>::is_empty),
    #[cfg(feature = "tfrecord")]
    (FileKind::TfRecord, super::tfrecord::begins_with_record),
    (FileKind::Npy, |head| head.starts_with(npy_text::MAGIC) || npy_text::MAGIC.starts_with(head)),
    (FileKind::ArrowFile, |head| head.starts_with(ARROW_MAGIC)),
    (FileKind::Listed, |head| list::by_sign(head).is_some()),
    (FileKind::GitLfsPointer, |head| head.starts_with(b"version https://git-lfs")),
    (FileKind::OldMegatron, |head| head.starts_with(b"TNTIDX") && !is_text(head)),
    (FileKind::Hdf5, |head| head.starts_with(b"\x89HDF\r\n")),
    (FileKind::Parquet, |head| head.starts_with(PARQUET_MAGIC) && !is_text(head)),
    (FileKind::Feather1, |head| head.starts_with(b"FEA1") && !is_text(head)),
    (FileKind::Safetensors, |head| has_at(head, 4, b"\0\0\0\0{")),
    (FileKind::Zip, |head| matches!(head, [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..])),
    (FileKind::ArrowStream, |head| head.starts_with(b"\xff\xff\xff\xff")),
    (FileKind::Gzip, |head| head.starts_with(b"\x1f\x8b\x08")),
    (FileKind::Zstd, |head| head.starts_with(b"\x28\xb5\x2f\xfd")),
    (FileKind::Idx, |head| idx::promised_bytes(head).is_some()),
    // The length is followed by the offset of a flatbuffer's root.
    (FileKind::OldArrowStream, |head| matches!(head, [_, _, _, 0, 0x10 | 0x14, 0, 0, 0, ..])),
    (FileKind::Zlib, |head| matches!(head, [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..])),
    (FileKind::EncryptedParquet, |head| head.starts_with(b"PARE") && !is_text(head)),
    (FileKind::Bzip2, |head| {
        matches!(head, [b'B', b'Z', b'h', b'1'..=b'9', ..])
            && (has_at(head, 4, b"1AY&SY") || !is_text(head))
    }),
    (FileKind::Xz, |head| head.starts_with(b"\xfd7zXZ")),
    (FileKind::Lz4, |head| head.starts_with(b"\x04\x22\x4d\x18")),
    (FileKind::Pickle, |head| matches!(head, [0x80, 2..=5, ..])),
    // Some writers leave stray bytes before a JPEG's second marker.
    (FileKind::Jpeg, |head| {
        head.starts_with(b"\xff\xd8") && (has_at(head, 2, b"\xff") || !is_text(head))
    }),
    (FileKind::Png, |head| head.starts_with(b"\x89PNG")),
    (FileKind::WebP, |head| head.starts_with(b"RIFF") && has_at(head, 8, b"WEBPVP8")),
    (FileKind::Excel, |head| head.starts_with(b"\xd0\xcf\x11\xe0")),
    (FileKind::Tar, |head| has_at(head, 257, b"ustar") && !is_text(head)),
    (FileKind::Json, |head| {
        matches!(head.trim_ascii_start(), [b'{', _, ..] | [b'[', b'{' | b'[' | b'\n', ..])
            && is_text(head)
    }),
    (FileKind::Markup, |head| {
        matches!(head.trim_ascii_start(), [b'<', b'!' | b'?' | b'h', ..]) && is_text(head)
    }),
    // UTF-16 is full of zeros, so only its byte-order mark shows that it is text.
    (FileKind::Text, |head| is_text(head) || matches!(head, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])),
];

impl FileKind {
    /// How much of a file's start decides its kind.
    pub const HEAD_BYTES: usize = 512;

    /// The likeliest kind of a file that begins with these bytes. `is_possible` lets the caller rule
    /// out a kind whose sign is there, as by trying to decompress the file.
    pub fn of(start: &[u8], is_possible: impl Fn(Self) -> bool) -> Self {
        let head = &start[..start.len().min(Self::HEAD_BYTES)];
        let found = SIGNS.iter().find(|(kind, fits)| fits(head) && is_possible(*kind));
        found.map_or(Self::Unknown, |&(kind, _)| kind)
    }
}

fn has_at(head: &[u8], offset: usize, magic: &[u8]) -> bool {
    head.get(offset..).is_some_and(|rest| rest.starts_with(magic))
}

/// One stray zero byte does not make a table binary, unless it lies where a header would.
fn is_text(head: &[u8]) -> bool {
    let controls = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte < b'\t').count();
    controls(&head[..head.len().min(12)]) == 0 && controls(head) <= 1
}
