//! A GPU's slots, while no batch is in them.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::Result;
use crate::device::{DeviceTimes, Slot};

/// The fewest slots that work, since one is filled while the other is read.
const LEAST_SLOTS: usize = 2;

/// The slot that came back first is taken first, since the GPU is likeliest to be done with it.
pub struct Shelf(Mutex<VecDeque<Box<dyn Slot>>>);

impl Shelf {
    pub fn new(slots: Vec<Box<dyn Slot>>) -> Arc<Self> {
        Arc::new(Self(Mutex::new(slots.into())))
    }

    pub fn take(self: &Arc<Self>) -> Option<SlotLease> {
        let slot = self.0.lock().pop_front()?;
        Some(SlotLease { slot: Some(slot), shelf: Arc::downgrade(self) })
    }

    /// Waits for the slots that are here, and says what their last batches cost.
    pub fn settle(&self) -> Result<Vec<DeviceTimes>> {
        self.0.lock().iter_mut().filter_map(|slot| slot.begin().transpose()).collect()
    }

    /// Frees one slot's device memory, and says how much that was. While enough others are left,
    /// the slot goes altogether. The last ones keep their pinned memory, which kernels then read
    /// across the bus.
    pub fn shrink(&self) -> u64 {
        let slots = &mut *self.0.lock();
        let Some(at) = slots.iter().position(|slot| slot.staging_bytes() > 0) else { return 0 };
        let bytes = slots[at].staging_bytes();
        if slots.len() > LEAST_SLOTS {
            slots.remove(at);
        } else {
            log::warn!(
                "held batches need the GPU memory that a batch was copied to, so kernels now read \
                 across the bus; hold fewer batches, or raise device_memory_limit"
            );
            slots[at].unstage();
        }
        bytes
    }
}

/// A slot, which goes back to the shelf when this is dropped, or is freed if the loader is gone.
pub struct SlotLease {
    /// `None` while a prefetch thread has it in hand.
    pub slot: Option<Box<dyn Slot>>,
    shelf: Weak<Shelf>,
}

impl SlotLease {
    pub fn get(&mut self) -> &mut dyn Slot {
        self.slot.as_deref_mut().expect("a thread puts the slot back in its ticket")
    }
}

impl Drop for SlotLease {
    fn drop(&mut self) {
        if let Some(shelf) = self.shelf.upgrade() {
            shelf.0.lock().extend(self.slot.take());
        }
    }
}
