//! Labels that are mixed as their images are.

use gpufeed_kernels::augment::MixOdds;

use super::mixing::Mixing;
use crate::transform::one_hot::{OneHot, OutOfRange};
use crate::{DType, Field};

#[derive(Clone, Debug)]
pub struct MixedLabels {
    /// The labels draw the batch's random choice from the same odds as the images do, so either
    /// column can be made without the other.
    pub odds: MixOdds,
    /// `None` if the labels are stored soft.
    pub one_hot: Option<OneHot>,
}

impl MixedLabels {
    /// Also returns the shape of a delivered row. `encoded` is the column's own one-hot and the
    /// shape that it gives, and `vocabulary` the number of its classes' names.
    pub(in crate::transform) fn new(
        mixing: &Mixing,
        input: &Field,
        encoded: Option<(&OneHot, &[usize])>,
        vocabulary: Option<usize>,
    ) -> Result<(Self, Vec<usize>), String> {
        let is_code = input.row_len() == 1 && !input.dtype.is_float();
        let (one_hot, shape) = match encoded {
            _ if input.dtype.is_complex() => {
                return Err(format!("are {}; save them as integers or floats", input.dtype));
            }
            Some((one_hot, shape)) if is_code => (Some(one_hot.clone()), shape.to_vec()),
            None if is_code => {
                let classes = mixing.classes.or(vocabulary);
                let classes = classes.or((input.dtype == DType::Bool).then_some(2));
                let classes = classes.filter(|&classes| classes > 0).ok_or(
                    "are codes, and the number of their classes is not known; give num_classes",
                )?;
                (Some(OneHot::new(input, classes, None, OutOfRange::Error)?.0), vec![classes])
            }
            None if input.shape.len() <= 1 => (None, input.shape.clone()),
            _ => {
                return Err(format!(
                    "have rows of the shape {:?}; name a column with one code for each row, or one number for each class",
                    input.shape
                ));
            }
        };
        match (mixing.classes, shape.last()) {
            (Some(_), None) => Err(format!(
                "are single {} values, and no codes; save them as integers, or leave num_classes out to mix them as they are",
                input.dtype
            )),
            (Some(asked), Some(&classes)) if asked != classes => {
                Err(format!("have {classes} classes, but num_classes is {asked}; leave it out"))
            }
            _ => Ok((Self { odds: mixing.odds, one_hot }, shape)),
        }
    }
}
