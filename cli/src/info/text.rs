//! What `gpufeed info` has found, as lines of text.

use std::collections::HashSet;

use gpufeed::{Dataset, Fetches};

use super::lengths::describe_packs;
use super::stats::table;
use super::{Info, classes};
use crate::output::{count, labelled, size};
use crate::plan::{describe_order, describe_reading};

pub(super) fn describe(info: &Info, data: &Dataset) -> String {
    let plan = &info.plan;
    let stored: HashSet<_> = data.fields().map(|field| &field.name).collect();
    let needs = |host, pinned, device| {
        format!("host {} (pinned {}), GPU {}", size(host), size(pinned), size(device))
    };
    let mut lines = vec![("rows", count(info.rows))];
    for (index, column) in plan.columns.iter().enumerate() {
        let lengths = info.lengths.get(&column.stored.name);
        if !stored.contains(&column.stored.name) {
            lines.push(("", format!("{}, made by the loader", column.delivered)));
            continue;
        }
        let cast = if column.delivered == column.stored {
            String::new()
        } else if column.delivered.shape != column.stored.shape {
            format!(", delivered as {}{:?}", column.delivered.dtype, column.delivered.shape)
        } else {
            format!(", delivered as {}", column.delivered.dtype)
        };
        let bytes = match info.images.get(&column.stored.name) {
            Some(survey) => survey.describe_bytes(info.rows),
            None => {
                let items = lengths.map_or(info.rows, |lengths| lengths.total);
                size(items.saturating_mul(column.stored.row_bytes() as u64))
            }
        };
        lines.push((
            if index == 0 { "columns" } else { "" },
            format!("{}, {bytes}, access: {}{cast}", column.stored, column.access),
        ));
    }
    let mut section = |label, texts: Vec<String>| {
        lines.extend(std::iter::once(label).chain(std::iter::repeat("")).zip(texts));
    };
    section("lengths", info.lengths.iter().map(|(name, it)| it.describe(name)).collect());
    section("packs", info.packing.iter().map(describe_packs).collect());
    for (name, survey) in &info.images {
        section("images", survey.describe(name, info.rows));
    }
    for (name, classes) in &info.classes {
        section("classes", classes::describe(name, classes));
    }
    lines.extend(info.recipe.map(|recipe| ("recipe", recipe.to_string())));
    lines.extend([("order", describe_order(plan)), ("reading", describe_reading(plan))]);
    lines.extend(info.fetches.map(|Fetches { bytes, requests, .. }| {
        (
            "network",
            format!(
                "an epoch fetches {} in {} requests, on this rank",
                size(bytes),
                count(requests)
            ),
        )
    }));
    lines.extend(info.notes.iter().map(|note| ("note", note.clone())));
    lines.extend([
        (
            "batches",
            format!(
                "{} rows, {} prefetched by {} threads",
                count(info.batch_size as u64),
                plan.prefetch,
                plan.threads
            ),
        ),
        (
            "memory",
            format!(
                "on {}: {}",
                info.device,
                needs(plan.host_bytes, plan.pinned_bytes, plan.device_bytes)
            ),
        ),
    ]);
    lines.extend(info.on_gpu.iter().map(|gpu| {
        ("", format!("on a GPU: {}", needs(gpu.host_bytes, gpu.pinned_bytes, gpu.device_bytes)))
    }));
    if plan.decode_bytes > 0 {
        lines.push(("", format!("up to {} more to decode large images", size(plan.decode_bytes))));
    }
    lines.extend(
        info.largest_batch_size.map(|rows| {
            ("largest", format!("a batch of {} rows fits the limit", count(rows as u64)))
        }),
    );
    labelled(lines) + &info.stats.iter().map(|(name, stats)| table(name, stats)).collect::<String>()
}
