//! Record batches whose buffers are compressed, each by itself.

use std::ops::Range;
use std::sync::Arc;

use arrow_ipc::BodyCompression;

use crate::store::Blob;
use crate::{Error, Result};

/// The first `len` plain bytes of the buffer that lies at `bytes`.
#[cfg(feature = "compressed")]
pub fn plain(
    file: &Arc<dyn Blob>,
    bytes: Range<usize>,
    how: BodyCompression,
    len: usize,
) -> Result<Arc<dyn Blob>> {
    use arrow_ipc::CompressionType;

    use crate::store::{Codec, inflated_buffer};
    /// Neither codec shrinks anything by more than this.
    const MOST_RATIO: usize = 1 << 16;

    let codec = match how.codec() {
        CompressionType::LZ4_FRAME => Codec::Lz4,
        CompressionType::ZSTD => Codec::Zstd,
        other => {
            let problem = format!(
                "is compressed with {other:?}, which is not read; save it with lz4 or zstd"
            );
            return Err(Error::file(file.path(), problem));
        }
    };
    if len / MOST_RATIO > bytes.len() {
        let what = format_args!("the buffer at byte {} is too short for its rows", bytes.start);
        return Err(crate::source::advice::damaged(&**file, what));
    }
    Ok(inflated_buffer(file, bytes, codec, len))
}

#[cfg(not(feature = "compressed"))]
pub fn plain(
    file: &Arc<dyn Blob>,
    _: Range<usize>,
    _: BodyCompression,
    _: usize,
) -> Result<Arc<dyn Blob>> {
    let problem = "is compressed Arrow, which this build leaves out; enable gpufeed's Cargo feature `compressed`";
    Err(Error::file(file.path(), problem))
}
