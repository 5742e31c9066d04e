//! Arithmetic on the CPU, in loops that are long and plain enough to vectorise.

use std::marker::PhantomData;

use gpufeed_kernels::{Delivered, Element, Op, Real};

use crate::device::gather::{RowMap, Unaligned};
use crate::device::pace::Pace;
use crate::transform::{Arithmetic, specialised};

/// A loop shorter than this is not worth starting.
const LONG: usize = 256;
/// The values that are worked on at once, in the first-level cache.
pub const TILE: usize = 1024;

pub struct Constants<R> {
    /// If not 1, each constant serves this many neighbouring elements.
    repeat: usize,
    ops: Vec<(Op, Vec<R>, Vec<R>)>,
}

impl<R: Real> Constants<R> {
    pub fn new(arithmetic: &Arithmetic) -> Self {
        let (repeat, len) = if arithmetic.len == 1 {
            (usize::MAX, 1)
        } else if arithmetic.repeat >= LONG {
            (arithmetic.repeat, arithmetic.len)
        } else {
            (1, LONG.next_multiple_of(arithmetic.period()))
        };
        let spread = |(op, constants): &(Op, Vec<[f64; 2]>)| {
            let list = |which: usize| {
                (0..len)
                    .map(|index| R::from_f64(constants[arithmetic.index(index * repeat)][which]))
                    .collect()
            };
            (*op, list(0), list(1))
        };
        Self { repeat, ops: arithmetic.ops.iter().map(spread).collect() }
    }

    /// Applies every operation to `values`, which are a row's elements from `start` on, and delivers them.
    #[inline(always)]
    pub fn finish<T: Delivered>(&self, start: usize, values: &mut [R], out: &mut [T]) {
        if !self.ops.is_empty() {
            self.apply(start, values);
        }
        for (out, value) in out.iter_mut().zip(values) {
            *out = value.round();
        }
    }

    /// Converts a row's elements from `at` on, and does the chain too if that `is_direct`.
    #[inline(never)]
    pub fn convert<S: Element, T: Delivered>(
        &self,
        at: usize,
        values: &[Unaligned<S>],
        out: &mut [T],
    ) {
        crate::system::vectorised(
            #[inline(always)]
            || self.convert_here(at, values, out),
        );
    }

    #[inline(always)]
    fn convert_here<S: Element, T: Delivered>(
        &self,
        mut at: usize,
        mut values: &[Unaligned<S>],
        mut out: &mut [T],
    ) {
        let [(Op::Affine, means, scales)] = &self.ops[..] else {
            for (out, &Unaligned(value)) in out.iter_mut().zip(values) {
                *out = R::read(value).round();
            }
            return;
        };
        while !values.is_empty() {
            let index = at / self.repeat % means.len();
            let len =
                if self.repeat == 1 { means.len() - index } else { self.repeat - at % self.repeat };
            let (stretch, rest) = out.split_at_mut(len.min(values.len()));
            let pairs = stretch.iter_mut().zip(values);
            if self.repeat == 1 {
                for (((out, &Unaligned(value)), &mean), &scale) in
                    pairs.zip(&means[index..]).zip(&scales[index..])
                {
                    *out = Op::Affine.apply(R::read(value), mean, scale).round();
                }
            } else {
                let (mean, scale) = (means[index], scales[index]);
                for (out, &Unaligned(value)) in pairs {
                    *out = Op::Affine.apply(R::read(value), mean, scale).round();
                }
            }
            (at, values, out) = (at + stretch.len(), &values[stretch.len()..], rest);
        }
    }

    /// Whether `convert` does all of the chain.
    pub fn is_direct(&self) -> bool {
        matches!(self.ops[..], [] | [(Op::Affine, _, _)])
    }

    pub fn is_empty(&self) -> bool {
        self.ops.is_empty()
    }

    /// Applies every operation in place. This is not generic in the stored and delivered types, so
    /// that there is one copy for each `R`.
    pub fn apply(&self, start: usize, values: &mut [R]) {
        crate::system::vectorised(
            #[inline(always)]
            || {
                for (op, a, b) in &self.ops {
                    specialised(
                        *op,
                        #[inline(always)]
                        |op| self.each(start, values, a, b, op),
                    );
                }
            },
        );
    }

    #[inline(always)]
    fn each(&self, mut at: usize, mut values: &mut [R], a: &[R], b: &[R], op: Op) {
        while !values.is_empty() {
            let index = at / self.repeat % a.len();
            let len =
                if self.repeat == 1 { a.len() - index } else { self.repeat - at % self.repeat };
            let (stretch, rest) = values.split_at_mut(len.min(values.len()));
            if self.repeat == 1 {
                for ((x, &a), &b) in stretch.iter_mut().zip(&a[index..]).zip(&b[index..]) {
                    *x = op.apply(*x, a, b);
                }
            } else {
                let (a, b) = (a[index], b[index]);
                for x in stretch {
                    *x = op.apply(*x, a, b);
                }
            }
            (at, values) = (at + len, rest);
        }
    }
}

/// Any chain, a tile at a time.
pub struct Chain<S, R, T>(pub Constants<R>, pub PhantomData<(S, T)>);

impl<S: Element, R: Real, T: Delivered> RowMap for Chain<S, R, T> {
    type Stored = S;
    type Delivered = T;
    const KEEPS_PACE: bool = true;

    #[inline(always)]
    fn map(&self, row: &[Unaligned<S>], out: &mut [T], pace: Pace, _: impl FnOnce() -> u64) {
        if self.0.ops.is_empty() {
            return pace.zip(
                row,
                out,
                #[inline(always)]
                |_, row, out| {
                    for (&Unaligned(value), out) in row.iter().zip(out) {
                        *out = R::read(value).round();
                    }
                },
            );
        }
        let mut tile = [R::ZERO; LONG];
        for (index, (row, out)) in row.chunks(LONG).zip(out.chunks_mut(LONG)).enumerate() {
            pace.ask(row, out);
            for (&Unaligned(value), slot) in row.iter().zip(&mut tile) {
                *slot = R::read(value);
            }
            self.0.finish(index * LONG, &mut tile[..row.len()], out);
        }
    }
}

/// A chain of one `Op::Affine`, the usual case, straight from the row into the batch.
pub struct Affine<S, R, T>(pub Constants<R>, pub PhantomData<(S, T)>);

impl<S: Element, R: Real, T: Delivered> RowMap for Affine<S, R, T> {
    type Stored = S;
    type Delivered = T;
    const KEEPS_PACE: bool = true;

    #[inline(always)]
    fn map(&self, row: &[Unaligned<S>], out: &mut [T], pace: Pace, _: impl FnOnce() -> u64) {
        let (repeat, (_, means, scales)) = (self.0.repeat, &self.0.ops[0]);
        if repeat == 1 {
            for (row, out) in row.chunks(means.len()).zip(out.chunks_mut(means.len())) {
                pace.zip(
                    row,
                    out,
                    #[inline(always)]
                    |places, row, out| {
                        let constants = means[places.clone()].iter().zip(&scales[places]);
                        for ((&Unaligned(value), out), (&mean, &scale)) in
                            row.iter().zip(out).zip(constants)
                        {
                            *out = Op::Affine.apply(R::read(value), mean, scale).round();
                        }
                    },
                );
            }
        } else {
            for ((row, out), (&mean, &scale)) in
                row.chunks(repeat).zip(out.chunks_mut(repeat)).zip(means.iter().zip(scales).cycle())
            {
                pace.zip(
                    row,
                    out,
                    #[inline(always)]
                    |_, row, out| {
                        for (&Unaligned(value), out) in row.iter().zip(out) {
                            *out = Op::Affine.apply(R::read(value), mean, scale).round();
                        }
                    },
                );
            }
        }
    }
}
