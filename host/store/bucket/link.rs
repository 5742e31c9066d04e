//! The client of one bucket or host.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as AmazonKey};
use object_store::azure::{AzureConfigKey as AzureKey, MicrosoftAzure, MicrosoftAzureBuilder};
use object_store::gcp::{
    GoogleCloudStorage, GoogleCloudStorageBuilder, GoogleConfigKey as GoogleKey,
};
use object_store::http::{HttpBuilder, HttpStore};
use object_store::list::PaginatedListStore;
use object_store::{
    ClientConfigKey, ClientOptions, HeaderMap, HeaderValue, ObjectStore, RetryConfig,
};
use percent_encoding::percent_decode_str;
use url::Url;

use super::fault::RequestFault;
use super::location::{Location, Provider};
use super::options::{StorageOptions, StoreSettings, bad_option, is_for_buckets, is_yes, scrubbed};
use super::transport::Connector;
use crate::Result;
use crate::store::finding::address::redacted;

enum ProviderClient {
    Amazon(AmazonS3),
    Google(GoogleCloudStorage),
    Azure(MicrosoftAzure),
    Web(HttpStore),
}

pub struct StoreLink {
    client: ProviderClient,
    is_anonymous: bool,
    /// The region that S3 has named, in place of the one in the settings.
    pub region: Option<String>,
    /// Once the endpoint has answered, it is known to be right.
    pub has_answered: AtomicBool,
    /// Why an opening found no credentials. It tries an address in several ways, and each would wait again.
    pub lacks_credentials: OnceLock<RequestFault>,
}

/// Sets up any of object_store's builders, which share these methods but no trait.
macro_rules! configured {
    ($builder:ty, $client:expr, $settings:expr) => {{
        let builder = <$builder>::new().with_client_options($client).with_http_connector(Connector);
        let builder = builder.with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() });
        $settings.0.iter().fold(builder, |builder, (key, value)| builder.with_config(*key, value))
    }};
}

impl StoreLink {
    pub fn new(
        location: &Location,
        options: &StorageOptions,
        region: Option<&str>,
    ) -> Result<Arc<Self>> {
        let (bucket, mut is_anonymous) = (location.bucket(), false);
        let client = match location.provider {
            Provider::Amazon => {
                let mut settings = StoreSettings::new(options)?;
                settings.0.extend(region.map(|region| (AmazonKey::Region, region.into())));
                is_anonymous = settings.get(AmazonKey::SkipSignature).is_some_and(is_yes);
                let endpoint =
                    settings.get(AmazonKey::S3Endpoint).or(settings.get(AmazonKey::Endpoint));
                let builder = configured!(AmazonS3Builder, client_options(endpoint)?, settings);
                builder.with_bucket_name(bucket).build().map(ProviderClient::Amazon)
            }
            Provider::Google => {
                let settings = StoreSettings::new(options)?;
                is_anonymous = settings.get(GoogleKey::SkipSignature).is_some_and(is_yes);
                let client = client_options(settings.get(GoogleKey::BaseUrl))?;
                let mut builder = configured!(GoogleCloudStorageBuilder, client, settings);
                if is_anonymous {
                    // Without a token the builder would read gcloud's file, which may be of a kind that
                    // object_store refuses.
                    builder = builder.with_bearer_token("unused");
                }
                builder.with_bucket_name(bucket).build().map(ProviderClient::Google)
            }
            Provider::Azure => {
                let settings = StoreSettings::new(options)?;
                is_anonymous = settings.get(AzureKey::SkipSignature).is_some_and(is_yes);
                let client = client_options(settings.get(AzureKey::Endpoint))?;
                let is_emulated = settings.get(AzureKey::UseEmulator).is_some_and(is_yes);
                if settings.get(AzureKey::AccountName).is_none()
                    && !bucket.contains('@')
                    && !is_emulated
                {
                    let shown = &location.shown;
                    return Err(bad_option(format!(
                        "{shown} needs an account; give \"account_name\", or set AZURE_STORAGE_ACCOUNT_NAME"
                    )));
                }
                let builder = configured!(MicrosoftAzureBuilder, client, settings);
                builder.with_url(&location.root).build().map(ProviderClient::Azure)
            }
            Provider::Web => {
                let mut options = options.clone();
                options.retain(|name, _| !is_for_buckets(name));
                let (settings, origin) =
                    (StoreSettings::<ClientConfigKey>::new(&options)?, redacted(&location.root));
                let client =
                    client_options(Some(&origin))?.with_default_headers(login(&location.root));
                configured!(HttpBuilder, client, settings)
                    .with_url(origin)
                    .build()
                    .map(ProviderClient::Web)
            }
        };
        let client = client.map_err(|error| {
            let cause = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
            let (shown, cause) = (&location.shown, scrubbed(&cause, options));
            bad_option(format!("no client can be made for {shown} ({cause}); correct the options, or the store's variables"))
        })?;
        Ok(Arc::new(Self {
            client,
            is_anonymous,
            region: region.map(Into::into),
            has_answered: false.into(),
            lacks_credentials: OnceLock::new(),
        }))
    }

    pub fn store(&self) -> &dyn ObjectStore {
        match &self.client {
            ProviderClient::Amazon(store) => store,
            ProviderClient::Google(store) => store,
            ProviderClient::Azure(store) => store,
            ProviderClient::Web(store) => store,
        }
    }

    /// Returns the store's way of listing a page at a time, which a web server lacks.
    pub fn pages(&self) -> Option<&dyn PaginatedListStore> {
        match &self.client {
            ProviderClient::Amazon(store) => Some(store),
            ProviderClient::Google(store) => Some(store),
            ProviderClient::Azure(store) => Some(store),
            ProviderClient::Web(_) => None,
        }
    }

    /// Has the store fetch credentials unless it holds fresh ones, so that a failure is known to be about them.
    pub async fn sign_in(&self) -> object_store::Result<()> {
        match &self.client {
            _ if self.is_anonymous => Ok(()),
            ProviderClient::Amazon(store) => store.credentials().get_credential().await.map(drop),
            ProviderClient::Google(store) => store.credentials().get_credential().await.map(drop),
            ProviderClient::Azure(store) => store.credentials().get_credential().await.map(drop),
            ProviderClient::Web(_) => Ok(()),
        }
    }
}

/// The pool keeps any number of idle connections, and each request in flight has one of its own.
fn client_options(endpoint: Option<&str>) -> Result<ClientOptions> {
    let agent = HeaderValue::from_static(concat!("gpufeed/", env!("CARGO_PKG_VERSION")));
    let options = ClientOptions::new().with_user_agent(agent);
    let Some(endpoint) = endpoint else { return Ok(options) };
    let url = Url::parse(endpoint).ok().filter(|url| {
        matches!(url.scheme(), "http" | "https")
            && !url.authority().contains('@')
            && url.query().is_none()
    });
    let url = url.ok_or_else(|| {
        bad_option("the endpoint must be like https://host or http://host:9000, with no user, password or query")
    })?;
    Ok(options.with_allow_http(url.scheme() == "http"))
}

/// The header for an address's user and password. reqwest drops it at a redirect to another host.
fn login(root: &str) -> HeaderMap {
    let url = Url::parse(root).ok().filter(|url| url.authority().contains('@'));
    HeaderMap::from_iter(url.map(|url| {
        let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let pair = BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&pair)));
        let mut value = HeaderValue::try_from(format!("Basic {pair}")).expect("it is ASCII");
        value.set_sensitive(true);
        (reqwest::header::AUTHORIZATION, value)
    }))
}
