//! A match in a log, and what stands around it.

use std::ops::Range;
use std::str::FromStr;

use regex::bytes::{Captures, Regex};

use super::text::{BREAK, QUOTE, SPACE, Text};
use crate::nvidia::errors::NvidiaError;

/// A pattern's match, or the place where the log names one of NVIDIA's errors.
pub struct Found<'a> {
    pub text: &'a Text,
    /// Its place in the reduced text.
    pub span: Range<usize>,
    pub error: Option<&'static NvidiaError>,
    groups: Option<Captures<'a>>,
}

impl Text {
    pub fn find(&self, pattern: &Regex) -> Option<Found<'_>> {
        self.find_within(pattern, 0..self.reduced.len())
    }

    pub fn find_all<'a>(&'a self, pattern: &'a Regex) -> impl Iterator<Item = Found<'a>> {
        pattern.captures_iter(self.reduced.as_bytes()).map(|groups| self.matched(groups))
    }

    /// `$` matches at the end of `range`.
    fn find_within(&self, pattern: &Regex, range: Range<usize>) -> Option<Found<'_>> {
        let head = &self.reduced.as_bytes()[..range.end.min(self.reduced.len())];
        pattern.captures_at(head, range.start).map(|groups| self.matched(groups))
    }

    fn matched<'a>(&'a self, groups: Captures<'a>) -> Found<'a> {
        let span = groups.get(0).expect("group 0 is the match").range();
        Found { groups: Some(groups), ..self.at(span) }
    }

    pub fn at(&self, span: Range<usize>) -> Found<'_> {
        Found { text: self, span, error: None, groups: None }
    }
}

impl<'a> Found<'a> {
    /// Where the group with this name matched.
    pub fn place_of(&self, name: &str) -> Option<Range<usize>> {
        Some(self.groups.as_ref()?.name(name)?.range())
    }

    /// What the group with this name matched.
    pub fn get(&self, name: &str) -> Option<&'a str> {
        Some(&self.text.reduced[self.place_of(name)?])
    }

    /// What the group matched, up to the end of the word in which it began.
    pub fn word(&self, name: &str) -> Option<&'a str> {
        let (text, Range { start, end }) = (self.text, self.place_of(name)?);
        let parted = |&place: &usize| match text.has_gap(place, BREAK) {
            // A terminal may have wrapped the word, unless it ended in a quote.
            true => text.has_gap(place, QUOTE) || !text.parts_words(end),
            false => text.has_gap(place, SPACE | QUOTE),
        };
        Some(&text.reduced[start..(start + 1..end).find(parted).unwrap_or(end)])
    }

    pub fn parse<T: FromStr>(&self, name: &str) -> Option<T> {
        self.get(name)?.parse().ok()
    }

    /// The nearest match of `pattern` in the `reach` characters before this.
    pub fn before(&self, pattern: &Regex, reach: usize) -> Option<Self> {
        let from = |start| self.text.find_within(pattern, start..self.span.start);
        std::iter::successors(from(self.span.start.saturating_sub(reach)), |it| from(it.span.end))
            .last()
    }

    /// The nearest match of `pattern` in the `reach` characters after this.
    pub fn after(&self, pattern: &Regex, reach: usize) -> Option<Self> {
        self.text.find_within(pattern, self.span.end..self.span.end + reach)
    }

    /// The first match of `pattern` inside this.
    pub fn within(&self, pattern: &Regex) -> Option<Self> {
        self.text.find_within(pattern, self.span.clone())
    }

    /// Whether `pattern` matches right after this.
    pub fn is_followed_by(&self, pattern: &Regex) -> bool {
        self.after(pattern, 30).is_some_and(|next| next.span.start == self.span.end)
    }

    /// Whether no line ends between the two.
    pub fn shares_line(&self, other: &Self) -> bool {
        let (first, last) =
            (self.span.end.min(other.span.end), self.span.start.max(other.span.start));
        !(first..=last).any(|place| self.text.has_gap(place, BREAK))
    }

    pub fn quote(&self) -> Vec<String> {
        self.text.quote(&self.span)
    }
}
