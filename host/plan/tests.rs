//! Plans for machines and data that do not exist.

use std::path::Path;
use std::sync::Arc;

use super::SupplyKind::{Held, InPlace, Rows, Window};
use super::{Access, Blueprint, Demand, Facts, Given, Io, Plan, SupplyKind};
use crate::order::{Order, Schedule};
use crate::source::{Run, Stored};
use crate::store::{Blob, Handle, Identity, Medium};
use crate::transform::Wishes;
use crate::{DType, Dataset, Field, Result, Shuffle};

const GIB: u64 = 1 << 30;

/// Has no bytes, so a plan that read any would fail.
struct Imaginary {
    len: usize,
    medium: Medium,
    is_mapped: bool,
}

impl Blob for Imaginary {
    fn path(&self) -> &Path {
        Path::new("imaginary")
    }

    fn len(&self) -> usize {
        self.len
    }

    fn identity(&self) -> Identity {
        Identity::default()
    }

    fn medium(&self) -> Medium {
        self.medium
    }

    fn open(&self, _: bool) -> Result<Box<dyn Handle>> {
        panic!("planning opened a blob")
    }

    fn mapping(&self) -> Option<&[u8]> {
        self.is_mapped.then_some(&[])
    }
}

#[derive(Clone)]
struct Case {
    rows: u64,
    widths: Vec<usize>,
    medium: Medium,
    is_mapped: bool,
    shuffle: Shuffle,
    batch_size: u64,
    io: Io,
    memory_limit: Option<u64>,
    facts: Facts,
}

fn case(rows: u64, widths: &[usize], shuffle: Shuffle) -> Case {
    let facts = Facts {
        available_bytes: 16 * GIB,
        process_room: None,
        cores: 4,
        free_on_gpu: None,
        gpu_holders: String::new(),
        refuses_direct: None,
    };
    let (medium, io) = (Medium::Disk, Io::Auto);
    Case {
        rows,
        widths: widths.to_vec(),
        medium,
        is_mapped: true,
        shuffle,
        batch_size: 256,
        io,
        memory_limit: None,
        facts,
    }
}

impl Case {
    fn blueprint(&self) -> Result<Blueprint> {
        let Self { rows, medium, is_mapped, batch_size, .. } = *self;
        let column = |(number, &width): (usize, &usize)| {
            let blob: Arc<dyn Blob> =
                Arc::new(Imaginary { len: rows as usize * width, medium, is_mapped });
            let field = Field::new(format!("c{number}"), DType::U8, [width]);
            Stored::new(field, vec![Box::new(Run::dense(&blob, 0, rows, width))])
        };
        let data = Dataset::new(self.widths.iter().enumerate().map(column).collect(), Vec::new())?;
        let demand = Demand {
            given: Given { data: data.clone(), bucket_by: None, bucket_lengths: None },
            first: None,
            order: Order::resolve(self.shuffle, None, None, 0, rows, data.opened_row_bytes)?,
            schedule: Schedule {
                rows,
                batch_size,
                rank: 0,
                world_size: 1,
                drop_last: false,
                even_steps: true,
            },
            recipes: Wishes::default().recipes(&Vec::from_iter(data.fields().cloned()))?,
            data,
            buckets: None,
            has_block_rows: false,
            io: self.io,
            threads: None,
            prefetch: None,
            memory_limit: self.memory_limit,
            device_memory_limit: None,
            held_batches: 3,
            is_resident: false,
            on_damaged: Default::default(),
            damage: Arc::default(),
        };
        Blueprint::new(&demand, &self.facts)
    }

    fn plan(&self) -> Plan {
        self.blueprint().unwrap().plan
    }

    #[track_caller]
    fn gets(&self, io: Io, supplies: &[SupplyKind], reason: &str) {
        let plan = self.plan();
        assert_eq!(
            (plan.io, &*Vec::from_iter(plan.columns.iter().map(|it| it.supply))),
            (io, supplies)
        );
        assert!(plan.reasons.iter().any(|own| own.contains(reason)), "{:#?}", plan.reasons);
    }
}

#[test]
fn the_way_of_reading_follows_from_the_machine() {
    let small = case(1_000_000, &[2000], Shuffle::Block);
    small.gets(Io::Map, &[InPlace], "the files fit in memory");
    Case { medium: Medium::Network, ..small.clone() }.gets(Io::Read, &[Window], "network");
    Case { is_mapped: false, ..small.clone() }.gets(Io::Read, &[Window], "vm.max_map_count");
    Case { memory_limit: Some(GIB), ..small }.gets(Io::Read, &[Window], "not memory_limit");

    let mut large = case(5_000_000_000, &[2000, 8], Shuffle::Block);
    large.gets(Io::Direct, &[Window, Window], "do not fit in memory");
    assert_eq!(large.plan().columns[1].access, Access::Preloaded);
    assert!(large.plan().host_bytes < 600 << 20);
    Case { shuffle: Shuffle::Full, ..large.clone() }.gets(Io::Read, &[Rows, Rows], "share pages");
    large.facts.refuses_direct = Some("fussy".into());
    large.gets(Io::Read, &[Window, Window], "refuses direct reads");
    let refusal = Case { io: Io::Direct, ..large }.blueprint().err().unwrap();
    assert!(refusal.to_string().contains("fussy refuses O_DIRECT"), "{refusal}");
}

#[test]
fn narrow_columns_are_packed_only_where_that_pays() {
    let ratings = case(20_000_000, &[4, 4, 4], Shuffle::Full);
    ratings.gets(Io::Map, &[Held; 3], "fewer cache misses");
    assert_eq!(ratings.plan().held_bytes, 240_000_000);
    Case { shuffle: Shuffle::Block, ..ratings.clone() }.gets(Io::Map, &[Window; 3], "packed");
    Case { shuffle: Shuffle::None, ..ratings.clone() }.gets(Io::Map, &[InPlace; 3], "in order");
    Case { rows: 1000, ..ratings.clone() }.gets(Io::Map, &[InPlace; 3], "processor's cache");
    Case { rows: 200_000_000, ..ratings.clone() }.gets(Io::Map, &[InPlace; 3], "too much memory");
    Case { memory_limit: Some(300_000_000), ..ratings }.gets(
        Io::Map,
        &[InPlace; 3],
        "too much memory",
    );
    case(1_000_000, &[3000, 8, 8], Shuffle::Full).gets(Io::Map, &[InPlace; 3], "few cache misses");
}

#[test]
fn rows_that_would_be_read_one_by_one_are_held_if_they_fit() {
    let read = Case { io: Io::Read, ..case(100_000, &[2000, 8], Shuffle::Full) };
    read.gets(Io::Read, &[Held, Held], "costly to read");
    Case { memory_limit: Some(100 << 20), ..read }.gets(
        Io::Read,
        &[Rows, Held],
        "too large to hold",
    );
}

#[test]
fn small_batches_share_a_ticket_except_on_a_gpu() {
    let mut tiny = Case { batch_size: 32, ..case(1_000_000, &[32, 8], Shuffle::Full) };
    assert!(tiny.blueprint().unwrap().ticket_batches > 16);
    assert_eq!(Case { batch_size: 65_536, ..tiny.clone() }.blueprint().unwrap().ticket_batches, 1);
    tiny.facts.free_on_gpu = Some(GIB);
    assert_eq!(tiny.blueprint().unwrap().ticket_batches, 1);
}

#[test]
fn no_plan_passes_its_limit_and_more_memory_is_never_refused() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut outcomes = [0; 2];
    for _ in 0..300 {
        let widths = Vec::from_iter((0..random.usize(1..6)).map(|_| 1 << random.u32(0..14)));
        let shuffle = [Shuffle::None, Shuffle::Full, Shuffle::Block][random.usize(..3)];
        let mut case = case(1 << random.u32(4..30), &widths, shuffle);
        (case.batch_size, case.io) =
            (1 << random.u32(0..14), [Io::Auto, Io::Read, Io::Direct][random.usize(..3)]);
        let mut was_planned = false;
        for limit in (16..34).map(|bits| 1_u64 << bits) {
            let outcome = Case { memory_limit: Some(limit), ..case.clone() }.blueprint();
            assert!(outcome.is_ok() || !was_planned, "{limit} is refused, and half of it was not");
            was_planned = outcome.is_ok();
            outcomes[usize::from(was_planned)] += 1;
            assert!(
                outcome.is_err()
                    || outcome.is_ok_and(|it| it.plan.host_bytes + it.plan.mapped_bytes <= limit)
            );
        }
    }
    assert!(outcomes.iter().all(|&count| count > 500), "{outcomes:?}");
}
