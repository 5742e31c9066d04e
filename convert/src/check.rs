//! Finding settings that cannot work, or that no source would heed.

use gpufeed::internal::refuse_address;

use crate::read::{Format, Shard};
use crate::{Converter, Error, Result};

/// Checks what can be checked before a source is looked at.
pub fn values(settings: &Converter) -> Result<()> {
    for (_, source) in &settings.sources {
        refuse_address(
            source,
            "convert takes local paths; copy the data to a disk first, or open it where it lies if it needs no conversion",
        )?;
    }
    refuse_address(
        &settings.output,
        "convert takes local paths; write to a disk, and then copy the folder there",
    )?;
    let unfit_delimiter = |c: char| !c.is_ascii() || "\"\r\n".contains(c);
    let unfit_size = |(height, width)| [height, width].iter().any(|n| !(1..=8192).contains(n));
    let not_a_number = |fill: &String| fill.parse::<f64>().is_err();
    let (name, problem) = if settings.sources.is_empty() {
        ("source", "none was given; name a file, a glob or a folder")
    } else if settings.columns.as_ref().is_some_and(Vec::is_empty) {
        ("columns", "is empty; name at least one, or leave the setting out")
    } else if settings.default_fill.as_ref().is_some_and(not_a_number) {
        let own = settings.wording.by_column("fill", "COLUMN", "VALUE");
        let problem = format!("must be a number to serve every column; give any other as {own}");
        return Err(Error::setting("fill", problem));
    } else if settings.pads.values().any(|length| !(1..=1 << 24).contains(length)) {
        ("pad", "must be from 1 to 16777216")
    } else if settings.delimiter.is_some_and(unfit_delimiter) {
        ("delimiter", "must be one ASCII character, and not a quote or a line break")
    } else if settings.decimal.is_some_and(|mark| mark != '.' && mark != ',') {
        ("decimal", "must be a point or a comma")
    } else if settings.header_rows == Some(0) {
        let none = settings.wording.truth("header", false);
        return Err(Error::setting(
            "header_rows",
            format!("must be 1 or more; for none, give {none}"),
        ));
    } else if settings.header_rows.is_some() && settings.header == Some(false) {
        (
            "header_rows",
            "needs a header, and the table is said to have none; give only one of the two",
        )
    } else if settings.size.is_some_and(unfit_size) {
        ("size", "must be from 1 to 8192 pixels each way")
    } else if settings.stretch && settings.size.is_none() {
        ("stretch", "needs a size to stretch to; give one")
    } else if settings.threads.is_some_and(|threads| !(1..=1024).contains(&threads)) {
        ("threads", "must be from 1 to 1024")
    } else {
        return names(settings);
    };
    Err(Error::setting(name, problem))
}

/// Where every source has a name, those are all the columns. Otherwise the table checks names.
fn names(settings: &Converter) -> Result<()> {
    if settings.sources.iter().any(|(name, _)| name.is_none()) {
        return Ok(());
    }
    let is_known = |name: &str| settings.is_source_name(settings.padded_by(name).unwrap_or(name));
    if let Some((setting, name)) = settings.named_columns().find(|(_, name)| !is_known(name)) {
        let problem =
            format!("no source is named {name:?}; give the name that its source was given");
        return Err(Error::setting(setting, problem));
    }
    let is_omitted =
        |name: &&String| settings.columns.as_ref().is_some_and(|all| !all.contains(name));
    match settings.sources.iter().flat_map(|(name, _)| name).find(is_omitted) {
        Some(name) => Err(Error::setting(
            "columns",
            format!(
                "does not choose among named sources; to go without {name:?}, leave out its source"
            ),
        )),
        None => Ok(()),
    }
}

/// Notes each setting that suits the format of no shard. A script may give the same ones for any source.
pub fn formats(settings: &Converter, shards: &[&Shard], notes: &mut Vec<String>) {
    let is_images = |shard: &&Shard| matches!(shard.format, Format::Images(_));
    let is_text = |shard: &&Shard| shard.is_text(settings);
    let for_text = [
        ("delimiter", settings.delimiter.is_some()),
        ("decimal", settings.decimal.is_some()),
        ("header", settings.header.is_some()),
        ("header_rows", settings.header_rows.is_some()),
        ("skip_lines", settings.skip_lines.is_some()),
        ("quotes", settings.quotes.is_some()),
        ("encoding", settings.encoding.is_some()),
    ];
    let for_images = [
        ("size", settings.size.is_some()),
        ("gray", settings.gray),
        ("upright", settings.upright),
        ("skip_damaged", settings.skip_damaged),
        ("threads", settings.threads.is_some()),
    ];
    let has_lists = |shard: &&Shard| !is_images(shard) && !is_text(shard);
    let has_bytes = |shard: &&Shard| {
        use Format::*;
        matches!(shard.format, Records | ArrowFile | ArrowStream | Parquet | Tar)
    };
    let may_have_images = |shard: &&Shard| {
        is_images(shard)
            || shard.format == Format::Tar
            || has_bytes(shard) && !settings.images.is_empty()
    };
    let scopes = [
        (&for_text[..], shards.iter().any(is_text), "CSV"),
        (
            &for_images,
            shards.iter().any(may_have_images),
            "folders of images, tar shards and columns of images",
        ),
        (
            &[("images", !settings.images.is_empty())],
            shards.iter().any(has_bytes),
            "TFRecord, Arrow, Parquet and tar shards",
        ),
        (
            &[("missing", !settings.missing.is_empty())],
            !shards.iter().all(is_images),
            "tables and arrays",
        ),
        (
            &[("pad", !settings.pads.is_empty())],
            shards.iter().any(has_lists),
            "formats that hold lists",
        ),
    ];
    for (given, _, scope) in scopes.iter().filter(|(_, is_heeded, _)| !is_heeded) {
        for (name, _) in given.iter().filter(|(_, is_given)| *is_given) {
            notes.push(format!(
                "{} is for {scope}, so it had no effect",
                settings.wording.name(name)
            ));
        }
    }
}
