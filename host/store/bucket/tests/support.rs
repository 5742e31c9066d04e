use std::io::ErrorKind;
use std::ops::Range;
use std::sync::{Arc, mpsc};

use bytes::Bytes;

use crate::store::bucket::client::BucketClient;
use crate::store::bucket::ranges::ObjectInfo;
use crate::store::requests::remote::{InFlight, Traffic};
use crate::{Error, Result};

pub const TAG: &str = "ETag: \"one\"\r\n";

pub fn object() -> Vec<u8> {
    (0..1000u32).map(|at| (at % 251) as u8).collect()
}

pub fn client(options: &[(&str, &str)]) -> BucketClient {
    BucketClient::new(options.iter().map(|&(name, value)| (name.into(), value.into())).collect())
}

pub fn s3(endpoint: &str) -> BucketClient {
    client(&[
        ("endpoint_url", endpoint),
        ("key", "hush-key"),
        ("secret", "hush-secret"),
        ("token", "hush-token"),
    ])
}

pub fn ask(
    client: &BucketClient,
    info: &ObjectInfo,
    bytes: Range<usize>,
    traffic: &Arc<Traffic>,
) -> (InFlight, mpsc::Receiver<Result<Bytes>>) {
    let (sender, outcome) = mpsc::channel();
    let done = Box::new(move |arrived| drop(sender.send(arrived)));
    (client.blob(info).remote().unwrap().request(bytes, traffic, done), outcome)
}

/// Finds an object, which is the first request, and reads some of it.
pub fn read(
    client: &BucketClient,
    address: &str,
    bytes: Range<usize>,
) -> (Result<Bytes>, Arc<Traffic>) {
    let (info, traffic) = (client.stat(address).unwrap().unwrap(), Arc::default());
    let (_request, outcome) = ask(client, &info, bytes, &traffic);
    (outcome.recv().unwrap(), traffic)
}

/// Checks an error's words, and that it has none of the secrets, which all begin with "hush".
#[track_caller]
pub fn says(error: Error, words: &[&str]) -> Option<ErrorKind> {
    let text = error.to_string();
    assert!(words.iter().all(|word| text.contains(word)), "{text}");
    assert!(!format!("{text} {error:?}").contains("hush"), "{error:?}");
    assert!(!text.contains("working directory") && !text.contains("its folders"), "{text}");
    if let Error::Io { cause, .. } = error { Some(cause.kind()) } else { None }
}
