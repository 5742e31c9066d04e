//! The loader's settings, as flags.

use bytesize::ByteSize;
use gpufeed::{
    DType, Dataset, Device, Field, Io, Loader, LoaderBuilder, OnDamaged, Pad, Shuffle, Transform,
};

use crate::flags::given;
use crate::recipe::{Recipe, RecipeFlags};

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Loader")]
pub struct Options {
    /// Rows in a batch, on each rank
    #[arg(long, default_value_t = 256, value_name = "ROWS")]
    pub batch_size: usize,
    /// none, full, block, chunk, or auto: chunk for Parquet and compressed data, else full under 480 MiB and block above
    #[arg(long, default_value = "auto", value_parser = shuffle, num_args = 0..=1, default_missing_value = "auto", value_name = "ORDER")]
    pub shuffle: Shuffle,
    /// auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    pub device: Device,
    /// auto, map, read or direct
    #[arg(long, default_value = "auto", value_name = "MODE")]
    pub io: Io,
    /// The float type that features are normalised to. Wider integers are taken for tokens, and widened to int64
    #[arg(long, default_value = "float32", value_name = "TYPE")]
    pub cast: DType,
    /// Deliver every column as it is stored, and images as they are cut
    #[arg(long, conflicts_with = "cast")]
    pub raw: bool,
    /// Pad ragged columns to the longest row of each batch, in place of flat values and offsets
    #[arg(long, requires = "ragged", conflicts_with = "pack")]
    pub pad_to_longest: bool,
    /// Put rows in a batch together that have a similar length in this column
    #[arg(long, value_name = "NAME")]
    pub bucket_by: Option<String>,
    /// Seed of the shuffle
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Leave out a short last batch
    #[arg(long)]
    pub drop_last: bool,
    /// Rows in a block [default: about 256 KiB of them, or for a chunk shuffle 128 MiB over all lanes]
    #[arg(long, value_name = "ROWS")]
    pub block_rows: Option<u64>,
    /// Blocks that are drawn from at once [default: 1920, or for a chunk shuffle 8 to 64]
    #[arg(long)]
    pub lanes: Option<u64>,
    /// Threads that decode and gather rows [default: one for each core, up to 8, or 32 for encoded images]
    #[arg(long)]
    pub threads: Option<usize>,
    /// Batches prepared ahead [default: two for each thread, or more if they are small]
    #[arg(long, value_name = "BATCHES")]
    pub prefetch: Option<usize>,
    /// Host memory to stay within, such as 2GiB [default: three quarters of what is available]
    #[arg(long, value_name = "SIZE")]
    pub memory_limit: Option<ByteSize>,
    /// GPU memory to stay within [default: a quarter of what is free]
    #[arg(long, value_name = "SIZE")]
    pub device_memory_limit: Option<ByteSize>,
    /// Read the data once, and keep it in the device's memory
    #[arg(long)]
    pub resident: bool,
    /// Which rank's share to take
    #[arg(long, default_value_t = 0)]
    pub rank: u32,
    /// The number of ranks
    #[arg(long, default_value_t = 1, value_name = "RANKS")]
    pub world_size: u32,
    /// error, or zeros: a black image stands for one that cannot be decoded, and the report lists it
    #[arg(long, default_value = "error", value_name = "ACTION", help_heading = "Images")]
    pub on_damaged: OnDamaged,
    #[command(flatten)]
    recipe: RecipeFlags,
}

/// Also takes the words that Python's `shuffle=` does.
fn shuffle(word: &str) -> gpufeed::Result<Shuffle> {
    let word = word.to_lowercase();
    word.parse::<bool>().map(Shuffle::from).or_else(|_| word.parse())
}

impl Options {
    pub fn builder(&self, data: &Dataset) -> LoaderBuilder {
        let mut builder = Loader::builder(data, self.batch_size)
            .shuffle(self.shuffle)
            .seed(self.seed)
            .drop_last(self.drop_last)
            .device(self.device)
            .io(self.io)
            .resident(self.resident)
            .on_damaged(self.on_damaged)
            .rank(self.rank)
            .world_size(self.world_size);
        builder = given(builder, self.block_rows, LoaderBuilder::block_rows);
        builder = given(builder, self.bucket_by.clone(), LoaderBuilder::bucket_by);
        builder = given(builder, self.lanes, LoaderBuilder::lanes);
        builder = given(builder, self.threads, LoaderBuilder::threads);
        builder = given(builder, self.prefetch, LoaderBuilder::prefetch);
        builder =
            given(builder, self.memory_limit.map(|limit| limit.0), LoaderBuilder::memory_limit);
        builder = given(
            builder,
            self.device_memory_limit.map(|limit| limit.0),
            LoaderBuilder::device_memory_limit,
        );
        data.fields()
            .fold(builder, |builder, field| builder.transform(&field.name, self.chain(field)))
    }

    /// What is done to the data's images. It warns if there are none for the flags to apply to.
    pub fn recipe(&self, data: &Dataset) -> Option<Recipe> {
        let recipe = data.fields().find_map(|field| self.recipe.of(field));
        if recipe.is_none() && self.recipe.is_given() {
            eprintln!("warning: --recipe and --size do nothing, since no column has images");
        }
        recipe
    }

    /// What training usually does to such a column. The constants do not affect the time.
    fn chain(&self, field: &Field) -> Vec<Transform> {
        use DType as D;
        if let Some(recipe) = self.recipe.of(field) {
            return recipe.chain(field, (!self.raw).then_some(self.cast));
        }
        match field.dtype {
            // The loader widens lists of tokens unless it is given a transform.
            _ if field.is_ragged => {
                let pad = self.pad_to_longest.then(|| Transform::pad(Pad::default().value(0)));
                pad.into_iter().chain(self.raw.then(|| Transform::cast(field.dtype))).collect()
            }
            _ if self.raw || field.shape.is_empty() => Vec::new(),
            D::U8 | D::I8 | D::F16 | D::Bf16 | D::F32 | D::F64 => {
                let each = |value| vec![value; field.shape[0]];
                vec![
                    Transform::normalize_along(0, each(0.5), each(0.25)),
                    Transform::cast(self.cast),
                ]
            }
            D::U16 | D::I16 | D::U32 | D::I32 => vec![Transform::cast(D::I64)],
            _ => Vec::new(),
        }
    }
}
