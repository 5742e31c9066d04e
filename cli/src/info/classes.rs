//! The classes of a set of images, and how many rows each has.

use std::collections::BTreeMap;

use anyhow::Result;
use gpufeed::internal::plain;
use gpufeed::{Access, DType, Dataset, Device, Field, Loader, Transform};
use serde::Serialize;

use crate::output::{count, progress};

/// The text shows this many. The JSON has them all.
const SHOWN: usize = 10;
/// Labels that lie between the images are counted unasked only in a set this small.
const MOST_DECODED_ROWS: u64 = 10_000;

#[derive(Serialize)]
pub struct Class {
    label: i64,
    name: Option<String>,
    /// This is unknown if counting would take long, and was not asked for.
    rows: Option<u64>,
}

/// A vocabulary shows that a column has classes, as do the names that WebDataset and TFRecord use.
pub fn has_classes(data: &Dataset, field: &Field) -> bool {
    use DType::{I8, I16, I32, I64, U8, U16, U32};
    let is_named = matches!(field.name.rsplit(['/', '.']).next(), Some("cls" | "label" | "labels"));
    let is_integer = matches!(field.dtype, I8 | I16 | I32 | I64 | U8 | U16 | U32);
    let is_code = is_integer && field.row_len() == 1 && !field.is_encoded;
    is_code && (is_named || data.vocabulary(&field.name).is_some())
}

pub fn of(data: &Dataset, column: &str, may_read_all: bool) -> Result<Vec<Class>> {
    let names = data.vocabulary(column).unwrap_or_default();
    let labels = Loader::builder(&data.select([column])?, 4096)
        .transform(column, [Transform::cast(DType::I64)])
        .device(Device::Cpu);
    let is_counted = may_read_all
        || data.len() <= MOST_DECODED_ROWS
        || labels.plan()?.columns[0].access != Access::Decoded;
    let mut counts: BTreeMap<i64, u64> = (0..names.len() as i64).map(|label| (label, 0)).collect();
    if is_counted {
        let bar = progress("classes", data.len());
        for batch in &mut labels.build()? {
            let batch = batch?;
            for &label in batch.column(column)?.as_slice::<i64>()? {
                *counts.entry(label).or_default() += 1;
            }
            bar.inc(batch.rows() as u64);
        }
    }
    let class = |(label, rows)| Class {
        label,
        name: usize::try_from(label).ok().and_then(|label| names.get(label)).cloned(),
        rows: is_counted.then_some(rows),
    };
    Ok(counts.into_iter().map(class).collect())
}

pub fn describe(column: &str, classes: &[Class]) -> Vec<String> {
    let (column, len) = (plain(column), count(classes.len() as u64));
    let counts = classes.iter().filter_map(|class| class.rows);
    let head = match counts.clone().min().zip(counts.max()) {
        None if classes.is_empty() => "--stats counts them".to_owned(),
        None => format!("{len}; --stats counts their rows"),
        Some((least, most)) if least == most => format!("{len}, of {} rows each", count(most)),
        Some((least, most)) => format!("{len}, of {} to {} rows", count(least), count(most)),
    };
    let line = |class: &Class| {
        let name = class.name.as_ref().map(|name| format!(" {}", plain(name)));
        let rows = class.rows.map(|rows| format!(": {}", count(rows)));
        format!("  {}{}{}", class.label, name.unwrap_or_default(), rows.unwrap_or_default())
    };
    let mut lines = vec![format!("{column}: {head}")];
    lines.extend(classes.iter().take(SHOWN).map(line));
    if classes.len() > SHOWN {
        lines.push(format!("  and {} more: --json lists them all", classes.len() - SHOWN));
    }
    lines
}
