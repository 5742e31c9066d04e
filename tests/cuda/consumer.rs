//! A consumer that queues its work, lets go of the batch at once, and looks only at the end.

use std::sync::Arc;

use gpufeed::cust::context::Context;
use gpufeed::cust::memory::{CopyDestination, DeviceBuffer};
use gpufeed::cust::stream::{Stream, StreamFlags};
use gpufeed::cust::{self, sys};
use gpufeed::{Batch, DType, Dataset, Device, Loader, LoaderBuilder, Result, Transform};

use crate::support::*;

pub const ROWS: u64 = 400;
const WIDTH: u64 = 5;

pub fn on_gpu(data: &Dataset, batch_size: usize) -> LoaderBuilder {
    Loader::builder(data, batch_size).device(Device::Cuda(0))
}

/// Numbered rows as `u64`. Each column goes through a kernel, or straight into its buffer.
pub fn routes(x_kernel: bool, y_kernel: bool) -> LoaderBuilder {
    let column = |name, shape: &[usize], values: Vec<u32>, kernel| match kernel {
        true => Dataset::from_vec(name, shape, values).unwrap(),
        false => {
            Dataset::from_vec(name, shape, values.into_iter().map(u64::from).collect()).unwrap()
        }
    };
    let x = column("x", &[WIDTH as usize], x_values(0..ROWS, WIDTH), x_kernel);
    let data = x.join(column("y", &[], (0..ROWS as u32).collect(), y_kernel)).unwrap();
    let widen = || [Transform::cast(DType::U64)];
    on_gpu(&data, 16).threads(2).transform("x", widen()).transform("y", widen())
}

pub fn two_routes() -> LoaderBuilder {
    routes(true, false)
}

pub struct Consumer {
    pub stream: Arc<Stream>,
    /// With the elements that have been queued for it.
    copies: [(DeviceBuffer<u64>, usize); 2],
    /// Overwritten before each copy, to keep a real GPU's stream behind the host.
    ballast: DeviceBuffer<u8>,
    _context: Context,
}

impl Consumer {
    pub fn new() -> Self {
        cust::init(cust::CudaFlags::empty()).unwrap();
        let device = cust::device::Device::get_device(0).unwrap();
        let context = Context::new(device).unwrap();
        let simulated = device.name().unwrap().contains("Simulated");
        let stream = Arc::new(Stream::new(StreamFlags::DEFAULT, None).unwrap());
        let copies = [ROWS * WIDTH, ROWS]
            .map(|len| (DeviceBuffer::from_slice(&vec![0; len as usize]).unwrap(), 0));
        let ballast = DeviceBuffer::zeroed(if simulated { 16 } else { 1 << 29 }).unwrap();
        Self { stream, copies, ballast, _context: context }
    }

    pub fn step(&mut self, batch: Batch) -> Result<()> {
        let views = [batch["x"].on_stream(&self.stream)?, batch["y"].on_stream(&self.stream)?];
        for (view, (copy, done)) in views.iter().zip(&mut self.copies) {
            let (len, stream) = (view.shape().iter().product::<usize>(), self.stream.as_inner());
            assert!(*done + len <= copy.len());
            // SAFETY: every range lies within its buffer, and the column is dropped after they are queued.
            let codes = unsafe {
                [
                    sys::cuMemsetD8Async(
                        self.ballast.as_device_ptr().as_raw(),
                        1,
                        self.ballast.len(),
                        stream,
                    ),
                    sys::cuMemcpyDtoDAsync_v2(
                        copy.as_device_ptr().add(*done).as_raw(),
                        view.device_ptr::<u64>()?.as_raw(),
                        len * 8,
                        stream,
                    ),
                ]
            };
            assert_eq!(codes, [sys::CUresult::CUDA_SUCCESS; 2]);
            *done += len;
        }
        Ok(())
    }

    /// Checks that the stream saw one epoch of `routes`.
    pub fn finish(self) {
        self.stream.synchronize().unwrap();
        let [x, y] = self.copies.each_ref().map(|(copy, _)| {
            let mut values = vec![0; copy.len()];
            copy.copy_to(&mut values).unwrap();
            values
        });
        assert_eq!(y, Vec::from_iter(0..ROWS));
        assert!(x.into_iter().eq(x_values(0..ROWS, WIDTH).into_iter().map(u64::from)));
    }
}

/// An epoch for a consumer that lets go early. The loader makes the process's first three streams.
pub fn hasty_epoch(builder: LoaderBuilder) {
    let mut loader = builder.build().unwrap();
    let mut consumer = Consumer::new();
    loader.iter().try_for_each(|batch| consumer.step(batch?)).unwrap();
    drop(loader);
    consumer.finish();
}
