//! Folders of Parquet shards, as Spark, pyarrow and DuckDB write them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::source::formats::{self, FileKind, Request};
use crate::source::photos::names::{DECODED, has_ending, is_visible};
use crate::source::photos::splits::split_in;
use crate::source::{OpenOptions, Table};
use crate::store::paths::{natural_order, quoted};
use crate::store::{BlobReader, Places};
use crate::{Error, Result};

const ENDINGS: [&str; 3] = ["parquet", "parq", "pq"];
/// pandas's manual names a file with such pages `x.parquet.gzip`.
const CODECS: [&str; 6] = ["gzip", "gz", "snappy", "zstd", "brotli", "lz4"];
/// Files with these endings often lie beside the data, and are passed over without a note.
const PAPERS: [&str; 8] = ["md", "txt", "json", "yaml", "yml", "crc", "py", "pdf"];
/// The folders of tables that keep replaced files, and know by a log which ones count.
const LOGS: [(&str, &str); 2] = [("_delta_log", "Delta Lake"), (".hoodie", "Hudi")];
/// In a folder with no Parquet ending, this many files that have none at all are looked into.
const TRIED: usize = 3;
/// How many globs a refusal offers.
const SHOWN: usize = 6;

/// Opens folders one after another, unless one of them has no Parquet in it.
pub fn open(
    folders: &[PathBuf],
    column: Option<&str>,
    options: &OpenOptions,
) -> Result<Option<Table>> {
    let (places, mut shards, mut others) = (&options.places, Vec::new(), Vec::new());
    for (own, passed) in places.each(folders, |folder| holdings(folder, places))? {
        if own.is_empty() {
            return Ok(None);
        }
        shards.extend(own);
        others.extend(passed);
    }
    let request = Request::new(options, column.unwrap_or("data"), column.is_some(), folders);
    let mut table = formats::open(&shards, &request)?;
    table.notes.extend(others.first().map(|first| {
        let (count, first) = (others.len(), first.display());
        format!("files that are not Parquet are passed over: {count} in all, such as {first}")
    }));
    Ok(Some(table))
}

/// A folder's shards in natural order, and the other files that could be data.
fn holdings(root: &Path, places: &Places) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let mut files = Vec::new();
    walk(root, places, &mut Vec::new(), &mut files)?;
    files.sort_by(|a, b| natural_order(a, b));
    let is_named = |file: &Path| {
        let name = file.file_name().unwrap_or_default();
        let stem = file.file_stem().filter(|_| has_ending(name, &CODECS));
        has_ending(stem.unwrap_or(name), &ENDINGS)
    };
    // Hive and Athena give their files no ending.
    let is_shard = |file: &Path| match file.extension() {
        None if places.file_len(file)?.unwrap_or(0) > 0 => {
            let head = BlobReader::new(&places.open(file)?)?.bytes(0..FileKind::HEAD_BYTES)?;
            Ok(FileKind::of(&head, |_| true) == FileKind::Parquet)
        }
        _ => Ok(is_named(file)),
    };
    let bare =
        Vec::from_iter(files.iter().filter(|it| it.extension().is_none()).take(TRIED).cloned());
    if !files.iter().any(|file| is_named(file)) && !places.each(&bare, is_shard)?.contains(&true) {
        return Ok(Default::default());
    }
    let (mut shards, mut others) = (Vec::new(), Vec::new());
    for (file, is_shard) in files.iter().zip(places.each(&files, is_shard)?) {
        let is_paper =
            has_ending(file.as_os_str(), &PAPERS) || has_ending(file.as_os_str(), &DECODED);
        if is_shard {
            shards.push(file.clone());
        } else if file.extension().is_some() && !is_paper {
            others.push(file.clone());
        }
    }
    refuse_logged(root, &files, places)?;
    refuse_several(root, &shards)?;
    Ok((shards, others))
}

/// Adds the files at any depth. `lineage` has the folders that this one was reached through.
fn walk(
    folder: &Path,
    places: &Places,
    lineage: &mut Vec<PathBuf>,
    files: &mut Vec<PathBuf>,
) -> Result<()> {
    let real = folder.canonicalize().unwrap_or_else(|_| folder.into());
    if lineage.contains(&real) {
        return Ok(());
    }
    lineage.push(real);
    // Names such as Spark's _SUCCESS and _metadata are no data, but a partition's key may begin with _
    // too.
    let is_marker = |name: &[u8]| name.starts_with(b"_") && !name.contains(&b'=');
    let is_wanted = |name: &Path| {
        is_visible(name.as_os_str()) && !is_marker(name.as_os_str().as_encoded_bytes())
    };
    for entry in places.list(folder, is_wanted)? {
        match places.is_folder(&entry)? {
            true => walk(&entry, places, lineage, files)?,
            false => files.push(entry),
        }
    }
    lineage.pop();
    Ok(())
}

fn refuse_logged(root: &Path, files: &[PathBuf], places: &Places) -> Result<()> {
    let is_iceberg = |file: &PathBuf| file.to_string_lossy().ends_with(".metadata.json");
    let mut kind = files.iter().any(is_iceberg).then_some("Iceberg");
    for (log, name) in LOGS {
        kind = kind.or(places.exists(&root.join(log))?.then_some(name));
    }
    let Some(kind) = kind else { return Ok(()) };
    let problem = format!(
        "is a table of {kind}'s, whose files may have rows that were since deleted or replaced; give the list of its current files, or export it as plain Parquet"
    );
    Err(Error::file(root, problem))
}

/// Refuses shards that are of several splits, or in several folders that are no partitions.
fn refuse_several(root: &Path, shards: &[PathBuf]) -> Result<()> {
    let (mut globs, mut has_splits) = (BTreeMap::new(), false);
    for shard in shards {
        let within = shard.strip_prefix(root).unwrap_or(shard);
        // The glob that matches this shard's kind, and what of it tells the kinds apart.
        let (mut glob, mut kind) = (root.to_owned(), PathBuf::new());
        for name in within.parent().into_iter().flatten() {
            match name.to_str().and_then(|name| name.split_once('=')) {
                Some((key, _)) if key != "split" => glob.push(format!("{key}=*")),
                _ => {
                    let is_keyed = name.as_encoded_bytes().starts_with(b"split=");
                    has_splits |= is_keyed || split_in(name).is_some();
                    glob.push(name);
                    kind.push(name);
                }
            }
        }
        let ending = shard.extension().map(|it| format!(".{}", it.display())).unwrap_or_default();
        let name = shard.file_name().unwrap_or(OsStr::new(""));
        glob.push(match split_in(name) {
            Some((split, is_first)) => {
                has_splits = true;
                kind.push(format!("{split}*"));
                format!("{}{split}*{ending}", if is_first { "" } else { "*" })
            }
            None => format!("*{ending}"),
        });
        globs.entry(kind).or_insert(glob);
    }
    if globs.len() < 2 {
        return Ok(());
    }
    let shown = Vec::from_iter(globs.values().take(SHOWN).map(|glob| quoted(glob))).join(", ");
    let more = if globs.len() > SHOWN { " and so on" } else { "" };
    let problem = match has_splits {
        true => format!("holds Parquet of several splits; open one of {shown}{more}"),
        false => format!(
            "holds Parquet in several folders that are not named KEY=VALUE, and may be different tables; open one of {shown}{more}, or all as {}",
            quoted(&root.join("**/*.parquet"))
        ),
    };
    Err(Error::file(root, problem))
}
