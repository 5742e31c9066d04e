//! One image file, to one row.

use std::io::Cursor;

use fast_image_resize::images::TypedImage;
use fast_image_resize::pixels::U8x4;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use gpufeed::internal::FileKind;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::orientation::Orientation;
use crate::Converter;

pub const MAX_PIXELS: u64 = 1 << 27;

pub struct Picture {
    pub height: u32,
    pub width: u32,
    /// Row by row, with a pixel's channels together.
    pub bytes: Vec<u8>,
    /// What the file has that these bytes do not.
    pub losses: Losses,
}

#[derive(Clone, Copy, Default)]
pub struct Losses {
    pub turn: Option<Orientation>,
    pub transparency: bool,
    pub low_bytes: bool,
}

impl Picture {
    /// Decodes by content, as many files are named wrongly, and resizes as the settings say.
    pub fn new(file: &[u8], settings: &Converter, resizer: &mut Resizer) -> Result<Self, String> {
        let is_image = |kind| matches!(kind, FileKind::Jpeg | FileKind::Png);
        let mut picture = match FileKind::of(file, is_image) {
            FileKind::Jpeg => jpeg(file)?,
            FileKind::Png => png(file)?,
            _ => return Err("it is neither JPEG nor PNG inside".into()),
        };
        // Turning comes after resizing, when there are fewer pixels to move.
        let turn = picture.losses.turn.take_if(|_| settings.upright);
        let is_transposed = turn.is_some_and(|turn| turn.is_transposed);
        let turned =
            |(height, width)| if is_transposed { (width, height) } else { (height, width) };
        let size = settings.size.map(turned);
        if let Some(size) = size.filter(|&size| size != (picture.height, picture.width)) {
            picture = picture.resized(size, settings.stretch, resizer)?;
        }
        if let Some(turn) = turn {
            let Self { height, width, .. } = picture;
            picture.bytes =
                turn.apply(picture.bytes.as_chunks().0, height as usize, width as usize);
            (picture.height, picture.width) = turned((height, width));
        }
        if settings.gray {
            // ITU-R 601 weights, in 16-bit fixed point.
            let luma = |rgb: &[u8; 3]| {
                let [red, green, blue] = rgb.map(u32::from);
                ((red * 19595 + green * 38470 + blue * 7471 + (1 << 15)) >> 16) as u8
            };
            picture.bytes = picture.bytes.as_chunks().0.iter().map(luma).collect();
        }
        Ok(picture)
    }

    fn resized(
        &self,
        (height, width): (u32, u32),
        stretch: bool,
        resizer: &mut Resizer,
    ) -> Result<Self, String> {
        let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear));
        let options = if stretch { options } else { options.fit_into_destination(None) };
        // The resizer is built for pixels of four bytes only, which keeps it quick to compile.
        let pixels = self.bytes.as_chunks().0.iter().map(|&[r, g, b]| U8x4::new([r, g, b, 0]));
        let from = TypedImage::from_pixels(self.width, self.height, pixels.collect());
        let mut to = TypedImage::<U8x4>::new(width, height);
        let options = options.use_alpha(false);
        resizer.resize_typed(&from.map_err(text)?, &mut to, &options).map_err(text)?;
        let pixels = to.pixels().iter().map(|pixel| [pixel.0[0], pixel.0[1], pixel.0[2]]);
        let bytes = pixels.collect::<Vec<_>>().into_flattened();
        Ok(Self { height, width, bytes, losses: self.losses })
    }
}

fn text(cause: impl std::fmt::Display) -> String {
    cause.to_string().trim().to_owned()
}

fn check_size(height: u32, width: u32) -> Result<(), String> {
    if (1..=MAX_PIXELS).contains(&(u64::from(height) * u64::from(width))) {
        return Ok(());
    }
    Err(format!("it is {height}x{width}, and the limit for an image is 1 to {MAX_PIXELS} pixels"))
}

fn jpeg(file: &[u8]) -> Result<Picture, String> {
    let options = DecoderOptions::default()
        .jpeg_set_out_colorspace(ColorSpace::RGB)
        .set_strict_mode(false)
        .set_max_width(usize::from(u16::MAX))
        .set_max_height(usize::from(u16::MAX));
    let mut decoder = JpegDecoder::new_with_options(Cursor::new(file), options);
    decoder.decode_headers().map_err(text)?;
    let info = decoder.info().ok_or("it has no frame header")?;
    let (height, width) = (info.height.into(), info.width.into());
    check_size(height, width)?;
    // Stray bytes between headers are common and harmless. Pixels that run out are neither.
    decoder.set_options(options.set_strict_mode(true));
    let bytes = decoder.decode().map_err(text)?;
    if bytes.len() != height as usize * width as usize * 3 {
        return Err("its colours cannot be turned into RGB".into());
    }
    let turn = decoder.exif().and_then(|block| Orientation::read(block));
    Ok(Picture { height, width, bytes, losses: Losses { turn, ..Losses::default() } })
}

fn png(file: &[u8]) -> Result<Picture, String> {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().map_err(text)?;
    let (width, height) = reader.info().size();
    check_size(height, width)?;
    let mut bytes = vec![0; reader.output_buffer_size().ok_or("it is too large")?];
    let frame = reader.next_frame(&mut bytes).map_err(text)?;
    if (frame.width, frame.height) != (width, height) {
        return Err("its first frame does not fill it".into());
    }
    let pixels = bytes.chunks_exact(frame.color_type.samples());
    let has_alpha = frame.color_type.samples() % 2 == 0;
    let losses = Losses {
        turn: reader.info().exif_metadata.as_deref().and_then(Orientation::read),
        transparency: has_alpha && pixels.clone().any(|pixel| pixel.last() != Some(&u8::MAX)),
        low_bytes: reader.info().bit_depth == png::BitDepth::Sixteen,
    };
    let bytes = match frame.color_type.samples() {
        3 => bytes,
        4 => pixels.flat_map(|pixel| [pixel[0], pixel[1], pixel[2]]).collect(),
        _ => pixels.flat_map(|pixel| [pixel[0]; 3]).collect(),
    };
    Ok(Picture { height, width, bytes, losses })
}
