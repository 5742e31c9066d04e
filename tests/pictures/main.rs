//! The decoder of images. `variants.py` made the fixtures, each with what Pillow gives for it.

mod damage;
mod memory;
mod pillow;
mod pixels;

use std::ops::Range;
use std::path::{Path, PathBuf};

use gpufeed::internal::{Decoder, Header, Wanted};

type Area = [Range<usize>; 2];

#[derive(Debug, PartialEq)]
struct Image {
    size: [usize; 2],
    bytes: Vec<u8>,
}

impl Image {
    fn from_ppm(path: impl AsRef<Path>) -> Self {
        let file = std::fs::read(path).unwrap();
        let mut fields = file.splitn(5, u8::is_ascii_whitespace).skip(1);
        let mut number = || str::from_utf8(fields.next().unwrap()).unwrap().parse().unwrap();
        let [width, height, _] = [number(), number(), number()];
        Self { size: [height, width], bytes: fields.next().unwrap().into() }
    }

    fn part(&self, [rows, columns]: &Area) -> Self {
        let lines = self.bytes.chunks(3 * self.size[1]).take(rows.end).skip(rows.start);
        let bytes = lines.flat_map(|line| &line[3 * columns.start..3 * columns.end]);
        Self { size: [rows.len(), columns.len()], bytes: bytes.copied().collect() }
    }

    /// The mean and the largest difference of a value.
    fn distance(&self, other: &Self) -> (f64, u8) {
        assert_eq!(self.size, other.size);
        let gaps = self.bytes.iter().zip(&other.bytes).map(|(a, b)| a.abs_diff(*b));
        let sum: f64 = gaps.clone().map(f64::from).sum();
        (sum / self.bytes.len() as f64, gaps.max().unwrap())
    }
}

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/pictures")
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(fixtures().join(name)).unwrap()
}

/// The names and contents of the images that `variants.py` has put in a folder.
fn variants(folder: &Path) -> Vec<(String, Vec<u8>)> {
    let entries = std::fs::read_dir(folder).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> =
        names.filter(|name| folder.join(format!("{name}.ppm")).exists()).collect();
    assert!(names.len() > 70);
    names.sort();
    names
        .into_iter()
        .map(|name| (name.clone(), std::fs::read(folder.join(name)).unwrap()))
        .collect()
}

fn all_of(size: [usize; 2]) -> Area {
    size.map(|len| 0..len)
}

fn random_area(size: [usize; 2], random: &mut fastrand::Rng) -> Area {
    size.map(|len| {
        let start = random.usize(..len);
        start..random.usize(start..len) + 1
    })
}

/// Decodes the area of the upright image that `choose` gives for its size.
fn decode(file: &[u8], choose: impl FnOnce([usize; 2]) -> Area) -> Result<Image, String> {
    let header = Header::read(file, true)?;
    let (wanted, mut decoder) =
        (Wanted { area: choose(header.size()), reduction: 1.0 }, Decoder::default());
    let pixels = decoder.decode(file, &header, &wanted)?;
    Ok(Image { size: pixels.size, bytes: pixels.bytes.into() })
}

/// Where these bytes last are in a file.
fn last(file: &[u8], bytes: &[u8]) -> usize {
    file.windows(bytes.len()).rposition(|window| window == bytes).unwrap()
}
