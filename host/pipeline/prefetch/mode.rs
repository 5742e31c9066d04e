//! Whether the stages overlap, which only a benchmark turns off.

use crate::text::words;

/// How a batch gets from the host to the step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Gather, copy, kernel and step take turns, and the copy is from ordinary memory.
    SerialPageable,
    /// The same from pinned memory. On the CPU device, which copies nothing, the two are alike.
    SerialPinned,
    /// As the loader always works.
    #[default]
    Overlapped,
}

words!(Mode, "mode": SerialPageable = "serial-pageable", SerialPinned = "serial-pinned", Overlapped = "overlapped");
