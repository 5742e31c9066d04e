//! The shape of host/: imports go down the rows, no files import each other in a circle, and each
//! type's name has one meaning.

#[path = "layout/sources.rs"]
mod sources;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

use sources::{Import, Sources};

/// Each folder imports only from the rows below its own.
const ROWS: &[&[&str]] = &[
    &["lib"],
    &["writer", "preview", "doctor"],
    &["pipeline"],
    &["supply"],
    &["plan"],
    &["device"],
    &["transform"],
    &["dataset"],
    &["source"],
    &["store"],
    &["order", "nvidia", "picture"],
    // These may import each other, as far as that makes no circle.
    &["system", "schema", "error", "text"],
];

/// The loader's report and the doctor's are both public, so neither can be renamed.
const DEFINED_TWICE: &str = "Report";

/// The top folder of a file, or the stem of a file that lies in none.
fn folder(file: &str) -> &str {
    file.split(['/', '.']).next().unwrap()
}

/// The imports that go up or sideways, and the folders that have no row.
fn misdirected(sources: &Sources) -> Vec<String> {
    let row = |file: &str| ROWS.iter().position(|row| row.contains(&folder(file)));
    let is_wrong = |import: &&Import| {
        let rows = row(&import.from).zip(row(&import.to));
        folder(&import.from) != folder(&import.to)
            && rows.is_some_and(|(from, to)| to <= from && to != ROWS.len() - 1)
    };
    let homeless = sources.files.iter().filter(|file| row(file).is_none());
    let homeless = homeless.map(|file| format!("{file} is in no row"));
    homeless.chain(sources.imports.iter().filter(is_wrong).map(Import::to_string)).collect()
}

/// The shortest circle through each file that is on one, as the imports that make it.
fn circles(sources: &Sources) -> Vec<String> {
    let mut circles = BTreeSet::new();
    for start in &sources.files {
        let (mut seen, mut ways) = (BTreeSet::new(), VecDeque::from([Vec::<&Import>::new()]));
        while let Some(mut way) = ways.pop_front() {
            let end = way.last().map_or(start, |import| &import.to);
            if end == start && !way.is_empty() {
                // A circle is listed once, whichever of its files it was found from.
                let first = (0..way.len()).min_by_key(|&at| &way[at].from).unwrap();
                way.rotate_left(first);
                circles.insert(Vec::from_iter(way.iter().map(ToString::to_string)).join(";\n    "));
                break;
            }
            let onward = sources.imports.iter().filter(|import| import.from == *end);
            let onward = onward.filter(|import| seen.insert(&import.to));
            ways.extend(onward.map(|import| [&way[..], &[import]].concat()));
        }
    }
    circles.into_iter().collect()
}

/// The names of types that have several definitions, with the files of those.
fn namesakes(sources: &Sources) -> Vec<String> {
    let mut files = BTreeMap::<&str, Vec<&str>>::new();
    for ((_, name), file) in &sources.types {
        files.entry(name).or_default().push(file);
    }
    files.retain(|&name, files| files.len() > if name == DEFINED_TWICE { 2 } else { 1 });
    files.iter().map(|(name, files)| format!("{name} is defined in {}", files.join(", "))).collect()
}

fn host() -> Sources {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("host");
    let pattern = format!("{}/**/*.rs", glob::Pattern::escape(root.to_str().unwrap()));
    let file = |path: &Path| {
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap();
        (name.to_owned(), std::fs::read_to_string(path).unwrap())
    };
    let sources = Sources::parse(glob::glob(&pattern).unwrap().map(|path| file(&path.unwrap())));
    assert!(sources.imports.len() > 500 && sources.types.len() > 100, "host/ was not understood");
    sources
}

#[track_caller]
fn assert_none(offences: &[String], cure: &str) {
    assert!(offences.is_empty(), "{cure}:\n  {}", offences.join("\n  "));
}

#[test]
fn folders_import_only_from_the_rows_below() {
    assert_none(&misdirected(&host()), "move the definition down, or its user up");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_none(&circles(&host()), "move what these files share to a file of its own");
}

#[test]
fn each_type_name_is_defined_once() {
    assert_none(&namesakes(&host()), "give all but one a more specific name");
}

/// A small crate that keeps the rules, with these files added or replaced.
fn made_up(changed: &[(&str, &str)]) -> Sources {
    let sound = [
        ("lib.rs", "mod error; mod nvidia; mod order; mod pipeline; pub use pipeline::Loader;"),
        ("error.rs", "pub struct Error;"),
        ("nvidia/mod.rs", "pub struct Version;"),
        ("order/mod.rs", "mod lanes; mod steps; pub use lanes::Lanes; pub use steps::*;"),
        ("order/lanes.rs", "use super::Step; pub struct Lanes(Step);"),
        ("order/steps.rs", "use crate::error::Error; pub struct Step;"),
        ("pipeline/mod.rs", "mod open; pub use open::{Loader, open};"),
        ("pipeline/open.rs", "use crate::order::Lanes; pub struct Loader; pub fn open() {}"),
    ];
    let files = BTreeMap::from_iter(sound.into_iter().chain(changed.iter().copied()));
    Sources::parse(files.into_iter().map(|(name, text)| (name.into(), text.into())))
}

#[test]
fn the_checker_passes_what_keeps_the_rules() {
    let harmless = r#"
        /// See [`crate::Loader`].
        pub(crate) struct Version(&'static str);
        fn name() -> String { struct Error; format!("crate::Loader") }
        impl Iterator for Version { type Item = (); }
        impl IntoIterator for &Version { type Item = (); #[cfg(test)] fn f(_: crate::Loader) {} }
        #[cfg(test)] mod tests { use crate::Loader; struct Lanes; }
        #[cfg(all(test, feature = "cuda"))] use crate::Loader;
        #[cfg(test)] mod checks;
    "#;
    let checks = ("nvidia/checks.rs", "use crate::Loader; struct Lanes;");
    for sources in [made_up(&[]), made_up(&[("nvidia/mod.rs", harmless), checks])] {
        let offences = [misdirected(&sources), circles(&sources), namesakes(&sources)].concat();
        assert_none(&offences, "the checker is wrong");
    }
}

#[test]
fn the_checker_finds_imports_that_go_up_or_sideways() {
    for (text, defined_in) in [
        ("use crate::Loader;", "pipeline/open.rs"),
        ("use crate::{error::Error, pipeline::{open as start}};", "pipeline/open.rs"),
        ("fn f() { super::Loader::new(); }", "pipeline/open.rs"),
        ("fn f() { use crate::pipeline::Loader; }", "pipeline/open.rs"),
        ("fn f() { assert!(matches!(x, crate::Loader { .. })); }", "pipeline/open.rs"),
        ("use crate::pipeline; fn f() { pipeline::open(); }", "pipeline/open.rs"),
        ("mod inner { impl super::super::Loader {} }", "pipeline/open.rs"),
        ("#[cfg(not(test))] type Own = Vec<crate::Loader>;", "pipeline/open.rs"),
        ("use crate::order::Step;", "order/steps.rs"),
        ("use crate::order::*;", "order/mod.rs"),
    ] {
        let found = misdirected(&made_up(&[("nvidia/mod.rs", text)]));
        let is_named =
            |line: &String| line.starts_with("nvidia/mod.rs") && line.ends_with(defined_in);
        assert!(found.len() == 1 && is_named(&found[0]), "{text} gives {found:?}");
    }
    assert_eq!(misdirected(&made_up(&[("misc.rs", "")])), ["misc.rs is in no row"]);
}

#[test]
fn the_checker_finds_circles() {
    let steps = ("order/steps.rs", "pub struct Step(Option<Box<super::Lanes>>);");
    assert_eq!(
        circles(&made_up(&[steps])),
        ["order/lanes.rs imports super::Step from order/steps.rs;\n    \
          order/steps.rs imports super::Lanes from order/lanes.rs"]
    );
    let parent = ("order/mod.rs", "mod lanes; mod steps; pub use lanes::Lanes; pub struct Key;");
    let lanes = ("order/lanes.rs", "use super::steps; pub struct Lanes(steps::Step);");
    let found = circles(&made_up(&[parent, lanes, ("order/steps.rs", "use super::Key;")]));
    assert!(found.len() == 1 && found[0].lines().count() == 3, "{found:?}");
}

#[test]
fn the_checker_finds_a_name_with_two_meanings() {
    for text in [
        "enum Step {}",
        "trait Step {}",
        "type Step = u8;",
        "mod inner { struct Step; }",
        "macro_rules! steps { () => { pub enum Step {} }; }",
    ] {
        let found = namesakes(&made_up(&[("nvidia/mod.rs", text)]));
        assert_eq!(found, ["Step is defined in nvidia/mod.rs, order/steps.rs"], "{text}");
    }
    let reports =
        ["error.rs", "nvidia/mod.rs", "order/lanes.rs"].map(|file| (file, "struct Report;"));
    assert_eq!([2, 3].map(|count| namesakes(&made_up(&reports[..count])).len()), [0, 1]);
}
