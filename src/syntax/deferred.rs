//! The bodies of the library's functions are parsed when first called. Parsing them all would be half the time of
//! checking a PyTorch model.

use super::ast::{FunctionDef, Node, StmtKind};
use super::grammar::Parts;
use super::lines::Line;
use super::statement::{Builder, program_of};
use super::{Parsed, Symbol};
use std::cell::OnceCell;

pub struct Deferred {
    /// The header and the body.
    lines: Vec<Line>,
    /// The class of a method.
    class: Option<Symbol>,
    whole: OnceCell<&'static FunctionDef>,
}

impl Builder {
    /// Only a function that shares no variable with the scopes around it, but for its class, can be parsed alone.
    pub fn may_defer(&mut self, header: &Line) -> bool {
        self.defers && self.scopes.is_outermost() && self.lines.peek().is_some_and(|next| next.indent > header.indent)
    }

    pub fn deferred_def(&mut self, line: &Line, header: Parts, decorators: Vec<Node>) -> Parsed<StmtKind> {
        let body = std::iter::from_fn(|| self.lines.next_if(|next| next.indent > line.indent));
        let (lines, class) = ([*line].into_iter().chain(body).collect(), self.owner.class);
        let statement = self.def(header, decorators, |this| {
            this.scopes.variable(Symbol::new("__class__"), line.span);
            Ok([].into())
        })?;
        if let StmtKind::Def { function, .. } = &statement {
            function.deferred.get_or_init(|| Box::new(Deferred { lines, class, whole: OnceCell::new() }));
        }
        Ok(statement)
    }
}

impl FunctionDef {
    /// The same function with its body. The parameters have the same slots.
    pub fn whole(&'static self) -> Parsed<&'static Self> {
        let Some(Deferred { lines, class, whole }) = self.deferred.get().map(Box::as_ref) else { return Ok(self) };
        if let Some(whole) = whole.get() {
            return Ok(whole);
        }
        let program = super::with_stack(|| {
            program_of(self.span.source, lines.clone(), |builder| {
                builder.defers = false;
                if let Some(class) = class {
                    builder.scopes.enter_class();
                    builder.owner.class = Some(*class);
                    builder.owner.prefix = format!("{class}.");
                }
            })
        })?;
        // A function ends after those inside it.
        Ok(whole.get_or_init(|| program.functions.last().copied().unwrap_or(self)))
    }
}
