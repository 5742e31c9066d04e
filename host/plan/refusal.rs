//! Why settings cannot be planned for.

use super::ring::Ring;
use super::{Demand, Facts, HostLimit};
use crate::source::Segments;
use crate::text::size;
use crate::{Error, Result, Shuffle};

/// An order that would decode all the data this many times an epoch is refused.
const MOST_PASSES: u64 = 200;
const RESIDE_LESS: &str = "turn resident off, select fewer columns, or store narrower types";

/// Checks a setting that counts something, if it was given.
pub fn count(name: &'static str, value: Option<usize>, max: usize) -> Result<Option<usize>> {
    match value {
        Some(value) if !(1..=max).contains(&value) => {
            Err(Error::setting(name, format!("is {value}; it must be from 1 to {max}")))
        }
        _ => Ok(value),
    }
}

/// `wanted` did not fit the limit's room. `reading` is what the supplies take beside the `ring` of batches.
pub fn too_little_memory(
    demand: &Demand,
    limit: HostLimit,
    wanted: u64,
    reading: u64,
    ring: Ring,
) -> Error {
    let (order, setting) = (&demand.order, limit.setting);
    let [all, for_reading, for_batches] = [limit.bytes, reading, ring.host].map(size);
    let cause = match (setting, demand.memory_limit) {
        ("memory_limit", Some(_)) => format!("{setting} is {all}"),
        ("memory_limit", None) => {
            format!("{setting} is {all} (three quarters of the memory available)")
        }
        _ => format!("{setting} leaves the loader {all}"),
    };
    let (count, rows) = (ring.prefetch + 1, demand.schedule.batch_rows());
    let batches = format!("{count} batches of {rows} rows need {for_batches}");
    let problem = if demand.is_resident {
        format!("{cause}, but resident rows need {for_reading}, and {batches}; {RESIDE_LESS}")
    } else if reading > ring.host && matches!(demand.visits(), Shuffle::Block | Shuffle::Chunk) {
        format!(
            "{cause}, but the window of {} lanes of {} rows needs {for_reading}, and {batches}; raise it, or lower lanes or block_rows, which changes the order",
            order.lanes, order.block_rows
        )
    } else if reading > 0 {
        format!(
            "{cause}, but reading needs {for_reading}, and {batches}; raise it, or lower batch_size, prefetch or block_rows"
        )
    } else {
        format!("{cause}, but {batches}; raise it, or lower batch_size or prefetch")
    };
    Error::MemoryLimit {
        setting: Some(setting),
        needed_bytes: (limit.bytes - limit.room).saturating_add(wanted),
        allowed_bytes: limit.bytes,
        problem,
    }
}

pub fn too_little_on_gpu(demand: &Demand, facts: &Facts, allowed_bytes: u64, ring: Ring) -> Error {
    let (needed, room) = (size(ring.device), size(allowed_bytes));
    let setting = demand.device_memory_limit.map(|_| "device_memory_limit");
    let problem = match setting {
        Some(setting) => format!(
            "{setting} is {room}, but batches on their way need {needed}; raise it, or lower batch_size or prefetch"
        ),
        None => format!(
            "the GPU is out of memory: it has {room} free, but batches on their way need {needed}; lower batch_size or prefetch{}",
            facts.gpu_holders
        ),
    };
    Error::MemoryLimit { setting, needed_bytes: ring.device, allowed_bytes, problem }
}

/// `rows` and `batches` are the bytes that those would take on the GPU.
pub fn too_large_to_reside(demand: &Demand, facts: &Facts, rows: u64, batches: u64) -> Error {
    let allowed_bytes = demand.device_room(facts.free_on_gpu.unwrap_or(0));
    let setting =
        (demand.device_memory_limit == Some(allowed_bytes)).then_some("device_memory_limit");
    let (room, holders) = match setting {
        Some(setting) => (format!("{setting} is {}", size(allowed_bytes)), ""),
        None => (format!("the GPU has {} free", size(allowed_bytes)), &*facts.gpu_holders),
    };
    let problem = format!(
        "{room}, but {} resident rows need {}, and batches need {}; {RESIDE_LESS}{holders}",
        demand.data.distinct_rows(),
        size(rows),
        size(batches)
    );
    Error::MemoryLimit { setting, needed_bytes: rows + batches, allowed_bytes, problem }
}

/// Refuses an order whose `pieces` are each reached by decoding half a chunk, if that is too much work.
/// To decode the data only once, the loader would have to keep `kept_bytes`.
pub fn refuse_waste(
    demand: &Demand,
    pieces: u64,
    chunk_rows: u64,
    segments: &Segments,
    kept_bytes: u64,
) -> Result<()> {
    let passes = pieces.saturating_mul(chunk_rows / 2) / segments.rows();
    if passes <= MOST_PASSES {
        return Ok(());
    }
    let (what, cure) = match demand.data.lottery().filter(|it| !it.has_blocks()) {
        _ if !demand.data.subset.is_rising() => {
            ("the rows of this take", "use filter, or sort the row numbers")
        }
        Some(_) => {
            ("the rows that are drawn by weight or class", "mix datasets of neighbouring rows")
        }
        None => ("this shuffle's rows", "set shuffle to chunk"),
    };
    let file =
        segments.files().next().map(|it| it.path().display().to_string()).unwrap_or_default();
    // Copies get half of a limit. The figure is rounded for the message, so it has an eighth to spare.
    let limit = (kept_bytes / 8).saturating_mul(2 * 9);
    let problem = format!(
        "{what} come from all over, and {file} is decoded only forwards, in chunks of about {chunk_rows} rows, so an epoch would decode the data {passes} times; {cure}, or raise memory_limit to {} so that it is decoded once, or run `gpufeed convert`",
        size(limit)
    );
    Err(Error::setting("shuffle", problem))
}
