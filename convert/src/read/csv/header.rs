//! Telling a table's header from its values.

use std::path::Path;

use super::cells::is_missing;
use super::sample::{Row, is_value};
use crate::error::excerpt;
use crate::{Converter, Error, Result};

/// `comment` is the line that begins with `# ` just above the rows, if there is one.
pub fn has_header(
    path: &Path,
    rows: &[Row],
    comment: Option<&Row>,
    settings: &Converter,
) -> Result<bool> {
    let (first, below) = (&rows[0], &rows[1..]);
    let under = |number| below.iter().filter_map(move |row: &Row| row.cells.get(number));
    let words = || {
        let cells = first.cells.iter().enumerate();
        cells.filter(|(_, cell)| !is_value(cell) && !is_missing(cell, &settings.missing))
    };
    let recurs = |&(number, word): &(usize, &String)| under(number).any(|cell| cell == word);
    let (named, values) = (words().count(), first.filled().filter(|cell| is_value(cell)).count());
    let counts_up = first.filled().zip(0..).all(|(cell, number)| cell == number.to_string());
    let heads_values = words().any(|(number, _)| under(number).any(|cell| is_value(cell)));
    let is_header = if heads_values {
        // A word among numbers may mark a gap.
        (named >= values).then_some(true)
    } else if named > 0 && values == 0 {
        let may_be_named_above = comment.is_some_and(|row| row.cells.len() == named && named > 1);
        (2 * words().filter(recurs).count() < named && !may_be_named_above).then_some(true)
    } else if counts_up {
        // pandas numbers the columns of an array, but a row of integers could be 0, 1, 2 too.
        let is_whole = |cell: &str| cell.parse::<i128>().is_ok();
        let all_whole = below.iter().all(|row| row.filled().all(is_whole));
        (first.cells[0].is_empty() || !all_whole && first.cells.len() > 1).then_some(true)
    } else if words().all(|word| recurs(&word)) {
        // pandas leaves the cell above its index blank, whatever the columns' names are.
        let may_head_index = first.cells[0].is_empty() && under(0).all(|cell| !cell.is_empty());
        (!may_head_index).then_some(false)
    } else {
        None
    };
    is_header.ok_or_else(|| {
        Error::file(
            path,
            format!(
                "line {} ({}) could hold names or values; say which with {} or {}",
                first.line,
                excerpt(&first.text()),
                settings.wording.truth("header", true),
                settings.wording.truth("header", false)
            ),
        )
    })
}

/// A note on a header that no column of numbers confirms.
pub fn doubt(rows: &[Row], settings: &Converter) -> Option<String> {
    let (first, or_else) = (&rows[0], settings.wording.truth("header", false));
    let why = if first.cells[0] == "0" {
        "the first row counts up from 0, so it was taken for the header that pandas gives an array"
    } else if !rows.iter().flat_map(Row::filled).any(is_value) {
        "every column holds text, and the first row was taken for the header"
    } else {
        return None;
    };
    Some(format!("{why}; if it holds values, give {or_else}"))
}

/// Refuses rows below the header that have words where all the later ones have numbers.
pub fn check_units(path: &Path, rows: &[Row], settings: &Converter) -> Result<()> {
    let Some(extra) = (1..=3).find(|&extra| is_header_of(1 + extra, rows, settings)) else {
        return Ok(());
    };
    let (wording, second) = (settings.wording, &rows[1]);
    let problem = format!(
        "line {} ({}) has words above columns of numbers, so it may hold units or a second header; give {} to keep only the names on line {}, {} if it has the names, or {} if it is data",
        second.line,
        excerpt(&second.text()),
        wording.number("header_rows", 1 + extra as u64),
        rows[0].line,
        wording.number("skip_lines", second.line - 1),
        wording.number("header_rows", 1)
    );
    Err(Error::file(path, problem))
}

/// Whether the first `count` rows all look like a header above the others.
fn is_header_of(count: usize, rows: &[Row], settings: &Converter) -> bool {
    let Some((head, below)) = rows.split_at_checked(count).filter(|it| it.1.len() >= count - 1)
    else {
        return false;
    };
    let is_word = |cell: &str| !is_value(cell) && !is_missing(cell, &settings.missing);
    let under = |column: usize| below.iter().filter_map(move |row| row.cells.get(column));
    let is_numeric = |column: usize| {
        let name = head[0].cells.get(column);
        let is_among = |names: &Vec<String>| name.is_some_and(|name| names.contains(name));
        let is_read =
            settings.columns.as_ref().is_none_or(is_among) && !is_among(&settings.categories);
        is_read
            && under(column).any(|cell| is_value(cell))
            && !under(column).any(|cell| is_word(cell))
    };
    head[1..].iter().all(|row| {
        if !row.filled().any(is_word) {
            return false;
        }
        let cells = row.cells.iter().enumerate();
        let (numeric, others): (Vec<_>, Vec<_>) =
            cells.partition(|(column, _)| is_numeric(*column));
        let words = numeric.iter().filter(|(_, cell)| is_word(cell)).count();
        let values = numeric.iter().filter(|(_, cell)| is_value(cell)).count();
        // One word could be a slip in a row of data, unless the rest of the row is as good as empty.
        // A word above dates or times, such as UTC, is no data either.
        let is_dated = |cell: &String| cell.starts_with(|c: char| c.is_ascii_digit());
        let heads_dates = |column: usize, cell: &String| {
            let mut dates = under(column).filter(|it| !it.is_empty()).peekable();
            !is_dated(cell)
                && dates.peek().is_some()
                && dates.all(|it| is_dated(it) && it.contains(['-', '/', ':', '.']) && is_word(it))
        };
        let is_bare = others.iter().all(|(column, cell)| {
            !cell.starts_with(char::is_alphanumeric) || heads_dates(*column, cell)
        });
        words > values && (words > 1 || is_bare)
    })
}
