//! Recognising a dataset's splits by their names, such as `train` and `val`.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf, absolute};

use crate::store::Places;

const TRAINING: [&str; 2] = ["train", "training"];
const HELD_OUT: [&str; 10] = [
    "val",
    "valid",
    "validation",
    "test",
    "testing",
    "dev",
    "eval",
    "evaluation",
    "holdout",
    "heldout",
];
/// These may follow a split's word with nothing between, as in `trainset`.
const ENDINGS: [&str; 6] = ["", "set", "data", "dataset", "images", "imgs"];
/// How many folders, from a source upwards, may be the one that names its split.
const LEVELS: usize = 3;
/// A folder with more subfolders than this is no dataset's list of splits.
const MAX_NEIGHBOURS: usize = 200;

/// Whether a folder of this name is surely a split. `dev` and `eval` could be classes.
pub fn is_split(name: &str) -> bool {
    TRAINING.iter().chain(&HELD_OUT[..5]).any(|split| name.eq_ignore_ascii_case(split))
}

/// What comes before and after one of `words` in a name, as `seg_` and `2017` do in `seg_val2017`.
fn around<'a>(name: &'a OsStr, words: &[&str]) -> Option<(&'a str, &'a str)> {
    let (name, mut end) = (name.to_str()?, 0);
    let is_one_word = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic() && b.is_ascii_lowercase()
            || a.is_ascii_uppercase() && b.is_ascii_uppercase()
    };
    name.as_bytes().chunk_by(is_one_word).find_map(|piece| {
        let (start, piece) = (end, piece.to_ascii_lowercase());
        end += piece.len();
        let begins = |word: &&&str| {
            let rest = piece.strip_prefix(word.as_bytes());
            ENDINGS.iter().any(|ending| rest == Some(ending.as_bytes()))
        };
        words.iter().find(begins).map(|word| (&name[..start], &name[start + word.len()..]))
    })
}

/// The split that a name has a word for, as it is spelt there, and whether the name begins with it.
pub fn split_in(name: &OsStr) -> Option<(&str, bool)> {
    let (before, after) = around(name, &TRAINING).or_else(|| around(name, &HELD_OUT))?;
    Some((&name.to_str()?[before.len()..name.len() - after.len()], before.is_empty()))
}

/// Two of these names that differ only as splits do, such as `seg_train` and `seg_test`.
pub fn twin_splits<'a>(names: &[&'a OsStr]) -> Option<[&'a OsStr; 2]> {
    let pattern = |name, words: &[&str]| {
        around(name, words).map(|(before, after)| (before, after.trim_matches(char::is_numeric)))
    };
    let training = names.iter().filter_map(|&name| Some((pattern(name, &TRAINING)?, name)));
    let training = HashMap::<_, _>::from_iter(training);
    names.iter().find_map(|&name| Some([*training.get(&pattern(name, &HELD_OUT)?)?, name]))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn is_folder(path: &Path, places: &Places) -> bool {
    places.is_folder(path).unwrap_or(false)
}

/// The entry of `folder` that is named for training as `split` is for a held-out split.
fn twin(split: &Path, folder: &Path, places: &Places) -> Option<PathBuf> {
    let (before, after) = around(split.file_name()?, &HELD_OUT)?;
    let ending = |twin: PathBuf| {
        let (start, end) = around(twin.file_name()?, &TRAINING)?;
        (start == before).then(|| end.to_owned()).map(|end| (twin, end))
    };
    let listed = places.names(folder).ok().flatten().unwrap_or_default();
    let listed = listed.iter().map(|(name, _)| folder.join(&**name));
    let twins = entries(folder).chain(listed).filter_map(ending);
    if !is_folder(split, places) {
        return twins.map(|it| it.0).filter(|twin| twin.extension() == split.extension()).min();
    }
    let (same, others): (Vec<_>, Vec<_>) =
        twins.filter(|it| is_folder(&it.0, places)).partition(|it| it.1 == after);
    // `train` serves `val2`, and `train2014` serves `test2015`, unless there is a choice.
    let lone = match &others[..] {
        [(twin, end)] if !end.contains(char::is_alphabetic) => Some(twin.clone()),
        _ => None,
    };
    same.into_iter().map(|it| it.0).min().or(lone)
}

/// The place in the split `other` that the folder `path` has in `split`.
fn counterpart(path: &Path, split: &Path, other: PathBuf, places: &Places) -> Option<PathBuf> {
    let mut own = split.to_owned();
    path.strip_prefix(split).ok()?.iter().try_fold(other, |other, name| {
        own.push(name);
        twin(&own, &other, places).or(Some(other.join(name)).filter(|it| is_folder(it, places)))
    })
}

/// The training split that lies beside a held-out one: `train` for `val`, `train/images` for
/// `val/images`, and `train-0-of-9.csv` for `test-0-of-1.csv`.
pub fn training_split(path: &Path) -> Option<PathBuf> {
    training_split_in(path, &Places::default())
}

pub fn training_split_in(path: &Path, places: &Places) -> Option<PathBuf> {
    let path = if places.is_remote(path) { path.to_owned() } else { absolute(path).ok()? };
    let is_folder = is_folder(&path, places);
    // A file's partitions may go to any depth below its split.
    let is_partition = |folder: &&Path| {
        folder.file_name().is_some_and(|name| name.as_encoded_bytes().contains(&b'='))
    };
    let levels = match is_folder {
        true => LEVELS,
        false => 2 + path.ancestors().skip(1).take_while(is_partition).count(),
    };
    path.ancestors().take(levels).find_map(|split| {
        let twin = twin(split, split.parent()?, places)?;
        if is_folder { counterpart(&path, split, twin, places) } else { Some(twin) }
    })
}

/// The folders that could be other splits of this one, whatever their names: `b` for `a`, and
/// `b/images` for `a/images`. A training split has none, since the others follow its codes.
pub fn neighbours(folder: &Path) -> Vec<PathBuf> {
    let path = absolute(folder).unwrap_or_default();
    let role = |split: &Path| {
        let name = split.file_name()?;
        around(name, &HELD_OUT).map(|_| false).or(around(name, &TRAINING).map(|_| true))
    };
    let mut found = Vec::new();
    if path.ancestors().take(2).find_map(role) == Some(true) {
        return found;
    }
    for split in path.ancestors().take(2) {
        let beside = split.parent().into_iter().flat_map(entries);
        let mut others: Vec<_> =
            beside.filter(|it| it != split && it.is_dir()).take(MAX_NEIGHBOURS + 1).collect();
        if others.len() > MAX_NEIGHBOURS {
            continue;
        }
        others.sort();
        let within = |other: PathBuf| {
            // An archive often unpacks to a folder of its own name, as in `a/a`.
            let twice = other.join(other.file_name()?);
            let is_twice = split != path && split.file_name() == path.file_name();
            if is_twice {
                Some(twice)
            } else {
                counterpart(&path, split, other, &Places::default())
            }
        };
        found.extend(others.into_iter().filter_map(within));
    }
    found
}
