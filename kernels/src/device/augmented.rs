//! The walkers for images with colour, erasing or mixing, and for their mean greys.
//!
//! As in `image`, a thread takes a delivered pixel. A warp's pixels are of one image, so its threads
//! take the same turns, but at the edge of a rectangle.

use cuda_std::kernel;

use super::axis::Axis;
use super::image::{self, Form};
use super::vector::{self, Vector, unroll};
use super::work::{Work, at};
use super::{block, holes};
use crate::augment::{Adjustment, BLEND_BYTES, Blend, Choices, RowChoices, noise};
use crate::task::{Augmenting, MEAN_THREADS, STAGED_UNIT, TABLE_UNIT};

/// One image of the batch.
struct Source {
    stored: u64,
    down: Axis<0>,
    across: Axis<1>,
    choices: Choices,
    /// The address of its mean grey.
    mean: u64,
}

impl Source {
    /// # Safety
    /// The row is one of the batch's.
    #[inline(always)]
    unsafe fn new(work: &Work, task: &Augmenting, form: Form, row: u32) -> Self {
        let own = at(work.extras + BLEND_BYTES as u64, row, size_of::<RowChoices>() as u32);
        let means = at(holes::scratch(), task.means, STAGED_UNIT as u32);
        // SAFETY: each row has a placement, and then choices, which are plain numbers.
        unsafe {
            Self {
                stored: at(work.source, row, task.pixels.stored_row_bytes),
                down: Axis::load(&task.pixels, own, form.resizes),
                across: Axis::load(&task.pixels, own, form.resizes),
                choices: vector::load(own + core::mem::offset_of!(RowChoices, choices) as u64),
                mean: at(means, row, size_of::<f32>() as u32),
            }
        }
    }

    /// `N` channels of a pixel from `channel` on, after its crops, flips and resize.
    ///
    /// # Safety
    /// The delivered image has that pixel and those channels.
    #[inline(always)]
    unsafe fn fetch<const N: usize>(
        &self,
        task: &Augmenting,
        form: Form,
        [channel, y, x]: [u32; 3],
    ) -> [f32; N] {
        let pixels = &task.pixels;
        let plane = at(self.stored, channel, pixels.stride_bytes[0]);
        let taps = [self.down.taps(pixels, y, 0), self.across.taps(pixels, x, 0)];
        // SAFETY: the contract.
        let made = unsafe {
            image::make(
                pixels,
                form,
                plane,
                taps,
                #[inline(always)]
                |value, _| value,
            )
        };
        let mut pixel = [0.0; N];
        unroll!(for lane in 0..N {
            pixel[lane % N] = f32::from_bits(made[lane % 4] as u32);
        });
        pixel
    }

    /// The same, after its colour, its arithmetic and erasing too.
    ///
    /// # Safety
    /// As for [`Self::fetch`]. The constants are loaded, and the means' launch has ended.
    #[inline(always)]
    unsafe fn paint<const N: usize>(
        &self,
        (work, task): (&Work, &Augmenting),
        form: Form,
        place @ [channel, y, x]: [u32; 3],
    ) -> [f32; N] {
        let Choices { erased, mut shading, noise_key, .. } = self.choices;
        let mut pixel = [0.0; N];
        // SAFETY: the contract, and a column that erases has a fill for each channel.
        unsafe {
            if (task.erases != 0) & erased.contains(y, x) {
                let fills = at(work.tables, task.fills, TABLE_UNIT as u32);
                unroll!(for lane in 0..N {
                    let channel = channel + lane as u32;
                    let [base, gain, ..] = Vector::load(at(fills, channel, 8), 8).0;
                    pixel[lane % N] = f32::from_bits(base);
                    if task.is_noisy != 0 {
                        let index =
                            (channel * task.pixels.height + y) * task.pixels.width.get() + x;
                        pixel[lane % N] += f32::from_bits(gain) * noise(noise_key, index);
                    }
                });
                return pixel;
            }
            pixel = self.fetch(task, form, place);
            if !form.loops && task.adjustments != 0 {
                let has_mean = Adjustment::Contrast.is_among(task.adjustments);
                let mean = if has_mean { Vector::load(self.mean, 4).0[0] } else { 0 };
                while shading.steps != 0 {
                    pixel = task.palette.adjust(shading, f32::from_bits(mean), pixel);
                    shading.steps >>= Adjustment::BITS;
                }
            }
            unroll!(for lane in 0..N {
                pixel[lane % N] = holes::compute(pixel[lane % N].to_bits().into(), lane);
            });
        }
        pixel
    }
}

#[inline(always)]
unsafe fn augmented<const N: usize>(form: Form) {
    // SAFETY: the host gives this walker an `Augmenting`. A column that mixes has a blend, both of
    // a pair are rows of the batch, and only pixels within an image are stored.
    unsafe {
        let (work, task) = Work::begin::<Augmenting>();
        let pixels = &task.pixels;
        let (row, place) = pixels.threads.div_rem(work.thread);
        if (row >= work.rows) | (pixels.is_ragged != 0) & (place >= pixels.band_pixels) {
            return;
        }
        let (y, x) = pixels.width.div_rem(place);
        let [may_weigh, may_paste] = [task.may_weigh != 0, task.may_paste != 0];
        let blend =
            if may_weigh | may_paste { vector::load(work.extras) } else { Blend::default() };
        let neighbour = Blend::neighbour(row, work.rows);
        let shown = if may_paste & blend.pasted.contains(y, x) { neighbour } else { row };

        let (mut pass, mut channel) = (0, 0);
        loop {
            work.constants(pixels.entries, place, pass);
            let (mut pixel, mut is_second) = ([0.0; N], false);
            // As a loop, MixUp's two images share their code.
            loop {
                let source =
                    Source::new(&work, &task, form, if is_second { neighbour } else { shown });
                let next = source.paint::<N>((&work, &task), form, [channel, y, x]);
                unroll!(for lane in 0..N {
                    let (own, next) = (&mut pixel[lane % N], next[lane % N]);
                    *own = if is_second { blend.weigh(*own, next) } else { next };
                });
                if !may_weigh | (blend.weighs_pixels == 0) | is_second {
                    break;
                }
                is_second = true;
            }
            let mut made = [0; 4];
            unroll!(for lane in 0..N {
                made[lane % 4] = holes::round(pixel[lane % N]);
            });
            let first = image::first_element(&work, pixels, row, place);
            image::put(pixels, first, [place, 0, channel], made, N);
            (pass, channel) = (pass + 1, channel + N as u32);
            if !form.loops || channel == pixels.channels {
                break;
            }
        }
    }
}

/// A block sums one image's greys, as they are where its contrast comes.
#[inline(always)]
unsafe fn means<const N: usize>(form: Form) {
    // SAFETY: the host gives this walker an `Augmenting`, and a block of `MEAN_THREADS` for each
    // row, so all of a block's threads reach the sum or none does. Each row has room for a mean.
    unsafe {
        let (work, task) = Work::begin::<Augmenting>();
        let (row, thread) = (work.thread / MEAN_THREADS, work.thread % MEAN_THREADS);
        if row >= work.rows {
            return;
        }
        let (source, area) = (Source::new(&work, &task, form, row), task.pixels.band_pixels);
        let has_contrast = Adjustment::Contrast.is_among(source.choices.shading.steps);
        let (mut sum, mut place) = (0, if has_contrast { thread } else { area });
        while place < area {
            let (y, x) = task.pixels.width.div_rem(place);
            let mut pixel = source.fetch::<N>(&task, form, [0, y, x]);
            let mut shading = source.choices.shading;
            while !Adjustment::Contrast.begins(shading.steps) {
                pixel = task.palette.adjust(shading, 0.0, pixel);
                shading.steps >>= Adjustment::BITS;
            }
            (sum, place) = (sum + i64::from(task.palette.tally(pixel)), place + MEAN_THREADS);
        }
        let sum = block::sum(sum, thread);
        if thread == 0 {
            Vector([task.palette.mean(sum, area).to_bits(); 4]).store(source.mean, 4);
        }
    }
}

macro_rules! entries {
    ($walk:ident, $resizes:literal: $($name:ident $len:literal $loops:literal),*) => {$(
        #[kernel]
        pub unsafe fn $name() {
            // SAFETY: the host chooses the walker by its form.
            unsafe { $walk::<$len>(Form { len: $len, loops: $loops, resizes: $resizes, bands: 1 }) };
        }
    )*};
}

entries!(augmented, false: augment_crop_1 1 false, augment_crop_3 3 false, augment_crop_by_1 1 true);
entries!(augmented, true: augment_resize_1 1 false, augment_resize_3 3 false, augment_resize_by_1 1 true);
entries!(means, false: means_crop_1 1 false, means_crop_3 3 false);
entries!(means, true: means_resize_1 1 false, means_resize_3 3 false);
