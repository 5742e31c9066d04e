//! What a JPEG file says before its first scan.

use super::super::fault::{cut_short, damaged};
use super::markers::{END_OF_IMAGE, Markers, START_OF_SCAN, halves, number};

#[derive(Clone, Copy, PartialEq)]
pub enum CodingProcess {
    /// Huffman codes, and one scan that has everything.
    Baseline,
    /// Huffman codes, and a scan for each component or few.
    Sequential,
    /// Huffman codes, and scans that each add some frequencies or some bits.
    Progressive,
    Arithmetic,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Colours {
    Grey,
    YCbCr,
    Rgb,
    Cmyk,
    Ycck,
}

#[derive(Clone, Copy, Default)]
pub struct Component {
    pub id: u8,
    /// Its rows and columns of blocks in one unit.
    pub sampling: [usize; 2],
    pub quantiser: usize,
}

pub struct JpegFrame {
    pub size: [usize; 2],
    pub process: CodingProcess,
    /// Whether its first scan has everything.
    pub has_one_scan: bool,
    pub colours: Colours,
    /// The rows and columns of blocks that one unit covers at full resolution.
    pub sampling: [usize; 2],
    components: [Component; 4],
    count: usize,
}

impl JpegFrame {
    /// Reads the frame's header, and returns the EXIF block too if there is one.
    pub fn read(file: &[u8]) -> Result<(Self, Option<&[u8]>), String> {
        let (mut frame, mut exif, mut is_jfif, mut adobe) = (None, None, false, None);
        for (marker, body) in Markers::new(file) {
            match marker {
                0xc0..=0xc3 | 0xc5..=0xc7 | 0xc9..=0xcb | 0xcd..=0xcf => {
                    frame = match frame {
                        None => Some(Self::new(marker, body)?),
                        Some(_) => return Err(damaged("it has two frame headers")),
                    };
                }
                0xe0 => is_jfif |= body.starts_with(b"JFIF\0"),
                0xe1 if body.starts_with(b"Exif\0\0") => exif = exif.or(Some(body)),
                0xee if body.starts_with(b"Adobe") => adobe = body.get(11).copied(),
                END_OF_IMAGE if frame.is_some() => break,
                START_OF_SCAN => {
                    let mut frame = frame.ok_or_else(|| damaged("it has no frame header"))?;
                    frame.has_one_scan &= body.first() == Some(&(frame.count as u8));
                    if frame.process == CodingProcess::Baseline && !frame.has_one_scan {
                        frame.process = CodingProcess::Sequential;
                    }
                    frame.colours = frame.guess_colours(is_jfif, adobe);
                    return Ok((frame, exif));
                }
                _ => {}
            }
        }
        Err(cut_short())
    }

    fn new(marker: u8, body: &[u8]) -> Result<Self, String> {
        let wrong = || damaged("its frame header is wrong");
        let unread = |kind: &str| Err(format!("it is {kind}, which is not read"));
        let (head, listed) = body.split_at_checked(6).ok_or_else(wrong)?;
        let (bits, count) = (head[0], usize::from(head[5]));
        let process = match marker {
            0xc0 | 0xc1 => CodingProcess::Baseline,
            0xc2 => CodingProcess::Progressive,
            0xc9 | 0xca => CodingProcess::Arithmetic,
            0xc3 | 0xcb => return unread("a lossless JPEG"),
            _ => return unread("a hierarchical JPEG"),
        };
        if listed.len() != 3 * count {
            return Err(wrong());
        } else if bits != 8 {
            return unread(&format!("a JPEG of {bits} bits"));
        } else if !matches!(count, 1 | 3 | 4) {
            return unread(&format!("a JPEG of {count} channels"));
        }
        let (mut components, mut most) = ([Component::default(); 4], [1; 2]);
        for (component, &[id, factors, quantiser]) in
            components.iter_mut().zip(listed.as_chunks().0)
        {
            let [across, down] = halves(factors);
            if !(1..=4).contains(&across) || !(1..=4).contains(&down) || quantiser > 3 {
                return Err(wrong());
            }
            // A lone component is stored block by block, whatever its factors say.
            let sampling = if count == 1 { [1; 2] } else { [down, across] };
            *component = Component { id, sampling, quantiser: quantiser.into() };
            most = [most[0].max(sampling[0]), most[1].max(sampling[1])];
        }
        let divides = |it: &Component| (0..2).all(|axis| most[axis] % it.sampling[axis] == 0);
        if !components[..count].iter().all(divides) {
            return unread("a JPEG with fractional subsampling");
        }
        let size = [number(&head[1..3]), number(&head[3..5])];
        let (has_one_scan, colours) = (!matches!(marker, 0xc2 | 0xca), Colours::Grey);
        Ok(Self { size, process, has_one_scan, colours, sampling: most, components, count })
    }

    /// The standard leaves this open, so these are libjpeg's rules.
    fn guess_colours(&self, is_jfif: bool, adobe_transform: Option<u8>) -> Colours {
        let is_named_rgb = self.components().iter().map(|it| it.id).eq(*b"RGB");
        match (self.count, adobe_transform) {
            (1, _) => Colours::Grey,
            (3, Some(0)) if !is_jfif => Colours::Rgb,
            (3, None) if !is_jfif && is_named_rgb => Colours::Rgb,
            (3, _) => Colours::YCbCr,
            (_, None | Some(0)) => Colours::Cmyk,
            _ => Colours::Ycck,
        }
    }

    pub fn components(&self) -> &[Component] {
        &self.components[..self.count]
    }

    /// The rows and columns of units. A unit has the blocks of all components for one place.
    pub fn units(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.size[axis].div_ceil(8 * self.sampling[axis]))
    }
}
