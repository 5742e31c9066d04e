//! Tar archives, laid out by hand so that they can be wrong.

/// A header of this type, and the contents in whole blocks.
pub fn entry(name: &str, kind: u8, contents: &[u8]) -> Vec<u8> {
    let mut bytes = vec![0; 512];
    let size = format!("{:011o}", contents.len());
    let name = &name.as_bytes()[..name.len().min(100)];
    let fields = [
        (0, name),
        (124, size.as_bytes()),
        (148, b"        "),
        (156, &[kind]),
        (257, b"ustar\x0000"),
    ];
    fields.iter().for_each(|&(at, field)| bytes[at..][..field.len()].copy_from_slice(field));
    let sum = format!("{:06o}\0", bytes.iter().map(|&byte| u32::from(byte)).sum::<u32>());
    bytes[148..155].copy_from_slice(sum.as_bytes());
    bytes.extend(contents);
    bytes.resize(bytes.len().next_multiple_of(512), 0);
    bytes
}

pub const END: [u8; 1024] = [0; 1024];

pub fn tar<N: AsRef<str>, C: AsRef<[u8]>>(members: impl IntoIterator<Item = (N, C)>) -> Vec<u8> {
    let file = |(name, contents): (N, C)| entry(name.as_ref(), b'0', contents.as_ref());
    members.into_iter().flat_map(file).chain(END).collect()
}
