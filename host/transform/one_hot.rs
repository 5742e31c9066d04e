//! One-hot encoding. Codes are checked on the host, which has them in hand while it gathers.

use crate::{DType, Error, Field, Result, bf16, f16};

/// What a code outside `0..classes` gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutOfRange {
    /// An error that names the column and the row.
    #[default]
    Error,
    /// A vector of zeros.
    Zeros,
}

#[derive(Clone, Debug)]
pub struct OneHot {
    /// The classes of each code, repeated along the row.
    pub sizes: Vec<usize>,
    input: Field,
    out_of_range: OutOfRange,
}

impl OneHot {
    /// Also returns the shape of a delivered row.
    pub(super) fn new(
        input: &Field,
        classes: usize,
        sizes: Option<&[usize]>,
        out_of_range: OutOfRange,
    ) -> Result<(Self, Vec<usize>), String> {
        if input.dtype.is_float() || input.dtype.is_complex() {
            return Err(format!(
                "one-hot needs integer codes, not {}; save them as integers",
                input.dtype
            ));
        }
        let shape = match sizes {
            None => [&input.shape[..], &[classes]].concat(),
            Some(sizes) if sizes.len() == input.row_len() => {
                vec![sizes.iter().fold(0, |sum, &size| size.saturating_add(sum))]
            }
            Some(sizes) => {
                return Err(format!(
                    "a row has {} codes, but {} sizes are given; give one for each",
                    input.row_len(),
                    sizes.len()
                ));
            }
        };
        let sizes = sizes.map_or(vec![classes], <[_]>::to_vec);
        if sizes.contains(&0) {
            return Err("one-hot needs at least 1 class for each code".to_owned());
        }
        Ok((Self { sizes, input: input.clone(), out_of_range }, shape))
    }

    /// The bits of 1.
    pub fn one(dtype: DType) -> u64 {
        match dtype {
            DType::F16 => f16::ONE.to_bits().into(),
            DType::Bf16 => bf16::ONE.to_bits().into(),
            DType::F32 => 1.0_f32.to_bits().into(),
            DType::F64 => 1.0_f64.to_bits(),
            _ => 1,
        }
    }

    /// The largest code that the stored type has. As plain bits, negative codes lie above it.
    pub fn largest_code(&self) -> u64 {
        u64::MAX >> (64 - 8 * self.input.dtype.size() + usize::from(self.input.dtype.is_signed()))
    }

    /// Calls `set` with each place of a delivered row that is 1. `number` is the row's, for the error.
    #[inline]
    pub fn encode(&self, row: &[u8], number: u64, mut set: impl FnMut(usize)) -> Result<()> {
        let (mut start, largest) = (0, self.largest_code());
        for (feature, (code, &size)) in
            row.chunks_exact(self.input.dtype.size()).zip(self.sizes.iter().cycle()).enumerate()
        {
            let bits = code.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            if bits <= largest && bits < size as u64 {
                set(start + bits as usize);
            } else if self.out_of_range == OutOfRange::Error {
                let code =
                    i128::from(bits) - if bits > largest { 1 << (8 * code.len()) } else { 0 };
                let place = if self.input.row_len() > 1 {
                    format!(", feature {feature}")
                } else {
                    String::new()
                };
                return Err(Error::Data(format!(
                    "column {:?} has the code {code} in row {number}{place}, but one-hot was given {size} classes, numbered from 0; \
                     give more classes, or ask for zeros where a code is out of range",
                    self.input.name
                )));
            }
            start += size;
        }
        Ok(())
    }
}
