//! A loader's place in its data, as a few numbers.

use serde::{Deserialize, Serialize};

use crate::dataset::Fingerprint;
use crate::order::{Cursor, Order};
use crate::{Dataset, Error, Result};

const VERSION: u64 = 1;

/// What the consumer has received. It is the same on every rank, and names no path.
///
/// It holds the order's settings, so resuming imposes those. The world size, batch size, threads
/// and device may all differ. With serde, it needs a format that names its fields, as JSON does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    version: u64,
    dataset: Fingerprint,
    #[serde(flatten)]
    order: Order,
    #[serde(flatten)]
    cursor: Cursor,
}

impl Checkpoint {
    pub(super) fn new(data: &Dataset, order: Order, cursor: Cursor) -> Self {
        Self { version: VERSION, dataset: Fingerprint::of(data), order, cursor }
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

    /// The order and the place, if this is a checkpoint of `data`.
    pub(super) fn unpack(&self, data: &Dataset) -> Result<(Order, Cursor)> {
        check_version(self.version)?;
        if let Some(difference) = self.dataset.difference(&Fingerprint::of(data)) {
            return Err(Error::Checkpoint(format!(
                "the checkpoint is from other data: {difference}; open the same data, or start without it"
            )));
        }
        let damaged = |problem| {
            Error::Checkpoint(format!("the checkpoint is damaged ({problem}); use an earlier one"))
        };
        self.order.check().map_err(|cause| damaged(cause.to_string()))?;
        if self.cursor.position > data.len() {
            return Err(damaged(format!(
                "position {} is past its {} rows",
                self.cursor.position,
                data.len()
            )));
        }
        Ok((self.order, self.cursor))
    }
}

fn check_version(version: u64) -> Result<()> {
    if version == VERSION {
        return Ok(());
    }
    Err(Error::Checkpoint(format!(
        "the checkpoint has format version {version}, and this gpufeed reads version {VERSION}; upgrade gpufeed"
    )))
}
