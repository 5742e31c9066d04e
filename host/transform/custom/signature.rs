//! What a kernel asks of its launch, read from its PTX.

/// One `.param`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeclaredParameter {
    pub bytes: usize,
    /// Whether it is declared as a float. Newer compilers declare floats as plain bits, so `false`
    /// proves nothing.
    pub float: bool,
}

pub struct Signature {
    pub parameters: Vec<DeclaredParameter>,
    /// The only shape of block that it takes, if it has a `.reqntid`.
    pub block: Option<[u32; 3]>,
}

impl Signature {
    pub fn read(ptx: &str, entry: &str) -> Result<Self, String> {
        let code: Vec<_> =
            ptx.lines().map(|line| line.split("//").next().unwrap_or(line)).collect();
        let code = code.join("\n");
        let mut names = Vec::new();
        for declaration in code.split(".entry").skip(1).map(str::trim_start) {
            let (name, rest) = declaration.split_at(
                declaration
                    .find(|c: char| c.is_whitespace() || "({".contains(c))
                    .unwrap_or(declaration.len()),
            );
            if name == entry {
                let list = rest
                    .trim_start()
                    .strip_prefix('(')
                    .map_or(Some(""), |list| Some(list.split_once(')')?.0));
                let slots = list.and_then(|list| {
                    list.split(',').filter(|text| !text.trim().is_empty()).map(slot).collect()
                });
                let block = required_block(rest);
                return slots.map(|parameters| Self { parameters, block }).ok_or_else(|| {
                    format!(
                        "the parameters of {entry:?} cannot be read; check that the PTX is whole"
                    )
                });
            }
            names.push(name);
        }
        names.truncate(20);
        Err(format!(
            "the PTX has no kernel {entry:?}; it has {names:?} (in CUDA C++, declare the kernel extern \"C\")"
        ))
    }
}

/// Reads `.reqntid 128, 1, 1`, which stands before the kernel's body.
fn required_block(declaration: &str) -> Option<[u32; 3]> {
    let (_, list) = declaration.split('{').next()?.split_once(".reqntid")?;
    let mut block = [1; 3];
    for (axis, text) in block.iter_mut().zip(list.split('.').next()?.split(',')) {
        *axis = text.trim().parse().ok()?;
    }
    Some(block)
}

/// Reads `.param .u64 .ptr .align 1 name` or `.param .align 8 .b8 name[16]`.
fn slot(text: &str) -> Option<DeclaredParameter> {
    let (kind, bits) = text.split_whitespace().find_map(|word| {
        let (kind, bits) = word.strip_prefix('.')?.split_at_checked(1)?;
        Some((kind, bits.split('.').next()?.parse::<usize>().ok()?))
    })?;
    let count = match text.split_once('[') {
        Some((_, count)) => count.split_once(']')?.0.trim().parse().ok()?,
        None => 1,
    };
    Some(DeclaredParameter { bytes: (bits / 8).checked_mul(count)?, float: kind == "f" })
}
