//! Images that have a file each: folders with a subfolder for each class, and lists of files.

mod labels;
mod listing;
pub mod names;
pub mod splits;
mod walk;

use std::path::{Path, PathBuf};

use labels::LABEL;
use listing::FileList;
use names::{UNLISTED, has_ending, is_listed};
use walk::FolderWalk;

use super::formats::FileKind;
use super::{OpenOptions, Stored, Table};
use crate::store::{self, BlobReader};
use crate::{Error, Field, Result};

/// `column` is the name that the user gave to what these files hold.
fn images(files: FileList, column: Option<&str>) -> Result<Stored> {
    let field = Field::encoded(column.unwrap_or("image"));
    Ok(Stored::new(field, vec![Box::new(files.finished()?)]))
}

/// Opens folders one after another, or gives the first that is no folder of images.
pub fn open_folders<'a>(
    roots: &'a [PathBuf],
    column: Option<&str>,
    options: &OpenOptions,
) -> Result<Result<Table, &'a Path>> {
    let (mut walk, mut found) = (FolderWalk::new(options), Vec::new());
    let given = options.vocabularies.get(LABEL);
    for root in roots {
        let before = (walk.files.len(), walk.oddities.shards.count());
        let classes = walk.add(root)?;
        // A picture or two may illustrate the shards of another format.
        if walk.files.len() - before.0 <= walk.oddities.shards.count() - before.1 {
            return Ok(Err(root));
        }
        labels::refuse_splits(root, &classes, given.map(|words| &**words))?;
        found.push((&**root, classes));
    }
    let mut table = Table { notes: walk.oddities.notes(), ..Table::default() };
    let is_classed = !found[0].1.is_empty();
    let name = column.filter(|&name| name != LABEL || !is_classed);
    table.columns.push(images(walk.files, name)?);
    // With neither wanted, both are opened so that the error can list them.
    let is_alone = options.wants("image") && !options.wants(LABEL);
    if is_alone || column.is_some_and(|name| name != LABEL) {
        return Ok(Ok(table));
    }
    if let Some((odd, _)) = found.iter().find(|(_, classes)| classes.is_empty() == is_classed) {
        let problem = format!(
            "and {} cannot be one dataset with labels, because only one of them has class folders; name just \"image\" in `columns`",
            roots[0].display()
        );
        return Err(Error::file(odd, problem));
    }
    if is_classed {
        table.columns.push(labels::column(&found, given)?);
    }
    match &found[..] {
        [(root, classes)] if is_classed && given.is_none() => {
            table.notes.extend(labels::doubts(root, classes))
        }
        [(first, _), _, ..] if !is_classed => table.notes.push(format!(
            "{} and the other folders give no labels; if they are classes, open the folder that holds them, and if not, name just \"image\" in `columns`",
            first.display()
        )),
        _ => {}
    }
    Ok(Ok(table))
}

fn kind_of(path: &Path) -> Option<FileKind> {
    let head = BlobReader::new(&store::open(path).ok()?).ok()?.bytes(0..FileKind::HEAD_BYTES);
    Some(FileKind::of(&head.ok()?, |_| true))
}

fn is_named_as_image(path: &Path) -> bool {
    is_listed(path.as_os_str()) || has_ending(path.as_os_str(), &UNLISTED)
}

/// Whether a list of files that begins with this one is a list of images.
pub fn begins_list(first: &Path, options: &OpenOptions) -> bool {
    use FileKind::*;
    let (is_named, may_be_raw) = (is_named_as_image(first), options.dtype.is_some());
    match kind_of(first) {
        Some(Jpeg | Png) => is_named || !may_be_raw,
        Some(WebP) => !may_be_raw,
        // One damaged image does not make the list something else.
        None | Some(Unknown | Text | Markup | Json) => is_named && !may_be_raw,
        Some(_) => false,
    }
}

/// Opens image files as rows, in the order given. A file may be listed several times.
pub fn open_files(paths: &[PathBuf], column: Option<&str>) -> Result<Table> {
    use FileKind::*;
    let mut files = FileList::default();
    for path in paths {
        let is_file = path.metadata().map_err(Error::io(path))?.is_file();
        let is_image =
            || is_named_as_image(path) || matches!(kind_of(path), Some(Jpeg | Png | WebP));
        let Some(name) = path.file_name().filter(|_| is_file && is_image()) else {
            let first = paths[0].display();
            let problem = format!("is no image, but {first} is one; narrow the glob or the list");
            return Err(Error::file(path, problem));
        };
        files.push(path.parent().unwrap_or(Path::new("")), name);
    }
    Ok(Table { columns: vec![images(files, column)?], ..Table::default() })
}
