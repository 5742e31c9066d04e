//! llm.c's token files: a header of 256 words, of which three are used, and then the tokens.

use super::arrays::{Array, ArrayLayout};
use super::format::Format;
use super::tokens::check_dtype;
use super::{Request, shards};
use crate::source::advice::damaged;
use crate::store::BlobReader;
use crate::{DType, Error, Result};

/// The magic number, the version and the token type of GPT-2's files, and of Llama 3's.
const VERSIONS: [(u32, u32, DType); 2] = [(20_240_520, 1, DType::U16), (20_240_801, 7, DType::U32)];
const HEADER_BYTES: usize = 1024;

pub const FORMAT: Format = Format {
    sign: Some(|head| VERSIONS.iter().any(|&(magic, ..)| word(head, 0) == Some(magic))),
    reader: Some(|files, request| {
        shards::table(files, request, &|file| Ok(vec![array(file, request)?]))
    }),
    ..Format::named("an llm.c token file")
};

fn word(bytes: &[u8], index: usize) -> Option<u32> {
    bytes.as_chunks().0.get(index).copied().map(u32::from_le_bytes)
}

fn array(reader: &BlobReader, request: &Request) -> Result<Array> {
    let (file, bytes) = (reader.blob(), &reader.bytes(0..HEADER_BYTES)?);
    let known = |&&(magic, version, _): &&_| {
        [word(bytes, 0), word(bytes, 1)] == [Some(magic), Some(version)]
    };
    let Some((&(.., dtype), count)) = VERSIONS.iter().find(known).zip(word(bytes, 2)) else {
        return Err(Error::file(
            file.path(),
            "has an llm.c header of a version that is not known; write it again with llm.c's write_datafile",
        ));
    };
    check_dtype(&**file, dtype, request)?;
    let promised = HEADER_BYTES + count as usize * dtype.size();
    if promised != file.len() {
        return Err(damaged(
            &**file,
            format_args!(
                "its header promises {count} tokens in {promised} bytes, but it has {}",
                file.len()
            ),
        ));
    }
    Ok(ArrayLayout::plain(dtype, vec![count as usize], HEADER_BYTES).array(request.name, file))
}
