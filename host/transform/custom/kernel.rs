//! A kernel of the user's own, and its checks against the column that it reads.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;

use super::argument::{Argument, Parameter, bind};
use super::grid::{Blocks, LaunchWish};
use super::signature::Signature;
use crate::nvidia::ptx::Header;
use crate::{BoxError, DType, Field, Scalar};

/// What the CPU device runs in a kernel's place. It takes the shape of a row, the row's bytes, and
/// the bytes to fill.
type Twin = dyn Fn(&[usize], &[u8], &mut [u8]) -> Result<(), BoxError> + Send + Sync;

/// A kernel of your own, as the last transform of a chain.
///
/// Unless [`block`](Self::block) and [`grid`](Self::grid) say otherwise, it is launched in blocks of
/// 256 threads, with one thread for each delivered element, so it must ignore the threads past the end.
#[derive(Clone)]
#[must_use]
pub struct CustomKernel {
    pub(crate) ptx: Arc<str>,
    pub(crate) entry: String,
    input: DType,
    input_shape: Option<Vec<usize>>,
    pub(in crate::transform) output: (DType, Vec<usize>),
    arguments: Vec<Argument>,
    pub(crate) launch: LaunchWish,
    pub(crate) twin: Option<Arc<Twin>>,
    twin_types: Option<(DType, DType)>,
}

impl CustomKernel {
    /// The kernel `entry` of `ptx`, which makes rows of type `output` and shape `shape` from
    /// rows of type `input`. Its parameters are input, output and rows, unless
    /// [`arguments`](Self::arguments) says otherwise.
    ///
    /// # Safety
    /// The kernel touches no memory but the batch's rows in the two buffers, in every column that
    /// it is given. Unless it suits rows of any shape, state its [`input_shape`](Self::input_shape).
    pub unsafe fn new(
        ptx: impl Into<Arc<str>>,
        entry: impl Into<String>,
        input: DType,
        output: DType,
        shape: impl Into<Vec<usize>>,
    ) -> Self {
        Self {
            ptx: ptx.into(),
            entry: entry.into(),
            input,
            input_shape: None,
            output: (output, shape.into()),
            arguments: vec![Argument::Input, Argument::Output, Argument::Rows],
            launch: LaunchWish::default(),
            twin: None,
            twin_types: None,
        }
    }

    /// What the kernel's parameters are given, in order.
    ///
    /// # Safety
    /// What [`new`](Self::new) asks holds with these arguments.
    pub unsafe fn arguments(mut self, arguments: impl Into<Vec<Argument>>) -> Self {
        self.arguments = arguments.into();
        self
    }

    /// Has the loader refuse a column whose rows have another shape.
    ///
    /// # Safety
    /// What [`new`](Self::new) asks holds with this shape.
    pub unsafe fn input_shape(mut self, shape: impl Into<Vec<usize>>) -> Self {
        self.input_shape = Some(shape.into());
        self
    }

    /// Launches this many threads for each row.
    ///
    /// # Safety
    /// What [`new`](Self::new) asks holds with this many.
    pub unsafe fn threads_per_row(mut self, threads: usize) -> Self {
        self.launch.threads_per_row = Some(threads);
        self
    }

    /// The threads of a block, along one to three axes. There can be 1024 in all.
    ///
    /// # Safety
    /// What [`new`](Self::new) asks holds with such blocks.
    pub unsafe fn block(mut self, threads: impl Into<Vec<usize>>) -> Self {
        self.launch.block = threads.into();
        self
    }

    /// The blocks along one to three axes, in place of as many as hold a thread for each element.
    ///
    /// # Safety
    /// What [`new`](Self::new) asks holds with this grid.
    pub unsafe fn grid(mut self, blocks: impl Into<Vec<Blocks>>) -> Self {
        self.launch.grid = Some(blocks.into());
        self
    }

    /// The dynamic shared memory of each block. Above 48 KiB, gpufeed asks the driver to allow it.
    ///
    /// # Safety
    /// What [`new`](Self::new) asks holds with this much.
    pub unsafe fn shared_bytes(mut self, bytes: usize) -> Self {
        self.launch.shared_bytes = bytes;
        self
    }

    /// What the CPU device does to each row. Without it, the loader needs a GPU.
    pub fn cpu_twin<S: Scalar, T: Scalar>(
        self,
        twin: impl Fn(&[S], &mut [T]) + Send + Sync + 'static,
    ) -> Self {
        thread_local!(static ALIGNED: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) });
        let typed = self.cpu_twin_bytes(move |row, out| {
            let out = bytemuck::cast_slice_mut(out);
            match bytemuck::try_cast_slice(row) {
                Ok(row) => twin(row, out),
                Err(_) => ALIGNED.with_borrow_mut(|words| {
                    words.resize(row.len().div_ceil(8), 0);
                    let copy = &mut bytemuck::cast_slice_mut(words)[..row.len()];
                    copy.copy_from_slice(row);
                    twin(bytemuck::cast_slice::<u8, _>(copy), out);
                }),
            }
            Ok(())
        });
        Self { twin_types: Some((S::DTYPE, T::DTYPE)), ..typed }
    }

    /// As [`cpu_twin`](Self::cpu_twin), on a row's bytes, which may be unaligned. Its error reaches the consumer.
    pub fn cpu_twin_bytes(
        self,
        twin: impl Fn(&[u8], &mut [u8]) -> Result<(), BoxError> + Send + Sync + 'static,
    ) -> Self {
        self.cpu_twin_shaped(move |_, row, out| twin(row, out))
    }

    /// As [`cpu_twin_bytes`](Self::cpu_twin_bytes), and also given the shape of the row that it reads.
    pub fn cpu_twin_shaped(
        self,
        twin: impl Fn(&[usize], &[u8], &mut [u8]) -> Result<(), BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self { twin: Some(Arc::new(twin)), twin_types: None, ..self }
    }
}

impl fmt::Debug for CustomKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CustomKernel")
            .field("entry", &self.entry)
            .field("arguments", &self.arguments)
            .finish_non_exhaustive()
    }
}

impl CustomKernel {
    /// Checks the kernel against its PTX and its input, which has been through earlier transforms
    /// unless `is_stored`.
    pub(in crate::transform) fn fit(
        &self,
        input: &Field,
        is_stored: bool,
    ) -> Result<Vec<Parameter>, String> {
        let Self { entry, arguments, output, launch, .. } = self;
        let (type_is, shape_is) = match is_stored {
            true => ("the column is stored as", "the column's are"),
            false => ("the transforms before it give", "the transforms before it give"),
        };
        if self.input != input.dtype {
            return Err(format!(
                "kernel {entry:?} reads {}, but {type_is} {}; change one of them",
                self.input, input.dtype
            ));
        }
        if let Some(shape) = self.input_shape.as_ref().filter(|&shape| *shape != input.shape) {
            return Err(format!(
                "kernel {entry:?} reads rows of shape {shape:?}, but {shape_is} {:?}; change one of them",
                input.shape
            ));
        }
        if let Some((from, to)) = self.twin_types.filter(|&types| types != (self.input, output.0)) {
            return Err(format!(
                "the CPU twin turns {from} into {to}, but kernel {entry:?} turns {} into {}",
                self.input, output.0
            ));
        }
        if Header::parse(&self.ptx).is_none() {
            return Err(format!(
                "the code of kernel {entry:?} has no .version and .target; give the PTX's text, not its path"
            ));
        }
        launch.check().map_err(|problem| format!("kernel {entry:?} {problem}"))?;
        let Signature { parameters: slots, block } = Signature::read(&self.ptx, entry)?;
        if let Some(block) = block.filter(|&block| block != launch.block()) {
            return Err(format!(
                "kernel {entry:?} was compiled for blocks of {block:?} threads, but would get {:?}; set its block",
                launch.block()
            ));
        }
        bind(arguments, &slots).ok_or_else(|| {
            let sizes: Vec<_> = slots.iter().map(|slot| slot.bytes).collect();
            format!("kernel {entry:?} has parameters of {sizes:?} bytes, which do not fit the arguments {arguments:?}; list its arguments, with Output among them")
        })
    }
}
