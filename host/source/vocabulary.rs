//! The words behind a converted column's codes, which lie in a file beside it.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::decode::{Rewrite, Rewritten};
use super::{Segment, Stored};
use crate::{Error, Field, Result};

/// By code. `None` is the missing value.
type WordList = Vec<Option<String>>;

fn path_of(shard: &dyn Segment) -> PathBuf {
    shard.blobs()[0].path().to_owned()
}

fn words_beside(array: &Path) -> Result<Option<WordList>> {
    let path = array.with_extension("vocabulary.json");
    match std::fs::read(&path) {
        Ok(text) => serde_json::from_slice(&text).map(Some).map_err(|cause| {
            let problem = format!("is not a list of words ({cause}); convert the folder again");
            Error::file(&path, problem)
        }),
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::InvalidFilename) => {
            Ok(None)
        }
        Err(cause) => Err(Error::io(&path)(cause)),
    }
}

/// The column of these .npy shards of `int64`, with one vocabulary if each has its own. That is the
/// first shard's, followed by the words that later ones add, so the first keeps its codes.
pub fn column(field: Field, shards: Vec<Box<dyn Segment>>) -> Result<Stored> {
    let first = path_of(&*shards[0]);
    let (mut words, mut codes) = (WordList::new(), HashMap::new());
    let (mut are_codes, mut segments) = (None, Vec::new());
    for shard in shards {
        let path = path_of(&*shard);
        let own = words_beside(&path)?;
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
