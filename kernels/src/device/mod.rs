//! The code that runs on the GPU.
//!
//! A loader's transforms run as one kernel, which the host splices together from the entries here.
//! A *walker* (`flat`, `gathered`, `matrix`, `image`, `augmented`, `labels`, `lists`) says which thread reads
//! and writes what. A *step* (`steps`) does one thing to one element. Both have `holes` for the host
//! to fill, so neither is ever launched by itself. The other entries are ordinary kernels.

mod augmented;
mod axis;
mod block;
mod fetch;
mod flat;
mod gathered;
mod holes;
mod image;
mod labels;
mod lists;
mod matrix;
mod probe;
mod step;
mod steps;
mod triples;
mod vector;
mod work;
