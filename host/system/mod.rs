//! What gpufeed asks of Linux.

#[allow(unsafe_code)]
mod affinity;
mod allocate;
#[allow(unsafe_code)]
mod arena;
#[allow(unsafe_code)]
mod calls;
#[allow(unsafe_code)]
mod clock;
mod memory;
mod numa;
mod thread;
#[allow(unsafe_code)]
mod vector;
#[allow(unsafe_code)]
mod workspace;

pub use allocate::{copy_of, refused, room_for, with_scratch, zeros};
pub use arena::{HUGE_PAGE, Region, SECTOR};
pub use calls::{Advice, advise, file_system_magic, major_faults, max_descriptors};
pub use clock::ThreadClock;
pub use memory::{available_memory, max_mappings, process_room};
#[cfg(feature = "cuda")]
pub use numa::NumaNode;
pub use numa::Placement;
pub use thread::spawn;
pub use vector::{
    LINE, LOOKED_UP, instructions, look_up, narrow, prefetch, prefetch_output, vectorised,
    widely_vectorised,
};
pub use workspace::Workspace;
