//! A dataset's stored rows in device memory, and the two launches that fill a slot from them.

use std::borrow::Cow;
use std::sync::Arc;

use cust::sys::CUdeviceptr;
use gpufeed_kernels::fetch::{
    AugmentedColumn, Drawing, ImageColumn, StoredColumn, THREAD_UNITS, THREADS,
};

use super::context::{Current, call};
use super::kernel::argument;
use super::memory::DeviceMemory;
use super::module::Function;
use super::stream::StreamRef;
use super::{Gpu, table};
use crate::Result;
use crate::device::Residence;
use crate::transform::{
    Operation, Portion, Recipe, ResidentLayout, SlotLayout, padded_bytes, portions,
};

/// The rows outlive a loader's threads and slots, which a checkpoint with another order replaces.
pub struct ResidentRows {
    memory: DeviceMemory,
    /// There is a part for each stored column, in their order, and then one for any index column.
    parts: Vec<Portion>,
    offsets: Vec<u64>,
    gpu: Arc<Gpu>,
}

impl ResidentRows {
    pub fn new(gpu: &Arc<Gpu>, recipes: &[Recipe], layout: ResidentLayout) -> Result<Self> {
        let parts = portions(recipes).into_iter().map(|(_, part)| part.clone()).collect();
        let memory = DeviceMemory::new(&gpu.context, layout.bytes as usize)?;
        Ok(Self { memory, parts, offsets: layout.offsets, gpu: Arc::clone(gpu) })
    }
}

impl Residence for ResidentRows {
    fn keep(&self, column: usize, numbers: &[u64], bytes: &[u8]) -> Result<()> {
        let part = &self.parts[column];
        let (sent_bytes, rows) = (part.sent_bytes(), bytes.chunks_exact(part.input.row_bytes()));
        part.check(rows.clone(), numbers)?;
        let Some(offset) = self.offsets.get(column) else { return Ok(()) };
        let target = self.memory.address + offset + numbers[0] * sent_bytes as u64;
        let sent: Cow<[u8]> = match part.follows {
            Some(_) => rows.flat_map(|row| &row[row.len() - sent_bytes..]).copied().collect(),
            None => bytes.into(),
        };
        let (current, stream) = (self.gpu.context.enter()?, *self.gpu.copy);
        // The driver pins ordinary memory a piece at a time, which suits a copy that is made once.
        // SAFETY: the rows are the dataset's, so they lie within the column. No kernel reads them
        // yet, and the next line waits for the copy.
        unsafe {
            call!(cuMemcpyHtoDAsync_v2(target, sent.as_ptr().cast(), sent.len(), stream.raw()))?
        };
        stream.synchronize(&current)
    }
}

/// Fills slots from the resident rows. All of its launches go on one stream, so one list of row
/// numbers serves every slot.
pub struct Drawer {
    draw: Arc<Function>,
    copy: Arc<Function>,
    numbers: DeviceMemory,
    /// Where the index goes in a slot.
    index: Option<u64>,
    /// The tables of stored columns, of images, of augmented columns and of the images' moves, and
    /// the lengths of the first three.
    tables: [Option<DeviceMemory>; 4],
    counts: [u32; 3],
    blocks: u32,
    rows: Arc<ResidentRows>,
}

impl Drawer {
    pub fn new(rows: &Arc<ResidentRows>, layout: &SlotLayout) -> Result<Self> {
        let (mut columns, mut blocks) = (vec![], 0);
        for ((part, &source), place) in rows.parts.iter().zip(&rows.offsets).zip(&layout.places) {
            let unit_bytes = 1 << part.sent_bytes().trailing_zeros().min(4);
            let row_units = part.sent_bytes() / unit_bytes;
            let units = row_units.saturating_mul(layout.batch_rows);
            table::divisor(units)?;
            columns.push(StoredColumn {
                source,
                offset: place.rows,
                unit_bytes: unit_bytes as u32,
                row_units: row_units as u32,
                divisor: table::divisor(row_units)?,
                first_block: blocks,
            });
            blocks += (units as u32).div_ceil(THREADS * THREAD_UNITS);
        }
        let (mut images, mut augmented, mut moves) = (vec![], vec![], vec![]);
        for (part, place) in rows.parts.iter().zip(&layout.places) {
            let (first, mut size) = (moves.len() as u32, [0; 2]);
            if let Operation::Image(image, _) = &part.first().operation {
                moves.extend(image.plain_moves());
                size = image.stored_sides();
            }
            let image =
                ImageColumn { offset: place.placements, size, moves: [first, moves.len() as u32] };
            match (part.augment().map(|augment| augment.odds), part.mix().copied()) {
                (None, None) => images.extend((size[0] > 0).then_some(image)),
                (odds, mix) => augmented.push(AugmentedColumn {
                    image,
                    odds: odds.unwrap_or_default(),
                    mix: mix.unwrap_or_default(),
                }),
            }
        }
        let gpu = &rows.gpu;
        let number_bytes = padded_bytes(size_of::<u64>(), layout.batch_rows as u64);
        Ok(Self {
            draw: gpu.kernel(if augmented.is_empty() {
                "draw_rows"
            } else {
                "draw_augmented_rows"
            })?,
            copy: gpu.kernel("fetch_rows")?,
            numbers: DeviceMemory::new(&gpu.context, number_bytes as usize)?,
            index: layout.places.get(columns.len()).map(|place| place.rows),
            tables: [
                table::upload(gpu, &columns)?,
                table::upload(gpu, &images)?,
                table::upload(gpu, &augmented)?,
                table::upload(gpu, &moves)?,
            ],
            counts: [columns.len(), images.len(), augmented.len()].map(|len| len as u32),
            blocks,
            rows: Arc::clone(rows),
        })
    }

    /// If the host gives the rows' numbers in `own`, the first launch only makes their random choices.
    ///
    /// # Safety
    /// All rows have been kept, and `drawing` or `own` is a batch of them. `slot` has the layout's size.
    /// It, `own` and this stay as they are until the work is done. Calls take turns, on one stream.
    pub unsafe fn launch(
        &self,
        current: &Current,
        drawing: &Drawing,
        own: &[u64],
        slot: CUdeviceptr,
        stream: StreamRef,
    ) -> Result<()> {
        let [columns, images, augmented, moves] =
            self.tables.each_ref().map(|table| table.as_ref().map_or(0, |table| table.address));
        let (numbers, index) = (self.numbers.address, self.index.map_or(0, |at| slot + at));
        let (rows, [column_count, image_count, augmented_count]) =
            (drawing.rows as u32, self.counts);
        let draw = &mut [
            argument(drawing),
            argument(&numbers),
            argument(&index),
            argument(&slot),
            argument(&images),
            argument(&image_count),
            argument(&moves),
            argument(&augmented),
            argument(&augmented_count),
        ];
        let draw = &mut draw[..if augmented_count == 0 { 7 } else { 9 }];
        let copy = &mut [
            argument(&self.rows.memory.address),
            argument(&numbers),
            argument(&slot),
            argument(&rows),
            argument(&columns),
            argument(&column_count),
        ];
        // SAFETY: these are the kernels' parameters, and the caller answers for the rest.
        unsafe {
            self.draw.launch(current, rows.div_ceil(THREADS), THREADS, draw, stream)?;
            for target in [numbers, index].into_iter().filter(|&it| it > 0 && !own.is_empty()) {
                let (from, bytes) = (own.as_ptr().cast(), size_of_val(own));
                call!(cuMemcpyHtoDAsync_v2(target, from, bytes, stream.raw()))?;
            }
            self.copy.launch(current, self.blocks, THREADS, copy, stream)
        }
    }
}
