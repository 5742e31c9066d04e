//! Parquet files, written with the parquet crate's column writers.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{DataType, Int32Type, Int64Type};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;
use tempfile::TempDir;

use super::{save, x_values};

pub type Group<'a> = SerializedRowGroupWriter<'a, Vec<u8>>;

/// Snappy, with small pages, and dictionaries that overflow.
pub fn small_pages() -> WriterPropertiesBuilder {
    WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_write_batch_size(100)
        .set_data_page_row_count_limit(700)
        .set_dictionary_page_size_limit(4000)
}

/// A file of these fields, whose row groups `fill` writes by their number.
pub fn parquet_file(
    fields: &str,
    properties: WriterPropertiesBuilder,
    groups: usize,
    mut fill: impl FnMut(usize, &mut Group),
) -> Vec<u8> {
    let schema = Arc::new(parse_message_type(&format!("message m {{ {fields} }}")).unwrap());
    let mut file = SerializedFileWriter::new(vec![], schema, properties.build().into()).unwrap();
    for number in 0..groups {
        let mut group = file.next_row_group().unwrap();
        fill(number, &mut group);
        group.close().unwrap();
    }
    file.into_inner().unwrap()
}

/// Writes a group's next column. Levels that it does not have are empty.
pub fn put<T: DataType>(group: &mut Group, values: &[T::T], defined: &[i16], repeated: &[i16]) {
    let mut column = group.next_column().unwrap().unwrap();
    let [defined, repeated] = [defined, repeated].map(|it| (!it.is_empty()).then_some(it));
    column.typed::<T>().write_batch(values, defined, repeated).unwrap();
    column.close().unwrap();
}

/// Numbered rows, whose `x` has 3 values, in these row groups.
pub fn numbered_parquet(groups: &[Range<u64>], properties: WriterPropertiesBuilder) -> Vec<u8> {
    let fields =
        "optional group x (LIST) { repeated group list { optional int32 element (UINT_32); } }
        optional int64 y (UINT_64);";
    parquet_file(fields, properties, groups.len(), |number, group| {
        let y = Vec::from_iter(groups[number].clone().map(|row| row as i64));
        let x = bytemuck::cast_vec(x_values(groups[number].clone(), 3));
        put::<Int32Type>(group, &x, &vec![3; x.len()], &[0, 1, 1].repeat(y.len()));
        put::<Int64Type>(group, &y, &vec![1; y.len()], &[]);
    })
}

/// The pattern of shards that have `rows` numbered rows, in groups of very different lengths.
pub fn numbered_shards(folder: &TempDir, rows: u64) -> PathBuf {
    let [a, b, c] = [rows / 2, rows / 2 + 1, rows / 4 * 3];
    save(folder, "0.parquet", numbered_parquet(&[0..a, a..a, a..b], small_pages()));
    save(folder, "1.parquet", numbered_parquet(&[], small_pages()));
    save(folder, "2.parquet", numbered_parquet(&[b..c, c..rows], small_pages()));
    folder.path().join("*.parquet")
}
