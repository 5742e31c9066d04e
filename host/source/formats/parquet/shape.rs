//! The lengths of a column's lists, from the footers' counts and, where those cannot tell, the first rows.
//!
//! What is found here is checked against every row as it is decoded.

use super::chunk::ColumnChunk;
use super::cursor::ChunkCursor;
use super::leaves::LeafColumn;
use crate::Result;
use crate::store::Reserves;

/// Lists that vary can add up to a whole number for each row, which is likely only in a few small chunks.
const FEW_CHUNKS: usize = 4;
const SMALL_CHUNK_BYTES: usize = 1 << 20;
/// About how many values are looked at.
const SAMPLED_LEVELS: u64 = 1 << 16;

/// The least and the greatest length that was seen at one level.
type LengthRange = Option<(u64, u64)>;

/// The lengths of the lists within the outermost, unless they are known to vary. `usual` is the leaf
/// of a shard that has them all.
pub fn inner_lengths(usual: &LeafColumn, chunks: &[ColumnChunk]) -> Result<Option<Vec<usize>>> {
    if chunks.iter().any(|chunk| chunk.gaps.has_inner_gaps) {
        return Ok(None);
    }
    let fixed = (1..usual.lists.len()).map(|depth| fixed_length(depth, chunks));
    let lengths = match fixed.collect::<Option<Vec<_>>>() {
        Some(fixed) => Some(fixed),
        None => {
            let seen = sample(usual, chunks)?.into_iter().skip(1);
            seen.map(|own| own.filter(|(least, most)| least == most).map(|it| it.0)).collect()
        }
    };
    Ok(lengths.map(|all| all.into_iter().map(|len| len as usize).collect()))
}

/// The length of the outermost lists, whose items have `item_len` values, if they seem to have one.
pub fn outer_length(
    usual: &LeafColumn,
    chunks: &[ColumnChunk],
    item_len: u64,
) -> Result<Option<usize>> {
    if let Some(fixed) = fixed_length(0, chunks) {
        return Ok(Some(fixed as usize));
    }
    let Some(first) = chunks.iter().find(|chunk| chunk.has_values()) else { return Ok(None) };
    // A null row takes one level, and a footer may not say how many of its nulls are rows.
    let null_rows = [first.gaps.null_rows.unwrap_or(0), first.gaps.count];
    let null_rows = null_rows.into_iter().filter(|&nulls| nulls < first.rows);
    let mut widths = null_rows.map(|nulls| (first.levels - nulls) / (first.rows - nulls));
    let is_even = |width: &u64| {
        width.is_multiple_of(item_len) && chunks.iter().all(|chunk| adds_up(chunk, *width))
    };
    let Some(length) = widths.find(is_even).map(|width| width / item_len) else { return Ok(None) };
    let is_doubtful = chunks.len() <= FEW_CHUNKS && first.bytes.len() <= SMALL_CHUNK_BYTES;
    let is_wrong =
        is_doubtful && sample(usual, chunks)?[0].is_some_and(|it| it != (length, length));
    Ok((!is_wrong).then_some(length as usize))
}

/// The length that the schemas of all shards with such lists give them.
fn fixed_length(depth: usize, chunks: &[ColumnChunk]) -> Option<u64> {
    let mut all = chunks.iter().filter_map(|chunk| Some(chunk.leaf.lists.get(depth)?.fixed));
    let first = all.next()?;
    first.filter(|_| all.all(|own| own == first))
}

/// Whether each row of a chunk can have `width` values, or else be null.
fn adds_up(chunk: &ColumnChunk, width: u64) -> bool {
    let ColumnChunk { rows, levels, gaps, .. } = *chunk;
    let Some(lacking) = rows.saturating_mul(width).checked_sub(levels) else { return false };
    let null_rows = lacking.checked_div(width - 1).unwrap_or(gaps.null_rows.unwrap_or(0));
    !gaps.has_empty_rows
        && lacking == null_rows * (width - 1)
        && gaps.null_rows.map_or(null_rows <= gaps.count, |stated| stated == null_rows)
}

/// The lengths at each level in the first rows that have values.
fn sample(usual: &LeafColumn, chunks: &[ColumnChunk]) -> Result<Vec<LengthRange>> {
    let (mut seen, reserves) = (vec![None; usual.lists.len()], Reserves::shared());
    for chunk in
        chunks.iter().filter(|it| it.has_values() && it.leaf.lists.len() == usual.lists.len())
    {
        let mut cursor = ChunkCursor::new(chunk, &reserves.depot, None)?;
        while cursor.rows_left() > 0 {
            reserves.depot.check()?;
            let (_, levels) = cursor.read((SAMPLED_LEVELS / (chunk.levels / chunk.rows)).max(1))?;
            let pairs = levels.repetitions.into_iter().zip(levels.definitions);
            measure(&chunk.leaf, pairs, &mut seen);
            if seen.iter().all(Option::is_some) {
                return Ok(seen);
            }
        }
    }
    Ok(seen)
}

fn measure(leaf: &LeafColumn, levels: impl Iterator<Item = (i16, i16)>, seen: &mut [LengthRange]) {
    let mut open = vec![None::<u64>; seen.len()];
    // The last pair ends all lists, and begins none.
    for (repetition, definition) in levels.chain([(0, -1)]) {
        for (depth, level) in leaf.lists.iter().enumerate() {
            if depth as i16 + 1 == repetition {
                open[depth] = open[depth].map(|len| len + 1);
            } else if depth as i16 >= repetition {
                if let Some(len) = open[depth] {
                    let (least, most) = seen[depth].unwrap_or((len, len));
                    seen[depth] = Some((least.min(len), most.max(len)));
                }
                let has_item = definition >= level.defined;
                open[depth] = (definition >= level.defined - 1).then_some(has_item.into());
            }
        }
    }
}
