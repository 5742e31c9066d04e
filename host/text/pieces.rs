//! Pieces of messages.

use std::fmt::Display;

/// Shows control characters as escapes, so that a name from a file cannot drive a terminal.
pub fn plain(text: impl Display) -> String {
    let mut shown = String::new();
    for c in text.to_string().chars() {
        if c.is_control() {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Text as one word of a shell command.
pub fn shell_word(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned()
}

/// A size in binary units.
pub(crate) fn size(bytes: u64) -> impl Display {
    bytesize::ByteSize(bytes).display().iec()
}

/// The words of a shell command, unless a quote is left open.
pub fn shell_words(command: &str) -> Option<Vec<String>> {
    shlex::split(command)
}

/// Messages put settings and commands in backquotes, as Rust spells them. This gives each of those to
/// `spell`, and puts what that returns in its place, and in the place of its quotes.
pub fn respelled(message: &str, spell: impl Fn(&str) -> Option<String>) -> String {
    let (mut done, mut rest) = (String::new(), message);
    while let Some((before, after)) = rest.split_once('`') {
        done += before;
        match after.split_once('`').and_then(|(quoted, after)| Some((spell(quoted)?, after))) {
            Some((spelling, after)) => (done, rest) = (done + &spelling, after),
            None => (done, rest) = (done + "`", after),
        }
    }
    done + rest
}
