//! From what the user typed to a list of files. A name that exists is never taken for a pattern.

use std::io;
use std::path::{Path, PathBuf};

use super::objects::{PAGE, unless_denied};
use super::paths::{is_hidden, naturally, split_root};
use crate::store::Places;
use crate::store::parallel::overlapped;
use crate::{Error, Result};

const WILDCARDS: [char; 3] = ['*', '?', '['];
const MARKS: [char; 4] = ['*', '?', '[', '{'];
/// Each pair of braces is a level of recursion.
const MAX_BRACES: usize = 32;
/// Lists multiply, and may name one file again and again. A range ends at its first missing file.
const MAX_LISTED: usize = 1 << 20;

/// As [`Places::expand`], for files.
pub fn expand(path: &Path) -> Result<Vec<PathBuf>> {
    Places::default().expand(path)
}

impl Places {
    /// The file at `path`, or else the files that it stands for: the matches of a glob, with 2 before
    /// 10, and the members of braces such as `{000..127}` or `{a,b}`, in their own order.
    pub(crate) fn expand(&self, path: &Path) -> Result<Vec<PathBuf>> {
        let known = self.known_start(path)?;
        let rest = path.strip_prefix(known).ok().and_then(Path::to_str).unwrap_or_default();
        let is_pattern = rest.contains(WILDCARDS) || rest.contains('{') && rest.contains('}');
        if !is_pattern || self.is_prefix(path)? {
            return Ok(vec![path.to_owned()]);
        }
        let mut found = Vec::new();
        let wants_folders = path.as_os_str().as_encoded_bytes().ends_with(b"/");
        for path in self.matches(known, rest, path)? {
            if !wants_folders || self.is_folder(&path)? {
                found.push(path);
            }
        }
        if !found.is_empty() {
            return Ok(found);
        }
        let Some((before, (within, after))) =
            rest.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        else {
            return Err(absent(path, "no file matches this pattern".into()));
        };
        check_braces(rest, path)?;
        let members = members(within).ok_or_else(|| {
            absent(path, "there is no such file, and braces take only a range of numbers, as in {000..127}, or a list, as in {a,b}".into())
        })?;
        // Only its slash shows that a web address is a folder's.
        let end = if wants_folders && !self.can_list(path) { "/" } else { "" };
        let mut members = members.map(|it| known.join(format!("{before}{it}{after}{end}")));
        while let some = Vec::from_iter(members.by_ref().take(PAGE))
            && !some.is_empty()
        {
            let some =
                Vec::from_iter(some.into_iter().map(|member| self.admit_member(path, member)));
            found.extend(self.each(&some, |member| self.member(member, path))?.concat());
        }
        Ok(found)
    }

    fn admit_member(&self, pattern: &Path, member: PathBuf) -> PathBuf {
        let Some((finder, pattern)) = self.remote(pattern).filter(|_| !self.can_list(pattern))
        else {
            return member;
        };
        finder.signatures.admit_member(pattern, &member.to_string_lossy()).into()
    }

    /// A shard that is missing from a range is lost rows, and not a shorter range.
    fn member(&self, member: &Path, pattern: &Path) -> Result<Vec<PathBuf>> {
        let own = self.expand(member)?;
        if self.exists(&own[0])? || self.is_prefix(&own[0])? {
            return Ok(own);
        }
        // If the store has denied it, that is the cause.
        self.is_folder(&own[0])?;
        let problem = format!("its braces stand for {}, which is not there", member.display());
        Err(absent(pattern, crate::text::plain(problem)))
    }

    /// The longest start of a path that is no pattern.
    fn known_start<'a>(&self, path: &'a Path) -> Result<&'a Path> {
        let is_plain = |part: &Path| {
            self.remote(part).is_some_and(|(_, address)| !split_root(address).1.contains(MARKS))
        };
        // One listing shows whether the first name with marks exists, and also what it matches.
        if let Some(first) = path.ancestors().take_while(|part| !is_plain(part)).last()
            && let Some((finder, folder)) = first.parent().and_then(|it| self.remote(it))
            && let Some(name) = first.file_name().and_then(|name| name.to_str())
            && self.can_list(path)
        {
            let most = if name.contains(WILDCARDS) { usize::MAX } else { PAGE };
            unless_denied(finder.some_names(folder, plain_start(name), most))?;
        }
        for part in path.ancestors() {
            if is_plain(part) || self.exists(part)? {
                return Ok(part);
            }
        }
        Ok(Path::new(""))
    }

    /// Megatron's two files are named by the prefix that they share.
    fn is_prefix(&self, path: &Path) -> Result<bool> {
        self.exists(&path.with_added_extension("idx"))
    }

    /// What the glob `pattern` matches within `folder`, found one name at a time.
    fn matches(&self, folder: &Path, pattern: &str, typed: &Path) -> Result<Vec<PathBuf>> {
        let names = Vec::from_iter(pattern.split('/').filter(|name| !name.is_empty()));
        let (mut found, is_remote) = (vec![folder.to_owned()], self.is_remote(folder));
        for (depth, name) in names.iter().enumerate() {
            let within = |folder: &PathBuf| {
                let (literal, is_wild) = (folder.join(name), name.contains(WILDCARDS));
                if let Some((finder, address)) = self.remote(folder).filter(|_| is_wild)
                    && self.can_list(folder)
                {
                    unless_denied(finder.names(address, plain_start(name)))?;
                }
                let mut own = match () {
                    _ if self.exists(&literal)? => return Ok(vec![literal]),
                    _ if !is_wild => return Ok(Vec::new()),
                    _ if is_remote => self.listed_entries(folder, name, typed)?,
                    _ => entries(folder, name, typed)?,
                };
                // Between two names, this also stands for no folder at all.
                own.extend((*name == "**" && depth + 1 < names.len()).then(|| folder.clone()));
                Ok(own)
            };
            found = overlapped(is_remote, &found, within)?.concat();
        }
        let mut found = naturally(found);
        found.dedup();
        Ok(found)
    }

    /// As `entries`, for a folder in a bucket.
    fn listed_entries(&self, folder: &Path, name: &str, typed: &Path) -> Result<Vec<PathBuf>> {
        let Some((finder, address)) = self.remote(folder) else { return Ok(Vec::new()) };
        let pattern = glob::Pattern::new(name).map_err(|cause| invalid(typed, &cause))?;
        if name == "**" {
            finder.survey(address)?;
        }
        let mut paths = Vec::new();
        for (own, named) in finder.names(address, plain_start(name))?.iter() {
            if !pattern.matches(own) || own.starts_with('.') && !name.starts_with('.') {
                continue;
            } else if name != "**" {
                paths.push(folder.join(&**own));
            } else if named.is_folder {
                paths.push(folder.join(&**own));
                paths.extend(self.listed_entries(&folder.join(&**own), name, typed)?);
            }
        }
        Ok(paths)
    }
}

fn check_braces(pattern: &str, typed: &Path) -> Result<()> {
    let pairs = pattern.split('{').skip(1).filter_map(|rest| rest.split_once('}'));
    let counts = Vec::from_iter(pairs.map(|(within, _)| within.split(',').count()));
    if counts.len() <= MAX_BRACES && counts.into_iter().fold(1, usize::saturating_mul) <= MAX_LISTED
    {
        return Ok(());
    }
    let problem = format!(
        "is past the limit of {MAX_BRACES} pairs of braces, whose lists stand for {MAX_LISTED} names together; use a range or a wildcard, or give a list of files"
    );
    Err(Error::file(typed, problem))
}

fn plain_start(name: &str) -> &str {
    &name[..name.find(MARKS).unwrap_or(name.len())]
}

fn absent(path: &Path, problem: String) -> Error {
    if cfg!(feature = "buckets") && super::stores::is_address(path) {
        let problem = format!("{problem}; check the address, in which capitals matter");
        return Error::advised(path, io::ErrorKind::NotFound, problem);
    }
    Error::io(path)(io::Error::new(io::ErrorKind::NotFound, problem))
}

fn invalid(typed: &Path, cause: &glob::PatternError) -> Error {
    Error::file(typed, format!("is neither a file nor a valid pattern: {}", cause.msg))
}

/// What one name with wildcards matches within `folder`.
fn entries(folder: &Path, name: &str, typed: &Path) -> Result<Vec<PathBuf>> {
    let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(name);
    let matches = glob::glob(&pattern.to_string_lossy()).map_err(|cause| invalid(typed, &cause))?;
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
