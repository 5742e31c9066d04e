//! Adds a Rust kernel to the loader as a transform. The argument is the device: auto, cpu or cuda.

use gpufeed::{Argument, CustomKernel, DType, Dataset, Loader, Transform};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));
const WIDTH: usize = 50;
const GAIN: f32 = 0.5;

fn slopes(samples: &[i16], slopes: &mut [f32]) {
    for (pair, slope) in samples.windows(2).zip(slopes) {
        *slope = (f32::from(pair[1]) - f32::from(pair[0])) * GAIN;
    }
}

fn main() -> Result<(), String> {
    run().map_err(|error| error.to_string())
}

fn run() -> gpufeed::Result<()> {
    let samples: Vec<i16> =
        (0..1000 * WIDTH).map(|index| (index * index % 30_011) as i16).collect();
    let data = Dataset::from_vec("x", &[WIDTH], samples.clone())?;

    use Argument::{Float, Input, Int, Output, Rows};
    // SAFETY: given this width, the kernel stays within the batch's rows.
    let kernel = unsafe {
        CustomKernel::new(PTX, "slopes", DType::I16, DType::F32, [WIDTH - 1])
            .input_shape([WIDTH])
            .arguments([Input, Output, Rows, Int(WIDTH as i64), Float(GAIN.into())])
    };
    let mut loader = Loader::builder(&data, 64)
        .transform("x", [Transform::custom(kernel.cpu_twin(slopes))])
        .device(std::env::args().nth(1).as_deref().unwrap_or("auto").parse()?)
        .build()?;

    let mut got = Vec::new();
    for batch in &mut loader {
        got.extend(batch?["x"].to_vec::<f32>()?);
    }
    let mut expected = vec![0.0; 1000 * (WIDTH - 1)];
    samples
        .chunks(WIDTH)
        .zip(expected.chunks_mut(WIDTH - 1))
        .for_each(|(row, out)| slopes(row, out));
    assert!(got == expected, "the kernel and its twin disagree");
    println!("{} slopes on {}, all as expected", got.len(), loader.device().name);
    Ok(())
}
