//! Putting the choices together, within the limits on memory.

use std::sync::Arc;

use super::access::Circumstances;
use super::decoding::{DECODING_THREADS, check_can_reside};
use super::lists::{ListLoad, check_lists_can_reside};
use super::refusal::{count, too_little_memory, too_little_on_gpu};
use super::ring::{MAX_PREFETCH, Ring, RingSizes};
use super::supplies::Chooser;
use super::tally::{Supplies, column_plans};
use super::window::WindowSize;
use super::{
    ColumnReading, Decoding, Demand, Facts, Feed, HostLimit, Io, Load, Plan, Provision, SupplyKind,
    Visiting,
};
use crate::Result;
use crate::device::GpuSetup;
use crate::order::Cuts;
use crate::store::Medium;
use crate::text::size;
use crate::transform::{Operation, Portion, portions};

pub const MAX_THREADS: usize = 256;
const DEFAULT_THREADS: usize = 8;

#[derive(Clone)]
pub struct Blueprint {
    pub demand: Demand,
    pub plan: Plan,
    pub feeds: Vec<Arc<Feed>>,
    pub decoding: Decoding,
    pub lists: Vec<ListLoad>,
    pub provision: Provision,
    /// With a map: how the batches that it is given are made.
    pub first: Option<Arc<Self>>,
    /// Of the one feed that has a window, if any has.
    pub window: WindowSize,
    pub on_gpu: bool,
    pub gpu: GpuSetup,
    pub batch_rows: usize,
    /// The most batches that a thread is given at once.
    pub ticket_batches: usize,
    /// What the pools of batches may grow to, and the setting that decides it.
    pub pool_limit: u64,
    pub pool_setting: &'static str,
    /// The bytes of the rows, if they are not resident and would fit with room to spare.
    pub could_reside: Option<u64>,
    /// For rows that are resident on a GPU: how they are read, once.
    pub upload: Option<Box<Self>>,
    /// Whether this is such an upload, so that nothing is read ahead for a second epoch.
    pub reads_once: bool,
}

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
        let Demand { data, order, schedule, .. } = demand;
        let mut decoding = Decoding::new(demand);
        let asked = count("threads", demand.threads, MAX_THREADS)?;
        let threads = asked.unwrap_or(facts.cores.min(DEFAULT_THREADS));
        let prefetch = count("prefetch", demand.prefetch, MAX_PREFETCH)?;
        let mut sizes = RingSizes::new(demand, facts.free_on_gpu.is_some(), threads);
        let smallest = *sizes.rings(prefetch.unwrap_or(1)).last().expect("there is a ring");

        let roomy = facts.usable_bytes();
        let (tracks, piece_rows) = (data.tracks(), demand.piece_rows());
        let lists = ListLoad::all(demand);
        let file_bytes = tracks.iter().filter(|it| !it.is_shared).map(|track| track.file_bytes);
        let file_bytes =
            file_bytes.chain(lists.iter().map(|list| data.file_bytes(&list.stored.segments))).sum();
        let files = tracks.iter().flat_map(|track| track.segments.files());
        let files = Vec::from_iter(files.chain(lists.iter().flat_map(ListLoad::files)));
        let read_factor = if piece_rows == 1 { 1 } else { Cuts::sharing(order, schedule) };
        let row_bytes: u64 = tracks.iter().map(|track| track.row_bytes as u64).sum();
        let all_rows =
            data.distinct_rows().saturating_mul(row_bytes + decoding.row_bytes()).min(1 << 48);
        let beside_files = smallest.host + if demand.is_resident { all_rows } else { 0 };
        let segments = || {
            tracks.iter().map(|it| &it.segments).chain(lists.iter().map(|it| &it.stored.segments))
        };
        let is_remote = segments().any(|it| it.is_remote());
        let given = Circumstances {
            is_streamed: segments().any(|it| it.is_streamed()),
            tracks: &tracks,
            files: &files,
            file_bytes,
            fits_cache: files.iter().all(|file| file.medium() == Medium::Ram)
                || !is_remote && file_bytes + beside_files <= roomy,
            fits_limit: file_bytes == 0
                || demand.memory_limit.is_none_or(|limit| file_bytes + beside_files <= limit),
            // A record that has an image or a list is read again for that, so it must stay in the page cache.
            piece_rows: if decoding.is_needed() || !lists.is_empty() { 1 } else { piece_rows },
            readers: schedule.world_size / read_factor,
        };
        let (io, why) = given.io(demand.io, facts.refuses_direct.as_deref())?;
        let mut reasons = vec![
            demand.order_reason(),
            format!(
                "io {io}, because {why}: {} of files, {} available, a limit of {}",
                size(file_bytes),
                size(facts.available_bytes),
                size(demand.memory_limit.unwrap_or(roomy))
            ),
        ];
        let mapped_bytes = if given.is_resident(io) { file_bytes } else { 0 };
        let limit = HostLimit::new(demand, facts, mapped_bytes, threads);
        let room = limit.room;

        let load = |(track, (access, manner))| Load { track, access, manner, places: Vec::new() };
        let loads = Vec::from_iter(tracks.iter().cloned().zip(given.accesses(io)).map(load));
        // Copies must not push the files out of the page cache, nor leave the consumer short.
        let spare = room.min(roomy.saturating_sub(mapped_bytes)).saturating_sub(smallest.host);
        let choose = |allowance| {
            let mut reasons = Vec::new();
            let chooser =
                Chooser { demand, fits_cache: given.fits_cache, allowance, reasons: &mut reasons };
            let mut supplies = Supplies::new(chooser.feeds(loads.clone()), demand, &decoding);
            let columns = ColumnReading::all(supplies.feeds.iter(), &lists, &decoding);
            let left = allowance.saturating_sub(supplies.held_bytes);
            supplies.provision = Provision::new(demand, &columns, threads as u64, left)?;
            Ok::<_, crate::Error>((supplies, reasons))
        };
        let generous = choose(spare / 2)?;
        let (mut supplies, chosen) = match generous.0.bytes(threads) {
            bytes if bytes <= spare / 4 * 3 => generous,
            bytes => choose(0)
                .ok()
                .filter(|(lean, _)| !given.is_streamed || lean.bytes(threads) < bytes)
                .unwrap_or(generous),
        };
        reasons.extend(chosen);

        let device_room = demand.device_memory_limit.or(facts.free_on_gpu).unwrap_or(0);
        let least = supplies.bytes(smallest.threads);
        if least + smallest.host > room {
            return Err(too_little_memory(demand, limit, least + smallest.host, least, smallest));
        }
        if smallest.device > device_room {
            return Err(too_little_on_gpu(demand, facts, device_room, smallest));
        }

        let spare = room - supplies.bytes(smallest.threads) - smallest.host;
        let wanted = asked.unwrap_or(facts.cores.min(DECODING_THREADS));
        let decoders = decoding.reserve(wanted, spare, limit);
        supplies.decoding_bytes = decoders as u64 * decoding.thread_bytes();
        let room = room - decoding.shared_bytes;

        // A user's code may fail once or be slow, and single reads are slow, so these keep to single batches.
        let is_own = |(_, part): &(usize, &Portion)| matches!(part.operation, Operation::Custom(_));
        let is_single = |feed: &Feed| {
            feed.kind == SupplyKind::Rows
                || feed.kind == SupplyKind::Window
                    && feed.loads.iter().any(|load| load.track.is_foreign())
        };
        if facts.free_on_gpu.is_none()
            && !decoding.is_needed()
            && lists.is_empty()
            && !supplies.feeds.iter().any(is_single)
            && !portions(&demand.recipes).iter().any(is_own)
        {
            sizes.group(schedule);
        }
        let fits = |ring: &Ring| {
            supplies.bytes(ring.threads) + ring.host <= room && ring.device <= device_room
        };
        let ring = match prefetch {
            Some(prefetch) => sizes.rings(prefetch).into_iter().find(fits),
            None => sizes.deepest(fits),
        };
        let ring = ring.unwrap_or(smallest);
        let all_threads = decoding.divide(&ring, decoders);
        reasons.extend(decoding.reason(all_threads));
        reasons.push(format!(
            "{} threads, {}; {} batches ahead, {}; {} to a ticket",
            all_threads,
            match demand.threads {
                _ if all_threads < threads && decoding.is_needed() =>
                    "since memory is short".to_owned(),
                _ if all_threads < threads => "since no more batches are ahead".to_owned(),
                Some(_) => "as asked".to_owned(),
                None => format!("for {} cores", facts.cores),
            },
            ring.prefetch,
            match prefetch {
                Some(asked) if ring.prefetch < asked =>
                    "since more slots would take too much memory".to_owned(),
                Some(_) => "as asked".to_owned(),
                None if ring.gpu.slots > 0 => format!("whose slots take {}", size(ring.pinned)),
                None => format!("which take {}", size(ring.batches)),
            },
            ring.ticket_batches,
        ));
        if ring.gpu.slots > 0 && !ring.gpu.is_staged {
            reasons.push("kernels read pinned memory, since the GPU has no room for copies".into());
        }

        // Half of what is left stays free for batches that the consumer holds.
        let spare = (room - supplies.bytes(ring.threads) - ring.host) / 2;
        let (threads, batch_rows) = (ring.threads as u64, schedule.batch_rows());
        let least = supplies.provision.bytes();
        supplies.provision.widen(spare / 4 * 3);
        let spare = spare.saturating_sub(supplies.provision.bytes() - least);
        reasons.extend(supplies.provision.reason());
        if let Some(feed) = supplies.feeds.iter().find(|feed| feed.kind == SupplyKind::Window) {
            let window = &mut supplies.window;
            window.widen(feed, spare, threads, threads * batch_rows * ring.ticket_batches as u64);
            reasons.push(format!(
                "a window of {} open pieces of {}, one for each lane, and {} ahead, with {} to spare",
                window.open, size(window.piece_bytes), window.ahead, size(spare),
            ));
        }
        let supply_bytes = supplies.bytes(ring.threads);
        let (pool_limit, pool_setting) = match facts.free_on_gpu {
            None => (room - supply_bytes - ring.scratch, limit.setting),
            Some(free) => (ring.pool_limit(demand, free, 0), "device_memory_limit"),
        };
        let (bytes, spare_room) = match facts.free_on_gpu {
            None => (all_rows, room - ring.host),
            Some(free) => (
                demand.resident_layout().bytes,
                demand.device_room(free).saturating_sub(ring.device),
            ),
        };
        let is_decoded_once =
            ColumnReading::all(supplies.feeds.iter(), &lists, &decoding).iter().all(|it| {
                it.segments.chunking().is_none_or(|chunking| {
                    it.visiting == Visiting::Once
                        || chunking.is_forward && supplies.provision.keeps_all
                })
            });
        let plan = Plan {
            shuffle: order.shuffle,
            block_rows: order.block_rows,
            lanes: order.lanes,
            io,
            cached: given.fits_cache && io != Io::Direct,
            columns: column_plans(demand, &supplies.feeds, mapped_bytes > 0),
            threads: all_threads,
            prefetch: ring.prefetch,
            read_factor,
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
            notes: demand.order_notes(is_decoded_once),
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

    /// The threads that take tickets.
    pub fn takers(&self) -> usize {
        self.plan.threads - self.decoding.helpers
    }

    /// Whether the host has the rows, which it does unless they are resident on a GPU.
    pub fn gathers(&self) -> bool {
        !(self.on_gpu && self.demand.is_resident)
    }

    /// The most rows that a thread is given at once.
    pub fn job_rows(&self) -> usize {
        self.batch_rows * self.ticket_batches
    }

    pub fn readings(&self) -> Vec<ColumnReading<'_>> {
        ColumnReading::all(self.feeds.iter().map(|feed| &**feed), &self.lists, &self.decoding)
    }

    /// Whether any of its rows come from a bucket.
    pub fn is_remote(&self) -> bool {
        self.upload.as_deref().unwrap_or(self).provision.depot_bytes > 0
    }

    /// Whether nothing is read for an epoch before it begins. The last epoch would otherwise end with
    /// many requests that nobody needs.
    pub fn keeps_to_epochs(&self) -> bool {
        self.reads_once || self.provision.is_needed()
    }

    /// Whether a copy is made each epoch, which must not begin before the epoch does.
    pub fn renews_each_epoch(&self) -> bool {
        let is_packed_array = |load: &Load| load.track.is_volatile() && load.lies_ready();
        self.feeds.iter().any(|feed| match feed.kind {
            _ if self.demand.is_resident => false,
            SupplyKind::Held => feed.is_volatile(),
            SupplyKind::Window => feed.loads.iter().any(is_packed_array),
            _ => false,
        })
    }
}
