//! Which of the tracks that could be used in place are worth copying side by side.
//!
//! A shuffled row costs a cache miss in each track, so narrow tracks are faster as one wider strip.

use super::chooser::{Chooser, MISS_BYTES, OVERLAPS, misses, narrowest_first};
use crate::Shuffle;
use crate::plan::feed::PACKED_BYTES;
use crate::plan::{Demand, Load, WindowSize};

/// Less data than this stays in the processor's cache, however it lies.
const CACHED_BYTES: u64 = 4 << 20;
/// How often a row's bytes are moved on their way through a window, with the cost of their order.
const WINDOW_PASSES: u64 = 5;

struct PackedTracks {
    verdicts: Vec<Result<&'static str, &'static str>>,
    row_bytes: u64,
    /// What packing saves for each row, in the bytes that `misses` counts.
    saving: u64,
}

impl Chooser<'_> {
    /// Divides tracks that lie ready into those that are held side by side and those that stay in
    /// place, unless the narrow ones are better added to `windowed`.
    pub(super) fn pack(
        &mut self,
        loads: Vec<Load>,
        everything: u64,
        windowed: &mut Vec<Load>,
    ) -> (Vec<Load>, Vec<Load>) {
        let (Demand { data, schedule, .. }, visits) = (self.demand, self.demand.visits());
        let is_volatile = loads.iter().any(|load| load.track.is_volatile());
        // A packed row that is held costs one cache miss. In a window it is read forwards, but is
        // copied again in each epoch.
        let mut held =
            self.packing(&loads, data.distinct_rows(), |row_bytes| MISS_BYTES + row_bytes);
        let window = self.packing(&loads, WindowSize::least_rows(self.demand), |row_bytes| {
            WINDOW_PASSES * row_bytes
        });
        if schedule.world_size > 1 && is_volatile {
            held.saving = 0;
        }
        let is_windowed =
            self.has_long_pieces() && data.subset.is_rising() && window.saving > held.saving;
        let PackedTracks { mut verdicts, row_bytes, saving } =
            if is_windowed { window } else { held };
        let objection = match () {
            _ if visits == Shuffle::None => Some("it is read in order"),
            _ if data.distinct_rows().saturating_mul(row_bytes) < CACHED_BYTES => {
                Some("it stays in the processor's cache")
            }
            _ if schedule.world_size > 1 && is_volatile && !is_windowed => {
                Some("each rank would pack all of an array each epoch")
            }
            _ if saving < everything / 3 => Some("packing would save few cache misses"),
            _ => None,
        };
        for verdict in verdicts.iter_mut().filter(|verdict| verdict.is_ok()) {
            *verdict = objection.map_or(*verdict, Err);
        }
        let packed = if is_windowed { "packed in the window" } else { "packed and held" };
        let (mut packed, in_place) = self.divide(loads, &verdicts, [packed, "used in place"]);
        if is_windowed {
            windowed.append(&mut packed);
        }
        (packed, in_place)
    }

    /// Chooses the narrowest tracks, as far as `rows` rows of them fit the allowance. `cost` gives
    /// the cost of gathering a packed row of so many bytes.
    fn packing(&self, loads: &[Load], rows: u64, cost: impl Fn(u64) -> u64) -> PackedTracks {
        let mut verdicts = vec![Err("its rows fill their cache lines"); loads.len()];
        // Looking a row up in a filter's list is a visit too, which a copy of the chosen rows saves.
        let (mut row_bytes, mut apart) =
            (0, MISS_BYTES * u64::from(self.demand.data.subset.has_list()));
        for number in narrowest_first(loads) {
            let own = loads[number].track.row_bytes as u64;
            if own > PACKED_BYTES as u64 {
                break;
            }
            if loads[number].track.overlaps {
                verdicts[number] = Err(OVERLAPS);
                continue;
            }
            verdicts[number] = Err("a packed copy would take too much memory");
            if rows.saturating_mul(row_bytes + own) <= self.allowance {
                (row_bytes, apart) = (row_bytes + own, apart + misses(&loads[number]));
                verdicts[number] = Ok("narrow rows cost fewer cache misses that way");
            }
        }
        PackedTracks {
            verdicts,
            row_bytes,
            saving: if row_bytes > 0 { apart.saturating_sub(cost(row_bytes)) } else { 0 },
        }
    }
}
