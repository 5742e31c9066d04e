//! What the devices are told about a column that is made of a ragged one.

use gpufeed_kernels::task::{Laid, Made, TABLE_UNIT};
use smallvec::SmallVec;

/// How one ragged column's rows are laid out in a batch.
#[derive(Clone, Copy, Debug)]
pub struct ListForm {
    pub laid: Laid,
    /// A row is cut to `taken` items. After that, no row has more than `longest`.
    pub taken: u32,
    pub longest: u32,
    /// A padded batch's width is at least `least`, and a multiple of `multiple`.
    pub least: u32,
    pub multiple: u32,
    /// Whether every batch has the greatest width.
    pub is_fixed: bool,
    /// Whether a row is several documents.
    pub is_packed: bool,
    pub item_bytes: usize,
}

impl ListForm {
    /// The width of a padded batch whose longest row has so many items.
    pub fn width(&self, longest: u32) -> u64 {
        u64::from(longest.max(self.least)).next_multiple_of(self.multiple.into())
    }

    /// The most items in a batch of these rows, in bytes.
    pub fn most_bytes(&self, rows: u64) -> u64 {
        (u64::from(self.longest) * rows).saturating_mul(self.item_bytes as u64).min(1 << 46)
    }

    /// The most bounds of documents in such a batch. A pack's padding has one, in an item's place.
    pub fn most_bounds(&self, rows: u64) -> u64 {
        if self.is_packed { u64::from(self.longest) * rows + 1 } else { 0 }
    }

    /// The most that such a batch takes on its way to the device, with the arrays that describe it.
    pub fn staged_bytes(&self, rows: u64) -> u64 {
        let words = 2 * (rows + 1) + self.most_bounds(rows);
        self.most_bytes(rows) + 4 * words + 4 * TABLE_UNIT as u64
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ListPart {
    /// The number of the first column that is made of the same ragged one. That column carries the
    /// items for all of them.
    pub leader: usize,
    /// The number of its ragged column, among the ragged ones.
    pub number: usize,
    pub form: ListForm,
    pub made: Made,
    /// The padding, as the bits of a delivered element. For a mask, these are the bits of 1.
    pub fill: u64,
}

impl ListPart {
    pub fn lead(&self) -> Lead {
        match self.made {
            Made::Starts => Lead::Rows,
            Made::Bounds => Lead::Bounds(self.number),
            _ if self.form.laid == Laid::Flat => Lead::Items(self.number),
            _ if self.form.is_fixed => Lead::Rows,
            _ => Lead::Padded(self.number),
        }
    }

    /// The most items, or what stands in their places, that a batch of these rows is delivered with.
    pub fn most_places(&self, rows: u64) -> u64 {
        match self.made {
            Made::Starts => rows,
            Made::Bounds => self.form.most_bounds(rows),
            _ => self.form.width(self.form.longest).saturating_mul(rows),
        }
    }
}

/// What one batch of a ragged column has turned out to hold.
#[derive(Clone, Copy, Debug, Default)]
pub struct ListSize {
    /// The places of a row, or of the whole batch if it is flat.
    pub width: u32,
    /// For packs: the number of bounds, and the longest document. Padding counts as one.
    pub bounds: u32,
    pub longest: u32,
}

impl ListSize {
    /// The length of the batch's longest document, if any of its ragged columns is packed.
    #[inline]
    pub fn longest_document(sizes: &[Self]) -> Option<usize> {
        sizes.iter().map(|size| size.longest as usize).find(|&longest| longest > 0)
    }
}

/// A batch has a size for each ragged column.
pub type ListSizes = SmallVec<[ListSize; 2]>;

/// The axes that a batch's column has before those of its field. A variant's number says which
/// ragged column's size gives the axis its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lead {
    Rows,
    Items(usize),
    Padded(usize),
    Bounds(usize),
}

impl Lead {
    #[inline]
    pub fn shape(self, rows: usize, sizes: &[ListSize], rest: &[usize]) -> SmallVec<[usize; 6]> {
        let mut shape = SmallVec::new();
        match self {
            Self::Rows => shape.push(rows),
            Self::Items(list) => shape.push(sizes[list].width as usize),
            Self::Padded(list) => shape.extend([rows, sizes[list].width as usize]),
            Self::Bounds(list) => shape.push(sizes[list].bounds as usize),
        }
        shape.extend_from_slice(rest);
        shape
    }
}
