//! The plan for a loader with a map, which reads its rows as a loader on the CPU device would.

use std::sync::Arc;

use super::refusal::{count, too_little_memory, too_little_on_gpu};
use super::ring::{MAX_PREFETCH, RingSizes};
use super::{Blueprint, Demand, Facts, HostLimit, Plan};
use crate::{Error, Result};

impl Blueprint {
    /// `reading` is the demand's first half.
    pub(super) fn mapped(demand: &Demand, reading: &Demand, facts: &Facts) -> Result<Self> {
        if demand.is_resident {
            let problem = "would keep the rows from passing through map; turn it off, or save what map makes and open that";
            return Err(Error::setting("resident", problem));
        }
        let first = Self::new(reading, &Facts { free_on_gpu: None, ..facts.clone() })?;
        let first = Self { ticket_batches: 1, could_reside: None, ..first };
        let (bytes, taken) = (first.plan.memory_limit, first.plan.host_bytes);
        // The second half has what the first would have left for its own batches.
        let room = first.pool_limit.min(bytes.saturating_sub(taken));
        let limit = HostLimit { bytes, setting: first.pool_setting, room };
        let device_room = demand.device_memory_limit.or(facts.free_on_gpu).unwrap_or(0);
        let sizes = RingSizes::new(demand, facts.free_on_gpu.is_some(), first.takers());
        let prefetch = count("prefetch", demand.prefetch, MAX_PREFETCH)?;
        let ring = sizes.best(prefetch, |ring| ring.host <= room && ring.device <= device_room);
        let ring = ring.ok_or_else(|| {
            let smallest = sizes.smallest(prefetch);
            match smallest.device > device_room {
                true => too_little_on_gpu(demand, facts, device_room, smallest),
                false => too_little_memory(demand, limit, smallest.host, taken, smallest),
            }
        })?;
        let (pool_limit, pool_setting) = ring.pools(demand, facts, limit, 0);
        let mut plan = Plan {
            threads: ring.threads + first.decoding.helpers,
            prefetch: ring.prefetch,
            pinned_bytes: ring.pinned,
            host_bytes: taken + ring.host,
            device_bytes: ring.device,
            ..first.plan.clone()
        };
        let (threads, ahead) = (ring.threads, ring.prefetch);
        plan.reasons.push(format!("map runs on {threads} threads, with {ahead} batches ahead"));
        Ok(Self {
            demand: demand.clone(),
            plan,
            on_gpu: facts.free_on_gpu.is_some(),
            gpu: ring.gpu,
            pool_limit,
            pool_setting,
            first: Some(Arc::new(first.clone())),
            ..first
        })
    }
}
