//! A batch's memory on the host.

use bytemuck::{Pod, Zeroable};

use crate::Result;
use crate::system::{HUGE_PAGE, Region, refused, zeros};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct CacheLine([u8; 64]);

pub enum HostBuffer {
    Small(Box<[CacheLine]>),
    /// A large buffer lies in huge pages.
    Large(Region),
}

impl HostBuffer {
    pub fn new(bytes: usize) -> Result<Self> {
        match bytes < HUGE_PAGE {
            true => Ok(Self::Small(zeros(bytes.div_ceil(size_of::<CacheLine>()))?.into())),
            false => Region::new(bytes).map(Self::Large).map_err(|_| refused(bytes)),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Small(lines) => bytemuck::cast_slice(lines),
            Self::Large(region) => region,
        }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Small(lines) => bytemuck::cast_slice_mut(lines),
            Self::Large(region) => region,
        }
    }
}
