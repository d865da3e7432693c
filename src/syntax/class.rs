//! Builds `class`, `try` and `with`.

use super::ast::*;
use super::grammar::{Parts, Rule};
use super::lines::Line;
use super::scope::Lends;
use super::statement::{Builder, Owner, first_word};
use super::{Parsed, Symbol, SyntaxError};
use crate::code::Code;

impl Builder {
    pub fn class(&mut self, line: &Line, mut header: Parts, rest: Parts, decorators: Vec<Node>) -> Parsed<StmtKind> {
        let target = self.bound_name(self.span(&self.take(&mut header)?), Lends::Nothing);
        Self::take_if(&mut header, Rule::type_parameters);
        let arguments = header.next().map_or(Ok(Vec::new()), |call| self.arguments(call.into_inner()))?;
        let frame = self.scopes.enter_class();
        let name = Symbol::new(target.span.text());
        let qualified_name = Symbol::new(&format!("{}{name}", self.owner.prefix));
        let inside = Owner { prefix: format!("{qualified_name}."), class: Some(name), ..Owner::default() };
        let around = std::mem::replace(&mut self.owner, inside);
        let body = self.body(line, rest)?;
        let fields = std::mem::replace(&mut self.owner, around).fields;
        self.scopes.leave();
        Ok(StmtKind::Class {
            target,
            class: Box::new(ClassDef { arguments, body, frame, qualified_name, fields }),
            decorators,
        })
    }

    pub fn with_item(&mut self, mut parts: Parts) -> Parsed<WithItem> {
        let manager = self.next_expression(&mut parts)?;
        let target = parts.next().map(|target| self.expressions(target)).transpose()?;
        target.map_or(Ok(()), |target| self.bind_target(target, Lends::Name)).map(|()| WithItem { manager, target })
    }

    pub fn try_statement(&mut self, line: &Line, rest: Parts) -> Parsed<StmtKind> {
        let (body, mut handlers) = (self.body(line, rest)?, Vec::new());
        while let Some(next) =
            self.lines.next_if(|next| next.indent == line.indent && first_word(next.span).text() == "except")
        {
            let mut rest = self.open(&next)?;
            let mut header = self.take(&mut rest)?.into_inner();
            let classes = header.next().map(|classes| self.expressions(classes)).transpose()?;
            let name = header.next().map(|name| self.bound_name(self.span(&name), Lends::Nothing));
            handlers.push(Handler { classes, name, body: self.body(&next, rest)? });
        }
        let (otherwise, finally) = (self.continuation(line, &["else"])?, self.continuation(line, &["finally"])?);
        if handlers.is_empty() && finally.is_empty() {
            return Err(SyntaxError::new(
                Code::SyntaxUnexpected,
                first_word(line.span),
                "this `try` has neither `except` nor `finally`",
            ));
        }
        Ok(StmtKind::Try(Box::new(Try { body, handlers, otherwise, finally })))
    }
}
