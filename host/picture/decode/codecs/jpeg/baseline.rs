//! A JPEG of one scan.
//!
//! The blocks outside the window are passed over without working out their values. That goes on to
//! the scan's end, since nothing else shows that a file lacks a part but has its last marker.

use std::ops::Range;

use super::super::fault::{cut_short, damaged};
use super::bits::BitReader;
use super::huffman::{HuffmanCode, PAIR_BITS, SymbolPair, VALUE_BITS, step};
use super::idct::{Coefficients, Idct, PLACES};
use super::planes::Plane;
use super::scan::Scans;

/// The most blocks that the standard allows in a unit.
const UNIT_BLOCKS: usize = 10;
/// No picture is coded as this many zero bytes, unless they stand for empty blocks.
const HOLE_BYTES: usize = 512;

/// The value of some bits, at the sum of those bits and of their mask.
static VALUES: [i16; 2 << VALUE_BITS] = {
    let (mut values, mut at) = ([0; 2 << VALUE_BITS], 0_usize);
    while at < values.len() {
        let mask = (1 << (at + 1).ilog2()) - 1;
        let bits = at as i16 - mask;
        values[at] = if bits > mask / 2 { bits } else { bits - mask };
        at += 1;
    }
    values
};

/// One of the blocks of each unit.
#[derive(Clone, Copy)]
struct UnitBlock<'a> {
    component: usize,
    sampling: [usize; 2],
    place: [usize; 2],
    dc: &'a HuffmanCode,
    ac: &'a HuffmanCode,
    pairs: &'a [SymbolPair; 1 << PAIR_BITS],
}

pub fn decode(mut scans: Scans, planes: &mut [Plane]) -> Result<(), String> {
    let scan = scans.next_scan()?.ok_or_else(cut_short)?;
    let mut idcts: [Idct; 4] = Default::default();
    for (component, plane) in planes.iter().enumerate() {
        idcts[component] = Idct::new(scans.quantiser(component)?, plane.shape.side);
    }
    let Scans { frame, codes, mut data, .. } = scans;
    let mut blocks = smallvec::SmallVec::<[_; UNIT_BLOCKS]>::new();
    for member in scan.members() {
        let (component, pairs) = (member.component, codes.pairs(member.ac_code));
        let (dc, ac) = (&codes.all[member.dc_code], &codes.all[member.ac_code]);
        let sampling @ [down, across] = frame.components()[component].sampling;
        if blocks.len() + down * across > UNIT_BLOCKS {
            return Err(damaged("its frame header is wrong"));
        }
        let places = (0..down * across).map(|at| [at / across, at % across]);
        blocks.extend(places.map(|place| UnitBlock { component, sampling, place, dc, ac, pairs }));
    }
    let can_show_holes = !blocks.iter().all(|block| block.ac.zeros_are_empty_blocks());
    let [rows, columns] = frame.units();
    for (number, first) in (0..rows * columns).step_by(scan.interval).enumerate() {
        let units = first..first.saturating_add(scan.interval).min(rows * columns);
        let bits = data.interval(number)?;
        let used = with_bit_instructions(
            #[inline(always)]
            || decode_units(bits, units, columns, &blocks, &idcts, planes),
        )?;
        if can_show_holes && used.as_chunks().0.contains(&[0; HOLE_BYTES]) {
            return Err(damaged("a part of it is all zeros, as in an unfinished download"));
        }
    }
    Ok(())
}

#[inline(always)]
fn with_bit_instructions<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    return super::x86::with_bit_instructions(work);
    #[cfg(not(target_arch = "x86_64"))]
    work()
}

/// Decodes the units from one restart to the next, and gives the bytes that they took.
#[inline(always)]
fn decode_units<'a>(
    mut bits: BitReader<'a>,
    units: Range<usize>,
    columns: usize,
    blocks: &[UnitBlock],
    idcts: &[Idct; 4],
    planes: &mut [Plane],
) -> Result<&'a [u8], String> {
    let (mut means, mut values) = ([0_i16; 4], Coefficients::new());
    let (mut row, mut column) = (units.start / columns, units.start % columns);
    for _ in units {
        for block in blocks {
            let UnitBlock { component, sampling, place, .. } = *block;
            let plane = &mut planes[component];
            let at =
                plane.shape.find(row * sampling[0] + place[0], column * sampling[1] + place[1]);
            let change = match at.is_some() && plane.shape.side > 1 {
                true => read_block::<true>(&mut bits, block, &mut values),
                false => read_block::<false>(&mut bits, block, &mut values),
            };
            let Some(change) = change else {
                bits.used().ok_or_else(cut_short)?;
                return Err(damaged("its pixels have a code that means nothing"));
            };
            means[component] = means[component].wrapping_add(change);
            if let Some(at) = at {
                values.set(0, means[component]);
                idcts[component].write(values.block(), plane, at);
                values.block().fill(0);
            }
        }
        column += 1;
        if column == columns {
            (row, column) = (row + 1, 0);
            bits.used().ok_or_else(cut_short)?;
        }
    }
    bits.used().ok_or_else(cut_short)
}

/// Gives the change of the DC coefficient, and if it `KEEPS` them, writes the others over zeros.
#[inline(always)]
fn read_block<const KEEPS: bool>(
    bits: &mut BitReader,
    block: &UnitBlock,
    values: &mut Coefficients,
) -> Option<i16> {
    bits.refill();
    let size = block.dc.read(bits).filter(|&size| size < 16)?;
    let change = bits.take_signed(size.into());
    // The place of the last coefficient so far, in the file's order.
    let mut last = 0_u8;
    loop {
        // A pair takes at most 21 bits, so there are enough for one after the DC, and two after this.
        for is_last in [false, true] {
            let pair = &block.pairs[(bits.window >> (64 - PAIR_BITS)) as usize];
            if KEEPS {
                for at in 0..2 {
                    let mask = usize::from(pair.masks[at]);
                    let raw = bits.window.rotate_left(pair.ends[at].into()) as usize & mask;
                    values.set(
                        PLACES[usize::from(last + pair.steps[at])],
                        VALUES[(raw + mask) % VALUES.len()],
                    );
                }
            }
            if last + pair.steps[1] < 63 {
                last += pair.steps[1];
                bits.skip(pair.ends[1].into());
            } else if pair.ends[0] != 0 {
                // If the first symbol fills the block, the bits of the second are the next block's.
                let count = usize::from(last + pair.steps[0] < 63);
                bits.skip(pair.ends[count].into());
                return Some(change);
            } else {
                std::hint::cold_path();
                bits.refill();
                let symbol = block.ac.read(bits)?;
                let value = bits.take_signed((symbol & 15).into());
                last += step(symbol);
                if KEEPS {
                    values.set(PLACES[usize::from(last)], value);
                }
                if last >= 63 {
                    return Some(change);
                }
                bits.refill();
            }
            if !is_last {
                bits.refill();
            }
        }
    }
}
