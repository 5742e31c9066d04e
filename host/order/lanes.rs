//! The block shuffle on the host, which lists the order of a few blocks at once.

use gpufeed_kernels::order::{Cut, LaneLayout};

use super::permute::{Listed, listed};

#[derive(Clone, Copy, Debug)]
pub struct Lanes {
    pub layout: LaneLayout,
    few_blocks: Option<Listed>,
}

impl Lanes {
    pub fn new(rows: u64, block_rows: u64, lanes: u64, key: u64) -> Self {
        let layout = LaneLayout::new(rows, block_rows, lanes, key);
        Self { layout, few_blocks: listed(&layout.blocks) }
    }

    pub fn cut(&self, lane: u64, turn: u64) -> Cut {
        self.layout.cut(lane, turn, |slot| match &self.few_blocks {
            Some(blocks) => blocks[slot as usize].into(),
            None => self.layout.blocks.get(slot),
        })
    }
}
