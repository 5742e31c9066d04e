//! The places that the host fills in when it splices a kernel together.
//!
//! A hole is a comment in the PTX: `//@`, a name, and registers with the results first. Elements
//! pass through as their bits, in the low end of 64. The assembler drops the halves that go unused.

use core::arch::asm;

use super::vector::lanes;

/// Evaluates `$body` with the constant `N` equal to `$index`. Once inlined, one arm is left.
macro_rules! numbered {
    ($index:expr, $body:expr) => {
        numbered!($index, $body, 0 1 2 3 4 5 6 7)
    };
    ($index:expr, $body:expr, $($n:literal)*) => {
        match $index {
            $($n => {
                const N: usize = $n;
                $body
            })*
            _ => core::hint::unreachable_unchecked(),
        }
    };
}

/// A hole that gives the same value wherever it stands, and touches no memory that is written.
macro_rules! value {
    ($class:ident, $text:literal $(, $($operand:tt)*)?) => {{
        let value;
        asm!($text, out($class) value, $($($operand)*,)? options(pure, nomem, nostack));
        value
    }};
}

/// The task's description. A word that all tasks of its kind share becomes a literal.
///
/// # Safety
/// The host describes this walker's tasks with a `T`, which is at most 64 words.
#[inline(always)]
pub unsafe fn task<T>() -> T {
    #[inline(always)]
    unsafe fn eight<const FIRST: usize>(words: &mut [u32; 64]) {
        lanes(
            8,
            #[inline(always)]
            |lane| {
                // SAFETY: a lane is below 8. Words that the task lacks go unused, and are dropped.
                words[FIRST + lane] =
                    unsafe { numbered!(lane, value!(reg32, "//@ word {} {}", const FIRST + N)) };
            },
        );
    }
    const { assert!(size_of::<T>() <= 256 && align_of::<T>() == 4) };
    let mut words = [0; 64];
    // SAFETY: the contract.
    unsafe {
        eight::<0>(&mut words);
        eight::<8>(&mut words);
        eight::<16>(&mut words);
        eight::<24>(&mut words);
        eight::<32>(&mut words);
        eight::<40>(&mut words);
        eight::<48>(&mut words);
        eight::<56>(&mut words);
        words.as_ptr().cast::<T>().read()
    }
}

/// What the launch was given.
pub struct Launch {
    /// This thread's number in the whole grid.
    pub thread: u32,
    /// The rows of this batch.
    pub rows: u32,
    pub staged: u64,
    pub tables: u64,
    /// The address of the target that was asked for, or 0.
    pub target: u64,
}

#[inline(always)]
pub fn launch(target: u32) -> Launch {
    // SAFETY: each hole becomes a move from a register or a parameter. The host numbers the targets.
    unsafe {
        Launch {
            thread: value!(reg32, "//@ thread {}"),
            rows: value!(reg32, "//@ rows {}"),
            staged: value!(reg64, "//@ staged {}"),
            tables: value!(reg64, "//@ tables {}"),
            target: value!(reg64, "//@ target {} {}", in(reg32) target),
        }
    }
}

/// The address of the batch's scratch memory.
#[inline(always)]
pub fn scratch() -> u64 {
    // SAFETY: the hole becomes a move from a parameter.
    unsafe { value!(reg64, "//@ scratch {}") }
}

/// Loads one entry of constants, for each later [`deliver`].
///
/// # Safety
/// `entry` is the address of one that was laid out for this task.
#[inline(always)]
pub unsafe fn constants(entry: u64) {
    // SAFETY: the contract.
    unsafe { asm!("//@ constants {}", in(reg64) entry, options(readonly, nostack)) };
}

/// One stored element.
///
/// # Safety
/// It is in the staged batch.
#[inline(always)]
pub unsafe fn load(address: u64) -> u64 {
    let stored;
    // SAFETY: the contract.
    unsafe {
        asm!("//@ load {} {}", out(reg64) stored, in(reg64) address, options(readonly, nostack))
    };
    stored
}

/// A stored element in the type that the task works in.
#[inline(always)]
pub fn read(stored: u64) -> u64 {
    // SAFETY: the hole becomes a step, which only computes.
    unsafe { value!(reg64, "//@ read {} {}", in(reg64) stored) }
}

/// The delivered element for what [`read`] gave. Only one-hot looks at `class`.
///
/// # Safety
/// `lane` is below 8, and [`constants`] came before.
#[inline(always)]
pub unsafe fn deliver(value: u64, lane: usize, class: u32) -> u64 {
    let delivered;
    // SAFETY: the hole becomes steps, which only compute. It is not `pure`, so it keeps its order.
    unsafe {
        numbered!(
            lane,
            asm!(
                "//@ deliver {} {} {} {}",
                out(reg64) delivered, in(reg64) value, const N, in(reg64) u64::from(class),
                options(nomem, nostack),
            )
        )
    };
    delivered
}

/// The first half of [`deliver`]: the arithmetic.
///
/// # Safety
/// As for that, and the task computes.
#[inline(always)]
pub unsafe fn compute(value: u64, lane: usize) -> f32 {
    let computed: u64;
    // SAFETY: as for `deliver`.
    unsafe {
        numbered!(
            lane,
            asm!(
                "//@ compute {} {} {}",
                out(reg64) computed, in(reg64) value, const N, options(nomem, nostack),
            )
        )
    };
    f32::from_bits(computed as u32)
}

/// The second half: the rounding.
#[inline(always)]
pub fn round(value: f32) -> u64 {
    // SAFETY: the hole becomes a step, which only computes.
    unsafe { value!(reg64, "//@ round {} {}", in(reg64) u64::from(value.to_bits())) }
}

/// [`deliver`] for two neighbouring elements of 16 bits, which newer GPUs round and pack at once.
///
/// # Safety
/// `lane`, which is the first one's, is below 7, and [`constants`] came before.
#[inline(always)]
pub unsafe fn deliver_pair([low, high]: [u64; 2], lane: usize) -> u32 {
    let delivered;
    // SAFETY: as for `deliver`.
    unsafe {
        numbered!(
            lane,
            asm!(
                "//@ deliver_pair {} {} {} {}",
                out(reg32) delivered, in(reg64) low, in(reg64) high, const N,
                options(nomem, nostack),
            )
        )
    };
    delivered
}

/// Stores the first `len` of these delivered elements side by side, at once if they make a vector.
///
/// # Safety
/// `len` is from 1 to 4. The target has room, and is aligned to that many elements or to a vector.
#[inline(always)]
pub unsafe fn store(address: u64, [a, b, c, d]: [u64; 4], len: usize) {
    // SAFETY: the contract.
    unsafe {
        numbered!(
            len,
            asm!(
                "//@ store {} {} {} {} {} {}",
                in(reg64) address, const N, in(reg64) a, in(reg64) b, in(reg64) c, in(reg64) d,
                options(nostack),
            )
        )
    };
}

/// Argument `N` of a step.
#[inline(always)]
pub fn input<const N: usize>() -> u64 {
    // SAFETY: the hole becomes a move.
    unsafe { value!(reg64, "//@ input {} {}", const N) }
}

/// Result number `index` of a step.
///
/// # Safety
/// `index` is below 8.
#[inline(always)]
pub unsafe fn output(index: usize, value: u64) {
    // SAFETY: the hole becomes a move.
    unsafe {
        numbered!(
            index,
            asm!("//@ output {} {}", const N, in(reg64) value, options(nomem, nostack))
        )
    };
}

/// Runs whichever of a matrix's `cells_` entries is number `kind`, with these as its inputs.
///
/// # Safety
/// The inputs are as those entries need them.
#[inline(always)]
pub unsafe fn cells(kind: u32, inputs: [u64; 5]) -> [u64; 8] {
    let mut results = [0; 8];
    let [a, b, c, d, e, f, g, h] = &mut results;
    // SAFETY: the contract.
    unsafe {
        asm!(
            "//@ cells {} {} {} {} {} {} {} {} {} {} {} {} {} {}",
            out(reg64) *a, out(reg64) *b, out(reg64) *c, out(reg64) *d,
            out(reg64) *e, out(reg64) *f, out(reg64) *g, out(reg64) *h,
            in(reg32) kind, in(reg64) inputs[0], in(reg64) inputs[1], in(reg64) inputs[2],
            in(reg64) inputs[3], in(reg64) inputs[4],
            options(readonly, nostack),
        )
    };
    results
}
