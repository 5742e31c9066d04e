//! A JPEG of one scan.
//!
//! The blocks outside the window are passed over without working out their values. That goes on to
//! the scan's end, since nothing else shows that a file lacks a part but has its last marker.

use std::ops::Range;

use smallvec::SmallVec;

use super::super::fault::{cut_short, damaged};
use super::bits::{BitReader, with_bit_instructions};
use super::block::{BLOCK_STRIDE, BlockCodes, BlockRoom};
use super::idct::write_block;
use super::planes::Plane;
use super::scan::Scans;
use crate::picture::Area;

/// The most blocks that the standard allows in a unit.
const UNIT_BLOCKS: usize = 10;
/// No picture is coded as this many zero bytes, unless they stand for empty blocks.
const HOLE_BYTES: usize = 512;

/// One of the blocks of each unit.
struct UnitBlock<'a> {
    codes: BlockCodes<'a>,
    component: usize,
    sampling: [usize; 2],
    place: [usize; 2],
}

#[repr(align(64))]
struct UnitValues([i16; UNIT_BLOCKS * BLOCK_STRIDE + size_of::<BlockRoom>() / 2]);

struct UnitReader<'a, 'b> {
    blocks: SmallVec<[UnitBlock<'a>; UNIT_BLOCKS]>,
    quantisers: [[i16; 64]; 4],
    planes: &'a mut [Plane<'b>],
    /// The units of a row, and those of the image that have a block of some plane.
    columns: usize,
    wanted: Area,
    /// Each component's last DC coefficient.
    means: [i16; 4],
    values: UnitValues,
}

pub fn decode(mut scans: Scans, planes: &mut [Plane]) -> Result<(), String> {
    let scan = scans.next_scan()?.ok_or_else(cut_short)?;
    let mut quantisers = [[0; 64]; 4];
    for (component, steps) in quantisers[..planes.len()].iter_mut().enumerate() {
        *steps = *scans.quantiser(component)?;
    }
    let Scans { frame, codes, mut data, .. } = scans;
    let [rows, columns] = frame.units();
    let (mut blocks, mut wanted) = (SmallVec::new(), [rows..0, columns..0]);
    for member in scan.members() {
        let (component, codes) = (member.component, codes.of_blocks(member));
        let sampling @ [down, across] = frame.components()[component].sampling;
        if blocks.len() + down * across > UNIT_BLOCKS {
            return Err(damaged("its frame header is wrong"));
        }
        let shape = &planes[component].shape;
        blocks.extend((0..down * across).map(|at| {
            let place = [at / across, at % across];
            UnitBlock { codes, component, sampling, place }
        }));
        for ((wanted, held), count) in wanted.iter_mut().zip(&shape.blocks).zip(sampling) {
            *wanted =
                wanted.start.min(held.start / count)..wanted.end.max(held.end.div_ceil(count));
        }
    }
    let (means, values) = ([0; 4], UnitValues([0; _]));
    let mut reader = UnitReader { blocks, quantisers, planes, columns, wanted, means, values };
    let can_show_holes = !reader.blocks.iter().all(|it| it.codes.ac.zeros_are_empty_blocks());
    for (number, first) in (0..rows * columns).step_by(scan.interval).enumerate() {
        let units = first..first.saturating_add(scan.interval).min(rows * columns);
        let mut bits = data.interval(number)?;
        let outcome = reader.read_interval(&mut bits, units);
        let used = bits.used().ok_or_else(cut_short)?;
        if can_show_holes && used.as_chunks().0.contains(&[0; HOLE_BYTES]) {
            return Err(damaged("a part of it is all zeros, as in an unfinished download"));
        }
        outcome.ok_or_else(|| damaged("its pixels have a code that means nothing"))?;
    }
    Ok(())
}

impl UnitReader<'_, '_> {
    /// Reads the units from one restart to the next.
    fn read_interval(&mut self, bits: &mut BitReader, mut units: Range<usize>) -> Option<()> {
        self.means = [0; 4];
        while !units.is_empty() {
            let (row, first) = (units.start / self.columns, units.start % self.columns);
            let end = self.columns.min(first + units.len());
            let wanted = if self.wanted[0].contains(&row) { self.wanted[1].clone() } else { 0..0 };
            let wanted = wanted.start.clamp(first, end)..wanted.end.clamp(first, end);
            self.pass(bits, wanted.start - first)?;
            for column in wanted.clone() {
                self.read(bits)?;
                self.write([row, column]);
            }
            self.pass(bits, end - wanted.end)?;
            // A few bytes that claim a huge image must not take long.
            bits.used()?;
            units.start += end - first;
        }
        Some(())
    }

    fn pass(&mut self, bits: &mut BitReader, units: usize) -> Option<()> {
        let (blocks, means) = (&self.blocks[..], &mut self.means);
        with_bit_instructions(
            bits,
            #[inline(always)]
            |bits| {
                for _ in 0..units {
                    for block in blocks {
                        let mean = &mut means[block.component];
                        *mean = mean.wrapping_add(block.codes.pass(bits)?);
                    }
                }
                Some(())
            },
        )
    }

    fn read(&mut self, bits: &mut BitReader) -> Option<()> {
        let (blocks, means, values) = (&self.blocks[..], &mut self.means, &mut self.values.0);
        with_bit_instructions(
            bits,
            #[inline(always)]
            |bits| {
                for (at, block) in blocks.iter().enumerate() {
                    let room: &mut BlockRoom = values[at * BLOCK_STRIDE..].first_chunk_mut()?;
                    room[..64].fill(0);
                    let change = block.codes.read(bits, room)?;
                    room[0] = means[block.component].wrapping_add(change);
                    means[block.component] = room[0];
                }
                Some(())
            },
        )
    }

    /// This follows all of a unit's reading, as a vector that was just written in parts loads slowly.
    fn write(&mut self, unit: [usize; 2]) {
        for (block, room) in self.blocks.iter().zip(self.values.0.as_chunks::<BLOCK_STRIDE>().0) {
            let plane = &mut self.planes[block.component];
            let along = |axis: usize| unit[axis] * block.sampling[axis] + block.place[axis];
            if let Some((at, values)) = plane.shape.find(along(0), along(1)).zip(room.first_chunk())
            {
                write_block(values, &self.quantisers[block.component], plane, at);
            }
        }
    }
}
