//! How much of the processor a thread has had.

use std::time::Duration;

/// One thread's times, which any thread can read. They are 0 once it has ended.
pub struct ThreadClock {
    clock: libc::clockid_t,
    thread: libc::pid_t,
}

impl ThreadClock {
    pub fn of_this_thread() -> Self {
        let mut clock = 0;
        // SAFETY: the pointer is to a `clockid_t`, and the thread is alive.
        let thread = unsafe {
            libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock);
            libc::syscall(libc::SYS_gettid)
        };
        Self { clock, thread: thread as libc::pid_t }
    }

    /// The time on a core.
    pub fn running(&self) -> Duration {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the pointer is to a `timespec`, which a failure leaves as it is.
        unsafe { libc::clock_gettime(self.clock, &mut time) };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }

    /// The time spent waiting for a core, or 0 on a kernel that does not count it.
    pub fn queued(&self) -> Duration {
        let figures = std::fs::read_to_string(format!("/proc/self/task/{}/schedstat", self.thread));
        let nanoseconds = figures.ok().and_then(|text| text.split(' ').nth(1)?.parse().ok());
        Duration::from_nanos(nanoseconds.unwrap_or(0))
    }
}
