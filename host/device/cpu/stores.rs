//! Whether a thread writes large batches through the cache or past it.
//!
//! Past it is faster once the batches on their way no longer stay cached. That depends on the processor
//! and on what else runs there, so each thread times both ways now and then. The values are the same.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::device::streaming::STORE_BYTES;
use crate::transform::{Recipe, padded_bytes};

/// A smaller batch is always written through the cache.
const LEAST_BATCH_BYTES: u64 = 1 << 20;
/// A row is put together in the core's own cache before it is streamed out. Shorter ones have faster loops.
const ROW_BYTES: RangeInclusive<usize> = 256..=1 << 20;
/// The batches that each way is timed on, and the batches from one such trial to the next.
const TRIAL: usize = 7;
const PERIOD: usize = 512;

/// The scratch memory that a thread needs to stream this column, or 0 if it is never streamed.
pub fn scratch_bytes(recipe: &Recipe, batch_rows: u64) -> usize {
    let row_bytes = recipe.output.row_bytes();
    let streams = cfg!(target_arch = "x86_64")
        && recipe.parts.len() == 1
        && !recipe.output.is_ragged
        && row_bytes.is_multiple_of(STORE_BYTES)
        && ROW_BYTES.contains(&row_bytes)
        && padded_bytes(row_bytes, batch_rows) >= LEAST_BATCH_BYTES;
    if streams { row_bytes } else { 0 }
}

#[derive(Default)]
pub struct Stores {
    /// The batches since the last trial began.
    batches: usize,
    /// Seconds for a row: through the cache, and then past it.
    times: [[f64; TRIAL]; 2],
    streaming_won: bool,
}

impl Stores {
    /// Whether the batch in hand goes past the cache.
    pub fn streams(&self) -> bool {
        match self.batches / TRIAL {
            0 => false,
            1 => true,
            _ => self.streaming_won,
        }
    }

    /// Ends the batch in hand, which took `time` to write.
    pub fn record(&mut self, time: Duration, rows: usize) {
        if let Some(slot) = self.times.as_flattened_mut().get_mut(self.batches) {
            *slot = time.as_secs_f64() / rows as f64;
        }
        self.batches = (self.batches + 1) % PERIOD;
        if self.batches == 2 * TRIAL {
            // The medians are compared, since page faults and other threads hold up some batches.
            let [cached, streamed] = self.times.map(|mut times| {
                times.sort_by(f64::total_cmp);
                times[TRIAL / 2]
            });
            self.streaming_won = streamed < cached;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_faster_way_wins_each_period_despite_a_stall() {
        let mut stores = Stores::default();
        for streaming_is_faster in [true, false, true] {
            let mut slow_batches = 0;
            for batch in 0..PERIOD {
                let is_fast = stores.streams() == streaming_is_faster;
                let stalls = is_fast && batch % TRIAL == 0;
                let micros = if stalls { 900 } else { 3 - u64::from(is_fast) };
                stores.record(Duration::from_micros(micros), 8);
                slow_batches += usize::from(!is_fast);
            }
            assert_eq!(slow_batches, TRIAL);
        }
    }
}
