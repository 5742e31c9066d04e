//! What the index keeps of a member: its place, its integer, or the place of its array's values.

use std::io::Read;

use super::catalog::{ArrayPlace, Content, place};
use super::keys;
use super::members::{TarMember, unreadable};
use crate::source::formats::npy;
use crate::store::BlobReader;
use crate::{Error, Field, Result};

/// Leaves room for white space around the digits.
const MAX_INTEGER_BYTES: usize = 64;

/// Reads the members of one ending.
pub struct CellReader {
    pub first_name: String,
    /// The header and the length of the last .npy member, which most of the next ones repeat, and its
    /// place from the member's start.
    last_array: Option<(Vec<u8>, usize, ArrayPlace)>,
}

fn head(reader: &BlobReader, member: &mut TarMember, len: usize) -> Result<Vec<u8>> {
    let mut head = Vec::with_capacity(len);
    let read = (&mut member.contents).take(len as u64).read_to_end(&mut head);
    read.map(|_| head).map_err(|cause| unreadable(&**reader.blob(), member.start, cause))
}

impl CellReader {
    /// Also gives what such members are taken to hold until one has been read.
    pub fn new(ending: &str, first_name: &str) -> (Self, Content) {
        let content = if keys::is_integer(ending) { Content::Integers } else { Content::Bytes };
        let content = if keys::is_array(ending) { Content::Unread } else { content };
        (Self { first_name: first_name.into(), last_array: None }, content)
    }

    /// Changes `content` if the member does not fit it.
    pub fn cell(
        &mut self,
        reader: &BlobReader,
        mut member: TarMember,
        name: &str,
        content: &mut Content,
    ) -> Result<u64> {
        let outcome = match content {
            Content::Bytes => Ok(place(&member.bytes)),
            Content::Integers => {
                let head = head(reader, &mut member, MAX_INTEGER_BYTES)?;
                let text = String::from_utf8_lossy(&head);
                let value = text.trim().parse::<i64>().ok();
                value.filter(|_| head.len() == member.bytes.len()).map(|it| it as u64).ok_or_else(|| {
                    Content::Unusable(format!(
                        "has {text:?} in the member {name}, which is no 64-bit integer; write numbers, or leave it out"
                    ))
                })
            }
            Content::Unread | Content::Arrays { .. } => {
                self.array(reader, member, name, content)?
            }
            Content::Unusable(_) | Content::Damaged(_) => Ok(0),
        };
        Ok(outcome.map_err(|instead| *content = instead).unwrap_or(0))
    }

    fn array(
        &mut self,
        reader: &BlobReader,
        mut member: TarMember,
        name: &str,
        content: &mut Content,
    ) -> Result<Result<u64, Content>> {
        let (start, len) = (member.bytes.start, member.bytes.len());
        if let Some((header, usual_len, place)) = &self.last_array
            && len == *usual_len
            && head(reader, &mut member, header.len())? == *header
        {
            return Ok(
                Ok(ArrayPlace { offset_bytes: start + place.offset_bytes, ..*place }.cell()),
            );
        }
        let unusable = |problem: &str| Ok(Err(Content::Unusable(format!("in {name} {problem}"))));
        let layout = match npy::layouts(reader, member.bytes, "", ".").map(|mut all| all.pop()) {
            Ok(Some((own, Ok(layout)))) if own.is_empty() => layout,
            Ok(Some((own, Err(problem)))) if own.is_empty() => return unusable(&problem),
            Ok(_) => return unusable("holds structures; save each field as a member of its own"),
            Err(Error::File { problem, .. }) => {
                return Ok(Err(Content::Damaged(format!("its member {name} {problem}"))));
            }
            Err(other) => return Err(other),
        };
        let (dtype, shape) = (layout.dtype, [&layout.shape[..], &layout.item_shape].concat());
        if let Some(problem) = Field::new("npy", dtype, &*shape).problem() {
            return unusable(&format!("cannot be loaded: {problem}"));
        }
        match content {
            Content::Arrays { dtype: usual, shape: axes }
                if (*usual, &*axes) != (dtype, &shape) =>
            {
                return unusable(&format!(
                    "holds {dtype}{shape:?}, but {usual}{axes:?} in {}; save all with one type and shape",
                    self.first_name
                ));
            }
            _ => *content = Content::Arrays { dtype, shape },
        }
        let place = ArrayPlace {
            offset_bytes: layout.offset_bytes,
            fortran: layout.fortran,
            big_endian: layout.big_endian,
        };
        let header = reader.bytes(start..place.offset_bytes)?;
        let relative = ArrayPlace { offset_bytes: header.len(), ..place };
        self.last_array = Some((header, len, relative));
        Ok(Ok(place.cell()))
    }
}
