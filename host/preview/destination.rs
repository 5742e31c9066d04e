//! Keeps a sheet from taking the place of the data that it shows.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::paper::SIGNATURE;
use crate::source::{Encoded, Stored};
use crate::store::Input;
use crate::{Dataset, Error, Result};

pub fn check(path: &Path, data: &Dataset) -> Result<()> {
    let refuse = |problem| Err(Error::setting("path", format!("{}: {problem}", path.display())));
    if path.is_dir() {
        return refuse("this is a folder; name a file in it, such as sheet.png");
    }
    if !path.extension().is_some_and(|end| end.eq_ignore_ascii_case("png")) {
        return refuse("a sheet is a PNG; give a name that ends in .png");
    }
    // Looking at each of a million files takes a while, which an earlier sheet spares.
    let Some(found) = path.metadata().ok().filter(|it| it.is_file() && !is_sheet(path)) else {
        return Ok(());
    };
    let target = (found.dev(), found.ino());
    for stored in stored(data) {
        let mut identities = stored.segments.files().map(|blob| blob.identity());
        if identities.any(|it| (it.volume, it.number) == target)
            || any_file(stored, 0..stored.rows(), |file| identity(file) == Some(target))?
        {
            return refuse("this is one of the data's own files; give another name");
        }
    }
    Ok(())
}

/// Whether a sheet lies beside one of these rows' files, and so would be opened with them.
pub fn is_among_images(path: &Path, data: &Dataset, rows: &[u64]) -> bool {
    let folder = |file: &Path| identity(std::path::absolute(file).ok()?.parent()?);
    let (rows, own) = (rows.iter().map(|&row| data.subset.stored(row)), folder(path));
    let is_beside = |stored| any_file(stored, rows.clone(), |file| folder(file) == own);
    stored(data).any(|stored| is_beside(stored).unwrap_or(false))
}

fn stored(data: &Dataset) -> impl Iterator<Item = &Stored> {
    data.columns.iter().flat_map(|column| &column.members).map(|member| &*member.stored)
}

/// Tests those of these rows' images that are files of their own.
fn any_file(
    stored: &Stored,
    rows: impl Iterator<Item = u64>,
    test: impl Fn(&Path) -> bool,
) -> Result<bool> {
    let mut input = Input::opening(&[]);
    for row in rows.take_while(|_| stored.field.is_encoded) {
        let (segment, all) = stored.segments.find(row);
        if segment.blobs().is_empty()
            && let Encoded::File(file) = segment.encoded(row - all.start, &mut input)?
            && test(&file)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|found| (found.dev(), found.ino()))
}

fn is_sheet(path: &Path) -> bool {
    let mut start = [0; 80];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start.starts_with(b"\x89PNG")
        && start.windows(SIGNATURE.len()).any(|bytes| bytes == SIGNATURE.as_bytes())
}
