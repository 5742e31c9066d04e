//! What goes to a prefetch thread and comes back, and the consumer's record of those that are out.

use std::collections::VecDeque;

use crossbeam::channel::{Receiver, Sender, bounded};

use crate::Result;
use crate::order::{Cursor, Step};
use crate::pipeline::buffers::{Lease, SlotLease};
use crate::store::{Cancel, Canceller};
use crate::transform::ListSizes;

/// Steps to gather, with the memory for them.
pub struct Ticket {
    /// The steps, joined into one.
    pub step: Step,
    /// A lease for each column, one batch after another. On a GPU there are none, and the ticket's
    /// one batch has a slot.
    pub leases: VecDeque<Lease>,
    pub slot: Option<SlotLease>,
    pub cancel: Cancel,
    /// Its number within its generation.
    pub turn: u64,
    /// The position at which its generation began.
    pub origin: u64,
    /// The thread sets these two: the sizes of the ragged columns, and whether it succeeded.
    pub sizes: ListSizes,
    pub outcome: Result<()>,
}

pub struct Dispatch {
    /// The way to the threads. It is `None` only while the engine is dropped.
    pub tickets: Option<Sender<Ticket>>,
    pub filled: Receiver<Ticket>,
    /// A generation is a run of tickets that follow each other. It ends when the consumer jumps.
    pub generations: Canceller,
    /// Whether a generation also ends with its epoch.
    pub stops_at_epochs: bool,
    /// The step that the consumer takes next, and the one that the next ticket begins with, if the
    /// generation goes on.
    pub due: Option<(Cursor, Option<Step>)>,
    /// The tickets that are out, in order, each once it is back. The first has the turn `first_turn`.
    pub out: VecDeque<Option<Ticket>>,
    pub first_turn: u64,
    /// The position at which the generation began.
    pub origin: u64,
    /// How many batches the tickets that are out have between them.
    pub in_flight: usize,
    /// How many more batches travel alone, so that an error is met at the batch that has it.
    pub alone: usize,
    /// Empty lists for tickets, so that the steady state allocates nothing.
    pub spare: Vec<VecDeque<Lease>>,
}

impl Dispatch {
    /// Also gives the threads' ends of the two channels.
    pub fn new(prefetch: usize, stops_at_epochs: bool) -> (Self, Receiver<Ticket>, Sender<Ticket>) {
        let ((tickets, taken), (sent, filled)) = (bounded(prefetch), bounded(prefetch));
        let dispatch = Self {
            tickets: Some(tickets),
            filled,
            generations: Canceller::default(),
            stops_at_epochs,
            due: None,
            out: VecDeque::with_capacity(prefetch),
            first_turn: 0,
            origin: 0,
            in_flight: 0,
            alone: 0,
            spare: Vec::with_capacity(prefetch),
        };
        (dispatch, taken, sent)
    }
}
