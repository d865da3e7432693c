//! A node with its inputs at hand, and the templates that write it.
//!
//! | in a template | stands for |
//! |---|---|
//! | `$0`, `$*` | an input, or all of them, as tensors |
//! | `$~0` | the same, but a scalar beside a tensor is a Python number |
//! | `$#1`, `$!1` | an input as a tuple, or as one number |
//! | `$alpha` | an attribute |
//! | `$(axes\|#1\|=None)` | the first that the node has; `=` starts a default |
//! | `{…}` | a part that is dropped if the node lacks something in it |
//! | `@alpha` | `{, alpha=$alpha}` |

use super::super::{damaged, quoted};
use super::graph::{Attribute, Node};
use super::{term::Term, text};
use crate::error::{Error, Result, joined};
use crate::kernels::DType;
use std::cell::{Cell, RefCell};

pub struct Site<'a> {
    pub node: &'a Node,
    pub title: String,
    pub opset: i64,
    pub inputs: Vec<Option<Term>>,
    /// The number of outputs, less those at the end that are left out.
    pub outputs: usize,
    /// The attributes that have been looked at. Any other would change the result unseen.
    pub heeded: RefCell<Vec<&'a str>>,
    /// What a form found that it cannot do.
    pub refused: Cell<Option<String>>,
}

impl<'a> Site<'a> {
    pub fn input(&self, at: usize) -> Option<&Term> {
        self.inputs.get(at)?.as_ref()
    }

    pub fn needed(&self, at: usize) -> Result<&Term> {
        self.input(at).ok_or_else(|| self.lacks(&at.to_string()))
    }

    pub fn dtype(&self, at: usize) -> DType {
        self.input(at).map_or(DType::F32, |term| term.dtype)
    }

    pub fn attribute(&self, name: &str) -> Option<&'a Attribute> {
        let found = self.node.attributes.iter().find(|attribute| attribute.name == name)?;
        self.heeded.borrow_mut().push(&found.name);
        Some(found)
    }

    pub fn int(&self, name: &str, default: i64) -> i64 {
        self.attribute(name).and_then(|attribute| attribute.ints.first().copied()).unwrap_or(default)
    }

    pub fn float(&self, name: &str, default: f32) -> f32 {
        self.attribute(name).and_then(|attribute| attribute.floats.first().copied()).unwrap_or(default)
    }

    pub fn ints(&self, name: &str) -> &'a [i64] {
        self.attribute(name).map_or(&[], |attribute| &attribute.ints)
    }

    pub fn text(&self, name: &str) -> Option<&'a str> {
        self.attribute(name)?.text.as_deref()
    }

    /// Integers that are an attribute in old opsets and an input in new ones. `None` if they are not constant.
    pub fn constants(&self, name: &str, at: usize) -> Option<Vec<i64>> {
        self.input(at).map_or_else(|| Some(self.ints(name).into()), Term::ints)
    }

    pub fn lacks(&self, what: &str) -> Error {
        let what = what.split('|').next().unwrap_or(what).trim_start_matches(['#', '~', '!']);
        let kind = if what.starts_with(char::is_alphabetic) { "the attribute" } else { "input" };
        self.invalid(format!("lacks {kind} {what}"))
    }

    pub fn invalid(&self, fault: String) -> Error {
        damaged(format!("node {} ({}) {fault}", quoted(&self.title), self.node.operator))
    }

    /// What is put in is never scanned, so only `template` has to be free of a model's text.
    pub fn fill(&self, template: &str) -> Result<String> {
        let (mut code, mut rest) = (String::new(), template);
        while let Some(at) = rest.find(['$', '@', '{']) {
            let (mark, after) = (&rest[at..=at], &rest[at + 1..]);
            code += &rest[..at];
            let is_outside = |next: char| !next.is_ascii_alphanumeric() && !"_#~!*".contains(next);
            let (inside, after) = match after.strip_prefix('(').filter(|_| mark == "$") {
                Some(choices) => choices.split_once(')').unwrap_or_default(),
                None if mark == "{" => after.split_once('}').unwrap_or_default(),
                None => after.split_at(after.find(is_outside).unwrap_or(after.len())),
            };
            code += &match mark {
                "{" => self.fill(inside).unwrap_or_default(),
                "@" => self.part(inside).map(|value| format!(", {inside}={value}")).unwrap_or_default(),
                _ => inside.split('|').find_map(|choice| self.part(choice)).ok_or_else(|| self.lacks(inside))?,
            };
            rest = after;
        }
        Ok(code + rest)
    }

    fn part(&self, name: &str) -> Option<String> {
        let input = |digits: &str| self.input(digits.parse().ok()?);
        match name.split_at_checked(1)? {
            ("=", default) => Some(default.into()),
            ("*", _) => self.input(0).map(|_| joined(self.inputs.iter().flatten().map(|term| &term.text))),
            ("#", at) => input(at).map(Term::plain),
            ("!", at) => input(at).map(Term::single),
            ("~", at) => input(at).map(|term| if self.is_weak(term) { term.weak() } else { term.text.clone() }),
            _ => input(name).map(|term| term.text.clone()).or_else(|| literal(self.attribute(name)?)),
        }
    }

    /// Whether a scalar can take its dtype from another input.
    fn is_weak(&self, term: &Term) -> bool {
        let lends = |other: &Term| !other.is_scalar && other.dtype == term.dtype;
        term.is_scalar && term.dtype != DType::Bool && self.inputs.iter().flatten().any(lends)
    }
}

fn literal(attribute: &Attribute) -> Option<String> {
    let numbers = attribute.ints.iter().map(i64::to_string).chain(attribute.floats.iter().map(text::float));
    match &attribute.text {
        Some(string) => Some(text::string(string)),
        None if attribute.is_list => Some(text::tuple(&Vec::from_iter(numbers))),
        None => numbers.into_iter().next(),
    }
}
