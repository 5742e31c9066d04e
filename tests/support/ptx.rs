//! A kernel written as `cuda_builder` passes a slice: as a pointer and a length.

#![allow(unsafe_code)]

use gpufeed::{Argument, CustomKernel, DType};

pub const ADD: &str = "
.version 7.8
.target sm_70
.address_size 64
// .entry decoy(.param .u8 x)
.visible .entry add(
    .param .u64 add_param_0, .param .u64 add_param_1,
    .param .u64 add_param_2, .param .f32 add_param_3
) {
    .reg .pred %p<2>;
    .reg .b32 %r<6>;
    .reg .f32 %f<3>;
    .reg .b64 %rd<6>;
    ld.param.u64 %rd0, [add_param_0];
    ld.param.u64 %rd1, [add_param_1];
    ld.param.u64 %rd2, [add_param_2];
    ld.param.f32 %f0, [add_param_3];
    mov.u32 %r0, %tid.x;
    mov.u32 %r1, %ctaid.x;
    mov.u32 %r2, %ntid.x;
    mad.lo.s32 %r3, %r1, %r2, %r0;
    cvt.u64.u32 %rd3, %r3;
    setp.ge.u64 %p0, %rd3, %rd1;
    @%p0 bra DONE;
    shl.b64 %rd3, %rd3, 2;
    add.s64 %rd4, %rd0, %rd3;
    add.s64 %rd5, %rd2, %rd3;
    ld.f32 %f1, [%rd4];
    add.rn.f32 %f2, %f1, %f0;
    st.f32 [%rd5], %f2;
DONE:
    ret;
}";

/// Adds 1.5 to rows of 7 floats.
pub fn add(ptx: &str, entry: &str) -> CustomKernel {
    // SAFETY: the kernel writes as many floats as it reads, and no more than the slice has.
    unsafe {
        CustomKernel::new(ptx, entry, DType::F32, DType::F32, [7]).input_shape([7]).arguments([
            Argument::InputSlice,
            Argument::Output,
            Argument::Float(1.5),
        ])
    }
}

/// The same kernel with arguments that it does not take, for the CPU device to refuse.
pub fn miscalled(arguments: &[Argument]) -> CustomKernel {
    // SAFETY: the CPU device launches nothing.
    unsafe { add(ADD, "add").cpu_twin(add_twin).arguments(arguments) }
}

pub fn add_twin(row: &[f32], out: &mut [f32]) {
    row.iter().zip(out).for_each(|(x, out)| *out = x + 1.5);
}
