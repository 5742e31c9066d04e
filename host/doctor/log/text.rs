//! A log, reduced so that a message looks the same however it was printed and pasted.
//!
//! Colours and the prefixes of launchers and loggers go. Then so do spaces, line breaks, quotes,
//! underscores and capitals, because terminals wrap lines anywhere, even within a word, and each
//! language spells `CUDA_ERROR_INVALID_PTX` in its own way. Patterns are written in that form.

use std::ops::Range;
use std::str::FromStr;

use regex::bytes::{Captures, Regex};

/// How much of the log a finding quotes.
const QUOTED_LINES: usize = 6;
const QUOTED_CHARS: usize = 300;
/// Quoting costs a line's length, and a line may match any number of times.
const MOST_CANDIDATES: usize = 100;

/// A pattern that is compiled at its first use.
macro_rules! pattern {
    ($($piece:expr),+ $(,)?) => {{
        static PATTERN: std::sync::LazyLock<regex::bytes::Regex> = std::sync::LazyLock::new(|| {
            regex::bytes::Regex::new(&["(?-u)", $($piece),+].concat()).expect("the pattern is valid")
        });
        &*PATTERN
    }};
}
pub(super) use pattern;

pub struct Text {
    reduced: String,
    /// The log without its colours and prefixes.
    cleaned: String,
    /// Where each line that left something begins, in `reduced` and in `cleaned`.
    lines: Vec<(u32, u32)>,
}

/// A pattern's match.
pub struct Found<'a> {
    text: &'a Text,
    groups: Captures<'a>,
}

fn is_kept(c: &char) -> bool {
    c.is_ascii_graphic() && !"_'\"`\\".contains(*c)
}

impl Text {
    pub fn new(log: &str) -> Self {
        let escapes = pattern!(
            r"(?:\x1b|\\x1b|\\u001b|\\033|\^\[)\[[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
        );
        let prefixes = pattern!(
            r"^(?:\s*(?:",
            // Dates and times, in brackets or not, and the kernel's seconds.
            r"\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ]|\d\d[-/]\d\d |[A-Z][a-z]{2} +\d+ |[IWEF]\d{4} )?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:?\d\d)?\]?:?",
            r"(?: [IWEF] | +\d+ +(?:\S+:\d+\])| \S+ \S+\[\d+\]:| std(?:out|err) [FP] )?",
            r"|\[ *\d+\.\d+\]",
            // Ranks and workers: torchrun, srun, mpirun, Ray and vLLM, Compose, BuildKit.
            r"|\[(?i:rank|default|node|worker|gpu)[ _:=]?\d+\]:?|(?i:node|host|rank|worker)?\d{1,5}: |\[\d{1,5}\]: |\[\d+,\d+\]<std\w+>:",
            r"|\([\w.:]*[ ,]*(?:\w+=\w+[ ,]*)*pid=\d+[^)\n]*\)|[\w.-]+ +\| |#\d+ \d+\.\d+ ",
            // Levels, source positions, and the margins of pytest, mail and compute-sanitizer.
            r"|- [\w.]+ - |\[?(?:DEBUG|INFO|WARNING|WARN|ERROR|CRITICAL)\]? |\[?[\w/.-]+\.(?:py|cc|cpp):\d+\]|- |E  |[>|]|={5,} ",
            r"))+",
        );
        let log = escapes.replace_all(log.as_bytes(), &b""[..]);
        // A message inside a string, as in JSON or a repr, has its line breaks written out.
        let log = String::from_utf8_lossy(&log).replace("\\n", "\n");
        let mut text = Self { reduced: String::new(), cleaned: String::new(), lines: Vec::new() };
        for line in log.split(['\n', '\r']) {
            let start = prefixes.find(line.as_bytes()).map_or(0, |prefix| prefix.end());
            let line = line.get(start..).unwrap_or(line).trim();
            let starts = (text.reduced.len() as u32, text.cleaned.len() as u32);
            text.reduced.extend(line.chars().filter(is_kept).map(|c| c.to_ascii_lowercase()));
            if text.reduced.len() > starts.0 as usize {
                text.lines.push(starts);
                text.cleaned.extend([line, "\n"]);
            }
        }
        text
    }

    pub fn has(&self, pattern: &Regex) -> bool {
        pattern.is_match(self.reduced.as_bytes())
    }

    pub fn find(&self, pattern: &Regex) -> Option<Found<'_>> {
        pattern.captures(self.reduced.as_bytes()).map(|groups| Found { text: self, groups })
    }

    /// The first match for whose lines, as they were printed, `accept` holds.
    pub fn find_where<'a>(
        &'a self,
        pattern: &'a Regex,
        accept: impl Fn(&str) -> bool,
    ) -> Option<Found<'a>> {
        self.find_all(pattern).take(MOST_CANDIDATES).find(|found| accept(&found.quote().concat()))
    }

    pub fn find_all<'a>(&'a self, pattern: &'a Regex) -> impl Iterator<Item = Found<'a>> {
        pattern.captures_iter(self.reduced.as_bytes()).map(|groups| Found { text: self, groups })
    }
}

impl Found<'_> {
    fn span(&self) -> Range<usize> {
        self.groups.get(0).expect("group 0 is the match").range()
    }

    /// What the group with this name matched.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.groups.name(name).map(|group| &self.text.reduced[group.range()])
    }

    pub fn parse<T: FromStr>(&self, name: &str) -> Option<T> {
        self.get(name)?.parse().ok()
    }

    /// The lines that hold the match. A long one is cut down to the part around it.
    pub fn quote(&self) -> Vec<String> {
        let (Text { cleaned, lines, .. }, span) = (self.text, self.span());
        let first =
            lines.partition_point(|&(start, _)| start as usize <= span.start).saturating_sub(1);
        let touched = lines[first..].iter().take_while(|&&(start, _)| (start as usize) < span.end);
        let quoted = touched.take(QUOTED_LINES).map(|&(start, offset)| {
            let line = cleaned[offset as usize..].lines().next().unwrap_or_default();
            if line.len() <= 2 * QUOTED_CHARS {
                return line.to_owned();
            }
            let mut kept = line.char_indices().filter(|(_, c)| is_kept(c));
            let from =
                kept.nth(span.start.saturating_sub(start as usize)).map_or(0, |(index, _)| index);
            format!("...{}...", line[from..].chars().take(QUOTED_CHARS).collect::<String>())
        });
        quoted.collect()
    }
}
