//! DLPack: capsules of our batches, and of a framework's results.
//!
//! The structs are those of dlpack.h, version 1.0. A deleter may be called on any thread, without
//! the GIL, and after the interpreter has gone, so ours touch nothing of Python's.

use std::ffi::{CStr, c_void};
use std::ptr::{self, NonNull};
use std::sync::Arc;

use gpufeed::{Column, DType, Device, Output};
use pyo3::ffi;
use pyo3::prelude::*;

use crate::error::{Raised, Result};
use crate::fork::Local;

const CPU: i32 = 1;
const CUDA: i32 = 2;
const CUDA_PINNED: i32 = 3;
const IS_COPIED: u64 = 1 << 1;
/// DLPack's numbers for the two default streams are also the driver's handles for them.
const LEGACY_STREAM: usize = 1;

const TYPE_CODES: [(u8, &[DType]); 6] = [
    (0, &[DType::I8, DType::I16, DType::I32, DType::I64]),
    (1, &[DType::U8, DType::U16, DType::U32, DType::U64]),
    (2, &[DType::F16, DType::F32, DType::F64]),
    (4, &[DType::Bf16]),
    (5, &[DType::Complex64, DType::Complex128]),
    (6, &[DType::Bool]),
];

#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    ndim: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

#[repr(C)]
struct Legacy {
    tensor: Tensor,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
    flags: u64,
    tensor: Tensor,
}

trait Managed {
    /// The capsule's name until a consumer takes it.
    const NAME: &CStr;
}

impl Managed for Legacy {
    const NAME: &CStr = c"dltensor";
}

impl Managed for Versioned {
    const NAME: &CStr = c"dltensor_versioned";
}

/// A managed tensor, followed by all that it points to.
#[repr(C)]
struct Export<M> {
    managed: M,
    kept: Kept,
}

struct Kept {
    /// The shape, then the strides.
    _axes: Vec<i64>,
    _column: Option<Local<Arc<Column>>>,
    _copy: Vec<u8>,
}

pub fn device(device: Device) -> (i32, i32) {
    match device {
        Device::Cuda(ordinal) => (CUDA, ordinal as i32),
        _ => (CPU, 0),
    }
}

/// Which streams may use a batch on the GPU.
pub enum Ordering {
    /// Any. This one, if there is one, waits for the batch.
    Any(Option<usize>),
    /// This one, which outlives the capsule's tensor.
    Only(usize),
}

impl Ordering {
    /// From the `stream` argument of `__dlpack__`.
    pub fn any(stream: Option<i128>) -> Result<Self> {
        match stream.map(|number| (number, usize::try_from(number))) {
            None => Ok(Self::Any(Some(LEGACY_STREAM))),
            Some((-1, _)) => Ok(Self::Any(None)),
            Some((1.., Ok(handle))) => Ok(Self::Any(Some(handle))),
            Some((number, _)) => Err(Raised::Named(
                "ExchangeError",
                format!("stream is {number}; give a handle, 1 or 2 for a default stream, or -1"),
            )),
        }
    }
}

pub enum Rows<'a> {
    Host(&'a Arc<Column>),
    Gpu(&'a Arc<Column>, u32, Ordering),
    Copied(&'a Column, Vec<u8>),
}

pub fn export<'py>(py: Python<'py>, rows: Rows<'_>, versioned: bool) -> Result<Bound<'py, PyAny>> {
    let (column, shared, address, place, copy): (&Column, _, _, _, _) = match rows {
        Rows::Host(column) => {
            (column, Some(column), column.as_bytes()?.as_ptr() as u64, Device::Cpu, Vec::new())
        }
        Rows::Gpu(column, ordinal, ordering) => {
            let handle = |stream| stream as *mut c_void;
            // SAFETY: the protocol has the consumer pass a live stream of this GPU, and `Only`
            // promises that it stays alive.
            let view = unsafe {
                match ordering {
                    Ordering::Any(first) => column.on_any_stream(first.map(handle)),
                    Ordering::Only(stream) => column.on_raw_stream(handle(stream)),
                }
            };
            (column, Some(column), view?.address(), Device::Cuda(ordinal), Vec::new())
        }
        Rows::Copied(column, mut copy) => {
            (column, None, copy.as_mut_ptr() as u64, Device::Cpu, copy)
        }
    };
    let (shape, dtype) = (column.shape(), column.dtype());
    let strides = (0..shape.len()).map(|axis| shape[axis + 1..].iter().product());
    let axes: Vec<i64> = shape.iter().copied().chain(strides).map(|axis| axis as i64).collect();
    let (code, _) =
        TYPE_CODES.iter().find(|(_, types)| types.contains(&dtype)).ok_or_else(|| {
            Raised::Named("ExchangeError", format!("DLPack has no code for {dtype}; add a Cast"))
        })?;
    let (device_type, device_id) = device(place);
    let tensor = Tensor {
        data: address as *mut c_void,
        device_type,
        device_id,
        ndim: shape.len() as i32,
        code: *code,
        bits: (8 * dtype.size()) as u8,
        lanes: 1,
        shape: axes.as_ptr(),
        strides: axes[shape.len()..].as_ptr(),
        byte_offset: 0,
    };
    let (context, flags) = (ptr::null_mut(), if shared.is_none() { IS_COPIED } else { 0 });
    let kept = Kept { _axes: axes, _column: shared.cloned().map(Local::new), _copy: copy };
    if versioned {
        capsule(
            py,
            Versioned { version: [1, 0], context, deleter: Some(delete), flags, tensor },
            kept,
        )
    } else {
        capsule(py, Legacy { tensor, context, deleter: Some(delete) }, kept)
    }
}

fn capsule<M: Managed>(py: Python<'_>, managed: M, kept: Kept) -> Result<Bound<'_, PyAny>> {
    let export = Box::into_raw(Box::new(Export { managed, kept }));
    // SAFETY: the name is static. If no capsule is made, nobody else has the export.
    unsafe {
        let capsule = ffi::PyCapsule_New(export.cast(), M::NAME.as_ptr(), Some(discard::<M>));
        Ok(Bound::from_owned_ptr_or_err(py, capsule).inspect_err(|_| delete::<M>(export.cast()))?)
    }
}

unsafe extern "C" fn delete<M>(managed: *mut M) {
    // SAFETY: it is the first field of a boxed `Export`, and the protocol calls a deleter once.
    drop(unsafe { Box::from_raw(managed.cast::<Export<M>>()) });
}

unsafe extern "C" fn discard<M: Managed>(capsule: *mut ffi::PyObject) {
    // SAFETY: a consumer renames the capsule when it takes over the duty to call the deleter.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, M::NAME.as_ptr()) == 1 {
            delete::<M>(ffi::PyCapsule_GetPointer(capsule, M::NAME.as_ptr()).cast());
        }
    }
}

/// A framework's tensor, which is given back when this is dropped.
struct Taken(NonNull<Legacy>);

// SAFETY: the protocol lets any thread call the deleter, and nothing else is done with it.
unsafe impl Send for Taken {}

impl Drop for Taken {
    fn drop(&mut self) {
        // SAFETY: the capsule was renamed, so the tensor is alive and this is the only call.
        unsafe {
            if let Some(deleter) = self.0.as_ref().deleter {
                deleter(self.0.as_ptr());
            }
        }
    }
}

/// Takes the tensor of a capsule that was made for the legacy default stream. One in host memory
/// is copied now. One on a GPU is kept, and must not change until the writer lets go of it.
pub fn import(capsule: &Bound<'_, PyAny>) -> Result<Output> {
    let refuse = |problem: &str| Raised::Named("ExchangeError", format!("the array {problem}"));
    // SAFETY: Python checks the object's type and name. A capsule of that name holds a `Legacy`,
    // whose `shape` and any `strides` have `ndim` entries.
    let (taken, tensor, shape, strides) = unsafe {
        let managed = ffi::PyCapsule_GetPointer(capsule.as_ptr(), Legacy::NAME.as_ptr());
        let taken = Taken(NonNull::new(managed.cast()).ok_or_else(|| PyErr::fetch(capsule.py()))?);
        ffi::PyCapsule_SetName(capsule.as_ptr(), c"used_dltensor".as_ptr());
        let tensor = ptr::read(&taken.0.as_ref().tensor);
        let list = |first: *const i64| {
            let given = !first.is_null() && tensor.ndim > 0;
            given.then(|| std::slice::from_raw_parts(first, tensor.ndim as usize).to_vec())
        };
        let shape =
            Vec::from_iter(list(tensor.shape).into_iter().flatten().map(|axis| axis as usize));
        let strides = list(tensor.strides).unwrap_or_default();
        (taken, tensor, shape, strides)
    };
    let dtype = TYPE_CODES
        .iter()
        .filter(|(code, _)| *code == tensor.code && tensor.lanes == 1)
        .find_map(|(_, types)| {
            types.iter().find(|dtype| 8 * dtype.size() == usize::from(tensor.bits))
        })
        .ok_or_else(|| refuse("has a type that .npy files lack; convert it to float32"))?;
    let len = shape.iter().product::<usize>() * dtype.size();
    if len == 0 {
        return Ok(Output::from_bytes(*dtype, shape, Vec::new())?);
    }
    let out_of_order = |(axis, &stride): (usize, &i64)| {
        shape[axis] > 1 && stride as usize != shape[axis + 1..].iter().product::<usize>()
    };
    if strides.iter().enumerate().any(out_of_order) {
        return Err(refuse("is not in C order; make it contiguous"));
    }
    let address = tensor.data as u64 + tensor.byte_offset;
    // SAFETY: the tensor was just checked to be `len` contiguous bytes, and `taken` keeps them.
    Ok(unsafe {
        match tensor.device_type {
            CPU | CUDA_PINNED => {
                let bytes = std::slice::from_raw_parts(address as *const u8, len);
                Output::from_bytes(*dtype, shape, gpufeed::internal::copy_of(bytes)?)?
            }
            CUDA => {
                let (ordinal, stream) = (tensor.device_id as u32, LEGACY_STREAM as *mut c_void);
                Output::from_device(*dtype, shape, ordinal, address, stream, taken)?
            }
            _ => return Err(refuse("is on neither the CPU nor a CUDA GPU; copy it to the CPU")),
        }
    })
}
