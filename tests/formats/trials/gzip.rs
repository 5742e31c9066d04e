//! Shards in several gzip members, which are then damaged.

use std::io::Write;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::{accepted, without_indexes, write};
use crate::archive::tar;
use crate::writer::{example, floats, integers, tfrecord};

/// Whether it is a tar shard, its last row, the plain lengths of all members but the last, the bytes to
/// flip bits of, and how many bytes to lose from the end.
pub type Recipe = (bool, u8, Vec<u16>, Vec<(u16, u8)>, u16);

fn member(plain: &[u8]) -> Vec<u8> {
    // Level 0 stores the bytes as they are, so that only the checksum can tell of damage.
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(plain.len() as u32 % 2));
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

/// The shard gives its own rows or an error. Says whether it was accepted.
pub fn gives_its_rows(folder: &Path, (is_tar, last, lengths, flips, lost): Recipe) -> bool {
    let rows = Vec::from_iter(0..=i64::from(last));
    let record = |&row: &i64| example(&[("cls", integers(&[row])), ("x", floats(&[1.0; 150]))]);
    let plain = match is_tar {
        true => tar(rows.iter().map(|row| (format!("{row}.cls"), row.to_string()))),
        false => tfrecord(rows.iter().map(record)),
    };
    let (mut rest, mut whole) = (&plain[..], Vec::new());
    for len in lengths.into_iter().take(8).map(usize::from).chain([usize::MAX]) {
        whole.extend(member(rest.split_off(..len.min(rest.len())).unwrap()));
    }
    let mut file = whole.clone();
    flips.iter().for_each(|&(at, bits)| file[usize::from(at) % whole.len()] ^= bits);
    file.truncate(whole.len() - usize::from(lost) % whole.len());

    let data = without_indexes(folder).columns(["cls"]).open(write(folder, "shard.gz", &file));
    let found = data.and_then(|data| data.column::<i64>("cls"));
    assert!(found.is_ok() || file != whole, "{found:?}");
    let Some(found) = accepted(found) else { return false };
    // Records have no mark at their end, so a file that is cut between two members may be sound.
    assert!(found == rows || !is_tar && file.len() < whole.len() && rows.starts_with(&found));
    true
}
