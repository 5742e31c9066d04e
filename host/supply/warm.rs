//! Reading ahead into the page cache, once, for data that is to stay there.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::assembly::parts;
use crate::order::Cursor;
use crate::plan::{Access, Blueprint, Feed, Load, SupplyKind};
use crate::store::{Blob, Cancel, NARROW_BYTES, Visits, Way};
use crate::system::{Advice, HUGE_PAGE};

pub fn advise_maps(blueprint: &Blueprint) {
    let visits = if blueprint.plan.mapped_bytes > 0 { Visits::Repeated } else { Visits::Scattered };
    let loads = blueprint.feeds.iter().flat_map(|feed| &feed.loads);
    let mapped = loads.filter(|load| matches!(load.manner.way, Way::Borrow | Way::Map));
    let mut seen = HashSet::new();
    let files = mapped.flat_map(|load| load.track.segments.files());
    files.filter(|file| seen.insert(file.address())).for_each(|file| file.expect(visits));
}

/// The loads that will be visited at random with nobody reading ahead for them.
fn wanted(blueprint: &Blueprint) -> impl Iterator<Item = &Load> {
    let is_wanted = |feed: &Feed, load: &Load| match load.access {
        _ if load.track.segments.is_streamed() => false,
        Access::Preloaded => true,
        Access::Map | Access::Read | Access::Cached | Access::Decoded => {
            blueprint.plan.cached && (feed.kind == SupplyKind::Rows || load.is_borrowed())
        }
        _ => false,
    };
    blueprint
        .feeds
        .iter()
        .flat_map(move |feed| feed.loads.iter().filter(move |load| is_wanted(feed, load)))
}

pub fn is_needed(blueprint: &Blueprint) -> bool {
    wanted(blueprint).next().is_some()
}

/// Failures are left for the prefetch threads to meet and report.
pub fn run(blueprint: &Blueprint, start: Cursor, closing: &Cancel) {
    let data = &blueprint.demand.data;
    let load_bytes =
        |file: &dyn Blob, bytes| load_bytes(file, bytes, blueprint.plan.mapped_bytes > 0, closing);
    let (lying, decoded): (Vec<_>, Vec<_>) =
        wanted(blueprint).map(|load| &load.track).partition(|track| track.segments.are_runs());
    let load_rows = |rows: Range<u64>| {
        data.subset.cover(rows, &mut |stored| {
            for track in &lying {
                let runs = track.segments.split(stored.clone());
                for (run, rows) in runs.filter_map(|(segment, rows)| Some((segment.run()?, rows))) {
                    load_bytes(&*run.blob, run.span(rows, track.row_bytes));
                }
            }
        });
    };
    // A rank that maps the files loads its own pieces, in the order in which it will need them. Short
    // pieces are not worth a call each.
    let piece_bytes = lying.iter().map(|track| track.row_bytes as u64).max().unwrap_or(0)
        * blueprint.demand.piece_rows();
    if blueprint.plan.mapped_bytes > 0
        && blueprint.demand.piece_rows() > 1
        && data.subset.is_rising()
        && piece_bytes >= NARROW_BYTES as u64
    {
        let mut cuts = blueprint.demand.cuts(start);
        while let Some(cut) = cuts.next_in_epoch().filter(|_| !closing.is_cancelled()) {
            load_rows(cut.first_row..cut.first_row + cut.rows);
        }
    } else {
        load_rows(0..data.distinct_rows());
    }

    // Whole files are loaded only if most of their bytes are wanted.
    let mut shares = HashMap::new();
    for track in decoded {
        let whole: usize = track.segments.files().map(|file| file.len()).sum();
        for file in track.segments.files() {
            let share = shares.entry(file.address()).or_insert(0.0);
            let before = std::mem::replace(share, *share + track.file_bytes as f64 / whole as f64);
            if before <= 0.5 && *share > 0.5 {
                load_bytes(&**file, 0..file.len());
            }
        }
    }
}

fn load_bytes(file: &dyn Blob, bytes: Range<usize>, is_mapped: bool, closing: &Cancel) {
    // In short steps, because one piece of advice reads only a few megabytes, and to stop promptly.
    let steps = parts(bytes, HUGE_PAGE).take_while(|_| !closing.is_cancelled());
    if is_mapped {
        steps.for_each(|step| drop(file.populate(step)));
    } else if let Some(Ok(handle)) = (!closing.is_cancelled()).then(|| file.open(false)) {
        steps.for_each(|step| handle.advise(step, Advice::WillNeed));
    }
}
