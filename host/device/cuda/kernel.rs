//! A recipe as a launch of one of the kernels in kernels/.

use std::ffi::c_void;
use std::ptr;

use cust::sys::{CUdeviceptr, CUfunction};
use gpufeed_kernels::{Divisor, group_len};

use super::Gpu;
use super::context::{Current, Handle, call};
use super::memory::{DeviceMemory, PinnedMemory};
use super::stream::StreamRef;
use crate::order::gcd;
use crate::transform::{Affine, Operation, Recipe};
use crate::{Error, Result};

const BLOCK_THREADS: u32 = 256;

pub struct Kernel {
    function: Handle<CUfunction>,
    row_len: usize,
    /// The elements that one thread takes.
    group_len: usize,
    table: Option<Table>,
}

/// The constants of a conversion, laid out as kernels/src/device/convert.rs reads them.
struct Table {
    memory: DeviceMemory,
    repeat: Divisor,
    period: Divisor,
}

impl Kernel {
    /// The kernel for `recipe`, if it needs one. It must not outlive `gpu`.
    pub fn new(gpu: &Gpu, recipe: &Recipe, batch_rows: usize) -> Result<Option<Self>> {
        let (stored, delivered) = (recipe.input.dtype, recipe.output.dtype);
        let affine = match &recipe.operation {
            Operation::Copy => return Ok(None),
            Operation::Widen => None,
            Operation::Convert(affine) => Some(affine),
        };
        let (row_len, group_len) =
            (recipe.input.row_len(), group_len(stored.size(), delivered.size()));
        divisor((row_len * batch_rows).div_ceil(group_len))?;
        // The signed widening kernels serve unsigned targets too.
        let function = gpu
            .module
            .function(&format!("{stored}_to_{}", delivered.name().trim_start_matches('u')))?;
        let table = affine
            .map(|affine| Table::new(gpu, affine, group_len, recipe.is_wide()))
            .transpose()?;
        Ok(Some(Self { function, row_len, group_len, table }))
    }

    /// # Safety
    /// Both buffers are aligned to a vector, hold `rows` rows rounded up to a whole group, and stay
    /// allocated, as this does, until the kernel is done. `rows` is from 1 to the batch size.
    pub unsafe fn launch(
        &self,
        _: &Current,
        source: CUdeviceptr,
        target: CUdeviceptr,
        rows: usize,
        stream: StreamRef,
    ) -> Result<()> {
        fn argument<T>(value: &T) -> *mut c_void {
            ptr::from_ref(value).cast_mut().cast()
        }
        let groups = (rows * self.row_len).div_ceil(self.group_len) as u32;
        let mut arguments = [
            argument(&source),
            argument(&target),
            argument(&groups),
            ptr::null_mut(),
            ptr::null_mut(),
            ptr::null_mut(),
        ];
        if let Some(table) = &self.table {
            arguments[3..].copy_from_slice(&[
                argument(&table.memory.address),
                argument(&table.repeat),
                argument(&table.period),
            ]);
        }
        let blocks = groups.div_ceil(BLOCK_THREADS);
        // SAFETY: these are the kernel's parameters; the driver reads as many as it has, and copies
        // them before it returns. The caller answers for the buffers.
        unsafe {
            call!(cuLaunchKernel(
                self.function.0,
                blocks,
                1,
                1,
                BLOCK_THREADS,
                1,
                1,
                0,
                stream.raw(),
                arguments.as_mut_ptr(),
                ptr::null_mut()
            ))
        }
    }
}

impl Table {
    fn new(gpu: &Gpu, affine: &Affine, group_len: usize, wide: bool) -> Result<Self> {
        let (repeat, entries) = if affine.constants.len() == 1 {
            (1, 1)
        } else if affine.repeat.is_multiple_of(group_len) {
            (affine.repeat / group_len, affine.constants.len())
        } else {
            // Groups straddle the constants, so the table runs until both begin together again.
            (1, affine.period() / gcd(affine.period() as u64, group_len as u64) as usize)
        };
        let values = (0..entries).flat_map(|entry| {
            let group =
                (0..group_len).map(move |lane| affine.at(entry * repeat * group_len + lane));
            group.clone().map(|(mean, _)| mean).chain(group.map(|(_, scale)| scale))
        });
        let bytes: Vec<u8> = if wide {
            values.flat_map(f64::to_le_bytes).collect()
        } else {
            values.flat_map(|value| (value as f32).to_le_bytes()).collect()
        };

        let memory = DeviceMemory::new(&gpu.context, bytes.len())?;
        let mut pinned = PinnedMemory::new(&gpu.context, bytes.len())?;
        pinned.bytes_mut().copy_from_slice(&bytes);
        let current = gpu.context.enter()?;
        // SAFETY: both have this length, and the next line waits for the copy.
        unsafe { pinned.upload(&current, 0, bytes.len(), memory.address, *gpu.compute)? };
        gpu.compute.synchronize(&current)?;
        Ok(Self { memory, repeat: divisor(repeat)?, period: divisor(entries)? })
    }
}

/// The kernels count groups in 31 bits.
fn divisor(groups: usize) -> Result<Divisor> {
    Divisor::new(groups).ok_or_else(|| {
        Error::setting(
            "batch_size",
            "makes one column of a batch larger than 32 GiB, which is the limit; lower it",
        )
    })
}
