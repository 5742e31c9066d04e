//! The built-in transforms of all of a batch's columns, as one launch.

use std::ops::Range;
use std::sync::Arc;

use cust::sys::CUdeviceptr;

use super::context::Current;
use super::kernel::{self, argument};
use super::memory::DeviceMemory;
use super::module::Function;
pub use super::splice::FusedPart;
use super::splice::{ENTRY, Listing};
use super::stream::StreamRef;
use super::{Gpu, table};
use crate::Result;

/// There is more than one launch only for contrast, or if the targets' addresses do not fit one's
/// parameters.
pub struct Fused(Vec<FusedLaunch>);

struct FusedLaunch {
    function: Arc<Function>,
    /// The kernel's constants. Plain copies and casts have none.
    tables: Option<DeviceMemory>,
    /// There are enough blocks for a whole batch. In a short one, the spare threads leave at once.
    blocks: u32,
    block_threads: u32,
    targets: Range<usize>,
}

impl Fused {
    pub fn new(gpu: &Gpu, parts: &[FusedPart], batch_rows: usize) -> Result<Self> {
        let load = |Listing { ptx, tables, threads, block_threads, targets }| {
            Ok(FusedLaunch {
                function: kernel::shared(&gpu.context, ptx, ENTRY)?,
                tables: table::upload(gpu, &tables)?,
                blocks: threads.div_ceil(block_threads),
                block_threads,
                targets,
            })
        };
        let listings = Listing::all(parts, batch_rows, gpu.context.capability)?;
        listings.into_iter().map(load).collect::<Result<_>>().map(Self)
    }

    /// Queues the built-in transforms. A column whose target is 0 is not made.
    ///
    /// # Safety
    /// `staged` holds a batch, and each target has room for `rows` rows and is aligned to 16 bytes.
    /// `scratch` has the layout's size, and no other work uses it meanwhile.
    /// They stay allocated, as this does, until the work is done. `rows` is from 1 to the batch size.
    pub unsafe fn launch(
        &self,
        current: &Current,
        [staged, scratch]: [CUdeviceptr; 2],
        targets: &[CUdeviceptr],
        rows: usize,
        stream: StreamRef,
    ) -> Result<()> {
        let rows = u32::try_from(rows).expect("a batch's rows were counted in 31 bits");
        for launch in &self.0 {
            let targets = &targets[launch.targets.clone()];
            if targets.iter().all(|&target| target == 0) {
                continue;
            }
            let tables = launch.tables.as_ref().map_or(0, |tables| tables.address);
            let mut arguments = [
                argument(&staged),
                argument(&scratch),
                argument(&tables),
                argument(&rows),
                argument(targets),
            ];
            // SAFETY: these are the kernel's parameters, and the caller answers for the buffers.
            unsafe {
                launch.function.launch(
                    current,
                    launch.blocks,
                    launch.block_threads,
                    &mut arguments,
                    stream,
                )?
            };
        }
        Ok(())
    }
}
