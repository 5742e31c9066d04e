//! The list of supplies.

use std::sync::Arc;

use super::held::Held;
use super::in_place::InPlace;
use super::lists::ListSupply;
use super::photos::Photos;
use super::single::Singles;
use super::window::Window;
use super::{Supply, Watcher};
use crate::Result;
use crate::plan::{Blueprint, Feed, SupplyKind};
use crate::store::Handles;

/// A supply for each of the blueprint's feeds, one for its encoded images and one for its ragged
/// columns. None reads anything before its first job.
pub fn open(blueprint: &Blueprint, watcher: &Arc<dyn Watcher>) -> Result<Vec<Arc<dyn Supply>>> {
    let loads = blueprint.feeds.iter().flat_map(|feed| &feed.loads);
    let handles = Arc::new(Handles::new(loads.flat_map(|load| load.track.segments.blobs())));
    let open = |feed: &Arc<Feed>| -> Result<Arc<dyn Supply>> {
        Ok(match feed.kind {
            SupplyKind::InPlace => {
                Arc::new(InPlace::new(&feed.loads, &blueprint.demand.data, &handles))
            }
            SupplyKind::Held => Arc::new(Held::new(feed, blueprint, &handles)?),
            SupplyKind::Window => Arc::new(Window::new(feed, blueprint, &handles, watcher)?),
            SupplyKind::Rows => Arc::new(Singles::new(feed, blueprint, &handles)),
            SupplyKind::Resident => unreachable!("rows on a GPU are in no feed"),
        })
    };
    let photos = || Ok(Arc::new(Photos::new(blueprint, watcher)?) as Arc<dyn Supply>);
    let lists = || Ok(Arc::new(ListSupply::new(blueprint)) as Arc<dyn Supply>);
    let others =
        [blueprint.decoding.is_needed().then(photos), (!blueprint.lists.is_empty()).then(lists)];
    blueprint.feeds.iter().map(open).chain(others.into_iter().flatten()).collect()
}
