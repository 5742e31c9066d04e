//! TFRecord files of `tf.train.Example`.

mod example;
mod feature;
mod frame;
mod images;
mod index;
mod ragged;
mod records;
mod scan;
mod schema;
mod survey;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub use frame::begins_with_record;
use images::RecordImages;
use index::RecordIndexer;
use ragged::RecordLists;
use records::{Features, Records};

use super::indexing;
use crate::source::{OpenOptions, Segment, Segments, Stored, Table};
use crate::store::Blob;
use crate::{Error, Field, Result};

pub fn open(files: &[Arc<dyn Blob>], options: &OpenOptions) -> Result<Table> {
    let indexer = RecordIndexer { most_words: options.most_learned_words };
    let (indexes, fuller): (Vec<_>, Vec<_>) =
        indexing::indexes(&indexer, files, options)?.into_iter().unzip();
    // Most shards have the same survey, and it is read only once.
    let (mut surveys, mut known) = (Vec::new(), HashSet::new());
    for ((file, index), fuller) in files.iter().zip(&indexes).zip(fuller) {
        if index.records() == 0 {
            continue;
        } else if let Some(survey) = fuller {
            surveys.push((file.path(), survey));
        } else if known.insert(index.survey()) {
            let survey = serde_json::from_slice(index.survey()).map_err(|cause| {
                Error::file(
                    file.path(),
                    format!(
                        "has a damaged index ({cause}); empty the index folder, and open it again"
                    ),
                )
            })?;
            surveys.push((file.path(), survey));
        }
    }

    let declared: HashMap<_, _> = options.schema.iter().map(|field| (&field.name, field)).collect();
    let seen = surveys.iter().flat_map(|(_, survey): &(_, survey::Survey)| survey.keys());
    let mut names = Vec::from_iter(seen.collect::<HashSet<_>>());
    // A declared feature with a fill may be one that no record has.
    let is_absent = |name: &&String| surveys.iter().all(|(_, survey)| !survey.contains_key(*name));
    for (&name, field) in declared.iter().filter(|(name, _)| is_absent(name)) {
        names.extend(options.fill_of(name, field.dtype)?.map(|_| name));
    }
    names.sort_by(|a, b| natord::compare(a, b).then_with(|| a.cmp(b)));

    let (mut table, mut features, mut columns) =
        (Table::default(), Features::default(), Vec::new());
    // With none of the wanted ones there, all are opened so that the error can list them.
    let has_wanted = names.iter().any(|name| options.wants(name));
    for name in names.into_iter().filter(|name| options.wants(name) || !has_wanted) {
        if options.has_images_in(name) {
            schema::check_images(name, &surveys)?;
            let key = Arc::<str>::from(&**name);
            let shard = |(file, index): (&Arc<dyn Blob>, &Arc<_>)| -> Box<dyn Segment> {
                let (file, index, key) = (Arc::clone(file), Arc::clone(index), Arc::clone(&key));
                Box::new(RecordImages { file, index, key })
            };
            let shards = files.iter().zip(&indexes).map(shard).collect();
            table.columns.push(Stored::new(Field::encoded(name), shards));
            continue;
        }
        match schema::column(name, declared.get(name).copied(), &surveys, options)? {
            Err((path, problem)) => table.skip(name, path, problem),
            Ok(schema::FeatureColumn { field, feature, vocabulary }) if field.is_ragged => {
                let shard = |(file, index)| Box::new(RecordLists::new(file, index, &feature)) as _;
                let shards = files.iter().zip(&indexes).map(shard).collect();
                table.columns.push(Stored { vocabulary, ..Stored::new(field, shards) });
            }
            Ok(schema::FeatureColumn { field, feature, vocabulary }) => {
                let values = features.add(feature.clone(), false);
                let lengths = feature.padded_item_len.map(|_| features.add(feature, true));
                columns.push((field, values, lengths, vocabulary));
            }
        }
    }
    let features = Arc::new(features);
    let shard =
        |(file, index)| -> Box<dyn Segment> { Box::new(Records::new(file, index, &features)) };
    let shards = Segments::new(files.iter().zip(indexes).map(shard).collect());
    for (field, values, lengths, vocabulary) in columns {
        let lengths = lengths.map(|column| Stored::lengths(&field.name, &shards, column));
        table.columns.push(Stored { vocabulary, ..Stored::among(field, &shards, values) });
        table.columns.extend(lengths);
    }
    Ok(table)
}
