//! An address, taken apart.

use std::path::Path;

use object_store::path::Path as Key;
use percent_encoding::percent_decode_str;
use url::Url;

use crate::store::finding::address::redacted;
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Provider {
    Amazon,
    Google,
    Azure,
    Web,
}

/// It may hold secrets, so it has no `Debug`.
pub struct Location {
    pub provider: Provider,
    /// The address without its secrets.
    pub shown: String,
    /// The scheme with the bucket, or with the user, password and host. Each has one client.
    pub root: String,
    /// What follows the root and its slash. That of a web address is decoded, and has no query.
    pub key: String,
    /// A web address as it is requested. A signature covers its exact spelling.
    pub exact: Option<Url>,
}

impl Location {
    pub fn parse(address: &str) -> Result<Self> {
        let shown = redacted(address);
        let refuse = |problem: &str| Err(Error::file(Path::new(&shown), problem));
        let (scheme, rest) = address.split_once("://").unwrap_or_default();
        let provider = match scheme.to_ascii_lowercase().as_str() {
            "s3" | "s3a" => Provider::Amazon,
            "gs" | "gcs" => Provider::Google,
            "az" | "abfs" | "abfss" => Provider::Azure,
            "http" | "https" => Provider::Web,
            _ => {
                return refuse(
                    "is no address that can be read; begin it with s3://, gs://, az://, http:// or https://",
                );
            }
        };
        if provider == Provider::Web {
            let mut url = match Url::parse(address) {
                Ok(url) => url,
                Err(cause) => {
                    return refuse(&format!(
                        "is no valid address ({cause}); check its spelling, and percent-encode any password"
                    ));
                }
            };
            let root = url[..url::Position::BeforePath].to_owned();
            let key = percent_decode_str(&url.path()[1..]).decode_utf8_lossy().into_owned();
            let _ = (url.set_username(""), url.set_password(None));
            url.set_fragment(None);
            return Ok(Self { provider, shown, root, key, exact: Some(url) });
        }
        if shown != address {
            return refuse(
                "has credentials in its address; give them in `storage_options`, or use the signed https:// address",
            );
        }
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        if bucket.is_empty()
            || !bucket.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.@$".contains(&it))
        {
            return refuse(&format!(
                "names no bucket; write it as {scheme}://bucket/key, with no pattern in the bucket's name"
            ));
        }
        Ok(Self {
            provider,
            shown,
            root: format!("{scheme}://{bucket}"),
            key: key.into(),
            exact: None,
        })
    }

    pub fn path(&self) -> &Path {
        Path::new(&self.shown)
    }

    pub fn bucket(&self) -> &str {
        self.root.split_once("://").map_or("", |parts| parts.1)
    }

    /// Whether it ends as only a folder's address can.
    pub fn is_folder(&self) -> bool {
        (self.key.is_empty() || self.key.ends_with('/'))
            && self.exact.as_ref().is_none_or(|url| url.query().is_none())
    }

    /// A key in this bucket, as object_store takes it.
    pub fn checked(&self, key: &str) -> Result<Key> {
        Key::parse(key).ok().filter(|_| !key.starts_with('/')).ok_or_else(|| {
            Error::file(self.path(), "has a doubled slash, a part that is . or .., or a control character, and such keys cannot be read; correct the address, or rename the object")
        })
    }

    /// The key for reading it. The transport puts a web address in place of any key.
    pub fn read_key(&self) -> Result<Key> {
        if self.exact.is_some() { Ok(Key::default()) } else { self.checked(&self.key) }
    }

    /// The address of another key under the same root, with any user and password.
    pub fn beside(&self, key: &str) -> String {
        let Some(mut url) = self.exact.clone() else { return format!("{}/{key}", self.root) };
        url.path_segments_mut().expect("a web address has a path").clear().extend(key.split('/'));
        format!("{}{}", self.root, url.path())
    }
}
