//! What sound files give.

use std::path::Path;

use gpufeed::internal::{Decoder, Header, Wanted};
use zune_jpeg::JpegDecoder;

use crate::*;

pub fn assert_like_pillow(folder: &Path) {
    for (name, file) in variants(folder) {
        let image = decode(&file, all_of).unwrap_or_else(|error| panic!("{name}: {error}"));
        let (mean, most) = image.distance(&Image::from_ppm(folder.join(format!("{name}.ppm"))));
        // Pillow smooths the blocks of a progressive file that never gets its last scans.
        let (usual, worst) = if name.contains("unfinished") { (0.6, 8) } else { (0.1, 3) };
        let is_close =
            if name.ends_with(".jpg") { mean < usual && most <= worst } else { most == 0 };
        assert!(is_close, "{name} is off by {mean} on average, and by up to {most}");
    }
}

pub fn assert_parts_fit(folder: &Path, rounds: usize) {
    // One decoder does it all, so anything that it took from an earlier image would show.
    let (mut decoder, mut random) = (Decoder::default(), fastrand::Rng::with_seed(1));
    for (name, file) in variants(folder) {
        let header = Header::read(&file, true).unwrap();
        for reduction in [1.0, 8.0] {
            let mut decode = |area: &Area| {
                let wanted = Wanted { area: area.clone(), reduction };
                let pixels = decoder.decode(&file, &header, &wanted).unwrap();
                let cells =
                    area.clone().map(|it| it.start / pixels.shrink..it.end.div_ceil(pixels.shrink));
                assert_eq!(pixels.origin, cells.clone().map(|it| it.start * pixels.shrink));
                (Image { size: pixels.size, bytes: pixels.bytes.into() }, cells)
            };
            let (whole, _) = decode(&all_of(header.size()));
            for _ in 0..rounds {
                let area = random_area(header.size(), &mut random);
                let (part, cells) = decode(&area);
                assert!(part == whole.part(&cells), "{name}: {area:?}, reduced by {reduction}");
            }
        }
    }
}

#[test]
fn every_kind_of_file_gives_pillows_pixels() {
    assert_like_pillow(&fixtures());
}

#[test]
fn an_area_has_the_pixels_that_it_has_in_the_whole() {
    assert_parts_fit(&fixtures(), 20);
}

#[test]
fn our_own_decoding_agrees_with_the_crates() {
    for name in ["baseline-444", "baseline-grey", "rgb", "progressive-444", "progressive-grey"] {
        let file = fixture(&format!("{name}.jpg"));
        let ours = decode(&file, all_of).unwrap();
        let bytes = JpegDecoder::new(std::io::Cursor::new(&file)).decode().unwrap();
        let (mean, most) = ours.distance(&Image { size: ours.size, bytes });
        assert!(mean < 0.3 && most <= 4, "{name} is off by {mean}, and by up to {most}");
    }
}

#[test]
fn a_shrunk_pixel_is_near_the_mean_of_those_that_it_stands_for() {
    let mut decoder = Decoder::default();
    for name in
        ["baseline-420", "baseline-cmyk", "sampled-2x1", "sampled-1x2", "sampled-4x2", "turned-5"]
    {
        let file = fixture(&format!("{name}.jpg"));
        let (header, full) = (Header::read(&file, true).unwrap(), decode(&file, all_of).unwrap());
        for (reduction, shrink) in [(2.0, 1), (8.0, 2)] {
            let wanted = Wanted { area: [0..16, 0..16], reduction };
            let pixels = decoder.decode(&file, &header, &wanted).unwrap();
            assert_eq!((pixels.shrink, pixels.size), (shrink, [16 / shrink; 2]));
            let mean = |at: usize| {
                let place = [at / 3 / pixels.size[1], at / 3 % pixels.size[1]];
                let cell = full.part(&place.map(|at| at * shrink..(at + 1) * shrink)).bytes;
                let sum: usize = cell[at % 3..].iter().step_by(3).map(|&it| usize::from(it)).sum();
                (sum / (shrink * shrink)) as u8
            };
            let means =
                Image { size: pixels.size, bytes: (0..pixels.bytes.len()).map(mean).collect() };
            let (gap, _) = means.distance(&Image { size: pixels.size, bytes: pixels.bytes.into() });
            // The picture is small and busy. One of another place would be off by 50.
            assert!(gap < 12.0, "{name} is off by {gap} when shrunk by {shrink}");
        }
    }
}

#[test]
fn a_mirrored_image_is_not_shrunk_out_of_place() {
    let (file, mut decoder) = (fixture("turned-3.jpg"), Decoder::default());
    let wanted = Wanted { area: [0..19, 0..35], reduction: 100.0 };
    for (is_upright, shrink) in [(false, 2), (true, 1)] {
        let header = Header::read(&file, is_upright).unwrap();
        assert_eq!(decoder.decode(&file, &header, &wanted).unwrap().shrink, shrink);
    }
}

#[test]
fn an_image_is_turned_only_on_request() {
    for name in ["turned-6.jpg", "turned-late.png", "lossy-turned.webp"] {
        let headers = [false, true].map(|upright| Header::read(&fixture(name), upright).unwrap());
        assert_eq!(headers.each_ref().map(Header::size), [[19, 35], [35, 19]]);
        assert!(headers.iter().all(Header::is_tagged_as_turned));
    }
}

#[test]
fn transparency_is_noticed() {
    let mut decoder = Decoder::default();
    let clear = ["rgba.png", "palette.png", "lossy-alpha.webp", "lossless-alpha.webp"];
    let opaque = ["rgb.png", "baseline-420.jpg", "lossy.webp", "lossless.webp"];
    for (name, is_clear) in clear.into_iter().zip(opaque).flat_map(|(a, b)| [(a, true), (b, false)])
    {
        let file = fixture(name);
        let header = Header::read(&file, false).unwrap();
        let wanted = Wanted { area: all_of(header.size()), reduction: 1.0 };
        decoder.decode(&file, &header, &wanted).unwrap();
        assert_eq!(decoder.met_transparency(), is_clear, "{name}");
    }
}
