//! One pass over a shard's headers, which groups its members into samples.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use super::catalog::{Catalog, MAX_SHARD_BYTES, Series, ShardOutline};
use super::cells::CellReader;
use super::keys;
use super::members::{self, BLOCK_BYTES, TarMember};
use crate::source::formats::indexing::{IndexContents, Indexer, Tally};
use crate::store::{Blob, BlobReader};
use crate::{Error, Result};

const MAX_ENDINGS: usize = 1024;

pub const UNPACK: &str = "if it is an ordinary archive and no WebDataset shard, unpack it with \
    `tar -xf` and open what it holds";

/// Refuses too many different endings, of which `last` is one.
pub fn check_endings(file: &dyn Blob, count: usize, last: &str) -> Result<()> {
    if count <= MAX_ENDINGS {
        return Ok(());
    }
    let problem = format!(
        "brings its members to over {MAX_ENDINGS} different endings, which begin at a name's first dot, as {last:?} does; {UNPACK}"
    );
    Err(Error::file(file.path(), problem))
}

pub struct TarIndexer;

impl Indexer for TarIndexer {
    type Index = Catalog;

    const MAGIC: &[u8; 12] = b"GPUFEEDT\x01\0\0\0";
    const ENDING: &str = "tar.v1";

    fn scan(&self, file: &Arc<dyn Blob>, tally: &Tally) -> Result<(Catalog, IndexContents)> {
        let check_size = |bytes| match bytes {
            ..=MAX_SHARD_BYTES => Ok(()),
            _ => Err(Error::file(file.path(), "is over the limit of 2 TiB; write smaller shards")),
        };
        check_size(file.stored().len())?;
        let (reader, mut grouping, mut done) = (BlobReader::new(file)?, Grouping::default(), 0);
        let end = members::visit(file, 0, |member| {
            check_size(member.bytes.end)?;
            tally.add(&**file, member.bytes.end - done);
            done = member.bytes.end;
            tally.check().and_then(|()| grouping.add(&reader, member)).map(|()| true)
        })?;
        members::check_end(file, end)?;
        tally.add(&**file, file.len() - done);
        let catalog = grouping.finish();
        let contents = catalog.contents();
        Ok((catalog, contents))
    }

    fn parse(contents: &IndexContents, shard_bytes: usize) -> Option<Catalog> {
        Catalog::parse(contents, shard_bytes)
    }
}

/// Neighbouring members with one key are a sample.
#[derive(Default)]
struct Grouping {
    outline: ShardOutline,
    starts: Vec<u32>,
    key: Vec<u8>,
    hasher: RandomState,
    key_hashes: HashSet<u64>,
    /// Each ending's number among the outline's series, and among `readers`.
    numbers: HashMap<String, usize>,
    readers: Vec<CellReader>,
}

fn folder_of(key: &[u8]) -> &[u8] {
    &key[..key.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

impl Grouping {
    fn add(&mut self, reader: &BlobReader, mut member: TarMember) -> Result<()> {
        let refuse = |problem| Err(Error::file(reader.blob().path(), problem));
        let name = std::mem::take(&mut member.name);
        let shown = String::from_utf8_lossy(&name);
        let Some((key, ending)) = keys::split(&name) else { return Ok(()) };
        if member.is_link {
            self.outline.strays.get_or_insert_with(|| (0, shown.into())).0 += 1;
            return Ok(());
        }
        if key != self.key {
            if !self.key_hashes.insert(self.hasher.hash_one(key)) {
                self.outline
                    .repeated_key
                    .get_or_insert_with(|| String::from_utf8_lossy(key).into());
            }
            self.outline.has_folders |=
                !self.starts.is_empty() && folder_of(key) != folder_of(&self.key);
            key.clone_into(&mut self.key);
            self.starts.push((member.start / BLOCK_BYTES) as u32);
        }
        let sample = self.starts.len() as u64 - 1;
        let number = *self.numbers.entry(ending).or_insert_with_key(|ending| {
            let (reader, content) = CellReader::new(ending, &shown);
            let (ending, samples, cells) = (ending.clone(), Vec::new(), Vec::new());
            self.outline.series.push(Series { ending, content, count: 0, samples, cells });
            self.readers.push(reader);
            self.readers.len() - 1
        });
        let series = &mut self.outline.series[number];
        check_endings(&**reader.blob(), number + 1, &series.ending)?;
        if series.samples.last() == Some(&sample) {
            return refuse(format!(
                "has the member {shown} twice in one sample; give each sample a key of its own, with no dot in its last part"
            ));
        }
        let cell = self.readers[number].cell(reader, member, &shown, &mut series.content)?;
        series.cells.push(cell);
        series.samples.push(sample);
        Ok(())
    }

    /// Leaves out what only looks like a sample, as a README.md does: one that shares no ending with
    /// the samples that have something to load.
    fn finish(self) -> Catalog {
        let Self { mut outline, mut starts, readers, .. } = self;
        let having = |test: &dyn Fn(&Series) -> bool| {
            let mut marks = vec![false; starts.len()];
            let members = outline.series.iter().filter(|it| test(it)).flat_map(Series::members);
            members.for_each(|(sample, _)| marks[sample] = true);
            marks
        };
        let loads = having(&|Series { ending, .. }| {
            keys::is_integer(ending) || keys::is_array(ending) || keys::image_rank(ending).is_some()
        });
        let has_any = loads.contains(&true);
        let is_usual = |it: &Series| !has_any || it.members().any(|(sample, _)| loads[sample]);
        let is_kept = having(&is_usual);
        let numbers = Vec::from_iter(is_kept.iter().scan(0, |next, &is_kept| {
            *next += u64::from(is_kept);
            Some(is_kept.then(|| *next - 1))
        }));
        let mut marks = is_kept.iter();
        starts.retain(|_| marks.next() == Some(&true));
        starts.shrink_to_fit();
        outline.samples = starts.len();
        for (mut series, reader) in std::mem::take(&mut outline.series).into_iter().zip(readers) {
            let kept = series.members().filter_map(|(sample, cell)| Some((numbers[sample]?, cell)));
            let (mut samples, mut cells): (Vec<_>, Vec<_>) = kept.unzip();
            if let lost @ 1.. = series.cells.len() - cells.len() {
                outline.strays.get_or_insert((0, reader.first_name)).0 += lost;
            }
            if cells.len() == starts.len() {
                samples = Vec::new();
            }
            cells.shrink_to_fit();
            (series.count, series.samples, series.cells) = (cells.len(), samples, cells);
            outline.series.extend(Some(series).filter(|series| series.count > 0));
        }
        Catalog { outline, starts }
    }
}
