//! Putting the choices together, within the limits on memory.

use std::sync::Arc;

use super::circumstances::Circumstances;
use super::decoding::{DECODING_THREADS, check_can_reside};
use super::lists::check_lists_can_reside;
use super::refusal::{count, too_little_memory, too_little_on_gpu};
use super::ring::{MAX_PREFETCH, Ring, RingSizes};
use super::tally::{Supplies, column_plans};
use super::{
    Blueprint, Decoding, Demand, Facts, Feed, HostLimit, Io, ListLoad, Load, Plan, SupplyKind,
};
use crate::Result;
use crate::text::size;
use crate::transform::{Operation, portions};

pub const MAX_THREADS: usize = 256;
const DEFAULT_THREADS: usize = 8;

impl Blueprint {
    pub fn new(demand: &Demand, facts: &Facts) -> Result<Self> {
        if let Some(reading) = demand.first_half() {
            return Self::mapped(demand, &reading, facts);
        }
        let resides = check_can_reside(demand, facts.free_on_gpu.is_some());
        let may_reside = match resides.and_then(|()| check_lists_can_reside(demand)) {
            Err(refusal) if demand.is_resident => return Err(refusal),
            checked => checked.is_ok() && !demand.is_resident,
        };
        if let Some(free) = facts.free_on_gpu.filter(|_| demand.is_resident) {
            return Self::resident(demand, facts, free);
        }
        Self::gathered(demand, facts, may_reside)
    }

    /// The usual plan, in which the host's threads gather each batch. It first finds the least memory that
    /// works, and then hands out the rest: to decoding images, to batches ahead, and to reading ahead.
    fn gathered(demand: &Demand, facts: &Facts, may_reside: bool) -> Result<Self> {
        let Demand { data, order, schedule, .. } = demand;
        let (mut decoding, batch_rows) = (Decoding::new(demand), schedule.batch_rows());
        let asked = count("threads", demand.threads, MAX_THREADS)?;
        let threads = asked.unwrap_or(facts.cores.min(DEFAULT_THREADS));
        let prefetch = count("prefetch", demand.prefetch, MAX_PREFETCH)?;
        let mut sizes = RingSizes::new(demand, facts.free_on_gpu.is_some(), threads);
        let smallest = sizes.smallest(prefetch);

        // How the files are read.
        let (tracks, lists) = (data.tracks(), ListLoad::all(demand));
        let row_bytes: u64 = tracks.iter().map(|track| track.row_bytes as u64).sum();
        let all_rows =
            data.distinct_rows().saturating_mul(row_bytes + decoding.row_bytes()).min(1 << 48);
        let beside_files = smallest.host + if demand.is_resident { all_rows } else { 0 };
        let given = Circumstances::new(demand, facts, &tracks, &lists, beside_files);
        let (io, why) = given.io(demand.io, facts.refuses_direct.as_deref())?;
        let mut reasons = vec![
            demand.order_reason(),
            format!(
                "io {io}, because {why}: {} of files, {} available, a limit of {}",
                size(given.file_bytes),
                size(facts.available_bytes),
                size(demand.memory_limit.unwrap_or(facts.usable_bytes()))
            ),
        ];
        let mapped_bytes = if given.stays_mapped(io) { given.file_bytes } else { 0 };
        let limit = HostLimit::new(demand, facts, mapped_bytes, threads);

        // Which supply each track gets. Copies must not push the files out of the page cache.
        let load = |(track, (access, manner))| Load { track, access, manner, places: Vec::new() };
        let loads = Vec::from_iter(tracks.iter().cloned().zip(given.accesses(io)).map(load));
        let room = limit.room.min(facts.usable_bytes().saturating_sub(mapped_bytes));
        let (mut supplies, chosen) =
            Supplies::choose(demand, &given, &loads, &decoding, threads, [room, smallest.host])?;
        reasons.extend(chosen);

        let device_room = demand.device_memory_limit.or(facts.free_on_gpu).unwrap_or(0);
        let reading = supplies.bytes(smallest.threads);
        let least = reading + smallest.host;
        if least > limit.room {
            return Err(too_little_memory(demand, limit, least, reading, smallest));
        }
        if smallest.device > device_room {
            return Err(too_little_on_gpu(demand, facts, device_room, smallest));
        }

        // How many threads decode images.
        let wanted = asked.unwrap_or(facts.cores.min(DECODING_THREADS));
        let decoders = decoding.reserve(wanted, limit.room - least, limit);
        supplies.decoding_bytes = decoders as u64 * decoding.thread_bytes();
        let room = limit.room - decoding.shared_bytes;

        // How many batches are ahead.
        let has_plain_rows = !decoding.is_needed() && lists.is_empty();
        if facts.free_on_gpu.is_none() && has_plain_rows && may_group(demand, &supplies.feeds) {
            sizes.group(schedule);
        }
        let fits = |ring: &Ring| {
            supplies.bytes(ring.threads) + ring.host <= room && ring.device <= device_room
        };
        let ring = sizes.best(prefetch, fits).unwrap_or(smallest);
        let all_threads = decoding.divide(&ring, decoders);
        reasons.extend(decoding.reason(all_threads));
        let why = match asked {
            _ if all_threads < threads && decoding.is_needed() => {
                "since memory is short".to_owned()
            }
            _ if all_threads < threads => "since no more batches are ahead".to_owned(),
            Some(_) => "as asked".to_owned(),
            None => format!("for {} cores", facts.cores),
        };
        reasons.push(format!("{all_threads} threads, {why}; {}", ring.reason(prefetch)));
        if ring.gpu.slots > 0 && !ring.gpu.is_staged {
            reasons.push("kernels read pinned memory, since the GPU has no room for copies".into());
        }

        // How far reading runs ahead. Half of what is left stays free for batches that the consumer holds.
        let spare = (room - supplies.bytes(ring.threads) - ring.host) / 2;
        reasons.extend(supplies.widen(spare, &ring, batch_rows));
        let supply_bytes = supplies.bytes(ring.threads);
        let (pool_limit, pool_setting) =
            ring.pools(demand, facts, HostLimit { room, ..limit }, supply_bytes);

        let (bytes, spare_room) = match facts.free_on_gpu {
            None => (all_rows, room - ring.host),
            Some(free) => (
                demand.resident_layout().bytes,
                demand.device_room(free).saturating_sub(ring.device),
            ),
        };
        let plan = Plan {
            shuffle: order.shuffle,
            block_rows: order.block_rows,
            lanes: order.lanes,
            io,
            cached: given.fits_cache && io != Io::Direct,
            columns: column_plans(demand, &supplies.feeds, mapped_bytes > 0),
            threads: all_threads,
            prefetch: ring.prefetch,
            read_factor: demand.read_factor(),
            window_bytes: supply_bytes - supplies.held_bytes,
            held_bytes: supplies.held_bytes,
            resident_bytes: if demand.is_resident { supplies.held_bytes } else { 0 },
            decode_bytes: decoding.shared_bytes,
            mapped_bytes,
            pinned_bytes: ring.pinned,
            host_bytes: supply_bytes + ring.host,
            device_bytes: ring.device,
            memory_limit: limit.bytes,
            reasons,
            notes: demand.order_notes(supplies.is_decoded_once),
        };
        Ok(Self {
            demand: demand.clone(),
            plan,
            feeds: supplies.feeds.into_iter().map(Arc::new).collect(),
            decoding,
            lists,
            provision: supplies.provision,
            first: None,
            window: supplies.window,
            on_gpu: facts.free_on_gpu.is_some(),
            gpu: ring.gpu,
            batch_rows: batch_rows as usize,
            ticket_batches: ring.ticket_batches,
            pool_limit,
            pool_setting,
            could_reside: Some(bytes).filter(|_| may_reside && bytes <= spare_room / 2),
            upload: None,
            reads_once: false,
        })
    }
}

/// Whether a ticket may have several batches. A user's code may fail once or be slow, and so are reads of
/// single rows, so those keep to one batch a ticket.
fn may_group(demand: &Demand, feeds: &[Feed]) -> bool {
    let is_slow = |feed: &Feed| match feed.kind {
        SupplyKind::Rows => true,
        SupplyKind::Window => feed.loads.iter().any(|load| load.track.is_foreign()),
        _ => false,
    };
    let parts = portions(&demand.recipes);
    !feeds.iter().any(is_slow)
        && !parts.iter().any(|(_, part)| matches!(part.operation, Operation::Custom(_)))
}
