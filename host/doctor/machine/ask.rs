//! Putting a question to a library or a program that may hang, crash or print.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::calls;
use crate::doctor::{Code, Finding, Options};
use crate::nvidia::{driver, memory};
use crate::text::plain;
use crate::{Error, Result};

/// Begins the one line of a child's output that is its answer.
const MARK: &str = "gpufeed-answer:";
/// A longer line is read in pieces, so that endless output takes no more memory than this.
const LINE_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Question {
    Driver,
    /// Does either of libcuda's names lead to the stub?
    Stub,
    /// Does the GPU with this ordinal run our kernel?
    Kernel(i32),
    Memory,
    /// Which version is this library? The bytes of a path, which need not be UTF-8.
    Compiler(std::ffi::OsString),
}

impl Question {
    fn answer(&self) -> String {
        match self {
            Self::Driver => serde_json::to_string(&calls::start()),
            Self::Stub => serde_json::to_string(&driver::stub_by_name()),
            Self::Kernel(ordinal) => serde_json::to_string(&calls::run_kernel(*ordinal)),
            Self::Memory => serde_json::to_string(&memory::read()),
            Self::Compiler(path) => {
                serde_json::to_string(&calls::compiler_version(&PathBuf::from(path)))
            }
        }
        .expect("an answer is plain data")
    }

    /// The answer, or what happened instead.
    pub fn ask<T: DeserializeOwned>(self, options: &Options) -> Result<T, String> {
        let answer = match options.command.split_first() {
            Some((program, arguments)) => {
                let question = serde_json::to_string(&self).expect("a question is plain data");
                let mut command = Command::new(program);
                command.args(arguments).args(["doctor", "--probe", &question]);
                first_line(command, options.timeout, |line| {
                    line.strip_prefix(MARK).map(str::to_owned)
                })?
            }
            None => {
                let (sender, receiver) = mpsc::channel();
                thread::spawn(move || sender.send(self.answer()));
                receiver.recv_timeout(options.timeout).map_err(|_| hung(options.timeout))?
            }
        };
        serde_json::from_str(&answer).map_err(|cause| format!("gave a garbled answer ({cause})"))
    }
}

/// Answers, on standard output, a question that [`examine`](crate::doctor::examine) has put to a child.
pub fn probe(question: &str) -> Result<()> {
    let question: Question = serde_json::from_str(question).map_err(|cause| {
        Error::setting("probe", format!("not a question from this version of gpufeed: {cause}"))
    })?;
    // The library may have left a line unfinished.
    let line = format!("\n{MARK}{}\n", question.answer());
    io::stdout().write_all(line.as_bytes()).map_err(Error::io("standard output".as_ref()))
}

/// The finding for a library or program that gave no answer. `silence` says what it did instead.
pub fn silent(who: &str, silence: &str) -> Finding {
    Finding::error(Code::ProbeFailed, format!("{who} {silence}"))
        .fix("give it longer with --timeout, if it is only slow")
        .fix("see whether nvidia-smi hangs too, and look for Xid errors in dmesg")
}

fn hung(timeout: Duration) -> String {
    format!("gave no answer in {} s", timeout.as_secs_f32())
}

/// Runs a program until `pick` takes a line of its output, and then ends it.
pub fn first_line<T: Send + 'static>(
    mut command: Command,
    timeout: Duration,
    pick: fn(&str) -> Option<T>,
) -> Result<T, String> {
    let spawned = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let mut child = spawned.map_err(|cause| {
        format!("could not be asked: {}: {cause}", plain(command.get_program().display()))
    })?;
    let mut output = BufReader::new(child.stdout.take().expect("the output is piped"));
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut line = Vec::new();
        while output.by_ref().take(LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|len| len > 0)
        {
            if let Some(answer) = pick(&String::from_utf8_lossy(&line)) {
                return drop(sender.send(answer));
            }
            line.clear();
        }
    });
    let answer = receiver.recv_timeout(timeout);
    let _ = child.kill();
    // A process stuck in the kernel outlives even that, so it gets a moment and no more.
    let killed = Instant::now();
    let status = loop {
        match child.try_wait() {
            Ok(None) if killed.elapsed() < Duration::from_secs(2) => {
                thread::sleep(Duration::from_millis(1))
            }
            ended => break ended.ok().flatten(),
        }
    };
    if status.is_none() {
        thread::spawn(move || child.wait());
    }
    answer.map_err(|cause| match (cause, status) {
        (RecvTimeoutError::Disconnected, Some(status)) => {
            format!("ended with no answer ({status})")
        }
        _ => hung(timeout),
    })
}
