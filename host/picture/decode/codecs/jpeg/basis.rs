//! The numbers of the inverse DCT, which has the precision of libjpeg's.

/// Where a file has each frequency of a block, column by column. That order saves transposing once.
pub const ZIGZAG: [[u8; 8]; 8] = {
    let (mut places, mut at, mut diagonal) = ([[0; 8]; 8], 0, 0);
    while diagonal < 15 {
        let mut along = 0;
        while along <= diagonal {
            let row = if diagonal % 2 == 1 { along } else { diagonal - along };
            if row < 8 && diagonal - row < 8 {
                places[diagonal - row][row] = at;
                at += 1;
            }
            along += 1;
        }
        diagonal += 1;
    }
    places
};

/// The bits to drop after the pass along the rows, and after that along the columns.
pub const SHIFTS: [i32; 2] = [11, 18];
/// What to add before that: a half to round with, and in the end the middle grey.
pub const BIASES: [i32; 2] = [1 << (SHIFTS[0] - 1), 257 << (SHIFTS[1] - 1)];

/// The cosines of 0 to 8 sixteenths of a half turn, times the square root of 2 and 2^13.
const COSINES: [i16; 9] = [11585, 11363, 10703, 9633, 8192, 6436, 4433, 2260, 0];

/// How much of a frequency a sample has, in a block with this many along each side. A shrunk block is
/// its low frequencies alone, taken at the centres of its larger samples.
#[inline(always)]
pub const fn weight(side: usize, sample: usize, frequency: usize) -> i16 {
    match (2 * sample + 1) * frequency * (8 / side) % 32 {
        _ if frequency == 0 => 1 << 13,
        angle @ ..8 => COSINES[angle],
        angle @ 8..16 => -COSINES[16 - angle],
        angle @ 16..24 => -COSINES[angle - 16],
        angle => COSINES[32 - angle],
    }
}
