//! The walker for labels that are mixed as their images are. A thread makes one element.

use cuda_std::kernel;

use super::work::{Work, at};
use super::{holes, vector};
use crate::augment::Blend;
use crate::task::Labelling;

#[kernel]
pub unsafe fn labels() {
    // SAFETY: the host gives this walker a `Labelling` and a blend, and no constants are needed.
    // Both of a pair are rows of the batch.
    unsafe {
        let (work, task) = Work::begin::<Labelling>();
        let (row, class) = task.row_len.div_rem(work.thread);
        if row >= work.rows {
            return;
        }
        let label = #[inline(always)]
        |row: u32| {
            if task.reachable == 0 {
                let element = row * task.row_len.get() + class;
                let stored = holes::load(at(work.source, element, task.stored_bytes));
                return holes::compute(holes::read(stored), 0);
            }
            let code = holes::load(at(work.source, row, task.stored_bytes));
            if (code == class.into()) & (class < task.reachable) { 1.0 } else { 0.0 }
        };
        let blend: Blend = vector::load(work.extras);
        let mixed = blend.weigh(label(row), label(Blend::neighbour(row, work.rows)));
        let target = at(work.target, work.thread, task.delivered_bytes);
        holes::store(target, [holes::round(mixed); 4], 1);
    }
}
