use gpufeed::Device;
use gpufeed_sim::{Machine, record};

use crate::consumer::*;
use crate::support::*;

/// `cuda` fails with these words, and `auto` takes the CPU with the same reason.
fn assert_unusable(parts: &[&str]) {
    assert_refused(two_routes().build(), parts);
    let loader = two_routes().device(Device::Auto).build().unwrap();
    assert_eq!(loader.device().device, Device::Cpu);
    assert_says(loader.device().fallback.as_ref().unwrap(), parts);
}

#[test]
fn an_old_driver_or_gpu_is_refused_before_a_module_is_loaded() {
    let cases = [
        (
            Machine { driver_version: 8000, ..Machine::default() },
            &["PTX 6.0", "CUDA 8.0", "driver 384.81"][..],
        ),
        (Machine { capability: (6, 1), ..Machine::default() }, &["sm_70", "sm_61"]),
    ];
    for (machine, parts) in cases {
        machine.run(|| {
            assert_unusable(parts);
            assert!(!record().calls.keys().any(|call| call.starts_with("cuModule")));
        });
    }
}

#[test]
fn a_driver_newer_than_the_table_is_used() {
    Machine { driver_version: 19_000, capability: (15, 0), ..Machine::default() }
        .run(|| hasty_epoch(two_routes()));
}

#[test]
fn a_jit_failure_carries_the_log() {
    let machine =
        Machine { jit_error: Some("ptxas fatal: out of patience".into()), ..Machine::default() };
    machine.run(|| assert_unusable(&["cuModuleLoadDataEx", "218", "out of patience"]));
}

#[test]
fn a_driver_that_does_not_start_is_explained() {
    for (init_error, part) in
        [(34, "stub"), (100, "finds no GPU"), (803, "reboot"), (12_345, "12345")]
    {
        Machine { init_error, ..Machine::default() }.run(|| assert_unusable(&[part, "libcuda.so"]));
    }
}

#[test]
fn a_gpu_is_chosen_by_its_ordinal() {
    Machine { gpus: 2, ..Machine::default() }.run(|| {
        let on = |ordinal| on_gpu(&numbered(20, 2), 8).device(Device::Cuda(ordinal)).build();
        assert_eq!(epoch(&mut on(1).unwrap()), Vec::from_iter(0..20));
        assert_refused(on(2), &["cuda:2", "2 GPU"]);
    });
}

#[test]
fn a_custom_kernel_is_checked_against_the_driver() {
    Machine { driver_version: 11_040, ..Machine::default() }.run(|| {
        let custom = gpufeed::Transform::custom(ptx::add(ptx::ADD, "add"));
        let builder =
            on_gpu(&samples::column(gpufeed::DType::F32, 4, &[7]).0, 4).transform("x", [custom]);
        assert_refused(builder.build(), &["\"add\"", "PTX 7.8", "PTX 7.4", "520.61.05"]);
    });
}
