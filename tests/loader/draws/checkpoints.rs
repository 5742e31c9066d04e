use gpufeed::{Checkpoint, Dataset, LoaderBuilder, Shuffle};

use super::{SHUFFLES, epochs, mixed, shuffled, with_column};
use crate::support::pinned::{assert_pinned, summary};
use crate::support::{assert_refused, epoch, on_cpu, rows_of};

fn state(builder: LoaderBuilder) -> String {
    builder.build().unwrap().checkpoint().to_json()
}

fn restore(json: &str, builder: LoaderBuilder) -> gpufeed::Result<()> {
    builder.build().unwrap().restore(&Checkpoint::from_json(json)?)
}

fn labelled() -> Dataset {
    with_column("label", &Vec::from_iter((0..5000).map(|row: i32| (row * 37 % 101).isqrt())))
}

#[test]
fn a_checkpoint_names_other_weights_other_rows_and_other_buckets() {
    let mix = |weights: &[f64], rows| on_cpu(&mixed(&[60, 40], weights, rows), 8);
    let json = state(mix(&[0.7, 0.3], None));
    restore(&json, mix(&[7.0, 3.0], Some(100))).unwrap();
    assert_refused(
        restore(&json, mix(&[0.6, 0.4], None)),
        &["weights [0.7, 0.3]", "has [0.6, 0.4]"],
    );
    assert_refused(restore(&json, mix(&[0.7, 0.3], Some(90))), &["rows=100", "has 90"]);
    let plain = on_cpu(&mixed(&[60, 40], &[1.0, 1.0], None).undrawn(), 8);
    assert_refused(restore(&json, plain.clone()), &["for a mix", "each row once"]);
    assert_refused(restore(&state(plain), mix(&[1.0, 1.0], None)), &["this dataset is a mix"]);

    for kinds in [2, 5000] {
        let mut weights = Vec::from_iter((0..5000).map(|row| f64::from(row % kinds)));
        let json = state(on_cpu(&labelled().sample(&weights, None).unwrap(), 8));
        weights.swap(100, 101);
        let other = on_cpu(&labelled().sample(&weights, None).unwrap(), 8);
        assert_refused(restore(&json, other), &["sample has other weights"]);
    }

    let (plain, by) = (on_cpu(&labelled(), 8), |column| on_cpu(&labelled(), 8).bucket_by(column));
    let json = state(by("label"));
    assert_refused(restore(&json, by("y")), &["with bucket_by \"label\"", "has bucket_by \"y\""]);
    assert_refused(restore(&json, plain.clone()), &["has no bucket_by"]);
    assert_refused(restore(&state(plain), by("y")), &["with no bucket_by"]);
    for rows in ["0", "null", "99999999999"] {
        let damaged = json.replace("\"bucket_rows\":8", &format!("\"bucket_rows\":{rows}"));
        assert_refused(restore(&damaged, by("label")), &["damaged", "bucket_rows"]);
    }
}

#[test]
fn only_what_is_new_makes_a_checkpoint_of_version_2() {
    let version = |builder| {
        serde_json::from_str::<serde_json::Value>(&state(builder)).unwrap()["version"].clone()
    };
    let data = labelled();
    assert_eq!(version(on_cpu(&data.split(0.5, 1).unwrap().0, 8)), 1);
    assert_eq!(version(on_cpu(&data, 8).bucket_by("label")), 2);
    assert_eq!(version(on_cpu(&data.balance("label", None).unwrap(), 8)), 2);
    assert_eq!(version(on_cpu(&data.take([3, 1]).unwrap(), 8)), 2);
}

#[test]
fn a_far_place_is_reached_at_once_and_peek_shows_it() {
    let data = mixed(&[600, 40], &[0.7, 0.3], Some(1 << 50));
    for builder in SHUFFLES.map(|shuffle| shuffled(&data, 64, shuffle).bucket_by("y")) {
        let [mut loader, mut resumed] = [(); 2].map(|()| builder.clone().build().unwrap());
        assert_eq!(loader.len(), 1 << 44);
        loader.skip((1 << 62) + (1 << 43));
        resumed.restore(&loader.checkpoint()).unwrap();
        let peeked = rows_of(&loader.peek().unwrap().unwrap());
        assert_eq!(rows_of(&resumed.next_batch().unwrap().unwrap()), peeked);
    }
}

#[test]
fn drawn_and_bucketed_orders_and_their_checkpoints_never_change() {
    let (data, mut lines) = (labelled(), Vec::new());
    let weights = |kinds| Vec::from_iter((0..5000).map(|row| f64::from(row * 7 % kinds)));
    let mix = mixed(&[4000, 30, 970], &[0.5, 0.2, 0.3], Some(6001));
    let views = [
        ("mix", mix.clone()),
        ("mix, split", mix.split(0.3, 2).unwrap().0),
        ("concat", Dataset::concat([&mix, &mix.undrawn()]).unwrap()),
        ("three weights", data.sample(&weights(3), None).unwrap()),
        ("many weights", data.sample(&weights(4999), Some(777)).unwrap()),
        ("balance", data.balance("label", None).unwrap()),
    ];
    for shuffle in SHUFFLES {
        let builders = views.iter().map(|(name, view)| (*name, shuffled(view, 100, shuffle)));
        let long = with_column("length", &Vec::from_iter((0..70_000).map(|row| row * 31 % 997)));
        let buckets = ("buckets", shuffled(&long, 48, shuffle).bucket_by("length"));
        for (name, builder) in builders.chain([buckets]) {
            let builder =
                if shuffle == Shuffle::Block { builder.lanes(12).block_rows(20) } else { builder };
            let first = summary(&epochs(builder.clone(), 2).concat());
            let mut loader = builder.build().unwrap();
            loader.set_epoch(1 << 40);
            lines.push(format!("{name}, {shuffle}: {first}; {}", summary(&epoch(&mut loader))));
            if shuffle == Shuffle::Full {
                lines.push(loader.checkpoint().to_json());
            }
        }
    }
    assert_pinned("draws", &lines);
}
