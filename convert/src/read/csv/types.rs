//! Settling each column's type, once every cell has been seen.

use gpufeed::DType;

use super::cells::{Example, Tally};
use super::layout::Layout;
use crate::error::excerpt;
use crate::read::Shard;
use crate::wording::Wording;
use crate::write::Holds;
use crate::{Converter, Error, Result};

const MARKS: [char; 2] = ['.', ','];

/// The decimal mark of the whole table.
pub fn decimal_mark<'a>(
    tallies: impl Iterator<Item = &'a Tally> + Clone,
    layouts: &[Layout],
    shards: &[Shard],
    settings: &Converter,
) -> Result<char> {
    if let Some(mark) = settings.decimal {
        return Ok(mark);
    }
    let numeric = || tallies.clone().filter(|tally| tally.is_numeric());
    let proof = |mark: usize| {
        let readable = numeric().filter(|tally| tally.readings[mark].refused.is_none());
        readable.filter_map(|tally| tally.readings[1 - mark].refused.as_ref()).next()
    };
    let is_open = |tally: &&Tally| tally.readings.iter().all(|reading| reading.refused.is_none());
    let ambiguous = || numeric().filter(is_open).filter_map(|tally| tally.ambiguous.as_ref());
    let delimiter = |cell: &Example| layouts[cell.shard].delimiter;
    // A mark proven elsewhere does not settle a cell whose own delimiter suggests the other.
    let against = |mark, usual| {
        let mut cells = numeric().filter_map(|tally| tally.ambiguous.as_ref());
        cells.find(|cell| !cell.text.contains(mark) && delimiter(cell) == usual)
    };
    let unsettled = "could hold decimals or thousands".to_owned();
    let (example, doubt) = match (proof(0), proof(1)) {
        (Some(_), None) | (None, Some(_)) => {
            let (mark, usual) = if proof(0).is_some() { ('.', b';') } else { (',', b',') };
            let Some(example) = against(mark, usual) else { return Ok(mark) };
            (example, unsettled)
        }
        (Some(point), Some(comma)) => {
            let point = format!("{} on line {}", excerpt(&point.text), point.line);
            (comma, format!("has a decimal comma, but {point} has a decimal point"))
        }
        // Those who write 1.250 for a thousand and more put semicolons between cells.
        (None, None) => {
            match ambiguous().find(|cell| delimiter(cell) == b';' || cell.text.contains(',')) {
                Some(example) => (example, unsettled),
                None => return Ok('.'),
            }
        }
    };
    Err(Error::file(
        &shards[example.shard].path,
        format!(
            "{} on line {} {doubt}; name the decimal mark with {} or {}",
            excerpt(&example.text),
            example.line,
            settings.wording.text("decimal", "."),
            settings.wording.text("decimal", ",")
        ),
    ))
}

/// What a column holds, or why it cannot be used.
pub fn settle(
    name: &str,
    tally: &Tally,
    mark: char,
    fill: Option<&str>,
    shards: &[Shard],
    wording: Wording,
) -> Result<Holds, String> {
    let show = |Example { shard, line, text }: &Example| match shards {
        [_] => format!("{} on line {line}", excerpt(text)),
        _ => format!("{} on line {line} of {}", excerpt(text), shards[*shard].path.display()),
    };
    let as_categories = format!("give {}", wording.list("categories", name));
    let reading = &tally.readings[usize::from(mark == MARKS[1])];
    let values = tally.numbers + tally.dressed;
    let has_gaps = tally.missing > 0;
    let is_filled_whole = fill.is_some_and(|fill| fill.parse::<i128>().is_ok());
    let dtype = match (&tally.first_word, &tally.first_dressed, &reading.refused) {
        (Some(_), _, _) if values + tally.words == 0 => DType::Bool,
        (Some(_), _, _) if tally.words + tally.booleans > values => return Ok(Holds::Categories),
        (_, Some(dressed), _) => {
            return Err(format!(
                "holds formatted numbers, such as {}; save them as plain numbers, or {as_categories}",
                show(dressed)
            ));
        }
        (Some(word), _, _) => {
            let is_lone = tally.words == 1 && word.line == 2;
            let units = is_lone
                .then(|| format!(" {} if line 2 holds units,", wording.number("header_rows", 2)));
            return Err(format!(
                "holds numbers, but also {}; correct that, give {} if it marks a gap,{} or {as_categories}",
                show(word),
                wording.list("missing", &word.text[..word.text.floor_char_boundary(40)]),
                units.unwrap_or_default()
            ));
        }
        (_, _, Some(refused)) => {
            return Err(format!(
                "has {}, which is no number when the decimal mark is '{mark}'; correct that, or give {}",
                show(refused),
                wording.name("decimal")
            ));
        }
        _ if tally.numbers == 0 && fill.is_none() => {
            return Err(format!("has no values; to keep it, give {}", wording.name("fill")));
        }
        _ if reading.has_reals => DType::F64,
        _ if has_gaps && !is_filled_whole && reading.fits_f64() => DType::F64,
        _ if i64::try_from(reading.least).and(i64::try_from(reading.most)).is_ok() => DType::I64,
        _ if reading.least == 0 && u64::try_from(reading.most).is_ok() => DType::U64,
        _ => return Err(format!("holds integers too large for 64 bits; {as_categories}")),
    };
    Ok(Holds::Numbers(dtype))
}

/// A note on a column of categories that may have been meant as numbers.
pub fn doubt(name: &str, tally: &Tally, wording: Wording) -> Option<String> {
    let word = excerpt(&tally.first_word.as_ref()?.text);
    if 2 * tally.quantities > tally.words {
        return Some(format!(
            "column {name:?} holds text such as {word}, so it became categories; if that is a date or has a unit, save it as a plain number"
        ));
    }
    (tally.numbers > 0).then(|| {
        format!(
            "column {name:?} has numbers but more words, such as {word}, so it became categories; if the words mark gaps, give {}", wording.name("missing")
        )
    })
}

/// A note on a column of numbers that has lost digits of its cells.
pub fn loss(
    name: &str,
    tally: &Tally,
    dtype: DType,
    mark: char,
    wording: Wording,
) -> Option<String> {
    let reading = &tally.readings[usize::from(mark == MARKS[1])];
    let lost = match &tally.first_padded {
        _ if dtype == DType::F64 && !reading.fits_f64() => {
            "has fractions, so its integers past 2^53 were rounded".to_owned()
        }
        Some(padded) if !reading.has_reals => {
            format!(
                "has leading zeros, such as {}, which its numbers do not keep",
                excerpt(&padded.text)
            )
        }
        _ => return None,
    };
    Some(format!(
        "column {name:?} {lost}; if they are ids, give {}",
        wording.list("categories", name)
    ))
}
