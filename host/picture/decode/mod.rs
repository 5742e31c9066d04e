//! JPEG, PNG and WebP, to the RGB that Pillow gives.
//!
//! A [`Header`] says what decoding a part of an image will take, and a [`Decoder`] does it. An error
//! of either follows the words "cannot be decoded: ".

#[cfg(not(feature = "images"))]
mod absent;
#[cfg(feature = "images")]
mod codecs;
mod wanted;

#[cfg(not(feature = "images"))]
pub use absent::{NoDecoder as Decoder, NoHeader as Header};
#[cfg(feature = "images")]
pub use codecs::{Decoder, ImageHeader as Header};
pub use wanted::{MAX_PIXELS, Wanted, check_file_bytes};
