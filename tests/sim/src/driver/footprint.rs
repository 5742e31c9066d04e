//! A task's view of memory, which checks each access and notes exactly which bytes it used.

use std::ops::Range;

use super::block::Block;
use super::memory::{Allocation, Memory, Place};
use crate::ptx::{GlobalMemory, Use};

/// The bytes of one allocation that were used in one way.
pub struct Touch {
    pub base: u64,
    pub kind: Use,
    pub ranges: Vec<Range<usize>>,
}

/// A kernel's accesses are many, small and scattered, so it marks them in a bitmap.
struct Marks<'a> {
    allocation: &'a Allocation,
    kind: Use,
    /// One bit a byte.
    words: Vec<u64>,
    /// No word outside this range has a bit set.
    dirty: Range<usize>,
}

pub struct Footprint<'a> {
    memory: &'a Memory,
    device: usize,
    spans: Vec<Touch>,
    marks: Vec<Marks<'a>>,
}

impl<'a> Footprint<'a> {
    pub fn new(memory: &'a Memory, device: usize) -> Self {
        Self { memory, device, spans: Vec::new(), marks: Vec::new() }
    }

    /// Notes a copy's use of a range, and gives its block and its offset there.
    pub fn span(
        &mut self,
        address: u64,
        bytes: usize,
        kind: Use,
    ) -> Result<(&'a Block, usize), String> {
        let allocation = self.find(address, bytes)?;
        let offset = (address - allocation.base) as usize;
        let ranges = Vec::from_iter(Some(offset..offset + bytes));
        self.spans.push(Touch { base: allocation.base, kind, ranges });
        Ok((allocation.block(), offset))
    }

    pub fn into_touches(self) -> Vec<Touch> {
        self.spans.into_iter().chain(self.marks.iter().map(Marks::touch)).collect()
    }

    fn find(&self, address: u64, bytes: usize) -> Result<&'a Allocation, String> {
        self.memory.find(address, bytes).ok_or_else(|| self.memory.explain(address, bytes))
    }

    /// Notes a kernel's access. It is aligned and small, so it falls within one word of the map.
    #[inline]
    fn mark(
        &mut self,
        address: u64,
        bytes: usize,
        kind: Use,
    ) -> Result<(&'a Block, usize), String> {
        let known = |marks: &Marks| marks.kind == kind && marks.allocation.holds(address, bytes);
        let index = match self.marks.iter().position(known) {
            Some(index) => index,
            None => self.start_marks(address, bytes, kind)?,
        };
        let marks = &mut self.marks[index];
        let offset = (address - marks.allocation.base) as usize;
        let word = offset / 64;
        marks.words[word] |= (u64::MAX >> (64 - bytes)) << (offset % 64);
        marks.dirty = marks.dirty.start.min(word)..marks.dirty.end.max(word + 1);
        Ok((marks.allocation.block(), offset))
    }

    #[cold]
    fn start_marks(&mut self, address: u64, bytes: usize, kind: Use) -> Result<usize, String> {
        let allocation = self.find(address, bytes)?;
        if allocation.place == Place::Device && allocation.device != self.device {
            return Err(format!("{address:#x} belongs to device {}", allocation.device));
        }
        let words = vec![0; allocation.bytes.div_ceil(64) as usize];
        let dirty = words.len()..0;
        self.marks.push(Marks { allocation, kind, words, dirty });
        Ok(self.marks.len() - 1)
    }
}

impl GlobalMemory for Footprint<'_> {
    #[inline]
    fn read(&mut self, address: u64, into: &mut [u8], kind: Use) -> Result<(), String> {
        let (block, offset) = self.mark(address, into.len(), kind)?;
        block.read(offset, into);
        Ok(())
    }

    #[inline]
    fn write(&mut self, address: u64, from: &[u8], kind: Use) -> Result<(), String> {
        let (block, offset) = self.mark(address, from.len(), kind)?;
        block.write(offset, from);
        Ok(())
    }
}

impl Marks<'_> {
    fn touch(&self) -> Touch {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for index in self.dirty.clone() {
            let mut word = self.words[index];
            while word != 0 {
                let first = word.trailing_zeros();
                let end = first + (word >> first).trailing_ones();
                word &= u64::MAX.unbounded_shl(end);
                let run = index * 64 + first as usize..index * 64 + end as usize;
                match ranges.last_mut() {
                    Some(last) if last.end == run.start => last.end = run.end,
                    _ => ranges.push(run),
                }
            }
        }
        Touch { base: self.allocation.base, kind: self.kind, ranges }
    }
}
