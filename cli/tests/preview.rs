//! `gpufeed preview`, as a user runs it.

use std::fs;
use std::process::{Command, Output};

use gpufeed_sim::Machine;
use serde_json::{Value, json};
use tempfile::TempDir;

const GPUFEED: &str = env!("CARGO_BIN_EXE_gpufeed");
const CLASSES: [(&str, [u8; 3]); 2] = [("blue", [0, 40, 200]), ("rosé", [250, 150, 160])];

/// Has `photos`, with 20 plain images of varying size for each class.
fn with_photos() -> TempDir {
    let folder = TempDir::new().unwrap();
    for (class, colour) in CLASSES {
        let class = folder.path().join("photos").join(class);
        fs::create_dir_all(&class).unwrap();
        for number in 0..20 {
            let file = fs::File::create(class.join(format!("{number}.png"))).unwrap();
            let mut encoder = png::Encoder::new(file, 20 + number, 30);
            encoder.set_color(png::ColorType::Rgb);
            let pixels = colour.repeat(30 * (20 + number as usize));
            encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
        }
    }
    folder
}

/// The exit status, standard output and standard error, on a machine with a simulated GPU.
fn run(folder: &TempDir, arguments: &str) -> (i32, String, String) {
    let mut command: Command = Machine::default().command(GPUFEED);
    command.current_dir(folder).arg("preview").args(arguments.split_whitespace());
    let Output { status, stdout, stderr } = command.output().unwrap();
    (status.code().unwrap(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

#[test]
fn photos_are_drawn_with_their_classes_by_default() {
    let folder = with_photos();
    let (status, out, err) = run(&folder, "photos --device cpu --json");
    assert_eq!(status, 0, "{err}");
    let said: Value = serde_json::from_str(&out).unwrap();
    assert_eq!((&said["batch_rows"], &said["recipe"]["name"]), (&json!(32), &json!("train")));

    let file = std::io::Cursor::new(fs::read(folder.path().join("sheet.png")).unwrap());
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut pixels).unwrap().width as usize;
    for tile in 0..32 {
        let (class, colour) = CLASSES[said["rows"][tile].as_u64().unwrap() as usize / 20];
        assert_eq!(said["captions"][tile], json!([class]));
        let [top, left, height, _]: [usize; 4] =
            serde_json::from_value(said["columns"][0]["boxes"][tile].clone()).unwrap();
        assert_eq!((height, &pixels[3 * (top * width + left)..][..3]), (224, &colour[..]));
    }
}

#[test]
fn both_devices_draw_the_same_sheet() {
    let folder = with_photos();
    let [cpu, gpu] = ["cpu", "cuda"].map(|device| {
        let flags = format!("photos --recipe val --size 8 --batch-size 5 --device {device}");
        let (status, out, err) = run(&folder, &format!("{flags} -o {device}.png"));
        assert!(status == 0 && out.contains("undone") && out.contains("recipe val"), "{out}{err}");
        fs::read(folder.path().join(format!("{device}.png"))).unwrap()
    });
    assert!(cpu == gpu);
}

#[test]
fn it_keeps_its_input_and_says_when_there_is_nothing_to_draw() {
    let folder = with_photos();
    let small = "--device cpu --size 8 --batch-size 30";
    let photo = || fs::read(folder.path().join("photos/rosé/7.png")).unwrap();
    let before = photo();
    let (status, _, err) = run(&folder, &format!("photos {small} -o photos/blue/../rosé/7.png"));
    assert!(status == 2 && err.contains("--output") && err.contains("data's own files"), "{err}");
    assert_eq!(photo(), before);

    fs::write(folder.path().join("sheet.png"), "something else").unwrap();
    assert_eq!(run(&folder, &format!("photos {small}")).0, 0);
    let (_, out, err) = run(&folder, &format!("photos {small} -o photos/blue/sheet.png"));
    assert!(out.contains("among the data's images"), "{out}{err}");

    let (status, _, err) = run(&folder, "photos --columns label --device cpu");
    assert!(status == 1 && err.contains("no images") && err.contains("label: int64"), "{err}");
    let (status, _, err) = run(&folder, "");
    assert!(status == 2 && err.contains("DATA"), "{err}");
}
