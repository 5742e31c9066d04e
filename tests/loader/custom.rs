use gpufeed::{Argument, Blocks, CustomKernel, DType, Dataset, Transform};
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
        run(add(&ADD.replace("sm_70", "sm_80a"), "add").cpu_twin(add_twin)),
        &["can run on no GPU", "no target sm_80a", "use sm_80"],
    );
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
}

#[test]
fn a_twin_gets_the_rows_and_the_shape_that_the_transforms_before_it_give() {
    let data = Dataset::from_vec("x", &[], vec![6_u8, 0]).unwrap();
    let kernel = add(ADD, "add").cpu_twin_shaped(|shape, row, out| {
        assert_eq!(shape, [7]);
        add_twin(bytemuck::cast_slice(row), bytemuck::cast_slice_mut(out));
        Ok(())
    });
    let chain = [Transform::one_hot(7, gpufeed::OutOfRange::Error), Transform::custom(kernel)];
    let mut expected = [1.5; 14];
    expected[6..8].fill(2.5);
    assert_eq!(through(&data, chain).unwrap().1, expected);
}

#[test]
fn a_kernel_comes_last_and_must_fit_what_comes_before_it() {
    let kernel = || Transform::custom(add(ADD, "add").cpu_twin(add_twin));
    let data = column(DType::F32, 2, &[7]).0;
    assert_refused(through(&data, [kernel(), Transform::log1p()]), &["last of its chain"]);
    assert_refused(through(&data, [kernel(), kernel()]), &["last of its chain"]);
    assert_refused(
        on_cpu(&data, 2).transform("x", [kernel()]).concat("all", ["x"]).build(),
        &["not part of a concat"],
    );
    assert_refused(
        through(&data, [Transform::cast(DType::F16), kernel()]),
        &["reads float32", "before it give float16"],
    );
    assert_refused(
        through(&column(DType::U8, 2, &[3, 3]).0, [Transform::log1p(), kernel()]),
        &["shape [7]", "before it give [3, 3]"],
    );
}

#[test]
#[allow(unsafe_code)]
fn a_launch_that_no_gpu_takes_is_refused_on_the_cpu_too() {
    let kernel = || add(ADD, "add").cpu_twin(add_twin);
    let bounded = ADD.replace(") {", ")\n.reqntid 128, 1, 1\n.minnctapersm 2\n{");
    // SAFETY: the CPU device launches nothing.
    let cases = unsafe {
        [
            (kernel().block([]), "one to three axes"),
            (kernel().block([1; 4]), "one to three axes"),
            (kernel().block([32, 0]), "[32, 0]"),
            (kernel().block([1, 1, 65]), "[1024, 1024, 64]"),
            (kernel().block([64, 32]), "1024 threads in all"),
            (kernel().block([usize::MAX; 2]), "1024 threads in all"),
            (kernel().grid([]), "one to three axes"),
            (kernel().grid([Blocks::Fixed(0)]), "grid of [0]"),
            (kernel().grid([Blocks::Rows, Blocks::Fixed(65_536)]), "65535"),
            (kernel().grid([Blocks::Rows]).threads_per_row(1), "give one of them"),
            (kernel().threads_per_row(0), "at least 1"),
            (add(&bounded, "add"), "compiled for blocks of [128, 1, 1]"),
        ]
    };
    for (kernel, part) in cases {
        assert_refused(run(kernel), &["kernel \"add\"", part]);
    }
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
