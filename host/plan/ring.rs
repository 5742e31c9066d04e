//! The memory that batches take on their way to the consumer.

use super::{Demand, Facts, HostLimit};
use crate::Dataset;
use crate::device::{GpuSetup, scratch_bytes, work_bytes};
use crate::order::Schedule;
use crate::text::size;
use crate::transform::{Cutter, Operation, Portion, SlotLayout, padded_bytes, portions};

pub const MAX_PREFETCH: usize = 4096;
/// The default depth for each thread. Small batches go deep, so that a thread has work while the
/// consumer wakes up, but only as far as they stay in the last-level cache.
const DEPTHS: [(usize, u64); 2] = [(8, 10 << 20), (2, 256 << 20)];
/// The default depth for resident rows, with small slots and with large ones. Drawing a batch takes the
/// GPU microseconds, so the batches ahead only have to cover a thread's waking up.
const RESIDENT_DEPTHS: [usize; 2] = [4, 2];
const SMALL_SLOT_BYTES: u64 = 16 << 20;
/// With fewer slots than this, a thread could not fill one while another crosses the bus.
const SLOTS_PER_THREAD: usize = 2;
/// The kernel cannot take pinned memory back, and each rank has its own. So more than this goes to a
/// deep prefetch only within a limit that the user states.
const MOST_PINNED_BYTES: u64 = 512 << 20;
/// A ticket is worth waking a thread for once it has this many batches, bytes or rows.
const TICKET_BATCHES: u64 = 128;
const TICKET_BYTES: u64 = 256 << 10;
const TICKET_ROWS: u64 = 1 << 14;
/// The tickets that are out for each thread, where a ticket has several batches.
const TICKETS: usize = 3;
/// A thread keeps the number and the place of each row of its ticket.
const INDEX_BYTES: u64 = 16;

/// The memory of the batches on their way, for a given depth.
#[derive(Clone, Copy, Default)]
pub struct Ring {
    pub prefetch: usize,
    pub threads: usize,
    /// How many batches a thread is given at once.
    pub ticket_batches: usize,
    pub gpu: GpuSetup,
    /// The bytes of the batches that are ahead, and of one that is held.
    pub batches: u64,
    pub pinned: u64,
    /// The slots' device memory.
    pub staging: u64,
    /// What the threads work in: row numbers, and rows that are put together before they go on.
    pub scratch: u64,
    /// All that it takes on the host, and on the GPU.
    pub host: u64,
    pub device: u64,
}

impl Ring {
    /// What the pools of batches may grow to, and the setting that decides it. On the CPU device they
    /// may have all of the host's room that the supplies, which take `supply_bytes`, leave.
    pub fn pools(
        &self,
        demand: &Demand,
        facts: &Facts,
        host: HostLimit,
        supply_bytes: u64,
    ) -> (u64, &'static str) {
        match facts.free_on_gpu {
            None => (host.room - supply_bytes - self.scratch, host.setting),
            Some(free) => (self.pool_limit(demand, free, 0), "device_memory_limit"),
        }
    }

    /// How many batches are ahead and why, given the depth that was `asked` for.
    pub fn reason(&self, asked: Option<usize>) -> String {
        let why = match asked {
            Some(asked) if self.prefetch < asked => {
                "since more slots would take too much memory".to_owned()
            }
            Some(_) => "as asked".to_owned(),
            None if self.gpu.slots > 0 => format!("whose slots take {}", size(self.pinned)),
            None => format!("which take {}", size(self.batches)),
        };
        format!("{} batches ahead, {why}; {} to a ticket", self.prefetch, self.ticket_batches)
    }

    /// What a GPU's pools of batches may grow to, beside the `resident` bytes of data.
    pub fn pool_limit(&self, demand: &Demand, free: u64, resident: u64) -> u64 {
        let usual =
            (free.saturating_sub(resident) / 4).max(self.device).max(self.staging + self.batches);
        demand.device_memory_limit.map_or(usual, |limit| limit - resident) - self.staging
    }
}

/// The sizes that a ring's memory follows from.
pub struct RingSizes {
    on_gpu: bool,
    threads: usize,
    /// The most batches in a ticket.
    grouping: usize,
    batch: u64,
    slot: u64,
    slot_scratch: u64,
    most_pinned: u64,
    held_batches: usize,
    /// A thread's scratch memory for each batch of its ticket, and what it needs whatever the
    /// ticket.
    batch_scratch: u64,
    thread_scratch: u64,
}

impl RingSizes {
    pub fn new(demand: &Demand, on_gpu: bool, threads: usize) -> Self {
        let Demand { data, recipes, schedule, .. } = demand;
        let (batch_rows, parts) = (schedule.batch_rows(), portions(recipes));
        let total = |bytes: &mut dyn Iterator<Item = u64>| {
            bytes.fold(0, u64::saturating_add).min(u64::MAX >> 16)
        };
        let layout = SlotLayout::new(if on_gpu { recipes } else { &[] }, batch_rows);
        let stacks = parts.iter().filter(|(_, part)| is_stacked_apart(data, part, on_gpu));
        let stacks =
            total(&mut stacks.map(|(_, part)| padded_bytes(part.input.row_bytes(), batch_rows)));
        let streamed =
            recipes.iter().filter(|_| !on_gpu).map(|recipe| scratch_bytes(recipe, batch_rows));
        let work = parts.iter().filter(|_| !on_gpu).map(|(_, part)| work_bytes(part)).max();
        let cuts = parts.iter().filter_map(|(_, part)| part.cut.as_ref());
        let cutting = cuts.filter(|cut| !cut.stored.is_encoded).map(|cut| Cutter::memory(cut));
        let own = work.unwrap_or(0) + streamed.max().unwrap_or(0) + cutting.max().unwrap_or(0);
        Self {
            on_gpu,
            threads,
            grouping: 1,
            batch: total(&mut recipes.iter().map(|recipe| recipe.buffer_bytes(batch_rows))),
            slot: layout.bytes,
            slot_scratch: layout.scratch_bytes,
            most_pinned: demand.memory_limit.unwrap_or(MOST_PINNED_BYTES),
            held_batches: demand.held_batches.min(MAX_PREFETCH),
            batch_scratch: total(&mut [stacks, batch_rows.saturating_mul(INDEX_BYTES)].into_iter()),
            thread_scratch: (own + demand.row_numbers_bytes()) as u64,
        }
    }

    /// Lets small batches travel several to a ticket.
    pub fn group(&mut self, schedule: &Schedule) {
        let threads = self.threads as u64;
        let limits = [
            TICKET_BATCHES,
            TICKET_BYTES / self.batch,
            TICKET_ROWS / schedule.batch_rows(),
            // A short epoch still gives each thread several tickets.
            schedule.steps_from(0) / (4 * TICKETS as u64 * threads),
            MAX_PREFETCH as u64 / (TICKETS as u64 * threads),
        ];
        self.grouping = limits.into_iter().fold(u64::MAX, u64::min).max(1) as usize;
    }

    /// The ring of this depth, where memory is not short. A GPU has a slot for each batch that is
    /// ahead, and one for the batch that has just been taken.
    fn ring(&self, prefetch: usize) -> Ring {
        let stocked = self.held_batches;
        let gpu = GpuSetup { slots: prefetch + 1, is_staged: true, stocked, ..GpuSetup::default() };
        self.ring_with(prefetch, if self.on_gpu { gpu } else { GpuSetup::default() })
    }

    fn ring_with(&self, prefetch: usize, gpu: GpuSetup) -> Ring {
        let threads = self.threads.min(prefetch);
        let ticket_batches = self.grouping.min(prefetch / (TICKETS * threads)).max(1);
        let batches = self.batch * (prefetch as u64 + 1);
        let staged = self.slot_scratch + if gpu.is_staged { self.slot } else { 0 };
        let [pinned, staging] = [self.slot, staged].map(|bytes| bytes * gpu.slots as u64);
        let scratch =
            threads as u64 * (self.thread_scratch + ticket_batches as u64 * self.batch_scratch);
        let (host, device) = if self.on_gpu {
            (pinned + scratch, self.batch * gpu.stocked as u64 + staging)
        } else {
            (batches + scratch, 0)
        };
        Ring {
            prefetch,
            threads,
            ticket_batches,
            gpu,
            batches,
            pinned,
            staging,
            scratch,
            host,
            device,
        }
    }

    /// The rings for a depth, from the fastest to the smallest. A GPU can do with fewer batches in
    /// stock, then with fewer slots, and at last with kernels that read the pinned memory itself.
    fn rings(&self, prefetch: usize) -> Vec<Ring> {
        let best = self.ring(prefetch);
        if !self.on_gpu {
            return vec![best];
        }
        let busy = best.threads * SLOTS_PER_THREAD;
        let most = (self.most_pinned / self.slot).max(busy as u64 + 1);
        let full = GpuSetup { slots: most.min(best.gpu.slots as u64) as usize, ..best.gpu };
        let lean = GpuSetup { stocked: full.stocked.min(2), ..full };
        let few = GpuSetup { slots: lean.slots.min(busy), ..lean };
        let setups = [full, lean, few, GpuSetup { is_staged: false, ..few }];
        setups.map(|gpu| self.ring_with(prefetch.min(gpu.slots), gpu)).into()
    }

    /// The least ring that has the depth which was `asked` for, if any was.
    pub fn smallest(&self, asked: Option<usize>) -> Ring {
        *self.rings(asked.unwrap_or(1)).last().expect("there is a ring")
    }

    /// The fastest ring that `fits`, with the depth that was `asked` for or else up to the default.
    pub fn best(&self, asked: Option<usize>, fits: impl Fn(&Ring) -> bool) -> Option<Ring> {
        match asked {
            Some(prefetch) => self.rings(prefetch).into_iter().find(fits),
            None => self.deepest(fits),
        }
    }

    /// The best ring and the least for rows that are resident on the GPU. Its slots are filled there, so
    /// they need no pinned memory, and one thread serves them all.
    pub fn resident(&self, asked: Option<usize>, batch_rows: u64) -> [Ring; 2] {
        let ring = |(prefetch, stocked): (usize, usize)| {
            let slots = prefetch + 1;
            let row_numbers = padded_bytes(size_of::<u64>(), batch_rows);
            let staging = (self.slot + self.slot_scratch) * slots as u64 + row_numbers;
            Ring {
                prefetch,
                threads: 1,
                ticket_batches: 1,
                gpu: GpuSetup { slots, is_staged: true, stocked, ..GpuSetup::default() },
                batches: 2 * self.batch,
                staging,
                device: staging + self.batch * stocked as u64,
                ..Ring::default()
            }
        };
        let (usual, held) =
            (RESIDENT_DEPTHS[usize::from(self.slot > SMALL_SLOT_BYTES)], self.held_batches);
        [(asked.unwrap_or(usual), held), (asked.unwrap_or(1), held.min(2))].map(ring)
    }

    /// The default depth, or as near to it as `fits` allows.
    fn deepest(&self, fits: impl Fn(&Ring) -> bool) -> Option<Ring> {
        let grouped = if self.grouping > 1 { TICKETS * self.threads * self.grouping } else { 0 };
        let is_sensible = |ring: &Ring| {
            let pinned = if self.on_gpu { ring.pinned } else { ring.batches };
            // Large slots must not cost threads where the batches are small, nor the reverse.
            let sizes = [ring.batches.max(pinned), ring.batches.min(pinned)];
            ring.prefetch <= grouped.max(2)
                || DEPTHS.iter().zip(sizes).any(|(&(depth, most), bytes)| {
                    ring.prefetch <= depth * self.threads && bytes <= most
                })
        };
        let rings =
            (2..=grouped.max(DEPTHS[0].0 * self.threads)).rev().map(|depth| self.ring(depth));
        rings.filter(is_sensible).chain(self.rings(1)).find(fits)
    }
}

/// Whether a stack's rows are put together in scratch memory, and not in the batch itself. So are
/// those of a column that the CPU device mixes, since it needs a whole batch.
pub fn is_stacked_apart(data: &Dataset, part: &Portion, on_gpu: bool) -> bool {
    let is_stack = data.columns.get(part.column).is_some_and(|column| column.stored().is_none());
    let is_transformed = part.in_matrix.is_some() || !matches!(part.operation, Operation::Copy);
    is_stack && (on_gpu || is_transformed) || !on_gpu && part.mix().is_some()
}
