//! `--stats`: each feature's mean, standard deviation, range and NaN count.

use std::collections::BTreeMap;

use anyhow::Result;
use gpufeed::internal::plain;
use gpufeed::{DType, Dataset, Error, Field, Per, Stats};

use crate::output::progress;

/// The text shows this many features of a column. The JSON has them all.
const SHOWN_FEATURES: usize = 12;

pub fn of(data: &Dataset, axis: Option<isize>) -> Result<BTreeMap<String, Stats>> {
    for Field { name, .. } in data.fields().filter(|field| field.is_encoded) {
        eprintln!("note: no statistics of {name:?}, since encoded images have no fixed shape");
    }
    for Field { name, .. } in data.fields().filter(|field| field.is_ragged) {
        eprintln!("note: no statistics of {name:?}, since its rows vary in length");
    }
    let real = data.fields().filter(|field| {
        !field.is_encoded
            && !field.is_ragged
            && !matches!(field.dtype, DType::Complex64 | DType::Complex128)
    });
    let per =
        |field: &Field| axis.filter(|_| !field.shape.is_empty()).map_or(Per::Feature, Per::Axis);
    let columns: Vec<_> = real.map(|field| (&*field.name, per(field))).collect();
    if columns.is_empty() {
        return Ok(BTreeMap::new());
    }
    let bar = progress("statistics", data.len());
    let stats = data.stats_with(&columns, |done| {
        bar.set_position(done);
        Ok::<_, Error>(())
    })?;
    Ok(columns.iter().map(|(name, _)| (*name).to_owned()).zip(stats).collect())
}

pub fn table(name: &str, stats: &Stats) -> String {
    let number = |value: f64| {
        if value == 0.0 || (1e-3..1e7).contains(&value.abs()) {
            format!("{value:>15.5}")
        } else {
            format!("{value:>15.5e}")
        }
    };
    let mut text = format!(
        "\n{:<12}{:>15}{:>15}{:>15}{:>15}{:>12}\n",
        plain(name),
        "mean",
        "std",
        "min",
        "max",
        "NaN"
    );
    for index in 0..stats.mean.len().min(SHOWN_FEATURES) {
        let figures =
            [&stats.mean, &stats.std, &stats.min, &stats.max].map(|list| number(list[index]));
        text += &format!("{index:<12}{}{:>12}\n", figures.concat(), stats.nan_count[index]);
    }
    if stats.mean.len() > SHOWN_FEATURES {
        text += &format!(
            "and {} more: --json lists them all, and --axis groups them\n",
            stats.mean.len() - SHOWN_FEATURES
        );
    }
    text
}
