//! What a path with wildcards or braces stands for.

use std::path::Path;

use gpufeed::Dataset;
use tempfile::TempDir;

use crate::fixture;
use crate::support::*;

/// Files of one row each, which holds the file's place in this list.
fn shards(names: &[&str]) -> TempDir {
    let folder = folder();
    for (name, number) in names.iter().zip(0..) {
        std::fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        save(&folder, name, npy("|u1", &[1], &[number]));
    }
    folder
}

fn found(folder: &TempDir, pattern: impl AsRef<Path>) -> gpufeed::Result<Vec<u8>> {
    let data = Dataset::open_columns([("x", folder.path().join(pattern))])?;
    on_cpu(&data, 99).build()?.next_batch()?.unwrap()["x"].to_vec()
}

#[test]
fn a_name_that_exists_is_no_pattern() {
    let folder = shards(&[
        "run[1]/a.npy",
        "run[1]/b[2]/c.npy",
        "run[1]/b2/c.npy",
        "run1/a.npy",
        "run1/z.npy",
        "run2/a.npy",
        "open[/a.npy",
        "why?/a.npy",
        "whys/a.npy",
        "{1,2}/a.npy",
        "1/a.npy",
    ]);
    for (pattern, expected) in [
        ("run[1]/*.npy", &[0][..]),
        ("run[1]/**/*.npy", &[0, 2, 1]),
        ("*/b[2]/*.npy", &[1]),
        ("run[12]/a.npy", &[3, 5]),
        ("run[[]1]/a.npy", &[0]),
        ("open[/*.npy", &[6]),
        ("why?/*.npy", &[7]),
        ("{1,2}/*.npy", &[9]),
        ("run[1]/{a,b2/c}.npy", &[0, 2]),
    ] {
        assert_eq!(found(&folder, pattern).unwrap(), expected, "{pattern}");
    }
    assert_refused(found(&folder, "run[1]/z*.npy"), &["no file matches"]);
    assert_refused(found(&folder, "run[1]/z.npy"), &["No such file"]);
}

#[test]
fn a_megatron_prefix_is_no_pattern() {
    let folder = shards(&["text1"]);
    for ending in ["bin", "idx"] {
        let original = fixture("files/megatron").with_extension(ending);
        std::fs::copy(original, folder.path().join("text[1]").with_extension(ending)).unwrap();
    }
    let rows = |path| Dataset::options().default_pad(2).open(path).unwrap().len();
    assert_eq!(rows(folder.path().join("text[1]")), rows(fixture("files/megatron")));
}

#[test]
fn braces_stand_for_their_members_and_none_may_be_missing() {
    let folder = shards(&["a-008.npy", "a-009.npy", "a-010.npy", "b-9.npy", "b-10.npy"]);
    for (pattern, expected) in [
        ("a-{009..010}.npy", &[1, 2][..]),
        ("a-{010..008}.npy", &[2, 1, 0]),
        ("b-{9..10}.npy", &[3, 4]),
        ("{b,a}-*.npy", &[3, 4, 0, 1, 2]),
        ("{a-0,b-}{10..10}.npy", &[2, 4]),
    ] {
        assert_eq!(found(&folder, pattern).unwrap(), expected, "{pattern}");
    }
    assert_refused(found(&folder, "b-{9..99999999999}.npy"), &["braces", "b-11.npy"]);
    assert_refused(found(&folder, "{a..b}-9.npy"), &["braces take only"]);
}
