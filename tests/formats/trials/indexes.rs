//! The shards in tests/fixtures/formats/indexed, under their own indexes and under false ones.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use gpufeed::{Dataset, Result};

use super::{accepted, read_end, write};
use crate::fixture;

pub const RECORDS: [&str; 2] = ["lists.tfrecord", "lists.tfrecord.gz"];
pub const TARS: [&str; 2] = ["samples.tar", "samples.tar.gz"];
/// The time of the shards when they were indexed, which is part of an index's name.
const MODIFIED: Duration = Duration::from_secs(1_700_000_000);

/// Copies the shards and their indexes, and returns the indexes' paths.
pub fn lay_out(folder: &Path) -> Vec<PathBuf> {
    let copy = |name: &str| write(folder, name, fs::read(fixture("indexed").join(name)).unwrap());
    for shard in [RECORDS, TARS].as_flattened() {
        File::open(copy(shard)).unwrap().set_modified(SystemTime::UNIX_EPOCH + MODIFIED).unwrap();
    }
    let names = fixture("indexed/index").read_dir().unwrap().map(|it| it.unwrap().file_name());
    let mut indexes = Vec::from_iter(names.map(|name| copy(&format!("index/{}", name.display()))));
    indexes.sort();
    indexes
}

pub fn open(folder: &Path, shard: &str) -> Result<Dataset> {
    let options = Dataset::options().index_folder(folder.join("index"));
    let options = match RECORDS.contains(&shard) {
        true => options.columns(["ids"]).ragged(["ids"]),
        false => options.columns(["cls", "jpg", "odd.cls", "x.npy"]).fill("odd.cls", -1.0),
    };
    options.open(folder.join(shard))
}

/// The items and the offsets of the records' `ids`.
pub fn ids() -> (Vec<i64>, Vec<u64>) {
    let (mut items, mut offsets) = (Vec::new(), vec![0]);
    for row in 0..12 {
        items.extend((0..row * 3 % 5).map(|place| 100 * row + place));
        offsets.push(items.len() as u64);
    }
    (items, offsets)
}

/// An index with its checksum and its description's length put right. The first number of any sound
/// index is 0, so the description ends at the first zero byte.
fn resealed(index: &[u8]) -> Option<Vec<u8>> {
    let (header, body) = index.split_at_checked(24)?;
    let description = body.iter().position(|&byte| byte == 0).unwrap_or(body.len());
    let body = &body[..body.len() - (body.len() - description) % 8];
    let checked = [&(description as u64).to_le_bytes(), body].concat();
    Some([&header[..12], &crc_fast::crc32_iscsi(&checked).to_le_bytes(), &checked].concat())
}

/// Puts `index` in the place of those that `lay_out` gave, and says how many shards were read. A tar's
/// index is the only source of its labels, but records have checksums, so they must be right.
pub fn read_under(folder: &Path, indexes: &[PathBuf], index: &[u8]) -> usize {
    let Some(index) = resealed(index) else { return 0 };
    indexes.iter().for_each(|path| fs::write(path, &index).unwrap());
    let read = |shard| {
        let data = open(folder, shard)?;
        if RECORDS.contains(&shard) {
            assert_eq!(data.lists::<i64>("ids")?, ids());
        }
        read_end(&data)
    };
    let shards = if index.starts_with(b"GPUFEEDT") { TARS } else { RECORDS };
    shards.map(read).into_iter().filter_map(accepted).count()
}
