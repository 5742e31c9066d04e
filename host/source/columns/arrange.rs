//! From the columns that files have to those that the user asked for.

use std::collections::HashMap;
use std::path::Path;

use crate::schema::no_such_column;
use crate::source::formats::tokens;
use crate::source::options::length_name;
use crate::source::{OpenOptions, Skipped, Stored, Table, absent_column};
use crate::text::plain;
use crate::{Error, Field, Result};

/// How many unusable columns an error describes.
const SHOWN: usize = 3;

impl Table {
    /// Keeps only the column `name` if one is given, and cuts tokens into rows if that is asked.
    pub fn arranged(
        mut self,
        name: Option<&str>,
        path: &Path,
        options: &OpenOptions,
    ) -> Result<Self> {
        if name.is_some_and(|name| !options.wants(name)) && options.seq_len.is_none() {
            return Ok(Self { heeded: self.heeded, ..Self::default() });
        }
        if self.columns.is_empty() && (!options.has_chosen() || !self.skipped.is_empty()) {
            return Err(self.nothing_usable(path));
        }
        if let Some(name) = name {
            self.narrow(name)?;
        }
        match options.seq_len {
            Some(seq_len) => tokens::cut(self, seq_len, path),
            None => Ok(self),
        }
    }

    fn nothing_usable(&self, path: &Path) -> Error {
        let problem = match &self.skipped[..] {
            [] => "has no columns; check what wrote it".to_owned(),
            [only] => return only.error(),
            all => {
                let shown: Vec<_> = all.iter().take(SHOWN).map(Skipped::describe).collect();
                format!("none of its {} columns can be loaded: {}", all.len(), shown.join(". And "))
            }
        };
        Error::file(path, problem)
    }

    fn narrow(&mut self, name: &str) -> Result<()> {
        if let Some(skipped) = self.skipped.iter().find(|skipped| skipped.name == name) {
            return Err(skipped.error());
        }
        self.skipped.retain(|skipped| !skipped.is_unconverted);
        if let ([only], []) = (&mut self.columns[..], &self.skipped[..]) {
            only.field.name = name.to_owned();
        }
        if self.columns.iter().all(|column| column.field.name != name) {
            return Err(no_such_column(name, self.columns.iter().map(|column| &column.field)));
        }
        let lengths = length_name(name);
        self.columns.retain(|column| column.field.name == name || column.field.name == lengths);
        self.skipped.clear();
        Ok(())
    }

    /// Checks that every setting found its column, and keeps the columns that were asked for.
    pub fn finish(mut self, options: &OpenOptions) -> Result<Self> {
        let positions: HashMap<_, _> =
            self.columns.iter().map(|column| column.field.name.clone()).zip(0..).collect();
        let fields = || self.columns.iter().map(|column| &column.field);
        let find = |name: &str| {
            positions.get(name).copied().ok_or_else(|| absent_column(name, &self.skipped, fields()))
        };
        let fills = options.fills.keys().map(|name| ("fill", name));
        let pads = options.pads.keys().map(|name| ("pad", name));
        let vocabularies = options.vocabularies.keys().map(|name| ("vocabulary", name));
        let images = options.images.iter().map(|name| ("images", name));
        let ragged = options.ragged_set.iter().map(|name| ("ragged", name));
        let settings = images.chain(ragged).chain(fills).chain(pads).chain(vocabularies);
        for (setting, name) in settings.filter(|(_, name)| options.wants(name)) {
            let column: &Stored = &self.columns[find(name).map_err(|cause| match cause {
                Error::Data(problem)
                    if ["images", "ragged"].contains(&setting) && !self.skipped.is_empty() =>
                {
                    let names = self.skipped.iter().take(SHOWN).map(|it| format!("{:?}", it.name));
                    let names = Vec::from_iter(names).join(", ");
                    Error::setting(
                        setting,
                        format!("{problem}, and those left out include {names}"),
                    )
                }
                Error::Data(problem) => Error::setting(setting, problem),
                other => other,
            })?];
            let applies = match setting {
                "images" => column.field.is_encoded,
                _ if column.field.is_encoded => false,
                "ragged" if !column.field.is_ragged => {
                    let problem = format!(
                        "{} is not stored as lists, so its rows have one shape; leave it out",
                        column.field
                    );
                    return Err(Error::setting(setting, problem));
                }
                // A converted column may have been given the same already.
                "pad" => {
                    positions.contains_key(&length_name(name))
                        && column.field.shape.first() == options.pads.get(name)
                }
                "vocabulary" => column.vocabulary.as_ref() == options.vocabularies.get(name),
                _ => true,
            };
            if !applies {
                let problem =
                    format!("does not apply to {}, as it is stored; leave it out", column.field);
                return Err(Error::setting(setting, problem));
            }
        }

        if let Some(names) = options.chosen() {
            let mut chosen = Vec::new();
            for name in &names {
                chosen.push(self.columns[find(name)?].clone());
                let lengths = length_name(name);
                if options.pad_of(name, true).is_some() && !options.is_chosen(&lengths) {
                    chosen.extend(positions.get(&lengths).map(|&at| self.columns[at].clone()));
                }
            }
            self = Self { columns: chosen, skipped: Vec::new(), ..self };
        }
        let declared: HashMap<_, _> =
            options.schema.iter().map(|field| (&field.name, field)).collect();
        for Stored { field, .. } in &mut self.columns {
            let Some(&declared) = declared.get(&field.name) else { continue };
            if declared.is_encoded != field.is_encoded {
                let problem = format!(
                    "declares {declared}, but {field} is stored; encoded images are named in `images`, and not declared"
                );
                return Err(Error::setting("schema", problem));
            }
            if (declared.dtype, declared.row_len()) != (field.dtype, field.row_len()) {
                let problem = format!(
                    "declares {declared}, but {field} is stored; declare that type and as many values, and cast in the loader"
                );
                return Err(Error::setting("schema", problem));
            }
            *field = Field { is_ragged: field.is_ragged, ..declared.clone() };
        }
        for column in self.columns.iter_mut().filter(|column| column.field.is_encoded) {
            if !cfg!(feature = "images") {
                return Err(Error::Data(format!(
                    "column {:?} holds encoded images, whose decoders this build leaves out; enable gpufeed's Cargo feature `images`",
                    column.field.name
                )));
            }
            column.is_upright = options.is_upright;
        }
        self.notes.iter().for_each(|note| log::warn!("{}", plain(note)));
        for skipped in self.skipped.iter().filter(|skipped| !skipped.is_unconverted) {
            log::warn!("{}", plain(format_args!("left out: {}", skipped.error())));
        }
        Ok(self)
    }
}
