//! Columns with colour, erasing or mixing on the CPU: from a row's `f32` values to the batch.

use std::cell::RefCell;
use std::mem;

use gpufeed_kernels::augment::{Blend, MixOdds};
use gpufeed_kernels::{Bf16, Delivered, F16};

use super::painter::Painter;
use crate::device::gather::{Gather, RowsOut};
use crate::device::{Rows, Scattered, WholeBatch};
use crate::order::EpochKey;
use crate::system::{narrow, vectorised, zeros};
use crate::transform::{Operation, Portion};
use crate::{DType, Result};

/// Makes one column's rows.
pub struct Augmented {
    /// Gives `f32`: an image's moved pixels, or a label before it is mixed.
    fetch: Gather,
    painter: Option<Painter>,
    mix: Option<MixOdds>,
    row_len: usize,
    delivered: DType,
}

/// The memory that a thread needs for this part. That is three rows of `f32`: the image in hand,
/// the neighbour that it is mixed with, and the image as a plane for each channel.
pub fn work_bytes(part: &Portion) -> usize {
    let part = part.first();
    let rows = if part.augment().is_some() || part.mix().is_some() { 3 } else { 0 };
    part.output.row_len().saturating_mul(rows * size_of::<f32>())
}

impl Augmented {
    /// `compile` is given a part that has none of these transforms.
    pub fn new(part: &Portion, compile: impl Fn(&Portion) -> Result<Gather>) -> Result<Self> {
        let painter = match (&part.operation, part.augment()) {
            (Operation::Image(image, arithmetic), Some(augment)) => {
                Some(Painter::new(image, augment, arithmetic))
            }
            _ => None,
        };
        Ok(Self {
            fetch: compile(&part.unaugmented(painter.as_ref().is_some_and(Painter::interleaves)))?,
            painter,
            mix: part.mix().copied(),
            row_len: part.output.row_len(),
            delivered: part.output.dtype,
        })
    }

    /// Makes rows of a column that has no MixUp or CutMix.
    pub fn gather(&self, rows: Rows, target: RowsOut) -> Result<()> {
        self.with_room(|[row, _, planes]| {
            for (index, (stored, &number)) in rows.from.iter().zip(rows.numbers).enumerate() {
                self.make(stored, number, rows.epoch_key.after(index), [row, planes])?;
                let out = &mut target.bytes[index * target.pitch_bytes..][..target.row_bytes];
                self.deliver(row, None, out);
            }
            Ok(())
        })
    }

    /// Makes a batch of a column that is mixed. `take` is called with each row's place in the
    /// batch, and a function that writes the row.
    pub fn mix(
        &self,
        batch: WholeBatch,
        mut take: impl FnMut(usize, &mut dyn FnMut(&mut [u8])) -> Result<()>,
    ) -> Result<()> {
        let WholeBatch { bytes, numbers, epoch_key } = batch;
        let blend = self.mix.expect("the column is mixed").draw(epoch_key.of(0, numbers[0]));
        let row_bytes = bytes.len() / numbers.len();
        let make = |index: usize, room: [&mut [f32]; 2]| {
            self.make(
                &bytes[index * row_bytes..][..row_bytes],
                numbers[index],
                epoch_key.after(index),
                room,
            )
        };
        self.with_room(|[mut row, mut neighbour, planes]| {
            // Each row is the next one's neighbour, so only the last is made twice.
            make(numbers.len() - 1, [neighbour, planes])?;
            for index in 0..numbers.len() {
                make(index, [row, planes])?;
                take(index, &mut |out| self.deliver_mixed(&blend, [row, neighbour], out))?;
                mem::swap(&mut row, &mut neighbour);
            }
            Ok(())
        })
    }

    fn with_room(&self, work: impl FnOnce([&mut [f32]; 3]) -> Result<()>) -> Result<()> {
        thread_local!(static ROOM: RefCell<Vec<f32>> = const { RefCell::new(Vec::new()) });
        ROOM.with_borrow_mut(|room| {
            if room.len() < 3 * self.row_len {
                *room = Vec::new();
                *room = zeros(3 * self.row_len)?;
            }
            let (first, rest) = room.split_at_mut(self.row_len);
            let (second, rest) = rest.split_at_mut(self.row_len);
            work([first, second, &mut rest[..self.row_len]])
        })
    }

    fn make(
        &self,
        stored: &[u8],
        number: u64,
        epoch_key: EpochKey,
        room: [&mut [f32]; 2],
    ) -> Result<()> {
        let from = Scattered::dense(stored, stored.len());
        let rows = Rows { first: 0, from, numbers: &[number], epoch_key };
        let fetch = |out: &mut [f32]| {
            let (row_bytes, bytes) = (size_of_val(out), bytemuck::cast_slice_mut(out));
            (self.fetch)(rows, RowsOut { bytes, row_bytes, pitch_bytes: 0, scratch: None })
        };
        match &self.painter {
            Some(painter) => painter.paint(rows.key(0), room, fetch),
            None => fetch(room[0]),
        }
    }

    fn deliver_mixed(&self, blend: &Blend, [row, neighbour]: [&[f32]; 2], out: &mut [u8]) {
        let Some(painter) = self.painter.as_ref().filter(|_| blend.weighs_pixels == 0) else {
            return self.deliver(row, Some((blend, neighbour)), out);
        };
        self.deliver(row, None, out);
        let size = self.delivered.size();
        for (start, len) in painter.stretches(blend.pasted) {
            self.deliver(&neighbour[start..][..len], None, &mut out[start * size..][..len * size]);
        }
    }

    /// Rounds values, having weighed them with their neighbours if there are any.
    fn deliver(&self, values: &[f32], with: Option<(&Blend, &[f32])>, out: &mut [u8]) {
        // Integers are in their type's range, so the low bits of this sum are theirs. Unlike a
        // cast, it is vectorised.
        let low_bits = |value: f32| (value + 1.5 * (1 << 23) as f32).to_bits();
        match self.delivered {
            DType::F32 => round(values, with, out, f32::to_ne_bytes),
            DType::F64 => round(values, with, out, |it| f64::from(it).to_ne_bytes()),
            DType::F16 => {
                let done = if with.is_none() { narrow(values, out) } else { 0 };
                round(&values[done..], with, &mut out[2 * done..], |it| {
                    F16::from_f32(it).0.to_ne_bytes()
                });
            }
            DType::Bf16 => round(values, with, out, |it| Bf16::from_f32(it).0.to_ne_bytes()),
            DType::U8 => round(values, with, out, |it| [low_bits(it) as u8]),
            DType::I64 => {
                round(values, with, out, |it| i64::from(low_bits(it) as u8).to_ne_bytes())
            }
            _ => round(values, with, out, |it| (low_bits(it) as u16).to_ne_bytes()),
        }
    }
}

fn round<const SIZE: usize>(
    values: &[f32],
    with: Option<(&Blend, &[f32])>,
    out: &mut [u8],
    bytes: impl Fn(f32) -> [u8; SIZE],
) {
    let pairs = out.as_chunks_mut::<SIZE>().0.iter_mut().zip(values);
    vectorised(
        #[inline(always)]
        || match with {
            None => pairs.for_each(|(out, &value)| *out = bytes(value)),
            Some((&blend, neighbours)) => {
                for ((out, &value), &neighbours) in pairs.zip(neighbours) {
                    *out = bytes(blend.weigh(value, neighbours));
                }
            }
        },
    );
}
