//! What the fused launch is told about each of its tasks.

use crate::augment::Palette;
use crate::{Divisor, Geometry};

/// The unit of offsets into a staged batch, in bytes.
pub const STAGED_UNIT: usize = 256;
/// The unit of offsets into the tables, in bytes.
pub const TABLE_UNIT: usize = 16;
/// The rows of a matrix that one thread fills.
pub const MATRIX_LINES: usize = 8;

/// The threads that sum one image's greys, which are a block. Each may then have 128 registers.
pub const MEAN_THREADS: u32 = 512;

/// The bands of lines that a resized image is cut into, if it is. One channel has the least to share
/// the work on its taps with.
#[inline(always)]
pub const fn image_bands(channels: usize) -> usize {
    if channels == 1 { 16 } else { 8 }
}

/// How many groups of this length one thread makes. More would only take more registers.
#[inline(always)]
pub const fn lines(group_len: usize) -> usize {
    if group_len > 4 { 4 } else { 8 }
}

/// A task's share of the launch, and where its memory is.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Share {
    /// A multiple of 32, so that a warp has one task.
    pub first_thread: u32,
    /// Those that a whole batch needs.
    pub threads: u32,
    /// Which of the launch's targets it fills.
    pub target: u32,
    /// Its stored rows, in [`STAGED_UNIT`]s.
    pub source: u32,
    /// Its images' placements or its rows' last targets, likewise.
    pub extras: u32,
    /// Its constants, places or cells, in [`TABLE_UNIT`]s.
    pub table: u32,
}

/// Which entry of a table of constants position `p` takes: `p / repeat % period`.
///
/// For each operation, an entry holds `a` and `b` for each lane, or once if its lanes agree.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Entries {
    /// The neighbouring positions that share an entry.
    pub repeat: Divisor,
    /// The entries.
    pub period: Divisor,
    /// The size of one.
    pub bytes: u32,
}

/// A column seen as one run of groups, folded into lines.
///
/// A thread takes one position in each of several lines. A line is a whole number of the periods
/// of everything that varies, so a thread looks its constants up once.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Flat {
    /// The elements of a delivered row.
    pub row_len: u32,
    /// The groups of a line.
    pub line: Divisor,
    /// By position in the line.
    pub entries: Entries,
}

/// A [`Flat`] column whose lanes each read a stored element of their own choosing.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Gathered {
    /// The delivered side.
    pub flat: Flat,
    /// The size of a stored element.
    pub stored_bytes: u32,
    /// The stored elements that make one line.
    pub line_stored: u32,
    /// For next-token targets, the rows that make one line. Otherwise 0.
    pub line_rows: u32,
    /// The elements of a stored row.
    pub stored_row: Divisor,
    /// For one-hot, the codes after which its [`Place`]s begin again. Otherwise 0.
    pub features: u32,
    /// The places of that many codes.
    pub places: Divisor,
}

/// One place in a one-hot vector: it is set when code number `feature` equals `class`.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(8))]
#[allow(missing_docs)]
pub struct Place {
    pub feature: u32,
    pub class: u32,
}

/// A concat. A line is one row, or enough narrow ones to fill whole warps.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Matrix {
    /// The elements of a row, each of which has a [`Cell`].
    pub width: Divisor,
    /// The elements of a line.
    pub line: Divisor,
    /// The rows of a line, which are a power of two, as that power.
    pub line_rows_log2: u32,
    /// The size of a delivered element.
    pub delivered_bytes: u32,
}

/// Where one column of a matrix comes from.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(16))]
pub struct Cell {
    /// The low half of the first row's offset in the staged batch, in bytes.
    pub source_low: u32,
    /// Its high half, which is short, and above [`Cell::KIND_SHIFT`] which formula the column takes.
    pub source_high_and_kind: u32,
    /// From one row's stored element to the next's.
    pub stride_bytes: u32,
    /// Its constants, in [`TABLE_UNIT`]s, or for one-hot its class.
    pub detail: u32,
}

impl Cell {
    /// Where the kind begins.
    pub const KIND_SHIFT: u32 = 8;
}

/// A column of images. Each pair is about the moves before the resize, and those after it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Pixels {
    /// The stored side, and the resize.
    pub geometry: Geometry,
    /// The threads of one image: the pixels of a band, rounded up to whole warps.
    pub threads: Divisor,
    /// The lines of a delivered image.
    pub height: u32,
    /// The pixels of a line.
    pub width: Divisor,
    /// The lines of a band. An image that is not cut into bands is one.
    pub band_lines: u32,
    /// The pixels of a band.
    pub band_pixels: u32,
    /// Whether some threads lack a pixel in some band. If not, none need check.
    pub is_ragged: u32,
    /// The channels of a pixel.
    pub channels: u32,
    /// Whether there are any moves, without which the placements need not be read.
    pub is_moved: [u32; 2],
    /// Whether they can show padding, without which no position need be checked.
    pub is_padded: [u32; 2],
    /// The size of a stored image.
    pub stored_row_bytes: u32,
    /// From one channel, row and column of it to the next.
    pub stride_bytes: [u32; 3],
    /// The size of a delivered element.
    pub delivered_bytes: u32,
    /// By pixel. A whole period follows for each further set of channels.
    pub entries: Entries,
}

/// A column of images with colour, erasing or mixing. They are not cut into bands.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Augmenting {
    /// All that they share with other images.
    pub pixels: Pixels,
    /// For the changes of colour.
    pub palette: Palette,
    /// The bits of those that an image may have.
    pub adjustments: u32,
    /// With contrast: the rows' mean greys in the scratch memory, in [`STAGED_UNIT`]s.
    pub means: u32,
    /// Whether an image may have an erased part.
    pub erases: u32,
    /// Whether that holds noise.
    pub is_noisy: u32,
    /// Each channel's erased value and its noise's factor, in [`TABLE_UNIT`]s.
    pub fills: u32,
    /// Whether a batch may have MixUp.
    pub may_weigh: u32,
    /// Whether it may have CutMix.
    pub may_paste: u32,
}

/// A column of labels that are mixed.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Labelling {
    /// The elements of a delivered row.
    pub row_len: Divisor,
    /// For codes: the classes that their type can reach. 0 if a row is stored as it is delivered.
    pub reachable: u32,
    /// The size of a stored element.
    pub stored_bytes: u32,
    /// The size of a delivered one.
    pub delivered_bytes: u32,
}

/// What is made of a batch of lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Made {
    /// The items, and the fill where there is none.
    Items,
    /// The same, with the fill at each document's first item too.
    Labels,
    /// One where there is an item, and otherwise zero.
    Mask,
    /// Each item's place in its document. A pack's padding counts as a document.
    Positions,
    /// Where each row begins among the items.
    Starts,
    /// Where each document begins among all places of the batch, and then the number of those.
    Bounds,
}

/// Where a row's items go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Laid {
    /// After those of the row before.
    Flat,
    /// At the start of a row of the batch's width.
    Early,
    /// At the end of one.
    Late,
}

/// A column that is made of a ragged one. Its source is a [`ListHead`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Spreading {
    /// A [`Made`].
    pub made: u32,
    /// A [`Laid`].
    pub laid: u32,
    /// The task's threads. Each makes every element that is so many after its last.
    pub threads: u32,
    /// The elements of an item.
    pub item_len: Divisor,
    /// The size of a stored element.
    pub stored_bytes: u32,
    /// The size of a delivered one.
    pub delivered_bytes: u32,
    /// The bits of the fill, or for a mask those of one. The low half comes first.
    pub fill: [u32; 2],
    /// By element of an item.
    pub entries: Entries,
}

/// One batch of a ragged column. Its arrays lie so many [`TABLE_UNIT`]s after it.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(16))]
pub struct ListHead {
    /// Where each row begins among the items, and where the last ends.
    pub starts: u32,
    /// For packs: where each row begins among the bounds, and where the last ends.
    pub firsts: u32,
    /// For packs: as [`Made::Bounds`].
    pub bounds: u32,
    /// The rows' items, end to end.
    pub items: u32,
    /// The places of a row, or of the whole batch if it is flat.
    pub width: u32,
    /// The number of bounds.
    pub bound_count: u32,
    /// Fills the second vector.
    pub unused: [u32; 2],
}

/// A description that the host hands over a word at a time.
pub trait Words {
    /// Its fields, in order.
    fn words(&self) -> &[u32];
}

#[cfg(not(target_os = "cuda"))]
macro_rules! words {
    ($($type:ty)*) => {$(
        impl Words for $type {
            #[allow(unsafe_code)]
            fn words(&self) -> &[u32] {
                // SAFETY: the type is `repr(C)`, and all that it holds is 32-bit numbers.
                unsafe { core::slice::from_raw_parts((&raw const *self).cast(), size_of::<Self>() / 4) }
            }
        }
    )*};
}

#[cfg(not(target_os = "cuda"))]
words!(Share Flat Gathered Matrix Cell Pixels Augmenting Labelling Spreading);
