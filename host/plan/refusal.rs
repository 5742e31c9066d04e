//! Why settings cannot be planned for.

use super::ring::Ring;
use super::{Demand, Facts};
use crate::text::size;
use crate::{Error, Result, Shuffle};

const RESIDE_LESS: &str = "turn resident off, select fewer columns, or store narrower types";

pub fn count(name: &'static str, value: Option<usize>, max: usize) -> Result<Option<usize>> {
    match value {
        Some(value) if !(1..=max).contains(&value) => {
            Err(Error::setting(name, format!("is {value}; it must be from 1 to {max}")))
        }
        _ => Ok(value),
    }
}

pub fn too_little_memory(
    demand: &Demand,
    (limit, setting): (u64, &str),
    window: u64,
    ring: Ring,
) -> Error {
    let (order, limit) = (&demand.order, size(limit));
    let limit = match (setting, demand.memory_limit) {
        ("memory_limit", Some(_)) => format!("{setting} is {limit}"),
        ("memory_limit", None) => {
            format!("{setting} is {limit} (three quarters of the memory available)")
        }
        _ => format!("{setting} leaves the loader {limit}"),
    };
    let batches = format!("{} batches of {} rows", ring.prefetch + 1, demand.schedule.batch_rows());
    if demand.is_resident {
        return Error::Memory(format!(
            "{limit}, but resident rows need {}, and {batches} need {}; {RESIDE_LESS}",
            size(window),
            size(ring.host)
        ));
    }
    let (needs, lower) =
        if window > ring.host && matches!(demand.visits(), Shuffle::Block | Shuffle::Chunk) {
            (
                format!(
                    "the window of {} lanes of {} rows needs {}, and {batches} need",
                    order.lanes,
                    order.block_rows,
                    size(window)
                ),
                "lanes or block_rows, which changes the order",
            )
        } else if window > 0 {
            (
                format!("reading needs {}, and {batches} need", size(window)),
                "batch_size, prefetch or block_rows",
            )
        } else {
            (format!("{batches} need"), "batch_size or prefetch")
        };
    Error::Memory(format!("{limit}, but {needs} {}; raise it, or lower {lower}", size(ring.host)))
}

pub fn too_little_on_gpu(demand: &Demand, facts: &Facts, room: u64, ring: Ring) -> Error {
    let (needed, room) = (size(ring.device), size(room));
    Error::Memory(match demand.device_memory_limit {
        Some(_) => format!(
            "device_memory_limit is {room}, but batches on their way need {needed}; raise it, or lower batch_size or prefetch"
        ),
        None => format!(
            "the GPU is out of memory: it has {room} free, but batches on their way need {needed}; lower batch_size or prefetch{}",
            facts.gpu_holders
        ),
    })
}

pub fn too_large_to_reside(demand: &Demand, facts: &Facts, rows: u64, batches: u64) -> Error {
    let free = facts.free_on_gpu.unwrap_or(0);
    let (room, holders) = match demand.device_memory_limit.filter(|&limit| limit <= free) {
        Some(limit) => (format!("device_memory_limit is {}", size(limit)), ""),
        None => (format!("the GPU has {} free", size(free)), &*facts.gpu_holders),
    };
    Error::Memory(format!(
        "{room}, but {} resident rows need {}, and batches need {}; {RESIDE_LESS}{holders}",
        demand.data.distinct_rows(),
        size(rows),
        size(batches)
    ))
}
