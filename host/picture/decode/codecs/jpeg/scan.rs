//! The scans of a file, with the tables that are in force for each.

use std::ops::Range;

use bytemuck::Zeroable;

use super::super::canvas::Scratch;
use super::super::fault::{cut_short, damaged};
use super::bits::{BitReader, PADDING};
use super::block::BlockCodes;
use super::frame::{CodingProcess, JpegFrame};
use super::huffman::{HuffmanCode, standard_code};
use super::markers::{self, Markers, halves, number};
use super::pairs::BlockTables;

/// The first of the four codes for AC coefficients, which follow the four for DC.
const AC: usize = 4;

#[derive(Clone, Copy, Zeroable)]
pub struct Codes {
    pub all: [HuffmanCode; 8],
    /// The lookup tables of each of the four codes for AC coefficients.
    tables: [BlockTables; 4],
    has_tables: [bool; 8],
}

impl Codes {
    pub fn of_blocks(&self, member: &ScanMember) -> BlockCodes<'_> {
        let (dc, ac) = (&self.all[member.dc_code], &self.all[member.ac_code]);
        BlockCodes { dc, ac, tables: &self.tables[member.ac_code - AC] }
    }

    fn define(&mut self, code: usize, counts: &[u8; 16], symbols: &[u8]) -> Option<()> {
        if !self.all[code].is(counts, symbols) {
            self.all[code] = HuffmanCode::new(counts, symbols)?;
            self.has_tables[code] = false;
        }
        Some(())
    }
}

/// The Huffman codes of the last file, which the next one often has too.
#[derive(Default)]
pub struct JpegTables(Option<Box<Codes>>);

impl JpegTables {
    /// The memory that this takes, with room for a standard code's symbols or an error's message.
    pub const BYTES: usize = size_of::<Codes>() + 1024;

    pub fn bytes(&self) -> usize {
        self.0.as_ref().map_or(0, |_| size_of::<Codes>())
    }
}

/// A component's part in a scan.
#[derive(Clone, Copy, Default)]
pub struct ScanMember {
    pub component: usize,
    pub dc_code: usize,
    pub ac_code: usize,
}

pub struct JpegScan {
    members: [ScanMember; 4],
    count: usize,
    /// The units from one restart to the next.
    pub interval: usize,
    /// The coefficients that it has of each block, in the file's order. Not empty.
    pub places: Range<usize>,
    /// Whether it adds one bit to those that earlier scans gave.
    pub refines: bool,
    /// The bits that it leaves to later ones.
    pub low_bits: u8,
}

impl JpegScan {
    pub fn members(&self) -> &[ScanMember] {
        &self.members[..self.count]
    }
}

pub struct Scans<'a> {
    pub frame: &'a JpegFrame,
    pub codes: &'a mut Codes,
    pub data: ScanData<'a>,
    /// Which codes this file has defined.
    is_defined: [bool; 8],
    /// Each table's steps are in the order that a block's coefficients have in the file.
    quantisers: [Option<[i16; 64]>; 4],
    interval: usize,
}

impl<'a> Scans<'a> {
    pub fn scratch_bytes(file_bytes: usize) -> usize {
        Scratch::bytes_for([file_bytes + PADDING])
    }

    pub fn new(
        file: &'a [u8],
        frame: &'a JpegFrame,
        tables: &'a mut JpegTables,
        scratch: &mut Scratch<'a>,
    ) -> Self {
        let codes = tables.0.get_or_insert_with(bytemuck::zeroed_box);
        let data =
            ScanData { markers: Markers::new(file), room: scratch.take(file.len() + PADDING) };
        Self { frame, codes, data, is_defined: [false; 8], quantisers: [None; 4], interval: 0 }
    }

    /// Reads on to the start of a scan's data. It gives `None` at the image's end.
    pub fn next_scan(&mut self) -> Result<Option<JpegScan>, String> {
        let wrong = |what: &str| damaged(format_args!("its {what} is wrong"));
        loop {
            match self.data.markers.next().ok_or_else(cut_short)? {
                (markers::HUFFMAN_TABLES, body) => {
                    self.read_codes(body).ok_or_else(|| wrong("Huffman table"))?;
                }
                (markers::QUANTISERS, body) => {
                    self.read_quantisers(body).ok_or_else(|| wrong("quantisation table"))?;
                }
                (markers::RESTART_INTERVAL, body @ [_, _]) => self.interval = number(body),
                (markers::START_OF_SCAN, body) => {
                    return self.read_scan(body).map(Some).ok_or_else(|| wrong("scan header"));
                }
                (markers::END_OF_IMAGE, _) => return Ok(None),
                _ => {}
            }
        }
    }

    pub fn quantiser(&self, component: usize) -> Result<&[i16; 64], String> {
        let table = &self.quantisers[self.frame.components()[component].quantiser];
        table.as_ref().ok_or_else(|| damaged("it lacks a quantisation table"))
    }

    fn read_codes(&mut self, mut body: &[u8]) -> Option<()> {
        while let Some(([name, counts @ ..], rest)) = body.split_first_chunk::<17>() {
            let [class @ ..2, slot @ ..4] = halves(*name) else { return None };
            let symbols;
            (symbols, body) = rest.split_at_checked(counts.iter().map(|&it| it as usize).sum())?;
            self.codes.define(class * AC + slot, counts, symbols)?;
            self.is_defined[class * AC + slot] = true;
        }
        Some(())
    }

    fn read_quantisers(&mut self, mut body: &[u8]) -> Option<()> {
        while let Some((&name, rest)) = body.split_first() {
            let steps;
            let [precision, slot] = halves(name);
            let width = if precision == 0 { 1 } else { 2 };
            (steps, body) = rest.split_at_checked(64 * width)?;
            let step = |at| number(&steps[at * width..][..width]) as i16;
            *self.quantisers.get_mut(slot)? = Some(std::array::from_fn(step));
        }
        Some(())
    }

    fn read_scan(&mut self, body: &[u8]) -> Option<JpegScan> {
        let [count @ 1..=4, ref listed @ .., first, last, bits] = *body else { return None };
        let count = Some(usize::from(count)).filter(|count| listed.len() == 2 * count)?;
        // Other scans have whole blocks, whatever these fields say.
        let is_progressive = self.frame.process == CodingProcess::Progressive;
        let [first, last, bits] = if is_progressive { [first, last, bits] } else { [0, 63, 0] };
        let (places, refines, low_bits) =
            (first.into()..usize::from(last) + 1, bits > 15, bits & 15);
        let is_band = if first == 0 { last == 0 } else { count == 1 && first <= last && last < 64 };
        if is_progressive && (!is_band || low_bits > 13) {
            return None;
        }
        let (mut members, mut is_taken) = ([ScanMember::default(); 4], [false; 4]);
        for (member, &[id, codes]) in members.iter_mut().zip(listed.as_chunks().0) {
            // Some writers give all components one id, and mean them in their order.
            let mut components = self.frame.components().iter().zip(is_taken);
            let component = components.position(|(it, is_taken)| it.id == id && !is_taken)?;
            is_taken[component] = true;
            let [dc @ ..4, ac @ ..4] = halves(codes) else { return None };
            *member = ScanMember { component, dc_code: dc, ac_code: AC + ac };
            if first == 0 && !refines {
                self.prepare(dc)?;
            }
            if last > 0 {
                self.prepare(AC + ac)?;
            }
        }
        let interval = if self.interval == 0 { usize::MAX } else { self.interval };
        Some(JpegScan { members, count, interval, places, refines, low_bits })
    }

    fn prepare(&mut self, code: usize) -> Option<()> {
        if !self.is_defined[code] {
            let slot @ ..2 = code % AC else { return None };
            let (counts, symbols) = standard_code(code >= AC, slot == 1);
            self.codes.define(code, &counts, &symbols)?;
            self.is_defined[code] = true;
        }
        let Codes { all, tables, has_tables } = &mut *self.codes;
        if code >= AC && self.frame.process == CodingProcess::Baseline && !has_tables[code] {
            tables[code - AC].fill(&all[code]);
            has_tables[code] = true;
        }
        Some(())
    }
}

/// The rest of a file, and room for the bits of its next restart interval.
pub struct ScanData<'a> {
    markers: Markers<'a>,
    room: &'a mut [u8],
}

impl ScanData<'_> {
    /// The bits of a scan's interval with this number, which must be the next one.
    pub fn interval(&mut self, number: usize) -> Result<BitReader<'_>, String> {
        if let Some(before) = number.checked_sub(1) {
            let restart = [0xff, markers::FIRST_RESTART + (before % 8) as u8];
            let rest = self.markers.rest;
            self.markers.rest = rest.strip_prefix(&restart).ok_or_else(|| match rest {
                [_, markers::FIRST_RESTART..markers::START_OF_IMAGE, ..] => {
                    damaged("a part of its middle is missing")
                }
                _ => cut_short(),
            })?;
        }
        Ok(BitReader::unstuff(&mut self.markers.rest, self.room))
    }
}
