//! The ways of reading files and columns, as users name them.

use crate::text::words;

/// How files are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Io {
    /// `Map` for data that fits in memory, `Direct` for data that does not, and `Read` on network
    /// file systems and wherever those two cannot work.
    #[default]
    Auto,
    /// Through the memory map.
    Map,
    /// With explicit reads, so that a failing file is always an error and never a signal.
    Read,
    /// With `O_DIRECT`, past the page cache.
    Direct,
}

words!(Io, "io": Auto = "auto", Map = "map", Read = "read", Direct = "direct");

/// How one column is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// It is in memory already.
    Memory,
    /// From a [`Source`](crate::Source).
    Source,
    /// Through the memory map.
    Map,
    /// With explicit reads.
    Read,
    /// With `O_DIRECT`.
    Direct,
    /// A narrow column: its blocks are read through the page cache, and left there.
    Cached,
    /// A narrow column that is small enough to be read into the page cache whole.
    Preloaded,
    /// Read in the plan's I/O mode, and decoded by the prefetch threads.
    Decoded,
}

words!(Access, "access":
    Memory = "memory", Source = "source", Map = "map", Read = "read", Direct = "direct",
    Cached = "cached", Preloaded = "preloaded", Decoded = "decoded",
);
