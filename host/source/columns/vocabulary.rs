//! The words behind codes: what may be one, and those in the file beside a converted column.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::source::decode::{Rewrite, Rewritten};
use crate::source::{Segment, Stored};
use crate::store::Places;
use crate::{Error, Field, Result};

const LISTS_AT_ONCE: usize = 256;

/// A string that is longer than this is not taken for a category.
#[cfg(any(feature = "parquet", feature = "tfrecord"))]
pub const MAX_WORD_BYTES: usize = 1024;

/// A string, if it can be a word of a learned vocabulary.
#[cfg(any(feature = "parquet", feature = "tfrecord"))]
pub fn as_word(bytes: &[u8]) -> Option<&str> {
    let is_printable = |text: &&str| !text.contains(|c: char| c.is_control() && !c.is_whitespace());
    str::from_utf8(bytes).ok().filter(|text| text.len() <= MAX_WORD_BYTES).filter(is_printable)
}

#[cfg(any(feature = "parquet", feature = "tfrecord"))]
pub fn repeated_word(column: &str, word: &str) -> Error {
    let problem = format!("that of {column:?} has {word:?} twice; list each word once");
    Error::setting("vocabulary", problem)
}

/// The words in the order of their codes. `None` is the missing value.
type WordList = Vec<Option<String>>;

fn path_of(shard: &dyn Segment) -> PathBuf {
    shard.blobs()[0].path().to_owned()
}

fn read_words(path: &Path, places: &Places) -> Result<Option<WordList>> {
    let words = places.read(path)?.map(|text| serde_json::from_slice(&text)).transpose();
    words.map_err(|cause| {
        Error::file(path, format!("is not a list of words ({cause}); convert the folder again"))
    })
}

/// The column of these .npy shards of `int64`, with one vocabulary if each has its own. That is the
/// first shard's, followed by the words that later ones add, so the first keeps its codes.
pub fn column(field: Field, shards: Vec<Box<dyn Segment>>, places: &Places) -> Result<Stored> {
    let first = path_of(&*shards[0]);
    let beside = shards.iter().map(|shard| path_of(&**shard).with_extension("vocabulary.json"));
    let beside = Vec::from_iter(beside);
    // A list may be long, so only a few are held at once.
    let mut groups = beside.chunks(if places.is_remote(&first) { LISTS_AT_ONCE } else { 1 });
    let mut lists = Vec::new().into_iter();
    let (mut words, mut codes) = (WordList::new(), HashMap::new());
    let (mut are_codes, mut segments) = (None, Vec::new());
    for shard in shards {
        let path = path_of(&*shard);
        if lists.len() == 0 {
            let group = groups.next().unwrap_or_default();
            lists = places.each(group, |path| read_words(path, places))?.into_iter();
        }
        let own = lists.next().flatten();
        if *are_codes.get_or_insert(own.is_some()) != own.is_some() {
            let (coded, plain) = if own.is_some() { (&path, &first) } else { (&first, &path) };
            let problem = format!(
                "has no vocabulary, but {} holds codes for words; convert their sources together",
                coded.display()
            );
            return Err(Error::file(plain, problem));
        }
        let code = |word: Option<String>| {
            *codes.entry(word).or_insert_with_key(|word| {
                words.push(word.clone());
                words.len() as i64 - 1
            })
        };
        let own = Vec::from_iter(own.into_iter().flatten().map(code));
        segments.push(match own.iter().copied().eq(0..own.len() as i64) {
            true => shard,
            false => Box::new(Rewritten { inner: shard, rewrite: Rewrite::Recode(own) }),
        });
    }
    Ok(Stored {
        missing_code: words.iter().position(Option::is_none),
        vocabulary: (are_codes == Some(true))
            .then(|| words.into_iter().map(Option::unwrap_or_default).collect()),
        ..Stored::new(field, segments)
    })
}
