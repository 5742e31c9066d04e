//! From this command's flags to the library's settings, and back again in the library's messages.

use clap::{Args, Command};
use gpufeed::Error;
use gpufeed::internal::respelled;

/// Calls one of a builder's methods for each value that a flag was given, which may be none.
pub fn given<B, T>(builder: B, values: impl IntoIterator<Item = T>, set: impl Fn(B, T) -> B) -> B {
    values.into_iter().fold(builder, set)
}

/// The one of the flags `A` that gives this setting.
fn flag<A: Args>(setting: &str) -> Option<String> {
    let setting = if setting == "storage_options" { "storage_option" } else { setting };
    let (command, long) = (A::augment_args(Command::new("")), setting.replace('_', "-"));
    let is_known = command.get_arguments().any(|argument| argument.get_long() == Some(&long));
    is_known.then(|| format!("--{long}"))
}

/// Puts flags in the place of the settings that a message has in backquotes.
pub fn with_flags<A: Args>(message: &str) -> String {
    respelled(message, flag::<A>)
}

pub fn describe<A: Args>(error: &anyhow::Error) -> String {
    let message = with_flags::<A>(&format!("{error:#}"));
    if !matches!(error.downcast_ref(), Some(Error::Setting { .. } | Error::Memory(_))) {
        return message;
    }
    // These name settings with no quotes. One such as `lanes` is also plain English, and counts only
    // at the start or in a list of what to lower.
    let mut is_expected = true;
    let words = message.split(' ').map(|word| {
        let name = word.trim_end_matches([':', ',', ';']);
        let found = (is_expected || name.contains('_')).then(|| flag::<A>(name)).flatten();
        is_expected = word == "lower" || is_expected && (word == "or" || found.is_some());
        found.map_or(word.to_owned(), |flag| flag + &word[name.len()..])
    });
    Vec::from_iter(words).join(" ")
}
