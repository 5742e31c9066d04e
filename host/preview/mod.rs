//! A batch as a contact sheet, for a look at what the model gets.

mod captions;
mod destination;
mod elements;
mod panel;
mod paper;
mod sheet;

pub use sheet::{Preview, PreviewColumn};
