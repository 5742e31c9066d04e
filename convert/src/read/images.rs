//! Folders of images, with a subfolder for each class.

use std::fs::File;
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;

use fast_image_resize::Resizer;
use gpufeed::DType;

use super::find::subfolder;
use super::picture::{MAX_PIXELS, Picture};
use crate::progress::Meter;
use crate::write::{Holds, Table};
use crate::{Converter, Error, LeftOut, Result};

/// How many finished images a thread may hold, so that one slow image does not stop the others.
const AHEAD: usize = 8;

pub fn read(root: &Path, files: &[PathBuf], table: &mut Table, meter: &mut Meter) -> Result<()> {
    let has_classes = files.iter().any(|file| subfolder(root, file).is_some());
    let (files, loose): (Vec<_>, Vec<_>) =
        files.iter().partition(|file| !has_classes || subfolder(root, file).is_some());
    let name = |file: &Path| file.strip_prefix(root).unwrap_or(file).to_string_lossy().into_owned();
    table.left_out.extend(loose.iter().map(|file| LeftOut {
        name: name(file),
        reason: "has no class; move it into a class's subfolder".into(),
    }));
    let names = ["image".to_owned(), "label".to_owned()];
    let numbers = table.begin(root, &names[..1 + usize::from(has_classes)])?;

    // A class keeps its code even if none of its images can be decoded.
    table.write(numbers.get(1).copied().flatten(), |column| {
        column.declare(Holds::Categories, &[])?;
        let mut classes = files.iter().filter_map(|file| subfolder(root, file));
        classes.try_for_each(|class| column.code(&class).map(drop))
    })?;

    let settings = table.settings;
    let cores = || thread::available_parallelism().map_or(1, usize::from);
    let threads = settings.threads.unwrap_or_else(cores).min(files.len());
    let rows = thread::scope(|scope| {
        // Thread t decodes every file whose number is t modulo `threads`, which keeps the order.
        let mut queues = Vec::new();
        for first in 0..threads {
            let (sender, queue) = mpsc::sync_channel(AHEAD);
            let mut own = files[first..].iter().step_by(threads);
            let work = move || {
                let mut resizer = Resizer::new();
                own.try_for_each(|file| sender.send(load(file, settings, &mut resizer)).ok())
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
                    table.file_names.push(name(file));
                    rows += 1;
                }
                Err(Error::File { problem, .. }) if settings.skip_damaged => {
                    table.left_out.push(LeftOut { name: name(file), reason: problem });
                }
                Err(Error::File { path, problem }) => {
                    let advice = "replace it, or pass over such files with --skip-damaged";
                    return Err(Error::file(&path, format!("{problem}; {advice}")));
                }
                Err(error) => return Err(error),
            }
            meter.reach(done, files.len() as u64)?;
        }
        Ok(rows)
    })?;
    table.end(rows)
}

fn load(path: &Path, settings: &Converter, resizer: &mut Resizer) -> Result<Picture> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(8 * MAX_PIXELS).read_to_end(&mut bytes));
    read.map_err(Error::io(path))?;
    catch_unwind(AssertUnwindSafe(|| Picture::new(&bytes, settings, resizer)))
        .unwrap_or_else(|_| Err("its contents contradict each other".into()))
        .map_err(|cause| Error::file(path, format!("cannot be decoded ({cause})")))
}

fn add(file: &Path, picture: &Picture, number: Option<usize>, table: &mut Table) -> Result<()> {
    let channels = if table.settings.gray { 1 } else { 3 };
    let shape = [picture.height as usize, picture.width as usize, channels];
    table.write(number, |column| {
        if let Some((_, &[height, width, _])) = column.declared()
            && [height, width] != shape[..2]
        {
            let problem = format!(
                "is {}x{}, but the images before it are {height}x{width}; bring them to one size, as with --size 224",
                shape[0], shape[1]
            );
            return Err(Error::file(file, problem).into());
        }
        column.declare(Holds::Numbers(DType::U8), &shape)?;
        column.append(&picture.bytes)
    })
}
