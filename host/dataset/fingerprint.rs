//! What a checkpoint knows of its dataset.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::Dataset;
use super::rows::Selection;
use crate::Field;

/// It is stored in checkpoints, so its fields keep their names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    rows: u64,
    columns: Vec<Field>,
    subset: Vec<Selection>,
}

/// One way in which a loader is not the one that a checkpoint is from.
pub struct Difference {
    pub what: &'static str,
    /// What the checkpoint has, and what the loader has.
    pub sides: [Option<String>; 2],
    /// A clause that says so.
    pub words: String,
}

impl Fingerprint {
    pub fn of(data: &Dataset) -> Self {
        Self {
            rows: data.distinct_rows(),
            columns: data.fields().cloned().collect(),
            subset: data.subset.history().to_vec(),
        }
    }

    /// Whether a checkpoint of format version 1 can hold it.
    pub fn fits_version_1(&self) -> bool {
        !self.columns.iter().any(|field| field.is_ragged)
            && self.subset.iter().all(Selection::fits_version_1)
    }

    /// How `now` differs from this. The order of the columns does not matter.
    pub fn difference(&self, now: &Self) -> Option<Difference> {
        // A filter, a pack or the like explains why the rows or the columns differ, so it is named first.
        self.other_choice(now)
            .or_else(|| self.other_rows(now))
            .or_else(|| self.other_column(now))
            .or_else(|| self.other_subset(now))
    }

    /// The first step at which the two views were made differently, unless both are only slices and splits.
    fn other_choice(&self, now: &Self) -> Option<Difference> {
        let is_plain = self.subset.iter().chain(&now.subset).all(Selection::fits_version_1);
        if is_plain || self.subset == now.subset {
            return None;
        }
        let at = self.subset.iter().zip(&now.subset).take_while(|(a, b)| a == b).count();
        let sides = [self, now].map(|it| it.subset.get(at).map(Selection::to_string));
        let [old, new] =
            sides.each_ref().map(|it| it.as_deref().unwrap_or("no further choice of rows"));
        let words = format!("its dataset has {old}, and this one has {new}");
        Some(Difference { what: "subset", sides, words })
    }

    fn other_rows(&self, now: &Self) -> Option<Difference> {
        let [old, new] = [self.rows, now.rows];
        (old != new).then(|| Difference {
            what: "rows",
            sides: [old, new].map(|rows| Some(rows.to_string())),
            words: format!("it is for a dataset of {old} rows, and this one has {new}"),
        })
    }

    fn other_column(&self, now: &Self) -> Option<Difference> {
        let by_name = [self, now].map(|it| {
            HashMap::<_, _>::from_iter(it.columns.iter().map(|field| (&field.name, field)))
        });
        let both = self.columns.iter().chain(&now.columns);
        let mut pairs = both.map(|field| by_name.each_ref().map(|all| all.get(&field.name)));
        let sides = pairs.find(|[old, new]| old != new)?.map(|it| it.map(ToString::to_string));
        let new = sides[1].as_deref().unwrap_or("none of that name");
        let words = match &sides[0] {
            Some(old) => format!("its dataset has the column {old}, and this one has {new}"),
            None => format!("its dataset lacks the column {new}"),
        };
        Some(Difference { what: "column", sides, words })
    }

    fn other_subset(&self, now: &Self) -> Option<Difference> {
        (self.subset != now.subset).then(|| {
            let [old, new] = [self, now].map(|it| serde_json::json!(it.subset).to_string());
            let words = format!("it is for the subset {old}, and this dataset is {new}");
            Difference { what: "subset", sides: [Some(old), Some(new)], words }
        })
    }
}
