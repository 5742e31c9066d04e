//! What the chosen supplies come to: their memory, and how each column is read.

use super::lists::ListLoad;
use super::window::WindowSize;
use super::{Access, ColumnPlan, Decoding, Demand, Feed, Provision, SupplyKind};
use crate::transform::portions;

/// The feeds, and the memory that they take.
pub struct Supplies {
    pub feeds: Vec<Feed>,
    pub window: WindowSize,
    pub provision: Provision,
    pub held_bytes: u64,
    thread_bytes: u64,
    /// What the threads that decode images have of their own.
    pub decoding_bytes: u64,
    bucket_bytes: u64,
}

impl Supplies {
    pub fn new(feeds: Vec<Feed>, demand: &Demand, decoding: &Decoding) -> Self {
        let Demand { data, order, schedule, .. } = demand;
        let of = |kind| feeds.iter().filter(move |feed| feed.kind == kind);
        Self {
            window: of(SupplyKind::Window)
                .map(|feed| WindowSize::new(feed, data, order, schedule))
                .next()
                .unwrap_or_default(),
            held_bytes: of(SupplyKind::Held)
                .map(|feed| feed.bytes(data.distinct_rows()))
                .sum::<u64>()
                + decoding.kept_bytes(demand),
            provision: Provision::default(),
            decoding_bytes: decoding.thread_bytes(),
            bucket_bytes: demand.bucket_bytes(),
            thread_bytes: feeds
                .iter()
                .map(|feed| feed.scratch_bytes(data, schedule.batch_rows()))
                .chain(
                    ListLoad::all(demand).iter().map(|it| it.thread_bytes(schedule.batch_rows())),
                )
                .sum(),
            feeds,
        }
    }

    pub fn bytes(&self, threads: usize) -> u64 {
        self.window.bytes()
            + self.provision.bytes()
            + self.held_bytes
            + self.decoding_bytes
            + self.bucket_bytes
            + threads as u64 * self.thread_bytes
    }
}

/// A stack whose members differ is described by the costliest.
pub fn column_plans(demand: &Demand, feeds: &[Feed], is_mapped: bool) -> Vec<ColumnPlan> {
    let decoded = if demand.is_resident { SupplyKind::Held } else { SupplyKind::Rows };
    let mut ways = Vec::from_iter(demand.data.columns.iter().map(|column| match &column.field {
        field if field.is_encoded => Some((Access::Decoded, decoded)),
        field if field.is_ragged => Some(ListLoad::way(&column.members[0].stored, is_mapped)),
        _ => None,
    }));
    for (feed, load) in
        feeds.iter().flat_map(|feed| feed.loads.iter().map(move |load| (feed, load)))
    {
        for strand in &load.track.strands {
            let (access, supply) = ways[strand.column].get_or_insert((load.access, feed.kind));
            *supply = feed.kind.max(*supply);
            if matches!(load.access, Access::Decoded | Access::Source) {
                *access = load.access;
            }
        }
    }
    let plan = |((_, part), (access, supply))| ColumnPlan::new(part, access, supply);
    portions(&demand.recipes).into_iter().zip(ways.into_iter().flatten()).map(plan).collect()
}
