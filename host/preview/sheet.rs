//! Lays a batch out: a cell for each row, with its images side by side and its captions below.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use super::captions::Captions;
use super::destination;
use super::panel::{Arrangement, Panel};
use super::paper::{LINE_HEIGHT, Paper};
use crate::picture::{Pixels, Resampler, Scaling};
use crate::system::room_for;
use crate::text::plain;
use crate::{DType, Error, Loader, Result};

const MOST_ROWS: usize = 64;
const MOST_PANELS: usize = 16;
/// A smaller image has its pixels repeated, and a larger one is shrunk.
const LEAST_SIDE: usize = 112;
const MOST_SIDE: usize = 512;
const MARGIN: usize = 8;
/// The pixels between the images of one row.
const GAP: usize = 2;

/// What [`Loader::preview`] drew. Printing it gives a summary.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Preview {
    /// The sheet's file, as text.
    pub path: String,
    /// The rows in the batch, of which the sheet has the first 64.
    pub batch_rows: usize,
    /// The numbers of those, as [`index`](crate::LoaderBuilder::index) gives them.
    pub rows: Vec<u64>,
    /// The lines about each one's class. There are none if no column has labels.
    pub captions: Vec<Vec<String>>,
    /// The columns of images, from left to right.
    pub columns: Vec<PreviewColumn>,
    /// What else the user should know.
    pub notes: Vec<String>,
}

/// How a column of images was drawn.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PreviewColumn {
    /// The column's name.
    pub name: String,
    /// Whether the chain's scaling and normalisation were undone.
    pub is_undone: bool,
    /// Whether `range` is that of the values, since they have no usual one.
    pub is_stretched: bool,
    /// The values that are black and white, after any undoing.
    pub range: [f64; 2],
    /// All that, with its size and channels, in words.
    pub description: String,
    /// The top, left, height and width of each row's image on the sheet.
    pub boxes: Vec<[usize; 4]>,
}

impl Loader {
    /// Draws the batch that [`peek`](Self::peek) gives as a PNG, with each row's number and class.
    ///
    /// Scaling and normalisation are undone for display. A file at `path` is replaced, unless it is
    /// part of the data.
    pub fn preview(&mut self, path: impl AsRef<Path>) -> Result<Preview> {
        let path = path.as_ref();
        let arrangements = Vec::from_iter(self.demand().recipes.iter().map(Arrangement::of));
        if arrangements.iter().all(Option::is_none) {
            return Err(self.no_images());
        }
        destination::check(path, &self.demand().given.data)?;
        let empty = || {
            Error::Data("there is no batch to draw, since this rank gets no rows; use a smaller batch, or another rank".into())
        };
        let (batch, mut rows) = (self.peek()?.ok_or_else(empty)?, self.peek_rows());
        rows.truncate(MOST_ROWS);

        let (demand, mut notes) = (self.demand(), Vec::new());
        let columns = batch.columns().iter().zip(&demand.recipes).zip(arrangements);
        let mut images = columns.filter_map(|(column, found)| Some((column, found?)));
        let panel = |((column, recipe), found)| Panel::new(column, recipe, found, rows.len());
        let panels = images.by_ref().take(MOST_PANELS).map(panel).collect::<Result<Vec<_>>>()?;
        if let more @ 1.. = images.count() {
            notes.push(format!("{more} more columns of images are left out"));
        }
        let labels = Captions::new(demand, &batch)?;
        let captions =
            (0..rows.len()).map(|row| labels.as_ref().map_or(Vec::new(), |it| it.of(row)));
        let captions = Vec::from_iter(captions);

        let (paper, columns) = draw(&panels, &rows, &captions)?;
        let file = paper.png().map_err(|cause| Error::file(path, cause.to_string()))?;
        std::fs::write(path, file).map_err(Error::io(path))?;
        if destination::is_among_images(path, &demand.given.data, &rows) {
            notes.push("the sheet lies among the data's images; move it, or it will be opened as one of them".into());
        }
        let path = path.display().to_string();
        Ok(Preview { path, batch_rows: batch.rows(), rows, captions, columns, notes })
    }

    fn no_images(&self) -> Error {
        let mut fields = Vec::from_iter(self.fields().take(8).map(ToString::to_string));
        fields.extend((self.fields().len() > fields.len()).then(|| "and more".to_owned()));
        Error::Data(format!(
            "there are no images to draw among the columns ({}); an image is encoded, or a row of 5 x 5 pixels or more, with or without an axis of channels, so save flattened images reshaped",
            fields.join(", ")
        ))
    }
}

/// The size that an image is shrunk to, and how often each of those pixels is repeated.
fn fit(size: [usize; 2]) -> ([usize; 2], usize) {
    let longer = size[0].max(size[1]);
    let shrunk = size.map(|side| (side * longer.min(MOST_SIDE) / longer).max(1));
    (shrunk, LEAST_SIDE.div_ceil(longer))
}

fn draw(
    panels: &[Panel],
    rows: &[u64],
    captions: &[Vec<String>],
) -> Result<(Paper, Vec<PreviewColumn>)> {
    let fits = Vec::from_iter(panels.iter().map(|panel| fit(panel.arrangement.size)));
    let widths = fits.iter().map(|(size, zoom)| (size[1] * zoom).max(LEAST_SIDE));
    let cell_width = widths.clone().sum::<usize>() + GAP * (panels.len() - 1);
    let height = fits.iter().map(|(size, zoom)| size[0] * zoom).max().unwrap_or(0);
    let lines = 1 + captions.iter().map(Vec::len).max().unwrap_or(0);
    let pitch = [height + GAP + lines * LINE_HEIGHT + MARGIN, cell_width + MARGIN];
    // About twice as wide as high, as a screen is.
    let across = (2 * rows.len() * pitch[0] / pitch[1]).isqrt().clamp(1, rows.len());
    let down = rows.len().div_ceil(across);
    let across = rows.len().div_ceil(down);
    let top = MARGIN + if panels.len() > 1 { LINE_HEIGHT + GAP } else { 0 };
    let corner = |row: usize| [top + row / across * pitch[0], MARGIN + row % across * pitch[1]];

    let mut paper = Paper::new([top + down * pitch[0], MARGIN + across * pitch[1]]);
    let (mut columns, mut offset) = (Vec::new(), 0);
    for ((panel, &(size, zoom)), width) in panels.iter().zip(&fits).zip(widths) {
        let (drawn, mut boxes) = (size.map(|side| side * zoom), Vec::new());
        for row in 0..rows.len() {
            let ([y, x], tile) = (corner(row), tile(panel, row, size)?);
            paper.paint([y, x + offset], drawn, |y, x| tile[y / zoom * size[1] + x / zoom]);
            boxes.push([y, x + offset, drawn[0], drawn[1]]);
            if row < across && panels.len() > 1 {
                paper.write([MARGIN, x + offset], width, panel.name, u8::MAX);
            }
        }
        offset += width + GAP;
        columns.push(PreviewColumn {
            name: panel.name.to_owned(),
            is_undone: panel.is_undone(),
            is_stretched: panel.is_stretched,
            range: panel.range,
            description: panel.describe(),
            boxes,
        });
    }
    for (row, (number, caption)) in rows.iter().zip(captions).enumerate() {
        let ([y, x], number) = (corner(row), format!("row {number}"));
        let all = caption.iter().map(|line| (line, u8::MAX)).chain([(&number, 170)]);
        for (line, (text, brightness)) in all.enumerate() {
            paper.write([y + height + GAP + line * LINE_HEIGHT, x], cell_width, text, brightness);
        }
    }
    Ok((paper, columns))
}

fn tile(panel: &Panel, row: usize, shrunk: [usize; 2]) -> Result<Vec<[u8; 3]>> {
    let size = panel.arrangement.size;
    let mut colours = room_for(size[0] * size[1])?;
    colours.extend(panel.colours(row));
    let (bytes, strides) = (colours.as_flattened(), [1, 3 * size[1], 3]);
    let from =
        Pixels { bytes, dtype: DType::U8, channels: 3, strides, size, origin: [0; 2], shrink: 1 };
    let scaling = |axis: usize| Scaling {
        from: 0..size[axis],
        len: shrunk[axis],
        part: 0..shrunk[axis],
        antialias: true,
    };
    let mut tile = vec![[0; 3]; shrunk[0] * shrunk[1]];
    Resampler::default().resize(&from, &[0, 1].map(scaling), true, tile.as_flattened_mut());
    Ok(tile)
}

impl fmt::Display for Preview {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "drew {} of a batch's {} rows in {}",
            self.rows.len(),
            self.batch_rows,
            plain(&self.path)
        )?;
        for column in &self.columns {
            write!(f, "\n{}: {}", plain(&column.name), column.description)?;
        }
        self.notes.iter().try_for_each(|note| write!(f, "\nnote: {note}"))
    }
}
