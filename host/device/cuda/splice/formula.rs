//! What is done to each element of a part, as the steps that fill a walker's holes.

use gpufeed_kernels::{Op, VECTOR_BYTES};

use super::fragment::{copy, number, step};
use crate::DType;
use crate::transform::{Arithmetic, OneHot, Operation, Portion, step_name};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Formula {
    stored: DType,
    delivered: DType,
    method: Method,
    /// How many lanes have constants of their own. With 1, all lanes share them.
    pub lanes: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Method {
    /// The bits go through as they are.
    Unchanged,
    Widened,
    OneHot,
    Computed {
        real: DType,
        ops: Vec<Op>,
    },
}

/// The part's arithmetic, if it has any steps.
pub fn arithmetic(part: &Portion) -> Option<&Arithmetic> {
    match &part.operation {
        Operation::Convert(arithmetic) | Operation::Image(_, arithmetic) => Some(arithmetic),
        _ => None,
    }
    .filter(|arithmetic| !arithmetic.ops.is_empty())
}

impl Formula {
    pub fn new(part: &Portion, lanes: usize) -> Self {
        let (stored, delivered) = (part.input.dtype, part.output.dtype);
        let method = match &part.operation {
            Operation::Convert(arithmetic) | Operation::Image(_, arithmetic)
                if delivered.is_float() || part.augment().is_some() =>
            {
                let real = if arithmetic.wide { DType::F64 } else { DType::F32 };
                Method::Computed { real, ops: arithmetic.ops.iter().map(|(op, _)| *op).collect() }
            }
            Operation::Labels(_) => {
                let real = if stored.is_wide() { DType::F64 } else { DType::F32 };
                Method::Computed { real, ops: vec![] }
            }
            Operation::OneHot(_) => Method::OneHot,
            _ if stored == delivered => Method::Unchanged,
            _ => Method::Widened,
        };
        Self { stored, delivered, method, lanes }
    }

    /// The registers that hold its constants, which [`Self::fill`] takes to be in scope.
    pub fn declarations(&self) -> String {
        match self.constant_count() {
            0 => String::new(),
            count => format!(".reg .b64 %k<{count}>;\n"),
        }
    }

    fn constant_count(&self) -> usize {
        match &self.method {
            Method::Computed { ops, .. } => 2 * self.lanes * ops.len(),
            _ => 0,
        }
    }

    /// Fills a hole that has to do with elements, for a GPU of this capability.
    pub fn fill(&self, hole: &[&str], capability: u32) -> String {
        match *hole {
            ["constants", entry] => self.load_constants(entry),
            ["load", to, address] => {
                format!("ld.global.nc.u{} {to}, [{address}];\n", 8 * self.stored.size())
            }
            ["read", to, stored] => copy(to, stored) + &self.read(to),
            ["deliver", to, value, lane, class] => {
                copy(to, value) + &self.deliver(to, number(lane), class, capability)
            }
            ["compute", to, value, lane] => {
                let Method::Computed { real, .. } = self.method else { unreachable!("{hole:?}") };
                copy(to, value) + &self.compute(to, number(lane)) + &cast(real, DType::F32, to)
            }
            ["round", to, value] => copy(to, value) + &self.round(DType::F32, to, capability),
            ["deliver_pair", to, low, high, lane] => {
                self.deliver_pair(to, [low, high], number(lane), capability)
            }
            ["store", address, len, ref values @ ..] => self.store(address, &values[..number(len)]),
            _ => unreachable!("kernels/ has an unknown hole: {hole:?}"),
        }
    }

    fn load_constants(&self, entry: &str) -> String {
        let Method::Computed { real, .. } = self.method else { return String::new() };
        let names = Vec::from_iter((0..self.constant_count()).map(|index| format!("%k{index}")));
        // An entry begins at a multiple of a vector.
        let load = |(index, names): (usize, &[String])| {
            let (len, bits, offset) = (names.len(), 8 * real.size(), index * VECTOR_BYTES);
            format!("ld.global.nc.v{len}.b{bits} {{{}}}, [{entry}+{offset}];\n", names.join(", "))
        };
        names.chunks(VECTOR_BYTES / real.size()).enumerate().map(load).collect()
    }

    fn read(&self, value: &str) -> String {
        match self.method {
            Method::Computed { real, .. } => cast(self.stored, real, value),
            Method::Widened if self.stored.is_signed() || self.stored == DType::Bool => {
                cast(self.stored, DType::I64, value)
            }
            _ => String::new(),
        }
    }

    /// The steps of the arithmetic, without the rounding to the delivered type.
    fn compute(&self, value: &str, lane: usize) -> String {
        let Method::Computed { real, ops } = &self.method else { return String::new() };
        let apply = |(index, op): (usize, &Op)| {
            let first = 2 * (index * self.lanes + lane % self.lanes);
            let [a, b] = [first, first + 1].map(|constant| format!("%k{constant}"));
            step(&format!("{}_{real}", step_name(*op)), value, &[value, &a, &b])
        };
        ops.iter().enumerate().map(apply).collect()
    }

    /// The last rounding, from `real`.
    fn round(&self, real: DType, value: &str, capability: u32) -> String {
        match self.native_rounding(capability) {
            Some(half) => format!(
                "{}{{\n.reg .b32 %full;\n.reg .b16 %half;\ncvt.u32.u64 %full, {value};\n\
                 cvt.rn.{half}.f32 %half, %full;\ncvt.u64.u16 {value}, %half;\n}}\n",
                cast(real, DType::F32, value)
            ),
            None if self.delivered.is_float() => cast(real, self.delivered, value),
            None => step("float32_as_integer", value, &[value]),
        }
    }

    fn deliver(&self, value: &str, lane: usize, class: &str, capability: u32) -> String {
        let last = match self.method {
            Method::Computed { real, .. } => self.round(real, value, capability),
            Method::OneHot => {
                let one = format!("{:#x}", OneHot::one(self.delivered));
                step("one_hot", value, &[value, class, &one])
            }
            Method::Unchanged | Method::Widened => String::new(),
        };
        self.compute(value, lane) + &last
    }

    fn deliver_pair(&self, to: &str, values: [&str; 2], lane: usize, capability: u32) -> String {
        let native = self.native_rounding(capability);
        let each = |(index, from): (usize, &str)| {
            let (value, lane) = ("%value", lane + index);
            let steps = match self.method {
                Method::Computed { real, .. } if native.is_some() => {
                    self.compute(value, lane) + &cast(real, DType::F32, value)
                }
                _ => self.deliver(value, lane, "0", capability),
            };
            format!("{}{steps}cvt.u32.u64 %pair{index}, {value};\n", copy(value, from))
        };
        let both = String::from_iter(values.into_iter().enumerate().map(each));
        let pack = match native {
            Some(half) => format!("cvt.rn.{half}x2.f32 {to}, %pair1, %pair0;"),
            None => format!("prmt.b32 {to}, %pair0, %pair1, 0x5410;"),
        };
        format!("{{\n.reg .b64 %value;\n.reg .b32 %pair<2>;\n{both}{pack}\n}}\n")
    }

    /// PTX's name for the delivered type, if the GPU rounds to it with the instructions of sm_80.
    /// The committed PTX is for older GPUs too, so it cannot hold those.
    pub fn native_rounding(&self, capability: u32) -> Option<&'static str> {
        match (&self.method, self.delivered) {
            _ if capability < 80 => None,
            (Method::Computed { .. }, DType::F16) => Some("f16"),
            (Method::Computed { .. }, DType::Bf16) => Some("bf16"),
            _ => None,
        }
    }

    fn store(&self, address: &str, values: &[&str]) -> String {
        let (size, len) = (self.delivered.size(), values.len());
        let per_store = if len.is_power_of_two() { len.min(VECTOR_BYTES / size) } else { 1 };
        let store = |(index, values): (usize, &[&str])| {
            let (bits, offset) = (8 * size, index * per_store * size);
            match values {
                [value] => format!("st.global.b{bits} [{address}+{offset}], {value};\n"),
                _ => format!(
                    "st.global.v{per_store}.b{bits} [{address}+{offset}], {{{}}};\n",
                    values.join(", ")
                ),
            }
        };
        values.chunks(per_store).enumerate().map(store).collect()
    }
}

fn cast(from: DType, to: DType, value: &str) -> String {
    if from == to { String::new() } else { step(&format!("{from}_as_{to}"), value, &[value]) }
}
