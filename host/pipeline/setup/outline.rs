//! From a dataset and the transforms that were asked for, to the columns of a batch.

use super::sizes::sizes_of;
use crate::order::Schedule;
use crate::transform::{Recipe, Wishes, asks_for_size, mix_labels, share_tokens, spread};
use crate::{DType, Dataset, Error, Field, Result, Transform};

pub struct Outline {
    /// The dataset, with each column's views in its place, and each ragged column followed by those
    /// that are made of it, such as its mask.
    pub data: Dataset,
    /// The column of row numbers. It counts as a stored column that follows the dataset's.
    index: Option<Field>,
    wishes: Wishes,
}

impl Outline {
    pub fn new(
        data: &Dataset,
        wishes: &Wishes,
        index: Option<&str>,
        schedule: &Schedule,
    ) -> Result<Self> {
        let mut wishes = wishes.clone();
        let data = data.with_views(&wishes.views)?;
        let data = spread(&data, &mut wishes, schedule.batch_rows())?;
        if let Some(name) = index.filter(|name| data.columns.named(name).is_some()) {
            return Err(Error::setting(
                "index",
                format!("the dataset already has a column {name:?}; choose another name"),
            ));
        }
        for album in data.albums() {
            let names = album.columns.iter().map(|&column| &data.columns[column].field.name);
            let names = Vec::from_iter(names.filter(|name| asks_for_size(wishes.chain(name))));
            if !names.is_empty() {
                let sizes = sizes_of(&album)?;
                wishes.sizes.extend(names.into_iter().map(|name| (name.clone(), sizes.clone())));
            }
        }
        Ok(Self { data, index: index.map(|name| Field::new(name, DType::I64, [])), wishes })
    }

    /// The outline of the batches that a map is given, and what is to be done after it.
    pub fn split(self) -> Result<(Self, Wishes)> {
        let (wishes, later) = self.wishes.split(self.data.fields())?;
        Ok((Self { wishes, ..self }, later))
    }

    pub fn recipes(&self) -> Result<Vec<Recipe>> {
        let (data, mut wishes) = (&self.data, self.wishes.clone());
        // Tokens become int64 by default, as an embedding needs. That cannot hold every uint64, so
        // those stay as they are.
        let tokens = data.columns.iter().filter(|column| column.is_tokens());
        for field in tokens.map(|column| &column.field).filter(|field| field.dtype != DType::U64) {
            wishes
                .chains
                .entry(field.name.clone())
                .or_insert_with(|| vec![Transform::cast(DType::I64)]);
        }
        let fields = Vec::from_iter(data.fields().chain(&self.index).cloned());
        let mut recipes = wishes.recipes(&fields)?;
        mix_labels(&mut recipes, |name| data.vocabulary(name).map(<[_]>::len))?;
        if let Some(pair) = data.token_pair() {
            share_tokens(&mut recipes, pair);
        }
        Ok(recipes)
    }
}
