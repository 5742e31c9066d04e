//! Colour and erasing on the CPU. An image becomes `f32`, and each step is a vector loop over it.

use std::array;

use gpufeed_kernels::augment::{Adjustment, Area, Choices, Palette, Shading, noise};

use super::arithmetic::{Constants, TILE};
use crate::system::{vectorised, widely_vectorised};
use crate::transform::{Arithmetic, Augment, Image};

pub struct Painter {
    augment: Augment,
    channels: usize,
    /// Whether the channels come last in the delivered image.
    channels_last: bool,
    constants: Constants<f32>,
}

impl Painter {
    pub fn new(image: &Image, augment: &Augment, arithmetic: &Arithmetic) -> Self {
        Self {
            augment: augment.clone(),
            channels: image.channels,
            channels_last: image.channels_last && image.channels > 1,
            constants: Constants::new(arithmetic),
        }
    }

    /// Whether [`Self::paint`] wants a plane for each channel, though it delivers channels last.
    pub fn interleaves(&self) -> bool {
        self.channels_last && self.augment.adjustments() != 0
    }

    /// Does all but the mixing to `image`, with the random choices that come from `key`. `fetch`
    /// writes its moved pixels, to `planes` if this interleaves.
    pub fn paint<E>(
        &self,
        key: u64,
        [image, planes]: [&mut [f32]; 2],
        fetch: impl FnOnce(&mut [f32]) -> Result<(), E>,
    ) -> Result<(), E> {
        let choices = self.augment.odds.draw(key);
        let fetched = if self.interleaves() { &mut *planes } else { &mut *image };
        fetch(fetched)?;
        match self.channels {
            _ if choices.shading.steps == 0 => {}
            1 => shade::<1>(self.augment.palette, choices.shading, fetched),
            _ => shade::<3>(self.augment.palette, choices.shading, fetched),
        }
        if self.interleaves() {
            interleave(planes, image);
        }
        self.constants.apply(0, image);
        self.erase(&choices, image);
        Ok(())
    }

    /// The stretches of a delivered image that hold an area: each one's start and length.
    pub fn stretches(&self, area: Area) -> impl Iterator<Item = (usize, usize)> + use<> {
        let [height, width] = self.augment.odds.size.map(|side| side as usize);
        let (planes, lanes) =
            if self.channels_last { (1, self.channels) } else { (self.channels, 1) };
        let lines = move |plane| {
            (area.top..area.top + area.height).map(move |y| plane * height + y as usize)
        };
        let stretch =
            move |line| ((line * width + area.left as usize) * lanes, area.width as usize * lanes);
        (0..planes).flat_map(lines).map(stretch)
    }

    fn erase(&self, choices: &Choices, image: &mut [f32]) {
        let (area, is_noisy) = (image.len() / self.channels, self.augment.is_noisy());
        for (start, len) in self.stretches(choices.erased) {
            let (channels, pixel, lanes) = match self.channels_last {
                true => (0..self.channels, start / self.channels, self.channels),
                false => (start / area..start / area + 1, start % area, 1),
            };
            for (lane, channel) in channels.enumerate() {
                let [base, gain] = self.augment.fills[channel].map(|value| value as f32);
                let (stretch, first) = (&mut image[start..][..len], channel * area + pixel);
                let value = |at: usize| base + gain * noise(choices.noise_key, (first + at) as u32);
                match (is_noisy, lanes) {
                    (false, 1) => stretch.fill(base),
                    (true, 1) => widely_vectorised(
                        #[inline(always)]
                        || stretch.iter_mut().enumerate().for_each(|(at, it)| *it = value(at)),
                    ),
                    _ => {
                        for (at, pixel) in stretch.chunks_exact_mut(lanes).enumerate() {
                            pixel[lane] = if is_noisy { value(at) } else { base };
                        }
                    }
                }
            }
        }
    }
}

/// Takes `N` planes through their steps: in one pass up to the contrast, and in one from it on.
fn shade<const N: usize>(palette: Palette, mut shading: Shading, planes: &mut [f32]) {
    let (area, mut mean) = (planes.len() / N, None);
    while shading.steps != 0 {
        let (mut sum, mut left) = (0, shading);
        for start in (0..area).step_by(TILE) {
            let mut each = planes.chunks_exact_mut(area);
            let mut tile: [_; N] = array::from_fn(|_| {
                &mut each.next().expect("N planes")[start..area.min(start + TILE)]
            });
            left = shading;
            while left.steps != 0 && (mean.is_some() || !Adjustment::Contrast.begins(left.steps)) {
                adjust(palette, left, mean.unwrap_or(0.0), &mut tile);
                left.steps >>= Adjustment::BITS;
            }
            if left.steps != 0 {
                sum += tally(palette, &tile);
            }
        }
        (shading, mean) = (left, Some(palette.mean(sum, area as u32)));
    }
}

/// Applies the first of the shading's steps. Each kind of step has a loop of its own, in which
/// nothing is left to decide.
fn adjust<const N: usize>(
    palette: Palette,
    shading: Shading,
    mean: f32,
    tile: &mut [&mut [f32]; N],
) {
    macro_rules! loops {
        ($($step:ident $flag:ident),*) => {$(
            if Adjustment::$step.begins(shading.steps) {
                loops!($step $flag 0);
                loops!($step $flag 1);
            }
        )*};
        ($step:ident $flag:ident $is_whole:literal) => {
            if palette.$flag == $is_whole {
                return vectorised(#[inline(always)] || {
                    let palette = Palette { $flag: $is_whole, ..palette };
                    let shading = Shading { steps: Adjustment::$step as u32, ..shading };
                    change(tile, #[inline(always)] |pixel| palette.adjust(shading, mean, pixel));
                });
            }
        };
    }
    loops!(Brightness jitter_is_whole, Contrast jitter_is_whole, Saturation jitter_is_whole);
    loops!(Hue jitter_is_whole, Greyscale grey_is_whole);
}

#[inline(always)]
fn change<const N: usize>(tile: &mut [&mut [f32]; N], change: impl Fn([f32; N]) -> [f32; N]) {
    match &mut tile[..] {
        [red, green, blue] => {
            for ((red, green), blue) in red.iter_mut().zip(&mut **green).zip(&mut **blue) {
                let pixel = change(pixel([*red, *green, *blue]));
                (*red, *green, *blue) = (pixel[0], pixel[1 % N], pixel[2 % N]);
            }
        }
        grey => grey[0].iter_mut().for_each(|grey| *grey = change([*grey; N])[0]),
    }
}

#[inline(always)]
fn pixel<const N: usize>(channels: [f32; 3]) -> [f32; N] {
    *channels.first_chunk().expect("a pixel has at most three channels")
}

fn tally<const N: usize>(palette: Palette, tile: &[&mut [f32]; N]) -> i64 {
    let mut sum = 0;
    vectorised(
        #[inline(always)]
        || {
            let pixels = tile[0].iter().zip(&*tile[1 % N]).zip(&*tile[2 % N]);
            // Summed in halves, a tile's tallies fit 32 bits, of which a vector has twice as many.
            let (mut high, mut low) = (0, 0);
            for ((&red, &green), &blue) in pixels {
                let tally = palette.tally::<N>(pixel([red, green, blue]));
                (high, low) = (high + (tally >> 16), low + (tally & 0xffff));
            }
            sum = (i64::from(high) << 16) + i64::from(low);
        },
    );
    sum
}

fn interleave(planes: &[f32], image: &mut [f32]) {
    let (red, rest) = planes.split_at(planes.len() / 3);
    let (green, blue) = rest.split_at(red.len());
    vectorised(
        #[inline(always)]
        || {
            let pixels = red.iter().zip(green).zip(blue);
            for (out, ((&red, &green), &blue)) in image.as_chunks_mut().0.iter_mut().zip(pixels) {
                *out = [red, green, blue];
            }
        },
    );
}
