//! Embeds the loader in a cust program, which sums each feature with a kernel of its own.

use std::error::Error;
use std::sync::Arc;

use cust::prelude::*;
use gpufeed::{Dataset, Loader, Transform};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));
const ROWS: usize = 10_000;
const WIDTH: usize = 100;

fn main() -> Result<(), Box<dyn Error>> {
    // For files: Dataset::open_columns([("x", "x.npy")])?
    let values: Vec<u8> = (0..ROWS * WIDTH).map(|index| (index % 251) as u8).collect();
    let data = Dataset::from_vec("x", &[WIDTH], values.clone())?;

    // The loader comes first: without a usable GPU it says why, where cust would not.
    let mut loader = Loader::builder(&data, 256)
        .shuffle(true)
        .transform("x", [Transform::normalize(128.0, 64.0)])
        .device(gpufeed::Device::Cuda(0))
        .build()
        .map_err(|error| error.to_string())?;

    let _context = cust::quick_init()?;
    let module = Module::from_ptx(PTX, &[])?;
    let add_rows = module.get_function("add_rows")?;
    let stream = Arc::new(Stream::new(StreamFlags::DEFAULT, None)?);
    let sums = DeviceBuffer::from_slice(&[0.0_f32; WIDTH])?;

    for batch in &mut loader {
        let batch = batch?;
        let x = batch["x"].on_stream(&stream)?.device_ptr::<f32>()?;
        // SAFETY: these are the kernel's parameters, and both buffers have the sizes it expects.
        unsafe {
            launch!(add_rows<<<1, 128, 0, stream>>>(x, batch.rows() as u32, WIDTH as u32, sums.as_device_ptr()))?;
        }
        // The batch is dropped here. Its memory is not reused until the kernel has run.
    }
    stream.synchronize()?;

    // Sixty-fourths add up exactly in f32, in any order.
    let expected = |feature| {
        values[feature..].iter().step_by(WIDTH).map(|&x| (f32::from(x) - 128.0) / 64.0).sum::<f32>()
    };
    if !sums.as_host_vec()?.into_iter().eq((0..WIDTH).map(expected)) {
        return Err("the GPU's sums differ from the CPU's".into());
    }
    println!("summed {ROWS} rows on {}; the CPU agrees", loader.device().name);
    Ok(())
}
