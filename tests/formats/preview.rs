//! Contact sheets, read back from their files.

use std::fs;

use gpufeed::{DType, Dataset, LoaderBuilder, OutOfRange, Preview, Transform as T};

use crate::support::*;

const ROWS: usize = 5;

/// RGB images of 6 x 8 pixels with the channels last, in which no two bytes of an image are alike.
fn pixel(row: usize, y: usize, x: usize) -> [u8; 3] {
    [0, 1, 2].map(|channel| (20 * row + 3 * (8 * y + x) + channel) as u8)
}

fn bytes() -> Vec<u8> {
    (0..ROWS * 48).flat_map(|at| pixel(at / 48, at % 48 / 8, at % 8)).collect()
}

fn images() -> Dataset {
    Dataset::from_vec("x", &[6, 8, 3], bytes()).unwrap()
}

struct Sheet {
    said: Preview,
    pixels: Vec<u8>,
    width: usize,
}

impl Sheet {
    fn of(builder: LoaderBuilder) -> Self {
        let folder = folder();
        let path = folder.path().join("sheet.png");
        let said = builder.build().unwrap().preview(&path).unwrap();
        let file = std::io::Cursor::new(fs::read(path).unwrap());
        let mut reader = png::Decoder::new(file).read_info().unwrap();
        let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
        let width = reader.next_frame(&mut pixels).unwrap().width as usize;
        Self { said, pixels, width }
    }

    /// A pixel of an image of this size, however large that is drawn.
    fn at(&self, column: usize, tile: usize, [y, x]: [usize; 2], size: [usize; 2]) -> [u8; 3] {
        let [top, left, height, width] = self.said.columns[column].boxes[tile];
        let (y, x) = (top + y * height / size[0], left + x * width / size[1]);
        self.pixels[3 * (y * self.width + x)..][..3].try_into().unwrap()
    }

    /// `expected` takes a row's number and a place in its image.
    #[track_caller]
    fn assert_shows(
        &self,
        column: usize,
        within: u8,
        expected: impl Fn(usize, usize, usize) -> [u8; 3],
    ) {
        assert!(!self.said.rows.is_empty());
        for (tile, &row) in self.said.rows.iter().enumerate() {
            for (y, x) in (0..48).map(|at| (at / 8, at % 8)) {
                let (found, expected) =
                    (self.at(column, tile, [y, x], [6, 8]), expected(row as usize, y, x));
                let is_near = found.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= within);
                assert!(is_near, "row {row} at {y}, {x}: {found:?} for {expected:?}");
            }
        }
    }
}

#[test]
fn normalisation_is_undone_in_either_layout_and_any_type() {
    let normalise = || [T::scale(1.0 / 255.0), T::normalize([0.5, 0.4, 0.3], [0.2, 0.3, 0.1])];
    for (dtype, within) in [(DType::F32, 0), (DType::F16, 0), (DType::Bf16, 1)] {
        for layout in [None, Some(T::channels_first())] {
            let chain = normalise().into_iter().chain(layout).chain([T::cast(dtype)]);
            let sheet = Sheet::of(on_cpu(&images(), 4).shuffle(true).transform("x", chain));
            sheet.assert_shows(0, within, pixel);
            assert_says(&sheet.said.to_string(), &["4 of a batch's 4", "6 x 8, RGB", "undone"]);
        }
    }
    for dtype in [DType::U8, DType::U16, DType::I32, DType::I64, DType::F64] {
        let sheet = Sheet::of(on_cpu(&images(), 4).transform("x", [T::cast(dtype)]));
        sheet.assert_shows(0, 0, pixel);
        assert!(!sheet.said.columns[0].is_undone && !sheet.said.columns[0].is_stretched);
    }
}

#[test]
fn views_lie_side_by_side_as_they_are_delivered() {
    let builder = on_cpu(&images(), 3).views("x", ["plain", "flipped"]);
    let sheet = Sheet::of(builder.transform("flipped", [T::random_horizontal_flip(1.0)]));
    sheet.assert_shows(0, 0, pixel);
    sheet.assert_shows(1, 0, |row, y, x| pixel(row, y, 7 - x));
    let [plain, flipped] = [0, 1].map(|column| sheet.said.columns[column].boxes[2]);
    assert!(plain[0] == flipped[0] && plain[1] + plain[3] < flipped[1]);
}

#[test]
fn values_with_no_usual_range_are_stretched_and_nan_stands_out() {
    let mut heights = Vec::from_iter((0..48).map(|at| (at % 8 / 4) as f32 * 1500.0 - 500.0));
    heights[9] = f32::NAN;
    let heights = Dataset::from_vec("heights", &[6, 8], heights).unwrap();
    let mask = Dataset::from_vec("mask", &[1, 6, 8], (0..48_u8).map(|at| at % 4).collect());
    let shares = Dataset::from_vec("shares", &[6, 8], vec![0.2_f32; 48]);
    let data = heights.join(mask.unwrap()).unwrap().join(shares.unwrap()).unwrap();
    let sheet = Sheet::of(on_cpu(&data, 1));
    sheet.assert_shows(0, 0, |_, y, x| {
        if (y, x) == (1, 1) { [255, 0, 255] } else { [255 * (x / 4) as u8; 3] }
    });
    sheet.assert_shows(1, 0, |_, _, x| [85 * (x % 4) as u8; 3]);
    sheet.assert_shows(2, 0, |_, _, _| [51; 3]);
    assert_says(
        &sheet.said.to_string(),
        &["stretched so that -500 is black and 1000 is white", "magenta"],
    );
}

#[test]
fn a_large_batch_of_large_images_is_cut_down() {
    let data = Dataset::from_vec("x", &[8, 1024], vec![200_u8; 70 * 8 * 1024]).unwrap();
    let sheet = Sheet::of(on_cpu(&data, 70));
    assert_eq!((sheet.said.batch_rows, sheet.said.rows.len()), (70, 64));
    assert_eq!(sheet.said.columns[0].boxes[63][2..], [4, 512]);
    assert_eq!(sheet.at(0, 63, [7, 1023], [8, 1024]), [200; 3]);
}

#[test]
fn the_place_stays_and_the_rows_are_those_of_the_next_batch() {
    let folder = folder();
    let builder =
        on_cpu(&images(), 1).shuffle(true).world_size(2).rank(1).drop_last(true).index("row");
    let mut loader = builder.build().unwrap();
    loader.next_batch().unwrap();
    let before = loader.checkpoint().to_json();
    let said = loader.preview(folder.path().join("sheet.png")).unwrap();
    assert_eq!(loader.checkpoint().to_json(), before);
    let next = loader.next_batch().unwrap().unwrap();
    assert_eq!(next["row"].to_vec::<i64>().unwrap(), [said.rows[0] as i64]);
    assert!(said.captions[0].is_empty(), "the index is no label");
}

#[test]
fn captions_name_codes_one_hot_labels_and_the_two_heaviest_of_soft_ones() {
    let with =
        |labels: gpufeed::Result<Dataset>| on_cpu(&images().join(labels.unwrap()).unwrap(), 2);
    let codes = || with(Dataset::from_vec("y", &[], vec![2_i64, 0, 1, 1, 1]));
    let plain = Sheet::of(codes());
    assert_eq!(plain.said.captions, [["y 2"], ["y 0"]]);
    let one_hot = Sheet::of(codes().transform("y", [T::one_hot(3, OutOfRange::Error)]));
    assert!(one_hot.pixels == plain.pixels);
    let other = Sheet::of(with(Dataset::from_vec("y", &[], vec![1_i64; ROWS])));
    assert!(other.pixels != plain.pixels, "the captions are on the sheet");
    let soft = Sheet::of(with(Dataset::from_vec("y", &[3], [0.3_f32, 0.1, 0.6].repeat(ROWS))));
    assert_eq!(soft.said.captions[0], ["0.60 y 2", "0.30 y 0"]);
}

#[test]
fn data_without_images_and_paths_that_would_lose_data_are_refused() {
    let folder = folder();
    let mut flat = on_cpu(&numbered(4, 784), 2).build().unwrap();
    assert_refused(flat.preview(folder.path().join("a.png")), &["no images", "[784]", "reshaped"]);

    let file = npy("|u1", &[ROWS as u64, 6, 8, 3], &bytes());
    let path = save(&folder, "x.npy", &file);
    let mut loader = on_cpu(&Dataset::open(&path).unwrap(), 2).build().unwrap();
    std::os::unix::fs::symlink(&path, folder.path().join("link.png")).unwrap();
    assert_refused(loader.preview(&path), &["x.npy", "ends in .png"]);
    assert_refused(loader.preview(folder.path().join("link.png")), &["the data's own files"]);
    assert_refused(loader.preview(folder.path()), &["is a folder"]);
    assert_refused(loader.preview(folder.path().join("no/a.png")), &["no/a.png"]);
    assert_eq!(fs::read(path).unwrap(), file);
    assert!(!folder.path().join("a.png").exists());
}
