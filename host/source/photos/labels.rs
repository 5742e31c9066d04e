//! From the names of class folders to codes.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use super::names::{is_visible, python_order};
use super::splits::{is_split, training_split_in, twin_splits};
use super::walk::{Class, Oddity};
use crate::source::Stored;
use crate::store::Places;
use crate::store::paths::quoted;
use crate::{DType, Error, Field, Result};

pub const LABEL: &str = "label";

/// Bytes that are no UTF-8 become escapes, so that different classes have different words.
fn word(name: &OsStr) -> String {
    let chunks = name.as_bytes().utf8_chunks();
    chunks.map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

/// Refuses a folder whose subfolders are splits, unless `given` names them as classes.
pub fn refuse_splits(root: &Path, classes: &[Class], given: Option<&[String]>) -> Result<()> {
    let pictured = Vec::from_iter(classes.iter().filter(|it| it.rows > 0).map(|it| &*it.name));
    let is_meant = |name: &OsStr| given.is_some_and(|words| words.contains(&word(name)));
    let is_sure = |name: &&OsStr| name.to_str().is_some_and(is_split);
    let mut splits = Vec::from_iter(pictured.iter().copied().filter(is_sure));
    // A class may well be named `train`.
    if splits.len() == 1 && pictured.len() > 1 {
        splits.clear();
    }
    if splits.is_empty() {
        splits.extend(twin_splits(&pictured).into_iter().flatten());
    }
    if splits.iter().all(|name| is_meant(name)) {
        return Ok(());
    }
    let paths = Vec::from_iter(splits.iter().map(|name| quoted(&root.join(name))));
    let problem = format!(
        "holds splits, which would be taken for classes; open one of {}. If they are classes, give {LABEL:?} a `vocabulary` that has them",
        paths.join(", ")
    );
    Err(Error::file(root, problem))
}

/// The labels of these folders' rows. The classes of several are those of one folder that had them all.
pub fn column(roots: &[(&Path, Vec<Class>)], given: Option<&Arc<[String]>>) -> Result<Stored> {
    let classes = || roots.iter().flat_map(|(root, own)| own.iter().map(move |it| (*root, it)));
    let words = given.cloned().unwrap_or_else(|| {
        let mut names = Vec::from_iter(classes().map(|(_, class)| &*class.name));
        names.sort_by(|a, b| python_order(a.as_bytes(), b.as_bytes()));
        names.dedup();
        names.into_iter().map(word).collect()
    });
    let mut codes = HashMap::new();
    if let Some((twice, _)) = words.iter().zip(0..).find(|&(w, at)| codes.insert(w, at).is_some()) {
        let problem = format!("that of {LABEL:?} has {twice:?} twice; list each word once");
        return Err(Error::setting("vocabulary", problem));
    }
    let mut labels = Vec::with_capacity(classes().map(|(_, class)| class.rows).sum());
    for (root, class) in classes().filter(|(_, class)| class.rows > 0) {
        let &code = codes.get(&word(&class.name)).ok_or_else(|| {
            let problem = format!(
                "is a class that the {} words given for {LABEL:?} lack; add it to the end of the `vocabulary`, or move the folder away",
                words.len()
            );
            Error::file(&root.join(&class.name), problem)
        })?;
        labels.extend(std::iter::repeat_n::<i64>(code, class.rows));
    }
    let field = Field::new(LABEL, DType::I64, []);
    Ok(Stored { vocabulary: Some(words), ..Stored::of_values(field, labels) })
}

/// The names of a folder's subfolders, as far as it can be read.
fn subfolders(root: &Path, places: &Places) -> BTreeSet<String> {
    if let Ok(Some(names)) = places.names(root) {
        let folders =
            names.iter().filter(|(name, it)| it.is_folder && is_visible(OsStr::new(&**name)));
        return folders.map(|(name, _)| name.to_string()).collect();
    }
    let entries = root.read_dir().into_iter().flatten().flatten();
    let may_be_folder = |entry: &std::fs::DirEntry| entry.file_type().is_ok_and(|it| !it.is_file());
    let folders = entries.filter(|entry| may_be_folder(entry) && entry.path().is_dir());
    folders.map(|it| it.file_name()).filter(|name| is_visible(name)).map(|it| word(&it)).collect()
}

/// What suggests that the labels of one folder are not those that its user means.
pub fn doubts(root: &Path, classes: &[Class], places: &Places) -> Vec<String> {
    let (mut notes, mut empty) = (Vec::new(), Oddity::default());
    classes.iter().filter(|it| it.rows == 0).for_each(|it| empty.add(root.join(&it.name)));
    if let Some((count, first)) = &empty.0 {
        notes.push(format!(
            "classes with no images still have their codes: {count} in all, such as {}",
            first.display()
        ));
    }
    let is_alone = classes.len() - empty.count() == 1;
    let may_be_parent = |class: &&Class| {
        class.rows > 0 && class.is_nested && (is_alone || class.name.to_str().is_some_and(is_split))
    };
    if let Some(class) = classes.iter().find(may_be_parent) {
        notes.push(format!(
            "{} is taken for one class, though its images lie in folders of its own; if those are the classes, open it instead",
            root.join(&class.name).display()
        ));
    }
    notes.extend(disagreement(root, classes, places));
    notes
}

/// A held-out split that lacks a class of the training split beside it has other codes.
fn disagreement(root: &Path, classes: &[Class], places: &Places) -> Option<String> {
    let training = training_split_in(root, places)?;
    let (known, own) =
        (subfolders(&training, places), classes.iter().map(|it| word(&it.name)).collect());
    // Splits that share no class, as in few-shot learning, have nothing to agree on.
    let odd = known.symmetric_difference(&own).next().filter(|_| !known.is_disjoint(&own))?;
    Some(format!(
        "{} and {} differ in the class {odd:?}, and so in their codes; give the training set's classes as the `vocabulary` of {LABEL:?}",
        root.display(),
        training.display()
    ))
}
