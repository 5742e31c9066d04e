//! Counters of where the time goes.

use std::mem::take;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::device::{CallClock, Caller, DeviceTimes};
use crate::pipeline::{Network, Stage};
use crate::store::Traffic;
use crate::supply::{Effort, Watcher};
use crate::system::ThreadClock;

/// What the loader's own threads have done.
pub struct Meter {
    counters: Mutex<Counters>,
    /// The processor time of each prefetch thread.
    clocks: Mutex<Vec<ThreadClock>>,
    pub calls: Arc<CallClock>,
    traffic: Arc<Traffic>,
}

#[derive(Default)]
struct Counters {
    totals: Totals,
    /// How many pieces are being read ahead, and since when any has been.
    reading: Option<(usize, Instant)>,
    /// When each stage was busy. It is filled only up to its capacity, which is 0 unless a
    /// benchmark asks for spans.
    spans: Vec<(Stage, Range<Instant>)>,
}

impl Counters {
    /// Keeps the span if there is room for it, and returns its length.
    fn note(&mut self, stage: Stage, span: Range<Instant>) -> Duration {
        let length = span.end - span.start;
        if self.spans.len() < self.spans.capacity() && !length.is_zero() {
            self.spans.push((stage, span));
        }
        length
    }
}

#[derive(Clone, Default)]
pub struct Totals {
    pub bytes_read: u64,
    pub decoded_rows: u64,
    /// The time during which at least one piece was being read ahead.
    pub read: Duration,
    pub network: Network,
    /// The time during which any thread waited for a request, and the sum over the threads.
    pub awaiting: Duration,
    pub awaited: Duration,
    /// These are summed over the prefetch threads.
    pub own_read: Duration,
    pub decode: Duration,
    pub map: Duration,
    pub gather: Duration,
    pub stall: Duration,
    pub running: Duration,
    pub queued: Duration,
    /// The part of `own_read` that went to each track, at the number of its first column.
    pub read_by_column: Vec<Duration>,
    pub copy: Sampled,
    pub kernel: Sampled,
    /// The time in calls to the driver, for each kind of [`Caller`].
    pub prefetch_calls: Duration,
    pub taking_calls: Duration,
    pub using_calls: Duration,
}

/// The batches whose time at a stage on the GPU is known, and that time.
#[derive(Clone, Copy, Default)]
pub struct Sampled {
    batches: u64,
    time: Duration,
}

impl Sampled {
    fn add(&mut self, time: Option<Duration>) {
        self.batches += u64::from(time.is_some());
        self.time += time.unwrap_or_default();
    }

    /// What was timed after `then`. If no batch was, all earlier ones stand in for them.
    fn since(self, then: Self) -> Self {
        match self.batches - then.batches {
            0 => self,
            batches => Self { batches, time: self.time - then.time },
        }
    }

    pub fn seconds_for(self, batches: u64) -> f64 {
        self.time.as_secs_f64() * batches as f64 / self.batches.max(1) as f64
    }
}

impl Totals {
    pub fn since(&self, then: &Self) -> Self {
        let less = |time: fn(&Self) -> Duration| time(self).saturating_sub(time(then));
        let earlier = then.read_by_column.iter().chain(std::iter::repeat(&Duration::ZERO));
        Self {
            bytes_read: self.bytes_read - then.bytes_read,
            decoded_rows: self.decoded_rows - then.decoded_rows,
            read: less(|it| it.read),
            network: self.network.since(then.network),
            awaiting: less(|it| it.awaiting),
            awaited: less(|it| it.awaited),
            own_read: less(|it| it.own_read),
            decode: less(|it| it.decode),
            map: less(|it| it.map),
            gather: less(|it| it.gather),
            stall: less(|it| it.stall),
            running: less(|it| it.running),
            queued: less(|it| it.queued),
            read_by_column: self.read_by_column.iter().zip(earlier).map(|(a, b)| *a - *b).collect(),
            copy: self.copy.since(then.copy),
            kernel: self.kernel.since(then.kernel),
            prefetch_calls: less(|it| it.prefetch_calls),
            taking_calls: less(|it| it.taking_calls),
            using_calls: less(|it| it.using_calls),
        }
    }
}

impl Meter {
    pub fn new(columns: usize, traffic: Arc<Traffic>) -> Self {
        let totals = Totals { read_by_column: vec![Duration::ZERO; columns], ..Totals::default() };
        Self {
            counters: Mutex::new(Counters { totals, ..Counters::default() }),
            clocks: Mutex::default(),
            calls: Arc::default(),
            traffic,
        }
    }

    /// How many columns' reading it counts.
    pub fn columns(&self) -> usize {
        self.counters.lock().totals.read_by_column.len()
    }

    /// Counts the calling thread's processor time from now on.
    pub fn add_thread(&self) {
        self.clocks.lock().push(ThreadClock::of_this_thread());
    }

    pub fn totals(&self) -> Totals {
        let sum = |time| self.clocks.lock().iter().map(time).sum();
        let (running, queued) =
            (sum(ThreadClock::running as fn(&ThreadClock) -> Duration), sum(ThreadClock::queued));
        let counters = self.counters.lock();
        let unfinished = counters.reading.map_or(Duration::ZERO, |(_, since)| since.elapsed());
        let (awaiting, awaited) = self.traffic.waited();
        Totals {
            network: Network::of(&self.traffic),
            awaiting,
            awaited,
            read: counters.totals.read + unfinished,
            running,
            queued,
            prefetch_calls: self.calls.total(Caller::Prefetch),
            taking_calls: self.calls.total(Caller::Taking),
            using_calls: self.calls.total(Caller::Using),
            ..counters.totals.clone()
        }
    }

    /// Returns the spans that were kept, and keeps up to `most` from now on.
    pub fn keep_spans(&self, most: usize) -> Vec<(Stage, Range<Instant>)> {
        let counters = &mut *self.counters.lock();
        if let Some((_, since)) = counters.reading {
            counters.note(Stage::Read, since..Instant::now());
        }
        std::mem::replace(&mut counters.spans, Vec::with_capacity(most))
    }

    /// Counts a span in which a prefetch thread worked, and sets its `effort` back to 0. Whatever
    /// time the effort does not account for was spent on gathering.
    pub fn add_work(&self, span: Range<Instant>, effort: &mut Effort) {
        let counters = &mut *self.counters.lock();
        let reading = span.end.min(span.start + effort.idle);
        let helped = [take(&mut effort.helped_read), take(&mut effort.helped_decode)];
        let decoding = span.end.min(reading + effort.read.saturating_sub(helped[0]));
        let mapping = span.end.min(decoding + take(&mut effort.decode).saturating_sub(helped[1]));
        let gathering = span.end.min(mapping + take(&mut effort.map));
        let (read, decode, map, gather) = (
            counters.note(Stage::Read, reading..decoding),
            counters.note(Stage::Decode, decoding..mapping),
            counters.note(Stage::Map, mapping..gathering),
            counters.note(Stage::Gather, gathering..span.end),
        );
        let totals = &mut counters.totals;
        totals.own_read += read + helped[0];
        totals.decode += decode + helped[1];
        totals.map += map;
        totals.gather += gather;
        totals.bytes_read += take(&mut effort.bytes_read);
        totals.decoded_rows += take(&mut effort.decoded_rows);
        effort.idle = Duration::ZERO;
        if !take(&mut effort.read).is_zero() {
            let columns = totals.read_by_column.iter_mut().zip(&mut effort.read_by_column);
            columns.for_each(|(total, time)| *total += take(time));
        }
    }

    pub fn add_device(&self, times: DeviceTimes) {
        let counters = &mut *self.counters.lock();
        let copy = times.copy.map(|span| counters.note(Stage::Copy, span));
        let kernel = times.kernel.map(|span| counters.note(Stage::Kernel, span));
        let totals = &mut counters.totals;
        totals.copy.add(copy);
        totals.kernel.add(kernel);
        totals.stall += times.stall;
    }

    /// A benchmark's stand-in step ran. Returns for how long.
    pub fn add_step(&self, span: Range<Instant>) -> Duration {
        self.counters.lock().note(Stage::Step, span)
    }
}

impl Watcher for Meter {
    fn thread_begun(&self) {
        self.add_thread();
    }

    fn traffic(&self) -> Arc<Traffic> {
        Arc::clone(&self.traffic)
    }

    fn read_begun(&self) {
        self.counters.lock().reading.get_or_insert_with(|| (0, Instant::now())).0 += 1;
    }

    fn read_ended(&self, bytes: u64) {
        let counters = &mut *self.counters.lock();
        counters.totals.bytes_read += bytes;
        match counters.reading.take() {
            Some((1, since)) => {
                let read = counters.note(Stage::Read, since..Instant::now());
                counters.totals.read += read;
            }
            others => counters.reading = others.map(|(readers, since)| (readers - 1, since)),
        }
    }
}
