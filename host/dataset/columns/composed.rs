//! A dataset's column, which is one stored column or a stack of several.

use std::collections::HashSet;
use std::sync::Arc;

use crate::Field;
use crate::source::{Run, Stored};

#[derive(Clone)]
pub struct Composed {
    pub field: Field,
    /// The members' values lie end to end in a row, each converted to the field's type.
    pub members: Vec<Member>,
    is_stack: bool,
}

#[derive(Clone)]
pub struct Member {
    pub stored: Arc<Stored>,
    /// Whether it came here by way of a `float32` stack, so that its values must be rounded as they
    /// were there.
    pub is_rounded: bool,
}

impl Composed {
    pub fn alone(stored: Stored) -> Self {
        let field = stored.field.clone();
        let members = vec![Member { stored: Arc::new(stored), is_rounded: false }];
        Self { field, members, is_stack: false }
    }

    pub fn stack(field: Field, members: Vec<Member>) -> Self {
        Self { field, members, is_stack: true }
    }

    pub fn rows(&self) -> u64 {
        self.members[0].stored.rows()
    }

    /// The stored column, unless this is a stack.
    pub fn stored(&self) -> Option<&Stored> {
        (!self.is_stack).then(|| &*self.members[0].stored)
    }

    /// Whether it is the `inputs` or the `targets` that `seq_len` cuts from tokens.
    pub fn is_tokens(&self) -> bool {
        self.stored().is_some_and(|stored| stored.is_tokens)
    }

    /// Whether these are the targets of `inputs`: the same tokens, one further on.
    pub fn follows(&self, inputs: &Self) -> bool {
        let next = |(ours, theirs): (&Run, &Run)| {
            Arc::ptr_eq(&ours.blob, &theirs.blob)
                && ours.offset_bytes == theirs.offset_bytes + self.field.dtype.size()
                && (ours.rows, ours.stride_bytes) == (theirs.rows, theirs.stride_bytes)
        };
        let [ours, theirs] = [self, inputs].map(|column| column.members[0].stored.segments.runs());
        let is_cut =
            |column: &Self| column.is_tokens() && column.members[0].stored.segments.are_runs();
        is_cut(self) && is_cut(inputs) && ours.zip(theirs).all(next)
    }

    /// The column's name and where it comes from, for messages.
    pub fn describe(&self) -> String {
        let (name, mut seen) = (&self.field.name, HashSet::new());
        let files = self.members.iter().flat_map(|member| member.stored.segments.files());
        let mut files = files.filter(|file| seen.insert(file.identity()));
        match (files.next(), files.count()) {
            (Some(file), 0) => format!("{name:?} ({})", file.path().display()),
            (Some(file), more) => format!("{name:?} ({} and {more} more)", file.path().display()),
            (None, _) => format!("{name:?}"),
        }
    }
}
