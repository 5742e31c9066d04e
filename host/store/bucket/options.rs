//! A store's settings, from `storage_options` and from the usual variables.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::Duration;

use object_store::ClientConfigKey;
use object_store::aws::AmazonS3ConfigKey as AmazonKey;
use object_store::azure::AzureConfigKey as AzureKey;
use object_store::gcp::GoogleConfigKey as GoogleKey;

use crate::{Error, Result};

pub type StorageOptions = BTreeMap<String, String>;

const TIMEOUT: Duration = Duration::from_secs(10);

pub fn bad_option(problem: impl Into<String>) -> Error {
    Error::setting("storage_options", problem)
}

/// How long a server may be silent at the first try.
pub fn timeout(options: &StorageOptions) -> Result<Duration> {
    let Some(text) = options.get("timeout") else { return Ok(TIMEOUT) };
    let (number, unit) = match text.strip_suffix("ms") {
        Some(number) => (number, 1e-3),
        None => (text.trim_end_matches('s'), 1.0),
    };
    let seconds = number.trim().parse::<f64>().ok().map(|number| number * unit);
    let seconds = seconds.filter(|seconds| (1e-3..=86400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or_else(|| {
        bad_option("\"timeout\" must be a number of seconds from 0.001 to 86400, such as 30")
    })
}

/// Whether a value means true, by the same rule as object_store's.
pub fn is_yes(value: &str) -> bool {
    ["1", "true", "on", "yes", "y"].iter().any(|yes| yes.eq_ignore_ascii_case(value))
}

/// One store's names for its settings.
pub trait StoreKey: FromStr + PartialEq + Copy + 'static {
    /// What the names of its variables begin with.
    const VARIABLES: &[&str];
    /// The keys that most people need, for the message about a wrong one.
    const USUAL: &str;
    /// Keys that only work together. If the options have one of a group, its variables are ignored.
    const GROUPS: &[&[Self]];

    /// object_store's name for a key of fsspec's, or of the store's own tools.
    fn renamed<'a>(name: &'a str, _value: &str) -> &'a str {
        name
    }

    fn named(name: &str, value: &str) -> Option<Self> {
        Self::renamed(&name.to_ascii_lowercase(), value).parse().ok()
    }
}

impl StoreKey for AmazonKey {
    const VARIABLES: &[&str] = &["AWS_"];
    const USUAL: &str = "key, secret, token, endpoint_url, region, anon and timeout (profiles in ~/.aws are not read)";
    const GROUPS: &[&[Self]] = &[
        &[Self::AccessKeyId, Self::SecretAccessKey, Self::Token, Self::WebIdentityTokenFile],
        &[Self::Endpoint, Self::S3Endpoint],
        &[Self::Region, Self::DefaultRegion],
    ];

    fn renamed<'a>(name: &'a str, _: &str) -> &'a str {
        match name {
            "key" => "access_key_id",
            "secret" => "secret_access_key",
            "anon" => "skip_signature",
            "region_name" => "region",
            "requester_pays" => "request_payer",
            name => name,
        }
    }
}

impl StoreKey for GoogleKey {
    const VARIABLES: &[&str] = &["GOOGLE_"];
    const USUAL: &str =
        "token, service_account, service_account_key, endpoint_url, anon and timeout";
    const GROUPS: &[&[Self]] = &[&[
        Self::ServiceAccount,
        Self::ServiceAccountKey,
        Self::ApplicationCredentials,
        Self::BearerToken,
    ]];

    fn renamed<'a>(name: &'a str, value: &str) -> &'a str {
        match name {
            "token" if value.ends_with(".json") => "application_credentials",
            "token" if value.starts_with('{') => "service_account_key",
            "token" if value == "anon" => "skip_signature",
            "token" => "bearer_token",
            "anon" => "skip_signature",
            "endpoint" | "endpoint_url" => "base_url",
            name => name,
        }
    }
}

impl StoreKey for AzureKey {
    const VARIABLES: &[&str] = &["AZURE_", "IDENTITY_ENDPOINT"];
    const USUAL: &str = "account_name, account_key, sas_token, endpoint_url, anon and timeout";
    const GROUPS: &[&[Self]] = &[&[
        Self::AccessKey,
        Self::SasKey,
        Self::Token,
        Self::ClientSecret,
        Self::FederatedTokenFile,
    ]];

    fn renamed<'a>(name: &'a str, _: &str) -> &'a str {
        match name {
            "azure_storage_account" => "account_name",
            "azure_storage_key" | "key" => "account_key",
            "anon" => "skip_signature",
            "endpoint_url" => "endpoint",
            name => name,
        }
    }
}

impl StoreKey for ClientConfigKey {
    const VARIABLES: &[&str] = &[];
    const USUAL: &str = "timeout, proxy_url and user_agent";
    const GROUPS: &[&[Self]] = &[];
}

/// Whether a key is for buckets. One list of addresses may have those and web servers.
pub fn is_for_buckets(name: &str) -> bool {
    ClientConfigKey::named(name, "").is_none()
        && (AmazonKey::named(name, "").is_some()
            || GoogleKey::named(name, "").is_some()
            || AzureKey::named(name, "").is_some())
}

/// A store's settings. If a key comes twice, the later value wins.
pub struct StoreSettings<K>(pub Vec<(K, String)>);

impl<K: StoreKey> StoreSettings<K> {
    pub fn new(options: &StorageOptions) -> Result<Self> {
        let mut given = Vec::new();
        for (name, value) in options.iter().filter(|(name, _)| *name != "timeout") {
            let key = K::named(name, value).ok_or_else(|| {
                bad_option(format!(
                    "{name:?} is no option of this store; the usual ones are {}",
                    K::USUAL
                ))
            })?;
            // gcsfs asks for unsigned requests with this token.
            let is_anonymous = name == "token" && value == "anon";
            given.push((key, if is_anonymous { "true" } else { value.trim() }.to_owned()));
        }
        let is_overruled = |key: &K| {
            let mut groups = K::GROUPS.iter().filter(|group| group.contains(key));
            groups.any(|group| given.iter().any(|(given, _)| group.contains(given)))
        };
        let found = variables(K::VARIABLES);
        let found = found.filter_map(|(name, value)| Some((K::named(&name, &value)?, value)));
        let mut all = Vec::from_iter(found.filter(|(key, _)| !is_overruled(key)));
        all.extend(given);
        Ok(Self(all))
    }

    pub fn get(&self, key: K) -> Option<&str> {
        self.0.iter().rfind(|(own, _)| *own == key).map(|(_, value)| value.as_str())
    }
}

fn variables(prefixes: &[&str]) -> impl Iterator<Item = (String, String)> {
    let all = std::env::vars_os().filter_map(|(name, value)| {
        Some((name.into_string().ok()?, value.to_str()?.trim().to_owned()))
    });
    all.filter(|(name, value)| !value.is_empty() && prefixes.iter().any(|it| name.starts_with(it)))
}

/// A library's message, with the name of each setting in place of its value, and nothing else in quotes.
pub fn scrubbed(message: &str, options: &StorageOptions) -> String {
    let given = options.iter().map(|(name, value)| (name.clone(), value.trim().to_owned()));
    let mut values = Vec::from_iter(given.chain(variables(&["AWS_", "AZURE_", "GOOGLE_"])));
    values.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
    let mut message = message.to_owned();
    for (name, value) in values {
        let named = format!("the value of {name}");
        message = message.replace(&format!("\"{value}\""), &named);
        // A shorter value could turn up by chance within an ordinary word.
        if value.len() >= 6 {
            message = message.replace(&value, &named);
        }
    }
    Vec::from_iter(message.split('"').step_by(2)).join("\"...\"")
}
