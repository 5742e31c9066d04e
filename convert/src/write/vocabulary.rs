//! Categories and their codes.

use indexmap::IndexSet;

use crate::Converter;
use crate::error::excerpt;
use crate::wording::Wording;

/// Longer text is prose, not a category.
pub const MAX_WORD_BYTES: usize = 1024;
/// This stands for a missing value. No word can equal it, because it is not UTF-8.
const MISSING: &[u8] = &[0xff];

pub struct Vocabulary {
    /// The words that were given, then the others as they were first seen.
    words: IndexSet<Box<[u8]>>,
    given: usize,
    limit: usize,
    wording: Wording,
}

impl Vocabulary {
    pub fn new(given: Vec<Option<String>>, settings: &Converter) -> Self {
        let words: IndexSet<_> = given.iter().map(|word| key(word.as_deref()).into()).collect();
        let limit = settings.max_categories.max(words.len());
        Self { given: words.len(), limit, wording: settings.wording, words }
    }

    /// Gives codes to the categories that a source lists, whether or not a row has them, so that a
    /// split which lacks one agrees with the others. A list that passes a limit is ignored, since
    /// the rows may have few of its words.
    pub fn reserve(&mut self, listed: &[&str]) {
        let is_new = |word: &&&str| !self.words.contains(word.as_bytes());
        let fits = self.words.len() + listed.iter().filter(is_new).count() < self.limit;
        if !self.is_given() && fits && listed.iter().all(|word| word.len() <= MAX_WORD_BYTES) {
            self.words.extend(listed.iter().map(|word| word.as_bytes().into()));
        }
    }

    /// A code that holds until `settle`, or why the column is not one of categories.
    pub fn code(&mut self, word: Option<&str>) -> Result<i64, String> {
        if let Some(code) = self.words.get_index_of(key(word)) {
            return Ok(code as i64);
        }
        if let Some(prose) = word.filter(|word| word.len() > MAX_WORD_BYTES) {
            return Err(format!(
                "holds text over the limit of {MAX_WORD_BYTES} bytes for a category, such as {}; tokenize it first",
                excerpt(prose)
            ));
        }
        if self.words.len() == self.limit {
            return Err(format!(
                "has more than {} distinct strings, which is the limit; if they are categories, raise {}",
                self.limit,
                self.wording.name("max_categories")
            ));
        }
        Ok(self.words.insert_full(key(word).into()).0 as i64)
    }

    pub fn is_given(&self) -> bool {
        self.given > 0
    }

    /// How many words were added to a vocabulary that was given.
    pub fn additions(&self) -> usize {
        if self.is_given() { self.words.len() - self.given } else { 0 }
    }

    /// Sorts the new words, so that codes do not depend on the order of the rows. Returns the words
    /// by final code, and the final code for each that `code` gave out.
    pub fn settle(self) -> (Vec<Option<String>>, Vec<i64>) {
        let mut order: Vec<_> = (0..self.words.len()).collect();
        order[self.given..].sort_unstable_by_key(|&code| &self.words[code]);
        let mut codes = vec![0; order.len()];
        for (last, &first) in order.iter().enumerate() {
            codes[first] = last as i64;
        }
        let word = |&code: &usize| str::from_utf8(&self.words[code]).ok().map(str::to_owned);
        (order.iter().map(word).collect(), codes)
    }
}

fn key(word: Option<&str>) -> &[u8] {
    word.map_or(MISSING, str::as_bytes)
}
