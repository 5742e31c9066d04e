//! One batch of a ragged column, as a device is given it.

use gpufeed_kernels::task::Laid;

use crate::system::room_for;
use crate::transform::{ListForm, ListSize};
use crate::{Error, Result};

/// The rows' items end to end, and the arrays that [`ListHead`](gpufeed_kernels::task::ListHead) describes.
pub struct ListRows {
    pub form: ListForm,
    pub items: Vec<u8>,
    pub starts: Vec<u32>,
    pub firsts: Vec<u32>,
    pub bounds: Vec<u32>,
    /// The most items in a row so far.
    longest: u32,
}

impl ListRows {
    pub fn new(form: ListForm, batch_rows: usize) -> Result<Self> {
        Ok(Self {
            form,
            items: room_for(form.most_bytes(batch_rows as u64) as usize)?,
            starts: room_for(batch_rows + 1)?,
            firsts: room_for(batch_rows + 1)?,
            bounds: room_for(form.most_bounds(batch_rows as u64) as usize)?,
            longest: 0,
        })
    }

    /// Begins a batch.
    pub fn clear(&mut self) {
        self.items.clear();
        for words in [&mut self.starts, &mut self.firsts, &mut self.bounds] {
            words.clear();
            words.push(0);
        }
        self.longest = 0;
    }

    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// Adds items to the row in hand: all that it has, or one document of a pack.
    #[inline]
    pub fn extend(&mut self, items: &[u8]) {
        self.items.extend_from_slice(items);
        if self.form.is_packed && !items.is_empty() {
            let start = self.bounds[self.bounds.len() - 1];
            self.bounds.push(start + (items.len() / self.form.item_bytes) as u32);
        }
    }

    /// Ends the row in hand.
    #[inline]
    pub fn end_row(&mut self) -> Result<()> {
        let end = (self.items.len() / self.form.item_bytes) as u32;
        let len = end - self.starts[self.rows()];
        if len > self.form.longest {
            let problem = "a ragged row has grown since the loader was built; leave the data as it is while it is open";
            return Err(Error::Data(problem.into()));
        }
        self.starts.push(end);
        self.longest = self.longest.max(len);
        if self.form.is_packed {
            if len < self.form.multiple {
                self.bounds.push(self.rows() as u32 * self.form.multiple);
            }
            self.firsts.push(self.bounds.len() as u32 - 1);
        }
        Ok(())
    }

    /// The places of a row, or of the whole batch if it is flat.
    pub fn width(&self) -> u32 {
        match self.form.laid {
            Laid::Flat => self.starts[self.rows()],
            _ => self.form.width(self.longest) as u32,
        }
    }

    pub fn size(&self) -> ListSize {
        let longest = self.bounds.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0);
        ListSize { width: self.width(), bounds: self.bounds.len() as u32, longest }
    }

    /// The items of one row.
    pub fn row(&self, row: usize) -> &[u8] {
        let at = |row: usize| self.starts[row] as usize * self.form.item_bytes;
        &self.items[at(row)..at(row + 1)]
    }

    /// For a pack: each document's first place in its row, and its length. Padding counts as one.
    pub fn documents(&self, row: usize) -> impl Iterator<Item = (usize, usize)> {
        let bounds = &self.bounds[self.firsts[row] as usize..=self.firsts[row + 1] as usize];
        bounds.windows(2).map(|it| ((it[0] - bounds[0]) as usize, (it[1] - it[0]) as usize))
    }
}
