//! What the formats that hold whole arrays have in common.

use std::ops::Range;
use std::sync::Arc;

use smallvec::smallvec;

use crate::source::decode::swap_bytes;
use crate::source::{Blobs, Extents, Run, Segment};
use crate::store::{Blob, Input};
use crate::{DType, Field, Result};

/// One file's share of a column, or why it cannot be one.
pub struct Array {
    pub name: String,
    pub outcome: Result<(Field, Box<dyn Segment>), String>,
}

impl Array {
    pub fn unusable(name: &str, problem: impl Into<String>) -> Self {
        Self { name: name.into(), outcome: Err(problem.into()) }
    }
}

/// How an array lies in its file. Whoever makes one has checked that all of it is there.
pub struct ArrayLayout {
    pub dtype: DType,
    /// The first axis counts rows.
    pub shape: Vec<usize>,
    pub offset_bytes: usize,
    pub big_endian: bool,
    /// Whether the first axis varies fastest.
    pub fortran: bool,
    /// The shape of each item, which is empty but for a field of a structure.
    pub item_shape: Vec<usize>,
    /// The distance from the start of one item to the start of the next.
    pub item_bytes: usize,
}

impl ArrayLayout {
    /// Little-endian numbers in C order.
    pub fn plain(dtype: DType, shape: Vec<usize>, offset_bytes: usize) -> Self {
        let (item_shape, item_bytes) = (Vec::new(), dtype.size());
        Self {
            dtype,
            shape,
            offset_bytes,
            big_endian: false,
            fortran: false,
            item_shape,
            item_bytes,
        }
    }

    pub fn array(mut self, name: &str, file: &Arc<dyn Blob>) -> Array {
        let Some((&rows, axes)) = self.shape.split_first() else {
            return Array::unusable(
                name,
                "holds a single number, with no axis to count rows along; save an array of at least one dimension",
            );
        };
        let field = Field::new(name, self.dtype, [axes, &self.item_shape].concat());
        if let Some(problem) = field.problem() {
            return Array::unusable(name, format!("cannot be loaded: {problem}"));
        }
        let items: usize = axes.iter().product();
        self.big_endian &= self.dtype.size() > 1;
        self.fortran &= self.shape.iter().filter(|&&axis| axis > 1).count() > 1;
        let run = Run {
            blob: Arc::clone(file),
            offset_bytes: self.offset_bytes,
            rows: rows as u64,
            row_bytes: field.row_bytes(),
            stride_bytes: items.saturating_mul(self.item_bytes),
        };
        let is_whole = items == 1 || run.stride_bytes == field.row_bytes();
        let part: Box<dyn Segment> = if is_whole && !self.fortran && !self.big_endian {
            Box::new(run)
        } else {
            let (row_bytes, stride_bytes) = (field.row_bytes() / items, self.item_bytes);
            let run = Run { rows: run.rows * items as u64, row_bytes, stride_bytes, ..run };
            Box::new(Rearranged { run, items, layout: self })
        };
        Array { name: name.into(), outcome: Ok((field, part)) }
    }
}

/// An array that is big-endian, in Fortran order, or interleaved with other fields.
struct Rearranged {
    /// This run has a row for each item of the array.
    run: Run,
    /// How many items a row has.
    items: usize,
    layout: ArrayLayout,
}

impl Rearranged {
    /// Item `index` of every row lies in one stretch. This is the number of that stretch.
    fn stretch(&self, mut index: usize) -> usize {
        self.layout.shape[1..].iter().rev().fold(0, |stretch, &axis| {
            let within = index % axis;
            index /= axis;
            stretch * axis + within
        })
    }

    /// The bytes that hold item `index` of these rows, in Fortran order.
    fn item_span(&self, index: usize, rows: Range<u64>) -> Range<usize> {
        let start = self.stretch(index) as u64 * self.rows();
        self.run.span(start + rows.start..start + rows.end, self.run.row_bytes)
    }

    fn transpose(&self, first: u64, out: &mut [u8], input: &mut Input) -> Result<()> {
        let (run, own_bytes) = (&self.run, self.run.row_bytes);
        let (row_bytes, at_once) =
            (self.items * own_bytes, (input.room() / run.stride_bytes).max(1));
        for (out, first) in out.chunks_mut(at_once * row_bytes).zip((first..).step_by(at_once)) {
            let rows = first..first + (out.len() / row_bytes) as u64;
            for index in 0..self.items {
                let bytes = input.get(&*run.blob, self.item_span(index, rows.clone()))?;
                let pairs = bytes
                    .chunks(run.stride_bytes)
                    .zip(out[index * own_bytes..].chunks_mut(row_bytes));
                match own_bytes {
                    4 => pairs.for_each(|(item, out)| out[..4].copy_from_slice(&item[..4])),
                    8 => pairs.for_each(|(item, out)| out[..8].copy_from_slice(&item[..8])),
                    len => pairs.for_each(|(item, out)| out[..len].copy_from_slice(&item[..len])),
                }
            }
        }
        Ok(())
    }
}

impl Segment for Rearranged {
    fn rows(&self) -> u64 {
        self.layout.shape[0] as u64
    }

    fn blobs(&self) -> Blobs<'_> {
        smallvec![&self.run.blob]
    }

    fn stored_bytes(&self) -> u64 {
        self.run.stored_bytes()
    }

    fn least_room(&self) -> usize {
        self.run.least_room()
    }

    fn decode(
        &self,
        rows: Range<u64>,
        columns: &mut [(usize, &mut [u8])],
        input: &mut Input,
    ) -> Result<()> {
        for (_, out) in columns {
            if self.layout.fortran {
                self.transpose(rows.start, out, input)?;
            } else {
                self.run.read(rows.start * self.items as u64, out, input)?;
            }
            if self.layout.big_endian {
                swap_bytes(self.layout.dtype, out);
            }
        }
        Ok(())
    }

    fn locate(&self, rows: Range<u64>, input: &mut Input, each: &mut Extents) -> Result<()> {
        if self.layout.fortran {
            (0..self.items)
                .for_each(|item| each(&self.run.blob, self.item_span(item, rows.clone())));
            return Ok(());
        }
        let items = self.items as u64;
        self.run.locate(rows.start * items..rows.end * items, input, each)
    }
}
