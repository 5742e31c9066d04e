//! What one file holds.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::code::{CodeImage, FoundCode};
use super::verdict::Verdict;
use crate::nvidia::ptx::{Header, OWN_PTX};
use crate::nvidia::releases::Version;
use crate::nvidia::targets::GpuTarget;
use crate::text::plain;

/// The images of one kind in a file.
#[derive(Clone, Debug, Serialize)]
pub struct ImageCount {
    pub target: GpuTarget,
    /// The version of the PTX, or `None` for cubins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    count: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct FileReport {
    pub(super) path: String,
    /// How many pieces a driver loads separately.
    pub(super) modules: usize,
    pub(super) cubins: Vec<ImageCount>,
    pub(super) ptx: Vec<ImageCount>,
    /// One for each platform of which something is known.
    pub(super) verdicts: Vec<Verdict>,
    #[serde(skip)]
    pub(super) units: Vec<Vec<CodeImage>>,
    #[serde(skip)]
    pub(super) cubin_major: Option<u32>,
}

impl FileReport {
    /// Returns `None` if the file holds no code.
    pub(super) fn new(
        path: &str,
        FoundCode { mut units, texts, cubin_major }: FoundCode,
    ) -> Option<Self> {
        units.extend(texts.into_iter().map(|header| vec![header.into()]));
        let mut counts = BTreeMap::new();
        for image in units.iter().flatten() {
            *counts.entry((image.target, image.ptx)).or_default() += 1;
        }
        let (ptx, cubins) = (counts.into_iter())
            .map(|((target, version), count)| ImageCount { target, version, count })
            .partition(|tally| tally.version.is_some());
        let (path, modules) = (plain(path), units.len());
        (modules > 0).then_some(Self {
            path,
            modules,
            cubins,
            ptx,
            verdicts: Vec::new(),
            units,
            cubin_major,
        })
    }

    /// What the file holds, such as "cubins for sm_80, sm_90; PTX 8.0 for sm_90".
    pub(super) fn holdings(&self) -> String {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for tally in self.cubins.iter().chain(&self.ptx) {
            groups.entry(tally.version).or_default().push(tally.target.to_string());
        }
        let groups = groups.into_iter().map(|(version, targets)| {
            let kind = version.map_or("cubins".to_owned(), |version| format!("PTX {version}"));
            format!("{kind} for {}", targets.join(", "))
        });
        let lacking = self.ptx.is_empty().then(|| "no PTX".to_owned());
        groups.chain(lacking).collect::<Vec<_>>().join("; ")
    }
}

impl fmt::Display for FileReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n  holds {}", self.path, self.holdings())?;
        self.verdicts.iter().try_for_each(|verdict| writeln!(f, "  {verdict}"))
    }
}

/// gpufeed's own PTX, as if it were a file.
pub fn own_kernels() -> FileReport {
    let contents =
        FoundCode { texts: Vec::from_iter(Header::parse(OWN_PTX)), ..FoundCode::default() };
    FileReport::new("gpufeed's own code", contents).expect("the kernels are PTX")
}
