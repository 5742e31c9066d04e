//! Notices when the host changes pinned bytes that an upload may still be reading.
//!
//! The host's writes cannot be seen, only their effect. So the source is hashed when the upload is
//! enqueued, and again when it runs and when the host learns that it has. The last check finds a
//! missing wait even in a schedule that happened to run the upload early.

use std::collections::VecDeque;
use std::sync::Arc;

use super::clock::{Clock, Position};
use super::footprint::Touch;
use super::log::Log;
use super::memory::Memory;

/// A host that never waits must not make the list grow without end.
const MAX_WATCHES: usize = 4096;

struct Watch {
    upload: Position,
    task: Arc<str>,
    address: u64,
    bytes: usize,
    hash: Option<u64>,
}

#[derive(Default)]
pub struct Watches(VecDeque<Watch>);

impl Watches {
    pub fn start(
        &mut self,
        memory: &Memory,
        upload: Position,
        task: Arc<str>,
        address: u64,
        bytes: usize,
    ) {
        if self.0.len() == MAX_WATCHES {
            self.0.pop_front();
        }
        let hash = hash(memory, address, bytes);
        self.0.push_back(Watch { upload, task, address, bytes, hash });
    }

    /// Checks the source of an upload that is about to run.
    pub fn check(&mut self, memory: &Memory, upload: Position, log: &mut Log) {
        self.0.retain(|watch| watch.upload != upload || watch.intact(memory, log));
    }

    /// Checks, for the last time, the sources of the uploads that the host knows to be over.
    pub fn end(&mut self, memory: &Memory, known: &Clock, log: &mut Log) {
        self.0.retain(|watch| {
            let over = known.has(watch.upload);
            if over {
                watch.intact(memory, log);
            }
            !over
        });
    }

    /// Stops watching bytes that the device wrote. The race detector judges those writes.
    pub fn excuse(&mut self, written: &Touch) {
        self.0.retain(|watch| {
            !written.ranges.iter().any(|range| {
                written.base + (range.start as u64) < watch.address + watch.bytes as u64
                    && watch.address < written.base + range.end as u64
            })
        });
    }
}

impl Watch {
    fn intact(&self, memory: &Memory, log: &mut Log) -> bool {
        let intact = hash(memory, self.address, self.bytes) == self.hash;
        if !intact {
            log.violation(format!(
                "race: the host changed the pinned source of {} without waiting for it",
                self.task,
            ));
        }
        intact
    }
}

/// `None` once the memory is freed.
fn hash(memory: &Memory, address: u64, bytes: usize) -> Option<u64> {
    const CHUNK_BYTES: usize = 4096;
    let allocation = memory.find(address, bytes)?;
    let offset = (address - allocation.base) as usize;
    let mut chunk = [0; CHUNK_BYTES];
    let mut hash = 0_u64;
    for start in (0..bytes).step_by(CHUNK_BYTES) {
        let len = CHUNK_BYTES.min(bytes - start);
        allocation.block().read(offset + start, &mut chunk[..len]);
        for word in &chunk.as_chunks().0[..len.div_ceil(8)] {
            let mixed = (hash ^ u64::from_le_bytes(*word)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
            hash = mixed.rotate_left(29);
        }
    }
    Some(hash)
}
