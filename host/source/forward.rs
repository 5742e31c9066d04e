//! What segments that wrap another have in common.

/// Writes the methods that a wrapper takes over unchanged from the segment in its field `inner`.
macro_rules! forwarded {
    () => {
        fn rows(&self) -> u64 {
            self.inner.rows()
        }

        fn blobs(&self) -> $crate::source::Blobs<'_> {
            self.inner.blobs()
        }

        fn stored_bytes(&self) -> u64 {
            self.inner.stored_bytes()
        }

        fn least_room(&self) -> usize {
            self.inner.least_room()
        }

        fn plain_bytes(&self) -> u64 {
            self.inner.plain_bytes()
        }

        fn chunking(&self) -> Option<$crate::source::Chunking> {
            self.inner.chunking()
        }

        fn locate(
            &self,
            rows: std::ops::Range<u64>,
            input: &mut $crate::store::Input,
            each: &mut $crate::source::Extents,
        ) -> $crate::Result<()> {
            self.inner.locate(rows, input, each)
        }

        fn origin(
            &self,
            row: u64,
            input: &mut $crate::store::Input,
        ) -> $crate::Result<Option<$crate::source::Origin>> {
            self.inner.origin(row, input)
        }

        fn file_name(
            &self,
            row: u64,
            input: &mut $crate::store::Input,
        ) -> $crate::Result<Option<std::path::PathBuf>> {
            self.inner.file_name(row, input)
        }
    };
}
pub(crate) use forwarded;
