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
use crate::store::{BlobReader, Places};
use crate::{Error, Field, Result};

/// Makes the column of images. `column` is the name that the user gave to it, if any.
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
    options.places.each(roots, |root| options.places.survey(root))?;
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
            table.notes.extend(labels::doubts(root, classes, &options.places))
        }
        [(first, _), _, ..] if !is_classed => table.notes.push(format!(
            "{} and the other folders give no labels; if they are classes, open the folder that holds them, and if not, name just \"image\" in `columns`",
            first.display()
        )),
        _ => {}
    }
    Ok(Ok(table))
}

/// Returns `None` for a file that cannot be read. A failed request is an error instead, since it says
/// nothing about the object.
fn kind_of(path: &Path, places: &Places) -> Result<Option<FileKind>> {
    if places.file_len(path)?.unwrap_or(0) == 0 {
        return Ok(None);
    }
    match places.open(path).and_then(|it| BlobReader::new(&it)?.bytes(0..FileKind::HEAD_BYTES)) {
        Err(error) if places.is_remote(path) => Err(error),
        head => Ok(head.ok().map(|head| FileKind::of(&head, |_| true))),
    }
}

fn is_named_as_image(path: &Path) -> bool {
    is_listed(path.as_os_str()) || has_ending(path.as_os_str(), &UNLISTED)
}

/// Whether a list of files that begins with this one is a list of images.
pub fn begins_list(first: &Path, options: &OpenOptions) -> Result<bool> {
    use FileKind::*;
    let (is_named, may_be_raw) = (is_named_as_image(first), options.dtype.is_some());
    Ok(match kind_of(first, &options.places)? {
        Some(Jpeg | Png) => is_named || !may_be_raw,
        Some(WebP) => !may_be_raw,
        // One damaged image does not make the list something else.
        None | Some(Unknown | Text | Markup | Json) => is_named && !may_be_raw,
        Some(_) => false,
    })
}

/// Opens image files as rows, in the order given. A file may be listed several times.
pub fn open_files(paths: &[PathBuf], column: Option<&str>, places: &Places) -> Result<Table> {
    use FileKind::*;
    let objects = places.each(paths, |path| {
        if places.is_file(path)?
            && (is_named_as_image(path)
                || matches!(kind_of(path, places)?, Some(Jpeg | Png | WebP)))
        {
            return places.version(path);
        }
        places.check(path)?;
        let first = paths[0].display();
        Err(Error::file(
            path,
            format!("is no image, but {first} is one; narrow the glob or the list"),
        ))
    })?;
    let mut files = FileList::default();
    for (path, object) in paths.iter().zip(objects) {
        let folder = path.parent().unwrap_or(Path::new(""));
        files.push(folder, path.file_name().unwrap_or_default(), object);
    }
    Ok(Table { columns: vec![images(files, column)?], ..Table::default() })
}
