use gpufeed::{Argument, CustomKernel, DType, Dataset, Transform};
use proptest::prelude::*;

use crate::support::ptx::*;
use crate::support::samples::*;
use crate::support::*;
use crate::transforms::through;

fn run(kernel: CustomKernel) -> gpufeed::Result<(DType, Vec<f64>)> {
    through(&column(DType::F32, 2, &[7]).0, [Transform::custom(kernel)])
}

#[test]
fn a_twin_gets_aligned_rows_from_an_unaligned_file() {
    let folder = folder();
    let header = format!("{:<118}", "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 7), }");
    let data = Dataset::open(save(
        &folder,
        "x.npy",
        npy_with_header(&header, bytemuck::cast_slice(&[2.0_f32; 14])),
    ))
    .unwrap();
    assert_eq!(
        through(&data, [Transform::custom(add(ADD, "add").cpu_twin(add_twin))]).unwrap().1,
        [3.5; 14]
    );
}

#[test]
fn a_kernel_is_checked_against_its_ptx_and_its_column() {
    let kernel = || add(ADD, "add").cpu_twin(add_twin);
    assert_refused(run(add(ADD, "decoy")), &["no kernel \"decoy\"", "[\"add\"]"]);
    assert_refused(run(add("kernels.ptx", "add")), &["not its path"]);
    assert_refused(run(add(ADD, "add")), &["no CPU twin"]);
    assert_refused(
        run(miscalled(&[Argument::InputSlice, Argument::Output, Argument::Rows])),
        &["[8, 8, 8, 4]", "Rows"],
    );
    assert_refused(run(miscalled(&[Argument::InputSlice, Argument::Output])), &["do not fit"]);
    assert_refused(run(kernel().cpu_twin(|_: &[u8], _: &mut [f32]| {})), &["twin turns uint8"]);
    assert_refused(
        run(kernel().cpu_twin_bytes(|_, _| Err("no".into()))),
        &["twin failed at row 0: no"],
    );
    assert_refused(
        through(&column(DType::U8, 2, &[7]).0, [Transform::custom(kernel())]),
        &["reads float32", "uint8"],
    );
    assert_refused(
        through(&column(DType::F32, 2, &[6]).0, [Transform::custom(kernel())]),
        &["shape [7]", "are [6]"],
    );
    assert_refused(
        through(&column(DType::F32, 2, &[7]).0, [Transform::log1p(), Transform::custom(kernel())]),
        &["whole chain"],
    );
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn damaged_ptx_is_refused_or_read(at in 0..260_usize, cut in 0..30_usize, insert in "[\\[\\]().,é0-9a-z ]{0,4}") {
        let ptx = format!("{}{insert}{}", &ADD[..at], &ADD[at + cut..]);
        if let Err(error) = run(add(&ptx, "add").cpu_twin(add_twin)) {
            prop_assert!(error.to_string().contains("\"add\""), "{}", error);
        }
    }
}
