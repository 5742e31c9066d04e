//! From a batch of lists to flat or padded items, masks and packs.

use bytemuck::Pod;
use gpufeed_kernels::task::{Laid, Made};

use super::compile::compile;
use crate::Result;
use crate::device::gather::{Gather, RowsOut};
use crate::device::streaming::Appender;
use crate::device::{ListRows, Rows, Scattered};
use crate::system::vectorised;
use crate::transform::{ListPart, Portion};

/// Makes one column of a batch.
pub struct Spreader {
    pub list: ListPart,
    convert: Gather,
    /// The elements of a delivered item, and the size of each.
    item_len: usize,
    size: usize,
}

/// The unsigned type that has a delivered element's bits.
trait Word: Pod {
    fn of(bits: u64) -> Self;
}

macro_rules! words {
    ($($type:ty)*) => {$(
        impl Word for $type {
            #[inline(always)]
            fn of(bits: u64) -> Self {
                bits as Self
            }
        }
    )*};
}

words!(u8 u16 u32 u64);

impl Spreader {
    pub fn new(part: &Portion, list: ListPart) -> Result<Self> {
        let (item_len, size) = (part.input.row_len(), part.output.dtype.size());
        Ok(Self { list, convert: compile(part)?, item_len, size })
    }

    /// With `scratch`, each row is made there and then streamed past the cache.
    pub fn write(&self, rows: &ListRows, out: &mut [u8], scratch: Option<&mut [u8]>) -> Result<()> {
        match self.size {
            1 => self.write_as::<u8>(rows, out, scratch),
            2 => self.write_as::<u16>(rows, out, scratch),
            4 => self.write_as::<u32>(rows, out, scratch),
            _ => self.write_as::<u64>(rows, out, scratch),
        }
    }

    fn write_as<T: Word>(
        &self,
        rows: &ListRows,
        out: &mut [u8],
        scratch: Option<&mut [u8]>,
    ) -> Result<()> {
        let widen = |numbers: &[u32], out: &mut [u8]| {
            let out = bytemuck::cast_slice_mut(out).iter_mut();
            out.zip(numbers).for_each(|(out, &number)| *out = T::of(number.into()));
            Ok(())
        };
        let row_bytes = rows.width() as usize * self.item_len * self.size;
        match (self.list.made, self.list.form.laid, scratch) {
            (Made::Starts, ..) => widen(&rows.starts[..rows.rows()], out),
            (Made::Bounds, ..) => widen(&rows.bounds, out),
            (_, Laid::Flat, _) => self.convert(&rows.items, &mut out[..row_bytes]),
            _ if row_bytes == 0 => Ok(()),
            (.., None) => (0..rows.rows())
                .zip(out.chunks_exact_mut(row_bytes))
                .try_for_each(|(row, out)| self.row::<T>(rows, row, bytemuck::cast_slice_mut(out))),
            (.., Some(scratch)) => {
                let (mut appender, scratch) = (Appender::new(out), &mut scratch[..row_bytes]);
                (0..rows.rows()).try_for_each(|row| {
                    self.row::<T>(rows, row, bytemuck::cast_slice_mut(scratch))?;
                    appender.append(scratch);
                    Ok(())
                })
            }
        }
    }

    fn row<T: Word>(&self, rows: &ListRows, row: usize, out: &mut [T]) -> Result<()> {
        let ListPart { made, form, fill, .. } = self.list;
        if made == Made::Positions {
            vectorised(
                #[inline(always)]
                || {
                    for (first, len) in rows.documents(row) {
                        for (place, out) in out[first..][..len].iter_mut().enumerate() {
                            *out = T::of(place as u64);
                        }
                    }
                },
            );
            return Ok(());
        }
        let (items, fill) = (rows.row(row), T::of(fill));
        let len = (rows.starts[row + 1] - rows.starts[row]) as usize * self.item_len;
        let (own, padding) = match form.laid {
            Laid::Late => {
                let (padding, own) = out.split_at_mut(out.len() - len);
                (own, padding)
            }
            _ => out.split_at_mut(len),
        };
        if made == Made::Mask {
            own.fill(fill);
            padding.fill(T::of(0));
            return Ok(());
        }
        self.convert(items, bytemuck::cast_slice_mut(own))?;
        padding.fill(fill);
        if made == Made::Labels {
            for (first, _) in rows.documents(row) {
                out[first * self.item_len..][..self.item_len].fill(fill);
            }
        }
        Ok(())
    }

    /// Transforms items as one long row.
    fn convert(&self, items: &[u8], out: &mut [u8]) -> Result<()> {
        if items.is_empty() {
            return Ok(());
        }
        let from = Scattered::dense(items, items.len());
        let target = RowsOut { row_bytes: out.len(), bytes: out, pitch_bytes: 0, scratch: None };
        (self.convert)(Rows { first: 0, from, numbers: &[], epoch_key: Default::default() }, target)
    }
}
