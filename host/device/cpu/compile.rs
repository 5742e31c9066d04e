//! From a part's run-time types to a loop that is compiled for them.

use std::cell::RefCell;
use std::marker::PhantomData;

use gpufeed_kernels::{Bf16, Bool, Delivered, Element, F16, Integer, Op, Real};

use super::arithmetic::{Affine, Chain, Constants};
use super::augmented::Augmented;
use super::image::ImageMap;
use crate::device::gather::{Bytes, Gather, RowMap, RowsOut, Unaligned, gather};
use crate::device::pace::Pace;
use crate::device::{Rows, WholeBatch};
use crate::nvidia::ptx::Header;
use crate::system::zeros;
use crate::transform::{Arithmetic, Custom, OneHot, Operation, Portion};
use crate::{DType, Error, Field, Result};

/// Maps a whole batch into a buffer.
pub type Mixer = Box<dyn Fn(WholeBatch, &mut [u8]) -> Result<()> + Send + Sync>;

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

/// The loop that makes the rows of a part that has no MixUp or CutMix.
pub fn compile(part: &Portion) -> Result<Gather> {
    use DType as D;
    let (stored, delivered) = (part.input.dtype, part.output.dtype);
    Ok(match &part.operation {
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
        Operation::Convert(arithmetic) => with_type!(
            stored,
            {
                D::Bool => Bool, D::U8 => u8, D::I8 => i8, D::U16 => u16, D::I16 => i16, D::U32 => u32, D::I32 => i32,
                D::U64 => u64, D::I64 => i64, D::F16 => F16, D::Bf16 => Bf16, D::F32 => f32, D::F64 => f64
            },
            S => with_type!(
                delivered,
                { D::F16 => F16, D::Bf16 => Bf16, D::F32 => f32, D::F64 => f64 },
                T => if const { S::WIDE || T::WIDE } {
                    convert::<S, f64, T>(arithmetic)
                } else {
                    convert::<S, f32, T>(arithmetic)
                }
            )
        ),
        Operation::Image(image, _) if image.augment.is_some() => {
            let augmented = Augmented::new(part, compile)?;
            Box::new(move |rows, target| augmented.gather(rows, target))
        }
        Operation::Image(image, arithmetic) => {
            macro_rules! pixels {
                ($stored:ty, $delivered:ty) => {
                    boxed(ImageMap::<$stored, $delivered>::new(image, arithmetic))
                };
            }
            match delivered {
                D::U8 => pixels!(u8, u8),
                D::I64 => pixels!(u8, i64),
                D::U16 => pixels!(u16, u16),
                D::I16 => pixels!(i16, i16),
                _ => with_type!(
                    stored,
                    { D::U8 => u8, D::U16 => u16, D::I16 => i16, D::F16 => F16, D::F32 => f32 },
                    S => with_type!(delivered, { D::F16 => F16, D::Bf16 => Bf16, D::F32 => f32 }, T => pixels!(S, T))
                ),
            }
        }
        Operation::OneHot(one_hot) => encoder(one_hot.clone(), delivered),
        Operation::Labels(_) => unreachable!("labels are mixed"),
        Operation::Custom(custom) => match &custom.before {
            Some(before) => after(before, twin(custom, &part.input)?)?,
            None => row_by_row(twin(custom, &part.input)?),
        },
    })
}

/// The loop that makes whole batches of a part that has MixUp or CutMix.
pub fn mixer(part: &Portion) -> Result<Mixer> {
    let augmented = Augmented::new(part.first(), compile)?;
    let (row_bytes, between_bytes) = (part.output.row_bytes(), part.first().output.row_bytes());
    let twin = match &part.operation {
        Operation::Custom(custom) => Some(twin(custom, &part.input)?),
        _ => None,
    };
    Ok(Box::new(move |batch, bytes| {
        augmented.mix(batch, |index, deliver| {
            let out = &mut bytes[index * row_bytes..][..row_bytes];
            let Some(twin) = &twin else {
                deliver(out);
                return Ok(());
            };
            with_between(between_bytes, |between| {
                deliver(between);
                twin(between, batch.numbers[index], out)
            })
        })
    }))
}

fn boxed(map: impl RowMap) -> Gather {
    Box::new(move |rows, target| {
        gather(&map, rows, target);
        Ok(())
    })
}

fn convert<S: Element, R: Real, T: Delivered>(arithmetic: &Arithmetic) -> Gather {
    let constants = Constants::<R>::new(arithmetic);
    match arithmetic.ops[..] {
        [(Op::Affine, _)] => boxed(Affine::<S, R, T>(constants, PhantomData)),
        _ => boxed(Chain::<S, R, T>(constants, PhantomData)),
    }
}

struct Widen<S, T>(PhantomData<(S, T)>);

impl<S: Integer, T: Integer> RowMap for Widen<S, T> {
    type Stored = S;
    type Delivered = T;
    const KEEPS_PACE: bool = true;

    #[inline(always)]
    fn map(&self, row: &[Unaligned<S>], out: &mut [T], pace: Pace, _: impl FnOnce() -> u64) {
        pace.zip(
            row,
            out,
            #[inline(always)]
            |_, row, out| {
                for (&Unaligned(value), out) in row.iter().zip(out) {
                    *out = T::from_i64(value.to_i64());
                }
            },
        );
    }
}

/// Work that can fail. It takes a row, its number, and where it goes.
trait RowWork: Fn(&[u8], u64, &mut [u8]) -> Result<()> + Send + Sync + 'static {}

impl<F: Fn(&[u8], u64, &mut [u8]) -> Result<()> + Send + Sync + 'static> RowWork for F {}

fn row_by_row(each: impl RowWork) -> Gather {
    Box::new(move |rows, RowsOut { bytes, row_bytes, pitch_bytes, .. }| {
        let mut rows = rows.from.iter().zip(rows.numbers).enumerate();
        rows.try_for_each(|(index, (row, &number))| {
            each(row, number, &mut bytes[index * pitch_bytes..][..row_bytes])
        })
    })
}

fn encoder(one_hot: OneHot, delivered: DType) -> Gather {
    let (one, size) = (OneHot::one(delivered).to_le_bytes(), delivered.size());
    row_by_row(move |row, number, out| {
        out.fill(0);
        one_hot
            .encode(row, number, |place| out[place * size..][..size].copy_from_slice(&one[..size]))
    })
}

fn twin(custom: &Custom, stored: &Field) -> Result<impl RowWork + use<>> {
    let name = format!("column {:?}: kernel {:?}", stored.name, custom.kernel.entry);
    // A program that is tried on the CPU should not first fail when it meets a GPU.
    if let Some(flaw) = Header::parse(&custom.kernel.ptx).and_then(|header| header.flaw()) {
        return Err(Error::setting("transforms", format!("{name} can run on no GPU: {flaw}")));
    }
    let missing = || {
        Error::setting(
            "transforms",
            format!("{name} has no CPU twin, and the loader is on the CPU; add one, or use a GPU"),
        )
    };
    let twin = custom.kernel.twin.clone().ok_or_else(missing)?;
    let shape = custom.before.as_ref().map_or(stored, |before| &before.output).shape.clone();
    Ok(move |row: &[u8], number, out: &mut [u8]| {
        twin(&shape, row, out).map_err(|cause| {
            Error::Data(format!("{name}: its CPU twin failed at row {number}: {cause}"))
        })
    })
}

/// Lends this thread's room for a row on its way to a twin.
fn with_between(bytes: usize, work: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<()> {
    thread_local!(static BETWEEN: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) });
    BETWEEN.with_borrow_mut(|words| {
        if size_of_val(&words[..]) < bytes {
            *words = zeros(bytes.div_ceil(size_of::<u64>()))?;
        }
        work(&mut bytemuck::cast_slice_mut(words)[..bytes])
    })
}

/// As [`row_by_row`], on what `before` makes of each row.
fn after(before: &Portion, each: impl RowWork) -> Result<Gather> {
    let (first, between_bytes) = (compile(before)?, before.output.row_bytes());
    Ok(Box::new(move |rows, RowsOut { bytes, row_bytes, pitch_bytes, .. }| {
        with_between(between_bytes, |between| {
            (0..rows.from.len()).try_for_each(|index| {
                let (from, numbers) =
                    (rows.from.part(index..index + 1), &rows.numbers[index..][..1]);
                let target = RowsOut {
                    bytes: between,
                    row_bytes: between_bytes,
                    pitch_bytes: 0,
                    scratch: None,
                };
                let epoch_key = rows.epoch_key.after(index);
                first(Rows { from, numbers, epoch_key, ..rows }, target)?;
                each(between, numbers[0], &mut bytes[index * pitch_bytes..][..row_bytes])
            })
        })
    }))
}
