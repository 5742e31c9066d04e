//! Reads a module's directives and declarations.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::decode::decode;
use super::lex::Tokens;
use super::program::{Kernel, Space};
use super::syntax::{Literal, Statement};
use super::types::Type;
use super::{Error, Result};

/// More than any kernel may have of parameters, local memory or constants.
const MAX_VARIABLE_BYTES: u64 = 1 << 24;

/// What a name stands for.
#[derive(Clone)]
pub enum Symbol<'a> {
    /// A register, by its slot.
    Register(usize),
    Address(u64),
    /// The index of the statement after the label.
    Label(usize),
    BranchTargets(Vec<&'a str>),
    /// Something that is declared but cannot be used here, and what it is.
    Unsupported(&'static str),
}

#[derive(Default)]
pub struct Scope<'a> {
    pub parent: Option<usize>,
    pub symbols: HashMap<String, Symbol<'a>>,
}

/// A kernel that is parsed but not yet decoded.
#[derive(Default)]
pub struct Entry<'a> {
    pub name: &'a str,
    pub parameters: Vec<Range<usize>>,
    pub local_bytes: usize,
    pub registers: usize,
    pub scopes: Vec<Scope<'a>>,
    pub statements: Vec<Statement<'a>>,
}

/// A module of which only the header has been read.
pub struct Source<'a> {
    pub version: (u32, u32),
    pub version_line: u32,
    /// 70 for `sm_70`.
    pub target: u32,
    tokens: Tokens<'a>,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        let mut tokens = Tokens::new(text);
        let version_line = tokens.line();
        if !tokens.eat(".version") {
            return Err(Error::invalid(
                version_line,
                "Missing .version directive at start of file",
            ));
        }
        let version = tokens.parse(|text| {
            let (major, minor) = text.split_once('.')?;
            major.parse().ok().zip(minor.parse().ok())
        })?;
        tokens.expect(".target")?;
        let target = tokens
            .parse(|text| text.strip_prefix("sm_")?.trim_end_matches(['a', 'f']).parse().ok())?;
        while tokens.eat(",") {
            tokens.name()?;
        }
        Ok(Self { version, version_line, target, tokens })
    }

    /// Decodes every kernel. Device functions are skipped, since it is a `call` that is refused.
    pub fn compile(mut self) -> Result<Vec<Kernel>> {
        let tokens = &mut self.tokens;
        let mut globals = HashMap::new();
        let mut constants = Vec::new();
        let mut entries = Vec::new();
        loop {
            match tokens.peek() {
                "" => break,
                ".visible" | ".weak" | ".extern" | ";" => drop(tokens.take()?),
                ".address_size" => tokens.take().and_then(|_| tokens.expect("64"))?,
                ".file" => tokens.skip_line(),
                ".func" | ".section" | ".pragma" => tokens.skip_item()?,
                ".entry" => entries.push(Entry::parse(tokens)?),
                ".global" | ".const" | ".shared" => {
                    let (name, symbol) = module_variable(tokens, &mut constants)?;
                    globals.insert(name, symbol);
                }
                _ => return Err(tokens.syntax_error()),
            }
        }
        let constants = Arc::from(constants);
        entries.iter().map(|entry| decode(entry, &globals, &constants)).collect()
    }
}

/// A declaration, from after its state space to before its initialiser.
struct Variable<'a> {
    name: &'a str,
    ty: Type,
    align: usize,
    bytes: usize,
}

impl<'a> Variable<'a> {
    fn parse(tokens: &mut Tokens<'a>) -> Result<Self> {
        let align = if tokens.eat(".align") { tokens.integer()? } else { 1 };
        let ty = tokens.parse(|text| Type::parse(text.strip_prefix('.')?))?;
        // These describe what a pointer parameter points at, not the parameter.
        if tokens.eat(".ptr") {
            if matches!(tokens.peek(), ".global" | ".const" | ".local" | ".shared") {
                tokens.take()?;
            }
            if tokens.eat(".align") {
                tokens.integer()?;
            }
        }
        let name = tokens.name()?;
        let mut bytes = ty.bytes() as u64;
        while tokens.eat("[") {
            bytes = bytes.saturating_mul(tokens.list("]", Tokens::integer)?.pop().unwrap_or(0));
        }
        if bytes.max(align) > MAX_VARIABLE_BYTES {
            return Err(Error::unsupported(tokens.line(), "a variable of over 16 MiB"));
        }
        Ok(Self { name, ty, align: ty.bytes().max(align as usize), bytes: bytes as usize })
    }

    /// Its place in a space of which `used` bytes are taken.
    fn place(&self, used: usize) -> Range<usize> {
        let start = used.next_multiple_of(self.align);
        start..start + self.bytes
    }
}

/// Tables of numbers go into `constants`, and can only be read.
fn module_variable<'a>(
    tokens: &mut Tokens<'a>,
    constants: &mut Vec<u8>,
) -> Result<(&'a str, Symbol<'a>)> {
    tokens.take()?;
    let variable = Variable::parse(tokens)?;
    if !tokens.eat("=") {
        tokens.expect(";")?;
        return Ok((
            variable.name,
            Symbol::Unsupported("a shared or uninitialised module variable"),
        ));
    }
    let values = if tokens.eat("{") {
        tokens.list("}", Literal::parse)
    } else {
        Literal::parse(tokens).map(|value| vec![value])
    };
    let Ok(values) = values else {
        tokens.skip_item()?;
        return Ok((variable.name, Symbol::Unsupported("a module variable that holds addresses")));
    };
    let place = variable.place(constants.len());
    constants.resize(place.start, 0);
    for value in values {
        constants.extend(&value.bits(variable.ty).to_le_bytes()[..variable.ty.bytes()]);
    }
    constants.resize(place.end.max(constants.len()), 0);
    Ok((variable.name, Symbol::Address(Space::Constant.address(place.start))))
}

impl<'a> Entry<'a> {
    fn parse(tokens: &mut Tokens<'a>) -> Result<Self> {
        tokens.expect(".entry")?;
        let mut entry =
            Self { name: tokens.name()?, scopes: vec![Scope::default()], ..Self::default() };
        if tokens.eat("(") {
            let parameter = |tokens: &mut Tokens<'a>| {
                tokens.expect(".param").and_then(|()| Variable::parse(tokens))
            };
            for variable in tokens.list(")", parameter)? {
                let place = variable.place(entry.parameters.last().map_or(0, |last| last.end));
                entry.define(
                    0,
                    variable.name,
                    Symbol::Address(Space::Parameter.address(place.start)),
                );
                entry.parameters.push(place);
            }
        }
        // Tuning directives, such as `.maxntid`, come before the body.
        while tokens.take()? != "{" {}
        let mut scope = Some(0);
        while let Some(current) = scope {
            if tokens.eat("{") {
                entry.scopes.push(Scope { parent: scope, ..Scope::default() });
                scope = Some(entry.scopes.len() - 1);
            } else if tokens.eat("}") {
                scope = entry.scopes[current].parent;
            } else {
                entry.parse_item(tokens, current)?;
            }
        }
        Ok(entry)
    }

    fn parse_item(&mut self, tokens: &mut Tokens<'a>, scope: usize) -> Result {
        match tokens.peek() {
            ".loc" => tokens.skip_line(),
            ".pragma" | ";" => tokens.skip_item()?,
            ".reg" => self.parse_registers(tokens, scope)?,
            ".local" | ".shared" | ".param" => {
                let space = tokens.take()?;
                let variable = Variable::parse(tokens)?;
                let symbol = match space {
                    ".local" => {
                        let place = variable.place(self.local_bytes);
                        self.local_bytes = place.end;
                        Symbol::Address(Space::Local.address(place.start))
                    }
                    ".shared" => Symbol::Unsupported("shared memory"),
                    _ => Symbol::Unsupported("call"),
                };
                self.define(scope, variable.name, symbol);
            }
            _ => {
                let line = tokens.line();
                let guard = Statement::guard(tokens)?;
                let word = tokens.name()?;
                if !tokens.eat(":") {
                    self.statements.push(Statement::parse(tokens, line, scope, guard, word)?);
                } else if tokens.eat(".branchtargets") {
                    self.define(
                        scope,
                        word,
                        Symbol::BranchTargets(tokens.list(";", Tokens::name)?),
                    );
                } else {
                    self.define(scope, word, Symbol::Label(self.statements.len()));
                }
            }
        }
        Ok(())
    }

    fn parse_registers(&mut self, tokens: &mut Tokens<'a>, scope: usize) -> Result {
        tokens.expect(".reg")?;
        if matches!(tokens.take()?, ".v2" | ".v4") {
            return Err(Error::unsupported(tokens.line(), "a vector register"));
        }
        let names = tokens.list(";", |tokens| {
            let name = tokens.name()?;
            if !tokens.eat("<") {
                return Ok(vec![name.to_owned()]);
            }
            let count = tokens.parse(|text| text.parse::<u16>().ok())?;
            tokens.expect(">")?;
            Ok((0..count).map(|n| format!("{name}{n}")).collect())
        })?;
        for name in names.into_iter().flatten() {
            self.define(scope, name, Symbol::Register(self.registers));
            self.registers += 1;
        }
        Ok(())
    }

    fn define(&mut self, scope: usize, name: impl Into<String>, symbol: Symbol<'a>) {
        self.scopes[scope].symbols.insert(name.into(), symbol);
    }
}
