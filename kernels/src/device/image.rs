//! The walkers for crops, flips, resizing and changes of layout.
//!
//! A thread takes a delivered pixel. It works out where that comes from once, and then makes all
//! of its channels. Where that is too much work for so few elements, an image is cut into bands of
//! lines, and a thread takes the same place in each band, which share their column's part of it.

use cuda_std::kernel;

use super::axis::{Axis, Shown};
use super::vector::unroll;
use super::work::{Work, at};
use super::{holes, triples};
use crate::task::{Pixels, image_bands};
use crate::{Placement, Taps};

/// What is fixed when a walker is compiled.
#[derive(Clone, Copy)]
pub struct Form {
    /// The channels that are made at once.
    pub len: usize,
    /// Whether a pixel has more than that.
    pub loops: bool,
    pub resizes: bool,
    pub bands: usize,
}

type AxisTaps = ([Shown; 2], f32);

/// Makes `form.len` channels of one pixel, from the stored channel that begins at `plane`.
/// `finish` takes each one's value and lane.
#[inline(always)]
pub unsafe fn make(
    task: &Pixels,
    form: Form,
    plane: u64,
    [rows, columns]: [AxisTaps; 2],
    finish: impl Fn(u64, usize) -> u64,
) -> [u64; 4] {
    let [channel_bytes, y_bytes, x_bytes] = task.stride_bytes;
    let (len, corners) = (form.len, if form.resizes { 4 } else { 1 });
    // In this order, what has to do with the columns is the same in every band.
    let offset = #[inline(always)]
    |side: usize| at(0, columns.0[side % 2].position as u32, x_bytes);
    let (left, across) = (plane + offset(0), offset(1).wrapping_sub(offset(0)));
    let mut fetched = [[0; 4]; 4];
    unroll!(for corner in 0..corners {
        let (y, x) = (rows.0[corner / 2 % 2], columns.0[corner % 2]);
        let from = at(left, y.position as u32, y_bytes).wrapping_add(across * (corner % 2) as u64);
        if y.is_inside & x.is_inside {
            unroll!(for lane in 0..len {
                // SAFETY: a position that is inside lies within the image.
                fetched[lane % 4][corner % 4] =
                    unsafe { holes::load(from + lane as u64 * u64::from(channel_bytes)) };
            });
        }
    });
    let mut made = [0; 4];
    unroll!(for lane in 0..len {
        let [a, b, c, d] = fetched[lane % 4];
        let real = #[inline(always)]
        |stored| f32::from_bits(holes::read(stored) as u32);
        let value = if form.resizes {
            Taps::mix([real(a), real(b), real(c), real(d)], [rows.1, columns.1]).to_bits().into()
        } else {
            holes::read(a)
        };
        made[lane % 4] = finish(value, lane);
    });
    made
}

/// The elements from one delivered pixel to the next, and from one channel to the next.
#[inline(always)]
fn strides(task: &Pixels) -> (u32, u32) {
    let area = task.height * task.width.get();
    if task.geometry.channels_last != 0 { (task.channels, 1) } else { (1, area) }
}

/// The address of the first channel of a row's delivered pixel number `place`.
#[inline(always)]
pub fn first_element(work: &Work, task: &Pixels, row: u32, place: u32) -> u64 {
    let area = task.height * task.width.get();
    at(work.target, row * task.channels * area + place * strides(task).0, task.delivered_bytes)
}

/// Stores `len` channels from `channel` on, of the pixel that is `skipped` after the one at `first`.
///
/// # Safety
/// The image has them, and all threads of the warp that have such a pixel call this.
#[inline(always)]
pub unsafe fn put(
    task: &Pixels,
    first: u64,
    [place, skipped, channel]: [u32; 3],
    made: [u64; 4],
    len: usize,
) {
    let (size, area) = (task.delivered_bytes, task.height * task.width.get());
    let (is_interleaved, (pixel_len, channel_len)) =
        (task.geometry.channels_last != 0, strides(task));
    let to = first + u64::from((skipped * pixel_len + channel * channel_len) * size);
    let last = place | 31;
    let is_whole_warp = (task.is_ragged == 0) | (last < task.band_pixels) & (skipped + last < area);
    // SAFETY: the contract.
    unsafe {
        if len == 3 && is_interleaved & is_whole_warp {
            triples::store(to, place & 31, made, size);
        } else if is_interleaved {
            holes::store(to, made, len);
        } else {
            unroll!(for lane in 0..len {
                let to = to + lane as u64 * u64::from(channel_len * size);
                holes::store(to, [made[lane % 4]; 4], 1);
            });
        }
    }
}

#[inline(always)]
unsafe fn image(form: Form) {
    let Form { len, bands, .. } = form;
    // SAFETY: the host gives this walker a `Pixels`. There is a placement and an image for each row,
    // and only pixels within an image are stored.
    unsafe {
        let (work, task) = Work::begin::<Pixels>();
        let (row, place) = task.threads.div_rem(work.thread);
        let is_ragged = task.is_ragged != 0;
        if (row >= work.rows) | is_ragged & (place >= task.band_pixels) {
            return;
        }
        let (first_y, x) = task.width.div_rem(place);
        let placement = at(work.extras, row, size_of::<Placement>() as u32);
        let down = Axis::<0>::load(&task, placement, form.resizes);
        let columns = Axis::<1>::load(&task, placement, form.resizes).taps(&task, x, 0);

        let stored = at(work.source, row, task.stored_row_bytes);
        let delivered = first_element(&work, &task, row, place);

        let (mut pass, mut channel) = (0, 0);
        loop {
            let plane = at(stored, channel, task.stride_bytes[0]);
            unroll!(for band in 0..bands {
                let (skipped, y) =
                    (band as u32 * task.band_pixels, first_y + band as u32 * task.band_lines);
                if is_ragged & (y >= task.height) {
                    return;
                }
                if band == 0 || task.entries.period.get() != 1 {
                    work.constants(task.entries, skipped + place, pass);
                }
                let made = make(
                    &task,
                    form,
                    plane,
                    [down.taps(&task, first_y, band as u32 * task.band_lines), columns],
                    #[inline(always)]
                    |value, lane| holes::deliver(value, lane, 0),
                );
                put(&task, delivered, [place, skipped, channel], made, len);
            });
            (pass, channel) = (pass + 1, channel + len as u32);
            if !form.loops || channel == task.channels {
                break;
            }
        }
    }
}

macro_rules! entries {
    ($resizes:literal, $is_banded:literal: $($name:ident $len:literal $loops:literal),*) => {$(
        #[kernel]
        pub unsafe fn $name() {
            let bands = const { if $is_banded { image_bands($len) } else { 1 } };
            // SAFETY: the host chooses the walker by its form.
            unsafe { image(Form { len: $len, loops: $loops, resizes: $resizes, bands }) };
        }
    )*};
}

entries!(false, false: crop_1 1 false, crop_2 2 false, crop_3 3 false, crop_4 4 false);
entries!(false, false: crop_by_1 1 true, crop_by_4 4 true);
entries!(true, false: resize_3 3 false, resize_4 4 false, resize_by_1 1 true, resize_by_4 4 true);
entries!(true, true: banded_1 1 false, banded_2 2 false, banded_3 3 false, banded_4 4 false);
