//! The task of a column that is made of a ragged one.

use gpufeed_kernels::task::Spreading;

use super::formula::{self, Formula};
use super::tables::{self, TableBytes};
use super::task::{FusedPart, FusedTask, Variant};
use crate::Result;
use crate::device::cuda::table::divisor;
use crate::transform::ListPart;

/// This is about as many threads as a large GPU runs at once. Most batches are far smaller than the
/// largest that could come, and more threads would only be started to find that out.
const MOST_THREADS: u64 = 1 << 18;

pub fn task(
    part: &FusedPart,
    list: &ListPart,
    batch_rows: usize,
    tables: &mut TableBytes,
) -> Result<FusedTask> {
    let (portion, table) = (part.portion, tables.next());
    let arithmetic = formula::arithmetic(portion);
    let [repeat, period] = arithmetic.map_or([1, 1], |it| [it.repeat, it.len]);
    if let Some(arithmetic) = arithmetic {
        for entry in 0..period {
            tables.entry(arithmetic, std::iter::once(entry * repeat));
        }
    }
    let item_len = portion.input.row_len();
    let threads = (list.most_places(batch_rows as u64) * item_len as u64).min(MOST_THREADS) as u32;
    let spreading = Spreading {
        made: list.made as u32,
        laid: list.form.laid as u32,
        threads,
        item_len: divisor(item_len)?,
        stored_bytes: portion.input.dtype.size() as u32,
        delivered_bytes: portion.output.dtype.size() as u32,
        fill: [list.fill as u32, (list.fill >> 32) as u32],
        entries: tables::entries(arithmetic, 1, [repeat, period])?,
    };
    let formula = Formula::new(portion, 1);
    let variant = Variant { walker: "lists".into(), formula, cells: Vec::new() };
    Ok(FusedTask::new(part, variant, (threads, table), &spreading))
}
