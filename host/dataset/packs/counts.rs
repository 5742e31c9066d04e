//! The figures of a packing.

use serde::Serialize;

/// What [`Dataset::pack`](crate::Dataset::pack) made of its documents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PackCounts {
    /// The documents in the packs.
    pub documents: u64,
    /// Those that were passed over, because they have no tokens.
    pub empty_documents: u64,
    /// Those that are longer than a pack, and lie in several.
    pub split_documents: u64,
    /// Those that are longer than a pack, and lost their end.
    pub truncated_documents: u64,
    /// The tokens in the packs, without padding.
    pub tokens: u64,
    /// The tokens that truncated documents lost.
    pub dropped_tokens: u64,
    /// The number of packs.
    pub packs: u64,
    /// The length of each, with its padding.
    pub length: u32,
}

impl PackCounts {
    /// The share of the packs that is tokens and not padding, from 0 to 1.
    pub fn fill(&self) -> f64 {
        self.tokens as f64 / (self.packs as f64 * f64::from(self.length))
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            documents: self.documents + other.documents,
            empty_documents: self.empty_documents + other.empty_documents,
            split_documents: self.split_documents + other.split_documents,
            truncated_documents: self.truncated_documents + other.truncated_documents,
            tokens: self.tokens + other.tokens,
            dropped_tokens: self.dropped_tokens + other.dropped_tokens,
            packs: self.packs + other.packs,
            length: self.length,
        }
    }
}
