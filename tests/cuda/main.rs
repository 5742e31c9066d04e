//! The CUDA device, on the simulated driver. With `GPUFEED_REAL_GPU=1`, the tests that call
//! `run_anywhere` use a GPU. The rest need the simulator's knobs and records.

#![allow(unsafe_code)]

mod augmented;
mod calls;
mod consumer;
mod custom;
mod device;
mod drawn;
mod driver;
mod faults;
mod kernels;
mod memory;
mod numa;
mod ordinary;
#[cfg(feature = "parquet")]
mod parquet;
mod pending;
mod ragged;
mod resident;
mod streams;
#[path = "../support/mod.rs"]
mod support;
mod views;
mod waits;
