//! The formats of other programs.

use std::fs;

use bytemuck::cast_slice;
use fastrand::Rng;
use gpufeed::Dataset;
use gpufeed::internal::{Decoder, Header, Wanted};

use super::{assert_both_come, garbled, some};
use crate::archive::{END, entry};
use crate::fixture;
use crate::support::*;
use crate::trials::{self, accepted, gzip, read_end, tars, without_indexes};
use crate::values::image_files;

#[test]
fn samples_come_back_from_a_tar_whatever_their_names_and_sizes() {
    let folder = folder();
    for seed in 0..40 {
        let (mut random, mut shard) = (Rng::with_seed(seed), Vec::new());
        let (mut labels, mut photos, mut names) = (Vec::new(), Vec::new(), Vec::new());
        for row in 0..random.usize(1..12) {
            let key = format!("{}{row}", "v1.é/".repeat(random.usize(..30)));
            let len = random.choice([0, 1, 511, 512, 513, 9000, 30_000]).unwrap();
            labels.push(random.i64(..));
            photos.push(random.alphabetic().to_string().repeat(len));
            names.push(folder.path().join(format!("a.tar/{key}.jpg")));
            let mut members = [("cls", &labels[row].to_string()), ("jpg", &photos[row])];
            random.shuffle(&mut members);
            for (ending, contents) in members {
                let name = format!("{key}.{ending}");
                if name.len() > 100 {
                    shard.extend(entry("././@LongLink", b'L', name.as_bytes()));
                }
                shard.extend(entry(&name, b'0', contents.as_bytes()));
                shard.extend(some(&mut random, 1, |_| entry("folder/", b'5', b"")).concat());
            }
        }
        shard.extend(END);
        let data = without_indexes(folder.path()).open(save(&folder, "a.tar", shard)).unwrap();
        assert_eq!(data.column::<i64>("cls").unwrap(), labels);
        assert_eq!(image_files(&data, "jpg"), photos);
        assert_eq!(data.file_names(0..data.len()).unwrap(), names);
    }
}

#[test]
fn any_members_are_the_same_from_a_scan_and_from_the_index() {
    let array = [&b"b.npy:0"[..], &npy("<u2", &[1], &[1, 0])].concat();
    let script =
        [&b"a.cls:01|a.jpg:0J|x:x14 path=b.jpg\n|b:0P|x:Lb.cls|c:0-7|"[..], &array].concat();
    let folder = folder();
    assert_both_come(150, |it| tars::scan_and_index_agree(folder.path(), &garbled(it, &script)));
}

#[test]
fn gzip_in_any_members_and_with_any_damage_gives_its_rows_or_an_error() {
    let folder = folder();
    assert_both_come(120, |random| {
        let lengths = some(random, 3, |it| it.u16(..) >> it.u8(..16));
        let flips = some(random, 1, |it| (it.u16(..), 1 << it.u8(..8)));
        let lost = some(random, 1, |it| it.u16(..) >> it.u8(..16)).pop().unwrap_or(0);
        gzip::gives_its_rows(folder.path(), (random.bool(), random.u8(..), lengths, flips, lost))
    });
}

#[test]
fn garbled_parquet_of_every_type_and_encoding_is_refused_or_read_alike_in_each_way() {
    let folder = folder();
    for name in ["plain", "delta"] {
        let file = fs::read(fixture(&format!("kinds/{name}.parquet"))).unwrap();
        assert!(trials::read_parquet(folder.path(), &file), "{name}");
        assert_both_come(100, |it| trials::read_parquet(folder.path(), &garbled(it, &file)));
    }
}

#[test]
fn garbled_compressed_arrow_is_refused_or_read_alike_in_each_way() {
    let folder = folder();
    for name in ["lz4", "zstd"] {
        let file = fs::read(fixture(&format!("kinds/{name}.arrow"))).unwrap();
        let read = |bytes: &[u8]| {
            let data = Dataset::options().ragged(["list"]).open(save(&folder, "a.arrow", bytes));
            accepted(data.and_then(|data| read_end(&data))).is_some()
        };
        assert!(read(&file), "{name}");
        assert_both_come(200, |random| read(&garbled(random, &file)));
    }
}

#[test]
fn megatrons_marks_give_their_documents_or_an_error() {
    let folder = folder();
    assert_both_come(200, |random| {
        let lengths = [vec![2], some(random, 5, |it| it.i32(0..4))].concat();
        let count = lengths.len() as i64;
        let mut marks = [vec![0, count], some(random, 5, |it| it.i64(0..=count))].concat();
        marks.sort_unstable();
        if random.bool() {
            let at = random.usize(..marks.len());
            marks[at] = random.choice([-1, 0, 1, count + 1, i64::MAX, i64::MIN]).unwrap();
        }
        let start = |sequence: i64| lengths[..sequence as usize].iter().sum::<i32>();
        let offsets = Vec::from_iter((0..count).map(|at| 4 * i64::from(start(at))));
        let counts = [count, marks.len() as i64];
        let header = [&b"MMIDIDX\0\0\x01\0\0\0\0\0\0\0\x04"[..], cast_slice(&counts)].concat();
        let index = [&header, cast_slice(&lengths), cast_slice(&offsets), cast_slice(&marks)];
        let tokens = Vec::from_iter(0..start(count));
        save(&folder, "t.bin", cast_slice(&tokens));

        let data =
            Dataset::options().ragged(["tokens"]).open(save(&folder, "t.idx", index.concat()));
        let found = accepted(data.and_then(|data| data.lists::<i32>("tokens")));
        let is_sound = marks.is_sorted() && (marks[0], marks[marks.len() - 1]) == (0, count);
        let expected = || (tokens, marks.iter().map(|&mark| start(mark) as u64).collect());
        assert_eq!(found, is_sound.then(expected), "{lengths:?}, {marks:?}");
        is_sound
    });
}

/// An EXIF block with this orientation, in any order of bytes and any width, among other fields.
fn exif(random: &mut Rng, orientation: u32) -> Vec<u8> {
    let is_big_endian = random.bool();
    let number = |value: u32, len: usize| match is_big_endian {
        true => value.to_be_bytes()[4 - len..].to_vec(),
        false => value.to_le_bytes()[..len].to_vec(),
    };
    let (kind, len) = random.choice([(1, 1), (3, 2), (4, 4)]).unwrap();
    let own = [number(0x112, 2), number(kind, 2), number(1, 4), number(orientation, len)];
    let mut fields = some(random, 4, |it| Vec::from_iter((0..12).map(|_| it.u8(2..))));
    fields.push([own.concat(), vec![0; 4 - len]].concat());
    random.shuffle(&mut fields);
    let (order, gap) = (if is_big_endian { b"MM" } else { b"II" }, random.u32(..9));
    let start = [order.to_vec(), number(42, 2), number(8 + gap, 4), vec![0; gap as usize]];
    [b"Exif\0\0".to_vec(), start.concat(), number(fields.len() as u32, 2), fields.concat()].concat()
}

#[test]
fn an_orientation_is_found_in_any_exif_block_and_a_damaged_block_costs_no_pixels() {
    let jpeg = fs::read(fixture("../pictures/baseline-444.jpg")).unwrap();
    let pixels = |block: &[u8]| {
        let len = (block.len() as u16 + 2).to_be_bytes();
        let file = [&jpeg[..2], b"\xff\xe1", &len, block, &jpeg[2..]].concat();
        let (header, mut decoder) = (Header::read(&file, true).unwrap(), Decoder::default());
        let wanted = Wanted { area: header.size().map(|len| 0..len), reduction: 1.0 };
        decoder.decode(&file, &header, &wanted).unwrap().bytes.to_vec()
    };
    // tests/pictures compares these eight with Pillow's.
    let random = &mut Rng::with_seed(1);
    let turned = Vec::from_iter((1..=8).map(|orientation| pixels(&exif(random, orientation))));
    for orientation in (0..10).cycle().take(100) {
        let block = exif(random, orientation);
        let own = pixels(&block);
        let found = turned.iter().position(|it| *it == own);
        assert_eq!(found, Some(if orientation > 8 { 0 } else { orientation.max(1) as usize - 1 }));
        assert!(turned.contains(&pixels(&garbled(random, &block))));
    }
}
