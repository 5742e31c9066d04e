//! Columns of encoded images, which are read a row at a time and never lie in a track.

use std::sync::Arc;

use crate::dataset::columns::{ColumnList, Composed};
use crate::dataset::{Dataset, Subset};
use crate::source::{Segment, Stored};
use crate::{Error, Field, Result};

/// One stored column of encoded images.
#[derive(Clone)]
pub struct Album {
    pub stored: Arc<Stored>,
    /// The numbers of the dataset's columns that show it: one, or one for each view.
    pub columns: Vec<usize>,
    subset: Subset,
}

impl Album {
    pub fn rows(&self) -> u64 {
        self.subset.rows()
    }

    /// The segment that has this row of the dataset, and its number there.
    pub fn find(&self, row: u64) -> (&dyn Segment, u64) {
        let stored = self.subset.stored(row);
        let (segment, rows) = self.stored.segments.find(stored);
        (segment, stored - rows.start)
    }
}

impl Dataset {
    pub(crate) fn albums(&self) -> Vec<Album> {
        let mut albums = Vec::<Album>::new();
        for (number, column) in self.columns.iter().enumerate() {
            let stored = &column.members[0].stored;
            match albums.iter_mut().find(|album| Arc::ptr_eq(&album.stored, stored)) {
                Some(album) => album.columns.push(number),
                None if column.field.is_encoded => albums.push(Album {
                    stored: Arc::clone(stored),
                    columns: vec![number],
                    subset: self.subset.clone(),
                }),
                None => {}
            }
        }
        albums
    }

    /// The dataset with each of these columns replaced by copies of it, one under each of the names
    /// that go with it.
    pub(crate) fn with_views(&self, views: &[(String, Vec<String>)]) -> Result<Self> {
        let refuse = |problem: String| Error::setting("views", problem);
        for (number, (name, own)) in views.iter().enumerate() {
            self.composed(name).map_err(|cause| refuse(cause.to_string()))?;
            if own.is_empty() || views[..number].iter().any(|(earlier, _)| earlier == name) {
                return Err(refuse(format!("column {name:?} needs one list of at least one name")));
            }
        }
        let shown = |column: &Arc<Composed>| {
            let Some((_, names)) = views.iter().find(|(name, _)| *name == column.field.name) else {
                return vec![Arc::clone(column)];
            };
            let renamed = |name: &String| {
                let mut view = Composed::clone(column);
                view.field = Field { name: name.clone(), ..view.field };
                Arc::new(view)
            };
            names.iter().map(renamed).collect()
        };
        if views.is_empty() {
            return Ok(self.clone());
        }
        let columns = ColumnList::of(self.columns.iter().flat_map(shown));
        let twice =
            |_| refuse("a name is given twice, or is another column's; choose others".into());
        Ok(Self { columns: columns.map_err(twice)?, ..self.clone() })
    }
}
