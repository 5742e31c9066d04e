//! Which stored pixels make a delivered one.

/// Any crops and flips along one axis: position `p` shows position `offset + step * p`, or padding
/// if that is not in `low..high`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(16))]
#[allow(missing_docs)]
pub struct Span {
    pub offset: i32,
    /// 1 or -1.
    pub step: i32,
    pub low: i32,
    pub high: i32,
}

impl Span {
    /// The position that `position` shows, unless it is padding.
    #[inline(always)]
    pub fn source(&self, position: i32) -> Option<i32> {
        let source = self.offset + self.step * position;
        (source >= self.low && source < self.high).then_some(source)
    }
}

/// One image's crops and flips, each as rows and then columns.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Placement {
    /// Those before the resize, or all if there is none.
    pub before: [Span; 2],
    /// Those after it.
    pub after: [Span; 2],
}

/// What all of a column's images share.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Geometry {
    /// From one channel, row and column of a stored image to the next.
    pub strides: [u32; 3],
    /// Whether a delivered image's innermost axis is the channel.
    pub channels_last: u32,
    /// The rows and columns that are resized; 0 if there is no resize.
    pub resized_from: [i32; 2],
    /// Those, divided by the rows and columns that they become.
    pub ratios: [f32; 2],
}

/// Along one axis, the two stored positions that are blended, and the second one's weight.
#[derive(Clone, Copy, Debug, Default)]
pub struct Taps {
    /// `None` is padding.
    pub sources: [Option<i32>; 2],
    /// From 0 to 1.
    pub weight: f32,
}

impl Geometry {
    /// The taps of a resized image's delivered `position` on `axis`, unless it is padding.
    /// Pixels have their centres at halves, as in PyTorch's `align_corners=False`.
    #[inline(always)]
    pub fn taps<const AXIS: usize>(&self, placement: &Placement, position: i32) -> Option<Taps> {
        let ([first, second], weight) =
            self.around::<AXIS>(placement.after[AXIS].source(position)? as f32 + 0.5);
        let span = &placement.before[AXIS];
        Some(Taps { sources: [span.source(first), span.source(second)], weight })
    }

    /// The two positions that make the resized pixel with this `middle`, and the second's weight.
    #[inline(always)]
    pub fn around<const AXIS: usize>(&self, middle: f32) -> ([i32; 2], f32) {
        let centre = middle * self.ratios[AXIS] - 0.5;
        // `max` is one instruction on a GPU, and several on x86. The centre is never NaN or -0.
        let centre = match cfg!(target_os = "cuda") {
            true => centre.max(0.0),
            false if centre < 0.0 => 0.0,
            false => centre,
        };
        let last = self.resized_from[AXIS] - 1;
        let first = truncate(centre).min(last);
        ([first, (first + 1).min(last)], centre - first as f32)
    }
}

impl Taps {
    /// Blends four pixels. `pixel` takes a stored row and column.
    #[inline(always)]
    pub fn blend(
        rows: Option<Self>,
        columns: Option<Self>,
        pixel: impl Fn(i32, i32) -> f32,
    ) -> f32 {
        let (Some(rows), Some(columns)) = (rows, columns) else { return 0.0 };
        macro_rules! at {
            ($row:literal, $column:literal) => {
                match (rows.sources[$row], columns.sources[$column]) {
                    (Some(y), Some(x)) => pixel(y, x),
                    _ => 0.0,
                }
            };
        }
        Self::mix([at!(0, 0), at!(0, 1), at!(1, 0), at!(1, 1)], [rows.weight, columns.weight])
    }

    /// Blends two lines of two pixels, given the weights of the second row and the second column.
    #[inline(always)]
    pub fn mix([a, b, c, d]: [f32; 4], [down, across]: [f32; 2]) -> f32 {
        Self::between(Self::between(a, b, across), Self::between(c, d, across), down)
    }

    /// Blends two values, given the weight of the second.
    #[inline(always)]
    pub fn between(first: f32, second: f32, weight: f32) -> f32 {
        first * (1.0 - weight) + second * weight
    }
}

/// `value as i32`. The GPU's instruction saturates as Rust does, which LLVM does not make use of.
#[inline(always)]
#[allow(unsafe_code)]
fn truncate(value: f32) -> i32 {
    #[cfg(target_os = "cuda")]
    {
        let whole;
        // SAFETY: converts one register to another, and touches nothing else.
        unsafe {
            core::arch::asm!("cvt.rzi.s32.f32 {}, {};", out(reg32) whole, in(reg32) value, options(pure, nomem, nostack))
        };
        whole
    }
    #[cfg(not(target_os = "cuda"))]
    {
        value as i32
    }
}
