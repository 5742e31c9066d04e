//! Planes to RGB, with libjpeg's way of stretching subsampled components.

use std::ops::Range;

use super::super::canvas::{Canvas, Rgb, Scratch, StoredWindow};
use super::frame::Colours;
use super::planes::Plane;
use crate::system::vectorised;

/// A line is worked on in whole vectors, so buffers have this many elements to spare.
const SPARE: usize = 64;

pub fn scratch_bytes(window: &StoredWindow) -> usize {
    let len = window.size()[1] + SPARE;
    Scratch::bytes_for([len, len, len, len, 2 * len])
}

pub fn paint(colours: Colours, planes: &[Plane], scratch: &mut Scratch, canvas: &mut Canvas) {
    let [rows, columns] = canvas.window.area.clone();
    let mut buffers: [&mut [u8]; 4] = std::array::from_fn(|_| scratch.take(columns.len() + SPARE));
    let sums = scratch.take(columns.len() + SPARE);
    for row in rows {
        let mut lines: [&[u8]; 4] = [&[]; 4];
        for ((line, plane), buffer) in lines.iter_mut().zip(planes).zip(&mut buffers) {
            *line = &stretched(plane, row, &columns, sums, buffer)[..columns.len()];
        }
        canvas.paint_row(row, |to| convert(colours, lines, to));
    }
}

/// A component's samples for these columns of a row of the window, and perhaps some more.
fn stretched<'a>(
    plane: &'a Plane,
    row: usize,
    columns: &Range<usize>,
    sums: &mut [u16],
    buffer: &'a mut [u8],
) -> &'a [u8] {
    let ([down, across], [height, width]) = (plane.shape.stretch, plane.shape.size);
    let left = plane.shape.origin()[1];
    let near = plane.row(row / down);
    let far = || match down {
        2 if row.is_multiple_of(2) => plane.row((row / 2).saturating_sub(1)),
        2 => plane.row((row / 2 + 1).min(height - 1)),
        _ => near,
    };
    match [down, across] {
        [1, 1] => &near[columns.start - left..],
        [2, 1] => {
            let (from, bias) = (columns.start - left, 1 + row as u16 % 2);
            for ((to, &near), &far) in buffer.iter_mut().zip(&near[from..]).zip(&far()[from..]) {
                *to = ((3 * u16::from(near) + u16::from(far) + bias) >> 2) as u8;
            }
            buffer
        }
        [1 | 2, 2] if width > 2 => {
            // The sums are of the samples under the columns, and of one more on each side. At the
            // image's edge, that is the last one again.
            let under = columns.start / 2..columns.end.div_ceil(2);
            let there = under.start.saturating_sub(1)..(under.end + 1).min(width);
            let (first, held) =
                (usize::from(under.start == 0), there.start - left..there.end - left);
            weigh(&near[held.clone()], &far()[held], &mut sums[first..]);
            sums[0] = sums[first];
            sums[first + there.len()] = sums[first + there.len() - 1];
            let len = under.len().next_multiple_of(16);
            let biases = if down == 2 { [8, 7] } else { [4, 8] };
            double(&sums[..len + 2], biases, &mut buffer[..2 * len]);
            &buffer[columns.start % 2..]
        }
        _ => {
            for (to, column) in buffer.iter_mut().zip(columns.clone()) {
                *to = near[column / across - left];
            }
            buffer
        }
    }
}

fn weigh(near: &[u8], far: &[u8], sums: &mut [u16]) {
    vectorised(
        #[inline(always)]
        || {
            for ((sum, &near), &far) in sums.iter_mut().zip(near).zip(far) {
                *sum = 3 * u16::from(near) + u16::from(far);
            }
        },
    );
}

/// Makes two samples of each sum but the outer two, each a quarter of the way to a neighbour.
fn double(sums: &[u16], [even, odd]: [u16; 2], to: &mut [u8]) {
    vectorised(
        #[inline(always)]
        || {
            let triples = sums.iter().zip(&sums[1..]).zip(&sums[2..]);
            for (to, ((&before, &here), &after)) in to.as_chunks_mut().0.iter_mut().zip(triples) {
                // Past the line's end the sums are whatever was there, and may overflow.
                let blend = |other: u16, bias| {
                    (here.wrapping_mul(3).wrapping_add(other).wrapping_add(bias) >> 4) & 0xff
                };
                *to = (blend(before, even) | blend(after, odd) << 8).to_le_bytes();
            }
        },
    );
}

fn convert(colours: Colours, [first, second, third, black]: [&[u8]; 4], to: &mut [Rgb]) {
    // Pillow takes four components to be inverted, as Adobe writes them.
    let inked = |inks: [u8; 3], light: u8| {
        inks.map(|ink| {
            let product = u16::from(ink) * u16::from(light) + 128;
            light - ((product + (product >> 8)) >> 8) as u8
        })
    };
    #[cfg(target_arch = "x86_64")]
    if match colours {
        Colours::YCbCr => super::x86::convert([first, second, third], FACTORS, to),
        Colours::Grey => super::x86::convert([first; 3], [0; 4], to),
        _ => false,
    } {
        return;
    }
    vectorised(
        #[inline(always)]
        || {
            let triples = first.iter().zip(second).zip(third).map(|((&a, &b), &c)| [a, b, c]);
            let to = to.iter_mut();
            match colours {
                Colours::Grey => to.zip(first).for_each(|(to, &grey)| *to = [grey; 3]),
                Colours::YCbCr => to.zip(triples).for_each(|(to, from)| *to = rgb(from)),
                Colours::Rgb => to.zip(triples).for_each(|(to, from)| *to = from),
                Colours::Cmyk | Colours::Ycck => {
                    for ((to, from), &light) in to.zip(triples).zip(black) {
                        let inks =
                            if colours == Colours::Ycck { rgb(from) } else { from.map(|it| !it) };
                        *to = inked(inks, light);
                    }
                }
            }
        },
    );
}

/// Cr in red, Cb and Cr in green, and Cb in blue, times 2^14.
const FACTORS: [i16; 4] = [22970, -5638, -11700, 29032];

/// All in 16 bits, of which six are a fraction, so that a vector holds many pixels.
#[inline(always)]
fn rgb([luma, blue, red]: [u8; 3]) -> [u8; 3] {
    let part = |chroma: u8, factor: usize| {
        ((i32::from((i16::from(chroma) - 128) << 8) * i32::from(FACTORS[factor])) >> 16) as i16
    };
    let luma = (i16::from(luma) << 6) + 32;
    let sums = [luma + part(red, 0), luma + part(blue, 1) + part(red, 2), luma + part(blue, 3)];
    sums.map(|sum| (sum >> 6).clamp(0, 255) as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_follow_the_formula_with_any_instructions() {
        let mut random = fastrand::Rng::with_seed(1);
        for len in [1, 15, 16, 17, 1000] {
            let lines: [Vec<u8>; 4] =
                std::array::from_fn(|_| (0..len).map(|_| random.u8(..)).collect());
            let mut pixels = vec![[0; 3]; len];
            convert(Colours::YCbCr, lines.each_ref().map(Vec::as_slice), &mut pixels);
            for (at, pixel) in pixels.into_iter().enumerate() {
                let stored = [0, 1, 2].map(|line| lines[line][at]);
                assert_eq!(pixel, rgb(stored));
                let [luma, blue, red] = stored.map(|value| f64::from(value) - 128.0);
                let parts = [1.402 * red, -0.344136 * blue - 0.714136 * red, 1.772 * blue];
                for (found, part) in pixel.into_iter().zip(parts) {
                    assert!(
                        (f64::from(found) - (luma + 128.0 + part).clamp(0.0, 255.0)).abs() < 0.55
                    );
                }
            }
        }
    }
}
