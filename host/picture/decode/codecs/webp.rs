//! WebP, through libwebp, which is shown the first frame as a still image.

use std::io::{Cursor, Write};
use std::ops::Range;

use libwebp_sys::{WebPDecodeRGBAInto, WebPDecodeRGBInto};

use super::canvas::{Canvas, Scratch};
use super::fault::{cut_short, damaged, without_last_zeros};

/// This is more than the headers of a still image take.
const WRAPPING_BYTES: usize = 64;
/// This is more than a decoder reads ahead, or an encoder adds as padding.
const SLACK_BYTES: usize = 16;

fn number(bytes: &[u8]) -> usize {
    bytes.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte))
}

/// The names and places of the whole chunks in a part of a file.
fn chunks(file: &[u8], part: Range<usize>) -> impl Iterator<Item = (&[u8], Range<usize>)> {
    let mut at = part.start;
    std::iter::from_fn(move || {
        let (name, len) = file.get(at..at + 8)?.split_at(4);
        let body = at + 8..at + 8 + number(len);
        at = body.end.next_multiple_of(2);
        (body.end <= part.end).then_some((name, body))
    })
}

pub struct Webp {
    pub size: [usize; 2],
    /// The first frame of an animation may cover only a part, and the rest is then black.
    frame_origin: [usize; 2],
    frame_size: [usize; 2],
    is_lossless: bool,
    /// Where the coded colours lie, and a lossy image's coded transparency.
    colours: Range<usize>,
    alpha: Option<Range<usize>>,
}

impl Webp {
    /// Reads the headers, and returns the EXIF block too if there is one.
    pub fn read(file: &[u8]) -> Result<(Self, Option<&[u8]>), String> {
        let all = 12..8 + number(&file[4..8]);
        // An unfinished download may have zeros in place of its last chunks.
        if all.end > file.len() || chunks(file, all.clone()).any(|(name, _)| name == [0; 4]) {
            return Err(cut_short());
        }
        let wrong = || damaged("its header is wrong");
        let find = |part: &Range<usize>, wanted: &[u8]| {
            chunks(file, part.clone()).find(|(name, _)| *name == wanted).map(|(_, body)| body)
        };
        // Two numbers of three bytes, of which the one for columns comes first.
        let pair = |chunk: &Range<usize>, at: usize| {
            let bytes = file[chunk.clone()].get(at..at + 6).ok_or_else(wrong)?;
            Ok::<_, String>([number(&bytes[3..]), number(&bytes[..3])])
        };
        let (frame, frame_origin) = match find(&all, b"ANMF") {
            Some(frame) => (frame.start + 16..frame.end, pair(&frame, 0)?.map(|half| 2 * half)),
            None => (all.clone(), [0; 2]),
        };
        let lossless = find(&frame, b"VP8L");
        let is_lossless = lossless.is_some();
        let colours = lossless.or_else(|| find(&frame, b"VP8 ")).ok_or_else(wrong)?;
        let head = &file[colours.clone()];
        let frame_size = match is_lossless {
            true => head.get(1..5).map(|it| [14, 0].map(|at| (number(it) >> at & 0x3fff) + 1)),
            false => head.get(6..10).map(|it| [16, 0].map(|at| number(it) >> at & 0x3fff)),
        };
        let frame_size = frame_size.filter(|size| !size.contains(&0)).ok_or_else(wrong)?;
        let size = match find(&all, b"VP8X") {
            Some(extended) => pair(&extended, 4)?.map(|last| last + 1),
            None => frame_size,
        };
        let fits = (0..2).all(|axis| frame_origin[axis] + frame_size[axis] <= size[axis]);
        if !fits || frame == all && frame_size != size {
            return Err(wrong());
        }
        let alpha = find(&frame, b"ALPH").filter(|_| !is_lossless);
        let webp = Self { size, frame_origin, frame_size, is_lossless, colours, alpha };
        Ok((webp, find(&all, b"EXIF").map(|block| &file[block])))
    }

    fn channels(&self) -> usize {
        if self.is_lossless || self.alpha.is_some() { 4 } else { 3 }
    }

    fn frame_bytes(&self) -> usize {
        self.frame_size[0] * self.frame_size[1] * self.channels()
    }

    fn still_bytes(&self) -> usize {
        WRAPPING_BYTES + self.colours.len() + self.alpha.as_ref().map_or(0, Range::len)
    }

    pub fn scratch_bytes(&self) -> usize {
        Scratch::bytes_for([self.still_bytes(), self.frame_bytes()])
    }

    /// What libwebp allocates.
    pub fn other_bytes(&self) -> usize {
        let [height, width] = self.frame_size;
        let pixels = height * width;
        // A lossless stream has its pixels, three small images that steer it, and Huffman tables.
        let lossless = |coded: &Range<usize>| 5 * pixels + (64 * coded.len()).min(4 << 20);
        // A lossy one is decoded a line of blocks at a time, but for its transparency.
        let alpha = self.alpha.as_ref().map_or(0, |coded| pixels + lossless(coded));
        (128 << 10) + 128 * width + if self.is_lossless { lossless(&self.colours) } else { alpha }
    }

    pub fn decode(&self, file: &[u8], mut scratch: Scratch, to: &mut Canvas) -> Result<(), String> {
        let (room, frame) = (scratch.take(self.still_bytes()), scratch.take(self.frame_bytes()));
        let mut decode = |colours: &[u8]| {
            let alpha = self.alpha.clone().map(|alpha| &file[alpha]);
            let still = self.wrap(colours, alpha, room);
            self.decode_still(still, frame)
        };
        // Zeros decode like any other bytes, and a plain image may well end in them. But then it needs
        // them all, which those of an unfinished download would only by chance.
        let colours = &file[self.colours.clone()];
        let written = without_last_zeros(colours).len() + SLACK_BYTES;
        let nearly_all = colours.len().saturating_sub(SLACK_BYTES);
        if written < nearly_all && decode(&colours[..nearly_all]).is_ok() {
            decode(&colours[..written]).map_err(|_| cut_short())?;
        } else {
            decode(colours).map_err(damaged)?;
        }
        match self.channels() {
            3 => self.paint::<3>(frame, to),
            _ => self.paint::<4>(frame, to),
        }
        Ok(())
    }

    /// Fills `frame`, line by line.
    #[allow(unsafe_code)]
    fn decode_still(&self, still: &[u8], frame: &mut [u8]) -> Result<(), &'static str> {
        let decode = if self.channels() == 4 { WebPDecodeRGBAInto } else { WebPDecodeRGBInto };
        let (out, stride) = (frame.as_mut_ptr(), (self.frame_size[1] * self.channels()) as i32);
        // SAFETY: each pointer comes with its length, and libwebp refuses an image that does not fit.
        let filled = unsafe { decode(still.as_ptr(), still.len(), out, frame.len(), stride) };
        if filled.is_null() { Err("its pixels are wrongly coded") } else { Ok(()) }
    }

    /// Makes a file of one frame and nothing else.
    fn wrap<'a>(&self, colours: &[u8], alpha: Option<&[u8]>, room: &'a mut [u8]) -> &'a [u8] {
        let [height, width] = self.frame_size.map(|len| (len - 1).to_le_bytes());
        let mut extended = [0; 10];
        extended[0] = if self.channels() == 4 { 0x10 } else { 0 };
        extended[4..7].copy_from_slice(&width[..3]);
        extended[7..].copy_from_slice(&height[..3]);
        let chunks = [
            Some((b"VP8X", &extended[..])),
            alpha.map(|alpha| (b"ALPH", alpha)),
            Some((if self.is_lossless { b"VP8L" } else { b"VP8 " }, colours)),
        ];
        let mut still = Cursor::new(&mut *room);
        let mut push = |bytes: &[u8]| still.write_all(bytes).expect("the room was made for it");
        push(b"RIFF\0\0\0\0WEBP");
        for (name, body) in chunks.into_iter().flatten() {
            let (len, padding) = ((body.len() as u32).to_le_bytes(), &[0][..body.len() % 2]);
            [name, &len, body, padding].into_iter().for_each(&mut push);
        }
        let len = still.position() as usize;
        room[4..8].copy_from_slice(&(len as u32 - 8).to_le_bytes());
        &room[..len]
    }

    fn paint<const CHANNELS: usize>(&self, frame: &[u8], canvas: &mut Canvas) {
        let ([top, left], [height, width]) = (self.frame_origin, self.frame_size);
        let [rows, columns] = canvas.window.area.clone();
        let covered = columns.start.max(left)..columns.end.min(left + width);
        let mut alpha = u8::MAX;
        for row in rows {
            canvas.paint_row(row, |line| {
                let meets_frame = (top..top + height).contains(&row) && !covered.is_empty();
                if !meets_frame || covered != columns {
                    line.fill([0; 3]);
                    alpha = 0;
                }
                if meets_frame {
                    let first = (row - top) * width + covered.start - left;
                    let stored = &frame.as_chunks::<CHANNELS>().0[first..][..covered.len()];
                    for (to, from) in line[covered.start - columns.start..].iter_mut().zip(stored) {
                        *to = [from[0], from[1], from[2]];
                        alpha &= from.get(3).unwrap_or(&u8::MAX);
                    }
                }
            });
        }
        canvas.met_transparency = alpha != u8::MAX;
    }
}
