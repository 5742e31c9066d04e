//! Addresses and storage options. Only these three files of pure functions are compiled in, and no
//! client, so nothing here can open a connection.
#![no_main]
#![allow(dead_code)]

#[path = "../../host/store/finding/address.rs"]
mod address;
#[path = "../../host/store/bucket/location.rs"]
mod location;
#[path = "../../host/store/bucket/options.rs"]
mod options;

use std::path::Path;

use location::Location;
use options::StorageOptions;
use url::Url;

/// Where those files look for each other.
mod store {
    pub mod finding {
        pub(crate) use crate::address;
    }
}

/// Stands in for gpufeed's error, whose constructors are private.
#[derive(Debug)]
struct Error(String);

type Result<T> = std::result::Result<T, Error>;

impl Error {
    fn file(path: &Path, problem: impl Into<String>) -> Self {
        Self(format!("{}: {}", path.display(), problem.into()))
    }

    fn setting(name: &str, problem: impl Into<String>) -> Self {
        Self::file(name.as_ref(), problem)
    }
}

const SECRET: &str = "SECRET";

fn check_address(text: &str) {
    let Ok(location) = Location::parse(text) else { return };
    let Some(exact) = &location.exact else {
        assert_eq!(
            location.beside(&location.key).trim_end_matches('/'),
            text.trim_end_matches('/')
        );
        return assert!(!location.read_key().is_ok_and(|key| key.as_ref().contains("//")));
    };
    // What the client would send as a credential or a query is never shown. But in `https://me:?a@b`,
    // what it takes for a query is more likely the end of a password and a host.
    let url = Url::parse(text).unwrap();
    let hidden = [Some(url.username()), url.password(), url.query().filter(|it| !it.contains('@'))];
    if text.matches(SECRET).count() == 1 && hidden.iter().flatten().any(|it| it.contains(SECRET)) {
        let is_elsewhere = url.path().contains(SECRET) || url.as_str().matches(SECRET).count() > 1;
        assert!(is_elsewhere || !location.shown.contains(SECRET), "{}", location.shown);
    }
    assert_eq!((exact.username(), exact.password(), exact.host()), ("", None, url.host()));
    assert_eq!(Location::parse(&location.beside("a/b c")).unwrap().key, "a/b c");
}

fn check_option(text: &str) {
    let given = StorageOptions::from([("timeout".to_owned(), text.to_owned())]);
    if let Ok(timeout) = options::timeout(&given) {
        assert!((1..=86_400_000).contains(&timeout.as_millis()));
    }
    options::is_for_buckets(text);
    if text.contains(SECRET) {
        for message in [format!("bad {}.", text.trim()), format!("bad \"{}\"", text.trim())] {
            assert!(!options::scrubbed(&message, &given).contains(SECRET));
        }
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    check_address(text);
    check_option(text);
});
