//! A log with NVIDIA's errors located in it, from which each kind of error is explained.

use std::collections::HashMap;
use std::ops::Range;

use regex::bytes::Regex;

use super::found::Found;
use super::text::{Text, pattern};
use super::{numbers, spellings};
use crate::doctor::platform::Platform;
use crate::doctor::{Finding, Severity};
use crate::nvidia::errors::{Fault, NvidiaError};
use crate::nvidia::releases::Version;
use crate::nvidia::targets::GpuTarget;
use crate::text::plain;

/// A log may repeat an error any number of times, and only so many are kept.
const MOST_REPEATS: usize = 100;
/// An error's words belong to the number before them if they begin within this many characters.
const NUMBER_TO_WORDS: usize = 20;

/// A log, and what is known of the machine that it came from.
pub struct Log {
    pub text: Text,
    pub platform: Platform,
    /// Where it names one of NVIDIA's errors, in order.
    errors: Vec<(Range<usize>, &'static NvidiaError)>,
}

impl Log {
    pub fn new(text: Text, platform: Platform) -> Self {
        let entry = |found: Found| Some((found.span, found.error?));
        let named: Vec<_> = spellings::named(&text).filter_map(entry).collect();
        // Words outrank the number beside them, whose meaning depends on the release. Old bindings
        // call every newer error unknown, though, and then it is the number that tells.
        let mut errors: Vec<_> = numbers::numbered(&text).filter_map(entry).collect();
        errors.retain(|(number, _)| {
            let next = named.partition_point(|(words, _)| words.start < number.end);
            named.get(next).is_none_or(|(words, error)| {
                words.start > number.end + NUMBER_TO_WORDS || error.fault == Fault::Unknown
            })
        });
        errors.extend(named);
        errors.sort_by_key(|(span, _)| span.start);
        let mut repeats = HashMap::new();
        errors.retain(|(_, error)| {
            let count = repeats.entry((error.api, error.number)).or_insert(0);
            *count += 1;
            *count <= MOST_REPEATS
        });
        Self { text, platform, errors }
    }

    /// Each error with one of these faults, by whatever name or number it goes.
    pub fn errors<'a>(&'a self, faults: &[Fault]) -> impl Iterator<Item = Found<'a>> {
        let wanted = self.errors.iter().filter(|(_, error)| faults.contains(&error.fault));
        wanted.map(|(span, error)| {
            let mut found = self.text.at(span.clone());
            found.error = Some(error);
            found
        })
    }

    pub fn error(&self, fault: Fault) -> Option<Found<'_>> {
        self.errors(&[fault]).next()
    }

    /// An error with this fault, or else a program's own words for it.
    pub fn error_or(&self, fault: Fault, words: &Regex) -> Option<Found<'_>> {
        self.error(fault).or_else(|| self.text.find(words))
    }

    pub fn about_driver(&self) -> Option<String> {
        self.platform.driver.as_ref().map(|driver| format!("the machine has {driver}"))
    }

    pub fn driver_cuda(&self) -> Option<Version> {
        self.platform.driver.as_ref()?.cuda
    }
}

impl Found<'_> {
    /// The group with this name, which matched what follows `sm_`.
    pub fn target(&self, name: &str) -> Option<GpuTarget> {
        format!("sm_{}", self.word(name)?).parse().ok()
    }

    /// Whether the call that failed only starts the driver, and so takes nothing from the program.
    pub fn is_at_first_call(&self) -> bool {
        let calls = pattern!("cudagetdevicecount|cuinit|alreadysetanerror");
        self.before(calls, 40).or_else(|| self.within(calls)).is_some()
    }

    /// The causes of this message, the likeliest first. That one quotes it.
    pub fn caused_by(&self, causes: impl IntoIterator<Item = Finding>) -> Vec<Finding> {
        let mut causes: Vec<_> = causes.into_iter().collect();
        let Some((first, others)) = causes.split_first_mut() else { return causes };
        // An unknown error is often a stand-in for another, so its number would mislead.
        let error = self.error.filter(|error| error.fault != Fault::Unknown);
        let name = error.map(|error| format!("this is {error}"));
        first.evidence.splice(..0, self.quote().into_iter().chain(name).map(plain));
        if !others.is_empty() {
            first.summary.insert_str(0, "most likely, ");
        }
        for other in others {
            other.severity = other.severity.max(Severity::Warning);
            other.summary.insert_str(0, "or else ");
        }
        causes
    }
}
