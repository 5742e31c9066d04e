//! Columns of every stored type, with their awkward values, and chains to put them through.

use gpufeed::{Column, DType, Dataset, Field, OutOfRange, Transform, Values, bf16, f16};

pub const STORED: [DType; 13] = {
    use DType::*;
    [Bool, U8, I8, U16, I16, U32, I32, U64, I64, F16, Bf16, F32, F64]
};
pub const FLOATS: [DType; 4] = [DType::F16, DType::Bf16, DType::F32, DType::F64];
pub const INTEGERS: [DType; 8] = {
    use DType::*;
    [U8, I8, U16, I16, U32, I32, U64, I64]
};

/// Random bits, after the type's extremes.
pub fn column(dtype: DType, rows: usize, shape: &[usize]) -> (Dataset, Vec<u8>) {
    let field = Field::new("x", dtype, shape);
    let edges = [
        f64::NAN,
        f64::INFINITY,
        f64::NEG_INFINITY,
        -0.0,
        65_519.0,
        65_520.0,
        6e-8,
        1e-40,
        0.1,
        -3.5,
    ];
    let mut bytes: Vec<u8> = match dtype {
        DType::F16 => edges.iter().flat_map(|&x| f16::from_f64(x).to_le_bytes()).collect(),
        DType::Bf16 => edges.iter().flat_map(|&x| bf16::from_f64(x).to_le_bytes()).collect(),
        DType::F32 => edges.iter().flat_map(|&x| (x as f32).to_le_bytes()).collect(),
        DType::F64 => edges.iter().flat_map(|x| x.to_le_bytes()).collect(),
        _ => [vec![0; 8], vec![0xff; 8], vec![0; 7], vec![0x80]].concat(),
    };
    let mut random = fastrand::Rng::with_seed(7);
    bytes.resize_with(rows * field.row_bytes(), || random.u8(..));
    (Dataset::from_bytes(field, bytes.clone()).unwrap(), bytes)
}

pub fn decode(dtype: DType, bytes: &[u8]) -> Vec<f64> {
    use bytemuck::pod_read_unaligned as read;
    let value = |bytes: &[u8]| match dtype {
        DType::Bool => f64::from(bytes[0] != 0),
        DType::U8 => f64::from(bytes[0]),
        DType::I8 => f64::from(read::<i8>(bytes)),
        DType::U16 => f64::from(read::<u16>(bytes)),
        DType::I16 => f64::from(read::<i16>(bytes)),
        DType::U32 => f64::from(read::<u32>(bytes)),
        DType::I32 => f64::from(read::<i32>(bytes)),
        DType::U64 => read::<u64>(bytes) as f64,
        DType::I64 => read::<i64>(bytes) as f64,
        DType::F16 => read::<f16>(bytes).to_f64(),
        DType::Bf16 => read::<bf16>(bytes).to_f64(),
        DType::F32 => f64::from(read::<f32>(bytes)),
        DType::F64 => read::<f64>(bytes),
        other => panic!("{other} is not real"),
    };
    bytes.chunks(dtype.size()).map(value).collect()
}

pub fn values(column: &Column) -> Vec<f64> {
    decode(column.dtype(), &column.to_bytes().unwrap())
}

/// A normalisation of rows of this shape, with the mean and std of each element of a row.
pub struct Case {
    pub shape: Vec<usize>,
    pub transform: Transform,
    pub constants: Vec<(f64, f64)>,
}

/// Constants that change within a vector, between vectors, and never.
pub fn cases() -> Vec<Case> {
    let case = |shape: &[usize], own: &[usize], index: &dyn Fn(usize) -> usize| {
        let len = own.iter().product();
        let (mean, std): (Vec<_>, Vec<_>) =
            (0..len).map(|i| (0.5 + i as f64, 2.0 + 0.25 * i as f64)).unzip();
        let constants = (0..shape.iter().product())
            .map(|element| (mean[index(element)], std[index(element)]))
            .collect();
        Case {
            shape: shape.to_vec(),
            transform: Transform::normalize(Values::new(own, mean), Values::new(own, std)),
            constants,
        }
    };
    vec![
        case(&[], &[], &|_| 0),
        case(&[7], &[7], &|e| e),
        case(&[3, 16, 16], &[3, 1, 1], &|e| e / 256),
        case(&[3, 5, 3], &[3, 1, 1], &|e| e / 15),
        case(&[19, 5, 3], &[3], &|e| e % 3),
        case(&[2, 3, 4, 2], &[2, 1, 4, 1], &|e| e / 24 * 4 + e / 2 % 4),
    ]
}

/// Fill, clip, log1p, scale and normalise, with constants for each of 7 features.
pub fn tabular_chain() -> Vec<Transform> {
    let each = |first: f64| (0..7).map(|feature| first + f64::from(feature)).collect::<Vec<_>>();
    vec![
        Transform::fill_nan(each(1.0)),
        Transform::clip(-0.5, each(100.0)),
        Transform::log1p(),
        Transform::scale(3.0),
        Transform::normalize(each(0.25), each(2.0)),
    ]
}

/// Shapes with lines that are whole vectors and lines that are not, and chains for them.
pub fn image_chains() -> Vec<(Vec<usize>, Vec<Transform>)> {
    use Transform as T;
    let flips = || [T::random_horizontal_flip(0.5), T::random_vertical_flip(0.5)];
    let channels = |axis| T::normalize_along(axis, [1.0, 2.0, 3.0], [4.0, 5.0, 6.0]);
    vec![
        (vec![3, 9, 11], [&[T::random_crop([8, 16], 4)], &flips()[..]].concat()),
        (
            vec![9, 11, 3],
            [&flips()[..], &[T::random_crop([7, 5], 2), T::center_crop([10, 8])]].concat(),
        ),
        (vec![9, 11, 3], vec![channels(2), T::random_crop([6, 8], 0), T::channels_first()]),
        (vec![9, 11], vec![T::center_crop([4, 7]), T::channels_first(), T::log1p()]),
        (
            vec![9, 11, 3],
            [
                &[T::random_crop([9, 9], 2), T::resize([13, 20]), T::random_crop([12, 16], 1)],
                &flips()[..],
                &[T::channels_first(), channels(0)],
            ]
            .concat(),
        ),
        (vec![9, 11, 3], vec![T::random_horizontal_flip(0.5), T::resize([4, 5]), channels(-1)]),
    ]
}

/// Numbers and codes to be joined in one matrix: `n` of 3 floats, `c` below 4, and `d` below 2 and 5.
pub fn table(rows: usize) -> Dataset {
    let n = Dataset::from_vec("n", &[3], (0..3 * rows).map(|index| index as f32).collect());
    let c = Dataset::from_vec("c", &[], (0..rows).map(|row| row as i64 % 4).collect());
    let d = Dataset::from_vec(
        "d",
        &[2],
        (0..rows).flat_map(|row| [row as u8 % 2, row as u8 % 5]).collect(),
    );
    n.unwrap().join(c.unwrap()).unwrap().join(d.unwrap()).unwrap()
}

pub fn joined(builder: gpufeed::LoaderBuilder) -> gpufeed::LoaderBuilder {
    builder
        .transform("c", [Transform::one_hot(4, OutOfRange::Error)])
        .transform("n", [Transform::normalize([0.0, 1.0, 2.0], 3.0)])
        .transform("d", [Transform::one_hot_features([2, 5], OutOfRange::Error)])
        .index("row")
        .concat("x", ["c", "n", "d", "row"])
}
