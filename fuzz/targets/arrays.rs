//! Any one file: .npy, .npz, safetensors, Arrow, IDX, llm.c tokens, and TFRecord's framing.
#![no_main]

use gpufeed_fuzz::{options, save, stream};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = save("data", bytes);
    stream(&options(), &path);
    stream(&options().default_pad(3).default_fill(0.0), &path);
    if let Ok(data) = options().default_pad(3).default_fill(0.0).open(&path) {
        for field in data.fields().filter(|field| !field.shape.is_empty()).take(4) {
            stream(&options().ragged([&field.name]).default_fill(0.0), &path);
        }
    }
});
