//! Choosing the reader for a file, or saying what to do with one that has none.

use std::sync::Arc;

use super::format::{Format, PARQUET_MAGIC};
use super::list::{self, ARROW, NPZ, PARQUET, SAFETENSORS, TAR, TFRECORD};
use super::sniff::FileKind;
use super::{Request, idx, npy, npy_text, raw};
use crate::source::advice::HDF5;
use crate::store::{Blob, BlobReader};
use crate::{DType, Error, Result};

/// A file's format, and its bytes as that format has them, which for a compressed shard are the plain ones.
pub type Recognised = (&'static Format, Arc<dyn Blob>);

pub fn shard(file: &Arc<dyn Blob>, request: &Request) -> Result<Recognised> {
    let reader = BlobReader::new(file)?;
    let head = reader.bytes(0..FileKind::HEAD_BYTES)?;
    format(&reader, &head, request)
        .map(|format| (format, Arc::clone(file)))
        .or_else(|refusal| compressed_shard(&reader, &head)?.ok_or(refusal))
}

/// Records and tar archives are read forwards anyway, so they may be compressed as a whole.
#[cfg(feature = "compressed")]
fn compressed_shard(reader: &BlobReader, head: &[u8]) -> Result<Option<Recognised>> {
    use crate::store::{Codec, inflated};
    /// This leaves room for gzip's header with a name, and for the codes of the first block.
    const START_BYTES: usize = 4 << 10;
    let codec = match FileKind::of(head, |kind| matches!(kind, FileKind::Gzip | FileKind::Zlib)) {
        FileKind::Gzip => Codec::Gzip,
        FileKind::Zlib => Codec::Zlib,
        _ => return Ok(None),
    };
    let Some(plain) = codec.start(&reader.bytes(0..START_BYTES)?, FileKind::HEAD_BYTES) else {
        return Ok(None);
    };
    let format =
        match FileKind::of(&plain, |kind| matches!(kind, FileKind::TfRecord | FileKind::Tar)) {
            FileKind::TfRecord => &TFRECORD,
            FileKind::Tar => &TAR,
            // A writer that is given no records leaves this.
            _ if plain.is_empty() => &TFRECORD,
            _ => return Ok(None),
        };
    Ok(Some((format, inflated(reader.blob(), codec))))
}

#[cfg(not(feature = "compressed"))]
fn compressed_shard(_: &BlobReader, _: &[u8]) -> Result<Option<Recognised>> {
    Ok(None)
}

/// Signs that raw numbers could show by chance count only if no `dtype` is given, or if the file's
/// name agrees with them.
fn format(reader: &BlobReader, head: &[u8], request: &Request) -> Result<&'static Format> {
    use FileKind::*;
    let file = reader.blob();
    let dtype = request.options.dtype;
    let name = file.path().file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let named = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    let likely = |endings: &[&str]| dtype.is_none() || named(endings);
    // A file named .npy is raw only if nothing else, and these signs are too long to come by chance.
    let evident = |endings: &[&str]| likely(endings) || named(&[".npy"]);
    let refuse = |problem: &str| Err(Error::file(file.path(), problem));
    let convert = |what: &str| {
        refuse(&format!("is {what}, which cannot be read in place; {}", request.convert_advice()))
    };

    let kind = FileKind::of(head, |kind| match kind {
        // Its schema is parsed below, which is a surer test.
        OldArrowStream => false,
        // A table can begin with "x^".
        Zlib => !(head.starts_with(b"x^") && head.is_ascii()),
        // An archive begins with a member's name, which can spell a short magic number.
        Tar => true,
        _ => !(named(&[".tar"]) && FileKind::of(head, |kind| kind == Tar) == Tar),
    });
    match kind {
        TfRecord => Ok(&TFRECORD),
        Npy if head.len() >= npy_text::MAGIC.len() || dtype.is_none() => Ok(&npy::FORMAT),
        ArrowFile => Ok(&ARROW),
        Listed if let Some(format) = list::by_sign(head) => Ok(format),
        GitLfsPointer => refuse("is a Git LFS pointer; fetch the data with `git lfs pull`"),
        OldMegatron => refuse(
            "is an index of old Megatron or fairseq; preprocess the text again with --dataset-impl mmap",
        ),
        Hdf5 => refuse(HDF5),
        _ if named(&[".h5", ".hdf5", ".mat", ".nc"]) && has_hdf5_behind_preface(reader)? => {
            refuse(HDF5)
        }
        Tar if evident(&[".tar"]) => Ok(&TAR),
        // The oldest archives have no magic number, and an empty one has only zeros.
        Unknown if dtype.is_none() && named(&[".tar"]) => Ok(&TAR),
        Gzip if named(&[".tar.gz", ".tgz"]) => refuse(&format!(
            "cannot be read as a gzipped tar archive; decompress it with gunzip, or if it is a WebDataset shard, {}",
            request.convert_advice()
        )),
        Parquet if likely(&[".parquet"]) || reader.tail(PARQUET_MAGIC.len())? == PARQUET_MAGIC => {
            Ok(&PARQUET)
        }
        Feather1 if likely(&[".feather"]) => refuse(
            "is Feather version 1; save it again with pyarrow.feather.write_feather(table, path, compression=\"uncompressed\")",
        ),
        Safetensors if likely(&[".safetensors"]) => Ok(&SAFETENSORS),
        Zip if evident(&[".npz", ".pt", ".pth", ".zip"]) => Ok(&NPZ),
        ArrowStream if likely(&[".arrow", ".arrows"]) => Ok(&ARROW),
        Gzip if evident(&[".gz", ".gzip"]) => convert("compressed with gzip"),
        Zstd if evident(&[".zst", ".zstd"]) => convert("compressed with Zstandard"),
        Idx if dtype.is_none() || idx::promised_bytes(head) == Some(file.len()) => Ok(&idx::FORMAT),
        _ if let Some(dtype) = dtype
            && !is_other_than_raw(kind, head, dtype, &named) =>
        {
            Ok(&raw::FORMAT)
        }
        #[cfg(feature = "arrow")]
        _ if super::arrow::begins_with_schema(reader) => Ok(&ARROW),
        _ if named(&[".bin", ".raw", ".dat"]) => refuse(NO_HEADER),
        Zlib => convert("compressed with zlib"),
        Bzip2 => refuse("is compressed with bzip2; decompress it first"),
        Xz => refuse("is compressed with xz; decompress it first"),
        Lz4 => refuse("is compressed with lz4; decompress it first"),
        EncryptedParquet => refuse(
            "is encrypted Parquet; write it again without encryption, and run `gpufeed convert` on that",
        ),
        Excel => {
            refuse("is an Excel workbook; save the sheet as CSV, and run `gpufeed convert` on that")
        }
        Pickle => refuse(
            "is a pickle, which is never loaded because it can run code; save each array with np.save",
        ),
        Jpeg | Png | WebP => {
            refuse("is an image among files of another kind; narrow the glob or the list")
        }
        _ if name.contains(".tfrec") && !matches!(kind, Text | Json | Markup) => Ok(&TFRECORD),
        _ if named(&[".npy"]) && kind != Markup => Ok(&npy::FORMAT),
        _ if kind == Json || named(&[".json", ".jsonl"]) => refuse(
            "is JSON, which is not read; give the data files, or save the table as Parquet or CSV and run `gpufeed convert` on that",
        ),
        Markup => refuse("is a web page or XML, not data; download the raw data file"),
        _ if kind == Text || named(&[".csv", ".tsv"]) => convert("text, such as CSV"),
        _ => refuse(NO_HEADER),
    }
}

/// Whether a file is something else than raw numbers, although `dtype` is given.
fn is_other_than_raw(
    kind: FileKind,
    head: &[u8],
    dtype: DType,
    named: &dyn Fn(&[&str]) -> bool,
) -> bool {
    use FileKind::*;
    let endings: &[&str] = match kind {
        Zlib => &[".z", ".zz", ".zlib"],
        Bzip2 => &[".bz2", ".npy"],
        Xz => &[".xz", ".npy"],
        Lz4 => &[".lz4", ".npy"],
        EncryptedParquet => &[".parquet"],
        Excel => &[".xls"],
        Pickle => &[".pkl", ".pickle", ".pt", ".npy"],
        Jpeg => &[".jpg", ".jpeg"],
        Png => &[".png", ".npy"],
        Markup => &[".npy"],
        // Text as single bytes is what some language models train on.
        Text | Json if dtype.size() > 1 => &[".txt", ".tsv", ".json", ".jsonl"],
        _ => &[],
    };
    let is_damaged_npy = named(&[".npy"]) && head.windows(7).any(|word| word == b"'descr'");
    named(endings) || named(&[".csv", ".tfrecord"]) || is_damaged_npy
}

/// HDF5 lets a file begin with a block of its writer's own, as MATLAB's do. Its length is a power of two.
fn has_hdf5_behind_preface(reader: &BlobReader) -> Result<bool> {
    for start in (9..usize::BITS).map(|power| 1 << power).take_while(|&at| at < reader.blob().len())
    {
        if FileKind::of(&reader.bytes(start..start + 8)?, |_| true) == FileKind::Hdf5 {
            return Ok(true);
        }
    }
    Ok(false)
}

const NO_HEADER: &str = "has no header that says what it holds; for raw numbers give `dtype` and \
    the `shape` of a row, and for tokens `dtype` (uint16 for nanoGPT) and `seq_len`";
