//! One image file, to one row.

use gpufeed::internal::{Decoder, Header, Resampler, Wanted};

use crate::Converter;

pub struct Picture {
    pub height: usize,
    pub width: usize,
    /// Row by row, with a pixel's channels together.
    pub bytes: Vec<u8>,
    /// What the file has that these bytes do not.
    pub losses: Losses,
}

#[derive(Clone, Copy)]
pub struct Losses {
    pub turn: bool,
    pub transparency: bool,
    pub low_bytes: bool,
}

/// One thread's memory for making pictures.
#[derive(Default)]
pub struct Studio {
    decoder: Decoder,
    resampler: Resampler,
}

impl Studio {
    /// Decodes by content, as many files are named wrongly, and resizes as the settings say.
    pub fn picture(&mut self, file: &[u8], settings: &Converter) -> Result<Picture, String> {
        let mut header = Header::read(file, settings.upright)?;
        header.keep_high_bytes();
        let whole = Wanted { area: header.size().map(|len| 0..len), reduction: 1.0 };
        let pixels = self.decoder.decode(file, &header, &whole)?;
        let size = settings.size.map(|(height, width)| [height as usize, width as usize]);
        let size @ [height, width] = size.unwrap_or(pixels.size);
        let mut bytes = vec![0; height * width * 3];
        if size == pixels.size {
            bytes.copy_from_slice(pixels.bytes);
        } else {
            let scales = [0, 1].map(|axis| pixels.size[axis] as f64 / size[axis] as f64);
            let scales = if settings.stretch { scales } else { [scales[0].min(scales[1]); 2] };
            let centre = [0, 1].map(|axis| {
                let len = pixels.size[axis] as f64;
                let margin = ((len - size[axis] as f64 * scales[axis]) / 2.0).max(0.0);
                margin..len - margin
            });
            self.resampler.resize_box(&pixels, centre, size, &mut bytes);
        }
        if settings.gray {
            // ITU-R 601 weights, in 16-bit fixed point.
            let luma = |rgb: &[u8; 3]| {
                let [red, green, blue] = rgb.map(u32::from);
                ((red * 19595 + green * 38470 + blue * 7471 + (1 << 15)) >> 16) as u8
            };
            bytes = bytes.as_chunks().0.iter().map(luma).collect();
        }
        let losses = Losses {
            turn: header.is_tagged_as_turned() && !settings.upright,
            transparency: self.decoder.met_transparency(),
            low_bytes: header.has_16_bits(),
        };
        Ok(Picture { height, width, bytes, losses })
    }
}
