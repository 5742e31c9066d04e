//! Several columns as one.

use std::collections::HashSet;
use std::sync::Arc;

use super::composed::{Composed, Member};
use super::list::ColumnList;
use crate::dataset::Dataset;
use crate::{DType, Error, Field, Result};

impl Dataset {
    /// Replaces these columns by one, `name`, whose rows hold their values end to end, as a matrix
    /// of features does. It takes the place of the first.
    ///
    /// Columns of one type keep it. Mixed integers become `int64`. A mixture with floats becomes
    /// `float64` if one of them is, and otherwise `float32`, which rounds integers past 2^24.
    pub fn stack(
        &self,
        name: &str,
        columns: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        let members = self.select(columns)?.columns;
        if let Some(images) = members.iter().find(|member| member.field.is_encoded) {
            let name = &images.field.name;
            let problem = format!("{name:?} holds encoded images, of any size; leave it out");
            return Err(Error::setting("stack", problem));
        }
        if let Some(lists) = members.iter().find(|member| member.field.is_ragged) {
            let name = &lists.field.name;
            let problem =
                format!("{name:?} is ragged, so its rows have no one length; leave it out");
            return Err(Error::setting("stack", problem));
        }
        let dtype = common_type(&members)?;
        let len = members.iter().map(|member| member.field.row_len()).sum::<usize>();
        let names: HashSet<_> = members.iter().map(|member| &member.field.name).collect();

        let stored = members.iter().flat_map(|column| {
            let is_rounded = column.field.dtype == DType::F32 && column.members.len() > 1;
            let rounded = move |own: &Member| Member {
                is_rounded: own.is_rounded || is_rounded,
                ..own.clone()
            };
            column.members.iter().map(rounded)
        });
        let mut stacked = Some(Composed::stack(Field::new(name, dtype, [len]), stored.collect()));
        let kept = |old: &Arc<Composed>| match names.contains(&old.field.name) {
            true => stacked.take().map(Arc::new),
            false => Some(Arc::clone(old)),
        };
        let columns = ColumnList::of(self.columns.iter().filter_map(kept))?;
        Ok(Self { columns, ..self.clone() })
    }
}

fn common_type(members: &[Arc<Composed>]) -> Result<DType> {
    let any = |test: &dyn Fn(DType) -> bool| members.iter().find(|member| test(member.field.dtype));
    let first = members[0].field.dtype;
    let (dtype, misfit) = if any(&|dtype| dtype != first).is_none() {
        (first, None)
    } else if any(&|dtype| dtype == DType::F64).is_some() {
        (DType::F64, any(&DType::is_complex))
    } else if any(&DType::is_float).is_some() {
        (DType::F32, any(&DType::is_complex))
    } else {
        (DType::I64, any(&|dtype| dtype == DType::U64 || dtype.is_complex()))
    };
    misfit.map_or(Ok(dtype), |misfit| {
        let problem =
            format!("{} does not fit the {dtype} of the others; leave it out", misfit.field);
        Err(Error::setting("stack", problem))
    })
}
