//! From the members that all shards have of some endings to one column.

use std::path::Path;
use std::sync::Arc;

use super::catalog::{Content, Series, ShardOutline};
use super::keys::{image_rank, role_and_kind};
use super::samples::{ABSENT, MemberArrays, MemberImages, Samples};
use super::scan::UNPACK;
use crate::source::advice::FILL_ADVICE;
use crate::source::decode::Number;
use crate::source::photos::names::UNDECODED;
use crate::source::{OpenOptions, Run, Segment, Stored, Table};
use crate::{DType, Error, Field, Result, store};

pub struct TarShard {
    pub samples: Arc<Samples>,
    pub outline: ShardOutline,
}

impl TarShard {
    pub fn path(&self) -> &Path {
        self.samples.file.path()
    }

    fn series<'a>(&'a self, endings: &'a [String]) -> impl Iterator<Item = &'a Series> {
        self.outline.series.iter().filter(|series| endings.contains(&series.ending))
    }

    /// How many members have one of these endings.
    pub fn count(&self, endings: &[String]) -> usize {
        self.series(endings).map(|series| series.count).sum()
    }

    /// Whether each sample has one of these endings.
    pub fn marks(&self, endings: &[String]) -> Vec<bool> {
        let mut marks = vec![false; self.outline.samples];
        self.series(endings).flat_map(Series::members).for_each(|(at, _)| marks[at] = true);
        marks
    }

    /// Takes a cell for each sample out of the outline.
    fn take(&mut self, endings: &[String], absent: u64) -> Vec<u64> {
        let mut cells = vec![absent; self.outline.samples];
        for series in self.outline.series.extract_if(.., |it| endings.contains(&it.ending)) {
            series.members().for_each(|(at, cell)| cells[at] = cell);
        }
        cells
    }
}

/// What the members hold, or the shard to name and why they are no column.
type Usable<'a> = Result<Content, (&'a Path, String)>;

fn content<'a>(shards: &'a [TarShard], name: &str, endings: &'a [String]) -> Result<Usable<'a>> {
    let mut usual = None;
    for (shard, own) in shards.iter().flat_map(|it| it.series(endings).map(move |own| (it, own))) {
        match (&own.content, *usual.get_or_insert((shard.path(), &own.content))) {
            (Content::Damaged(problem), _) => return Err(Error::file(shard.path(), problem)),
            (Content::Unusable(problem), _) => return Ok(Err((shard.path(), problem.clone()))),
            (
                Content::Arrays { dtype, shape },
                (first, other @ Content::Arrays { dtype: usual, shape: axes }),
            ) if *other != own.content => {
                let problem = format!(
                    "holds {dtype}{shape:?} in {name:?}, but {} holds {usual}{axes:?}; save all with one type and shape, or name the other `columns`",
                    first.display()
                );
                return Err(Error::file(shard.path(), problem));
            }
            _ => {}
        }
    }
    Ok(Ok(usual.map_or(Content::Bytes, |(_, content)| content.clone())))
}

/// Why members of this ending are not read.
fn unread(name: &str) -> String {
    match role_and_kind(name).1 {
        kind if UNDECODED.contains(&kind) => {
            "holds images that are not decoded; save them as JPEG, PNG or WebP".into()
        }
        _ => "is not read; only images, integers such as .cls, and .npy members are. If it holds images, name it in `images`".into(),
    }
}

/// The first shard in which a sample lacks the column, and what to say of that.
fn gap<'a>(
    shards: &'a [TarShard],
    endings: &[String],
    cure: &str,
) -> Result<Option<(&'a Path, String)>> {
    let Some(shard) = shards.iter().find(|it| it.count(endings) < it.outline.samples) else {
        return Ok(None);
    };
    let row = shard.marks(endings).iter().take_while(|&&has| has).count();
    let key = String::from_utf8_lossy(&shard.samples.name(row as u64, None)?).into_owned();
    let lacking: usize = shards.iter().map(|it| it.outline.samples - it.count(endings)).sum();
    let problem = format!("is missing from {lacking} of the samples, such as {key:?}");
    if let Some(repeated) = &shard.outline.repeated_key {
        let problem = format!(
            "has members of the sample {repeated:?} that lie apart, so the column {:?} {problem}; make the archive with `tar --sort=name`",
            endings[0]
        );
        return Err(Error::file(shard.path(), problem));
    }
    let unpack = if shard.outline.has_folders { format!("; {UNPACK}") } else { String::new() };
    Ok(Some((shard.path(), format!("{problem}; {cure}, or name the other `columns`{unpack}"))))
}

/// Adds the members of these endings as the column `name`, or says in the table why it cannot.
pub fn add(
    table: &mut Table,
    shards: &mut [TarShard],
    name: &str,
    endings: &[String],
    options: &OpenOptions,
) -> Result<()> {
    let is_asked = options.has_images_in(name);
    let field = content(shards, name, endings)?.and_then(|content| match content {
        Content::Integers => Ok((Field::new(name, DType::I64, []), true)),
        Content::Arrays { dtype, shape } => Ok((Field::new(name, dtype, shape), false)),
        _ if is_asked || image_rank(name).is_some() => Ok((Field::encoded(name), false)),
        _ => Err((shards[0].path(), unread(name))),
    });
    let (field, is_integers) = match field {
        Ok(found) => found,
        Err((path, problem)) => {
            table.skip(name, path, problem);
            return Ok(());
        }
    };
    let (fill, cure) = match field.is_encoded {
        true => (None, "name it in `images` to have those count as damaged"),
        false => (options.fill_of(name, field.dtype)?, FILL_ADVICE),
    };
    if !is_asked
        && fill.is_none()
        && let Some((path, problem)) = gap(shards, endings, cure)?
    {
        // What most samples have was meant to be in all, and must not go unnoticed.
        let counts = shards.iter().map(|it| (it.count(endings), it.outline.samples));
        let (have, all) = counts.fold((0, 0), |sum, own| (sum.0 + own.0, sum.1 + own.1));
        if 2 * have > all {
            return Err(Error::file(path, format!("column {name:?} {problem}")));
        }
        table.skip(name, path, problem);
        return Ok(());
    }
    let (fill, column) = (fill.unwrap_or(Number::ZERO), Arc::<str>::from(name));
    let segment = |shard: &mut TarShard| -> Box<dyn Segment> {
        let samples = Arc::clone(&shard.samples);
        if is_integers {
            let mut absent = [0; 8];
            fill.repeat(DType::I64, &mut absent);
            let values = store::of_values(shard.take(endings, u64::from_le_bytes(absent)));
            return Box::new(Run::dense(&values, 0, samples.starts.len() as u64, 8));
        }
        let (cells, file) = (shard.take(endings, ABSENT), Arc::clone(&samples.file));
        match field.is_encoded {
            true => Box::new(MemberImages { samples, column: Arc::clone(&column), cells }),
            false => Box::new(MemberArrays { file, field: field.clone(), cells, fill }),
        }
    };
    let segments = shards.iter_mut().map(segment).collect();
    table.columns.push(Stored::new(field, segments));
    Ok(())
}
