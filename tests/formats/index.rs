use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use crate::numbered::*;
use crate::support::*;
use crate::{fixture, options};

/// Each file in the index folder, with its inode, which a rebuilt index would not keep.
fn indexes(folder: &TempDir) -> Vec<(PathBuf, u64)> {
    let entries = fs::read_dir(folder.path().join("index")).unwrap().map(Result::unwrap);
    let mut all: Vec<_> =
        entries.map(|entry| (entry.path(), entry.metadata().unwrap().ino())).collect();
    all.sort();
    all
}

fn rows(folder: &TempDir, path: &Path) -> Vec<u64> {
    let data = options(folder).schema(numbered_schema(2)).open(path).unwrap();
    epoch(&mut on_cpu(&data, 500).build().unwrap())
}

fn set_time(path: &Path) {
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000);
    File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
}

#[test]
fn an_index_of_version_1_is_used_as_it_is() {
    let folder = folder();
    fs::create_dir(folder.path().join("index")).unwrap();
    for entry in fs::read_dir(fixture("index-1/index")).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), folder.path().join("index").join(entry.file_name())).unwrap();
    }
    let shard =
        save(&folder, "shard.tfrecord", fs::read(fixture("index-1/shard.tfrecord")).unwrap());
    set_time(&shard);
    let before = indexes(&folder);
    let data = options(&folder).open(shard).unwrap();
    let batch = on_cpu(&data, 10).build().unwrap().next_batch().unwrap().unwrap();
    assert_eq!(batch["late"].as_slice::<f32>().unwrap(), [0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0]);
    assert_eq!((before.len(), &before), (1, &indexes(&folder)));
}

#[test]
fn an_index_is_built_once_and_again_for_a_changed_file() {
    let folder = folder();
    let path = save(&folder, "r", numbered_records(200..3200, 2));
    set_time(&path);
    assert_eq!(rows(&folder, &path), Vec::from_iter(200..3200));
    let first = indexes(&folder);
    assert_eq!((rows(&folder, &path).len(), &indexes(&folder)), (3000, &first));
    // The same size, and even the same time.
    set_time(&save(&folder, "r", numbered_records(300..3300, 2)));
    assert_eq!(rows(&folder, &path), Vec::from_iter(300..3300));
    assert_eq!(indexes(&folder).len(), 2);
}

#[test]
fn a_damaged_index_is_built_again() {
    let folder = folder();
    let path = save(&folder, "r", numbered_records(0..20, 2));
    rows(&folder, &path);
    let index = indexes(&folder).remove(0).0;
    let whole = fs::read(&index).unwrap();
    for at in (0..whole.len()).step_by(7) {
        let flipped = [&whole[..at], &[whole[at] ^ 0x10], &whole[at + 1..]].concat();
        for bytes in [&whole[..at], &flipped] {
            fs::write(&index, bytes).unwrap();
            assert_eq!(options(&folder).open(&path).unwrap().len(), 20);
            assert_eq!(fs::read(&index).unwrap(), whole);
        }
    }
}

#[test]
fn an_index_that_is_cut_does_not_reach_an_open_dataset() {
    let folder = folder();
    let path = save(&folder, "r", numbered_records(0..5000, 2));
    let open = || options(&folder).schema(numbered_schema(2)).open(&path).unwrap();
    let (built, loaded) = (open(), open());
    fs::write(indexes(&folder).remove(0).0, "").unwrap();
    for data in [built, loaded] {
        assert_eq!(epoch(&mut on_cpu(&data, 500).build().unwrap()), Vec::from_iter(0..5000));
    }
}

#[test]
fn ranks_that_start_together_leave_one_index_for_each_shard() {
    let folder = folder();
    for shard in 0..6 {
        save(&folder, &format!("r-{shard}"), numbered_records(shard * 500..(shard + 1) * 500, 2));
    }
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                assert_eq!(rows(&folder, &folder.path().join("r-*")), Vec::from_iter(0..3000))
            });
        }
    });
    assert_eq!(indexes(&folder).len(), 6);
}

#[test]
fn a_rank_waits_for_the_one_that_is_indexing_and_can_be_stopped() {
    let folder = folder();
    let bytes = numbered_records(0..20, 2);
    let (path, reports) = (save(&folder, "r", &bytes), Arc::new(Mutex::new(Vec::new())));
    let log = Arc::clone(&reports);
    let report = move |done, total| {
        log.lock().unwrap().push((done, total));
        true
    };
    options(&folder).progress(report).open(&path).unwrap();
    assert_eq!(reports.lock().unwrap().last(), Some(&(bytes.len() as u64, bytes.len() as u64)));

    let index = indexes(&folder).remove(0).0;
    fs::remove_file(&index).unwrap();
    let lock = File::create(index.with_added_extension("lock")).unwrap();
    lock.lock().unwrap();
    assert_refused(options(&folder).progress(|_, _| false).open(&path), &["stopped"]);
    // A lock goes with its process, though its file stays.
    drop(lock);
    assert_eq!((rows(&folder, &path).len(), indexes(&folder).len()), (20, 1));
}

#[test]
fn an_index_folder_that_cannot_be_made_is_named() {
    let folder = folder();
    let path = save(&folder, "r", numbered_records(0..2, 2));
    save(&folder, "index", "a file");
    assert_refused(options(&folder).open(path), &["/index: cannot keep", "index_folder"]);
}
