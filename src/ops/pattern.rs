//! The pattern strings of `einsum` and einops. Their labels are slices of the text, so errors can point at them.

use super::prelude::*;
use crate::error::Role;
use crate::syntax::Span;

pub const ELLIPSIS: &str = "...";

/// No pattern that fits tensors of the greatest rank needs to be longer.
const MAX_BYTES: usize = 4096;

#[derive(Clone, Copy)]
pub struct Pattern<'a> {
    pub text: &'a str,
    /// Where the text stands, if it was written in place.
    span: Option<Span>,
}

impl<'a> Pattern<'a> {
    /// `written` is the expression that gave the text.
    pub fn new(text: &'a str, written: Option<Span>) -> Result<Self> {
        if text.len() > MAX_BYTES {
            fail!(Code::LimitSize, "this pattern is longer than the limit of {MAX_BYTES} bytes");
        }
        let inside = |span: Span| {
            let start = span.text().find(['"', '\''])?;
            span.text()[start..].find(text).map(|at| span.part(start + at, start + at + text.len()))
        };
        Ok(Self { text, span: written.and_then(inside) })
    }

    /// Labels `part`, which is a slice of the text.
    pub fn point(&self, error: Error, part: &str, message: impl Into<String>) -> Error {
        let start = part.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        match self.span.filter(|_| start < self.text.len() && !part.is_empty()) {
            Some(span) => error.label(span.part(start, start + part.len()), Role::Operand, message),
            None => error,
        }
    }

    pub fn malformed(&self, part: &str, message: impl Into<String>) -> Error {
        self.point(Error::new(Code::ValuePattern, message.into()), part, "here")
    }

    /// The inputs, and the result if there is an arrow.
    pub fn sides(&self) -> (&'a str, Option<&'a str>) {
        self.text.split_once("->").map_or((self.text, None), |(inputs, result)| (inputs, Some(result)))
    }

    pub fn both_sides(&self) -> Result<(&'a str, &'a str)> {
        self.text.split_once("->").ok_or_else(|| self.malformed(self.text, "the pattern needs `->` before its result"))
    }

    /// Cuts `part` into `...`, single characters and, if `has_words`, whole names and numbers.
    pub fn tokens(&self, part: &'a str, has_words: bool) -> Vec<&'a str> {
        let (mut tokens, mut rest) = (Vec::new(), part.trim_start());
        while let Some(first) = rest.chars().next() {
            let word = if has_words { rest.find(|each| !is_word_character(each)).unwrap_or(rest.len()) } else { 0 };
            let length = if rest.starts_with(ELLIPSIS) { ELLIPSIS.len() } else { word.max(first.len_utf8()) };
            tokens.push(&rest[..length]);
            rest = rest[length..].trim_start();
        }
        tokens
    }

    /// Requires that the `items` that `part` lists cover the axes of `x`, and gives how many are left for `...`.
    pub fn spare_axes(&self, part: &str, items: usize, has_ellipsis: bool, x: &Tensor) -> Result<usize> {
        let listed = items - usize::from(has_ellipsis);
        x.rank().checked_sub(listed).filter(|&spare| has_ellipsis || spare == 0).ok_or_else(|| {
            let (part, listed) = (part.trim(), count(listed, "axis"));
            let error = error!(Code::ShapeRank, "the pattern `{part}` lists {listed}, but {x} has {}", x.rank());
            self.point(error.blame(x), part, listed)
        })
    }
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| is_word_character(first) && !first.is_numeric())
}

/// The first of `labels` that an earlier one equals.
pub fn repeated<'a>(labels: &[&'a str]) -> Option<&'a str> {
    (0..labels.len()).find(|&at| labels[..at].contains(&labels[at])).map(|at| labels[at])
}
