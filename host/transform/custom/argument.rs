//! What a custom kernel's parameters are given.

use super::signature::DeclaredParameter;

pub const MAX_PARAMETERS: usize = 32;

/// What a parameter of a custom kernel is given. Integers fit a parameter of 32 or 64 bits.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Argument {
    /// A pointer to the batch's rows: as they are stored, or as the transforms before it leave them.
    Input,
    /// The input as a Rust slice: one parameter from `gpufeed-build`, or a pointer and a length
    /// from `cuda_builder`.
    InputSlice,
    /// A pointer to the delivered rows, all of which the kernel must write.
    Output,
    /// The rows in this batch.
    Rows,
    /// A constant integer.
    Int(i64),
    /// A constant `f32` or `f64`, by the parameter's size.
    Float(f64),
    /// The delivered rows as a Rust slice, such as `&[Cell<f32>]`, whose indexing is checked.
    OutputSlice,
}

/// What one `.param` of the PTX is given. A parameter of 32 bits takes the value's low bytes.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "cuda"), allow(dead_code))]
pub enum Parameter {
    /// The input's address. A parameter of 16 bytes also gets the input's length, after that.
    Input,
    InputLen,
    /// The output's address, and likewise its length.
    Output,
    OutputLen,
    Rows,
    Bits(u64),
}

/// What each parameter gets, if the arguments fit them and the output is among them.
pub fn bind(arguments: &[Argument], slots: &[DeclaredParameter]) -> Option<Vec<Parameter>> {
    let mut slots = slots.iter().map(|slot| (slot.bytes, slot.float));
    let mut parameters = Vec::new();
    for &argument in arguments {
        let parameter = match (argument, slots.next()?) {
            (Argument::Input, (8, false)) | (Argument::InputSlice, (16, false)) => Parameter::Input,
            (Argument::InputSlice, (8, false)) if slots.next()? == (8, false) => {
                parameters.push(Parameter::Input);
                Parameter::InputLen
            }
            (Argument::Output, (8, false)) | (Argument::OutputSlice, (16, false)) => {
                Parameter::Output
            }
            (Argument::OutputSlice, (8, false)) if slots.next()? == (8, false) => {
                parameters.push(Parameter::Output);
                Parameter::OutputLen
            }
            (Argument::Rows, (4 | 8, false)) => Parameter::Rows,
            (Argument::Int(value), (4, false))
                if (i64::from(i32::MIN)..=u32::MAX.into()).contains(&value) =>
            {
                Parameter::Bits(value as u64)
            }
            (Argument::Int(value), (8, false)) => Parameter::Bits(value as u64),
            (Argument::Float(value), (4, _)) => Parameter::Bits((value as f32).to_bits().into()),
            (Argument::Float(value), (8, _)) => Parameter::Bits(value.to_bits()),
            _ => return None,
        };
        parameters.push(parameter);
    }
    let writes = parameters.iter().any(|parameter| matches!(parameter, Parameter::Output));
    let whole = slots.next().is_none() && writes;
    (whole && parameters.len() <= MAX_PARAMETERS).then_some(parameters)
}
