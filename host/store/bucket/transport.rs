//! What lies between object_store and reqwest. Only here can a response's status and headers be seen.

use std::time::Duration;

use futures_util::StreamExt;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
use reqwest::StatusCode;
use reqwest::header::{CONTENT_LENGTH, CONTENT_RANGE, HeaderMap, RANGE, RETRY_AFTER};
use url::Url;

use super::fault::{Rebuff, RequestFault};
use super::options::is_yes;

/// The header of the first request to EC2's metadata service.
const EC2_GREETING: &str = "x-aws-ec2-metadata-token-ttl-seconds";
/// The headers that mark a request to each cloud's metadata service.
const METADATA_HEADERS: [&str; 3] = [EC2_GREETING, "metadata-flavor", "metadata"];
/// Where there is no such service, its address is often silent.
const METADATA_TIMEOUT: Duration = Duration::from_secs(3);
/// An error's code comes early in its body.
const REBUFF_BYTES: usize = 8 << 10;

/// A request's extension, which takes the place of the address that object_store has put together.
#[derive(Clone)]
pub struct ExactAddress(pub Url);

#[derive(Debug)]
pub struct Connector;

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        // It fails if the program has chosen a provider, which then serves us too.
        #[allow(deprecated, reason = "the other provider needs more build tools")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let connect = |options: ClientOptions| {
            ReqwestConnector::default().connect(&options.with_timeout_disabled())
        };
        // A machine with no certificates can still speak plain HTTP.
        let client = connect(options.clone())
            .or_else(|_| connect(options.clone().with_no_system_certificates(true)))?;
        let avoids_ec2 = std::env::var("AWS_EC2_METADATA_DISABLED").is_ok_and(|it| is_yes(&it));
        Ok(HttpClient::new(Transport { client, avoids_ec2 }))
    }
}

#[derive(Debug)]
struct Transport {
    client: HttpClient,
    avoids_ec2: bool,
}

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let outcome =
            match METADATA_HEADERS.iter().any(|&name| request.headers().contains_key(name)) {
                true => within(METADATA_TIMEOUT, self.exchange(request)).await,
                false => self.exchange(request).await,
            };
        outcome.map_err(|fault| HttpError::new(HttpErrorKind::Unknown, fault))
    }
}

pub async fn within<T, E: Into<RequestFault>>(
    limit: Duration,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, RequestFault> {
    tokio::time::timeout(limit, work).await.map_err(|_| RequestFault::Silent)?.map_err(Into::into)
}

impl Transport {
    async fn exchange(&self, mut request: HttpRequest) -> Result<HttpResponse, RequestFault> {
        let greets_ec2 = request.headers().contains_key(EC2_GREETING);
        if greets_ec2 && self.avoids_ec2 {
            return Err(RequestFault::MetadataDisabled);
        }
        if let Some(ExactAddress(url)) = request.extensions_mut().remove() {
            *request.uri_mut() = url
                .as_str()
                .parse()
                .map_err(|_| RequestFault::Other("the address is not valid".into()))?;
        }
        let (uri, range) = (request.uri().clone(), request.headers().get(RANGE).cloned());
        let mut response = self.client.execute(request).await.map_err(|error| {
            let host = uri.authority().and_then(|it| it.as_str().rsplit('@').next());
            RequestFault::of_transport(&error, host.unwrap_or_default().into())
        })?;
        // object_store takes this denial as the sign to try the older protocol.
        if greets_ec2 && response.status() == StatusCode::FORBIDDEN {
            return Ok(response.map(|_| String::new().into()));
        }
        if !response.status().is_success() {
            return Err(RequestFault::Rebuffed(rebuff(response).await));
        }
        if let Some(range) = range {
            make_partial(&mut response, range.to_str().unwrap_or_default())?;
        }
        Ok(response)
    }
}

fn number(headers: &HeaderMap, name: reqwest::header::HeaderName) -> Option<u64> {
    headers.get(name)?.to_str().ok()?.parse().ok()
}

/// Gives the lawful answers to a ranged request the one form that object_store takes.
fn make_partial(response: &mut HttpResponse, range: &str) -> Result<(), RequestFault> {
    if response.status() == StatusCode::PARTIAL_CONTENT {
        // A chunked body has none, and the length is taken from Content-Range anyway.
        response.headers_mut().entry(CONTENT_LENGTH).or_insert(0.into());
        return Ok(());
    }
    let last = range.strip_prefix("bytes=0-").and_then(|last| last.parse::<u64>().ok());
    match number(response.headers(), CONTENT_LENGTH) {
        Some(0) => Err(RequestFault::Rebuffed(Rebuff { status: 416, ..Rebuff::default() })),
        // The whole object was asked for.
        Some(len) if last.is_some_and(|last| len <= last + 1) => {
            let whole = format!("bytes 0-{}/{len}", len - 1).parse().expect("it is ASCII");
            response.headers_mut().insert(CONTENT_RANGE, whole);
            *response.status_mut() = StatusCode::PARTIAL_CONTENT;
            Ok(())
        }
        _ => Err(RequestFault::IgnoresRanges),
    }
}

async fn rebuff(response: HttpResponse) -> Rebuff {
    let (head, body) = response.into_parts();
    let (mut chunks, mut body) = (body.bytes_stream(), Vec::new());
    while body.len() < REBUFF_BYTES
        && let Some(Ok(chunk)) = chunks.next().await
    {
        body.extend_from_slice(&chunk);
    }
    let body = String::from_utf8_lossy(&body);
    let element = |tag: &str| Some(body.split_once(tag)?.1.split_once('<')?.0);
    let code = element("<Code>")
        .filter(|it| it.len() < 64 && it.bytes().all(|it| it.is_ascii_alphabetic()));
    // A region becomes part of a host's name.
    let is_region = |name: &&str| {
        (1..32).contains(&name.len())
            && name.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    let region = head.headers.get("x-amz-bucket-region").and_then(|it| it.to_str().ok());
    // S3 names the region in other refusals too, where it is not the cause.
    let region = region.filter(|_| {
        head.status.is_redirection() || code == Some("IllegalLocationConstraintException")
    });
    Rebuff {
        status: head.status.as_u16(),
        code: code.unwrap_or_default().into(),
        region: region.or_else(|| element("<Region>")).filter(is_region).map(Into::into),
        retry_after: number(&head.headers, RETRY_AFTER).map(Duration::from_secs),
    }
}
