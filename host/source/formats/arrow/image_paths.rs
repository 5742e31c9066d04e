//! The files of Hugging Face's `Image`, where a row has a `path` and no `bytes`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::source::Encoded;
use crate::{Error, Result};

/// Where a relative path is looked for: in the working directory at the opening, as Hugging Face
/// does, and then beside the shard.
pub struct ImageFolders([PathBuf; 2]);

impl ImageFolders {
    pub fn of(shard: &Path) -> Result<Arc<Self>> {
        let mut beside = std::path::absolute(shard).map_err(Error::io(shard))?;
        beside.pop();
        Ok(Arc::new(Self([std::env::current_dir().unwrap_or_else(|_| beside.clone()), beside])))
    }

    /// The image of a row that has no bytes.
    pub fn file_at(&self, path: Option<PathBuf>) -> Encoded<'static> {
        let Some(path) = path else { return Encoded::Missing("the row is null".into()) };
        self.0.iter().map(|folder| folder.join(&path)).find(|it| it.is_file()).map_or_else(
            || Encoded::Missing("the row has no bytes, and there is no file at its path".into()),
            Encoded::File,
        )
    }
}
