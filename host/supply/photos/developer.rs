//! One thread's way from a row's number to its cut pixels.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::budget::Budget;
use crate::dataset::image_file::{self, Setback, Whence};
use crate::dataset::{DamageLog, Damaged, OnDamaged};
use crate::picture::{Decoder, Header, Wanted};
use crate::plan::{Blueprint, Decoding, HostLimit, OWN_DECODING_BYTES, Shoot};
use crate::store::{CHUNK_BYTES, Cancel, Handles, Input, Manner, Reserves};
use crate::system::{Workspace, copy_of, room_for};
use crate::text::{plain, size};
use crate::transform::Cutter;
use crate::{Error, Result};

/// A read that takes longer than this, beside a nanosecond a byte, has waited for the disk.
const CACHED_READ: Duration = Duration::from_micros(60);
/// After such a read, this many rows are announced before their turn.
const ANNOUNCED_ROWS: usize = 1024;

/// What all threads of one loader share.
pub struct Darkroom {
    pub plan: Decoding,
    handles: Arc<Handles>,
    /// How many more rows are worth announcing. For files in the page cache, that is only a cost.
    pub cold_rows: AtomicUsize,
    budget: Budget,
    /// The list that damaged images go on, if they are to be black and not errors.
    damage: Option<Arc<DamageLog>>,
    /// For a resident loader: each shoot's rows, once they have been cut.
    kept: Vec<Vec<OnceLock<Vec<u8>>>>,
}

impl Darkroom {
    pub fn new(blueprint: &Blueprint, reserves: &Arc<Reserves>) -> Result<Self> {
        let (plan, demand) = (blueprint.decoding.clone(), &blueprint.demand);
        let kept = plan.shoots.iter().filter(|_| demand.is_resident).map(|_| {
            let mut rows = room_for(demand.data.distinct_rows() as usize)?;
            rows.resize_with(demand.data.distinct_rows() as usize, OnceLock::new);
            Ok(rows)
        });
        let blobs = plan.shoots.iter().flat_map(|shoot| shoot.album.stored.segments.blobs());
        Ok(Self {
            handles: Arc::new(Handles::with(Arc::clone(reserves), blobs)),
            cold_rows: AtomicUsize::new(ANNOUNCED_ROWS),
            budget: Budget::new(plan.shared_bytes as usize),
            damage: (demand.on_damaged == OnDamaged::Zeros).then(|| Arc::clone(&demand.damage)),
            kept: kept.collect::<Result<_>>()?,
            plan,
        })
    }

    fn input(&self) -> Input {
        let mut input = Input::new(Arc::clone(&self.handles), CHUNK_BYTES);
        input.manner = Manner::CACHED;
        input
    }
}

/// A row to develop, and where its random choices come from.
#[derive(Clone, Copy)]
pub struct Exposure {
    pub shoot: usize,
    pub row: u64,
    pub key: u64,
}

/// What rows have cost.
#[derive(Clone, Copy, Default)]
pub struct Toil {
    pub read: Duration,
    pub decode: Duration,
    pub bytes_read: u64,
}

pub struct Developer {
    pub input: Input,
    file: Workspace,
    decoder: Decoder,
    cutter: Cutter,
    allowance: Allowance,
}

/// What the file, the decoder and the cutter may keep, and how much of the budget that takes.
struct Allowance {
    bytes: [usize; 3],
    taken: usize,
    room: Arc<Darkroom>,
}

impl Allowance {
    /// Makes room for these beside what is kept, if that needs no waiting.
    fn raise(&mut self, needs: [usize; 3]) -> Result<(), Setback> {
        let sum = |parts: [usize; 3]| parts.into_iter().fold(0, usize::saturating_add);
        let raised = [0, 1, 2].map(|part| self.bytes[part].max(needs[part]));
        let more = sum(raised).saturating_sub(OWN_DECODING_BYTES + self.taken);
        if more > 0 && !self.room.budget.try_take(more) {
            return Err(Setback::Short(sum(needs)));
        }
        (self.bytes, self.taken) = (raised, self.taken + more);
        Ok(())
    }
}

impl Developer {
    pub fn new(room: &Arc<Darkroom>) -> Self {
        Self {
            input: room.input(),
            file: Workspace::default(),
            decoder: Decoder::default(),
            cutter: Cutter::default(),
            allowance: Allowance { bytes: [0; 3], taken: 0, room: Arc::clone(room) },
        }
    }

    /// Fills the start of `out` with the row of each view, end to end.
    pub fn develop(&mut self, it: Exposure, cancel: &Cancel, out: &mut [u8]) -> Result<Toil> {
        let (room, start) = (Arc::clone(&self.allowance.room), Instant::now());
        let (shoot, mut toil) = (&room.plan.shoots[it.shoot], Toil::default());
        let out = &mut out[..shoot.row_bytes()];
        let kept = room.kept.get(it.shoot).map(|rows| &rows[it.row as usize]);
        if let Some(pixels) = kept.and_then(OnceLock::get) {
            out.copy_from_slice(pixels);
            return Ok(toil);
        }
        self.input.cancel = cancel.clone();
        while let Err(setback) = self.attempt(shoot, it, out, &mut toil) {
            match setback {
                Setback::Failed(error) => return Err(error),
                Setback::Short(bytes) => self.wait_for(bytes, shoot, it.row)?,
                Setback::Damaged(problem) => {
                    self.blacken(it, problem, out)?;
                    break;
                }
            }
        }
        if let Some(kept) = kept {
            let _ = kept.set(copy_of(out)?);
        }
        if self.allowance.taken > 0 && room.budget.is_awaited() {
            self.rest();
        }
        Ok(Toil { decode: start.elapsed() - toil.read, ..toil })
    }

    fn attempt(
        &mut self,
        Shoot { album, views }: &Shoot,
        Exposure { row, key, .. }: Exposure,
        mut out: &mut [u8],
        toil: &mut Toil,
    ) -> Result<(), Setback> {
        let (room, start) = (Arc::clone(&self.allowance.room), Instant::now());
        self.input.cancel.check()?;
        let may_take = |len| self.allowance.raise([len, 0, 0]);
        let len = image_file::read(album, row, &mut self.input, &mut self.file, may_take);
        self.input.trim();
        let (len, time) = (len?, start.elapsed());
        if time > CACHED_READ + Duration::from_nanos(len as u64) {
            room.cold_rows.store(ANNOUNCED_ROWS, Relaxed);
        }
        (toil.read, toil.bytes_read) = (toil.read + time, toil.bytes_read + len as u64);

        let file = &self.file[..len];
        let header = Header::read(file, album.stored.is_upright).map_err(Setback::Damaged)?;
        let choices = views.iter().map(|(_, cut)| cut.choose(header.size(), key));
        let choices = choices.collect::<Result<SmallVec<[_; 2]>, _>>();
        let choices = choices.map_err(|it| Whence::of(album, row, &mut self.input).error(&it))?;
        let wanted = choices.iter().map(|it| it.wanted()).reduce(both).expect("there is a view");
        let cutting = choices.iter().map(|choice| choice.memory()).max().unwrap_or(0);
        self.allowance.raise([len, header.memory(&wanted), cutting])?;
        let pixels = self.decoder.decode(file, &header, &wanted).map_err(Setback::Damaged)?;
        for (choice, (_, cut)) in choices.iter().zip(views) {
            let own = out.split_off_mut(..cut.output.row_bytes()).expect("there is room for all");
            self.cutter.cut(choice, &pixels, own)?;
        }
        self.decoder.trim(self.allowance.bytes[1]);
        self.cutter.trim(self.allowance.bytes[2]);
        Ok(())
    }

    fn wait_for(&mut self, bytes: usize, shoot: &Shoot, row: u64) -> Result<()> {
        self.free();
        let (room, more) = (&self.allowance.room, bytes.saturating_sub(OWN_DECODING_BYTES));
        if more > room.budget.total {
            let name = Whence::of(&shoot.album, row, &mut self.input).name();
            let HostLimit { setting, bytes: limit, .. } = room.plan.limit;
            let [needed_bytes, allowed_bytes] =
                [bytes, room.budget.total + OWN_DECODING_BYTES].map(|bytes| bytes as u64);
            let [needed, limit, allowed] = [needed_bytes, limit, allowed_bytes].map(size);
            let problem = plain(format_args!(
                "{name} needs {needed} to be decoded, but {setting} is {limit} and leaves {allowed} for that; raise it, or lower batch_size or prefetch"
            ));
            let setting = Some(setting);
            return Err(Error::MemoryLimit { setting, needed_bytes, allowed_bytes, problem });
        }
        if more > 0 {
            room.budget.take(more, &self.input.cancel)?;
        }
        self.allowance.taken = more;
        Ok(())
    }

    fn blacken(&mut self, it: Exposure, problem: String, out: &mut [u8]) -> Result<()> {
        let room = &self.allowance.room;
        let album = &room.plan.shoots[it.shoot].album;
        let whence = Whence::of(album, it.row, &mut self.input);
        let Some(log) = &room.damage else {
            return Err(whence.error(&format!(
                "cannot be decoded: {problem}; replace it, or set `on_damaged` to zeros to go on with a black image"
            )));
        };
        let column = album.stored.field.name.clone();
        log.note(it.shoot, Damaged { column, row: it.row, file: whence.name(), problem });
        out.fill(0);
        Ok(())
    }

    /// Gives back what it has of the budget, as it must before it waits for anything.
    pub fn rest(&mut self) {
        if self.allowance.taken > 0 {
            self.free();
        }
    }

    fn free(&mut self) {
        (self.file, self.decoder, self.cutter) = Default::default();
        self.allowance.bytes = [0; 3];
        self.allowance.room.budget.give_back(std::mem::take(&mut self.allowance.taken));
    }
}

/// The area and the scale at which one decoding serves two views.
fn both(first: Wanted, second: Wanted) -> Wanted {
    let area = [0, 1].map(|axis| {
        let [ours, theirs] = [&first.area[axis], &second.area[axis]];
        ours.start.min(theirs.start)..ours.end.max(theirs.end)
    });
    Wanted { area, reduction: first.reduction.min(second.reduction) }
}
