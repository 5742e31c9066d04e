//! Dividing a column's chain into its cut and the rest.

use gpufeed_kernels::Op;

use super::choice::{ImageCut, Leg, ONE_SIZE, resized_type};
use crate::transform::arithmetic::Computation;
use crate::transform::image::{Image, MAX_MOVES, Move, Resumed, check_image};
use crate::transform::link::{Link, Transform};
use crate::transform::resizing::Goal;
use crate::{DType, Field};

/// What a look at some of a column's encoded images found.
#[derive(Clone, Debug)]
pub enum Sizes {
    Same([usize; 2]),
    /// The text describes two images whose sizes differ.
    Varying(String),
}

/// The number of the link from which on all images have one size.
fn fixing(chain: &[Transform]) -> Option<usize> {
    let mut fixing = None;
    for (number, Transform(link)) in chain.iter().enumerate() {
        match link {
            Link::Resize(it) if fixing.is_none() && matches!(it.goal, Goal::Square(_)) => break,
            Link::Resize(it) if matches!(it.goal, Goal::Shorter(_)) => {}
            Link::Resize(_) | Link::Move(Move::Crop { .. }) => fixing = fixing.or(Some(number)),
            _ => {}
        }
    }
    fixing
}

/// Whether the chain works on encoded images only if they all have one size.
pub fn asks_for_size(chain: &[Transform]) -> bool {
    fixing(chain).is_none()
}

/// The cut, if the chain needs one, and the chain for what that gives. `view` counts from 0.
pub fn split(
    input: &Field,
    chain: &[Transform],
    view: u32,
    sizes: Option<&Sizes>,
) -> Result<(Option<ImageCut>, Vec<Transform>), String> {
    let links = || chain.iter().map(|Transform(link)| link);
    let resizings =
        || links().filter_map(|link| if let Link::Resize(it) = link { Some(it) } else { None });
    resizings().try_for_each(|resizing| resizing.goal.check())?;
    let mut resumed = Resumed { view, ..Resumed::default() };
    let is_one_hot = matches!(links().next(), Some(Link::OneHot { .. }));
    if !input.is_encoded && (resizings().next().is_none() || is_one_hot) {
        let start = (view > 0 && !is_one_hot).then_some(Transform(Link::Resumed(resumed)));
        return Ok((None, start.into_iter().chain(chain.iter().cloned()).collect()));
    }

    let (size, channels, channels_last) = match input.is_encoded {
        true => (one_size(chain, sizes)?, 3, true),
        false => {
            let channels_last = links().any(|it| matches!(it, Link::ChannelsFirst)).then_some(true);
            let image = Image::new(&input.shape, Resumed { channels_last, ..resumed })?;
            (Some(image.size), image.channels, image.channels_last)
        }
    };
    let (taken, left) = chain.split_at(cut_len(chain, input.is_encoded));
    let (mut legs, mut rest) = (vec![Leg::default()], Vec::new());
    let mut now = size;
    for transform @ Transform(link) in taken {
        let leg = legs.last_mut().expect("there is a leg");
        match link {
            Link::Move(next) => {
                let (end, pads) = next.checked(now)?;
                if pads && rest.iter().any(|it| matches!(it, Transform(Link::Compute(_)))) {
                    return Err("this crop may pad, with zeros that are not normalised; put the normalisation after it".to_owned());
                }
                (now, resumed.draws) = (end, resumed.draws + next.draws());
                leg.moves.push(*next);
            }
            Link::Resize(resizing) => {
                let keeps_shape = matches!(resizing.goal, Goal::Shorter(_));
                let from = now.or((!keeps_shape).then_some([1; 2]));
                now = from.map(|from| resizing.goal.size_from(from));
                leg.resizing = Some(resizing.clone());
                legs.push(Leg::default());
            }
            // These give the same after a cut as before it.
            Link::ChannelsFirst | Link::Scale(_) | Link::Cast(_) => rest.push(transform.clone()),
            Link::Compute(Computation { op: Op::Affine, constants, .. })
                if constants.iter().all(|(_, it)| [1, channels].contains(&it.data().len())) =>
            {
                rest.push(transform.clone());
            }
            _ => return Err(MISPLACED.to_owned()),
        }
    }
    if taken.len() - rest.len() > MAX_MOVES {
        return Err(format!("the chain has more than {MAX_MOVES} crops and flips"));
    }
    let end @ [height, width] = now.expect("the cut goes on until the size is known");
    rest.extend(for_kernel(left, end)?);
    resumed.channels_last = Some(channels_last);
    resumed.stored = Some(input.dtype).filter(|&it| !taken.is_empty() && resized_type(it) != it);
    rest.insert(0, Transform(Link::Resumed(resumed)));
    if taken.is_empty() && !input.is_encoded {
        return Ok((None, rest));
    }

    check_image(input.dtype, DType::F32)?;
    let shape = match channels_last {
        _ if input.shape.len() == 2 => vec![height, width],
        true => vec![height, width, channels],
        false => vec![channels, height, width],
    };
    let output = Field::new(&input.name, resized_type(input.dtype), shape);
    output.problem().map_or(Ok(()), Err)?;
    let stored = input.clone();
    Ok((Some(ImageCut { stored, output, size, channels, channels_last, view, legs }), rest))
}

const MISPLACED: &str = "images are cropped and resized first, so only a scale, a cast, a normalisation by channel or a change of layout can come before that; put the other transforms after it";

/// How many links go to the cut: all that must, and the crops that follow and so save it work.
fn cut_len(chain: &[Transform], is_encoded: bool) -> usize {
    let needs_cut = |Transform(link): &Transform| {
        matches!(link, Link::Resize(it) if is_encoded
            || it.is_antialiased(false) || matches!(it.goal, Goal::RandomBox { .. }))
    };
    let last = chain.iter().rposition(needs_cut).max(fixing(chain).filter(|_| is_encoded));
    let Some(last) = last else { return 0 };
    let moves = chain[last + 1..].iter().take_while(|it| matches!(it.0, Link::Move(_)));
    let crops = moves.zip(1..).filter(|(it, _)| matches!(it.0, Link::Move(Move::Crop { .. })));
    last + 1 + crops.last().map_or(0, |(_, count)| count)
}

/// The size of encoded images, if the chain needs them to have one.
fn one_size(chain: &[Transform], sizes: Option<&Sizes>) -> Result<Option<[usize; 2]>, String> {
    let examples = match sizes.filter(|_| asks_for_size(chain)) {
        None => return Ok(None),
        Some(Sizes::Same(size)) => return Ok(Some(*size)),
        Some(Sizes::Varying(examples)) => examples,
    };
    let square = chain.iter().find_map(|Transform(link)| match link {
        Link::Resize(it) if let Goal::Square(side) = it.goal => Some(side),
        _ => None,
    });
    Err(match square {
        Some(side) => format!(
            "Resize({side}) means a square here, and the shorter side in torchvision, which matters since {examples}; write Resize(shorter={side}) and then a crop to keep their shape, or Resize(({side}, {side})) to squeeze them"
        ),
        None => format!("a batch needs images of one size, but {examples}; {ONE_SIZE}"),
    })
}

/// Gives each resize the size that it comes to, for images that begin with `size`.
fn for_kernel(chain: &[Transform], mut size: [usize; 2]) -> Result<Vec<Transform>, String> {
    let settle = |Transform(link): &Transform| {
        let link = match link {
            Link::Resize(resizing) => Link::Move(Move::Resize(resizing.goal.size_from(size))),
            other => other.clone(),
        };
        if let Link::Move(next) = link {
            size = next.checked(Some(size))?.0.unwrap_or(size);
        }
        Ok(Transform(link))
    };
    chain.iter().map(settle).collect()
}
