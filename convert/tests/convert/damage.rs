//! Truncated and garbled sources end in an error or a whole dataset, never in a panic.

use gpufeed::Dataset;

use crate::{Bench, assert_refused, fixture};

const SOURCES: [&str; 9] = [
    "mixed.parquet",
    "mixed.feather",
    "pandas-german.csv",
    "savetxt.txt",
    "pandas.csv.gz",
    "records-2.gz",
    "deflated.npz",
    "images/cat/2.JPEG",
    "images/cat/4.png",
];

/// Whether the bytes were converted.
fn attempt(name: &str, bytes: &[u8]) -> bool {
    let bench = Bench::new();
    bench.write(&format!("in/{name}"), bytes);
    match bench.converter().source(bench.path("in")).size(2, 2).run() {
        Ok(summary) => assert_eq!(Dataset::open(bench.path("out")).unwrap().len(), summary.rows),
        Err(_) => assert_eq!(bench.entries(), ["in"]),
    }
    bench.path("out").exists()
}

#[test]
fn a_binary_file_that_is_cut_short_is_refused() {
    for name in SOURCES.iter().filter(|name| !name.ends_with("csv") && !name.ends_with("txt")) {
        let bytes = std::fs::read(fixture(name)).unwrap();
        assert!(attempt(name, &bytes), "{name}");
        for tenths in 0..10 {
            assert!(!attempt(name, &bytes[..bytes.len() * tenths / 12]), "{name} at {tenths}");
        }
    }
}

#[test]
fn garbled_files_never_panic() {
    let mut random = fastrand::Rng::with_seed(6);
    for name in SOURCES {
        let bytes = std::fs::read(fixture(name)).unwrap();
        for _ in 0..25 {
            let mut bytes = bytes.clone();
            for _ in 0..random.usize(1..4) {
                let place = random.usize(..bytes.len());
                bytes[place] = random.choice([random.clone().u8(..), 0, 0x7f, b'"', b';']).unwrap();
            }
            attempt(name, &bytes);
        }
    }
}

#[test]
fn any_mixture_of_delimiters_quotes_and_digits_ends_well() {
    let pieces = ["1", "25", "0", ".", ",", ";", "\"", "\n", "\r", " ", "\t", "a", "é", "# ", "-"];
    let mut random = fastrand::Rng::with_seed(7);
    let text = |_| (0..random.usize(..24)).map(|_| random.choice(pieces).unwrap()).collect();
    let converted = (0..400).map(text).filter(|text: &String| attempt("a.csv", text.as_bytes()));
    assert!((1..400).contains(&converted.count()));
}

#[test]
fn a_parquet_schema_that_would_overflow_the_stack_is_refused() {
    // In Thrift's compact protocol: a version, and a list of 2^17 groups that each hold the next.
    let groups = b"\x35\x00\x18\x01g\x15\x02\x00".repeat(1 << 17);
    let footer = [&b"\x15\x02\x19\xfc\x80\x80\x08"[..], &groups, b"\x00"].concat();
    let file = [&b"PAR1"[..], &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat();
    let bench = Bench::new();
    let alone = bench.converter().source(bench.write("deep.parquet", file));
    for converter in [alone.clone(), alone.source(fixture("pandas.parquet"))] {
        assert_refused(converter.run(), &["deep.parquet", "over 100 levels"]);
    }
}
