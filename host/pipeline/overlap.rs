//! Measures how well loading overlaps a training step.
//!
//! A [`Trial`] runs a loader against a stand-in step, serially or overlapped, and says when each
//! stage was busy.

use std::ops::Range;
use std::time::{Duration, Instant};

use serde::Serialize;

pub use super::prefetch::Mode;
use super::timing::reckon;
use super::{Batch, Loader, LoaderBuilder, Report, Stage};
use crate::{Device, Result};

/// The most spans that are kept, which take about 2 MB.
const MOST_SPANS: usize = 50_000;

/// A stretch of time for which a stage was busy.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Span {
    /// The stage.
    pub stage: Stage,
    /// Since the trial began.
    pub start: Duration,
    /// Since the trial began.
    pub end: Duration,
}

/// A loader with a stand-in for the training step: a kernel on a GPU, and a sleep on the CPU device.
pub struct Trial {
    #[cfg(feature = "cuda")]
    stand_in: Option<crate::device::cuda::stand_in::StandIn>,
    loader: Loader,
    step: Duration,
    start: Instant,
    stepped: Duration,
}

impl Trial {
    /// Builds the loader and starts the clock. The serial modes still read ahead.
    pub fn new(mut builder: LoaderBuilder, mode: Mode, step: Duration) -> Result<Self> {
        builder.trial = Some(mode);
        let loader =
            if mode == Mode::Overlapped { builder } else { builder.prefetch(1) }.build()?;
        loader.engine.meter.keep_spans(MOST_SPANS);
        Ok(Self {
            #[cfg(feature = "cuda")]
            stand_in: loader
                .device
                .gpu
                .as_ref()
                .map(crate::device::cuda::stand_in::StandIn::new)
                .transpose()?,
            loader,
            step,
            start: Instant::now(),
            stepped: Duration::ZERO,
        })
    }

    /// The loader.
    pub fn loader(&self) -> &Loader {
        &self.loader
    }

    /// Takes a batch and steps on it. False once at the end of each epoch.
    pub fn step(&mut self) -> Result<bool> {
        self.loader.next_batch()?.map_or(Ok(false), |batch| self.train(batch).map(|()| true))
    }

    fn train(&mut self, batch: Batch) -> Result<()> {
        #[cfg(feature = "cuda")]
        if let Some(stand_in) = &mut self.stand_in {
            // SAFETY: the batch is dropped on the next line.
            let earlier = unsafe {
                stand_in.step(batch.columns().iter().map(super::Column::buffer), self.step)
            };
            drop(batch);
            if let Some(earlier) = earlier? {
                self.count(earlier);
            }
            return if self.loader.engine.is_serial() { self.wait_for_steps() } else { Ok(()) };
        }
        let start = Instant::now();
        std::thread::sleep(self.step);
        self.count(start..Instant::now());
        drop(batch);
        Ok(())
    }

    fn count(&mut self, step: Range<Instant>) {
        self.stepped += self.loader.engine.meter.add_step(step);
    }

    fn wait_for_steps(&mut self) -> Result<()> {
        #[cfg(feature = "cuda")]
        if let Some(stand_in) = &mut self.stand_in {
            stand_in.finish(|step| self.stepped += self.loader.engine.meter.add_step(step))?;
        }
        Ok(())
    }

    /// Waits for the queued steps and stops the clock. The spans are the first 50,000, by their start.
    pub fn finish(mut self) -> Result<(Report, Vec<Span>)> {
        self.wait_for_steps()?;
        let Loader { engine, receipts, device, .. } = &mut self.loader;
        let steps = Some((self.stepped, self.start.elapsed()));
        if engine.blueprint.on_gpu {
            // A batch's times are otherwise known only when its slot is used again.
            engine.recall(None)?;
            engine.shelf.settle()?.into_iter().for_each(|times| engine.meter.add_device(times));
        }
        let report = reckon(engine, &engine.meter.totals(), receipts, &device.info, steps);
        let span = |(stage, span): (Stage, Range<Instant>)| Span {
            stage,
            start: span.start - self.start,
            end: span.end - self.start,
        };
        let mut spans: Vec<_> = engine.meter.keep_spans(0).into_iter().map(span).collect();
        spans.sort_by_key(|span| span.start);
        Ok((report, spans))
    }
}

/// What a GPU does with nothing in the way, in bytes copied a second.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct CopyRates {
    /// From pinned host memory.
    pub pinned: f64,
    /// Within the device. Each byte is both read and written.
    pub device: f64,
}

/// Times plain copies of `bytes` bytes. The CPU device has none.
#[cfg_attr(not(feature = "cuda"), allow(unused_variables))]
pub fn copy_rates(device: Device, bytes: usize) -> Result<Option<CopyRates>> {
    let opened = crate::device::open(device)?;
    #[cfg(feature = "cuda")]
    if let Some(gpu) = &opened.gpu {
        let [pinned, device] = crate::device::cuda::stand_in::copy_rates(gpu, bytes)?;
        return Ok(Some(CopyRates { pinned, device }));
    }
    Ok(None)
}
