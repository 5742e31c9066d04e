//! The transforms that change an image's colour, erase a part of it, or mix it with another.

use super::mixing::{MixChoice, MixWish};
use super::{Augmentation, ColorJitter, RandomErasing};
use crate::transform::link::{Link, Transform};

/// These follow torchvision's `transforms.v2`. A chain may have one of each, in the order here, and
/// after its crops and resizing. They leave the choices of its crops and flips as they were.
impl Transform {
    /// Changes brightness, contrast, saturation and hue by random amounts, in a random order.
    ///
    /// White is an integer type's largest value, or 1 for floats and after a [`scale`](Self::scale).
    /// Integers stay integers, and are rounded down after each change.
    pub fn color_jitter(jitter: ColorJitter) -> Self {
        Self(Link::Augment(Augmentation::Jitter(jitter)))
    }

    /// Puts an image's grey in all of its channels, with this probability. It may also precede the jitter.
    pub fn random_grayscale(probability: f64) -> Self {
        Self(Link::Augment(Augmentation::Greyscale(probability)))
    }

    /// Fills a random rectangle with a value, or with noise. Later arithmetic applies to that too.
    pub fn random_erasing(erasing: RandomErasing) -> Self {
        Self(Link::Augment(Augmentation::Erasing(erasing)))
    }

    /// Blends each image of a batch with the one before it, by one weight from Beta(`alpha`, `alpha`).
    ///
    /// The column `labels` is blended likewise, into `float32` soft labels. If it holds codes, and has
    /// neither a vocabulary nor [`one_hot`](Self::one_hot), it needs `num_classes`.
    pub fn mix_up(alpha: f64, labels: impl Into<String>, num_classes: Option<usize>) -> Self {
        Self::mix(MixWish { cuts: false, alpha, labels: labels.into(), classes: num_classes })
    }

    /// As [`mix_up`](Self::mix_up), but pastes a rectangle of the other image, and weighs the labels
    /// by its area.
    pub fn cut_mix(alpha: f64, labels: impl Into<String>, num_classes: Option<usize>) -> Self {
        Self::mix(MixWish { cuts: true, alpha, labels: labels.into(), classes: num_classes })
    }

    /// Gives each batch either a [`mix_up`](Self::mix_up) or a [`cut_mix`](Self::cut_mix), in
    /// proportion to the number beside each.
    pub fn random_choice(choices: impl IntoIterator<Item = (Self, f64)>) -> Self {
        let wish = |(Self(link), weight)| match link {
            Link::Augment(Augmentation::Mix(MixChoice(mut own))) if own.len() == 1 => {
                (own.remove(0).0, weight)
            }
            _ => (None, weight),
        };
        Self(Link::Augment(Augmentation::Mix(MixChoice(choices.into_iter().map(wish).collect()))))
    }

    fn mix(wish: MixWish) -> Self {
        Self(Link::Augment(Augmentation::Mix(MixChoice(vec![(Some(wish), 1.0)]))))
    }
}
