//! A batch as a contact sheet, for a look at what the model gets.

mod canvas;
mod captions;
mod destination;
mod elements;
mod panel;
mod sheet;

pub use sheet::{Preview, PreviewColumn};
