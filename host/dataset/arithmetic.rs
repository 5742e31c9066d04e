//! Searches and proportions among the numbers of rows.

/// The most rows in a dataset or an epoch. It leaves room to add positions without overflow.
pub const MAX_ROWS: u64 = 1 << 56;

/// The first number in `0..count` that is not `is_before`, or else `count`. All that are must come first.
pub fn first_not(count: u64, is_before: impl Fn(u64) -> bool) -> u64 {
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if is_before(middle) { (middle + 1, high) } else { (low, middle) };
    }
    low
}

/// The last entry that begins at or before `row`. They rise, and the first begins at 0.
pub fn last_from<T>(starts: &[(u64, T)], row: u64) -> &(u64, T) {
    &starts[starts.partition_point(|(start, _)| *start <= row) - 1]
}

/// The bytes that `rows` rows take on average, if `all_rows` take `bytes`.
pub fn share_of(bytes: u64, rows: u64, all_rows: u64) -> u64 {
    (u128::from(bytes) * u128::from(rows) / u128::from(all_rows)) as u64
}
