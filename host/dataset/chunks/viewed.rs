//! Following a dataset's chunks through its views.

use std::sync::Arc;

use crate::dataset::Dataset;
use crate::dataset::arithmetic::{first_not, last_from};
use crate::dataset::rows::Narrowing;
use crate::order::{ChunkGrid, ChunkLayout, Terrain};

impl Dataset {
    /// What an order needs to know of this dataset: its draw and its chunks.
    pub(crate) fn terrain(&self) -> Terrain {
        Terrain { lottery: self.lottery().cloned(), grid: Arc::clone(&self.layout.grid) }
    }

    /// The same data, for which [`Shuffle::Auto`](crate::Shuffle::Auto) is the chunk shuffle.
    #[doc(hidden)]
    pub fn preferring_chunks(&self) -> Self {
        Self { layout: ChunkLayout { prefers_chunks: true, ..self.layout.clone() }, ..self.clone() }
    }

    /// The chunks of a view with some of these rows. Rows that are taken out of their stored order
    /// have none that an order could keep to.
    pub(crate) fn narrowed_layout(&self, narrowing: &Narrowing) -> ChunkLayout {
        let (grid, rows) = (&self.layout.grid, narrowing.rows());
        if !narrowing.is_rising() || self.layout.grid_row_bytes == 0 {
            return self.layout.with_grid(ChunkGrid::free(rows));
        }
        let (mut own, span) = (ChunkGrid::default(), narrowing.span(0..rows));
        own.extend(grid, span.clone());
        if own.rows() > rows {
            own = own.moved(|end| first_not(rows, |row| narrowing.get(row) < span.start + end));
        }
        self.layout.with_grid(own)
    }

    /// The chunks of `windows`, which are cut from these rows. Each series comes with its first
    /// window and its first stored step.
    pub(crate) fn windows_layout(
        &self,
        windows: &Self,
        series: &[(u64, u64)],
        stride: u64,
    ) -> ChunkLayout {
        let (rows, own) = (windows.distinct_rows(), &windows.layout);
        let lie_ready = windows.columns.iter().all(|it| it.members[0].stored.segments.are_runs());
        // Steps that were laid out in memory have left their chunks behind.
        if lie_ready && own.grid_row_bytes == 0 {
            return own.clone();
        }
        if !self.subset.is_rising() {
            return ChunkLayout {
                row_bytes: own.row_bytes,
                ..self.layout.with_grid(ChunkGrid::free(rows))
            };
        }
        self.remade_layout(rows, own.row_bytes, |window, row| {
            let (first, step) = *last_from(series, window);
            step + (window - first) * stride < self.subset.stored(row)
        })
    }

    /// The chunks of `rows` new rows of `row_bytes` each, which are made of this dataset's rows in
    /// their order. `is_before(new, old)` says whether a new row begins before an old one.
    pub(crate) fn remade_layout(
        &self,
        rows: u64,
        row_bytes: u64,
        is_before: impl Fn(u64, u64) -> bool,
    ) -> ChunkLayout {
        let before = |end| match end == self.distinct_rows() {
            true => rows,
            false => first_not(rows, |row| is_before(row, end)),
        };
        ChunkLayout { row_bytes, ..self.layout.with_grid(self.layout.grid.moved(before)) }
    }
}
