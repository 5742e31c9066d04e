//! One thread's loads and stores, checked for space, alignment and bounds.

use super::program::{Address, Space};
use super::{Fault, FaultKind, GlobalMemory, Use};

/// All the memory that a warp can reach.
pub struct Spaces<'a, G> {
    pub global: &'a mut G,
    pub parameters: &'a [u8],
    pub constants: &'a [u8],
    /// By lane.
    pub local: Vec<Vec<u8>>,
}

impl<G: GlobalMemory> Spaces<'_, G> {
    #[inline(always)]
    pub fn read(
        &mut self,
        at: &Address,
        base: u64,
        lane: usize,
        into: &mut [u8],
        kind: Use,
    ) -> Result<(), Fault> {
        let (space, offset) = locate(at, base, into.len())?;
        let bytes = match space {
            Space::Global => return self.global.read(offset, into, kind).map_err(bad_address),
            Space::Parameter => self.parameters,
            Space::Constant => self.constants,
            Space::Local => &self.local[lane],
        };
        let from = bytes.get(offset as usize..offset as usize + into.len());
        into.copy_from_slice(from.ok_or_else(|| out_of_bounds(space, offset))?);
        Ok(())
    }

    #[inline(always)]
    pub fn write(
        &mut self,
        at: &Address,
        base: u64,
        lane: usize,
        from: &[u8],
        kind: Use,
    ) -> Result<(), Fault> {
        match locate(at, base, from.len())? {
            (Space::Global, address) => self.global.write(address, from, kind).map_err(bad_address),
            (Space::Local, offset) => {
                let into = self.local[lane].get_mut(offset as usize..offset as usize + from.len());
                into.ok_or_else(|| out_of_bounds(Space::Local, offset))?.copy_from_slice(from);
                Ok(())
            }
            (space, _) => Err(bad_address(format!("a store to the read-only {space:?} space"))),
        }
    }
}

/// `bytes` is a power of two.
#[inline(always)]
fn locate(at: &Address, base: u64, bytes: usize) -> Result<(Space, u64), Fault> {
    let address = base.wrapping_add(at.offset);
    if address & (bytes as u64 - 1) != 0 {
        return Err(misaligned(address, bytes));
    }
    let (space, offset) = Space::locate(address);
    match at.space {
        Some(Space::Global) if space == Space::Constant => Ok((space, offset)),
        Some(named) if named != space => {
            Err(bad_address(format!("{address:#x} is not in the {named:?} space")))
        }
        _ => Ok((space, offset)),
    }
}

#[cold]
fn misaligned(address: u64, bytes: usize) -> Fault {
    Fault::new(
        FaultKind::Alignment,
        format!("a misaligned access of {bytes} bytes at {address:#x}"),
    )
}

#[cold]
fn out_of_bounds(space: Space, offset: u64) -> Fault {
    bad_address(format!("offset {offset} is out of bounds of the {space:?} space"))
}

#[cold]
fn bad_address(text: String) -> Fault {
    Fault::new(FaultKind::Address, text)
}
