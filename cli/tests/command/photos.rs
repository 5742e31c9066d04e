//! `info` and `bench` on encoded images.

use std::fs;
use std::path::Path;
use std::process::Command;

use gpufeed_sim::Machine;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{GPUFEED, Run, with_files};

/// Five cats of 16x24, two of them PNG, and dogs of 9x9, 8x8 and 8x32, the last two PNG.
const IMAGES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../convert/tests/fixtures/images");

/// Has a copy of those in `photos`.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        let home = Self(TempDir::new().unwrap());
        home.shell(&format!("cp -r '{IMAGES}' photos"));
        home
    }

    fn shell(&self, script: &str) {
        let run = Run::of(Command::new("sh").current_dir(&self.0).args(["-ec", script]));
        assert_eq!(run.status, 0, "{}", run.err);
    }

    fn run_as(&self, mut command: Command, arguments: &str) -> Run {
        command.current_dir(&self.0).env("GPUFEED_INDEX_DIR", self.0.path().join("index"));
        Run::of(command.args(arguments.split(' ')))
    }

    fn run(&self, arguments: &str) -> Run {
        self.run_as(Command::new(GPUFEED), &format!("{arguments} --device cpu"))
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

#[track_caller]
fn assert_says(run: &Run, parts: &[&str]) {
    for part in parts {
        assert!(run.out.contains(part), "no {part:?} in {}{}", run.out, run.err);
    }
}

#[test]
fn info_gives_a_folders_classes_formats_and_sizes() {
    let home = Home::new();
    let json = home.run("info photos --json").json();
    assert_eq!(
        json["classes"]["label"],
        json!([{ "label": 0, "name": "cat", "rows": 5 }, { "label": 1, "name": "dog", "rows": 3 }])
    );
    let files = ["cat", "dog"].iter().flat_map(|name| Path::new(IMAGES).join(name).read_dir());
    let bytes: u64 = files.flatten().map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert_eq!(
        json["images"]["image"],
        json!({
            "sampled": 8, "formats": { "JPEG": 4, "PNG": 4 }, "bytes": bytes,
            "sizes": [[8, 8], [16, 24], [16, 24]], "unreadable": [],
        })
    );
    assert_says(
        &home.run("info photos --stats"),
        &[
            "delivered as float32[3, 224, 224]",
            "4 JPEG, 4 PNG\n",
            "from 8x8 to 16x24",
            "label: 2, of 3 to 5 rows",
            "1 dog: 3",
            "train: a random resized crop to 224",
            "0.37500",
        ],
    );
}

#[test]
fn info_samples_a_large_folder_and_counts_all_of_its_classes() {
    let home = Home::new();
    home.shell(
        "for class in $(seq 10 21); do mkdir -p many/$class; done
         for row in $(seq 0 299); do ln photos/dog/1.jpg many/$((10 + row % 12))/$row.jpg; done",
    );
    let parts = ["about ", "200 JPEG in a sample of 200", "12, of 25 rows each", "and 2 more"];
    assert_says(&home.run("info many"), &parts);
}

#[test]
fn flags_choose_the_recipe_and_stored_arrays_get_one_only_if_asked() {
    let home = Home::new();
    let arrays = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/data/images.npy");
    std::os::unix::fs::symlink(arrays, home.0.path().join("x.npy")).unwrap();
    for (arguments, name, dtype, shape) in [
        ("photos --recipe val", "val", "float32", [3, 224, 224]),
        ("photos --size 32 --cast float16", "train", "float16", [3, 32, 32]),
        ("photos --size 32 --raw", "train", "uint8", [32, 32, 3]),
        ("x.npy --recipe val --size 7", "val", "float32", [3, 7, 7]),
    ] {
        let json = home.run(&format!("info {arguments} --json")).json();
        let delivered = &json["columns"][0]["delivered"];
        assert_eq!(
            [&json["recipe"]["name"], &delivered["dtype"], &delivered["shape"]],
            [&json!(name), &json!(dtype), &json!(shape)],
            "{arguments}: {json}"
        );
    }
    assert_says(&home.run("info photos --recipe val"), &["the shorter side to 256"]);
    assert!(home.run("info x.npy --json").json()["recipe"].is_null());
    assert!(with_files("info x.npy --size 8").err.contains("--recipe and --size do nothing"));
    assert_eq!(home.run("info photos --size 0").status, 2);
}

#[test]
fn bench_shows_decoding_as_a_stage_and_the_cores_that_the_step_needs() {
    let home = Home::new();
    let bench = "bench photos --size 16 --batch-size 2 --epochs 3 --step-ms 5";
    let run = home.run(&format!("{bench} --svg a.svg --trace a.json"));
    assert_says(&run, &["crop to 16", "serial", "  decode ", "decode fast enough for your step"]);
    assert!(home.read("a.svg").contains(">decode<"));
    let trace: Value = serde_json::from_str(&home.read("a.json")).unwrap();
    for pass in [1, 2] {
        let mut events = trace["traceEvents"].as_array().unwrap().iter();
        assert!(events.any(|event| event["name"] == "decode" && event["pid"] == pass));
    }
    let json = home.run(&format!("{bench} --json")).json();
    assert!(json["report"]["busy_seconds"]["decode"].as_f64().unwrap() > 0.0);
    assert!(json["report"]["cores_needed"].as_u64().unwrap() >= 1);
    let [bytes, rows] =
        ["bytes_per_second", "rows_per_second"].map(|it| json[it].as_f64().unwrap());
    assert_eq!((bytes / rows).round(), 16.0 * 16.0 * 3.0 + 8.0);

    assert!(!with_files("bench x.npy --epochs 1").out.contains("decode"));
    assert_says(&home.run("bench photos --size 8 --epochs 1 --sweep threads"), &["crop to 8"]);
}

#[test]
fn each_mode_of_bench_takes_photos_to_a_gpu() {
    let arguments = "bench photos --size 8 --batch-size 4 --epochs 1 --device cuda --json";
    let machine = Machine::default();
    let json = Home::new().run_as(machine.command(GPUFEED), arguments).json();
    let passes = json["passes"].as_array().unwrap();
    assert_eq!(passes.len(), 3);
    for pass in passes {
        assert_eq!(pass["rows"], 8);
        assert_eq!(pass["plan"]["columns"][0]["sent_bytes"], 8 * 8 * 3);
        assert!(pass["busy_seconds"]["decode"].as_f64().unwrap() > 0.0);
    }
}

#[test]
fn a_damaged_image_is_named_as_text_and_stops_bench_unless_it_may_be_black() {
    let home = Home::new();
    fs::create_dir(home.0.path().join("photos/\x1b[2J")).unwrap();
    fs::write(home.0.path().join("photos/\x1b[2J/bad.jpg"), "<html>Not found</html>").unwrap();
    let bench = "bench photos --size 8 --epochs 1";
    let [info, stopped, black] =
        ["info photos", bench, &format!("{bench} --on-damaged zeros")].map(|it| home.run(it));
    assert_says(&info, &["1 unreadable", "bad.jpg cannot be decoded"]);
    assert!(stopped.status == 1 && stopped.err.contains("bad.jpg"), "{}", stopped.err);
    assert!(stopped.err.contains("--on-damaged"), "{}", stopped.err);
    assert_says(&black, &["damaged     1 of the images", "bad.jpg: "]);
    for run in [info, stopped, black] {
        assert!(!run.out.contains('\x1b') && !run.err.contains('\x1b'));
    }
}

#[test]
fn tar_shards_have_classes_and_stream() {
    let home = Home::new();
    home.shell(
        "cp photos/cat/1.jpg a.jpg; cp photos/dog/1.jpg b.jpg; cp photos/dog/2.png c.jpg
         echo 7 >a.cls; echo 3 >b.cls; echo 3 >c.cls
         tar cf 0.tar a.cls a.jpg b.cls b.jpg; tar cf 1.tar c.cls c.jpg",
    );
    assert_says(&home.run("info *.tar"), &["jpg: 2 JPEG, 1 PNG", "  3: 2\n", "  7: 1\n"]);
    assert_eq!(home.run("bench *.tar --size 8 --epochs 2 --json").json()["report"]["rows"], 6);
}
