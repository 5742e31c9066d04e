//! Parquet on a GPU.

use gpufeed::{Dataset, Shuffle};
use gpufeed_sim::Machine;

use crate::consumer::*;
use crate::resident::assert_alike;
use crate::support::parquet::numbered_shards;
use crate::support::*;

#[test]
fn parquet_gives_the_rows_of_the_cpu_device_also_when_resident() {
    Machine::default().run_anywhere(|| {
        let folder = folder();
        let data = Dataset::open(numbered_shards(&folder, 120)).unwrap();
        let shuffled = on_gpu(&data, 16).shuffle(Shuffle::Chunk);
        assert_eq!(sorted(epoch(&mut shuffled.clone().build().unwrap())), Vec::from_iter(0..120));
        assert_alike(&shuffled.world_size(2).rank(1).threads(1), 9);
    });
}
