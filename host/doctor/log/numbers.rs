//! Finding NVIDIA's errors in a log by their numbers.

use super::found::Found;
use super::text::{BREAK, Text, pattern};
use crate::nvidia::errors::{self, Api, ERRORS, Fault, NvidiaError};

/// What says that something has failed.
const FAILURE: &str = r"(?:err(?:or)?|fail(?:ed|ure|s)?|return(?:ed|s)?|result|status|code)";
/// What programs put between that and the number.
const FILLER: &str = r"(?:err(?:or)?|fail(?:ed|ure)|returned|with|code|status|unknown|cuda|number|value|[:=(\[#,]|->)*";

/// Each place where the log gives an error's number, in order.
pub fn numbered(text: &Text) -> impl Iterator<Item = Found<'_>> {
    let pattern = pattern!(
        r"\[(?<numba>\d{1,3})\]calltocu|(?:(?:",
        r"(?<nvml>nvml[a-z]{0,30}(?:v\d)?)",
        r"|(?<driver>cudadriver(?:api|library)?|cu(?:init|mem|ctx|module|device|launch|link|stream|library)[a-z]{0,25}(?:v\d)?)",
        r"|cuda(?:runtime|api|rt|kernel|(?:malloc|mem|[gs]etdevice|device|stream|launch|host)[a-z]{0,20})?",
        r")(?:init(?:iali[sz]ation)?)?(?:\([^()]{0,60}\))?(?:",
        FAILURE,
        r"|:unknown(?:cuda)?error)",
        // The forms of CUDA's samples, TensorRT, Caffe, Torch and PyTorch.
        r"|cudaerrorat.{0,200}?code=|cudaerrorin[a-z:]{1,60}:|cudasuccess\(|thcudacheckfail.{0,200}?error=",
        r"|cuda[a-z]{1,30}failure|alreadysetanerror\?|curesult|cudaerrort)",
        FILLER,
        r"(?<number>\d+)",
    );
    text.find_all(pattern).filter_map(|mut found| {
        let number = found.parse("numba").or_else(|| {
            let digits = found.place_of("number")?;
            // Digits on the next line belong to this number only if a bracket or the like ends them.
            let wraps = (digits.start + 1..digits.end).find(|&at| text.has_gap(at, BREAK));
            let end = match wraps.filter(|_| !found.is_followed_by(pattern!(r"[)\].,;]"))) {
                Some(end) => end,
                None => digits.start + found.word("number")?.len(),
            };
            found.span.end = end;
            let goes_on = pattern!(r"\.\d|x[0-9a-f]|[kmgt]i?b|bytes|times|%");
            let is_amount = found.is_followed_by(goes_on) && !text.has_gap(end, BREAK);
            text.reduced[digits.start..end].parse().ok().filter(|_| !is_amount)
        })?;
        found.error = Some(match (found.get("nvml"), found.get("driver").or(found.get("numba"))) {
            (Some(_), _) => errors::numbered(Api::Nvml, number),
            (None, Some(_)) => errors::numbered(Api::Cuda, number),
            (None, None) => of_runtime(number),
        }?);
        // A status of 1 is as likely to say that all is well.
        let has_failed = found.within(pattern!("err|fail|cudasuccess|curesult|calltocu")).is_some();
        (has_failed || found.error?.fault != Fault::Misuse).then_some(found)
    })
}

/// The runtime renumbered its errors in CUDA 10.1. A number that has had two meanings gets today's,
/// unless that is one of the obscure misuses and the old one is not.
fn of_runtime(number: u32) -> Option<&'static NvidiaError> {
    let old = ERRORS.iter().find(|error| error.old_number == Some(number));
    let both = errors::numbered(Api::Cuda, number).into_iter().chain(old);
    both.min_by_key(|error| error.fault == Fault::Misuse)
}
