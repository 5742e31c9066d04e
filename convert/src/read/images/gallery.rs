//! Decoding images on many threads, and adding them to a table in their order.

use std::path::Path;
use std::sync::mpsc;
use std::thread;

use gpufeed::DType;
use indexmap::IndexMap;

use super::picture::{Losses, Picture, Studio};
use crate::write::{Holds, Table};
use crate::{Converter, Error, LeftOut, Result};

/// How many finished rows a thread may hold, so that one slow image does not stop the others.
const AHEAD: usize = 8;

/// Gives `each` what the workers make of the rows below `count`, in order. Every thread has a worker.
pub fn in_order<T: Send, W: FnMut(usize, &mut Studio) -> T>(
    source: &Path,
    count: usize,
    settings: &Converter,
    worker: impl Fn() -> W + Sync,
    mut each: impl FnMut(usize, T) -> Result<()>,
) -> Result<()> {
    let cores = || thread::available_parallelism().map_or(1, usize::from);
    let (threads, worker) = (settings.threads.unwrap_or_else(cores).min(count), &worker);
    thread::scope(|scope| {
        // Thread t decodes every row whose number is t modulo `threads`, which keeps the order.
        let mut queues = Vec::new();
        for first in 0..threads {
            let (sender, queue) = mpsc::sync_channel(AHEAD);
            let work = move || {
                let (mut make, mut studio) = (worker(), Studio::default());
                let mut own = (first..count).step_by(threads);
                own.try_for_each(|row| sender.send(make(row, &mut studio)).ok())
            };
            thread::Builder::new().spawn_scoped(scope, work).map_err(Error::io(source))?;
            queues.push(queue);
        }
        (0..count).zip(queues.iter().cycle()).try_for_each(|(row, queue)| {
            each(row, queue.recv().expect("a thread sends an outcome for each of its rows"))
        })
    })
}

pub fn refuse_categories(column: &str, table: &Table) -> Result<()> {
    if !table.is_categories(column) {
        return Ok(());
    }
    let problem = format!("{column:?} holds pixels, which cannot be categories; leave it out");
    Err(Error::setting("categories", problem))
}

/// Lists the image `name` as left out if the settings allow that. An error names `path`.
pub fn pass_over(path: &Path, name: String, cause: &str, table: &mut Table) -> Result<()> {
    let reason = format!("cannot be decoded: {cause}");
    if table.settings.skip_damaged {
        table.left_out.push(LeftOut { name, reason });
        return Ok(());
    }
    let skip = table.settings.wording.switch("skip_damaged");
    Err(Error::file(path, format!("{reason}; replace it, or pass over such files with {skip}")))
}

/// What the images so far have lost, each with a count and an example.
#[derive(Default)]
pub struct Gallery(IndexMap<String, (u64, String)>);

impl Gallery {
    /// Adds the image `name` to a column. An error names `path`.
    pub fn add(
        &mut self,
        (path, name): (&Path, &str),
        picture: &Picture,
        column: Option<usize>,
        table: &mut Table,
    ) -> Result<()> {
        for loss in describe(picture.losses, table.settings) {
            self.0.entry(loss).or_insert_with(|| (0, name.into())).0 += 1;
        }
        let channels = if table.settings.gray { 1 } else { 3 };
        let shape = [picture.height, picture.width, channels];
        table.write(column, |column| {
            if let Some((_, &[height, width, _])) = column.declared()
                && [height, width] != shape[..2]
            {
                let problem = format!(
                    "is {}x{}, but the images before it are {height}x{width}; bring them to one size, as with {}",
                    shape[0], shape[1], column.wording.number("size", 224)
                );
                return Err(Error::file(path, problem).into());
            }
            column.declare(Holds::Numbers(DType::U8), &shape)?;
            column.append(&picture.bytes)
        })
    }

    pub fn finish(self, table: &mut Table) {
        for (loss, (count, example)) in self.0 {
            table.note(format!("{count} of the images, such as {example}, {loss}"));
        }
    }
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
