use std::ops::Range;

use fastrand::Rng;
use half::f16;

use super::vectors::{Baseline, VectorWork};
use super::*;

/// An image as plain numbers: rows, columns and then channels.
struct Original {
    size: [usize; 2],
    channels: usize,
    dtype: DType,
    values: Vec<f64>,
}

impl Original {
    fn random(rng: &mut Rng, size: [usize; 2], channels: usize, dtype: DType) -> Self {
        let value = |_| match dtype {
            DType::U8 => f64::from([0, 255, rng.u8(..)][rng.usize(..3)]),
            DType::U16 => f64::from(rng.u16(..)),
            _ => f64::from(rng.i16(-2048..2048)),
        };
        Self {
            size,
            channels,
            dtype,
            values: (0..size[0] * size[1] * channels).map(value).collect(),
        }
    }

    fn at(&self, y: usize, x: usize, channel: usize) -> f64 {
        self.values[(y * self.size[1] + x) * self.channels + channel]
    }

    /// Resizes from a source that has only `area`, unaligned. `gap` follows each interleaved pixel.
    fn resized(
        &self,
        area: &[Range<usize>; 2],
        gap: Option<usize>,
        shrink: usize,
        scalings: &[Scaling; 2],
    ) -> Vec<f64> {
        let ([rows, columns], channels) = (area.clone().map(|range| range.len()), self.channels);
        let strides = match gap {
            Some(gap) => [1, columns * (channels + gap), channels + gap],
            None => [rows * columns, columns, 1],
        };
        let place = |y, x, channel| channel * strides[0] + y * strides[1] + x * strides[2];
        let size = self.dtype.size();
        let mut bytes = vec![0xff; 1 + (place(rows - 1, columns - 1, channels - 1) + 1) * size];
        for (y, x, channel) in places(rows, columns, channels) {
            let value = self.at(area[0].start + y, area[1].start + x, channel);
            let bits = match self.dtype {
                DType::F16 => f16::from_f64(value).to_bits().into(),
                DType::F32 => (value as f32).to_bits(),
                _ => value as i32 as u32,
            };
            bytes[1 + place(y, x, channel) * size..][..size]
                .copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        let origin = area.clone().map(|range| range.start * shrink);
        let from = Pixels {
            bytes: &bytes[1..],
            dtype: self.dtype,
            channels,
            strides,
            size: [rows, columns],
            origin,
            shrink,
        };

        let [rows, columns] = scalings.each_ref().map(|scaling| scaling.part.len());
        let size = if self.dtype == DType::U8 { 1 } else { 4 };
        let (mut resampler, mut out) =
            (Resampler::default(), vec![7; 1 + rows * columns * channels * size]);
        // Any layout may become either.
        let channels_last = (area[0].len() + gap.unwrap_or(0)).is_multiple_of(2);
        resampler.resize(&from, scalings, channels_last, &mut out[1..]);
        assert!(resampler.kept() <= Resampler::memory(scalings, channels));
        let strides = if channels_last {
            [1, columns * channels, channels]
        } else {
            [rows * columns, columns, 1]
        };
        let value = |(y, x, channel)| {
            let bytes =
                &out[1 + (channel * strides[0] + y * strides[1] + x * strides[2]) * size..][..size];
            bytes.try_into().map_or(bytes[0].into(), |bytes| f32::from_le_bytes(bytes).into())
        };
        places(rows, columns, channels).map(value).collect()
    }

    fn exact(&self, scalings: &[Scaling; 2]) -> Vec<f64> {
        let [rows, columns] = scalings.each_ref().map(weights);
        let value = |(y, x, channel): (usize, usize, usize)| {
            let line = |y| {
                columns[x].iter().map(|&(x, weight)| weight * self.at(y, x, channel)).sum::<f64>()
            };
            rows[y].iter().map(|&(y, weight)| weight * line(y)).sum()
        };
        places(rows.len(), columns.len(), self.channels).map(value).collect()
    }
}

fn places(
    rows: usize,
    columns: usize,
    channels: usize,
) -> impl Iterator<Item = (usize, usize, usize)> {
    (0..rows).flat_map(move |y| {
        (0..columns).flat_map(move |x| (0..channels).map(move |channel| (y, x, channel)))
    })
}

/// The definition: the positions and weights of each wanted position.
fn weights(scaling: &Scaling) -> Vec<Vec<(usize, f64)>> {
    let ratio = scaling.from.len() as f64 / scaling.len as f64;
    let reach = if scaling.antialias { ratio.max(1.0) } else { 1.0 };
    let of = |resized: usize| {
        let middle = scaling.from.start as f64 + (resized as f64 + 0.5) * ratio;
        let all = scaling.from.clone().map(|at| (at, reach - (at as f64 + 0.5 - middle).abs()));
        let near: Vec<_> = all.filter(|&(_, weight)| weight > 1e-9).collect();
        let sum: f64 = near.iter().map(|(_, weight)| weight).sum();
        near.into_iter().map(|(at, weight)| (at, weight / sum)).collect()
    };
    scaling.part.clone().map(of).collect()
}

fn within(rng: &mut Rng, len: usize) -> Range<usize> {
    let start = rng.usize(..len);
    if rng.bool() { 0..len } else { start..rng.usize(start + 1..=len) }
}

/// Mostly small, and now and then long along one axis.
fn case(seed: u64) -> (Original, [Scaling; 2]) {
    let mut rng = Rng::with_seed(seed);
    let most = [[70, 70], [3, 700], [700, 3], [4, 4]][rng.usize(..4)];
    let size = most.map(|most| rng.usize(1..=most));
    let dtypes = [DType::U8, DType::U8, DType::U8, DType::U16, DType::I16, DType::F16, DType::F32];
    let (channels, dtype) = ([1, 2, 3, 3, 4, 5, 8][rng.usize(..7)], dtypes[rng.usize(..7)]);
    let antialias = rng.u8(..4) > 0;
    let scalings = size.map(|size| {
        let len = [rng.usize(1..5), rng.usize(1..80)][rng.usize(..2)];
        Scaling { from: within(&mut rng, size), len, part: within(&mut rng, len), antialias }
    });
    (Original::random(&mut rng, size, channels, dtype), scalings)
}

#[test]
fn results_are_within_rounding_of_the_definition() {
    for seed in 0..400 {
        let (image, scalings) = case(seed);
        let found = image.resized(&image.size.map(|len| 0..len), Some(0), 1, &scalings);
        // Levels are rounded after each axis.
        let limit = if image.dtype == DType::U8 { 1.1 } else { 0.1 };
        for (found, exact) in found.iter().zip(image.exact(&scalings)) {
            assert!((found - exact).abs() < limit, "seed {seed}: {found} for {exact}");
        }
    }
}

#[test]
fn needs_names_just_the_positions_that_have_weight() {
    for scaling in (0..400).flat_map(|seed| case(seed).1) {
        let weights = weights(&scaling);
        let (first, last) = (weights[0][0].0, weights.last().unwrap().last().unwrap().0);
        assert_eq!(scaling.needs(), first..last + 1, "{scaling:?}");
    }
}

#[test]
fn no_bit_depends_on_the_layout_the_area_held_or_the_part_wanted() {
    for seed in 0..400 {
        let (image, scalings) = case(seed);
        let shrink = [1, 1, 2, 8][seed as usize % 4];
        // The edges of a shrunk image's box fall within its pixels.
        let scalings = scalings.map(|Scaling { from, len, part, antialias }| {
            let from = from.start * shrink + shrink / 2..from.end * shrink - shrink / 4;
            let len = if shrink > 1 { len.min(from.len() / shrink) } else { len };
            let part = part.start.min(len.max(1) - 1)..part.end.min(len.max(1));
            Scaling { from, len: len.max(1), part, antialias: antialias || shrink > 1 }
        });
        let whole = scalings.clone().map(|scaling| Scaling { part: 0..scaling.len, ..scaling });
        let all = image.resized(&image.size.map(|len| 0..len), Some(0), shrink, &whole);
        let [rows, columns] = scalings.each_ref().map(|scaling| scaling.part.clone());
        let expected: Vec<_> = places(rows.len(), columns.len(), image.channels)
            .map(|(y, x, channel)| {
                all[((rows.start + y) * whole[1].len + columns.start + x) * image.channels
                    + channel]
            })
            .collect();
        let needed = scalings
            .each_ref()
            .map(Scaling::needs)
            .map(|needs| needs.start / shrink..needs.end.div_ceil(shrink));
        for gap in [None, Some(0), Some(1)] {
            assert_eq!(image.resized(&needed, gap, shrink, &scalings), expected, "seed {seed}");
        }
    }
}

#[test]
fn no_bit_depends_on_the_vector_instructions() {
    fn check<B: Blend>(is_fixed: bool) {
        let mut rng = Rng::with_seed(1);
        // These make no NaN of any type.
        let bytes: Vec<u8> = (0..90 * 210 * B::STORED_BYTES).map(|_| rng.u8(..120)).collect();
        let (dtype, strides, size) = (DType::U8, [1, 210, 3], [90, 70]);
        let from =
            Pixels { bytes: &bytes, dtype, channels: 3, strides, size, origin: [0; 2], shrink: 1 };
        let Resampler { mut filters, mut workspace } = Resampler::default();
        for (filter, size) in filters.iter_mut().zip([90, 70]) {
            let scaling = Scaling { from: 0..size, len: 37, part: 0..37, antialias: true };
            filter.set(&Ruler::new(&scaling, 0, 1), size, is_fixed);
        }
        let [mut best, mut plain] = [0, 1].map(|fill| vec![fill; 37 * 37 * 3 * B::RESULT_BYTES]);
        with_vectors(workspace.bands::<B>(from, &filters, true, &mut best));
        workspace.bands::<B>(from, &filters, true, &mut plain).run(Baseline);
        assert_eq!(best, plain);
    }
    check::<FixedPoint>(true);
    check::<Floats<F16>>(false);
}

#[test]
fn a_plain_image_keeps_its_level_and_an_unchanged_size_its_pixels() {
    for (level, width) in [0, 1, 127, 254, 255]
        .into_iter()
        .flat_map(|level| [3, 100, 320, 321, 5000].map(|width| (level, width)))
    {
        let values = vec![f64::from(level); 2 * width];
        let image = Original { size: [2, width], channels: 1, dtype: DType::U8, values };
        let scalings =
            image.size.map(|len| Scaling { from: 0..len, len: 5, part: 0..5, antialias: true });
        assert_eq!(image.resized(&[0..2, 0..width], None, 1, &scalings), [f64::from(level); 25]);
    }
    for dtype in [DType::U8, DType::F32] {
        let image = Original::random(&mut Rng::with_seed(0), [40, 50], 3, dtype);
        let scalings =
            image.size.map(|len| Scaling { from: 0..len, len, part: 0..len, antialias: true });
        assert_eq!(image.resized(&[0..40, 0..50], Some(0), 1, &scalings), image.values);
    }
}

#[test]
fn a_shrunk_source_gives_the_box_of_the_full_size() {
    let wave = |y: f64, x: f64| 128.0 + 60.0 * (y / 23.0).sin() + 60.0 * (x / 19.0).cos();
    let sampled = |shrink: usize| {
        let (size, at) = (256 / shrink, |at: usize| (at as f64 + 0.5) * shrink as f64);
        let values = places(size, size, 1).map(|(y, x, _)| wave(at(y), at(x))).collect();
        Original { size: [size; 2], channels: 1, dtype: DType::F32, values }
    };
    let scalings =
        [13..250, 3..201].map(|from| Scaling { from, len: 20, part: 0..20, antialias: true });
    let exact = sampled(1).exact(&scalings);
    for shrink in [2, 4] {
        let found =
            sampled(shrink).resized(&[0..256 / shrink, 0..256 / shrink], None, shrink, &scalings);
        let mean = found.iter().zip(&exact).map(|(a, b)| (a - b).abs()).sum::<f64>() / 400.0;
        // A box that is off by one pixel of the full size differs by more than 1.5.
        assert!(mean < 0.3, "{mean} at 1/{shrink}");
    }
}

#[test]
fn a_box_may_have_its_edges_within_pixels() {
    // Averaging keeps a slope as it is, if the pixels beyond the box count.
    let bytes: Vec<u8> = places(30, 30, 1).map(|(y, x, _)| (4 * (y + x)) as u8).collect();
    let (dtype, strides) = (DType::U8, [1, 30, 1]);
    let from = Pixels {
        bytes: &bytes,
        dtype,
        channels: 1,
        strides,
        size: [30; 2],
        origin: [0; 2],
        shrink: 1,
    };
    let mut out = [0; 20];
    Resampler::default().resize_box(&from, [5.25..21.25, 7.5..10.0], [4, 5], &mut out);
    assert!(places(4, 5, 1).map(|(y, x, _)| (27 + 16 * y + 29 + 2 * x) as u8).eq(out), "{out:?}");
}
