//! Real photos, beside Pillow itself. `.ci/run` installs the tools, and runs these with `--ignored`.

use std::process::Command;

use gpufeed::internal::{Decoder, Header, Resampler, Scaling, Wanted};
use tempfile::TempDir;

use crate::*;

/// Runs a script of this folder with a new folder to fill, and the photos.
fn run(script: &str) -> TempDir {
    let tool =
        |name| std::env::var(name).unwrap_or_else(|_| panic!("set {name}, as .ci/tools does"));
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/pictures").join(script);
    let (folder, photos) =
        (TempDir::new().unwrap(), Path::new(&tool("GPUFEED_CORPUS")).join("photos"));
    let mut python = Command::new(tool("GPUFEED_PYTHON"));
    let output = python.arg(script).arg(folder.path()).arg(photos).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    folder
}

#[test]
#[ignore = "needs Pillow, cjpeg and photos: set GPUFEED_PYTHON, GPUFEED_CJPEG and GPUFEED_CORPUS"]
fn a_photo_in_every_kind_of_file_does_as_the_fixtures_do() {
    let folder = run("variants.py");
    pixels::assert_like_pillow(folder.path());
    pixels::assert_parts_fit(folder.path(), 1);
    memory::assert_bounds_hold(folder.path());
    damage::assert_cuts_fail(folder.path(), 3);
}

#[test]
#[ignore = "needs Pillow and photos: set GPUFEED_PYTHON and GPUFEED_CORPUS"]
fn photos_that_the_decoder_shrinks_resize_to_pillows_pixels() {
    let (folder, mut decoder, mut resampler) =
        (run("resized.py"), Decoder::default(), Resampler::default());
    let mut worst = std::collections::BTreeMap::new();
    for (name, file) in variants(folder.path()) {
        let header = Header::read(&file, false).unwrap();
        let expected = Image::from_ppm(folder.path().join(format!("{name}.ppm")));
        let scalings = [0, 1].map(|axis| {
            let (from, len) = (0..header.size()[axis], expected.size[axis]);
            Scaling { from, len, part: 0..len, antialias: true }
        });
        let reductions = scalings.each_ref().map(|it| it.from.len() as f64 / it.len as f64);
        let wanted =
            Wanted { area: all_of(header.size()), reduction: reductions[0].min(reductions[1]) };
        let pixels = decoder.decode(&file, &header, &wanted).unwrap();
        let mut bytes = vec![0; expected.bytes.len()];
        resampler.resize(&pixels, &scalings, true, &mut bytes);
        let (mean, _) = expected.distance(&Image { size: expected.size, bytes });
        let entry = worst.entry(pixels.shrink).or_insert((0.0, String::new()));
        if mean >= entry.0 {
            *entry = (mean, name);
        }
    }
    println!("the largest mean difference for each shrink: {worst:?}");
    assert!(worst.keys().eq(&[1, 2]) && worst.values().all(|(mean, _)| *mean < 0.9));
}
