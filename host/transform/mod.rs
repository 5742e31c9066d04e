//! What a user asks for, folded into one fused step for each column.

mod argument;
mod arithmetic;
mod augment;
mod augmenting;
mod chain;
#[allow(unsafe_code)]
mod custom;
mod cut;
mod grid;
mod image;
mod link;
mod lists;
mod mixed;
mod one_hot;
mod operation;
mod recipe;
mod resizing;
mod signature;
mod slot;
mod values;

pub use argument::Argument;
#[cfg(feature = "cuda")]
pub(crate) use argument::{MAX_PARAMETERS, Parameter};
pub(crate) use arithmetic::Arithmetic;
pub(crate) use augment::Augment;
#[cfg(feature = "cuda")]
pub(crate) use augment::MixedLabels;
pub use augment::{ColorJitter, Jitter, RandomErasing};
pub use custom::CustomKernel;
pub(crate) use cut::{Cutter, ImageCut, Sizes, asks_for_size};
pub use grid::Blocks;
pub(crate) use image::Image;
pub use link::Transform;
pub use lists::Pad;
pub(crate) use lists::{Lead, ListForm, ListPart, ListSize, ListSizes, spread, spread_as};
pub(crate) use mixed::mix_labels;
pub(crate) use one_hot::OneHot;
pub use one_hot::OutOfRange;
pub(crate) use operation::{Custom, Operation, Portion};
pub(crate) use recipe::{Recipe, Wishes, padded_bytes, portions, refusal, share_tokens};
#[cfg(feature = "cuda")]
pub(crate) use slot::SlotPlace;
pub(crate) use slot::{ResidentLayout, SlotLayout};
pub use values::Values;
