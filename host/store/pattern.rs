//! From what the user typed to a list of files. A name that exists is never taken for a pattern.

use std::io;
use std::path::{Path, PathBuf};

use super::paths::{is_hidden, naturally, refuse_address};
use crate::{Error, Result};

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// The file at `path`, or else the files that it stands for: the matches of a glob, with 2 before 10,
/// and the members of braces such as `{000..127}` or `{a,b}`, in their own order.
pub fn expand(path: &Path) -> Result<Vec<PathBuf>> {
    refuse_address(path)?;
    let known = path.ancestors().find(|part| exists(part)).unwrap_or(Path::new(""));
    let rest = path.strip_prefix(known).ok().and_then(Path::to_str).unwrap_or_default();
    let is_pattern = rest.contains(WILDCARDS) || rest.contains('{') && rest.contains('}');
    if !is_pattern || is_prefix(path) {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = matches(known, rest, path)?;
    if path.as_os_str().as_encoded_bytes().ends_with(b"/") {
        found.retain(|path| path.is_dir());
    }
    if !found.is_empty() {
        return Ok(found);
    }
    let Some((before, (within, after))) =
        rest.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    else {
        return Err(absent(path, "no file matches this pattern".into()));
    };
    let members = members(within).ok_or_else(|| {
        absent(path, "there is no such file, and braces take only a range of numbers, as in {000..127}, or a list, as in {a,b}".into())
    })?;
    for member in members {
        let member = known.join(format!("{before}{member}{after}"));
        let own = expand(&member)?;
        // A shard that is missing from a range is lost rows, and not a shorter range.
        if !exists(&own[0]) && !is_prefix(&own[0]) {
            let problem = format!("its braces stand for {}, which is not there", member.display());
            return Err(absent(path, crate::text::plain(problem)));
        }
        found.extend(own);
    }
    Ok(found)
}

/// A link that leads nowhere counts, so that it is reported as what it is.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Megatron's two files are named by the prefix that they share.
fn is_prefix(path: &Path) -> bool {
    exists(&path.with_added_extension("idx"))
}

fn absent(path: &Path, problem: String) -> Error {
    Error::io(path)(io::Error::new(io::ErrorKind::NotFound, problem))
}

/// What the glob `pattern` matches within `folder`, found one name at a time.
fn matches(folder: &Path, pattern: &str, typed: &Path) -> Result<Vec<PathBuf>> {
    let names = Vec::from_iter(pattern.split('/').filter(|name| !name.is_empty()));
    let mut found = vec![folder.to_owned()];
    for (depth, name) in names.iter().enumerate() {
        for folder in std::mem::take(&mut found) {
            let literal = folder.join(name);
            if exists(&literal) {
                found.push(literal);
            } else if name.contains(WILDCARDS) {
                found.extend(entries(&folder, name, typed)?);
                // Between two names, this also stands for no folder at all.
                found.extend((*name == "**" && depth + 1 < names.len()).then_some(folder));
            }
        }
    }
    let mut found = naturally(found);
    found.dedup();
    Ok(found)
}

/// What one name with wildcards matches within `folder`.
fn entries(folder: &Path, name: &str, typed: &Path) -> Result<Vec<PathBuf>> {
    let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(name);
    let matches = glob::glob(&pattern.to_string_lossy()).map_err(|cause| {
        Error::file(typed, format!("is neither a file nor a valid pattern: {}", cause.msg))
    })?;
    let hidden_parts = |path: &Path| path.iter().filter(|part| is_hidden(part.as_ref())).count();
    let mut paths = Vec::new();
    for found in matches {
        let found = found
            .map_err(|cause| Error::Io { path: cause.path().to_owned(), cause: cause.into() })?;
        // As in a shell, no wildcard stands for a hidden name, such as .ipynb_checkpoints.
        if hidden_parts(&found) <= hidden_parts(&pattern) {
            paths.push(found);
        }
    }
    Ok(paths)
}

/// The words that this text between braces stands for, if it is a list or a range. They are made as
/// they are needed, so that a mistyped range fails at its first gap.
fn members(within: &str) -> Option<Box<dyn Iterator<Item = String> + '_>> {
    if within.contains(',') && !within.contains('{') {
        return Some(Box::new(within.split(',').map(str::to_owned)));
    }
    let ends = <[&str; 2]>::from(within.split_once("..")?);
    let (first, last): (u64, u64) = (ends[0].parse().ok()?, ends[1].parse().ok()?);
    let is_padded = ends.iter().any(|end| end.len() > 1 && end.starts_with('0'));
    let width = if is_padded { ends[0].len().max(ends[1].len()).min(255) } else { 0 };
    let number = move |step| if first <= last { first + step } else { first - step };
    Some(Box::new((0..=first.abs_diff(last)).map(move |step| format!("{:0width$}", number(step)))))
}
