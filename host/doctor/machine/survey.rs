//! Putting each question to this machine, and what its answers add up to.

use std::{fmt, fs, thread};

use serde::Serialize;

use super::ask::{Question, silent};
use super::calls::{Refusal, Started};
use super::compilers::{self, Compiler};
use super::library::{self, Libcuda};
use crate::doctor::files::own_kernels;
use crate::doctor::platform::{DriverLevel, Platform};
use crate::doctor::{Code, Finding, Options, Severity, access};
use crate::nvidia::driver::Unavailable;
use crate::nvidia::memory::{Failure, MemoryReading, Usage};
use crate::nvidia::targets::GpuTarget;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Machine {
    libcuda: Option<Libcuda>,
    kernel_module: Option<String>,
    gpus: Vec<ProbedGpu>,
    compilers: Vec<Compiler>,
    memory: Vec<Usage>,
    /// Why `memory` is empty.
    memory_error: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
struct ProbedGpu {
    ordinal: i32,
    name: String,
    target: GpuTarget,
    /// Whether it ran our kernel, with the right result.
    ran_kernel: bool,
}

/// NVML's reading or failure, or else what it did in place of answering.
pub fn read_memory(options: &Options) -> Result<Result<MemoryReading, Failure>, String> {
    Question::Memory.ask(options)
}

pub fn examine(options: &Options) -> (Machine, Vec<Finding>) {
    let mut machine = Machine { kernel_module: kernel_module(), ..Machine::default() };
    // First, so that the doctor's own children are not among the holders.
    let about_memory = machine.add_memory(options);
    let mut findings = machine.add_driver(options);
    findings.extend(machine.run_kernels(options));
    findings.extend(about_memory);
    let found = compilers::find(options);
    machine.compilers = at_once(&found, |(name, path)| Compiler::ask(name, path, options));
    for platform in machine.platforms() {
        findings.extend(machine.compilers.iter().flat_map(|compiler| compiler.findings(&platform)));
    }
    (machine, findings)
}

/// Gives each item a thread, so that several that hang cost only one timeout.
fn at_once<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| work(item))).collect();
        threads.into_iter().map(|thread| thread.join().expect("asking does not panic")).collect()
    })
}

/// Reads the version from a line such as "NVRM version: NVIDIA UNIX x86_64 Kernel Module
/// 550.127.05  Tue Oct 8".
fn kernel_module() -> Option<String> {
    let text = fs::read_to_string("/proc/driver/nvidia/version").ok()?;
    text.lines().next()?.split(' ').find(|word| library::numbers(word).is_some()).map(str::to_owned)
}

impl Machine {
    pub fn platforms(&self) -> Vec<Platform> {
        let driver = self.libcuda.as_ref().and_then(|libcuda| {
            Some(DriverLevel { number: libcuda.version.clone(), cuda: Some(libcuda.cuda?) })
        });
        Platform::pairs(driver.as_slice(), &Vec::from_iter(self.gpus.iter().map(|gpu| gpu.target)))
    }

    fn add_memory(&mut self, options: &Options) -> Vec<Finding> {
        let (error, finding) = match read_memory(options) {
            Ok(Ok(reading)) => {
                self.kernel_module = self.kernel_module.take().or(reading.driver);
                self.memory = reading.gpus;
                return self.memory.iter().flat_map(Usage::findings).collect();
            }
            Ok(Err(failure @ Failure::Mismatch)) => {
                (failure.to_string(), Some(access::driver_mismatch().seen(failure)))
            }
            Ok(Err(failure @ Failure::Barred(_))) => {
                let finding = access::container_lost_gpu().at_most(Severity::Warning);
                (failure.to_string(), Some(finding.seen(failure)))
            }
            Ok(Err(failure)) => (failure.to_string(), None),
            Err(silence) => (
                format!("NVML {silence}"),
                Some(silent("NVML", &silence).at_most(Severity::Warning)),
            ),
        };
        self.memory_error = Some(error);
        Vec::from_iter(finding)
    }

    fn add_driver(&mut self, options: &Options) -> Vec<Finding> {
        let outcome: Result<Started, Unavailable> = match Question::Driver.ask(options) {
            Ok(outcome) => outcome,
            Err(silence) => return vec![silent("libcuda", &silence)],
        };
        let (libcuda, finding) = library::judge(&outcome, self.kernel_module.as_deref());
        self.libcuda = libcuda;
        let mut findings = Vec::from_iter(finding);
        if !matches!(outcome, Err(Unavailable::Stub { .. }))
            && let Ok(Some((name, path))) = Question::Stub.ask::<Option<(String, String)>>(options)
        {
            findings.insert(0, library::stub_for_others(&name, &path));
        }
        match outcome.map(|started| started.gpus) {
            Ok(Ok(gpus)) => {
                self.gpus.extend(gpus.into_iter().zip(0..).map(|((name, capability), ordinal)| {
                    ProbedGpu {
                        ordinal,
                        name,
                        target: GpuTarget::plain(capability),
                        ran_kernel: false,
                    }
                }));
            }
            Ok(Err(refusal)) => findings.push(refused("the driver cannot list its GPUs", &refusal)),
            Err(_) => {}
        }
        findings
    }

    fn run_kernels(&mut self, options: &Options) -> Vec<Finding> {
        let driver = self.platforms().swap_remove(0).driver;
        let outcomes = at_once(&self.gpus, |gpu| {
            let platform = Platform { driver: driver.clone(), gpu: Some(gpu.target) };
            let foreseen = own_kernels().judge(&[platform]);
            if let Some(error) =
                foreseen.into_iter().find(|finding| finding.severity == Severity::Error)
            {
                return Some(error);
            }
            let summary = format!("cuda:{} cannot run gpufeed's kernel", gpu.ordinal);
            match Question::Kernel(gpu.ordinal).ask(options) {
                Ok(Ok(true)) => None,
                Ok(Ok(false)) => Some(
                    Finding::error(Code::DriverFailed, summary)
                        .seen("the kernel ran, and its result was wrong")
                        .fix("look for Xid errors in dmesg, and for memory errors in `nvidia-smi -q -d ECC`"),
                ),
                Ok(Err(refusal)) => Some(refused(&summary, &refusal)),
                Err(silence) => Some(silent(&format!("a kernel on cuda:{}", gpu.ordinal), &silence)),
            }
        });
        self.gpus
            .iter_mut()
            .zip(&outcomes)
            .for_each(|(gpu, failure)| gpu.ran_kernel = failure.is_none());
        outcomes.into_iter().flatten().collect()
    }
}

fn refused(summary: &str, Refusal { call, code, log }: &Refusal) -> Finding {
    let finding = match code {
        2 => Finding::error(Code::OomOtherProcess, format!("{summary}: its memory is full"))
            .fix("end one of the processes that hold the memory, or choose another GPU"),
        _ => access::cause_of_refusal(summary, *code),
    };
    finding.seen(format!("{call} failed with CUDA error {code}")).seen_all(log.lines())
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut row = |label: &str, value: &str| writeln!(f, "{label:<15}{value}");
        row(
            "libcuda",
            &self.libcuda.as_ref().map_or("none loaded".to_owned(), Libcuda::to_string),
        )?;
        row("kernel module", self.kernel_module.as_deref().unwrap_or("none found"))?;
        for ProbedGpu { ordinal, name, target, ran_kernel } in &self.gpus {
            let kernel = if *ran_kernel { "ran" } else { "did not run" };
            row(
                &format!("cuda:{ordinal}"),
                &format!("{name}, {target}; {kernel} gpufeed's kernel"),
            )?;
        }
        for Compiler { name, path, cuda, .. } in &self.compilers {
            let version = cuda.map_or("version unknown".to_owned(), |cuda| cuda.to_string());
            row(name, &format!("{version}, {path}"))?;
        }
        let memory = self.memory.iter().map(Usage::to_string).chain(self.memory_error.clone());
        for (index, line) in memory.collect::<String>().lines().enumerate() {
            row(if index == 0 { "memory" } else { "" }, line)?;
        }
        Ok(())
    }
}
