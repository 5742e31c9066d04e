//! The loop that transforms scattered rows, with vector instructions chosen at run time.

use std::slice;

use gpufeed_kernels::Element;

use super::Rows;
use super::pace::Pace;
use super::streaming::Appender;
use crate::Result;
use crate::system::vectorised;

/// Maps rows into a buffer.
pub type Gather = Box<dyn Fn(Rows, RowsOut) -> Result<()> + Send + Sync>;

/// An element that may lie at any address.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct Unaligned<T>(pub T);

impl<T: Element> Unaligned<T> {
    #[inline(always)]
    pub fn from_bytes(bytes: &[u8]) -> &[Self] {
        // SAFETY: `Element` is sealed to plain numbers, for which every bit pattern is a value, and
        // `Unaligned` has an alignment of 1.
        unsafe { slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len() / size_of::<T>()) }
    }

    #[inline(always)]
    pub fn bytes(elements: &[Self]) -> &[u8] {
        // SAFETY: plain numbers have no padding, so all of their bytes may be read.
        unsafe { slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) }
    }
}

/// What is done to each row.
pub trait RowMap: Send + Sync + 'static {
    type Stored: Element;
    type Delivered: Element;
    /// Whether `map` goes through the whole row at the pace that it is given.
    const KEEPS_PACE: bool = false;

    /// `key` gives the source of the row's random choices.
    ///
    /// Implementations are `#[inline(always)]`, so that each set of instructions gets its own copy.
    fn map(
        &self,
        row: &[Unaligned<Self::Stored>],
        out: &mut [Self::Delivered],
        pace: Pace,
        key: impl FnOnce() -> u64,
    );
}

#[inline(always)]
pub fn bytes_mut<T: Element>(elements: &mut [T]) -> &mut [u8] {
    // SAFETY: plain numbers have no padding, and every bit pattern is a value.
    unsafe { slice::from_raw_parts_mut(elements.as_mut_ptr().cast(), size_of_val(elements)) }
}

/// Leaves a row as it is.
pub struct Bytes;

impl RowMap for Bytes {
    type Stored = u8;
    type Delivered = u8;

    #[inline(always)]
    fn map(&self, row: &[Unaligned<u8>], out: &mut [u8], _: Pace, _: impl FnOnce() -> u64) {
        out.copy_from_slice(Unaligned::bytes(row));
    }
}

/// Where mapped rows go. `bytes` is aligned for the delivered type.
pub struct RowsOut<'a> {
    pub bytes: &'a mut [u8],
    pub row_bytes: usize,
    /// From the start of one row to the start of the next.
    pub pitch_bytes: usize,
    /// With this, each row is mapped here and then streamed past the cache. The rows must be adjacent.
    pub scratch: Option<&'a mut [u8]>,
}

/// Maps equally long rows.
pub fn gather<M: RowMap>(map: &M, rows: Rows, target: RowsOut) {
    vectorised(
        #[inline(always)]
        || visit(map, rows, target),
    );
}

#[inline(always)]
fn visit<M: RowMap>(map: &M, rows: Rows, target: RowsOut) {
    let (out, pitch_bytes, mut appender) = match target.scratch {
        Some(scratch) => (scratch, 0, Some(Appender::new(target.bytes))),
        None => (target.bytes, target.pitch_bytes, None),
    };
    // SAFETY: `Element` is sealed to plain numbers, for which every bit pattern is a value.
    let (unaligned, out, _) = unsafe { out.align_to_mut::<M::Delivered>() };
    assert!(unaligned.is_empty());
    let [row_len, pitch] =
        [target.row_bytes, pitch_bytes].map(|bytes| bytes / size_of::<M::Delivered>());

    rows.from.visit_paced(
        M::KEEPS_PACE,
        #[inline(always)]
        |index, row, pace| {
            let out = &mut out[index * pitch..][..row_len];
            map.map(Unaligned::from_bytes(row), out, pace, || rows.key(index));
            if let Some(appender) = &mut appender {
                appender.append(bytes_mut(out));
            }
        },
    );
}
