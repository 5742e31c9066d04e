//! The supply of a loader's second half: it runs the first half, and then the function.

use std::sync::Arc;
use std::time::Instant;

use gpufeed_kernels::task::Laid;

use super::MapFunction;
use super::probe::other_rows;
use crate::dataset::Strand;
use crate::device::{self, Backend, DENSE_ROWS, ListRows, Scattered};
use crate::pipeline::HostBatch;
use crate::pipeline::buffers::Pools;
use crate::pipeline::prefetch::Worker;
use crate::pipeline::timing::Meter;
use crate::plan::{Blueprint, Strip};
use crate::supply::{self, Assembly, Effort, Job, Supply, Tap, Watcher, parts};
use crate::transform::{ListForm, ListSize, portions};
use crate::{Device, Error, Field, Result};

pub struct Mapped {
    function: MapFunction,
    /// What the function must return.
    columns: Vec<(Field, Option<ListForm>)>,
    first: Arc<Blueprint>,
    supplies: Vec<Arc<dyn Supply>>,
    backend: Arc<dyn Backend>,
    pools: Arc<Pools>,
    meter: Arc<Meter>,
}

impl Mapped {
    /// `first` is the blueprint's first half.
    pub fn open(
        blueprint: &Blueprint,
        first: &Arc<Blueprint>,
        function: &MapFunction,
        meter: &Arc<Meter>,
    ) -> Result<Arc<dyn Supply>> {
        let (cpu, recipes) = (device::open(Device::Cpu)?, &first.demand.recipes);
        let parts = portions(&blueprint.demand.recipes);
        Ok(Arc::new(Self {
            function: function.clone(),
            columns: parts.iter().map(|(_, it)| (it.stored().clone(), it.led().copied())).collect(),
            supplies: supply::open(first, &(Arc::clone(meter) as Arc<dyn Watcher>))?,
            backend: cpu.backend(recipes, first.batch_rows, first.gpu, &meter.calls)?,
            pools: Pools::new(first),
            first: Arc::clone(first),
            meter: Arc::clone(meter),
        }))
    }
}

impl Supply for Mapped {
    fn tap(self: Arc<Self>) -> Result<Box<dyn Tap>> {
        let Self { first, supplies, backend, pools, meter, .. } = &*self;
        let intake = |(column, (field, form)): (usize, &(Field, Option<ListForm>))| {
            Ok(match form {
                Some(form) => Intake::Lists(ListRows::new(*form, first.batch_rows)?),
                None => {
                    let strands = vec![Strand::whole(column, field.dtype, field.row_bytes())];
                    Intake::Rows(Strip { row_bytes: field.row_bytes(), strands })
                }
            })
        };
        Ok(Box::new(MappedTap {
            worker: Worker::new(first, supplies, backend, pools, meter)?,
            intakes: self.columns.iter().enumerate().map(intake).collect::<Result<_>>()?,
            supply: self,
        }))
    }

    fn reason(&self) -> Option<String> {
        self.supplies.iter().find_map(|supply| supply.reason())
    }

    fn interrupt(&self) {
        self.supplies.iter().for_each(|supply| supply.interrupt());
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        self.pools.close();
    }
}

/// How one returned column goes to the device.
enum Intake {
    Rows(Strip),
    Lists(ListRows),
}

struct MappedTap {
    worker: Worker,
    intakes: Vec<Intake>,
    supply: Arc<Mapped>,
}

impl Tap for MappedTap {
    fn give(&mut self, job: &Job, assembly: &mut Assembly, effort: &mut Effort) -> Result<()> {
        let Mapped { function, columns, first, .. } = &*self.supply;
        let batch = self.worker.make(job, effort)?;
        let longest = batch.longest_document().unwrap_or(0) as u32;
        job.cancel.check()?;
        let start = Instant::now();
        let batch = function.apply(batch, first.demand.order.seed, &job.step);
        effort.map += start.elapsed();
        let batch = batch?;
        if let Some(name) = batch.names().find(|name| columns.iter().all(|it| it.0.name != *name)) {
            return Err(changed(format!("column {name:?}, which it did not return")));
        }
        for (column, ((field, _), intake)) in columns.iter().zip(&mut self.intakes).enumerate() {
            let (bytes, width) = returned(&batch, field, intake)?;
            match intake {
                Intake::Rows(strip) => {
                    for part in parts(0..batch.rows(), DENSE_ROWS) {
                        let own = &bytes[part.start * strip.row_bytes..part.end * strip.row_bytes];
                        assembly.put(
                            strip,
                            Scattered::dense(own, strip.row_bytes),
                            part.start,
                            job.numbers,
                        )?;
                    }
                }
                Intake::Lists(lists) => {
                    lists.clear();
                    for row in bytes.chunks(width.max(1) * lists.form.item_bytes) {
                        lists.extend(row);
                        lists.end_row()?;
                    }
                    assembly.spread(column, lists)?;
                }
            }
        }
        assembly.sizes.push(ListSize { longest, ..ListSize::default() });
        Ok(())
    }

    fn work_ahead(&mut self, effort: &mut Effort) -> bool {
        self.worker.help(effort)
    }
}

/// A returned column's bytes and the items in each of its rows, after checking that it fits what
/// the loader was built for.
fn returned<'a>(
    batch: &'a HostBatch,
    wanted: &Field,
    intake: &Intake,
) -> Result<(&'a [u8], usize)> {
    let lacks = |_| changed(format!("no column {:?}, which it did return", wanted.name));
    let column = &batch.columns[batch.position(&wanted.name).map_err(lacks)?];
    let (found, rows) = (&column.field, batch.rows());
    let form = if let Intake::Lists(lists) = intake { Some(lists.form) } else { None };
    let lead = found.shape.strip_suffix(&wanted.shape[..]).filter(|_| found.dtype == wanted.dtype);
    let longest = form.map_or(1, |form| form.longest as usize);
    let width = match (lead, form.map(|form| form.laid)) {
        (Some(&[items]), Some(Laid::Flat)) => items.div_ceil(rows).max(1),
        (Some(&[own]), None) | (Some(&[own, _]), Some(Laid::Early)) if own != rows => {
            return Err(other_rows(found, rows));
        }
        (Some([_]), None) => 1,
        (Some(&[_, width]), Some(Laid::Early)) => width,
        _ => return Err(changed(format!("{found} for {rows} rows, but rows of {wanted}"))),
    };
    if width > longest {
        let problem = format!(
            "returned {found}, which is over the {longest} items a row that there is room for; lengthen rows with Pad's multiple, before the function"
        );
        return Err(Error::setting("map", problem));
    }
    Ok((column.bytes(), width))
}

fn changed(what: String) -> Error {
    let advice = "return the same columns each time, with the same types and the same shape of row";
    Error::setting("map", format!("returned {what} for the first rows; {advice}"))
}
