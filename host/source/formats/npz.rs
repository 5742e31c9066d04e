//! NumPy's .npz format: a zip archive of .npy files.

use std::io::BufReader;
use std::sync::Arc;

use zip::{CompressionMethod, ZipArchive};

use super::arrays::Array;
use super::{Request, npy, shards};
use crate::source::Table;
use crate::source::advice::{MAX_COLUMNS, ZARR, damaged, too_many_columns};
use crate::store::{Blob, BlobReader};
use crate::{Error, Result};

pub fn open(files: &[Arc<dyn Blob>], request: &Request) -> Result<Table> {
    shards::table(files, request, &|file| arrays(file, request))
}

fn arrays(reader: &BlobReader, request: &Request) -> Result<Vec<Array>> {
    let file = &**reader.blob();
    let refuse = |problem: &str| Err(Error::file(file.path(), problem));
    let mut archive = ZipArchive::new(BufReader::new(BlobReader::new(reader.blob())?))
        .map_err(|cause| damaged(file, cause))?;
    let has = |name| archive.index_for_name(name).is_some();
    if archive.len() > MAX_COLUMNS {
        return Err(too_many_columns(file));
    } else if has("format.npy") && has("shape.npy") && has("data.npy") {
        return refuse(
            "is a SciPy sparse matrix; save scipy.sparse.load_npz(path).toarray() with np.save",
        );
    } else if has(".zarray") || has(".zgroup") || has("zarr.json") {
        return refuse(ZARR);
    } else if !archive.file_names().any(|name| name.ends_with(".npy")) {
        return refuse(
            "is a zip archive with no .npy file in it, as torch.save writes; save each array with np.save",
        );
    }
    let (mut arrays, mut stored) = (Vec::new(), 0);
    let compressed =
        || format!("is compressed, and cannot be read in place; {}", request.convert_advice());
    for index in 0..archive.len() {
        let member = archive.by_index_raw(index).map_err(|cause| damaged(file, cause))?;
        let Some(name) = member.name().strip_suffix(".npy") else { continue };
        if member.compression() != CompressionMethod::Stored {
            arrays.push(Array::unusable(name, compressed()));
            continue;
        }
        let start = member.data_start() as usize;
        let within = start..start.saturating_add(member.compressed_size() as usize);
        if within.end > file.len() {
            return Err(damaged(
                file,
                format_args!("the array {name:?} ends past the end of the archive"),
            ));
        }
        arrays.extend(npy::arrays(reader, within, name, &format!("{name}."))?);
        stored += 1;
    }
    if stored == 0 { refuse(&compressed()) } else { Ok(arrays) }
}
