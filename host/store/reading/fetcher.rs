//! Threads that only wait for reads.

use std::sync::Arc;
use std::thread::JoinHandle;

use crossbeam::channel::{Receiver, Sender, bounded};

use super::uring::Uring;
use crate::Result;
use crate::error::catching;
use crate::store::{Fetch, Handles};
use crate::system::spawn;

/// Carries out fetches, many at once and in any order. Dropping it waits for those that are not cancelled.
pub struct FetchPool {
    /// This is `None` only while the pool is dropped.
    queue: Option<Sender<Fetch>>,
    threads: Vec<JoinHandle<()>>,
    /// How it reads, and why.
    pub how: String,
}

impl FetchPool {
    /// This many reads are in flight at most.
    const DEPTH: usize = 32;

    /// At most `capacity` fetches are ever given to it at once. It calls `done` with each.
    ///
    /// Direct reads go through io_uring, unless the kernel or a sandbox refuses it. Others get a thread
    /// each, since the kernel would copy all their bytes on the ring's one thread.
    pub fn start(
        handles: &Arc<Handles>,
        capacity: usize,
        is_direct: bool,
        done: impl Fn(Fetch, Result<()>) + Clone + Send + 'static,
    ) -> Result<Self> {
        let (queue, fetches) = bounded(capacity);
        let mut pool = Self { queue: Some(queue), threads: Vec::new(), how: String::new() };
        match is_direct.then(|| Uring::new(Self::DEPTH, capacity)) {
            Some(Ok(uring)) => {
                pool.how = format!("direct reads go through io_uring, {} at once", Self::DEPTH);
                let handles = Arc::clone(handles);
                let work = move || uring.serve(&fetches, &handles, done);
                pool.threads.push(spawn("gpufeed-read", work)?);
            }
            refused => {
                let (count, cause) = (Self::DEPTH.min(capacity), refused.and_then(Result::err));
                let why = cause.map_or("none is direct".to_owned(), |cause| {
                    format!("io_uring was refused: {cause}")
                });
                pool.how = format!("{count} threads wait for reads, because {why}");
                for _ in 0..count {
                    let (fetches, handles, done) =
                        (fetches.clone(), Arc::clone(handles), done.clone());
                    let work = move || serve(&fetches, &handles, done);
                    pool.threads.push(spawn("gpufeed-read", work)?);
                }
            }
        }
        Ok(pool)
    }

    pub fn submit(&self, fetch: Fetch) {
        let sent = self.queue.as_ref().is_some_and(|queue| queue.try_send(fetch).is_ok());
        assert!(sent, "the queue has room, and its threads end only when it is dropped");
    }
}

fn serve(fetches: &Receiver<Fetch>, handles: &Handles, done: impl Fn(Fetch, Result<()>)) {
    for mut fetch in fetches {
        let outcome = catching(|| {
            (0..fetch.transfers.len()).try_for_each(|index| fetch.read(index, handles))
        });
        done(fetch, outcome);
    }
}

impl Drop for FetchPool {
    fn drop(&mut self) {
        self.queue = None;
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{Blob, Canceller, Manner, Way, open};
    use crate::system::{Region, SECTOR};

    /// Fetches three ranges forty times, directly and through the page cache, with and without io_uring.
    fn outcomes(spoil: impl Fn(&std::fs::File, &Canceller)) -> Vec<Result<(), String>> {
        // Beside the test program, since /tmp may refuse direct reads.
        let folder =
            tempfile::tempdir_in(std::env::current_exe().unwrap().parent().unwrap()).unwrap();
        let (path, mut random) = (folder.path().join("blob"), fastrand::Rng::with_seed(1));
        let bytes = Vec::from_iter((0..100_001).map(|_| random.u8(..)));
        std::fs::write(&path, &bytes).unwrap();
        let (blob, canceller): (Arc<dyn Blob>, _) = (open(&path).unwrap(), Canceller::default());
        let (handles, cancel) = (Arc::new(Handles::new([&blob])), canceller.token());
        spoil(&std::fs::File::options().write(true).open(&path).unwrap(), &canceller);

        let ranges =
            |tag: u64| [tag as usize..5000, 40_000..40_001, 90_000 + tag as usize..100_001];
        let mut outcomes = Vec::new();
        for (way, has_ring) in
            [Way::Direct, Way::Read].into_iter().flat_map(|way| [(way, false), (way, true)])
        {
            let (sent, back) = bounded(40);
            let pool = FetchPool::start(&handles, 40, has_ring, move |fetch, outcome| {
                _ = sent.send((fetch, outcome))
            })
            .unwrap();
            let starts = Vec::from_iter((0..40).map(|tag| {
                let mut fetch = Fetch::new(Region::new(0).unwrap());
                (fetch.tag, fetch.cancel, fetch.target) =
                    (tag, cancel.clone(), Region::new(15 * SECTOR).ok());
                let add = |(range, at): (_, usize)| {
                    fetch.add(&blob, range, Manner { way, ..Manner::CACHED }, at * 5 * SECTOR)
                };
                let starts = Vec::from_iter(ranges(tag).into_iter().zip(0..).map(add));
                pool.submit(fetch);
                starts
            }));
            drop(pool);
            for (fetch, outcome) in back {
                for (range, &start) in
                    ranges(fetch.tag).into_iter().zip(&starts[fetch.tag as usize])
                {
                    assert!(
                        outcome.is_err()
                            || fetch.target.as_ref().unwrap()[start..][..range.len()]
                                == bytes[range]
                    );
                }
                outcomes.push(outcome.map_err(|error| error.to_string()));
            }
        }
        assert_eq!(outcomes.len(), 160);
        outcomes
    }

    #[test]
    fn the_ring_and_the_threads_give_the_same_bytes_and_errors() {
        let all_say = |outcomes: Vec<Result<(), String>>, words| {
            outcomes.into_iter().all(|it| it.unwrap_err().contains(words))
        };
        assert!(outcomes(|_, _| {}).iter().all(Result::is_ok));
        assert!(all_say(outcomes(|file, _| file.set_len(95_000).unwrap()), "has fewer now"));
        assert!(all_say(outcomes(|_, canceller| canceller.cancel()), "cancelled"));
    }
}
