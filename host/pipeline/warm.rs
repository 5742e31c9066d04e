//! Reading ahead into the page cache, once, for data that is to stay there.

use std::ops::Range;

use super::Access;
use super::engine::Shared;
use super::plan::{Blueprint, Strategy};
use crate::order::{Cursor, Cuts};
use crate::source::MappedFile;
use crate::system::{self, Advice, HUGE_PAGE};

pub fn advise_maps(blueprint: &Blueprint) {
    let Blueprint { data, plan, column_file_bytes, .. } = blueprint;
    for ((column, own), &bytes) in data.columns.iter().zip(&plan.columns).zip(column_file_bytes) {
        // An earlier column's decoder may read the same files.
        let is_first = column.decoder().is_none() || bytes > 0;
        if matches!(own.access, Access::Map | Access::Decoded) && is_first {
            column.files().for_each(|file| file.expect_resident(plan.mapped_bytes > 0));
        }
    }
}

/// Whether a column will be visited at random with nobody reading ahead for it.
fn is_wanted(blueprint: &Blueprint, access: Access) -> bool {
    match access {
        Access::Preloaded => true,
        Access::Map | Access::Read | Access::Cached | Access::Decoded => {
            blueprint.plan.cached && !matches!(blueprint.strategy, Strategy::Window { .. })
        }
        _ => false,
    }
}

pub fn is_needed(blueprint: &Blueprint) -> bool {
    blueprint.plan.columns.iter().any(|column| is_wanted(blueprint, column.access))
}

/// Failures are left for the prefetch threads to meet and report.
pub fn run(shared: &Shared, start: Cursor) {
    let Blueprint { data, order, schedule, strategy, .. } = &*shared.blueprint;
    if *strategy == Strategy::InPlace && order.piece_rows(data.len()) > 1 {
        // This rank's pieces, in the order in which it will need them.
        let mut cuts = Cuts::new(*order, *schedule, start);
        while let Some(cut) = cuts.next_in_epoch().filter(|_| !shared.is_closed()) {
            load(shared, cut.first_row..cut.first_row + cut.rows);
        }
    } else {
        load(shared, 0..data.len());
    }
}

fn load(shared: &Shared, rows: Range<u64>) {
    let blueprint = &*shared.blueprint;
    let columns = blueprint.data.columns.iter().zip(&blueprint.plan.columns);
    for ((column, plan), &bytes) in columns.zip(&blueprint.column_file_bytes) {
        if !is_wanted(blueprint, plan.access) {
            continue;
        }
        let Some(runs) = column.runs() else {
            // Whole files are loaded only if most of their bytes are wanted.
            let whole: usize = column.files().map(|file| file.bytes().len()).sum();
            if bytes > whole as u64 / 2 {
                column.files().for_each(|file| load_bytes(shared, file, 0..file.bytes().len()));
            }
            continue;
        };
        for (run, first, count) in runs.parts(blueprint.data.subset.span(rows.clone())) {
            if let Some(file) = run.backing.file() {
                load_bytes(shared, file, run.span(first, count, column.field.row_bytes()));
            }
        }
    }
}

fn load_bytes(shared: &Shared, file: &MappedFile, bytes: Range<usize>) {
    // In short steps, because one piece of advice reads only a few megabytes, and to stop promptly.
    let steps = bytes.clone().step_by(HUGE_PAGE).take_while(|_| !shared.is_closed());
    let steps = steps.map(|start| start..bytes.end.min(start + HUGE_PAGE));
    if shared.blueprint.plan.mapped_bytes > 0 {
        steps.for_each(|step| drop(file.populate(step)));
    } else if let Ok(opened) = file.reopen(0) {
        steps.for_each(|step| system::advise(&opened, step, Advice::WillNeed));
    }
}
