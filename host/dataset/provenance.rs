//! Where a view's stored rows come from, in the data as it was opened.

use std::collections::HashMap;
use std::sync::Arc;

pub enum Provenance {
    /// Its address tells one opened dataset from another.
    Opened { rows: u64 },
    /// The parts of a concat, each with the stored row at which it begins. None is itself a concat.
    Chained(Vec<(u64, Arc<Self>)>),
}

/// For each opened dataset, by its address: the rows of those that come before it.
pub type Openings = HashMap<usize, u64>;

impl Provenance {
    pub fn chained<'a>(parts: impl Iterator<Item = (u64, &'a Arc<Self>)>) -> Self {
        let flat = |(start, part): (u64, &Arc<Self>)| match &**part {
            Self::Chained(inner) => {
                inner.iter().map(|(own, part)| (start + own, Arc::clone(part))).collect()
            }
            _ => vec![(start, Arc::clone(part))],
        };
        Self::Chained(parts.flat_map(flat).collect())
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Lays the opened datasets end to end, each where it is first met.
    pub fn openings(&self) -> Openings {
        let (mut openings, mut end, mut pending) = (Openings::new(), 0, vec![self]);
        while let Some(next) = pending.pop() {
            match next {
                Self::Opened { rows } => {
                    openings.entry(next.address()).or_insert_with(|| {
                        end += rows;
                        end - rows
                    });
                }
                Self::Chained(parts) => pending.extend(parts.iter().rev().map(|(_, it)| &**it)),
            }
        }
        openings
    }

    /// Replaces each stored row by its number among the opened datasets.
    pub fn trace(&self, rows: &mut [u64], openings: &Openings) {
        match self {
            Self::Opened { .. } => {
                let before = openings[&self.address()];
                rows.iter_mut().for_each(|row| *row += before);
            }
            Self::Chained(parts) => {
                let part_of = |row: u64| parts.partition_point(|(start, _)| *start <= row) - 1;
                for rows in rows.chunk_by_mut(|a, b| part_of(*a) == part_of(*b)) {
                    let (start, part) = &parts[part_of(rows[0])];
                    rows.iter_mut().for_each(|row| *row -= start);
                    part.trace(rows, openings);
                }
            }
        }
    }
}
