//! From a user's settings to a loader or a plan.
//!
//! `builder` collects the settings, and `build` checks them. The `outline` works out a batch's columns,
//! for which `sizes` may look at a few images. `facts` asks the machine what the plan needs to know.
//! `listing` gives a loader's kernels to the tools that inspect them.

mod build;
mod builder;
mod facts;
#[cfg(feature = "cuda")]
mod listing;
mod outline;
mod sizes;

pub use builder::LoaderBuilder;
pub use facts::facts;
#[cfg(feature = "cuda")]
pub use listing::kernel_listings;
