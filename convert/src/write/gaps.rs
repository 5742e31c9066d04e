//! What a column puts where its source has no value.

use gpufeed::DType;

use super::{Column, Fault, Holds, element};

/// What a row with no value becomes.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It is filled, and counted as missing.
    Values,
    /// It is an empty list.
    Padded,
    /// It is the length of an empty list.
    Lengths,
}

impl Column<'_> {
    /// Whether the settings say that this word stands for a missing value.
    #[inline]
    pub fn marks_gap(&self, word: &str) -> bool {
        self.gap_words.iter().any(|mark| mark == word)
    }

    /// As `marks_gap`, for an element of the type that was last declared.
    #[inline]
    pub fn is_gap(&self, element: &[u8]) -> bool {
        self.gap_elements.iter().any(|mark| mark == element)
    }

    /// Whether the settings say that NaN, which has many patterns of bits, is a missing value.
    pub(super) fn marks_nan(&self) -> bool {
        self.gap_words.iter().any(|mark| mark.eq_ignore_ascii_case("nan"))
    }

    /// A binary format stores NaN as a value like any other, which a fill is easily expected to replace.
    pub(super) fn note_unfilled(&mut self, bytes: &[u8], is_null: &dyn Fn(usize) -> bool) {
        let is_filled = self.given_fill().is_some_and(|fill| !fill.eq_ignore_ascii_case("nan"));
        if !is_filled || self.is_categories || self.marks_nan() {
            return;
        }
        let has_nan = match self.incoming {
            Some(Holds::Numbers(DType::F32)) => (bytes.as_chunks().0.iter().enumerate())
                .any(|(index, &it)| f32::from_le_bytes(it).is_nan() && !is_null(index)),
            Some(Holds::Numbers(DType::F64)) => (bytes.as_chunks().0.iter().enumerate())
                .any(|(index, &it)| f64::from_le_bytes(it).is_nan() && !is_null(index)),
            _ => false,
        };
        if has_nan {
            let missing = self.wording.list("missing", "nan");
            self.remark(format!(
                "stores NaN as a value, so that was not filled; to fill it, give {missing}"
            ));
        }
    }

    /// Counts `count` missing values, and returns the element that stands for each.
    pub fn fill(&mut self, count: u64, place: impl Fn() -> String) -> Result<Vec<u8>, Fault> {
        self.missing += count;
        match (self.holds(), self.fill_text()) {
            (Holds::Categories, _) => self.padding(),
            (_, Some(text)) => self.number(text),
            (holds, None) => Err(Fault::Unfit(format!(
                "lacks a value {}, and {} has no NaN; keep it with {}",
                place(),
                holds.dtype(),
                self.wording.by_column("fill", &self.name, "0")
            ))),
        }
    }

    /// The element that lengthens a short list.
    pub fn padding(&mut self) -> Result<Vec<u8>, Fault> {
        if *self.holds() == Holds::Categories {
            let code = self.vocabulary.code(self.own_fill).map_err(Fault::Unfit)?;
            return Ok(code.to_le_bytes().into());
        }
        self.number(self.given_fill().unwrap_or("0"))
    }

    /// Adds rows that have no value. They wait for a later shard if the type is not yet known.
    pub fn lack(&mut self, rows: u64, place: impl Fn() -> String) -> Result<(), Fault> {
        let Some((_, shape)) = self.declared().filter(|_| rows > 0) else {
            self.waiting_rows += rows;
            return Ok(());
        };
        let count = rows.saturating_mul(shape.iter().product::<usize>() as u64);
        let value = match self.role {
            Role::Values => self.fill(count, place)?,
            Role::Padded => self.padding()?,
            Role::Lengths => vec![0; self.holds().dtype().size()],
        };
        self.repeat(&value, count)
    }

    /// Offers the type of rows that have no value, for the case that no other row has one.
    pub fn suggest(&mut self, holds: Holds, shape: Vec<usize>) {
        self.suggested.get_or_insert((holds, shape));
    }

    /// Writes the rows that still wait, once all the shards have been read.
    pub(super) fn stop_waiting(&mut self) -> Result<(), Fault> {
        match self.suggested.take() {
            _ if self.declared().is_some() => Ok(()),
            Some((holds, shape)) => self.declare(holds, &shape),
            None => Err(Fault::Unfit("holds only nulls; check what wrote it".into())),
        }
    }

    /// The fill that the settings give a column of numbers.
    pub fn given_fill(&self) -> Option<&str> {
        self.own_fill.or(self.default_fill)
    }

    pub(super) fn fill_text(&self) -> Option<&str> {
        match self.holds() {
            Holds::Categories => self.own_fill,
            holds => {
                let has_nan = matches!(holds.dtype(), DType::F16 | DType::F32 | DType::F64);
                self.given_fill().or(has_nan.then_some("NaN"))
            }
        }
    }

    fn number(&self, text: &str) -> Result<Vec<u8>, Fault> {
        let dtype = self.holds().dtype();
        element(dtype, text).ok_or_else(|| {
            Fault::Unfit(format!(
                "is {dtype}, which cannot hold the fill {text:?}; give it one that it can, as {}",
                self.wording.by_column("fill", &self.name, "0")
            ))
        })
    }
}
