//! Files of GPU code, made from their layouts.

use std::io::{Cursor, Write};

pub fn ptx(version: &str, target: &str) -> Vec<u8> {
    let header = format!(".version {version}\n.target {target}\n.address_size 64\n");
    format!("// a comment {{\n{header}.visible .entry k()\n{{\n  ret;\n}}\n").into_bytes()
}

fn put(bytes: &mut [u8], offset: usize, value: &[u8]) {
    bytes[offset..][..value.len()].copy_from_slice(value);
}

/// One container. An entry is `86` for a cubin or `86/8.4` for PTX, with `a`, `f` or `z` (zstd) after the 86.
pub fn fatbin(entries: &str) -> Vec<u8> {
    let mut bytes = vec![0x50, 0xED, 0x55, 0xBA, 1, 0, 16, 0, 0, 0, 0, 0, 0, 0, 0, 0];
    for entry in entries.split(' ') {
        let (target, version) = entry.split_once('/').unwrap_or((entry, "0.0"));
        let (major, minor) = version.split_once('.').unwrap();
        let number: u32 = target.trim_end_matches(['a', 'f', 'z']).parse().unwrap();
        let flags = [('a', 0x10_0000), ('f', 0x20_0000), ('z', 0x8000_u32)];
        let flags: u32 =
            flags.iter().filter(|flag| target.contains(flag.0)).map(|flag| flag.1).sum();
        let mut header = [0; 72];
        put(&mut header, 0, &[if entry.contains('/') { 1 } else { 2 }, 0, 1, 1, 64, 0, 0, 0, 8]);
        put(&mut header, 24, &[minor.parse().unwrap(), 0, major.parse().unwrap()]);
        put(&mut header, 28, &number.to_le_bytes());
        put(&mut header, 40, &flags.to_le_bytes());
        bytes.extend(header);
    }
    let len = bytes.len() as u64 - 16;
    put(&mut bytes, 8, &len.to_le_bytes());
    bytes
}

/// A shared library with these sections of read-only data.
pub fn library(sections: &[(&str, &[u8])]) -> Vec<u8> {
    let names: String =
        sections.iter().map(|(name, _)| format!("\0{name}")).chain(["\0\0".into()]).collect();
    let (mut bytes, mut table, mut name_offset) = (vec![0; 64], vec![0; 64], 1_u32);
    for (name, data) in sections.iter().copied().chain([("", names.as_bytes())]) {
        let mut header = [0; 64];
        put(&mut header, 0, &name_offset.to_le_bytes());
        put(&mut header, 4, if name.is_empty() { &[3] } else { &[1, 0, 0, 0, 2] });
        put(&mut header, 24, &bytes.len().to_le_bytes());
        put(&mut header, 32, &data.len().to_le_bytes());
        table.extend(header);
        bytes.extend(data);
        name_offset += name.len() as u32 + 1;
    }
    let (table_offset, count) = (bytes.len(), sections.len() as u8 + 2);
    put(&mut bytes, 0, b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x03\0\x3e\0\x01");
    put(&mut bytes, 40, &table_offset.to_le_bytes());
    put(&mut bytes, 52, &[64, 0, 0, 0, 0, 0, 64, 0, count, 0, count - 1]);
    [bytes, table].concat()
}

pub fn cubin(capability: u8) -> Vec<u8> {
    let mut bytes = library(&[(".text.k", &[0; 16])]);
    (bytes[7], bytes[18], bytes[48]) = (0x33, 190, capability);
    bytes
}

pub fn archive(member: &[u8]) -> Vec<u8> {
    let header = format!(
        "!<arch>\n{:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n",
        "k.o/",
        0,
        0,
        0,
        644,
        member.len()
    );
    [header.as_bytes(), member].concat()
}

pub fn wheel(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        writer.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}
