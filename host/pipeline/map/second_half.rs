//! The demand of a loader with a map, whose transforms take what that returns.

use super::function::MapFunction;
use super::probe::Probe;
use crate::order::{Cursor, Order, Schedule};
use crate::pipeline::Loader;
use crate::plan::{Demand, FirstHalf};
use crate::transform::{Wishes, mix_labels, spread_as};
use crate::{Dataset, Device, Error, Result, Shuffle, device};

/// How many batches are looked through for one whose items cannot be taken for its rows.
const CLEARER_BATCHES: usize = 16;

/// `first` asks for the batches that the function is given, and `wishes` are for those that it returns.
pub fn second_half(first: Demand, function: &MapFunction, mut wishes: Wishes) -> Result<Demand> {
    let (Probe(columns), batch_rows) = (probe(&first, function)?, first.schedule.batch_rows());
    for (field, list) in &columns {
        let Some(list) = list else { continue };
        if !wishes.chain(&field.name).is_empty() {
            let problem = format!(
                "column {:?} comes from map in shapes that vary, and takes no transforms; do them in the function",
                field.name
            );
            return Err(Error::setting("transforms", problem));
        }
        wishes.parts.insert(field.name.clone(), spread_as(field, *list, batch_rows)?);
    }
    let fields = Vec::from_iter(columns.into_iter().map(|(field, _)| field));
    // An image's chain has done its work if the function has made something else of the image.
    let is_gone = |name: &str| fields.iter().all(|field| field.name != name);
    let images = first.data.fields().filter(|field| field.is_encoded && is_gone(&field.name));
    images.for_each(|field| drop(wishes.chains.remove(&field.name)));
    let mut recipes = wishes.recipes(&fields)?;
    mix_labels(&mut recipes, |name| first.data.vocabulary(name).map(<[_]>::len))?;
    let own = FirstHalf { data: first.data.clone(), recipes: first.recipes.clone() };
    Ok(Demand { data: Dataset::describing(fields)?, recipes, first: Some(own), ..first })
}

/// Calls the function on the first rows. They are the same on every rank, and need no window.
fn probe(first: &Demand, function: &MapFunction) -> Result<Probe> {
    let Demand { order, schedule, recipes, .. } = first;
    let batch_size = schedule.batch_rows();
    let schedule = Schedule { batch_size, rank: 0, world_size: 1, drop_last: false, ..*schedule };
    let demand = Demand {
        order: Order { shuffle: Shuffle::None, ..*order },
        schedule,
        prefetch: Some(1),
        is_resident: false,
        damage: Default::default(),
        ..first.clone()
    };
    let mut loader = Loader::new(&demand, device::open(Device::Cpu)?, None, None)?;
    let mut step = schedule.step(Cursor::default()).expect("a dataset has a row");
    let mut batch = loader.engine.batch(&step)?;
    for _ in 0..CLEARER_BATCHES {
        let next = schedule.step(step.end).filter(|next| next.start.epoch == 0);
        let Some(next) = next.filter(|_| Probe::is_ambiguous(&batch, recipes)) else { break };
        (step, batch) = (next, loader.engine.batch(&next)?);
    }
    let is_ambiguous = Probe::is_ambiguous(&batch, recipes);
    Probe::new(&function.apply(batch, order.seed, &step)?, recipes, batch_size, is_ambiguous)
}
