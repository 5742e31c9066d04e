//! A batch that the consumer has written into memory of its own.

use std::ffi::c_void;
use std::ops::Deref;
use std::sync::Arc;
use std::{fmt, ptr};

use gpufeed_kernels::VECTOR_BYTES;
use smallvec::SmallVec;

use crate::pipeline::Batch;
use crate::pipeline::buffers::SlotLease;
use crate::transform::{Lead, ListSize, ListSizes};
use crate::{Error, Field, Result};

/// Memory of your own for one column of a batch, in C order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// On a GPU, a `CUdeviceptr` that is a multiple of 16. On the CPU device, a pointer.
    pub address: u64,
    /// The room there. Only the batch's rows are written.
    pub bytes: usize,
}

/// One step's rows, ready to be written where you want them: into a framework's tensors, or into
/// the inputs of a captured CUDA graph.
///
/// On a GPU its transforms have yet to run, and it takes up one of the loader's slots until it is dropped.
pub struct Pending {
    pub(crate) content: PendingRows,
    pub(crate) fields: Arc<[Field]>,
    pub(crate) rows: usize,
    pub(crate) epoch: u64,
}

// A box would be an allocation for each batch.
#[allow(clippy::large_enum_variant)]
pub enum PendingRows {
    Made(Batch),
    Staged(SlotLease, Arc<[Lead]>, ListSizes),
}

impl Pending {
    /// The number of rows, which is never 0.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The epoch that it belongs to, counted from 0.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// Its columns.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The shape of the column with this number among the fields, as [`Column::shape`](crate::Column::shape)
    /// would give it. Panics if there is none.
    pub fn shape(&self, column: usize) -> impl Deref<Target = [usize]> + use<> {
        match &self.content {
            PendingRows::Made(batch) => batch.columns()[column].shape().into(),
            PendingRows::Staged(_, leads, sizes) => {
                leads[column].shape(self.rows, sizes, &self.fields[column].shape)
            }
        }
    }

    /// As [`Batch::longest_document`].
    pub fn longest_document(&self) -> Option<usize> {
        match &self.content {
            PendingRows::Made(batch) => batch.longest_document(),
            PendingRows::Staged(.., sizes) => ListSize::longest_document(sizes),
        }
    }

    /// Writes each column to its target, in the order of [`fields`](Self::fields). `None` leaves one out.
    ///
    /// On a GPU it queues the transforms on `stream` and returns, so they follow what the stream
    /// has queued and precede what it queues next. Null is the legacy default stream. The CPU device
    /// copies the columns, and ignores `stream`.
    ///
    /// # Safety
    /// Each target is `bytes` bytes of the loader's device's memory, which nothing else uses and
    /// which stay allocated until they are written. `stream` is a stream of the GPU's primary context.
    pub unsafe fn write_raw(
        &mut self,
        targets: &[Option<Target>],
        stream: *mut c_void,
    ) -> Result<()> {
        let addresses = self.addresses(targets)?;
        match &mut self.content {
            // SAFETY: the caller's contract.
            PendingRows::Staged(lease, ..) => unsafe { lease.get().write(&addresses, stream) },
            PendingRows::Made(batch) => {
                for (column, address) in batch.columns().iter().zip(addresses) {
                    let (bytes, to) = (column.as_bytes()?, address as usize);
                    if to != 0 {
                        let to = ptr::with_exposed_provenance_mut(to);
                        // SAFETY: the target has room, and the caller answers for it.
                        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), to, bytes.len()) };
                    }
                }
                Ok(())
            }
        }
    }

    fn addresses(&self, targets: &[Option<Target>]) -> Result<SmallVec<[u64; 64]>> {
        if targets.len() != self.fields.len() {
            return Err(Error::Data(format!(
                "there are {} targets for {} columns; give one for each column, or None to leave it out",
                targets.len(),
                self.fields.len()
            )));
        }
        let is_on_gpu = matches!(self.content, PendingRows::Staged(..));
        let check = |(column, (field, target)): (usize, (&Field, &Option<Target>))| {
            let Some(Target { address, bytes }) = *target else { return Ok(0) };
            let needed = match field.is_ragged {
                true => self.shape(column).iter().product::<usize>() * field.dtype.size(),
                false => self.rows * field.row_bytes(),
            };
            let problem = match () {
                _ if needed == 0 => return Ok(0),
                _ if address == 0 => "is a null pointer; allocate it".to_owned(),
                _ if bytes < needed => format!(
                    "has {bytes} bytes, but {} rows of {field} need {needed}; make it larger",
                    self.rows
                ),
                _ if is_on_gpu && !address.is_multiple_of(VECTOR_BYTES as u64) => format!(
                    "is at {address:#x}, which is not a multiple of {VECTOR_BYTES}; give it an allocation of its own"
                ),
                _ => return Ok(address),
            };
            Err(Error::column(
                &field.name,
                format!("the target of column {:?} {problem}", field.name),
            ))
        };
        self.fields.iter().zip(targets).enumerate().map(check).collect()
    }
}

impl fmt::Debug for Pending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { fields, rows, epoch, .. } = self;
        let mut pending = f.debug_struct("Pending");
        pending.field("fields", fields).field("rows", rows).field("epoch", epoch).finish()
    }
}
