//! The package's colour, erasing and mixing, as the library's.

use std::ops::RangeInclusive;

use gpufeed::{ColorJitter, Jitter, RandomErasing, Transform};

use crate::error::{Raised, Result};
use crate::settings::Settings;

fn range(settings: &Settings<'_>, name: &str) -> Result<RangeInclusive<f64>> {
    match settings.need::<Vec<f64>>(name)?[..] {
        [min, max] => Ok(min..=max),
        ref other => {
            let message = format!("{name}: is {other:?}; give a range as (min, max)");
            Err(Raised::Named("SettingError", message))
        }
    }
}

pub fn jitter(settings: &Settings<'_>) -> Result<Transform> {
    let amount = |name| match settings.get::<Vec<f64>>(name)?.as_deref() {
        None => Ok(Jitter::from(0.0)),
        Some(&[amount]) => Ok(amount.into()),
        Some(_) => range(settings, name).map(Jitter::from),
    };
    let (brightness, contrast) = (amount("brightness")?, amount("contrast")?);
    let jitter = ColorJitter::new(brightness, contrast, amount("saturation")?, amount("hue")?);
    Ok(Transform::color_jitter(jitter.probability(settings.need("p")?)))
}

pub fn erasing(settings: &Settings<'_>) -> Result<Transform> {
    let erasing = RandomErasing::default()
        .probability(settings.need("p")?)
        .scale(range(settings, "scale")?)
        .ratio(range(settings, "ratio")?);
    Ok(Transform::random_erasing(match settings.need("noise")? {
        true => erasing.random_value(),
        false => erasing.value(settings.need::<Vec<f64>>("value")?),
    }))
}

/// `kind` is MixUp or CutMix.
pub fn mix(kind: &str, settings: &Settings<'_>) -> Result<Transform> {
    let make = if kind == "CutMix" { Transform::cut_mix } else { Transform::mix_up };
    let labels: String = settings.need("labels")?;
    Ok(make(settings.need("alpha")?, labels, settings.get("num_classes")?))
}

pub fn choice(settings: &Settings<'_>) -> Result<Transform> {
    let choices = settings.need::<Vec<(String, Settings<'_>)>>("transforms")?;
    let choices = choices.iter().map(|(kind, own)| mix(kind, own)).collect::<Result<Vec<_>>>()?;
    Ok(Transform::random_choice(choices.into_iter().zip(settings.need::<Vec<f64>>("p")?)))
}
