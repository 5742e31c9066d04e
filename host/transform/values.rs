//! A transform's constants, and how they spread over a row.

use std::ops::Range;

use crate::schema::axis_index;

/// A number, a list, or an array with a shape.
#[derive(Clone, Debug, PartialEq)]
pub struct Values {
    shape: Vec<usize>,
    data: Vec<f64>,
}

impl Values {
    /// An array, with its elements in C order.
    pub fn new(shape: impl Into<Vec<usize>>, data: impl Into<Vec<f64>>) -> Self {
        Self { shape: shape.into(), data: data.into() }
    }

    pub(super) fn data(&self) -> &[f64] {
        &self.data
    }

    /// The same values, with as many axes as `row` and each of them 1 or the row's.
    pub(super) fn fitted(&self, row: &[usize], axis: Option<isize>) -> Result<Self, String> {
        if self.shape.iter().try_fold(1_usize, |len, &axis| len.checked_mul(axis))
            != Some(self.data.len())
        {
            return Err(format!(
                "has {} values, which do not fill its shape {:?}",
                self.data.len(),
                self.shape
            ));
        }
        let mut shape = vec![1; row.len()];
        let ones = self.shape.iter().take_while(|&&axis| axis == 1).count();
        let own = &self.shape[ones..];
        let end = match axis {
            None => row.len(),
            Some(_) if own.len() > 1 => {
                return Err(format!(
                    "has shape {:?}, but only a list can run along an axis",
                    self.shape
                ));
            }
            Some(axis) => {
                1 + axis_index(axis, row.len()).ok_or_else(|| format!("is to run along axis {axis}, which a row of shape {row:?} lacks; axes count within one row"))?
            }
        };
        match end.checked_sub(own.len()) {
            Some(start)
                if own.iter().zip(&row[start..]).all(|(&own, &row)| own == 1 || own == row) =>
            {
                shape[start..end].copy_from_slice(own)
            }
            _ => {
                let advice = match row.iter().position(|&axis| own == [axis]) {
                    Some(axis) => format!("normalise along axis {axis}"),
                    None => "give one value, or one for each index of an axis".to_owned(),
                };
                return Err(format!(
                    "has shape {:?}, which does not fit a row of shape {row:?}; {advice}",
                    self.shape
                ));
            }
        }
        Ok(Self { shape, data: self.data.clone() })
    }

    /// The axes along which fitted values vary.
    pub(super) fn varying_axes(&self) -> impl Iterator<Item = usize> {
        (0..self.shape.len()).filter(|&axis| self.shape[axis] > 1)
    }

    /// The fitted value at flat index `index` of the row's axes `axes`, which include all that vary.
    pub(super) fn at(&self, row: &[usize], axes: Range<usize>, mut index: usize) -> f64 {
        let (mut offset, mut stride) = (0, 1);
        for axis in axes.rev() {
            offset += index % row[axis] % self.shape[axis] * stride;
            index /= row[axis];
            stride *= self.shape[axis];
        }
        self.data[offset]
    }
}

macro_rules! from_floats {
    ($($float:ty)*) => {$(
        impl From<$float> for Values {
            fn from(value: $float) -> Self {
                Self::new([], [value.into()])
            }
        }

        impl From<&[$float]> for Values {
            fn from(list: &[$float]) -> Self {
                Self { shape: vec![list.len()], data: list.iter().map(|&value| value.into()).collect() }
            }
        }

        impl From<Vec<$float>> for Values {
            fn from(list: Vec<$float>) -> Self {
                list.as_slice().into()
            }
        }

        impl<const N: usize> From<[$float; N]> for Values {
            fn from(list: [$float; N]) -> Self {
                list.as_slice().into()
            }
        }
    )*};
}

from_floats!(f32 f64);
