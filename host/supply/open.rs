//! The list of supplies.

use std::sync::Arc;

use super::held::Held;
use super::in_place::InPlace;
use super::lists::ListSupply;
use super::photos::Photos;
use super::scout::Scout;
use super::single::Singles;
use super::window::Window;
use super::{Supply, Watcher};
use crate::Result;
use crate::plan::{Blueprint, SupplyKind};
use crate::store::{Depot, Handles, Reserves};

/// A supply for each of the blueprint's feeds, one for its encoded images and one for its ragged
/// columns, after a scout if any needs one. None reads anything before its first job.
pub fn open(blueprint: &Blueprint, watcher: &Arc<dyn Watcher>) -> Result<Vec<Arc<dyn Supply>>> {
    let provision = &blueprint.provision;
    let depot = Depot::new(provision.depot_bytes as usize, watcher.traffic());
    let reserves = Reserves::new(depot, provision.room);
    let loads = blueprint.feeds.iter().flat_map(|feed| &feed.loads);
    let blobs = loads.flat_map(|load| load.track.segments.blobs());
    let handles = Arc::new(Handles::with(Arc::clone(&reserves), blobs));
    let (mut supplies, mut held) =
        (Vec::<Arc<dyn Supply>>::new(), vec![None; blueprint.feeds.len()]);
    for (feed, held) in blueprint.feeds.iter().zip(&mut held) {
        supplies.push(match feed.kind {
            SupplyKind::InPlace => {
                Arc::new(InPlace::new(&feed.loads, &blueprint.demand.data, &handles))
            }
            SupplyKind::Held => {
                held.insert(Arc::new(Held::new(feed, blueprint, &handles)?)).clone()
            }
            SupplyKind::Window => Arc::new(Window::new(feed, blueprint, &handles, watcher)?),
            SupplyKind::Rows => Arc::new(Singles::new(feed, blueprint, &handles)),
            SupplyKind::Resident => unreachable!("rows on a GPU are in no feed"),
        });
    }
    if blueprint.decoding.is_needed() {
        supplies.push(Arc::new(Photos::new(blueprint, &reserves, watcher)?));
    }
    if !blueprint.lists.is_empty() {
        supplies.push(Arc::new(ListSupply::new(blueprint, &reserves)));
    }
    if provision.is_needed() {
        supplies.insert(0, Arc::new(Scout::new(blueprint, &reserves, held)));
    }
    Ok(supplies)
}
