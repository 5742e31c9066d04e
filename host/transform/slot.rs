//! Where each stored column lies in a GPU's memory: in a batch's slot, and among resident rows.

use gpufeed_kernels::Placement;
use gpufeed_kernels::augment::{BLEND_BYTES, RowChoices};
use gpufeed_kernels::task::ListHead;

use super::{Augment, Operation, Recipe, padded_bytes, portions};

/// One stored column's offsets, each a multiple of 256.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "cuda"), allow(dead_code))]
pub struct SlotPlace {
    /// Where its rows begin. A ragged column has a head here, which says where its arrays are.
    pub rows: u64,
    /// Where its images' placements begin. With augmentation, the batch's blend and each row's
    /// choices lie here instead.
    pub placements: u64,
    /// Where built-in transforms put a custom kernel's input, in the scratch memory.
    pub scratch: u64,
    /// Where its images' mean greys lie in the scratch memory. A change of contrast needs them.
    pub means: u64,
}

#[cfg_attr(not(feature = "cuda"), allow(dead_code))]
pub struct SlotLayout {
    /// There is a place for each stored column, in their order.
    pub places: Vec<SlotPlace>,
    pub batch_rows: usize,
    /// Where the ragged columns' arrays begin. They follow each other as closely as each batch allows.
    pub lists: u64,
    pub bytes: u64,
    pub scratch_bytes: u64,
}

impl SlotLayout {
    pub fn new(recipes: &[Recipe], batch_rows: u64) -> Self {
        let (mut places, mut bytes, mut scratch_bytes) = (Vec::new(), 0, 0);
        let extend = |end: &mut u64, row_bytes| extend(end, row_bytes, batch_rows);
        for (_, part) in portions(recipes) {
            let first = part.first();
            let is_image = matches!(first.operation, Operation::Image(..));
            let has_two_steps = !std::ptr::eq(first, part);
            let placement_bytes = match part.augment() {
                Some(_) => size_of::<RowChoices>(),
                None if is_image => size_of::<Placement>(),
                None => 0,
            };
            let needs_means = part.augment().is_some_and(Augment::needs_means);
            places.push(SlotPlace {
                rows: match part.list {
                    Some(_) => {
                        self::extend(&mut bytes, size_of::<ListHead>(), part.led().is_some().into())
                    }
                    None => extend(&mut bytes, part.sent_bytes()),
                },
                placements: extend(&mut bytes, placement_bytes),
                scratch: extend(
                    &mut scratch_bytes,
                    if has_two_steps { first.output.row_bytes() } else { 0 },
                ),
                means: extend(&mut scratch_bytes, if needs_means { size_of::<f32>() } else { 0 }),
            });
            if part.augment().is_some() || part.mix().is_some() {
                bytes += BLEND_BYTES as u64;
            }
        }
        let forms = recipes.iter().filter_map(|recipe| recipe.parts[0].led());
        let lists = bytes;
        for form in forms {
            self::extend(&mut bytes, 1, form.staged_bytes(batch_rows));
        }
        Self { places, batch_rows: batch_rows as usize, lists, bytes, scratch_bytes }
    }
}

#[cfg_attr(not(feature = "cuda"), allow(dead_code))]
pub struct ResidentLayout {
    /// Where each of the dataset's columns begins. Each offset is a multiple of 256.
    pub offsets: Vec<u64>,
    pub bytes: u64,
}

impl ResidentLayout {
    /// Lays out `rows` rows of the first `columns` stored columns, which leaves out the index.
    pub fn new(recipes: &[Recipe], columns: usize, rows: u64) -> Self {
        let mut bytes = 0;
        let parts = portions(recipes).into_iter().take(columns);
        let offsets = parts.map(|(_, part)| extend(&mut bytes, part.sent_bytes(), rows)).collect();
        Self { offsets, bytes }
    }
}

/// Adds rows at `end`, and says where they begin. Small multiples of the sum cannot overflow.
fn extend(end: &mut u64, row_bytes: usize, rows: u64) -> u64 {
    std::mem::replace(end, (*end + padded_bytes(row_bytes, rows)).min(1 << 47))
}
