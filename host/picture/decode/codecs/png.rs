//! PNG, through the `png` crate, which is shown only the chunks that make the pixels.

use std::io::{Cursor, Write};
use std::ops::Range;

use ::png::{DecodeOptions, DecodingError, Limits, Transformations};

use super::canvas::{Canvas, Scratch};
use super::fault::{cut_short, damaged, without_last_zeros};

const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
const END: &[u8] = b"\0\0\0\0IEND\xae\x42\x60\x82";
/// The most that a palette, or its transparency, takes.
const PALETTE_BYTES: usize = 3 * 256;
/// The first row and column of each pass, and the steps to its next ones.
type Passes = &'static [([usize; 2], [usize; 2])];
const ONE_PASS: Passes = &[([0, 0], [1, 1])];
const ADAM7: Passes = &[
    ([0, 0], [8, 8]),
    ([0, 4], [8, 8]),
    ([4, 0], [8, 4]),
    ([0, 2], [4, 4]),
    ([2, 0], [4, 2]),
    ([0, 1], [2, 2]),
    ([1, 0], [2, 1]),
];

struct PngChunk<'a> {
    name: &'a [u8],
    /// As much as the file has.
    body: &'a [u8],
    /// What the checksum covers, and the checksum, unless the file ends first.
    checked: Option<(&'a [u8], u32)>,
}

fn chunks(file: &[u8]) -> impl Iterator<Item = PngChunk<'_>> {
    let mut rest = file.get(SIGNATURE.len()..).unwrap_or_default();
    let chunks = std::iter::from_fn(move || {
        let (len, named) = rest.split_first_chunk()?;
        let name = named.get(..4).filter(|name| name.iter().all(u8::is_ascii_alphanumeric))?;
        let (covered, after) = named.split_at(named.len().min(4 + number(len)));
        rest = after.get(4..).unwrap_or_default();
        let checked = after.first_chunk().map(|sum| (covered, u32::from_be_bytes(*sum)));
        Some(PngChunk { name, body: &covered[4..], checked })
    });
    chunks.scan(false, |has_ended, chunk| {
        (!std::mem::replace(has_ended, chunk.name == b"IEND")).then_some(chunk)
    })
}

fn number(bytes: &[u8; 4]) -> usize {
    u32::from_be_bytes(*bytes) as usize
}

pub struct Png {
    pub size: [usize; 2],
    pub keeps_high_bytes: bool,
    bits: u8,
    is_grey: bool,
    passes: Passes,
    file_bytes: usize,
}

impl Png {
    /// Reads the headers, and returns the EXIF block too if there is one.
    pub fn read(file: &[u8]) -> Result<(Self, Option<&[u8]>), String> {
        if !file.starts_with(SIGNATURE) && file.len() >= SIGNATURE.len() {
            return Err(damaged("its line endings were changed, as if it were text"));
        }
        let first = chunks(file).next().ok_or_else(cut_short)?;
        if first.name == b"CgBI" {
            return Err("it is Apple's own variant of PNG, which is not read".into());
        }
        let (covered, sum) = first.checked.ok_or_else(cut_short)?;
        let is_sound = first.name == b"IHDR" && crc32fast::hash(covered) == sum;
        let (true, ([width, height, [bits, colour, ..]], &[interlace])) =
            (is_sound, first.body.as_chunks::<4>())
        else {
            return Err(damaged("its header is wrong"));
        };
        let png = Self {
            size: [number(height), number(width)],
            keeps_high_bytes: false,
            bits: *bits,
            is_grey: *colour == 0,
            passes: if interlace == 0 { ONE_PASS } else { ADAM7 },
            file_bytes: file.len(),
        };
        Ok((png, chunks(file).find(|chunk| chunk.name == b"eXIf").map(|chunk| chunk.body)))
    }

    pub fn has_16_bits(&self) -> bool {
        self.bits == 16
    }

    /// The most that a decoded row can take, which is with four channels.
    fn row_bytes(&self) -> usize {
        self.size[1] * if self.has_16_bits() { 8 } else { 4 }
    }

    fn copy_bytes(&self) -> usize {
        self.file_bytes + 4 + END.len()
    }

    pub fn scratch_bytes(&self) -> usize {
        Scratch::bytes_for([self.copy_bytes(), self.row_bytes()])
    }

    /// What the crate allocates: tables, and a vector of several inflated rows that grows by doubling.
    pub fn other_bytes(&self) -> usize {
        (768 << 10) + 3 * self.size[0].min(7) * self.row_bytes()
    }

    pub fn decode(&self, file: &[u8], mut scratch: Scratch, to: &mut Canvas) -> Result<(), String> {
        let has_end = chunks(file).any(|chunk| chunk.name == b"IEND");
        let file = if has_end { file } else { without_last_zeros(file) };
        let (copy, sums_agree) = copy_essentials(file, scratch.take(self.copy_bytes()))?;
        let explain = |error: DecodingError| if has_end { damaged(error) } else { cut_short() };

        let mut options = DecodeOptions::default();
        options.set_ignore_crc(true);
        options.set_ignore_adler32(sums_agree);
        let mut decoder = ::png::Decoder::new_with_options(Cursor::new(copy), options);
        decoder.set_limits(Limits { bytes: usize::MAX });
        decoder.set_transformations(Transformations::EXPAND);
        let mut reader = decoder.read_info().map_err(explain)?;
        let channels = reader.output_color_type().0.samples();

        // In a file that shows no sign of harm, the rows below the window need not be looked at.
        let may_stop = has_end && sums_agree && self.passes == ONE_PASS;
        let height = if may_stop { to.window.area[0].end } else { self.size[0] };
        let line = scratch.take(self.row_bytes());
        for &([top, left], [down, across]) in self.passes {
            for row in (top..height).step_by(down).filter(|_| left < self.size[1]) {
                reader.read_row(line).map_err(explain)?.ok_or_else(cut_short)?;
                if to.window.area[0].contains(&row) {
                    self.paint(line, channels, (row, left, across), to);
                }
            }
        }
        // Some writers get the chunks' sums wrong, so the sum of the inflated bytes decides.
        if !sums_agree {
            reader.read_row(line).map_err(explain)?;
        }
        Ok(())
    }

    fn paint(&self, line: &[u8], channels: usize, place: (usize, usize, usize), to: &mut Canvas) {
        let clips = self.is_grey && !self.keeps_high_bytes;
        let grey = |high, low| if clips { [255, low][usize::from(high == 0)] } else { high };
        match (channels, self.has_16_bits()) {
            (1, false) => spread(line, place, to, |[v]| [v, v, v, 255]),
            (2, false) => spread(line, place, to, |[v, a]| [v, v, v, a]),
            (3, false) => spread(line, place, to, |[r, g, b]| [r, g, b, 255]),
            (_, false) => spread(line, place, to, |pixel| pixel),
            (1, true) => {
                spread(line, place, to, |[h, l]| [grey(h, l), grey(h, l), grey(h, l), 255])
            }
            (2, true) => {
                spread(line, place, to, |[h, l, a, _]| [grey(h, l), grey(h, l), grey(h, l), a]);
            }
            (3, true) => spread(line, place, to, |[r, _, g, _, b, _]| [r, g, b, 255]),
            (_, true) => spread(line, place, to, |[r, _, g, _, b, _, a, _]| [r, g, b, a]),
        }
    }
}

/// Paints a line whose pixels belong in `row`, at `left` and then at every `across`th column.
fn spread<const BYTES: usize>(
    line: &[u8],
    (row, left, across): (usize, usize, usize),
    canvas: &mut Canvas,
    with_alpha: impl Fn([u8; BYTES]) -> [u8; 4],
) {
    let Range { start, end } = canvas.window.area[1];
    let [first, last] = [start, end].map(|column| column.saturating_sub(left).div_ceil(across));
    let mut alpha = u8::MAX;
    let pixels = line.as_chunks().0[first..last].iter().map(|&stored| with_alpha(stored));
    let pixels = pixels.map(|[red, green, blue, opacity]| {
        alpha &= opacity;
        [red, green, blue]
    });
    if across == 1 {
        canvas.paint_row(row, |to| to.iter_mut().zip(pixels).for_each(|(to, pixel)| *to = pixel));
    } else {
        pixels.zip(first..).for_each(|(pixel, at)| canvas.paint(row, left + at * across, pixel));
    }
    canvas.met_transparency |= alpha != u8::MAX;
}

/// Makes a complete file without metadata and later frames, which could only cost memory or fail.
/// Also tells whether the checksums of the pixels' chunks are right.
fn copy_essentials<'a>(file: &[u8], room: &'a mut [u8]) -> Result<(&'a [u8], bool), String> {
    let (mut copy, mut sums_agree) = (Cursor::new(room), true);
    let mut push = |bytes: &[u8]| copy.write_all(bytes).expect("the room is larger than the file");
    push(SIGNATURE);
    for PngChunk { name, body, checked } in chunks(file) {
        let is_small = body.len() <= PALETTE_BYTES;
        if name == b"IDAT" || is_small && matches!(name, b"IHDR" | b"PLTE" | b"tRNS") {
            let is_right = checked.is_none_or(|(covered, sum)| crc32fast::hash(covered) == sum);
            if !is_right && name == b"PLTE" {
                return Err(damaged("its palette does not match its checksum"));
            }
            sums_agree &= is_right;
            let len = (body.len() as u32).to_be_bytes();
            [&len, name, body, &[0; 4]].into_iter().for_each(&mut push);
        }
    }
    push(END);
    let len = copy.position() as usize;
    Ok((&copy.into_inner()[..len], sums_agree))
}
