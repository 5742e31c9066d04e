//! Documents of any length as rows of one.

use std::ops::Range;
use std::sync::Arc;

use super::counts::PackCounts;
use super::packed::Packed;
use super::plan::{GROUP_DOCUMENTS, PackPlan, PackPlanner};
use crate::dataset::Dataset;
use crate::dataset::columns::Composed;
use crate::dataset::provenance::Provenance;
use crate::dataset::reading::LengthReader;
use crate::dataset::rows::{Selection, digest_text};
use crate::source::{LABELS, OR_RAGGED, PackRole, Packing, Skipped, Stored};
use crate::text::{plain, words};
use crate::{DType, Error, Field, Result};

/// The documents whose lengths are read at once.
const PART_DOCUMENTS: usize = 16 * GROUP_DOCUMENTS;

/// What becomes of a document that is longer than a pack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LongDocuments {
    /// It is cut into pieces, each of which counts as a document. No token is lost.
    #[default]
    Split,
    /// Only its start is kept.
    Truncate,
}

words!(LongDocuments, "long": Split = "split", Truncate = "truncate");

/// The settings of [`Dataset::pack`]. A number converts to those with that length.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct PackOptions {
    length: u32,
    long: LongDocuments,
    pad: i64,
    cu_seq_lens: bool,
}

impl PackOptions {
    /// Packs of `length` tokens.
    pub fn new(length: u32) -> Self {
        Self { length, long: LongDocuments::Split, pad: 0, cu_seq_lens: false }
    }

    /// What becomes of a document that is longer than a pack.
    pub fn long(self, long: LongDocuments) -> Self {
        Self { long, ..self }
    }

    /// The token that fills the rest of a pack, 0 by default.
    pub fn pad(self, pad: i64) -> Self {
        Self { pad, ..self }
    }

    /// Whether batches have the cumulative lengths that FlashAttention takes.
    pub fn cu_seq_lens(self, cu_seq_lens: bool) -> Self {
        Self { cu_seq_lens, ..self }
    }
}

impl From<u32> for PackOptions {
    fn from(length: u32) -> Self {
        Self::new(length)
    }
}

impl Dataset {
    /// Packs the documents of a ragged column of tokens into rows of one length. A loader adds
    /// `position_ids`, and `labels` unless the dataset has its own. The packs are the same in each epoch.
    ///
    /// Other ragged columns are packed beside the tokens, and need an item for each. Columns with
    /// one value for a document are left out and listed in [`skipped`](Self::skipped), and so are
    /// `attention_mask` and `position_ids`.
    pub fn pack(&self, column: &str, options: impl Into<PackOptions>) -> Result<Self> {
        let PackOptions { length, long, pad, cu_seq_lens } = options.into();
        self.refuse_draw("pack")?;
        self.check_own_labels(column)?;
        let (mut columns, mut skipped) = (vec![self.tokens(column)?], Vec::clone(&self.skipped));
        for other in self.columns.iter().filter(|it| it.field.name != column) {
            match reason_to_leave_out(&other.field) {
                Some(reason) => skipped.push(left_out(other, reason)),
                None => columns.extend(other.stored()),
            }
        }
        for Stored { field, .. } in &columns {
            let shape = [&[length as usize], &field.shape[..]].concat();
            if Field::new(&field.name, DType::I64, shape).problem().is_some() {
                let problem =
                    format!("is {length}; it must be at least 1, and a pack at most 1 GiB");
                return Err(Error::setting("length", problem));
            }
        }
        let plan = Arc::new(self.plan_packs(&columns, length, long)?);
        let PackCounts { packs, dropped_tokens, truncated_documents, .. } = plan.counts;
        if dropped_tokens > 0 {
            log::warn!(
                "{}",
                plain(format_args!(
                    "packing {column:?} drops {dropped_tokens} tokens from the ends of {truncated_documents} documents"
                ))
            );
        }

        let packed = |documents: &&Stored| {
            let role = match documents.field.name == column {
                true => PackRole::Tokens { pad, has_cu_seq_lens: cu_seq_lens },
                false => PackRole::Beside,
            };
            let (plan, subset) = (Arc::clone(&plan), self.subset.clone());
            let segment = Box::new(Packed { plan, documents: Stored::clone(documents), subset });
            Stored {
                packing: Some(Packing { len: length, role }),
                vocabulary: documents.vocabulary.clone(),
                missing_code: documents.missing_code,
                ..Stored::new(documents.field.clone(), vec![segment])
            }
        };
        let selection = Selection::Pack {
            column: column.into(),
            length,
            long: long.to_string(),
            packs,
            digest: digest_text(plan.digest),
        };
        let item_bytes: usize = columns.iter().map(|it| it.field.row_bytes()).sum();
        let row_bytes = u64::from(length) * item_bytes as u64;
        let (subset, of) = (self.subset.clone(), Arc::clone(&self.provenance));
        Ok(Self {
            subset: self.subset.remade(packs, selection),
            provenance: Arc::new(Provenance::Packs { plan: Arc::clone(&plan), subset, of }),
            opened_row_bytes: row_bytes,
            layout: self
                .remade_layout(packs, row_bytes, |pack, row| plan.near_document(pack) < row),
            ..Self::new(columns.iter().map(packed).collect(), skipped)?
        })
    }

    /// Refuses data whose own labels were not opened as lists. The loader would silently make its
    /// own, which do not mask a prompt.
    fn check_own_labels(&self, column: &str) -> Result<()> {
        let is_unopened = |it: &Skipped| it.name == LABELS && it.problem.contains(OR_RAGGED);
        let has_one_length = |field: &Field| !field.is_ragged && !field.shape.is_empty();
        let is_left_out = match self.columns.named(LABELS) {
            Some(labels) => has_one_length(&labels.field),
            None => self.skipped.iter().any(is_unopened),
        };
        let problem = format!(
            "the data has its own {LABELS:?}, which would be lost; name both {column:?} and {LABELS:?} in `ragged` when it is opened, or only {column:?} in `columns`"
        );
        if is_left_out { Err(Error::setting("pack", problem)) } else { Ok(()) }
    }

    fn tokens(&self, column: &str) -> Result<&Stored> {
        let tokens = self.ragged(column)?;
        let Field { dtype, shape, .. } = &tokens.field;
        let problem = if tokens.packing.is_some() {
            "is packed already; pack the documents themselves"
        } else if dtype.is_float()
            || dtype.is_complex()
            || *dtype == DType::Bool
            || !shape.is_empty()
        {
            "does not hold tokens; name a column whose rows are lists of integers"
        } else {
            return Ok(tokens);
        };
        Err(Error::setting("pack", format!("column {} {problem}", tokens.field)))
    }

    /// The first of `columns` has the tokens, and the others must have the same lengths.
    fn plan_packs(
        &self,
        columns: &[&Stored],
        length: u32,
        long: LongDocuments,
    ) -> Result<PackPlan> {
        let mut planner = PackPlanner::new(length, long == LongDocuments::Truncate);
        let (rows, name) = (self.distinct_rows(), &columns[0].field.name);
        let parts = || {
            (0..rows)
                .step_by(PART_DOCUMENTS)
                .map(|first| (first, PART_DOCUMENTS.min((rows - first) as usize)))
        };
        let mut tokens = LengthReader::new(self, columns[0]);
        let [mut lengths, mut others] = [(); 2].map(|()| vec![0; PART_DOCUMENTS]);
        // The other columns are checked one at a time and before planning, since each reader may
        // keep a table of all lengths.
        for other in &columns[1..] {
            let mut reader = LengthReader::new(self, other);
            for (first, len) in parts() {
                tokens.read(first, &mut lengths[..len])?;
                reader.read(first, &mut others[..len])?;
                if let Some(at) = (0..len).find(|&at| lengths[at] != others[at]) {
                    return Err(Error::column(
                        &other.field.name,
                        format!(
                            "row {} has {} items in column {:?} and {} in {name:?}, so they cannot be packed together; leave the first out with `select`",
                            first + at as u64,
                            others[at],
                            other.field.name,
                            lengths[at]
                        ),
                    ));
                }
            }
        }
        for (first, len) in parts() {
            tokens.read(first, &mut lengths[..len])?;
            for (group, start) in
                lengths[..len].chunks(GROUP_DOCUMENTS).zip((first..).step_by(GROUP_DOCUMENTS))
            {
                planner.add(group, start + group.len() as u64 == rows)?;
            }
        }
        let empty =
            || format!("all {rows} rows of column {name:?} are empty, so there is nothing to pack");
        Some(planner.finish())
            .filter(|plan| plan.counts.packs > 0)
            .ok_or_else(|| Error::column(name, empty()))
    }

    /// The figures of the [`pack`](Self::pack) behind this view, or of all of them together behind a
    /// concat or a mix. Choosing among the packs afterwards does not change them.
    pub fn packing(&self) -> Option<PackCounts> {
        let counts = |it: &Provenance| match it {
            Provenance::Packs { plan, .. } => Some(plan.counts),
            _ => None,
        };
        self.provenance.ancestors().filter_map(counts).reduce(PackCounts::plus)
    }

    /// What one pack holds, in order: each document's [source row](Self::source_rows), and which of
    /// its tokens these are.
    pub fn documents(&self, row: u64) -> Result<Vec<(u64, Range<u32>)>> {
        self.check_row(row)?;
        let (Provenance::Packs { plan, subset, of }, pack) =
            self.provenance.part(self.subset.stored(row))
        else {
            return Err(Error::view(
                "pack",
                "these rows are not packs, so each is one document; see `source_rows`",
            ));
        };
        let (mut documents, tokens): (Vec<_>, Vec<_>) = plan.pieces(pack).unzip();
        subset.to_stored(&mut documents);
        of.trace(&mut documents, &self.provenance.openings())?;
        Ok(documents.into_iter().zip(tokens).collect())
    }
}

fn reason_to_leave_out(field: &Field) -> Option<&'static str> {
    match &*field.name {
        "attention_mask" => Some("with it the documents of a pack would see each other"),
        "position_ids" => Some("the loader counts the positions of each pack itself"),
        _ if !field.is_ragged && !field.shape.is_empty() => {
            Some("it is not ragged; name it in `ragged` if it runs beside the tokens")
        }
        _ if !field.is_ragged => {
            Some("it has one value for a document, and a pack has many documents")
        }
        _ => None,
    }
}

fn left_out(column: &Composed, reason: &str) -> Skipped {
    let blob = column.members[0].stored.segments.blobs().first();
    Skipped {
        name: column.field.name.clone(),
        path: blob.map_or("a source".into(), |blob| blob.path().into()),
        problem: format!("was left out by `pack`, because {reason}"),
        is_unconverted: false,
    }
}
