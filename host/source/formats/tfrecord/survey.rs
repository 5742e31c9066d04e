//! What a shard's records hold. An index keeps it, so its JSON is part of that format.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::example::{self, FeatureValues, Malformed, Numbering};
use crate::source::columns::vocabulary::as_word;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Bytes,
    Float,
    Int64,
    /// One of a `SequenceExample`'s feature lists.
    Sequence,
    /// The kind is not the same in all records.
    Mixed,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bytes => "bytes",
            Self::Float => "floats",
            Self::Int64 => "integers",
            Self::Sequence => "feature lists",
            Self::Mixed => "mixed values",
        }
    }
}

/// The least and the greatest of some counts.
pub type Spread = Option<(u64, u64)>;

pub fn widen(spread: Spread, other: Spread) -> Spread {
    spread.into_iter().chain(other).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// One feature.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Seen {
    /// `None` if it never has a value.
    pub kind: Option<Kind>,
    /// Whether some record has no value of it.
    pub missing: bool,
    /// How many values the other records have.
    pub values: Spread,
    /// The lengths of its strings.
    pub string_bytes: Spread,
    /// Its strings, if they are being collected, are text, and are few enough.
    #[serde(skip)]
    pub words: Option<BTreeSet<String>>,
}

pub type Survey = BTreeMap<String, Seen>;

/// Makes a survey, a record at a time.
#[derive(Default)]
pub struct Surveyor {
    most_words: Option<usize>,
    records: u64,
    keys: Numbering,
    /// For each key: its name, what was seen, and in how many records it had a value.
    features: Vec<(String, Seen, u64)>,
}

impl Surveyor {
    pub fn new(most_words: Option<usize>) -> Self {
        Self { most_words, ..Self::default() }
    }

    pub fn features(&self) -> usize {
        self.features.len()
    }

    fn number(&mut self, key: &[u8]) -> usize {
        self.keys.get(key).unwrap_or_else(|| {
            let seen = Seen { words: self.most_words.map(|_| BTreeSet::new()), ..Seen::default() };
            self.features.push((String::from_utf8_lossy(key).into_owned(), seen, 0));
            self.keys.add(key)
        })
    }

    pub fn add(&mut self, example: &[u8]) -> Result<(), Malformed> {
        self.records += 1;
        let mut found = Vec::with_capacity(self.features.len());
        example::features(example, false, |key, feature| {
            let number = self.number(key);
            found.resize(found.len().max(number + 1), &example[..0]);
            // Of two entries with one key, the last counts.
            found[number] = feature;
        })?;
        for ((_, seen, records), feature) in self.features.iter_mut().zip(found) {
            let count = seen.add(feature, self.most_words.unwrap_or(0))?;
            *records += u64::from(count > 0);
            seen.values = widen(seen.values, (count > 0).then_some((count, count)));
        }
        example::features(example, true, |key, _| {
            let number = self.number(key);
            self.features[number].1.kind.get_or_insert(Kind::Sequence);
        })
    }

    pub fn finish(self) -> Survey {
        let finish =
            |(name, seen, records)| (name, Seen { missing: records < self.records, ..seen });
        self.features.into_iter().map(finish).collect()
    }
}

impl Seen {
    /// Returns the number of values.
    fn add(&mut self, feature: &[u8], most_words: usize) -> Result<u64, Malformed> {
        let mut count = 0;
        example::values(feature, |values| {
            let (kind, more) = match values {
                FeatureValues::Floats(bytes) => (Kind::Float, bytes.len() / 4),
                FeatureValues::Integers(bytes) => {
                    (Kind::Int64, bytes.iter().filter(|&&byte| byte < 0x80).count())
                }
                FeatureValues::Bytes(bytes) => {
                    self.add_string(bytes, most_words);
                    (Kind::Bytes, 1)
                }
            };
            self.kind =
                Some(if self.kind.is_none_or(|seen| seen == kind) { kind } else { Kind::Mixed });
            count += more as u64;
            Ok(())
        })?;
        Ok(count)
    }

    fn add_string(&mut self, bytes: &[u8], most_words: usize) {
        self.string_bytes =
            widen(self.string_bytes, Some((bytes.len() as u64, bytes.len() as u64)));
        let Some(words) = &mut self.words else { return };
        match as_word(bytes) {
            Some(word) if words.contains(word) => {}
            Some(word) if words.len() < most_words => drop(words.insert(word.to_owned())),
            _ => self.words = None,
        }
    }
}
