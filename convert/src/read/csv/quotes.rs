//! What to say about quotes that may be stray text: a refusal, a note or nothing.

use super::likeness::{Likeness, Pattern};
use crate::Converter;
use crate::wording::Wording;

/// What to do about a quote that is only text.
pub fn advice(wording: Wording) -> String {
    format!("if quotes are only text in this file, give {}", wording.truth("quotes", false))
}

/// The first and the last line of a record.
type Lines = (u64, u64);

/// The records whose quotes are in doubt. Of each kind, the first is kept.
#[derive(Default)]
pub struct Doubts {
    /// Records of several lines that are not like rows. They show that the writer quotes cells.
    sound: u64,
    suspect: u64,
    weak: Option<Lines>,
    strong: Option<Lines>,
    /// A suspect with text after its closing quote, which no writer of quoted cells leaves.
    broken: Option<Lines>,
    /// Any record with text after a closing quote.
    flawed: Option<Lines>,
    flaws: u64,
}

impl Doubts {
    /// Looks at a record that begins on `line`, and may have text after a closing quote.
    pub fn add(
        &mut self,
        record: &[&str],
        line: u64,
        is_flawed: bool,
        is_header: bool,
        pattern: &Pattern,
    ) {
        let breaks: usize = record.iter().map(|cell| cell.matches('\n').count()).sum();
        let lines = (line, line + breaks as u64);
        if is_flawed {
            self.flaws += 1;
            self.flawed.get_or_insert(lines);
        }
        if breaks == 0 {
            return;
        }
        let first = match pattern.compare(record, is_header) {
            Likeness::None => return self.sound += u64::from(!is_flawed),
            _ if is_flawed => &mut self.broken,
            Likeness::Weak => &mut self.weak,
            Likeness::Strong => &mut self.strong,
        };
        first.get_or_insert(lines);
        self.suspect += 1;
    }

    /// A refusal where rows were probably swallowed, and otherwise the notes.
    pub fn judge(&self, settings: &Converter) -> Result<Vec<String>, String> {
        let (wording, advice) = (settings.wording, advice(settings.wording));
        let as_one = wording.truth("quotes", true);
        let span =
            |(first, last): Lines| format!("line {first} opens a quote that ends on line {last}");
        let mut notes = Vec::new();
        if settings.quotes.is_none() {
            if let Some(lines) = self.broken.or(self.strong.filter(|_| self.sound <= self.suspect))
            {
                return Err(format!(
                    "{}, and those lines look like rows; {advice}, and if they are one cell, {as_one}",
                    span(lines)
                ));
            }
            notes.extend(self.strong.or(self.weak).map(|lines| {
                format!(
                    "{}, and those lines were read as one cell, though they could be rows; {advice}, or confirm the cell with {as_one}",
                    span(lines)
                )
            }));
        }
        notes.extend(self.flawed.map(|(first, last)| {
            let place = match first == last {
                true => format!("line {first} has"),
                false => format!("{}, with", span((first, last))),
            };
            format!(
                "{place} text after a closing quote, so the cell has lost quotes (such rows: {}); {advice}, and otherwise write a quote within a cell as \"\", not as \\\"",
                self.flaws
            )
        }));
        Ok(notes)
    }
}
