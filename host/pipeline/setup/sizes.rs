//! A look at the sizes of a few images, for a chain that needs them all to have one.

use crate::Result;
use crate::dataset::{Album, ImageReader};
use crate::picture::Header;
use crate::transform::Sizes;

/// How many images are looked at, spread evenly over the rows. One of another size elsewhere is an
/// error when its turn comes.
const SAMPLED_ROWS: u64 = 16;

pub fn sizes_of(album: &Album) -> Result<Sizes> {
    let mut reader = ImageReader::new(album.clone());
    let (mut first, mut damage) = (None::<(String, [usize; 2])>, None);
    let count = SAMPLED_ROWS.min(album.rows());
    for row in (0..count).map(|number| number * album.rows() / count) {
        let header = reader.read(row)?.and_then(|file| Header::read(file, album.stored.is_upright));
        let whence = reader.whence(row);
        match (header.map(|header| header.size()), &first) {
            (Ok(size), None) => first = Some((whence.name(), size)),
            (Ok(size @ [height, width]), Some((name, usual @ [rows, columns])))
                if size != *usual =>
            {
                let other = whence.name();
                let words = format!("{name} is {rows}x{columns} and {other} is {height}x{width}");
                return Ok(Sizes::Varying(words));
            }
            (Err(problem), _) => {
                let problem = format!("cannot be decoded: {problem}; nor can the others tried");
                damage.get_or_insert(whence.error(&problem));
            }
            _ => {}
        }
    }
    first.map(|(_, size)| Sizes::Same(size)).ok_or_else(|| damage.expect("there is a row"))
}
