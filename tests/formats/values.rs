//! Comparing a dataset with what another library read.

use std::collections::BTreeMap;

use gpufeed::{DType, Dataset, Device, Io, Loader, LoaderBuilder, Shuffle};

/// For each column its type, its row shape, and its bytes in hexadecimal.
pub type Columns = BTreeMap<String, (DType, Vec<usize>, String)>;

/// An epoch's rows, put back in their stored order.
pub fn read(
    data: &Dataset,
    settings: impl FnOnce(LoaderBuilder) -> LoaderBuilder,
) -> gpufeed::Result<Columns> {
    let mut rows: Vec<_> = data.fields().map(|_| BTreeMap::new()).collect();
    let mut builder = Loader::builder(data, 5).device(Device::Cpu).index("#");
    for field in data.fields().filter(|field| ["inputs", "targets"].contains(&&*field.name)) {
        builder = builder.transform(&field.name, [gpufeed::Transform::cast(field.dtype)]);
    }
    for batch in &mut settings(builder).build()? {
        let batch = batch?;
        for (field, rows) in data.fields().zip(&mut rows) {
            let values = batch[&*field.name].as_bytes()?.chunks(field.row_bytes());
            for (&row, bytes) in batch["#"].as_slice::<i64>()?.iter().zip(values) {
                assert!(rows.insert(row, hex(bytes)).is_none(), "row {row} came twice");
            }
        }
    }
    let columns = data.fields().zip(rows).map(|(field, rows)| {
        (field.name.clone(), (field.dtype, field.shape.clone(), rows.into_values().collect()))
    });
    Ok(columns.collect())
}

/// One column's values, which every way of reading must agree on.
pub fn column<T: gpufeed::Scalar>(data: &Dataset, name: &str) -> gpufeed::Result<Vec<T>> {
    let stored = read(data, |builder| builder)?;
    for io in [Io::Map, Io::Read] {
        assert_eq!(read(data, |builder| builder.shuffle(Shuffle::Full).io(io))?, stored);
    }
    let builder = Loader::builder(data, data.len() as usize).device(Device::Cpu);
    builder.build()?.next_batch()?.unwrap()[name].to_vec()
}

/// The files of a column of encoded images as text, or in brackets why a row has none.
pub fn image_files(data: &Dataset, name: &str) -> Vec<String> {
    let mut reader = data.image_reader(name).unwrap();
    let text = |row| match reader.read(row).unwrap() {
        Ok(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        Err(why) => format!("[{why}]"),
    };
    (0..data.len()).map(text).collect()
}

pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect()
}
