use gpufeed::{DType, Transform};
use gpufeed_sim::{Machine, fail_call, record};

use crate::consumer::*;
use crate::support::*;

/// Builds a loader and reads an epoch, trying again after each error. Returns the errors.
fn persevere() -> Vec<String> {
    fn retry<T>(errors: &mut Vec<String>, mut attempt: impl FnMut() -> gpufeed::Result<T>) -> T {
        attempt().unwrap_or_else(|error| {
            errors.push(error.to_string());
            attempt().unwrap()
        })
    }
    let mut errors = Vec::new();
    let builder = on_gpu(&numbered(24, 1), 4)
        .threads(1)
        .prefetch(2)
        .transform("x", [Transform::cast(DType::F64)]);
    let mut loader = retry(&mut errors, || builder.clone().build());
    let mut seen = Vec::new();
    while let Some(batch) = retry(&mut errors, || loader.next_batch()) {
        let (x, y) =
            retry(&mut errors, || Ok((batch["x"].to_vec::<f64>()?, batch["y"].to_vec::<u64>()?)));
        assert!(x.iter().zip(&y).all(|(&x, &row)| x == f64::from(value(row, 0))));
        seen.extend(y);
    }
    assert_eq!(seen, Vec::from_iter(0..24));
    errors
}

#[test]
fn each_driver_call_may_fail_without_a_hang_or_a_wrong_batch() {
    Machine::default().run(|| {
        assert!(persevere().is_empty());
        let mut reported = 0;
        for call in 0..record().calls.values().sum() {
            fail_call(call, 999);
            let errors = persevere();
            let failed = record().failed_call.unwrap_or_default();
            // A failure while cleaning up, or while prefetching what is never asked for, has nobody to tell.
            errors
                .iter()
                .for_each(|error| assert_says(error, &[failed.trim_end_matches("_v2"), "999"]));
            reported += errors.len();
            fail_call(u64::MAX, 999);
        }
        assert!(reported > 200, "{reported}");
    });
}
