//! One thread's means of cutting images.

use super::choice::{Choice, ImageCut, Stroke, resized_type};
use crate::picture::{Pixels, Resampler};
use crate::system::Workspace;
use crate::{DType, Error, Result};

/// The memory that a cut needs is estimated from this many random boxes.
const TRIED_KEYS: u64 = 32;

#[derive(Default)]
pub struct Cutter {
    resampler: Resampler,
    /// What each stroke but the last writes, end to end.
    between: Workspace,
}

impl Cutter {
    /// Fills `out`, which is a row of the cut's output. `from` has what the choice wants.
    pub fn cut(&mut self, choice: &Choice, from: &Pixels, out: &mut [u8]) -> Result<()> {
        let ImageCut { channels, output, .. } = choice.cut;
        let Some((last, earlier)) = choice.strokes.split_last() else {
            out.fill(0);
            return Ok(());
        };
        let len = |stroke: &Stroke| stroke.written()[1].iter().product::<usize>() * channels;
        let needed = earlier.iter().map(len).sum::<usize>() * output.dtype.size();
        self.between.grow(needed)?;
        let (mut from, mut rest) = (*from, &mut self.between[..]);
        let mut draw = |stroke: &Stroke, from: &Pixels, out: &mut [u8]| match stroke {
            Stroke::Copy(frame) => frame.copy(from, choice.cut.channels_last, out),
            Stroke::Resize(to) => self.resampler.resize(from, to, choice.cut.channels_last, out),
        };
        for stroke in earlier {
            let is_copy = matches!(stroke, Stroke::Copy(_));
            let dtype = if is_copy { from.dtype } else { resized_type(from.dtype) };
            let own = rest.split_off_mut(..len(stroke) * dtype.size()).expect("there is room");
            draw(stroke, &from, own);
            from = choice.cut.dense(own, dtype, stroke.written());
        }
        draw(last, &from, out);
        Ok(())
    }

    /// As `cut`, for a row of a stored column whose random choices come from `key`.
    pub fn cut_row(&mut self, cut: &ImageCut, row: &[u8], key: u64, out: &mut [u8]) -> Result<()> {
        let size = cut.size.expect("stored images have one size");
        let choice = cut.choose(size, key).map_err(Error::Data)?;
        self.cut(&choice, &cut.dense(row, cut.stored.dtype, [[0; 2], size]), out)
    }

    /// About what cutting a stored column's rows takes, with a row of the output.
    pub fn memory(cut: &ImageCut) -> usize {
        let choices = (0..TRIED_KEYS).filter_map(|key| cut.choose(cut.size?, key).ok());
        choices.map(|choice| choice.memory()).max().unwrap_or(0) + cut.output.row_bytes()
    }

    /// Frees memory until it keeps no more than this.
    pub fn trim(&mut self, bytes: usize) {
        if self.between.len() > bytes {
            self.between = Workspace::default();
        }
        self.resampler.trim(bytes - self.between.len());
    }
}

impl ImageCut {
    fn dense<'a>(&self, bytes: &'a [u8], dtype: DType, place: [[usize; 2]; 2]) -> Pixels<'a> {
        let ([origin, size @ [height, width]], channels) = (place, self.channels);
        let strides = match self.channels_last {
            true => [1, width * channels, channels],
            false => [height * width, width, 1],
        };
        Pixels { bytes, dtype, channels, strides, size, origin, shrink: 1 }
    }
}
