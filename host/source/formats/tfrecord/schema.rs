//! From what the shards' surveys saw, and what the user declared, to a column.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::example::Numbering;
use super::feature::{Feature, Strings};
use super::survey::{Kind, Seen, Spread, Survey, widen};
use crate::source::OpenOptions;
use crate::source::advice::{FILL_ADVICE, TEXT, varying};
use crate::source::columns::vocabulary::{MAX_WORD_BYTES, repeated_word};
use crate::{DType, Error, Field, Result};

pub struct FeatureColumn {
    pub field: Field,
    pub feature: Feature,
    pub vocabulary: Option<Arc<[String]>>,
}

/// One feature, in each shard that has it.
struct Findings<'a> {
    shards: Vec<(&'a Path, &'a Seen)>,
    first: &'a Path,
    /// A shard in which some record lacks it.
    missing_in: Option<&'a Path>,
}

/// The shard to name, and why the column cannot be loaded.
type Unusable<'a> = (&'a Path, String);

impl<'a> Findings<'a> {
    fn new(name: &str, surveys: &'a [(&'a Path, Survey)]) -> Self {
        let each = surveys.iter().map(|(path, survey)| (*path, survey.get(name)));
        let lacking = each.clone().find(|(_, seen)| seen.is_none_or(|seen| seen.missing));
        let shards = each.filter_map(|(path, seen)| Some((path, seen?))).collect();
        Self { shards, first: surveys[0].0, missing_in: lacking.map(|(path, _)| path) }
    }

    /// The kind of its values. A declared type reconciles integers and floats.
    fn kind(&self, name: &str, is_declared: bool) -> Result<Option<Kind>> {
        let mut kinds = self.shards.iter().filter_map(|(path, seen)| Some((path, seen.kind?)));
        let Some((first, kind)) = kinds.next() else { return Ok(None) };
        match kinds.find(|&(_, other)| other != kind) {
            None => Ok(Some(kind)),
            Some((_, other)) if is_declared || [kind, other].contains(&Kind::Mixed) => {
                Ok(Some(Kind::Mixed))
            }
            Some((path, other)) => Err(Error::file(
                path,
                format!(
                    "holds {} in {name:?}, but {} holds {}; declare its type in `schema`, or name the other `columns`",
                    other.name(),
                    first.display(),
                    kind.name()
                ),
            )),
        }
    }

    /// A spread over all shards, with the first shard by which it is more than one count.
    fn spread(&self, of: fn(&Seen) -> Spread) -> (u64, u64, &'a Path) {
        let (mut all, mut varies_in) = (None, None);
        for (path, seen) in &self.shards {
            all = widen(all, of(seen));
            varies_in = varies_in.or(all.filter(|(least, most)| least < most).map(|_| *path));
        }
        let (least, most) = all.unwrap_or((1, 1));
        (least, most, varies_in.unwrap_or(self.first))
    }

    fn learned_words(&self, most: usize) -> Option<Arc<[String]>> {
        let mut all = BTreeSet::new();
        for (_, seen) in &self.shards {
            all.extend(seen.words.as_ref()?);
        }
        (all.len() <= most).then(|| all.into_iter().cloned().collect())
    }

    /// The type and the row shape. With a `pad`, the first axis is that.
    fn infer(
        &self,
        kind: Option<Kind>,
        has_words: bool,
        pad: Option<usize>,
        most_words: Option<usize>,
    ) -> Result<(DType, Vec<usize>), Unusable<'a>> {
        let (least, most, varies_in) = self.spread(|seen| seen.values);
        let mut shape = match pad {
            Some(length) => vec![length],
            None if most == 1 => Vec::new(),
            None => vec![most as usize],
        };
        let dtype = match kind {
            _ if has_words => DType::I64,
            Some(Kind::Float) => DType::F32,
            Some(Kind::Int64) => DType::I64,
            // The bytes of a single string are what is padded.
            Some(Kind::Bytes) if most == 1 && pad.is_some() => DType::U8,
            Some(Kind::Bytes) => match self.spread(|seen| seen.string_bytes) {
                (shortest, longest, _) if shortest == longest => {
                    shape.push(longest as usize);
                    DType::U8
                }
                (shortest, longest, path) => {
                    let limit = most_words.map(|most| unlearned(longest, most)).unwrap_or_default();
                    return Err((path, format!("holds strings of {shortest} to {longest} bytes; give it a `vocabulary` if they are categories, or a `pad` length to have the bytes{limit}, or name it in `images` if they are encoded images")));
                }
            },
            Some(_) => return Err((self.first, "holds values of different kinds; if they are all numbers, declare its type in `schema`".into())),
            None => return Err((self.first, "never has a value; declare its type in `schema`, and give it a `fill`".into())),
        };
        if least < most && pad.is_none() {
            Err((varies_in, varying(least, most)))
        } else {
            Ok((dtype, shape))
        }
    }
}

pub fn column<'a>(
    name: &str,
    declared: Option<&Field>,
    surveys: &'a [(&'a Path, Survey)],
    options: &OpenOptions,
) -> Result<Result<FeatureColumn, Unusable<'a>>> {
    let found = Findings::new(name, surveys);
    let kind = found.kind(name, declared.is_some())?;
    if kind == Some(Kind::Sequence) {
        return Ok(Err((found.first, "is a feature list of a tf.train.SequenceExample, which is not read; write its steps end to end as one feature, and give that a `pad` length".into())));
    }
    let has_strings = matches!(kind, Some(Kind::Bytes) | None);
    let learned = || {
        found.learned_words(
            options.most_learned_words.filter(|_| kind.is_some() && declared.is_none())?,
        )
    };
    let vocabulary =
        options.vocabularies.get(name).cloned().or_else(learned).filter(|_| has_strings);
    let (least, most, _) = found.spread(|seen| seen.values);
    let pad = options.pad_of(name, least < most && declared.is_none());

    let is_ragged = options.is_ragged(name);
    let field = match declared {
        Some(field) => Field { is_ragged, ..field.clone() },
        None if is_ragged && kind == Some(Kind::Bytes) && vocabulary.is_none() => {
            return Ok(Err((
                found.first,
                format!(
                    "{TEXT}, or give it a `vocabulary` if its strings are categories, or declare its type in `schema` if they are the bytes of numbers"
                ),
            )));
        }
        // Only the type is needed, and with a length to pad to, rows may vary.
        None if is_ragged => match found.infer(kind, vocabulary.is_some(), Some(1), None) {
            Ok((dtype, _)) => Field::ragged(name, dtype, []),
            Err(unusable) => return Ok(Err(unusable)),
        },
        None => match found.infer(kind, vocabulary.is_some(), pad, options.most_learned_words) {
            Ok((dtype, shape)) => Field::new(name, dtype, shape),
            Err(unusable) => return Ok(Err(unusable)),
        },
    };
    if let Some(length) = pad.filter(|length| field.shape.first() != Some(length)) {
        let problem = format!(
            "is {length}, but the schema declares {field}; make it the length of the first axis"
        );
        return Err(Error::setting("pad", problem));
    }
    if let Some(problem) = field.problem() {
        return Ok(Err((found.first, format!("cannot be loaded: {problem}"))));
    }
    let fill = options.fill_beside(name, field.dtype, vocabulary.as_deref())?;
    if let Some(path) = found.missing_in.filter(|_| fill.is_none() && pad.is_none() && !is_ragged) {
        let own =
            options.default_fill.map(|fill| format!(", by its name, as {fill} does not suit it"));
        let own = own.unwrap_or_default();
        return Ok(Err((path, format!("has missing values; {FILL_ADVICE}{own}"))));
    }
    let strings = match &vocabulary {
        Some(words) => {
            Strings::Codes(number(name, words)?, fill.filter(|_| options.fills.contains_key(name)))
        }
        None if kind == Some(Kind::Bytes) => Strings::Raw,
        None => Strings::Refused,
    };
    let (dtype, len) = (field.dtype, field.row_len());
    let feature = Feature {
        name: name.into(),
        dtype,
        len,
        padded_item_len: pad.map(|length| len / length),
        fill,
        strings,
    };
    Ok(Ok(FeatureColumn { field, feature, vocabulary }))
}

/// Refuses a feature that was asked for as images, and plainly holds none.
pub fn check_images(name: &str, surveys: &[(&Path, Survey)]) -> Result<()> {
    let found = Findings::new(name, surveys);
    let held = match (found.kind(name, true)?, found.spread(|seen| seen.values)) {
        (Some(Kind::Bytes) | None, (1, ..)) => return Ok(()),
        (Some(Kind::Bytes) | None, _) => "several strings in each record",
        (Some(kind), _) => kind.name(),
    };
    let problem =
        format!("{name:?} holds {held}, and an image is one string of bytes; leave it out");
    Err(Error::setting("images", problem))
}

/// Why strings of up to `longest` bytes were given no vocabulary.
fn unlearned(longest: u64, most_words: usize) -> String {
    match longest > MAX_WORD_BYTES as u64 {
        true => format!(" (the limit of a learned word is {MAX_WORD_BYTES} bytes)"),
        false => format!(" (they are not text, or pass the limit of {most_words} learned words)"),
    }
}

fn number(column: &str, words: &[String]) -> Result<Arc<Numbering>> {
    let mut codes = Numbering::default();
    match words.iter().enumerate().find(|(code, word)| codes.add(word.as_bytes()) != *code) {
        Some((_, word)) => Err(repeated_word(column, word)),
        None => Ok(Arc::new(codes)),
    }
}
