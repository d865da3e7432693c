//! Source text to syntax tree.
//!
//! Sources and trees are leaked on purpose. Functions, axes and errors point into them for as long as the process
//! lives, and a plain reference makes those pointers free to copy.

pub mod ast;
mod class;
mod comprehension;
mod deferred;
pub mod directives;
mod expression;
mod function;
mod grammar;
mod lines;
mod literal;
mod parts;
mod pattern;
mod scope;
mod skipped;
mod source;
mod statement;
mod symbol;
pub mod tokens;

use crate::code::Code;
pub use lines::{Readiness, logical_lines, readiness};
pub use skipped::{parse_as_skipped, parse_leniently};
pub use source::{MAX_SOURCE_BYTES, Source, Span, short_name};
pub use statement::first_word;
pub(crate) use symbol::symbol;
pub use symbol::{Name, Symbol, hash_of_text};

pub const MAX_NESTING: usize = 200;

#[derive(Debug)]
pub struct SyntaxError {
    pub code: Code,
    pub message: String,
    pub span: Span,
    pub help: Option<String>,
    pub related: Option<(Span, &'static str)>,
}

type Parsed<T> = Result<T, Box<SyntaxError>>;

impl SyntaxError {
    pub fn new(code: Code, span: Span, message: impl Into<String>) -> Box<Self> {
        Box::new(Self { code, message: message.into(), span, help: None, related: None })
    }

    fn too_deep(span: Span) -> Box<Self> {
        Self::new(Code::LimitNesting, span, format!("this is nested more than {MAX_NESTING} levels deep"))
            .help("give some of the inner parts a name of their own")
    }

    fn help(mut self: Box<Self>, help: impl Into<String>) -> Box<Self> {
        self.help = Some(help.into());
        self
    }
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

pub fn parse(source: &'static Source) -> Parsed<&'static ast::Program> {
    parse_part(source.whole())
}

/// Parses some of a source, such as the code inside a comment.
pub fn parse_part(part: Span) -> Parsed<&'static ast::Program> {
    with_stack(|| statement::program_of(part.source, lines::split_part(part, None)?, |_| ()))
}

/// For `exec` and `eval`, whose code keeps its variables in a mapping, as the body of a class does.
pub fn parse_with_locals(source: &'static Source) -> Parsed<&'static ast::Program> {
    with_stack(|| statement::program_of(source, lines::split(source)?, |builder| _ = builder.scopes.enter_class()))
}

/// Nesting is limited, so one generous stack covers the deepest parse.
fn with_stack<T>(parse: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(7 << 20, 64 << 20, parse)
}
