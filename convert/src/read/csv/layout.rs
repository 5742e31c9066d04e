//! Finding the table in a text file: its delimiter, where it starts, and whether it has a header.

use std::io::Read;
use std::path::Path;

use super::likeness::Pattern;
use super::quotes::Doubts;
use super::records::Text;
use super::sample::{Row, is_value, sample_rows, usual_width};
use super::{delimiter, header};
use crate::error::excerpt;
use crate::read::Shard;
use crate::read::input::Input;
use crate::write::MAX_COLUMNS;
use crate::{Converter, Error, Result};

const SAMPLE_BYTES: u64 = 4 << 20;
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
    /// What was guessed or passed over.
    pub notes: Vec<String>,
    /// Notes on the quotes in the titles and the header.
    pub doubts: Vec<String>,
    pub pattern: Pattern,
}

impl Layout {
    pub fn find(shard: &Shard, settings: &Converter) -> Result<Self> {
        let (path, wording) = (&shard.path, settings.wording);
        let mut sample = Vec::new();
        let read = Text::open(shard, settings)?.0.take(SAMPLE_BYTES).read_to_end(&mut sample);
        read.map_err(|cause| Input::error(path, cause))?;
        let is_cut = sample.len() as u64 == SAMPLE_BYTES;
        if is_cut {
            sample.truncate(sample.iter().rposition(|&byte| byte == b'\n').unwrap_or(0));
        }
        let mut lines = sample.split_inclusive(|&byte| byte == b'\n').peekable();
        // Excel names the delimiter in a first line such as `sep=;`.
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

        let (delimiter, guess) = match settings.delimiter.map(|given| given as u8).or(named) {
            Some(delimiter) => (delimiter, None),
            None => delimiter::find(path, &sample[start..], settings)?,
        };
        let mut notes = Vec::from_iter(guess);
        let split = |text, before| sample_rows(path, text, delimiter, before, settings);
        let (rows, fault) = split(&sample[start..], before);
        if rows.is_empty() {
            let problem = match is_cut {
                true => {
                    "has no whole row in its first 4 MiB, which is the limit for the first; if its rows are that long, read it with NumPy and save it as one array"
                }
                false => "has no rows; check what wrote it",
            };
            return Err(fault.unwrap_or_else(|| Error::file(path, problem)));
        }
        // A sample may end within a quoted cell. In a whole file, a fault explains all the rest.
        if let Some(fault) = fault.filter(|_| rows.len() < 3) {
            return Err(fault);
        }
        let titles = if settings.skip_lines.is_some() { 0 } else { count_titles(&rows) };
        let all = &rows[..];
        let (above, rows) = rows.split_at(titles);
        let first = &rows[0];
        let stated = settings.header.or(settings.header_rows.map(|_| true));
        let has_header = match stated {
            Some(given) => Ok(given),
            None => {
                let comment = comments.last().map(|line| split(line, 0).0);
                header::has_header(
                    path,
                    rows,
                    comment.as_ref().and_then(|rows| rows.first()),
                    settings,
                )
            }
        };
        let header_rows = usize::try_from(settings.header_rows.unwrap_or(1)).unwrap_or(usize::MAX);
        let headers = if matches!(has_header, Ok(false)) { 0 } else { header_rows.min(rows.len()) };
        let pattern = Pattern::new(rows, headers, delimiter);
        // A stray quote would be the cause of a doubt about the header, so it is told first.
        let doubts = check_quotes(path, &all[..titles + headers], &pattern, settings)?;
        let has_header = has_header?;
        if let Some(title) = above.last().filter(|_| !has_header) {
            return Err(Error::file(
                path,
                format!(
                    "line {} ({}) does not name the {} cells of line {}; give {} if it is a title, {} if it is the header, or {} if it heads one column with decimal commas",
                    title.line,
                    excerpt(&title.text()),
                    first.cells.len(),
                    first.line,
                    wording.number("skip_lines", first.line - 1),
                    wording.number("skip_lines", title.line - 1),
                    wording.text("delimiter", ";")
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
            let row = split(&line[2..], 0).0.pop()?;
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
        if has_header && settings.header_rows.is_none() {
            header::check_units(path, rows, settings)?;
        }
        let Some(last) = rows.get(header_rows - 1) else {
            let problem = format!(
                "is more than the {} rows at the start of {}; lower it",
                rows.len(),
                path.display()
            );
            return Err(Error::setting("header_rows", problem));
        };
        let header_lines = 1 + last.cells.iter().map(|c| c.matches('\n').count()).sum::<usize>();
        // With one column, a blank line may be a value.
        let next = rows.get(header_rows).filter(|_| width > 1);
        let after_header = next.map_or(last.line + header_lines as u64, |row| row.line);

        let remarks = &comments[..comments.len() - usize::from(commented.is_some())];
        let remark = remarks.first().map(|line| String::from_utf8_lossy(line).trim().to_owned());
        if let Some(title) = above.first().map(Row::text).or(remark) {
            notes.push(format!("text above the table was passed over, from {}", excerpt(&title)));
        }
        notes.extend(header::doubt(rows, settings).filter(|_| has_header && stated.is_none()));
        Ok(Self {
            delimiter,
            skip_lines: if has_header { after_header } else { first.line } - 1,
            names: (0..width).map(name).collect(),
            has_header: header.is_some(),
            has_index,
            notes,
            doubts,
            pattern,
        })
    }
}

/// A stray quote in the first lines would hide rows in a title or in a column's name.
fn check_quotes(
    path: &Path,
    rows: &[Row],
    pattern: &Pattern,
    settings: &Converter,
) -> Result<Vec<String>> {
    let mut doubts = Doubts::default();
    for row in rows {
        let cells: Vec<_> = row.cells.iter().map(String::as_str).collect();
        doubts.add(&cells, row.line, row.is_flawed, true, pattern);
    }
    doubts.judge(settings).map_err(|problem| Error::file(path, problem))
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
