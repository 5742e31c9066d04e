//! The walker for all that is made of a ragged column: flat or padded items, masks and packs.
//!
//! How much there is to make differs from batch to batch, so a thread loops over elements.

use core::arch::asm;

use cuda_std::kernel;

use super::holes;
use super::vector::{self, Vector};
use super::work::{Work, at};
use crate::task::{Laid, ListHead, Made, Spreading, TABLE_UNIT};

struct Spreader {
    work: Work,
    task: Spreading,
    head: ListHead,
}

#[kernel]
pub unsafe fn lists() {
    // SAFETY: the host gives this walker a `Spreading`, and a head whose arrays describe the batch.
    // The target has room for the longest batch, whose elements can be counted in 31 bits.
    unsafe {
        let (work, task) = Work::begin::<Spreading>();
        let spreader = Spreader { head: vector::load(work.source), work, task };
        let (count, mut element) = (spreader.count(), spreader.work.thread);
        while element < count {
            let target = at(spreader.work.target, element, task.delivered_bytes);
            holes::store(target, [spreader.make(element); 4], 1);
            element += task.threads;
        }
    }
}

impl Spreader {
    #[inline(always)]
    fn makes(&self, made: Made) -> bool {
        self.task.made == made as u32
    }

    #[inline(always)]
    fn is_laid(&self, laid: Laid) -> bool {
        self.task.laid == laid as u32
    }

    /// The elements to deliver.
    #[inline(always)]
    fn count(&self) -> u32 {
        if self.makes(Made::Starts) {
            return self.work.rows;
        }
        if self.makes(Made::Bounds) {
            return self.head.bound_count;
        }
        let rows = if self.is_laid(Laid::Flat) { 1 } else { self.work.rows };
        rows * self.head.width * self.task.item_len.get()
    }

    #[inline(always)]
    fn array(&self, offset: u32) -> u64 {
        at(self.work.source, offset, TABLE_UNIT as u32)
    }

    /// # Safety
    /// The head's array at `offset` has this word.
    #[inline(always)]
    unsafe fn word(&self, offset: u32, index: u32) -> u32 {
        // SAFETY: the contract.
        unsafe { Vector::load(at(self.array(offset), index, 4), 4) }.0[0]
    }

    /// The place in its document of the batch's place `place`, which is in this row of packs.
    #[inline(always)]
    unsafe fn position(&self, row: u32, place: u32) -> u32 {
        let ListHead { firsts, bounds, .. } = self.head;
        // SAFETY: a row has at least one bound, and its first is the row's first place.
        unsafe {
            let (mut low, mut high) = (self.word(firsts, row), self.word(firsts, row + 1));
            while high - low > 1 {
                let middle = (low + high) / 2;
                let is_reached = self.word(bounds, middle) <= place;
                (low, high) = if is_reached { (middle, high) } else { (low, middle) };
            }
            place - self.word(bounds, low)
        }
    }

    /// # Safety
    /// `element` is below the count.
    #[inline(always)]
    unsafe fn make(&self, element: u32) -> u64 {
        let Self { work, task, head } = self;
        let fill = u64::from(task.fill[0]) | u64::from(task.fill[1]) << 32;
        // SAFETY: the contract. An item is read only if its row has it.
        unsafe {
            if self.makes(Made::Starts) {
                return self.word(head.starts, element).into();
            }
            if self.makes(Made::Bounds) {
                return self.word(head.bounds, element).into();
            }
            let (place, within) = task.item_len.div_rem(element);
            let mut item = place;
            if !self.is_laid(Laid::Flat) {
                let row: u32;
                // Rust's `/` would add a panic path. A padded batch has a width of at least 1.
                asm!(
                    "div.u32 {}, {}, {};",
                    out(reg32) row, in(reg32) place, in(reg32) head.width,
                    options(pure, nomem, nostack),
                );
                if self.makes(Made::Positions) {
                    return self.position(row, place).into();
                }
                let start = self.word(head.starts, row);
                let len = self.word(head.starts, row + 1) - start;
                let skipped = if self.is_laid(Laid::Late) { head.width - len } else { 0 };
                let own = (place - row * head.width).wrapping_sub(skipped);
                if self.makes(Made::Mask) {
                    return if own < len { fill } else { 0 };
                }
                if own >= len || self.makes(Made::Labels) && self.position(row, place) == 0 {
                    return fill;
                }
                item = start + own;
            }
            let index = item * task.item_len.get() + within;
            let stored = holes::load(at(self.array(head.items), index, task.stored_bytes));
            work.constants(task.entries, within, 0);
            holes::deliver(holes::read(stored), 0, 0)
        }
    }
}
