//! Which CUDA release brought which PTX version, and which driver it needs.
//!
//! No formula gives these: 12.5 and 12.6 share a PTX version, and 12.7 exists only as a driver.

use std::fmt;
use std::str::FromStr;

/// A CUDA or PTX version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32);

impl Version {
    /// Reads the number that `cuDriverGetVersion` gives, such as 12040.
    pub fn from_driver(number: i32) -> Self {
        let number = number.unsigned_abs();
        Self(number / 1000, number % 1000 / 10)
    }
}

impl FromStr for Version {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (major, minor) = text.split_once('.').ok_or(())?;
        Ok(Self(major.parse().map_err(drop)?, minor.parse().map_err(drop)?))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

impl serde::Serialize for Version {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Version {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.parse().map_err(|()| serde::de::Error::custom("not a version"))
    }
}

#[derive(Debug)]
pub struct Release {
    pub cuda: Version,
    /// The newest PTX that its compilers, and its driver's JIT, take.
    pub ptx: Version,
    /// The oldest Linux driver, or only its branch where the exact number is not published.
    pub driver: &'static str,
}

const fn release(cuda: (u32, u32), ptx: (u32, u32), driver: &'static str) -> Release {
    Release { cuda: Version(cuda.0, cuda.1), ptx: Version(ptx.0, ptx.1), driver }
}

/// Oldest first. From NVIDIA's PTX ISA release history and CUDA release notes.
pub const RELEASES: &[Release] = &[
    release((9, 0), (6, 0), "384.81"),
    release((9, 1), (6, 1), "390.46"),
    release((9, 2), (6, 2), "396.26"),
    release((10, 0), (6, 3), "410.48"),
    release((10, 1), (6, 4), "418.39"),
    release((10, 2), (6, 5), "440.33"),
    release((11, 0), (7, 0), "450.51.05"),
    release((11, 1), (7, 1), "455.23"),
    release((11, 2), (7, 2), "460.27.03"),
    release((11, 3), (7, 3), "465.19.01"),
    release((11, 4), (7, 4), "470.42.01"),
    release((11, 5), (7, 5), "495.29.05"),
    release((11, 6), (7, 6), "510.39.01"),
    release((11, 7), (7, 7), "515.43.04"),
    release((11, 8), (7, 8), "520.61.05"),
    release((12, 0), (8, 0), "525.60.13"),
    release((12, 1), (8, 1), "530.30.02"),
    release((12, 2), (8, 2), "535.54.03"),
    release((12, 3), (8, 3), "545.23.06"),
    release((12, 4), (8, 4), "550.54.14"),
    release((12, 5), (8, 5), "555.42.02"),
    release((12, 6), (8, 5), "560.28.03"),
    release((12, 7), (8, 6), "565"),
    release((12, 8), (8, 7), "570.26"),
    release((12, 9), (8, 8), "575.51.03"),
    release((13, 0), (9, 0), "580.65.06"),
    release((13, 1), (9, 1), "590.44.01"),
    release((13, 2), (9, 2), "595.45.04"),
    release((13, 3), (9, 3), "610.43.02"),
    release((13, 4), (9, 4), "615"),
    release((13, 5), (9, 5), "620"),
];

/// The last release in the table.
pub const NEWEST: &Release = &RELEASES[RELEASES.len() - 1];

/// No toolkit was released for this version.
pub const DRIVER_ONLY: Version = Version(12, 7);

/// The oldest driver that runs a later toolkit of the same major version, so long as no PTX is JIT-compiled.
pub fn minor_compatibility_floor(major: u32) -> Option<&'static str> {
    match major {
        11 => Some("450.80.02"),
        12 => Some("525.60.13"),
        13 => Some("580"),
        _ => None,
    }
}

/// Whether the compilers of CUDA `cuda` take this PTX version, if the table can tell.
pub fn takes(cuda: Version, ptx: Version) -> Option<bool> {
    match RELEASES.iter().rfind(|release| release.cuda <= cuda) {
        Some(release) if ptx <= release.ptx => Some(true),
        Some(release) if release.cuda == cuda => Some(false),
        None if ptx >= RELEASES[0].ptx => Some(false),
        _ => None,
    }
}

/// Whether the PTX versions pass over this one, as they do 7.9.
pub fn skipped(ptx: Version) -> bool {
    ptx > RELEASES[0].ptx && first_with_ptx(ptx).is_some_and(|release| release.ptx != ptx)
}

/// The driver that takes PTX of this version, in words.
pub fn driver_for_ptx(ptx: Version) -> String {
    match first_with_ptx(ptx) {
        Some(release) => format!("driver {} or later (CUDA {})", release.driver, release.cuda),
        None => "a driver newer than any that gpufeed knows".to_owned(),
    }
}

/// The first release that takes PTX of this version.
pub fn first_with_ptx(ptx: Version) -> Option<&'static Release> {
    RELEASES.iter().find(|release| release.ptx >= ptx)
}

/// The release whose driver reports this CUDA version.
pub fn of_driver(cuda: Version) -> Option<&'static Release> {
    RELEASES.iter().find(|release| release.cuda == cuda)
}
