//! What the user asked of some files.

use std::path::PathBuf;
use std::sync::OnceLock;

use crate::source::OpenOptions;
use crate::source::advice::convert_advice;

pub struct Request<'a> {
    pub options: &'a OpenOptions,
    /// The name to give to the column of a file that names none.
    pub name: &'a str,
    /// Whether the user asked for a column of that name.
    pub is_named: bool,
    /// The paths or the glob, as the user gave them.
    pub typed: &'a [PathBuf],
    advice: OnceLock<String>,
}

impl<'a> Request<'a> {
    pub fn new(
        options: &'a OpenOptions,
        name: &'a str,
        is_named: bool,
        typed: &'a [PathBuf],
    ) -> Self {
        Self { options, name, is_named, typed, advice: OnceLock::new() }
    }

    /// Makes a request for data that has no path to convert. `advice` says what to do with its strings.
    #[cfg(feature = "arrow")]
    pub fn with_advice(options: &'a OpenOptions, advice: &str) -> Self {
        Self { advice: advice.to_owned().into(), ..Self::new(options, "data", false, &[]) }
    }

    pub fn convert_advice(&self) -> &str {
        self.advice.get_or_init(|| convert_advice(self.typed, &self.options.images))
    }
}
