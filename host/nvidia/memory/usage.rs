//! What NVML says of each GPU's memory, and of the processes that hold it.

use std::fmt;

use nvml_wrapper::enums::device::UsedGpuMemory;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};
use serde::{Deserialize, Serialize};

use super::process::{self, Process};
use crate::text::{plain, size};

/// What NVML says of the machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MemoryReading {
    /// The kernel module's version, since NVML starts on no other.
    pub driver: Option<String>,
    pub gpus: Vec<Usage>,
}

/// Why NVML says nothing.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
pub enum Failure {
    #[error("libnvidia-ml.so.1 was not found")]
    Missing,
    #[error("NVML and the kernel module differ in version")]
    Mismatch,
    /// It did not start, in a way that a device cgroup causes.
    #[error("NVML failed: {0}")]
    Barred(String),
    #[error("NVML failed: {0}")]
    Other(String),
}

impl From<NvmlError> for Failure {
    fn from(error: NvmlError) -> Self {
        match error {
            NvmlError::LibloadingError(_) => Self::Missing,
            NvmlError::LibRmVersionMismatch => Self::Mismatch,
            other => Self::Other(plain(other)),
        }
    }
}

/// One GPU. What it does not report, as a GPU that shares the host's memory may not, is `None`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Usage {
    /// As nvidia-smi counts, which need not be as CUDA does.
    pub index: u32,
    pub name: String,
    pub total_bytes: Option<u64>,
    pub used_bytes: Option<u64>,
    pub free_bytes: Option<u64>,
    pub load_percent: Option<u32>,
    /// The process that holds the most comes first.
    pub holders: Vec<Holder>,
    /// In use, but not by any process that can be seen from here.
    pub unexplained_bytes: u64,
    /// Why NVML gave no list of processes.
    pub list_error: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Holder {
    pub pid: u32,
    pub bytes: Option<u64>,
    /// Whether NVML names it. If not, it was found by having the GPU's device file open.
    pub listed: bool,
    /// Whether it only draws, as a desktop does.
    pub graphics: bool,
    /// `None` if it is hidden, or in another PID namespace.
    pub process: Option<Process>,
}

pub fn read() -> Result<MemoryReading, Failure> {
    let nvml = Nvml::init().map_err(|error| match error {
        NvmlError::Unknown | NvmlError::OperatingSystem => Failure::Barred(plain(error)),
        other => other.into(),
    })?;
    let mut gpus = Vec::new();
    for index in 0..nvml.device_count()? {
        match nvml.device_by_index(index) {
            Ok(device) => gpus.push(Usage::of(&device, index)),
            // A scheduler keeps other jobs' GPUs from us.
            Err(NvmlError::NoPermission) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(MemoryReading { driver: nvml.sys_driver_version().ok().map(plain), gpus })
}

impl Usage {
    pub(super) fn of(device: &Device, index: u32) -> Self {
        let compute = device.running_compute_processes();
        let list_error = compute.as_ref().err().map(plain);
        let graphics = device.running_graphics_processes();
        let mut holders: Vec<Holder> = Vec::new();
        for (list, graphics) in [(compute, false), (graphics, true)] {
            for entry in list.unwrap_or_default() {
                // A process that both computes and draws is in both lists, with the same figure.
                if holders.iter().all(|holder| holder.pid != entry.pid) {
                    let bytes = match entry.used_gpu_memory {
                        UsedGpuMemory::Used(bytes) => Some(bytes),
                        UsedGpuMemory::Unavailable => None,
                    };
                    let process = Process::named_by_nvml(entry.pid);
                    holders.push(Holder { pid: entry.pid, bytes, listed: true, graphics, process });
                }
            }
        }
        holders.sort_by_key(|holder| std::cmp::Reverse(holder.bytes));

        let memory = device.memory_info().ok();
        let used_bytes = memory
            .as_ref()
            .map(|memory| memory.total.saturating_sub(memory.free).saturating_sub(memory.reserved));
        let visible = holders.iter().filter(|holder| holder.process.is_some());
        let explained = visible.filter_map(|holder| holder.bytes).fold(0, u64::saturating_add);
        let mut usage = Self {
            index,
            name: device.name().map_or_else(|_| "unnamed".to_owned(), plain),
            total_bytes: memory.as_ref().map(|memory| memory.total),
            used_bytes,
            free_bytes: memory.as_ref().map(|memory| memory.free),
            load_percent: device.utilization_rates().ok().map(|rates| rates.gpu),
            holders,
            unexplained_bytes: used_bytes.unwrap_or(0).saturating_sub(explained),
            list_error,
        };
        if (usage.hides_much() || usage.list_error.is_some())
            && let Ok(minor) = device.minor_number()
        {
            usage.add_unlisted(process::with_open(format!("/dev/nvidia{minor}").as_ref()));
        }
        usage
    }

    fn add_unlisted(&mut self, pids: Vec<u32>) {
        for pid in pids {
            let known = |holder: &Holder| holder.pid == pid && holder.process.is_some();
            if pid != std::process::id()
                && !self.holders.iter().any(known)
                && let process @ Some(_) = Process::read(pid)
            {
                self.holders.push(Holder {
                    pid,
                    bytes: None,
                    listed: false,
                    graphics: false,
                    process,
                });
            }
        }
    }

    /// Whether more is unexplained than the driver's own bookkeeping accounts for.
    pub(super) fn hides_much(&self) -> bool {
        self.unexplained_bytes > (512 << 20).max(self.total_bytes.unwrap_or(0) / 50)
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GPU {}, {}: ", self.index, self.name)?;
        match self.used_bytes.zip(self.total_bytes) {
            Some((used, total)) => write!(f, "{} of {} in use", size(used), size(total))?,
            None => f.write_str("memory not reported")?,
        }
        self.load_percent.iter().try_for_each(|load| write!(f, ", {load}% load"))?;
        writeln!(f)?;
        self.holders.iter().try_for_each(|holder| writeln!(f, "  {holder}"))?;
        self.list_error.iter().try_for_each(|error| writeln!(f, "  no process list: {error}"))
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let amount = match self.bytes {
            Some(bytes) => size(bytes).to_string(),
            None if self.listed => "size not reported".to_owned(),
            None => "has the GPU open".to_owned(),
        };
        match &self.process {
            Some(process) => write!(f, "process {}, {amount}, {process}", self.pid),
            None => write!(f, "process {}, {amount}, not visible from here", self.pid),
        }
    }
}
