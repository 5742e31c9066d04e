//! The formats that gpufeed itself writes.

use std::fs;

use serde_json::{Value, json};

use super::{assert_both_come, garbled};
use crate::fixture;
use crate::support::folder;
use crate::trials::{checkpoints, indexes};

#[test]
fn a_false_index_under_a_right_checksum_gives_no_panic_and_no_wrong_record() {
    let folder = folder();
    let paths = indexes::lay_out(folder.path());
    let sound = Vec::from_iter(paths.iter().map(|path| fs::read(path).unwrap()));
    assert_both_come(300, |random| {
        let index = random.choice(&sound).unwrap();
        indexes::read_under(folder.path(), &paths, &garbled(random, index)) == 2
    });
}

#[test]
fn an_index_that_no_shard_could_have_is_built_again() {
    let folder = folder();
    let paths = indexes::lay_out(folder.path());
    // This is the index of the gzipped tar, whose last number is its plain length.
    let path = paths.iter().find(|path| path.to_str().unwrap().contains("-399-")).unwrap();
    let sound = fs::read(path).unwrap();
    let endless = [&sound[..sound.len() - 8], &[0xff; 8]].concat();
    let at = sound.windows(5).position(|window| window == b"\"jpg\"").unwrap();
    let repeated = [&sound[..at], b"\"cls\"", &sound[at + 5..]].concat();
    for index in [endless, repeated] {
        assert_eq!(indexes::read_under(folder.path(), &paths, &index), 2);
        assert_eq!(fs::read(path).unwrap(), sound);
    }
}

#[test]
fn a_checkpoint_with_any_settings_is_refused_or_finishes_its_epoch() {
    let folder = folder();
    let mut views = checkpoints::views(folder.path()).unwrap();
    let read = |name| fs::read(fixture(&format!("../checkpoints-2/{name}.json"))).ok();
    let sound = Vec::from_iter(views.iter().filter_map(|view| read(view.name)));
    let numbers = [0, 1, 2, 7, 11, 60, 1 << 32, 1 << 63, u64::MAX].map(Value::from);
    assert_both_come(400, |random| {
        let bytes = random.choice(&sound).unwrap();
        let mut state: Value = serde_json::from_slice(bytes).unwrap();
        for key in ["epoch", "position", "seed", "lanes", "block_rows", "bucket_rows"] {
            if random.u8(..4) == 0 {
                state[key] = random.choice(&numbers).unwrap().clone();
            }
        }
        if random.u8(..3) == 0 {
            state["shuffle"] = json!(random.choice(["none", "full", "block", "chunk", "auto"]));
        }
        checkpoints::resume(&mut views, &String::from_utf8_lossy(&garbled(random, bytes)));
        checkpoints::resume(&mut views, &state.to_string()).is_some()
    });
}
