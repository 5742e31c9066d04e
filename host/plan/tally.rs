//! What the chosen supplies come to: their memory, and how each column is read.

use super::circumstances::Circumstances;
use super::ring::Ring;
use super::supplies::Chooser;
use super::{
    Access, ColumnPlan, ColumnReading, Decoding, Demand, Feed, ListLoad, Load, Provision,
    SupplyKind, Visiting, WindowSize,
};
use crate::Result;
use crate::text::size;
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
    /// What `bucket_by` takes.
    bucket_bytes: u64,
    /// Whether all rows that lie in chunks are kept once they have been decoded.
    pub is_decoded_once: bool,
}

impl Supplies {
    /// The supplies and the reasons for them, in a `room` of which batches take at least `batch_bytes`. Copies
    /// of rows get half of the rest, unless that would leave the consumer short and they can be done without.
    pub fn choose(
        demand: &Demand,
        given: &Circumstances,
        loads: &[Load],
        decoding: &Decoding,
        threads: usize,
        [room, batch_bytes]: [u64; 2],
    ) -> Result<(Self, Vec<String>)> {
        let with = |allowance: u64| -> Result<(Self, Vec<String>)> {
            let mut reasons = Vec::new();
            let chooser =
                Chooser { demand, fits_cache: given.fits_cache, allowance, reasons: &mut reasons };
            let mut own = Self::new(chooser.feeds(loads.to_vec()), demand, given.lists, decoding);
            let columns = ColumnReading::all(own.feeds.iter(), given.lists, decoding);
            let (left, taken) =
                (allowance.saturating_sub(own.held_bytes), own.held_bytes + batch_bytes);
            own.provision = Provision::new(demand, &columns, threads as u64, left, taken)?;
            own.is_decoded_once = columns.iter().all(|it| {
                it.visiting == Visiting::Once
                    || it
                        .segments
                        .chunking()
                        .is_none_or(|chunks| chunks.is_forward && own.provision.keeps_all)
            });
            Ok((own, reasons))
        };
        let spare = room.saturating_sub(batch_bytes);
        let generous = with(spare / 2)?;
        let bytes = generous.0.bytes(threads);
        if bytes <= spare / 4 * 3 {
            return Ok(generous);
        }
        // Streamed rows may need more memory for their decoders than a copy of them takes.
        let lean =
            with(0).ok().filter(|(lean, _)| !given.is_streamed || lean.bytes(threads) < bytes);
        Ok(lean.unwrap_or(generous))
    }

    fn new(feeds: Vec<Feed>, demand: &Demand, lists: &[ListLoad], decoding: &Decoding) -> Self {
        let Demand { data, order, schedule, .. } = demand;
        let (of, batch_rows) =
            (|kind| feeds.iter().filter(move |feed| feed.kind == kind), schedule.batch_rows());
        let window =
            of(SupplyKind::Window).next().map(|feed| WindowSize::new(feed, data, order, schedule));
        let held: u64 = of(SupplyKind::Held).map(|feed| feed.bytes(data.distinct_rows())).sum();
        let scratch = feeds.iter().map(|feed| feed.scratch_bytes(data, batch_rows));
        Self {
            window: window.unwrap_or_default(),
            held_bytes: held + decoding.kept_bytes(demand),
            provision: Provision::default(),
            decoding_bytes: decoding.thread_bytes(),
            bucket_bytes: demand.bucket_bytes(),
            thread_bytes: scratch.chain(lists.iter().map(|it| it.thread_bytes(batch_rows))).sum(),
            is_decoded_once: false,
            feeds,
        }
    }

    /// Spends up to `spare` bytes on reading further ahead, and says how.
    pub fn widen(&mut self, spare: u64, ring: &Ring, batch_rows: u64) -> Vec<String> {
        let least = self.provision.bytes();
        self.provision.widen(spare / 4 * 3);
        let spare = spare.saturating_sub(self.provision.bytes() - least);
        let mut reasons = Vec::from_iter(self.provision.reason());
        if let Some(feed) = self.feeds.iter().find(|feed| feed.kind == SupplyKind::Window) {
            let (window, threads) = (&mut self.window, ring.threads as u64);
            window.widen(feed, spare, threads, threads * batch_rows * ring.ticket_batches as u64);
            reasons.push(format!(
                "a window of {} open pieces of {}, one for each lane, and {} ahead, with {} to spare",
                window.open, size(window.piece_bytes), window.ahead, size(spare),
            ));
        }
        reasons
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

/// How each column is read. A stack whose members are read in different ways is described by the
/// costliest.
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
