//! Where a view's stored rows come from, in the data as it was opened.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use super::Subset;
use super::arithmetic::last_from;
use super::packs::PackPlan;
use crate::{Error, Result};

pub enum Provenance {
    /// The data as it was opened. The address of this value tells one opened dataset from another.
    Opened { rows: u64 },
    /// Data that came with a choice of rows already made, as a shuffled Hugging Face dataset does.
    /// `numbers` leads from stored rows back to the chosen ones, and is filled when first needed.
    /// Copies of one row all have the number of the first.
    Chosen { subset: Subset, numbers: OnceLock<HashMap<u64, u64>> },
    /// The parts of a concat, each with the stored row at which it begins. None is itself a concat.
    Chained(Vec<(u64, Arc<Self>)>),
    /// Packs. The subset leads from the plan's documents to the stored rows of `of`.
    Packs { plan: Arc<PackPlan>, subset: Subset, of: Arc<Self> },
    /// Sliding windows. Each series has the number of its first window, and the stored row of `of`
    /// at which that begins.
    Windows { series: Vec<(u64, u64)>, steps: u64, stride: u64, of: Arc<Self> },
}

/// The number that each opened dataset's first row has when they are laid end to end. The key is
/// the address of its provenance.
pub type Openings = HashMap<usize, u64>;

impl Provenance {
    pub fn chained<'a>(parts: impl IntoIterator<Item = (u64, &'a Arc<Self>)>) -> Self {
        let flat = |(start, part): (u64, &Arc<Self>)| match &**part {
            Self::Chained(inner) => {
                inner.iter().map(|(own, part)| (start + own, Arc::clone(part))).collect()
            }
            _ => vec![(start, Arc::clone(part))],
        };
        Self::Chained(parts.into_iter().flat_map(flat).collect())
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// This provenance and all that it was made of, each once, in the order of the rows.
    pub fn ancestors(&self) -> impl Iterator<Item = &Self> {
        let (mut pending, mut seen) = (vec![self], HashSet::new());
        std::iter::from_fn(move || {
            let next = std::iter::from_fn(|| pending.pop()).find(|it| seen.insert(it.address()))?;
            match next {
                Self::Opened { .. } | Self::Chosen { .. } => {}
                Self::Chained(parts) => pending.extend(parts.iter().rev().map(|(_, it)| &**it)),
                Self::Packs { of, .. } | Self::Windows { of, .. } => pending.push(of),
            }
            Some(next)
        })
    }

    /// Lays the opened datasets end to end, each where it is first met.
    pub fn openings(&self) -> Openings {
        let (mut openings, mut end) = (Openings::new(), 0);
        for ancestor in self.ancestors() {
            let rows = match ancestor {
                Self::Opened { rows } => *rows,
                Self::Chosen { subset, .. } => subset.rows(),
                _ => continue,
            };
            openings.insert(ancestor.address(), end);
            end += rows;
        }
        openings
    }

    /// The part of a concat that has a stored row, or else itself, and the row's number there.
    pub fn part(&self, row: u64) -> (&Self, u64) {
        let Self::Chained(parts) = self else { return (self, row) };
        let (start, part) = last_from(parts, row);
        (part, row - start)
    }

    /// The steps of its longest windows and their least stride, if it has windows.
    pub fn windows(&self) -> Option<(u64, u64)> {
        let own = |it: &Self| match it {
            Self::Windows { steps, stride, .. } => Some((*steps, *stride)),
            _ => None,
        };
        self.ancestors().filter_map(own).reduce(|a, b| (a.0.max(b.0), a.1.min(b.1)))
    }

    /// Replaces each stored row by its number among the opened datasets.
    pub fn trace(&self, rows: &mut [u64], openings: &Openings) -> Result<()> {
        match self {
            Self::Opened { .. } => {
                let before = openings[&self.address()];
                rows.iter_mut().for_each(|row| *row += before);
                Ok(())
            }
            Self::Chosen { subset, numbers } => {
                let each = (0..subset.rows()).rev().map(|row| (subset.stored(row), row));
                let (numbers, before) =
                    (numbers.get_or_init(|| each.collect()), openings[&self.address()]);
                rows.iter_mut().for_each(|row| *row = before + numbers[row]);
                Ok(())
            }
            Self::Chained(parts) => {
                let is_together =
                    |a: &u64, b: &u64| last_from(parts, *a).0 == last_from(parts, *b).0;
                rows.chunk_by_mut(is_together).try_for_each(|rows| {
                    let (start, part) = last_from(parts, rows[0]);
                    rows.iter_mut().for_each(|row| *row -= start);
                    part.trace(rows, openings)
                })
            }
            Self::Windows { series, stride, of, .. } => {
                for row in rows.iter_mut() {
                    let (first, step) = last_from(series, *row);
                    *row = step + (*row - first) * stride;
                }
                of.trace(rows, openings)
            }
            Self::Packs { .. } => Err(Error::view(
                "pack",
                "a pack is made of many rows, so it has no one source row; ask for its `documents`",
            )),
        }
    }
}
