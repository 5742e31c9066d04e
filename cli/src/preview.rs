//! `gpufeed preview`.

use std::path::PathBuf;

use anyhow::Result;
use gpufeed::{Error, Preview};
use serde::Serialize;

use crate::data::Data;
use crate::options::Options;
use crate::output::Output;
use crate::recipe::Recipe;

pub const EXAMPLES: &str = "\
Examples:
  gpufeed preview photos -o sheet.png
  gpufeed preview photos --recipe val --seed 1
  gpufeed preview x=images.npy y=labels.npy --batch-size 64";

#[derive(clap::Args)]
#[command(mut_arg("data", |data| data.required(true)))]
#[command(mut_arg("batch_size", |rows| rows.default_value("32")))]
pub struct Args {
    #[command(flatten)]
    data: Data,
    /// The PNG to write. It is replaced, unless it is part of the data
    #[arg(short, long, default_value = "sheet.png", value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    loader: Options,
}

#[derive(Serialize)]
struct Drawn {
    #[serde(flatten)]
    preview: Preview,
    recipe: Option<Recipe>,
}

pub fn run(args: &Args, output: Output) -> Result<()> {
    let data = args.data.open()?;
    let mut builder = args.loader.builder(&data);
    if args.loader.prefetch.is_none() {
        // One batch is all that is looked at.
        builder = builder.prefetch(1);
    }
    let mut preview = builder.build()?.preview(&args.output);
    if let Err(Error::Setting { name: name @ "path", .. }) = &mut preview {
        *name = "output";
    }
    let drawn = Drawn { preview: preview?, recipe: args.loader.recipe(&data) };
    output.result(&drawn, || match drawn.recipe {
        Some(recipe) => format!("{}\nrecipe {recipe}", drawn.preview),
        None => drawn.preview.to_string(),
    })
}
