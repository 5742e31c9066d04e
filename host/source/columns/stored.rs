//! A column as it is stored: segments laid end to end.

use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use crate::source::folders::file_names::FileNames;
use crate::source::options::length_name;
use crate::source::{Chunking, Packing, Run, Segment};
use crate::store::{self, Blob, Input, Medium};
use crate::{DType, Error, Field, Result, Scalar};

#[derive(Clone)]
pub struct Stored {
    pub field: Field,
    /// Columns that are decoded together share these.
    pub segments: Arc<Segments>,
    /// Its number among the segments' columns.
    pub column: usize,
    /// The words that its values stand for.
    pub vocabulary: Option<Arc<[String]>>,
    /// The code that stands for a missing value, whose word is empty.
    pub missing_code: Option<usize>,
    /// Whether `pad` made it, to hold another column's lengths.
    pub is_lengths: bool,
    /// Whether `seq_len` made it: it is `inputs` or `targets`.
    pub is_tokens: bool,
    /// Whether `windows` made it, so that its rows may share their steps.
    pub is_windows: bool,
    /// Whether its encoded images are turned as their EXIF tags say.
    pub is_upright: bool,
    /// Where the names of its rows' files are found, unless it holds encoded images.
    pub file_names: Option<Arc<dyn FileNames>>,
    /// This is set if its ragged rows are packs of documents.
    pub packing: Option<Packing>,
}

impl Stored {
    /// A column that has these segments to itself.
    pub fn new(field: Field, segments: Vec<Box<dyn Segment>>) -> Self {
        Self::among(field, &Segments::new(segments), 0)
    }

    pub fn among(field: Field, segments: &Arc<Segments>, column: usize) -> Self {
        Self {
            field,
            segments: Arc::clone(segments),
            column,
            vocabulary: None,
            missing_code: None,
            is_lengths: false,
            is_tokens: false,
            is_windows: false,
            is_upright: false,
            file_names: None,
            packing: None,
        }
    }

    /// A column of values in memory, which make whole rows.
    pub fn of_values<T: Scalar>(field: Field, values: Vec<T>) -> Self {
        let rows = (values.len() / field.row_len()) as u64;
        let run = Run::dense(&store::of_values(values), 0, rows, field.row_bytes());
        Self::new(field, vec![Box::new(run)])
    }

    /// The lengths that the rows of the column `padded` had.
    pub fn lengths(padded: &str, segments: &Arc<Segments>, column: usize) -> Self {
        let field = Field::new(length_name(padded), DType::I64, []);
        Self { is_lengths: true, ..Self::among(field, segments, column) }
    }

    pub fn rows(&self) -> u64 {
        self.segments.rows()
    }

    /// The name of a row's file. The column holds encoded images, or has `file_names`.
    pub fn file_name(&self, row: u64, input: &mut Input) -> Result<PathBuf> {
        let name = match &self.file_names {
            Some(names) => Some(names.get(row)?),
            None => {
                let (segment, rows) = self.segments.find(row);
                segment.file_name(row - rows.start, input)?
            }
        };
        name.ok_or_else(|| Error::Data(format!("row {row} has no file name")))
    }
}

pub struct Segments {
    list: Vec<Arc<dyn Segment>>,
    /// For each segment, the number of rows up to its end.
    ends: Vec<u64>,
    /// Each blob is listed once, though it may hold many segments.
    blobs: Vec<Arc<dyn Blob>>,
    are_runs: bool,
    is_volatile: bool,
    stored_bytes: u64,
    plain_bytes: OnceLock<u64>,
    is_remote: bool,
    chunking: OnceLock<Option<Chunking>>,
    /// The items of the longest ragged row, once all have been decoded to find it.
    pub longest: OnceLock<u32>,
}

impl Segments {
    pub fn new(list: Vec<Box<dyn Segment>>) -> Arc<Self> {
        Self::sharing(list.into_iter().map(Arc::from).collect())
    }

    /// As `new`, for segments that other columns may have too.
    pub fn sharing(list: Vec<Arc<dyn Segment>>) -> Arc<Self> {
        let ends = list.iter().scan(0_u64, |end, segment| {
            *end = end.saturating_add(segment.rows());
            Some(*end)
        });
        let (ends, mut seen) = (ends.collect(), HashSet::new());
        let blobs = list.iter().flat_map(|segment| segment.blobs());
        let blobs: Vec<_> = blobs.filter(|blob| seen.insert(blob.address())).cloned().collect();
        let are_runs = list.iter().all(|segment| segment.run().is_some());
        let stored_bytes =
            list.iter().map(|segment| segment.stored_bytes()).fold(0, u64::saturating_add);
        let is_in_no_file = |segment: &Arc<dyn Segment>| {
            segment.blobs().iter().all(|blob| blob.medium() == Medium::Process)
        };
        let is_volatile = list.iter().any(is_in_no_file);
        let (is_remote, chunking) =
            (blobs.iter().any(|it| it.medium() == Medium::Bucket), OnceLock::new());
        Arc::new(Self {
            list,
            ends,
            blobs,
            are_runs,
            is_volatile,
            stored_bytes,
            plain_bytes: OnceLock::new(),
            is_remote,
            chunking,
            longest: OnceLock::new(),
        })
    }

    pub fn rows(&self) -> u64 {
        self.ends.last().copied().unwrap_or(0)
    }

    pub fn stored_bytes(&self) -> u64 {
        self.stored_bytes
    }

    pub fn plain_bytes(&self) -> u64 {
        let sum = || self.iter().map(Segment::plain_bytes).fold(0, u64::saturating_add);
        *self.plain_bytes.get_or_init(sum)
    }

    /// Whether some rows are in a bucket.
    pub fn is_remote(&self) -> bool {
        self.is_remote
    }

    /// Sums up the segments that have chunks: the length of the chunk that the average row lies in, and
    /// the largest decoder.
    pub fn chunking(&self) -> Option<Chunking> {
        *self.chunking.get_or_init(|| {
            let (mut rows, mut weighted, mut decoder_bytes, mut is_forward) = (0_u128, 0, 0, false);
            for (own, it) in
                self.iter().filter_map(|it| Some((u128::from(it.rows()), it.chunking()?)))
            {
                (rows, weighted) = (rows + own, weighted + own * own.min(it.rows.into()));
                (decoder_bytes, is_forward) =
                    (it.decoder_bytes.max(decoder_bytes), is_forward | it.is_forward);
            }
            Some(Chunking { rows: weighted.checked_div(rows)? as u64, decoder_bytes, is_forward })
        })
    }

    /// Whether some rows can be decoded only forwards.
    pub fn is_forward(&self) -> bool {
        self.chunking().is_some_and(|chunking| chunking.is_forward)
    }

    /// Whether some rows are reached through a decoder or a request, and never where they lie.
    pub fn is_streamed(&self) -> bool {
        self.is_remote || self.is_forward()
    }

    pub fn ends(&self) -> &[u64] {
        &self.ends
    }

    pub fn iter(&self) -> impl Iterator<Item = &dyn Segment> {
        self.list.iter().map(|segment| &**segment)
    }

    pub fn shared(&self) -> &[Arc<dyn Segment>] {
        &self.list
    }

    /// Whether some rows are in an array or a source, where the user can change them.
    pub fn is_volatile(&self) -> bool {
        self.is_volatile
    }

    pub fn blobs(&self) -> &[Arc<dyn Blob>] {
        &self.blobs
    }

    /// The blobs that are not in the process's own memory.
    pub fn files(&self) -> impl Iterator<Item = &Arc<dyn Blob>> {
        self.blobs.iter().filter(|blob| blob.medium() != Medium::Process)
    }

    /// Whether all rows can be used as they lie.
    pub fn are_runs(&self) -> bool {
        self.are_runs
    }

    /// Every segment's run if all have one, and otherwise none.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.iter().take_while(|_| self.are_runs).filter_map(Segment::run)
    }

    /// The segment that holds `row`, and the rows that it has.
    pub fn find(&self, row: u64) -> (&dyn Segment, Range<u64>) {
        let index = self.ends.partition_point(|&end| end <= row);
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        (&*self.list[index], start..self.ends[index])
    }

    /// Splits a range of rows at the ends of segments, into each segment's own.
    pub fn split(&self, mut rows: Range<u64>) -> impl Iterator<Item = (&dyn Segment, Range<u64>)> {
        std::iter::from_fn(move || {
            let (segment, all) = (!rows.is_empty()).then(|| self.find(rows.start))?;
            let own = rows.start - all.start..rows.end.min(all.end) - all.start;
            rows.start = all.end;
            Some((segment, own))
        })
    }
}
