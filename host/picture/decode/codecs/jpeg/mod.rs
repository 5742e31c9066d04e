//! JPEG. The blocks that a window needs become planes of samples, and those become RGB.
//!
//! Huffman codes are read here, since no crate can pass quickly over the blocks outside a crop.
//! Arithmetic codes, which are rare, go to `zune-jpeg`.

mod arithmetic;
mod band;
mod baseline;
mod basis;
mod bits;
mod block;
mod colour;
mod frame;
mod huffman;
mod idct;
mod markers;
mod pairs;
mod planes;
mod progressive;
mod scan;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod x86;

use self::frame::{CodingProcess, JpegFrame};
use self::planes::{Plane, PlaneShape};
pub use self::scan::JpegTables;
use self::scan::Scans;
use super::canvas::{Canvas, Scratch, StoredWindow};

pub struct Jpeg {
    frame: JpegFrame,
    file_bytes: usize,
}

impl Jpeg {
    /// Reads the headers, and returns the EXIF block too if there is one.
    pub fn read(file: &[u8]) -> Result<(Self, Option<&[u8]>), String> {
        let (frame, exif) = JpegFrame::read(file)?;
        Ok((Self { frame, file_bytes: file.len() }, exif))
    }

    pub fn size(&self) -> [usize; 2] {
        self.frame.size
    }

    pub fn can_shrink(&self) -> bool {
        self.frame.process != CodingProcess::Arithmetic
    }

    pub fn scratch_bytes(&self, window: &StoredWindow) -> usize {
        let (frame, scans) = (&self.frame, Scans::scratch_bytes(self.file_bytes));
        let shapes = || PlaneShape::all(frame, window);
        let work = match frame.process {
            CodingProcess::Baseline => scans,
            CodingProcess::Arithmetic => arithmetic::scratch_bytes(frame),
            _ => scans + progressive::scratch_bytes(frame, shapes()),
        };
        Scratch::bytes_for(shapes().map(|it| it.bytes())) + work + colour::scratch_bytes(window)
    }

    /// What is allocated besides the scratch memory.
    pub fn other_bytes(&self) -> usize {
        match self.frame.process {
            CodingProcess::Arithmetic => arithmetic::other_bytes(&self.frame, self.file_bytes),
            _ => JpegTables::BYTES,
        }
    }

    pub fn decode<'a>(
        &'a self,
        file: &'a [u8],
        tables: &'a mut JpegTables,
        mut scratch: Scratch<'a>,
        canvas: &mut Canvas,
    ) -> Result<(), String> {
        let frame = &self.frame;
        let mut planes: [Plane; 4] = Default::default();
        let planes = &mut planes[..frame.components().len()];
        for (plane, shape) in planes.iter_mut().zip(PlaneShape::all(frame, &canvas.window)) {
            *plane = Plane { samples: scratch.take(shape.bytes()), shape };
        }
        match frame.process {
            CodingProcess::Baseline => {
                baseline::decode(Scans::new(file, frame, tables, &mut scratch), planes)
            }
            CodingProcess::Arithmetic => arithmetic::decode(file, frame, &mut scratch, planes),
            _ => progressive::decode(
                Scans::new(file, frame, tables, &mut scratch),
                &mut scratch,
                planes,
            ),
        }?;
        colour::paint(frame.colours, planes, &mut scratch, canvas);
        Ok(())
    }
}
