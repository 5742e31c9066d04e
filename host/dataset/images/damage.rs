//! Images that cannot be decoded: what a loader does about them, and its list of them.

use std::collections::{BTreeMap, HashSet};

use parking_lot::Mutex;
use serde::Serialize;

use crate::text::{plain, words};

/// A set whose every file is damaged must not fill the memory, nor the log.
const MOST_LISTED: usize = 1000;
const MOST_LOGGED: usize = 10;

/// What a loader does with an image that cannot be decoded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnDamaged {
    /// Its batch is an error, which names the file.
    #[default]
    Error,
    /// A black image takes its place, so that all ranks keep their steps. The report lists it.
    Zeros,
}

words!(OnDamaged, "on_damaged": Error = "error", Zeros = "zeros");

/// An image for which a black one was delivered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Damaged {
    /// Its column in the dataset.
    pub column: String,
    /// Its row's number in the dataset.
    pub row: u64,
    /// Its file, or its shard and its place there.
    pub file: String,
    /// Why it cannot be decoded.
    pub problem: String,
}

/// The damaged images of one loader. Each counts once, however often it is met.
#[derive(Default)]
pub struct DamageLog(Mutex<Met>);

/// An image's key is its row and its column's number.
#[derive(Default)]
struct Met {
    all: HashSet<(u64, usize)>,
    listed: BTreeMap<(u64, usize), Damaged>,
}

impl DamageLog {
    pub fn note(&self, column: usize, damaged: Damaged) {
        let (mut met, key) = (self.0.lock(), (damaged.row, column));
        if !met.all.insert(key) || met.all.len() > MOST_LISTED {
            return;
        }
        let is_logged = met.all.len() <= MOST_LOGGED;
        met.listed.insert(key, damaged.clone());
        // A logger may wait for Python's lock, whose holder may be asking for the report.
        drop(met);
        if is_logged {
            let Damaged { file, problem, .. } = damaged;
            log::warn!("{}", plain(format_args!("a black image stands for {file}: {problem}")));
        }
    }

    /// How many there are, and those that are listed, by row.
    pub fn read(&self) -> (u64, Vec<Damaged>) {
        let met = self.0.lock();
        (met.all.len() as u64, met.listed.values().cloned().collect())
    }
}
