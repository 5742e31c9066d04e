//! The CUDA device.
//!
//! Rows are gathered into a pinned slot, cross the bus on a copy stream, and are transformed on a
//! compute stream. Both streams are non-blocking, and only events order them:
//!
//! | who waits | for | so that |
//! | --- | --- | --- |
//! | a prefetch thread | its slot's `done` | it does not overwrite bytes on their way |
//! | the compute stream | the slot's `uploaded` | kernels read a whole batch |
//! | the stream that fills a buffer | the buffer's `released` | the consumer's queued kernels see the old batch |
//! | the consumer's stream | the buffer's `ready` | its kernels see the new one |
//!
//! Calls go through `cust::sys`, because cust's wrappers drop the non-blocking flag, the JIT's log
//! and several error codes.

#[allow(unsafe_code)]
mod buffer;
#[allow(unsafe_code)]
mod context;
#[allow(unsafe_code)]
pub(crate) mod download;
#[allow(unsafe_code)]
mod kernel;
#[allow(unsafe_code)]
mod memory;
#[allow(unsafe_code)]
mod module;
#[allow(unsafe_code)]
mod slot;
#[allow(unsafe_code)]
mod stream;
#[allow(unsafe_code)]
mod view;

use std::sync::Arc;

pub(crate) use buffer::Buffer;
use context::Context;
use kernel::Kernel;
use module::Module;
use parking_lot::Mutex;
use stream::Stream;
pub use view::CudaView;

use super::{ALIGNMENT, Backend, Filler};
use crate::Result;
use crate::transform::Recipe;

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));

/// A GPU, with our kernels loaded.
pub(crate) struct Gpu {
    copy: Stream,
    compute: Stream,
    /// For reading batches back, which must not queue behind later batches.
    download: Stream,
    module: Module,
    context: Arc<Context>,
}

impl Gpu {
    pub fn open(ordinal: u32) -> Result<Self> {
        let context = Context::open(ordinal, |cuda, capability| {
            module::check("gpufeed's kernels", PTX, cuda, capability)
        })?;
        let module = Module::load(&context, "gpufeed's kernels", PTX)?;
        Ok(Self {
            copy: Stream::new(&context)?,
            compute: Stream::new(&context)?,
            download: Stream::new(&context)?,
            module,
            context,
        })
    }

    pub fn name(&self) -> &str {
        &self.context.name
    }

    pub fn free_bytes(&self) -> Result<u64> {
        self.context.free_bytes()
    }
}

/// One column's way from a slot to its buffer.
struct Route {
    row_bytes: usize,
    pinned_offset: usize,
    /// With the column's offset in the staging memory. Without one, the copy lands in the buffer.
    kernel: Option<(Kernel, usize)>,
}

/// What the prefetch threads of one loader share.
struct Layout {
    routes: Vec<Route>,
    pinned_bytes: usize,
    staging_bytes: usize,
    /// Held while a batch is queued, so that its events time that batch alone.
    queueing: Mutex<()>,
    gpu: Arc<Gpu>,
}

pub(crate) struct Cuda(Arc<Layout>);

impl Cuda {
    pub fn new(gpu: &Arc<Gpu>, recipes: &[Recipe], batch_rows: usize) -> Result<Self> {
        let (mut pinned_bytes, mut staging_bytes) = (0, 0);
        let mut routes = Vec::new();
        for recipe in recipes {
            let row_bytes = recipe.input.row_bytes();
            let bytes = (row_bytes * batch_rows).next_multiple_of(ALIGNMENT);
            let kernel =
                Kernel::new(gpu, recipe, batch_rows)?.map(|kernel| (kernel, staging_bytes));
            staging_bytes += if kernel.is_some() { bytes } else { 0 };
            routes.push(Route { row_bytes, pinned_offset: pinned_bytes, kernel });
            pinned_bytes += bytes;
        }
        Ok(Self(Arc::new(Layout {
            routes,
            pinned_bytes,
            staging_bytes,
            queueing: Mutex::new(()),
            gpu: Arc::clone(gpu),
        })))
    }
}

impl Backend for Cuda {
    fn allocate(&self, bytes: usize) -> Result<super::Buffer> {
        Buffer::new(&self.0.gpu, bytes).map(super::Buffer::Cuda)
    }

    fn filler(&self) -> Result<Box<dyn Filler>> {
        Ok(Box::new(slot::Ring::new(&self.0)?))
    }
}
