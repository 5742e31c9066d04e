//! Tables in text. They are read twice: to find each column's type, and then for the values.

mod cells;
mod layout;
mod records;
mod types;

use std::collections::HashSet;

use csv::StringRecord;
use gpufeed::DType;
use indexmap::IndexMap;

use self::cells::{Number, Tally};
use self::layout::{INDEX, Layout};
use self::records::{Records, Text};
use super::Shard;
use crate::error::excerpt;
use crate::progress::Meter;
use crate::write::{Column, Fault, Holds, Table};
use crate::{Converter, Error, Result};

/// Progress is reported after about this many bytes of cells.
const REPORT_BYTES: usize = 1 << 18;

pub fn read(shards: &[Shard], table: &mut Table, meter: &mut Meter) -> Result<()> {
    let settings = table.settings;
    let mut layouts: Vec<_> =
        shards.iter().map(|shard| Layout::find(shard, settings)).collect::<Result<_>>()?;
    for layout in &mut layouts {
        if let (Some(given), [name]) = (table.name, &mut layout.names[..]) {
            *name = given.to_owned();
        }
    }
    // Shards may order their columns differently. A name that is repeated counts up.
    let mut tallies = IndexMap::<(&str, usize), Tally>::new();
    let mut places = Vec::new();
    for (number, (shard, layout)) in shards.iter().zip(&layouts).enumerate() {
        let mut repeats = IndexMap::<_, usize>::new();
        let own: Vec<_> = (layout.names.iter())
            .map(|name| {
                let repeat = *repeats.entry(name).and_modify(|repeat| *repeat += 1).or_default();
                let entry = tallies.entry((name, repeat));
                let place = entry.index();
                entry.or_default();
                place
            })
            .collect();
        meter.step(shard.bytes / 2);
        scan(shard, layout, settings, meter, |record, line| {
            for (cell, &place) in record.iter().zip(&own) {
                tallies[place].add(cell.trim(), &settings.missing, number, line);
            }
            Ok(())
        })?;
        places.push(own);
    }

    let texts: HashSet<_> =
        tallies.keys().map(|&(name, _)| name).filter(|name| table.is_categories(name)).collect();
    let is_text = |name: &str| texts.contains(name);
    let is_chosen = |name: &str| table.chosen().is_none_or(|all| all.iter().any(|n| n == name));
    let counted = tallies.iter().filter(|((name, _), _)| is_chosen(name) && !is_text(name));
    let counted = counted.map(|(_, tally)| tally);
    let mark = types::decimal_mark(counted, &layouts, shards, settings)?;

    for ((shard, layout), places) in shards.iter().zip(&layouts).zip(places) {
        let numbers = table.begin(&shard.path, &layout.names)?;
        if layout.has_index {
            table.leave_index(numbers[0], INDEX)?;
        }
        let mut doubts = Vec::new();
        for (&number, place) in numbers.iter().zip(places) {
            table.write(number, |column| {
                let (name, fill) = (&column.name, column.given_fill());
                let holds = match is_text(name) {
                    true => Ok(Holds::Categories),
                    false => types::settle(name, &tallies[place], mark, fill, shards),
                };
                if holds == Ok(Holds::Categories) && !is_text(name) {
                    doubts.extend(types::doubt(name, &tallies[place]));
                }
                if holds == Ok(Holds::Numbers(DType::F64)) {
                    doubts.extend(types::rounding(name, &tallies[place], mark));
                }
                column.declare(holds.map_err(Fault::Unfit)?, &[])
            })?;
        }
        doubts.into_iter().for_each(|doubt| table.note(doubt));
        meter.step(shard.bytes - shard.bytes / 2);
        let counts = scan(shard, layout, settings, meter, |record, line| {
            record.iter().zip(&numbers).try_for_each(|(cell, &number)| {
                table.write(number, |column| add(cell.trim(), line, mark, settings, column))
            })
        })?;
        table.end(counts.rows)?;
        note(shard, layout, counts.blank_rows, table);
    }
    Ok(())
}

fn note(shard: &Shard, layout: &Layout, blank_rows: u64, table: &mut Table) {
    let path = shard.path.display();
    if let Some(title) = &layout.title {
        table.note(format!("text above the table was passed over, from {}", excerpt(title)));
    }
    if !layout.has_header && table.name.is_none() {
        table.note("there is no header, so the columns are numbered from column_0");
    }
    if layout.names[0] == "0" && table.settings.header.is_none() {
        table.note("the first row counts up from 0, so it was taken for the header that pandas gives an array; if it holds values, give --header false");
    }
    if blank_rows > 0 {
        table.note(format!("rows of empty cells were passed over: {blank_rows} in {path}"));
    }
}

#[derive(Default)]
struct Counts {
    rows: u64,
    blank_rows: u64,
}

/// Calls `each` with every row of values, and its line.
fn scan(
    shard: &Shard,
    layout: &Layout,
    settings: &Converter,
    meter: &mut Meter,
    mut each: impl FnMut(&StringRecord, u64) -> Result<()>,
) -> Result<Counts> {
    let (text, gauge) = Text::open(shard, settings)?;
    let mut records = Records::of_text(&shard.path, text, layout.delimiter, layout.skip_lines)?;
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
        next_line = line + 1 + if width == 1 { record[0].matches('\n').count() as u64 } else { 0 };
        if record.len() < width || !record.iter().skip(width).all(is_blank) {
            let problem = format!(
                "has {} cells, but the table has {width} columns; correct or remove that line, or give --delimiter or --skip-lines if the table was misjudged",
                record.len()
            );
            return Err(refuse(line, problem));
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
        let problem = "looks like a total, not a row of data; remove that line, or keep it by listing the first column in --categories";
        return Err(refuse(line, problem.into()));
    }
    gauge.report(meter)?;
    Ok(counts)
}

fn is_total(cell: &str) -> bool {
    let cell = cell.trim_end_matches(':');
    ["total", "totals", "grand total", "sum"].iter().any(|word| cell.eq_ignore_ascii_case(word))
}

fn add(
    cell: &str,
    line: u64,
    mark: char,
    settings: &Converter,
    column: &mut Column,
) -> Result<(), Fault> {
    let (holds, _) = column.declared().expect("the column was declared");
    let (is_text, dtype) = (*holds == Holds::Categories, holds.dtype());
    let is_missing = match is_text {
        true => cell.is_empty() || settings.missing.iter().any(|word| word == cell),
        false => cells::is_missing(cell, &settings.missing),
    };
    if is_missing {
        let fill = column.fill(1, || format!("on line {line}"))?;
        return column.append(&fill);
    }
    if is_text {
        return column.code(cell).and_then(|code| column.append(&code));
    }
    match (dtype, cells::number(cell, mark), cells::boolean(cell)) {
        (DType::Bool, _, Some(truth)) => column.append(&[truth.into()]),
        (DType::F64, Some(number), _) => column.append(&number.real().to_le_bytes()),
        (DType::I64 | DType::U64, Some(Number::Whole(whole)), _) => {
            column.append(&whole.to_le_bytes()[..8])
        }
        _ => Err(Fault::Unfit(format!("changed on line {line} while it was read; convert again"))),
    }
}
