//! The command, as a user runs it.

mod lists;
mod photos;

use std::path::Path;
use std::process::Command;

use gpufeed_sim::Machine;
use serde_json::Value;
use tempfile::TempDir;

const GPUFEED: &str = env!("CARGO_BIN_EXE_gpufeed");
const SMALL_BENCH: [&str; 5] = ["bench", "--sample-rows", "300", "--epochs", "1"];

struct Run {
    status: i32,
    out: String,
    err: String,
}

impl Run {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{}{}", self.out, self.err))
    }
}

/// Runs in a folder with `x.npy` (100 rows of 0, 1, 2, 3), `y.npy` (100 rows) and `short.npy` (99).
fn with_files(arguments: &str) -> Run {
    let folder = TempDir::new().unwrap();
    for (name, shape, len) in [("x", "100, 4", 400), ("y", "100,", 100), ("short", "99,", 99)] {
        let header = format!("{{'descr': '|u1', 'fortran_order': False, 'shape': ({shape})}}");
        let data: Vec<u8> = (0..4).cycle().take(len).collect();
        let bytes =
            [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:<117}\n").as_bytes(), &data].concat();
        std::fs::write(folder.path().join(format!("{name}.npy")), bytes).unwrap();
    }
    Run::of(
        Command::new(GPUFEED)
            .current_dir(&folder)
            .env("CUDA_VISIBLE_DEVICES", "")
            .args(arguments.split(' ')),
    )
}

#[test]
fn bench_makes_a_sample_says_how_it_went_and_cleans_up() {
    let scratch = TempDir::new().unwrap();
    let run = Run::of(
        Command::new(GPUFEED)
            .args(SMALL_BENCH)
            .args(["--device", "cpu"])
            .env("TMPDIR", scratch.path()),
    );
    assert_eq!((run.status, run.err.as_str()), (0, ""));
    assert!(
        ["300 rows", "cpu", "rows/s", "slowest"].iter().all(|part| run.out.contains(part)),
        "{}",
        run.out
    );
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
}

#[test]
fn rust_log_shows_each_choice_with_its_reason() {
    let data = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/data");
    for command in ["bench", "info"] {
        let arguments = [command, data, "--device", "cpu", "--batch-size", "8"];
        let run = Run::of(Command::new(GPUFEED).args(arguments).env("RUST_LOG", "gpufeed=debug"));
        for reason in ["because the files fit in memory", "used in place, because"] {
            assert!(run.err.contains(reason), "{}", run.err);
        }
    }
}

#[test]
fn bench_streams_a_users_files() {
    let json = with_files(
        "bench x=x.npy y=y.npy --batch-size 32 --shuffle block --io read --epochs 2 --json",
    )
    .json();
    assert_eq!(
        (&json["device"], &json["rows"], &json["report"]["rows"]),
        (&"cpu".into(), &100.into(), &200.into())
    );
    assert!(json["rows_per_second"].as_f64().unwrap() > 0.0);
    assert!(["read", "gather", "step"].contains(&json["bottleneck"].as_str().unwrap()));
}

#[test]
fn bench_takes_the_chunk_shuffle() {
    let run = with_files("bench x.npy --shuffle chunk --lanes 4 --batch-size 10 --epochs 1");
    assert!(
        run.out.contains("chunk shuffle, 4 lanes with up to 25 rows"),
        "{}{}",
        run.out,
        run.err
    );
}

#[test]
fn bench_compares_passes_and_keeps_names_as_text_in_its_pictures() {
    let folder = TempDir::new().unwrap();
    let [svg, trace] = ["a.svg", "a.json"].map(|name| folder.path().join(name));
    let run = with_files(&format!(
        "bench <b>&\"\x1b[2J=x.npy --batch-size 10 --step-ms 1 --epochs 1 --svg {} --trace {}",
        svg.display(),
        trace.display()
    ));
    assert!(
        ["serial", "overlapped", "speed-up", "verdict", "█"]
            .iter()
            .all(|part| run.out.contains(part)),
        "{}{}",
        run.out,
        run.err
    );
    let [svg, trace] = [svg, trace].map(|path| std::fs::read_to_string(path).unwrap());
    assert!(
        svg.contains("&lt;b&gt;&amp;")
            && ![&svg, &trace, &run.out].iter().any(|text| text.contains('\x1b'))
    );
    let events = serde_json::from_str::<Value>(&trace).unwrap()["traceEvents"].take();
    assert!(events[0]["args"]["name"].as_str().unwrap().contains("<b>&\""));
    assert_eq!(
        events.as_array().unwrap().iter().filter(|event| event["name"] == "step").count(),
        20
    );
}

#[test]
fn bench_sweeps_the_settings_that_it_is_asked_to() {
    let json = with_files("bench x.npy --epochs 1 --batch-size 8 --json --sweep batch-size").json();
    let sizes: Vec<_> =
        json["sweep"].as_array().unwrap().iter().map(|point| &point["batch_size"]).collect();
    assert_eq!(sizes, [2, 4, 8, 16, 32]);
    assert!(with_files("bench x.npy --epochs 1 --sweep").out.contains("--prefetch"));
}

#[test]
fn bench_uses_a_gpu_and_labels_a_simulated_one() {
    let run = Run::of(Machine::default().command(GPUFEED).args(SMALL_BENCH));
    assert_eq!((run.status, run.err.as_str()), (0, ""));
    assert!(
        ["cuda:0", "simulated", "serial-pinned", "serial-pageable", "pinned copy"]
            .iter()
            .all(|part| run.out.contains(part)),
        "{}",
        run.out
    );
}

#[test]
fn bench_can_keep_the_data_resident() {
    let mut command = Machine::default().command(GPUFEED);
    let json = Run::of(command.args(SMALL_BENCH).args(["--resident", "--json"])).json();
    assert_eq!(json["report"]["plan"]["columns"][0]["supply"], "resident");
    assert!(json["gpu"]["transfer_share"].is_null() && json["gpu"]["kernel_share"].is_f64());
}

#[test]
fn auto_is_quiet_with_no_gpu_and_warns_of_one_it_cannot_use() {
    let bench = |machine: &Machine, device| {
        Run::of(
            machine
                .command(GPUFEED)
                .env("CUDA_VISIBLE_DEVICES", "")
                .args(SMALL_BENCH)
                .args(["--json", "--device", device]),
        )
    };
    let (none, old) = (
        Machine { init_error: 100, ..Machine::default() },
        Machine { capability: (6, 1), ..Machine::default() },
    );
    let (quiet, warned, refused) = (bench(&none, "auto"), bench(&old, "auto"), bench(&old, "cuda"));
    assert_eq!((&quiet.json()["device"], quiet.err.as_str()), (&"cpu".into(), ""));
    assert!(
        warned.json()["device"] == "cpu"
            && warned.err.contains("warning")
            && warned.err.contains("sm_61")
    );
    assert!(refused.status == 1 && refused.json()["error"].as_str().unwrap().contains("sm_61"));
}

#[test]
fn a_failure_exits_with_1_and_a_wrong_call_with_2() {
    for (arguments, status, part) in [
        ("bench x=gone.npy", 1, "gone.npy"),
        ("bench x=x.npy y=short.npy", 1, "short.npy"),
        ("bench x.npy --batch-size 0", 2, "--batch-size: is 0"),
        ("info x.npy --dtype float32", 2, "--dtype: is float32"),
        ("info x.npy --rank 1", 2, "--rank: is 1, but --world-size is 1"),
        ("info x.npy --memory-limit 9", 1, "lower --batch-size, --prefetch or"),
        ("info x.npy --seq-len 2", 1, "but --seq-len cuts"),
        ("bench x.npy --device tpu", 2, "cuda:N"),
        ("info", 2, "DATA"),
    ] {
        let run = with_files(arguments);
        assert!(
            run.status == status && run.out.is_empty() && run.err.contains(part),
            "{arguments}: {}",
            run.err
        );
    }
}

#[test]
fn a_fill_keeps_its_digits_and_a_flag_that_does_nothing_is_warned_of() {
    let gaps =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/formats/shards/integers.arrow");
    let info = |fill| Run::of(Command::new(GPUFEED).args(["info", gaps, "--fill", fill]));
    assert!(info("v=9223372036854775807").out.contains("v: int64"));
    assert!(info("v=9223372036854775808").err.contains("--fill: column \"v\" holds int64"));
    assert!(info("0.5").err.contains("give it a --fill value"));
    assert!(with_files("info x.npy --pad 2").err.contains("warning: --pad does nothing"));
}

#[test]
fn info_gives_the_schema_and_statistics() {
    let json = with_files("info x.npy label=y.npy --stats --json").json();
    assert_eq!(
        json["columns"][0]["stored"],
        serde_json::json!({ "name": "x", "dtype": "uint8", "shape": [4] })
    );
    assert_eq!(
        (&json["stats"]["x"]["mean"][3], &json["stats"]["label"]["mean"][0]),
        (&3.0.into(), &1.5.into())
    );
    let text = with_files("info x.npy --stats").out;
    assert!(
        ["x: uint8[4]", "access: map", "on a GPU", "3.00000"]
            .iter()
            .all(|part| text.contains(part)),
        "{text}"
    );
}

#[test]
fn the_largest_batch_fits_and_the_next_does_not() {
    let info = |rows: u64| {
        with_files(&format!("info x.npy --device-memory-limit 2KiB --batch-size {rows} --json"))
    };
    let largest = info(1).json()["largest_batch_size"].as_u64().unwrap();
    assert_eq!((info(largest).status, info(largest + 1).status), (0, 1));
    assert!(info(100).err.contains(&format!("largest batch that fits has {largest} rows")));
}

#[test]
#[ignore = "needs NVIDIA's libcuda and stub, and no GPU: set GPUFEED_LIBCUDA_DIR and GPUFEED_STUB_DIR"]
fn nvidias_driver_its_stub_and_no_library_are_told_apart() {
    let folder = |variable| {
        std::env::var(variable).unwrap_or_else(|_| panic!("set {variable}, as .ci/tools does"))
    };
    for (path, part) in [
        (folder("GPUFEED_LIBCUDA_DIR"), "finds no GPU"),
        (folder("GPUFEED_STUB_DIR"), "stub library"),
        (String::new(), "no NVIDIA driver"),
    ] {
        let bench = |device| {
            Run::of(
                Command::new(GPUFEED)
                    .env("LD_LIBRARY_PATH", Path::new(&path))
                    .args(SMALL_BENCH)
                    .args(["--device", device]),
            )
        };
        let (auto, cuda) = (bench("auto"), bench("cuda"));
        assert!(
            auto.status == 0
                && auto.err.is_empty()
                && auto.out.contains(part)
                && auto.out.contains(&path),
            "{}",
            auto.out
        );
        assert!(cuda.status == 1 && cuda.err.contains(part), "{}", cuda.err);
    }
}

#[test]
#[ignore = "needs NVIDIA's libcuda and its stub: set GPUFEED_LIBCUDA_DIR and GPUFEED_STUB_DIR"]
fn the_doctor_finds_a_stub_that_was_linked_as_the_driver() {
    let (folder, tool) = (TempDir::new().unwrap(), |name| std::env::var(name).unwrap());
    let stub = Path::new(&tool("GPUFEED_STUB_DIR")).join("libcuda.so");
    std::os::unix::fs::symlink(stub, folder.path().join("libcuda.so.1")).unwrap();
    let path = format!("{}:{}", folder.path().display(), tool("GPUFEED_LIBCUDA_DIR"));
    let doctor = Run::of(Command::new(GPUFEED).env("LD_LIBRARY_PATH", path).arg("doctor"));
    assert!(doctor.out.contains("error[stub-library]"), "{}", doctor.out);
}

#[test]
#[ignore = "needs NVIDIA's stub: set GPUFEED_STUB_DIR"]
fn a_stub_under_either_name_does_not_hide_the_driver() {
    let stub = Path::new(&std::env::var("GPUFEED_STUB_DIR").unwrap()).join("libcuda.so");
    for (name, severity) in [("libcuda.so", "warning"), ("libcuda.so.1", "error")] {
        let folder = TempDir::new().unwrap();
        std::os::unix::fs::symlink(&stub, folder.path().join(name)).unwrap();
        let run = |arguments: &[&str]| {
            let mut command = Machine::default().command(GPUFEED);
            let path = library_path(&command);
            let path = format!("{}:{path}", folder.path().display());
            Run::of(command.env("LD_LIBRARY_PATH", path).args(arguments))
        };
        // The kernels are launched through cust, so this shows which library it has opened too.
        let bench = run(&[&SMALL_BENCH[..], &["--device", "cuda"]].concat());
        assert_eq!(bench.status, 0, "{}", bench.err);
        let doctor = run(&["doctor"]);
        assert!(doctor.out.contains(&format!("{severity}[stub-library]")), "{}", doctor.out);
    }
}

#[test]
#[ignore = "needs NVIDIA's libcuda and stub, and no GPU: set GPUFEED_LIBCUDA_DIR and GPUFEED_STUB_DIR"]
fn nvidias_driver_wins_over_its_stub_and_loses_to_the_simulator() {
    let [stub, driver] =
        ["GPUFEED_STUB_DIR", "GPUFEED_LIBCUDA_DIR"].map(|name| std::env::var(name).unwrap());
    let bench = |path: String| {
        let mut command = Machine::default().command(GPUFEED);
        Run::of(command.env("LD_LIBRARY_PATH", path).args(SMALL_BENCH).args(["--device", "cuda"]))
    };
    let real = bench(format!("{stub}:{driver}"));
    assert!(real.err.contains("finds no GPU") && real.err.contains(&driver), "{}", real.err);
    let simulator = library_path(&Machine::default().command(GPUFEED));
    let simulated = bench(format!("{simulator}:{driver}"));
    assert_eq!(simulated.status, 0, "{}", simulated.err);
}

#[test]
#[ignore = "needs a machine with no driver of its own"]
fn a_driver_loads_under_either_name_alone() {
    let simulator = library_path(&Machine::default().command(GPUFEED));
    let simulator = Path::new(simulator.split(':').next().unwrap()).join("libcuda.so");
    for name in ["libcuda.so", "libcuda.so.1"] {
        let folder = TempDir::new().unwrap();
        std::os::unix::fs::symlink(&simulator, folder.path().join(name)).unwrap();
        let mut command = Command::new(GPUFEED);
        command.env("LD_LIBRARY_PATH", folder.path()).args(SMALL_BENCH).args(["--device", "cuda"]);
        let bench = Run::of(&mut command);
        assert_eq!(bench.status, 0, "{name}: {}", bench.err);
    }
}

fn library_path(command: &Command) -> String {
    let (_, path) = command.get_envs().find(|(name, _)| *name == "LD_LIBRARY_PATH").unwrap();
    path.unwrap().to_str().unwrap().to_owned()
}

#[test]
fn ten_thousand_shards_stream_with_1024_descriptors() {
    let folder = TempDir::new().unwrap();
    let header = format!("{:<117}\n", "{'descr': '|u1', 'fortran_order': False, 'shape': (3,)}");
    for shard in 0..10_000 {
        std::fs::write(
            folder.path().join(format!("{shard}.npy")),
            [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), &[1, 2, 3]].concat(),
        )
        .unwrap();
    }
    for io in ["map", "read"] {
        let script = r#"ulimit -n 1024 && exec "$0" bench 'x=*.npy' --device cpu --threads 8 --shuffle block --mode overlapped --epochs 1 --json --io "$1""#;
        let run =
            Run::of(Command::new("sh").current_dir(&folder).args(["-c", script, GPUFEED, io]));
        assert_eq!(run.json()["report"]["rows"], 30_000, "{}", run.err);
    }
}
