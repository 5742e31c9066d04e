//! The host's side of a slot: memory that stored rows are gathered into, and copied from.

use std::sync::Arc;

use cust::sys::CUdeviceptr;
use gpufeed_kernels::augment::{BLEND_BYTES, RowChoices};
use gpufeed_kernels::task::{ListHead, TABLE_UNIT};

use super::context::{Context, Current, call};
use super::memory::PinnedMemory;
use super::stream::StreamRef;
use crate::Result;
use crate::device::{ListRows, Rows, copy_rows};
use crate::transform::{Operation, Portion, SlotPlace};

pub enum HostMemory {
    Pinned(PinnedMemory),
    /// Only a benchmark's baseline copies from ordinary memory.
    Pageable(Vec<u8>),
}

impl HostMemory {
    pub fn new(context: &Arc<Context>, bytes: usize, is_pageable: bool) -> Result<Self> {
        match is_pageable {
            true => crate::system::zeros(bytes).map(Self::Pageable),
            false => PinnedMemory::new(context, bytes).map(Self::Pinned),
        }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Pinned(memory) => memory.bytes_mut(),
            Self::Pageable(memory) => memory,
        }
    }

    /// Puts some of a part's rows in their place, with what the kernels need beside them.
    pub fn gather(&mut self, part: &Portion, place: SlotPlace, rows: Rows) -> Result<()> {
        let (stored, extras) = self.bytes_mut().split_at_mut(place.placements as usize);
        let row_bytes = part.sent_bytes();
        let bytes = &mut stored[place.rows as usize + rows.first * row_bytes..];
        copy_rows(rows.from.field(rows.from.row_bytes() - row_bytes, row_bytes), bytes, row_bytes);
        if let Some(mix) = part.mix().filter(|_| rows.first == 0 && rows.from.len() > 0) {
            put(extras, 0, mix.draw(rows.key(0)));
        }
        if let Operation::Image(image, _) = &part.first().operation {
            for index in 0..rows.from.len() {
                let (row, key) = (rows.first + index, rows.key(index));
                let placement = image.placement(key);
                match &image.augment {
                    Some(augment) => {
                        let choices = augment.odds.draw(key);
                        put(&mut extras[BLEND_BYTES..], row, RowChoices { placement, choices });
                    }
                    None => put(extras, row, placement),
                }
            }
        }
        part.check(rows.from.iter(), rows.numbers)
    }

    /// Puts a ragged column's arrays at `end`, and their head at `head`. Says where they end.
    pub fn spread(&mut self, head: usize, rows: &ListRows, mut end: usize) -> usize {
        let bytes = self.bytes_mut();
        let mut append = |array: &[u8]| {
            let start = end;
            bytes[start..][..array.len()].copy_from_slice(array);
            end += array.len().next_multiple_of(TABLE_UNIT);
            ((start - head) / TABLE_UNIT) as u32
        };
        let [starts, firsts, bounds] =
            [&rows.starts, &rows.firsts, &rows.bounds].map(|it| append(bytemuck::cast_slice(it)));
        let (items, width, bound_count) =
            (append(&rows.items), rows.width(), rows.bounds.len() as u32);
        let own = ListHead { starts, firsts, bounds, items, width, bound_count, unused: [0; 2] };
        put(&mut bytes[head..], 0, own);
        end
    }

    /// Queues a copy of the first `len` bytes.
    ///
    /// # Safety
    /// As for [`PinnedMemory::upload`].
    pub unsafe fn upload(
        &mut self,
        current: &Current,
        len: usize,
        target: CUdeviceptr,
        stream: StreamRef,
    ) -> Result<()> {
        assert!(len <= self.bytes_mut().len());
        // SAFETY: the caller's contract.
        unsafe {
            match self {
                Self::Pinned(memory) => memory.upload(current, 0, len, target, stream),
                Self::Pageable(memory) => {
                    call!(cuMemcpyHtoDAsync_v2(target, memory.as_ptr().cast(), len, stream.raw()))
                }
            }
        }
    }
}

/// Sets item `index` of an array of one of the kernels' records, none of which has padding.
fn put<T: Copy>(array: &mut [u8], index: usize, record: T) {
    let place = &mut array[index * size_of::<T>()..][..size_of::<T>()];
    // SAFETY: the place has the record's size, and all of a record's bytes are initialised.
    unsafe { place.as_mut_ptr().cast::<T>().write_unaligned(record) };
}
