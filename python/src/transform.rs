//! The package's transforms, as the library's.

use gpufeed::{Transform, Values};

use crate::error::{Raised, Result};
use crate::settings::Settings;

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
        _ => {
            let message = format!("transforms: {kind} is not one of gpufeed's transforms");
            return Err(Raised::Named("ArgumentError", message));
        }
    })
}
