//! The names of columns, and of their files.

use std::collections::HashSet;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};

use crate::{Converter, Error, Result};

/// Checks that each column which a setting names is among those of `path`, or is a named source.
pub fn check_named(settings: &Converter, path: &Path, names: &IndexSet<String>) -> Result<()> {
    let is_unread =
        |name: &String| settings.columns.as_ref().is_some_and(|chosen| !chosen.contains(name));
    let is_known =
        |name: &String| names.contains(name) || settings.is_source_name(name) || is_unread(name);
    let Some((setting, name)) = settings.named_columns().find(|(_, name)| !is_known(name)) else {
        return Ok(());
    };
    let shown: Vec<_> = names.iter().take(20).map(|name| format!("{name:?}")).collect();
    let more = if names.len() > shown.len() { " and more" } else { "" };
    let (path, shown) = (path.display(), shown.join(", "));
    let problem = format!("{path} has no column {name:?}; its columns are {shown}{more}");
    Err(Error::setting(setting, problem))
}

/// Tells repeated names apart as pandas does: `a`, `a.1`, `a.2`.
pub fn distinct<'a>(names: impl IntoIterator<Item = &'a String>) -> IndexSet<String> {
    let mut repeats = IndexMap::<_, usize>::new();
    let mut distinct = IndexSet::new();
    for name in names {
        let mut candidate = name.clone();
        while !distinct.insert(candidate) {
            let repeat = repeats.entry(name).or_default();
            *repeat += 1;
            candidate = format!("{name}.{repeat}");
        }
    }
    distinct
}

/// A visible file name within one folder, unlike those `taken` even where case is ignored.
pub fn file_stem(name: &str, taken: &mut HashSet<String>) -> String {
    let mut stem = name[..name.floor_char_boundary(200)]
        .replace(|c: char| c.is_control() || c == '/' || c == '\\', "_");
    if stem.is_empty() || stem.starts_with('.') {
        stem.insert(0, '_');
    }
    let numbered = (1..).map(|repeat| format!("{stem}.{repeat}"));
    let mut candidates = std::iter::once(stem.clone()).chain(numbered);
    candidates.find(|stem| taken.insert(stem.to_lowercase())).expect("the numbers do not end")
}
