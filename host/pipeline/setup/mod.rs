//! From a user's settings to a loader or a plan.
//!
//! `builder` collects the settings, and `build` checks them. The `outline` works out a batch's columns,
//! for which `sizes` may look at a few images. `facts` asks the machine what the plan needs to know.
//! `fetches` and `listing` say what a loader would do, without starting one.

mod builder;
mod facts;
mod fetches;
#[cfg(feature = "cuda")]
mod listing;
mod outline;
mod sizes;

pub use builder::LoaderBuilder;
pub use facts::facts;
#[cfg(feature = "cuda")]
pub use listing::kernel_listings;
