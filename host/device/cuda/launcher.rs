//! What turns a staged batch into its columns: the built-in transforms, and then users' kernels.

use cust::sys::CUdeviceptr;
use smallvec::SmallVec;

use super::Gpu;
use super::context::Current;
use super::custom::{self, CustomLaunch};
use super::fused::{Fused, FusedPart};
use super::splice::Listing;
use super::stream::StreamRef;
use crate::transform::{Operation, Recipe, SlotLayout, portions};
use crate::{Error, Result};

/// An address for each column of a batch.
pub type Targets = SmallVec<[CUdeviceptr; 64]>;

pub struct Launcher {
    built_in: Option<Fused>,
    customs: Vec<CustomStep>,
}

struct CustomStep {
    launch: CustomLaunch,
    /// Where its input lies: in the scratch memory if built-in transforms come first.
    source: u64,
    is_in_scratch: bool,
    target: usize,
}

impl Launcher {
    pub fn new(gpu: &Gpu, recipes: &[Recipe], layout: &SlotLayout) -> Result<Self> {
        let mut customs = Vec::new();
        for ((target, portion), place) in portions(recipes).into_iter().zip(&layout.places) {
            let Operation::Custom(custom) = &portion.operation else { continue };
            let is_in_scratch = custom.before.is_some();
            customs.push(CustomStep {
                launch: CustomLaunch::new(gpu, portion, custom, layout.batch_rows)?,
                source: if is_in_scratch { place.scratch } else { place.rows },
                is_in_scratch,
                target,
            });
        }
        let parts = built_in_parts(recipes, layout);
        let built_in = (!parts.is_empty()).then(|| Fused::new(gpu, &parts, layout.batch_rows));
        Ok(Self { built_in: built_in.transpose()?, customs })
    }

    /// Queues all transforms of a batch. A column whose target is 0 is not made.
    ///
    /// # Safety
    /// As for [`Fused::launch`].
    pub unsafe fn launch(
        &self,
        current: &Current,
        [staged, scratch]: [CUdeviceptr; 2],
        mut targets: Targets,
        rows: usize,
        stream: StreamRef,
    ) -> Result<()> {
        for step in &self.customs {
            let is_needed = step.is_in_scratch && targets[step.target] != 0;
            targets.push(if is_needed { scratch + step.source } else { 0 });
        }
        if let Some(built_in) = &self.built_in {
            // SAFETY: the caller's contract.
            unsafe { built_in.launch(current, [staged, scratch], &targets, rows, stream)? };
        }
        for step in self.customs.iter().filter(|step| targets[step.target] != 0) {
            let source = step.source + if step.is_in_scratch { scratch } else { staged };
            // SAFETY: the caller's contract, and the stream has written the input by then.
            unsafe { step.launch.launch(current, source, targets[step.target], rows, stream)? };
        }
        Ok(())
    }

    /// Adds to a driver's error what users' kernels may have to do with it.
    pub fn blame(&self, error: Error) -> Error {
        custom::blame(self.customs.iter().map(|step| &step.launch), error)
    }
}

fn built_in_parts<'a>(recipes: &'a [Recipe], layout: &SlotLayout) -> Vec<FusedPart<'a>> {
    let (mut parts, mut customs) = (Vec::new(), 0);
    for ((target, portion), place) in portions(recipes).into_iter().zip(&layout.places) {
        let (source, extras) = match (portion.follows, &portion.list) {
            (Some(inputs), _) => (layout.places[inputs].rows, place.rows),
            (_, Some(list)) => (layout.places[list.leader].rows, 0),
            _ => (place.rows, place.placements),
        };
        let means = place.means;
        let Operation::Custom(custom) = &portion.operation else {
            parts.push(FusedPart { portion, source, extras, means, target });
            continue;
        };
        if let Some(portion) = &custom.before {
            // Each custom kernel has a target for its input, after those of the columns.
            parts.push(FusedPart {
                portion,
                source,
                extras,
                means,
                target: recipes.len() + customs,
            });
        }
        customs += 1;
    }
    parts
}

/// The PTX and the threads of each launch of built-in transforms, on a GPU of this capability.
pub fn listings(
    recipes: &[Recipe],
    batch_rows: u64,
    capability: u32,
) -> Result<Vec<(String, u32)>> {
    let layout = SlotLayout::new(recipes, batch_rows);
    let listings = Listing::all(&built_in_parts(recipes, &layout), layout.batch_rows, capability)?;
    Ok(listings.into_iter().map(|listing| (listing.ptx, listing.threads)).collect())
}
