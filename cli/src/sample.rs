//! A dataset to benchmark when the user gives none: noise in the shape of CIFAR-10.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use gpufeed::Dataset;
use npyz::WriterBuilder;
use tempfile::TempDir;

const IMAGE: [u64; 3] = [3, 32, 32];

/// The files last as long as the folder that is returned.
pub fn make(rows: u64) -> Result<(Dataset, TempDir)> {
    let advice = || {
        format!(
            "cannot write the sample dataset in {}; set TMPDIR to a folder with room",
            gpufeed::plain(std::env::temp_dir().display())
        )
    };
    let folder = TempDir::with_prefix("gpufeed-sample-").with_context(advice)?;
    let mut random = fastrand::Rng::with_seed(0);
    let pixels = std::iter::repeat_with(|| random.u8(..));
    save(&folder.path().join("image.npy"), &[&[rows], &IMAGE[..]].concat(), pixels)
        .with_context(advice)?;
    save(&folder.path().join("label.npy"), &[rows], (0_i64..10).cycle()).with_context(advice)?;
    Ok((Dataset::open(folder.path())?, folder))
}

fn save<T: npyz::AutoSerialize>(
    path: &Path,
    shape: &[u64],
    values: impl Iterator<Item = T>,
) -> io::Result<()> {
    let mut file = BufWriter::with_capacity(1 << 20, File::create(path)?);
    let mut writer =
        npyz::WriteOptions::new().default_dtype().shape(shape).writer(&mut file).begin_nd()?;
    writer.extend(values.take(shape.iter().product::<u64>() as usize))?;
    writer.finish()?;
    file.flush()
}
