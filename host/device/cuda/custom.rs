//! A user's kernel as a launch.

use cust::sys::{CUdevice_attribute, CUdeviceptr, CUfunction_attribute};
use smallvec::SmallVec;

use super::Gpu;
use super::context::{Current, call};
use super::kernel::argument;
use super::module::{Function, LaunchShape};
use super::panic::{CONSEQUENCE, PanicReport};
use super::stream::StreamRef;
use crate::nvidia::errors::explain;
use crate::transform::{Custom, CustomKernel, MAX_PARAMETERS, Parameter, Portion};
use crate::{Error, Result};

/// The shared memory that a block may have without asking the driver for more.
const PLAIN_SHARED_BYTES: usize = 48 << 10;

pub struct CustomLaunch {
    function: Function,
    panic: Option<PanicReport>,
    kernel: CustomKernel,
    parameters: Vec<Parameter>,
    /// The elements in a row of its input, and in a row of its output.
    row_lens: [usize; 2],
}

impl CustomLaunch {
    pub fn new(gpu: &Gpu, part: &Portion, custom: &Custom, batch_rows: usize) -> Result<Self> {
        let Custom { kernel, parameters, before } = custom;
        let CustomKernel { ptx, entry, launch, .. } = kernel;
        let refuse = |problem: String| {
            let column = &part.input.name;
            Error::setting("transforms", format!("column {column:?}: kernel {entry:?} {problem}"))
        };
        let input = before.as_ref().map_or(&part.input, |before| &before.output);
        launch.grid(batch_rows, part.output.row_len()).map_err(refuse)?;
        let function = Function::load(&gpu.context, ptx, entry)?;
        make_room(gpu, &function, kernel, refuse)?;
        Ok(Self {
            panic: PanicReport::attach(gpu, &function, ptx, entry)?,
            function,
            kernel: kernel.clone(),
            parameters: parameters.clone(),
            row_lens: [input.row_len(), part.output.row_len()],
        })
    }

    /// # Safety
    /// `source` holds `rows` rows of the kernel's input, and `target` has room for as many of its
    /// output. They stay allocated, as this does, until the kernel is done. `rows` is from 1 to the
    /// batch size.
    pub unsafe fn launch(
        &self,
        current: &Current,
        source: CUdeviceptr,
        target: CUdeviceptr,
        rows: usize,
        stream: StreamRef,
    ) -> Result<()> {
        let [input_len, output_len] = self.row_lens.map(|len| (rows * len) as u64);
        let value = |parameter: &Parameter| match *parameter {
            Parameter::Input => [source, input_len],
            Parameter::InputLen => [input_len, 0],
            Parameter::Output => [target, output_len],
            Parameter::OutputLen => [output_len, 0],
            Parameter::Rows => [rows as u64, 0],
            Parameter::Bits(bits) => [bits, 0],
        };
        let values = SmallVec::<[_; MAX_PARAMETERS]>::from_iter(self.parameters.iter().map(value));
        let mut arguments = SmallVec::<[_; MAX_PARAMETERS]>::from_iter(values.iter().map(argument));
        let wish = &self.kernel.launch;
        let shape = LaunchShape {
            grid: wish.grid(rows, self.row_lens[1]).expect("a whole batch's grid has been checked"),
            block: wish.block(),
            shared_bytes: wish.shared_bytes as u32,
        };
        // SAFETY: these are the kernel's parameters, and the caller answers for the buffers.
        unsafe { self.function.launch_shaped(current, shape, &mut arguments, stream) }
    }
}

/// Checks a block against what this GPU has for this kernel, and asks for large shared memory.
fn make_room(
    gpu: &Gpu,
    function: &Function,
    kernel: &CustomKernel,
    refuse: impl Fn(String) -> Error,
) -> Result<()> {
    use CUfunction_attribute::{
        CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
    };
    let (current, name) = (gpu.context.enter()?, gpu.name());
    let threads = kernel.launch.block_threads();
    let most = function.attribute(&current, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
    if threads > most {
        return Err(refuse(format!(
            "has blocks of {threads} threads, but its registers or its launch bounds allow {most} on {name}; give it a smaller block"
        )));
    }

    let dynamic = kernel.launch.shared_bytes;
    let fixed = function.attribute(&current, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
    if dynamic.saturating_add(fixed) <= PLAIN_SHARED_BYTES {
        return Ok(());
    }
    let which = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
    let mut most = 0;
    // SAFETY: the device came from the driver, and the pointer is to a local.
    unsafe { call!(cuDeviceGetAttribute(&mut most, which, gpu.context.device))? };
    if dynamic.saturating_add(fixed) > most as usize {
        return Err(refuse(format!(
            "asks for {dynamic} bytes of shared memory besides the {fixed} that it declares, but a block on {name} can have {most} in all; lower shared_bytes"
        )));
    }
    function.allow_shared_bytes(&current, dynamic as u32)
}

/// A driver error of a loader that launches these kernels, with what they may have to do with it.
pub fn blame<'a>(kernels: impl Iterator<Item = &'a CustomLaunch>, mut error: Error) -> Error {
    // Only a kernel causes these codes. After one of them, every call in the context fails.
    let Error::Cuda { code: code @ (700 | 702 | 710 | 714..=719), explanation, .. } = &mut error
    else {
        return error;
    };
    let kernels = Vec::from_iter(kernels);
    if let Some(panic) = kernels.iter().find_map(|launch| launch.panic.as_ref()?.read()) {
        *explanation = format!("{panic}; {CONSEQUENCE}");
    } else if !kernels.is_empty() {
        let names =
            Vec::from_iter(kernels.iter().map(|launch| format!("{:?}", launch.kernel.entry)));
        *explanation = format!(
            "{}. This loader runs your kernel {}, which may have panicked or gone out of bounds; {CONSEQUENCE}",
            explain(*code),
            names.join(" and ")
        );
    }
    error
}
