//! One column's chain, checked and reduced to a single operation.

use gpufeed_kernels::Op;

use super::arithmetic::{Computation, FittedOp};
use super::augment::{Augment, Augmentation, Reached};
use super::image::{Move, Resumed, check_image};
use super::link::Link;
use super::{Arithmetic, Custom, Image, OneHot, Operation, Portion, Transform, Values};
use crate::{DType, Field};

const MISPLACED_KERNEL: &str = "a custom kernel must be the last of its chain, and not part of a concat; do the rest in the kernel";

/// What the chain does to stored column number `column`. `in_matrix` says that rows are written into a wider matrix.
pub fn reduce(
    column: usize,
    input: &Field,
    chain: &[Transform],
    in_matrix: bool,
) -> Result<Portion, String> {
    let links: Vec<_> = chain.iter().map(|Transform(link)| link).collect();
    let is_custom = |link: &&Link| matches!(link, Link::Custom(_));
    let (operation, (dtype, shape)) = match links[..] {
        [ref earlier @ .., Link::Custom(kernel)] if !earlier.iter().any(is_custom) => {
            let before = reduce(column, input, &chain[..earlier.len()], false)?;
            let parameters = kernel.fit(&before.output, earlier.is_empty())?;
            let before = (!matches!(before.operation, Operation::Copy)).then(|| Box::new(before));
            let custom = Custom { kernel: kernel.clone(), parameters, before };
            (Operation::Custom(custom), kernel.output.clone())
        }
        _ if links.iter().any(is_custom) => return Err(MISPLACED_KERNEL.to_owned()),
        [Link::OneHot { classes, sizes, out_of_range }, ref rest @ ..] => {
            let (one_hot, shape) = OneHot::new(input, *classes, sizes.as_deref(), *out_of_range)?;
            let dtype = rest.iter().try_fold(DType::F32, |_, link| match link {
                Link::Cast(dtype) if !dtype.is_complex() => Ok(*dtype),
                _ => Err("only a cast to a real type can follow one-hot"),
            })?;
            (Operation::OneHot(one_hot), (dtype, shape))
        }
        _ => {
            let channels_last = links.iter().any(|link| matches!(link, Link::ChannelsFirst));
            let mut draft = Draft {
                input,
                dtype: input.dtype,
                is_cast: false,
                shape: input.shape.clone(),
                stages: Vec::new(),
                image: None,
                resumed: Resumed {
                    channels_last: channels_last.then_some(true),
                    ..Resumed::default()
                },
            };
            links.into_iter().try_for_each(|link| draft.add(link))?;
            draft.finish(in_matrix)?
        }
    };
    if in_matrix && matches!(operation, Operation::Image(..)) {
        return Err("an image's crops, flips, resizing and augmentation cannot be part of a concat; deliver it as a column of its own".to_owned());
    }
    let output = Field::new(&input.name, dtype, shape);
    if let Some(problem) = output.problem() {
        return Err(problem);
    }
    Ok(Portion::new(column, input.clone(), output, operation))
}

/// A chain of arithmetic, casts and image moves, as far as it has been read.
struct Draft<'a> {
    input: &'a Field,
    dtype: DType,
    is_cast: bool,
    shape: Vec<usize>,
    stages: Vec<FittedOp>,
    image: Option<Image>,
    resumed: Resumed,
}

impl Draft<'_> {
    fn add(&mut self, link: &Link) -> Result<(), String> {
        match link {
            Link::Compute(computation) => self.compute(computation),
            Link::Scale(factor) if factor.is_normal() => {
                self.compute(&Computation::scaling(*factor))
            }
            Link::Scale(factor) => {
                Err(format!("cannot scale by {factor}; give a finite factor other than 0"))
            }
            Link::Cast(target) => check_cast(self.dtype, *target)
                .map(|()| (self.dtype, self.is_cast) = (*target, true)),
            Link::Move(next) => self.reshape(Some(*next)),
            Link::Resize(_) => unreachable!("the chain has been split"),
            Link::ChannelsFirst => self.reshape(None),
            Link::Resumed(resumed) => {
                let channels_last = resumed.channels_last.or(self.resumed.channels_last);
                self.resumed = Resumed { channels_last, ..*resumed };
                Ok(())
            }
            Link::Augment(augmentation) => self.augment(augmentation),
            Link::OneHot { .. } => {
                Err("one-hot must come first, and only a cast can follow it".to_owned())
            }
            Link::Pad(_) => Err(
                "Pad is for rows of varying length; name the column in `ragged` when it is opened, or leave Pad out".to_owned(),
            ),
            Link::Custom(_) => Err(MISPLACED_KERNEL.to_owned()),
        }
    }

    fn compute(&mut self, computation: &Computation) -> Result<(), String> {
        if self.input.dtype.is_complex() {
            return Err(format!(
                "{} is delivered only as it is; save the two parts as floats",
                self.input.dtype
            ));
        }
        self.stages.push(FittedOp::new(computation, &self.shape)?);
        self.become_float();
        Ok(())
    }

    fn become_float(&mut self) {
        if !(self.is_cast && self.dtype.is_float()) {
            self.dtype = DType::F32;
        }
    }

    /// The first link that needs an image takes the row for one.
    fn take_image(&mut self) -> Result<Image, String> {
        self.image.take().map_or_else(|| Image::new(&self.shape, self.resumed), Ok)
    }

    /// The kernel moves pixels first, so earlier arithmetic must not mind being done afterwards.
    fn reshape(&mut self, next: Option<Move>) -> Result<(), String> {
        let mut image = self.take_image()?;
        let channel_axis = image.shape().1;
        let pads = match next {
            Some(next) => image.push(next)?,
            None => {
                image.put_channels_first();
                false
            }
        };
        let resizes = matches!(next, Some(Move::Resize(_)));
        if let (Some(augment), Some(next)) = (&image.augment, next) {
            augment.check_move(matches!(next, Move::Crop { .. }), resizes)?;
        }
        let minds = |stage: &FittedOp| {
            pads || resizes && stage.op != Op::Affine
                || stage.varying_axes().any(|axis| Some(axis) != channel_axis)
        };
        if self.stages.iter().any(minds) {
            return Err("this arithmetic cannot come before a crop, flip, resize or change of layout; put it after them".to_owned());
        }
        let (shape, channel_axis) = image.shape();
        for values in self.stages.iter_mut().flat_map(|stage| &mut stage.constants) {
            *values = Values::from(values.data())
                .fitted(&shape, channel_axis.map(|axis| axis as isize))?;
        }
        if resizes {
            self.become_float();
        }
        (self.shape, self.image) = (shape, Some(image));
        Ok(())
    }

    fn augment(&mut self, link: &Augmentation) -> Result<(), String> {
        let mut image = self.take_image()?;
        let reached = Reached {
            stored: self.resumed.stored.unwrap_or(self.input.dtype),
            dtype: self.dtype,
            channels: image.channels,
            size: image.size,
            is_resized: self.resumed.stored.is_some() || image.geometry().resized_from[0] != 0,
            stages: &self.stages,
        };
        let augment = image.augment.get_or_insert_with(|| Augment::new(self.resumed.view).into());
        augment.push(link, reached)?;
        if let [true, _] = augment.mixes() {
            self.become_float();
        }
        self.image = Some(image);
        Ok(())
    }

    fn finish(mut self, in_matrix: bool) -> Result<(Operation, (DType, Vec<usize>)), String> {
        if let Some(image) = &mut self.image
            && let (_, channel_axis) = image.shape()
            && let Some(augment) = &mut image.augment
        {
            augment.finish(&self.stages, image.size, channel_axis)?;
        }
        let (stored, dtype) = (self.input.dtype, self.dtype);
        let arithmetic = |wide| Arithmetic::new(&self.shape, &self.stages, wide);
        let operation = match self.image {
            Some(image) => check_image(stored, dtype)
                .and(arithmetic(false))
                .map(|arithmetic| Operation::Image(image, arithmetic))?,
            None if self.stages.is_empty() && dtype == stored && !in_matrix => Operation::Copy,
            None if dtype.is_float() => {
                Operation::Convert(arithmetic(stored.is_wide() || dtype.is_wide())?)
            }
            None => Operation::Widen,
        };
        Ok((operation, (dtype, self.shape)))
    }
}

fn check_cast(from: DType, to: DType) -> Result<(), String> {
    let widens = from == DType::Bool
        || from.is_integer() && to.size() > from.size() && (to.is_signed() || !from.is_signed());
    if from == to || to.is_float() && !from.is_complex() || to.is_integer() && widens {
        return Ok(());
    }
    Err(format!(
        "{to} cannot hold every {from}; cast to a float or a wider integer, or save the column as {to}"
    ))
}
