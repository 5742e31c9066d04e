//! Tasks whose target is one run of groups: copies, conversions, one-hot and next-token targets.

use gpufeed_kernels::task::{Flat, Gathered, lines};
use gpufeed_kernels::{VECTOR_BYTES, group_len, line_group_len};

use super::formula::{self, Formula};
use super::tables::{self, TableBytes};
use super::task::{FusedPart, FusedTask, Variant, WARP_THREADS};
use crate::Result;
use crate::device::cuda::table::divisor;
use crate::order::gcd;
use crate::transform::{Arithmetic, Operation};

/// Past this many groups, a line that ends within a warp costs less than a longer line would.
const LONG_LINE: usize = 1024;

pub fn task(part: &FusedPart, batch_rows: usize, tables: &mut TableBytes) -> Result<FusedTask> {
    let portion = part.portion;
    let (stored, delivered) = (portion.input.dtype.size(), portion.output.dtype.size());
    let variant = |walker, lanes| Variant {
        walker,
        formula: Formula::new(portion, lanes),
        cells: Vec::new(),
    };
    if matches!(portion.operation, Operation::Copy) && portion.follows.is_none() {
        let fold = Fold::new([portion.input.row_bytes(), batch_rows], VECTOR_BYTES, 1, None)?;
        return Ok(FusedTask::new(
            part,
            variant("flat_copy".into(), 1),
            (fold.threads, 0),
            &fold.flat,
        ));
    }

    let (row_len, stored_row) = (portion.output.row_len(), portion.input.row_len());
    // This leaves room to count the elements of a last group that is not whole.
    divisor(row_len.saturating_mul(batch_rows).saturating_add(VECTOR_BYTES))?;
    let arithmetic = formula::arithmetic(portion);
    let one_hot = match &portion.operation {
        Operation::OneHot(one_hot) => Some(one_hot),
        _ => None,
    };
    if one_hot.is_none() && portion.follows.is_none() {
        let fold =
            Fold::new([row_len, batch_rows], group_len(stored.max(2), delivered), 1, arithmetic)?;
        let variant = variant(format!("flat_{stored}_to_{delivered}"), fold.lanes);
        let table = fold.constants(arithmetic, tables);
        return Ok(FusedTask::new(part, variant, (fold.threads, table), &fold.flat));
    }

    let (features, places) = one_hot.map_or((0, 1), |it| (it.sizes.len(), it.sizes.iter().sum()));
    let unit = if portion.follows.is_some() { row_len } else { places };
    let fold = Fold::new([row_len, batch_rows], line_group_len(delivered), unit, arithmetic)?;
    let table = match one_hot {
        Some(one_hot) => tables.words(tables::places(one_hot, features).flatten()),
        None => fold.constants(arithmetic, tables),
    };
    // Where the batch is one line these are rounded, but then no thread takes a step.
    let line_len = fold.flat.line.get() as usize * fold.group_len;
    let gathered = Gathered {
        flat: fold.flat,
        stored_bytes: stored as u32,
        line_stored: (line_len / places * features.max(1)) as u32,
        line_rows: portion.follows.map_or(0, |_| line_len.div_ceil(row_len) as u32),
        stored_row: divisor(stored_row)?,
        features: features as u32,
        places: divisor(places)?,
    };
    let variant = variant(format!("gathered_to_{delivered}"), fold.lanes);
    Ok(FusedTask::new(part, variant, (fold.threads, table), &gathered))
}

/// A batch's groups, folded into lines.
struct Fold {
    flat: Flat,
    group_len: usize,
    /// How many elements of a group need constants of their own.
    lanes: usize,
    threads: u32,
}

impl Fold {
    /// A line is a whole number of `unit`s of elements, and of the arithmetic's periods.
    fn new(
        [row_len, batch_rows]: [usize; 2],
        group_len: usize,
        unit: usize,
        arithmetic: Option<&Arithmetic>,
    ) -> Result<Self> {
        let whole_groups = |len: usize| len / gcd(len as u64, group_len as u64) as usize;
        let (lanes, [repeat, period]) = match arithmetic.filter(|it| it.len > 1) {
            None => (1, [1, 1]),
            Some(it) if it.repeat.is_multiple_of(group_len) => (1, [it.repeat / group_len, it.len]),
            // Groups straddle the constants, so the table runs until both begin together again.
            Some(it) => (group_len, [1, whole_groups(it.period())]),
        };
        // Where there is a unit and arithmetic, the unit is a row, and so is whole periods.
        let mut line = if unit > 1 { whole_groups(unit) } else { repeat * period };
        while !line.is_multiple_of(WARP_THREADS) && line < LONG_LINE {
            line *= 2;
        }
        let groups = row_len.saturating_mul(batch_rows).div_ceil(group_len);
        divisor(groups.saturating_add(1))?;
        let band = line * lines(group_len);
        // A batch that is less than one band is soonest done with a thread for each group.
        let (line, threads) =
            if groups < band { (groups, groups) } else { (line, groups.div_ceil(band) * line) };
        let flat = Flat {
            row_len: row_len as u32,
            line: divisor(line)?,
            entries: tables::entries(arithmetic, lanes, [repeat, period])?,
        };
        Ok(Self { flat, group_len, lanes, threads: divisor(threads)?.get() })
    }

    /// Adds the table of constants, and says where it begins.
    fn constants(&self, arithmetic: Option<&Arithmetic>, tables: &mut TableBytes) -> u32 {
        let Some(arithmetic) = arithmetic else { return 0 };
        let (start, entries) = (tables.next(), self.flat.entries);
        for entry in 0..entries.period.get() as usize {
            let first = entry * entries.repeat.get() as usize * self.group_len;
            tables.entry(arithmetic, first..first + self.lanes);
        }
        start
    }
}
