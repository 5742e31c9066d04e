use crate::output::Output;

pub const EXAMPLES: &str = "";

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Args, _: Output) -> anyhow::Result<bool> {
    anyhow::bail!("not built yet")
}
