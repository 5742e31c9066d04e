//! Kernels' constants, laid out as kernels/ reads them and put in device memory.

use gpufeed_kernels::{Divisor, Program};

use super::Gpu;
use super::memory::{DeviceMemory, PinnedMemory};
use crate::order::gcd;
use crate::transform::{Arithmetic, OneHot};
use crate::{Error, Result};

/// The table and the program for threads that take `group_len` elements.
pub fn program(
    gpu: &Gpu,
    arithmetic: &Arithmetic,
    group_len: usize,
) -> Result<(DeviceMemory, Program)> {
    let (repeat, entries) = if arithmetic.len == 1 {
        (1, 1)
    } else if arithmetic.repeat.is_multiple_of(group_len) {
        (arithmetic.repeat / group_len, arithmetic.len)
    } else {
        // Groups straddle the constants, so the table runs until both begin together again.
        (1, arithmetic.period() / gcd(arithmetic.period() as u64, group_len as u64) as usize)
    };
    let mut bytes = Vec::new();
    for first in (0..entries).map(|entry| entry * repeat * group_len) {
        for (constants, which) in
            arithmetic.ops.iter().flat_map(|(_, constants)| [(constants, 0), (constants, 1)])
        {
            for value in (first..first + group_len)
                .map(|element| constants[arithmetic.index(element)][which])
            {
                if arithmetic.wide {
                    bytes.extend(value.to_le_bytes())
                } else {
                    bytes.extend((value as f32).to_le_bytes())
                }
            }
        }
    }
    let ops = arithmetic.ops.iter().rfold(0, |ops, (op, _)| ops << 4 | *op as u32);
    Ok((
        upload(gpu, &bytes)?,
        Program {
            ops,
            len: arithmetic.ops.len() as u32,
            repeat: divisor(repeat)?,
            period: divisor(entries)?,
        },
    ))
}

/// The places of the one-hot vectors of this many codes, and their number.
pub fn places(gpu: &Gpu, one_hot: &OneHot, features: usize) -> Result<(DeviceMemory, Divisor)> {
    let sizes = one_hot.sizes.iter().cycle().take(features);
    // A class that the stored type cannot reach must not match a negative code's bits.
    let class =
        |class: usize| if class as u64 <= one_hot.largest_code() { class as u32 } else { u32::MAX };
    let places: Vec<_> = sizes
        .zip(0_u32..)
        .flat_map(|(&size, feature)| (0..size).map(move |index| [feature, class(index)]))
        .collect();
    Ok((upload(gpu, bytemuck::cast_slice(&places))?, divisor(places.len())?))
}

fn upload(gpu: &Gpu, bytes: &[u8]) -> Result<DeviceMemory> {
    // The driver refuses to allocate nothing.
    let len = bytes.len().max(1);
    let (memory, mut pinned) =
        (DeviceMemory::new(&gpu.context, len)?, PinnedMemory::new(&gpu.context, len)?);
    pinned.bytes_mut()[..bytes.len()].copy_from_slice(bytes);
    let current = gpu.context.enter()?;
    // SAFETY: both have this length, and the next line waits for the copy.
    unsafe { pinned.upload(&current, 0, len, memory.address, *gpu.compute)? };
    gpu.compute.synchronize(&current).map(|()| memory)
}

/// The kernels count in 31 bits.
pub fn divisor(count: usize) -> Result<Divisor> {
    let problem = || {
        format!(
            "gives one column of a batch more than {} elements, which is the limit on a GPU; lower it",
            Divisor::MAX
        )
    };
    Divisor::new(count).ok_or_else(|| Error::setting("batch_size", problem()))
}
