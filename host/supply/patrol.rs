//! Checking the mapped files that jobs gather from in place.
//!
//! The check after each job keeps the zeros of a cut file from being delivered. The sweeps before
//! some jobs only spare the process a SIGBUS, so they are made as often as their cost allows.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use crate::Result;
use crate::source::Run;
use crate::store::{Blob, Handles, Lookout, Mark};

/// So many files can be looked at for little more than the price of the call.
const FEW_FILES: usize = 16;
/// Beside the gathering of this many rows, a look at one file is not noticed.
const ROWS_PER_LOOK: usize = 64;
/// A sweep is made once there has been this much work, or this long a pause, for each look that it
/// takes. Its cost is then not noticed.
const WORK_PER_LOOK: Duration = Duration::from_micros(20);
const PAUSE_PER_LOOK: Duration = Duration::from_nanos(500);
/// Less than this passes between the jobs of a thread that is never idle.
const SHORTEST_PAUSE: Duration = Duration::from_micros(100);

/// The files that the same run of several tracks lies in, by their numbers in a [`Roster`].
pub type FileNumbers = SmallVec<[u32; 4]>;

/// The mapped files of a supply, each once.
#[derive(Default)]
pub struct Roster {
    marks: Vec<Mark>,
    /// Each file's number, by the address of its blob.
    numbers: HashMap<usize, u32>,
    /// The cost of checking them all.
    looks: usize,
}

impl Roster {
    /// Adds the run's file to `files`, unless the run lies in the process's own memory.
    pub fn enrol(&mut self, run: &Run, files: &mut FileNumbers) {
        files.extend(self.number(&*run.blob).filter(|number| files.last() != Some(number)));
    }

    /// Adds a blob unless it is there or is the process's own memory, and gives its number.
    pub fn number(&mut self, blob: &dyn Blob) -> Option<u32> {
        let mark = Mark::of(blob)?;
        Some(*self.numbers.entry(blob.address()).or_insert_with(|| {
            self.looks += mark.looks();
            self.marks.push(mark);
            self.marks.len() as u32 - 1
        }))
    }
}

/// One thread's record of the files that it must check.
pub struct Patrol {
    roster: Arc<Roster>,
    lookout: Lookout,
    /// Whether all files are checked after this job, which is then cheaper than choosing some.
    checks_all: bool,
    /// The files to check if not all are. `is_suspect` has a place for each file.
    suspects: Vec<u32>,
    is_suspect: Vec<bool>,
    /// When the last job ended, unless it failed, and when all files were last checked.
    ended: Option<Instant>,
    swept: Instant,
}

impl Patrol {
    pub fn new(roster: &Arc<Roster>, handles: &Arc<Handles>) -> Self {
        Self {
            roster: Arc::clone(roster),
            lookout: Lookout::new(handles),
            checks_all: true,
            suspects: Vec::with_capacity(roster.marks.len()),
            is_suspect: vec![false; roster.marks.len()],
            ended: None,
            swept: Instant::now(),
        }
    }

    /// Is called before a job of so many rows.
    pub fn begin(&mut self, now: Instant, rows: usize) -> Result<()> {
        let looks = self.roster.looks;
        self.checks_all = looks <= FEW_FILES.max(rows / ROWS_PER_LOOK);
        let with_call = (looks + FEW_FILES) as u32;
        let has_paused = |ended| now - ended > SHORTEST_PAUSE.max(PAUSE_PER_LOOK * with_call);
        if self.ended.take().is_none_or(has_paused) || now - self.swept > WORK_PER_LOOK * with_call
        {
            self.sweep()?;
        }
        Ok(())
    }

    fn sweep(&mut self) -> Result<()> {
        self.roster.marks.iter().try_for_each(|&mark| self.lookout.note(mark))?;
        self.swept = Instant::now();
        self.lookout.verify()
    }

    /// Is told the run of each row that is gathered, and the files of each run. Returns whether there
    /// are too many to check them all, in which case the rows must show which to `suspect`.
    pub fn visit(&mut self, runs: &[u32], files: &[FileNumbers]) -> bool {
        if self.checks_all {
            return false;
        }
        let stretches = || runs.chunk_by(u32::eq).map(|alike| &files[alike[0] as usize]);
        let is_scattered = stretches().nth(FEW_FILES).is_some();
        if !is_scattered {
            stretches().for_each(|files| self.suspect(files));
        }
        is_scattered
    }

    pub fn suspect(&mut self, files: &FileNumbers) {
        for &file in files {
            if !std::mem::replace(&mut self.is_suspect[file as usize], true) {
                self.suspects.push(file);
            }
        }
    }

    /// Is called when the job has gathered all its rows, and returns the time.
    pub fn end(&mut self) -> Result<Instant> {
        if self.checks_all {
            self.sweep()?;
        }
        while let Some(file) = self.suspects.pop() {
            self.is_suspect[file as usize] = false;
            self.lookout.note(self.roster.marks[file as usize])?;
        }
        self.lookout.verify()?;
        Ok(self.rest())
    }

    /// Takes the place of `end` for a job that has verified its own files.
    pub fn rest(&mut self) -> Instant {
        *self.ended.insert(Instant::now())
    }
}
