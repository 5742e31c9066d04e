//! System calls that the standard library does not wrap.

use std::fs::File;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::os::fd::AsRawFd;

#[derive(Clone, Copy)]
#[repr(i32)]
pub enum Advice {
    /// Read no more than is asked for.
    Random = libc::POSIX_FADV_RANDOM,
    /// Start reading now.
    WillNeed = libc::POSIX_FADV_WILLNEED,
    /// Evict the whole pages in the range that nobody maps.
    DontNeed = libc::POSIX_FADV_DONTNEED,
}

/// Tells the page cache what is coming. An empty range reaches to the end of the file.
pub fn advise(file: &File, bytes: Range<usize>, advice: Advice) {
    // SAFETY: takes no pointer. It is a hint, so a refusal does no harm.
    unsafe {
        libc::posix_fadvise(file.as_raw_fd(), bytes.start as _, bytes.len() as _, advice as _)
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileSystem {
    Disk,
    Memory,
    /// Where a page fault is a round trip, and can fail.
    Network,
}

pub fn file_system(file: &File) -> FileSystem {
    // Magic numbers of statfs(2).
    const IN_MEMORY: [u32; 2] = [/* tmpfs */ 0x0102_1994, /* ramfs */ 0x8584_58f6];
    #[rustfmt::skip]
    const NETWORKED: [u32; 9] = [
        /* NFS */ 0x6969, /* CIFS */ 0xff53_4d42, /* SMB2 */ 0xfe53_4d42, /* FUSE */ 0x6573_5546,
        /* Ceph */ 0x00c3_6400, /* 9P */ 0x0102_1997, /* Lustre */ 0x0bd0_0bd0, /* GPFS */ 0x4750_4653,
        /* BeeGFS */ 0x1983_0326,
    ];
    let mut status = MaybeUninit::<libc::statfs>::zeroed();
    // SAFETY: the pointer is to a `statfs`, which is valid when zeroed and if the call fails.
    let magic = unsafe {
        libc::fstatfs(file.as_raw_fd(), status.as_mut_ptr());
        status.assume_init().f_type as u32
    };
    if IN_MEMORY.contains(&magic) {
        FileSystem::Memory
    } else if NETWORKED.contains(&magic) {
        FileSystem::Network
    } else {
        FileSystem::Disk
    }
}

/// How often this thread has had to wait for a mapped page to be read.
pub fn major_faults() -> u64 {
    let mut usage = MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: the pointer is to an `rusage`, which is valid when zeroed and if the call fails.
    unsafe {
        libc::getrusage(libc::RUSAGE_THREAD, usage.as_mut_ptr());
        usage.assume_init().ru_majflt as u64
    }
}
