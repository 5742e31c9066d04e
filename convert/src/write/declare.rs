//! From the type that a shard gives a column to the type that is stored.

use gpufeed::internal::Number;
use gpufeed::{DType, Field};

use super::holds::category;
use super::npy::Npy;
use super::{Column, Fault, Holds, element};

/// The library's limit on a row.
const MAX_ROW_BYTES: usize = 1 << 30;
/// NumPy 1 opens no array with more axes.
const MAX_AXES: usize = 32;
const WIDENED: &str = "to hold the values of all";

impl Column<'_> {
    /// States the type and row shape of the source's values that follow.
    pub fn declare(&mut self, holds: Holds, shape: &[usize]) -> Result<(), Fault> {
        if self.incoming.as_ref() == Some(&holds) && self.declared().is_some_and(|it| it.1 == shape)
        {
            return Ok(());
        }
        let wanted = match &self.foreseen {
            _ if self.is_categories => Holds::Categories,
            Some(foreseen) if foreseen.takes(&holds) => foreseen.clone(),
            _ => holds.clone(),
        };
        if self.is_categories && matches!(holds.dtype(), DType::Complex64 | DType::Complex128) {
            return Err(Fault::Unfit("holds complex numbers, which cannot be categories".into()));
        }
        let earlier = self.incoming.replace(holds.clone());
        match self.declared() {
            None => self.create(wanted, shape)?,
            Some((stored, known)) if known == shape && stored.takes(&wanted) => {}
            // A change of unit would scale the fills too.
            Some((stored, known))
                if known == shape
                    && wanted.takes(stored)
                    && (self.missing == 0 || matches!(stored, Holds::Numbers(_))) =>
            {
                self.widen(wanted)?;
            }
            Some((stored, known)) => {
                let shared = stored.shared_with(&wanted).filter(|_| known == shape);
                let (found, expected) = (holds.describe(shape), stored.describe(known));
                self.widen(shared.ok_or(Fault::Differs { found, expected })?)?;
            }
        }
        let mut seen = [earlier.as_ref(), Some(&holds)].into_iter().flatten();
        if let Some(other) = seen.find(|seen| !self.is_categories && *seen != self.holds()) {
            let (other, stored) = (other.describe(&[]), self.holds().describe(&[]));
            self.remark(format!("is {other} in some shards, and became {stored} {WIDENED}"));
        }
        let has_marks = holds != Holds::Categories && holds.dtype() != DType::Bool;
        let marks = self.gap_words.iter().filter(|_| has_marks);
        self.gap_elements = marks.filter_map(|word| element(holds.dtype(), word)).collect();
        let waiting = std::mem::take(&mut self.waiting_rows);
        self.lack(waiting, || "in the table's first row".into())
    }

    fn create(&mut self, holds: Holds, shape: &[usize]) -> Result<(), Fault> {
        let field = Field::new(&self.name, holds.dtype(), shape);
        if !(1..=MAX_ROW_BYTES).contains(&field.row_bytes()) || shape.len() >= MAX_AXES {
            return Err(Fault::Unfit(format!(
                "has rows of {}; a row needs 1 byte to 1 GiB, in fewer than {MAX_AXES} axes, so reshape it",
                holds.describe(shape)
            )));
        }
        self.file = Some((holds, Npy::new(self.path.clone(), field, self.buffer_limit)));
        Ok(())
    }

    /// Writes the rows so far again, as a type that takes them.
    fn widen(&mut self, wide: Holds) -> Result<(), Fault> {
        let (stored, npy) = self.file.as_mut().expect("the column was declared");
        npy.retype(wide.dtype(), |element, out| recast(stored, element, &wide, out))?;
        *stored = wide;
        // These name a type that the column no longer has.
        self.remarks.retain(|remark| !remark.ends_with(WIDENED));
        Ok(())
    }

    /// Turns the source's elements into those that are stored, unless they are the same. Those
    /// that are null are left for the caller to fill. `place` says where an element is.
    pub fn adopt(
        &mut self,
        bytes: &[u8],
        is_null: &dyn Fn(usize) -> bool,
        place: &dyn Fn(usize) -> String,
    ) -> Result<Option<Vec<u8>>, Fault> {
        self.note_unfilled(bytes, is_null);
        if self.incoming.as_ref() == Some(self.holds()) && self.gap_elements.is_empty() {
            return Ok(None);
        }
        let from = self.incoming.clone().expect("the column was declared");
        let (to, elements) = (self.holds().clone(), bytes.chunks_exact(from.dtype().size()));
        let marks_nan = self.marks_nan();
        let mut stored = vec![0; elements.len() * to.dtype().size()];
        let pairs = elements.zip(stored.chunks_exact_mut(to.dtype().size())).enumerate();
        for (index, (element, out)) in pairs.filter(|(index, _)| !is_null(*index)) {
            let word = (to == Holds::Categories).then(|| category(from.dtype(), element));
            let is_nan =
                || matches!(Number::read(from.dtype(), element), Number::Float(it) if it.is_nan());
            match word {
                _ if self.is_gap(element) || marks_nan && is_nan() || word == Some(None) => {
                    out.copy_from_slice(&self.fill(1, || place(index))?);
                }
                Some(Some(word)) => out.copy_from_slice(&self.code(&word)?),
                _ if from == to => out.copy_from_slice(element),
                _ => recast(&from, element, &to, out)?,
            }
        }
        Ok(Some(stored))
    }
}

fn recast(from: &Holds, element: &[u8], to: &Holds, out: &mut [u8]) -> Result<(), Fault> {
    from.recast(element, to, out).map_err(|value| Fault::Inexact {
        value: value.to_string(),
        from: from.describe(&[]),
        to: to.describe(&[]),
    })
}
