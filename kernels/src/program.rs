//! The arithmetic that is applied to each element.

use crate::{Divisor, Real};

/// One operation, which has two constants for each element. NaN survives all but `FillNan`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// `(x - a) * b`. Multiplying last leaves nothing for a compiler to fuse.
    Affine = 1,
    /// `a` in place of NaN.
    FillNan = 2,
    /// No less than `a` and no more than `b`.
    Clip = 3,
    /// `ln(1 + x)`.
    Log1p = 4,
}

impl Op {
    /// The result for `x`.
    #[inline(always)]
    pub fn apply<R: Real>(self, x: R, a: R, b: R) -> R {
        match self {
            Self::Affine => (x - a) * b,
            Self::FillNan if x.is_nan() => a,
            Self::Clip if x < a => a,
            Self::Clip if x > b => b,
            Self::FillNan | Self::Clip => x,
            Self::Log1p => x.log1p(),
        }
    }
}

/// A list of operations, and where a thread finds their constants.
///
/// Group `g` uses entry `g / repeat % period` of a table. For each operation, an entry holds a
/// group of `a` and then a group of `b`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Program {
    /// Four bits for each, the first lowest.
    pub ops: u32,
    /// How many there are.
    pub len: u32,
    /// The neighbouring groups that share an entry.
    pub repeat: Divisor,
    /// The entries.
    pub period: Divisor,
}

impl Program {
    /// The most operations.
    pub const MAX_LEN: usize = 8;
}
