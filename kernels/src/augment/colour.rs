//! Brightness, contrast, saturation, hue and greyscale, with torchvision's arithmetic.

/// One change of colour. Each has a bit of its own, since a GPU tests bits sooner than it jumps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Adjustment {
    Brightness = 1,
    Contrast = 2,
    Saturation = 4,
    Hue = 8,
    Greyscale = 16,
}

impl Adjustment {
    /// The bits that one takes in [`Shading::steps`].
    pub const BITS: u32 = 5;

    /// Whether it is the first of these steps.
    #[inline(always)]
    pub fn begins(self, steps: u32) -> bool {
        steps & self as u32 != 0
    }

    /// Whether it is any of them.
    #[inline(always)]
    pub fn is_among(self, steps: u32) -> bool {
        steps & (self as u32 * 0b00001_00001_00001_00001_00001) != 0
    }
}

/// One image's changes of colour.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Shading {
    /// For brightness, contrast, saturation and hue.
    pub factors: [f32; 4],
    /// The adjustments in their order, from the lowest bits up.
    pub steps: u32,
}

/// What a column's stored values mean.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Palette {
    /// No adjustment but greyscale gives more.
    pub white: f32,
    /// A power of two. Greys are summed as integers, this many to a stored 1.
    pub unit: f32,
    /// What a pixel is multiplied by once its hue has turned.
    pub hue_gain: f32,
    /// Whether the jitter works on integers, so that each of its steps rounds down.
    pub jitter_is_whole: u32,
    /// The same for greyscale.
    pub grey_is_whole: u32,
}

impl Palette {
    /// With a jitter whose white is this positive number.
    #[cfg(not(target_os = "cuda"))]
    pub fn with_jitter(self, white: f32, is_whole: bool) -> Self {
        // White becomes about 2^23, which leaves room for values that are far above it.
        let unit = (1 << 23) as f32 / f32::from_bits(white.to_bits() & f32::INFINITY.to_bits());
        // torchvision turns the hue in floats from 0 to 1, and then gives each integer an equal share.
        let hue_gain = if is_whole { 1.0 + 0.999 / white } else { 1.0 };
        Self { white, unit, hue_gain, jitter_is_whole: is_whole.into(), ..self }
    }

    /// The pixel, of 1 or 3 channels, after the first of `shading`'s steps. Contrast needs `mean`.
    #[inline(always)]
    pub fn adjust<const N: usize>(self, shading: Shading, mean: f32, pixel: [f32; N]) -> [f32; N] {
        let Shading { factors: [brightness, contrast, saturation, hue], steps } = shading;
        let adjusted = if Adjustment::Brightness.begins(steps) {
            each(
                pixel,
                #[inline(always)]
                |_, value| value * brightness,
            )
        } else if Adjustment::Contrast.begins(steps) {
            towards(pixel, mean, contrast)
        } else if N == 1 {
            return pixel;
        } else if Adjustment::Saturation.begins(steps) {
            towards(pixel, grey(pixel, self.jitter_is_whole), saturation)
        } else if Adjustment::Hue.begins(steps) {
            turned(pixel, hue, self.hue_gain)
        } else {
            return [grey(pixel, self.grey_is_whole); N];
        };
        each(
            adjusted,
            #[inline(always)]
            |_, value| {
                let value = lesser(self.white, value);
                if self.jitter_is_whole != 0 { floor(value) } else { greater(0.0, value) }
            },
        )
    }

    /// A pixel's grey as an integer, so that an image's sum is the same in any order.
    #[inline(always)]
    pub fn tally<const N: usize>(self, pixel: [f32; N]) -> i32 {
        const MOST: f32 = (1 << 30) as f32;
        truncate(grey(pixel, self.jitter_is_whole) * self.unit, [-MOST, MOST])
    }

    /// The mean grey, from the sum of this many pixels' tallies.
    #[inline(always)]
    pub fn mean(self, sum: i64, pixels: u32) -> f32 {
        (sum as f64 / (f64::from(pixels) * f64::from(self.unit))) as f32
    }
}

/// `array::map` need not be inlined, and a loop would put the pixel on a GPU thread's stack.
#[inline(always)]
fn each<const N: usize>(mut pixel: [f32; N], change: impl Fn(usize, f32) -> f32) -> [f32; N] {
    pixel[0] = change(0, pixel[0]);
    if N == 3 {
        (pixel[1 % N], pixel[2 % N]) = (change(1, pixel[1 % N]), change(2, pixel[2 % N]));
    }
    pixel
}

#[inline(always)]
fn grey<const N: usize>(pixel: [f32; N], is_whole: u32) -> f32 {
    if N == 1 {
        return pixel[0];
    }
    let grey = pixel[0] * 0.2989 + pixel[1 % N] * 0.587 + pixel[2 % N] * 0.114;
    if is_whole != 0 { floor(grey) } else { grey }
}

/// A factor of 1 keeps the pixel, and one of 0 gives `grey`.
#[inline(always)]
fn towards<const N: usize>(pixel: [f32; N], grey: f32, factor: f32) -> [f32; N] {
    let rest = grey * (1.0 - factor);
    each(
        pixel,
        #[inline(always)]
        |_, value| value * factor + rest,
    )
}

/// Turns the hue by this part of the circle, which keeps the largest and the smallest channel.
#[inline(always)]
fn turned<const N: usize>(pixel: [f32; N], turn: f32, gain: f32) -> [f32; N] {
    let [red, green, blue] = [pixel[0], pixel[1 % N], pixel[2 % N]];
    let most = greater(greater(red, green), blue);
    let range = most - lesser(lesser(red, green), blue);
    // In sixths of the circle, red is at 0, green at 2 and blue at 4.
    let (primary, lean) = if most == green { (2.0, blue - red) } else { (4.0, red - green) };
    let (primary, lean) = if most == red { (0.0, green - blue) } else { (primary, lean) };
    let hue = primary + lean / if range == 0.0 { 1.0 } else { range } + 6.0 * turn;
    each(
        pixel,
        #[inline(always)]
        |channel, _| {
            // A channel is full within a sixth of its primary, and least beyond two.
            let apart = (hue - 2.0 * channel as f32).abs();
            let apart = lesser(apart, (6.0 - apart).abs());
            (most - range * lesser(1.0, greater(0.0, apart - 1.0))) * gain
        },
    )
}

/// Gives `second` if either is NaN. That is one instruction on x86, where `f32::max` is several.
#[inline(always)]
fn greater(first: f32, second: f32) -> f32 {
    if first > second { first } else { second }
}

#[inline(always)]
fn lesser(first: f32, second: f32) -> f32 {
    if first < second { first } else { second }
}

/// Rounds down to an integer that 16 bits hold.
#[inline(always)]
fn floor(value: f32) -> f32 {
    truncate(value, [0.0, 65_535.0]) as f32
}

/// `as i32` would keep a loop from being vectorised. Callers' bounds are constants within `i32`.
#[inline(always)]
#[allow(unsafe_code)]
fn truncate(value: f32, [least, most]: [f32; 2]) -> i32 {
    // SAFETY: the value is within the bounds, and NaN has become the lower one.
    unsafe { lesser(greater(value, least), most).to_int_unchecked() }
}
