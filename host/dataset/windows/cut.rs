//! Sliding windows over long series.

use std::ops::Range;
use std::sync::Arc;

use super::decoded::{DecodedWindows, Sliding};
use crate::dataset::Dataset;
use crate::dataset::provenance::Provenance;
use crate::dataset::rows::{Selection, digest_text};
use crate::order::derive;
use crate::source::{Run, Segment, Segments, Stored};
use crate::store::{self, Input};
use crate::system::zeros;
use crate::{Error, Field, Result};

/// Steps that do not lie end to end are laid out so in memory, up to this much for a dataset. A
/// window of them is then one copy, where it would take a read for each member of a stack.
const LAID_OUT_BYTES: u64 = 256 << 20;

/// The settings of [`Dataset::windows`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Windows {
    columns: Vec<WindowColumn>,
    stride: u64,
    groups: Option<String>,
}

#[derive(Clone, Debug)]
struct WindowColumn {
    name: String,
    of: String,
    steps: Range<u64>,
}

impl Windows {
    /// Each column has its name, the column that it is cut from, and its steps, which count from
    /// the window's first.
    pub fn new<N: Into<String>>(columns: impl IntoIterator<Item = (N, N, Range<u64>)>) -> Self {
        let column =
            |(name, of, steps): (N, N, _)| WindowColumn { name: name.into(), of: of.into(), steps };
        Self { columns: columns.into_iter().map(column).collect(), stride: 1, groups: None }
    }

    /// The steps from one window to the next, 1 by default.
    pub fn stride(self, stride: u64) -> Self {
        Self { stride, ..self }
    }

    /// A new series begins wherever this column's value changes.
    pub fn groups(self, column: impl Into<String>) -> Self {
        Self { groups: Some(column.into()), ..self }
    }

    /// The steps of a whole window.
    fn steps(&self) -> Result<u64> {
        if self.stride == 0 {
            return Err(Error::setting("stride", "is 0; it must be at least 1"));
        }
        if let Some(WindowColumn { name, steps, .. }) =
            self.columns.iter().find(|it| it.steps.is_empty())
        {
            let problem =
                format!("{name:?} has the steps {steps:?}; its stop must be after its start");
            return Err(Error::setting("windows", problem));
        }
        let steps = self.columns.iter().map(|column| column.steps.end).max();
        steps.ok_or_else(|| Error::setting("windows", "there are no columns; give at least one"))
    }

    fn selection(&self, series: &[Range<u64>]) -> Selection {
        let shown = |it: &WindowColumn| format!("{} = {}[{:?}]", it.name, it.of, it.steps);
        let mut columns = Vec::from_iter(self.columns.iter().map(shown));
        columns.sort_unstable();
        let digest = series.iter().fold(0, |digest, it| derive(derive(digest, it.start), it.end));
        let (stride, groups) = (self.stride, self.groups.clone());
        Selection::Windows {
            columns,
            stride,
            groups,
            series: series.len(),
            digest: digest_text(digest),
        }
    }
}

/// A series' stored steps, and the number of its windows.
type Counted = (Range<u64>, u64);

impl Dataset {
    /// Takes the rows as the steps of series, and has a row for each window over them.
    ///
    /// No window goes across the end of a file, from one dataset of a concat into the next, or over
    /// rows that this view leaves out. Windows are gathered from the steps as they lie. Steps that
    /// do not lie end to end, such as a stack's, are read into memory now if they take up to 256 MiB.
    ///
    /// ```
    /// use gpufeed::{Dataset, Windows};
    ///
    /// let series = Dataset::from_vec("x", &[], vec![1_u8, 2, 3, 4])?;
    /// let data = series.windows(&Windows::new([("past", "x", 0..2), ("future", "x", 2..3)]))?;
    /// assert_eq!(data.column::<u8>("past")?, [1, 2, 2, 3]);
    /// assert_eq!(data.column::<u8>("future")?, [3, 4]);
    /// # Ok::<(), gpufeed::Error>(())
    /// ```
    pub fn windows(&self, windows: &Windows) -> Result<Self> {
        self.refuse_draw("windows")?;
        let steps = windows.steps()?;
        // A longer stride gives the same windows, and could overflow as bytes.
        let stride = windows.stride.min(self.distinct_rows());
        let (mut sources, mut places) = (Vec::<Sliding>::new(), Vec::new());
        for WindowColumn { of, steps, .. } in &windows.columns {
            let source =
                sources.iter().position(|it| it.steps.field.name == *of).unwrap_or(sources.len());
            if source == sources.len() {
                sources.push(Sliding { steps: self.steps_of(of)?, columns: Vec::new(), stride });
            }
            places.push((source, sources[source].columns.len()));
            sources[source].columns.push(steps.clone());
        }
        let series =
            self.series(sources.iter().map(|it| &it.steps), windows.groups.as_deref(), steps)?;
        let selection = windows.selection(&series);
        let counted = |it: Range<u64>| (it.clone(), (it.end - it.start - steps) / stride + 1);
        let series = Vec::from_iter(series.into_iter().map(counted));

        let (sources, mut allowance) =
            (Vec::from_iter(sources.into_iter().map(Arc::new)), LAID_OUT_BYTES);
        let segments = sources.iter().map(|source| segments_of(source, &series, &mut allowance));
        let segments = segments.collect::<Result<Vec<_>>>()?;
        let column = |(column, (source, number)): (&WindowColumn, (usize, usize))| {
            let Stored { field, vocabulary, missing_code, .. } = sources[source].steps.clone();
            let shape =
                [&[(column.steps.end - column.steps.start) as usize], &field.shape[..]].concat();
            let field = Field::new(&column.name, field.dtype, shape);
            let stored = Stored::among(field, &segments[source][number], number);
            Stored { is_windows: true, vocabulary, missing_code, ..stored }
        };
        let data = Self::new(windows.columns.iter().zip(places).map(column).collect(), Vec::new())?;

        let firsts = series.iter().scan(0, |end, (stored, rows)| {
            *end += rows;
            Some((*end - rows, stored.start))
        });
        let firsts = Vec::from_iter(firsts);
        let of = Arc::clone(&self.provenance);
        Ok(Self {
            layout: self.windows_layout(&data, &firsts, stride),
            subset: self.subset.remade(data.stored_rows(), selection),
            provenance: Arc::new(Provenance::Windows { series: firsts, steps, stride, of }),
            ..data
        })
    }
}

/// The segments of each column that is cut from one source. A column has one segment for each
/// series.
fn segments_of(
    source: &Arc<Sliding>,
    series: &[Counted],
    allowance: &mut u64,
) -> Result<Vec<Arc<Segments>>> {
    let Some(runs) = steps_as_runs(source, series, allowance)? else {
        let decoded = |(steps, rows): &Counted| -> Box<dyn Segment> {
            Box::new(DecodedWindows {
                sliding: Arc::clone(source),
                series: steps.clone(),
                rows: *rows,
            })
        };
        return Ok(vec![Segments::new(series.iter().map(decoded).collect()); source.columns.len()]);
    };
    let bytes = |steps: u64| steps as usize * source.steps.field.row_bytes();
    let column = |steps: &Range<u64>| {
        let windows = |(run, &(_, rows)): (&Run, &Counted)| -> Box<dyn Segment> {
            Box::new(Run {
                blob: Arc::clone(&run.blob),
                offset_bytes: run.offset_bytes + bytes(steps.start),
                rows,
                row_bytes: bytes(steps.end - steps.start),
                stride_bytes: bytes(source.stride),
            })
        };
        Segments::new(runs.iter().zip(series).map(windows).collect())
    };
    Ok(source.columns.iter().map(column).collect())
}

/// The steps of each series end to end: as they lie, or else in a copy if `allowance` has room for one.
fn steps_as_runs(
    source: &Sliding,
    series: &[Counted],
    allowance: &mut u64,
) -> Result<Option<Vec<Run>>> {
    let (segments, step_bytes) = (&source.steps.segments, source.steps.field.row_bytes());
    let len = |steps: &Range<u64>| steps.end - steps.start;
    let lying = |(steps, _): &Counted| {
        let (segment, all) = segments.find(steps.start);
        let run =
            segment.run().filter(|run| run.stride_bytes == step_bytes && steps.end <= all.end)?;
        let offset = run.offset_bytes + (steps.start - all.start) as usize * step_bytes;
        Some(Run::dense(&run.blob, offset, len(steps), step_bytes))
    };
    if let Some(runs) = series.iter().map(lying).collect() {
        return Ok(Some(runs));
    }
    let bytes =
        series.iter().map(|(steps, _)| len(steps)).sum::<u64>().saturating_mul(step_bytes as u64);
    // A user's source may give other rows each time, or be costly to read whole.
    if bytes > *allowance || segments.iter().any(|segment| segment.blobs().is_empty()) {
        return Ok(None);
    }
    *allowance -= bytes;
    let (mut values, mut input) = (zeros::<u8>(bytes as usize)?, Input::opening(segments.blobs()));
    let mut offsets = vec![0];
    for (steps, _) in series {
        let start = offsets[offsets.len() - 1];
        let end = start + len(steps) as usize * step_bytes;
        source.read(steps.clone(), &mut values[start..end], &mut input)?;
        offsets.push(end);
    }
    let blob = store::in_memory(values);
    let run =
        |((steps, _), offset): (&Counted, usize)| Run::dense(&blob, offset, len(steps), step_bytes);
    Ok(Some(series.iter().zip(offsets).map(run).collect()))
}
