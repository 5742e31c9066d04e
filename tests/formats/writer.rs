//! TFRecord files with contents that TensorFlow's writer would not produce, or too many to commit.

fn varint(mut value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}

/// A field that has a length.
pub fn field(number: u8, bytes: &[u8]) -> Vec<u8> {
    [&[number << 3 | 2], &varint(bytes.len() as u64)[..], bytes].concat()
}

pub fn strings(values: &[&str]) -> Vec<u8> {
    field(1, &values.iter().flat_map(|value| field(1, value.as_bytes())).collect::<Vec<_>>())
}

pub fn floats(values: &[f32]) -> Vec<u8> {
    field(2, &field(1, bytemuck::cast_slice(values)))
}

pub fn integers(values: &[i64]) -> Vec<u8> {
    field(3, &field(1, &values.iter().flat_map(|&value| varint(value as u64)).collect::<Vec<_>>()))
}

pub fn example(features: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let entry = |(key, feature): &(&str, Vec<u8>)| {
        field(1, &[field(1, key.as_bytes()), field(2, feature)].concat())
    };
    field(1, &features.iter().map(entry).collect::<Vec<_>>().concat())
}

pub fn tfrecord(payloads: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let checked = |bytes: &[u8]| {
        let checksum = crc_fast::crc32_iscsi(bytes).rotate_right(15).wrapping_add(0xa282_ead8);
        [bytes, &checksum.to_le_bytes()].concat()
    };
    let record = |payload: Vec<u8>| {
        [checked(&(payload.len() as u64).to_le_bytes()), checked(&payload)].concat()
    };
    payloads.into_iter().map(record).collect::<Vec<_>>().concat()
}
