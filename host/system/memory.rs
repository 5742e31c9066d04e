//! How much memory this process could still take.

use std::fs;
use std::path::Path;

/// What is assumed where /proc says nothing.
const UNKNOWN: u64 = 2 << 30;

/// The least that the machine and each enclosing cgroup can give. Page cache counts as free.
pub fn available_memory() -> u64 {
    available_under(Path::new("/"))
}

/// What the process's own limits still let it allocate, and the tighter of them as a shell sets it.
pub fn process_room() -> Option<(u64, &'static str)> {
    let limits = read(Path::new("/proc/self/limits"));
    let room = |(limit, used, name)| {
        let soft =
            limits.lines().find_map(|line| line.strip_prefix(limit))?.split_whitespace().next()?;
        let (bytes, status) = (soft.parse::<u64>().ok()?, read(Path::new("/proc/self/status")));
        Some((bytes.saturating_sub(field(&status, used)? << 10), name))
    };
    [("Max address space", "VmSize:", "ulimit -v"), ("Max data size", "VmData:", "ulimit -d")]
        .into_iter()
        .filter_map(room)
        .min()
}

/// How many mappings a process may have.
pub fn max_mappings() -> usize {
    const LINUX_DEFAULT: usize = 65_530;
    read(Path::new("/proc/sys/vm/max_map_count")).trim().parse().unwrap_or(LINUX_DEFAULT)
}

fn available_under(root: &Path) -> u64 {
    let machine =
        field(&read(&root.join("proc/meminfo")), "MemAvailable:").map_or(UNKNOWN, |kib| kib << 10);
    let groups = read(&root.join("proc/self/cgroup"));
    groups
        .lines()
        .filter_map(|line| group_room(&root.join("sys/fs/cgroup"), line))
        .fold(machine, u64::min)
}

/// The room in the group that a line of /proc/self/cgroup names, if it limits memory.
fn group_room(mounts: &Path, line: &str) -> Option<u64> {
    let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
    let (mount, limits, taken): (_, &[_], _) = match controllers {
        "" => (mounts.to_owned(), &["memory.max", "memory.high"], ["anon", "shmem"]),
        "memory" => {
            (mounts.join("memory"), &["memory.limit_in_bytes"], ["total_rss", "total_shmem"])
        }
        _ => return None,
    };
    // A container may see its own group at the mount's root, under a path that does not exist.
    let room = |group: &Path| {
        let folder = mount.join(group);
        let limit = limits
            .iter()
            .filter_map(|name| read(&folder.join(name)).trim().parse::<u64>().ok())
            .min()?;
        let stat = read(&folder.join("memory.stat"));
        Some(limit.saturating_sub(taken.iter().filter_map(|name| field(&stat, name)).sum()))
    };
    Path::new(group.trim_start_matches('/')).ancestors().filter_map(room).min()
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

/// The number after `name`, on the line that begins with that word.
fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        (words.next()? == name).then(|| words.next()?.parse().ok())?
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn available(files: &[(&str, &str)]) -> u64 {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in
            [("proc/meminfo", "MemFree: 1 kB\nMemAvailable:  1000 kB\n")].iter().chain(files)
        {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        available_under(root.path())
    }

    #[test]
    fn with_no_limit_the_machine_decides() {
        assert_eq!(
            available(&[("proc/self/cgroup", "0::/\n"), ("sys/fs/cgroup/memory.max", "max\n")]),
            1_024_000
        );
    }

    #[test]
    fn a_parent_group_limits_its_children() {
        let files = [
            ("proc/self/cgroup", "0::/job/step\n"),
            ("sys/fs/cgroup/job/step/memory.max", "max\n"),
            ("sys/fs/cgroup/job/memory.max", "9000\n"),
            ("sys/fs/cgroup/job/memory.stat", "anon_thp 7\nanon 1000\nfile 8000\nshmem 500\n"),
        ];
        assert_eq!(available(&files), 7500);
    }

    #[test]
    fn a_version_1_container_finds_its_limit_at_the_root() {
        let files = [
            ("proc/self/cgroup", "5:cpu,cpuacct:/docker/1\n4:memory:/docker/1\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n"),
            ("sys/fs/cgroup/memory/memory.stat", "rss 1\ntotal_rss 1000\n"),
        ];
        assert_eq!(available(&files), 4000);
    }
}
