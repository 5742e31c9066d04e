//! What a checkpoint knows of its dataset.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::Dataset;
use super::rows::Selection;
use crate::Field;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    rows: u64,
    columns: Vec<Field>,
    subset: Vec<Selection>,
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
    pub fn difference(&self, now: &Self) -> Option<String> {
        let [old, new] = [self, now].map(|it| {
            HashMap::<_, _>::from_iter(it.columns.iter().map(|field| (&field.name, field)))
        });
        if let Some(difference) = self.other_choice(now) {
            Some(difference)
        } else if self.rows != now.rows {
            Some(format!(
                "it is for a dataset of {} rows, and this one has {}",
                self.rows, now.rows
            ))
        } else if let Some(then) =
            self.columns.iter().find(|then| new.get(&then.name) != Some(then))
        {
            let instead = new
                .get(&then.name)
                .map_or("none of that name".to_owned(), |field| field.to_string());
            Some(format!("its dataset has the column {then}, and this one has {instead}"))
        } else if let Some(added) = now.columns.iter().find(|it| !old.contains_key(&it.name)) {
            Some(format!("its dataset lacks the column {added}"))
        } else {
            let shown = |subset| serde_json::json!(subset);
            (self.subset != now.subset).then(|| {
                format!(
                    "it is for the subset {}, and this dataset is {}",
                    shown(&self.subset),
                    shown(&now.subset)
                )
            })
        }
    }

    /// The first step at which the two views were made differently, unless both are only slices and
    /// splits. It comes before the rows and the columns, since it explains why those differ.
    fn other_choice(&self, now: &Self) -> Option<String> {
        let is_plain = self.subset.iter().chain(&now.subset).all(Selection::fits_version_1);
        let at = self.subset.iter().zip(&now.subset).take_while(|(a, b)| a == b).count();
        let [old, new] = [self, now].map(|it| {
            it.subset.get(at).map_or("no further choice of rows".into(), Selection::to_string)
        });
        (!is_plain && self.subset != now.subset)
            .then(|| format!("its dataset has {old}, and this one has {new}"))
    }
}
