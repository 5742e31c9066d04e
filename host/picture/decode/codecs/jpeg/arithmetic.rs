//! JPEG with arithmetic codes, through `zune-jpeg`.

use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, RawImcuRowStatus};

use super::super::canvas::Scratch;
use super::super::fault::{cut_short, damaged};
use super::frame::JpegFrame;
use super::markers::{END_OF_IMAGE, Markers, START_OF_SCAN};
use super::planes::Plane;

/// For each component, the rows and columns of samples in one row of units.
fn stripes(frame: &JpegFrame) -> impl Iterator<Item = [usize; 2]> {
    let columns = frame.units()[1];
    frame.components().iter().map(move |it| [8 * it.sampling[0], 8 * it.sampling[1] * columns])
}

pub fn scratch_bytes(frame: &JpegFrame) -> usize {
    Scratch::bytes_for(stripes(frame).map(|[rows, columns]| rows * columns))
}

/// The crate keeps some rows of samples, copies of the metadata, and coefficients between scans.
pub fn other_bytes(frame: &JpegFrame, file_bytes: usize) -> usize {
    let kept = if frame.has_one_scan { 0 } else { frame.units()[0] };
    (256 << 10) + 2 * file_bytes + scratch_bytes(frame) * (2 * kept + 32)
}

pub fn decode(
    file: &[u8],
    frame: &JpegFrame,
    scratch: &mut Scratch,
    planes: &mut [Plane],
) -> Result<(), String> {
    // The crate makes what it can of the scans that are there.
    let mut markers = Markers::new(file).map(|(marker, _)| marker);
    if !(markers.any(|it| it == START_OF_SCAN) && markers.any(|it| it == END_OF_IMAGE)) {
        return Err(cut_short());
    }
    let most = usize::from(u16::MAX);
    let options = DecoderOptions::default().set_max_width(most).set_max_height(most);
    let mut decoder =
        JpegDecoder::new_with_options(ZCursor::new(file), options.set_strict_mode(false));
    decoder.decode_headers().map_err(damaged)?;
    // Stray bytes between headers are common and harmless. Pixels that run out are neither.
    decoder.set_options(options.set_strict_mode(true));
    let mut session = decoder.raw_output();

    let (mut buffers, mut strides): ([&mut [u8]; 4], _) = (Default::default(), [0; 4]);
    for (at, [rows, columns]) in stripes(frame).enumerate() {
        (buffers[at], strides[at]) = (scratch.take(rows * columns), columns);
    }
    let (buffers, strides) = (&mut buffers[..planes.len()], &strides[..planes.len()]);
    let mut done = [0; 4];
    loop {
        let counts = match session.decode_next_imcu_row(buffers, strides).map_err(damaged)? {
            RawImcuRowStatus::RowReady { rows_written } => rows_written,
            RawImcuRowStatus::Complete => return Ok(()),
            _ => return Err(cut_short()),
        };
        for (at, plane) in planes.iter_mut().enumerate() {
            let ([top, left], len) = (plane.shape.origin(), plane.shape.stride());
            let from = buffers[at].chunks(strides[at]).take(counts[at]);
            let to = plane.samples.chunks_mut(len).skip(usize::saturating_sub(done[at], top));
            for (to, from) in to.zip(from.skip(top.saturating_sub(done[at]))) {
                to.copy_from_slice(&from[left..][..len]);
            }
            done[at] += counts[at];
        }
    }
}
