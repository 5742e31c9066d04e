//! Parquet's INT96 timestamps, which Spark, Hive and Impala write.
//!
//! Each is a Julian day and the nanoseconds into it. The parquet crate makes them nanoseconds since
//! 1970, which wrap outside the years 1677 to 2262, so the days are looked at first.

use std::collections::HashSet;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema, TimeUnit};
use gpufeed::internal::int96_nanoseconds;
use parquet::basic::Type;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{Int96, Int96Type};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::SchemaDescriptor;

use crate::error::decoding;
use crate::progress::Meter;
use crate::write::Table;
use crate::{Error, Result};

const JULIAN_DAY_OF_1970: u32 = 2_440_588;
/// Nanoseconds reach a little over 106,751 days each way.
const FIRST_NEAR_DAY: u32 = JULIAN_DAY_OF_1970 - 106_750;
const LAST_NEAR_DAY: u32 = JULIAN_DAY_OF_1970 + 106_750;

/// The paths of the columns that need microseconds.
#[derive(Clone, Default)]
pub struct FarDates(HashSet<String>);

impl FarDates {
    /// Adds the columns of a file that have a date which nanoseconds cannot hold.
    pub fn scan(
        &mut self,
        path: &Path,
        file: &Arc<File>,
        metadata: &ParquetMetaData,
        table: &Table,
        meter: &mut Meter,
    ) -> Result<()> {
        let columns = metadata.file_metadata().schema_descr().columns().iter().enumerate();
        for (leaf, column) in columns.filter(|(_, it)| it.physical_type() == Type::INT96) {
            let name = column.path().string();
            let is_within = |own: &String| format!("{name}.").starts_with(&format!("{own}."));
            if table.chosen().is_some_and(|chosen| !chosen.iter().any(is_within)) {
                continue;
            }
            for group in metadata.row_groups() {
                let farthest = decoding(path, "Parquet", || farthest(file, group, leaf))?;
                if i64::try_from(farthest / 1000).is_err() {
                    let problem = format!(
                        "column {name:?} has an INT96 date that is out of range, over 292,000 years from 1970; correct it, or leave the column out with {}",
                        table.settings.wording.name("columns")
                    );
                    return Err(Error::file(path, problem));
                }
                if i64::try_from(farthest).is_err() {
                    self.0.insert(name.clone());
                }
                meter.reach(0, 1)?;
            }
        }
        Ok(())
    }

    /// The schema with those columns in microseconds, and their paths.
    pub fn retype(&self, schema: &Schema, stored: &SchemaDescriptor) -> (Schema, Vec<String>) {
        let (mut leaves, mut changed) = (stored.columns().iter(), Vec::new());
        let mut retype = |leaf: &DataType| {
            let column = leaves.next().filter(|it| it.physical_type() == Type::INT96)?;
            let name = self.0.get(&column.path().string())?;
            let DataType::Timestamp(TimeUnit::Nanosecond, zone) = leaf else { return None };
            changed.push(name.clone());
            Some(DataType::Timestamp(TimeUnit::Microsecond, zone.clone()))
        };
        let fields: Vec<_> = schema.fields().iter().map(|it| map_leaves(it, &mut retype)).collect();
        (Schema::new_with_metadata(fields, schema.metadata().clone()), changed)
    }
}

/// The greatest distance from 1970 in a column chunk, in nanoseconds. Near days count as none.
fn farthest(
    file: &Arc<File>,
    group: &RowGroupMetaData,
    leaf: usize,
) -> parquet::errors::Result<i128> {
    let chunk = group.column(leaf);
    let pages = SerializedPageReader::new(file.clone(), chunk, group.num_rows() as usize, None)?;
    let mut reader = ColumnReaderImpl::<Int96Type>::new(chunk.column_descr_ptr(), Box::new(pages));
    let distance = |value: &Int96| int96_nanoseconds(value).abs();
    let (mut present, mut repeats, mut values, mut most) = (Vec::new(), Vec::new(), Vec::new(), 0);
    while reader.read_records(1 << 12, Some(&mut present), Some(&mut repeats), &mut values)?.2 > 0 {
        let is_far =
            |value: &&Int96| !matches!(value.data(), [_, _, FIRST_NEAR_DAY..=LAST_NEAR_DAY]);
        most = values.iter().filter(is_far).map(distance).fold(most, i128::max);
        present.clear();
        repeats.clear();
        values.clear();
    }
    Ok(most)
}

/// Gives `change` each innermost type, in the order of Parquet's columns.
fn map_leaves(field: &FieldRef, change: &mut dyn FnMut(&DataType) -> Option<DataType>) -> FieldRef {
    use DataType::*;
    let data_type = match field.data_type() {
        Struct(fields) => Struct(fields.iter().map(|it| map_leaves(it, change)).collect()),
        List(item) => List(map_leaves(item, change)),
        LargeList(item) => LargeList(map_leaves(item, change)),
        ListView(item) => ListView(map_leaves(item, change)),
        LargeListView(item) => LargeListView(map_leaves(item, change)),
        FixedSizeList(item, len) => FixedSizeList(map_leaves(item, change), *len),
        Map(entries, is_sorted) => Map(map_leaves(entries, change), *is_sorted),
        leaf => change(leaf).unwrap_or_else(|| leaf.clone()),
    };
    Arc::new(Field::clone(field).with_data_type(data_type))
}
