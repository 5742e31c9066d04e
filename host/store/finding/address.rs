//! Addresses such as s3://bucket/key, as far as they are known without a client.

pub const BUCKET_SCHEMES: [&str; 7] = ["s3", "s3a", "gs", "gcs", "az", "abfs", "abfss"];
pub const WEB_SCHEMES: [&str; 2] = ["http", "https"];

pub fn is_among(schemes: &[&str], scheme: &str) -> bool {
    schemes.iter().any(|known| known.eq_ignore_ascii_case(scheme))
}

pub(super) fn is_web(address: &str) -> bool {
    address.split_once("://").is_some_and(|(scheme, _)| is_among(&WEB_SCHEMES, scheme))
}

/// An address as it may be shown: without its user, password and query. Other text is unchanged.
pub fn redacted(address: &str) -> String {
    let is_scheme = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let Some((scheme, rest)) = address.split_once("://").filter(|parts| is_scheme(parts.0)) else {
        return address.to_owned();
    };
    let is_bucket = is_among(&BUCKET_SCHEMES, scheme);
    // A client passes over more slashes than two, so a password may follow them.
    let is_passed = |c| (is_bucket || is_web(address)) && "/\\\t\n\r".contains(c);
    let start = rest.len() - rest.trim_start_matches(is_passed).len();
    let rest = match user_end(&rest[start..], is_bucket).map(|end| start + end) {
        // Azure writes container@account.
        Some(end) if scheme.starts_with(['a', 'A']) && !rest[..end].contains(':') => rest,
        Some(end) => &rest[end + 1..],
        None => rest,
    };
    // A question mark may be part of a bucket's key or of a pattern, unless a signature follows it.
    let is_signed = |&start: &usize| {
        let query = rest[start..].to_ascii_lowercase();
        ["sig=", "signature="].iter().any(|name| query.contains(name))
    };
    let end = if is_bucket { rest.find('?').filter(is_signed) } else { rest.find(['?', '#']) };
    format!("{scheme}://{}", &rest[..end.unwrap_or(rest.len())])
}

/// Where the @ after a user and password is. A pasted password may have slashes that nobody escaped.
fn user_end(rest: &str, is_bucket: bool) -> Option<usize> {
    let host_end =
        |from: usize| rest[from..].find(['/', '?', '#']).map_or(rest.len(), |it| from + it);
    let first = &rest[..host_end(0)];
    let after_colon = first.rsplit(['@', ']']).next()?.split_once(':').map(|parts| parts.1);
    let is_cut = after_colon.is_some_and(|port| is_bucket || port.parse::<u16>().is_err());
    let later = rest[first.len()..].find('@').filter(|_| is_cut);
    rest[..later.map_or(first.len(), |at| host_end(first.len() + at))].rfind('@')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_shown_without_its_secrets() {
        for (typed, shown) in [
            ("https://me:secret@host:8/a@b.npy?sig=secret#c", "https://host:8/a@b.npy"),
            ("https://me:se/cr@et@host/a.npy", "https://host/a.npy"),
            ("https://secret@host?secret", "https://host"),
            ("http://[::1]:80/a@b", "http://[::1]:80/a@b"),
            ("s3://key:12/secret@bucket/a.npy", "s3://bucket/a.npy"),
            ("s3://bucket/a:b@c?#%.npy", "s3://bucket/a:b@c?#%.npy"),
            ("s3://bucket/a?X-Amz-Signature=secret", "s3://bucket/a"),
            (
                "abfs://box@me.dfs.core.windows.net/a?sv=1&sig=secret",
                "abfs://box@me.dfs.core.windows.net/a",
            ),
            ("ftp://me:secret@host/a", "ftp://host/a"),
            ("data/a://b@c?d", "data/a://b@c?d"),
        ] {
            assert_eq!(redacted(typed), shown);
        }
    }
}
