//! Several columns as one.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use super::dataset::check;
use super::decode::Number;
use super::{Dataset, Decoder, Input, MappedFile, Storage, Stored};
use crate::{DType, Error, Field, Result};

/// How much of one member is read at once, unless a row of it is longer.
const STEP_BYTES: usize = 64 << 10;

impl Dataset {
    /// Replaces these columns by one, `name`, whose rows hold their values end to end, as a matrix
    /// of features does. It takes the place of the first.
    ///
    /// Columns of one type keep it. Mixed integers become `int64`. A mixture with floats becomes
    /// `float64` if one of them is, and otherwise `float32`, which rounds integers past 2^24.
    pub fn stack(
        &self,
        name: &str,
        columns: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        let members = self.select(columns)?.columns;
        let dtype = common_type(&members)?;
        let len = members.iter().map(|member| member.field.row_len()).sum::<usize>();
        let names: HashSet<_> = members.iter().map(|member| &member.field.name).collect();

        let own = stacked_by_decoder(&members, dtype);
        let (source, column) =
            own.clone().unwrap_or_else(|| (Arc::new(Stack::new(members.clone(), dtype)), 0));
        let storage = Storage::Source { source, column };
        let mut stacked =
            Some(Stored::new(Field::new(name, dtype, [len]), members[0].rows, storage));
        let kept = |old: &Arc<Stored>| match (&old.storage, &own, members[0].decoder()) {
            _ if names.contains(&old.field.name) => stacked.take().map(Arc::new),
            // So that one pass over a record still serves all of its columns.
            (Storage::Source { source, column }, Some((new, _)), Some(replaced))
                if Arc::ptr_eq(source, replaced) =>
            {
                let storage = Storage::Source { source: Arc::clone(new), column: *column };
                Some(Arc::new(Stored { storage, ..Stored::clone(old) }))
            }
            _ => Some(Arc::clone(old)),
        };
        let columns: Vec<_> = self.columns.iter().filter_map(kept).collect();
        check(&columns)?;
        Ok(Self { columns, ..self.clone() })
    }
}

fn common_type(members: &[Arc<Stored>]) -> Result<DType> {
    let any = |test: &dyn Fn(DType) -> bool| members.iter().find(|member| test(member.field.dtype));
    let first = members[0].field.dtype;
    let (dtype, misfit) = if any(&|dtype| dtype != first).is_none() {
        (first, None)
    } else if any(&|dtype| dtype == DType::F64).is_some() {
        (DType::F64, any(&DType::is_complex))
    } else if any(&DType::is_float).is_some() {
        (DType::F32, any(&DType::is_complex))
    } else {
        (DType::I64, any(&|dtype| dtype == DType::U64 || dtype.is_complex()))
    };
    misfit.map_or(Ok(dtype), |misfit| {
        let problem =
            format!("{} does not fit the {dtype} of the others; leave it out", misfit.field);
        Err(Error::setting("stack", problem))
    })
}

/// Lets a decoder that all the members share do the stacking.
fn stacked_by_decoder(members: &[Arc<Stored>], dtype: DType) -> Option<(Arc<dyn Decoder>, usize)> {
    let shared = members[0].decoder()?;
    let number = |member: &Arc<Stored>| match &member.storage {
        Storage::Source { source, column } if Arc::ptr_eq(source, shared) => Some(*column),
        _ => None,
    };
    shared.stacked(&members.iter().map(number).collect::<Option<Vec<_>>>()?, dtype)
}

struct Stack {
    members: Vec<Arc<Stored>>,
    dtype: DType,
    files: Vec<Arc<MappedFile>>,
    file_bytes: u64,
}

impl Stack {
    fn new(members: Vec<Arc<Stored>>, dtype: DType) -> Self {
        let mut seen = HashSet::new();
        let files = members.iter().flat_map(|member| member.shared_files());
        let files: Vec<_> = files.filter(|file| seen.insert(file.identity())).cloned().collect();
        // Members may share their bytes.
        let whole = files.iter().map(|file| file.bytes().len() as u64).sum();
        let each = members.iter().map(|member| member.file_bytes(0..member.rows));
        Self { file_bytes: each.sum::<u64>().min(whole), members, dtype, files }
    }

    /// Copies rows of `member` to the start of each `stride` bytes of `out`.
    fn spread(&self, member: &Field, rows: &[u8], out: &mut [u8], stride: usize) {
        let pairs = rows.chunks_exact(member.row_bytes()).zip(out.chunks_mut(stride));
        match (member.dtype == self.dtype, member.row_bytes()) {
            (true, 4) => pairs.for_each(|(row, out)| out[..4].copy_from_slice(row)),
            (true, 8) => pairs.for_each(|(row, out)| out[..8].copy_from_slice(row)),
            (true, bytes) => pairs.for_each(|(row, out)| out[..bytes].copy_from_slice(row)),
            (false, _) => {
                for (row, out) in pairs {
                    let values = row.chunks_exact(member.dtype.size());
                    for (value, out) in values.zip(out.chunks_exact_mut(self.dtype.size())) {
                        // The common type has every value of each member's.
                        let _ = Number::read(member.dtype, value).write(self.dtype, out);
                    }
                }
            }
        }
    }
}

impl Decoder for Stack {
    fn read(
        &self,
        rows: Range<u64>,
        columns: &mut [(usize, &mut [u8])],
        input: &mut dyn Input,
    ) -> Result<()> {
        thread_local!(static BUFFER: std::cell::Cell<Vec<u8>> = const { std::cell::Cell::new(Vec::new()) });
        let (mut buffer, count) = (BUFFER.take(), (rows.end - rows.start) as usize);
        for (_, out) in columns {
            let (stride, mut offset) = (out.len() / count, 0);
            for member in &self.members {
                let row_bytes = member.field.row_bytes();
                let step = (STEP_BYTES / row_bytes).max(1);
                for done in (0..count).step_by(step) {
                    buffer.resize(step.min(count - done) * row_bytes, 0);
                    member.read(rows.start + done as u64, &mut buffer, input)?;
                    self.spread(&member.field, &buffer, &mut out[done * stride + offset..], stride);
                }
                offset += member.field.row_len() * self.dtype.size();
            }
        }
        BUFFER.set(buffer);
        Ok(())
    }

    fn files(&self) -> &[Arc<MappedFile>] {
        &self.files
    }

    fn file_bytes(&self) -> u64 {
        self.file_bytes
    }
}
