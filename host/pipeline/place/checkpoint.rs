//! A loader's place in its data, as a few numbers.

use serde::{Deserialize, Serialize};

use crate::dataset::{Difference, Fingerprint, digest_text};
use crate::order::{Cursor, DrawMark, Order};
use crate::plan::Given;
use crate::{Error, Result, Shuffle};

/// A checkpoint has the first version that can hold it, so that earlier releases read what they can.
const LATEST_VERSION: u64 = 2;

/// What the consumer has received. It is the same on every rank, and names no path.
///
/// It holds the order's settings, so resuming imposes those. The world size, batch size, threads
/// and device may all differ. With serde, it needs a format that names its fields, as JSON does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    version: u64,
    dataset: Fingerprint,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    draw: Option<DrawMark>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    bucket_by: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    bucket_lengths: Option<String>,
    /// A digest of where the chunks lie, if the order goes by them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    chunks: Option<String>,
    #[serde(flatten)]
    order: Order,
    #[serde(flatten)]
    cursor: Cursor,
}

impl Checkpoint {
    pub(crate) fn new(given: &Given, order: Order, cursor: Cursor) -> Self {
        let (dataset, bucket_by) = (Fingerprint::of(&given.data), given.bucket_by.clone());
        let draw = given.data.draw.as_ref().map(|draw| draw.mark.clone());
        let chunks =
            (order.shuffle == Shuffle::Chunk).then(|| digest_text(given.data.layout.grid.digest()));
        let is_plain =
            dataset.fits_version_1() && draw.is_none() && bucket_by.is_none() && chunks.is_none();
        let (version, bucket_lengths) =
            (if is_plain { 1 } else { 2 }, given.bucket_lengths.map(digest_text));
        Self { version, dataset, draw, bucket_by, bucket_lengths, chunks, order, cursor }
    }

    /// The epoch of the next batch.
    pub fn epoch(&self) -> u64 {
        self.cursor.epoch
    }

    /// The rows of that epoch that all ranks together have received.
    pub fn position(&self) -> u64 {
        self.cursor.position
    }

    /// The state as JSON, which every later release can read.
    pub fn to_json(&self) -> String {
        serde_json::json!(self).to_string()
    }

    /// Reads what [`to_json`](Self::to_json) wrote.
    pub fn from_json(json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let damaged = |cause| {
            Error::Checkpoint(format!(
                "this is not a whole gpufeed checkpoint ({cause}); use an earlier one, or start the epoch anew"
            ))
        };
        check_version(serde_json::from_str::<Versioned>(json).map_err(damaged)?.version)?;
        serde_json::from_str(json).map_err(damaged)
    }

    /// The order and the place, if this is a checkpoint of the same data and buckets.
    pub(crate) fn unpack(&self, given: &Given) -> Result<(Order, Cursor)> {
        check_version(self.version)?;
        let data = &given.data;
        self.check_fit(&Self::new(given, self.order, self.cursor))?;
        let damaged = |problem| {
            Error::Checkpoint(format!("the checkpoint is damaged ({problem}); use an earlier one"))
        };
        self.order.check().map_err(|cause| damaged(cause.to_string()))?;
        if self.order.bucket_rows.is_some() != self.bucket_by.is_some() {
            return Err(damaged("it has only one of bucket_by and bucket_rows".to_owned()));
        }
        if self.cursor.position > data.len() {
            return Err(damaged(format!(
                "position {} is past its {} rows",
                self.cursor.position,
                data.len()
            )));
        }
        Ok((self.order.fitted(data.lottery()), self.cursor))
    }

    /// Compares this with the checkpoint that the loader would make at the same place.
    fn check_fit(&self, now: &Self) -> Result<()> {
        let refuse = |what, [saved, found]: [Option<String>; 2], problem: &str| {
            Err(Error::CheckpointMismatch { what, saved, found, problem: problem.to_owned() })
        };
        let sides = |part: fn(&Self) -> &Option<String>| [self, now].map(|it| part(it).clone());
        let difference = self.dataset.difference(&now.dataset).or_else(|| self.other_draw(now));
        if let Some(Difference { what, sides, words }) = difference {
            let problem = format!(
                "the checkpoint is from other data: {words}; open the same data, or start without it"
            );
            return refuse(what, sides, &problem);
        }
        if self.bucket_by != now.bucket_by {
            let [then, now] = [&self.bucket_by, &now.bucket_by].map(|column| match column {
                Some(column) => format!("bucket_by {column:?}"),
                None => "no bucket_by".to_owned(),
            });
            let problem = format!(
                "the checkpoint is from a loader with {then}, and this one has {now}; give it the same, or start without the checkpoint"
            );
            return refuse("bucket_by", sides(|it| &it.bucket_by), &problem);
        }
        if self.bucket_lengths != now.bucket_lengths {
            let problem = "the checkpoint is from other data: the rows that bucket_by sorts have other lengths; open the same data, or start without it";
            return refuse("bucket_lengths", sides(|it| &it.bucket_lengths), problem);
        }
        if self.chunks != now.chunks {
            let problem = "the checkpoint is from other data: its order goes by the data's chunks, and these rows are stored in other row groups, shards or chunks; open the files that it was made with, or start without it";
            return refuse("chunks", sides(|it| &it.chunks), problem);
        }
        Ok(())
    }

    fn other_draw(&self, now: &Self) -> Option<Difference> {
        let words = DrawMark::difference(self.draw.as_ref(), now.draw.as_ref())?;
        let shown = |draw: &DrawMark| serde_json::json!(draw).to_string();
        Some(Difference {
            what: "draw",
            sides: [self, now].map(|it| it.draw.as_ref().map(shown)),
            words,
        })
    }
}

fn check_version(version: u64) -> Result<()> {
    if (1..=LATEST_VERSION).contains(&version) {
        return Ok(());
    }
    Err(Error::Checkpoint(format!(
        "the checkpoint has format version {version}, and this gpufeed reads versions 1 to {LATEST_VERSION}; upgrade gpufeed"
    )))
}
