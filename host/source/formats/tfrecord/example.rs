//! The protocol buffer `tf.train.Example`, read without copying.
//!
//! ```text
//! Example  { 1: Features }            SequenceExample has this too, and 2: FeatureLists
//! Features { 1: repeated { 1: key, 2: Feature } }
//! Feature  { 1: BytesList | 2: FloatList | 3: Int64List }, each { 1: repeated value }
//! ```

use rustc_hash::FxHashMap;

pub const NOT_AN_EXAMPLE: &str =
    "is not a tf.train.Example; only those are read, so write the data as Examples or as .npy";

/// The bytes are no protocol buffer.
pub struct Malformed;

// A tag is a field's number and its wire type.
const FIRST: u64 = 1 << 3 | 2;
const SECOND: u64 = 2 << 3 | 2;
const THIRD: u64 = 3 << 3 | 2;
const FIRST_VARINT: u64 = 1 << 3;
const FIRST_32_BITS: u64 = 1 << 3 | 5;

#[inline]
pub fn varint(bytes: &mut &[u8]) -> Result<u64, Malformed> {
    let mut value = 0;
    for (index, &byte) in bytes.iter().take(10).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            *bytes = &bytes[index + 1..];
            return Ok(value);
        }
    }
    Err(Malformed)
}

/// Takes one field from the front of a message: its tag, and the bytes of its value.
#[inline]
fn field<'a>(message: &mut &'a [u8]) -> Result<(u64, &'a [u8]), Malformed> {
    let tag = varint(message)?;
    let len = match tag & 7 {
        _ if tag >> 3 == 0 => return Err(Malformed),
        0 => {
            let mut rest = *message;
            varint(&mut rest)?;
            message.len() - rest.len()
        }
        1 => 8,
        2 => varint(message)? as usize,
        5 => 4,
        _ => return Err(Malformed),
    };
    Ok((tag, message.split_off(..len).ok_or(Malformed)?))
}

/// Takes a map's entry from the front of a message, if it is a short one in the usual form.
#[inline]
fn short_entry<'a>(map: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let &[0x0a, len @ 2..0x80, 0x0a, key_len, ..] = *map else { return None };
    let (entry, rest) = map.split_at_checked(2 + usize::from(len))?;
    let (key, value) = entry[4..].split_at_checked(key_len.into())?;
    let [0x12, value_len, value @ ..] = value else { return None };
    (value.len() == usize::from(*value_len)).then(|| {
        *map = rest;
        (key, value)
    })
}

/// Calls `each` with every key and its `Feature`, or with its `FeatureList` if `lists` is set.
#[inline]
pub fn features<'a>(
    mut example: &'a [u8],
    lists: bool,
    mut each: impl FnMut(&'a [u8], &'a [u8]),
) -> Result<(), Malformed> {
    while !example.is_empty() {
        let (tag, mut map) = field(&mut example)?;
        while tag == if lists { SECOND } else { FIRST } && !map.is_empty() {
            let (mut key, mut value) = (&map[..0], &map[..0]);
            if let Some(short) = short_entry(&mut map) {
                (key, value) = short;
            } else {
                let (FIRST, mut entry) = field(&mut map)? else { continue };
                while !entry.is_empty() {
                    match field(&mut entry)? {
                        (FIRST, bytes) => key = bytes,
                        (SECOND, bytes) => value = bytes,
                        _ => {}
                    }
                }
            }
            each(key, value);
        }
    }
    Ok(())
}

/// The `Feature` of one key, which is empty if there is none. Of two entries with the key, the last counts.
pub fn feature<'a>(example: &'a [u8], key: &str) -> Result<&'a [u8], Malformed> {
    let mut found = &example[..0];
    features(example, false, |own, feature| {
        if own == key.as_bytes() {
            found = feature;
        }
    })?;
    Ok(found)
}

/// Some of a feature's values.
#[derive(Clone, Copy)]
pub enum FeatureValues<'a> {
    /// One string.
    Bytes(&'a [u8]),
    Floats(&'a [u8]),
    /// Varints, end to end.
    Integers(&'a [u8]),
}

/// Calls `each` with the values of a `Feature`, whether they are packed, unpacked or split.
#[inline]
pub fn values<'a, E: From<Malformed>>(
    mut feature: &'a [u8],
    mut each: impl FnMut(FeatureValues<'a>) -> Result<(), E>,
) -> Result<(), E> {
    while !feature.is_empty() {
        let (kind, mut list) = field(&mut feature)?;
        while matches!(kind, FIRST | SECOND | THIRD) && !list.is_empty() {
            match (kind, field(&mut list)?) {
                (FIRST, (FIRST, bytes)) => each(FeatureValues::Bytes(bytes))?,
                (SECOND, (FIRST, bytes)) if bytes.len() % 4 != 0 => return Err(Malformed.into()),
                (SECOND, (FIRST | FIRST_32_BITS, bytes)) => each(FeatureValues::Floats(bytes))?,
                (THIRD, (FIRST | FIRST_VARINT, bytes)) => each(FeatureValues::Integers(bytes))?,
                _ => {}
            }
        }
    }
    Ok(())
}

/// Numbers strings in the order in which they are added.
#[derive(Clone, Default)]
pub struct Numbering {
    /// Strings of up to 16 bytes, as integers, which need no call to compare.
    short: FxHashMap<(u64, u64, u8), u32>,
    long: FxHashMap<Box<[u8]>, u32>,
}

impl Numbering {
    /// The first and the last bytes, which may overlap, and the length.
    #[inline]
    fn pack(text: &[u8]) -> Option<(u64, u64, u8)> {
        let len = text.len();
        let (first, last) = match len {
            0 => (0, 0),
            1..4 => (u64::from(text[0]) << 8 | u64::from(text[len / 2]), text[len - 1].into()),
            4..8 => (
                u32::from_le_bytes(*text.first_chunk()?).into(),
                u32::from_le_bytes(*text.last_chunk()?).into(),
            ),
            8..=16 => {
                (u64::from_le_bytes(*text.first_chunk()?), u64::from_le_bytes(*text.last_chunk()?))
            }
            _ => return None,
        };
        Some((first, last, len as u8))
    }

    #[inline]
    pub fn get(&self, text: &[u8]) -> Option<usize> {
        let number = match Self::pack(text) {
            Some(packed) => self.short.get(&packed),
            None => self.long.get(text),
        };
        number.map(|&number| number as usize)
    }

    /// The string's number, which is the next one if it is new.
    pub fn add(&mut self, text: &[u8]) -> usize {
        let next = self.count() as u32;
        *match Self::pack(text) {
            Some(packed) => self.short.entry(packed).or_insert(next),
            None => self.long.entry(text.into()).or_insert(next),
        } as usize
    }

    pub fn count(&self) -> usize {
        self.short.len() + self.long.len()
    }
}
