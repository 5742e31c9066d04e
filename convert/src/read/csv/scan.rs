//! Going through a table's rows, and refusing those that are not data.

use csv::StringRecord;

use super::cells;
use super::layout::Layout;
use super::quotes::{self, Doubts};
use super::records::{Records, Text};
use crate::progress::Meter;
use crate::read::Shard;
use crate::{Converter, Error, Result};

/// Progress is reported after about this many bytes of cells.
const REPORT_BYTES: usize = 1 << 18;

#[derive(Default)]
pub struct Counts {
    pub rows: u64,
    pub blank_rows: u64,
    /// Notes on quotes that may be stray text.
    pub doubts: Vec<String>,
}

/// Calls `each` with every row of values, and its line.
pub fn scan(
    shard: &Shard,
    layout: &Layout,
    settings: &Converter,
    meter: &mut Meter,
    mut each: impl FnMut(&StringRecord, u64) -> Result<()>,
) -> Result<Counts> {
    let (text, gauge) = Text::open(shard, settings)?;
    let mut records =
        Records::of_text(&shard.path, text, layout.delimiter, layout.skip_lines, settings)?;
    let (wording, mut doubts) = (settings.wording, Doubts::default());
    let refuse = |line, problem: String| Error::file(&shard.path, format!("line {line} {problem}"));
    let is_blank = |cell: &str| cell.trim().is_empty();
    let width = layout.names.len();
    let (mut counts, mut unreported, mut total_line) = (Counts::default(), 0, None);
    let mut next_line = layout.skip_lines + 1;
    while records.next()? {
        let (record, line) = (&records.record, records.line);
        unreported += record.as_slice().len() + record.len();
        if unreported >= REPORT_BYTES {
            unreported = 0;
            gauge.report(meter)?;
        }
        // In a table of one column, `""` is how pandas writes a missing value.
        if record.iter().all(is_blank) && (width > 1 || !record.iter().eq([""])) {
            counts.blank_rows += u64::from(record.len() > 1);
            continue;
        }
        if width == 1 && line > next_line {
            let problem = "is blank, which in a table of one column may be a missing value; remove that line, or write \"\" in it";
            return Err(refuse(next_line, problem.into()));
        }
        next_line = line + 1 + records.breaks;
        if record.len() < width || !record.iter().skip(width).all(is_blank) {
            let (delimiter, skip_lines) = (wording.name("delimiter"), wording.name("skip_lines"));
            // Only a quote puts a line break or the delimiter into a cell.
            let cure = match records.is_flawed
                || record.as_slice().contains(['\n', layout.delimiter.into()])
            {
                true => format!("check its quotes, and {}", quotes::advice(wording)),
                false => format!(
                    "correct or remove that line, or give {delimiter} or {skip_lines} if the table was misjudged"
                ),
            };
            let problem =
                format!("has {} cells, but the table has {width} columns; {cure}", record.len());
            return Err(refuse(line, problem));
        }
        if records.breaks > 0 || records.is_flawed {
            doubts.add(&Vec::from_iter(record), line, records.is_flawed, false, &layout.pattern);
        }
        let named = record.iter().zip(&layout.names).skip(layout.has_index.into());
        if layout.has_header
            && named.clone().all(|(cell, name)| cell.trim() == name)
            && width > 1
            && !named.clone().all(|(cell, _)| cells::is_number(cell))
        {
            return Err(refuse(line, "repeats the header; remove that line".into()));
        }
        // A total is the last row, and the only one to start with such a word.
        let first = record.iter().map(str::trim).find(|cell| !cell.is_empty());
        total_line = match (first.is_some_and(is_total) && width > 1, total_line) {
            (true, None) => Some(line),
            (true, Some(_)) => Some(0),
            (false, seen) => seen.and(Some(0)),
        };
        each(record, line)?;
        counts.rows += 1;
    }
    if let Some(line @ 1..) = total_line.filter(|_| !settings.categories.contains(&layout.names[0]))
    {
        let categories = wording.name("categories");
        let problem = format!(
            "looks like a total, not a row of data; remove that line, or keep it by listing the first column in {categories}"
        );
        return Err(refuse(line, problem));
    }
    counts.doubts = doubts.judge(settings).map_err(|problem| Error::file(&shard.path, problem))?;
    gauge.report(meter)?;
    Ok(counts)
}

fn is_total(cell: &str) -> bool {
    let cell = cell.trim_end_matches(':');
    ["total", "totals", "grand total", "sum"].iter().any(|word| cell.eq_ignore_ascii_case(word))
}
