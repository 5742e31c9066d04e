//! Ending a long wait that belongs to no loader, as Ctrl-C must while a dataset is opened.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use crate::{Error, Result};

/// How long a thread that waits takes to notice that it should stop.
pub const PATIENCE: Duration = Duration::from_millis(20);

/// Says whether to stop.
pub type Interrupt = Arc<dyn Fn() -> bool + Send + Sync>;

thread_local!(static INTERRUPT: RefCell<Option<Interrupt>> = const { RefCell::new(None) });

/// While `work` runs, this thread's waits for a network and long decodings ask `interrupt` often.
pub fn interruptible<T>(interrupt: Interrupt, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Interrupt>);

    impl Drop for Restore {
        fn drop(&mut self) {
            INTERRUPT.set(self.0.take());
        }
    }

    let _restore = Restore(INTERRUPT.replace(Some(interrupt)));
    work()
}

pub fn check_interrupt() -> Result<()> {
    match INTERRUPT.with_borrow(Option::clone).is_some_and(|interrupt| interrupt()) {
        true => Err(Error::Data("reading was stopped".into())),
        false => Ok(()),
    }
}
