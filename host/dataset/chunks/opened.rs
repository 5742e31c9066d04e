//! Finding a dataset's chunks when it is opened.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::order::{ChunkGrid, ChunkLayout};
use crate::source::{Segments, Stored};

/// The layout of columns that have the same number of rows.
pub fn layout_of(columns: &[&Stored]) -> ChunkLayout {
    // Each group is the columns that are decoded together, with the bytes of a row of them all.
    let (mut groups, mut numbers) = (Vec::<(&Segments, u64)>::new(), HashMap::new());
    for column in columns {
        let number = *numbers.entry(Arc::as_ptr(&column.segments)).or_insert(groups.len());
        groups.extend((number == groups.len()).then_some((&*column.segments, 0)));
        groups[number].1 = groups[number].1.saturating_add(row_bytes(column));
    }
    // The widest group that has chunks decides where the dataset's chunks lie.
    let (mut decider, mut decoders, mut is_forward) = ((None, 0), HashMap::new(), false);
    let (mut inflated, mut plain_bytes) = (HashSet::new(), 0_u64);
    for &(segments, bytes) in &groups {
        let chunkings = segments.iter().filter_map(|segment| segment.chunking());
        let each = chunkings.inspect(|it| is_forward |= it.is_forward).map(|it| it.decoder_bytes);
        let Some(largest) = each.max() else { continue };
        if bytes > decider.1 {
            decider = (Some(segments), bytes);
        }
        // Columns that lie in the same compressed shards have one decoder between them.
        let compressed = || segments.blobs().iter().filter(|blob| blob.compressed().is_some());
        let name =
            compressed().next().map_or(std::ptr::from_ref(segments).addr(), |it| it.address());
        let known = decoders.entry(name).or_insert(0);
        *known = largest.max(*known);
        let unseen = compressed().filter(|blob| inflated.insert(blob.address()));
        plain_bytes = unseen.map(|blob| blob.len() as u64).fold(plain_bytes, u64::saturating_add);
    }
    let (rows, widths) = (columns[0].rows(), groups.iter().map(|(_, bytes)| *bytes));
    ChunkLayout {
        grid: Arc::new(decider.0.map_or(ChunkGrid::free(rows), grid_of)),
        grid_row_bytes: decider.1,
        row_bytes: widths.fold(0, u64::saturating_add).max(plain_bytes / rows).max(1),
        decoder_bytes: decoders.into_values().fold(0, u64::saturating_add),
        prefers_chunks: is_forward,
    }
}

fn row_bytes(column: &Stored) -> u64 {
    match column.field.is_ragged || column.field.is_encoded {
        true => (column.segments.stored_bytes() / column.rows()).max(1),
        false => column.field.row_bytes() as u64,
    }
}

fn grid_of(segments: &Segments) -> ChunkGrid {
    let mut grid = ChunkGrid::default();
    for segment in segments.iter() {
        match segment.chunking() {
            Some(chunking) => grid.push(segment.rows(), chunking.rows.max(1), !chunking.is_forward),
            None => grid.push(segment.rows(), 1, false),
        }
    }
    grid
}
