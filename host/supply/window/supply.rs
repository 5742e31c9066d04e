//! The supply that gathers rows from the window, and works on its pieces while it would wait.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::pieces::{Pieces, Workbench};
use super::stock::{Phase, Stock, Upcoming};
use crate::Result;
use crate::device::{DENSE_ROWS, Scattered};
use crate::error::catching;
use crate::plan::{Blueprint, Feed};
use crate::store::{Fetch, FetchPool, Handles, Way};
use crate::supply::assembly::parts;
use crate::supply::{Assembly, Effort, Job, Supply, Tap, Watcher};
use crate::system::{Region, room_for};

pub struct Window {
    pieces: Pieces,
    handles: Arc<Handles>,
    watcher: Arc<dyn Watcher>,
    counter: Arc<Counter>,
    /// `None` if nothing has to be read.
    fetcher: Option<FetchPool>,
    job_rows: usize,
}

/// Where pieces are handed out and in.
struct Counter {
    stock: Mutex<Stock>,
    changed: Condvar,
}

impl Window {
    pub fn new(
        feed: &Arc<Feed>,
        blueprint: &Blueprint,
        handles: &Arc<Handles>,
        watcher: &Arc<dyn Watcher>,
    ) -> Result<Self> {
        let (demand, size) = (&blueprint.demand, &blueprint.window);
        let (count, ahead) = ((size.open + size.ahead) as usize, size.ahead as usize);
        let regions = Region::many(count, size.piece_bytes as usize)?;
        let fetches =
            Region::many(ahead, size.staging_bytes as usize)?.into_iter().map(Fetch::new).collect();
        let stock = Mutex::new(Stock::new(blueprint, regions, fetches));
        let counter = Arc::new(Counter { stock, changed: Condvar::new() });
        let done = {
            let (counter, watcher) = (Arc::clone(&counter), Arc::clone(watcher));
            move |fetch: Fetch, outcome: Result<()>| {
                watcher.read_ended(if outcome.is_ok() { fetch.bytes() } else { 0 });
                counter.stock.lock().give_back(fetch, outcome.map(|()| Phase::Fetched));
                counter.changed.notify_all();
            }
        };
        let is_direct = feed.loads.iter().any(|load| load.manner.way == Way::Direct);
        let fetcher =
            size.is_read.contains(&true).then(|| FetchPool::start(handles, ahead, is_direct, done));
        Ok(Self {
            pieces: Pieces::new(feed, &demand.data, size, count),
            handles: Arc::clone(handles),
            watcher: Arc::clone(watcher),
            counter,
            fetcher: fetcher.transpose()?,
            job_rows: blueprint.job_rows(),
        })
    }

    /// Takes one piece a phase further, without the lock, and says whether any needed that.
    fn work(
        &self,
        stock: &mut MutexGuard<Stock>,
        builds: bool,
        bench: &mut Workbench,
        effort: &mut Effort,
    ) -> bool {
        let Some(Upcoming { cut, piece, is_leaving, phase, fetch: Some(mut fetch) }) =
            stock.take_work(builds)
        else {
            return false;
        };
        let back = MutexGuard::unlocked(stock, || {
            if matches!(phase, Phase::Wanted) {
                let start = Instant::now();
                let located = catching(|| self.pieces.locate(piece, &cut, &mut fetch, bench));
                effort.read += start.elapsed();
                match (located, self.fetcher.as_ref().filter(|_| !fetch.is_empty())) {
                    (Ok(()), Some(fetcher)) => {
                        self.watcher.read_begun();
                        fetcher.submit(fetch);
                        return None;
                    }
                    (located, _) if located.is_err() || !builds => {
                        return Some((fetch, located.map(|()| Phase::Fetched)));
                    }
                    _ => {}
                }
            }
            let since = self.handles.reserves.blocks.now();
            let (fetch, built) = match self.pieces.needs_building(&cut) {
                true => self.pieces.build(piece, &cut, fetch, bench, effort),
                false => (fetch, Ok(())),
            };
            if is_leaving {
                self.handles.reserves.blocks.leave(since);
            }
            Some((fetch, built.map(|()| Phase::Ready)))
        });
        if let Some((fetch, phase)) = back {
            stock.give_back(fetch, phase);
            self.counter.changed.notify_all();
        }
        true
    }

    /// Works on a piece that a job is waiting for, or else waits until another thread has.
    fn help(
        &self,
        stock: &mut MutexGuard<Stock>,
        job: &Job,
        bench: &mut Workbench,
        effort: &mut Effort,
    ) -> Result<()> {
        job.cancel.check()?;
        if !self.work(stock, true, bench, effort) {
            let start = Instant::now();
            self.counter.changed.wait(stock);
            effort.idle += start.elapsed();
        }
        Ok(())
    }
}

impl Supply for Window {
    fn tap(self: Arc<Self>) -> Result<Box<dyn Tap>> {
        Ok(Box::new(WindowTap {
            bench: self.pieces.workbench(&self.handles)?,
            picks: room_for(self.job_rows)?,
            addresses: Vec::with_capacity(DENSE_ROWS),
            window: self,
        }))
    }

    fn asks_for_numbers(&self) -> bool {
        !self.pieces.feed.is_in_turn
    }

    fn reason(&self) -> Option<String> {
        self.fetcher.as_ref().map(|fetcher| fetcher.how.clone())
    }

    fn interrupt(&self) {
        // With the lock, no thread is between its look at its job and its wait.
        let _stock = self.counter.stock.lock();
        self.counter.changed.notify_all();
    }
}

struct WindowTap {
    window: Arc<Window>,
    bench: Workbench,
    picks: Vec<u64>,
    addresses: Vec<u64>,
}

impl Tap for WindowTap {
    fn give(&mut self, job: &Job, assembly: &mut Assembly, effort: &mut Effort) -> Result<()> {
        let Self { window, bench, picks, addresses } = self;
        let (Counter { stock, changed }, rows) = (&*window.counter, job.step.rows);
        let stock = &mut stock.lock();
        while !(stock.serves(job.cancel) && stock.turn == job.turn) {
            job.cancel.check()?;
            if job.turn == 0 && stock.restart(job.step.start, job.cancel) {
                changed.notify_all();
            } else {
                window.help(stock, job, bench, effort)?;
            }
        }
        // A job may touch more pieces than the window has. Then it gathers what it has, and goes on.
        let mut done = 0;
        while done < rows {
            let claim = stock.begin_claim();
            picks.clear();
            let outcome = catching(|| {
                stock.pick(claim, &job.step, done, picks)?;
                while done + picks.len() < rows && (picks.is_empty() || stock.expects_a_piece()) {
                    window.help(stock, job, bench, effort)?;
                    stock.pick(claim, &job.step, done, picks)?;
                }
                stock.turn += u64::from(done + picks.len() == rows);
                changed.notify_all();
                MutexGuard::unlocked(stock, || {
                    gather(&window.pieces, picks, done, job, addresses, assembly)
                })
            });
            stock.end_claim(claim);
            changed.notify_all();
            outcome?;
            done += picks.len();
            while window.fetcher.is_some() && window.work(stock, false, bench, effort) {}
        }
        Ok(())
    }

    fn work_ahead(&mut self, effort: &mut Effort) -> bool {
        self.window.work(&mut self.window.counter.stock.lock(), true, &mut self.bench, effort)
    }
}

/// Gathers the rows of an active claim, which are the job's from `first` on.
fn gather(
    pieces: &Pieces,
    picks: &[u64],
    first: usize,
    job: &Job,
    addresses: &mut Vec<u64>,
    assembly: &mut Assembly,
) -> Result<()> {
    for part in parts(0..picks.len(), DENSE_ROWS) {
        let numbers = job.numbers.get(first + part.start..).unwrap_or_default();
        for (number, strip) in pieces.feed.strips.iter().enumerate() {
            pieces.addresses(number, &picks[part.clone()], numbers, addresses);
            // SAFETY: each is a row of a piece that is ready, and the claim keeps it from being reused.
            let from = unsafe { Scattered::new(0, 1, addresses, strip.row_bytes) };
            assembly.put(strip, from, first + part.start, job.numbers)?;
        }
    }
    Ok(())
}
