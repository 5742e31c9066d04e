//! `gpufeed doctor`, as a user runs it, on simulated machines with real processes.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, thread, time::Duration};

use gpufeed_sim::{Machine, Mischief};
use serde_json::{Value, json};
use tempfile::TempDir;

const GPUFEED: &str = env!("CARGO_BIN_EXE_gpufeed");
const GIB: u64 = 1 << 30;

/// The doctor, kept from the compilers of whoever runs the tests.
fn doctor(mut command: Command, arguments: &[&str]) -> Command {
    for variable in [
        "VIRTUAL_ENV",
        "CONDA_PREFIX",
        "CUDA_HOME",
        "CUDA_PATH",
        "TRITON_PTXAS_PATH",
        "CLICOLOR_FORCE",
    ] {
        command.env_remove(variable);
    }
    command.env("PATH", "").arg("doctor").args(arguments);
    command
}

fn on(machine: &Machine, arguments: &[&str]) -> Command {
    doctor(machine.command(GPUFEED), arguments)
}

fn text(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

fn report(command: &mut Command) -> (i32, Value) {
    let (status, out) = text(command.arg("--json"));
    (status, serde_json::from_str(&out).unwrap_or_else(|_| panic!("{out}")))
}

/// The findings, less those about a toolkit that is installed for the whole machine.
fn findings(report: &Value) -> Vec<&Value> {
    let installed = |finding: &Value| {
        finding["evidence"]
            .as_array()
            .unwrap()
            .iter()
            .any(|line| line.as_str().unwrap().starts_with("/usr/"))
    };
    report["findings"].as_array().unwrap().iter().filter(|finding| !installed(finding)).collect()
}

fn codes(report: &Value) -> Vec<&str> {
    findings(report).into_iter().map(|finding| finding["code"].as_str().unwrap()).collect()
}

#[test]
fn a_healthy_machine_runs_our_kernel_on_each_gpu() {
    let machine = Machine { gpus: 2, ..Machine::default() };
    let (status, report) = report(&mut on(&machine, &[]));
    assert_eq!((status, codes(&report)), (0, vec![]));
    let found = &report["machine"];
    assert_eq!(
        [&found["libcuda"]["cuda"], &found["libcuda"]["ptx"], &found["kernel_module"]],
        ["12.4", "8.4", "550.54.14"]
    );
    assert_eq!(
        found["gpus"][1],
        json!({"ordinal": 1, "name": "Simulated GPU", "target": "sm_80", "ran_kernel": true})
    );
    let (_, shown) = text(&mut on(&machine, &[]));
    assert!(shown.contains("ran gpufeed's kernel") && !shown.contains('\x1b'), "{shown}");
}

#[test]
fn each_way_in_which_a_machine_fails_has_its_code() {
    let usual = Machine::default;
    for (machine, code) in [
        (Machine { init_error: 34, ..usual() }, "stub-library"),
        (Machine { gpus: 0, ..usual() }, "no-device"),
        (Machine { init_error: 803, ..usual() }, "driver-mismatch"),
        (Machine { nvml_error: 18, ..usual() }, "driver-mismatch"),
        (Machine { init_error: 804, ..usual() }, "compat-on-unsupported-gpu"),
        (Machine { init_error: 999, ..usual() }, "driver-failed"),
        (Machine { init_error: 46, ..usual() }, "device-busy"),
        (Machine { init_error: 800, ..usual() }, "container-lost-gpu"),
        (Machine { jit_error: Some("out of patience".into()), ..usual() }, "driver-failed"),
        (Machine { capability: (6, 1), ..usual() }, "target-newer-than-gpu"),
        (Machine { hidden_bytes: 16 * GIB, ..usual() }, "oom-other-process"),
    ] {
        let (status, report) = report(&mut on(&machine, &[]));
        assert_eq!((status, codes(&report)[0]), (1, code), "{report}");
    }
    let (status, barred) = report(&mut on(&Machine { nvml_error: 999, ..usual() }, &[]));
    assert_eq!((status, codes(&barred)), (0, vec!["container-lost-gpu"]));
    let (status, report) = report(&mut on(&Machine { driver_version: 19_000, ..usual() }, &[]));
    assert_eq!((status, codes(&report)), (0, vec!["newer-than-known"]));
}

#[test]
fn a_library_that_hangs_crashes_or_prints_cannot_hang_the_doctor_or_spoil_its_json() {
    let with = |mischief, timeout| {
        report(&mut on(
            &Machine { mischief: Some(mischief), ..Machine::default() },
            &["--timeout", timeout],
        ))
    };
    assert_eq!(with(Mischief::Chatter, "60").1["machine"]["gpus"][0]["ran_kernel"], true);
    for (mischief, timeout, words) in [
        (Mischief::Hang, "0.3", "no answer in 0.3 s"),
        (Mischief::Flood, "0.3", "no answer in 0.3 s"),
        (Mischief::Crash, "60", "SIGABRT"),
    ] {
        let (status, report) = with(mischief, timeout);
        assert_eq!((status, codes(&report)[0]), (1, "probe-failed"));
        assert!(findings(&report)[0]["summary"].as_str().unwrap().contains(words), "{report}");
    }
}

#[test]
fn files_are_checked_against_this_machine_or_else_say_what_they_need() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("k.ptx"), ".version 8.7\n.target sm_80\n").unwrap();
    let check = |machine, arguments| report(on(&machine, arguments).current_dir(&folder));
    let (status, report) = check(Machine::default(), &["k.ptx"]);
    assert_eq!((status, codes(&report)), (1, vec!["ptx-newer-than-driver"]));
    let (status, report) = check(Machine { init_error: 34, ..Machine::default() }, &["k.ptx"]);
    assert_eq!((status, codes(&report)[0]), (0, "requirements"));
    assert!(report["findings"][0]["summary"].as_str().unwrap().contains("driver 570.26"));

    let status = |arguments| check(Machine::default(), arguments).0;
    assert_eq!(status(&["k.ptx", "--driver", "570.26,580", "--gpu", "sm_86"]), 0);
    assert_eq!(status(&["k.ptx", "--driver", "570.26", "--gpu", "sm_103"]), 0);
    assert_eq!(status(&["k.ptx", "--driver", "570.26", "--gpu", "sm_103", "--strict"]), 1);
    assert_eq!(status(&["absent.ptx"]), 1);
    assert_eq!(status(&["k.ptx", "--driver", "new"]), 2);
}

#[test]
fn a_log_is_read_from_a_pipe_whatever_its_bytes() {
    let mut command = doctor(Command::new(GPUFEED), &["--log", "-"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let log = b"\xff\x1b]0;title\x07\x1bc ptxas application ptx input, line 9; fatal : Unsupported .version 6.5; current version is '6.4'";
    child.stdin.take().unwrap().write_all(log).unwrap();
    let output = child.wait_with_output().unwrap();
    let shown = String::from_utf8(output.stdout).unwrap();
    let headline = "error[ptx-newer-than-driver]: this code came from CUDA 10.2, but the driver stops at CUDA 10.1\n";
    assert!(shown.starts_with(headline) && !shown.contains(['\x1b', '\x07']), "{shown}");
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn compilers_on_the_path_and_in_the_environment_are_held_against_the_driver_and_gpu() {
    let root = TempDir::new().unwrap();
    let says = |release| format!("echo 'Cuda compilation tools, release {release}, V{release}.1'");
    for (folder, script) in [
        ("path", says("12.8")),
        ("env/lib/python3.12/site-packages/triton/backends/nvidia/bin", says("11.7")),
        ("env/lib/python3.12/site-packages/nvidia/cuda_nvcc/bin", says("12.4")),
        ("env/bin", "exit 3".to_owned()),
    ] {
        // A shell writes it, since a file that a forking process has open for writing cannot be run.
        let file = root.path().join(folder).join("ptxas");
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        let write = ["-c", "printf '#!/bin/sh\\n%s\\n' \"$0\" >\"$1\"", &script];
        assert!(Command::new("sh").args(write).arg(&file).status().unwrap().success());
        fs::set_permissions(file, Permissions::from_mode(0o755)).unwrap();
    }
    let mut command = on(&Machine { capability: (8, 9), ..Machine::default() }, &[]);
    command.env("PATH", root.path().join("path")).env("CONDA_PREFIX", root.path().join("env"));
    let (status, report) = report(&mut command);
    assert_eq!(codes(&report), ["ptx-newer-than-driver", "probe-failed", "ptxas-too-old-for-gpu"]);
    assert_eq!(status, 0);
}

/// A process that lives until this is dropped, since it reads a pipe that this holds.
struct Holder {
    pid: u32,
    child: Child,
    _input: std::process::ChildStdin,
}

impl Holder {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { pid: child.id(), _input: child.stdin.take().unwrap(), child }
    }

    fn stopped() -> Self {
        let holder = Self::start(Command::new("sh").args(["-c", "kill -STOP $$"]));
        while !holder.is_stopped() {
            thread::sleep(Duration::from_millis(1));
        }
        holder
    }

    fn is_stopped(&self) -> bool {
        fs::read_to_string(format!("/proc/{}/stat", self.pid)).unwrap().contains(") T ")
    }

    /// The worker of a job that has ended. A job has a process group of its own.
    fn orphan() -> Self {
        let script = "exec 3<&0; cat <&3 >/dev/null & echo $!";
        let mut holder = Self::start(Command::new("sh").args(["-c", script]).process_group(0));
        let line = BufReader::new(holder.child.stdout.take().unwrap()).lines().next();
        holder.pid = line.unwrap().unwrap().parse().unwrap();
        holder.child.wait().unwrap();
        holder
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn stopped_and_orphaned_holders_are_marked_and_left_alone() {
    let running = Holder::start(Command::new("sh").args(["-c", "read line", "\x1b[2Jtrain.py"]));
    let (stopped, orphan) = (Holder::stopped(), Holder::orphan());
    // No process has the last id, which is past Linux's limit.
    let holders =
        vec![(running.pid, 5 * GIB), (stopped.pid, 4 * GIB), (orphan.pid, 3 * GIB), (1 << 23, GIB)];
    let machine = Machine { holders, hidden_bytes: GIB, ..Machine::default() };

    let (_, report) = report(&mut on(&machine, &[]));
    let memory = &report["machine"]["memory"][0];
    let mark = |name| {
        Vec::from_iter((0..3).map(|index| memory["holders"][index]["process"][name].clone()))
    };
    assert_eq!([mark("stopped"), mark("orphaned")], [[false, true, false], [false, false, true]]);
    assert_eq!(memory["unexplained_bytes"], 2 * GIB);
    assert_eq!(
        codes(&report),
        ["oom-stopped-process", "oom-orphan-process", "oom-hidden-process", "oom-other-process"]
    );
    let fix = |index: usize| findings(&report)[index]["fixes"][0].clone();
    assert_eq!(fix(0), format!("end it: kill {0} && kill -CONT {0}", stopped.pid));
    assert_eq!(fix(1), format!("end it: kill {}", orphan.pid));

    let (_, shown) = text(&mut on(&machine, &[]));
    assert!(
        ["STOPPED", "ORPHANED", "train.py", " s old"].iter().all(|part| shown.contains(part)),
        "{shown}"
    );
    assert!(!shown.contains('\x1b'));
    assert!(stopped.is_stopped() && Path::new(&format!("/proc/{}/fd/0", orphan.pid)).exists());
}

#[test]
fn watching_gives_a_reading_at_each_interval() {
    let stopped = Holder::stopped();
    let machine = Machine { holders: vec![(stopped.pid, 15 * GIB)], ..Machine::default() };
    let arguments = ["--watch", "0.05", "--samples", "3"];
    let (status, report) = report(&mut on(&machine, &arguments));
    assert_eq!((status, codes(&report)), (1, vec!["oom-stopped-process"]));
    assert_eq!(report["samples"][2]["gpus"][0]["used_bytes"], 15 * GIB);
    assert!(report["samples"][2]["seconds"].as_f64().unwrap() >= 0.1);
    let (_, shown) = text(&mut on(&machine, &arguments));
    assert_eq!(shown.matches("15.0 GiB of 16.0 GiB in use, 0% load").count(), 3, "{shown}");
    assert_eq!(text(&mut on(&Machine { nvml_error: 9, ..machine }, &arguments)).0, 1);
}

fn tool(variable: &str) -> PathBuf {
    env::var_os(variable).unwrap_or_else(|| panic!("set {variable}, as .ci/tools does")).into()
}

#[test]
#[ignore = "needs NVIDIA's libraries: set GPUFEED_LIBCUDA_DIR, _STUB_DIR, _NVML_STUB, _NVRTC, _NVJITLINK and _PTXAS_11"]
fn nvidias_own_libraries_are_told_apart() {
    let links = TempDir::new().unwrap();
    // The stub of NVML prints a banner on standard output.
    for (variable, name) in [
        ("GPUFEED_NVML_STUB", "libnvidia-ml.so.1"),
        ("GPUFEED_NVRTC", "libnvrtc.so.12"),
        ("GPUFEED_NVJITLINK", "libnvJitLink.so.12"),
        ("GPUFEED_PTXAS_11", "ptxas"),
    ] {
        symlink(tool(variable), links.path().join(name)).unwrap();
    }
    let with = |variable| {
        let path = env::join_paths([tool(variable), links.path().to_owned()]).unwrap();
        let mut command = doctor(Command::new(GPUFEED), &[]);
        report(command.env("LD_LIBRARY_PATH", path).env("CUDA_VISIBLE_DEVICES", "")).1
    };
    let stub = with("GPUFEED_STUB_DIR");
    assert_eq!(
        (codes(&stub), &stub["machine"]["libcuda"]["kind"]),
        (vec!["stub-library"], &json!("stub"))
    );

    let real = with("GPUFEED_LIBCUDA_DIR");
    let machine = &real["machine"];
    assert_eq!(
        ["kind", "cuda", "ptx"].map(|key| &machine["libcuda"][key]),
        ["compat", "13.2", "9.2"]
    );
    assert!(machine["memory_error"].as_str().unwrap().starts_with("NVML failed"), "{machine}");
    let compilers = machine["compilers"].as_array().unwrap();
    for (name, cuda) in [("ptxas", "11.8"), ("NVRTC", "12.9"), ("nvJitLink", "12.9")] {
        assert!(
            compilers.iter().any(|found| found["name"] == name && found["cuda"] == cuda),
            "{machine}"
        );
    }
}
