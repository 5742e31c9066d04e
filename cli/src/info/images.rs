//! What the headers of a sample of encoded images say.

use std::collections::BTreeMap;

use anyhow::Result;
use gpufeed::Dataset;
use gpufeed::internal::{FileKind, Header, plain};
use serde::Serialize;

use crate::output::{count, size};

const SAMPLED_ROWS: u64 = 200;
/// Large photos are read whole, so they end the sample early.
const SAMPLED_BYTES: u64 = 256 << 20;

#[derive(Default, Serialize)]
pub struct Survey {
    sampled: u64,
    /// How many of the sample have each format.
    formats: BTreeMap<&'static str, u64>,
    /// The height and width of the smallest, the median and the largest.
    sizes: Option<[[usize; 2]; 3]>,
    /// The bytes of all rows, as estimated from the sample.
    bytes: u64,
    unreadable: Vec<Unreadable>,
}

#[derive(Serialize)]
struct Unreadable {
    row: u64,
    file: String,
    problem: String,
}

impl Survey {
    pub fn of(data: &Dataset, column: &str) -> Result<Self> {
        let (mut survey, mut sizes, mut bytes) = (Self::default(), Vec::new(), 0);
        let mut reader = data.image_reader(column)?;
        let is_upright = reader.is_upright();
        for row in sample(data.len()) {
            survey.sampled += 1;
            let file = reader.read(row).unwrap_or_else(|error| Err(error.to_string()));
            bytes += file.as_ref().map_or(0, |file| file.len() as u64);
            match file.and_then(|file| Ok((format_of(file), Header::read(file, is_upright)?))) {
                Ok((format, header)) => {
                    *survey.formats.entry(format).or_default() += 1;
                    sizes.push(header.size());
                }
                Err(problem) => {
                    let file = data.select([column])?.file_names([row])?[0].display().to_string();
                    survey.unreadable.push(Unreadable { row, file, problem });
                }
            }
            if bytes > SAMPLED_BYTES {
                break;
            }
        }
        sizes.sort_by_key(|[height, width]| height * width);
        survey.sizes = sizes.last().map(|&largest| [sizes[0], sizes[sizes.len() / 2], largest]);
        survey.bytes = (bytes as f64 / survey.sampled as f64 * data.len() as f64).round() as u64;
        Ok(survey)
    }

    pub fn describe_bytes(&self, rows: u64) -> String {
        format!("{}{}", if self.sampled < rows { "about " } else { "" }, size(self.bytes))
    }

    pub fn describe(&self, column: &str, rows: u64) -> Vec<String> {
        let formats = self.formats.iter().map(|(format, images)| format!("{images} {format}"));
        let unreadable = self.unreadable.len();
        let kinds = formats.chain((unreadable > 0).then(|| format!("{unreadable} unreadable")));
        let among = if self.sampled < rows {
            format!(" in a sample of {}", count(self.sampled))
        } else {
            String::new()
        };
        let mut lines =
            vec![format!("{}: {}{among}", plain(column), Vec::from_iter(kinds).join(", "))];
        lines.extend(self.sizes.map(|sizes| {
            match sizes.map(|[height, width]| format!("{height}x{width}")) {
                [least, median, most] if least == most && least == median => {
                    format!("height x width: {least}")
                }
                [least, median, most] => {
                    format!("height x width: from {least} to {most}, with a median of {median}")
                }
            }
        }));
        lines.extend(self.unreadable.first().map(|Unreadable { file, problem, .. }| {
            plain(format_args!("{file} cannot be decoded: {problem}"))
        }));
        lines
    }
}

/// One row from each of equal stretches, in an order in which any first few are a fair sample too.
fn sample(rows: u64) -> Vec<u64> {
    let (stretches, mut random) = (rows.min(SAMPLED_ROWS), fastrand::Rng::with_seed(0));
    let start = |stretch| stretch * rows / stretches;
    let mut sample = Vec::from_iter((0..stretches).map(|at| random.u64(start(at)..start(at + 1))));
    random.shuffle(&mut sample);
    sample
}

/// The format of a file whose header has been read, so that it is one of the three.
fn format_of(file: &[u8]) -> &'static str {
    match FileKind::of(file, |kind| matches!(kind, FileKind::Png | FileKind::WebP)) {
        FileKind::Png => "PNG",
        FileKind::WebP => "WebP",
        _ => "JPEG",
    }
}
