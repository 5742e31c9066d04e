//! An RGB picture to put tiles and text on.

use noto_sans_mono_bitmap::{
    FontWeight, RasterHeight, RasterizedChar, get_raster, get_raster_width,
};

pub const LINE_HEIGHT: usize = RasterHeight::Size16.val();
const LETTER_WIDTH: usize = get_raster_width(FontWeight::Regular, RasterHeight::Size16);
/// It is neither black nor white, so that padding and erased boxes show.
const BACKGROUND: u8 = 48;
/// A sheet says this of itself, near its start.
pub const SIGNATURE: &str = "gpufeed preview";

/// The accents that macOS keeps apart from their letters are left out.
fn letters(text: &str) -> impl Iterator<Item = Option<RasterizedChar>> {
    let chars = text.chars().filter(|letter| !('\u{300}'..='\u{36f}').contains(letter));
    chars.map(|letter| get_raster(letter, FontWeight::Regular, RasterHeight::Size16))
}

pub fn can_write(text: &str) -> bool {
    letters(text).all(|letter| letter.is_some())
}

/// Places and sizes are `[rows, columns]`.
pub struct Paper {
    pixels: Vec<[u8; 3]>,
    size: [usize; 2],
}

impl Paper {
    pub fn new(size: [usize; 2]) -> Self {
        Self { pixels: vec![[BACKGROUND; 3]; size[0] * size[1]], size }
    }

    pub fn paint(
        &mut self,
        [top, left]: [usize; 2],
        size: [usize; 2],
        colour: impl Fn(usize, usize) -> [u8; 3],
    ) {
        for y in 0..size[0] {
            let line = &mut self.pixels[(top + y) * self.size[1] + left..][..size[1]];
            line.iter_mut().enumerate().for_each(|(x, pixel)| *pixel = colour(y, x));
        }
    }

    /// Text that is wider than `width` ends in dots.
    pub fn write(&mut self, [top, left]: [usize; 2], width: usize, text: &str, brightness: u8) {
        let (room, mut all) = (width / LETTER_WIDTH, Vec::from_iter(letters(text)));
        if all.len() > room {
            all.truncate(room - 2);
            all.extend(letters(".."));
        }
        for (index, letter) in all.into_iter().enumerate() {
            let Some(letter) = letter.or_else(|| letters("?").next()?) else { continue };
            self.paint([top, left + index * LETTER_WIDTH], [LINE_HEIGHT, LETTER_WIDTH], |y, x| {
                let ink = u32::from(letter.pixel(x, y).unwrap_or(0));
                [BACKGROUND + (u32::from(brightness - BACKGROUND) * ink / 255) as u8; 3]
            });
        }
    }

    pub fn png(&self) -> Result<Vec<u8>, png::EncodingError> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.size[1] as u32, self.size[0] as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        encoder.add_text_chunk("Software".into(), SIGNATURE.into())?;
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        writer.finish()?;
        Ok(file)
    }
}
