//! What goes to a prefetch thread, and comes back.

use std::collections::VecDeque;

use crate::Result;
use crate::order::Step;
use crate::pipeline::buffers::{Lease, SlotLease};
use crate::store::Cancel;
use crate::transform::ListSizes;

/// Steps to gather, with the memory for them.
pub struct Ticket {
    /// All of them as one.
    pub step: Step,
    /// Each batch's, one batch after another. On a GPU there are none, and one batch has a slot.
    pub leases: VecDeque<Lease>,
    pub slot: Option<SlotLease>,
    pub cancel: Cancel,
    /// Its number within its generation.
    pub turn: u64,
    pub origin: u64,
    /// These are set by the thread.
    pub sizes: ListSizes,
    pub outcome: Result<()>,
}
