//! The plan for a dataset that is read once, and then stays in a GPU's memory.

use super::refusal::{count, too_large_to_reside};
use super::ring::{MAX_PREFETCH, RingSizes};
use super::window::WindowSize;
use super::{Blueprint, ColumnPlan, Decoding, Demand, Facts, Plan, SupplyKind};
use crate::order::{Order, Schedule};
use crate::text::size;
use crate::transform::{Wishes, portions};
use crate::{Result, Shuffle};

/// The rows are uploaded in parts of about this size.
const UPLOAD_BYTES: u64 = 4 << 20;

impl Blueprint {
    pub(super) fn resident(demand: &Demand, facts: &Facts, free: u64) -> Result<Self> {
        let Demand { recipes, order, schedule, .. } = demand;
        let batch_rows = schedule.batch_rows();
        let asked = count("prefetch", demand.prefetch, MAX_PREFETCH)?;
        let [best, least] = RingSizes::new(demand, true, 1).resident(asked, batch_rows);
        let (bytes, room) = (demand.resident_layout().bytes, demand.device_room(free));
        let ring = [best, least].into_iter().find(|ring| bytes + ring.device <= room);
        let ring = ring.ok_or_else(|| too_large_to_reside(demand, facts, bytes, least.device))?;

        let on_host = Facts { free_on_gpu: None, ..facts.clone() };
        let upload = Self::new(&upload_demand(demand)?, &on_host)?;
        let column = |(read, (_, part)): (&ColumnPlan, _)| {
            ColumnPlan::new(part, read.access, SupplyKind::Resident)
        };
        let mut reasons = vec![
            demand.order_reason(),
            format!(
                "resident, as asked: {} of rows and {} for {} batches ahead, of {} on the GPU",
                size(bytes),
                size(ring.device),
                ring.prefetch,
                size(room)
            ),
        ];
        reasons.extend(upload.plan.reasons[1..].iter().map(|it| format!("for the upload, {it}")));
        let plan = Plan {
            shuffle: order.shuffle,
            block_rows: order.block_rows,
            lanes: order.lanes,
            columns: upload.plan.columns.iter().zip(portions(recipes)).map(column).collect(),
            threads: ring.threads,
            prefetch: ring.prefetch,
            resident_bytes: bytes,
            host_bytes: upload.plan.host_bytes
                + demand.bucket_bytes()
                + demand.row_numbers_bytes() as u64 * u64::from(demand.is_rearranged()),
            device_bytes: bytes + ring.device,
            reasons,
            notes: demand.order_notes(true),
            ..upload.plan.clone()
        };
        Ok(Self {
            demand: demand.clone(),
            plan,
            feeds: Vec::new(),
            decoding: Decoding::default(),
            lists: Vec::new(),
            provision: Default::default(),
            first: None,
            window: WindowSize::default(),
            on_gpu: true,
            gpu: ring.gpu,
            batch_rows: batch_rows as usize,
            ticket_batches: 1,
            pool_limit: ring.pool_limit(demand, free, bytes),
            pool_setting: "device_memory_limit",
            could_reside: None,
            upload: Some(Box::new(Self { reads_once: true, ..upload })),
            reads_once: false,
        })
    }
}

/// All rows once, in order and as a GPU is sent them.
fn upload_demand(demand: &Demand) -> Result<Demand> {
    let (data, rows) = (demand.data.undrawn(), demand.data.distinct_rows());
    let parts = &portions(&demand.recipes)[..data.columns.len()];
    let fields = Vec::from_iter(parts.iter().map(|(_, part)| part.input.clone()));
    let mut recipes = Wishes::default().recipes(&fields)?;
    for (recipe, (_, part)) in recipes.iter_mut().zip(parts) {
        recipe.parts[0].cut = part.cut.clone();
    }
    let row_bytes: u64 = fields.iter().map(|field| field.row_bytes() as u64).sum();
    let part_bytes = UPLOAD_BYTES.min(demand.memory_limit.map_or(u64::MAX, |limit| limit / 16));
    let block_rows = demand.has_block_rows.then_some(demand.order.block_rows);
    Ok(Demand {
        order: Order::resolve(Shuffle::None, block_rows, None, 0, rows, data.opened_row_bytes)?,
        schedule: Schedule {
            rows,
            // Each row also has its number and its place in a list.
            batch_size: (part_bytes / (row_bytes + 16)).max(1),
            rank: 0,
            world_size: 1,
            drop_last: false,
            even_steps: true,
        },
        data,
        buckets: None,
        recipes,
        prefetch: None,
        is_resident: false,
        ..demand.clone()
    })
}
