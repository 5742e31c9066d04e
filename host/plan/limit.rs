//! The limit on a loader's host memory.

use super::{Demand, Facts};

/// The address space of a thread's stack, and of the heap that glibc reserves for it.
const THREAD_ADDRESS_BYTES: u64 = 66 << 20;

#[derive(Clone, Copy, Default)]
pub struct HostLimit {
    /// The limit as the user would state it, and its name.
    pub bytes: u64,
    pub setting: &'static str,
    /// The part of it that the plan may hand out.
    pub room: u64,
}

impl HostLimit {
    /// The tighter of `memory_limit` and any limit on the process.
    pub fn new(demand: &Demand, facts: &Facts, mapped_bytes: u64, threads: usize) -> Self {
        let bytes = demand.memory_limit.unwrap_or(facts.usable_bytes());
        // Mapped pages count against a limit that the user states. The default was chosen beside them.
        let room = bytes.saturating_sub(demand.memory_limit.map_or(0, |_| mapped_bytes));
        // At a limit on the process, any small allocation would abort it, so a margin is kept.
        let of_process = facts.process_room.map(|(all, setting)| {
            let for_threads = (threads as u64 * THREAD_ADDRESS_BYTES).min(all / 2);
            let bytes = (all - for_threads) / 4 * 3;
            Self { bytes, setting, room: bytes }
        });
        of_process.filter(|it| it.room < room).unwrap_or(Self {
            bytes,
            setting: "memory_limit",
            room,
        })
    }
}
