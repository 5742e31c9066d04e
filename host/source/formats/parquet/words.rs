//! Strings as codes: looking them up in a vocabulary, and learning one.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use parquet::column::page::{Page, PageReader};
use rustc_hash::{FxHashMap, FxHashSet};

use super::chunk::ColumnChunk;
use super::cursor::{ChunkCursor, RawValues};
use super::pages::{ChunkPages, PageTap, plain_strings};
use crate::source::columns::vocabulary::{as_word, repeated_word};
use crate::source::decode::Number;
use crate::store::{self, Depot, Reserves};
use crate::{DType, Result};

/// Stands for a string that the vocabulary lacks, which is no error until a row has it.
const UNKNOWN: i64 = i64::MIN;
/// About how many bytes of strings are looked at at once.
const LEARNING_BYTES: u64 = 1 << 20;

pub struct WordCodes {
    codes: FxHashMap<Box<[u8]>, i64>,
    /// The code of any other string.
    otherwise: Option<i64>,
}

impl WordCodes {
    /// `own_fill` is the `fill` that was given for this column by name. It becomes the code of unknown
    /// strings.
    pub fn new(column: &str, words: &[String], own_fill: Option<Number>) -> Result<Arc<Self>> {
        let mut codes = FxHashMap::default();
        for (word, code) in words.iter().zip(0..) {
            if codes.insert(word.as_bytes().into(), code).is_some() {
                return Err(repeated_word(column, word));
            }
        }
        let otherwise = own_fill.map(|fill| {
            let mut code = [0; 8];
            fill.repeat(DType::I64, &mut code);
            i64::from_le_bytes(code)
        });
        Ok(Arc::new(Self { codes, otherwise }))
    }
}

/// One decoder's use of a vocabulary.
pub struct WordLookup {
    codes: Arc<WordCodes>,
    first_unknown: OnceLock<String>,
}

impl WordLookup {
    pub fn new(codes: &Arc<WordCodes>) -> Self {
        Self { codes: Arc::clone(codes), first_unknown: OnceLock::new() }
    }

    pub fn code(&self, word: &[u8]) -> i64 {
        self.codes.codes.get(word).copied().or(self.codes.otherwise).unwrap_or_else(|| {
            let start = || String::from_utf8_lossy(&word[..word.len().min(80)]).into();
            self.first_unknown.get_or_init(start);
            UNKNOWN
        })
    }

    /// From a plain page of strings to one of their codes.
    pub fn translate(&self, page: &[u8]) -> Option<Vec<u8>> {
        let mut codes = Vec::new();
        plain_strings(page, |word| codes.extend(self.code(word).to_le_bytes())).map(|()| codes)
    }

    /// Fails if a row has a string that the vocabulary lacks. The error is worded to follow the
    /// column's name.
    pub fn check(&self, codes: &[i64]) -> Result<(), String> {
        self.first_unknown.get().filter(|_| codes.contains(&UNKNOWN)).map_or(Ok(()), |word| {
            Err(format!(
                "has the string {word:?}, which its vocabulary lacks; add it, or give the column a `fill` for unknown strings"
            ))
        })
    }
}

/// The sorted strings of a column, unless they are not words or there are more than `most`.
pub fn learn(chunks: &[ColumnChunk], most: usize) -> Result<Option<Arc<[String]>>> {
    let (all, reserves) = (Mutex::new(Some(BTreeSet::new())), Reserves::shared());
    // This adds some strings to the words, and returns whether the column can still be one of words.
    let add = |strings: FxHashSet<&[u8]>| {
        let all = &mut *all.lock();
        let fit = |words: &mut BTreeSet<String>| {
            strings.iter().all(|string| {
                as_word(string).is_some_and(|word| {
                    words.contains(word) || words.len() < most && words.insert(word.to_owned())
                })
            })
        };
        all.take_if(|words| !fit(words));
        all.is_some()
    };
    let visit = |chunk: &ColumnChunk| match chunk.has_values() && all.lock().is_some() {
        true => visit_strings(chunk, &reserves.depot, &add),
        false => Ok(()),
    };
    // Free text shows itself at once, and should not be fetched from every shard.
    let (first, others) = chunks.split_at(chunks.len().min(1));
    first.iter().try_for_each(visit)?;
    store::in_parallel(others, visit)?;
    Ok(all.into_inner().map(|words| words.into_iter().collect()))
}

fn visit_strings(
    chunk: &ColumnChunk,
    depot: &Arc<Depot>,
    add: &dyn Fn(FxHashSet<&[u8]>) -> bool,
) -> Result<()> {
    if chunk.is_all_listed {
        let (tap, mut strings) = (PageTap::new(chunk, depot), FxHashSet::default());
        let page = tap.decoding(chunk, || ChunkPages::new(chunk, &tap, None)?.get_next_page())?;
        if let Some(Page::DictionaryPage { buf, .. }) = &page
            && plain_strings(buf, |string| _ = strings.insert(string)).is_some()
        {
            add(strings);
            return Ok(());
        }
    }
    let mut cursor = ChunkCursor::new(chunk, depot, None)?;
    let row_bytes = chunk.plain_bytes.max(chunk.levels.saturating_mul(32)) / chunk.rows;
    while cursor.rows_left() > 0 {
        depot.check()?;
        let (values, _) = cursor.read((LEARNING_BYTES / row_bytes).max(1))?;
        let RawValues::Strings(strings) = values else { break };
        if !add(strings.iter().map(|string| string.data()).collect()) {
            break;
        }
    }
    Ok(())
}
