//! A look at the sizes of a few images, for a chain that needs them all to have one.

use super::file::{self, Setback, Whence};
use crate::Result;
use crate::dataset::Album;
use crate::picture::Header;
use crate::store::{Handles, Input};
use crate::transform::Sizes;

/// Spread over the rows. An odd image elsewhere is an error when its turn comes.
const SAMPLED_ROWS: u64 = 16;

pub fn sizes_of(album: &Album) -> Result<Sizes> {
    let (mut input, handles, mut buffer) = (Input::opening([]), Handles::default(), Vec::new());
    let (mut first, mut damage) = (None::<(String, [usize; 2])>, None);
    let count = SAMPLED_ROWS.min(album.rows());
    for row in (0..count).map(|number| number * album.rows() / count) {
        let header = file::read(album, row, (&mut input, &handles), &mut buffer, |_| Ok(()))
            .and_then(|len| {
                Header::read(&buffer[..len], album.stored.is_upright).map_err(Setback::Damaged)
            });
        let whence = Whence::of(album, row, &mut input);
        match (header.map(|header| header.size()), &first) {
            (Ok(size), None) => first = Some((whence.name(), size)),
            (Ok(size @ [height, width]), Some((name, usual @ [rows, columns])))
                if size != *usual =>
            {
                let other = whence.name();
                let words = format!("{name} is {rows}x{columns} and {other} is {height}x{width}");
                return Ok(Sizes::Varying(words));
            }
            (Err(Setback::Damaged(problem)), _) => {
                let problem = format!("cannot be decoded: {problem}; nor can the others tried");
                damage.get_or_insert(whence.error(&problem));
            }
            (Err(Setback::Failed(error)), _) => return Err(error),
            _ => {}
        }
    }
    first.map(|(_, size)| Sizes::Same(size)).ok_or_else(|| damage.expect("there is a row"))
}
