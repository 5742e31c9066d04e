//! Runs a kernel, one warp after another.
//!
//! A warp's threads share each step, which spreads the cost of interpreting it. When they part at
//! a branch, those furthest behind go on alone until they catch up with the others.

use std::collections::BTreeMap;
use std::iter;
use std::sync::Arc;

use super::access::Spaces;
use super::program::{Action, Address, Kernel, LANES, Lanes, Slot, Space, Special};
use super::{Fault, FaultKind, GlobalMemory, Use};
use crate::POISON;

/// Slow, so that a kernel that spins for milliseconds takes few steps.
const STEP_NS: u64 = 100;
/// How many warps the cost model has running at once.
const PARALLEL_WARPS: u64 = 4096;
/// A warp that takes this many steps is taken to be stuck.
const MAX_STEPS: u64 = 50_000_000;

/// A set of lanes, a bit each.
type Mask = u32;

pub struct Launch {
    pub kernel: Arc<Kernel>,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The contents of the parameter space.
    pub arguments: Vec<u8>,
}

struct Warp<'a, G> {
    slots: Vec<Lanes>,
    spaces: Spaces<'a, G>,
    now_ns: u64,
    /// The lanes that are not running, by the instruction at which they go on.
    parked: BTreeMap<usize, Mask>,
}

impl Launch {
    /// Gives the simulated duration in nanoseconds.
    pub fn run(&self, global: &mut impl GlobalMemory, start_ns: u64) -> Result<u64, Fault> {
        let kernel = &*self.kernel;
        let local = vec![vec![POISON; kernel.local_bytes]; LANES];
        let mut warp = Warp {
            slots: kernel.slots.iter().map(|&value| [value; LANES]).collect(),
            spaces: Spaces {
                global,
                parameters: &self.arguments,
                constants: &kernel.constants,
                local,
            },
            now_ns: start_ns,
            parked: BTreeMap::new(),
        };
        let threads: Vec<_> = points(self.block).collect();
        let (mut longest_ns, mut total_ns) = (0, 0);
        for block in points(self.grid) {
            for threads in threads.chunks(LANES) {
                for &(special, slot) in &kernel.specials {
                    for (lane, (value, thread)) in
                        warp.slots[slot].iter_mut().zip(threads).enumerate()
                    {
                        *value = u64::from(match special {
                            Special::Thread(axis) => thread[axis],
                            Special::BlockSize(axis) => self.block[axis],
                            Special::Block(axis) => block[axis],
                            Special::GridSize(axis) => self.grid[axis],
                            Special::Lane => lane as u32,
                        });
                    }
                }
                warp.now_ns = start_ns;
                warp.run(kernel, Mask::MAX >> (LANES - threads.len())).map_err(
                    |(line, fault)| {
                        Fault::new(
                            fault.kind,
                            format!("{} (PTX line {line}, block {block:?})", fault.text),
                        )
                    },
                )?;
                longest_ns = longest_ns.max(warp.now_ns - start_ns);
                total_ns += warp.now_ns - start_ns;
            }
        }
        Ok(longest_ns.max(total_ns / PARALLEL_WARPS))
    }
}

/// Every index within a shape, x fastest.
fn points([nx, ny, nz]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..nz).flat_map(move |z| (0..ny).flat_map(move |y| (0..nx).map(move |x| [x, y, z])))
}

#[inline]
fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> {
    iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

impl<G: GlobalMemory> Warp<'_, G> {
    /// A fault comes with its line.
    fn run(&mut self, kernel: &Kernel, mut running: Mask) -> Result<(), (u32, Fault)> {
        let mut next = 0;
        for _ in 0..MAX_STEPS {
            let instruction = &kernel.code[next];
            let mask = instruction.guard.map_or(running, |guard| running & self.truth(guard));
            self.now_ns += STEP_NS;
            next += 1;
            if mask != 0 {
                let left = self.step(&instruction.action, mask);
                running &= !left.map_err(|fault| (instruction.line, fault))?;
            }
            if running == 0 || self.parked.first_key_value().is_some_and(|(&at, _)| at <= next) {
                self.park(next, running);
                let Some(behind) = self.parked.pop_first() else {
                    return Ok(());
                };
                (next, running) = behind;
            }
        }
        let text = format!("a warp was still running after {MAX_STEPS} instructions");
        Err((kernel.code[next].line, Fault::new(FaultKind::Timeout, text)))
    }

    /// Gives the lanes that do not go on to the next instruction.
    fn step(&mut self, action: &Action, mask: Mask) -> Result<Mask, Fault> {
        match action {
            Action::Compute { to, from: [a, b, c, d], function } => {
                let slots = &self.slots;
                let result = function([&slots[*a], &slots[*b], &slots[*c], &slots[*d]]);
                self.assign(*to, &result, mask);
            }
            Action::Load { to, at } => match at.ty.bytes() {
                1 => self.load::<1>(to, at, mask)?,
                2 => self.load::<2>(to, at, mask)?,
                4 => self.load::<4>(to, at, mask)?,
                _ => self.load::<8>(to, at, mask)?,
            },
            Action::Store { from, at } => {
                let size = at.ty.bytes();
                let mut bytes = [0; 32];
                for lane in lanes(mask) {
                    // Each element's spare bytes are overwritten by the next, or left unused.
                    for (index, &slot) in from.iter().enumerate() {
                        bytes[index * size..][..8]
                            .copy_from_slice(&self.slots[slot][lane].to_le_bytes());
                    }
                    let base = self.slots[at.base][lane];
                    self.spaces.write(at, base, lane, &bytes[..size * from.len()], Use::Write)?;
                }
            }
            Action::Atomic { to, from: [a, b], at, update } => {
                for lane in lanes(mask) {
                    let (base, size) = (self.slots[at.base][lane], at.ty.bytes());
                    let mut old = [0; 8];
                    self.spaces.read(at, base, lane, &mut old[..size], Use::Atomic)?;
                    let old = u64::from_le_bytes(old);
                    let new = update(old, self.slots[*a][lane], self.slots[*b][lane]);
                    self.spaces.write(at, base, lane, &new.to_le_bytes()[..size], Use::Atomic)?;
                    self.slots[*to][lane] = old;
                }
            }
            Action::Clock { to } => self.assign(*to, &[self.now_ns; LANES], mask),
            Action::Sleep { nanoseconds } => {
                // A sleep lasts a millisecond at most.
                let times = lanes(mask).map(|lane| self.slots[*nanoseconds][lane] as u32);
                self.now_ns += u64::from(times.max().unwrap_or(0).min(1_000_000));
            }
            Action::Branch { target } => {
                self.park(*target, mask);
                return Ok(mask);
            }
            Action::BranchIndexed { index, targets } => {
                for lane in lanes(mask) {
                    let target = targets.get(self.slots[*index][lane] as u32 as usize);
                    let past_end = || Fault::new(FaultKind::Trap, "`brx.idx` has no such target");
                    self.park(*target.ok_or_else(past_end)?, 1 << lane);
                }
                return Ok(mask);
            }
            Action::Exit => return Ok(mask),
            Action::Trap => return Err(Fault::new(FaultKind::Trap, "the kernel trapped")),
        }
        Ok(0)
    }

    /// Loads elements of `SIZE` bytes.
    fn load<const SIZE: usize>(
        &mut self,
        to: &[Slot],
        at: &Address,
        mask: Mask,
    ) -> Result<(), Fault> {
        let uniform = at.fixed && at.space == Some(Space::Parameter);
        let mut buffer = [0; 32];
        let bytes = &mut buffer[..SIZE * to.len()];
        for lane in lanes(mask) {
            self.spaces.read(at, self.slots[at.base][lane], lane, bytes, Use::Read)?;
            for (&slot, element) in to.iter().zip(bytes.as_chunks::<SIZE>().0) {
                let mut word = [0; 8];
                word[..SIZE].copy_from_slice(element);
                let value = at.ty.extend(u64::from_le_bytes(word));
                if uniform {
                    self.assign(slot, &[value; LANES], mask);
                } else {
                    self.slots[slot][lane] = value;
                }
            }
            if uniform {
                break;
            }
        }
        Ok(())
    }

    fn assign(&mut self, to: Slot, values: &Lanes, mask: Mask) {
        let slot = &mut self.slots[to];
        if mask == Mask::MAX {
            *slot = *values;
        } else {
            lanes(mask).for_each(|lane| slot[lane] = values[lane]);
        }
    }

    fn truth(&self, predicate: Slot) -> Mask {
        self.slots[predicate].iter().rev().fold(0, |mask, &value| mask << 1 | value as Mask & 1)
    }

    fn park(&mut self, at: usize, mask: Mask) {
        if mask != 0 {
            *self.parked.entry(at).or_default() |= mask;
        }
    }
}
