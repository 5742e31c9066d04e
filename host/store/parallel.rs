//! Doing the same for many shards at once, so that their round trips overlap.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crossbeam::channel::{RecvTimeoutError, Sender, unbounded};

use super::patience::{PATIENCE, check_interrupt, interruptible};
use crate::Result;
use crate::error::catching;

/// The first limit is for one call. The second is for all calls together, since the work for an item
/// may make a call of its own.
const MOST_THREADS: (usize, usize) = (64, 256);
/// Items that take longer than this are waiting for something, and more threads pay.
const SLOW: Duration = Duration::from_millis(1);

static THREADS: AtomicUsize = AtomicUsize::new(0);

/// What `work` gives for each item, in their order, or else the error of the earliest that fails.
///
/// It begins with one thread, and adds more while items are slow. They stop when the calling thread
/// is interrupted.
pub fn in_parallel<'a, T: Sync, U: Send>(
    items: &'a [T],
    work: impl Fn(&'a T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    if items.len() < 2 {
        return items.iter().map(work).collect();
    }
    // No item from `end` on is wanted any more.
    let (next, end) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(items.len())));
    let serve = |sender: Sender<(usize, Result<U>)>| {
        while let number = next.fetch_add(1, Relaxed)
            && number < end.load(Relaxed)
        {
            let own_end = Arc::clone(&end);
            let is_unwanted = Arc::new(move || number >= own_end.load(Relaxed));
            let outcome = interruptible(is_unwanted, || catching(|| work(&items[number])));
            if outcome.is_err() {
                end.fetch_min(number + 1, Relaxed);
            }
            let _ = sender.send((number, outcome));
        }
    };
    let mut outcomes = Vec::from_iter(items.iter().map(|_| None));
    std::thread::scope(|scope| {
        let (sender, finished) = unbounded();
        let start = |sender: Sender<_>| {
            let counted = || {
                THREADS.fetch_add(1, Relaxed);
                serve(sender);
                THREADS.fetch_sub(1, Relaxed);
            };
            std::thread::Builder::new().name("gpufeed-open".into()).spawn_scoped(scope, counted)
        };
        if start(sender.clone()).is_err() {
            serve(sender.clone());
        }
        // The channel closes when the last thread ends, once no more are going to be started.
        let (mut spare, mut threads, mut recent) = (Some(sender), 1, 0);
        let mut due = Instant::now() + SLOW;
        loop {
            let left = end.load(Relaxed).saturating_sub(next.load(Relaxed));
            spare.take_if(|_| left == 0 || threads == MOST_THREADS.0);
            match finished.recv_deadline(due) {
                Ok((number, outcome)) => (outcomes[number], recent) = (Some(outcome), recent + 1),
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if Instant::now() < due {
                continue;
            }
            check_interrupt().inspect_err(|_| end.store(0, Relaxed))?;
            if let Some(sender) = spare.as_ref().filter(|_| recent < threads) {
                let room = MOST_THREADS.1.saturating_sub(THREADS.load(Relaxed));
                let more = (3 * threads).min(MOST_THREADS.0 - threads).min(left).min(room);
                threads += (0..more).take_while(|_| start(sender.clone()).is_ok()).count();
            }
            (recent, due) = (0, Instant::now() + if spare.is_some() { SLOW } else { PATIENCE });
        }
    })
    .and_then(|()| outcomes.into_iter().flatten().collect())
}

/// As `in_parallel` if the items are remote. Files are looked at one by one, which needs no thread.
pub fn overlapped<'a, T: Sync, U: Send>(
    is_remote: bool,
    items: &'a [T],
    work: impl Fn(&'a T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    if is_remote { in_parallel(items, work) } else { items.iter().map(work).collect() }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;
    use crate::Error;

    fn wait_for_stop() -> Result<usize> {
        loop {
            check_interrupt()?;
            std::thread::sleep(SLOW);
        }
    }

    #[test]
    fn items_that_wait_are_worked_on_together_and_come_back_in_order() {
        let (items, all) = (Vec::from_iter(0..2 * MOST_THREADS.0), Barrier::new(MOST_THREADS.0));
        assert_eq!(in_parallel(&items, |&item| Ok((all.wait(), item).1)).unwrap(), items);
    }

    #[test]
    fn the_earliest_error_wins_and_stops_the_later_items() {
        let all = Barrier::new(4);
        let outcome = in_parallel(&[0, 1, 2, 3], |&item| {
            all.wait();
            match item {
                0 => Ok(0),
                3 => wait_for_stop(),
                _ => {
                    std::thread::sleep(PATIENCE * (2 - item));
                    Err(Error::Data(item.to_string()))
                }
            }
        });
        assert_eq!(outcome.unwrap_err().to_string(), "1");
    }

    #[test]
    fn an_interrupt_reaches_the_threads() {
        let outcome =
            interruptible(Arc::new(|| true), || in_parallel(&[0; 9], |_| wait_for_stop()));
        assert!(outcome.unwrap_err().to_string().contains("stopped"));
    }
}
