//! What is refused.

use gpufeed::internal::Header;

use crate::*;

fn corner(_: [usize; 2]) -> Area {
    [0..1, 0..1]
}

#[track_caller]
fn assert_fails(file: &[u8], words: &str) {
    for choose in [all_of, corner] {
        let error = decode(file, choose).err().unwrap_or_default();
        assert!(error.contains(words), "{error:?} lacks {words:?}");
    }
}

/// A file that has lost its end must fail, unless all its pixels are still there.
pub fn assert_cuts_fail(folder: &Path, cuts: usize) {
    for (name, file) in variants(folder) {
        let whole = decode(&file, all_of).unwrap();
        for len in (0..file.len()).step_by(file.len() / cuts + 1) {
            let zeros = vec![0; file.len() - len];
            // Nothing in a WebP tells whether a few zeros at its end belong there.
            let can_tell =
                !name.ends_with(".webp") || zeros.len() > 64 + file.len() / 4 && len > 40;
            for end in [&[][..], &zeros].into_iter().take(1 + usize::from(can_tell)) {
                let cut = [&file[..len], end].concat();
                if decode(&cut, corner).is_ok() {
                    // The tag of one lies at its end.
                    let is_whole = |image: Image| image == whole || name == "turned-late.png";
                    assert!(
                        decode(&cut, all_of).is_ok_and(is_whole),
                        "{name}: {len} + {}",
                        end.len()
                    );
                }
            }
        }
    }
}

#[test]
fn a_file_that_is_cut_short_fails_whatever_is_wanted() {
    assert_cuts_fail(&fixtures(), 150);
    for name in ["thumbnail.jpg", "progressive-420.jpg", "rgb.png", "lossy.webp"] {
        let file = fixture(name);
        assert_fails(&file[..file.len() - 30], "cut short");
    }
}

#[test]
fn an_end_marker_does_not_make_up_for_pixels_and_is_not_needed_after_them() {
    for name in
        ["baseline-420.jpg", "baseline-restarts.jpg", "progressive-444.jpg", "scan-each.jpg"]
    {
        let file = fixture(name);
        let cut = [&file[..file.len() - 20], b"\xff\xd9"].concat();
        assert!(decode(&cut, corner).is_err(), "{name}");
    }
    let file = fixture("baseline-420.jpg");
    assert_eq!(decode(&file[..file.len() - 2], all_of), decode(&file, all_of));
}

#[test]
fn a_hole_fails_whatever_is_wanted() {
    let file = fixture("baseline-restarts.jpg");
    let lost = last(&file, b"\xff\xd2")..last(&file, b"\xff\xd3");
    assert_fails(&[&file[..lost.start], &file[lost.end..]].concat(), "middle is missing");

    let mut file = fixture("baseline-444.jpg");
    let data = last(&file, b"\xff\xda") + 14;
    file.splice(data + 100..data + 100, [0xff, 0, 0xff, 0, 0xff, 0, 0xff, 0]);
    assert_fails(&file, "means nothing");
    let size = last(&file, b"\xff\xc0") + 5;
    file[size] = 1;
    file.splice(data..data, [0; 1 << 16]);
    assert_fails(&file, "all zeros");

    let mut file = fixture("rgb.png");
    let late = last(&file, b"IEND") - 40;
    file[late] ^= 1;
    assert_fails(&file, "damaged");
}

#[test]
fn changed_bytes_cause_no_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    for (name, file) in variants(&fixtures()) {
        for _ in 0..100 {
            let mut file = file.clone();
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..file.len());
                file[at] = [0, 0xff, file[at] ^ 1, random.u8(..)][random.usize(..4)];
            }
            let outcome =
                decode(&file, |size| random_area(size.map(|len| len.min(50)), &mut random));
            assert!(!outcome.is_err_and(|error| error.contains("contradict")), "{name}: {file:?}");
        }
    }
}

#[test]
fn too_many_pixels_are_refused_from_the_header() {
    let mut file = fixture("baseline-420.jpg");
    let size = last(&file, b"\xff\xc0") + 5;
    file[size..size + 4].copy_from_slice(&[0x20, 0, 0x40, 0]);
    assert_eq!(Header::read(&file, false).unwrap().size(), [1 << 13, 1 << 14]);
    file[size + 1] = 1;
    let error = Header::read(&file, false).err().unwrap();
    assert!(error.contains("8193x16384") && error.contains("134217728"), "{error}");
}

#[test]
fn what_is_no_image_of_ours_is_named() {
    for (file, words) in [
        (&b""[..], "empty"),
        (b"\0\0\0\0\0\0\0\0", "zeros"),
        (b"BM\x46\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0", "BMP"),
        (b"GIF89a\x01\0", "GIF"),
        (b"II*\0\x08\0\0\0", "TIFF"),
        (b"\0\0\0\x1cftypavif\0\0\0\0mif1", "AVIF"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1", "HEIC"),
        (b"\n<!DOCTYPE html><title>404</title>", "HTML"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\x89PNG\n\x1a\n\0\0\0\nIHDR", "line endings"),
        (b"\xff\xd8\xff\xc1\0\x0b\x0c\0\x01\0\x01\x01\x01\x11\0", "12 bits"),
        (b"\x01\x02\x03\x04", "neither"),
    ] {
        assert_fails(file, words);
    }
}
