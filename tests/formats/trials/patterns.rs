//! Wildcards and braces, within a small tree of files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use glob::Pattern;
use gpufeed::internal::expand;

use super::{accepted, write};

const FILES: [&str; 10] = ["0", "1", "2", "a", "b0", "b1", "ab/a", "ab/0", "ab/b/1", "ba/1"];
/// Each slash follows a name, and all dots lie between digits. So however braces join these, no
/// pattern begins at the root or leads up out of the tree.
const PIECES: [&str; 20] = [
    "a", "b", "0", "1", "2", "*", "?", "[", "]", "!", "-", "{", "}", ",", "0..2", "2..1", "a/",
    "b/", "*/", "**/",
];

pub fn lay_out(folder: &Path) -> PathBuf {
    let root = folder.join("tree");
    FILES.iter().for_each(|name| drop(write(&root, name, "")));
    root
}

/// The files and folders whose names match those of the pattern, one by one, if it is valid.
fn matches(root: &Path, pattern: &str) -> Option<BTreeSet<PathBuf>> {
    let names: Vec<_> =
        pattern.split('/').map(|it| Pattern::new(it).ok()).collect::<Option<_>>()?;
    let is_match = |path: &&Path| {
        path.iter().count() == names.len()
            && path.iter().zip(&names).all(|(name, own)| own.matches(name.to_str().unwrap()))
    };
    let all = FILES.iter().flat_map(|name| Path::new(name).ancestors());
    Some(all.filter(is_match).map(|path| root.join(path)).collect())
}

/// Each byte chooses a piece of the pattern. Returns how many paths it stands for.
pub fn finds_what_is_there(root: &Path, choices: &[u8]) -> usize {
    let piece = |&choice: &u8| PIECES[usize::from(choice) % PIECES.len()];
    let pattern = String::from_iter(choices.iter().take(24).map(piece));
    let typed = root.join(&pattern);
    let found = accepted(expand(&typed)).unwrap_or_default();
    let (has_wildcards, has_braces) = (pattern.contains(['*', '?', '[']), pattern.contains('{'));
    if !has_wildcards && found == [typed] {
        return 0;
    }
    assert!(found.iter().all(|path| path.starts_with(root) && path.exists()), "{pattern}");
    let distinct = BTreeSet::from_iter(found.iter().cloned());
    assert!(has_braces || distinct.len() == found.len(), "{pattern} repeats a file");
    if !has_braces && !pattern.contains("**") && !pattern.ends_with('/') {
        assert_eq!(distinct, matches(root, &pattern).unwrap_or_default(), "{pattern}");
    }
    found.len()
}
