//! Counts what all ranks would read of a dataset that is too large to stream in a test.

use std::fs::File;
use std::io::Write;

use super::Access;
use crate::order::{Cursor, Cuts, Order, Schedule};
use crate::system::SECTOR;
use crate::{Dataset, Device, Io, Loader, Shuffle};

const ROWS: u64 = 27_400_000;
const HEADER: u64 = 128;

#[test]
fn ranks_together_read_55_gb_about_once() {
    let folder = tempfile::tempdir().unwrap();
    for (name, descr, shape, row_bytes) in [("x", "<f4", "500", 2000), ("y", "<i8", "", 8)] {
        let mut file = File::create(folder.path().join(format!("{name}.npy"))).unwrap();
        let header =
            format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({ROWS}, {shape})}}");
        file.write_all(
            &[b"\x93NUMPY\x01\x00\x76\x00", format!("{header:<117}\n").as_bytes()].concat(),
        )
        .unwrap();
        file.set_len(HEADER + ROWS * row_bytes).unwrap();
    }
    let data = Dataset::open(folder.path()).unwrap();
    for world_size in [2, 3, 8, 128] {
        let builder = Loader::builder(&data, 256)
            .shuffle(true)
            .world_size(world_size)
            .device(Device::Cpu)
            .io(Io::Read);
        let plan = builder.plan().unwrap();
        let order = Order {
            shuffle: Shuffle::Block,
            block_rows: plan.block_rows,
            lanes: plan.lanes,
            seed: 0,
        };
        let mut read = 0;
        for (rank, column) in (0..world_size.into())
            .flat_map(|rank| plan.columns.iter().map(move |column| (rank, column)))
        {
            let at = |row| HEADER + row * column.stored.row_bytes() as u64;
            if column.access == Access::Preloaded {
                read += at(ROWS);
                continue;
            }
            let mut cuts =
                Cuts::new(order, Schedule { rank, ..builder.schedule }, Cursor::default());
            while let Some(cut) = cuts.next_in_epoch() {
                let sector = SECTOR as u64;
                read += at(cut.first_row + cut.rows).next_multiple_of(sector)
                    - at(cut.first_row) / sector * sector;
            }
        }
        let share = read as f64 / (ROWS * 2008) as f64;
        println!("{world_size} ranks read {share:.3} times the data");
        assert!((1.0..1.25).contains(&share));
    }
}
