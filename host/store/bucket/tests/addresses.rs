//! Seeded properties of the parsers of addresses and options. Nothing here makes a request.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::super::location::Location;
use super::super::options::{StorageOptions, scrubbed, timeout};
use crate::store::finding::address::redacted;
use crate::store::finding::signatures::Signatures;

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(300)
    })]

    #[test]
    fn a_bucket_and_a_key_come_back_as_they_were_typed(
        root in "(s3a?|S3|gs|gcs|az|abfss?)://[a-z][a-z0-9._-]{0,9}",
        key in "[a-c/ é?#%:@*{}]{0,12}",
    ) {
        let address = format!("{root}/{key}");
        let location = Location::parse(&address).unwrap();
        prop_assert_eq!((&location.root, &location.key, &location.shown), (&root, &key, &address));
        prop_assert_eq!(location.beside(&key), address);
    }

    #[test]
    fn a_web_address_is_named_without_its_secrets_and_requested_with_them(
        scheme in "https?://",
        user in "(SECRET@|[a-z]{1,3}:[a-z0-9:@%]{0,3}SECRET[a-z:@]{0,3}@)?",
        host in "(host\\.test|\\[::1\\])(:81)?",
        key in "[a-c@:][a-c/@:]{0,8}",
        query in "(\\?[a-z=&/@?:]{0,4}SECRET)?",
    ) {
        let typed = format!("{scheme}{user}{host}/{key}{query}");
        let (location, shown) = (Location::parse(&typed).unwrap(), format!("{scheme}{host}/{key}"));
        prop_assert_eq!((&location.shown, &location.key), (&shown, &key));
        prop_assert_eq!(location.exact.unwrap().to_string(), format!("{shown}{query}"));
        let signatures = Signatures::default();
        prop_assert_eq!(signatures.admit(&typed), shown.clone());
        prop_assert_eq!(signatures.signed(&shown), typed);
    }

    #[test]
    fn a_password_is_hidden_however_the_address_is_mistyped(
        start in "(https|s3)://[/\\\\\t]{0,3}me:[a-z/?#]{0,3}",
        end in "[a-z/?#@]{0,3}@host\\.test/a",
    ) {
        let shown = redacted(&format!("{start}SECRET{end}"));
        prop_assert!(!shown.contains("SECRET"), "{}", shown);
    }

    #[test]
    fn a_timeout_is_taken_within_its_limits_and_never_shown(
        count in prop_oneof![0..3_u64, 86_399..86_402_u64, 86_399_999..86_400_002_u64],
        (unit, milliseconds) in prop::sample::select(&[("", 1000), ("s", 1000), (" ms", 1)][..]),
        secret in "[a-z\" ]{0,3}SECRET[a-z\" ]{0,3}",
    ) {
        let given = |value: String| StorageOptions::from([("timeout".to_owned(), value)]);
        let expected = Some(count * milliseconds).filter(|it| (1..=86_400_000).contains(it));
        let found = timeout(&given(format!("{count}{unit}"))).ok();
        prop_assert_eq!(found, expected.map(Duration::from_millis));
        let refusal = timeout(&given(secret.clone())).unwrap_err().to_string();
        let message = refusal + &scrubbed(&format!("no {secret}"), &given(secret));
        prop_assert!(!message.contains("SECRET"), "{}", message);
    }
}
