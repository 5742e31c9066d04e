//! gpufeed's GPU kernels, and the arithmetic that its CPU device shares with them.
//!
//! Built for `nvptx64-nvidia-cuda`, this crate is the PTX that gpufeed loads. Built for the host,
//! it is the same per-element functions, which is why both devices give the same bits.
//!
//! Device code must have no panic path and no call that is not inlined. gpufeed's build.rs checks that.

#![no_std]
#![cfg_attr(target_os = "cuda", feature(abi_ptx, asm_experimental_arch, stmt_expr_attributes))]

pub mod augment;
#[cfg(target_os = "cuda")]
#[allow(unsafe_code)]
mod device;
mod divisor;
mod element;
pub mod fetch;
mod float16;
mod image;
pub mod order;
mod program;
mod real;
pub mod task;

pub use divisor::Divisor;
pub use element::{Bool, Delivered, Element, Integer};
pub use float16::{Bf16, F16};
pub use image::{Geometry, Placement, Span, Taps};
pub use program::Op;
pub use real::Real;

/// The widest access that a GPU thread makes.
pub const VECTOR_BYTES: usize = 16;

/// How many elements one thread converts: a whole vector of the wider of the two types.
#[inline(always)]
pub const fn group_len(source_bytes: usize, target_bytes: usize) -> usize {
    if source_bytes > target_bytes {
        VECTOR_BYTES / source_bytes
    } else {
        VECTOR_BYTES / target_bytes
    }
}

/// How many elements one thread makes where it computes each by itself: a vector, or 8 if that is fewer.
#[inline(always)]
pub const fn line_group_len(target_bytes: usize) -> usize {
    group_len(2, target_bytes)
}
