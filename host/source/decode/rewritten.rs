//! A shard whose values are changed as they are read, to agree with the column's other shards.

use std::ops::Range;

use super::widen::widen;
use crate::source::{Segment, forwarded};
use crate::store::Input;
use crate::{DType, Error, Result};

pub enum Rewrite {
    Widen {
        from: DType,
        to: DType,
    },
    /// The column's code for each of the shard's own, all as `int64`.
    Recode(Vec<i64>),
}

pub struct Rewritten {
    pub inner: Box<dyn Segment>,
    pub rewrite: Rewrite,
}

impl Rewritten {
    fn recode(&self, codes: &[i64], out: &mut [u8]) -> Result<()> {
        for value in out.as_chunks_mut().0 {
            let own = i64::from_le_bytes(*value);
            let code = codes.get(own as usize).ok_or_else(|| {
                let problem = format!(
                    "holds the code {own}, but its vocabulary has {} words; convert it again",
                    codes.len()
                );
                Error::file(self.blobs()[0].path(), problem)
            })?;
            *value = code.to_le_bytes();
        }
        Ok(())
    }
}

impl Segment for Rewritten {
    forwarded!();

    fn decode(
        &self,
        rows: Range<u64>,
        columns: &mut [(usize, &mut [u8])],
        input: &mut Input,
    ) -> Result<()> {
        columns.iter_mut().try_for_each(|(column, out)| {
            let mut read =
                |out: &mut [u8]| self.inner.decode(rows.clone(), &mut [(*column, out)], input);
            match self.rewrite {
                Rewrite::Widen { from, to } => {
                    let stored_bytes = out.len() / to.size() * from.size();
                    read(&mut out[..stored_bytes])?;
                    widen(from, to, out, &**self.blobs()[0])
                }
                Rewrite::Recode(ref codes) => read(out).and_then(|()| self.recode(codes, out)),
            }
        })
    }
}
