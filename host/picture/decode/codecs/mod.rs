//! What the three formats have in common.

mod canvas;
mod fault;
mod jpeg;
mod orientation;
mod png;
mod webp;

use std::panic::{AssertUnwindSafe, catch_unwind};

use self::canvas::{Canvas, Scratch, StoredWindow};
use self::jpeg::{Jpeg, JpegTables};
use self::orientation::Orientation;
use self::png::Png;
use self::webp::Webp;
use super::wanted::{MAX_PIXELS, Wanted};
use crate::picture::Pixels;
use crate::system::Workspace;

/// From this reduction on, a JPEG is decoded at half its size. Sooner, busy photos would stray more
/// than 1 of 255 from what their full size gives. At a quarter, vivid ones would at any reduction,
/// since their colours are then clipped after averaging and not before.
const HALVING_REDUCTION: f64 = 7.0;

/// Less memory than this is not worth giving back.
const TRIFLE_BYTES: usize = 1 << 20;

enum Coding {
    Jpeg(Jpeg),
    Png(Png),
    Webp(Webp),
}

/// What an image's file says of itself.
pub struct ImageHeader {
    coding: Coding,
    stored_size: [usize; 2],
    is_tagged_as_turned: bool,
    /// The turn that is applied.
    orientation: Orientation,
}

impl ImageHeader {
    /// Refuses what is no image, or has too many pixels. With `is_upright`, sizes, areas and pixels
    /// are those of the image after it has been turned as its EXIF tag says.
    pub fn read(file: &[u8], is_upright: bool) -> Result<Self, String> {
        let (stored_size, exif, coding) = match file {
            [0xff, 0xd8, ..] => {
                Jpeg::read(file).map(|(it, exif)| (it.size(), exif, Coding::Jpeg(it)))
            }
            [0x89, b'P', b'N', b'G', ..] => {
                Png::read(file).map(|(it, exif)| (it.size, exif, Coding::Png(it)))
            }
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => {
                Webp::read(file).map(|(it, exif)| (it.size, exif, Coding::Webp(it)))
            }
            _ => Err(fault::no_image(file)),
        }?;
        let [height, width] = stored_size;
        if !(1..=MAX_PIXELS).contains(&(height as u64 * width as u64)) {
            return Err(format!(
                "it is {height}x{width}, and the limit for an image is 1 to {MAX_PIXELS} pixels"
            ));
        }
        let tagged = exif.and_then(Orientation::read);
        let orientation = tagged.filter(|_| is_upright).unwrap_or_default();
        Ok(Self { coding, stored_size, is_tagged_as_turned: tagged.is_some(), orientation })
    }

    /// Its rows and columns.
    pub fn size(&self) -> [usize; 2] {
        self.orientation.swapped(self.stored_size)
    }

    /// The most memory that decoding this takes, with the pixels that it gives.
    pub fn memory(&self, wanted: &Wanted) -> usize {
        self.scratch_bytes(&self.window(wanted)) + self.other_bytes()
    }

    /// What a codec allocates for itself.
    fn other_bytes(&self) -> usize {
        match &self.coding {
            Coding::Jpeg(jpeg) => jpeg.other_bytes(),
            Coding::Png(png) => png.other_bytes(),
            Coding::Webp(webp) => webp.other_bytes(),
        }
    }

    /// Whether its EXIF tag turns or mirrors it, applied or not.
    pub fn is_tagged_as_turned(&self) -> bool {
        self.is_tagged_as_turned
    }

    /// Whether its samples have more bits than the pixels that it gives.
    pub fn has_16_bits(&self) -> bool {
        matches!(&self.coding, Coding::Png(png) if png.has_16_bits())
    }

    /// Takes the high byte of 16-bit grey, as of 16-bit colour. Pillow clips grey at 255 instead.
    pub fn keep_high_bytes(&mut self) {
        if let Coding::Png(png) = &mut self.coding {
            png.keeps_high_bytes = true;
        }
    }

    fn window(&self, wanted: &Wanted) -> StoredWindow {
        let halves = matches!(&self.coding, Coding::Jpeg(jpeg) if jpeg.can_shrink())
            && wanted.reduction >= HALVING_REDUCTION
            && self.orientation.keeps_grid(self.stored_size, 2);
        let shrink = if halves { 2 } else { 1 };
        StoredWindow::new(&wanted.area, self.stored_size, self.orientation, shrink)
    }

    fn scratch_bytes(&self, window: &StoredWindow) -> usize {
        Scratch::bytes_for([Canvas::bytes(window)])
            + match &self.coding {
                Coding::Jpeg(jpeg) => jpeg.scratch_bytes(window),
                Coding::Png(png) => png.scratch_bytes(),
                Coding::Webp(webp) => webp.scratch_bytes(),
            }
    }
}

/// One thread's decoder, which keeps its memory from one image to the next.
#[derive(Default)]
pub struct Decoder {
    /// All buffers are cut from this one, so that it keeps no more than its largest image took.
    memory: Workspace,
    tables: JpegTables,
    met_transparency: bool,
}

impl Decoder {
    /// Gives three channels of `uint8`. It never panics, and a file that is cut short fails whatever
    /// is wanted of it.
    pub fn decode(
        &mut self,
        file: &[u8],
        header: &ImageHeader,
        wanted: &Wanted,
    ) -> Result<Pixels<'_>, String> {
        let window = header.window(wanted);
        let bytes = header.scratch_bytes(&window);
        // What a larger image has left must not be held beside a codec's own memory.
        if header.other_bytes().min(self.memory.len().saturating_sub(bytes)) > TRIFLE_BYTES {
            self.memory = Workspace::default();
        }
        let refused = |_| format!("the {bytes} bytes of memory for it were refused");
        self.memory.grow(bytes).map_err(refused)?;
        let mut scratch = Scratch::new(&mut self.memory);
        let mut canvas = Canvas::new(scratch.take(Canvas::bytes(&window)), window);
        let paint = || match &header.coding {
            Coding::Jpeg(jpeg) => jpeg.decode(file, &mut self.tables, scratch, &mut canvas),
            Coding::Png(png) => png.decode(file, scratch, &mut canvas),
            Coding::Webp(webp) => webp.decode(file, scratch, &mut canvas),
        };
        catch_unwind(AssertUnwindSafe(paint))
            .unwrap_or_else(|_| Err(fault::damaged("its contents contradict each other")))?;
        self.met_transparency = canvas.met_transparency;
        Ok(canvas.into_pixels())
    }

    /// Whether any of the pixels that it last gave were not opaque in their file.
    pub fn met_transparency(&self) -> bool {
        self.met_transparency
    }

    /// Frees its memory, if it keeps more than this.
    pub fn trim(&mut self, bytes: usize) {
        if self.memory.len() + self.tables.bytes() > bytes {
            *self = Self::default();
        }
    }
}
