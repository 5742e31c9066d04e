//! `gpufeed info`.

mod classes;
mod images;
mod lengths;
mod stats;
mod text;

use std::collections::BTreeMap;

use anyhow::Result;
use gpufeed::internal::plain;
use gpufeed::{Device, Error, Fetches, Field, LoaderBuilder, PackCounts, Plan, Stats};
use images::Survey;
use lengths::Lengths;
use serde::Serialize;

use crate::data::Data;
use crate::options::Options;
use crate::output::Output;
use crate::recipe::Recipe;

pub const EXAMPLES: &str = "\
Examples:
  gpufeed info x=images.npy y=labels.npy --batch-size 512
  gpufeed info x=images.npy --device cuda --device-memory-limit 1GiB
  gpufeed info x=images.npy --stats --axis 0
  gpufeed info photos/train --size 160
  gpufeed info corpus --ragged input_ids --pack 2048";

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
    /// The largest batch that fits, if a limit on memory was given.
    largest_batch_size: Option<usize>,
    stats: BTreeMap<String, Stats>,
    recipe: Option<Recipe>,
    /// A survey of each column of encoded images.
    images: BTreeMap<String, Survey>,
    /// The classes in each column of those images' labels.
    classes: BTreeMap<String, Vec<classes::Class>>,
    /// The lengths of each ragged column's rows.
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
    plan.reasons.iter().for_each(|reason| log::debug!("{}", plain(reason)));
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
        stats: if args.stats { stats::of(&data, args.axis)? } else { BTreeMap::new() },
        recipe: options.recipe(&data),
        images,
        classes,
        lengths: lengths.collect::<Result<_>>()?,
        packing: data.packing(),
        fetches: on(device).fetches()?,
    };
    output.result(&info, || text::describe(&info, &data))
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
