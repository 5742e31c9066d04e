//! A chain's colour, erasing and mixing, checked against its image and against their order.
//!
//! The devices work in one order: moves, colour, arithmetic, erasing, mixing. A chain in another is
//! taken only where that gives its result.

use gpufeed_kernels::Op;
use gpufeed_kernels::augment::{Adjustment, Odds, Palette};

use super::mixing::{MixChoice, Mixing};
use super::{ColorJitter, RandomErasing, check, erasing};
use crate::DType;
use crate::transform::arithmetic::FittedOp;

/// A link of a chain that changes colour, erases or mixes.
#[derive(Clone, Debug)]
pub enum Augmentation {
    Jitter(ColorJitter),
    Greyscale(f64),
    Erasing(RandomErasing),
    Mix(MixChoice),
}

impl Augmentation {
    fn name(&self) -> &'static str {
        match self {
            Self::Jitter(_) => "ColorJitter",
            Self::Greyscale(_) => "RandomGrayscale",
            Self::Erasing(_) => "RandomErasing",
            Self::Mix(_) => "MixUp or CutMix",
        }
    }

    /// A link may not follow one of a higher rank.
    fn rank(&self) -> u8 {
        match self {
            Self::Jitter(_) | Self::Greyscale(_) => 0,
            Self::Erasing(_) => 1,
            Self::Mix(_) => 2,
        }
    }
}

/// The image as a link of its chain finds it.
pub struct Reached<'a> {
    /// The column's type before any cut, which decides what value is white.
    pub stored: DType,
    /// The type that the chain would deliver if it ended here.
    pub dtype: DType,
    pub channels: usize,
    pub size: [usize; 2],
    /// Whether a resize has made floats of its pixels.
    pub is_resized: bool,
    pub stages: &'a [FittedOp],
}

/// All of one column's augmentation.
#[derive(Clone, Debug, Default)]
pub struct Augment {
    pub odds: Odds,
    pub palette: Palette,
    /// For each channel: what an erased element is delivered as, and the factor of its noise.
    /// It is empty if nothing is erased.
    pub fills: Vec<[f64; 2]>,
    pub mixing: Option<Mixing>,
    /// The links so far, each with the number of steps of arithmetic that came before it.
    links: Vec<(Augmentation, usize)>,
}

impl Augment {
    /// Each of a column's views has random choices of its own, so `view` is its number.
    pub(in crate::transform) fn new(view: u32) -> Self {
        Self { odds: Odds { view: view.into(), ..Odds::default() }, ..Self::default() }
    }

    /// The bits of the changes of colour that an image may have.
    pub fn adjustments(&self) -> u32 {
        let Odds { jittered, jitter_chance, grey_chance, .. } = self.odds;
        let greyscale = u32::from(grey_chance > 0.0) * Adjustment::Greyscale as u32;
        (u32::from(jitter_chance > 0.0) * jittered) | greyscale
    }

    pub fn needs_means(&self) -> bool {
        Adjustment::Contrast.is_among(self.adjustments())
    }

    pub fn is_noisy(&self) -> bool {
        self.fills.iter().any(|&[_, gain]| gain != 0.0)
    }

    /// Whether a batch may have MixUp, and whether it may have CutMix.
    pub fn mixes(&self) -> [bool; 2] {
        self.mixing.as_ref().map_or([false; 2], |it| it.odds.alphas.map(|alpha| alpha > 0.0))
    }

    pub(in crate::transform) fn push(
        &mut self,
        link: &Augmentation,
        image: Reached,
    ) -> Result<(), String> {
        let name = link.name();
        for (earlier, _) in &self.links {
            return Err(match (earlier.name(), link) {
                (same, Augmentation::Mix(_)) if same == name => "the chain mixes twice; to have MixUp for some batches and CutMix for others, put both in a RandomChoice".to_owned(),
                (same, _) if same == name => format!("the chain has {name} twice; it can have one"),
                (other, _) if earlier.rank() > link.rank() => {
                    format!("{name} cannot come after {other}; put it before")
                }
                _ => continue,
            });
        }
        match link {
            Augmentation::Jitter(jitter) => {
                jitter.set(&mut self.odds)?;
                let (scale, is_whole) = colour_scale(name, &image)?;
                self.palette = self.palette.with_jitter(white(image.stored, scale)?, is_whole);
            }
            Augmentation::Greyscale(probability) => {
                self.odds.grey_chance = check::probability(name, *probability)?;
                self.odds.greys_first = self.links.is_empty().into();
                self.palette.grey_is_whole = colour_scale(name, &image)?.1.into();
            }
            Augmentation::Erasing(erasing) => {
                erasing.set(&mut self.odds)?;
                let integer = (!image.dtype.is_float()).then_some(image.stored);
                self.fills = erasing.fills(image.channels, integer)?;
            }
            Augmentation::Mix(choice) => {
                self.mixing = Some(choice.fit(image.size.map(|side| side as u32))?)
            }
        }
        self.links.push((link.clone(), image.stages.len()));
        Ok(())
    }

    /// Refuses a later move whose result would depend on its coming first.
    pub(in crate::transform) fn check_move(
        &self,
        crops: bool,
        resizes: bool,
    ) -> Result<(), String> {
        // Padding is black, which only contrast changes, and only contrast looks at other pixels.
        let has_contrast = Adjustment::Contrast.is_among(self.odds.jittered);
        let minds = |link: &&Augmentation| match link {
            Augmentation::Jitter(_) => resizes || crops && has_contrast,
            Augmentation::Greyscale(_) => resizes,
            Augmentation::Erasing(_) | Augmentation::Mix(_) => true,
        };
        let Some(link) = self.links.iter().map(|(link, _)| link).find(minds) else { return Ok(()) };
        let next = if resizes {
            "resize"
        } else if crops {
            "crop"
        } else {
            "flip"
        };
        Err(format!("{} cannot come before a {next}; put it after the {next}", link.name()))
    }

    /// Takes in the whole chain's arithmetic, and the delivered image's size and axis of channels.
    pub(in crate::transform) fn finish(
        &mut self,
        stages: &[FittedOp],
        size: [usize; 2],
        channel_axis: Option<usize>,
    ) -> Result<(), String> {
        self.odds.size = size.map(|side| side as u32);
        let [weighs, _] = self.mixes();
        for (link, earlier) in &self.links {
            let later = &stages[*earlier..];
            match link {
                Augmentation::Erasing(_) => erasing::carry(&mut self.fills, later, channel_axis)?,
                Augmentation::Mix(_) if weighs && later.iter().any(|it| it.op != Op::Affine) => {
                    return Err("only Scale, Normalize and a cast can come after MixUp; put other arithmetic before it".to_owned());
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// What the arithmetic so far multiplies pixels by, and whether they are still integers.
fn colour_scale(name: &str, image: &Reached) -> Result<(f64, bool), String> {
    let &Reached { stored, channels, stages, .. } = image;
    if channels != 1 && channels != 3 {
        return Err(format!(
            "{name} takes images of 1 or 3 channels, and these have {channels}; save them as grey or RGB"
        ));
    }
    if stored == DType::I16 {
        return Err(format!("{name} takes no int16 images; save them as uint8, uint16 or floats"));
    }
    let scale = stages.iter().try_fold(1.0, |scale, FittedOp { op, constants: [means, stds] }| {
        let std = stds.data()[0];
        let only_scales = means.data().iter().all(|&mean| mean == 0.0)
            && stds.data().iter().all(|&other| other == std);
        (*op == Op::Affine && only_scales && std > 0.0).then_some(scale / std)
    });
    let scale = scale.ok_or_else(|| {
        format!("{name} can come after Scale, but not after Normalize or other arithmetic; put it before them")
    })?;
    Ok((scale, !stored.is_float() && !image.is_resized && stages.is_empty()))
}

/// The stored value that is white. As in torchvision, that is an integer's largest, and a float's 1.
fn white(stored: DType, scale: f64) -> Result<f32, String> {
    match (stored, 1.0 / scale) {
        (DType::U8, 1.0) => Ok(255.0),
        (DType::U16, 1.0) => Ok(65_535.0),
        (DType::U8, white @ 254.0..=256.5) => Ok(white as f32),
        (DType::U8, _) => Err(format!(
            "ColorJitter takes floats from 0 to 1, but the chain has scaled 255 to {:.3}; put it before the Scale",
            255.0 * scale
        )),
        (DType::U16, white @ 1.0..=65_536.5) | (DType::F16 | DType::F32, white @ 1e-9..=1e9) => {
            Ok(white as f32)
        }
        _ => Err(format!(
            "ColorJitter takes floats from 0 to 1, which a scale of {scale} does not give; put it before the Scale"
        )),
    }
}
