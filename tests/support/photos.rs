//! Folders of small made-up photos.

use gpufeed::Dataset;
use tempfile::TempDir;

/// Lines of pixels.
pub type Rgb = Vec<Vec<[u8; 3]>>;

/// Smooth enough that rounding shows little, and different at each place and for each `number`.
pub fn scene(number: usize, [height, width]: [usize; 2]) -> Rgb {
    let wave = |at: f64| (128.0 + 120.0 * at.sin()) as u8;
    let pixel = |y: f64, x: f64| {
        let shift = number as f64;
        [wave(x / 3.0 + shift), wave(y / 4.0 - shift), wave((x + 2.0 * y) / 7.0 + 2.0 * shift)]
    };
    (0..height).map(|y| (0..width).map(|x| pixel(y as f64, x as f64)).collect()).collect()
}

pub fn png(image: &Rgb) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, image[0].len() as u32, image.len() as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fastest);
    let mut writer = encoder.write_header().unwrap();
    writer.write_image_data(image.concat().as_flattened()).unwrap();
    writer.finish().unwrap();
    file
}

/// Row `n` is the file `cat/00n.png` or, in the second half, `dog/00n.png`.
pub fn album(files: impl IntoIterator<Item = Vec<u8>>) -> (Dataset, TempDir) {
    let (files, folder) = (Vec::from_iter(files), super::folder());
    for (row, file) in files.iter().enumerate() {
        let class = folder.path().join(if row < files.len().div_ceil(2) { "cat" } else { "dog" });
        std::fs::create_dir_all(&class).unwrap();
        std::fs::write(class.join(format!("{row:03}.png")), file).unwrap();
    }
    (Dataset::open(folder.path()).unwrap(), folder)
}

/// Files of photos whose sides are from 12 to 30.
pub fn varied(rows: usize) -> Vec<Vec<u8>> {
    (0..rows).map(|row| png(&scene(row, [12 + row * 7 % 19, 12 + row * 11 % 17]))).collect()
}
