//! The classes of a folder of images, which must have the same codes in every split.

use std::collections::BTreeSet;
use std::path::Path;

use gpufeed::internal::is_visible;

use crate::read::agreement::training_categories;
use crate::write::Table;
use crate::{Error, Result};

pub const LABEL: &str = "label";

/// The names of the subfolders, sorted. One that is empty is a class too.
fn list(root: &Path) -> Result<BTreeSet<String>> {
    let mut classes = BTreeSet::new();
    for entry in root.read_dir().map_err(Error::io(root))? {
        let entry = entry.map_err(Error::io(root))?;
        if is_visible(&entry.file_name()) && entry.path().is_dir() {
            classes.insert(entry.file_name().to_string_lossy().into());
        }
    }
    Ok(classes)
}

/// Finds the classes before the table has its label, and gives that the training split's codes.
/// `pictured` are the classes that have images.
pub fn find(
    root: &Path,
    pictured: &BTreeSet<String>,
    table: &mut Table,
) -> Result<BTreeSet<String>> {
    let classes = list(root)?;
    let mut empty = classes.difference(pictured);
    if let Some(example) = empty.next() {
        table.note(format!(
            "classes with no images still have their codes: {} in {}, such as {example:?}",
            1 + empty.count(),
            root.display()
        ));
    }
    let others = |folder: &Path| list(folder).unwrap_or_default();
    if table.is_empty()
        && !table.given.contains_key(LABEL)
        && let Some((_, known)) = training_categories(root, LABEL, &classes, others, table)
        && known != classes
    {
        table.given.insert(LABEL.into(), known.into_iter().map(Some).collect());
    }
    Ok(classes)
}
