//! The task of a column of images.

use gpufeed_kernels::task::{Pixels, image_bands};

use super::formula::{self, Formula};
use super::tables::{self, TableBytes};
use super::task::{FusedPart, FusedTask, Variant, WARP_THREADS};
use crate::Result;
use crate::device::cuda::table::divisor;
use crate::transform::Image;

/// What every walker of images is given.
pub struct PixelWalk {
    pub pixels: Pixels,
    /// Where the constants begin.
    pub table: u32,
    pub formula: Formula,
}

pub fn task(
    part: &FusedPart,
    image: &Image,
    batch_rows: usize,
    tables: &mut TableBytes,
) -> Result<FusedTask> {
    let &Image { channels, channels_last, .. } = image;
    // A thread makes up to four channels at once, and loops over any more.
    let (len, by) = match channels {
        ..=4 => (channels, ""),
        _ if channels.is_multiple_of(4) => (4, "by_"),
        _ => (1, "by_"),
    };
    // A thread for each pixel is the rule. These resizes would spend most of it on finding taps.
    let is_costly =
        channels < 3 || channels == 3 && channels_last || image.is_moved.contains(&true);
    let (kind, bands) = match image.geometry().resized_from[0] {
        0 => ("crop", 1),
        _ if is_costly && channels <= 4 => ("banded", image_bands(channels)),
        _ => ("resize", 1),
    };
    let PixelWalk { pixels, table, formula } = walk(part, image, [len, bands], batch_rows, tables)?;
    let variant = Variant { walker: format!("{kind}_{by}{len}"), formula, cells: Vec::new() };
    let threads = divisor(pixels.threads.get() as usize * batch_rows)?.get();
    Ok(FusedTask::new(part, variant, (threads, table), &pixels))
}

/// Describes the work of a walker that makes `len` channels at once, in each of `bands` bands.
pub fn walk(
    part: &FusedPart,
    image: &Image,
    [len, bands]: [usize; 2],
    batch_rows: usize,
    tables: &mut TableBytes,
) -> Result<PixelWalk> {
    let (portion, &Image { channels, size: [height, width], channels_last, .. }) =
        (part.portion, image);
    divisor(portion.output.row_len().saturating_mul(batch_rows))?;
    let area = height * width;

    // The arithmetic counts in elements, and the walker in pixels.
    let arithmetic = formula::arithmetic(portion);
    let varying = arithmetic.filter(|it| it.len > 1);
    let [repeat, period] = match varying {
        None => [1, 1],
        Some(it) if !channels_last => [it.repeat, it.len.min(area.div_ceil(it.repeat))],
        Some(it) if it.repeat == 1 => [1, it.len / channels],
        Some(it) => [it.repeat / channels, it.len],
    };
    let (table, lanes) = (tables.next(), if varying.is_some() { len } else { 1 });
    if let Some(arithmetic) = arithmetic {
        for first in (0..channels).step_by(len) {
            for pixel in (0..period).map(|entry| entry * repeat) {
                let element = |channel| match channels_last {
                    true => pixel * channels + channel,
                    false => channel * area + pixel,
                };
                tables.entry(arithmetic, (first..first + lanes).map(element));
            }
        }
    }

    let geometry = image.geometry();
    let band_lines = height.div_ceil(bands);
    let threads = (band_lines * width).next_multiple_of(WARP_THREADS);
    let pixels = Pixels {
        geometry,
        threads: divisor(threads)?,
        height: height as u32,
        width: divisor(width)?,
        band_lines: band_lines as u32,
        band_pixels: (band_lines * width) as u32,
        is_ragged: (threads * bands != area).into(),
        channels: channels as u32,
        is_moved: image.is_moved.map(u32::from),
        is_padded: image.is_padded.map(u32::from),
        stored_row_bytes: portion.input.row_bytes() as u32,
        stride_bytes: geometry.strides.map(|stride| stride * portion.input.dtype.size() as u32),
        delivered_bytes: portion.output.dtype.size() as u32,
        entries: tables::entries(arithmetic, lanes, [repeat, period])?,
    };
    Ok(PixelWalk { pixels, table, formula: Formula::new(portion, lanes) })
}
