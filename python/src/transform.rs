//! The package's transforms, as the library's.

use gpufeed::{Argument, Blocks, CustomKernel, OutOfRange, Pad, Transform, Values};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyWeakrefProxy};

use crate::augmentation;
use crate::error::{Raised, Result};
use crate::memory::copy_from;
use crate::settings::{Settings, apply};

/// An array, given as its shape and its elements.
fn values(settings: &Settings<'_>, name: &str) -> Result<Values> {
    let (shape, data): (Vec<usize>, Vec<f64>) = settings.need(name)?;
    Ok(Values::new(shape, data))
}

/// `kind` is the name of the Python class, and `settings` are its fields.
pub fn transform(kind: &str, settings: &Settings<'_>) -> Result<Transform> {
    Ok(match kind {
        "Normalize" => {
            let (mean, std) = (values(settings, "mean")?, values(settings, "std")?);
            match settings.get("axis")? {
                Some(axis) => Transform::normalize_along(axis, mean, std),
                None => Transform::normalize(mean, std),
            }
        }
        "Scale" => Transform::scale(settings.need("factor")?),
        "Cast" => Transform::cast(settings.need::<String>("dtype")?.parse()?),
        "FillNaN" => Transform::fill_nan(values(settings, "value")?),
        "Clip" => Transform::clip(values(settings, "min")?, values(settings, "max")?),
        "Log1p" => Transform::log1p(),
        "OneHot" => one_hot(settings)?,
        "Pad" => pad(settings)?,
        "RandomCrop" => Transform::random_crop(settings.need("size")?, settings.need("padding")?),
        "CenterCrop" => Transform::center_crop(settings.need("size")?),
        "RandomHorizontalFlip" => Transform::random_horizontal_flip(settings.need("p")?),
        "RandomVerticalFlip" => Transform::random_vertical_flip(settings.need("p")?),
        "Resize" | "RandomResizedCrop" => resize(settings)?,
        "ChannelsFirst" => Transform::channels_first(),
        "ColorJitter" => augmentation::jitter(settings)?,
        "RandomGrayscale" => Transform::random_grayscale(settings.need("p")?),
        "RandomErasing" => augmentation::erasing(settings)?,
        "MixUp" | "CutMix" => augmentation::mix(kind, settings)?,
        "RandomChoice" => augmentation::choice(settings)?,
        "CustomKernel" => Transform::custom(custom(settings)?),
        _ => {
            let message = format!("transforms: {kind} is not one of gpufeed's transforms");
            return Err(Raised::Named("ArgumentError", message));
        }
    })
}

fn resize(settings: &Settings<'_>) -> Result<Transform> {
    let range = |[low, high]: [f64; 2]| low..=high;
    let resize = if let Some(scale) = settings.get("scale")? {
        let ratio = range(settings.need("ratio")?);
        Transform::random_resized_crop(settings.need("size")?, range(scale), ratio)
    } else if let Some(side) = settings.get("shorter")? {
        Transform::resize_shorter(side)
    } else {
        let size @ [side, _] = settings.need("size")?;
        let is_square = settings.need("is_square")?;
        if is_square { Transform::resize_square(side) } else { Transform::resize(size) }
    };
    Ok(settings.get("antialias")?.into_iter().fold(resize, Transform::antialias))
}

fn pad(settings: &Settings<'_>) -> Result<Transform> {
    let mut pad = match settings.need::<String>("side")?.as_str() {
        "right" => Pad::default(),
        "left" => Pad::default().left(),
        word => return Err(not_one_of("side", word, "right, left")),
    };
    apply!(pad, settings.get: value as f64, multiple, mask as String, max_length);
    Ok(Transform::pad(pad))
}

fn one_hot(settings: &Settings<'_>) -> Result<Transform> {
    let out_of_range = match settings.need::<String>("out_of_range")?.as_str() {
        "error" => OutOfRange::Error,
        "zeros" => OutOfRange::Zeros,
        word => return Err(not_one_of("out_of_range", word, "error, zeros")),
    };
    Ok(match settings.need::<Vec<usize>>("num_classes") {
        Ok(sizes) => Transform::one_hot_features(sizes, out_of_range),
        Err(_) => Transform::one_hot(settings.need("num_classes")?, out_of_range),
    })
}

fn not_one_of(name: &str, word: &str, choices: &str) -> Raised {
    Raised::Named("SettingError", format!("{name}: {word:?} is not one of {choices}"))
}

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

fn custom(settings: &Settings<'_>) -> Result<CustomKernel> {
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
