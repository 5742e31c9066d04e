//! Columns' statistics, in one streaming pass.

use serde::Serialize;

use crate::schema::axis_index;
use crate::system::room_for;
use crate::{DType, Dataset, Device, Error, Field, Loader, LoaderBuilder, Result, Transform};

/// A batch this large is still in the cache when it is summed.
const BATCH_VALUES: usize = 1 << 16;

/// Which values of a row are counted together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Per {
    /// Each element of a row by itself.
    #[default]
    Feature,
    /// All that share an index along this axis of a row, such as an image's channel.
    /// A negative axis counts from the end.
    Axis(isize),
    /// All of them.
    Column,
}

/// One entry for each feature or channel. NaN is counted, and left out of the rest.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// The shape of each list below.
    pub shape: Vec<usize>,
    /// The mean.
    pub mean: Vec<f64>,
    /// The standard deviation of the population, as `np.std` gives it.
    pub std: Vec<f64>,
    /// The least value.
    pub min: Vec<f64>,
    /// The greatest value.
    pub max: Vec<f64>,
    /// How many values are NaN.
    pub nan_count: Vec<u64>,
}

impl Dataset {
    /// Reads a column once, in bounded memory. Each row of a mix or a sample counts once.
    pub fn stats(&self, column: &str, per: Per) -> Result<Stats> {
        Ok(self.stats_with(&[(column, per)], |_| Ok::<_, Error>(()))?.swap_remove(0))
    }

    /// As [`stats`](Self::stats) for several columns in one pass, telling `progress` how many rows
    /// are done. Its error stops the pass.
    pub fn stats_with<E: From<Error>>(
        &self,
        columns: &[(&str, Per)],
        mut progress: impl FnMut(u64) -> Result<(), E>,
    ) -> Result<Vec<Stats>, E> {
        let data = self.select(columns.iter().map(|(name, _)| name))?.undrawn();
        let groups = data.fields().zip(columns).map(|(field, (_, per))| per.groups(field));
        let groups: Vec<_> = groups.collect::<Result<_>>()?;
        let batch_size = BATCH_VALUES.div_ceil(data.fields().map(Field::row_len).sum());
        let widen = |builder: LoaderBuilder, field: &Field| {
            builder.transform(&field.name, [Transform::cast(DType::F64)])
        };
        let builder = Loader::builder(&data, batch_size).device(Device::Cpu);
        let mut loader = data.fields().fold(builder, widen).build()?;
        let all = groups.iter().map(|(shape, _)| Moments::new(shape.iter().product()));
        let mut all = all.collect::<Result<Vec<_>>>()?;
        let mut done = 0;
        for batch in &mut loader {
            let batch = batch?;
            for ((moments, (_, repeat)), column) in all.iter_mut().zip(&groups).zip(batch.columns())
            {
                moments.add(column.as_slice()?, *repeat);
            }
            done += batch.rows() as u64;
            progress(done)?;
        }
        let finish = |((moments, (shape, _)), field): ((Moments, _), &Field)| {
            moments.finish(shape, self.distinct_rows() * field.row_len() as u64)
        };
        Ok(all.into_iter().zip(groups).zip(data.fields()).map(finish).collect::<Result<_>>()?)
    }
}

impl Per {
    /// The shape of the figures, and how many neighbouring values count towards one.
    fn groups(self, field: &Field) -> Result<(Vec<usize>, usize)> {
        if field.is_encoded {
            return Err(Error::column(
                &field.name,
                format!(
                    "column {:?} has encoded images, which have no fixed shape; take the figures from the batches of a loader that resizes them",
                    field.name
                ),
            ));
        }
        if field.is_ragged {
            return Err(Error::column(
                &field.name,
                format!(
                    "column {:?} is ragged, so its rows have no fixed shape; take the figures from its values or its lengths",
                    field.name
                ),
            ));
        }
        Ok(match self {
            Self::Feature => (field.shape.clone(), 1),
            Self::Column => (Vec::new(), field.row_len()),
            Self::Axis(axis) => {
                let axis = axis_index(axis, field.shape.len()).ok_or_else(|| {
                    let problem = format!(
                        "is {axis}, which a row of {field} lacks; axes count within one row"
                    );
                    Error::setting("axis", problem)
                })?;
                (vec![field.shape[axis]], field.shape[axis + 1..].iter().product())
            }
        })
    }
}

/// Sums are taken about each feature's running mean, so that a large offset costs no precision.
struct Moments(Vec<Moment>);

#[derive(Clone, Copy)]
struct Moment {
    count: f64,
    centre: f64,
    /// Of the differences from `centre`, and of their squares.
    sum: f64,
    squares: f64,
    min: f64,
    max: f64,
}

impl Moment {
    #[inline]
    fn add(&mut self, value: f64) {
        if value.is_nan() {
            return;
        }
        if self.count == 0.0 && value.is_finite() {
            self.centre = value;
        }
        let difference = value - self.centre;
        self.count += 1.0;
        self.sum += difference;
        self.squares += difference * difference;
        self.min = if value < self.min { value } else { self.min };
        self.max = if value > self.max { value } else { self.max };
    }

    fn recentre(&mut self) {
        let centre = self.centre + self.sum / self.count;
        if centre.is_finite() {
            let shift = centre - self.centre;
            self.squares += shift * (self.count * shift - 2.0 * self.sum);
            self.sum -= self.count * shift;
            self.centre = centre;
        }
    }
}

impl Moments {
    fn new(len: usize) -> Result<Self> {
        let (min, max) = (f64::INFINITY, f64::NEG_INFINITY);
        let empty = Moment { count: 0.0, centre: 0.0, sum: 0.0, squares: 0.0, min, max };
        listed(std::iter::repeat_n(empty, len)).map(Self)
    }

    /// `repeat` neighbouring values belong to one feature.
    fn add(&mut self, values: &[f64], repeat: usize) {
        for cycle in values.chunks_exact(repeat * self.0.len()) {
            for (moment, values) in self.0.iter_mut().zip(cycle.chunks_exact(repeat)) {
                let mut local = *moment;
                values.iter().for_each(|&value| local.add(value));
                *moment = local;
            }
        }
        self.0.iter_mut().for_each(Moment::recentre);
    }

    fn finish(self, shape: Vec<usize>, values: u64) -> Result<Stats> {
        let each = |figure: fn(&Moment) -> f64| {
            listed(self.0.iter().map(|it| if it.count > 0.0 { figure(it) } else { f64::NAN }))
        };
        let values = values / self.0.len() as u64;
        Ok(Stats {
            shape,
            mean: each(|m| m.centre + m.sum / m.count)?,
            std: each(|m| (m.squares / m.count - (m.sum / m.count).powi(2)).abs().sqrt())?,
            min: each(|m| m.min)?,
            max: each(|m| m.max)?,
            nan_count: listed(self.0.iter().map(|moment| values - moment.count as u64))?,
        })
    }
}

/// An item for each figure. A row can have so many values that these do not fit.
fn listed<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut list = room_for(items.len()).map_err(|_| {
        Error::Memory(format!(
            "there is no memory for {} sets of figures; ask for them along an axis, or pooled",
            items.len()
        ))
    })?;
    list.extend(items);
    Ok(list)
}
