//! Folders of images, with a subfolder for each class.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use gpufeed::internal::check_file_bytes;

use super::classes::{self, LABEL};
use super::gallery::{Gallery, in_order, pass_over, refuse_categories};
use super::picture::Studio;
use crate::progress::Meter;
use crate::read::find::subfolder;
use crate::write::{Fault, Holds, Table};
use crate::{Error, LeftOut, Result};

pub fn read(root: &Path, files: &[PathBuf], table: &mut Table, meter: &mut Meter) -> Result<()> {
    let settings = table.settings;
    let pictured: BTreeSet<_> = files.iter().filter_map(|file| subfolder(root, file)).collect();
    let has_classes = !pictured.is_empty();
    let classes = if has_classes { classes::find(root, &pictured, table)? } else { pictured };
    let (files, loose): (Vec<&PathBuf>, Vec<_>) =
        files.iter().partition(|file| !has_classes || subfolder(root, file).is_some());
    let name = |file: &Path| file.strip_prefix(root).unwrap_or(file).to_string_lossy().into_owned();
    table.left_out.extend(loose.iter().map(|file| LeftOut {
        name: name(file),
        reason: "has no class; move it into a class's subfolder".into(),
    }));
    let names = [table.name.unwrap_or("image"), LABEL].map(String::from);
    refuse_categories(&names[0], table)?;
    let numbers = table.begin(root, &names[..1 + usize::from(has_classes)])?;

    // A class keeps its code even if none of its images can be decoded.
    table.write(numbers.get(1).copied().flatten(), |column| {
        column.declare(Holds::Categories, &[])?;
        let mut classes = classes.iter().map(|class| column.vocabulary.code(Some(class)));
        classes.try_for_each(|code| code.map(drop).map_err(Fault::Unfit))
    })?;

    let load = |row: usize, studio: &mut Studio| -> Result<_> {
        let path = files[row];
        if let Err(problem) = check_file_bytes(path.metadata().map_err(Error::io(path))?.len()) {
            return Ok(Err(problem));
        }
        Ok(studio.picture(&fs::read(path).map_err(Error::io(path))?, settings))
    };
    let (mut gallery, mut rows) = (Gallery::default(), 0);
    in_order(
        root,
        files.len(),
        settings,
        || load,
        |row, picture| {
            let (file, name) = (files[row], name(files[row]));
            match picture? {
                Ok(picture) => {
                    gallery.add((file, &name), &picture, numbers[0], table)?;
                    if let Some(class) = subfolder(root, file) {
                        table.write(numbers[1], |column| {
                            column.code(&class).and_then(|code| column.append(&code))
                        })?;
                    }
                    table.file_names.push(name);
                    rows += 1;
                }
                Err(cause) => pass_over(file, name, &cause, table)?,
            }
            meter.reach(row as u64 + 1, files.len() as u64)
        },
    )?;
    gallery.finish(table);
    table.end(rows)
}
