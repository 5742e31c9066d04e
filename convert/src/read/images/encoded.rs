//! Columns of encoded images, whose bytes the library finds.
//!
//! They are written before a shard's other columns, which then go without the rows that were damaged.

use std::ops::Range;
use std::path::{Path, PathBuf};

use gpufeed::Dataset;

use super::gallery::{Gallery, in_order, pass_over, refuse_categories};
use super::picture::{Picture, Studio};
use crate::Result;
use crate::progress::Meter;
use crate::write::Table;

/// The rows of a shard that were left out, in rising order.
#[derive(Default)]
pub struct Dropped(Vec<u64>);

impl Dropped {
    pub fn count(&self) -> u64 {
        self.0.len() as u64
    }

    /// The shard's number for a row that was kept. `index` counts the kept rows from row `first` on.
    pub fn row(&self, first: u64, index: usize) -> u64 {
        let later = &self.0[self.0.partition_point(|&it| it < first)..];
        later.iter().fold(first + index as u64, |row, &dropped| row + u64::from(dropped <= row))
    }

    /// Whether each of these rows is kept, or `None` if all are.
    pub fn mask(&self, rows: Range<u64>) -> Option<Vec<bool>> {
        let [first, end] = [rows.start, rows.end].map(|row| self.0.partition_point(|&it| it < row));
        let own = &self.0[first..end];
        (first < end).then(|| rows.map(|row| own.binary_search(&row).is_err()).collect())
    }
}

/// Writes these columns of `data`, by name and by number in the table. `file` is what `data` was opened
/// from: the shard at `path`, or a copy of it.
pub fn write(
    (path, file): (&Path, &Path),
    data: &Dataset,
    columns: &[(&str, usize)],
    table: &mut Table,
    meter: &mut Meter,
) -> Result<Dropped> {
    let (settings, mut dropped, mut gallery) =
        (table.settings, Dropped::default(), Gallery::default());
    let views = columns.iter().map(|&(name, _)| data.select([name]));
    let views = views.collect::<gpufeed::Result<Vec<_>>>()?;
    columns.iter().try_for_each(|(name, _)| refuse_categories(name, table))?;
    if columns.is_empty() {
        return Ok(dropped);
    }
    // An image has a path for messages, and a name for lists, which does not depend on where the
    // shard lies.
    let named = |view: &Dataset, row: u64| -> Result<(PathBuf, String)> {
        let own = view.file_names([row])?.swap_remove(0).to_string_lossy().into_owned();
        let shard = path.file_name().unwrap_or_default().to_string_lossy();
        Ok(match own.strip_prefix(&*file.to_string_lossy()) {
            Some(place) => (format!("{}{place}", path.display()).into(), format!("{shard}{place}")),
            None => (format!("{}, row {row} ({own})", path.display()).into(), own),
        })
    };
    let worker = || {
        let readers = columns.iter().map(|(name, _)| data.image_reader(name));
        let mut readers = Vec::from_iter(readers.map(|it| it.expect("the column holds images")));
        move |row: usize, studio: &mut Studio| -> Result<Vec<Result<Picture, String>>> {
            let pictures = readers.iter_mut().map(|reader| {
                Ok(reader.read(row as u64)?.and_then(|bytes| studio.picture(bytes, settings)))
            });
            pictures.collect()
        }
    };
    in_order(path, data.len() as usize, settings, worker, |row, pictures| {
        let (row, pictures) = (row as u64, pictures?);
        let is_whole = pictures.iter().all(Result::is_ok);
        for (number, picture) in pictures.iter().enumerate() {
            let (path, name) = named(&views[number], row)?;
            match picture {
                Err(cause) => pass_over(&path, name, cause, table)?,
                Ok(_) if !is_whole => {}
                Ok(picture) => {
                    gallery.add((&path, &name), picture, Some(columns[number].1), table)?;
                    table.file_names.extend((number == 0).then_some(name));
                }
            }
        }
        dropped.0.extend((!is_whole).then_some(row));
        meter.reach(row + 1, data.len())
    })?;
    gallery.finish(table);
    Ok(dropped)
}
