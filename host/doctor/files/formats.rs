//! Finding the GPU code in a file's bytes.

use std::sync::LazyLock;

use object::read::archive::ArchiveFile;
use object::read::elf::{ElfFile64, FileHeader};
use object::{Endianness, Object, ObjectSection, SectionKind, elf};
use regex::bytes::Regex;

use super::code::{CodeImage, FoundCode};
use super::fatbin;
use crate::nvidia::ptx::Header;
use crate::nvidia::targets::GpuTarget;

/// How far into a text file its `.version` may be.
pub const HEAD_BYTES: usize = 64 << 10;

/// The `a` attribute in a cubin's `.nv.compat` section.
const COMPAT_A: &[u8] = &[2, 9, 1, 0];

/// In a program's data: a fatbin's header, or PTX's first two directives.
static EMBEDDED: LazyLock<Regex> = LazyLock::new(|| {
    let ptx = r"\.version[ \t]{1,8}\d{1,3}\.\d{1,3}(?:\s|//[^\n\x00]{0,100}\n){1,16}\.target[ \t]{1,8}sm_\d{2,3}[af]?";
    Regex::new(&format!(r"(?-u)\x50\xED\x55\xBA\x01\x00\x10\x00|{ptx}"))
        .expect("the pattern is valid")
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CodeFormat {
    Elf,
    Fatbin,
    Archive,
    Wheel,
    Ptx,
}

impl CodeFormat {
    /// Tells a file's format by its first bytes, or else by its name.
    pub fn of(start: &[u8], name: &str) -> Option<Self> {
        let magic = [
            (&elf::ELFMAG[..], Self::Elf),
            (fatbin::MAGIC, Self::Fatbin),
            (b"!<arch>\n", Self::Archive),
        ];
        let endings = [
            (".whl", Self::Wheel),
            (".ptx", Self::Ptx),
            (".cubin", Self::Elf),
            (".fatbin", Self::Fatbin),
        ];
        let by_name = || {
            endings
                .into_iter()
                .find_map(|(ending, format)| name.ends_with(ending).then_some(format))
        };
        magic
            .into_iter()
            .find_map(|(magic, format)| start.starts_with(magic).then_some(format))
            .or_else(by_name)
    }

    /// The code in a file of this format, or how the file is damaged.
    pub fn read(self, bytes: &[u8]) -> Result<FoundCode, String> {
        let mut contents = FoundCode::default();
        match self {
            Self::Elf => read_elf(bytes, &mut contents)?,
            Self::Fatbin if !bytes.starts_with(fatbin::MAGIC) => {
                return Err("it does not begin as a fatbin does".to_owned());
            }
            Self::Fatbin => contents.units = fatbin::containers(bytes)?,
            Self::Archive => {
                for member in ArchiveFile::parse(bytes).map_err(broken)?.members() {
                    let member = member.and_then(|member| member.data(bytes)).map_err(broken)?;
                    if member.starts_with(&elf::ELFMAG) {
                        read_elf(member, &mut contents)?;
                    }
                }
            }
            Self::Ptx => contents.units.push(vec![read_ptx(bytes)?.into()]),
            // Nothing installs or runs a wheel that is inside a wheel.
            Self::Wheel => {}
        }
        contents.units.retain(|unit| !unit.is_empty());
        Ok(contents)
    }
}

fn broken(cause: object::Error) -> String {
    format!("its headers do not hold together ({cause})")
}

pub fn ptx_header(bytes: &[u8]) -> Option<Header> {
    Header::parse(&String::from_utf8_lossy(&bytes[..bytes.len().min(HEAD_BYTES)]))
}

fn read_ptx(bytes: &[u8]) -> Result<Header, String> {
    static NOT_CODE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s-u)//[^\n]*|/\*.*?(?:\*/|\z)|"[^"\n]*"?"#).expect("the pattern is valid")
    });
    let code = NOT_CODE.replace_all(bytes, &b""[..]);
    let header = ptx_header(&code).ok_or("it has no .version and .target at its start")?;
    let count = |wanted: &[u8]| code.iter().filter(|byte| wanted.contains(byte)).count();
    match (count(b"({"), count(b")}")) {
        (opened, closed) if opened == closed => Ok(header),
        (opened, closed) => Err(format!("its PTX opens {opened} brackets and closes {closed}")),
    }
}

fn read_elf(bytes: &[u8], contents: &mut FoundCode) -> Result<(), String> {
    // CUDA has long been for 64-bit programs only.
    if bytes.starts_with(&elf::ELFMAG) && bytes.get(4) == Some(&elf::ELFCLASS32) {
        return Ok(());
    }
    let file = ElfFile64::<Endianness>::parse(bytes).map_err(broken)?;
    if file.elf_header().e_machine(file.endian()) == elf::EM_CUDA {
        contents.units.push(vec![CodeImage {
            target: cubin_target(&file)?,
            ptx: None,
            zstd: false,
        }]);
        contents.cubin_major = contents.cubin_major.max(cubin_major(&file));
        return Ok(());
    }
    // Sections that overlap could have the same bytes searched over and over.
    let mut unread = bytes.len();
    for section in file.sections() {
        let data = section.data().map_err(broken)?;
        unread = unread.checked_sub(data.len()).ok_or("its sections overlap")?;
        match section.name_bytes().map_err(broken)? {
            b".nv_fatbin" => contents.units.extend(fatbin::containers(data)?),
            // Input for the device linker, which no driver loads.
            b"__nv_relfatbin" => {}
            _ if matches!(
                section.kind(),
                SectionKind::Data | SectionKind::ReadOnlyData | SectionKind::ReadOnlyString
            ) =>
            {
                search(data, contents)
            }
            _ => {}
        }
    }
    Ok(())
}

fn cubin_target(file: &ElfFile64) -> Result<GpuTarget, String> {
    let header = file.elf_header();
    let flags = header.e_flags(file.endian());
    let (capability, flag_a) = match header.e_ident.os_abi {
        0x33 => (flags & 0xff, 0x800),
        0x41 => (flags >> 8 & 0xff, 0x8),
        abi => {
            return Err(format!(
                "it is a cubin of a layout that gpufeed does not know (ABI {abi:#x})"
            ));
        }
    };
    let compat = file.section_by_name(".nv.compat").map(|section| section.data()).transpose();
    let marked =
        compat.map_err(broken)?.is_some_and(|data| data.chunks(4).any(|word| word == COMPAT_A));
    Ok(GpuTarget { capability, suffix: (marked || flags & flag_a != 0).then_some('a') })
}

/// The major version of the toolkit that made a cubin.
fn cubin_major(file: &ElfFile64) -> Option<u32> {
    let header = file.elf_header();
    if header.e_ident.os_abi == 0x33 {
        return Some(header.e_version(file.endian()) / 10).filter(|major| (9..=12).contains(major));
    }
    let note = String::from_utf8_lossy(file.section_by_name(".note.nv.tkinfo")?.data().ok()?);
    note.split_once(", release ")?.1.split('.').next()?.parse().ok()
}

/// Finds code that a program keeps as plain data, as Rust programs do.
fn search(mut data: &[u8], contents: &mut FoundCode) {
    // A false start that is long to read must not be met many times.
    let mut false_starts_left = 1000;
    while let Some(found) = EMBEDDED.find(data) {
        let mut rest = &data[found.start()..];
        data = &data[found.end()..];
        if !rest.starts_with(fatbin::MAGIC) {
            contents.texts.extend(ptx_header(found.as_bytes()));
        } else if false_starts_left > 0 {
            match fatbin::container(&mut rest) {
                Ok(images) => {
                    contents.units.push(images);
                    data = rest;
                }
                Err(_) => false_starts_left -= 1,
            }
        }
    }
}
