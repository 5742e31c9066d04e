//! Where a loader's time and memory have gone.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::pipeline::Network;
use crate::text::words;
use crate::{Damaged, DeviceInfo, Plan};

/// A stage on a row's way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// From the disk or a source into memory.
    Read,
    /// Into a batch. On the CPU device, this includes the transforms.
    Gather,
    /// Across the bus, or out of the rows that are resident on the GPU.
    Copy,
    /// The transforms, on the GPU.
    Kernel,
    /// The consumer's own work.
    Step,
    /// The host's calls to the driver, which queue the copies, kernels and events.
    Driver,
    /// From an encoded image to its cropped and resized pixels.
    Decode,
    /// The loader's [`map`](crate::LoaderBuilder::map).
    Map,
    /// Waiting for bytes from a bucket.
    Network,
}

words!(Stage, "stage": Read = "read", Gather = "gather", Copy = "copy", Kernel = "kernel", Step = "step", Driver = "driver calls", Decode = "decode", Map = "map", Network = "network");

/// For how many seconds each stage was busy. Work shared by threads is divided by their number,
/// so each figure is the least time that the run could take on that stage's account.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct StageTimes {
    pub read: f64,
    pub gather: f64,
    pub copy: f64,
    pub kernel: f64,
    pub step: f64,
    pub driver: f64,
    pub decode: f64,
    pub map: f64,
    pub network: f64,
}

impl StageTimes {
    /// Each stage with its time, in the order that rows pass them.
    pub fn each(&self) -> [(Stage, f64); 5] {
        [
            (Stage::Read, self.read),
            (Stage::Gather, self.gather),
            (Stage::Copy, self.copy),
            (Stage::Kernel, self.kernel),
            (Stage::Step, self.step),
        ]
    }

    /// The stages of [`each`](Self::each), followed by the driver calls, the decoding of images,
    /// the map and the network.
    pub fn all(&self) -> impl Iterator<Item = (Stage, f64)> + use<> {
        let others = [
            (Stage::Driver, self.driver),
            (Stage::Decode, self.decode),
            (Stage::Map, self.map),
            (Stage::Network, self.network),
        ];
        self.each().into_iter().chain(others)
    }

    /// The stage that was busy for longest.
    pub(super) fn slowest(&self) -> (Stage, f64) {
        self.all().fold(
            (Stage::Gather, 0.0),
            |slowest, next| {
                if next.1 > slowest.1 { next } else { slowest }
            },
        )
    }
}

/// What a loader has done since it was built, or since [`take_report`](crate::Loader::take_report).
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The device in use.
    pub device: DeviceInfo,
    /// How the data is read.
    pub plan: Plan,
    /// The rows delivered.
    pub rows: u64,
    /// The batches delivered.
    pub batches: u64,
    /// The time that took, without the pauses between passes.
    pub seconds: f64,
    /// Rows over seconds.
    pub rows_per_second: f64,
    /// The bytes asked of files, in whole sectors. Data used in place in the map is not counted.
    pub bytes_read: u64,
    /// The requests, if any column is in a bucket.
    pub network: Option<Network>,
    /// How long each stage was busy.
    pub busy_seconds: StageTimes,
    /// The processor time of the prefetch threads, summed.
    pub processor_seconds: f64,
    /// The stage that limits the run.
    pub bottleneck: Stage,
    /// If that is reading, the column that took most of it, if one did.
    pub slow_column: Option<String>,
    /// That stage's time over the whole time. At 1, the other stages cost nothing.
    pub overlap_efficiency: f64,
    /// In plain words: what limits the run, how much there is to gain, and what to change.
    pub verdict: String,
    /// How long the consumer waited for batches in all.
    pub wait_seconds: f64,
    /// Its median wait for a batch.
    pub wait_median_seconds: f64,
    /// The wait that 99 in 100 batches stayed under.
    pub wait_p99_seconds: f64,
    /// The device's memory in batches: held, on their way or pooled.
    pub batch_bytes: u64,
    /// The batches of which the consumer still holds a column.
    pub batches_held: usize,
    /// For encoded images: about how many cores like these would keep up with the step. `None` if
    /// the step takes next to no time.
    pub cores_needed: Option<usize>,
    /// How many images have been [black](crate::OnDamaged::Zeros) since the loader was built, also in
    /// batches that are yet to be delivered. Each counts once.
    pub damaged_count: u64,
    /// The first 1000 of them, by row.
    pub damaged: Vec<Damaged>,
}

impl Report {
    /// The figures as flat names and numbers, for a logger. The stages' times are `read_seconds`,
    /// `gather_seconds` and so on, and the counts of a network `network_requests` and so on.
    pub fn scalars(&self) -> BTreeMap<String, f64> {
        let fields = serde_json::json!(self);
        let fields = fields.as_object().into_iter().flatten();
        let own = fields.filter_map(|(name, value)| Some((name.clone(), value.as_f64()?)));
        let name = |stage: Stage| stage.name().trim_end_matches(" calls");
        let stages =
            self.busy_seconds.all().map(|(it, time)| (format!("{}_seconds", name(it)), time));
        let network = serde_json::json!(self.network);
        let network = network.as_object().into_iter().flatten();
        let network =
            network.filter_map(|(name, it)| Some((format!("network_{name}"), it.as_f64()?)));
        own.chain(stages).chain(network).collect()
    }
}
