//! The transforms that a user asks for, folded into one fused step for each column.
//!
//! A [`Transform`] is one *link* of a column's chain. `cut` takes the links that the prefetch threads
//! must do, and `chain` reduces the rest to one [`Operation`]. With its column, that is a [`Portion`],
//! or *part*. A [`Recipe`] has the parts of one column of the batch: one, or several for a concat.
//! The devices are given recipes, and never see a link.

mod arithmetic;
mod augment;
mod chain;
mod custom;
mod cut;
mod elementwise;
mod image;
mod link;
mod lists;
mod one_hot;
mod operation;
mod recipe;
mod resizing;
mod slot;
mod soft_labels;
mod values;

pub(crate) use arithmetic::Arithmetic;
pub(crate) use augment::Augment;
#[cfg(feature = "cuda")]
pub(crate) use augment::MixedLabels;
pub use augment::{ColorJitter, Jitter, RandomErasing};
pub use custom::{Argument, Blocks, CustomKernel};
#[cfg(feature = "cuda")]
pub(crate) use custom::{MAX_PARAMETERS, Parameter};
pub(crate) use cut::{Cutter, ImageCut, Sizes, asks_for_size};
pub(crate) use elementwise::specialised;
#[cfg(feature = "cuda")]
pub(crate) use elementwise::step_name;
pub(crate) use image::Image;
pub use link::Transform;
pub use lists::Pad;
pub(crate) use lists::{Lead, ListForm, ListPart, ListSize, ListSizes, spread, spread_as};
pub(crate) use one_hot::OneHot;
pub use one_hot::OutOfRange;
pub(crate) use operation::{Custom, Operation, Portion};
pub(crate) use recipe::{Recipe, Wishes, padded_bytes, portions, refusal, share_tokens};
#[cfg(feature = "cuda")]
pub(crate) use slot::SlotPlace;
pub(crate) use slot::{ResidentLayout, SlotLayout};
pub(crate) use soft_labels::mix_labels;
pub use values::Values;
