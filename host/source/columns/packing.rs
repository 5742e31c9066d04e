//! What marks a ragged column whose rows are packs of documents.

/// The column that a loss reads.
pub const LABELS: &str = "labels";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packing {
    /// No pack has more items, and each is delivered with this many.
    pub len: u32,
    pub role: PackRole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PackRole {
    /// The column that was packed. The loader makes `position_ids` of it, and `labels` unless the
    /// dataset has its own.
    Tokens { pad: i64, has_cu_seq_lens: bool },
    /// It runs beside the tokens, an item for each.
    Beside,
}
