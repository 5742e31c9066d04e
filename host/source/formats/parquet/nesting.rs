//! How deeply a footer's schema is nested. The parquet crate follows it by recursion, with no limit, so
//! this reads just enough of Thrift's compact protocol to count first.

pub const MAX_DEPTH: usize = 100;

/// The numbers of `FileMetaData.schema` and of `SchemaElement.num_children`.
const SCHEMA: i16 = 2;
const CHILDREN: i16 = 5;

/// Whether its groups lie more than [`MAX_DEPTH`] deep. Other damage is left for the crate to name.
///
/// It must read a footer as the crate does. That takes a field that it knows by its number, whatever
/// kind is stated, and drops the high bits of numbers that are too large.
pub fn is_too_deep(footer: &[u8]) -> bool {
    // For each open group, the children that are yet to come.
    let mut open = Vec::new();
    ThriftInput(footer).fields(&mut |input, number, kind| {
        if number != SCHEMA {
            return input.skip(kind, 0);
        }
        for _ in 0..input.list()?.0 {
            let mut children = 0;
            input.fields(&mut |input, number, kind| match number {
                CHILDREN => input.integer().map(|count| children = count as i32),
                _ => input.skip(kind, 0),
            })?;
            while open.pop_if(|left| *left == 0).is_some() {}
            open.last_mut().into_iter().for_each(|left| *left -= 1);
            open.extend((children > 0).then_some(children));
            (open.len() <= MAX_DEPTH).then_some(())?;
        }
        // The rest of the footer is of no interest.
        None
    });
    open.len() > MAX_DEPTH
}

struct ThriftInput<'a>(&'a [u8]);

impl ThriftInput<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn varint(&mut self) -> Option<u64> {
        let len = self.0.iter().position(|&byte| byte < 0x80)? + 1;
        let bytes = self.0.split_off(..len)?.iter().rev();
        Some(bytes.fold(0, |value, &byte| value << 7 | u64::from(byte & 0x7f)))
    }

    fn integer(&mut self) -> Option<i64> {
        self.varint().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    /// The count and the kind of its items.
    fn list(&mut self) -> Option<(u64, u8)> {
        let head = self.byte()?;
        Some((if head >> 4 == 15 { self.varint()? } else { (head >> 4).into() }, head & 15))
    }

    /// Gives `each` the number and the kind of a structure's fields, whose values it must take.
    fn fields(&mut self, each: &mut dyn FnMut(&mut Self, i16, u8) -> Option<()>) -> Option<()> {
        let mut number = 0_i16;
        loop {
            let head = self.byte()?;
            number = match (head >> 4, head & 15) {
                (_, 0) => return Some(()),
                (0, _) => self.integer()? as i16,
                (step, _) => number.wrapping_add(step.into()),
            };
            each(self, number, head & 15)?;
        }
    }

    /// Passes over a value. The kinds are numbered as in the compact protocol's specification.
    fn skip(&mut self, kind: u8, depth: usize) -> Option<()> {
        let len = match kind {
            _ if depth > MAX_DEPTH => return None,
            // A field's kind has its boolean, but in a list each takes a byte.
            1 | 2 => 0,
            3 => 1,
            4..=6 => return self.varint().map(drop),
            7 => 8,
            8 => self.varint()? as usize,
            9 | 10 => {
                let (count, kind) = self.list()?;
                return (0..count).try_for_each(|_| self.skip(kind.max(3), depth + 1));
            }
            11 => {
                let count = self.varint()?;
                let kinds = if count > 0 { self.byte()? } else { 0 };
                let mut items = (0..count).flat_map(|_| [kinds >> 4, kinds & 15]);
                return items.try_for_each(|kind| self.skip(kind.max(3), depth + 1));
            }
            12 => return self.fields(&mut |input, _, kind| input.skip(kind, depth + 1)),
            13 => 16,
            _ => return None,
        };
        self.0.split_off(..len).map(drop)
    }
}
