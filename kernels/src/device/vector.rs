//! Loads and stores of several elements in one instruction.
//!
//! They are assembly because LLVM, left to itself, splits an access to suit how its lanes are used.

use core::arch::asm;

/// Up to 16 bytes, held in registers.
#[derive(Clone, Copy, Default)]
pub struct Vector(pub [u32; 4]);

impl Vector {
    /// # Safety
    /// `bytes` is 2, 4, 8 or 16. They are in global memory that the kernel does not write, aligned
    /// to their size.
    #[inline(always)]
    pub unsafe fn load(address: u64, bytes: usize) -> Self {
        let mut words = [0; 4];
        let [a, b, c, d] = &mut words;
        // SAFETY: the contract.
        unsafe {
            match bytes {
                2 => asm!(
                    "ld.global.nc.u16 {}, [{}];",
                    out(reg32) *a, in(reg64) address, options(readonly, nostack),
                ),
                4 => asm!(
                    "ld.global.nc.b32 {}, [{}];",
                    out(reg32) *a, in(reg64) address, options(readonly, nostack),
                ),
                8 => asm!(
                    "ld.global.nc.v2.b32 {{{}, {}}}, [{}];",
                    out(reg32) *a, out(reg32) *b, in(reg64) address, options(readonly, nostack),
                ),
                _ => asm!(
                    "ld.global.nc.v4.b32 {{{}, {}, {}, {}}}, [{}];",
                    out(reg32) *a, out(reg32) *b, out(reg32) *c, out(reg32) *d, in(reg64) address,
                    options(readonly, nostack),
                ),
            }
        }
        Self(words)
    }

    /// # Safety
    /// `bytes` is 1, 2, 4, 8 or 16. They are in global memory that only this thread uses, aligned
    /// to their size.
    #[inline(always)]
    pub unsafe fn store(self, address: u64, bytes: usize) {
        let [a, b, c, d] = self.0;
        // SAFETY: the contract.
        unsafe {
            match bytes {
                1 => {
                    asm!("st.global.b8 [{}], {};", in(reg64) address, in(reg32) a, options(nostack))
                }
                2 => {
                    asm!("st.global.b16 [{}], {};", in(reg64) address, in(reg32) a, options(nostack))
                }
                4 => {
                    asm!("st.global.b32 [{}], {};", in(reg64) address, in(reg32) a, options(nostack))
                }
                8 => asm!(
                    "st.global.v2.b32 [{}], {{{}, {}}};",
                    in(reg64) address, in(reg32) a, in(reg32) b, options(nostack),
                ),
                _ => asm!(
                    "st.global.v4.b32 [{}], {{{}, {}, {}, {}}};",
                    in(reg64) address, in(reg32) a, in(reg32) b, in(reg32) c, in(reg32) d,
                    options(nostack),
                ),
            }
        }
    }

    /// Stores only the first `bytes`, which are fewer than 16 and a multiple of `size`.
    ///
    /// # Safety
    /// As for [`Self::store`] of a length above `bytes`, except that only those need exist.
    #[inline(always)]
    pub unsafe fn store_start(mut self, mut address: u64, bytes: u32, size: usize) {
        lanes(
            4,
            #[inline(always)]
            |halvings| {
                let piece = 8 >> halvings;
                if piece >= size && bytes & piece as u32 != 0 {
                    // SAFETY: the pieces get shorter, so each is aligned.
                    unsafe { self.store(address, piece) };
                    address += piece as u64;
                    self.0[0] = self.get(1, piece) as u32;
                    self.0[1] = self.0[3];
                }
            },
        );
    }

    /// The bits of element `lane`, where each has `size` bytes.
    #[inline(always)]
    pub fn get(self, lane: usize, size: usize) -> u64 {
        let word = (lane * size / 4) & 3;
        match size {
            8 => u64::from(self.0[word]) | u64::from(self.0[word | 1]) << 32,
            _ => u64::from(self.0[word] >> (lane * size % 4 * 8) & u32::MAX >> (32 - 8 * size)),
        }
    }

    /// Sets element `lane`, which was 0, to the low `size` bytes of `bits`.
    #[inline(always)]
    pub fn set(&mut self, lane: usize, size: usize, bits: u64) {
        let word = (lane * size / 4) & 3;
        match size {
            8 => (self.0[word], self.0[word | 1]) = (bits as u32, (bits >> 32) as u32),
            _ => {
                self.0[word] |= (bits as u32 & u32::MAX >> (32 - 8 * size)) << (lane * size % 4 * 8)
            }
        }
    }
}

/// Loads a `T` of up to four whole vectors.
///
/// # Safety
/// As for [`Vector::load`] of each, and they hold a `T`.
#[inline(always)]
pub unsafe fn load<T>(address: u64) -> T {
    const { assert!(size_of::<T>() <= 64 && align_of::<T>() == 16) };
    let mut words = [[0_u32; 4]; 4];
    lanes(
        size_of::<T>() / 16,
        #[inline(always)]
        // SAFETY: the contract.
        |lane| words[lane % 4] = unsafe { Vector::load(address + 16 * lane as u64, 16) }.0,
    );
    // SAFETY: the contract.
    unsafe { core::mem::transmute_copy(&words) }
}

/// Calls `each` for every lane below `len`, which is at most 16, with no loop: an array that is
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
    unrolled!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
}

/// [`lanes`] as a `for` loop, with the attribute that has its body inlined.
macro_rules! unroll {
    (for $lane:ident in 0..$len:tt $body:block) => {
        $crate::device::vector::lanes(
            $len,
            #[inline(always)]
            |$lane| $body,
        )
    };
}
pub(super) use unroll;
