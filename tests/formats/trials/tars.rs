//! Tar members under right checksums, which a fuzzer could not find for itself.

use std::path::Path;

use gpufeed::{Dataset, OpenOptions, Result};

use super::{accepted, read_end, without_indexes, write};
use crate::archive::{END, entry};

/// Bars divide a script into members, each of which is a name, a colon, a type and the contents.
fn archive(script: &[u8]) -> Vec<u8> {
    let member = |line: &[u8]| {
        let (name, rest) = line.split_at(line.iter().position(|&byte| byte == b':')?);
        let (&kind, contents) = rest[1..].split_first()?;
        Some(entry(&String::from_utf8_lossy(name), kind, contents))
    };
    script.split(|&byte| byte == b'|').filter_map(member).flatten().chain(END).collect()
}

/// All that a dataset holds, as text. Each row's names are found again in the headers.
fn contents(data: &Dataset) -> Result<String> {
    read_end(data)?;
    let mut text = format!("{:?}", data.file_names(0..data.len()).unwrap());
    for field in data.fields() {
        if field.is_encoded {
            let mut reader = data.image_reader(&field.name)?;
            (0..data.len()).for_each(|row| text += &format!("{:?}", reader.read(row).unwrap()));
        } else {
            text += &format!("{field}: {:?}", data.column_bytes(&field.name).unwrap());
        }
    }
    Ok(text)
}

/// A shard gives the same from its kept index as from a scan. Says whether it was accepted.
pub fn scan_and_index_agree(folder: &Path, script: &[u8]) -> bool {
    let path = write(folder, "shard.tar", archive(script));
    let check = |options: OpenOptions| {
        let read = || options.open(&path).and_then(|data| contents(&data));
        let (scanned, indexed) = (read(), read());
        assert_eq!(format!("{scanned:?}"), format!("{indexed:?}"));
        accepted(scanned).is_some()
    };
    check(without_indexes(folder))
        | check(without_indexes(folder).default_fill(0.0).images(["jpg"]))
}
