//! Folders of images, with a subfolder for each class.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;

use gpufeed::DType;
use gpufeed::internal::MAX_PIXELS;
use indexmap::IndexMap;

use super::classes::{self, LABEL};
use super::find::subfolder;
use super::picture::{Losses, Picture, Studio};
use crate::progress::Meter;
use crate::write::{Fault, Holds, Table};
use crate::{Converter, Error, LeftOut, Result};

/// How many finished images a thread may hold, so that one slow image does not stop the others.
const AHEAD: usize = 8;

pub fn read(root: &Path, files: &[PathBuf], table: &mut Table, meter: &mut Meter) -> Result<()> {
    let settings = table.settings;
    let pictured: BTreeSet<_> = files.iter().filter_map(|file| subfolder(root, file)).collect();
    let has_classes = !pictured.is_empty();
    let classes = if has_classes { classes::find(root, &pictured, table)? } else { pictured };
    let (files, loose): (Vec<_>, Vec<_>) =
        files.iter().partition(|file| !has_classes || subfolder(root, file).is_some());
    let name = |file: &Path| file.strip_prefix(root).unwrap_or(file).to_string_lossy().into_owned();
    table.left_out.extend(loose.iter().map(|file| LeftOut {
        name: name(file),
        reason: "has no class; move it into a class's subfolder".into(),
    }));
    let names = [table.name.unwrap_or("image"), LABEL].map(String::from);
    if table.is_categories(&names[0]) {
        let problem =
            format!("{:?} holds pixels, which cannot be categories; leave it out", names[0]);
        return Err(Error::setting("categories", problem));
    }
    let numbers = table.begin(root, &names[..1 + usize::from(has_classes)])?;

    // A class keeps its code even if none of its images can be decoded.
    table.write(numbers.get(1).copied().flatten(), |column| {
        column.declare(Holds::Categories, &[])?;
        let mut classes = classes.iter().map(|class| column.vocabulary.code(Some(class)));
        classes.try_for_each(|code| code.map(drop).map_err(Fault::Unfit))
    })?;

    let mut losses = IndexMap::<_, (u64, String)>::new();
    let cores = || thread::available_parallelism().map_or(1, usize::from);
    let threads = settings.threads.unwrap_or_else(cores).min(files.len());
    let rows = thread::scope(|scope| {
        // Thread t decodes every file whose number is t modulo `threads`, which keeps the order.
        let mut queues = Vec::new();
        for first in 0..threads {
            let (sender, queue) = mpsc::sync_channel(AHEAD);
            let mut own = files[first..].iter().step_by(threads);
            let work = move || {
                let mut studio = Studio::default();
                own.try_for_each(|file| sender.send(load(file, settings, &mut studio)).ok())
            };
            thread::Builder::new().spawn_scoped(scope, work).map_err(Error::io(root))?;
            queues.push(queue);
        }
        let mut rows = 0;
        for (done, (file, queue)) in (1..).zip(files.iter().zip(queues.iter().cycle())) {
            match queue.recv().expect("a thread sends an outcome for each of its files") {
                Ok(picture) => {
                    add(file, &picture, numbers[0], table)?;
                    if let Some(class) = subfolder(root, file) {
                        table.write(numbers[1], |column| {
                            column.code(&class).and_then(|code| column.append(&code))
                        })?;
                    }
                    for loss in describe(picture.losses, settings) {
                        losses.entry(loss).or_insert_with(|| (0, name(file))).0 += 1;
                    }
                    table.file_names.push(name(file));
                    rows += 1;
                }
                Err(Error::File { problem, .. }) if settings.skip_damaged => {
                    table.left_out.push(LeftOut { name: name(file), reason: problem });
                }
                Err(Error::File { path, problem }) => {
                    let skip = settings.wording.switch("skip_damaged");
                    let advice = format!("replace it, or pass over such files with {skip}");
                    return Err(Error::file(&path, format!("{problem}; {advice}")));
                }
                Err(error) => return Err(error),
            }
            meter.reach(done, files.len() as u64)?;
        }
        Ok(rows)
    })?;
    for (loss, (count, example)) in losses {
        table.note(format!("{count} of the images, such as {example}, {loss}"));
    }
    table.end(rows)
}

fn describe(losses: Losses, settings: &Converter) -> impl Iterator<Item = String> {
    let turn = losses.turn.then(|| {
        let upright = settings.wording.switch("upright");
        format!("are turned or mirrored by their EXIF tag, and were kept as stored; to apply it, give {upright}")
    });
    let others = [
        losses.transparency.then_some("have transparency, which was dropped"),
        losses.low_bytes.then_some("have 16-bit samples, of which only the high byte was kept"),
    ];
    turn.into_iter().chain(others.into_iter().flatten().map(String::from))
}

fn load(path: &Path, settings: &Converter, studio: &mut Studio) -> Result<Picture> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(8 * MAX_PIXELS).read_to_end(&mut bytes));
    read.map_err(Error::io(path))?;
    studio
        .picture(&bytes, settings)
        .map_err(|cause| Error::file(path, format!("cannot be decoded: {cause}")))
}

fn add(file: &Path, picture: &Picture, number: Option<usize>, table: &mut Table) -> Result<()> {
    let channels = if table.settings.gray { 1 } else { 3 };
    let shape = [picture.height, picture.width, channels];
    table.write(number, |column| {
        if let Some((_, &[height, width, _])) = column.declared()
            && [height, width] != shape[..2]
        {
            let problem = format!(
                "is {}x{}, but the images before it are {height}x{width}; bring them to one size, as with {}",
                shape[0], shape[1], column.wording.number("size", 224)
            );
            return Err(Error::file(file, problem).into());
        }
        column.declare(Holds::Numbers(DType::U8), &shape)?;
        column.append(&picture.bytes)
    })
}
