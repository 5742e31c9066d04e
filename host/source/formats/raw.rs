//! Files with no header, which the user describes with `dtype` and `shape`.

use super::arrays::{Array, ArrayLayout};
use super::format::Format;
use super::{Request, shards};
use crate::source::Heeded;
use crate::store::BlobReader;
use crate::{Error, Field, Result};

pub const FORMAT: Format = Format {
    reader: Some(|files, request| {
        shards::table(files, request, &|file| Ok(vec![array(file, request)?]))
    }),
    heeded: Heeded { layout: true, ..Heeded::NONE },
    ..Format::named("raw binary")
};

fn array(reader: &BlobReader, request: &Request) -> Result<Array> {
    let file = reader.blob();
    let dtype = request.options.dtype.expect("a file is taken as raw only if `dtype` is given");
    let field = Field::new(request.name, dtype, request.options.shape.clone().unwrap_or_default());
    if let Some(problem) = field.problem() {
        return Err(Error::setting("shape", problem));
    }
    let (bytes, row_bytes) = (file.len(), field.row_bytes());
    if !bytes.is_multiple_of(row_bytes) {
        let problem = format!(
            "has {bytes} bytes, which is not a whole number of rows of {field} ({row_bytes} bytes each); check `dtype` and `shape`, and that the file is complete"
        );
        return Err(Error::file(file.path(), problem));
    }
    let shape = [&[bytes / row_bytes], &field.shape[..]].concat();
    Ok(ArrayLayout::plain(dtype, shape, 0).array(request.name, file))
}
