//! Running a program on one group of values, in registers.

use super::vector::{Vector, lanes};
use crate::{Delivered, Op, Program, Real, VECTOR_BYTES};

/// Applies `program` to the first `len` values, which are group number `group`, and stores them.
///
/// # Safety
/// `table` is laid out for groups of `len`, and `target` is aligned for and has room for one.
#[inline(always)]
pub unsafe fn finish<R: Real, T: Delivered>(
    mut values: [R; 8],
    len: usize,
    group: u32,
    table: *const R,
    program: Program,
    target: *mut T,
) {
    let entry = program.period.div_rem(program.repeat.div_rem(group).0).1;
    let mut constants = table.wrapping_add(entry as usize * program.len as usize * 2 * len);
    let mut ops = program.ops;
    while ops != 0 {
        // SAFETY: the entry has two groups for each operation.
        let (a, b) = unsafe { (load(constants, len), load(constants.add(len), len)) };
        macro_rules! apply {
            ($op:ident) => {
                lanes(
                    len,
                    #[inline(always)]
                    |lane| values[lane] = Op::$op.apply(values[lane], a[lane], b[lane]),
                )
            };
        }
        match ops & 15 {
            op if op == Op::Affine as u32 => apply!(Affine),
            op if op == Op::FillNan as u32 => apply!(FillNan),
            op if op == Op::Clip as u32 => apply!(Clip),
            _ => apply!(Log1p),
        }
        constants = constants.wrapping_add(2 * len);
        ops >>= 4;
    }
    let mut result = Vector::default();
    // SAFETY: a group of the delivered type fits a vector, and the caller answers for the target.
    unsafe {
        lanes(
            len,
            #[inline(always)]
            |lane| result.set(lane, values[lane].round::<T>()),
        );
        result.store(target, 0, len);
    }
}

#[inline(always)]
unsafe fn load<R: Real>(constants: *const R, len: usize) -> [R; 8] {
    let per_vector = len.min(const { VECTOR_BYTES / size_of::<R>() });
    let (mut values, mut vector) = ([R::ZERO; 8], Vector::default());
    lanes(
        len,
        #[inline(always)]
        |lane| {
            // A power of two, so this is the remainder.
            let within = lane & (per_vector - 1);
            // SAFETY: the caller passes `len` constants, aligned to their size or to a vector.
            unsafe {
                if within == 0 {
                    vector = Vector::load(constants.add(lane), 0, per_vector);
                }
                values[lane] = vector.get(within);
            }
        },
    );
    values
}
