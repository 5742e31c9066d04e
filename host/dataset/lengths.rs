//! The lengths of a ragged column's rows.

use super::Dataset;
use crate::store::Input;
use crate::system::zeros;
use crate::{Error, Result};

/// The rows whose lengths are asked for at once.
const PART_ROWS: usize = 1 << 14;

impl Dataset {
    /// The number of items in each row of a ragged column.
    pub fn lengths(&self, column: &str) -> Result<Vec<u32>> {
        let composed = self.column(column)?;
        let stored = composed.stored().filter(|it| it.field.is_ragged).ok_or_else(|| {
            Error::Data(format!(
                "column {} is not ragged, so its rows have one length; name it in `ragged` when it is opened",
                composed.field
            ))
        })?;
        let (mut input, mut rows) = (Input::opening(stored.segments.blobs()), Vec::new());
        let mut lengths = zeros(self.distinct_rows() as usize)?;
        for (mut out, first) in lengths.chunks_mut(PART_ROWS).zip((0..).step_by(PART_ROWS)) {
            rows.clear();
            rows.extend(first..first + out.len() as u64);
            self.subset.to_stored(&mut rows);
            let runs = rows.chunk_by(|row, next| row + 1 == *next);
            for (segment, rows) in
                runs.flat_map(|run| stored.segments.split(run[0]..run[0] + run.len() as u64))
            {
                let own = out.split_off_mut(..(rows.end - rows.start) as usize);
                segment.lengths(rows, own.expect("the rows are those of this part"), &mut input)?;
            }
        }
        input.verify().map(|()| lengths)
    }
}
