//! The package's transforms, as the library's.

use gpufeed::{OutOfRange, Pad, Transform, Values};

use crate::error::{Raised, Result};
use crate::settings::{Settings, apply, not_one_of};
use crate::{augmentation, custom};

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
        "CustomKernel" => Transform::custom(custom::kernel(settings)?),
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
