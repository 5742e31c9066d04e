//! Adapts copies of `cuda_std` and its macros to rustc's NVPTX back end.
//!
//! The published crates were written for Rust-CUDA's own code generator, on a nightly of 2021.

use std::fs;
use std::path::Path;

use crate::error::{Error, Result, at};
use crate::tool;

/// Redirects a workspace in a sibling folder to the copies.
pub const PATCH: &str = "[patch.crates-io]\n\
    cuda_std = { path = \"../patched/cuda_std\" }\n\
    cuda_std_macros = { path = \"../patched/cuda_std_macros\" }";

const PINNED: [&str; 2] = ["cuda_std = \"=0.2.2\"", "cuda_std_macros = \"=0.2.0\""];

/// Makes the edited copies under `folder`, unless they are there.
pub fn install(folder: &Path) -> Result<()> {
    let (draft, patched) = (folder.join("draft"), folder.join("patched"));
    if patched.exists() {
        return Ok(());
    }
    let manifest = tool::workspace(&folder.join("fetch"), &PINNED)?;
    for package in tool::packages(&mut tool::cargo("metadata", &manifest))? {
        let source = package["manifest_path"].as_str().and_then(|path| Path::new(path).parent());
        if let (Some(name @ ("cuda_std" | "cuda_std_macros")), Some(source)) =
            (package["name"].as_str(), source)
        {
            copy_tree(source, &draft.join(name))?;
        }
    }
    edit_library(&draft.join("cuda_std/src"))?;
    edit_macros(&draft.join("cuda_std_macros/src/lib.rs"))?;
    // The name appears last, so that an interrupted build leaves nothing half edited.
    fs::rename(&draft, &patched).map_err(at(&patched))
}

fn edit_library(source: &Path) -> Result<()> {
    let asm =
        "macro_rules! asm { ($($t:tt)*) => { core::arch::asm!($($t)*) } }\nextern crate alloc;";
    edit(
        &source.join("lib.rs"),
        &[
            ("#![cfg_attr(", "#![allow(warnings)]\n#![cfg_attr("),
            ("register_attr(nvvm_internal)", ""),
            ("register_attr,", ""),
            (" asm,", " stdarch_nvptx,"),
            ("extern crate alloc;", asm),
        ],
    )?;

    // Without the attribute that places it, a shared array would silently be global memory.
    let refusal = "compile_error!(\"shared memory is not available under gpufeed-build\");";
    edit(
        &source.join("shared.rs"),
        &[
            ("#[nvvm_internal(addrspace(3))]", ""),
            ("#[$crate::address_space(shared)]", refusal),
            ("pub fn dynamic_shared_mem", "fn dynamic_shared_mem"),
        ],
    )?;

    for register in ["thread_idx", "block_dim", "block_idx", "grid_dim"] {
        for axis in ["x", "y", "z"] {
            let name = format!("_{register}_{axis}");
            let function = format!(
                "#[cfg(target_os = \"cuda\")] #[inline(always)] unsafe fn __nvvm{name}() -> u32 {{ core::arch::nvptx::{name}() as u32 }}\nuse vek::"
            );
            edit(
                &source.join("thread.rs"),
                &[(&format!("fn __nvvm{name}() -> u32;"), ""), ("use vek::", &function)],
            )?;
        }
    }
    Ok(())
}

fn edit_macros(path: &Path) -> Result<()> {
    edit(
        path,
        &[
            ("use proc_macro::TokenStream;", "#![allow(warnings)]\nuse proc_macro::TokenStream;"),
            ("item.attrs.push(internal);", "let _: syn::Attribute = internal;"),
            ("parse_quote!(extern \"C\")", "parse_quote!(extern \"ptx-kernel\")"),
        ],
    )
}

/// Replaces the first occurrence of each pattern.
fn edit(path: &Path, replacements: &[(&str, &str)]) -> Result<()> {
    let mut text = fs::read_to_string(path).map_err(at(path))?;
    for (old, new) in replacements {
        let start = text.find(old).ok_or_else(|| Error::UnexpectedSource(path.to_owned()))?;
        text.replace_range(start..start + old.len(), new);
    }
    fs::write(path, text).map_err(at(path))
}

fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to).map_err(at(to))?;
    for entry in fs::read_dir(from).map_err(at(from))? {
        let name = entry.map_err(at(from))?.file_name();
        let (from, to) = (from.join(&name), to.join(&name));
        if from.is_dir() {
            copy_tree(&from, &to)?;
        } else {
            // Not `fs::copy`, which would keep a vendored file read-only.
            fs::write(&to, fs::read(&from).map_err(at(&from))?).map_err(at(&to))?;
        }
    }
    Ok(())
}
