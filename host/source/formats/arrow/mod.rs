//! Arrow IPC files and streams, which Feather and Hugging Face datasets are too.

mod binary;
mod chunk;
pub(super) mod classes;
mod column;
mod compression;
mod full;
pub(super) mod image_paths;
mod images;
mod messages;
mod tensor;
mod types;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_ipc::{Endianness, Type};
use chunk::Walk;
use classes::ClassNames;
use column::ArrowColumn;
use image_paths::ImageFolders;
use images::{BatchImages, may_be_images};
use messages::Messages;
pub use messages::begins_with_schema;
pub use tensor::ArrowTensor;
use types::Footprint;
pub use types::arrow_dtype;

use super::Request;
use crate::source::advice::{MAX_COLUMNS, TEXT, differs, too_many_columns};
use crate::source::decode::Encoding;
use crate::source::{Segment, Table};
use crate::store::{Blob, BlobReader, Input, Medium, overlapped};
use crate::{Error, Result};

const IMAGES: &str =
    "holds bytes of varying length; if they are encoded images, name it in `images`";

pub fn open(files: &[Arc<dyn Blob>], request: &Request) -> Result<Table> {
    let (first, options) = (files[0].path(), request.options);
    let numbers = Vec::from_iter(0..files.len());
    let is_remote = files[0].medium() == Medium::Bucket;
    let mut shards =
        overlapped(is_remote, &numbers, |&number| shard(&files[number], request))?.into_iter();
    let mut columns = shards.next().expect("there is a file");
    for ArrowColumn { name, numeric, .. } in &mut columns {
        // The columns that open unasked set the default order, and the first shard decides which do.
        let is_asked = options.is_chosen(name)
            || options.fills.contains_key(name)
            || options.pads.contains_key(name)
            || options.is_ragged(name)
            || request.is_named && request.name == name;
        if files.len() > 1 && !is_asked && numeric.as_ref().is_ok_and(|it| it.dtype.is_none()) {
            *numeric = Err("holds only nulls in the first shard; if others have values, give it a `fill` by its name".into());
        }
    }
    for (file, own) in files[1..].iter().zip(shards) {
        let mut own: HashMap<_, _> =
            own.into_iter().map(|column| (column.name.clone(), column)).collect();
        for column in &mut columns {
            column.extend(own.remove(&column.name), file.path())?;
        }
        if let Some(name) = own
            .values()
            .filter(|extra| extra.has_numbers() || extra.images.is_some())
            .map(|it| &it.name)
            .min()
        {
            let what = format!("has the column {name:?}, which {} lacks", first.display());
            return Err(differs(file.path(), what));
        }
    }
    if columns.iter().all(|column| column.chunks.is_empty())
        && columns.iter().any(ArrowColumn::has_numbers)
    {
        return Err(Error::file(first, "is empty: it has 0 rows; check what wrote it"));
    }
    let mut table = Table::default();
    columns.into_iter().try_for_each(|column| column.add_to(&mut table, options))?;
    Ok(table)
}

/// The wanted columns of one file.
fn shard<'a>(stream: &'a Arc<dyn Blob>, request: &Request) -> Result<Vec<ArrowColumn<'a>>> {
    let messages = Messages::read(&BlobReader::new(stream)?)?;
    let file = stream.part(0..1).map_or(stream, |(first, _)| first);
    let mut input = Input::opening(std::iter::once(stream).chain(stream.files()));
    let (schema, batches) = (messages.schema(), Vec::from_iter(messages.batches()));
    let convert = request.convert_advice();
    let encoding =
        if schema.endianness() == Endianness::Big { Encoding::Big } else { Encoding::Little };
    let fields = Vec::from_iter(schema.fields().into_iter().flatten().take(MAX_COLUMNS + 1));
    if fields.len() > MAX_COLUMNS {
        return Err(too_many_columns(&**file));
    }
    let mut pairs = schema.custom_metadata().into_iter().flatten();
    let features = pairs.find(|pair| pair.key() == Some(classes::KEY)).and_then(|it| it.value());
    let (options, mut classes) = (request.options, classes::of(features));
    // With none of the wanted ones there, all are opened so that the error can list them.
    let has_wanted = fields.iter().any(|field| options.wants(field.name().unwrap_or_default()));
    let (mut columns, mut before) = (Vec::<ArrowColumn>::new(), Footprint::default());
    let (mut names, mut twins) = (HashSet::new(), HashSet::new());
    for field in fields {
        let name = field.name().unwrap_or_default();
        if !names.insert(name) {
            twins.insert(name);
        } else if options.wants(name) || !has_wanted {
            let (mut numeric, mut chunks, mut images) =
                (types::numeric(field, convert), vec![], None);
            let filled = batches.iter().filter(|(batch, _)| batch.length() != 0);
            let mut visit = |each: &mut dyn FnMut(Walk) -> Result<()>| {
                let mut rows = 0_u64;
                filled.clone().try_for_each(|(batch, body)| {
                    let first_row = rows;
                    rows = rows.saturating_add(batch.length() as u64);
                    let (node, buffer, view) =
                        (before.nodes, before.buffers_in(batch), before.views);
                    let (input, batch, body) = (&mut input, *batch, body.clone());
                    each(Walk {
                        file,
                        stream,
                        first_row,
                        input,
                        batch,
                        body,
                        encoding,
                        node,
                        buffer,
                        view,
                    })
                })
            };
            if options.has_images_in(name) {
                if !may_be_images(field) && field.type_type() != Type::Null {
                    let problem = format!(
                        "{name:?} has Arrow's type {:?} in {}, and images are binary, or structures of \"bytes\" and \"path\"; leave it out",
                        field.type_type(),
                        file.path().display()
                    );
                    return Err(Error::setting("images", problem));
                }
                let (folders, all) = (ImageFolders::of(file.path())?, images.insert(vec![]));
                visit(&mut |walk| {
                    let own = BatchImages::read(walk, field, &folders)?;
                    all.push(Box::new(own) as Box<dyn Segment>);
                    Ok(())
                })?;
                numeric = Err(IMAGES.into());
            } else if options.is_ragged(name) && types::holds_text(field) {
                numeric = Err(TEXT.into());
            } else if may_be_images(field) {
                numeric = Err(IMAGES.into());
            } else if let Ok(numeric) = &numeric {
                visit(&mut |walk| walk.chunk(numeric).map(|it| chunks.push((file.path(), it))))?;
            }
            let classes = ClassNames::new(file.path(), classes.remove(name));
            columns.push(ArrowColumn {
                name: name.to_owned(),
                path: file.path(),
                numeric,
                chunks,
                images,
                classes,
            });
        }
        before.add(field, messages.before_version_5);
    }
    for twin in columns.iter_mut().filter(|column| twins.contains(&*column.name)) {
        twin.images = None;
        twin.numeric =
            Err("shares its name with another; give each its own with table.rename_columns".into());
    }
    Ok(columns)
}
