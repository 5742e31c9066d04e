//! Recognising a dataset's splits by their names, such as `train` and `val`.

use std::path::{Path, PathBuf, absolute};

const TRAINING: [&str; 2] = ["train", "training"];
const HELD_OUT: [&str; 8] =
    ["val", "valid", "validation", "test", "testing", "dev", "eval", "evaluation"];

/// Whether a folder of this name is surely a split. `dev` and `eval` could be classes.
pub fn is_split(name: &str) -> bool {
    TRAINING.iter().chain(&HELD_OUT[..5]).any(|split| name.eq_ignore_ascii_case(split))
}

/// What comes before and after one of `words` in a name, as `seg_` and `2017` do in `seg_val2017`.
fn around<'a>(name: &'a str, words: &[&str]) -> Option<(&'a str, &'a str)> {
    let mut start = 0;
    name.split_inclusive(|c: char| !c.is_ascii_alphabetic()).find_map(|piece| {
        let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
        let parts = (&name[..start], &name[start + word.len()..]);
        start += piece.len();
        words.iter().any(|known| word.eq_ignore_ascii_case(known)).then_some(parts)
    })
}

/// The training split that lies beside a held-out one: `train` for `val`, `train/images` for
/// `val/images`, and `train-0-of-9.csv` for `test-0-of-1.csv`.
pub fn training_split(path: &Path) -> Option<PathBuf> {
    let path = absolute(path).ok()?;
    path.ancestors().take(2).find_map(|split| {
        let (before, after) = around(split.file_name()?.to_str()?, &HELD_OUT)?;
        let is_twin = |twin: &PathBuf| {
            let parts = twin.file_name().and_then(|name| around(name.to_str()?, &TRAINING));
            match split.is_dir() {
                true => twin.is_dir() && parts == Some((before, after)),
                false => {
                    twin.extension() == split.extension() && parts.is_some_and(|it| it.0 == before)
                }
            }
        };
        let beside = split.parent()?.read_dir().ok()?.flatten().map(|entry| entry.path());
        let twin = beside.filter(is_twin).min()?;
        match path.file_name().filter(|_| split != path && path.is_dir()) {
            Some(within) => Some(twin.join(within)).filter(|folder| folder.is_dir()),
            None => Some(twin),
        }
    })
}
