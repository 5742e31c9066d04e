//! The inverse DCT along one axis, by Arai, Agui and Nakajima's method, for any kind of vector.
//!
//! Each frequency but the first must come multiplied by the square root of 2 and by the cosine of its
//! angle at the first sample.

use std::f32::consts::SQRT_2;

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

#[inline(always)]
pub fn four<V: Copy>(
    [f0, f1, f2, f3]: [V; 4],
    add: impl Fn(V, V) -> V,
    subtract: impl Fn(V, V) -> V,
    multiply: impl Fn(V, f32) -> V,
) -> [V; 4] {
    let even = [add(f0, f2), subtract(f0, f2)];
    let outer = add(f1, f3);
    let inner = subtract(multiply(subtract(f1, f3), SQRT_2), outer);
    [add(even[0], outer), add(even[1], inner), subtract(even[1], inner), subtract(even[0], outer)]
}

#[inline(always)]
pub fn eight<V: Copy>(
    [f0, f1, f2, f3, f4, f5, f6, f7]: [V; 8],
    add: impl Fn(V, V) -> V,
    subtract: impl Fn(V, V) -> V,
    multiply: impl Fn(V, f32) -> V,
) -> [V; 8] {
    let [e0, e1, e2, e3] = four([f0, f2, f4, f6], &add, &subtract, &multiply);
    let (sums, differences) = ([add(f1, f7), add(f5, f3)], [subtract(f1, f7), subtract(f5, f3)]);
    // The two differences are rotated by an eighth of a half turn, in three multiplications.
    let shared = multiply(add(differences[0], differences[1]), 1.847759);
    let o0 = add(sums[0], sums[1]);
    let o1 = subtract(subtract(shared, multiply(differences[1], 2.613126)), o0);
    let o2 = subtract(multiply(subtract(sums[0], sums[1]), SQRT_2), o1);
    let o3 = subtract(subtract(shared, multiply(differences[0], 1.0823922)), o2);
    let [s0, s1, s2, s3] = [add(e0, o0), add(e1, o1), add(e2, o2), add(e3, o3)];
    [s0, s1, s2, s3, subtract(e3, o3), subtract(e2, o2), subtract(e1, o1), subtract(e0, o0)]
}
