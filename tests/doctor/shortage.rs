//! The loader's own out-of-memory error.

use std::os::unix::process::parent_id;

use gpufeed::Device;
use gpufeed_sim::Machine;

use crate::support::*;

fn shortage() -> String {
    let loader = on_cpu(&numbered(4096, 256), 4096).device(Device::Cuda(1)).build();
    loader.and_then(|mut loader| loader.next_batch().map(drop)).unwrap_err().to_string()
}

#[test]
fn the_loader_says_who_holds_the_memory_of_its_own_gpu() {
    // The body runs in a child, so the test's own process is the other holder.
    let holders = vec![(std::process::id(), (16 << 30) - (1 << 20))];
    let machine = Machine { gpus: 2, holders, ..Machine::default() };
    machine.run(|| {
        let holder = format!("process {} of", parent_id());
        assert_says(
            &shortage(),
            &["out of memory", "batch_size", &holder, "holds 16.0 GiB of GPU 1"],
        );
    });
    Machine { nvml_error: 9, ..machine }.run(|| assert_says(&shortage(), &["gpufeed doctor"]));
}
