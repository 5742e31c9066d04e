//! Crop, flip, resize, change of layout and arithmetic, fused. One thread makes one group of a
//! delivered line, or one element where lines are not whole groups.

use cuda_std::{kernel, thread};

use super::program::finish;
use super::vector::lanes;
use crate::{Bf16, Delivered, Element, F16, Geometry, Placement, Program, Taps, line_group_len};

struct Launch {
    table: *const f32,
    program: Program,
    placements: *const Placement,
    geometry: Geometry,
}

#[inline(always)]
unsafe fn image<S: Element, T: Delivered>(
    source: *const S,
    target: *mut T,
    group: u32,
    len: usize,
    launch: &Launch,
) {
    let geometry = &launch.geometry;
    let (rest, inner) = geometry.axes[2].div_rem(group * len as u32);
    let (rest, middle) = geometry.axes[1].div_rem(rest);
    let (row, outer) = geometry.axes[0].div_rem(rest);
    let (channel, y, x) = if geometry.channels_last != 0 {
        (inner, outer as i32, middle as i32)
    } else {
        (outer, middle as i32, inner as i32)
    };
    let [channel_stride, y_stride, x_stride] = geometry.strides;
    let mut values = [0.0; 8];
    // SAFETY: there is a placement and an image for each row, and a span gives only positions
    // within the image. The caller answers for the target.
    unsafe {
        let placement = launch.placements.add(row as usize).read();
        let plane = source
            .add(row as usize * geometry.stored_len as usize + (channel * channel_stride) as usize);
        let pixel = #[inline(always)]
        |y: i32, x: i32| {
            plane.add((y as u32 * y_stride + x as u32 * x_stride) as usize).read().to_f32()
        };
        if geometry.resized_from[0] != 0 {
            let rows = geometry.taps::<0>(&placement, y);
            lanes(
                len,
                #[inline(always)]
                |lane| {
                    values[lane] =
                        Taps::blend(rows, geometry.taps::<1>(&placement, x + lane as i32), pixel)
                },
            );
        } else if let Some(y) = placement.before[0].source(y) {
            lanes(
                len,
                #[inline(always)]
                |lane| {
                    if let Some(x) = placement.before[1].source(x + lane as i32) {
                        values[lane] = pixel(y, x);
                    }
                },
            );
        }
        finish(values, len, group, launch.table, launch.program, target.add(group as usize * len));
    }
}

macro_rules! entries {
    ($($source:ty: $($name:ident $target:ty),*;)*) => {$($(
        /// `whole_groups` says whether the innermost axis is a line of whole groups.
        #[kernel]
        pub unsafe fn $name(
            source: *const $source, target: *mut $target, groups: u32, table: *const f32, program: Program,
            placements: *const Placement, geometry: Geometry, whole_groups: u32,
        ) {
            let group = thread::index_1d();
            if group >= groups {
                return;
            }
            let launch = Launch { table, program, placements, geometry };
            // SAFETY: `group` is in range, and the host laid the table out for the same group length.
            unsafe {
                if whole_groups != 0 {
                    image(source, target, group, const { line_group_len(size_of::<$target>()) }, &launch);
                } else {
                    image(source, target, group, 1, &launch);
                }
            }
        }
    )*)*};
}

entries! {
    u8: image_uint8_to_float16 F16, image_uint8_to_bfloat16 Bf16, image_uint8_to_float32 f32,
        image_uint8_to_uint8 u8, image_uint8_to_int64 i64;
    u16: image_uint16_to_float16 F16, image_uint16_to_bfloat16 Bf16, image_uint16_to_float32 f32,
        image_uint16_to_uint16 u16;
    i16: image_int16_to_float16 F16, image_int16_to_bfloat16 Bf16, image_int16_to_float32 f32,
        image_int16_to_int16 i16;
    F16: image_float16_to_float16 F16, image_float16_to_bfloat16 Bf16, image_float16_to_float32 f32;
    f32: image_float32_to_float16 F16, image_float32_to_bfloat16 Bf16, image_float32_to_float32 f32;
}
