//! A chain's crops, flips and resize, composed so that each pixel is fetched once.

use gpufeed_kernels::order::{PlainMove, place};
use gpufeed_kernels::{Geometry, Placement};

use super::augment::Augment;
use crate::DType;

/// Keeps positions exact in `f32`, and their sums within `i32`.
const MAX_SIDE: usize = 1 << 20;
pub(super) const MAX_MOVES: usize = 64;
const MAX_CHANNELS: usize = 1024;
/// Each view of a column gets this many random numbers, which is more than any chain draws.
pub(super) const VIEW_DRAWS: u32 = 1 << 10;

#[derive(Clone, Copy, Debug)]
pub(super) enum Move {
    /// A random crop has a padding. A centre crop pads as much as it must.
    Crop {
        size: [usize; 2],
        padding: Option<usize>,
    },
    Flip {
        axis: usize,
        probability: f64,
    },
    Resize([usize; 2]),
}

impl Move {
    /// What it makes of an image of this size, if that is known, and whether it can show padding.
    pub fn checked(self, old: Option<[usize; 2]>) -> Result<(Option<[usize; 2]>, bool), String> {
        match self {
            Self::Crop { padding: Some(padding), .. } if padding > MAX_SIDE => {
                Err(format!("a padding of {padding} is over the limit of {MAX_SIDE}"))
            }
            Self::Crop { size, padding } => {
                old.map(|old| self.size_from(old)).transpose()?;
                let grows = |old: [usize; 2]| size[0] > old[0] || size[1] > old[1];
                let pads = padding.map_or(old.is_none_or(grows), |padding| padding > 0);
                check_size(size).map(|()| (Some(size), pads))
            }
            Self::Flip { probability, .. } if (0.0..=1.0).contains(&probability) => {
                Ok((old, false))
            }
            Self::Flip { probability, .. } => {
                Err(format!("a flip's probability is {probability}; it must be from 0 to 1"))
            }
            Self::Resize(size) => check_size(size).map(|()| (Some(size), false)),
        }
    }

    pub fn size_from(self, old: [usize; 2]) -> Result<[usize; 2], String> {
        match self {
            Self::Crop { size, padding: Some(padding) }
                if size[0] > old[0] + 2 * padding || size[1] > old[1] + 2 * padding =>
            {
                Err(format!(
                    "a random crop of {size:?} does not fit an image of {old:?} with a padding of {padding}; crop less, or pad more"
                ))
            }
            Self::Crop { size, .. } | Self::Resize(size) => Ok(size),
            Self::Flip { .. } => Ok(old),
        }
    }

    /// How many random numbers it takes.
    pub fn draws(self) -> u32 {
        match self {
            Self::Crop { padding: Some(_), .. } => 2,
            Self::Flip { .. } => 1,
            _ => 0,
        }
    }

    pub fn plain(self) -> PlainMove {
        match self {
            Self::Crop { size, padding } => PlainMove::crop(size, padding),
            Self::Flip { axis, probability } => PlainMove::flip(axis, probability),
            Self::Resize(size) => PlainMove::resize(size),
        }
    }
}

/// What the rest of a chain must know of its beginning.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Resumed {
    /// Whether an image's channels are last, if that is known.
    pub channels_last: Option<bool>,
    /// Which view of its column this is, from 0. Each has random choices of its own.
    pub view: u32,
    /// How many numbers the crops and flips so far have drawn.
    pub draws: u32,
    /// The column's type, if a cut has made floats of it.
    pub stored: Option<DType>,
}

#[derive(Clone, Debug)]
pub struct Image {
    pub channels: usize,
    /// Height and width, as delivered.
    pub size: [usize; 2],
    pub channels_last: bool,
    /// Whether there are crops or flips before the resize, and whether there are any after it.
    /// Without a resize, all count as before it.
    #[cfg_attr(not(feature = "cuda"), allow(dead_code))]
    pub is_moved: [bool; 2],
    /// Whether the crops before the resize can show padding, and whether those after it can.
    #[cfg_attr(not(feature = "cuda"), allow(dead_code))]
    pub is_padded: [bool; 2],
    /// Its colour, erasing and mixing, if it has any.
    pub augment: Option<Box<Augment>>,
    has_channel_axis: bool,
    stored_size: [usize; 2],
    stored_channels_last: bool,
    moves: Vec<Move>,
    /// The draws that belong to a cut, or to other views.
    skipped_draws: u32,
    /// The sizes before and after the resize.
    resize: Option<[[usize; 2]; 2]>,
}

impl Image {
    pub(super) fn new(row: &[usize], resumed: Resumed) -> Result<Self, String> {
        let (channels, size, channels_last) = match *row {
            [height, width] => (1, [height, width], false),
            [height, width, channels]
                if resumed.channels_last.unwrap_or(channels <= 4 && height > 4) =>
            {
                (channels, [height, width], true)
            }
            [channels, height, width] => (channels, [height, width], false),
            _ => {
                return Err(format!(
                    "an image has two or three axes, but a row has the shape {row:?}; save the array reshaped"
                ));
            }
        };
        if channels > MAX_CHANNELS {
            return Err(format!(
                "an image may have {MAX_CHANNELS} channels, and these have {channels}"
            ));
        }
        check_size(size)?;
        Ok(Self {
            channels,
            size,
            channels_last,
            is_moved: [false; 2],
            is_padded: [false; 2],
            augment: None,
            has_channel_axis: row.len() == 3,
            stored_size: size,
            stored_channels_last: channels_last,
            moves: Vec::new(),
            skipped_draws: resumed.view * VIEW_DRAWS + resumed.draws,
            resize: None,
        })
    }

    /// The shape of a delivered row, and which of its axes is the channel.
    pub(super) fn shape(&self) -> (Vec<usize>, Option<usize>) {
        let [height, width] = self.size;
        match (self.has_channel_axis, self.channels_last) {
            (false, _) => (vec![height, width], None),
            (true, false) => (vec![self.channels, height, width], Some(0)),
            (true, true) => (vec![height, width, self.channels], Some(2)),
        }
    }

    pub(super) fn put_channels_first(&mut self) {
        (self.has_channel_axis, self.channels_last) = (true, false);
    }

    /// Adds a move, and says whether it can show padding.
    pub(super) fn push(&mut self, next: Move) -> Result<bool, String> {
        if self.moves.len() == MAX_MOVES {
            return Err(format!("the chain has more than {MAX_MOVES} crops and flips"));
        }
        let (size, pads) = next.checked(Some(self.size))?;
        if let Move::Resize(size) = next
            && self.resize.replace([self.size, size]).is_some()
        {
            return Err("the chain resizes twice; resize once, to the final scale".to_owned());
        }
        self.size = size.unwrap_or(self.size);
        let stage = usize::from(self.resize.is_some());
        self.is_moved[stage] |= !matches!(next, Move::Resize(_));
        self.is_padded[stage] |= pads;
        self.moves.push(next);
        Ok(pads)
    }

    pub fn geometry(&self) -> Geometry {
        let ([stored_height, stored_width], channels) = (self.stored_size, self.channels);
        let strides = if self.stored_channels_last {
            [1, stored_width * channels, channels]
        } else {
            [stored_height * stored_width, stored_width, 1]
        };
        let [from, to] = self.resize.unwrap_or([[0; 2], [1; 2]]);
        Geometry {
            strides: strides.map(|stride| stride as u32),
            channels_last: self.channels_last.into(),
            resized_from: from.map(|side| side as i32),
            ratios: [0, 1].map(|axis| from[axis] as f32 / to[axis] as f32),
        }
    }

    /// The crops and flips of the image whose random choices come from `key`.
    pub fn placement(&self, key: u64) -> Placement {
        place(self.stored_sides(), self.plain_moves(), key)
    }

    /// A stored image's height and width.
    pub fn stored_sides(&self) -> [i32; 2] {
        self.stored_size.map(|side| side as i32)
    }

    pub fn plain_moves(&self) -> impl Iterator<Item = PlainMove> {
        let skip = (self.skipped_draws > 0).then(|| PlainMove::skip(self.skipped_draws));
        skip.into_iter().chain(self.moves.iter().map(|next| next.plain()))
    }
}

pub(super) fn check_size(size: [usize; 2]) -> Result<(), String> {
    if size.iter().all(|side| (1..=MAX_SIDE).contains(side)) {
        Ok(())
    } else {
        Err(format!("an image of {size:?} is impossible; each side must be from 1 to {MAX_SIDE}"))
    }
}

/// Refuses a pair of a stored and a delivered type for which there is no kernel.
pub(super) fn check_image(stored: DType, delivered: DType) -> Result<(), String> {
    use DType::{Bf16, F16, F32, I16, I64, U8, U16};
    match (stored, delivered) {
        (U8 | U16 | I16 | F16 | F32, F16 | Bf16 | F32)
        | (U8, U8 | I64)
        | (U16, U16)
        | (I16, I16) => Ok(()),
        (U8 | U16 | I16 | F16 | F32, _) => Err(format!(
            "{stored} images cannot be delivered as {delivered}; use float32, float16, bfloat16 or their own type"
        )),
        _ => Err(format!(
            "images must be stored as uint8, uint16, int16, float16 or float32, not {stored}; save them as one of those"
        )),
    }
}
