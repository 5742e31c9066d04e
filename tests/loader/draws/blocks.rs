use gpufeed::{Dataset, Io, Shuffle, SupplyKind};

use super::{counts, epochs, parts, ranks, shuffled, with_column};
use crate::support::{epoch, numbered_files};

#[test]
fn a_mix_is_read_in_blocks_and_each_byte_about_once_over_all_ranks() {
    let (all, _folder) = numbered_files(&[9000, 7000], 256);
    let data = Dataset::mix(&parts(&all, &[12_000, 4000]), Some(&[0.75, 0.25]), None).unwrap();
    let builder = shuffled(&data, 50, Shuffle::Block).lanes(8).block_rows(60).io(Io::Read);
    let plain = shuffled(&all, 50, Shuffle::Block).lanes(8).block_rows(60).io(Io::Read);
    let builder = builder.prefetch(2).memory_limit(6 << 20);
    let plain = plain.prefetch(2).memory_limit(6 << 20);
    let read = |builder| {
        let (mut rows, mut bytes, mut window) = (Vec::new(), 0, 0);
        for mut loader in ranks(builder, 4) {
            let plan = loader.plan();
            assert_eq!((plan.columns[0].supply, plan.read_factor), (SupplyKind::Window, 1));
            window += plan.window_bytes;
            rows.extend((0..6).flat_map(|_| epoch(&mut loader)));
            bytes += loader.report().bytes_read;
        }
        assert_eq!(counts(&rows, 16_000), [6; 16_000]);
        (bytes as f64, window as f64)
    };
    let ((bytes, window), (plain_bytes, plain_window)) = (read(&builder), read(&plain));
    assert!((0.9..1.15).contains(&(bytes / plain_bytes)), "{bytes} and {plain_bytes}");
    assert!(window <= 1.05 * plain_window);
}

#[test]
fn narrow_rows_that_a_window_puts_in_turn_are_those_that_lie_in_place() {
    let (all, _folder) = numbered_files(&[60_000], 1);
    let data = Dataset::mix(&parts(&all, &[40_000, 20_000]), Some(&[0.4, 0.6]), None).unwrap();
    let builder = shuffled(&data, 1000, Shuffle::Block).lanes(4).block_rows(300);
    let windowed = builder.clone().io(Io::Read);
    assert_eq!(windowed.plan().unwrap().columns[0].supply, SupplyKind::Window);
    assert_eq!(builder.plan().unwrap().columns[0].supply, SupplyKind::InPlace);
    assert!(epochs(windowed, 2) == epochs(builder, 2));
}

#[test]
fn classes_come_in_blocks_if_their_rows_are_neighbours_and_otherwise_the_plan_says_why_not() {
    let plan = |class: fn(i32) -> i32| {
        let data = with_column("label", &Vec::from_iter((0..1000).map(class)));
        shuffled(&data.balance("label", None).unwrap(), 10, Shuffle::Block).plan().unwrap()
    };
    let (sorted, scattered) = (plan(|row| row / 300), plan(|row| row % 3));
    assert_eq!((sorted.shuffle, scattered.shuffle), (Shuffle::Block, Shuffle::Full));
    assert!(!sorted.reasons[0].contains("singly"));
    assert!(
        scattered.reasons[0]
            .contains("singly, because rows of one weight or class are not neighbours")
    );
}
