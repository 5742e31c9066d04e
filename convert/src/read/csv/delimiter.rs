//! Finding the character between cells.

use std::borrow::Cow;
use std::path::Path;

use super::cells::{is_missing, number};
use super::sample::{Row, SAMPLE_ROWS, is_value, sample_rows, usual_width};
use crate::error::excerpt;
use crate::{Converter, Error, Result};

/// On a tie the earlier wins, since the later ones also occur within cells.
const DELIMITERS: [u8; 5] = *b"\t;|, ";
/// These are delimiters too seldom to be taken for one unasked. The last is Hive's.
const RARE: [u8; 4] = *b":^~\x01";

/// The delimiter, and a note if it is a guess.
pub fn find(path: &Path, text: &[u8], settings: &Converter) -> Result<(u8, Option<String>)> {
    let split = |delimiter| sample_rows(path, text, delimiter, 0, settings).0;
    let score = |delimiter: u8| {
        let rows = split(delimiter);
        let (width, count) = usual_width(&rows);
        let is_numbers = |row: &Row| row.cells.iter().all(|cell| cell.parse::<f64>().is_ok());
        let is_likely = delimiter != b' ' || rows.last().is_some_and(is_numbers);
        (delimiter, if width > 1 && is_likely { count } else { 0 }, rows.len())
    };
    let (best, count, sampled) =
        DELIMITERS.map(score).into_iter().rev().max_by_key(|it| it.1).unwrap_or_default();
    if count > 0 && best == b'\t' {
        refuse_mixture(path, &split(best), settings)?;
    }
    if count > 0 && best != b',' {
        return Ok((best, None));
    }
    let wording = settings.wording;
    let lines = text.split(|&byte| byte == b'\n').map(String::from_utf8_lossy);
    let mut lines = lines.filter(|line| !line.trim().is_empty()).take(SAMPLE_ROWS);
    let is_one_cell = |(n, line): (usize, Cow<str>)| {
        number(line.trim(), ',').is_some() || n == 0 && !line.contains(',')
    };
    if settings.decimal == Some(',') && lines.clone().enumerate().all(is_one_cell) {
        return Ok((b';', None));
    }

    if count > 0 && count == sampled {
        return Ok((best, None));
    }

    let spaced = split(b' ');
    let (width, fitting) = usual_width(&spaced);
    let body: Vec<_> = spaced.iter().filter(|row| row.cells.len() == width).collect();
    let has_numbers = |column: usize| {
        let cells = || body.iter().skip(1).map(|row| row.cells[column].as_str());
        let is_plain = |cell: &str| is_value(cell) && !cell.ends_with(',');
        cells().any(is_plain) && cells().all(|it| is_plain(it) || is_missing(it, &settings.missing))
    };
    let numbers = (0..width).find(|&column| width > 1 && has_numbers(column));
    let is_regular = width > 1 && 5 * fitting >= 4 * spaced.len();
    let as_one = wording.text("delimiter", ",");
    // Decimal commas split all the rows but the header, so they score below the spaces.
    if let Some(column) = numbers.filter(|_| is_regular && fitting > count)
        && (body[0].line == spaced[0].line || !is_value(&body[0].cells[column]))
        && (count == 0 || !body[0].text().contains(','))
    {
        let note =
            format!("spaces were taken to separate the cells; if they do not, give {as_one}");
        return Ok((b' ', Some(note)));
    }
    if count > 0 {
        return Ok((best, None));
    }

    let is_even = |&delimiter: &u8| {
        let rows = split(delimiter);
        matches!(usual_width(&rows), (2.., count @ 3..) if count == rows.len())
    };
    let lacks_header = numbers.is_some() && is_regular && spaced[0].cells.len() > 1;
    let doubtful = RARE.into_iter().chain([b' ']).find(is_even).or(lacks_header.then_some(b' '));
    if let Some(delimiter) = doubtful.map(char::from) {
        let what = if delimiter == ' ' { "spaces".into() } else { format!("{delimiter:?}") };
        let problem = format!(
            "has lines such as {}, which could be one cell or several; give {} if they are separated by {what}, or {as_one} for one column",
            excerpt(&lines.nth(1).unwrap_or_default()),
            wording.text("delimiter", &delimiter.to_string())
        );
        return Err(Error::file(path, problem));
    }
    let mixed = spaced.iter().filter(|row| row.cells.len() > 1 && row.filled().any(is_value));
    let note = (2 * mixed.count() > spaced.len()).then(|| {
        let spaces = wording.text("delimiter", " ");
        format!("each line was read as one cell; if spaces separate its cells, give {spaces}")
    });
    Ok((b',', note))
}

/// Tables that were lined up by hand may have tabs between some cells, and spaces between others.
fn refuse_mixture(path: &Path, rows: &[Row], settings: &Converter) -> Result<()> {
    let is_several =
        |cell: &str| cell.contains(' ') && !is_value(cell) && cell.split_whitespace().all(is_value);
    if !rows.iter().all(|row| row.filled().any(is_several)) {
        return Ok(());
    }
    let problem = format!(
        "has both tabs and spaces between its values, as in {}; replace the tabs by spaces, or give {} if the spaces are within cells",
        excerpt(&rows[0].cells.join("\t")),
        settings.wording.tab()
    );
    Err(Error::file(path, problem))
}
