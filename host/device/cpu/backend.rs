//! The CPU device, as a loader sees it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::buffer::{CacheLine, HostBuffer};
use super::compile::{Mixer, compile, mixer};
use super::lists::Spreader;
use super::stores::{Stores, scratch_bytes};
use crate::Result;
use crate::device::gather::{Gather, RowsOut};
use crate::device::{
    Backend, Buffer, DeviceTimes, Filler, ListRows, Rows, Scattered, WholeBatch, copy_rows,
};
use crate::system::zeros;
use crate::transform::{Operation, Portion, Recipe, portions};

/// A row with fewer elements is too short for a vector loop of its own.
const SHORT_LEN: usize = 64;
/// Short rows are transformed this many elements at a time. An element has at most 8 bytes.
const TILE_LEN: usize = 1024;

/// What makes a column's rows.
enum Maker {
    Rows(Gather),
    Batches(Mixer),
    Lists(Spreader),
}

/// One stored column's way into a batch.
struct Route {
    maker: Maker,
    is_copy: bool,
    /// For short rows whose elements are transformed each by itself: how many make a tile.
    tile_rows: Option<usize>,
    buffer: usize,
    /// Where the column begins in the buffer's first row, and the bytes from row to row.
    offset_bytes: usize,
    pitch_bytes: usize,
    row_bytes: usize,
    may_stream: bool,
}

pub struct Cpu {
    routes: Arc<[Route]>,
}

impl Cpu {
    pub fn new(recipes: &[Recipe], batch_rows: usize) -> Result<Self> {
        let route = |(buffer, part): (usize, &Portion)| {
            let (output, len) = (&recipes[buffer].output, part.input.row_len());
            let is_elementwise = matches!(part.operation, Operation::Widen | Operation::Convert(_));
            Ok(Route {
                maker: match (part.mix(), part.list) {
                    (Some(_), _) => Maker::Batches(mixer(part)?),
                    (_, Some(list)) => Maker::Lists(Spreader::new(part, list)?),
                    _ => Maker::Rows(compile(part)?),
                },
                is_copy: matches!(part.operation, Operation::Copy),
                tile_rows: (is_elementwise && len < SHORT_LEN).then(|| TILE_LEN / len),
                buffer,
                offset_bytes: part.in_matrix.map_or(0, |(start, _)| start * output.dtype.size()),
                pitch_bytes: output.row_bytes(),
                row_bytes: part.output.row_bytes(),
                may_stream: scratch_bytes(&recipes[buffer], batch_rows as u64) > 0,
            })
        };
        Ok(Self { routes: portions(recipes).into_iter().map(route).collect::<Result<_>>()? })
    }
}

impl Backend for Cpu {
    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        HostBuffer::new(bytes).map(Buffer::Host)
    }

    fn filler(&self) -> Result<Option<Box<dyn Filler>>> {
        let streamed = self.routes.iter().filter(|route| route.may_stream);
        let widest = streamed.map(|route| route.row_bytes).max().unwrap_or(0);
        Ok(Some(Box::new(CpuFiller {
            routes: Arc::clone(&self.routes),
            scratch: zeros(widest.div_ceil(size_of::<CacheLine>()))?.into(),
            tiles: [[0; TILE_LEN]; 2],
            stores: Stores::default(),
            writing: Duration::ZERO,
        })))
    }
}

struct CpuFiller {
    routes: Arc<[Route]>,
    scratch: Box<[CacheLine]>,
    /// Short rows are laid end to end in the first of these, and transformed into the second.
    tiles: [[u64; TILE_LEN]; 2],
    stores: Stores,
    /// The time that the batch in hand has spent on columns that may be streamed.
    writing: Duration,
}

impl Route {
    fn gather(&self, rows: Rows, target: RowsOut) -> Result<()> {
        match &self.maker {
            Maker::Rows(gather) => gather(rows, target),
            _ => unreachable!("a mixed or a ragged column comes a batch at a time"),
        }
    }

    fn bytes<'a>(&self, buffers: &'a mut [Buffer]) -> &'a mut [u8] {
        let bytes = buffers[self.buffer].host_mut();
        &mut bytes.expect("the CPU device allocates host buffers")[self.offset_bytes..]
    }

    /// Lays short rows end to end, and transforms them as one long row.
    fn gather_tile(
        &self,
        rows: Rows,
        tiles: &mut [[u64; TILE_LEN]; 2],
        out: &mut [u8],
    ) -> Result<()> {
        let [stored, delivered] = tiles.each_mut().map(|tile| bytemuck::cast_slice_mut(tile));
        let (from, row_bytes) = (rows.from, self.row_bytes);
        copy_rows(from, stored, from.row_bytes());
        let stored = &stored[..from.len() * from.row_bytes()];
        let long = Rows { from: Scattered::dense(stored, stored.len()), ..rows };
        let target = |bytes| RowsOut {
            bytes,
            row_bytes: from.len() * row_bytes,
            pitch_bytes: 0,
            scratch: None,
        };
        if self.pitch_bytes == row_bytes {
            return self.gather(long, target(out));
        }
        self.gather(long, target(delivered))?;
        copy_rows(
            Scattered::dense(&delivered[..from.len() * row_bytes], row_bytes),
            out,
            self.pitch_bytes,
        );
        Ok(())
    }
}

impl Filler for CpuFiller {
    fn begin(&mut self) -> Result<Option<DeviceTimes>> {
        self.writing = Duration::ZERO;
        Ok(None)
    }

    fn gather(&mut self, column: usize, rows: Rows, buffers: &mut [Buffer]) -> Result<()> {
        let route @ &Route { pitch_bytes, row_bytes, may_stream, .. } = &self.routes[column];
        let bytes = &mut route.bytes(buffers)[rows.first * pitch_bytes..];
        if let Some(tile_rows) = route.tile_rows {
            return (0..rows.from.len()).step_by(tile_rows).try_for_each(|start| {
                let from = rows.from.part(start..rows.from.len().min(start + tile_rows));
                route.gather_tile(
                    Rows { from, ..rows },
                    &mut self.tiles,
                    &mut bytes[start * pitch_bytes..],
                )
            });
        }
        let start = may_stream.then(Instant::now);
        let scratch = (may_stream && self.stores.streams())
            .then(|| bytemuck::cast_slice_mut(&mut self.scratch));
        if route.is_copy && scratch.is_none() {
            copy_rows(rows.from, bytes, pitch_bytes);
        } else {
            route.gather(rows, RowsOut { bytes, row_bytes, pitch_bytes, scratch })?;
        }
        if let Some(start) = start {
            self.writing += start.elapsed();
        }
        Ok(())
    }

    fn spread(&mut self, leader: usize, rows: &ListRows, buffers: &mut [Buffer]) -> Result<()> {
        for route in &self.routes[leader..] {
            let Maker::Lists(spreader) = &route.maker else { break };
            if spreader.list.leader != leader {
                break;
            }
            let start = route.may_stream.then(Instant::now);
            let scratch = (route.may_stream && self.stores.streams())
                .then(|| bytemuck::cast_slice_mut(&mut self.scratch));
            spreader.write(rows, route.bytes(buffers), scratch)?;
            self.writing += start.map_or(Duration::ZERO, |start| start.elapsed());
        }
        Ok(())
    }

    fn mix(&mut self, column: usize, batch: WholeBatch, buffers: &mut [Buffer]) -> Result<()> {
        let route = &self.routes[column];
        match &route.maker {
            Maker::Batches(mixer) => mixer(batch, route.bytes(buffers)),
            _ => unreachable!("the column is not mixed"),
        }
    }

    fn untransformed<'a>(&self, column: usize, buffers: &'a mut [Buffer]) -> Option<&'a mut [u8]> {
        let route = &self.routes[column];
        (route.is_copy && route.pitch_bytes == route.row_bytes).then(|| route.bytes(buffers))
    }

    fn submit(&mut self, rows: usize, _: &mut [Buffer]) -> Result<()> {
        if !self.writing.is_zero() {
            self.stores.record(self.writing, rows);
        }
        Ok(())
    }
}
