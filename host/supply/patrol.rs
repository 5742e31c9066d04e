//! Checking the mapped files that a job gathers from in place, before it does and after.
//!
//! The check after the job keeps the zeros of a cut file from being delivered. The one before it
//! only spares the process a SIGBUS, so it passes over files that have just been found whole.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use crate::Result;
use crate::source::Run;
use crate::store::{Handles, Lookout, Mark};

/// How long a file that was found whole is taken to be.
const FRESH_FOR: Duration = Duration::from_micros(200);

/// The files that the same run of several tracks lies in, by their numbers in a [`Roster`].
pub type FileNumbers = SmallVec<[u32; 4]>;

/// The mapped files of a supply, each once.
#[derive(Default)]
pub struct Roster {
    marks: Vec<Mark>,
    /// By the blob's address.
    numbers: HashMap<usize, u32>,
}

impl Roster {
    /// Adds the run's file to `files`, unless the run lies in the process's own memory.
    pub fn enrol(&mut self, run: &Run, files: &mut FileNumbers) {
        let Some(mark) = Mark::of(&*run.blob) else { return };
        let number = *self.numbers.entry(run.blob.address()).or_insert_with(|| {
            self.marks.push(mark);
            self.marks.len() as u32 - 1
        });
        if files.last() != Some(&number) {
            files.push(number);
        }
    }
}

/// One thread's record of the files that its job has touched.
pub struct Patrol {
    roster: Arc<Roster>,
    lookout: Lookout,
    /// For each file, the last round that touched it.
    rounds: Vec<u64>,
    /// Rises with each job, and by two if what the last one found is of no use.
    round: u64,
    touched: Vec<u32>,
    /// When the last job found its files whole, unless it failed.
    last_passed: Option<Instant>,
}

impl Patrol {
    pub fn new(roster: &Arc<Roster>, handles: &Arc<Handles>) -> Self {
        Self {
            roster: Arc::clone(roster),
            lookout: Lookout::new(handles),
            rounds: vec![0; roster.marks.len()],
            round: 0,
            touched: Vec::with_capacity(roster.marks.len()),
            last_passed: None,
        }
    }

    pub fn begin(&mut self, now: Instant) {
        let is_fresh = self.last_passed.take().is_some_and(|last| now - last < FRESH_FOR);
        self.round += if is_fresh { 1 } else { 2 };
        self.touched.clear();
    }

    /// Is called before rows of these runs are gathered. `files` has the files of each run.
    pub fn approach(&mut self, runs: &[u32], files: &[FileNumbers]) -> Result<()> {
        for alike in runs.chunk_by(u32::eq) {
            if self.touched.len() == self.rounds.len() {
                break;
            }
            for &file in &files[alike[0] as usize] {
                let last = std::mem::replace(&mut self.rounds[file as usize], self.round);
                if last != self.round {
                    self.touched.push(file);
                    if last + 1 != self.round {
                        self.lookout.note(self.roster.marks[file as usize])?;
                    }
                }
            }
        }
        self.lookout.verify()
    }

    /// Is called when the job has gathered all its rows, and returns the time.
    pub fn end(&mut self) -> Result<Instant> {
        for &file in &self.touched {
            self.lookout.note(self.roster.marks[file as usize])?;
        }
        self.lookout.verify()?;
        Ok(*self.last_passed.insert(Instant::now()))
    }
}
