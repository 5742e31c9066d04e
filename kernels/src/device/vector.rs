//! Loads and stores of several elements in one instruction.

/// Up to 16 bytes, held in registers.
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
pub struct Vector([u32; 4]);

impl Vector {
    /// Loads group number `group` of an array whose groups are `len` elements long.
    ///
    /// # Safety
    /// The group is readable, `array` is 16-byte aligned, and a group has 2, 4, 8 or 16 bytes.
    #[inline(always)]
    pub unsafe fn load<T>(array: *const T, group: u32, len: usize) -> Self {
        let mut vector = Self::default();
        // SAFETY: by the contract, the group is readable and aligned to its own size.
        unsafe { transfer(array.add(group as usize * len), (&raw mut vector).cast(), len) };
        vector
    }

    /// Stores the first `len` elements as group number `group`.
    ///
    /// # Safety
    /// As for [`Self::load`], with a writable group.
    #[inline(always)]
    pub unsafe fn store<T>(self, array: *mut T, group: u32, len: usize) {
        // SAFETY: by the contract, the group is writable and aligned to its own size.
        unsafe { transfer((&raw const self).cast(), array.add(group as usize * len), len) };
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
            2 => to.cast::<u16>().write(from.cast::<u16>().read()),
            4 => to.cast::<u32>().write(from.cast::<u32>().read()),
            8 => to.cast::<u64>().write(from.cast::<u64>().read()),
            _ => to.cast::<Vector>().write(from.cast::<Vector>().read()),
        }
    }
}
