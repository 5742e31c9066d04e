//! Which columns a batch gets for each ragged one, and what each of them holds.

use gpufeed_kernels::Divisor;
use gpufeed_kernels::task::{Laid, Made};

use super::{Lead, ListForm, ListPart, Pad};
use crate::source::{LABELS, Number, PackRole, Packing};
use crate::transform::link::Link;
use crate::transform::{OneHot, Portion, Transform, Wishes, chain, refusal};
use crate::{DType, Dataset, Error, Field, Result};

/// The class that PyTorch's losses pass over.
const IGNORED: f64 = -100.0;

/// A column of the batch: its name, what it holds, and the value of its padding.
type MadeColumn = (String, Made, f64);

/// Returns the dataset with all the columns that a batch makes of its ragged ones, such as offsets
/// and masks. The parts that make those columns are added to `wishes`.
pub fn spread(data: &Dataset, wishes: &mut Wishes, batch_rows: u64) -> Result<Dataset> {
    let mut shown = Vec::new();
    let mut leader = 0;
    for column in data.columns.iter() {
        let (field, first) = (&column.field, leader);
        leader += 1;
        if !field.is_ragged {
            continue;
        }
        let refuse = &refusal(field);
        // A view of the labels has a name of its own, so the stored name counts too.
        let are_labels =
            [field, &column.members[0].stored.field].iter().any(|it| it.name == LABELS);
        let (pad, links) = take_pad(wishes.chain(&field.name)).map_err(refuse)?;
        let (form, wanted) = match column.stored().and_then(|stored| stored.packing) {
            Some(_) if wishes.views.iter().any(|(_, views)| views.contains(&field.name)) => {
                return Err(Error::setting("views", "packs have no views; leave them out"));
            }
            Some(_) if pad.is_some() => {
                return Err(refuse("a pack is padded already; leave Pad out".into()));
            }
            Some(packing) => packed(data, field, packing),
            None => {
                // Reading the lengths of compressed lists costs as much as reading their items, so
                // it is avoided, or else done once.
                let segments = &column.members[0].stored.segments;
                let known = Some(&segments.longest)
                    .filter(|_| segments.is_forward() && data.subset.is_all());
                let longest = match pad.as_ref().and_then(|pad| pad.max_length) {
                    Some(most) if segments.is_forward() => most.try_into().unwrap_or(u32::MAX),
                    _ if let Some(&longest) = known.and_then(|it| it.get()) => longest,
                    _ => {
                        let longest = data.lengths(&field.name)?.into_iter().max().unwrap_or(0);
                        known.map_or(longest, |known| *known.get_or_init(|| longest))
                    }
                };
                padded(field, longest, pad, are_labels).map_err(refuse)?
            }
        };
        let list =
            ListPart { leader: first, number: shown.len(), form, made: Made::Items, fill: 0 };
        check_size(field, &list, batch_rows)?;
        for (at, (name, made, value)) in wanted.iter().enumerate() {
            if at > 0 && (data.columns.named(name).is_some() || wishes.parts.contains_key(name)) {
                return Err(refuse(format!(
                    "makes a column {name:?}, and there is one already; select the columns without that one, or choose another name"
                )));
            }
            let own = if at == 0 { &links } else { wishes.chain(name) };
            let named = Field { name: name.clone(), ..field.clone() };
            let part = portion(&named, own, ListPart { made: *made, ..list }, (*value, are_labels));
            wishes.parts.insert(name.clone(), part.map_err(refusal(&named))?);
        }
        leader = first + wanted.len();
        shown.push((field.name.clone(), wanted.into_iter().map(|(name, ..)| name).collect()));
    }
    data.with_views(&shown)
}

/// The part of a column that a map returns in this form.
pub fn spread_as(field: &Field, list: ListPart, batch_rows: u64) -> Result<Portion> {
    check_size(field, &list, batch_rows)?;
    let part = items(field, &[]).map_err(refusal(field))?;
    Ok(Portion { output: field.clone(), list: Some(list), ..part })
}

/// The chain's padding, and its other links.
fn take_pad(links: &[Transform]) -> Result<(Option<Pad>, Vec<Transform>), String> {
    let (mut pad, mut rest) = (None, Vec::new());
    for transform @ Transform(link) in links {
        match (link, &pad) {
            (Link::Pad(own), None) => pad = Some(own.clone()),
            (Link::Cast(_), _) | (_, None) => rest.push(transform.clone()),
            _ => return Err("only a cast can follow Pad; put the other transforms first".into()),
        }
    }
    Ok((pad, rest))
}

fn padded(
    field: &Field,
    longest: u32,
    pad: Option<Pad>,
    are_labels: bool,
) -> Result<(ListForm, Vec<MadeColumn>), String> {
    let (name, item_bytes) = (field.name.clone(), field.row_bytes());
    let flat = ListForm {
        laid: Laid::Flat,
        taken: u32::MAX,
        longest,
        least: 1,
        multiple: 1,
        is_fixed: false,
        is_packed: false,
        item_bytes,
    };
    let Some(Pad { value, multiple, is_left, mask, max_length }) = pad else {
        let offsets = (format!("{name}_offsets"), Made::Starts, 0.0);
        return Ok((flat, vec![(name, Made::Items, 0.0), offsets]));
    };
    let count = |setting: &str, count: usize| {
        let fitting = u32::try_from(count).ok().filter(|it| (1..=Divisor::MAX).contains(it));
        fitting
            .ok_or_else(|| format!("Pad's {setting} is {count}; give from 1 to {}", Divisor::MAX))
    };
    let multiple = count("multiple", multiple)?;
    let most = max_length.map(|items| count("max_length", items)).transpose()?;
    let form = ListForm {
        laid: if is_left { Laid::Late } else { Laid::Early },
        taken: most.unwrap_or(u32::MAX),
        longest: longest.min(most.unwrap_or(u32::MAX)),
        multiple,
        is_fixed: most.is_some_and(|most| most <= multiple),
        ..flat
    };
    let value = value.unwrap_or(if are_labels { IGNORED } else { 0.0 });
    let mask = mask.map(|mask| (mask, Made::Mask, 1.0));
    Ok((form, [(name, Made::Items, value)].into_iter().chain(mask).collect()))
}

fn packed(data: &Dataset, field: &Field, packing: Packing) -> (ListForm, Vec<MadeColumn>) {
    let form = ListForm {
        laid: Laid::Early,
        taken: u32::MAX,
        longest: packing.len,
        least: 1,
        multiple: packing.len,
        is_fixed: true,
        is_packed: true,
        item_bytes: field.row_bytes(),
    };
    let (name, labels) = (field.name.clone(), (LABELS.to_owned(), Made::Labels, IGNORED));
    let PackRole::Tokens { pad, has_cu_seq_lens } = packing.role else {
        return (form, vec![if name == LABELS { labels } else { (name, Made::Items, 0.0) }]);
    };
    let mut wanted = vec![(name, Made::Items, pad as f64)];
    // Only tokens get labels. Frames of features are not classes that could be predicted.
    let are_tokens = field.shape.is_empty() && field.dtype.is_integer();
    wanted.extend((are_tokens && data.columns.named(LABELS).is_none()).then_some(labels));
    wanted.push(("position_ids".into(), Made::Positions, 0.0));
    let bounds = ["cu_seq_lens_q", "cu_seq_lens_k"].map(|name| (name.into(), Made::Bounds, 0.0));
    wanted.extend(bounds.into_iter().filter(|_| has_cu_seq_lens));
    (form, wanted)
}

/// Both devices count a batch's elements in 31 bits.
fn check_size(field: &Field, list: &ListPart, batch_rows: u64) -> Result<()> {
    if list.most_places(batch_rows).saturating_mul(field.row_len() as u64) < Divisor::MAX.into() {
        return Ok(());
    }
    Err(Error::setting(
        "batch_size",
        format!(
            "{batch_rows} rows of column {:?} with up to {} items each could have 2^31 elements or more; lower it, give Pad a max_length, or filter the longest rows out",
            field.name, list.form.longest
        ),
    ))
}

fn portion(
    stored: &Field,
    links: &[Transform],
    list: ListPart,
    (value, are_labels): (f64, bool),
) -> Result<Portion, String> {
    let name = &*stored.name;
    let mut part = match list.made {
        Made::Items | Made::Labels => {
            // An embedding takes int64, and so does a loss. Lists of narrower types are usually
            // bytes or sound, and keep their type.
            let are_tokens = list.form.is_packed
                || are_labels
                || stored.shape.is_empty()
                    && !matches!(stored.dtype, DType::U8 | DType::I8 | DType::I16);
            let widens = links.is_empty()
                && are_tokens
                && stored.dtype.is_integer()
                && stored.dtype != DType::U64;
            let widened = [Transform::cast(DType::I64)];
            items(stored, if widens { &widened } else { links })?
        }
        made => numbers(name, links, made)?,
    };
    let (dtype, mut fill) = (part.output.dtype, [0; 8]);
    if list.made == Made::Mask {
        fill = OneHot::one(dtype).to_le_bytes();
    } else if !Number::Float(value).write(dtype, &mut fill[..dtype.size()]) {
        // No cast turns uint64 into a signed integer, and the padding of a pack's labels is fixed.
        let advice = match (stored.dtype, list.made) {
            (DType::U64, Made::Labels) => "save the tokens as int64 or a narrower type",
            (DType::U64, _) => "give another, or save the column as int64 or a narrower type",
            (_, Made::Labels) => "cast the labels to int64",
            _ => "give another, or add a cast",
        };
        return Err(format!("{dtype} cannot hold the padding {value}; {advice}"));
    }
    match (list.lead(), list.made) {
        (_, Made::Starts) => {}
        (Lead::Rows, _) => part.output.shape.insert(0, list.form.multiple as usize),
        _ => part.output.is_ragged = true,
    }
    Ok(Portion { list: Some(ListPart { fill: u64::from_le_bytes(fill), ..list }), ..part })
}

/// What the chain does to one item.
fn items(stored: &Field, links: &[Transform]) -> Result<Portion, String> {
    if stored.dtype == DType::Complex128 {
        return Err("lists of complex128 cannot be delivered; save the two parts as floats".into());
    }
    let problem =
        "a ragged column takes arithmetic, a cast and Pad; do the rest in the training loop";
    let is_plain = |Transform(link): &Transform| {
        matches!(link, Link::Compute(_) | Link::Scale(_) | Link::Cast(_))
    };
    links.iter().all(is_plain).then_some(()).ok_or(problem)?;
    chain::reduce(0, stored, links, false)
}

/// The part of a column that says where the items are.
fn numbers(name: &str, links: &[Transform], made: Made) -> Result<Portion, String> {
    let dtype = match (links, made) {
        ([], Made::Bounds) => DType::I32,
        ([], _) => DType::I64,
        ([Transform(Link::Cast(dtype))], Made::Mask) if !dtype.is_complex() => *dtype,
        ([Transform(Link::Cast(dtype @ (DType::I32 | DType::I64)))], _) => *dtype,
        (_, Made::Mask) => return Err("a mask can only be cast, to a real type".into()),
        _ => return Err("it can only be cast, to int32 or int64".into()),
    };
    chain::reduce(0, &Field::new(name, dtype, []), &[], false)
}
