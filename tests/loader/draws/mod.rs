//! Mixes, samples, balanced classes and buckets.

mod blocks;
mod buckets;
mod checkpoints;
mod choices;
mod mixes;
mod samples;
mod stacked;

use gpufeed::{Dataset, Loader, LoaderBuilder, Shuffle};

use crate::support::{epoch, numbered, on_cpu};

const SHUFFLES: [Shuffle; 3] = [Shuffle::None, Shuffle::Full, Shuffle::Block];

/// Numbered rows, cut into datasets of these sizes.
fn parts(all: &Dataset, sizes: &[u64]) -> Vec<Dataset> {
    let mut end = 0;
    let part = |&size: &u64| {
        end += size;
        all.slice(end - size..end).unwrap()
    };
    sizes.iter().map(part).collect()
}

fn mixed(sizes: &[u64], weights: &[f64], rows: Option<u64>) -> Dataset {
    let parts = parts(&numbered(sizes.iter().sum(), 1), sizes);
    Dataset::mix(&parts, Some(weights), rows).unwrap()
}

/// Numbered rows, with one column more.
fn with_column(name: &str, values: &[i32]) -> Dataset {
    let column = Dataset::from_vec(name, &[], values.to_vec()).unwrap();
    numbered(values.len() as u64, 1).join(column).unwrap()
}

fn shuffled(data: &Dataset, batch_size: usize, shuffle: Shuffle) -> LoaderBuilder {
    on_cpu(data, batch_size).shuffle(shuffle).seed(3).threads(2)
}

fn epochs(builder: LoaderBuilder, count: usize) -> Vec<Vec<u64>> {
    let mut loader = builder.build().unwrap();
    (0..count).map(|_| epoch(&mut loader)).collect()
}

fn ranks(builder: &LoaderBuilder, world_size: u32) -> impl Iterator<Item = Loader> {
    let own = move |rank| builder.clone().rank(rank).world_size(world_size).even_steps(false);
    (0..world_size).map(move |rank| own(rank).build().unwrap())
}

/// How often each of `distinct` rows comes.
fn counts<'a>(rows: impl IntoIterator<Item = &'a u64>, distinct: u64) -> Vec<u64> {
    let mut counts = vec![0; distinct as usize];
    rows.into_iter().for_each(|&row| counts[row as usize] += 1);
    counts
}

fn spread<'a>(counts: impl IntoIterator<Item = &'a u64, IntoIter: Clone>) -> u64 {
    let counts = counts.into_iter();
    counts.clone().max().unwrap() - counts.min().unwrap()
}
