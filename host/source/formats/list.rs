//! The list of formats. docs/architecture.md says how to add one.

use std::path::Path;

use super::format::Format;
#[cfg(test)]
use super::toy;
use super::{idx, llm_c, megatron, npy, raw};
use crate::source::Heeded;

const FORMATS: &[&Format] = &[
    &npy::FORMAT,
    &megatron::FORMAT,
    &llm_c::FORMAT,
    &idx::FORMAT,
    &raw::FORMAT,
    &NPZ,
    &SAFETENSORS,
    &ARROW,
    &PARQUET,
    &TFRECORD,
    &TAR,
    #[cfg(test)]
    &toy::FORMAT,
];

/// The format whose `sign` these first bytes of a file show.
pub fn by_sign(head: &[u8]) -> Option<&'static Format> {
    FORMATS.iter().copied().find(|format| format.sign.is_some_and(|fits| fits(head)))
}

/// Whether a file of this name is one of the columns of the folder that it lies in.
pub fn is_column_file(name: &Path) -> bool {
    let mut endings = FORMATS.iter().filter_map(|format| format.column_ending);
    endings.any(|ending| name.extension().is_some_and(|own| own == ending))
}

// The formats below have Cargo features. They are described here and not in their modules, so that
// a build without a module can still say what a file is.

pub const NPZ: Format = Format {
    #[cfg(feature = "npz")]
    reader: Some(super::npz::open),
    ..Format::named("a .npz archive")
};

pub const SAFETENSORS: Format = Format {
    #[cfg(feature = "safetensors")]
    reader: Some(super::safetensors::open),
    ..Format::named("a safetensors file")
};

pub const ARROW: Format = Format {
    #[cfg(feature = "arrow")]
    reader: Some(super::arrow::open),
    heeded: Heeded::GAPS,
    ..Format::named("an Arrow file")
};

pub const PARQUET: Format = Format {
    #[cfg(feature = "parquet")]
    reader: Some(super::parquet::open),
    heeded: Heeded { words: true, partitions: true, ..Heeded::GAPS },
    ..Format::named("a Parquet file")
};

pub const TFRECORD: Format = Format {
    #[cfg(feature = "tfrecord")]
    reader: Some(|files, request| super::tfrecord::open(files, request.options)),
    heeded: Heeded { words: true, ..Heeded::GAPS },
    ..Format::named("a TFRecord file")
};

pub const TAR: Format = Format {
    #[cfg(feature = "webdataset")]
    reader: Some(|files, request| super::webdataset::open(files, request.options)),
    heeded: Heeded::GAPS,
    ..Format::named("a tar archive")
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_formats_have_one_name() {
        let names = std::collections::HashSet::<_>::from_iter(FORMATS.iter().map(|it| it.name));
        assert_eq!(names.len(), FORMATS.len());
    }
}
