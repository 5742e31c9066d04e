//! The ways in which a request fails.

use std::error::Error as StdError;
use std::io::ErrorKind;
use std::time::Duration;

use object_store::client::{HttpError, HttpErrorKind};

/// What is kept of a response that is no success. The rest of its body may quote credentials.
#[derive(Clone, Debug, Default)]
pub struct Rebuff {
    pub status: u16,
    /// The store's code for the error, such as NoSuchKey. It is empty if there is none.
    pub code: String,
    /// Where S3 says that the bucket is.
    pub region: Option<String>,
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum RequestFault {
    #[error("the server answered {}{}{}", .0.status, if .0.code.is_empty() { "" } else { " " }, .0.code)]
    Rebuffed(Rebuff),
    #[error("the server was silent")]
    Silent,
    #[error("the connection was cut")]
    Cut,
    #[error("the host {0} is unknown")]
    UnknownHost(String),
    #[error("cannot connect to {host}: {cause}")]
    Unreachable { host: String, cause: String },
    #[error("the server ignores requests for a range of bytes")]
    IgnoresRanges,
    #[error("the object has changed")]
    Changed,
    #[error("AWS_EC2_METADATA_DISABLED is set")]
    MetadataDisabled,
    /// It arose while credentials were fetched.
    #[error("{0}")]
    Credentials(Box<RequestFault>),
    #[error("{0}")]
    OddKey(String),
    /// A library's own words, which must be scrubbed.
    #[error("{0}")]
    Other(String),
}

/// What a request is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Find,
    List,
    Read,
    Write,
}

fn causes<'a>(
    error: &'a (dyn StdError + 'static),
) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

/// Returns the text of the innermost cause, because the outer errors of a chain quote the address.
fn innermost(error: &(dyn StdError + 'static)) -> String {
    causes(error).last().map(ToString::to_string).unwrap_or_default()
}

impl From<object_store::Error> for RequestFault {
    fn from(error: object_store::Error) -> Self {
        if let object_store::Error::InvalidPath { source } = &error {
            return Self::OddKey(source.to_string());
        }
        let own = causes(&error).find_map(|cause| cause.downcast_ref::<Self>()).cloned();
        // The transport has turned all other errors into our own, so this one arose in a body.
        own.unwrap_or_else(|| match causes(&error).any(|cause| cause.is::<HttpError>()) {
            true => Self::Cut,
            false => Self::Other(innermost(&error)),
        })
    }
}

impl RequestFault {
    /// Finds the fault of a request that got no response.
    pub fn of_transport(error: &HttpError, host: String) -> Self {
        let inner = causes(error).find_map(|cause| cause.downcast_ref::<reqwest::Error>());
        let mut kinds =
            causes(error).filter_map(|it| Some(it.downcast_ref::<std::io::Error>()?.kind()));
        let is_cut =
            kinds.any(|it| matches!(it, ErrorKind::ConnectionReset | ErrorKind::UnexpectedEof));
        match error.kind() {
            _ if inner.is_some_and(reqwest::Error::is_dns) => Self::UnknownHost(host),
            _ if inner.is_some_and(reqwest::Error::is_redirect) => {
                Self::Other("it redirects in a circle, or from https:// to http://".into())
            }
            HttpErrorKind::Timeout => Self::Silent,
            HttpErrorKind::Connect if !is_cut => {
                Self::Unreachable { host, cause: innermost(error) }
            }
            HttpErrorKind::InvalidRequest => Self::Other(innermost(error)),
            _ => Self::Cut,
        }
    }

    pub fn status(&self) -> Option<u16> {
        if let Self::Rebuffed(rebuff) = self { Some(rebuff.status) } else { None }
    }

    pub fn is_missing_bucket(&self) -> bool {
        matches!(self, Self::Rebuffed(it) if ["NoSuchBucket", "ContainerNotFound"].contains(&&*it.code))
    }
}
