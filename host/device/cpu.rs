//! The CPU device: each column's transform is fused into the gather.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use gpufeed_kernels::{Bf16, Bool, Element, F16, Float, Integer, Real, normalize};

use super::gather::{Bytes, RowMap, Unaligned, gather};
use super::{Backend, Buffer, DeviceTimes, Filler};
use crate::text::size;
use crate::transform::{Affine, Operation, Recipe};
use crate::{DType, Error, Result};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

pub struct HostBuffer(Box<[CacheLine]>);

impl HostBuffer {
    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

/// Maps rows into a buffer, end to end.
type Gather = Box<dyn Fn(&[&[u8]], &mut [u8]) + Send + Sync>;

#[derive(Clone)]
pub struct Cpu {
    /// With the bytes of a delivered row.
    columns: Arc<[(Gather, usize)]>,
}

impl Cpu {
    pub fn new(recipes: &[Recipe]) -> Self {
        Self {
            columns: recipes
                .iter()
                .map(|recipe| (compile(recipe), recipe.output.row_bytes()))
                .collect(),
        }
    }
}

impl Backend for Cpu {
    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        let lines = bytemuck::try_zeroed_slice_box(bytes.div_ceil(size_of::<CacheLine>()));
        let refused = |()| {
            Error::Memory(format!(
                "cannot allocate {} for a batch; lower batch_size or prefetch",
                size(bytes as u64)
            ))
        };
        Ok(Buffer::Host(HostBuffer(lines.map_err(refused)?)))
    }

    fn filler(&self) -> Result<Box<dyn Filler>> {
        Ok(Box::new(self.clone()))
    }
}

impl Filler for Cpu {
    fn begin(&mut self) -> Result<DeviceTimes> {
        Ok(DeviceTimes::default())
    }

    fn gather(&mut self, column: usize, first: usize, rows: &[&[u8]], buffer: &mut Buffer) {
        let (gather, row_bytes) = &self.columns[column];
        match buffer {
            Buffer::Host(buffer) => {
                gather(rows, &mut bytemuck::cast_slice_mut(&mut buffer.0)[first * row_bytes..])
            }
            #[cfg(feature = "cuda")]
            Buffer::Cuda(_) => unreachable!("the CPU device allocates host buffers"),
        }
    }

    fn submit(&mut self, _: usize, _: &mut [Buffer]) -> Result<()> {
        Ok(())
    }
}

/// Evaluates `$body` with `$name` standing for the Rust type of `$dtype`.
macro_rules! with_type {
    ($dtype:expr, { $($pattern:pat => $type:ty),* }, $name:ident => $body:expr) => {{
        match $dtype {
            $($pattern => {
                type $name = $type;
                $body
            })*
            other => unreachable!("a recipe has no such step for {other}"),
        }
    }};
}

fn compile(recipe: &Recipe) -> Gather {
    use DType as D;
    let (stored, delivered) = (recipe.input.dtype, recipe.output.dtype);
    match &recipe.operation {
        Operation::Copy => boxed(Bytes),
        Operation::Widen => with_type!(
            stored,
            { D::Bool => Bool, D::U8 => u8, D::I8 => i8, D::U16 => u16, D::I16 => i16, D::U32 => u32, D::I32 => i32 },
            S => with_type!(
                delivered,
                { D::U8 | D::I8 => i8, D::U16 | D::I16 => i16, D::U32 | D::I32 => i32, D::U64 | D::I64 => i64 },
                T => boxed(Widen::<S, T>(PhantomData))
            )
        ),
        Operation::Convert(affine) => with_type!(
            stored,
            {
                D::Bool => Bool, D::U8 => u8, D::I8 => i8, D::U16 => u16, D::I16 => i16, D::U32 => u32, D::I32 => i32,
                D::U64 => u64, D::I64 => i64, D::F16 => F16, D::Bf16 => Bf16, D::F32 => f32, D::F64 => f64
            },
            S => with_type!(
                delivered,
                { D::F16 => F16, D::Bf16 => Bf16, D::F32 => f32, D::F64 => f64 },
                T => if const { S::WIDE || T::WIDE } { convert::<S, f64, T>(affine) } else { convert::<S, f32, T>(affine) }
            )
        ),
    }
}

fn boxed(map: impl RowMap) -> Gather {
    Box::new(move |rows, out| gather(&map, rows, out))
}

struct Widen<S, T>(PhantomData<(S, T)>);

impl<S: Integer, T: Integer> RowMap for Widen<S, T> {
    type Stored = S;
    type Delivered = T;

    #[inline(always)]
    fn map(&self, row: &[Unaligned<S>], out: &mut [T]) {
        for (&Unaligned(value), out) in row.iter().zip(out) {
            *out = T::from_i64(value.to_i64());
        }
    }
}

struct Convert<S, R, T> {
    /// If not 1, each constant serves this many elements in a row.
    repeat: usize,
    means: Vec<R>,
    scales: Vec<R>,
    types: PhantomData<(S, T)>,
}

/// Lays the constants out so that the inner loop is long enough to vectorise.
fn convert<S: Element, R: Real, T: Float>(affine: &Affine) -> Gather {
    const LONG: usize = 256;
    let (repeat, len) = if affine.constants.len() == 1 || affine.repeat >= LONG {
        (affine.repeat, affine.constants.len())
    } else {
        (1, LONG.next_multiple_of(affine.period()))
    };
    let constants = (0..len).map(|index| affine.at(index * repeat));
    let (means, scales) =
        constants.map(|(mean, scale)| (R::from_f64(mean), R::from_f64(scale))).unzip();
    boxed(Convert::<S, R, T> { repeat, means, scales, types: PhantomData })
}

impl<S: Element, R: Real, T: Float> RowMap for Convert<S, R, T> {
    type Stored = S;
    type Delivered = T;

    #[inline(always)]
    fn map(&self, row: &[Unaligned<S>], out: &mut [T]) {
        let constants = || self.means.iter().zip(&self.scales);
        if self.repeat == 1 {
            for (row, out) in row.chunks(self.means.len()).zip(out.chunks_mut(self.means.len())) {
                for ((&Unaligned(value), out), (&mean, &scale)) in
                    row.iter().zip(out).zip(constants())
                {
                    *out = normalize(value, mean, scale);
                }
            }
        } else {
            let stretches = row.chunks(self.repeat).zip(out.chunks_mut(self.repeat));
            for ((row, out), (&mean, &scale)) in stretches.zip(constants().cycle()) {
                for (&Unaligned(value), out) in row.iter().zip(out) {
                    *out = normalize(value, mean, scale);
                }
            }
        }
    }
}
