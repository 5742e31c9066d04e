//! The events that all columns of one batch share: when it was written, and when each stream that
//! read it was done.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::{self, ThreadId};

use parking_lot::Mutex;

use super::context::{Context, Current};
use super::marker::Marker;
use super::stream::{Event, StreamRef};
use crate::Result;

/// What keeps a consumer's stream alive.
pub type StreamOwner = Arc<cust::stream::Stream>;

pub struct Guard {
    /// Follows the kernels that wrote the batch.
    pub ready: Marker,
    borrowers: Mutex<Borrowers>,
    context: Arc<Context>,
}

/// The first `used` borrowers belong to this batch. The others keep their events for later batches.
struct Borrowers {
    all: Vec<Borrower>,
    used: usize,
    /// Whether the legacy default stream waits for the batch already.
    has_legacy: bool,
}

/// A stream that reads some of the batch's columns.
struct Borrower {
    /// `None` once the last of those columns is released, after which the stream may be gone.
    loan: Option<Loan>,
    /// Follows all that the stream had queued when a column was last released.
    released: Event,
}

struct Loan {
    stream: StreamRef,
    /// The per-thread default stream has one handle, which means another stream on each thread.
    thread: Option<ThreadId>,
    owner: Option<StreamOwner>,
    columns: usize,
}

impl Borrower {
    fn new(context: &Arc<Context>) -> Result<Self> {
        Ok(Self { loan: None, released: Event::untimed(context)? })
    }

    /// Takes back this many columns.
    fn release(&mut self, columns: usize, context: &Context) {
        let Some(loan) = self.loan.as_mut().filter(|_| columns > 0) else { return };
        let (stream, current) = (loan.stream, context.enter());
        if !current.as_ref().is_ok_and(|current| stream.record(current, &self.released).is_ok()) {
            // Without the event, only a finished stream is safe.
            context.settle(|current| stream.synchronize(current));
        }
        loan.columns -= columns;
        // The last owner destroys the stream, for which its context must be current.
        self.loan.take_if(|loan| loan.columns == 0);
    }
}

impl Guard {
    fn new(context: &Arc<Context>) -> Result<Self> {
        Ok(Self {
            ready: Marker::new(context)?,
            borrowers: Mutex::new(Borrowers {
                all: vec![Borrower::new(context)?],
                used: 0,
                has_legacy: false,
            }),
            context: Arc::clone(context),
        })
    }

    /// Orders `stream` after the batch's kernels, once for all columns. `loans` are the numbers of
    /// the borrowers that have this column, and gain this one.
    pub fn lend(
        &self,
        stream: StreamRef,
        owner: Option<&StreamOwner>,
        loans: &mut Vec<usize>,
    ) -> Result<()> {
        let Borrowers { all, used, .. } = &mut *self.borrowers.lock();
        let thread = stream.is_per_thread().then(|| thread::current().id());
        let is_same = |loan: &Loan| loan.stream.raw() == stream.raw() && loan.thread == thread;
        let known = all[..*used].iter().position(|it| it.loan.as_ref().is_some_and(is_same));
        let number = known.unwrap_or(*used);
        if known.is_none() {
            if number == all.len() {
                all.push(Borrower::new(&self.context)?);
            }
            stream.wait(&self.context.enter()?, self.ready.event())?;
            *used += 1;
        }
        let loan = all[number].loan.get_or_insert(Loan { stream, thread, owner: None, columns: 0 });
        loan.owner = loan.owner.take().or_else(|| owner.cloned());
        if !loans.contains(&number) {
            loans.push(number);
            loan.columns += 1;
        }
        Ok(())
    }

    /// Orders `stream` after the batch's kernels, and keeps no account of it.
    pub fn share(&self, current: &Current, stream: StreamRef) -> Result<()> {
        // Any other handle may mean a new stream the next time that it is seen.
        let has_legacy = &mut self.borrowers.lock().has_legacy;
        if !(stream.is_legacy() && *has_legacy) {
            stream.wait(current, self.ready.event())?;
            *has_legacy |= stream.is_legacy();
        }
        Ok(())
    }

    /// Ends these loans, with one event for each stream however many columns it gives back.
    pub fn release(&self, loans: &[usize]) {
        let Borrowers { all, used, .. } = &mut *self.borrowers.lock();
        for (number, borrower) in all[..*used].iter_mut().enumerate() {
            borrower.release(loans.iter().filter(|&&loan| loan == number).count(), &self.context);
        }
    }

    /// Calls `wait` with events that follow all reads of the columns that have been released.
    pub fn readers(&self, mut wait: impl FnMut(&Event) -> Result<()>) -> Result<()> {
        let Borrowers { all, used, .. } = &*self.borrowers.lock();
        all[..*used].iter().try_for_each(|borrower| wait(&borrower.released))
    }

    /// Waits on the host until nothing uses the released columns.
    pub fn synchronize(&self, current: &Current) -> Result<()> {
        self.readers(|released| released.synchronize(current))?;
        self.ready.event().synchronize(current)
    }
}

/// A loader's guards, oldest first. One that no slot or buffer refers to serves another batch.
pub struct Guards(VecDeque<Arc<Guard>>);

impl Guards {
    pub fn new(context: &Arc<Context>, count: usize) -> Result<Self> {
        (0..count).map(|_| Guard::new(context).map(Arc::new)).collect::<Result<_>>().map(Self)
    }

    /// A guard for the batch that `queue` writes.
    pub fn next(
        &mut self,
        context: &Arc<Context>,
        queue: impl FnOnce(&mut Marker) -> Result<()>,
    ) -> Result<Arc<Guard>> {
        let is_free = |guard: &Arc<Guard>| Arc::strong_count(guard) == 1;
        let free = self.0.iter().position(is_free).and_then(|at| self.0.remove(at));
        let mut guard = match free {
            Some(guard) => guard,
            None => {
                // All guards are in use, so the consumer is keeping batches. The oldest leaves the
                // list, so that the search stays short.
                self.0.pop_front();
                Arc::new(Guard::new(context)?)
            }
        };
        let own = Arc::get_mut(&mut guard).expect("nothing else refers to it");
        let borrowers = own.borrowers.get_mut();
        (borrowers.used, borrowers.has_legacy) = (0, false);
        let queued = queue(&mut own.ready);
        self.0.push_back(Arc::clone(&guard));
        queued.map(|()| guard)
    }
}
