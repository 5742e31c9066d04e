//! The batches of the job in hand, as supplies fill them.

use std::ops::Range;
use std::sync::Arc;

use super::convert::convert_rows;
use crate::dataset::Strand;
use crate::device::{
    Buffer, DENSE_ROWS, Filler, ListRows, Rows, Scattered, Slot, WholeBatch, copy_rows,
};
use crate::order::EpochKey;
use crate::plan::{Blueprint, Strip, is_stacked_apart};
use crate::system::{LINE, zeros};
use crate::transform::{Cutter, ImageCut, ListSizes, Portion, portions};
use crate::{DType, Result};

/// Rows with several strands are taken this many bytes at a time, so that they are fetched once and
/// then found in the first-level cache.
const TILE_BYTES: usize = 12 << 10;
/// Of wider rows, each strand is worth a visit of its own.
const TILED_ROW_BYTES: usize = 1 << 10;

pub struct Assembly {
    pub hands: Hands,
    /// Each batch's buffers, one batch after another.
    pub buffers: Vec<Buffer>,
    /// The key of the random choices for the job's rows.
    pub epoch_key: EpochKey,
    /// The sizes of the job's ragged columns. A job that has any is one batch.
    pub sizes: ListSizes,
    batch_rows: usize,
    batch_buffers: usize,
    columns: Vec<Destination>,
    /// These cut images that are stored as arrays. The row has room for any one of them.
    cutter: Cutter,
    cut_row: Vec<u8>,
}

/// What takes the rows: on the CPU device the thread's own filler, and on a GPU the ticket's slot.
pub struct Hands {
    own: Option<Box<dyn Filler>>,
    pub slot: Option<Box<dyn Slot>>,
}

impl Hands {
    #[inline]
    pub fn filler(&mut self) -> &mut dyn Filler {
        match &mut self.own {
            Some(filler) => &mut **filler,
            None => self.slot.as_deref_mut().expect("a GPU's ticket has a slot"),
        }
    }
}

/// A column of the dataset, or the index.
struct Destination {
    dtype: DType,
    row_bytes: usize,
    is_stack: bool,
    /// Whether the CPU device mixes its rows, which then wait in `apart` too.
    is_mixed: bool,
    /// The job's rows of a stack that the device has yet to transform or send. It is empty for
    /// other columns.
    apart: Vec<u8>,
    cut: Option<Arc<ImageCut>>,
}

impl Assembly {
    pub fn new(blueprint: &Blueprint, own: Option<Box<dyn Filler>>) -> Result<Self> {
        let (data, recipes) = (&blueprint.demand.data, &blueprint.demand.recipes);
        let destination = |(_, part): (usize, &Portion)| {
            let rows = if is_stacked_apart(data, part, blueprint.on_gpu) && blueprint.gathers() {
                blueprint.job_rows()
            } else {
                0
            };
            Ok(Destination {
                dtype: part.input.dtype,
                row_bytes: part.input.row_bytes(),
                is_stack: data.columns.get(part.column).is_some_and(|it| it.stored().is_none()),
                is_mixed: !blueprint.on_gpu && part.mix().is_some(),
                cut: part.cut.clone().filter(|cut| !cut.stored.is_encoded && blueprint.gathers()),
                apart: zeros(rows * part.input.row_bytes())?,
            })
        };
        let columns = portions(recipes).into_iter().map(destination).collect::<Result<Vec<_>>>()?;
        let cuts = columns.iter().filter_map(|column| column.cut.as_ref());
        Ok(Self {
            cutter: Cutter::default(),
            cut_row: zeros(cuts.map(|cut| cut.output.row_bytes()).max().unwrap_or(0))?,
            hands: Hands { own, slot: None },
            buffers: Vec::with_capacity(blueprint.ticket_batches * recipes.len()),
            epoch_key: EpochKey::default(),
            sizes: ListSizes::new(),
            batch_rows: blueprint.batch_rows,
            batch_buffers: if blueprint.on_gpu { 0 } else { recipes.len() },
            columns,
        })
    }

    /// Takes rows of a strip, which are the job's from `first` on. `numbers` are those of the whole job.
    pub fn put(
        &mut self,
        strip: &Strip,
        from: Scattered,
        first: usize,
        numbers: &[u64],
    ) -> Result<()> {
        let strands = &strip.strands[..];
        let is_tiled = strands.len() > 1 && strip.row_bytes <= TILED_ROW_BYTES;
        let tile_rows = if is_tiled { TILE_BYTES / (strip.row_bytes + LINE) } else { usize::MAX };
        let (mut start, mut asked) = (0, 0);
        let (mut batch, mut within) = (first / self.batch_rows, first % self.batch_rows);
        while start < from.len() {
            let end = start + tile_rows.min(from.len() - start).min(self.batch_rows - within);
            let (tile, own) = (from.part(start..end), numbers.get(first + start..first + end));
            // The next tile is asked for a little at a time, between the work on this one.
            let coming = if is_tiled { from.len().min(end + tile_rows) } else { 0 };
            let share = coming.saturating_sub(asked.max(end)).div_ceil(strands.len());
            for strand in strands {
                let ask = asked..coming.min(asked.max(end) + share).max(asked);
                asked = ask.end;
                from.part(ask).prefetch();
                let from =
                    if is_tiled { tile.near() } else { tile }.field(strand.offset, strand.bytes);
                let rows = Rows {
                    first: within,
                    from,
                    numbers: own.unwrap_or_default(),
                    epoch_key: self.epoch_key.after(first + start),
                };
                match self.columns[strand.column].cut.is_some() {
                    true => self.cut(strand.column, from, first + start, numbers)?,
                    false => self.put_strand(strand, rows, batch)?,
                }
            }
            (start, within) = (end, within + end - start);
            if within == self.batch_rows {
                (batch, within) = (batch + 1, 0);
            }
        }
        Ok(())
    }

    /// Takes stored images, which are the job's from `first` on.
    #[inline(never)]
    fn cut(&mut self, column: usize, from: Scattered, first: usize, numbers: &[u64]) -> Result<()> {
        let cut = self.columns[column].cut.clone().expect("the column has a cut");
        let mut memory = std::mem::take(&mut self.cut_row);
        let outcome = from.iter().zip(first..).try_for_each(|(row, at)| {
            let out = &mut memory[..cut.output.row_bytes()];
            self.cutter.cut_row(&cut, row, self.epoch_key.of(at, numbers[at]), out)?;
            self.put_cut(column, at, out, numbers)
        });
        self.cut_row = memory;
        outcome
    }

    /// Takes one column of the job's row number `at`, which has been cut already.
    pub fn put_cut(&mut self, column: usize, at: usize, row: &[u8], numbers: &[u64]) -> Result<()> {
        let (bytes, dtype) = (row.len(), self.columns[column].dtype);
        let strand = Strand::whole(column, dtype, bytes);
        let (from, numbers) = (Scattered::dense(row, bytes), &numbers[at..=at]);
        let rows = Rows {
            first: at % self.batch_rows,
            from,
            numbers,
            epoch_key: self.epoch_key.after(at),
        };
        self.put_strand(&strand, rows, at / self.batch_rows)
    }

    #[inline]
    fn put_strand(&mut self, strand: &Strand, rows: Rows, batch: usize) -> Result<()> {
        let buffers = &mut self.buffers[batch * self.batch_buffers..][..self.batch_buffers];
        let Destination { dtype, row_bytes, is_stack, is_mixed, apart, .. } =
            &mut self.columns[strand.column];
        if !*is_mixed && (!*is_stack || strand.bytes == *row_bytes && strand.is_plain(*dtype)) {
            // A stack that comes whole needs no putting together.
            if !apart.is_empty() {
                *apart = Vec::new();
            }
            return self.hands.filler().gather(strand.column, rows, buffers);
        }
        let out = match apart.is_empty() {
            true => self
                .hands
                .filler()
                .untransformed(strand.column, buffers)
                .expect("the plan knows the device"),
            false => &mut apart[batch * self.batch_rows * *row_bytes..],
        };
        let out = &mut out[rows.first * *row_bytes + strand.at..];
        match strand.is_plain(*dtype) {
            true => copy_rows(rows.from, out, *row_bytes),
            false => convert_rows(rows.from, strand, *dtype, out, *row_bytes),
        }
        Ok(())
    }

    /// Takes all rows of a ragged column. These come in the order of their numbers.
    pub fn spread(&mut self, leader: usize, rows: &ListRows) -> Result<()> {
        self.sizes.push(rows.size());
        self.hands.filler().spread(leader, rows, &mut self.buffers)
    }

    /// Hands the stacks and the index to the device, and submits each batch.
    pub fn finish(&mut self, rows: usize, numbers: &[u64], index: Option<usize>) -> Result<()> {
        for (number, batch) in parts(0..rows, self.batch_rows).enumerate() {
            let buffers = &mut self.buffers[number * self.batch_buffers..][..self.batch_buffers];
            for part in parts(batch.clone(), DENSE_ROWS) {
                let own = numbers.get(part.clone()).unwrap_or_default();
                let stacks = self.columns.iter().enumerate().filter(|(_, it)| !it.apart.is_empty());
                let stacks = stacks.map(|(column, Destination { row_bytes, apart, .. })| {
                    (column, &apart[part.start * row_bytes..part.end * row_bytes], *row_bytes)
                });
                for (column, bytes, row_bytes) in
                    stacks.chain(index.map(|it| (it, bytemuck::cast_slice(own), 8)))
                {
                    if self.columns[column].is_mixed {
                        continue;
                    }
                    let (first, from) =
                        (part.start - batch.start, Scattered::dense(bytes, row_bytes));
                    self.hands.filler().gather(
                        column,
                        Rows {
                            first,
                            from,
                            numbers: own,
                            epoch_key: self.epoch_key.after(part.start),
                        },
                        buffers,
                    )?;
                }
            }
            for (column, mixed) in self.columns.iter().enumerate().filter(|(_, it)| it.is_mixed) {
                let numbers = &numbers[batch.clone()];
                let bytes = match index == Some(column) {
                    true => bytemuck::cast_slice(numbers),
                    false => {
                        &mixed.apart[batch.start * mixed.row_bytes..batch.end * mixed.row_bytes]
                    }
                };
                let whole =
                    WholeBatch { bytes, numbers, epoch_key: self.epoch_key.after(batch.start) };
                self.hands.filler().mix(column, whole, buffers)?;
            }
            self.hands.filler().submit(batch.len(), buffers)?;
        }
        Ok(())
    }
}

/// Cuts a range into parts of `len`, and a shorter last one.
pub fn parts(range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(len).map(move |start| start..end.min(start.saturating_add(len)))
}
