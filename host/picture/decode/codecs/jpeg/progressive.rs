//! A JPEG of several scans, each of which adds a component, some frequencies or a bit of them.
//!
//! Only the window's coefficients are kept. Of the others, reading on needs only which are zero.

use std::ops::Range;

use super::super::canvas::Scratch;
use super::super::fault::{cut_short, damaged};
use super::band::{Band, mask_of};
use super::bits::{BitReader, with_bit_instructions};
use super::frame::JpegFrame;
use super::idct::write_block;
use super::planes::{Plane, PlaneShape};
use super::scan::{Codes, JpegScan, Scans};

/// Encoders write about ten. A scan of a few bytes takes as long as the image is large.
const MOST_SCANS: usize = 200;

/// What the scans so far have given of one component.
#[derive(Default)]
struct Spectrum<'a> {
    shape: PlaneShape,
    /// For each block of the whole image, a bit for each coefficient that is not zero.
    set: &'a mut [u64],
    /// How many blocks the whole image has in a row.
    columns: usize,
    /// The first coefficients of each block of the plane, and room to read the last one as if whole.
    values: &'a mut [i16],
    quantiser: Option<[i16; 64]>,
    /// A bit for each coefficient that no scan will add to.
    finished: u64,
}

impl Spectrum<'_> {
    /// The coefficients that make a shrunk block lie in its first half.
    #[inline(always)]
    fn kept(shape: &PlaneShape) -> usize {
        if shape.frequencies() == 8 { 64 } else { 32 }
    }

    /// The lengths that `set` and `values` need.
    fn lens(frame: &JpegFrame, component: usize, shape: &PlaneShape) -> [usize; 2] {
        let ([rows, columns], [down, across]) =
            (frame.units(), frame.components()[component].sampling);
        let held = shape.blocks[0].len() * shape.blocks[1].len();
        [rows * down * columns * across, held * Self::kept(shape) + 64]
    }

    #[inline(always)]
    fn block(&mut self, row: usize, column: usize) -> (&mut u64, &mut [i16]) {
        let kept = Self::kept(&self.shape);
        let values = self.shape.find(row, column).map_or(&mut [][..], |[row, column]| {
            &mut self.values[(row * self.shape.blocks[1].len() + column) * kept..][..kept]
        });
        (&mut self.set[row * self.columns + column], values)
    }
}

pub fn scratch_bytes(frame: &JpegFrame, shapes: impl Iterator<Item = PlaneShape>) -> usize {
    let lens = shapes.enumerate().map(|(at, shape)| Spectrum::lens(frame, at, &shape));
    Scratch::bytes_for(lens.flat_map(|[set, values]| [8 * set, 2 * values]))
}

pub fn decode(mut scans: Scans, scratch: &mut Scratch, planes: &mut [Plane]) -> Result<(), String> {
    let (frame, mut spectra) = (scans.frame, <[Spectrum; 4]>::default());
    let spectra = &mut spectra[..planes.len()];
    for (at, (spectrum, plane)) in spectra.iter_mut().zip(&*planes).enumerate() {
        let [set, values] = Spectrum::lens(frame, at, &plane.shape);
        (spectrum.set, spectrum.values) = (scratch.take(set), scratch.take(values));
        spectrum.set.fill(0);
        spectrum.values.fill(0);
        spectrum.shape = plane.shape.clone();
        spectrum.columns = frame.units()[1] * frame.components()[at].sampling[1];
    }
    let mut count = 0;
    while spectra.iter().any(|spectrum| spectrum.finished != u64::MAX)
        && let Some(scan) = scans.next_scan()?
    {
        count += 1;
        if count > MOST_SCANS {
            return Err(format!("it has more than {MOST_SCANS} scans, which is the limit"));
        }
        for member in scan.members() {
            let spectrum = &mut spectra[member.component];
            spectrum.quantiser.get_or_insert(*scans.quantiser(member.component)?);
            spectrum.finished |= if scan.low_bits == 0 { mask_of(&scan.places) } else { 0 };
        }
        read_scan(&mut scans, &scan, spectra)?;
    }
    for (spectrum, plane) in spectra.iter().zip(planes) {
        let quantiser = spectrum.quantiser.as_ref().ok_or_else(cut_short)?;
        let mut blocks = spectrum.values.array_windows().step_by(Spectrum::kept(&plane.shape));
        for row in 0..plane.shape.blocks[0].len() {
            for (column, block) in (0..plane.shape.blocks[1].len()).zip(&mut blocks) {
                write_block(block, quantiser, plane, [row, column]);
            }
        }
    }
    Ok(())
}

fn read_scan(scans: &mut Scans, scan: &JpegScan, spectra: &mut [Spectrum]) -> Result<(), String> {
    let Scans { frame, codes, data, .. } = scans;
    // A lone component's units are its blocks, without those that only fill the frame's last units.
    let [rows, columns] = match scan.members() {
        [only] => [0, 1].map(|axis| {
            let own = frame.components()[only.component].sampling[axis];
            (frame.size[axis] * own).div_ceil(8 * frame.sampling[axis])
        }),
        _ => frame.units(),
    };
    for (number, first) in (0..rows * columns).step_by(scan.interval).enumerate() {
        let units = first..first.saturating_add(scan.interval).min(rows * columns);
        let mut bits = data.interval(number)?;
        let outcome = match scan.places.start {
            0 => read_units(&mut bits, units, columns, frame, scan, codes, spectra),
            _ => read_band(&mut bits, units, columns, scan, codes, spectra),
        };
        bits.used().ok_or_else(cut_short)?;
        outcome.ok_or_else(|| damaged("its pixels have a code that means nothing"))?;
    }
    Ok(())
}

/// Calls `read` with each unit's row and column, until it fails or the bits have run out.
#[inline(always)]
fn each_unit(
    bits: &mut BitReader,
    units: Range<usize>,
    columns: usize,
    mut read: impl FnMut(&mut BitReader, usize, usize) -> Option<()>,
) -> Option<()> {
    with_bit_instructions(
        bits,
        #[inline(always)]
        |bits| {
            for row in units.start / columns..units.end.div_ceil(columns) {
                let first = row * columns;
                for column in units.start.saturating_sub(first)..columns.min(units.end - first) {
                    read(bits, row, column)?;
                }
                bits.used()?;
            }
            Some(())
        },
    )
}

/// An interval of a scan of AC coefficients, which has one component.
fn read_band(
    bits: &mut BitReader,
    blocks: Range<usize>,
    columns: usize,
    scan: &JpegScan,
    codes: &Codes,
    spectra: &mut [Spectrum],
) -> Option<()> {
    let member = &scan.members()[0];
    let (spectrum, code) = (&mut spectra[member.component], &codes.all[member.ac_code]);
    let mut band =
        Band { code, places: scan.places.clone(), low_bits: scan.low_bits, quiet_blocks: 0 };
    if scan.refines {
        each_unit(
            bits,
            blocks,
            columns,
            #[inline(always)]
            |bits, row, column| {
                let (set, values) = spectrum.block(row, column);
                band.refine(bits, set, values)
            },
        )
    } else {
        each_unit(
            bits,
            blocks,
            columns,
            #[inline(always)]
            |bits, row, column| {
                let (set, values) = spectrum.block(row, column);
                band.begin(bits, set, values)
            },
        )
    }
}

/// An interval of a scan of DC coefficients, or of whole blocks.
fn read_units(
    bits: &mut BitReader,
    units: Range<usize>,
    columns: usize,
    frame: &JpegFrame,
    scan: &JpegScan,
    codes: &Codes,
    spectra: &mut [Spectrum],
) -> Option<()> {
    let mut means = [0_i16; 4];
    each_unit(
        bits,
        units,
        columns,
        #[inline(always)]
        |bits, row, column| {
            for (member, mean) in scan.members().iter().zip(&mut means) {
                let sampling = frame.components()[member.component].sampling;
                let [down, across] = if scan.members().len() == 1 { [1; 2] } else { sampling };
                for row in row * down..(row + 1) * down {
                    for column in column * across..(column + 1) * across {
                        let (set, values) = spectra[member.component].block(row, column);
                        if scan.refines {
                            bits.refill();
                            *mean = bits.take(1) as i16;
                        } else {
                            *mean = mean.wrapping_add(codes.all[member.dc_code].read_change(bits)?);
                        }
                        if let Some(first) = values.first_mut() {
                            *first |= *mean << scan.low_bits;
                        }
                        if scan.places.end > 1 {
                            let code = &codes.all[member.ac_code];
                            Band { code, places: 1..64, low_bits: 0, quiet_blocks: 0 }
                                .begin(bits, set, values)?;
                        }
                    }
                }
            }
            Some(())
        },
    )
}
