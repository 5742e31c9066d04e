//! Seeded properties of our own parsers. `damage` has those of the formats' fixtures.

mod files;
mod limits;
mod names;
mod own;

use fastrand::Rng;

/// Changes one to three bytes, often to a digit or to a value at the end of a range.
fn garbled(random: &mut Rng, bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..random.usize(1..4) {
        let (at, choices) =
            (random.usize(..bytes.len()), [random.u8(..), random.u8(b'0'..=b'9'), 0, 0x7f, 0xff]);
        bytes[at] = random.choice(choices).unwrap();
    }
    bytes
}

/// Runs the cases, of which a twentieth must be accepted and a twentieth refused. A property whose
/// inputs all end in one way has checked little.
#[track_caller]
fn assert_both_come(cases: usize, mut is_accepted: impl FnMut(&mut Rng) -> bool) {
    let accepted = (0..cases).filter(|&seed| is_accepted(&mut Rng::with_seed(seed as u64))).count();
    assert!(accepted.min(cases - accepted) >= cases / 20, "{accepted} of {cases} were accepted");
}

fn some<T>(random: &mut Rng, most: usize, mut make: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    (0..random.usize(..=most)).map(|_| make(random)).collect()
}
