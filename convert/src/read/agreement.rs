//! Keeping the codes of categories that folders name the same in every split.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use gpufeed::internal::{neighbours, training_split};

use crate::write::Table;

/// Compares the categories of `column` in `root` with those that `list` finds in the other splits.
/// Returns the training split with its categories, and notes what may shift the codes.
pub fn training_categories(
    root: &Path,
    column: &str,
    own: &BTreeSet<String>,
    list: impl Fn(&Path) -> BTreeSet<String>,
    table: &mut Table,
) -> Option<(PathBuf, BTreeSet<String>)> {
    // Splits that share no class, as in few-shot learning, have nothing to agree on.
    let overlapping = |folder: PathBuf| {
        let known = list(&folder);
        (!known.is_disjoint(own)).then_some((folder, known))
    };
    let odd = |known: &BTreeSet<String>| known.symmetric_difference(own).next().cloned();
    if let Some((training, known)) = training_split(root).and_then(overlapping) {
        if let Some(example) = odd(&known) {
            table.note(format!(
                "{column:?} has the codes of {}, whose classes are not the same, such as {example:?}",
                training.display()
            ));
        }
        return Some((training, known));
    }
    let mut others = neighbours(root).into_iter().filter_map(overlapping);
    let (other, example) = others.find_map(|(other, known)| Some((other, odd(&known)?)))?;
    table.note(format!(
        "the codes of {column:?} follow the classes of {}, and {} has some of them but differs in {example:?}; if the two are splits, convert the training one first and give its folder as {} for the other",
        root.display(),
        other.display(),
        table.settings.wording.name("vocabularies")
    ));
    None
}
