//! Streams datasets larger than RAM to a GPU, as shuffled and preprocessed minibatches.
//!
//! A [`Dataset`] is named columns in memory-mapped files, in arrays, or behind your own [`Source`].
//! A [`Loader`] gathers its rows on prefetch threads, in an order set by [`Shuffle`], applies each
//! column's [`Transform`]s on a [`Device`], and yields [`Batch`]es that stay valid while held.
//!
//! ```
//! use gpufeed::{Dataset, Device, Loader, Transform};
//!
//! // From files: Dataset::open_columns([("x", "images-*.npy"), ("y", "labels.npy")])?
//! let data = Dataset::from_vec("x", &[2], vec![0_u8, 255, 255, 0, 0, 0])?;
//! let mut loader = Loader::builder(&data, 2)
//!     .shuffle(true)
//!     .transform("x", [Transform::normalize(127.5, 127.5)])
//!     .device(Device::Cpu)
//!     .build()?;
//! for batch in &mut loader {
//!     let batch = batch?;
//!     assert!(batch["x"].as_slice::<f32>()?.iter().all(|x| x.abs() == 1.0));
//! }
//! # Ok::<(), gpufeed::Error>(())
//! ```
//!
//! The `cuda` feature adds the CUDA device, and `Column::on_stream` to hand a batch to your kernels.

#![warn(missing_docs)]

#[cfg(not(all(target_os = "linux", target_pointer_width = "64", target_endian = "little")))]
compile_error!("gpufeed runs on 64-bit little-endian Linux");

mod dataset;
mod device;
pub mod doctor;
mod error;
mod nvidia;
mod order;
mod picture;
mod pipeline;
mod plan;
#[cfg(feature = "images")]
mod preview;
mod schema;
mod source;
mod store;
mod supply;
mod system;
mod text;
mod transform;
mod writer;

#[cfg(feature = "cuda")]
pub use cust;
pub use dataset::{Damaged, Dataset, LongDocuments, OnDamaged, PackCounts, PackOptions, Windows};
pub use device::{Device, DeviceInfo};
pub use error::{BoxError, Error, Result};
pub use half::{bf16, f16};
pub use order::Shuffle;
#[cfg(feature = "cuda")]
pub use pipeline::CudaView;
pub use pipeline::{
    Batch, Batches, Checkpoint, Column, HostBatch, Loader, LoaderBuilder, Network, Pending, Per,
    Report, Stage, StageTimes, Stats, Target,
};
pub use plan::{Access, ColumnPlan, Io, Plan, SupplyKind};
#[cfg(feature = "images")]
pub use preview::{Preview, PreviewColumn};
pub use schema::{DType, Field, Scalar};
pub use source::{OpenOptions, Source};
pub use supply::Fetches;
pub use transform::{
    Argument, Blocks, ColorJitter, CustomKernel, Jitter, OutOfRange, Pad, RandomErasing, Transform,
    Values,
};
pub use writer::{Output, Writer, WriterBuilder};

/// What gpufeed's own crates share. It is no part of the API, and may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::dataset::ImageReader;
    #[cfg(feature = "cuda")]
    pub use crate::device::cuda::foreign::{clear, ordinal_of};
    pub use crate::picture::{
        Decoder, Header, MAX_PIXELS, Pixels, Resampler, Scaling, Wanted, check_file_bytes,
    };
    #[cfg(feature = "cuda")]
    pub use crate::pipeline::kernel_listings;
    pub use crate::pipeline::{Bookmark, overlap};
    #[cfg(feature = "parquet")]
    pub use crate::source::folders::hive::{partition_number_type, partition_pair};
    pub use crate::source::formats::FileKind;
    #[cfg(feature = "arrow")]
    pub use crate::source::formats::{ArrowTensor, arrow_dtype};
    #[cfg(feature = "parquet")]
    pub use crate::source::formats::{int96_nanoseconds, is_parquet_too_deep};
    /// The deepest schema that [`is_parquet_too_deep`] lets pass.
    #[cfg(feature = "parquet")]
    pub const MAX_PARQUET_DEPTH: usize = crate::source::formats::MAX_PARQUET_DEPTH;
    pub use crate::source::photos::names::is_visible;
    pub use crate::source::photos::splits::{is_split, neighbours, training_split};
    pub use crate::source::{
        CONVERTED_VERSION, NAMES_FILE, Number, OR_RAGGED, SUMMARY_FILE, check_converted,
        saved_files, saved_splits,
    };
    pub use crate::store::paths::{natural_order, refuse_address};
    pub use crate::store::{Places, expand, interruptible};
    pub use crate::text::{plain, respelled, shell_word, shell_words};
    pub use crate::writer::npy_header;

    pub use crate::system::{available_memory, copy_of};
}

/// Runs the manual's Rust examples as tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/embedding.md")]
#[doc = include_str!("../docs/map.md")]
#[doc = include_str!("../docs/shuffling.md")]
#[doc = include_str!("../docs/transforms.md")]
struct Manual;
