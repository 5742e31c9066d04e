//! Whether more threads would help, judged by the processor time of those that there are.

use std::ops::Range;

use crate::plan::MAX_THREADS;

/// A core, or a thread, that is busy for this share of the time counts as fully used.
const FULL_USE: f64 = 0.7;
/// The cores that threads use between them when they take turns under a lock.
const ONE_CORE: Range<f64> = 0.85..1.2;

/// The times are summed over the prefetch threads, as shares of the run's time.
#[derive(Clone, Copy)]
pub struct ThreadUsage {
    pub threads: usize,
    pub cores: usize,
    /// The prefetch, if the user set it. No more threads than this can work at once.
    pub prefetch: Option<usize>,
    /// The time with a ticket or a piece in hand, and the part of that on a core.
    pub working: f64,
    pub running: f64,
    /// The time for which they were ready to run, but had no core.
    pub queued: f64,
}

impl ThreadUsage {
    /// What to change about the threads, or nothing if their number is not at fault. `may_lock`
    /// says that they run a user's code, which may hold a lock.
    pub fn advice(&self, may_lock: bool) -> String {
        let Self { threads, running, queued, .. } = *self;
        let (cores, share) = (self.cores, format!("{:.0}% of one core", 100.0 * running));
        let computes = running + queued >= FULL_USE * self.working;
        let all_cores = cores.min(MAX_THREADS);
        if running >= FULL_USE * cores as f64 {
            format!("All {cores} cores are in use, so give the process more.")
        } else if computes && queued > running / 3.0 {
            format!(
                "The threads get only {share}, since other work has the cores: stop it, or give the process more."
            )
        } else if computes && threads < all_cores {
            let unless = ", unless your code holds a lock such as Python's GIL";
            let unless = if may_lock { unless } else { "" };
            format!("Raise {} to use all cores{unless}.", self.raising(all_cores))
        } else if computes || threads == MAX_THREADS {
            String::new()
        } else if may_lock && threads > 1 && ONE_CORE.contains(&running) {
            format!(
                "The {threads} threads use {share} between them, as when your code holds a lock such as Python's GIL. \
                 More threads help only as far as it also waits. Otherwise run it once, and save its rows to a .npy file."
            )
        } else {
            format!(
                "The threads mostly wait, and use {share}: raise {}, since threads that wait need no cores.",
                self.raising((4 * threads).clamp(16, MAX_THREADS))
            )
        }
    }

    fn raising(&self, to: usize) -> String {
        let threads = format!("threads from {} to {to}", self.threads);
        match self.prefetch {
            Some(prefetch) if prefetch < to => format!("{threads} and prefetch to {}", 2 * to),
            _ => threads,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_use_of_the_processor_has_its_advice() {
        for (threads, cores, [working, running, queued], may_lock, expected) in [
            (2, 2, [2.0, 0.13, 0.0], true, "use 13% of one core: raise threads from 2 to 16,"),
            (16, 2, [16.0, 0.4, 0.1], true, "from 16 to 64 and prefetch to 128,"),
            (2, 2, [2.0, 1.9, 0.1], true, "All 2 cores are in use"),
            (2, 8, [2.0, 1.9, 0.0], false, "Raise threads from 2 to 8 to use all cores."),
            (1, 8, [1.0, 1.0, 0.0], true, "to use all cores, unless your code holds a lock"),
            (2, 2, [2.0, 1.0, 0.0], true, "holds a lock"),
            (8, 8, [8.0, 1.05, 0.1], true, "holds a lock"),
            (8, 8, [8.0, 1.05, 0.1], false, "raise threads from 8 to 32"),
            (2, 2, [2.0, 0.7, 1.3], false, "only 70% of one core, since other work"),
        ] {
            let usage =
                ThreadUsage { threads, cores, prefetch: Some(32), working, running, queued };
            let advice = usage.advice(may_lock);
            assert!(advice.contains(expected), "{advice}");
        }
    }
}
