//! The columns that the scout looks ahead for.

use std::ops::Range;
use std::sync::Arc;

use super::wants::{Taker, Wants};
use crate::Result;
use crate::plan::{Blueprint, ColumnReading, Units, Visiting};
use crate::source::Segments;
use crate::store::Input;

/// A column that is worth looking ahead for.
pub struct Quarry {
    pub segments: Arc<Segments>,
    pub run_bytes: Option<usize>,
    pub taker: Taker,
    /// If it is read only once and in whole units, the number of its [`OnceUnits`] among the
    /// route's.
    pub once: Option<usize>,
}

/// Units that are read once, and which of them have been named.
pub struct OnceUnits {
    pub units: Units,
    /// The feed that holds their rows. If there is none, it is their decoded blocks that are kept.
    pub feed: Option<usize>,
    pub is_named: Vec<bool>,
    pub left: usize,
}

/// The columns that are `wanted`, and the units of those that are read only once.
pub fn quarries(
    blueprint: &Blueprint,
    wanted: impl Fn(&ColumnReading) -> bool,
) -> (Vec<Quarry>, Vec<OnceUnits>) {
    let (Blueprint { feeds, provision, .. }, data) = (blueprint, &blueprint.demand.data);
    let (mut once, mut quarries) = (Vec::<OnceUnits>::new(), Vec::new());
    for column in blueprint.readings().into_iter().filter(wanted) {
        let is_forward = column.forward().is_some();
        let held = column.feed.filter(|_| column.visiting == Visiting::Once);
        let known = once.iter().position(|it| held.is_some() && it.feed == held);
        let units = match held {
            _ if known.is_some() => None,
            Some(feed) => Some(feeds[feed].units(data)),
            None => (is_forward && provision.keeps_all)
                .then(|| Units::of_segments(column.segments, data))
                .flatten(),
        };
        let own = units.map(|units| {
            let left = units.count();
            once.push(OnceUnits { units, feed: held, is_named: vec![false; left], left });
            once.len() - 1
        });
        let taker = match column.visiting {
            _ if is_forward => Taker::Decoder,
            Visiting::Rows => Taker::Late,
            Visiting::Pieces if column.run_bytes.is_none() => Taker::Early,
            _ => Taker::Bulk,
        };
        let (segments, run_bytes) = (Arc::clone(column.segments), column.run_bytes);
        quarries.push(Quarry { segments, run_bytes, taker, once: known.or(own) });
    }
    (quarries, once)
}

impl Quarry {
    /// Adds to `wants` the bytes of these stored rows.
    pub fn locate(&self, stored: Range<u64>, input: &mut Input, wants: &mut Wants) -> Result<()> {
        for (segment, rows) in self.segments.split(stored) {
            // A concat may have plain runs among the segments that are decoded forwards.
            let is_plain = self.taker == Taker::Decoder && segment.run().is_some();
            let taker = if is_plain { Taker::Late } else { self.taker };
            let each = &mut |blob: &_, bytes| wants.add(blob, bytes, taker);
            match segment.run().zip(self.run_bytes) {
                Some((run, row_bytes)) => each(&run.blob, run.span(rows, row_bytes)),
                None if rows.is_empty() => {}
                None => segment.locate(rows, input, each)?,
            }
        }
        Ok(())
    }
}
