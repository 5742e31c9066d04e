//! Sharing a job's rows between the thread that has its ticket and the helpers.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam::channel::{Receiver, Sender, bounded};

use super::developer::{Darkroom, Developer, Exposure, Toil};
use crate::dataset::image_file;
use crate::error::catching;
use crate::plan::{Blueprint, ROWS_PER_HELPER};
use crate::store::{Cancel, Reserves};
use crate::supply::{Assembly, Effort, Job, Supply, Tap, Watcher};
use crate::system::{spawn, zeros};
use crate::{Error, Result};

/// How far before their turn rows are announced, so that the disk works on many at once.
const AHEAD_ROWS: usize = 64;
/// A helper keeps its memory for this long, since the next row is usually about to come.
const LINGER: Duration = Duration::from_millis(2);

pub struct Photos {
    room: Arc<Darkroom>,
    /// How many rows each thread with a ticket may have with the helpers.
    depth: usize,
    /// `None` only while dropping.
    errands: Option<Sender<Errand>>,
    helpers: Vec<JoinHandle<()>>,
}

/// A row on its way to a helper, and back.
struct Errand {
    exposure: Exposure,
    /// Its place in the job.
    at: usize,
    cancel: Cancel,
    pixels: Vec<u8>,
    outcome: Result<Toil>,
    home: Option<Sender<Errand>>,
}

impl Photos {
    pub fn new(
        blueprint: &Blueprint,
        reserves: &Arc<Reserves>,
        watcher: &Arc<dyn Watcher>,
    ) -> Result<Self> {
        let (room, helpers) =
            (Arc::new(Darkroom::new(blueprint, reserves)?), blueprint.decoding.helpers);
        let depth = (helpers * ROWS_PER_HELPER).div_ceil(blueprint.takers());
        let (errands, queue) = bounded(depth * blueprint.takers());
        let mut supply = Self { room, depth, errands: Some(errands), helpers: Vec::new() };
        for _ in 0..helpers {
            let (developer, queue) = (Developer::new(&supply.room), queue.clone());
            let watcher = Arc::clone(watcher);
            supply.helpers.push(spawn("gpufeed-decode", move || {
                watcher.thread_begun();
                help(developer, &queue);
            })?);
        }
        Ok(supply)
    }
}

fn help(mut developer: Developer, queue: &Receiver<Errand>) {
    loop {
        let next = queue.recv_timeout(LINGER).or_else(|_| {
            developer.rest();
            queue.recv()
        });
        let Ok(mut errand) = next else { break };
        let Errand { exposure, cancel, pixels, .. } = &mut errand;
        errand.outcome = catching(|| developer.develop(*exposure, cancel, pixels));
        if let Some(home) = errand.home.take() {
            let _ = home.send(errand);
        }
    }
}

impl Drop for Photos {
    fn drop(&mut self) {
        self.errands = None;
        self.helpers.drain(..).for_each(|helper| drop(helper.join()));
    }
}

impl Supply for Photos {
    fn tap(self: Arc<Self>) -> Result<Box<dyn Tap>> {
        let row = || zeros(self.room.plan.widest_row());
        Ok(Box::new(PhotosTap {
            developer: Developer::new(&self.room),
            pixels: row()?,
            spare: (0..self.depth).map(|_| row()).collect::<Result<_>>()?,
            returns: bounded(self.depth),
            supply: self,
        }))
    }
}

struct PhotosTap {
    supply: Arc<Photos>,
    developer: Developer,
    pixels: Vec<u8>,
    /// The rows' memory that is not with the helpers.
    spare: Vec<Vec<u8>>,
    returns: (Sender<Errand>, Receiver<Errand>),
}

/// One shoot of a job, as far as it has come.
struct Sitting<'a, 'b> {
    shoot: usize,
    job: &'a Job<'b>,
    assembly: &'a mut Assembly,
    effort: &'a mut Effort,
    begun: usize,
    announced: usize,
    /// The failure that comes first in the job, so that the error does not depend on which thread
    /// was faster.
    failure: Option<(usize, Error)>,
}

impl Tap for PhotosTap {
    fn give(&mut self, job: &Job, assembly: &mut Assembly, effort: &mut Effort) -> Result<()> {
        (0..self.supply.room.plan.shoots.len()).try_for_each(|shoot| {
            let (assembly, effort) = (&mut *assembly, &mut *effort);
            let mut sitting =
                Sitting { shoot, job, assembly, effort, begun: 0, announced: 0, failure: None };
            self.work(&mut sitting);
            sitting.failure.map_or(Ok(()), |(_, error)| Err(error))
        })
    }
}

impl PhotosTap {
    /// Returns only once all of its rows are back from the helpers.
    fn work(&mut self, sitting: &mut Sitting) {
        let cancel = sitting.job.cancel;
        loop {
            while let Ok(errand) = self.returns.1.try_recv() {
                self.receive(errand, sitting);
            }
            let Some((at, exposure)) = self.next(sitting) else { break };
            while !self.spare.is_empty()
                && let Some((at, exposure)) = self.next(sitting)
            {
                let errand = Errand {
                    exposure,
                    at,
                    cancel: cancel.clone(),
                    pixels: self.spare.pop().expect("there is one"),
                    outcome: Ok(Toil::default()),
                    home: Some(self.returns.0.clone()),
                };
                let errands = self.supply.errands.as_ref().expect("the supply is alive");
                assert!(errands.send(errand).is_ok(), "helpers live as long as the supply");
            }
            let outcome = catching(|| self.developer.develop(exposure, cancel, &mut self.pixels));
            sitting.deliver(&self.supply.room, at, outcome, &self.pixels);
        }
        self.developer.rest();
        while self.spare.len() < self.supply.depth {
            let start = Instant::now();
            let errand = self.returns.1.recv().expect("this has a sender");
            sitting.effort.idle += start.elapsed();
            self.receive(errand, sitting);
        }
    }

    /// The next row to begin, and its place in the job.
    fn next(&mut self, sitting: &mut Sitting) -> Option<(usize, Exposure)> {
        let Sitting { shoot, job, begun: at, .. } = *sitting;
        let &row = job.numbers.get(at).filter(|_| sitting.failure.is_none())?;
        let room = &self.supply.room;
        let is_cold = || room.cold_rows.fetch_update(Relaxed, Relaxed, |it| it.checked_sub(1));
        let (ahead, start) = (job.numbers.len().min(at + AHEAD_ROWS), Instant::now());
        self.developer.input.cancel = job.cancel.clone();
        sitting.announced = sitting.announced.max(at + 1);
        let has_scout = room.plan.shoots[shoot].album.stored.segments.is_streamed();
        while !has_scout && sitting.announced < ahead && is_cold().is_ok() {
            let (album, row) = (&room.plan.shoots[shoot].album, job.numbers[sitting.announced]);
            image_file::announce(album, row, &mut self.developer.input);
            sitting.announced += 1;
        }
        sitting.effort.read += start.elapsed();
        sitting.begun += 1;
        Some((at, Exposure { shoot, row, key: sitting.assembly.epoch_key.of(at, row) }))
    }

    fn receive(&mut self, Errand { at, pixels, outcome, .. }: Errand, sitting: &mut Sitting) {
        if let Ok(toil) = &outcome {
            sitting.effort.helped_read += toil.read;
            sitting.effort.helped_decode += toil.decode;
        }
        sitting.deliver(&self.supply.room, at, outcome, &pixels);
        self.spare.push(pixels);
    }
}

impl Sitting<'_, '_> {
    /// Hands a row's views to the device, or notes its failure.
    fn deliver(&mut self, room: &Darkroom, at: usize, outcome: Result<Toil>, mut pixels: &[u8]) {
        let views = &room.plan.shoots[self.shoot].views;
        let outcome = outcome.and_then(|toil| {
            self.effort.read += toil.read;
            self.effort.read_by_column[views[0].0] += toil.read;
            self.effort.decode += toil.decode;
            self.effort.decoded_rows += u64::from(self.shoot == 0);
            self.effort.bytes_read += toil.bytes_read;
            views.iter().try_for_each(|(column, cut)| {
                let row = pixels.split_off(..cut.output.row_bytes()).expect("it has all views");
                catching(|| self.assembly.put_cut(*column, at, row, self.job.numbers))
            })
        });
        if let Err(error) = outcome
            && self.failure.as_ref().is_none_or(|(earliest, _)| at < *earliest)
        {
            self.failure = Some((at, error));
        }
    }
}
