//! A PTX module's `.version` and `.target`, checked against a driver and a GPU.

use super::releases::{self, RELEASES, Version};

/// GPUs that run each other's `f` targets, from older to newer.
const FAMILIES: [&[u32]; 3] = [&[100, 103, 107], &[101, 110], &[120, 121]];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub version: Version,
    /// Such as 90 for `sm_90a`.
    pub capability: u32,
    /// `a` for one GPU only, `f` for one family.
    pub suffix: Option<char>,
}

impl Header {
    pub fn parse(ptx: &str) -> Option<Self> {
        let words = || {
            ptx.lines()
                .flat_map(|line| line.split("//").next().unwrap_or(line).split([' ', '\t', ',']))
                .filter(|word| !word.is_empty())
        };
        let after = |directive: &str| words().skip_while(|&word| word != directive).nth(1);
        let target = after(".target")?.strip_prefix("sm_")?;
        let number = target.trim_end_matches(['a', 'f']);
        Some(Self {
            version: after(".version")?.parse().ok()?,
            capability: number.parse().ok()?,
            suffix: target[number.len()..].chars().next(),
        })
    }

    /// Why a driver for CUDA `cuda` would refuse this module on a GPU of capability `gpu`.
    pub fn mismatch(&self, cuda: Version, gpu: u32) -> Option<String> {
        self.version_mismatch(cuda).or_else(|| self.target_mismatch(gpu))
    }

    fn version_mismatch(&self, cuda: Version) -> Option<String> {
        let ceiling = match releases::of_driver(cuda) {
            Some(release) if self.version <= release.ptx => return None,
            Some(release) => format!("stops at PTX {}", release.ptx),
            None if cuda < RELEASES[0].cuda && self.version >= RELEASES[0].ptx => {
                format!("stops before PTX {}", RELEASES[0].ptx)
            }
            // A driver that the table does not know gets to judge for itself.
            None => return None,
        };
        let cure = match releases::first_with_ptx(self.version) {
            Some(release) => format!("driver {} or later (CUDA {})", release.driver, release.cuda),
            None => "a driver newer than any that gpufeed knows".to_owned(),
        };
        Some(format!(
            "the code is PTX {}, but the driver supports CUDA {cuda} and {ceiling}; install {cure}",
            self.version
        ))
    }

    fn target_mismatch(&self, gpu: u32) -> Option<String> {
        let own = self.capability;
        let (runs, needs) = match self.suffix {
            None => (gpu >= own, "or newer"),
            Some('a') => (gpu == own, "exactly"),
            Some(_) => (
                gpu == own
                    || gpu > own
                        && FAMILIES
                            .iter()
                            .any(|family| family.contains(&own) && family.contains(&gpu)),
                "or a later member of its family",
            ),
        };
        let suffix = self.suffix.map(String::from).unwrap_or_default();
        (!runs).then(|| format!("the code targets sm_{own}{suffix}, but the GPU is sm_{gpu}; use a GPU that is sm_{own} {needs}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mismatch(version: &str, target: &str, cuda: &str, gpu: u32) -> Option<String> {
        let ptx =
            format!("// .version 1.0\r\n.version {version}\r\n.target {target}, debug // x\n");
        Header::parse(&ptx).unwrap().mismatch(cuda.parse().unwrap(), gpu)
    }

    #[test]
    fn a_version_mismatch_names_both_versions_and_the_driver_that_would_do() {
        let message = mismatch("6.5", "sm_70", "10.1", 75).unwrap();
        assert!(
            ["PTX 6.5", "PTX 6.4", "CUDA 10.1", "440.33"].iter().all(|part| message.contains(part)),
            "{message}"
        );
        assert_eq!(mismatch("6.5", "sm_70", "10.2", 75), None);
        assert!(mismatch("8.6", "sm_70", "12.6", 75).unwrap().contains("565"));
    }

    #[test]
    fn what_is_newer_than_the_table_is_no_false_mismatch() {
        assert_eq!(mismatch("10.0", "sm_70", "14.0", 130), None);
        assert!(mismatch("10.0", "sm_70", "13.5", 130).unwrap().contains("newer than any"));
    }

    #[test]
    fn targets_run_on_newer_gpus_unless_a_suffix_says_otherwise() {
        let runs = |target, gpu| mismatch("8.8", target, "13.0", gpu).is_none();
        assert!(runs("sm_80", 120) && runs("sm_90a", 90) && runs("sm_100f", 103));
        assert!(
            !runs("sm_80", 75)
                && !runs("sm_90a", 100)
                && !runs("sm_100f", 120)
                && !runs("sm_103f", 100)
        );
    }
}
