//! A dataset to benchmark when the user gives none: noise in the shape of CIFAR-10.

use std::fs::File;
use std::io::{self, BufWriter};
use std::os::fd::AsRawFd;

use anyhow::{Context, Result};
use gpufeed::Dataset;
use npyz::WriterBuilder;

const IMAGE: [u64; 3] = [3, 32, 32];

/// The files that are returned must outlive the dataset. They have no names, so not even a kill
/// leaves them behind.
pub fn make(rows: u64) -> Result<(Dataset, [File; 2])> {
    let advice = || {
        format!(
            "cannot write the sample dataset in {}; set TMPDIR to a folder with room",
            gpufeed::internal::plain(std::env::temp_dir().display())
        )
    };
    let mut random = fastrand::Rng::with_seed(0);
    let pixels = std::iter::repeat_with(|| random.u8(..));
    let files = [
        save(&[&[rows], &IMAGE[..]].concat(), pixels).with_context(advice)?,
        save(&[rows], (0_i64..10).cycle()).with_context(advice)?,
    ];
    let paths = files.iter().map(|file| format!("/proc/self/fd/{}", file.as_raw_fd()));
    Ok((Dataset::open_columns(["image", "label"].into_iter().zip(paths))?, files))
}

fn save<T: npyz::AutoSerialize>(
    shape: &[u64],
    values: impl Iterator<Item = T>,
) -> io::Result<File> {
    let mut file = BufWriter::with_capacity(1 << 20, tempfile::tempfile()?);
    let mut writer =
        npyz::WriteOptions::new().default_dtype().shape(shape).writer(&mut file).begin_nd()?;
    writer.extend(values.take(shape.iter().product::<u64>() as usize))?;
    writer.finish()?;
    Ok(file.into_inner()?)
}
