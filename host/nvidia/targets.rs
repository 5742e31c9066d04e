//! GPU architectures: which releases know each, and which code runs on which.

use std::fmt;
use std::str::FromStr;

use super::releases::Version;

/// GPUs that run each other's `f` targets, from older to newer.
const FAMILIES: [&[u32]; 3] = [&[100, 103, 107], &[101, 110], &[120, 121]];

/// One GPU, before and after CUDA 13.0 renamed it.
const RENAMED: (u32, u32) = (101, 110);

/// The GPUs inside Jetson and Drive boards.
const TEGRA: [u32; 6] = [53, 62, 72, 87, 101, 110];

/// The GPUs from before the table.
const ANCIENT: [u32; 6] = [10, 11, 12, 13, 20, 21];

/// From here on NVIDIA still adds GPUs between those that it has, so a gap proves nothing.
const FIRST_UNSETTLED: u32 = 100;

/// The first capability with `a` targets, and their first PTX and CUDA versions.
const FIRST_A: (u32, Version, Version) = (90, Version(8, 0), Version(12, 0));
/// The same for `f` targets.
const FIRST_F: (u32, Version, Version) = (100, Version(8, 8), Version(12, 9));

struct Architecture {
    capability: u32,
    first_ptx: Version,
    first_cuda: Version,
    /// The last toolkit that compiles for it, if a later one does not.
    last_cuda: Option<Version>,
}

const fn kept(capability: u32, ptx: (u32, u32), cuda: (u32, u32)) -> Architecture {
    let (first_ptx, first_cuda) = (Version(ptx.0, ptx.1), Version(cuda.0, cuda.1));
    Architecture { capability, first_ptx, first_cuda, last_cuda: None }
}

impl Architecture {
    const fn until(self, major: u32, minor: u32) -> Self {
        Self { last_cuda: Some(Version(major, minor)), ..self }
    }
}

/// From NVIDIA's PTX ISA release history, and from what ptxas 11.7 to 13.5 accept.
const ARCHITECTURES: &[Architecture] = &[
    kept(30, (3, 0), (4, 2)).until(10, 2),
    kept(32, (4, 0), (6, 0)).until(10, 2),
    kept(35, (3, 1), (5, 0)).until(11, 8),
    kept(37, (4, 1), (6, 5)).until(11, 8),
    kept(50, (4, 0), (6, 0)).until(12, 9),
    kept(52, (4, 1), (6, 5)).until(12, 9),
    kept(53, (4, 2), (7, 0)).until(12, 9),
    kept(60, (5, 0), (8, 0)).until(12, 9),
    kept(61, (5, 0), (8, 0)).until(12, 9),
    kept(62, (5, 0), (8, 0)).until(12, 9),
    kept(70, (6, 0), (9, 0)).until(12, 9),
    kept(72, (6, 1), (9, 1)).until(12, 9),
    kept(75, (6, 3), (10, 0)),
    kept(80, (7, 0), (11, 0)),
    kept(86, (7, 1), (11, 1)),
    kept(87, (7, 4), (11, 4)),
    kept(88, (9, 0), (13, 0)),
    kept(89, (7, 8), (11, 8)),
    kept(90, (7, 8), (11, 8)),
    kept(100, (8, 6), (12, 8)),
    kept(101, (8, 6), (12, 8)).until(12, 9),
    kept(103, (8, 8), (12, 9)),
    kept(107, (9, 4), (13, 4)),
    kept(110, (9, 0), (13, 0)),
    kept(120, (8, 7), (12, 8)),
    kept(121, (8, 8), (12, 9)),
];

/// Why a toolkit or a driver has nothing for a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unsupported {
    /// Support begins with this CUDA version.
    Before(Version),
    /// Support ended with this one.
    After(Version),
}

/// What code is compiled for, such as `sm_90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GpuTarget {
    /// Such as 90.
    pub capability: u32,
    /// `a` for one GPU only, `f` for one family.
    pub suffix: Option<char>,
}

impl GpuTarget {
    pub fn plain(capability: u32) -> Self {
        Self { capability, suffix: None }
    }

    fn architecture(self) -> Option<&'static Architecture> {
        ARCHITECTURES.iter().find(|known| known.capability == self.capability)
    }

    pub fn is_known(self) -> bool {
        self.architecture().is_some()
    }

    /// Why no release has this target, and what to name in its place.
    pub fn absence(self) -> Option<String> {
        let Self { capability, suffix } = self;
        if capability < FIRST_UNSETTLED && !self.is_known() && !ANCIENT.contains(&capability) {
            let all = || ARCHITECTURES.iter().map(|known| known.capability);
            let nearest = [all().rfind(|&it| it < capability), all().find(|&it| it > capability)];
            let names = Vec::from_iter(nearest.iter().flatten().map(|it| format!("sm_{it}")));
            return Some(format!("there is no target {self}; use {}", names.join(" or ")));
        }
        let (suffix, (first, ..)) = (suffix?, if suffix == Some('a') { FIRST_A } else { FIRST_F });
        (capability < first).then(|| {
            format!(
                "there is no target {self}, since `{suffix}` targets begin with sm_{first}{suffix}; use sm_{capability}"
            )
        })
    }

    /// The first PTX and CUDA versions that have it.
    fn first(self) -> Option<(Version, Version)> {
        let known = self.architecture()?;
        let (capability, ptx, cuda) = match self.suffix {
            None => return Some((known.first_ptx, known.first_cuda)),
            Some('a') => FIRST_A,
            Some(_) => FIRST_F,
        };
        (self.capability >= capability)
            .then(|| (known.first_ptx.max(ptx), known.first_cuda.max(cuda)))
    }

    pub fn first_ptx(self) -> Option<Version> {
        self.first().map(|(ptx, _)| ptx)
    }

    pub fn first_cuda(self) -> Option<Version> {
        self.first().map(|(_, cuda)| cuda)
    }

    pub fn last_cuda(self) -> Option<Version> {
        self.architecture()?.last_cuda
    }

    /// Whether this toolkit compiles for it. A target that the table lacks is not refused.
    pub fn support_in_toolkit(self, cuda: Version) -> Result<(), Unsupported> {
        between(self.first_cuda(), self.last_cuda(), cuda)
    }

    /// Whether a driver for this CUDA version drives it. Kepler's last is 470, and Volta's 580.
    pub fn support_in_driver(self, cuda: Version) -> Result<(), Unsupported> {
        let last = match self.capability {
            30..50 => Some(Version(11, 4)),
            50..75 => Some(Version(13, 0)),
            _ => None,
        };
        between(self.first_cuda(), last, cuda)
    }

    /// Whether PTX for this target compiles for a GPU of capability `gpu`.
    pub fn ptx_runs_on(self, gpu: u32) -> bool {
        let own = self.capability;
        match self.suffix {
            None => gpu >= own,
            Some(_) if gpu == own || (own, gpu) == RENAMED => true,
            Some('a') => false,
            // The family of a GPU that the table lacks may well be its major version's.
            Some(_) if !Self::plain(gpu).is_known() => gpu > own && gpu / 10 == own / 10,
            Some(_) => {
                gpu > own && FAMILIES.iter().any(|all| all.contains(&own) && all.contains(&gpu))
            }
        }
    }

    /// Whether a cubin for this target runs on a GPU of capability `gpu`.
    pub fn cubin_runs_on(self, gpu: u32) -> bool {
        let major = |capability| if capability == RENAMED.0 { RENAMED.1 } else { capability } / 10;
        self.ptx_runs_on(gpu) && major(self.capability) == major(gpu)
    }

    /// Whether only one of the two is a Tegra, so that NVIDIA promises nothing of a cubin.
    pub fn crosses_tegra(self, gpu: u32) -> bool {
        TEGRA.contains(&self.capability) != TEGRA.contains(&gpu)
    }

    /// The GPUs that PTX for this target runs on, in words.
    pub fn ptx_reach(self) -> String {
        let others = match self.suffix {
            None => "or newer",
            Some('a') => "exactly",
            Some(_) => "or a later member of its family",
        };
        format!("sm_{} {others}", self.capability)
    }
}

fn between(
    first: Option<Version>,
    last: Option<Version>,
    cuda: Version,
) -> Result<(), Unsupported> {
    match (first, last) {
        (Some(first), _) if cuda < first => Err(Unsupported::Before(first)),
        (_, Some(last)) if cuda > last => Err(Unsupported::After(last)),
        _ => Ok(()),
    }
}

impl FromStr for GpuTarget {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let name = text.strip_prefix("sm_").or(text.strip_prefix("compute_")).ok_or(())?;
        let number = name.strip_suffix(['a', 'f']).unwrap_or(name);
        let suffix = name[number.len()..].chars().next();
        Ok(Self { capability: number.parse().map_err(drop)?, suffix })
    }
}

impl fmt::Display for GpuTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}", self.capability)?;
        self.suffix.map_or(Ok(()), |suffix| write!(f, "{suffix}"))
    }
}

impl serde::Serialize for GpuTarget {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
