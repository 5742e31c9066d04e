//! Many reads in flight from one thread, through io_uring.
//!
//! The ring only ever saves work. A read that it cannot make, or that comes back short or failed, is
//! made again in the ordinary way, which also words the error.

use std::io;
use std::os::fd::AsRawFd;

use crossbeam::channel::Receiver;
use io_uring::{IoUring, Probe, opcode, types};

use super::handles::HandleRef;
use crate::Result;
use crate::error::catching;
use crate::store::{Fetch, Handles, Way};

pub struct Uring {
    ring: IoUring,
    depth: usize,
    /// The fetches that have been begun, by a number that their reads carry.
    begun: Vec<Option<Begun>>,
}

struct Begun {
    fetch: Fetch,
    /// How many of its reads have been started, and how many of those the kernel still has.
    started: usize,
    in_flight: usize,
    outcome: Result<()>,
}

/// A read that the kernel has. Its descriptor stays open until it is back.
struct Flight<'a> {
    fetch: usize,
    transfer: usize,
    handle: HandleRef<'a>,
}

impl Uring {
    pub fn new(depth: usize, fetches: usize) -> io::Result<Self> {
        let (ring, mut probe) = (IoUring::builder().dontfork().build(depth as u32)?, Probe::new());
        ring.submitter().register_probe(&mut probe)?;
        if !probe.is_supported(opcode::Read::CODE) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        Ok(Self { ring, depth, begun: (0..fetches.min(depth + 1)).map(|_| None).collect() })
    }

    /// Works until the queue is closed and the kernel has given back every read.
    pub fn serve(
        mut self,
        queue: &Receiver<Fetch>,
        handles: &Handles,
        done: impl Fn(Fetch, Result<()>),
    ) {
        let mut flights: Vec<Option<Flight>> = (0..self.depth).map(|_| None).collect();
        // The fetch that has reads yet to be started.
        let mut current = None;
        loop {
            while let Some(free) = flights.iter().position(Option::is_none) {
                // New fetches are noticed when a read comes back, which is soon enough.
                let is_idle = flights.iter().all(Option::is_none);
                let next = || if is_idle { queue.recv().ok() } else { queue.try_recv().ok() };
                let Some(number) = current.or_else(|| next().map(|fetch| self.begin(fetch))) else {
                    if is_idle {
                        return;
                    }
                    break;
                };
                flights[free] = self.start_read(number, free, handles);
                current = self.settle(number, &done).then_some(number);
            }
            // A failure leaves the reads queued, and is passing: a signal, or a lack of memory.
            let _ = self.ring.submit_and_wait(1);
            while let Some(entry) = { self.ring.completion().next() } {
                let flight =
                    flights[entry.user_data() as usize].take().expect("a read is back once");
                self.end_read(&flight, entry.result(), handles);
                if Some(flight.fetch) != current {
                    self.settle(flight.fetch, &done);
                }
            }
        }
    }

    fn begin(&mut self, fetch: Fetch) -> usize {
        let number =
            self.begun.iter().position(Option::is_none).expect("each has a read in flight");
        self.begun[number] = Some(Begun { fetch, started: 0, in_flight: 0, outcome: Ok(()) });
        number
    }

    /// Hands on a fetch that is over. Returns whether it has reads yet to be started.
    fn settle(&mut self, number: usize, done: impl Fn(Fetch, Result<()>)) -> bool {
        let has_more = |it: &Begun| it.outcome.is_ok() && it.started < it.fetch.transfers.len();
        if let Some(over) = self.begun[number].take_if(|it| !has_more(it) && it.in_flight == 0) {
            done(over.fetch, over.outcome);
        }
        self.begun[number].as_ref().is_some_and(has_more)
    }

    /// Queues a fetch's next read, or else makes it now.
    fn start_read<'a>(
        &mut self,
        number: usize,
        flight: usize,
        handles: &'a Handles,
    ) -> Option<Flight<'a>> {
        let begun = self.begun[number].as_mut().filter(|begun| begun.outcome.is_ok())?;
        let (index, fetch) = (begun.started, &mut begun.fetch);
        let transfer = fetch.transfers.get(index)?;
        begun.started += 1;
        let (way, span) = (transfer.manner().way, transfer.span());
        let handle = handles.get(&*transfer.blob, way == Way::Direct).ok();
        let descriptor = handle.as_ref().and_then(|it| Some(it.descriptor()?.as_raw_fd()));
        if let Some((descriptor, len)) = descriptor.zip(u32::try_from(span.len()).ok())
            && !fetch.cancel.is_cancelled()
        {
            let (region, place) = fetch.place(index);
            let out = region.part_mut(place).as_mut_ptr();
            let read = opcode::Read::new(types::Fd(descriptor), out, len).offset(span.start as u64);
            // SAFETY: nothing else uses these `len` bytes, and the fetch that owns them is kept until
            // its last read is back. The flight keeps the descriptor open for as long.
            if unsafe { self.ring.submission().push(&read.build().user_data(flight as u64)) }
                .is_ok()
            {
                begun.in_flight += 1;
                return handle.map(|handle| Flight { fetch: number, transfer: index, handle });
            }
        }
        begun.outcome = catching(|| fetch.read(index, handles));
        None
    }

    fn end_read(&mut self, flight: &Flight, result: i32, handles: &Handles) {
        let begun = self.begun[flight.fetch].as_mut().expect("a fetch outlasts its reads");
        let transfer = &begun.fetch.transfers[flight.transfer];
        begun.in_flight -= 1;
        if usize::try_from(result)
            .is_ok_and(|len| transfer.span().start + len >= transfer.wanted.end)
        {
            transfer.manner().finish(&*flight.handle, &transfer.wanted);
        } else if begun.outcome.is_ok() {
            begun.outcome = catching(|| begun.fetch.read(flight.transfer, handles));
        }
    }
}
