//! The text and the tables of a launch.

use std::collections::{BTreeMap, HashMap};
use std::iter;
use std::ops::Range;

use gpufeed_kernels::task::{MEAN_THREADS, TABLE_UNIT};

use super::fragment::{Nesting, call, choose, copy, fragment, number};
use super::tables::TableBytes;
use super::task::{FusedPart, FusedTask, Variant, WARP_THREADS};
use super::{augmented, flat, image, lists, matrix};
use crate::nvidia::ptx::own_header;
use crate::transform::{Augment, Operation};
use crate::{Error, Result};

pub const ENTRY: &str = "gpufeed_batch";
/// Blocks are small, so that a small batch still spreads over many multiprocessors.
const BLOCK_THREADS: u32 = 128;
/// A kernel's parameters may take 4,096 bytes, of which the others take 32.
const MAX_TARGETS: usize = 500;
/// The header of a module that uses the instructions of sm_80. Every driver that knows such a GPU
/// takes this version.
const SM_80: &str = ".version 7.0\n.target sm_80\n.address_size 64\n";

/// One launch. Its parameters are the staged batch, the scratch memory, the tables, the rows, and its targets.
pub struct Listing {
    pub ptx: String,
    pub tables: Vec<u8>,
    /// The threads that have a task, or fill up the warp of one.
    pub threads: u32,
    pub block_threads: u32,
    /// The numbers of the targets whose addresses it takes.
    pub targets: Range<usize>,
}

impl Listing {
    /// The launches for these parts, on a GPU of this capability: one, but for very many targets.
    /// If any has contrast, a launch that finds the images' mean greys comes first.
    pub fn all(parts: &[FusedPart], batch_rows: usize, capability: u32) -> Result<Vec<Self>> {
        let mut by_target = BTreeMap::<_, Vec<_>>::new();
        for part in parts {
            by_target.entry(part.target).or_default().push(part);
        }
        let targets = Vec::from_iter(by_target.into_values());
        let needs_means =
            |parts: &&Vec<&FusedPart>| parts[0].portion.augment().is_some_and(Augment::needs_means);
        let with_means = Vec::from_iter(targets.iter().filter(needs_means).cloned());
        let mut all = Vec::new();
        for (targets, for_means) in [(with_means, true), (targets, false)] {
            for near in
                targets.chunk_by(|a, b| a[0].target / MAX_TARGETS == b[0].target / MAX_TARGETS)
            {
                all.push(Self::new(near, (batch_rows, for_means), capability)?);
            }
        }
        Ok(all)
    }

    /// `each_target` has the parts of some targets, in order.
    fn new(
        each_target: &[Vec<&FusedPart>],
        (batch_rows, for_means): (usize, bool),
        capability: u32,
    ) -> Result<Self> {
        let block_threads = if for_means { MEAN_THREADS } else { BLOCK_THREADS };
        let targets = each_target[0][0].target..each_target[each_target.len() - 1][0].target + 1;
        let mut tables = TableBytes::default();
        let (mut numbers, mut variants) = (HashMap::new(), Vec::<Vec<FusedTask>>::new());
        for parts in each_target {
            let mut task = match (&parts[0].portion.operation, parts[0].portion.in_matrix) {
                _ if let Some(list) = &parts[0].portion.list => {
                    lists::task(parts[0], list, batch_rows, &mut tables)?
                }
                (_, Some(_)) => matrix::task(parts, batch_rows, &mut tables)?,
                (Operation::Image(own, _), _) => match own.augment.as_deref() {
                    Some(augment) => augmented::task(
                        parts[0],
                        (own, augment),
                        (batch_rows, for_means),
                        &mut tables,
                    )?,
                    None => image::task(parts[0], own, batch_rows, &mut tables)?,
                },
                (Operation::Labels(labels), _) => augmented::labels(parts[0], labels, batch_rows)?,
                _ => flat::task(parts[0], batch_rows, &mut tables)?,
            };
            task.share.target -= targets.start as u32;
            let number = *numbers.entry(task.variant.clone()).or_insert(variants.len());
            variants.resize_with(variants.len().max(number + 1), Vec::new);
            variants[number].push(task);
        }

        let (mut threads, mut cases) = (0_u32, Vec::new());
        for tasks in &mut variants {
            let first_thread = threads;
            for FusedTask { share, .. } in tasks.iter_mut() {
                share.first_thread = threads;
                let end = threads.checked_add(share.threads.next_multiple_of(WARP_THREADS as u32));
                threads = end.filter(|end| end.checked_add(block_threads).is_some()).ok_or_else(
                    || {
                        Error::setting(
                            "batch_size",
                            "gives a batch more work than one launch can number; lower it",
                        )
                    },
                )?;
            }
            cases.push((first_thread, code(tasks, capability, &mut tables)));
        }
        let is_newer = |tasks: &Vec<FusedTask>| {
            tasks[0].variant.formulas().any(|it| it.native_rounding(capability).is_some())
        };
        let header = if variants.iter().any(is_newer) { SM_80 } else { own_header() };
        let ptx = entry(header, targets.len(), block_threads, &choose("%thread", &cases));
        Ok(Self { ptx, tables: tables.0, threads, block_threads, targets })
    }
}

fn entry(header: &str, targets: usize, block_threads: u32, body: &str) -> String {
    let bytes = 8 * targets;
    format!(
        "{header}
.visible .entry {ENTRY}(
.param .u64 staged, .param .u64 scratch, .param .u64 tables, .param .u32 rows,
.param .align 8 .b8 targets[{bytes}]
)
{{
.reg .b32 %thread, %block, %index;
.reg .b64 %staged, %tables, %task, %at;
ld.param.u64 %staged, [staged];
cvta.to.global.u64 %staged, %staged;
ld.param.u64 %tables, [tables];
cvta.to.global.u64 %tables, %tables;
mov.u32 %block, %ctaid.x;
mov.u32 %thread, %tid.x;
mad.lo.u32 %thread, %block, {block_threads}, %thread;
{body}ret;
}}
"
    )
}

/// The code for tasks of one variant, whose threads are neighbours.
fn code(tasks: &[FusedTask], capability: u32, tables: &mut TableBytes) -> String {
    let described = Vec::from_iter(tasks.iter().map(FusedTask::words));
    // Only the words that differ between the tasks go in a table. The rest are literals.
    let differing: Vec<_> = (0..described[0].len())
        .filter(|&word| described.iter().any(|words| words[word] != described[0][word]))
        .collect();
    let lookup = match tasks {
        [_] => String::new(),
        _ => {
            let own = |words: &Vec<u32>| tables.words(differing.iter().map(|&word| words[word]));
            let starts = Vec::from_iter(described.iter().map(own));
            look_up(tasks, &starts, differing.len(), tables)
        }
    };

    let Variant { walker, formula, cells } = &tasks[0].variant;
    let walker = fragment(walker, Nesting::Walker, |hole| match *hole {
        ["word", to, word] => match differing.binary_search(&number(word)) {
            Ok(index) => format!("mov.b32 {to}, %word{index};\n"),
            Err(_) => format!("mov.b32 {to}, {};\n", described[0][number(word)]),
        },
        ["thread", to] => format!("mov.b32 {to}, %thread;\n"),
        ["rows", to] => format!("ld.param.u32 {to}, [rows];\n"),
        ["staged", to] => copy(to, "%staged"),
        ["scratch", to] => {
            format!("ld.param.u64 {to}, [scratch];\ncvta.to.global.u64 {to}, {to};\n")
        }
        ["tables", to] => copy(to, "%tables"),
        ["target", to, _] if tasks.len() == 1 => {
            format!("ld.param.u64 {to}, [targets+{}];\n", 8 * tasks[0].share.target)
        }
        ["target", to, index] => format!(
            "mov.u64 %at, targets;\nmad.wide.u32 %at, {index}, 8, %at;\nld.param.u64 {to}, [%at];\n"
        ),
        ["cells", ref operands @ ..] => {
            let (outputs, [kind, inputs @ ..]) = operands.split_at(8) else { unreachable!() };
            let each = cells.iter().map(|(name, formula)| {
                let fill = |hole: &[&str]| formula.fill(hole, capability);
                let body = call(name, Nesting::Cells, (outputs, inputs), fill);
                format!("{{\n{}{body}}}\n", formula.declarations())
            });
            choose(kind, &Vec::from_iter((0..).zip(each)))
        }
        _ => formula.fill(hole, capability),
    });
    format!("{{\n{}{lookup}{walker}}}\n", formula.declarations())
}

/// Adds a table of each warp's task, and gives the code that loads that task's `words` words.
fn look_up(tasks: &[FusedTask], starts: &[u32], words: usize, tables: &mut TableBytes) -> String {
    let warps = |task: &FusedTask| (task.share.threads as usize).div_ceil(WARP_THREADS);
    let own =
        tasks.iter().zip(starts).flat_map(|(task, &start)| iter::repeat_n(start, warps(task)));
    // The warps that fill up the grid's last block find that the last task has no work for them.
    let spare = iter::repeat_n(starts[starts.len() - 1], BLOCK_THREADS as usize / WARP_THREADS);
    let table = u64::from(tables.words(own.chain(spare))) * TABLE_UNIT as u64;
    let first_thread = tasks[0].share.first_thread;
    let vectors = words.div_ceil(4);
    let load = |vector| {
        let names = Vec::from_iter((0..4).map(|lane| format!("%word{}", 4 * vector + lane)));
        format!("ld.global.nc.v4.b32 {{{}}}, [%task+{}];\n", names.join(", "), 16 * vector)
    };
    format!(
        ".reg .b32 %word<{}>;
sub.u32 %index, %thread, {first_thread};
shr.u32 %index, %index, {};
mad.wide.u32 %at, %index, 4, %tables;
add.u64 %at, %at, {table};
ld.global.nc.u32 %index, [%at];
mad.wide.u32 %task, %index, {TABLE_UNIT}, %tables;
{}",
        4 * vectors,
        WARP_THREADS.ilog2(),
        String::from_iter((0..vectors).map(load)),
    )
}
