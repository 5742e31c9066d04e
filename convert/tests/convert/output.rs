//! The folder: whole or absent, and never at the cost of what was there.

use std::ops::ControlFlow;

use gpufeed_convert::{Error, Summary};

use crate::{Bench, assert_refused, column, fixture, values};

#[test]
fn a_folder_from_the_first_release_still_opens() {
    let folder = fixture("converted-1");
    let summary = Summary::read(&folder).unwrap();
    assert_eq!((summary.version, summary.rows), (1, 6));
    let words = column(&summary, "colour").read_vocabulary(&folder).unwrap();
    assert_eq!(words, ["blue", "green", "red"].map(|word| Some(word.into())));
    assert_eq!(values::<i64>(&folder, "colour"), [2, 1, 0, 2, 1, 0]);
    assert_eq!(values::<f32>(&folder, "x"), [0.0, 0.25, 0.5, 0.75, 1.0, 1.25]);
}

#[test]
fn a_folder_from_a_later_release_asks_for_an_upgrade() {
    let bench = Bench::new();
    bench.write("out/gpufeed.json", r#"{"version": 2}"#);
    assert_refused(Summary::read(bench.path("out")), &["version 2", "upgrade"]);
    assert!(gpufeed::Dataset::open(bench.path("out")).unwrap_err().to_string().contains("upgrade"));
}

#[test]
fn only_an_earlier_conversion_is_replaced_and_only_on_request() {
    let bench = Bench::new();
    std::fs::create_dir(bench.path("out")).unwrap();
    let first = bench.csv("old\n1\n").overwrite(false).run().unwrap();
    assert_refused(bench.csv("new\n2\n").overwrite(false).run(), &["--overwrite"]);
    assert_refused(bench.csv("a,b\n1,2\n3\n4,5\n").run(), &["line 3"]);
    assert_eq!(Summary::read(bench.path("out")).unwrap(), first);

    let mine = bench.write("out/notes.txt", "mine");
    assert_refused(bench.csv("new\n2\n").run(), &["notes.txt", "never replaced"]);
    std::fs::remove_file(mine).unwrap();
    bench.csv("new\n2\n").run().unwrap();
    assert!(!bench.path("out/old.npy").exists());
    assert_eq!(bench.values::<i64>("new"), [2]);
    assert_eq!(bench.entries(), ["out", "table.csv"]);
}

#[test]
fn progress_rises_to_the_total_and_cancelling_at_any_step_leaves_nothing() {
    for name in ["mixed.parquet", "mixed.feather", "pandas.csv.gz", "records-*", "images/cat"] {
        let mut steps = Vec::new();
        let record = |progress| {
            steps.push(progress);
            ControlFlow::Continue(())
        };
        Bench::new().fixture(name).run_with(record).unwrap();
        assert!(steps.len() > 1 && steps.is_sorted_by_key(|step| step.done_bytes), "{steps:?}");
        assert_eq!(steps.last().unwrap().done_bytes, steps[0].total_bytes);

        for last in 0..steps.len() {
            let (bench, mut left) = (Bench::new(), 0..last);
            let stop =
                |_| left.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()));
            assert!(matches!(bench.fixture(name).run_with(stop), Err(Error::Cancelled)), "{name}");
            assert_eq!(bench.entries(), [""; 0]);
        }
    }
}

#[test]
fn a_second_conversion_to_the_same_folder_does_not_disturb_the_first() {
    let bench = Bench::new();
    let meanwhile = |_| {
        assert_refused(bench.fixture("mixed.feather").run(), &["another conversion"]);
        ControlFlow::Continue(())
    };
    bench.fixture("plain-lz4.feather").run_with(meanwhile).unwrap();
    bench.assert_plain();
}

#[test]
fn converted_folders_are_joined_by_their_words_and_keep_the_codes_of_the_first() {
    let (first, second, bench) = (Bench::new(), Bench::new(), Bench::new());
    first.csv("pet,n\ndog,1\n,2\n").run().unwrap();
    second.csv("pet,n,typo\ncat,3,1\ndog,4,2\ndog,5,oops\n").run().unwrap();
    bench.converter().source(first.path("out")).source(second.path("out")).run().unwrap();
    assert_eq!(bench.words("pet"), ["dog", "-", "cat", "dog", "dog"]);
    assert_eq!(bench.values::<i64>("pet"), [0, 1, 2, 0, 0]);
}
