//! Going through files, folders and wheels.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Cursor, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use memmap2::Mmap;
use walkdir::WalkDir;
use zip::ZipArchive;

use super::FileReport;
use super::code::FoundCode;
use super::formats::{CodeFormat, ptx_header};
use crate::doctor::{Code, Finding};
use crate::text::size;
use crate::{Error, Result};

const MAGIC_BYTES: u64 = 8;
const MAX_THREADS: usize = 8;
/// A wheel's member is unpacked in memory, up to this size.
const MAX_MEMBER_BYTES: u64 = 4 << 30;
/// A wheel may unpack to this many times its size, or to `SMALL_BYTES`. No real one packs better.
const MAX_RATIO: u64 = 200;
const SMALL_BYTES: u64 = 16 << 20;

/// A file that holds GPU code, or a finding about one that could not be read.
type Item = Result<FileReport, Finding>;

/// The files that hold GPU code, and findings about the others.
pub fn inspect(paths: &[PathBuf]) -> Result<(Vec<FileReport>, Vec<Finding>)> {
    let (mut files, mut findings) = (Vec::new(), Vec::new());
    for path in paths {
        let metadata = fs::metadata(path).map_err(Error::io(path))?;
        let items = if metadata.is_dir() {
            folder(path)
        } else if metadata.is_file() {
            file(path, true).map_err(Error::io(path))?
        } else {
            return Err(Error::file(
                path,
                "is neither a regular file nor a folder; save the code to a file",
            ));
        };
        if items.is_empty() {
            let summary = format!("{} holds no GPU code that I can see", path.display());
            findings.push(Finding::info(Code::NoGpuCode, summary).seen(
                "code that a program generates, or packs in a way of its own, shows only when it runs",
            ));
        }
        for item in items {
            match item {
                Ok(file) => files.push(file),
                Err(finding) => findings.push(finding),
            }
        }
    }
    Ok((files, findings))
}

fn folder(root: &Path) -> Vec<Item> {
    let (mut paths, mut items, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    // Links to files are followed, and links to folders are not, so there can be no loop.
    for entry in WalkDir::new(root).sort_by_file_name() {
        match entry {
            Ok(entry) => {
                let metadata = fs::metadata(entry.path());
                if metadata.is_ok_and(|it| it.is_file() && seen.insert((it.dev(), it.ino()))) {
                    paths.push(entry.into_path());
                }
            }
            Err(cause) => items.push(Err(unreadable(cause.path().unwrap_or(root), &cause))),
        }
    }
    let next = AtomicUsize::new(0);
    let work = || {
        let mut done = Vec::new();
        while let Some(path) = paths.get(next.fetch_add(1, Ordering::Relaxed)) {
            done.push((
                path,
                file(path, false).unwrap_or_else(|cause| vec![Err(unreadable(path, &cause))]),
            ));
        }
        done
    };
    let mut done: Vec<_> = thread::scope(|scope| {
        let count = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let threads: Vec<_> = (0..count).map(|_| scope.spawn(work)).collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().expect("no file causes a panic"))
            .collect()
    });
    done.sort_by_key(|&(path, _)| path);
    items.extend(done.into_iter().flat_map(|(_, items)| items));
    items
}

fn unreadable(path: &Path, cause: &dyn std::error::Error) -> Finding {
    Finding::warning(Code::Unreadable, format!("{} was not checked", path.display()))
        .seen(cause)
        .fix("check the permissions of the file and its folders")
}

/// A file that the user `named` is meant to be GPU code, whatever it is called.
fn file(path: &Path, named: bool) -> io::Result<Vec<Item>> {
    let (file, name) = (File::open(path)?, path.to_string_lossy());
    let format = CodeFormat::of(&start(&file)?, &name);
    if format.is_none() && !named {
        return Ok(Vec::new());
    }
    #[allow(unsafe_code)]
    // SAFETY: the mapping is read-only, and is read as plain bytes. If another process shortens the
    // file meanwhile, the doctor ends with SIGBUS, as the library's users would.
    let bytes = unsafe { Mmap::map(&file) }?;
    let zip = || bytes.starts_with(b"PK\x03\x04").then_some(CodeFormat::Wheel);
    Ok(match format.or_else(zip).or_else(|| ptx_header(&bytes).map(|_| CodeFormat::Ptx)) {
        Some(CodeFormat::Wheel) => wheel(&name, &bytes),
        Some(format) => Vec::from_iter(item(&name, Some(format), format.read(&bytes))),
        None => {
            let summary =
                format!("{name} is not PTX, a cubin, a fatbin, a Linux binary or a wheel");
            vec![Err(Finding::error(Code::InvalidImage, summary)
                .seen(format!("its size is {}", size(bytes.len() as u64)))
                .fix("if it holds an error message, pass it with --log"))]
        }
    })
}

fn start(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    reader.take(MAGIC_BYTES).read_to_end(&mut start)?;
    Ok(start)
}

fn item(
    name: &str,
    format: Option<CodeFormat>,
    outcome: Result<FoundCode, String>,
) -> Option<Item> {
    match outcome {
        Ok(contents) => FileReport::new(name, contents).map(Ok),
        Err(damage) => {
            let code =
                if format == Some(CodeFormat::Ptx) { Code::InvalidPtx } else { Code::InvalidImage };
            let finding = Finding::error(code, format!("{name} is cut short or damaged"));
            Some(Err(finding.seen(damage).fix("download, copy or build it again")))
        }
    }
}

fn wheel(name: &str, bytes: &[u8]) -> Vec<Item> {
    let mut archive = match ZipArchive::new(Cursor::new(bytes)) {
        Ok(archive) => archive,
        Err(cause) => return Vec::from_iter(item(name, None, Err(cause.to_string()))),
    };
    // Shared by the members, since several may point at the same packed bytes.
    let mut room = (bytes.len() as u64).saturating_mul(MAX_RATIO).max(SMALL_BYTES);
    let mut items = Vec::new();
    for index in 0..archive.len() {
        let name = format!("{name}/{}", archive.name_for_index(index).unwrap_or_default());
        let mut unpack = || -> io::Result<Option<Item>> {
            let mut member = archive.by_index(index)?;
            let mut bytes = start(&mut member)?;
            let Some(format) = CodeFormat::of(&bytes, &name) else { return Ok(None) };
            let len = member.size();
            if len > room.min(MAX_MEMBER_BYTES) || bytes.try_reserve_exact(len as usize).is_err() {
                let finding = Finding::warning(Code::Unreadable, format!("{name} was not checked"))
                    .seen(format!(
                        "it unpacks to {}, which is more than I will hold in memory",
                        size(len)
                    ))
                    .fix("unpack the wheel, and check the folder");
                return Ok(Some(Err(finding)));
            }
            room -= len;
            member.take(len).read_to_end(&mut bytes)?;
            Ok(item(&name, Some(format), format.read(&bytes)))
        };
        items.extend(unpack().unwrap_or_else(|cause| item(&name, None, Err(cause.to_string()))));
    }
    items
}
