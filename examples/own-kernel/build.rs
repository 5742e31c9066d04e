use std::error::Error;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=kernels");
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    let ptx = gpufeed_build::Builder::new("kernels", &out).build()?;
    Ok(std::fs::write(out.join("kernels.ptx"), ptx)?)
}
