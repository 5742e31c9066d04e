//! Capsules of our batches.
//!
//! A deleter may be called on any thread, without the GIL, and after the interpreter has gone, so
//! ours touch nothing of Python's.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use gpufeed::{Column, Device};
use pyo3::ffi;
use pyo3::prelude::*;

use super::{IS_COPIED, LEGACY_STREAM, Legacy, Managed, TYPE_CODES, Tensor, Versioned, device};
use crate::error::{Raised, Result};
use crate::fork::Local;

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

/// Which streams may use a batch on the GPU.
pub enum Ordering {
    /// Any stream may. The one that is given waits for the batch. If none is, the calling thread
    /// waits, since the consumer cannot order its work after a stream of ours that it does not
    /// know.
    Any(Option<usize>),
    /// Only this stream may, and it outlives the column. The capsule does not hold the column, so
    /// that it goes back to its pool when its lender says, and not whenever a framework calls the
    /// deleter.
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
    let flags = if matches!(rows, Rows::Copied(..)) { IS_COPIED } else { 0 };
    let (column, shared, address, place, copy): (&Column, _, _, _, _) = match rows {
        Rows::Host(column) => {
            (column, Some(column), column.as_bytes()?.as_ptr() as u64, Device::Cpu, Vec::new())
        }
        Rows::Gpu(column, ordinal, ordering) => {
            let handle = |stream| stream as *mut c_void;
            if matches!(ordering, Ordering::Any(None)) {
                py.detach(|| column.wait())?;
            }
            let shared = matches!(ordering, Ordering::Any(_)).then_some(column);
            // SAFETY: the protocol has the consumer pass a live stream of this GPU, and `Only`
            // promises that it stays alive.
            let view = unsafe {
                match ordering {
                    Ordering::Any(first) => column.on_any_stream(first.map(handle)),
                    Ordering::Only(stream) => column.on_raw_stream(handle(stream)),
                }
            };
            (column, shared, view?.address(), Device::Cuda(ordinal), Vec::new())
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
    let context = ptr::null_mut();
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
