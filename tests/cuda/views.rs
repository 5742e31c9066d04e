//! Filters, concats and windows on a GPU.

use gpufeed::{Dataset, Shuffle, Transform, Windows};
use gpufeed_sim::Machine;

use crate::consumer::*;
use crate::resident::assert_alike;
use crate::support::*;

const SHUFFLES: [Shuffle; 3] = [Shuffle::None, Shuffle::Full, Shuffle::Block];

#[test]
fn chosen_and_chained_rows_are_those_of_the_cpu_device_also_when_resident() {
    Machine::default().run_anywhere(|| {
        let (files, _folder) = numbered_files(&[30, 20], 5);
        let thirds = files.filter((0..50).map(|row| row % 3 == 0)).unwrap();
        let taken = numbered(40, 5).take([39, 2, 2, 17, 0]).unwrap();
        let data = Dataset::concat([&thirds, &taken, &files]).unwrap().slice(1..).unwrap();
        let expected = (3..50).step_by(3).chain([39, 2, 2, 17, 0]).chain(0..50);
        assert!(epoch(&mut on_gpu(&data, 16).build().unwrap()).into_iter().eq(expected));
        for shuffle in SHUFFLES {
            let builder = on_gpu(&data, 16).shuffle(shuffle).lanes(4).block_rows(7).index("row");
            assert_alike(&builder.world_size(2).rank(1).threads(1), 5);
        }
    });
}

#[test]
fn windows_are_those_of_the_cpu_device_also_when_resident() {
    Machine::default().run_anywhere(|| {
        let (series, _folder) = numbered_files(&[30, 20], 3);
        let columns = [("past", "x", 0..5), ("future", "x", 4..7), ("time", "y", 6..7)];
        let data = series.windows(&Windows::new(columns).stride(2)).unwrap();
        let batch = on_gpu(&data, 32).build().unwrap().next_batch().unwrap().unwrap();
        let firsts = (0..24).step_by(2).chain((30..44).step_by(2));
        let future = Vec::from_iter(firsts.flat_map(|first| x_values(first + 4..first + 7, 3)));
        assert_eq!(batch["future"].to_vec::<u32>().unwrap(), future);
        for shuffle in SHUFFLES {
            let builder = on_gpu(&data, 4).shuffle(shuffle).lanes(2).block_rows(5).threads(1);
            assert_alike(&builder.transform("past", [Transform::normalize(3.0, 7.0)]), 7);
        }
    });
}
