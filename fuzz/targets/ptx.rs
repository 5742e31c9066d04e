//! The PTX of a custom kernel: its header, and its entry's parameters.
#![no_main]

use gpufeed::{CustomKernel, DType, Dataset, Device, Loader, Transform};

libfuzzer_sys::fuzz_target!(|ptx: &str| {
    let data = Dataset::from_vec("x", &[], vec![0_f32]).unwrap();
    // SAFETY: the loader is only planned, so the kernel never runs.
    let kernel = unsafe { CustomKernel::new(ptx, "add", DType::F32, DType::F32, []) };
    let twin = kernel.cpu_twin(|_: &[f32], _: &mut [f32]| {});
    let builder = Loader::builder(&data, 1).device(Device::Cpu);
    let _ = builder.transform("x", [Transform::custom(twin)]).plan();
});
