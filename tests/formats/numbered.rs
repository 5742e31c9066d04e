//! Records that identify themselves.

use gpufeed::{DType, Field};

use crate::support::x_values;
use crate::writer::*;

/// Records with the columns of `support::numbered`, whose `x` must be declared as `uint32`.
pub fn numbered_records(rows: std::ops::Range<u64>, width: u64) -> Vec<u8> {
    tfrecord(rows.map(|row| {
        let x = x_values(row..row + 1, width);
        example(&[
            ("y", integers(&[row as i64])),
            ("x", field(1, &field(1, bytemuck::cast_slice(&x)))),
        ])
    }))
}

pub fn numbered_schema(width: usize) -> [Field; 2] {
    [Field::new("x", DType::U32, [width]), Field::new("y", DType::U64, [])]
}
