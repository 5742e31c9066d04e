//! A loader's plan, in the words that `bench` and `info` share.

use gpufeed::{Plan, Shuffle, SupplyKind};

use crate::output::{count, size};

pub fn has_encoded(plan: &Plan) -> bool {
    plan.columns.iter().any(|column| column.stored.is_encoded)
}

/// The order, in words.
pub fn describe_order(plan: &Plan) -> String {
    match plan.shuffle {
        Shuffle::None => "as stored".to_owned(),
        Shuffle::Block => {
            format!("block shuffle, {} lanes of {}-row blocks", count(plan.lanes), plan.block_rows)
        }
        Shuffle::Chunk => {
            let (lanes, rows) = (count(plan.lanes), count(plan.block_rows));
            format!("chunk shuffle, {lanes} lanes with up to {rows} rows open in each")
        }
        other => format!("{other} shuffle"),
    }
}

/// The I/O mode, in words.
pub fn describe_reading(plan: &Plan) -> String {
    if plan.resident_bytes > 0 {
        return format!(
            "{}; read once, and then {} stay resident",
            plan.io,
            size(plan.resident_bytes)
        );
    }
    if has_encoded(plan) {
        return "each image is read and decoded whenever its row is drawn".to_owned();
    }
    let cache =
        if plan.columns.iter().all(|column| column.supply == SupplyKind::Held) && !plan.cached {
            "the rows are read once and then held"
        } else if plan.cached {
            "the data stays in the page cache"
        } else {
            "the data is read again each epoch"
        };
    let sharing = match plan.read_factor {
        1 => String::new(),
        ranks if matches!(plan.shuffle, Shuffle::Block | Shuffle::Chunk) => {
            format!("; {ranks} ranks read each block, so make --lanes a multiple of the world size")
        }
        ranks => format!("; {ranks} ranks read each block, as they do without a shuffle"),
    };
    format!("{}; {cache}{sharing}", plan.io)
}
