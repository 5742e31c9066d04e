//! Images on the CPU: the arithmetic delivers each tile of pixels that has been fetched.

use std::any::TypeId;
use std::marker::PhantomData;

use gpufeed_kernels::{Delivered, Element, F16};

use super::arithmetic::{Constants, TILE};
use super::tiles::Tiler;
use crate::device::gather::{RowMap, Unaligned, bytes_mut};
use crate::device::pace::Pace;
use crate::system::{narrow, vectorised};
use crate::transform::{Arithmetic, Image};

pub struct ImageMap<S, T> {
    tiler: Tiler<S>,
    constants: Constants<f32>,
    delivered: PhantomData<T>,
}

impl<S: Element, T: Delivered> ImageMap<S, T> {
    pub fn new(image: &Image, arithmetic: &Arithmetic) -> Self {
        Self {
            tiler: Tiler::new(image),
            constants: Constants::new(arithmetic),
            delivered: PhantomData,
        }
    }
}

impl<S: Element, T: Delivered> RowMap for ImageMap<S, T> {
    type Stored = S;
    type Delivered = T;

    fn map(&self, row: &[Unaligned<S>], out: &mut [T], _: Pace, key: impl FnOnce() -> u64) {
        let deliver = if self.tiler.resizes() { deliver::<f32, T> } else { deliver::<S, T> };
        let mut floats = [0.0; TILE];
        self.tiler.fetch(Unaligned::bytes(row), key(), &mut |start, tile| {
            deliver(&self.constants, start, tile, &mut floats, out);
        });
    }
}

/// `tile` has a row's elements from `start` on, as `E`.
fn deliver<E: Element, T: Delivered>(
    constants: &Constants<f32>,
    start: usize,
    tile: &[u8],
    floats: &mut [f32],
    row: &mut [T],
) {
    let values = Unaligned::<E>::from_bytes(tile);
    let (out, floats) = (&mut row[start..][..values.len()], &mut floats[..values.len()]);
    let is_half = TypeId::of::<T>() == TypeId::of::<F16>();
    // A `float16` NaN has one spelling when it has been through a `float32`, as on the GPU.
    if TypeId::of::<E>() == TypeId::of::<T>() && !is_half && constants.is_empty() {
        return bytes_mut(out).copy_from_slice(tile);
    }
    if constants.is_direct() && !is_half {
        return constants.convert(start, values, out);
    }
    constants.convert(start, values, floats);
    if !constants.is_direct() {
        constants.apply(start, floats);
    }
    let done = if is_half { narrow(floats, bytes_mut(out)) } else { 0 };
    vectorised(
        #[inline(always)]
        || {
            for (out, &float) in out[done..].iter_mut().zip(&floats[done..]) {
                *out = T::from_f32(float);
            }
        },
    );
}
