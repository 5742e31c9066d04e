//! One of NVIDIA's errors, with each way of naming it.

use std::fmt;

use super::fault::Fault;

/// The driver and the runtime have shared their numbers since CUDA 10.1. NVML has its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Api {
    Cuda,
    Nvml,
}

#[derive(Debug)]
pub struct NvidiaError {
    pub api: Api,
    pub number: u32,
    /// The runtime's number for it before CUDA 10.1, where that differs.
    pub old_number: Option<u32>,
    pub fault: Fault,
    /// What follows `CUDA_ERROR_` or `NVML_ERROR_`. It is empty if only the runtime has the error.
    pub name: &'static str,
    /// What follows `cudaError`. It is empty if the runtime lacks the error.
    pub runtime_name: &'static str,
    /// What NVIDIA's library prints for it today.
    pub text: &'static str,
    /// What older releases, and bindings with words of their own, print for it.
    pub other_texts: &'static [&'static str],
    /// Words that mean this error wherever they stand, even in a message that was cut short.
    pub marks: &'static [&'static str],
}

pub const fn cuda(
    number: u32,
    fault: Fault,
    name: &'static str,
    runtime_name: &'static str,
    text: &'static str,
) -> NvidiaError {
    let (api, old_number) = (Api::Cuda, None);
    NvidiaError {
        api,
        number,
        old_number,
        fault,
        name,
        runtime_name,
        text,
        other_texts: &[],
        marks: &[],
    }
}

pub const fn nvml(
    number: u32,
    fault: Fault,
    name: &'static str,
    text: &'static str,
) -> NvidiaError {
    NvidiaError { api: Api::Nvml, ..cuda(number, fault, name, "", text) }
}

impl NvidiaError {
    pub const fn was(self, number: u32) -> Self {
        Self { old_number: Some(number), ..self }
    }

    pub const fn also(self, other_texts: &'static [&'static str]) -> Self {
        Self { other_texts, ..self }
    }

    pub const fn known_by(self, marks: &'static [&'static str]) -> Self {
        Self { marks, ..self }
    }

    /// Its symbolic names in full, the driver's first.
    pub fn symbols(&self) -> impl Iterator<Item = String> {
        let prefix = if self.api == Api::Cuda { "CUDA_ERROR_" } else { "NVML_ERROR_" };
        let names = [(prefix, self.name), ("cudaError", self.runtime_name)].into_iter();
        names.filter(|(_, name)| !name.is_empty()).map(|(prefix, name)| format!("{prefix}{name}"))
    }

    pub fn meaning(&self) -> &'static str {
        self.fault.meaning().unwrap_or(self.text)
    }
}

impl fmt::Display for NvidiaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let api = if self.api == Api::Cuda { "CUDA" } else { "NVML" };
        write!(f, "{api} error {} ({})", self.number, Vec::from_iter(self.symbols()).join(", "))
    }
}
