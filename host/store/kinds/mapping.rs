//! A read-only mapping of a whole file.
//!
//! A mapping cannot promise that its bytes stay as they are: if another process shortens the file,
//! touching a lost page raises SIGBUS. The file is checked as it is used, which narrows that gap
//! without closing it. Opening, and the `read` and `direct` modes, touch no mapped page.

use std::fs::File;
use std::io;
use std::ops::{Deref, Range};
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use memmap2::{Advice, Mmap, UncheckedAdvice};
use smallvec::SmallVec;

use crate::store::blob::{Visits, Witness};
use crate::system::{HUGE_PAGE, max_mappings};

/// How many bytes `peek` looks at in one call.
pub const AT_ONCE: usize = 256;

/// How many files the process has mapped.
static COUNT: AtomicUsize = AtomicUsize::new(0);
/// A quarter of the limit is left for the program's libraries, threads and allocations, which abort if
/// they cannot get a mapping.
static MOST: LazyLock<usize> = LazyLock::new(|| max_mappings() / 4 * 3);

pub struct Mapping(Mmap);

impl Mapping {
    /// `None` if the process has its share of mappings, or the kernel refuses, as it does on a FUSE
    /// mount with `direct_io`.
    pub fn new(file: &File) -> Option<Self> {
        COUNT.fetch_update(Relaxed, Relaxed, |count| (count < *MOST).then_some(count + 1)).ok()?;
        // SAFETY: the mapping is read-only and is only ever read as plain bytes. That nobody
        // changes the file meanwhile is the caveat that this module and `Dataset` state.
        let map = unsafe { Mmap::map(file) };
        map.inspect_err(|_| _ = COUNT.fetch_sub(1, Relaxed)).ok().map(Self)
    }

    /// Finds the byte that will show a cut. It reads the last page from `file`, so that no mapped page
    /// is touched.
    pub fn witness(&self, file: &File) -> Option<Witness> {
        let start = self.len().checked_sub(1)? / page_bytes() * page_bytes();
        let mut page = vec![0; self.len() - start];
        file.read_exact_at(&mut page, start as u64).ok()?;
        let at = page.iter().rposition(|&byte| byte != 0).unwrap_or(0);
        Some(Witness { address: self.as_ptr().expose_provenance() + start + at, value: page[at] })
    }

    pub fn expect(&self, visits: Visits) {
        let hints = match visits {
            Visits::Repeated => [Advice::Normal, Advice::HugePage],
            Visits::Scattered => [Advice::Random, Advice::NoHugePage],
        };
        for hint in hints {
            let _ = self.0.advise(hint);
        }
    }

    /// The stretches of a huge page's size of which the page cache has a little, but under half.
    pub fn barely_cached(&self) -> impl Iterator<Item = Range<usize>> {
        let mut flags = vec![0_u8; HUGE_PAGE.div_ceil(page_bytes())];
        let stretches = self.0.chunks_exact(HUGE_PAGE).zip((0..).step_by(HUGE_PAGE));
        stretches.filter_map(move |(stretch, start)| {
            let address = stretch.as_ptr().cast_mut().cast();
            // SAFETY: the stretch is mapped, and `flags` has a byte for each of its pages.
            let failed = unsafe { libc::mincore(address, HUGE_PAGE, flags.as_mut_ptr()) } != 0;
            let cached = flags.iter().filter(|&&flag| flag & 1 == 1).count();
            (!failed && (1..flags.len() / 2).contains(&cached)).then_some(start..start + HUGE_PAGE)
        })
    }

    pub fn populate(&self, bytes: Range<usize>) -> io::Result<()> {
        match self.0.advise_range(Advice::PopulateRead, bytes.start, bytes.len()) {
            // Linux before 5.14 lacks this advice, and reads the pages when they are touched.
            Err(cause) if cause.kind() != io::ErrorKind::InvalidInput => Err(cause),
            _ => Ok(()),
        }
    }

    /// Unmaps a range's pages, with the neighbours that a fault may have mapped beside them.
    pub fn release(&self, bytes: Range<usize>) {
        let start = bytes.start - bytes.start % HUGE_PAGE;
        let end = bytes.end.next_multiple_of(HUGE_PAGE).min(self.0.len());
        // SAFETY: the mapping is shared and read-only, so a later access finds the same bytes.
        let _ =
            unsafe { self.0.unchecked_advise_range(UncheckedAdvice::DontNeed, start, end - start) };
    }
}

fn page_bytes() -> usize {
    // SAFETY: takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The byte at each address, up to the first whose page is lost. The kernel copies them, and for it
/// a lost page is an error and no signal. `None` if a sandbox forbids the call.
pub fn peek(addresses: impl Iterator<Item = usize>, out: &mut [u8; AT_ONCE]) -> Option<&[u8]> {
    let one = |address| libc::iovec {
        iov_base: std::ptr::with_exposed_provenance_mut(address),
        iov_len: 1,
    };
    let from = SmallVec::<[_; AT_ONCE]>::from_iter(addresses.take(AT_ONCE).map(one));
    let to = libc::iovec { iov_base: out.as_mut_ptr().cast(), iov_len: from.len() };
    // The scattered bytes are the call's local side, because it pins each page of the other side.
    // SAFETY: the kernel checks every address, and writes only within `out`.
    let copied = unsafe {
        libc::process_vm_writev(libc::getpid(), from.as_ptr(), from.len() as _, &to, 1, 0)
    };
    let is_lost = || io::Error::last_os_error().raw_os_error() == Some(libc::EFAULT);
    Some(&out[..usize::try_from(copied).ok().or_else(|| is_lost().then_some(0))?])
}

impl Deref for Mapping {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        COUNT.fetch_sub(1, Relaxed);
    }
}
