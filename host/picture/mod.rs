//! From an encoded image to the pixels that a crop needs, and from those to another size.
//!
//! Nothing here reads a file or draws a random number. Sizes and places are `[rows, columns]`.

mod decode;
mod pixels;
mod resample;

pub use decode::{Decoder, Header, MAX_PIXELS, Wanted, check_file_bytes};
pub use pixels::{Area, Pixels};
pub use resample::{Resampler, Scaling};
