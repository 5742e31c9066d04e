//! The views that the checkpoints in tests/fixtures were made of, and resuming any text on them.

use std::collections::BTreeSet;
use std::path::Path;

use gpufeed::{Checkpoint, Dataset, Device, Loader, Result, Windows};

use super::{accepted, indexes};
use crate::fixture;

pub struct View {
    pub name: &'static str,
    data: Dataset,
    loader: Loader,
}

/// tests/fixtures/stored.py makes the same ones, but for the last, which is that of checkpoint-1.json.
pub fn views(folder: &Path) -> Result<Vec<View>> {
    let column = |name, of: fn(i64) -> i64| Dataset::from_vec(name, &[], (0..60).map(of).collect());
    let data = column("y", |y| y)?.join(column("label", |y| y.isqrt())?)?;
    let filtered = data.filter((0..60).map(|y| y % 3 != 1))?;
    let windows = Windows::new([("past", "y", 0..3)]).stride(2).groups("label");
    let offsets = Vec::from_iter((0..=30).map(|row| row * 3 + row % 3));
    let documents = Dataset::from_lists("ids", &[], Vec::from_iter(0..90_i32), offsets)?;
    let parts = [data.slice(..40)?, data.slice(40..)?];
    let weights = Vec::from_iter((0..60).map(|y| f64::from(y % 4)));
    let groups = Dataset::options().columns(["row"]).open(fixture("kinds/plain.parquet"))?;
    indexes::lay_out(folder);
    let first = Dataset::from_vec("x", &[2], vec![0_u32; 200])?;
    let first = first.join(Dataset::from_vec("y", &[], vec![0_u64; 100])?)?;
    let all = [
        ("take", data.take((0..30).map(|step| 59 - 2 * step))?),
        ("concat", Dataset::concat([&parts[1], &filtered])?),
        ("filter", filtered),
        ("windows", data.windows(&windows)?),
        ("pack", documents.pack("ids", 6)?),
        ("ragged", documents),
        ("mix", Dataset::mix(&parts, Some(&[0.25, 0.75]), None)?),
        ("sample", data.sample(&weights, Some(50))?),
        ("balance", data.balance("label", None)?),
        ("buckets", data),
        ("row-groups", groups),
        ("gzip", indexes::open(folder, "lists.tfrecord.gz")?),
        ("version-1", first.slice(10..)?.split(0.1, 4)?.0),
    ];
    let view = |(name, data): (&'static str, Dataset)| {
        let builder = Loader::builder(&data, 4).device(Device::Cpu).threads(1).index("#");
        let builder = if name == "buckets" { builder.bucket_by("label") } else { builder };
        Ok(View { name, loader: builder.build()?, data })
    };
    all.into_iter().map(view).collect()
}

impl View {
    fn rest(&mut self, checkpoint: &Checkpoint) -> Result<Vec<i64>> {
        self.loader.restore(checkpoint)?;
        let mut rows = Vec::new();
        for batch in &mut self.loader {
            rows.extend(batch?["#"].as_slice::<i64>()?);
        }
        let left = self.data.len() - checkpoint.position();
        assert!(left == 0 || rows.len() as u64 == left, "{rows:?}");
        assert!(rows.iter().all(|&row| (row as u64) < self.data.distinct_rows()), "{rows:?}");
        let is_drawn = ["mix", "sample", "balance"].contains(&self.name);
        assert!(is_drawn || BTreeSet::from_iter(&rows).len() == rows.len(), "{rows:?}");
        Ok(rows)
    }
}

/// The view that takes this checkpoint, if any does, and the rest of its epoch.
pub fn resume(views: &mut [View], json: &str) -> Option<(&'static str, Vec<i64>)> {
    let checkpoint = accepted(Checkpoint::from_json(json))?;
    assert_eq!(Checkpoint::from_json(&checkpoint.to_json()).unwrap(), checkpoint);
    views.iter_mut().find_map(|view| Some((view.name, accepted(view.rest(&checkpoint))?)))
}
