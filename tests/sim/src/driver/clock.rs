//! Vector clocks, which say what happens before what.

use serde::{Deserialize, Serialize};

/// A task's place: its queue, and its number in that queue, from 1.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Position {
    pub queue: usize,
    pub number: u64,
}

/// A set of tasks that holds, with each task, all before it in its queue: a count for each queue.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Clock(Vec<u64>);

impl Clock {
    pub fn count(&self, queue: usize) -> u64 {
        self.0.get(queue).copied().unwrap_or(0)
    }

    pub fn has(&self, position: Position) -> bool {
        self.count(position.queue) >= position.number
    }

    pub fn includes(&self, other: &Self) -> bool {
        other.positions().all(|position| self.has(position))
    }

    /// The last task of each queue.
    pub fn positions(&self) -> impl Iterator<Item = Position> {
        self.0.iter().enumerate().map(|(queue, &number)| Position { queue, number })
    }

    /// Adds the next task of `queue`.
    pub fn tick(&mut self, queue: usize) -> Position {
        self.grow(queue + 1);
        self.0[queue] += 1;
        Position { queue, number: self.0[queue] }
    }

    pub fn join(&mut self, other: &Self) {
        self.grow(other.0.len());
        for (ours, theirs) in self.0.iter_mut().zip(&other.0) {
            *ours = (*ours).max(*theirs);
        }
    }

    fn grow(&mut self, queues: usize) {
        self.0.resize(self.0.len().max(queues), 0);
    }
}
