//! Three fast ways to many values of a `Permutation`. Each gives what `Permutation::get` gives.
//!
//! A permutation lays its indexes out as the cells of a grid. Each of its rounds moves a cell down
//! and then across, each time by a hash of its other coordinate, or *half*. A cell that lands past
//! the last index goes through all rounds again.

mod short;
mod tabled;
mod walkers;

pub use short::{Listed, listed};
pub use tabled::Tabled;
pub use walkers::{Grids, Walkers};
