//! Encoded images, in folders or in the columns of other formats.

mod classes;
pub mod encoded;
pub mod folder;
mod gallery;
mod picture;
