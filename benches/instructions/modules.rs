//! Prints, as JSON, the module that a GPU would be given for each kind of kernel.

use gpufeed::internal::kernel_listings;
use gpufeed::{DType, Dataset, Field, Loader, LoaderBuilder, OutOfRange, Result, Transform as T};
use serde_json::json;

const ROWS: usize = 256;
const AFFINE: Option<f64> = Some(6.0);
const RESIZE: Option<f64> = Some(45.0);

fn column(name: &str, dtype: DType, shape: &[usize]) -> Result<Dataset> {
    let field = Field::new(name, dtype, shape);
    let bytes = vec![0; field.row_bytes() * ROWS];
    Dataset::from_bytes(field, bytes)
}

fn one(dtype: DType, shape: &[usize], chain: &[T]) -> Result<LoaderBuilder> {
    Ok(Loader::builder(&column("x", dtype, shape)?, ROWS).transform("x", chain.to_vec()))
}

/// Columns that are each normalised by numbers of their own, and their names.
fn many(count: usize, dtype: DType, shape: &[usize]) -> Result<(LoaderBuilder, Vec<String>)> {
    let names = Vec::from_iter((0..count).map(|index| format!("c{index}")));
    let first = column(&names[0], dtype, shape)?;
    let data =
        names[1..].iter().try_fold(first, |all, name| all.join(column(name, dtype, shape)?))?;
    let normalise = |builder: LoaderBuilder, (name, mean): (&String, i32)| {
        builder.transform(name, [T::normalize(f64::from(mean), 2.0)])
    };
    Ok((names.iter().zip(0..).fold(Loader::builder(&data, ROWS), normalise), names))
}

/// Each kind's name, its most instructions an element, and a loader of that kind alone.
fn kinds(tokens: &Dataset) -> Result<Vec<(&'static str, Option<f64>, LoaderBuilder)>> {
    use DType::{Bf16, F16, F32, I32, I64, U8, U16};
    let (planar, interleaved) = (&[3, 224, 224], &[256, 256, 3]);
    let (affine, by_feature) = (|| T::normalize(127.5, 64.0), || T::normalize(vec![0.5; 500], 2.0));
    let by_channel = |axis| T::normalize_along(axis, [1.0, 2.0, 3.0], 2.0);
    let (crop, flip) =
        (|padding| T::random_crop([224; 2], padding), || T::random_horizontal_flip(0.5));
    let (resize, first) = (|| T::resize([224; 2]), T::channels_first);
    let long = [T::fill_nan(0.0), T::clip(0.0, 9.0), T::log1p(), by_feature()];
    let erase = T::random_erasing(gpufeed::RandomErasing::default());
    let (scalars, names) = many(500, F32, &[])?;
    let with_labels = column("x", U8, planar)?.join(column("y", U8, &[])?)?;
    let with_labels = Loader::builder(&with_labels, ROWS)
        .transform("x", [by_channel(0)])
        .transform("y", [T::cast(I64)]);
    Ok(vec![
        ("copy float32", None, one(F32, &[1024], &[])?),
        ("widen uint16 to int64", None, one(U16, &[1024], &[T::cast(I64)])?),
        ("inputs and targets, uint16 to int64", None, Loader::builder(tokens, ROWS)),
        ("affine, uint8 to float32", AFFINE, one(U8, &[784], &[affine()])?),
        ("affine, uint8 to float16", AFFINE, one(U8, &[784], &[affine(), T::cast(F16)])?),
        ("affine, uint8 to bfloat16", AFFINE, one(U8, &[784], &[affine(), T::cast(Bf16)])?),
        ("affine, 40 columns of uint8 to float32", AFFINE, many(40, U8, &[784])?.0),
        ("by channel, uint8 to float32", AFFINE, one(U8, planar, &[by_channel(0)])?),
        ("by channel, with labels", AFFINE, with_labels),
        ("by channel, channels last", AFFINE, one(U8, interleaved, &[by_channel(-1)])?),
        ("by feature, float32", AFFINE, one(F32, &[500], &[by_feature()])?),
        ("cast float32 to bfloat16", None, one(F32, &[500], &[T::cast(Bf16)])?),
        ("fill, clip, log1p, normalise", None, one(F32, &[500], &long)?),
        ("padded crop, flip, normalise", None, one(U8, planar, &[crop(8), flip(), by_channel(0)])?),
        (
            "channels-last crop to channels first",
            None,
            one(U8, interleaved, &[crop(0), flip(), first(), by_channel(0)])?,
        ),
        ("channels-last crop", None, one(U8, interleaved, &[crop(0), flip(), by_channel(-1)])?),
        (
            "resize to channels first",
            RESIZE,
            one(U8, interleaved, &[resize(), first(), by_channel(0)])?,
        ),
        ("resize, channels last", RESIZE, one(U8, interleaved, &[resize(), by_channel(-1)])?),
        (
            "crop, resize, flip",
            RESIZE,
            one(
                U8,
                interleaved,
                &[T::random_crop([200; 2], 0), resize(), flip(), first(), by_channel(0)],
            )?,
        ),
        (
            "padded crop, resize, padded crop",
            RESIZE,
            one(U8, interleaved, &[crop(8), resize(), crop(8), first(), by_channel(0)])?,
        ),
        ("resize, one channel", RESIZE, one(U8, &[256, 256], &[resize(), affine()])?),
        (
            "crop, resize, flip, channels last",
            RESIZE,
            one(U8, interleaved, &[T::random_crop([200; 2], 0), resize(), flip(), by_channel(-1)])?,
        ),
        (
            "crop, resize, flip, one channel",
            RESIZE,
            one(U8, &[256, 256], &[T::random_crop([200; 2], 0), resize(), flip(), affine()])?,
        ),
        (
            "padded crop, resize, padded crop, one channel",
            None,
            one(U8, &[256, 256], &[crop(8), resize(), crop(8), affine()])?,
        ),
        (
            "crop, flip, normalise, erase",
            None,
            one(U8, interleaved, &[crop(0), flip(), first(), by_channel(0), erase])?,
        ),
        ("one-hot", None, one(I32, &[8], &[T::one_hot(100, OutOfRange::Error)])?),
        ("concat of 500 scalars", None, scalars.concat("all", names)),
    ])
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let file = tempfile::Builder::new().suffix(".bin").tempfile()?;
    std::fs::write(&file, vec![0; 2 * (1024 * ROWS + 1)])?;
    let tokens = Dataset::options().dtype(DType::U16).seq_len(1024).open(file.path())?;
    let mut modules = Vec::new();
    for (name, limit, builder) in kinds(&tokens)? {
        let delivered = Vec::from_iter(builder.plan()?.columns.into_iter().map(|it| it.delivered));
        let [(ptx, threads)] = &kernel_listings(&builder, 90)?[..] else {
            return Err(format!("{name} is not one launch").into());
        };
        let elements = ROWS * delivered.iter().map(Field::row_len).sum::<usize>();
        let bytes = ROWS * delivered.iter().map(Field::row_bytes).sum::<usize>();
        modules.push(json!({
            "name": name, "limit": limit, "ptx": ptx, "threads": threads,
            "elements": elements, "delivered_bytes": bytes,
        }));
    }
    Ok(serde_json::to_writer(std::io::stdout(), &modules)?)
}
