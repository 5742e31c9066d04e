//! The chunk shuffle of data that is too large to write in a test, as its usual writers lay it out.

use std::sync::Arc;

use crate::order::{ChunkGrid, ChunkLayout, Cursor, Cuts, Schedule, Terrain, derive};

const KIB: u64 = 1 << 10;

/// A name, the files, each one's rows and its chunks' rows, a row's bytes, and a lane's decoders' bytes.
const LAYOUTS: [(&str, u64, u64, u64, u64, u64); 9] = [
    ("pyarrow, 6 GB of 40 columns", 6, 6_300_000, 1 << 20, 160, 40 * 1200 * KIB),
    ("pyarrow, 600 GB of 40 columns", 600, 6_300_000, 1 << 20, 160, 40 * 1200 * KIB),
    ("pyarrow, 600 GB of 4 columns", 600, 63_000_000, 1 << 20, 16, 4 * 1200 * KIB),
    ("DuckDB, 6 GB of 40 columns", 6, 6_300_000, 122_880, 160, 40 * 500 * KIB),
    ("Hugging Face, 6 GB of 40 columns", 12, 3_150_000, 1000, 160, 40 * 8 * KIB),
    ("Hugging Face, photos", 294, 4358, 100, 115_000, 12_000 * KIB),
    ("gzip, 1,024 shards", 1024, 1251, 1251, 115_000, 304 * KIB),
    ("gzip, 100 shards", 100, 100_000, 100_000, 400, 304 * KIB),
    ("gzip, one file", 1, 10_000_000, 10_000_000, 400, 304 * KIB),
];

#[test]
fn the_usual_layouts_keep_their_defaults_and_their_pieces() {
    let line = |(name, files, file_rows, chunk_rows, row_bytes, decoder_bytes)| {
        let mut grid = ChunkGrid::default();
        (0..files).for_each(|_| grid.push(file_rows, chunk_rows, false));
        let (rows, grid) = (grid.rows(), Arc::new(grid));
        let layout = ChunkLayout {
            grid,
            grid_row_bytes: row_bytes,
            row_bytes,
            decoder_bytes,
            prefers_chunks: true,
        };
        let order = layout.order(None, None, 7).unwrap();
        let schedule = Schedule {
            rows,
            batch_size: 1,
            rank: 0,
            world_size: 1,
            drop_last: false,
            even_steps: true,
        };
        let terrain = Terrain { lottery: None, grid: layout.grid };
        let cuts = Cuts::new(order, schedule, &terrain, Cursor::start_of(1)).take(2000);
        let words = cuts.flat_map(|cut| [cut.first_row, cut.rows, cut.within.unwrap().get(0)]);
        format!(
            "{name}: {} lanes of {}, {:016x}\n",
            order.lanes,
            order.block_rows,
            words.fold(0, derive)
        )
    };
    let found = LAYOUTS.map(line).concat();
    assert!(found == include_str!("../../../tests/fixtures/pinned/chunk-layouts.txt"), "\n{found}");
}
