//! The package's `CustomKernel`, as the library's.

use gpufeed::{Argument, Blocks, CustomKernel};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyWeakrefProxy};

use crate::error::{Raised, Result};
use crate::memory::copy_from;
use crate::settings::{Settings, apply, not_one_of};

#[derive(FromPyObject)]
enum Given {
    Word(String),
    Int(i64),
    Float(f64),
}

fn argument(given: Given) -> Result<Argument> {
    Ok(match given {
        Given::Int(value) => Argument::Int(value),
        Given::Float(value) => Argument::Float(value),
        Given::Word(word) => match word.as_str() {
            "input" => Argument::Input,
            "input_slice" => Argument::InputSlice,
            "output" => Argument::Output,
            "output_slice" => Argument::OutputSlice,
            "rows" => Argument::Rows,
            word => {
                let choices = "input, input_slice, output, output_slice, rows";
                return Err(not_one_of("arguments", word, choices));
            }
        },
    })
}

fn blocks(given: Given) -> Result<Blocks> {
    let shown = match given {
        Given::Word(word) if word == "rows" => return Ok(Blocks::Rows),
        Given::Int(count @ 0..) => return Ok(Blocks::Fixed(count as usize)),
        Given::Word(word) => format!("{word:?}"),
        Given::Int(count) => count.to_string(),
        Given::Float(count) => format!("{count:?}"),
    };
    let message = format!("grid: has {shown}; give each axis a number of blocks, or \"rows\"");
    Err(Raised::Named("SettingError", message))
}

pub fn kernel(settings: &Settings<'_>) -> Result<CustomKernel> {
    let text = |name| settings.need::<String>(name);
    let (ptx, entry, shape) = (text("ptx")?, text("entry")?, settings.need::<Vec<usize>>("shape")?);
    let (input, output) = (text("input_dtype")?.parse()?, text("dtype")?.parse()?);
    let arguments = settings.need::<Vec<Given>>("arguments")?.into_iter().map(argument);
    let arguments = arguments.collect::<Result<Vec<_>>>()?;
    let grid = settings.get::<Vec<Given>>("grid")?;
    let grid = grid.map(|axes| axes.into_iter().map(blocks).collect::<Result<Vec<_>>>());
    // SAFETY: Python has no `unsafe`, so the class's documentation passes the duty on to its user.
    let mut kernel = unsafe {
        let mut kernel = CustomKernel::new(ptx, entry, input, output, shape).arguments(arguments);
        apply!(kernel, settings.get: input_shape as Vec<usize>, threads_per_row);
        apply!(kernel, settings.get: block as Vec<usize>, shared_bytes);
        match grid.transpose()? {
            Some(grid) => kernel.grid(grid),
            None => kernel,
        }
    };
    if let Some(twin) = settings.get::<Bound<'_, PyAny>>("cpu_twin")? {
        // The Python loader keeps the twin, where the collector can see it.
        let twin = PyWeakrefProxy::new(&twin)?.unbind();
        kernel = kernel.cpu_twin_shaped(move |shape, row, out| {
            copy_from(|py| twin.bind(py).call1((PyBytes::new(py, row), shape)), out)
        });
    }
    Ok(kernel)
}
