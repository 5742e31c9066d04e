//! Which device a loader gets.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::Serialize;

use super::{Backend, CallClock, GpuSetup, Residence, cpu};
use crate::transform::{Recipe, ResidentLayout};
use crate::{Error, Result};

/// Where batches are delivered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The first GPU, or else the CPU. A GPU that cannot be used causes a warning, through the
    /// `log` crate if a logger is installed and on standard error if not.
    #[default]
    Auto,
    /// Host memory.
    Cpu,
    /// The GPU with this ordinal. Never falls back to the CPU.
    Cuda(u32),
}

impl Device {
    /// What [`Device::Auto`] means on this machine. The others stay as they are.
    pub fn resolve(self) -> Self {
        match self {
            Self::Auto => open(self).map_or(Self::Cpu, |opened| opened.info.device),
            chosen => chosen,
        }
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        let numbered = || word.strip_prefix("cuda:")?.parse().ok().map(Self::Cuda);
        match word {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            _ => numbered().ok_or_else(|| {
                Error::setting("device", format!("{word:?} is not one of auto, cpu, cuda, cuda:N"))
            }),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(ordinal) => write!(f, "cuda:{ordinal}"),
        }
    }
}

impl Serialize for Device {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The device that a loader really uses.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Never [`Device::Auto`].
    pub device: Device,
    /// The GPU's name, or the CPU's vector instructions.
    pub name: String,
    /// Why [`Device::Auto`] did not get a GPU.
    pub fallback: Option<String>,
}

/// A device whose kernels are loaded.
pub(crate) struct Opened {
    pub info: DeviceInfo,
    #[cfg(feature = "cuda")]
    pub gpu: Option<Arc<super::cuda::Gpu>>,
    /// The dataset's rows in the GPU's memory. Once they are set, backends draw their batches from
    /// them.
    #[cfg(feature = "cuda")]
    resident: std::sync::OnceLock<Arc<super::cuda::ResidentRows>>,
}

impl Opened {
    fn cpu(fallback: Option<String>) -> Self {
        Self {
            info: DeviceInfo {
                device: Device::Cpu,
                name: crate::system::instructions().to_owned(),
                fallback,
            },
            #[cfg(feature = "cuda")]
            gpu: None,
            #[cfg(feature = "cuda")]
            resident: Default::default(),
        }
    }

    /// The GPU's free memory.
    pub fn free_bytes(&self) -> Result<Option<u64>> {
        #[cfg(feature = "cuda")]
        if let Some(gpu) = &self.gpu {
            return gpu.free_bytes().map(Some);
        }
        Ok(None)
    }

    /// Who holds the GPU's memory, as the end of a message.
    pub fn holders(&self) -> String {
        #[cfg(feature = "cuda")]
        if let Some(gpu) = &self.gpu {
            return gpu.holders();
        }
        String::new()
    }

    /// The cores on which a loader is to run this many threads: near its GPU, if that has enough.
    #[cfg_attr(not(feature = "cuda"), allow(unused_variables))]
    pub fn placement(&self, threads: usize) -> crate::system::Placement {
        #[cfg(feature = "cuda")]
        if let Some(node) = self.gpu.as_ref().and_then(|gpu| gpu.node()) {
            return node.place(threads);
        }
        Default::default()
    }

    /// Takes a GPU's memory for all rows.
    #[cfg_attr(not(feature = "cuda"), allow(unused_variables))]
    pub fn residence(
        &self,
        recipes: &[Recipe],
        layout: ResidentLayout,
    ) -> Result<Arc<dyn Residence>> {
        #[cfg(feature = "cuda")]
        if let Some(gpu) = &self.gpu {
            let rows = Arc::new(super::cuda::ResidentRows::new(gpu, recipes, layout)?);
            return Ok(Arc::clone(self.resident.get_or_init(|| rows)) as _);
        }
        unreachable!("only a plan for a GPU has an upload")
    }

    #[cfg_attr(not(feature = "cuda"), allow(unused_variables))]
    pub fn backend(
        &self,
        recipes: &[Recipe],
        batch_rows: usize,
        setup: GpuSetup,
        clock: &Arc<CallClock>,
    ) -> Result<Arc<dyn Backend>> {
        #[cfg(feature = "cuda")]
        if let Some(gpu) = &self.gpu {
            let resident = self.resident.get();
            let cuda = super::cuda::Cuda::new(gpu, recipes, batch_rows, setup, resident, clock)?;
            return Ok(Arc::new(cuda));
        }
        Ok(Arc::new(cpu::Cpu::new(recipes, batch_rows)?))
    }
}

pub(crate) fn open(device: Device) -> Result<Opened> {
    match device {
        Device::Cpu => Ok(Opened::cpu(None)),
        Device::Cuda(ordinal) => open_gpu(ordinal),
        Device::Auto => open_gpu(0).or_else(|cause| {
            if expects_a_gpu() {
                warn(&format!("using the CPU, because the GPU cannot be used: {cause}"));
            }
            Ok(Opened::cpu(Some(cause.to_string())))
        }),
    }
}

#[cfg(feature = "cuda")]
fn open_gpu(ordinal: u32) -> Result<Opened> {
    let gpu = super::cuda::Gpu::open(ordinal)?;
    let info =
        DeviceInfo { device: Device::Cuda(ordinal), name: gpu.name().to_owned(), fallback: None };
    Ok(Opened { info, gpu: Some(Arc::new(gpu)), resident: Default::default() })
}

#[cfg(not(feature = "cuda"))]
fn open_gpu(_: u32) -> Result<Opened> {
    Err(Error::Device(
        "gpufeed was built without its `cuda` feature; turn that on in Cargo.toml".into(),
    ))
}

fn expects_a_gpu() -> bool {
    use crate::nvidia::driver::{Driver, Unavailable, gpu_present};
    if cfg!(feature = "cuda") {
        Driver::get().err().is_none_or(Unavailable::hides_a_gpu)
    } else {
        gpu_present()
    }
}

fn warn(message: &str) {
    if log::max_level() == log::LevelFilter::Off {
        eprintln!("warning: gpufeed is {message}");
    } else {
        log::warn!("{message}");
    }
}
