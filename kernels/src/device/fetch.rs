//! Fills a slot from resident rows, with the bytes that the host would have sent.

use cuda_std::{kernel, thread};

use crate::Placement;
use crate::augment::{BLEND_BYTES, Blend, RowChoices};
use crate::fetch::{AugmentedColumn, Drawing, ImageColumn, StoredColumn, THREAD_UNITS, THREADS};
use crate::order::{PlainMove, derive, place};

/// A thread for each row writes its number, also to `index` unless that is null, and its placements.
#[kernel]
pub unsafe fn draw_rows(
    drawing: Drawing,
    numbers: *mut u64,
    index: *mut u64,
    slot: *mut u8,
    images: *const ImageColumn,
    image_count: u32,
    moves: *const PlainMove,
) {
    // SAFETY: the host's contract is the same.
    unsafe { draw(&drawing, [numbers, index], slot, (images, image_count), moves) };
}

/// The same, and the choices of colour, erasing and mixing, whose code most loaders need not load.
#[kernel]
pub unsafe fn draw_augmented_rows(
    drawing: Drawing,
    numbers: *mut u64,
    index: *mut u64,
    slot: *mut u8,
    images: *const ImageColumn,
    image_count: u32,
    moves: *const PlainMove,
    columns: *const AugmentedColumn,
    column_count: u32,
) {
    // SAFETY: as for `draw`. Each of these columns has room for a blend, and one of images for each
    // row's choices too.
    unsafe {
        let drawn = draw(&drawing, [numbers, index], slot, (images, image_count), moves);
        let Some((at, key)) = drawn else { return };
        for column in 0..column_count as usize {
            let AugmentedColumn { image, odds, mix } = &*columns.add(column);
            let extras = slot.add(image.offset as usize);
            if at == 0 && mix.alphas[0] + mix.alphas[1] > 0.0 {
                extras.cast::<Blend>().write(mix.draw(key));
            }
            if image.size[0] > 0 {
                let own =
                    RowChoices { placement: placed(image, moves, key), choices: odds.draw(key) };
                extras.add(BLEND_BYTES).cast::<RowChoices>().add(at).write(own);
            }
        }
    }
}

/// Gives this thread's place in the batch and its row's key, if it has a row.
///
/// # Safety
/// The outputs have room for each row of a batch, and the tables have the stated lengths.
#[inline(always)]
unsafe fn draw(
    drawing: &Drawing,
    [numbers, index]: [*mut u64; 2],
    slot: *mut u8,
    (images, image_count): (*const ImageColumn, u32),
    moves: *const PlainMove,
) -> Option<(usize, u64)> {
    let at = thread::index_1d() as usize;
    if at as u64 >= drawing.rows {
        return None;
    }
    let number = drawing.order.row(drawing.first + at as u64 * drawing.stride);
    let key = derive(drawing.epoch_key, number);
    // SAFETY: the contract.
    unsafe {
        numbers.add(at).write(number);
        if !index.is_null() {
            index.add(at).write(number);
        }
        for image in 0..image_count as usize {
            let image = images.add(image).read();
            let placement = placed(&image, moves, key);
            slot.add(image.offset as usize).cast::<Placement>().add(at).write(placement);
        }
    }
    Some((at, key))
}

#[inline(always)]
unsafe fn placed(image: &ImageColumn, moves: *const PlainMove, key: u64) -> Placement {
    let [first, end] = image.moves;
    // SAFETY: the caller passes the list that has the image's moves.
    place(image.size, (first..end).map(|number| unsafe { moves.add(number as usize).read() }), key)
}

/// Each block copies a stretch of one column of the batch.
#[kernel]
pub unsafe fn fetch_rows(
    resident: *const u8,
    numbers: *const u64,
    slot: *mut u8,
    rows: u32,
    columns: *const StoredColumn,
    column_count: u32,
) {
    let block = thread::block_idx_x();
    let (mut low, mut high) = (0, column_count);
    // SAFETY: the table has the stated length, and its first column begins at block 0. Its offsets
    // are multiples of 256, and the numbers are those of resident rows.
    unsafe {
        while high - low > 1 {
            let middle = (low + high) / 2;
            let is_reached = (*columns.add(middle as usize)).first_block <= block;
            (low, high) = if is_reached { (middle, high) } else { (low, middle) };
        }
        let column = columns.add(low as usize).read();
        let first = (block - column.first_block) * THREADS * THREAD_UNITS + thread::thread_idx_x();
        let (from, to) = (resident.add(column.source as usize), slot.add(column.offset as usize));
        let stretch = Stretch { column, numbers, first, end: rows * column.row_units };
        if first >= stretch.end {
        } else if column.unit_bytes > 8 {
            stretch.copy::<u128>(from.cast(), to.cast());
        } else if column.unit_bytes > 4 {
            stretch.copy::<u64>(from.cast(), to.cast());
        } else if column.unit_bytes > 2 {
            stretch.copy::<u32>(from.cast(), to.cast());
        } else if column.unit_bytes > 1 {
            stretch.copy::<u16>(from.cast(), to.cast());
        } else {
            stretch.copy(from, to);
        }
    }
}

/// A thread's units: `first`, which is before `end`, and those a block's width apart.
struct Stretch {
    column: StoredColumn,
    numbers: *const u64,
    first: u32,
    end: u32,
}

impl Stretch {
    #[inline(always)]
    unsafe fn copy<T: Copy>(&self, from: *const T, to: *mut T) {
        macro_rules! each {
            ($($turn:literal),*) => {{
                // SAFETY: the caller answers for the column, and units past its end are left alone.
                let units: [T; THREAD_UNITS as usize] = unsafe { [$(self.load(from, $turn)),*] };
                $(if self.first + $turn * THREADS < self.end {
                    // SAFETY: as above.
                    unsafe { to.add((self.first + $turn * THREADS) as usize).write(units[$turn]) };
                })*
            }};
        }
        each!(0, 1, 2, 3)
    }

    /// Past the end it gives the last unit, so that no branch comes between the loads.
    #[inline(always)]
    unsafe fn load<T>(&self, from: *const T, turn: u32) -> T {
        let unit = (self.first + turn * THREADS).min(self.end - 1);
        let (row, within) = self.column.divisor.div_rem(unit);
        // SAFETY: the row is one of the batch's, and its number that of a resident row.
        unsafe {
            let number = self.numbers.add(row as usize).read() as usize;
            from.add(number * self.column.row_units as usize + within as usize).read()
        }
    }
}
