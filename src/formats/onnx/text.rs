//! The only ways by which text from a model enters a script: as a made-up identifier, a string or a comment.

use crate::error::abridged;
use crate::kernels::DType;
use rustc_hash::{FxHashMap, FxHashSet};

/// Python's keywords, and the names that a script uses without calling them.
const RESERVED: &str = "False None True and as assert async await break class continue def del dim elif else except \
    finally for from global if import in is lambda match nonlocal not or pass raise return try while with yield \
    Tensor inf nan model weights";

#[derive(Default)]
pub struct Names {
    taken: FxHashSet<String>,
    counts: FxHashMap<String, usize>,
}

impl Names {
    pub fn avoiding(functions: &FxHashSet<String>) -> Self {
        let reserved = RESERVED.split_whitespace().chain(DType::all().map(DType::name));
        Self { taken: reserved.map(String::from).chain(functions.iter().cloned()).collect(), ..Self::default() }
    }

    /// A new identifier, as like `name` as it can be.
    pub fn like(&mut self, name: &str) -> String {
        let mut stem: String = words(name).collect::<Vec<_>>().join("_").chars().take(64).collect();
        if !stem.starts_with(|first: char| first.is_ascii_alphabetic()) {
            stem.insert(0, 'x');
        }
        if self.taken.insert(stem.clone()) { stem } else { self.numbered(&stem) }
    }

    pub fn numbered(&mut self, stem: &str) -> String {
        let count = self.counts.entry(stem.into()).or_default();
        loop {
            *count += 1;
            let name = format!("{stem}_{count}");
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }
}

/// The runs of characters that could be part of an identifier.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|next: char| !next.is_ascii_alphanumeric() && next != '_').filter(|word| !word.is_empty())
}

/// The bare names that `code` calls.
pub fn called(code: &str) -> impl Iterator<Item = &str> {
    let is_outside = |next: char| !next.is_ascii_alphanumeric() && !"_.".contains(next);
    let before = code.split_inclusive('(').filter_map(|piece| piece.strip_suffix('('));
    before.filter_map(move |piece| piece.rsplit(is_outside).next())
}

/// A string literal, in ASCII.
pub fn string(text: &str) -> String {
    let spelt = |next: char| match next {
        '"' | '\\' => format!("\\{next}"),
        ' '..='~' => next.into(),
        _ if u32::from(next) <= 0xffff => format!("\\u{:04x}", u32::from(next)),
        _ => format!("\\U{:08x}", u32::from(next)),
    };
    format!("\"{}\"", text.chars().map(spelt).collect::<String>())
}

/// Text for a comment: on one line, and not one of tsr's own directives.
pub fn comment(text: &str) -> String {
    abridged(text, 120).escape_debug().to_string().replace("tsr:", "tsr ").replace('#', " ")
}

/// A float with the fewest digits that give it back.
pub fn float(number: impl std::fmt::Debug) -> String {
    format!("{number:?}").to_lowercase()
}

pub fn tuple(items: &[String]) -> String {
    format!("({}{})", items.join(", "), if items.len() == 1 { "," } else { "" })
}
