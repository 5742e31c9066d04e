//! Finding the character between cells.

use std::borrow::Cow;
use std::path::Path;

use super::cells::number;
use super::phrases::{Split, is_set_apart};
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
    let words = Split::new(&spaced, &settings.missing);
    let (width, body) = (words.width, &words.body);
    let is_regular = !words.numbers.is_empty() && 5 * body.len() >= 4 * spaced.len();
    let is_lined_up = 2 * lines.clone().filter(|line| is_set_apart(line)).count() > spaced.len();
    // Where commas split some lines, the file is not one column either.
    let is_table = is_regular && (words.has_table_numbers() || is_lined_up || count > 0);
    let as_one = wording.text("delimiter", ",");
    // Decimal commas split all the rows but the header, so they score below the spaces.
    if is_table
        && body.len() > count
        && (body[0].line == spaced[0].line || !is_value(&body[0].cells[words.numbers[0]]))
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
    let sets_numbers_apart = |&delimiter: &u8| {
        let rows = split(delimiter);
        let cells = Split::new(&rows, &settings.missing);
        !(cells.numbers.is_empty() || delimiter == b':' && cells.is_clock())
    };
    let named = |delimiter: u8| {
        let mark = char::from(delimiter);
        let what = if mark == ' ' { "spaces".into() } else { format!("{mark:?}") };
        format!("{} if they are separated by {what}", wording.text("delimiter", &mark.to_string()))
    };
    // R names its rows, and gives that column no name.
    let lacks_name = is_table && spaced[0].cells.len() + 1 == width && words.counts_rows();
    let is_measured = is_regular && words.has_table_numbers() && words.has_fractions();
    let is_misnamed = lacks_name || is_measured && spaced[0].cells.len() > 1;
    let rare = RARE.into_iter().find(is_even);
    if let Some(delimiter) = rare.filter(sets_numbers_apart).or(is_misnamed.then_some(b' ')) {
        let problem = format!(
            "has lines such as {}, which could be one cell or several; give {}, or {as_one} for one column",
            excerpt(&lines.nth(1).unwrap_or_default()),
            named(delimiter)
        );
        return Err(Error::file(path, problem));
    }
    let mixed = spaced.iter().filter(|row| row.cells.len() > 1 && row.filled().any(is_value));
    let may_be_spaced = is_even(&b' ') || 2 * mixed.count() > spaced.len();
    let note = rare.or(may_be_spaced.then_some(b' ')).map(|delimiter| {
        format!("each line was read as one cell, but could be several; give {}", named(delimiter))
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
