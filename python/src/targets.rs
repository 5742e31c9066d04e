//! Batches that are written straight into somebody else's memory.

use std::ffi::c_void;

use gpufeed::internal::{clear, ordinal_of};
use gpufeed::{DType, Device, Field, Pending, Target};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use smallvec::SmallVec;

use crate::delivery::Values;
use crate::error::{Raised, Result};

type Targets = SmallVec<[Option<Target>; 8]>;

/// PyTorch's allocator, which gives each batch new tensors.
pub struct Allocators {
    /// For each column, a function from a shape to a contiguous tensor of the column's type, on the
    /// loader's GPU.
    pub columns: Vec<Option<Py<PyAny>>>,
    /// Returns the handle of the stream that new tensors belong to.
    pub stream: Py<PyAny>,
}

impl Allocators {
    pub fn write<'py>(&self, py: Python<'py>, mut batch: Pending) -> Result<Values<'py>> {
        let mut tensors = Values::new();
        let mut allocate = |column: usize, empty: &Py<PyAny>| {
            let shape = batch.shape(column);
            let bytes = shape.iter().product::<usize>() * batch.fields()[column].dtype.size();
            let tensor = empty.bind(py).call1((PyTuple::new(py, shape.iter())?,))?;
            let address = tensor.call_method0(intern!(py, "data_ptr"))?.extract()?;
            if address == 0 && bytes > 0 {
                let message = "PyTorch made a tensor that has no memory; take batches outside a fake tensor mode";
                return Err(Raised::Named("ExchangeError", message.into()));
            }
            tensors.push(tensor);
            Ok(Target { address, bytes })
        };
        let targets = (self.columns.iter().enumerate())
            .map(|(column, empty)| empty.as_ref().map(|it| allocate(column, it)).transpose())
            .collect::<Result<Targets>>()?;
        let stream: usize = self.stream.bind(py).call0()?.extract()?;
        // SAFETY: each tensor has just been made with this size, and PyTorch reuses its memory only
        // for later work on this stream. PyTorch never destroys its streams.
        py.detach(move || unsafe { batch.write_raw(&targets, stream as *mut c_void) })?;
        Ok(tensors)
    }
}

/// The caller's arrays, which the package has checked against the loader's columns and device.
pub struct Fixed {
    pub addresses: Vec<Option<u64>>,
    /// The rows that each array has.
    pub rows: usize,
    /// Whether a shorter batch is followed by zeros, and not refused.
    pub pad: bool,
    /// Holds the arrays, checks that they have not moved, and returns the handle of a live stream.
    pub prepare: Py<PyAny>,
    /// Takes the number of rows that were written, and returns what the pass yields.
    pub batch: Py<PyAny>,
}

impl Fixed {
    /// Returns the batch's rows.
    pub fn write(&self, py: Python<'_>, mut batch: Pending, device: Device) -> Result<usize> {
        let rows = batch.rows();
        if rows < self.rows && !self.pad {
            let message = format!(
                "this batch has {rows} of the arrays' {} rows, which would leave old rows in them; \
                 give the loader drop_last=True, or give into() pad=True",
                self.rows
            );
            return Err(Raised::Named("SettingError", message));
        }
        let stream: usize = self.prepare.bind(py).call0()?.extract()?;
        let target = |(field, address): (&Field, &Option<u64>)| {
            address.map(|address| Target { address, bytes: self.rows * field.row_bytes() })
        };
        let targets: Targets = batch.fields().iter().zip(&self.addresses).map(target).collect();
        let tail = |array: &Target| {
            let written = array.bytes / self.rows * rows;
            (array.address + written as u64, array.bytes - written)
        };
        // SAFETY: `prepare` answers for the arrays and the stream, and a tail lies within its array.
        py.detach(move || unsafe {
            let stream = stream as *mut c_void;
            batch.write_raw(&targets, stream)?;
            let tails = targets.iter().flatten().map(tail);
            match device {
                _ if rows == self.rows => {}
                Device::Cuda(ordinal) => clear(ordinal, tails, stream)?,
                _ => tails.for_each(|(address, len)| (address as *mut u8).write_bytes(0, len)),
            }
            Ok(rows)
        })
    }
}

/// The device whose memory an address is in, which the CUDA array interface does not say.
#[pyfunction]
pub fn device_of(py: Python<'_>, address: u64) -> String {
    let ordinal = py.detach(|| ordinal_of(address));
    ordinal.map_or("no GPU that the driver knows".into(), |it| Device::Cuda(it).to_string())
}

/// The size of one element.
#[pyfunction]
pub fn item_bytes(dtype: &str) -> Result<usize> {
    Ok(dtype.parse::<DType>()?.size())
}
