//! Finding a draw's strata among the rows of a view of it.

use std::ops::Range;

use crate::dataset::arithmetic::first_not;
use crate::order::Stratum;
use crate::system::zeros;
use crate::{Error, Result};

/// Refuses more rows than a stratum's list can number, which has 32 bits for each.
pub fn check_listable(rows: u64) -> Result<()> {
    match u32::try_from(rows) {
        Ok(_) => Ok(()),
        Err(_) => Err(Error::view(
            "sample",
            format!(
                "{rows} rows are too many to weigh one by one, since the limit is {}; cut the data into parts with slice, and mix those",
                u32::MAX
            ),
        )),
    }
}

/// What is left of each stratum in a view of `rows` rows. `parent` gives the number that a row of
/// the view has in the strata. If those numbers rise, a stratum of neighbouring rows stays one, and
/// its rows need not be visited.
pub fn narrowed_strata(
    strata: &[&Stratum],
    rows: u64,
    is_rising: bool,
    parent: &dyn Fn(u64) -> u64,
) -> Result<Vec<Option<Stratum>>> {
    let extent = |stratum: &Stratum| stratum.row(0)..stratum.row(stratum.len - 1) + 1;
    let within = |old: Range<u64>| {
        let [start, end] = [old.start, old.end].map(|old| first_not(rows, |row| parent(row) < old));
        start..end
    };
    let (mut spans, listed): (Vec<_>, Vec<_>) =
        (0..strata.len()).partition(|&number| strata[number].is_contiguous());
    spans.sort_by_key(|&number| strata[number].row(0));
    let hull = listed.iter().map(|&number| extent(strata[number]));
    let hull = hull.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0);
    let visited = if is_rising { within(hull.clone()) } else { 0..rows };
    check_listable((hull.end - hull.start).max(visited.end - visited.start))?;

    // For each listed row: its stratum's number plus 1, and its own number there.
    let mut owners: Vec<[u32; 2]> = zeros((hull.end - hull.start) as usize)?;
    for number in listed {
        for member in 0..strata[number].len {
            let row = strata[number].row(member) - hull.start;
            owners[row as usize] = [number as u32 + 1, member as u32];
        }
    }
    let weight = |stratum: &Stratum, member: u64| {
        stratum.weights.as_ref().map(|weights| weights.each[member as usize])
    };
    let mut found = vec![(Vec::new(), Vec::new()); strata.len()];
    for row in visited.clone() {
        let old = parent(row);
        let (number, member) = match owners.get(old.wrapping_sub(hull.start) as usize) {
            Some(&[number, member]) if number > 0 => (number as usize - 1, member.into()),
            _ if is_rising => continue,
            _ => {
                let number = spans[spans.partition_point(|&it| strata[it].row(0) <= old) - 1];
                (number, old - strata[number].row(0))
            }
        };
        found[number].0.push((row - visited.start) as u32);
        found[number].1.extend(weight(strata[number], member));
    }

    let narrowed = |(old, (members, mut weights)): (&&Stratum, (Vec<u32>, Vec<f64>))| {
        let new = if is_rising && old.is_contiguous() {
            let own = Some(within(extent(old))).filter(|own| !own.is_empty())?;
            weights.extend(own.clone().map_while(|row| weight(old, parent(row) - old.row(0))));
            Stratum::span(own.start, own.end - own.start)
        } else {
            Stratum::of(Some(members).filter(|it| !it.is_empty())?).moved(visited.start)
        };
        Some(if weights.is_empty() { new } else { new.weighted(weights) })
    };
    Ok(strata.iter().zip(found).map(narrowed).collect())
}
