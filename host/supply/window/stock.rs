//! Which piece is where. Jobs claim their rows from it one after another, under one lock.

use std::collections::VecDeque;

use crate::order::{Cursor, Cut, Cuts, Schedule, Step};
use crate::plan::{Blueprint, Demand};
use crate::store::{Cancel, Fetch};
use crate::system::Region;
use crate::{Error, Result};

/// A pick is a piece's number above this many bits, and below them the number of a turn within it.
pub const TURN_BITS: u32 = 40;

pub enum Phase {
    Wanted,
    /// A thread has its memory.
    Away,
    Fetched,
    Ready,
    Failed(Error),
}

/// A piece that has been given its rows, and is not open yet.
pub struct Upcoming {
    pub cut: Cut,
    pub piece: usize,
    /// Whether its lane leaves its decoders behind after it.
    pub is_leaving: bool,
    pub phase: Phase,
    /// Has the piece's memory as its target. `None` while it is away.
    pub fetch: Option<Fetch>,
}

#[derive(Clone, Copy, Default)]
struct OpenLane {
    pick: u64,
    /// How many more rows this rank takes from the lane's piece. At 0 it has none.
    left: u64,
}

pub struct Stock {
    /// The token of the generation that it is serving.
    pub cancel: Option<Cancel>,
    /// The job that claims next.
    pub turn: u64,
    cuts: Cuts,
    /// `Cuts::next`, unless no later epoch will be wanted.
    next_cut: fn(&mut Cuts) -> Option<Cut>,
    has_decoders: bool,
    lanes: u64,
    schedule: Schedule,
    /// This rank visits a lane at every `stride`-th turn of it.
    stride: u64,
    /// This rank's lanes, in the order of its visits.
    open: Vec<OpenLane>,
    /// The upcoming pieces, in the order of need. The first has the tag `opened`.
    pending: VecDeque<Upcoming>,
    opened: u64,
    /// The pieces whose rows have all been claimed, oldest first, each with the last claim on it.
    spent: VecDeque<(u64, usize)>,
    free: Vec<usize>,
    /// The claims whose rows are being gathered, and the number of the next.
    active: Vec<u64>,
    claims: u64,
    /// The memory of each piece that is not pending.
    regions: Vec<Option<Region>>,
    /// The idle fetches. Each pending piece takes one, so they bound how far the window reads
    /// ahead.
    fetches: Vec<Fetch>,
}

impl Stock {
    pub fn new(blueprint: &Blueprint, regions: Vec<Region>, fetches: Vec<Fetch>) -> Self {
        let Demand { order, schedule, .. } = blueprint.demand;
        Self {
            cancel: None,
            turn: 0,
            cuts: blueprint.demand.cuts(Cursor::default()),
            next_cut: if blueprint.keeps_to_epochs() { Cuts::next_in_epoch } else { Cuts::next },
            has_decoders: blueprint.provision.room.decoder_bytes > 0,
            lanes: order.lane_count(),
            schedule,
            stride: Cuts::sharing(&order, &schedule),
            open: vec![OpenLane::default(); blueprint.window.open as usize],
            pending: VecDeque::with_capacity(fetches.len()),
            opened: 0,
            spent: VecDeque::with_capacity(regions.len()),
            free: (0..regions.len()).rev().collect(),
            active: Vec::new(),
            claims: 0,
            regions: regions.into_iter().map(Some).collect(),
            fetches,
        }
    }

    pub fn serves(&self, cancel: &Cancel) -> bool {
        self.cancel.as_ref().is_some_and(|own| own.generation() == cancel.generation())
    }

    /// Takes back every piece and goes on from `start`, unless a piece is still away.
    pub fn restart(&mut self, start: Cursor, cancel: &Cancel) -> bool {
        if self.pending.iter().any(|pending| pending.fetch.is_none()) {
            return false;
        }
        while let Some(Upcoming { piece, .. }) = self.pop() {
            self.free.push(piece);
        }
        for lane in self.open.iter_mut().filter(|lane| lane.left > 0) {
            self.spent.push_back((
                self.claims.saturating_sub(1),
                (std::mem::take(lane).pick >> TURN_BITS) as usize,
            ));
        }
        self.cuts.seek(start);
        (self.cancel, self.turn) = (Some(cancel.clone()), 0);
        self.refill();
        true
    }

    fn pop(&mut self) -> Option<Upcoming> {
        let mut pending = self.pending.pop_front()?;
        let mut fetch = pending.fetch.take().expect("the piece is not away");
        self.regions[pending.piece] = fetch.target.take();
        self.fetches.push(fetch);
        self.opened += 1;
        Some(pending)
    }

    /// Gives free pieces the rows that are needed next.
    fn refill(&mut self) {
        let oldest = self.active.iter().copied().min().unwrap_or(u64::MAX);
        while let Some((_, piece)) = self.spent.pop_front_if(|(claim, _)| *claim < oldest) {
            self.free.push(piece);
        }
        while !self.free.is_empty()
            && !self.fetches.is_empty()
            && let due = self.cuts.due().filter(|_| self.has_decoders)
            && let Some(cut) = (self.next_cut)(&mut self.cuts)
            && let Some((piece, mut fetch)) = self.free.pop().zip(self.fetches.pop())
        {
            (fetch.tag, fetch.target) =
                (self.opened + self.pending.len() as u64, self.regions[piece].take());
            fetch.cancel = self.cancel.clone().unwrap_or_default();
            self.pending.push_back(Upcoming {
                cut,
                piece,
                is_leaving: due.is_some_and(|position| !self.cuts.goes_on(position, &cut)),
                phase: Phase::Wanted,
                fetch: Some(fetch),
            });
        }
    }

    /// Hands out a piece that needs a thread, with the phase that it was in. Locating comes first,
    /// because it keeps the disk busy.
    pub fn take_work(&mut self, builds: bool) -> Option<Upcoming> {
        self.cancel.as_ref().filter(|cancel| !cancel.is_cancelled())?;
        let first =
            |wanted: fn(&Phase) -> bool| self.pending.iter().position(|it| wanted(&it.phase));
        let index = first(|phase| matches!(phase, Phase::Wanted));
        let index =
            index.or_else(|| builds.then(|| first(|phase| matches!(phase, Phase::Fetched)))?)?;
        let pending = &mut self.pending[index];
        let phase = std::mem::replace(&mut pending.phase, Phase::Away);
        Some(Upcoming { phase, fetch: pending.fetch.take(), ..*pending })
    }

    pub fn give_back(&mut self, fetch: Fetch, phase: Result<Phase>) {
        let pending = &mut self.pending[(fetch.tag - self.opened) as usize];
        (pending.phase, pending.fetch) = (phase.unwrap_or_else(Phase::Failed), Some(fetch));
    }

    /// Begins a claim, and gives its number. The pieces that it picks from are not reused before
    /// `end_claim`.
    pub fn begin_claim(&mut self) -> u64 {
        self.active.push(self.claims);
        self.claims += 1;
        self.claims - 1
    }

    pub fn end_claim(&mut self, claim: u64) {
        self.active.retain(|&other| other != claim);
        self.refill();
    }

    /// Whether a piece is on its way. If none is, only the end of a claim can free one.
    pub fn expects_a_piece(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Adds picks for the step's rows from number `done + picks.len()` on, as far as pieces are ready.
    pub fn pick(
        &mut self,
        claim: u64,
        step: &Step,
        done: usize,
        picks: &mut Vec<u64>,
    ) -> Result<()> {
        let (world_size, stride) = (self.schedule.world_size, self.stride);
        let position = |picks: &Vec<u64>| step.first + (done + picks.len()) as u64 * world_size;
        let mut entry = (position(picks) / world_size % self.open.len() as u64) as usize;
        while done + picks.len() < step.rows {
            if self.open[entry].left == 0 && !self.open_lane(entry, step, position(picks))? {
                break;
            }
            // A round of the lanes, or all that one lane has.
            let wanted = step.rows - done - picks.len();
            let lanes = match &mut self.open[..] {
                [lane] => {
                    let count = lane.left.min(wanted as u64);
                    picks.extend((0..count - 1).map(|index| lane.pick + index * stride));
                    (lane.pick, lane.left) =
                        (lane.pick + (count - 1) * stride, lane.left - (count - 1));
                    std::slice::from_mut(lane)
                }
                lanes => &mut lanes[entry..],
            };
            let lanes = lanes.chunks_mut(wanted).next().unwrap_or_default();
            // Most lanes go on with their piece, and need no more than this.
            let going_on = lanes.iter().position(|lane| lane.left <= 1).unwrap_or(lanes.len());
            picks.extend(lanes[..going_on].iter_mut().map(|lane| {
                (lane.pick, lane.left) = (lane.pick + stride, lane.left - 1);
                lane.pick - stride
            }));
            entry += going_on;
            if let Some(lane) = lanes.get_mut(going_on).filter(|lane| lane.left == 1) {
                picks.push(lane.pick);
                self.spent.push_back((claim, (std::mem::take(lane).pick >> TURN_BITS) as usize));
                entry += 1;
            }
            if entry == self.open.len() {
                entry = 0;
            }
        }
        self.refill();
        Ok(())
    }

    /// Opens the piece that is due, which has `position`, and says whether it was ready.
    fn open_lane(&mut self, entry: usize, step: &Step, position: u64) -> Result<bool> {
        if !self
            .pending
            .front()
            .is_some_and(|it| matches!(it.phase, Phase::Ready | Phase::Failed(_)))
        {
            return Ok(false);
        }
        let Upcoming { cut, piece, phase, .. } = self.pop().expect("it is there");
        if let Phase::Failed(error) = phase {
            self.free.push(piece);
            return Err(error);
        }
        let (turn, end) = (position / self.lanes, self.schedule.epoch_end(step.start.position));
        assert!(
            (cut.first_turn..cut.end_turn()).contains(&turn),
            "pieces come in the order of need"
        );
        let turns = (cut.end_turn() - turn).min((end - position).div_ceil(self.lanes));
        let pick = (piece as u64) << TURN_BITS | (turn - cut.first_turn);
        self.open[entry] = OpenLane { pick, left: turns.div_ceil(self.stride) };
        Ok(true)
    }
}
