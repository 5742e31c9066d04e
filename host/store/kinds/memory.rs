//! Bytes in the process's own memory.

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use crate::store::blob::{Blob, Handle, Identity, Medium};
use crate::{Result, Scalar};

#[derive(Clone)]
struct MemoryBlob(Arc<dyn AsRef<[u8]> + Send + Sync>, Arc<Path>);

pub fn in_memory(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Arc<dyn Blob> {
    named_in_memory("an array", bytes)
}

/// Messages have `name` where they would have a file's path.
pub(super) fn named_in_memory(
    name: &'static str,
    bytes: impl AsRef<[u8]> + Send + Sync + 'static,
) -> Arc<dyn Blob> {
    Arc::new(MemoryBlob(Arc::new(bytes), Path::new(name).into()))
}

/// Bytes that were read from a file, which messages name.
pub fn copy_from(file: &Path, bytes: Vec<u8>) -> Arc<dyn Blob> {
    Arc::new(MemoryBlob(Arc::new(bytes), file.into()))
}

pub fn of_values<T: Scalar>(values: Vec<T>) -> Arc<dyn Blob> {
    struct Values<T>(Vec<T>);

    impl<T: Scalar> AsRef<[u8]> for Values<T> {
        fn as_ref(&self) -> &[u8] {
            bytemuck::cast_slice(&self.0)
        }
    }

    in_memory(Values(values))
}

impl MemoryBlob {
    fn bytes(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

impl Blob for MemoryBlob {
    fn path(&self) -> &Path {
        &self.1
    }

    fn len(&self) -> usize {
        self.bytes().len()
    }

    fn identity(&self) -> Identity {
        Identity { number: Arc::as_ptr(&self.0).addr() as u64, ..Identity::default() }
    }

    fn medium(&self) -> Medium {
        Medium::Process
    }

    fn open(&self, _: bool) -> Result<Box<dyn Handle>> {
        Ok(Box::new(self.clone()))
    }

    fn mapping(&self) -> Option<&[u8]> {
        Some(self.bytes())
    }
}

impl Handle for MemoryBlob {
    fn read_at(&self, out: &mut [u8], offset: usize) -> io::Result<usize> {
        self.bytes().get(offset..).unwrap_or_default().read(out)
    }
}
