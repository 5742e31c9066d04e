//! The tasks of a column with colour, erasing or mixing: its images, their means, and its labels.

use gpufeed_kernels::task::{Augmenting, Labelling, MEAN_THREADS};

use super::formula::Formula;
use super::image::{self, PixelWalk};
use super::tables::TableBytes;
use super::task::{FusedPart, FusedTask, Variant, units};
use crate::Result;
use crate::device::cuda::table::divisor;
use crate::transform::{Augment, Image, MixedLabels};

/// With `for_means`, the task that finds the images' mean greys, and otherwise that which makes them.
pub fn task(
    part: &FusedPart,
    (image, augment): (&Image, &Augment),
    (batch_rows, for_means): (usize, bool),
    tables: &mut TableBytes,
) -> Result<FusedTask> {
    let len = if image.channels == 3 { 3 } else { 1 };
    let PixelWalk { pixels, table, formula } =
        image::walk(part, image, [len, 1], batch_rows, tables)?;
    let fills = augment.fills.as_flattened().iter().map(|&value| (value as f32).to_bits());
    let [may_weigh, may_paste] = augment.mixes().map(u32::from);
    let augmenting = Augmenting {
        pixels,
        palette: augment.palette,
        adjustments: augment.adjustments(),
        means: units(part.means),
        erases: (!augment.fills.is_empty()).into(),
        is_noisy: augment.is_noisy().into(),
        fills: tables.words(fills),
        may_weigh,
        may_paste,
    };
    let (job, threads) = match for_means {
        true => ("means", MEAN_THREADS),
        false => ("augment", pixels.threads.get()),
    };
    let kind = if pixels.geometry.resized_from[0] == 0 { "crop" } else { "resize" };
    let by = if len == image.channels { "" } else { "by_" };
    let variant = Variant { walker: format!("{job}_{kind}_{by}{len}"), formula, cells: Vec::new() };
    let threads = divisor(batch_rows.saturating_mul(threads as usize))?.get();
    Ok(FusedTask::new(part, variant, (threads, table), &augmenting))
}

pub fn labels(part: &FusedPart, labels: &MixedLabels, batch_rows: usize) -> Result<FusedTask> {
    let (portion, row_len) = (part.portion, part.portion.output.row_len());
    let threads = divisor(row_len.saturating_mul(batch_rows))?.get();
    let largest = labels.one_hot.as_ref().map(|it| it.largest_code().min(row_len as u64 - 1));
    let labelling = Labelling {
        row_len: divisor(row_len)?,
        reachable: largest.map_or(0, |largest| largest as u32 + 1),
        stored_bytes: portion.input.dtype.size() as u32,
        delivered_bytes: portion.output.dtype.size() as u32,
    };
    let formula = Formula::new(portion, 1);
    let variant = Variant { walker: "labels".into(), formula, cells: Vec::new() };
    Ok(FusedTask::new(part, variant, (threads, 0), &labelling))
}
