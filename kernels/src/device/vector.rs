//! Loads and stores of several elements in one instruction.

use core::arch::asm;

/// Up to 16 bytes, held in registers.
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
pub struct Vector([u32; 4]);

impl Vector {
    /// Loads group number `group` of an array whose groups are `len` elements long.
    ///
    /// # Safety
    /// The group is in global memory that the kernel does not write. It has 1, 2, 4, 8 or 16 bytes,
    /// and is aligned to that size.
    #[inline(always)]
    pub unsafe fn load<T>(array: *const T, group: usize, len: usize) -> Self {
        let mut vector = Self::default();
        // SAFETY: the contract.
        unsafe {
            let from = array.add(group * len);
            if len * size_of::<T>() < size_of::<Self>() {
                transfer(from, (&raw mut vector).cast(), len);
            } else {
                // Left to itself, LLVM splits the load to suit how the lanes are used.
                let [a, b, c, d] = &mut vector.0;
                asm!(
                    "{{ .reg .b64 p; cvta.to.global.u64 p, {}; ld.global.nc.v4.b32 {{{}, {}, {}, {}}}, [p]; }}",
                    in(reg64) from, out(reg32) *a, out(reg32) *b, out(reg32) *c, out(reg32) *d,
                    options(readonly, nostack),
                );
            }
        }
        vector
    }

    /// Stores the first `len` elements as group number `group`.
    ///
    /// # Safety
    /// As for [`Self::load`], with a group that only this thread uses.
    #[inline(always)]
    pub unsafe fn store<T>(self, array: *mut T, group: usize, len: usize) {
        // SAFETY: the contract.
        unsafe {
            let to = array.add(group * len);
            if len * size_of::<T>() < size_of::<Self>() {
                transfer((&raw const self).cast(), to, len);
            } else {
                let [a, b, c, d] = self.0;
                asm!(
                    "{{ .reg .b64 p; cvta.to.global.u64 p, {}; st.global.v4.b32 [p], {{{}, {}, {}, {}}}; }}",
                    in(reg64) to, in(reg32) a, in(reg32) b, in(reg32) c, in(reg32) d,
                    options(nostack),
                );
            }
        }
    }

    /// # Safety
    /// Element `index` lies within 16 bytes, and every bit pattern is a `T`.
    #[inline(always)]
    pub unsafe fn get<T>(&self, index: usize) -> T {
        // SAFETY: the contract.
        unsafe { (&raw const *self).cast::<T>().add(index).read() }
    }

    /// # Safety
    /// Element `index` lies within 16 bytes, and `T` has no padding.
    #[inline(always)]
    pub unsafe fn set<T>(&mut self, index: usize, value: T) {
        // SAFETY: the contract.
        unsafe { (&raw mut *self).cast::<T>().add(index).write(value) }
    }
}

/// Copies `len` elements as one word.
#[inline(always)]
unsafe fn transfer<T>(from: *const T, to: *mut T, len: usize) {
    // SAFETY: the callers pass pointers that are valid for, and aligned to, this many bytes.
    unsafe {
        match len * size_of::<T>() {
            1 => to.cast::<u8>().write(from.cast::<u8>().read()),
            2 => to.cast::<u16>().write(from.cast::<u16>().read()),
            4 => to.cast::<u32>().write(from.cast::<u32>().read()),
            _ => to.cast::<u64>().write(from.cast::<u64>().read()),
        }
    }
}

/// Calls `each` for every lane below `len`, which is at most 8, with no loop: an array that is
/// indexed in a loop would live on the stack.
#[inline(always)]
pub fn lanes(len: usize, mut each: impl FnMut(usize)) {
    macro_rules! unrolled {
        ($($lane:literal)*) => {$(
            if $lane < len {
                each($lane);
            }
        )*};
    }
    unrolled!(0 1 2 3 4 5 6 7);
}
