//! Views keep to the chunks that their rows are stored in.

use gpufeed::{Dataset, Windows};

use super::{Reads, in_chunks, watched};
use crate::support::sorted;

const ROWS: u64 = 24_000;
const CHUNK_ROWS: u64 = 100;

/// How many rows a rank decodes for each that it asks for, and the values of `column` that two are given.
fn decoded(data: &Dataset, reads: &Reads, column: &str) -> (f64, Vec<u32>) {
    let mut values = Vec::new();
    reads.lock().unwrap().clear();
    for rank in 0..2 {
        let builder = in_chunks(data, 500).lanes(4).block_rows(300).rank(rank).world_size(2);
        for batch in builder.build().unwrap().iter() {
            values.extend(batch.unwrap()[column].to_vec::<u32>().unwrap());
        }
    }
    let (mut asked, mut chunks) = (0, 0);
    for rows in reads.lock().unwrap().iter() {
        asked += rows.end - rows.start;
        chunks += rows.end.div_ceil(CHUNK_ROWS) - rows.start / CHUNK_ROWS;
    }
    ((chunks * CHUNK_ROWS) as f64 / asked as f64, values)
}

#[test]
fn reads_have_whole_chunks_through_any_view() {
    let (all, reads) = watched(ROWS, CHUNK_ROWS);
    let parts = [all.slice(9050..).unwrap(), all.slice(..9050).unwrap()];
    let wide = Dataset::from_vec("wide", &[9], vec![0_u64; 9 * ROWS as usize]).unwrap();
    let views = [
        ("all", all.clone()),
        ("slice", all.slice(37..).unwrap()),
        ("split", all.split(0.2, 1).unwrap().0),
        ("filter", all.filter((0..ROWS).map(|row| row % 7 < 5)).unwrap()),
        ("take", all.take((0..ROWS).filter(|row| row % 9 > 0)).unwrap()),
        ("concat", Dataset::concat(&parts).unwrap()),
        ("mix", Dataset::mix(&parts, None, None).unwrap()),
        ("join", wide.join(all.clone()).unwrap()),
    ];
    for (name, view) in views {
        let (waste, _) = decoded(&view, &reads, "x");
        assert!(waste < 1.1, "{name}: {waste}");
    }
}

#[test]
fn windows_over_chunks_are_right_and_decode_little_that_they_do_not_use() {
    let (all, reads) = watched(ROWS, CHUNK_ROWS);
    for stride in [1, 10] {
        let data = all.windows(&Windows::new([("past", "x", 0..2)]).stride(stride)).unwrap();
        let (waste, values) = decoded(&data, &reads, "past");
        assert!(waste < 1.5, "{stride}: {waste}");
        assert!(values.chunks(6).all(|window| window[3] == window[0] + 1009));
        let firsts = sorted(values.iter().step_by(6).map(|&it| u64::from(it) / 1009).collect());
        assert!(firsts.into_iter().eq((0..ROWS - 1).step_by(stride as usize)));
    }
}
