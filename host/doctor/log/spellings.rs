//! Finding NVIDIA's errors in a log by their names and their texts, whoever has printed them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::found::Found;
use super::text::{BREAK, QUOTE, SPACE, Text, UNDERSCORE, pattern, reduce};
use crate::nvidia::errors::{Api, ERRORS, Fault, NvidiaError};

/// What shows that CUDA is the one who has failed: its calls, and programs' words for its errors.
const CUDA_SPEAKS: &str = concat!(
    r"cuda(?:driver|runtime|api|rt|kernel)*(?:err(?:or)?|fail|assert|exception|check|call|safecall|success|status|init)",
    r"|cuda(?:malloc|mem|getdevice|setdevice|device|stream|event|launch|host|free|getlast|ipc|graph|func|runtime\()",
    r"|cu(?:init|mem|ctx|module|device|launch|link|stream|event|library|graph|ipc|result)",
    r"|gpu(?:apicall|assert)|thrust::|parallelforfailed|alreadysetanerror\?|cust::",
    r"|pinned(?:system|host)?memory|cuda[:(\]]$",
);
const NVML_SPEAKS: &str = r"(?<nvml>nvml|devicehandleforgpu)";

/// How far from an error's text its speaker may stand, before it and after it.
const REACH: (usize, usize) = (130, 40);

/// Whether a spelling needs a sign that CUDA or NVML is the speaker.
#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    Unmistakable,
    /// A short text, or a name without its prefix.
    Common,
}

struct Spellings {
    pattern: Regex,
    meanings: BTreeMap<String, Vec<(&'static NvidiaError, Spelling)>>,
}

static SPELLINGS: LazyLock<Spellings> = LazyLock::new(|| {
    let mut meanings = BTreeMap::<_, Vec<_>>::new();
    for error in ERRORS {
        for (words, spelling) in spellings(error) {
            meanings.entry(words).or_default().push((error, spelling));
        }
    }
    // In falling order a spelling comes before those that it begins with, so the longest wins.
    let all = Vec::from_iter(meanings.keys().rev().map(|words| regex::escape(words)));
    Spellings { pattern: Regex::new(&all.join("|")).expect("they are escaped"), meanings }
});

/// Whether other software says such things too, so that a text's length alone proves little.
fn is_commonplace(fault: Fault) -> bool {
    use Fault::*;
    matches!(
        fault,
        Misuse
            | Query
            | Unsupported
            | Blocked
            | Denied
            | NoSymbol
            | NotStarted
            | System
            | ShuttingDown
    )
}

fn spellings(error: &NvidiaError) -> Vec<(String, Spelling)> {
    let telling_len = match (is_commonplace(error.fault), error.api) {
        (true, _) => 35,
        (false, Api::Cuda) => 20,
        (false, Api::Nvml) => 25,
    };
    let sure = error.symbols().chain(error.marks.iter().map(|&mark| mark.to_owned()));
    let mut all = Vec::from_iter(sure.map(|words| (reduce(&words), Spelling::Unmistakable)));
    for text in [error.text].iter().chain(error.other_texts) {
        let text = reduce(text.trim_end_matches('.'));
        let is_telling = text.len() >= telling_len;
        all.push((text, if is_telling { Spelling::Unmistakable } else { Spelling::Common }));
    }
    // PyCUDA and cust print a name without its prefix, and go-nvml keeps a part of the prefix.
    let bare = [error.name, error.runtime_name].map(reduce).into_iter().filter(|it| it.len() > 7);
    let from_go = (error.api == Api::Nvml).then(|| format!("error{}", reduce(error.name)));
    all.extend(bare.chain(from_go).map(|name| (name, Spelling::Common)));
    all
}

/// Each place where the log names an error in words, in order.
pub fn named(text: &Text) -> impl Iterator<Item = Found<'_>> {
    let mut place = 0;
    std::iter::from_fn(move || {
        loop {
            let words = SPELLINGS.pattern.find_at(text.reduced.as_bytes(), place)?.range();
            let meanings = &SPELLINGS.meanings[&text.reduced[words.clone()]];
            let mut found = text.at(words);
            let meant = meanings.iter().find(|&&(error, spelling)| means(&found, error, spelling));
            found.error = meant.map(|&(error, _)| error);
            place = if meant.is_some() { found.span.end } else { found.span.start + 1 };
            if meant.is_some() {
                return Some(found);
            }
        }
    })
}

fn means(found: &Found, error: &NvidiaError, spelling: Spelling) -> bool {
    let (text, span) = (found.text, &found.span);
    if spelling == Spelling::Unmistakable {
        // Lost line breaks glue a message to the next, so only a short one must end with a word.
        return span.len() >= 20 || text.parts_words(span.end);
    }
    if !text.parts_words(span.start) || !text.parts_words(span.end) {
        return false;
    }
    let is_custs =
        || error.api == Api::Cuda && !is_commonplace(error.fault) && is_printed_by_rust(found);
    speaker(found, error.fault).map_or_else(is_custs, |api| api == error.api)
}

/// Who has failed with these words, if the log says.
fn speaker(found: &Found, fault: Fault) -> Option<Api> {
    let speakers = pattern!(NVML_SPEAKS, "|", CUDA_SPEAKS);
    let api = |it: Found| if it.get("nvml").is_some() { Api::Nvml } else { Api::Cuda };
    let leads_in =
        pattern!(r"(?:[:=(\[>,\]\d)-]|error|fail(?:ed|ure)|with|returned|dueto|status)$");
    let is_quoted = found.text.has_gap(found.span.start, QUOTE);
    if is_quoted || found.before(leads_in, 10).is_some() || found.is_followed_by(pattern!("incu")) {
        // The line before may be the start of a wrapped message, unless another has begun since.
        let is_same_message = |speaker: &Found| {
            let between = found.span.start - speaker.span.end;
            let heading = found.before(pattern!("(?:error|exception|warning):"), between);
            found.shares_line(speaker) || heading.is_none_or(|it| it.shares_line(speaker))
        };
        let behind = || found.after(speakers, REACH.1).filter(|it| found.shares_line(it));
        if let Some(speaker) =
            found.before(speakers, REACH.0).filter(is_same_message).or_else(behind)
        {
            return Some(api(speaker));
        }
    }
    let hints = pattern!(r"cuda|cupy|nccl|tensorrt|ptx|\.cuh?[:(,]|gpu(?:\D|$)|device$");
    let behind = || found.after(pattern!(r"cuda|on(?:the)?gpu"), REACH.1);
    let hint = found.before(hints, REACH.0).or_else(behind).filter(|it| found.shares_line(it));
    hint.filter(|_| matches!(fault, Fault::OutOfMemory | Fault::Unknown)).map(|_| Api::Cuda)
}

/// Whether this stands as cust's error does at the end of a Rust program's message. `Debug` gives a
/// variant's name, and `Display` gives NVIDIA's text in quotes.
pub fn is_printed_by_rust(found: &Found) -> bool {
    let (text, start, end) = (found.text, found.span.start, found.span.end);
    let is_parted =
        |at| text.has_gap(at, UNDERSCORE) || text.has_gap(at, SPACE) && !text.has_gap(at, BREAK);
    let ends_line = text.has_gap(end, BREAK);
    if !(start + 1..end).any(is_parted) {
        let ends = ends_line || found.is_followed_by(pattern!("[,)}]"));
        let leads_in = pattern!(r"(?:(?:error|value|ptx|module|cuda)[:(]|panickedat.*:)$");
        return ends && found.before(leads_in, 200).is_some();
    }
    // In JSON the key before the colon is quoted too.
    let follows_colon = text.reduced[..start].ends_with(':') && !text.has_gap(start - 1, QUOTE);
    ends_line && follows_colon && text.has_gap(start, QUOTE) && text.has_gap(end, QUOTE)
}
