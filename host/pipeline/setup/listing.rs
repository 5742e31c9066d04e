//! The code that a loader would give a GPU, for the tools that inspect it.

use crate::Result;
use crate::device::cuda;
use crate::pipeline::LoaderBuilder;

/// The PTX and the threads of each launch that makes a batch, but for users' own kernels.
/// `capability` is 90 for sm_90. No GPU is needed.
pub fn kernel_listings(builder: &LoaderBuilder, capability: u32) -> Result<Vec<(String, u32)>> {
    let demand = builder.demand()?;
    cuda::listings(&demand.recipes, demand.schedule.batch_rows(), capability)
}
