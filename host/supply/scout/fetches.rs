//! Counting an epoch's requests by following its route, without making them.

use serde::Serialize;

use super::route::{Itinerary, Waypoint};
use crate::Result;
use crate::order::Cursor;
use crate::plan::{Blueprint, Demand};
use crate::store::{Reserves, requests};

/// What an epoch fetches is worked out from this many legs at most.
const COUNTED_LEGS: usize = 20_000;

/// What one rank's first epoch asks of buckets, beside opening and retries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Fetches {
    /// The bytes of the answers.
    pub bytes: u64,
    /// The ranged reads.
    pub requests: u64,
}

/// `None` if no column is in a bucket.
pub fn fetches(blueprint: &Blueprint) -> Result<Option<Fetches>> {
    if blueprint.provision.depot_bytes == 0 {
        return Ok(None);
    }
    let Demand { order, schedule, .. } = &blueprint.demand;
    let mut route = Itinerary::new(blueprint, &Reserves::shared(), |it| it.segments.is_remote());
    route.seek(Cursor::default(), |_, _| false);
    let (mut all, mut legs) = (Fetches::default(), 0);
    while let Some(Waypoint { first, .. }) = route.next_leg()? {
        // The start of an epoch stands for all of it once the lanes are under way, and all that is read once is counted.
        if legs >= COUNTED_LEGS && first > 64 * order.lane_count() && route.has_named_all_units() {
            let scaled = |count: u64| (count as f64 * schedule.rows as f64 / first as f64) as u64;
            return Ok(Some(Fetches { bytes: scaled(all.bytes), requests: scaled(all.requests) }));
        }
        for (_, bytes) in
            route.wants.joined().into_iter().filter(|(blob, _)| blob.remote().is_some())
        {
            all.bytes += bytes.len() as u64;
            all.requests += requests(bytes).count() as u64;
        }
        if !blueprint.provision.keeps_left_decoders {
            for want in route.wants.all.iter().filter(|it| it.blob.remote().is_some()) {
                all.bytes += (want.likely - want.fresh) as u64;
                all.requests += requests(want.fresh..want.likely).count() as u64;
            }
        }
        legs += 1;
    }
    Ok(Some(all))
}
