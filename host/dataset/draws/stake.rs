//! What a user asked of a draw, as a tree, and the lottery that it comes to.

use std::collections::HashMap;

use crate::order::{DrawMark, FRACTION_BITS, Lottery, Stratum};
use crate::{Error, Result};

/// Rows of equal weight become one stratum if there are few enough weights: one for every
/// `STRATUM_ROWS` rows, but at least `STRATUM_ROWS` and at most `MOST_STRATA`.
const MOST_STRATA: usize = 4096;
const STRATUM_ROWS: usize = 16;

/// What the weights of a group's members mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// A member is a dataset, and the weight is its share.
    Mix,
    /// A member is a class, and all have the same weight.
    Balance,
    /// A member is a stratum, and each of its rows has the weight.
    Sample,
    /// A member is a dataset, and the weight is the number of rows that it gives in an epoch.
    Concat,
}

/// A tree whose leaves are strata of rows. Each distinct row is in one of them, even if it is never
/// drawn.
#[derive(Clone, Debug)]
pub enum Stake {
    Rows(Stratum),
    Group(Rule, Vec<(f64, Stake)>),
}

impl Stake {
    /// These rising rows, each with its weight, which is from 0 to 1.
    pub fn by_weight(rows: impl Iterator<Item = u32> + Clone, weights: Vec<f64>) -> Self {
        let most = (weights.len() / STRATUM_ROWS).clamp(STRATUM_ROWS, MOST_STRATA);
        let keys = weights.iter().map(|weight| weight.to_bits());
        let stratum = |(bits, rows)| (f64::from_bits(bits), Self::Rows(Stratum::of(rows)));
        let members = match grouped(rows.clone().zip(keys), most) {
            Some(groups) => groups.into_iter().map(stratum).collect(),
            None => vec![(1.0, Self::Rows(Stratum::of(rows.collect()).weighted(weights)))],
        };
        Self::Group(Rule::Sample, members)
    }

    /// The same tree, with `rows` added to the number of every row.
    pub fn moved(&self, rows: u64) -> Self {
        match self {
            Self::Rows(stratum) => Self::Rows(stratum.moved(rows)),
            Self::Group(rule, members) => {
                Self::Group(*rule, members.iter().map(|(it, own)| (*it, own.moved(rows))).collect())
            }
        }
    }

    pub fn strata<'a>(&'a self, all: &mut Vec<&'a Stratum>) {
        match self {
            Self::Rows(stratum) => all.push(stratum),
            Self::Group(_, members) => members.iter().for_each(|(_, own)| own.strata(all)),
        }
    }

    /// The sum of its rows' or its members' weights. At 0, nothing can be drawn from it.
    pub fn mass(&self) -> f64 {
        match self {
            Self::Rows(it) => it.weights.as_ref().map_or(it.len as f64, |weights| weights.total()),
            Self::Group(rule, members) => members.iter().map(|member| rule.mass(member)).sum(),
        }
    }

    pub fn mark(&self, lottery: &Lottery) -> DrawMark {
        let (view, fractions) = match self {
            Self::Group(Rule::Mix, parts) => {
                let total = self.mass();
                ("mix", Some(parts.iter().map(|(weight, _)| (weight / total) as f32).collect()))
            }
            Self::Group(Rule::Balance, _) => ("balance", None),
            Self::Group(Rule::Concat, _) => ("concat of drawn views", None),
            _ => ("sample", None),
        };
        DrawMark::new(view, fractions, lottery)
    }

    /// The lottery for an epoch of `rows`. The stake's mass must not be 0.
    pub fn lottery(&self, rows: u64, distinct_rows: u64) -> Lottery {
        let mut lottery = Lottery { distinct_rows, ..Lottery::default() };
        self.enter(&mut lottery, u128::from(rows) << FRACTION_BITS, true);
        lottery
    }

    /// Adds its strata to the lottery, and divides between them the part of an epoch that is left
    /// up to `end`. A concat's members come one after another only if it `is_outer`, which means
    /// that nothing but concats encloses it.
    fn enter(&self, lottery: &mut Lottery, end: u128, is_outer: bool) {
        let start = lottery.ends.last().copied().unwrap_or(0);
        match self {
            _ if end == start => {}
            Self::Rows(stratum) => {
                lottery.strata.push(stratum.clone());
                lottery.ends.push(end);
            }
            Self::Group(rule, members) => {
                let (span, total, mut sum) = ((end - start) as f64, self.mass(), 0.0);
                let (is_outer, before) = (is_outer && *rule == Rule::Concat, lottery.strata.len());
                for member in members {
                    sum += rule.mass(member);
                    // The first form is exact for whole shares, and the second cannot overflow.
                    let part = if total >= 1.0 { span / total * sum } else { sum / total * span };
                    let reached =
                        if sum < total { end.min(start + part.round() as u128) } else { end };
                    if is_outer && lottery.strata.len() > before && rule.mass(member) > 0.0 {
                        lottery.seams.push(lottery.strata.len());
                    }
                    member.1.enter(lottery, reached, is_outer);
                }
            }
        }
    }

    /// The same tree, with each stratum replaced by what is `left` of it. Also gives the number of
    /// its rows before and after.
    pub fn narrowed(
        &self,
        left: &mut impl Iterator<Item = Option<Stratum>>,
    ) -> Result<(Self, [u64; 2])> {
        let (rule, members) = match self {
            Self::Group(rule, members) => (*rule, members),
            Self::Rows(old) => {
                let new = left.next().flatten();
                let rows = [old.len, new.as_ref().map_or(0, |new| new.len)];
                return Ok((new.map_or(Self::Group(Rule::Sample, Vec::new()), Self::Rows), rows));
            }
        };
        let (mut kept, mut rows) = (Vec::new(), [0; 2]);
        for (number, &(weight, ref old)) in members.iter().enumerate() {
            let (new, [had, has]) = old.narrowed(left)?;
            if rule == Rule::Mix && weight > 0.0 && new.mass() == 0.0 {
                return Err(Error::view(
                    "mix",
                    format!(
                        "this leaves the mix no rows to draw from its dataset {number}, counted from 0; narrow the datasets first, and then mix them"
                    ),
                ));
            }
            let weight = match rule {
                Rule::Concat => in_proportion(weight as u64, [had, has]) as f64,
                _ => weight,
            };
            kept.push((weight, new));
            rows = [rows[0] + had, rows[1] + has];
        }
        Ok((Self::Group(rule, kept), rows))
    }
}

impl Rule {
    fn mass(self, (weight, stake): &(f64, Stake)) -> f64 {
        match (self, stake.mass()) {
            (Self::Sample, mass) => weight * mass,
            (_, 0.0) => 0.0,
            _ => *weight,
        }
    }
}

/// Scales the rows of an epoch, when a dataset that `had` so many distinct rows now `has` so many.
pub fn in_proportion(rows: u64, [had, has]: [u64; 2]) -> u64 {
    let [rows, had, has] = [rows, had.max(1), has].map(u128::from);
    ((rows * has + had / 2) / had).clamp(1, u64::MAX.into()) as u64
}

/// The rows of each key, in the order in which the keys first come. `None` if they are more than `most`.
pub fn grouped(
    rows: impl Iterator<Item = (u32, u64)>,
    most: usize,
) -> Option<Vec<(u64, Vec<u32>)>> {
    let (mut groups, mut numbers, mut last) = (Vec::<(u64, Vec<u32>)>::new(), HashMap::new(), 0);
    for (row, key) in rows {
        if groups.get(last).is_none_or(|(known, _)| *known != key) {
            last = *numbers.entry(key).or_insert(groups.len());
        }
        if last == groups.len() {
            groups.push((last < most).then(|| (key, Vec::new()))?);
        }
        groups[last].1.push(row);
    }
    Some(groups)
}
