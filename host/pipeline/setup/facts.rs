//! Finding out what a plan needs to know about the machine.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::plan::{Demand, Facts};
use crate::store::takes_direct_reads;
use crate::system::{available_memory, process_room};
use crate::{Io, Result};

pub fn facts(demand: &Demand, free_on_gpu: Option<u64>) -> Result<Facts> {
    let available_bytes = available_memory();
    Ok(Facts {
        available_bytes,
        process_room: process_room(),
        cores: std::thread::available_parallelism().map_or(1, usize::from),
        free_on_gpu,
        gpu_holders: String::new(),
        refuses_direct: refuses_direct(
            demand.first_half().as_ref().unwrap_or(demand),
            available_bytes,
        )?,
    })
}

/// Tries a direct read on each file system, unless the files are far too small to be read that way.
fn refuses_direct(demand: &Demand, available_bytes: u64) -> Result<Option<PathBuf>> {
    let tracks = demand.data.tracks();
    let bytes: u64 = tracks.iter().map(|track| track.file_bytes).sum();
    let may_be_direct =
        demand.io == Io::Direct || demand.io == Io::Auto && bytes > available_bytes / 16;
    let mut tried = HashSet::new();
    let files = tracks
        .iter()
        .filter(|it| may_be_direct && !it.segments.is_streamed())
        .flat_map(|track| track.segments.files());
    for file in files.filter(|file| tried.insert(file.identity().volume)) {
        match takes_direct_reads(&**file) {
            Ok(true) => {}
            Err(error) if demand.io == Io::Direct => return Err(error),
            _ => return Ok(Some(file.path().to_owned())),
        }
    }
    Ok(None)
}
