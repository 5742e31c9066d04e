//! Finding the table in a text file: its delimiter, where it starts, and whether it has a header.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use super::cells::{boolean, is_missing, is_number};
use super::records::{Records, Text};
use crate::error::excerpt;
use crate::read::Shard;
use crate::read::input::Input;
use crate::write::MAX_COLUMNS;
use crate::{Converter, Error, Result};

const SAMPLE_BYTES: u64 = 4 << 20;
const SAMPLE_ROWS: usize = 200;
/// On a tie the earlier wins, since the later ones also occur within cells.
const DELIMITERS: [u8; 5] = *b"\t;|, ";
/// The name for a first column that has none.
pub const INDEX: &str = "index";

pub struct Layout {
    pub delimiter: u8,
    /// The lines before the first row of values.
    pub skip_lines: u64,
    pub names: Vec<String>,
    pub has_header: bool,
    /// Whether the header's first cell is blank, as pandas and R leave it above their row index.
    pub has_index: bool,
    /// The first line of text above the table.
    pub title: Option<String>,
}

struct Row {
    line: u64,
    cells: Vec<String>,
}

impl Row {
    /// The number of cells up to the last that holds anything.
    fn used(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(String::as_str).filter(|cell| !cell.is_empty())
    }

    fn text(&self) -> String {
        self.filled().collect::<Vec<_>>().join(" ")
    }
}

fn is_value(cell: &str) -> bool {
    is_number(cell) || boolean(cell).is_some()
}

impl Layout {
    pub fn find(shard: &Shard, settings: &Converter) -> Result<Self> {
        let path = &shard.path;
        let mut sample = Vec::new();
        let read = Text::open(shard, settings)?.0.take(SAMPLE_BYTES).read_to_end(&mut sample);
        read.map_err(|cause| Input::error(path, cause))?;
        if sample.len() as u64 == SAMPLE_BYTES {
            sample.truncate(sample.iter().rposition(|&byte| byte == b'\n').unwrap_or(0));
        }
        let mut lines = sample.split_inclusive(|&byte| byte == b'\n').peekable();
        // Excel's way of naming the delimiter.
        let named = match lines.peek().map(|line| line.trim_ascii_start()) {
            Some([b's', b'e', b'p', b'=', delimiter, b'\n']) => Some(*delimiter),
            _ => None,
        };
        let skipped = settings.skip_lines.unwrap_or(named.is_some().into());
        let mut start: usize = lines.by_ref().take(skipped as usize).map(<[u8]>::len).sum();
        let is_comment = |line: &&[u8]| line.starts_with(b"# ") && settings.skip_lines.is_none();
        let comments: Vec<_> = lines.take_while(is_comment).collect();
        start += comments.iter().map(|line| line.len()).sum::<usize>();
        let before = skipped + comments.len() as u64;

        let delimiter = settings.delimiter.map(|delimiter| delimiter as u8).or(named);
        let delimiter = delimiter.unwrap_or_else(|| find_delimiter(path, &sample[start..]));
        let (rows, fault) = sample_rows(path, &sample[start..], delimiter, before);
        if rows.is_empty() {
            let problem = "has no rows in its first 4 MiB; check what wrote it";
            return Err(fault.unwrap_or_else(|| Error::file(path, problem)));
        }
        // A sample may end within a quoted cell. In a whole file, a fault explains all the rest.
        if let Some(fault) = fault.filter(|_| rows.len() < 3) {
            return Err(fault);
        }
        let titles = if settings.skip_lines.is_some() { 0 } else { count_titles(&rows) };
        let (above, rows) = rows.split_at(titles);
        let first = &rows[0];
        let has_header = match settings.header {
            Some(given) => given,
            None => {
                let comment = comments.last().map(|line| sample_rows(path, line, delimiter, 0).0);
                has_header(path, rows, comment.as_ref().and_then(|rows| rows.first()), settings)?
            }
        };
        if let Some(title) = above.last().filter(|_| !has_header) {
            return Err(Error::file(
                path,
                format!(
                    "line {} ({}) does not name the {} cells of line {}; give --skip-lines {} if it is a title, --skip-lines {} if it is the header, or --delimiter ';' if it heads one column with decimal commas",
                    title.line,
                    excerpt(&title.text()),
                    first.cells.len(),
                    first.line,
                    first.line - 1,
                    title.line - 1
                ),
            ));
        }

        let width = rows.iter().map(|row| row.used().min(first.cells.len())).max().unwrap_or(1);
        if width > MAX_COLUMNS {
            let problem = format!(
                "has {width} columns, over the limit of {MAX_COLUMNS}; read it with NumPy, and save it as one array"
            );
            return Err(Error::file(path, problem));
        }
        // np.savetxt writes its header as a comment.
        let commented = comments.last().filter(|_| !has_header && settings.header.is_none());
        let commented = commented.and_then(|line| {
            let row = sample_rows(path, &line[2..], delimiter, 0).0.pop()?;
            (row.cells.len() == width).then_some(row)
        });
        let header = if has_header { Some(first) } else { commented.as_ref() };
        let has_index =
            width > 1 && has_header && ["", "Unnamed: 0"].contains(&first.cells[0].as_str());
        let name = |number: usize| match header.map(|row| &row.cells[number]) {
            _ if number == 0 && has_index => INDEX.to_owned(),
            Some(name) if !name.is_empty() => name.clone(),
            _ => format!("column_{number}"),
        };
        let header_lines = 1 + first.cells.iter().map(|c| c.matches('\n').count()).sum::<usize>();
        // With one column, a blank line may be a value.
        let next = rows.get(1).filter(|_| width > 1);
        let after_header = next.map_or(first.line + header_lines as u64, |row| row.line);
        Ok(Self {
            delimiter,
            skip_lines: if has_header { after_header } else { first.line } - 1,
            names: (0..width).map(name).collect(),
            has_header: header.is_some(),
            has_index,
            title: above.first().map(Row::text),
        })
    }
}

/// The first rows that are not blank, and the fault that ended them early.
fn sample_rows(path: &Path, text: &[u8], delimiter: u8, before: u64) -> (Vec<Row>, Option<Error>) {
    let mut records = Records::new(path, text, delimiter, before);
    let mut rows = Vec::new();
    while rows.len() < SAMPLE_ROWS {
        match records.next() {
            Ok(true) => {}
            Ok(false) => break,
            Err(fault) => return (rows, Some(fault)),
        }
        let cells = records.record.iter().map(|cell| cell.trim().to_owned()).collect();
        let row = Row { line: records.line, cells };
        if row.used() > 0 || row.cells.len() == 1 && !rows.is_empty() {
            rows.push(row);
        }
    }
    (rows, None)
}

/// The commonest number of cells, the larger on a tie, and how many rows have it.
fn usual_width(rows: &[Row]) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    rows.iter().for_each(|row| *counts.entry(row.cells.len()).or_insert(0) += 1);
    // Notes above a short table may outnumber its rows.
    let last = rows.last().map_or(0, |row| row.cells.len());
    if last > 1 && counts[&last] > 1 {
        counts.remove(&1);
    }
    counts.into_iter().max_by_key(|&(_, count)| count).unwrap_or((1, 0))
}

fn find_delimiter(path: &Path, text: &[u8]) -> u8 {
    let score = |&delimiter: &u8| {
        let (rows, _) = sample_rows(path, text, delimiter, 0);
        let (width, count) = usual_width(&rows);
        let is_numbers = |row: &Row| row.cells.iter().all(|cell| cell.parse::<f64>().is_ok());
        let is_likely = delimiter != b' ' || rows.last().is_some_and(is_numbers);
        if width > 1 && is_likely { count } else { 0 }
    };
    let best = DELIMITERS.iter().rev().max_by_key(|delimiter| score(delimiter));
    best.filter(|delimiter| score(delimiter) > 0).map_or(b',', |&delimiter| delimiter)
}

/// How many rows are titles or notes above the table. A spreadsheet pads those with empty cells.
fn count_titles(rows: &[Row]) -> usize {
    let (width, _) = usual_width(rows);
    let used = rows.iter().filter(|row| row.cells.len() == width).map(Row::used).max().unwrap_or(0);
    let is_title = |row: &Row| {
        let is_sparse = row.used() < used && row.filled().count() <= (used / 2).max(2);
        let starts_with_word = row.filled().next().is_some_and(|cell| !is_value(cell));
        row.cells.len() < used || is_sparse && starts_with_word
    };
    rows.iter().position(|row| !is_title(row)).unwrap_or(0)
}

/// `comment` is the line that begins with `# ` just above the rows, if there is one.
fn has_header(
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
                "line {} ({}) could hold names or values; say which with --header true or --header false",
                first.line,
                excerpt(&first.text())
            ),
        )
    })
}
