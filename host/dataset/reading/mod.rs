//! Reading a whole column into memory, with no loader.
//!
//! `arrays` reads columns whose rows have one shape, and `lists` reads ragged ones.

mod arrays;
mod lists;

pub use lists::LengthReader;
