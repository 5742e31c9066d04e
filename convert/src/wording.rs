//! Settings, written in messages as the user would type them.

use std::fmt::Display;

use gpufeed::internal::shell_word;

/// Whose settings the errors and notes name. Each method takes a setting as the builder calls it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wording {
    Command,
    Python,
}

impl Wording {
    /// The setting alone.
    pub fn name(self, setting: &str) -> String {
        match self {
            Self::Command => format!("--{}", setting.replace('_', "-")),
            Self::Python => format!("`{setting}`"),
        }
    }

    /// A setting that is off unless it is given.
    pub fn switch(self, setting: &str) -> String {
        match self {
            Self::Command => self.name(setting),
            Self::Python => self.truth(setting, true),
        }
    }

    pub fn truth(self, setting: &str, truth: bool) -> String {
        self.given(setting, truth, if truth { "True" } else { "False" })
    }

    pub fn number(self, setting: &str, number: u64) -> String {
        self.given(setting, number, number)
    }

    pub fn text(self, setting: &str, text: &str) -> String {
        self.given(setting, shell_word(text), literal(text))
    }

    /// The delimiter that a shell makes hard to type.
    pub fn tab(self) -> String {
        self.given("delimiter", "tab", literal("\t"))
    }

    /// A list of one word.
    pub fn list(self, setting: &str, word: &str) -> String {
        self.given(setting, shell_word(word), format!("[{}]", literal(word)))
    }

    /// A setting for one column.
    pub fn by_column(self, setting: &str, column: &str, value: &str) -> String {
        let entry = format!("{{{}: {value}}}", literal(column));
        self.given(setting, format!("{}={value}", shell_word(column)), entry)
    }

    /// The way to give a source the name of its column.
    pub fn named_source(self) -> &'static str {
        match self {
            Self::Command => "NAME=PATH",
            Self::Python => "a dict of name to path",
        }
    }

    fn given(self, setting: &str, in_shell: impl Display, in_python: impl Display) -> String {
        if self == Self::Python {
            return format!("{setting}={in_python}");
        }
        // A value that stood alone and began with a hyphen would be taken for a flag.
        let value = in_shell.to_string();
        let joint = if value.trim_start_matches(['\'', '"']).starts_with('-') { '=' } else { ' ' };
        format!("{}{joint}{value}", self.name(setting))
    }
}

/// A string of JSON is also one of Python.
fn literal(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
