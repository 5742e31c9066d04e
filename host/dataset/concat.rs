//! Datasets one after another.

use std::collections::HashMap;
use std::sync::Arc;

use super::columns::{ColumnList, Composed, Member, Renumbered, WidenedLists};
use super::provenance::Provenance;
use super::{Dataset, Subset};
use crate::order::ChunkLayout;
use crate::source::{Segment, Segments, Stored};
use crate::{DType, Error, Field, Result};

impl Dataset {
    /// The rows of these datasets, one after another. Nothing is copied.
    ///
    /// They need the same columns, in any order, with the same shapes and vocabularies. Integers of
    /// different widths become the narrowest type that holds them all.
    pub fn concat<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
        let parts = Vec::from_iter(parts.into_iter().cloned());
        let Some(first) = parts.first() else {
            return Err(Error::view("concat", "there are no datasets; give at least one"));
        };
        let columns = chained_columns(&parts)?;
        let starts = parts.iter().scan(0, |end, part| {
            *end += part.stored_rows();
            Some((*end - part.stored_rows(), part))
        });
        let named_by = starts.clone().flat_map(|(start, part)| {
            part.named_by.iter().map(move |(own, column)| (start + own, Arc::clone(column)))
        });
        let subsets = Vec::from_iter(parts.iter().map(|part| (&part.subset, part.stored_rows())));
        let mut all = Self {
            columns,
            subset: Subset::chained(&subsets),
            draw: Self::chained_draw(&parts)?,
            opened_row_bytes: parts.iter().map(|part| part.opened_row_bytes).fold(1, u64::max),
            layout: ChunkLayout::chained(parts.iter().map(|part| &part.layout)),
            named_by: named_by.collect(),
            provenance: Provenance::chained(starts.map(|(at, it)| (at, &it.provenance))).into(),
            ..first.clone()
        };
        parts.iter().for_each(|part| all.add_remarks(part));
        Ok(all)
    }
}

fn chained_columns(parts: &[Dataset]) -> Result<Arc<ColumnList>> {
    for (number, part) in parts.iter().enumerate() {
        for [(has, with), (lacks, without)] in
            [[(0, &parts[0]), (number, part)], [(number, part), (0, &parts[0])]]
        {
            if let Some(field) = with.fields().find(|it| without.columns.named(&it.name).is_none())
            {
                return Err(Error::column(
                    &field.name,
                    format!(
                        "dataset {has} has the column {field}, and dataset {lacks} does not; select the columns that all have"
                    ),
                ));
            }
        }
    }
    // Each entry has a column's field, its stack if it stays one, and for each member the stored
    // columns of all parts.
    let mut columns = Vec::new();
    for name in parts[0].fields().map(|field| &field.name) {
        let own = Vec::from_iter(parts.iter().filter_map(|part| part.columns.named(name)));
        let field = common_field(&own)?;
        let is_stack = own.iter().all(|it| it.stored().is_none() && is_stacked_alike(it, own[0]));
        let member =
            |at: usize| Vec::from_iter(own.iter().map(|it| (*it.members[at].stored).clone()));
        let members = match is_stack {
            true => (0..own[0].members.len()).map(member).collect(),
            false => vec![own.iter().map(|it| with_type(it, field.dtype)).collect()],
        };
        columns.push((field, is_stack.then(|| own[0]), members));
    }
    let mut stored = chained_members(columns.iter().flat_map(|(.., members)| members)).into_iter();
    let composed = columns.iter().map(|(field, stack, _)| match stack {
        Some(stack) => {
            let members = stack.members.iter().zip(&mut stored);
            let members = members.map(|(old, new)| Member { stored: Arc::new(new), ..*old });
            Composed::stack(field.clone(), members.collect())
        }
        None => Composed::alone(stored.next().expect("each column has a member")),
    });
    ColumnList::of(composed.map(Arc::new))
}

/// Whether two stacks have members of the same types and lengths, so that their concat can stay a
/// stack.
fn is_stacked_alike(a: &Composed, b: &Composed) -> bool {
    let form = |it: &Member| (it.stored.field.dtype, it.stored.field.row_len(), it.is_rounded);
    a.field == b.field && a.members.iter().map(form).eq(b.members.iter().map(form))
}

/// The field that one column has in the concat, given that column in each part.
fn common_field(columns: &[&Arc<Composed>]) -> Result<Field> {
    let (first, mut field) = (columns[0], columns[0].field.clone());
    for (number, other) in columns.iter().enumerate().skip(1) {
        let is_alike = Field { dtype: field.dtype, ..other.field.clone() } == field;
        field.dtype = common_integer(field.dtype, other.field.dtype).filter(|_| is_alike).ok_or_else(|| {
            Error::column(&field.name, format!(
                "dataset {number} has the column {}, and those before it have {field}; store them alike, or leave the column out with `select`",
                other.field
            ))
        })?;
        if let Some(problem) = other_meaning(first.stored(), other.stored()) {
            let name = &field.name;
            return Err(Error::column(
                name,
                format!("in datasets 0 and {number}, column {name:?} {problem}"),
            ));
        }
    }
    Ok(field)
}

/// The narrowest type that holds both, if they are the same or integers.
fn common_integer(a: DType, b: DType) -> Option<DType> {
    use DType::{I8, I16, I32, I64, U8, U16, U32, U64};
    const INTEGERS: [DType; 8] = [U8, I8, U16, I16, U32, I32, U64, I64];
    let holds = |wide: DType, own: DType| {
        let is_wider = wide.size() > own.size() && (wide.is_signed() || !own.is_signed());
        wide == own || INTEGERS.contains(&own) && is_wider
    };
    if a == b { Some(a) } else { INTEGERS.into_iter().find(|&it| holds(it, a) && holds(it, b)) }
}

/// Why the same values would not mean the same in two columns, if they would not.
fn other_meaning(a: Option<&Stored>, b: Option<&Stored>) -> Option<String> {
    let word = |column: Option<&Stored>, code: usize| {
        let word = column?.vocabulary.as_ref()?.get(code)?;
        let is_missing = column?.missing_code == Some(code);
        Some(if is_missing { "a missing value".to_owned() } else { format!("{word:?}") })
    };
    let [ours, theirs] =
        [a, b].map(|it| it.and_then(|it| it.vocabulary.as_ref().zip(Some(it.missing_code))));
    if ours != theirs {
        let words = (0..).map(|code| (code, [word(a, code), word(b, code)]));
        let (code, words) =
            words.take_while(|(_, it)| *it != [None, None]).find(|(_, [a, b])| a != b)?;
        let [a, b] = words.map(|word| word.unwrap_or("no word".into()));
        return Some(format!(
            "has different vocabularies: code {code} is {a} in one and {b} in the other; open or convert them together, or give both the same `vocabularies`"
        ));
    }
    let [ours, theirs] = [a, b].map(|it| it.and_then(|it| it.packing));
    if ours != theirs {
        return Some("is not packed alike; pack both with the same length and settings".into());
    }
    let is_turned = |column: Option<&Stored>| column.is_some_and(|it| it.is_upright);
    (is_turned(a) != is_turned(b))
        .then(|| "is turned by its EXIF tags in only one; open both with the same settings".into())
}

/// The column as one stored column of `dtype`, which is its own type or a wider one.
fn with_type(column: &Arc<Composed>, dtype: DType) -> Stored {
    let Some(lists) = column.stored().filter(|it| it.field.is_ragged && it.field.dtype != dtype)
    else {
        return column.flattened(dtype);
    };
    let widened = |inner: &Arc<dyn Segment>| -> Box<dyn Segment> {
        Box::new(WidenedLists { inner: Arc::clone(inner), dtypes: [lists.field.dtype, dtype] })
    };
    let segments = Segments::new(lists.segments.shared().iter().map(widened).collect());
    Stored { field: Field { dtype, ..lists.field.clone() }, segments, ..lists.clone() }
}

/// Lays each member's parts end to end. Members that are decoded together in every part still are.
fn chained_members<'a>(members: impl Iterator<Item = &'a Vec<Stored>> + Clone) -> Vec<Stored> {
    let key = |parts: &[Stored]| Vec::from_iter(parts.iter().map(|it| Arc::as_ptr(&it.segments)));
    let mut groups = HashMap::<_, Vec<&[Stored]>>::new();
    members.clone().for_each(|parts| groups.entry(key(parts)).or_default().push(parts));
    let shared = groups.into_iter().map(|(key, group)| (key, (chained_segments(&group), 0)));
    let mut shared = HashMap::<_, _>::from_iter(shared);
    let chained = |parts: &Vec<Stored>| {
        let (segments, count) = shared.get_mut(&key(parts)).expect("each member has its group");
        *count += 1;
        Stored {
            segments: Arc::clone(segments),
            column: *count - 1,
            is_tokens: parts.iter().any(|it| it.is_tokens),
            is_windows: parts.iter().any(|it| it.is_windows),
            file_names: None,
            ..parts[0].clone()
        }
    };
    members.map(chained).collect()
}

/// The segments of all parts, whose columns are numbered as the members of `group` are.
fn chained_segments(group: &[&[Stored]]) -> Arc<Segments> {
    let of_part = |(at, part): (usize, &Stored)| {
        let numbers: Arc<[usize]> = group.iter().map(|parts| parts[at].column).collect();
        let is_kept = part.field.is_encoded
            || part.field.is_ragged
            || numbers.iter().copied().eq(0..numbers.len());
        let segment = |inner: &Arc<dyn Segment>| -> Arc<dyn Segment> {
            match is_kept || inner.run().is_some() {
                true => Arc::clone(inner),
                false => {
                    Arc::new(Renumbered { inner: Arc::clone(inner), numbers: Arc::clone(&numbers) })
                }
            }
        };
        Vec::from_iter(part.segments.shared().iter().map(segment))
    };
    Segments::sharing(group[0].iter().enumerate().flat_map(of_part).collect())
}
