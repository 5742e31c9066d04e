//! A log, reduced so that a message looks the same however it was printed and pasted.
//!
//! Colours and the prefixes of launchers and loggers go. Then so do spaces, line breaks, quotes,
//! underscores and capitals, because terminals wrap lines anywhere, even within a word, and each
//! language spells `CUDA_ERROR_INVALID_PTX` in its own way. Patterns are written in that form.

use std::ops::Range;

use regex::bytes::Regex;

/// How much of the log a finding quotes.
const QUOTED_LINES: usize = 6;
const QUOTED_CHARS: usize = 300;

/// What was dropped between two characters that were kept.
pub const SPACE: u8 = 1;
pub const QUOTE: u8 = 2;
pub const BREAK: u8 = 4;
pub const UNDERSCORE: u8 = 8;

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

#[derive(Default)]
pub struct Text {
    pub reduced: String,
    /// What was dropped before each character of `reduced`, and after the last.
    gaps: Vec<u8>,
    /// The log without its colours and prefixes.
    cleaned: String,
    /// Where each line that left something begins, in `reduced` and in `cleaned`.
    lines: Vec<(u32, u32)>,
}

fn is_kept(c: &char) -> bool {
    c.is_ascii_graphic() && !"_'\"`\\".contains(*c)
}

/// Words in the form that patterns are written in.
pub fn reduce(words: &str) -> String {
    words.chars().filter(is_kept).map(|c| c.to_ascii_lowercase()).collect()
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
        let mut text = Self::default();
        let mut gap = BREAK;
        for line in log.split(['\n', '\r']) {
            let start = prefixes.find(line.as_bytes()).map_or(0, |prefix| prefix.end());
            let line = line.get(start..).unwrap_or(line).trim();
            let starts = (text.reduced.len() as u32, text.cleaned.len() as u32);
            for c in line.chars() {
                match c {
                    c if is_kept(&c) => {
                        text.reduced.push(c.to_ascii_lowercase());
                        text.gaps.push(std::mem::take(&mut gap));
                    }
                    '\'' | '"' | '`' => gap |= QUOTE,
                    '_' => gap |= UNDERSCORE,
                    _ => gap |= SPACE,
                }
            }
            gap |= BREAK;
            if text.reduced.len() > starts.0 as usize {
                text.lines.push(starts);
                text.cleaned.extend([line, "\n"]);
            }
        }
        text.gaps.push(gap);
        text
    }

    pub fn has(&self, pattern: &Regex) -> bool {
        pattern.is_match(self.reduced.as_bytes())
    }

    /// Whether any of `kinds` was dropped just before this place in `reduced`.
    pub fn has_gap(&self, place: usize, kinds: u8) -> bool {
        self.gaps[place] & kinds != 0
    }

    /// Whether a word begins or ends at this place in `reduced`.
    pub fn parts_words(&self, place: usize) -> bool {
        self.has_gap(place, SPACE | QUOTE | BREAK)
            || !self.reduced.as_bytes()[place - 1..=place].iter().all(u8::is_ascii_alphanumeric)
    }

    /// The lines that hold this part of `reduced`. A long one is cut down to the part around it.
    pub fn quote(&self, span: &Range<usize>) -> Vec<String> {
        let Self { cleaned, lines, .. } = self;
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
