//! Tables in text. They are read twice: to find each column's type, and then for the values.

mod cells;
mod closings;
mod delimiter;
mod header;
mod layout;
mod likeness;
mod phrases;
mod quotes;
mod records;
mod sample;
mod scan;
mod types;

use std::collections::HashSet;

use gpufeed::DType;
use indexmap::IndexMap;

use self::cells::{Number, Tally};
use self::layout::{INDEX, Layout};
use self::scan::{Counts, scan};
use super::Shard;
use crate::progress::Meter;
use crate::write::{Column, Fault, Holds, Table};
use crate::{Converter, Result};

pub fn read(shards: &[Shard], table: &mut Table, meter: &mut Meter) -> Result<()> {
    let (settings, wording) = (table.settings, table.settings.wording);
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
                    false => types::settle(name, &tallies[place], mark, fill, shards, wording),
                };
                if holds == Ok(Holds::Categories) && !is_text(name) {
                    doubts.extend(types::doubt(name, &tallies[place], wording));
                }
                if let Ok(Holds::Numbers(dtype)) = holds {
                    doubts.extend(types::loss(name, &tallies[place], dtype, mark, wording));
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
        note(shard, layout, counts, table);
    }
    Ok(())
}

fn note(shard: &Shard, layout: &Layout, counts: Counts, table: &mut Table) {
    let (path, settings) = (shard.path.display(), table.settings);
    layout.notes.iter().for_each(|note| table.note(note));
    if !layout.has_header && table.name.is_none() && settings.header.is_none() {
        table.note("there is no header, so the columns are numbered from column_0");
    }
    if let blank_rows @ 1.. = counts.blank_rows {
        table.note(format!("rows of empty cells were passed over: {blank_rows} in {path}"));
    }
    for doubt in layout.doubts.iter().chain(&counts.doubts) {
        table.note(format!("in {path}, {doubt}"));
    }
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
        true => cell.is_empty() || column.marks_gap(cell),
        false => cells::is_missing(cell, &settings.missing),
    };
    let fill = |column: &mut Column| {
        column.fill(1, || format!("on line {line}")).and_then(|fill| column.append(&fill))
    };
    if is_missing {
        return fill(column);
    }
    if is_text {
        return column.code(cell).and_then(|code| column.append(&code));
    }
    let element = match (dtype, cells::number(cell, mark), cells::boolean(cell)) {
        (DType::Bool, _, Some(truth)) => return column.append(&[truth.into()]),
        (DType::F64, Some(number), _) => number.real().to_le_bytes(),
        (DType::I64 | DType::U64, Some(Number::Whole(whole)), _) => (whole as u64).to_le_bytes(),
        _ => {
            return Err(Fault::Unfit(format!(
                "changed on line {line} while it was read; convert again"
            )));
        }
    };
    // A number that marks a gap may be spelled otherwise in the file, as -999.0 is for -999.
    if column.is_gap(&element) { fill(column) } else { column.append(&element) }
}
