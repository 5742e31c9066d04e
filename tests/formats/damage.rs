//! No truncated or garbled file makes a parser panic or hang.

use std::fs;

use gpufeed::{Error, OpenOptions};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::fixtures::cases;
use crate::support::*;
use crate::writer::*;
use crate::{fixture, options};

fn garbled(mut bytes: Vec<u8>, changes: &[(Index, u8)], cut: Option<Index>) -> Vec<u8> {
    for (at, byte) in changes {
        *at.get_mut(&mut bytes) = *byte;
    }
    bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(bytes.len())));
    bytes
}

fn changes() -> impl Strategy<Value = Vec<(Index, u8)>> {
    let byte = prop_oneof![any::<u8>(), Just(0), Just(0xff), Just(0x7f), b'0'..=b'9'];
    prop::collection::vec((any::<Index>(), byte), 0..4)
}

/// Opens and reads, either of which may fail, but not by a panic on a thread.
fn survives(options: &OpenOptions, path: &std::path::Path) -> bool {
    let outcome = options.open(path).and_then(|data| {
        on_cpu(&data, 20).threads(1).memory_limit(64 << 20).build()?.next_batch().map(drop)
    });
    !matches!(outcome, Err(Error::Thread(_)))
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn any_fixture(case: Index, changes in changes(), cut in prop::option::weighted(0.15, any::<Index>())) {
        static CASES: std::sync::LazyLock<Vec<crate::fixtures::Case>> = std::sync::LazyLock::new(|| {
            cases().into_iter().filter(|case| fixture("files").join(&case.path).is_file()).collect()
        });
        let (case, folder) = (case.get(&CASES), folder());
        let original = |name| fs::read(fixture("files").join(name)).unwrap();
        if case.path.starts_with("megatron") {
            for name in ["megatron.bin", "megatron.idx"] {
                save(&folder, name, original(name));
            }
        }
        let path = save(&folder, &case.path, garbled(original(&case.path), &changes, cut));
        prop_assert!(survives(&case.options.apply(options(&folder)), &path));
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    /// The checksums are right, so the damage reaches the parser: in the survey, or after it.
    #[test]
    fn an_example(changes in changes(), cut in prop::option::weighted(0.2, any::<Index>()), surveyed: bool) {
        let good = example(&[("f", floats(&[1.0])), ("i", integers(&[-1, 300])), ("p", integers(&[4])), ("s", strings(&["a", "b"]))]);
        let before = tfrecord([good.clone()]).repeat(if surveyed { 1 } else { 1001 });
        let folder = folder();
        let path = save(&folder, "r", [before, tfrecord([garbled(good, &changes, cut)])].concat());
        let outcome = options(&folder).pad("p", 2).open(path).and_then(|data| {
            on_cpu(&data.slice(data.len() - 1..)?, 1).threads(1).build()?.next_batch().map(drop)
        });
        prop_assert!(!matches!(outcome, Err(Error::Thread(_))));
    }
}
