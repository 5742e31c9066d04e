//! A checkpoint, restored on the dataset of tests/fixtures/checkpoint-1.json.
#![no_main]

use gpufeed::{Checkpoint, Dataset, Device, Error, Loader, Result};

fn resume(checkpoint: &Checkpoint) -> Result<()> {
    let x = Dataset::from_vec("x", &[2], vec![0_u32; 200])?;
    let data = x.join(Dataset::from_vec("y", &[], vec![0_u64; 100])?)?;
    let data = data.slice(10..)?.split(0.1, 4)?.0;
    let mut loader = Loader::builder(&data, 7).device(Device::Cpu).threads(1).build()?;
    loader.restore(checkpoint)?;
    loader.iter().try_for_each(|batch| batch.map(drop))
}

libfuzzer_sys::fuzz_target!(|json: &str| {
    if let Ok(checkpoint) = Checkpoint::from_json(json) {
        assert_eq!(Checkpoint::from_json(&checkpoint.to_json()).unwrap(), checkpoint);
        assert!(!matches!(resume(&checkpoint), Err(Error::Thread(_))));
    }
});
