//! Columns of every stored type, with their awkward values, and chains to put them through.

use gpufeed::{Column, DType, Dataset, Field, Transform, Values, bf16, f16};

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
