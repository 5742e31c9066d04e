//! Settings that did nothing, or not what they seem to say, and columns that the paths hide.

use std::collections::{HashMap, HashSet};

use crate::source::options::length_name;
use crate::source::{Heeded, LABELS, OpenOptions, Stored};
use crate::{DType, Error, Field, Result};

impl OpenOptions {
    /// Refuses a `dtype` or a `shape` that no file needed and a header contradicts. Whoever gives
    /// one expects a conversion, and would get none.
    pub(crate) fn check_layout(&self, heeded: Heeded, columns: &[&Stored]) -> Result<()> {
        let shape = self.shape.as_ref().filter(|shape| !shape.is_empty());
        for column in columns.iter().filter(|column| !heeded.layout && !column.is_lengths) {
            if column.field.is_encoded && (self.dtype.is_some() || shape.is_some()) {
                let problem = format!(
                    "only describes files with no header, and {:?} holds encoded images; leave it out, and resize and cast them in the loader",
                    column.field.name
                );
                return Err(Error::setting(
                    if shape.is_some() { "shape" } else { "dtype" },
                    problem,
                ));
            }
            let (setting, given, cure) = match (self.dtype, shape) {
                (Some(dtype), _) if dtype != column.field.dtype => {
                    ("dtype", dtype.to_string(), "cast the column in the loader")
                }
                (_, Some(shape)) if *shape != column.field.shape => {
                    ("shape", format!("{shape:?}"), "declare another shape in `schema`")
                }
                _ => continue,
            };
            let file = column.segments.files().next();
            let file = file.map_or("the data".into(), |file| file.path().to_string_lossy());
            let problem = format!(
                "is {given}, but it only describes files with no header, and {file} says that it holds {}; leave it out, and {cure}",
                column.field
            );
            return Err(Error::setting(setting, problem));
        }
        Ok(())
    }

    /// Returns a note for each setting that did nothing. Those are no errors, because one set of
    /// options may be meant for files of several formats.
    pub(crate) fn idle_settings(&self, heeded: Heeded, columns: &[&Stored]) -> Vec<String> {
        let mut notes = Vec::from_iter(lost_partition(columns).filter(|_| !heeded.partitions));
        let fields = || columns.iter().filter(|column| !column.is_lengths).map(|it| &it.field);
        let has_own_fill = |field: &&Field| self.fills.contains_key(&field.name);
        let has_fill = |field: &&Field| self.default_fill.is_some() || has_own_fill(field);
        let mut floats = fields().filter(|field| !heeded.gaps && field.dtype.is_float());
        if let Some(field) = floats.find(has_fill) {
            notes.push(format!(
                "`fill` does nothing, because these files have no nulls or missing values; to replace NaN in {field}, use the loader's transform for that"
            ));
        }
        if self.default_pad.is_some() && (!heeded.gaps || self.seq_len.is_some()) {
            notes.push("`pad` does nothing, because these rows cannot vary in length".into());
        }
        if self.most_learned_words.is_some() && !heeded.words {
            notes.push(
                "`learn_vocabularies` does nothing, because it is only for Parquet and TFRecord"
                    .into(),
            );
        }
        if self.is_upright && !fields().any(|field| field.is_encoded) {
            notes.push("`upright` does nothing, because no column holds encoded images".into());
        }
        let lengths = columns.iter().filter(|column| column.is_lengths);
        let lengths: HashSet<_> = lengths.map(|column| &column.field.name).collect();
        let is_padded = |field: &Field| lengths.contains(&length_name(&field.name));
        if fields().any(|field| field.name == LABELS && is_padded(field) && !has_fill(&field)) {
            notes.push(format!(
                "`pad` fills {LABELS:?} up with 0, which a loss takes for a class; give it a `fill`, such as -100"
            ));
        }
        let Some(fill) = self.default_fill.filter(|_| heeded.gaps) else { return notes };
        let by_default = || fields().filter(|field| !has_own_fill(field));
        // Nobody means NaN or a fraction for integers, but -100 may well be meant for unsigned ones.
        let is_whole = fill.fits(DType::I64) || fill.fits(DType::U64);
        let mut zeroed = by_default().filter(|field| is_whole && !fill.fits(field.dtype));
        if let Some(field) = zeroed.find(|field| is_padded(field)) {
            notes.push(format!(
                "`fill` is {fill}, which {field} cannot hold, so that column is padded with 0; give it a `fill` of its own"
            ));
        }
        if let Some(field) = by_default().find(|field| fill.loses_digits(field.dtype)) {
            notes.push(format!(
                "`fill` is {fill}, which is rounded in {field}; give that column a `fill` of its own"
            ));
        }
        notes
    }
}

/// Hive's layout keeps a column in folders' names, such as `year=2023`, which is read in place only for Parquet.
fn lost_partition(columns: &[&Stored]) -> Option<String> {
    let folders = columns.first()?.segments.files().filter_map(|file| file.path().parent());
    let mut firsts = HashMap::new();
    let mut pairs = folders.flatten().filter_map(|part| part.to_str()?.split_once('='));
    let (key, _) = pairs.find(|&(key, value)| *firsts.entry(key).or_insert(value) != value)?;
    columns.iter().all(|column| column.field.name != key).then(|| {
        format!("the folders' names give each shard a {key:?}, which is no column here; to keep it, run `gpufeed convert`")
    })
}
