//! Finding a row by its place on the line on which each row is as long as its weight.

/// The weights between two running sums. They fill two cache lines.
const RUN: usize = 16;

#[derive(Debug)]
pub struct RowWeights {
    pub each: Vec<f64>,
    /// For each run, the sum of all weights before it. One more entry has the total.
    sums: Vec<f64>,
    /// The line is cut into as many equal parts as there are runs. This has the run in which each
    /// part begins, and then the last run that has any weight.
    guide: Vec<u32>,
}

impl RowWeights {
    /// No weight is negative or above 1, and there are at most 2^32.
    pub fn new(mut each: Vec<f64>) -> Self {
        each.shrink_to_fit();
        let runs = each.len().div_ceil(RUN);
        let mut sums = Vec::with_capacity(runs + 1);
        sums.push(0.0);
        for run in each.chunks(RUN) {
            sums.push(sums[sums.len() - 1] + run.iter().sum::<f64>());
        }
        let (total, mut run) = (sums[runs], 0);
        let last = sums[1..].partition_point(|&sum| sum < total);
        let begins = |part: usize| {
            while run < last && sums[run + 1] <= part as f64 / runs as f64 * total {
                run += 1;
            }
            run as u32
        };
        let guide = (0..=runs).map(begins).collect();
        Self { each, sums, guide }
    }

    pub fn total(&self) -> f64 {
        self.sums[self.sums.len() - 1]
    }

    /// The member that lies at this fraction of the line. It never has a weight of 0.
    pub fn find(&self, fraction: f64) -> u64 {
        let (runs, at) = (self.guide.len() - 1, fraction * self.total());
        let part = ((fraction * runs as f64) as usize).min(runs - 1);
        let [low, high] = [part, part + 1].map(|part| self.guide[part] as usize);
        let run = low + self.sums[low + 1..=high].partition_point(|&sum| sum <= at);
        let (mut left, mut found) = ((at - self.sums[run]).max(0.0), 0);
        for (member, &weight) in self.each[run * RUN..].iter().take(RUN).enumerate() {
            found = if weight > 0.0 && left >= 0.0 { member } else { found };
            left -= weight;
        }
        (run * RUN + found) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_has_its_length_of_the_line_and_none_without_weight_is_found() {
        let mut random = fastrand::Rng::with_seed(1);
        for len in [1, 15, 16, 17, 100, 1000] {
            // Whole runs have no weight, also at both ends.
            let weight = |row: usize| (row / 40 % 2 * random.usize(..3)) as f64 / 4.0;
            let mut each = Vec::from_iter((0..len).map(weight));
            each[len / 2] = 1.0;
            let weights = RowWeights::new(each.clone());
            let points = (weights.total() * 4.0) as usize;
            let mut found = vec![0.0; len];
            for point in 0..points {
                found[weights.find((point as f64 + 0.5) / points as f64) as usize] += 0.25;
            }
            assert_eq!(found, each);
            assert!([0.0, 1.0].iter().all(|&end| each[weights.find(end) as usize] > 0.0));
        }
    }
}
