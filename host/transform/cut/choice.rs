//! A cut, and what it comes to for one image.

use gpufeed_kernels::order::{PlainMove, place};
use smallvec::SmallVec;

use super::frame::Frame;
use crate::order::derive;
use crate::picture::{Resampler, Scaling, Wanted};
use crate::transform::image::{Move, VIEW_DRAWS};
use crate::transform::resizing::{Goal, Resizing};
use crate::{DType, Field};

pub(super) const ONE_SIZE: &str = "bring them to one size with RandomResizedCrop, with a Resize to a height and a width, or with a Resize of the shorter side and then a crop";

/// Keeps positions within `i32`, when a very long image is enlarged.
const MAX_RESIZED_SIDE: usize = 1 << 29;

#[derive(Debug)]
pub struct ImageCut {
    pub stored: Field,
    pub output: Field,
    /// The size that every image must have, if the chain takes one for granted.
    pub(super) size: Option<[usize; 2]>,
    pub(super) channels: usize,
    pub(super) channels_last: bool,
    pub(super) view: u32,
    /// Each leg but the last ends in a resize.
    pub(super) legs: Vec<Leg>,
}

/// Crops and flips, and the resize that follows them.
#[derive(Debug, Default)]
pub(super) struct Leg {
    pub moves: Vec<Move>,
    pub resizing: Option<Resizing>,
}

impl Leg {
    fn has_box(&self) -> bool {
        self.resizing.as_ref().is_some_and(|it| matches!(it.goal, Goal::RandomBox { .. }))
    }
}

/// One pass over an image's pixels. Each stroke reads what the one before it wrote.
pub(super) enum Stroke {
    Copy(Frame),
    Resize([Scaling; 2]),
}

/// A cut for one image, with its random choices made.
pub struct Choice<'a> {
    pub(super) cut: &'a ImageCut,
    /// There are none if all that is left of the image is padding.
    pub(super) strokes: SmallVec<[Stroke; 3]>,
}

impl ImageCut {
    /// Whether a row comes out otherwise in another epoch.
    pub fn is_random(&self) -> bool {
        self.legs.iter().any(|leg| leg.has_box() || leg.moves.iter().any(|next| next.draws() > 0))
    }

    /// Makes the random choices for an image of this size. An error is worded to follow the image's
    /// name.
    pub fn choose(&self, mut size: [usize; 2], key: u64) -> Result<Choice<'_>, String> {
        let [height, width] = size;
        if let Some([usual_height, usual_width]) = self.size.filter(|&usual| usual != size) {
            return Err(format!(
                "is {height}x{width}, but other images are {usual_height}x{usual_width}; {ONE_SIZE}"
            ));
        }
        let mut choice = Choice { cut: self, strokes: SmallVec::new() };
        let (mut drawn, mut mirrored) = (self.view * VIEW_DRAWS, [false; 2]);
        for (Leg { moves, resizing }, number) in self.legs.iter().zip(0..) {
            let plain = moves.iter().map(|next| next.plain());
            let plain = [PlainMove::skip(drawn)].into_iter().chain(plain);
            let end = moves.iter().try_fold(size, |size, next| next.size_from(size));
            let end = end.map_err(|problem| format!("is {height}x{width}, and {problem}"))?;
            let spans = place(size.map(|side| side as i32), plain, key).before;
            drawn += moves.iter().map(|next| next.draws()).sum::<u32>();
            // A flip is not worth a copy of its own, so it waits until after the resize.
            let mut frame = Frame { spans, size: end }.mirrored(mirrored, size);
            if let Some(resizing) = resizing {
                // Counting down keeps these apart from the draws of crops and flips.
                let key = derive(key, !u64::from(self.view * VIEW_DRAWS + number));
                frame = frame.cropped(&resizing.goal.area(end, key));
            }
            let Some(shown) = frame.shown() else {
                choice.strokes.clear();
                break;
            };
            if let Some(Stroke::Resize(scalings)) = choice.strokes.last_mut() {
                scalings.iter_mut().zip(shown.clone()).for_each(|(it, part)| it.part = part);
            }
            let Some(resizing) = resizing else {
                if number == 0 || frame.is_padded() || frame.is_flipped() != [false; 2] {
                    choice.strokes.push(Stroke::Copy(frame));
                }
                break;
            };
            let mut from = shown;
            mirrored = frame.is_flipped();
            if frame.is_padded() {
                choice.strokes.push(Stroke::Copy(frame));
                (from, mirrored) = (frame.size.map(|side| 0..side), [false; 2]);
            }
            size = resizing.goal.size_from(end);
            if size.iter().any(|&side| side > MAX_RESIZED_SIDE) {
                return Err(format!(
                    "is {height}x{width}, which is too long to resize to {size:?}; remove it"
                ));
            }
            let antialias = resizing.is_antialiased(self.stored.is_encoded);
            choice.strokes.push(Stroke::Resize([0, 1].map(|axis| Scaling {
                from: from[axis].clone(),
                len: size[axis],
                part: 0..size[axis],
                antialias,
            })));
        }
        Ok(choice)
    }
}

impl Stroke {
    /// Where what it writes begins, and its size.
    pub fn written(&self) -> [[usize; 2]; 2] {
        match self {
            Self::Copy(frame) => [[0; 2], frame.size],
            Self::Resize(scalings) => {
                let parts = scalings.each_ref().map(|scaling| &scaling.part);
                [parts.map(|part| part.start), parts.map(|part| part.len())]
            }
        }
    }
}

impl Choice<'_> {
    /// What it needs of an encoded image.
    pub fn wanted(&self) -> Wanted {
        // A decoder's shrinking moves sharp drawings by more than one level, which only a random box hides.
        let may_shrink = self.cut.legs[0].has_box();
        let ratio = |it: &Scaling| match it.antialias && may_shrink {
            true => it.from.len() as f64 / it.len as f64,
            false => 1.0,
        };
        match self.strokes.first() {
            Some(Stroke::Resize(scalings @ [rows, columns])) => Wanted {
                area: scalings.each_ref().map(Scaling::needs),
                reduction: ratio(rows).min(ratio(columns)).max(1.0),
            },
            Some(Stroke::Copy(frame)) => {
                Wanted { area: frame.shown().expect("a stroke shows something"), reduction: 1.0 }
            }
            None => Wanted { area: [0..1, 0..1], reduction: 1.0 },
        }
    }

    /// The most scratch memory that a [`Cutter`](super::Cutter) takes for it.
    pub fn memory(&self) -> usize {
        let (channels, element) = (self.cut.channels, self.cut.output.dtype.size());
        let resampling = self.strokes.iter().map(|stroke| match stroke {
            Stroke::Resize(scalings) => Resampler::memory(scalings, channels),
            Stroke::Copy(_) => 0,
        });
        let between = self.strokes.iter().rev().skip(1).map(|stroke| stroke.written()[1]);
        let between = between.map(|[height, width]| height * width * channels * element);
        between.chain(resampling.max()).fold(0, usize::saturating_add)
    }
}

/// The type that a resize gives.
pub(super) fn resized_type(dtype: DType) -> DType {
    if dtype == DType::U8 { dtype } else { DType::F32 }
}
