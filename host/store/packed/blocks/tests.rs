use super::*;
use crate::store::packed::data::Unpacker;

const BLOCKS: u64 = 100;

/// Each block is its own number. It counts those that are decoded, and its decoders.
struct Numbered(PackedId, Arc<[AtomicU64; 2]>);

struct Counting(u64, Arc<[AtomicU64; 2]>);

impl PackedData for Numbered {
    fn id(&self) -> PackedId {
        self.0
    }

    fn blocks(&self) -> u64 {
        BLOCKS
    }

    fn decoder_bytes(&self) -> usize {
        1000
    }

    fn unpacker(&self, _: &Arc<Depot>) -> Result<Box<dyn Unpacker>> {
        self.1[1].fetch_add(1, Relaxed);
        Ok(Box::new(Counting(0, Arc::clone(&self.1))))
    }
}

impl Unpacker for Counting {
    fn next(&mut self) -> Result<Unpacked> {
        self.1[0].fetch_add(1, Relaxed);
        self.0 += 1;
        let values = vec![self.0 as u8 - 1; UNPACKED_BYTES].into();
        Ok(Unpacked { values, ends: Vec::new(), is_last: self.0 == BLOCKS })
    }
}

/// The blocks that are decoded and the decoders that are made for these requests.
fn cost(kept: u64, reach: u64, sharers: u64, numbers: impl IntoIterator<Item = u64>) -> [u64; 2] {
    let [block_bytes, reach_bytes] = [kept, reach].map(|blocks| blocks * UNPACKED_BYTES as u64);
    let room = CacheRoom {
        block_bytes,
        decoder_bytes: 1 << 20,
        reach_rows: 0,
        reach_bytes,
        sharers,
        finishes_short: true,
    };
    let (cache, depot) = (BlockCache::new(room), Depot::new(0, Arc::default()));
    let data = Numbered(PackedId::unique(), Arc::default());
    for number in numbers {
        let block = cache.get(&data, number, &depot).unwrap();
        assert_eq!(block.values.first().copied(), (number < BLOCKS).then_some(number as u8));
        assert!(cache.kept.read().bytes as u64 <= block_bytes);
    }
    data.1.each_ref().map(|count| count.load(Relaxed))
}

#[test]
fn reading_forwards_decodes_each_block_once_with_none_kept() {
    assert_eq!(cost(0, 0, 1, (0..BLOCKS).flat_map(|number| [number; 3])), [BLOCKS, 1]);
}

#[test]
fn moving_about_within_the_reach_decodes_each_block_once() {
    let backwards_in_tens = (0..BLOCKS).map(|number| number / 10 * 10 + 9 - number % 10);
    assert_eq!(cost(12, 10, 1, backwards_in_tens), [BLOCKS, 1]);
}

#[test]
fn two_readers_of_one_stretch_keep_a_decoder_each() {
    let in_turn = (0..50).flat_map(|number| [number, 50 + number]);
    assert_eq!(cost(4, 2, 2, in_turn), [150, 2]);
}

#[test]
fn a_reader_that_leaps_forwards_makes_no_more_decoders_than_there_can_be_readers() {
    assert_eq!(cost(4, 2, 2, (0..BLOCKS).step_by(10))[1], 2);
}

#[test]
fn any_order_gives_the_right_blocks() {
    let mut random = fastrand::Rng::with_seed(0);
    let [decoded, _] = cost(5, 3, 2, (0..200).map(|_| random.u64(..BLOCKS + 2)));
    assert!(decoded > BLOCKS);
}

#[test]
fn a_stretch_that_is_well_within_the_reach_is_finished_at_its_first_use() {
    assert_eq!([cost(200, 200, 1, [7]), cost(200, 190, 1, [7])], [[BLOCKS, 1], [8, 1]]);
}

#[test]
fn a_decoder_that_was_left_makes_room_before_an_older_one_does() {
    let decoder_bytes = 5 * UNPACKED_BYTES as u64 / 2;
    let cache = BlockCache::new(CacheRoom { decoder_bytes, ..CacheRoom::default() });
    let depot = Depot::new(0, Arc::default());
    let [pausing, left, new] = [(); 3].map(|()| Numbered(PackedId::unique(), Arc::default()));
    cache.get(&pausing, 0, &depot).unwrap();
    let since = cache.now();
    cache.get(&left, 0, &depot).unwrap();
    cache.leave(since);
    cache.get(&new, 0, &depot).unwrap();
    cache.get(&pausing, 1, &depot).unwrap();
    assert_eq!(pausing.1[1].load(Relaxed), 1);
}
