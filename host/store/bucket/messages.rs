//! What users are told of a request that has failed.

use std::io::ErrorKind;

use super::fault::{Purpose, Rebuff, RequestFault};
use super::location::{Location, Provider};
use super::options::{StorageOptions, scrubbed};
use crate::Error;

impl RequestFault {
    /// The error for a request that is given up after so many tries.
    pub fn error(
        &self,
        location: &Location,
        purpose: Purpose,
        tries: u32,
        options: &StorageOptions,
    ) -> Error {
        let (path, provider) = (location.path(), location.provider);
        let mut cause = match self {
            Self::OddKey(_) | Self::Rebuffed(_) | Self::UnknownHost(_) => self.to_string(),
            Self::Unreachable { host, cause } => {
                format!("cannot connect to {host}: {}", scrubbed(cause, options))
            }
            _ => scrubbed(&self.to_string(), options),
        };
        if tries > 1 {
            cause += &format!(", at the last of {tries} tries");
        }
        let io = |kind, problem: String| Error::advised(path, kind, problem);
        let endpoint = if provider == Provider::Web { "the address" } else { "the endpoint" };
        let changed =
            "since it was opened; open the dataset again, and write new data under new names";
        let is_web_listing = provider == Provider::Web && purpose == Purpose::List;
        match (self, self.status().unwrap_or(0)) {
            (Self::Other(_), _) | (_, 300..=400 | 402..=407 | 501) if is_web_listing => {
                Error::file(
                    path,
                    format!(
                        "this server does not list its files ({cause}); give the address of each file"
                    ),
                )
            }
            _ if self.is_missing_bucket() => no_such_bucket(location, &cause),
            (_, 404)
                if matches!(purpose, Purpose::List | Purpose::Write)
                    && provider != Provider::Web =>
            {
                no_such_bucket(location, &cause)
            }
            (_, 404 | 410) if purpose == Purpose::Read => {
                io(ErrorKind::NotFound, format!("has been deleted {changed}"))
            }
            (Self::Changed, _) | (_, 412 | 416) => {
                // Some stores answer 412 for an object that is gone.
                Error::file(path, format!("has changed or been deleted {changed}"))
            }
            (Self::Rebuffed(rebuff), status)
                if matches!(status, 401 | 403) || is_about_keys(&rebuff.code) =>
            {
                let advice = denial_advice(provider, purpose, &rebuff.code);
                io(ErrorKind::PermissionDenied, format!("access is denied ({cause}); {advice}"))
            }
            (Self::Rebuffed(Rebuff { region: Some(region), .. }), 301 | 307 | 400) => io(
                ErrorKind::Other,
                format!(
                    "{cause}, and says that the bucket is in {region}; give that region, and its endpoint or none"
                ),
            ),
            (_, 429 | 503) => io(
                ErrorKind::Other,
                format!("{cause}; read with fewer processes at once, or try again later"),
            ),
            (_, 500..) => io(
                ErrorKind::Other,
                format!("{cause}; check the state of the store, and try again later"),
            ),
            (Self::Rebuffed(_), _) => {
                io(ErrorKind::Other, format!("{cause}; check {endpoint}, and any region"))
            }
            (Self::Silent, _) => io(
                ErrorKind::TimedOut,
                format!(
                    "{cause}; check {endpoint} and the network, or raise \"timeout\" in `storage_options`"
                ),
            ),
            (Self::Cut, _) => io(
                ErrorKind::ConnectionReset,
                format!("{cause}; check {endpoint}, the network and any proxy"),
            ),
            (Self::Unreachable { .. }, _) if cause.contains("certificate") => io(
                ErrorKind::Other,
                format!(
                    "{cause}; install the system's CA certificates, or name the server's authority in SSL_CERT_FILE"
                ),
            ),
            (Self::UnknownHost(_) | Self::Unreachable { .. }, _) => io(
                ErrorKind::ConnectionRefused,
                format!("{cause}; check {endpoint}, and that this machine can reach it"),
            ),
            (Self::IgnoresRanges, _) => Error::file(
                path,
                format!(
                    "{cause}, so it cannot be read in place; download the file, or use a server that takes ranges"
                ),
            ),
            (Self::Credentials(_) | Self::MetadataDisabled, _) => io(
                ErrorKind::PermissionDenied,
                format!(
                    "found no credentials, and could fetch none ({cause}); {}",
                    credential_advice(provider)
                ),
            ),
            (Self::OddKey(_), _) => Error::file(
                path,
                format!(
                    "has a key that cannot be read ({cause}); rename that object, or give a narrower address"
                ),
            ),
            (Self::Other(_), _) => Error::file(
                path,
                format!("the server's answer cannot be used ({cause}); check {endpoint}"),
            ),
        }
    }
}

/// Whether an error's code is about credentials. S3 answers these with 400, and not with 403.
fn is_about_keys(code: &str) -> bool {
    ["ExpiredToken", "InvalidToken", "TokenRefreshRequired"].contains(&code)
}

fn denial_advice(provider: Provider, purpose: Purpose, code: &str) -> &'static str {
    match (code, purpose) {
        _ if provider == Provider::Web => {
            "check the user and password, or that a signed address is whole and has not expired"
        }
        ("RequestTimeTooSkewed", _) => "set this machine's clock",
        ("InvalidObjectState", _) => "restore the object from the archive",
        _ if is_about_keys(code) => "renew the credentials, and open the dataset again",
        ("InvalidAccessKeyId" | "SignatureDoesNotMatch" | "AuthenticationFailed", _) => {
            "check the credentials in `storage_options` or the environment, and that they are for this endpoint"
        }
        (_, Purpose::List) => {
            "use credentials that may list the bucket, or give the address of each object"
        }
        (_, Purpose::Write) => "use credentials that may write there",
        _ => {
            "check the address, and give credentials that may read it in `storage_options` or the environment"
        }
    }
}

fn credential_advice(provider: Provider) -> String {
    let ways = match provider {
        Provider::Amazon => {
            "~/.aws is not read, so set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (`aws configure export-credentials --format env` prints them), or give \"key\" and \"secret\""
        }
        Provider::Google => {
            "set GOOGLE_APPLICATION_CREDENTIALS, run `gcloud auth application-default login`, or give \"token\""
        }
        Provider::Azure | Provider::Web => {
            "set AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN, or give \"account_key\" or \"sas_token\""
        }
    };
    format!("{ways} in `storage_options`; for a public bucket, set \"anon\" to true there")
}

fn no_such_bucket(location: &Location, cause: &str) -> Error {
    let bucket = location.bucket();
    let problem =
        format!("there is no bucket {bucket:?} ({cause}); check its name, and the endpoint");
    Error::advised(location.path(), ErrorKind::NotFound, problem)
}
