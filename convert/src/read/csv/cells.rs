//! What the text of a cell stands for, and from that what a column holds.

use std::borrow::Cow;

/// These stand for a missing value in a column of numbers. In a column of text these are words like
/// any other.
const MISSING: [&str; 13] = [
    "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "-nan", "NAN", "NULL", "null", "None", r"\N",
];
/// Integers past this may change when they become `f64`.
const EXACT: i128 = 1 << 53;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Whole(i128),
    Real(f64),
}

impl Number {
    pub fn real(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Real(real) => real,
        }
    }
}

/// Reads a number whose decimal mark is `mark`, with or without marks between its thousands.
pub fn number(cell: &str, mark: char) -> Option<Number> {
    let plain = |text: &str| {
        // An id such as 12e4567 would become infinity.
        let is_meant =
            |real: &f64| real.is_finite() || !text.ends_with(|c: char| c.is_ascii_digit());
        let real = || text.parse().ok().filter(is_meant).map(Number::Real);
        text.parse().map(Number::Whole).ok().or_else(real)
    };
    if let Some(number) = (mark == '.' || !cell.contains('.')).then(|| plain(cell)).flatten() {
        return Some(number);
    }
    let (sign, digits) = match cell.strip_prefix(['-', '\u{2212}']) {
        Some(digits) => ("-", digits),
        None => ("", cell.strip_prefix('+').unwrap_or(cell)),
    };
    if !digits.starts_with(|c: char| c.is_ascii_digit() || c == mark) {
        return None;
    }
    let (whole, fraction) = digits.split_once(mark).map_or((digits, None), |(a, b)| (a, Some(b)));
    let separators = ['.', ',', ' ', '\'', '\u{2019}', '\u{a0}', '\u{202f}'];
    let whole = match whole.chars().find(|c| separators.contains(c)) {
        None => Cow::Borrowed(whole),
        Some(separator) => {
            let mut groups = whole.split(separator);
            let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
            groups.next().filter(|first| first.len() <= 3 && !first.starts_with('0'))?;
            groups.all(|group| group.len() == 3 && is_digits(group)).then_some(())?;
            let joined = whole.replace(separator, "");
            Cow::Owned(is_digits(&joined).then_some(joined)?)
        }
    };
    plain(&match fraction {
        Some(fraction) => format!("{sign}{whole}.{fraction}"),
        None => format!("{sign}{whole}"),
    })
}

pub fn is_number(cell: &str) -> bool {
    number(cell, '.').or_else(|| number(cell, ',')).is_some()
}

pub fn boolean(cell: &str) -> Option<bool> {
    [false, true].into_iter().find(|&b| cell.eq_ignore_ascii_case(["false", "true"][b as usize]))
}

pub fn is_missing(cell: &str, more: &[String]) -> bool {
    cell.is_empty() || MISSING.contains(&cell) || more.iter().any(|word| word == cell)
}

/// A number as a spreadsheet shows it, such as `12%`, `$5` or `(3.50)`.
fn is_dressed(cell: &str) -> bool {
    let dress = |c: char| c.is_whitespace() || "%$€£¥()'=\"-".contains(c);
    cell.contains(|c: char| c.is_ascii_digit()) && is_number(cell.trim_matches(dress))
}

/// A cell, and where it is.
#[derive(Clone)]
pub struct Example {
    pub shard: usize,
    pub line: u64,
    pub text: String,
}

/// A column's numbers as read with one decimal mark.
#[derive(Clone, Default)]
pub struct Reading {
    /// The first number that only the other mark reads.
    pub refused: Option<Example>,
    pub has_reals: bool,
    /// The range of the whole numbers, widened to include 0.
    pub least: i128,
    pub most: i128,
}

impl Reading {
    pub fn fits_f64(&self) -> bool {
        -EXACT <= self.least && self.most <= EXACT
    }
}

/// What has been seen in a column.
#[derive(Clone, Default)]
pub struct Tally {
    pub missing: u64,
    pub booleans: u64,
    pub numbers: u64,
    pub dressed: u64,
    pub words: u64,
    /// The words that start with a digit, as dates and numbers with units do.
    pub quantities: u64,
    pub first_word: Option<Example>,
    pub first_dressed: Option<Example>,
    /// The first number with a zero before its digits, as postcodes have.
    pub first_padded: Option<Example>,
    /// The column as it reads with a decimal point, and as it reads with a decimal comma.
    pub readings: [Reading; 2],
    /// The first cell that the two read differently, such as `1,250`.
    pub ambiguous: Option<Example>,
}

impl Tally {
    pub fn add(&mut self, cell: &str, more_missing: &[String], shard: usize, line: u64) {
        let example = || Example { shard, line, text: cell.to_owned() };
        if is_missing(cell, more_missing) {
            self.missing += 1;
            return;
        }
        let by_point = number(cell, '.');
        let by_comma = match by_point {
            Some(_) if self.readings[1].refused.is_some() => None,
            Some(Number::Whole(_)) if !cell.contains(',') => by_point,
            _ => number(cell, ','),
        };
        if by_point.is_none() && by_comma.is_none() {
            if boolean(cell).is_some() {
                self.booleans += 1;
            } else if is_dressed(cell) {
                self.dressed += 1;
                self.first_dressed.get_or_insert_with(example);
            } else {
                self.words += 1;
                self.quantities += u64::from(cell.starts_with(|c: char| c.is_numeric()));
            }
            self.first_word.get_or_insert_with(example);
            return;
        }
        self.numbers += 1;
        if let [b'0', b'0'..=b'9', _, ..] = cell.as_bytes() {
            self.first_padded.get_or_insert_with(example);
        }
        if by_point.is_some() && by_comma.is_some() && by_point != by_comma {
            self.ambiguous.get_or_insert_with(example);
        }
        for (reading, number) in self.readings.iter_mut().zip([by_point, by_comma]) {
            match number {
                None => _ = reading.refused.get_or_insert_with(example),
                Some(Number::Real(_)) => reading.has_reals = true,
                Some(Number::Whole(whole)) => {
                    reading.least = reading.least.min(whole);
                    reading.most = reading.most.max(whole);
                }
            }
        }
    }

    /// Whether it holds numbers and nothing else.
    pub fn is_numeric(&self) -> bool {
        self.numbers > 0 && self.first_word.is_none()
    }
}
