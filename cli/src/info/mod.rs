//! `gpufeed info`.

mod classes;
mod images;
mod lengths;

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use gpufeed::internal::plain;
use gpufeed::{
    DType, Dataset, Device, Error, Fetches, Field, LoaderBuilder, PackCounts, Per, Plan, Stats,
};
use images::Survey;
use lengths::{Lengths, describe_packs};
use serde::Serialize;

use crate::data::Data;
use crate::options::{Options, describe_order, describe_reading};
use crate::output::{Output, count, labelled, progress, size};
use crate::recipe::Recipe;

pub const EXAMPLES: &str = "\
Examples:
  gpufeed info x=images.npy y=labels.npy --batch-size 512
  gpufeed info x=images.npy --device cuda --device-memory-limit 1GiB
  gpufeed info x=images.npy --stats --axis 0
  gpufeed info photos/train --size 160
  gpufeed info corpus --ragged input_ids --pack 2048";

/// The text shows this many features of a column. The JSON has them all.
const SHOWN_FEATURES: usize = 12;

#[derive(clap::Args)]
#[command(mut_arg("data", |data| data.required(true)))]
pub struct Args {
    #[command(flatten)]
    data: Data,
    /// Read the data once for each feature's mean, standard deviation, range and NaN count
    #[arg(long)]
    stats: bool,
    /// Give statistics for each index of this axis of a row, such as an image's channels
    #[arg(long, requires = "stats", allow_negative_numbers = true)]
    axis: Option<isize>,
    #[command(flatten)]
    loader: Options,
}

#[derive(Serialize)]
struct Info {
    rows: u64,
    batch_size: usize,
    /// The device that the plan is for.
    device: Device,
    #[serde(flatten)]
    plan: Plan,
    /// What a GPU would need, when the plan is for the CPU only because this machine has none.
    on_gpu: Option<GpuNeeds>,
    /// Given a limit.
    largest_batch_size: Option<usize>,
    stats: BTreeMap<String, Stats>,
    recipe: Option<Recipe>,
    /// For each column of encoded images.
    images: BTreeMap<String, Survey>,
    /// For each column of their labels.
    classes: BTreeMap<String, Vec<classes::Class>>,
    /// For each ragged column.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    lengths: BTreeMap<String, Lengths>,
    #[serde(skip_serializing_if = "Option::is_none")]
    packing: Option<PackCounts>,
    /// What an epoch asks of buckets.
    #[serde(skip_serializing_if = "Option::is_none")]
    fetches: Option<Fetches>,
    /// What is wrong with the order for this data.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

#[derive(Serialize)]
struct GpuNeeds {
    host_bytes: u64,
    pinned_bytes: u64,
    device_bytes: u64,
}

pub fn run(args: &Args, output: Output) -> Result<()> {
    let (data, options) = (args.data.open()?, &args.loader);
    let on = |device| options.builder(&data).device(device);
    let device = match options.device {
        Device::Auto if options.device_memory_limit.is_some() => Device::Cuda(0),
        asked => asked.resolve(),
    };
    let limited = options.memory_limit.or(options.device_memory_limit).is_some();
    let largest_batch_size = limited.then(|| largest_batch(&on(device), data.len())).flatten();
    let plan = on(device).plan().map_err(|error| match (&error, largest_batch_size) {
        (Error::Memory(_), Some(rows)) => {
            Error::Memory(format!("{error}; the largest batch that fits has {rows} rows"))
        }
        _ => error,
    })?;
    plan.reasons.iter().for_each(|reason| log::debug!("{}", gpufeed::internal::plain(reason)));
    let on_gpu = (options.device == Device::Auto && device == Device::Cpu)
        .then(|| on(Device::Cuda(0)).plan().ok())
        .flatten();
    let (mut images, mut classes) = (BTreeMap::new(), BTreeMap::new());
    for Field { name, .. } in data.fields().filter(|field| field.is_encoded) {
        images.insert(name.clone(), Survey::of(&data, name)?);
    }
    let is_labels = |field: &&Field| !images.is_empty() && classes::has_classes(&data, field);
    for Field { name, .. } in data.fields().filter(is_labels) {
        classes.insert(name.clone(), classes::of(&data, name, args.stats)?);
    }
    let ragged = data.fields().filter(|field| field.is_ragged);
    let lengths = ragged.map(|Field { name, .. }| Ok((name.clone(), Lengths::of(&data, name)?)));
    let info = Info {
        rows: data.len(),
        batch_size: options.batch_size,
        device,
        notes: plan.notes.clone(),
        plan,
        on_gpu: on_gpu.map(|Plan { host_bytes, pinned_bytes, device_bytes, .. }| GpuNeeds {
            host_bytes,
            pinned_bytes,
            device_bytes,
        }),
        largest_batch_size,
        stats: if args.stats { stats(&data, args.axis)? } else { BTreeMap::new() },
        recipe: options.recipe(&data),
        images,
        classes,
        lengths: lengths.collect::<Result<_>>()?,
        packing: data.packing(),
        fetches: on(device).fetches()?,
    };
    output.result(&info, || describe(&info, &data))
}

/// The largest batch size that the limits allow.
fn largest_batch(builder: &LoaderBuilder, rows: u64) -> Option<usize> {
    let (mut fits, mut too_many) = (0, rows as usize + 1);
    while too_many - fits > 1 {
        let middle = fits.midpoint(too_many);
        match builder.clone().batch_size(middle).drop_last(false).even_steps(false).plan() {
            Ok(_) => fits = middle,
            Err(_) => too_many = middle,
        }
    }
    (fits > 0).then_some(fits)
}

fn stats(data: &Dataset, axis: Option<isize>) -> Result<BTreeMap<String, Stats>> {
    for Field { name, .. } in data.fields().filter(|field| field.is_encoded) {
        eprintln!("note: no statistics of {name:?}, since encoded images have no fixed shape");
    }
    for Field { name, .. } in data.fields().filter(|field| field.is_ragged) {
        eprintln!("note: no statistics of {name:?}, since its rows vary in length");
    }
    let real = data.fields().filter(|field| {
        !field.is_encoded
            && !field.is_ragged
            && !matches!(field.dtype, DType::Complex64 | DType::Complex128)
    });
    let per =
        |field: &Field| axis.filter(|_| !field.shape.is_empty()).map_or(Per::Feature, Per::Axis);
    let columns: Vec<_> = real.map(|field| (&*field.name, per(field))).collect();
    if columns.is_empty() {
        return Ok(BTreeMap::new());
    }
    let bar = progress("statistics", data.len());
    let stats = data.stats_with(&columns, |done| {
        bar.set_position(done);
        Ok::<_, Error>(())
    })?;
    Ok(columns.iter().map(|(name, _)| (*name).to_owned()).zip(stats).collect())
}

fn describe(info: &Info, data: &Dataset) -> String {
    let plan = &info.plan;
    let stored: HashSet<_> = data.fields().map(|field| &field.name).collect();
    let needs = |host, pinned, device| {
        format!("host {} (pinned {}), GPU {}", size(host), size(pinned), size(device))
    };
    let mut lines = vec![("rows", count(info.rows))];
    for (index, column) in plan.columns.iter().enumerate() {
        let lengths = info.lengths.get(&column.stored.name);
        if !stored.contains(&column.stored.name) {
            lines.push(("", format!("{}, made by the loader", column.delivered)));
            continue;
        }
        let cast = if column.delivered == column.stored {
            String::new()
        } else if column.delivered.shape != column.stored.shape {
            format!(", delivered as {}{:?}", column.delivered.dtype, column.delivered.shape)
        } else {
            format!(", delivered as {}", column.delivered.dtype)
        };
        let bytes = match info.images.get(&column.stored.name) {
            Some(survey) => survey.describe_bytes(info.rows),
            None => {
                let items = lengths.map_or(info.rows, |lengths| lengths.total);
                size(items.saturating_mul(column.stored.row_bytes() as u64))
            }
        };
        lines.push((
            if index == 0 { "columns" } else { "" },
            format!("{}, {bytes}, access: {}{cast}", column.stored, column.access),
        ));
    }
    let mut section = |label, texts: Vec<String>| {
        lines.extend(std::iter::once(label).chain(std::iter::repeat("")).zip(texts));
    };
    section("lengths", info.lengths.iter().map(|(name, it)| it.describe(name)).collect());
    section("packs", info.packing.iter().map(describe_packs).collect());
    for (name, survey) in &info.images {
        section("images", survey.describe(name, info.rows));
    }
    for (name, classes) in &info.classes {
        section("classes", classes::describe(name, classes));
    }
    lines.extend(info.recipe.map(|recipe| ("recipe", recipe.to_string())));
    lines.extend([("order", describe_order(plan)), ("reading", describe_reading(plan))]);
    lines.extend(info.fetches.map(|Fetches { bytes, requests, .. }| {
        (
            "network",
            format!(
                "an epoch fetches {} in {} requests, on this rank",
                size(bytes),
                count(requests)
            ),
        )
    }));
    lines.extend(info.notes.iter().map(|note| ("note", note.clone())));
    lines.extend([
        (
            "batches",
            format!(
                "{} rows, {} prefetched by {} threads",
                count(info.batch_size as u64),
                plan.prefetch,
                plan.threads
            ),
        ),
        (
            "memory",
            format!(
                "on {}: {}",
                info.device,
                needs(plan.host_bytes, plan.pinned_bytes, plan.device_bytes)
            ),
        ),
    ]);
    lines.extend(info.on_gpu.iter().map(|gpu| {
        ("", format!("on a GPU: {}", needs(gpu.host_bytes, gpu.pinned_bytes, gpu.device_bytes)))
    }));
    if plan.decode_bytes > 0 {
        lines.push(("", format!("up to {} more to decode large images", size(plan.decode_bytes))));
    }
    lines.extend(
        info.largest_batch_size.map(|rows| {
            ("largest", format!("a batch of {} rows fits the limit", count(rows as u64)))
        }),
    );
    labelled(lines) + &info.stats.iter().map(|(name, stats)| table(name, stats)).collect::<String>()
}

fn table(name: &str, stats: &Stats) -> String {
    let number = |value: f64| {
        if value == 0.0 || (1e-3..1e7).contains(&value.abs()) {
            format!("{value:>15.5}")
        } else {
            format!("{value:>15.5e}")
        }
    };
    let mut text = format!(
        "\n{:<12}{:>15}{:>15}{:>15}{:>15}{:>12}\n",
        plain(name),
        "mean",
        "std",
        "min",
        "max",
        "NaN"
    );
    for index in 0..stats.mean.len().min(SHOWN_FEATURES) {
        let figures =
            [&stats.mean, &stats.std, &stats.min, &stats.max].map(|list| number(list[index]));
        text += &format!("{index:<12}{}{:>12}\n", figures.concat(), stats.nan_count[index]);
    }
    if stats.mean.len() > SHOWN_FEATURES {
        text += &format!(
            "and {} more: --json lists them all, and --axis groups them\n",
            stats.mean.len() - SHOWN_FEATURES
        );
    }
    text
}
