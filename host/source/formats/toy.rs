//! A made-up format that only tests have. It is the model for a new one, and shows that a file and a
//! line in `list.rs` are all that one takes.
//!
//! A file has 8 magic bytes, the length of a row as a `u64`, and then rows of `float32`.

use super::arrays::{Array, ArrayLayout};
use super::format::Format;
use super::shards;
use crate::source::advice::damaged;
use crate::store::BlobReader;
use crate::{DType, Result};

const MAGIC: &[u8; 8] = b"\x89TOYROWS";
const HEADER_BYTES: usize = 16;

pub const FORMAT: Format = Format {
    sign: Some(|head| head.starts_with(MAGIC)),
    column_ending: Some("toy"),
    reader: Some(|files, request| {
        shards::table(files, request, &|file| Ok(vec![array(file, request.name)?]))
    }),
    ..Format::named("a toy file")
};

fn array(reader: &BlobReader, name: &str) -> Result<Array> {
    let file = reader.blob();
    let Ok(stated) = reader.bytes(MAGIC.len()..HEADER_BYTES)?.try_into() else {
        return Err(damaged(&**file, "it ends inside the header"));
    };
    let (row_len, data_bytes) = (usize::from_le_bytes(stated), file.len() - HEADER_BYTES);
    let row_bytes = row_len.saturating_mul(DType::F32.size());
    if data_bytes.checked_rem(row_bytes) != Some(0) {
        return Err(damaged(&**file, format_args!("it does not hold rows of {row_len} values")));
    }
    let shape = vec![data_bytes / row_bytes, row_len];
    Ok(ArrayLayout::plain(DType::F32, shape, HEADER_BYTES).array(name, file))
}

#[cfg(test)]
mod tests {
    use std::ops::Range;
    use std::path::Path;

    use super::*;
    use crate::{Dataset, Device, Loader};

    /// Writes a file whose rows are pairs of these values.
    fn write(path: &Path, values: Range<u16>) {
        let values = Vec::from_iter(values.map(f32::from));
        let bytes = [MAGIC, &2_u64.to_le_bytes(), bytemuck::cast_slice(&values)].concat();
        std::fs::write(path, bytes).unwrap();
    }

    fn streamed(path: &Path, column: &str) -> Vec<u16> {
        let data = Dataset::open(path).unwrap();
        let mut loader = Loader::builder(&data, 2).device(Device::Cpu).build().unwrap();
        let mut values = Vec::new();
        for batch in &mut loader {
            let batch = batch.unwrap();
            values.extend(batch[column].as_slice::<f32>().unwrap().iter().map(|&it| it as u16));
        }
        values
    }

    #[test]
    fn a_listed_format_streams_from_a_file_of_any_name_a_pattern_and_a_folder() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name| folder.path().join(name);
        write(&at("misnamed.csv"), 16..20);
        write(&at("part-2.toy"), 0..8);
        write(&at("part-10.toy"), 8..16);
        assert_eq!(streamed(&at("misnamed.csv"), "misnamed"), Vec::from_iter(16..20));
        assert_eq!(streamed(&at("part-*.toy"), "data"), Vec::from_iter(0..16));
        assert_eq!(streamed(folder.path(), "part-10"), Vec::from_iter(8..16));
    }

    #[test]
    fn a_listed_format_is_named_in_refusals_and_gives_its_own() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name| folder.path().join(name);
        let refusal = |name| Dataset::open(at(name)).err().unwrap().to_string();
        write(&at("0.toy"), 0..3);
        std::fs::write(at("1.toy"), [0, 0, 8, 1, 0, 0, 0, 1, 7]).unwrap();
        assert!(refusal("0.toy").contains("does not hold rows of 2 values"));
        assert!(refusal("*.toy").contains("0.toy is a toy file; shards must have one format"));
    }
}
