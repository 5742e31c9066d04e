//! `--kernels`: each kind of kernel alone, against the GPU's own copy.

use std::time::Duration;

use anyhow::{Context, Result};
use gpufeed::internal::overlap::{Mode, copy_rates};
use gpufeed::{DType, Dataset, Device, Field, Loader, OutOfRange, Transform as T};
use serde_json::json;

use super::pass::{Length, Pass};
use super::{Args, describe_device, is_simulated};
use crate::output::{Output, labelled, size};

/// A batch has this many bytes for each of `--sample-rows`. At the default, a batch is several
/// times the size of any GPU's cache.
const DELIVERED_BYTES: usize = 4096;

fn cases() -> Vec<(&'static str, Field, Vec<T>)> {
    use DType::{Bf16, F16, F32, I32, I64, U8, U16};
    let column = |dtype, shape: &[usize]| Field::new("x", dtype, shape);
    let (features, channels) =
        (|| T::normalize(vec![0.5; 500], 2.0), || T::normalize_along(0, [0.5; 3], 2.0));
    let (planar, interleaved, table) =
        (column(U8, &[3, 224, 224]), column(U8, &[256, 256, 3]), column(F32, &[500]));
    vec![
        ("normalise uint8 to float32", planar.clone(), vec![channels()]),
        ("normalise uint8 to float16", planar.clone(), vec![channels(), T::cast(F16)]),
        ("normalise float32 by feature", table.clone(), vec![features()]),
        ("cast float32 to bfloat16", table.clone(), vec![T::cast(Bf16)]),
        (
            "fill, clip, log1p, normalise",
            table,
            vec![T::fill_nan(0.0), T::clip(0.0, 9.0), T::log1p(), features()],
        ),
        ("widen uint16 to int64", column(U16, &[1024]), vec![T::cast(I64)]),
        ("one-hot", column(I32, &[8]), vec![T::one_hot(100, OutOfRange::Error)]),
        (
            "crop, flip, normalise",
            planar,
            vec![T::random_crop([224; 2], 8), T::random_horizontal_flip(0.5), channels()],
        ),
        (
            "resize, HWC to CHW, normalise",
            interleaved,
            vec![T::resize([224; 2]), T::channels_first(), channels()],
        ),
    ]
}

pub fn run(args: &Args, output: Output) -> Result<()> {
    let device =
        if args.loader.device == Device::Auto { Device::Cuda(0) } else { args.loader.device };
    let bytes = args.sample_rows as usize * DELIVERED_BYTES;
    let plain = copy_rates(device, bytes)?
        .context("--kernels times a GPU's kernels; leave --device cpu out")?;
    let (mut results, mut text, mut used) = (Vec::new(), String::new(), None);
    for (name, field, chain) in cases() {
        let builder = |rows: usize| -> Result<_> {
            let data = Dataset::from_bytes(
                field.clone(),
                [1, 0, 0, 0].repeat(rows * field.row_bytes() / 4),
            )?;
            Ok(Loader::builder(&data, rows).transform("x", chain.clone()).device(device))
        };
        let rows = bytes.div_ceil(builder(1)?.plan()?.columns[0].delivered.row_bytes());
        let pass = Pass::run(
            builder(rows)?,
            Mode::SerialPinned,
            Duration::ZERO,
            Length { epochs: args.epochs.or(Some(8)), ..Length::default() },
        )?;
        let rate = pass
            .kernel_bytes_per_second()
            .context("too few batches to time a kernel; give --epochs 4 or more")?;
        let share = rate / (2.0 * plain.device);
        text += &format!("{name:<32}{:>11}/s{:>6.0}%\n", size(rate as u64), 100.0 * share);
        results.push(json!({ "kernel": name, "bytes_per_second": rate, "share": share }));
        used = Some(pass.report.device);
    }
    let used = used.context("there are no kernels to time")?;
    let document = json!({ "device": used.device, "simulated": is_simulated(&used), "plain_copy_bytes_per_second": plain, "kernels": results });
    let reference = format!(
        "a device copy reads and writes {}/s; each kernel's target is 80% of that",
        size(2 * plain.device as u64)
    );
    output.result(&document, || {
        format!(
            "{}\n{text}",
            labelled([("device", describe_device(&used)), ("reference", reference)])
        )
    })
}
