//! What a chain of transforms is reduced to.

use std::sync::Arc;

use gpufeed_kernels::augment::MixOdds;

use super::augment::{Augment, MixedLabels};
use super::custom::Parameter;
use super::{Arithmetic, CustomKernel, Image, ImageCut, Lead, ListForm, ListPart, OneHot};
use crate::{DType, Field};

#[derive(Clone, Debug)]
pub enum Operation {
    Copy,
    Widen,
    Convert(Arithmetic),
    Image(Image, Arithmetic),
    OneHot(OneHot),
    Labels(MixedLabels),
    Custom(Custom),
}

impl Operation {
    /// Whether it needs the rows' numbers, for its random choices or its errors.
    pub fn asks_for_numbers(&self) -> bool {
        !matches!(self, Self::Copy | Self::Widen | Self::Convert(_))
    }
}

/// A custom kernel that has been checked against its PTX and its input.
#[derive(Clone, Debug)]
pub struct Custom {
    pub kernel: CustomKernel,
    #[cfg_attr(not(feature = "cuda"), allow(dead_code))]
    pub parameters: Vec<Parameter>,
    /// The built-in transforms that make the kernel's input, if any come first.
    pub before: Option<Box<Portion>>,
}

/// One stored column's share of a batch's column.
#[derive(Clone, Debug)]
pub struct Portion {
    /// The stored column's number.
    pub column: usize,
    /// What the prefetch threads do to a stored row first.
    pub cut: Option<Arc<ImageCut>>,
    /// What the device is given: the stored row, or else what the cut makes of it.
    pub input: Field,
    /// What it gives for each row.
    pub output: Field,
    pub operation: Operation,
    /// In a concat: where it begins in a row of the matrix, and the matrix's width, in elements.
    pub in_matrix: Option<(usize, usize)>,
    /// For next-token targets: the stored column of inputs, from whose upload a GPU makes them.
    pub follows: Option<usize>,
    /// This is set if the part is made of a ragged column. Its input and its operation are then
    /// those of one item.
    pub list: Option<ListPart>,
}

impl Portion {
    /// A part that has a column of the batch to itself, and needs no cut.
    pub(super) fn new(column: usize, input: Field, output: Field, operation: Operation) -> Self {
        let (cut, in_matrix, follows, list) = (None, None, None, None);
        Self { column, cut, input, output, operation, in_matrix, follows, list }
    }

    pub fn stored(&self) -> &Field {
        self.cut.as_ref().map_or(&self.input, |cut| &cut.stored)
    }

    /// Whether it needs the rows' numbers, for its random choices or its errors.
    pub fn asks_for_numbers(&self) -> bool {
        self.cut.is_some() || self.operation.asks_for_numbers()
    }

    /// The bytes of each stored row that cross the bus, from its end.
    /// Of a ragged column, they are those of each item.
    pub fn sent_bytes(&self) -> usize {
        match (self.follows, self.list) {
            (Some(_), _) => self.input.dtype.size(),
            (_, Some(list)) if list.leader != self.column => 0,
            _ => self.input.row_bytes(),
        }
    }

    /// The form of its ragged column, if this part is the one that carries the column's items.
    pub fn led(&self) -> Option<&ListForm> {
        self.list.as_ref().filter(|list| list.leader == self.column).map(|list| &list.form)
    }

    pub fn lead(&self) -> Lead {
        self.list.map_or(Lead::Rows, |list| list.lead())
    }

    /// Refuses the stored rows that a GPU's kernels cannot refuse: one-hot codes that are out of range.
    #[cfg(feature = "cuda")]
    pub fn check<'a>(
        &self,
        rows: impl Iterator<Item = &'a [u8]>,
        numbers: &[u64],
    ) -> crate::Result<()> {
        let (Operation::OneHot(one_hot)
        | Operation::Labels(MixedLabels { one_hot: Some(one_hot), .. })) = &self.first().operation
        else {
            return Ok(());
        };
        rows.zip(numbers).try_for_each(|(row, &number)| one_hot.encode(row, number, drop))
    }

    /// Its image's colour, erasing and mixing, also before a custom kernel.
    pub fn augment(&self) -> Option<&Augment> {
        match &self.first().operation {
            Operation::Image(image, _) => image.augment.as_deref(),
            _ => None,
        }
    }

    /// How its images or labels are mixed, if they are. A row then depends on the rest of its batch.
    pub fn mix(&self) -> Option<&MixOdds> {
        match &self.operation {
            Operation::Labels(labels) => Some(&labels.odds),
            _ => Some(&self.augment()?.mixing.as_ref()?.odds),
        }
    }

    /// What comes before its augmentation, in `float32`: an image's moves, or a label's one-hot.
    pub fn unaugmented(&self, channels_first: bool) -> Self {
        let none = || Arithmetic { repeat: 1, len: 1, ops: Vec::new(), wide: false };
        let mut part = self.clone();
        part.output.dtype = DType::F32;
        part.operation = match part.operation {
            Operation::Image(mut image, _) => {
                if channels_first {
                    image.put_channels_first();
                }
                (image.augment, part.output.shape) = (None, image.shape().0);
                Operation::Image(image, none())
            }
            Operation::Labels(MixedLabels { one_hot, .. }) => {
                one_hot.map_or_else(|| Operation::Convert(none()), Operation::OneHot)
            }
            other => other,
        };
        part
    }

    /// What reads the stored rows: the built-in transforms before a custom kernel, or else this.
    pub fn first(&self) -> &Self {
        match &self.operation {
            Operation::Custom(Custom { before: Some(before), .. }) => before,
            _ => self,
        }
    }
}
