use std::path::Path;
use std::process::Command;

use gpufeed::internal::kernel_listings;
use gpufeed::{DType, Dataset, Field, LoaderBuilder, OutOfRange, PackOptions, Pad, Transform as T};

use crate::support::samples::*;
use crate::support::*;
use crate::tool;

/// The oldest and the newest assembler, each with its oldest and its newest GPU.
const ASSEMBLERS: [(&str, u32); 4] = [
    ("GPUFEED_PTXAS_11", 70),
    ("GPUFEED_PTXAS_11", 90),
    ("GPUFEED_PTXAS_13", 75),
    ("GPUFEED_PTXAS_13", 120),
];

fn assert_clean(path: &Path, (variable, capability): (&str, u32)) {
    let kernels = std::fs::read_to_string(path).unwrap().matches(".entry ").count();
    let output = Command::new(tool(variable))
        .args(["-v", "-arch", &format!("sm_{capability}"), "-o", "/dev/null"])
        .arg(path)
        .output()
        .unwrap();
    let log = format!("{variable}, sm_{capability}: {}", String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && !log.contains("warning"), "{log}");
    let clean = log.matches(" 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads");
    assert_eq!(clean.count(), kernels, "{log}");
}

#[test]
#[ignore = "needs ptxas: set GPUFEED_PTXAS_11 and GPUFEED_PTXAS_13"]
fn ptxas_assembles_the_committed_kernels_with_no_spill_or_stack_frame() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("host/ptx/kernels.ptx");
    ASSEMBLERS.into_iter().for_each(|assembler| assert_clean(&path, assembler));
}

/// A column `c0`, `c1` and so on for each type, row's shape and chain.
fn loader(each: impl IntoIterator<Item = (DType, Vec<usize>, Vec<T>)>) -> LoaderBuilder {
    let each = Vec::from_iter(each.into_iter().zip((0..).map(|index| format!("c{index}"))));
    let data = each.iter().map(|((dtype, shape, _), name)| {
        Dataset::from_bytes(Field::new(name, *dtype, &shape[..]), column(*dtype, 2048, shape).1)
            .unwrap()
    });
    let builder = on_cpu(&data.reduce(|all, next| all.join(next).unwrap()).unwrap(), 2048);
    each.into_iter().fold(builder, |builder, ((.., chain), name)| builder.transform(name, chain))
}

/// Between them they have every walker and every step, and the chains that need the most registers.
fn loaders(folder: &tempfile::TempDir) -> Vec<LoaderBuilder> {
    use DType::*;
    let by_feature = || T::normalize(Vec::from_iter((0..7).map(f64::from)), 2.0);
    let longest = |delivered| {
        let pair = || [by_feature(), T::clip(vec![-1.0; 7], 9.0)];
        [&pair()[..], &pair(), &pair(), &pair(), &[T::cast(delivered)]].concat()
    };
    let casts = STORED.into_iter().zip([F16, Bf16, F32].into_iter().cycle());
    let widenings = [(Bool, I8), (I8, I16), (I16, I32), (I32, I64), (U8, I64)];
    let images = (1..=4).zip([(U8, F32), (I16, Bf16), (F16, F16), (F32, F32)]).flat_map(
        |(channels, (stored, to))| {
            [T::random_crop([8, 8], 2), T::resize([8, 8])].map(|first| {
                (stored, vec![9, 9, channels], vec![first, T::scale(2.0), T::cast(to)])
            })
        },
    );
    let one_hot = [Bool, F16, F32, I64]
        .map(|to| (I32, vec![], vec![T::one_hot(9, OutOfRange::Zeros), T::cast(to)]));
    let scalars = [U8, I16, F32, I64].map(|stored| (stored, vec![], vec![T::scale(2.0)]));
    let tokens = save(folder, "tokens.bin", vec![0; 1 << 20]);
    let tokens = on_cpu(&Dataset::options().dtype(U16).seq_len(7).open(tokens).unwrap(), 2048);
    let mut all = vec![
        loader(
            casts.flat_map(|(stored, to)| [to, F64].map(|to| (stored, vec![7], vec![T::cast(to)]))),
        ),
        loader(widenings.map(|(stored, to)| (stored, vec![], vec![T::cast(to)]))),
        loader([
            (F32, vec![7], tabular_chain()),
            (F64, vec![7], tabular_chain()),
            (U8, vec![], vec![]),
        ]),
        loader([(F16, vec![7], longest(F16)), (I32, vec![7], longest(F32))]),
        loader([(U8, vec![3], vec![T::scale(2.0)]), (U8, vec![5], vec![T::scale(3.0)])]),
        loader(images.chain([(U8, vec![9, 9, 4], vec![T::center_crop([8, 8]), T::cast(I64)])])),
        loader(image_chains().into_iter().map(|(shape, chain)| (U8, shape, chain))),
        loader([3, 4, 5, 8].into_iter().flat_map(|channels| {
            [T::center_crop([8, 8]), T::resize([8, 8])]
                .map(|it| (U8, vec![channels, 9, 9], vec![it]))
        })),
        loader(one_hot.clone()),
        loader(scalars.into_iter().chain([(U8, vec![40], vec![]), one_hot[2].clone()]))
            .concat("all", (0..6).map(|index| format!("c{index}"))),
        on_cpu(
            &lists::documents("x", &[3, 4])
                .pack("x", PackOptions::new(8).cu_seq_lens(true))
                .unwrap(),
            64,
        ),
        on_cpu(&lists::frames("x", &[3, 4]), 64).transform(
            "x",
            [T::normalize([1.0, 2.0, 3.0], 2.0), T::pad(Pad::default().left().mask("m"))],
        ),
        tokens.clone(),
        tokens.transform("targets", longest(F16)),
    ];
    all.extend(augmented::chains().into_iter().map(|(dtype, shape, chain)| {
        on_cpu(&augmented::labelled(dtype, 64, &shape), 64).transform("image", chain)
    }));
    all
}

#[test]
#[ignore = "needs ptxas: set GPUFEED_PTXAS_11 and GPUFEED_PTXAS_13"]
fn ptxas_assembles_spliced_kernels_with_no_spill_or_stack_frame() {
    let folder = folder();
    for (index, builder) in loaders(&folder).iter().enumerate() {
        for assembler @ (_, capability) in ASSEMBLERS {
            let listings = kernel_listings(builder, capability).unwrap();
            assert!(!listings.is_empty());
            for (ptx, _) in listings {
                assert_clean(&save(&folder, &format!("{index}.ptx"), ptx), assembler);
            }
        }
    }
}
