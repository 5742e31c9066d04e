//! Tar members under right checksums, which a fuzzer could not find for itself. Bars divide the
//! input into members, each of which is a name, a colon, a type and the contents.
#![no_main]

#[allow(dead_code)]
#[path = "../../tests/formats/archive.rs"]
mod archive;

use gpufeed_fuzz::{options, save, stream};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let member = |line: &[u8]| {
        let (name, rest) = line.split_at(line.iter().position(|&byte| byte == b':')?);
        let (&kind, contents) = rest[1..].split_first()?;
        Some(archive::entry(&String::from_utf8_lossy(name), kind, contents))
    };
    let members = bytes.split(|&byte| byte == b'|').filter_map(member);
    let path = save("shard.tar", &Vec::from_iter(members.flatten().chain(archive::END)));
    stream(&options(), &path);
    stream(&options().default_fill(0.0).images(["jpg"]), &path);
});
