//! The three workloads, as files of noise.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use gpufeed::{DType, Dataset, Device, Loader, Shuffle, Transform};

pub const MEANS: [f32; 3] = [125.3, 123.0, 113.9];
pub const STDS: [f32; 3] = [63.0, 62.1, 66.7];
/// The header that `write` gives every file.
pub const HEADER_BYTES: usize = 128;

#[derive(Clone, Copy, Debug)]
pub enum Workload {
    /// 500 float32, normalised for each feature, and an int64 label.
    Tabular,
    /// 3x32x32 uint8, to float32 and normalised for each channel.
    Images,
    /// Windows of 1,024 uint16, to int64.
    Tokens,
}

pub struct Files {
    pub rows: usize,
    pub x: PathBuf,
    pub y: Option<PathBuf>,
}

impl Workload {
    pub const ALL: [Self; 3] = [Self::Tabular, Self::Images, Self::Tokens];

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn batch_size(self) -> usize {
        match self {
            Self::Tabular => 256,
            Self::Images => 512,
            Self::Tokens => 64,
        }
    }

    pub fn row_bytes(self) -> usize {
        match self {
            Self::Tabular => 2000,
            Self::Images => 3072,
            Self::Tokens => 2048,
        }
    }

    pub fn write(self, folder: &Path, bytes: usize) -> Files {
        let rows = bytes / self.row_bytes();
        let mut random = fastrand::Rng::with_seed(0);
        let (descr, shape) = match self {
            Self::Tabular => ("<f4", "500"),
            Self::Images => ("|u1", "3, 32, 32"),
            Self::Tokens => ("<u2", "1024"),
        };
        let x =
            write(folder.join("x.npy"), descr, rows, shape, self.row_bytes(), |row| match self {
                Self::Tabular => {
                    row.chunks_mut(4).for_each(|x| x.copy_from_slice(&random.f32().to_le_bytes()))
                }
                _ => random.fill(row),
            });
        let labels =
            || write(folder.join("y.npy"), "<i8", rows, "", 8, |label| label[0] = random.u8(..10));
        Files { rows, x, y: matches!(self, Self::Tabular).then(labels) }
    }

    pub fn loader(self, files: &Files, device: Device, threads: usize) -> Loader {
        let data = Dataset::open_columns(
            [("x", &files.x)].into_iter().chain(files.y.iter().map(|y| ("y", y))),
        )
        .unwrap();
        let transform = match self {
            Self::Tabular => Transform::normalize(per_feature(&MEANS), per_feature(&STDS)),
            Self::Images => Transform::normalize_along(0, MEANS, STDS),
            Self::Tokens => Transform::cast(DType::I64),
        };
        let builder = Loader::builder(&data, self.batch_size())
            .shuffle(Shuffle::Full)
            .transform("x", [transform]);
        builder.device(device).threads(threads).build().unwrap()
    }
}

pub fn per_feature(values: &[f32]) -> Vec<f32> {
    values.iter().copied().cycle().take(500).collect()
}

fn write(
    path: PathBuf,
    descr: &str,
    rows: usize,
    shape: &str,
    row_bytes: usize,
    mut fill: impl FnMut(&mut [u8]),
) -> PathBuf {
    let mut file = BufWriter::with_capacity(16 << 20, File::create(&path).unwrap());
    let header =
        format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({rows}, {shape})}}");
    file.write_all(b"\x93NUMPY\x01\x00\x76\x00").unwrap();
    writeln!(file, "{header:<117}").unwrap();
    let mut row = vec![0; row_bytes];
    for _ in 0..rows {
        fill(&mut row);
        file.write_all(&row).unwrap();
    }
    // Written back now, so that the disk is idle while the clock runs.
    file.into_inner().unwrap().sync_all().unwrap();
    path
}
