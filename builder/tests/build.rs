//! Compiling small crates of kernels.

use std::fs;

use gpufeed_build::Builder;

#[test]
fn a_missing_crate_is_named() {
    let error = Builder::new("no-such-kernels", env!("CARGO_TARGET_TMPDIR")).build().unwrap_err();
    assert!(error.to_string().contains("no-such-kernels"));
}

#[test]
fn a_capability_that_is_no_target_is_refused_with_those_that_are() {
    for capability in [8, 85, 800, u32::MAX] {
        let builder = Builder::new(".", env!("CARGO_TARGET_TMPDIR")).capability(capability);
        let error = builder.build().unwrap_err().to_string();
        assert!(
            error.contains(&format!("sm_{capability};")) && error.contains("80, 86"),
            "{error}"
        );
    }
}

#[test]
#[ignore = "needs the rust-src component"]
fn kernels_compile_or_are_refused_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let kernels = folder.path().join("my \"kernels\"");
    fs::create_dir_all(kernels.join("src")).unwrap();
    fs::write(
        kernels.join("Cargo.toml"),
        "[package]\nname = \"k\"\nedition = \"2024\"\n[dependencies]\ncuda_std = \"0.2\"\n",
    )
    .unwrap();
    let build = |body: &str| {
        let source = format!(
            "#![no_std]\n#![feature(abi_ptx)]\n#[cuda_std::kernel]\npub unsafe fn k(x: *mut u32) {{ unsafe {{ {body} }} }}"
        );
        fs::write(kernels.join("src/lib.rs"), source).unwrap();
        Builder::new(&kernels, folder.path()).build().map_err(|error| error.to_string())
    };
    let ptx = build("*x = cuda_std::thread::index_1d();").unwrap();
    assert!(ptx.contains(".entry k(") && ptx.contains(".target sm_70") && ptx.contains("%ctaid.x"));
    for capability in [80, 70] {
        let ptx = Builder::new(&kernels, folder.path()).capability(capability).build().unwrap();
        assert!(ptx.contains(&format!(".target sm_{capability}")));
    }
    let divides = build("*x = 7 / *x;").unwrap_err();
    assert!(divides.contains("not inlined") && divides.contains("div_by_zero"), "{divides}");
    assert!(
        build("*x = *cuda_std::shared_array![u32; 4];")
            .unwrap_err()
            .contains("shared memory is not available")
    );
}
