//! Patterns, and the names of Hive's folders.

use std::collections::HashSet;

use fastrand::Rng;
use gpufeed::DType;
use gpufeed::internal::expand;

use super::{assert_both_come, some};
use crate::support::folder;
use crate::trials::{partitions, patterns, write};

#[test]
fn a_pattern_finds_what_is_there() {
    let folder = folder();
    let root = patterns::lay_out(folder.path());
    assert_both_come(3000, |random| {
        // Any piece may come, but wildcards and folders, which match most often, come more.
        let piece = |it: &mut Rng| it.clone().choice([it.u8(..), it.u8(..), 5, 18]).unwrap();
        patterns::finds_what_is_there(&root, &some(random, 5, piece)) > 0
    });
}

#[test]
fn braces_give_their_members_in_order_unless_one_is_missing() {
    let folder = folder();
    let name = |word: &str, number: u32, width: usize| format!("{word}-{number:0width$}");
    for (word, width) in [("a", 1), ("a", 3), ("b", 1), ("b", 3)] {
        (0..12).for_each(|number| drop(write(folder.path(), &name(word, number, width), "")));
    }
    assert_both_come(200, |random| {
        let words = Vec::from_iter((0..3).map(|_| random.choice(["a", "b"]).unwrap()));
        let (first, last, width) = (random.u32(..14), random.u32(..14), 1 + 2 * random.usize(..2));
        let numbers = Vec::from_iter((first..=last).chain((last..=first).rev()));
        let numbers = &numbers[..=first.abs_diff(last) as usize];
        let names = words.iter().flat_map(|word| numbers.iter().map(|&it| name(word, it, width)));
        let expected = Vec::from_iter(names.map(|name| folder.path().join(name)));
        let pattern = format!("{{{}}}-{{{first:0width$}..{last:0width$}}}", words.join(","));
        let found = expand(&folder.path().join(&pattern)).ok();
        assert_eq!(found, (first.max(last) < 12).then_some(expected), "{pattern}");
        found.is_some()
    });
}

#[test]
fn the_values_in_the_names_of_folders_are_kept() {
    let pieces =
        ["0", "1", "9007199254740993", "-", "+", ".", "e3", "%41", "A", "%", "é", "=", "*"];
    let (folder, mut random, mut types) = (folder(), Rng::with_seed(1), HashSet::new());
    for case in 0..160 {
        let mut value = || match case % 4 {
            0 => random.i64(..).to_string(),
            1 => (f64::from(random.i16(..)) / 8.0).to_string(),
            2 => {
                let year = random.choice([0, 1900, 1969, 2000, 2024, 9999]).unwrap();
                format!("{year:04}-{:02}-{:02}", random.u8(1..4), random.u8(27..31))
            }
            _ => some(&mut random, 3, |it| it.choice(pieces).unwrap()).concat(),
        };
        let values = [value(), value(), value()];
        types.insert(partitions::values_are_kept(folder.path(), values.iter().map(|it| &**it)));
    }
    assert_eq!(types, [None, Some(DType::I32), Some(DType::I64), Some(DType::F64)].into());
}
