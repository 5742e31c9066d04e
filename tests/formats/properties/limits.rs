//! Inputs past a parser's limit. Those that would be huge are sparse files, of which little is read.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use fastrand::Rng;
use gpufeed::Dataset;
use gpufeed::internal::{Decoder, Header, Wanted, expand};

use super::some;
use crate::archive::entry;
use crate::support::*;
use crate::{fixture, options};

/// A Thrift field that Parquet does not know, of any kind, as a later writer might add one.
fn unknown_field(random: &mut Rng) -> Vec<u8> {
    let kinds: [(u8, &[u8]); 11] = [
        (1, &[]),
        (3, &[7]),
        (6, &[0x80, 1]),
        (7, &[9; 8]),
        (8, &[1, b'x']),
        (9, &[0x21, 1, 2]),
        (10, &[0x15, 2]),
        (11, &[0]),
        (11, &[2, 0x51, 2, 1, 4, 2]),
        (12, &[0x11, 0]),
        (13, &[9; 16]),
    ];
    let (kind, value) = random.choice(kinds).unwrap();
    [&[kind, 100], value].concat()
}

/// A file with no rows, whose schema is one column within this many groups.
fn nested_parquet(random: &mut Rng, groups: u16) -> Vec<u8> {
    let mut footer = [vec![0x15, 2], some(random, 2, unknown_field).concat()].concat();
    // The crate reads the schema and the number of children whatever kind they are said to be.
    let (list, integer) = (random.u8(9..=10), random.u8(4..=6));
    footer.extend([list, 4, 0xfc, (groups + 1) as u8 | 0x80, ((groups + 1) >> 7) as u8]);
    let unknown = some(random, 2, unknown_field).concat();
    let group = [&[0x35, 0, 0x18, 1, b'g', 0x10 | integer, 2], &unknown[..], &[0]].concat();
    footer.extend(group.repeat(groups.into()));
    footer.extend([0x15, 2, 0x25, 0, 0x18, 1, b'v', 0, 0x16, 0, 0x19, 0x0c, 0]);
    parquet_of(&footer)
}

fn parquet_of(footer: &[u8]) -> Vec<u8> {
    [b"PAR1", footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat()
}

#[test]
fn no_field_in_a_footer_hides_how_deep_its_schema_is() {
    let (folder, mut random) = (folder(), Rng::with_seed(1));
    for groups in [1, 100, 101, 16_000].repeat(25) {
        let opened = Dataset::open(save(&folder, "a.parquet", nested_parquet(&mut random, groups)));
        assert_refused(opened, &[if groups > 100 { "over 100 levels" } else { "0 rows" }]);
    }
}

#[test]
fn a_footer_or_a_tar_shard_past_its_limit_is_refused() {
    let folder = folder();
    let sparse = |name, start: &[u8], end: &[u8], len: u64| {
        let path = save(&folder, name, start);
        let file = File::options().write(true).open(&path).unwrap();
        file.write_all_at(end, len - end.len() as u64).unwrap();
        options(&folder).open(path)
    };
    let end = [&((256 << 20) + 1_u32).to_le_bytes()[..], b"PAR1"].concat();
    assert_refused(sparse("a.parquet", b"PAR1", &end, 257 << 20), &["a.parquet", "limit"]);
    let shard = sparse("a.tar", &entry("0.cls", b'0', b"1"), &[0], (2 << 40) + 512);
    assert_refused(shard, &["a.tar", "limit of 2 TiB"]);
}

#[test]
fn braces_past_their_limits_are_refused() {
    let file = |braces: &str, times| {
        fixture("files/raw.bin").display().to_string() + &braces.repeat(times)
    };
    let count = |pattern: String| expand(pattern.as_ref()).map(|paths| paths.len());
    assert_eq!(count(file("{,}", 10)).unwrap(), 1024);
    assert_refused(count(file("{,}", 21)), &["limit", "1048576 names"]);
    assert_refused(count(file("{1..1}", 33)), &["limit", "32 pairs"]);
}

#[test]
fn more_rows_than_a_file_can_have_are_refused() {
    let folder = folder();
    // A schema with no columns, and one row group of 2^40 + 1 rows.
    let footer =
        b"\x15\x02\x19\x1c\x48\x01g\0\x16\0\x19\x1c\x19\x0c\x16\0\x16\x82\x80\x80\x80\x80\x40\0\0";
    let opened = Dataset::open(save(&folder, "a.parquet", parquet_of(footer)));
    assert_refused(opened, &["a.parquet", "impossibly many rows"]);

    let mut arrow = fs::read(fixture("kinds/zstd.arrow")).unwrap();
    let rows = arrow.as_chunks_mut().0.iter_mut().filter(|it| **it == 24_u64.to_le_bytes());
    rows.for_each(|it| *it = (1_u64 << 30).to_le_bytes());
    let opened = Dataset::open(save(&folder, "a.arrow", arrow));
    assert_refused(opened, &["a.arrow", "too short for its rows"]);
}

#[test]
fn a_jpeg_of_too_many_scans_is_refused() {
    let jpeg = fs::read(fixture("../pictures/progressive-grey.jpg")).unwrap();
    let find = |from, marker| (from..).find(|&at| jpeg[at..].starts_with(&[0xff, marker])).unwrap();
    let start = find(0, 0xda);
    let first_scan = &jpeg[start..find(start, 0xc4)];
    let file = [&jpeg[..start], &first_scan.repeat(200), &jpeg[start..]].concat();
    let header = Header::read(&file, true).unwrap();
    let wanted = Wanted { area: header.size().map(|len| 0..len), reduction: 1.0 };
    let refusal = Decoder::default().decode(&file, &header, &wanted).map(drop).unwrap_err();
    assert_says(&refusal, &["more than 200 scans"]);
}
