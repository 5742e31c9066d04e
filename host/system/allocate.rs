//! Allocations whose size a user decides, so that a refusal is an error and does not abort.

use std::cell::RefCell;

use bytemuck::Zeroable;

use super::memory::process_room;
use crate::text::size;
use crate::{Error, Result};

/// Memory is taken when it is first written.
pub fn zeros<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| refused(len.saturating_mul(size_of::<T>())))
}

/// An empty list with room for `len` items.
pub fn room_for<T>(len: usize) -> Result<Vec<T>> {
    let mut list = Vec::new();
    list.try_reserve_exact(len).map_err(|_| refused(len.saturating_mul(size_of::<T>())))?;
    Ok(list)
}

/// Does what `to_vec` does, but fails where that would abort for lack of memory.
pub fn copy_of<T: Copy>(items: &[T]) -> Result<Vec<T>> {
    let mut list = room_for(items.len())?;
    list.extend_from_slice(items);
    Ok(list)
}

/// Lends `len` bytes that the thread keeps, so that the steady state allocates nothing.
pub fn with_scratch<T>(len: usize, work: impl FnOnce(&mut [u8]) -> T) -> T {
    thread_local!(static SPARE: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) });
    let mut bytes = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
    bytes.resize(bytes.len().max(len), 0);
    let outcome = work(&mut bytes[..len]);
    SPARE.with_borrow_mut(|spare| spare.push(bytes));
    outcome
}

/// The error for memory that a batch needs, on its way or in the end.
pub fn refused(bytes: usize) -> Error {
    let limit = process_room()
        .map(|(room, limit)| format!(", where {limit} leaves {}", size(room)))
        .unwrap_or_default();
    Error::Memory(format!(
        "cannot allocate {} for a batch{limit}; lower batch_size or prefetch, or keep fewer batches",
        size(bytes as u64)
    ))
}
