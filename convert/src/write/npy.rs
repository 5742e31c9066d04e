//! A .npy file whose number of rows is known only at the end.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use gpufeed::internal::npy_header;
use gpufeed::{DType, Field};

const PIECE_BYTES: u64 = 1 << 20;

/// Holds no file descriptor between writes, since a table may have more columns than a process may
/// have descriptors. The header stays blank until `finish`, so an unfinished file never opens.
pub struct Npy {
    pub field: Field,
    path: PathBuf,
    header_bytes: u64,
    written_bytes: u64,
    buffer: Vec<u8>,
    buffer_limit: usize,
}

impl Npy {
    pub fn new(path: PathBuf, field: Field, buffer_limit: usize) -> Self {
        let header_bytes = header(&field, 0).len() as u64;
        Self { field, path, header_bytes, written_bytes: 0, buffer: Vec::new(), buffer_limit }
    }

    pub fn rows(&self) -> u64 {
        (self.written_bytes + self.buffer.len() as u64) / self.field.row_bytes() as u64
    }

    #[inline]
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.buffer.len() + bytes.len() <= self.buffer_limit {
            self.buffer.extend_from_slice(bytes);
            return Ok(());
        }
        self.flush(bytes).map(drop)
    }

    fn flush(&mut self, more: &[u8]) -> io::Result<File> {
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(&self.path)?;
        for bytes in [&self.buffer, more] {
            file.write_all_at(bytes, self.header_bytes + self.written_bytes)?;
            self.written_bytes += bytes.len() as u64;
        }
        self.buffer.clear();
        Ok(file)
    }

    /// Calls `each` with the file, the place of a piece of its elements, and that piece.
    fn pieces<E: From<io::Error>>(
        &mut self,
        mut each: impl FnMut(&File, u64, &mut [u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let file = self.flush(&[])?;
        let mut piece = Vec::new();
        for start in (0..self.written_bytes).step_by(PIECE_BYTES as usize) {
            piece.resize((self.written_bytes - start).min(PIECE_BYTES) as usize, 0);
            file.read_exact_at(&mut piece, self.header_bytes + start)?;
            each(&file, self.header_bytes + start, &mut piece)?;
        }
        Ok(())
    }

    /// Replaces each `int64` element `n` by `codes[n]`.
    pub fn renumber(&mut self, codes: &[i64]) -> io::Result<()> {
        self.pieces(|file, place, piece| {
            for element in piece.as_chunks_mut().0 {
                *element = codes[usize::from_le_bytes(*element)].to_le_bytes();
            }
            file.write_all_at(piece, place)
        })
    }

    /// Replaces the file by one of another type, whose elements `recast` writes.
    pub fn retype<E: From<io::Error>>(
        &mut self,
        dtype: DType,
        recast: impl Fn(&[u8], &mut [u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let field = Field::new(&self.field.name, dtype, &self.field.shape[..]);
        let mut next = Self::new(self.path.with_added_extension("wider"), field, self.buffer_limit);
        let (size, mut out) = (self.field.dtype.size(), vec![0; dtype.size()]);
        self.pieces(|_, _, piece| {
            piece.chunks_exact(size).try_for_each(|element| {
                recast(element, &mut out)?;
                Ok::<_, E>(next.append(&out)?)
            })
        })?;
        std::mem::replace(self, next).discard();
        Ok(())
    }

    /// Completes the file, moves it to `destination`, and returns its size.
    pub fn finish(mut self, destination: &Path) -> io::Result<u64> {
        let file = self.flush(&[])?;
        file.write_all_at(&header(&self.field, self.rows()), 0)?;
        file.sync_all()?;
        fs::rename(&self.path, destination)?;
        Ok(self.header_bytes + self.written_bytes)
    }

    pub fn discard(self) {
        let _ = fs::remove_file(self.path);
    }
}

fn header(field: &Field, rows: u64) -> Vec<u8> {
    npy_header(field.dtype, &field.shape, rows, 64)
}
