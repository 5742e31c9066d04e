use std::process::Command;

use gpufeed::{Dataset, Device, Loader, Transform};
use gpufeed_sim::Machine;
use tempfile::TempDir;

use crate::support::*;
use crate::tool;

fn fashion_mnist() -> (Dataset, TempDir) {
    let folder = folder();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/fashion_mnist.py");
    let mut python = Command::new(tool("GPUFEED_PYTHON"));
    assert!(
        python
            .arg(script)
            .arg(tool("GPUFEED_FASHION_MNIST"))
            .arg(folder.path())
            .status()
            .unwrap()
            .success()
    );
    (Dataset::open(folder.path()).unwrap(), folder)
}

fn normalised(data: &Dataset, device: Device) -> Loader {
    let chain = [Transform::scale(1.0 / 255.0), Transform::normalize(0.286, 0.353)];
    let data = data.select(["images", "labels"]).unwrap();
    Loader::builder(&data, 256)
        .shuffle(true)
        .index("row")
        .transform("images", chain)
        .device(device)
        .build()
        .unwrap()
}

#[test]
#[ignore = "needs NumPy and Fashion-MNIST: set GPUFEED_PYTHON and GPUFEED_FASHION_MNIST"]
fn fashion_mnist_equals_numpys_result() {
    let (data, folder) = fashion_mnist();
    // NumPy's own files, read without gpufeed.
    let payload = |name| std::fs::read(folder.path().join(name)).unwrap().split_off(128);
    let expected: Vec<f32> = bytemuck::pod_collect_to_vec(&payload("expected.npy"));
    let labels: Vec<i64> = bytemuck::pod_collect_to_vec(&payload("labels.npy"));
    let (mut rows, mut worst) = (Vec::new(), 0.0_f32);
    for batch in &mut normalised(&data, Device::Cpu) {
        let batch = batch.unwrap();
        for (index, &row) in batch["row"].as_slice::<i64>().unwrap().iter().enumerate() {
            let image = &batch["images"].as_slice::<f32>().unwrap()[index * 784..][..784];
            let errors = image
                .iter()
                .zip(&expected[row as usize * 784..])
                .map(|(ours, numpys)| (ours - numpys).abs());
            worst = errors.chain([worst]).max_by(f32::total_cmp).unwrap();
            assert_eq!(batch["labels"].as_slice::<i64>().unwrap()[index], labels[row as usize]);
            rows.push(row as u64);
        }
    }
    println!("largest difference from NumPy: {worst:e}");
    assert!(worst < 5e-7);
    assert!(!rows.is_sorted() && sorted(rows).into_iter().eq(0..60_000));
}

#[test]
#[ignore = "needs NumPy and Fashion-MNIST: set GPUFEED_PYTHON and GPUFEED_FASHION_MNIST"]
fn fashion_mnist_has_the_same_bits_on_both_devices() {
    Machine::default().run(|| {
        let (data, _folder) = fashion_mnist();
        let bytes = |device| {
            let mut loader = normalised(&data.slice(..5000).unwrap(), device);
            let columns = loader.iter().flat_map(|batch| batch.unwrap().into_columns());
            columns.flat_map(|column| column.to_bytes().unwrap()).collect::<Vec<_>>()
        };
        let cpu = bytes(Device::Cpu);
        assert!(cpu.len() == 5000 * (784 * 4 + 16) && cpu == bytes(Device::Cuda(0)));
    });
}
