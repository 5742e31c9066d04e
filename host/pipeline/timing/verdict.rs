//! A report in plain words.

use super::usage::ThreadUsage;
use crate::pipeline::{Network, Report, Stage};
use crate::plan::Demand;
use crate::text::{plain, size};
use crate::transform::{Operation, portions};
use crate::{Access, ColumnPlan, Device, Io, Shuffle, SupplyKind};

/// Below this overlap efficiency, waiting between stages costs more than any one of them.
const POOR_OVERLAP: f64 = 0.6;

/// Requests that are shorter than this spend their time waiting for the first byte.
const SHORT_REQUEST_BYTES: u64 = 512 << 10;

/// What a verdict rests on, beside the report.
pub struct Grounds<'a> {
    pub demand: &'a Demand,
    pub usage: ThreadUsage,
    /// The rows delivered since the loader was built.
    pub rows: u64,
    /// The column that took most of the time for reading, and how many more are read with it.
    pub slow: Option<(&'a ColumnPlan, usize)>,
    /// The bytes of the rows, if they would fit in the device's memory.
    pub could_reside: Option<u64>,
    /// Whether the data is compressed or in a bucket, so that no I/O mode would help.
    pub is_streamed: bool,
}

pub fn of(report: &Report, grounds: &Grounds) -> String {
    if report.batches == 0 {
        return "No batch has been taken yet.".to_owned();
    }
    let Report { bottleneck, busy_seconds, seconds, overlap_efficiency, .. } = report;
    let others = busy_seconds.all().filter(|(stage, _)| stage != bottleneck);
    let (next, next_seconds) =
        others.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((Stage::Step, 0.0));
    let (cause, cure) = cause_and_cure(report, grounds);
    let gain = match (bottleneck, seconds / next_seconds) {
        (Stage::Step, _) => format!(
            "A faster loader could save at most {:.0}% of the time.",
            100.0 * (1.0 - overlap_efficiency)
        ),
        (_, ..1.05) => format!("There is little to gain, since the {next} stage is as busy."),
        (_, factor @ ..100.0) => format!(
            "The run could be up to {factor:.1} times as fast before the {next} stage limits it."
        ),
        _ => "No other stage comes near it.".to_owned(),
    };
    let overlap = match overlap_efficiency {
        ..POOR_OVERLAP => {
            "The stages overlap poorly: raise prefetch, or batch_size if batches are small."
        }
        _ => "",
    };
    let resident = resident_advice(report, grounds).unwrap_or_default();
    let cores = match report.cores_needed {
        Some(1) => "One core would decode fast enough for your step.".to_owned(),
        Some(cores) => format!("About {cores} cores would decode fast enough for your step."),
        None => String::new(),
    };
    let damage = report.damaged.first().map_or_else(String::new, |first| {
        let (count, file) = (report.damaged_count, plain(&first.file));
        format!("Black images stood for {count} that cannot be decoded, such as {file}.")
    });
    let setbacks = report.network.and_then(Network::setbacks).unwrap_or_default();
    let mut sentences = vec![&*cause, &gain, &cure, &cores, &resident, overlap, &damage, &setbacks];
    sentences.extend(report.plan.notes.iter().map(String::as_str));
    sentences.retain(|sentence| !sentence.is_empty());
    sentences.join(" ")
}

/// Resident rows are not read again, and on a GPU the host neither gathers nor copies them.
fn resident_advice(report: &Report, grounds: &Grounds) -> Option<String> {
    let is_read_again =
        |column: &ColumnPlan| matches!(column.supply, SupplyKind::Window | SupplyKind::Rows);
    let (place, helps) = match (report.device.device, report.bottleneck) {
        (Device::Cpu, stage) => (
            "memory",
            matches!(stage, Stage::Read | Stage::Decode | Stage::Network)
                && report.plan.columns.iter().any(is_read_again),
        ),
        (_, stage) => (
            "the GPU's memory",
            matches!(
                stage,
                Stage::Read | Stage::Decode | Stage::Network | Stage::Gather | Stage::Copy
            ),
        ),
    };
    let bytes = size(grounds.could_reside.filter(|_| helps)?);
    let may_change = grounds.demand.data.tracks().iter().any(|track| track.is_volatile());
    let condition = if may_change { " and they never change" } else { "" };
    Some(format!(
        "All rows take {bytes}, and fit in {place}: set resident if you read them more than once{condition}."
    ))
}

fn cause_and_cure(report: &Report, grounds: &Grounds) -> (String, String) {
    let say = |cause: &str, cure: &str| (cause.to_owned(), cure.to_owned());
    let more_threads = || {
        let parts = portions(&grounds.demand.recipes);
        let has_twin = parts.iter().any(|(_, part)| matches!(part.operation, Operation::Custom(_)));
        grounds.usage.advice(has_twin && report.device.device == Device::Cpu)
    };
    let is_on_gpu = report.plan.columns.iter().any(|column| column.supply == SupplyKind::Resident);
    match report.bottleneck {
        Stage::Read | Stage::Decode | Stage::Network if grounds.demand.is_resident => say(
            "Reading the rows that are to be resident limits the run.",
            "That happens once, so later epochs will be faster.",
        ),
        Stage::Gather if is_on_gpu => {
            say("Asking the GPU for batches limits the run.", "Raise batch_size.")
        }
        Stage::Copy if is_on_gpu => say(
            "Gathering rows on the GPU limits the run.",
            "Store a narrower type, or select fewer columns.",
        ),
        Stage::Step => say("Your step limits the run.", "No setting of the loader needs changing."),
        Stage::Decode => say("Decoding images limits the run.", &more_threads()),
        Stage::Map => say("Your map limits the run.", &grounds.usage.advice(true)),
        Stage::Network => fetching(report, grounds),
        Stage::Read => reading(report, grounds),
        Stage::Gather if report.device.device == Device::Cpu => {
            say("Gathering and transforming rows on the CPU limits the run.", &more_threads())
        }
        Stage::Gather => say("Gathering rows limits the run.", &more_threads()),
        Stage::Copy => say(
            "The copy to the GPU limits the run.",
            "Store a narrower type and cast it on the GPU, or select fewer columns.",
        ),
        Stage::Driver => say(
            "Driver calls limit the run.",
            "Each batch takes the same few, so raise batch_size.",
        ),
        Stage::Kernel => say(
            "The transforms on the GPU limit the run.",
            "Cast to float16, or make the delivered rows smaller.",
        ),
    }
}

fn fetching(report: &Report, grounds: &Grounds) -> (String, String) {
    let (plan, network) = (&report.plan, report.network.unwrap_or_default());
    let cure = match () {
        _ if plan.columns.iter().all(|column| column.supply == SupplyKind::Held) => {
            "The rows are held once they have come, so later epochs will be faster."
        }
        _ if plan.read_factor > 1 => {
            "Several ranks fetch the same bytes: make lanes a multiple of the world size."
        }
        _ if network.bytes < network.requests * SHORT_REQUEST_BYTES
            && matches!(plan.shuffle, Shuffle::Block | Shuffle::Full) =>
        {
            "Set shuffle to chunk, which makes long requests."
        }
        _ if grounds.demand.memory_limit.is_some() => {
            "Raise memory_limit, which bounds the requests in flight, or select fewer columns."
        }
        _ => "Select fewer columns, or run nearer to the bucket.",
    };
    (format!("The network limits the run, at {}.", network.pace(report.seconds)), cure.to_owned())
}

fn reading(report: &Report, grounds: &Grounds) -> (String, String) {
    let plan = &report.plan;
    let suspects = grounds.slow.map_or(&plan.columns[..], |(slow, _)| std::slice::from_ref(slow));
    let with = |access| suspects.iter().find(|column| column.access == access);
    let what = match grounds.slow {
        Some((slow, 0)) => format!(" column {:?}", slow.stored.name),
        Some((slow, more)) => format!(" column {:?} and {more} more with it", slow.stored.name),
        None => String::new(),
    };
    if suspects.iter().any(|column| column.stored.is_encoded) {
        let cure = "Keep them on a local disk, or in tar shards if each file is slow to open. ";
        return (
            "Reading the images limits the run.".to_owned(),
            cure.to_owned() + &grounds.usage.advice(false),
        );
    }
    if let Some(source) = with(Access::Source) {
        let fewer_calls = match source.supply {
            SupplyKind::Rows if plan.shuffle == Shuffle::Full => {
                "Each row is a call of its own: set shuffle to block. "
            }
            _ if grounds.demand.has_block_rows => "Each block is a call: raise block_rows. ",
            _ => "",
        };
        let cure = fewer_calls.to_owned() + &grounds.usage.advice(true);
        return (format!("Reading{what} from its source limits the run."), cure);
    }
    if with(Access::Decoded).is_some() && (plan.cached || grounds.is_streamed) {
        let cause = format!("Reading and decoding{what} limit the run.");
        return (cause, grounds.usage.advice(false));
    }
    let past_first_epoch = grounds.rows > 2 * grounds.demand.schedule.rows;
    let thrashes = !plan.cached || past_first_epoch && plan.mapped_bytes > 0;
    if let Some(why) = grounds.demand.scattering().filter(|_| thrashes) {
        let cause = format!(
            "Reading limits the run: the data does not stay in memory, and every row is a read of its own, because {why}."
        );
        return (cause, "Use a faster disk, or raise threads.".to_owned());
    }
    if plan.shuffle == Shuffle::Full && thrashes {
        let cause = "The full shuffle is thrashing the disk: the data does not stay in memory, so every row is a read of its own.";
        return (cause.to_owned(), "Set shuffle to block.".to_owned());
    }
    let cause = match (report.bytes_read as f64 / report.seconds) as u64 {
        0 => format!("Reading{what} limits the run."),
        rate => format!("Reading{what} limits the run, at {}/s.", size(rate)),
    };
    if plan.read_factor > 1 {
        let cure = format!(
            "{} ranks read each block: use a block shuffle whose lanes are a multiple of the world size.",
            plan.read_factor
        );
        return (cause, cure);
    }
    let cure = match plan.io {
        _ if plan.mapped_bytes > 0 => {
            "The data is still coming into the page cache, so later epochs will be faster."
        }
        _ if plan.cached => {
            "The data fits in memory: set io to map, with a memory_limit above its size."
        }
        Io::Direct => "Raise block_rows, store a narrower type, or use a faster disk.",
        _ => "Set io to direct if the file system allows it, or raise block_rows.",
    };
    (cause, cure.to_owned())
}
