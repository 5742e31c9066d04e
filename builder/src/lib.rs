//! Compiles a Rust crate of [`cuda_std`](https://docs.rs/cuda_std) kernels to PTX, on stable Rust.
//!
//! It drives rustc's own NVPTX back end, so it needs the `rust-src` component and no CUDA toolkit.
//!
//! ```no_run
//! // build.rs
//! let out = std::path::PathBuf::from(std::env::var_os("OUT_DIR").unwrap());
//! println!("cargo::rerun-if-changed=kernels");
//! let ptx = gpufeed_build::Builder::new("kernels", &out).build()?;
//! std::fs::write(out.join("kernels.ptx"), ptx)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cuda_std;
mod error;
mod tool;

use std::fs;
use std::path::{Path, PathBuf};

pub use error::Error;
use error::{Result, at};
use serde_json::{Value, json};

const TARGET: &str = "nvptx64-nvidia-cuda";

/// The settings for compiling one crate of kernels.
#[derive(Clone, Debug)]
pub struct Builder {
    kernels: PathBuf,
    folder: PathBuf,
    capability: u32,
}

impl Builder {
    /// Compiles the `no_std` crate in the folder `kernels`, and keeps what it makes under `out_dir`.
    pub fn new(kernels: impl Into<PathBuf>, out_dir: impl AsRef<Path>) -> Self {
        Self {
            kernels: kernels.into(),
            folder: out_dir.as_ref().join("gpufeed-build"),
            capability: 70,
        }
    }

    /// The oldest GPU that the code must run on, as in `sm_80`. The default is 70.
    /// [`build`](Self::build) refuses a number that is no target.
    pub fn capability(mut self, capability: u32) -> Self {
        self.capability = capability;
        self
    }

    /// Compiles the crate and returns its PTX.
    pub fn build(&self) -> Result<String> {
        let kernels = self.kernels.canonicalize().map_err(at(&self.kernels))?;
        require_target(self.capability)?;
        tool::require_rust_src()?;
        let package = package_name(&kernels.join("Cargo.toml"))?;
        cuda_std::install(&self.folder)?;

        // A workspace of our own takes the patches, which leaves the user's lock file alone.
        // A JSON string is also a TOML string.
        let dependency =
            format!("{} = {{ path = {} }}", json!(package), json!(kernels.to_string_lossy()));
        let settings = "[profile.release]\npanic = \"abort\"\ncodegen-units = 1";
        let manifest =
            tool::workspace(&self.folder.join("build"), &[&dependency, cuda_std::PATCH, settings])?;

        // Cargo may find an earlier build for this capability fresh, and then writes no file.
        let ptx_name = format!("{package}-sm_{}.ptx", self.capability);
        let ptx_path = std::path::absolute(self.folder.join(ptx_name)).map_err(at(&self.folder))?;
        tool::run(
            tool::cargo("rustc", &manifest)
                .env("RUSTC_BOOTSTRAP", "1")
                .env("CUDA_ARCH", (self.capability * 10).to_string())
                .env("CARGO_ENCODED_RUSTFLAGS", format!("-Ctarget-cpu=sm_{}", self.capability))
                .args([
                    "--release",
                    "--lib",
                    "-Zbuild-std=core,alloc",
                    "--target",
                    TARGET,
                    "--package",
                    &package,
                ])
                .arg("--target-dir")
                .arg(self.folder.join("target"))
                .arg("--")
                .arg(format!("--emit=asm={}", ptx_path.display())),
        )?;
        let ptx = fs::read_to_string(&ptx_path).map_err(at(&ptx_path))?;
        check(&ptx, &kernels)?;
        Ok(ptx)
    }
}

/// The compiler that [`Builder::build`] uses, as `rustc --version` names it.
pub fn rustc_version() -> Result<String> {
    Ok(tool::run(tool::rustc().arg("--version"))?.trim().to_owned())
}

/// rustc only warns of a target that it lacks, and cargo keeps a dependency's warnings to itself.
fn require_target(capability: u32) -> Result<()> {
    let list = tool::run(tool::rustc().args(["--print", "target-cpus", "--target", TARGET]))?;
    let mut known: Vec<u32> =
        list.split_whitespace().filter_map(|word| word.strip_prefix("sm_")?.parse().ok()).collect();
    if known.contains(&capability) {
        return Ok(());
    }
    known.sort_unstable();
    let known = Vec::from_iter(known.iter().map(u32::to_string)).join(", ");
    Err(Error::NoTarget { capability, known })
}

fn package_name(manifest: &Path) -> Result<String> {
    let packages = tool::packages(tool::cargo("metadata", manifest).arg("--no-deps"))?;
    let is_it =
        |package: &&Value| package["manifest_path"].as_str().map(Path::new) == Some(manifest);
    let name = packages.iter().find(is_it).and_then(|package| package["name"].as_str());
    name.map(str::to_owned).ok_or_else(|| Error::NoPackage(manifest.to_owned()))
}

/// Refuses PTX that no driver could load, or that holds nothing to launch.
fn check(ptx: &str, kernels: &Path) -> Result<()> {
    let unresolved: Vec<_> = ptx
        .lines()
        .filter(|line| line.starts_with(".extern .func"))
        .filter_map(|line| line.split_whitespace().last())
        .collect();
    if !unresolved.is_empty() {
        return Err(Error::Unresolved {
            kernels: kernels.to_owned(),
            functions: unresolved.join(", "),
        });
    }
    if !ptx.contains(".entry ") {
        return Err(Error::NoKernels(kernels.to_owned()));
    }
    Ok(())
}
