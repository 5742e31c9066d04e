//! What /proc says of a process.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fmt, fs};

use serde::{Deserialize, Serialize};

use super::users;
use crate::nvidia::driver::gpu_present;
use crate::text::plain;

/// Linux's `USER_HZ`, the unit of the times in /proc.
const TICKS_PER_SECOND: u64 = 100;
/// Linux's `PROC_PID_INIT_INO`: the PID namespace that sees every process.
const HOST_NAMESPACE: u64 = 0xEFFF_FFFC;
const COMMAND_CHARS: usize = 160;
const SHELLS: [&str; 8] = ["sh", "bash", "dash", "zsh", "fish", "ksh", "csh", "tcsh"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Process {
    pub user: String,
    /// Whether we may signal it without sudo.
    pub ours: bool,
    pub command: String,
    pub age_seconds: u64,
    /// The start of the container's id.
    pub container: Option<String>,
    pub stopped: bool,
    pub orphaned: bool,
    /// A framework that it has loaded, and that takes most of the memory at its start.
    pub preallocator: Option<String>,
}

/// The fields of /proc/PID/stat that matter here.
#[derive(Clone, Debug, PartialEq)]
struct Stat {
    pid: u32,
    name: String,
    state: char,
    parent: u32,
    group: u32,
    session: u32,
    has_terminal: bool,
    start_ticks: u64,
}

impl Stat {
    fn read(pid: u32) -> Option<Self> {
        Self::parse(&text(pid, "stat")?)
    }

    fn parse(text: &str) -> Option<Self> {
        // The name may hold spaces and brackets of its own.
        let (pid, rest) = text.split_once(" (")?;
        let (name, rest) = rest.rsplit_once(") ")?;
        let fields: Vec<_> = rest.split(' ').collect();
        Some(Self {
            pid: pid.parse().ok()?,
            name: name.to_owned(),
            state: fields.first()?.chars().next()?,
            parent: fields.get(1)?.parse().ok()?,
            group: fields.get(2)?.parse().ok()?,
            session: fields.get(3)?.parse().ok()?,
            has_terminal: *fields.get(4)? != "0",
            start_ticks: fields.get(19)?.parse().ok()?,
        })
    }

    /// Whether `parent` adopted it. Linux keeps no record of that, and any ancestor may adopt, so
    /// this looks for a session or group that it cannot have got from that parent.
    fn adopted_by(&self, parent: &Stat, group_leader: Option<&Stat>, is_service: bool) -> bool {
        if self.session == self.pid {
            // What process 1 starts itself is a service, or starts along with it.
            let later = self.start_ticks > parent.start_ticks + 5 * TICKS_PER_SECOND;
            return parent.pid == 1 && !is_service && later;
        }
        if self.session != parent.session {
            return true;
        }
        // A shell puts a pipeline in the group of its first command, which may have ended.
        let in_pipeline = match group_leader {
            Some(leader) => leader.parent == parent.pid,
            None => parent.pid != 1 && parent.has_terminal && SHELLS.contains(&&*parent.name),
        };
        self.group != parent.group && !in_pipeline
    }
}

impl Process {
    /// In a container NVML may give the host's ids, and the same id here is then another process.
    pub fn named_by_nvml(pid: u32) -> Option<Self> {
        let contained =
            fs::metadata("/proc/self/ns/pid").is_ok_and(|own| own.ino() != HOST_NAMESPACE);
        let control = Path::new("/dev/nvidiactl");
        let stranger = contained && gpu_present() && has_open(pid, control) == Some(false);
        if stranger { None } else { Self::read(pid) }
    }

    pub fn read(pid: u32) -> Option<Self> {
        let stat = Stat::read(pid)?;
        let uid = real_uid(pid)?;
        let cgroup = text(pid, "cgroup").unwrap_or_default();
        let is_service = cgroup.lines().any(|line| line.ends_with(".service"));
        let leader = Stat::read(stat.group).filter(|leader| leader.state != 'Z');
        let arguments = text(pid, "cmdline").unwrap_or_default().replace('\0', " ");
        let command = Some(arguments.trim()).filter(|line| !line.is_empty()).unwrap_or(&stat.name);
        let maps = text(pid, "maps").unwrap_or_default();
        let preallocator = [("/jaxlib/", "JAX"), ("/libtensorflow", "TensorFlow")]
            .into_iter()
            .find_map(|(file, framework)| maps.contains(file).then(|| framework.to_owned()));
        let uptime = fs::read_to_string("/proc/uptime").ok()?;
        let uptime_seconds: u64 = uptime.split('.').next()?.parse().ok()?;
        Some(Self {
            user: users::name(uid).map_or_else(|| uid.to_string(), plain),
            ours: real_uid(std::process::id()).is_some_and(|own| own == 0 || own == uid),
            command: plain(command.chars().take(COMMAND_CHARS).collect::<String>()),
            age_seconds: uptime_seconds.saturating_sub(stat.start_ticks / TICKS_PER_SECOND),
            container: container(&cgroup),
            stopped: stat.state == 'T',
            orphaned: Stat::read(stat.parent)
                .is_some_and(|parent| stat.adopted_by(&parent, leader.as_ref(), is_service)),
            preallocator,
        })
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "user {}, ", self.user)?;
        match self.age_seconds {
            seconds @ ..120 => write!(f, "{seconds} s old")?,
            seconds @ ..7200 => write!(f, "{} min old", seconds / 60)?,
            seconds @ ..172_800 => write!(f, "{} h old", seconds / 3600)?,
            seconds => write!(f, "{} days old", seconds / 86_400)?,
        }
        self.container.iter().try_for_each(|id| write!(f, ", container {id}"))?;
        let mark = |is, mark| if is { mark } else { "" };
        let (stopped, orphaned) =
            (mark(self.stopped, ", STOPPED"), mark(self.orphaned, ", ORPHANED"));
        write!(f, "{stopped}{orphaned}: {}", self.command)
    }
}

fn text(pid: u32, file: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/{file}")).ok()?).into_owned())
}

fn real_uid(pid: u32) -> Option<u32> {
    let status = text(pid, "status")?;
    status
        .lines()
        .find_map(|line| line.strip_prefix("Uid:"))?
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

/// Docker, Podman and Kubernetes all name a container's cgroup by its 64-digit id.
fn container(cgroup: &str) -> Option<String> {
    let id = cgroup.split(|c: char| !c.is_ascii_hexdigit()).rfind(|word| word.len() == 64)?;
    Some(id[..12].to_owned())
}

/// Whether the process has the file open, or `None` if we may not look.
fn has_open(pid: u32, file: &Path) -> Option<bool> {
    let mut descriptors = fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten();
    Some(descriptors.any(|entry| fs::read_link(entry.path()).is_ok_and(|target| target == file)))
}

/// The processes that can be seen to have this file open.
pub fn with_open(file: &Path) -> Vec<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(|&pid| has_open(pid, file) == Some(true)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stat(pid: u32, name: &str, parent: u32, group: u32, session: u32) -> Stat {
        let line = format!(
            "{pid} ({name}) S {parent} {group} {session} 34816 {}{pid}00 0",
            "0 ".repeat(14)
        );
        Stat::parse(&line).unwrap()
    }

    #[test]
    fn a_name_cannot_pose_as_other_fields() {
        let parsed = stat(70, "x) T 1 1 1 (y", 20, 30, 40);
        assert_eq!((parsed.state, parsed.parent, parsed.start_ticks), ('S', 20, 7000));
        let line = text(std::process::id(), "stat").unwrap();
        let whole = Stat::parse(&line).unwrap();
        for cut in (0..line.len()).filter_map(|len| Stat::parse(line.get(..len)?)) {
            assert_eq!(cut.parent, whole.parent);
        }
    }

    #[test]
    fn orphans_are_told_from_jobs_pipelines_and_services() {
        let (init, shell) = (stat(1, "systemd", 0, 1, 1), stat(20, "bash", 10, 20, 20));
        let job = stat(30, "python", 20, 30, 20);
        let under = |parent: &Stat| stat(31, "worker", parent.pid, 30, 20);
        assert!(!job.adopted_by(&shell, Some(&job), false));
        assert!(!under(&job).adopted_by(&job, Some(&job), false));
        assert!(!under(&shell).adopted_by(&shell, Some(&job), false));
        assert!(!under(&shell).adopted_by(&shell, None, false));
        for adopter in [&init, &stat(9, "systemd", 1, 9, 9), &stat(25, "tini", 20, 25, 20)] {
            assert!(under(adopter).adopted_by(adopter, None, false), "{adopter:?}");
        }
        let daemon = stat(50, "server", 1, 50, 50);
        assert!(!daemon.adopted_by(&init, Some(&daemon), true));
        assert!(daemon.adopted_by(&init, Some(&daemon), false));
    }

    #[test]
    fn a_container_is_named_by_its_cgroup() {
        let id = "0123456789abcdef".repeat(4);
        for path in [format!("/docker/{id}"), format!("/kubepods.slice/cri-containerd-{id}.scope")]
        {
            assert_eq!(container(&format!("0::{path}\n")).unwrap(), "0123456789ab");
        }
        assert_eq!(container("0::/user.slice/user-1000.slice/session-3.scope\n"), None);
    }

    #[test]
    fn a_process_is_found_by_a_file_that_it_has_open() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let path = file.path().canonicalize().unwrap();
        assert!(with_open(&path).contains(&std::process::id()));
        let _kept = file.into_temp_path();
        assert!(!with_open(&path).contains(&std::process::id()));
    }
}
