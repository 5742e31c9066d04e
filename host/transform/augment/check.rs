//! Checks of arguments that several augmentations have.

pub fn probability(name: &str, probability: f64) -> Result<f64, String> {
    match (0.0..=1.0).contains(&probability) {
        true => Ok(probability),
        false => Err(format!("{name}'s probability is {probability}; it must be from 0 to 1")),
    }
}

pub fn range(
    name: &str,
    [low, high]: [f64; 2],
    [least, most]: [f64; 2],
) -> Result<[f64; 2], String> {
    match least <= low && low <= high && high <= most {
        true => Ok([low, high]),
        false => Err(format!(
            "{name} is from {low} to {high}; give the lower end first, and both from {least} to {most}"
        )),
    }
}
