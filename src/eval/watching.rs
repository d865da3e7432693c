//! What is told of each statement, to a trace or an editor, and what a crashed program's values add to it.

use super::{Event, Frame, Interp};
use crate::error::Result;
use crate::syntax::Span;
use crate::syntax::ast::{FunctionDef, Stmt, StmtKind};
use crate::value::Value;

/// How a tensor has come to a place in the source.
#[derive(Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Sight {
    Evaluated,
    /// By an assignment, a loop or a call.
    Bound,
    Returned,
}

impl Interp {
    /// Whether a statement must take the ordinary way, on which it is seen.
    #[inline(always)]
    pub(super) fn is_watched(&self, statement: &Stmt) -> bool {
        self.traces || (self.inspects && !statement.span.source.is_library)
    }

    #[cold]
    pub(super) fn show(&self, span: Span, sight: Sight, value: &Value) -> Result<()> {
        // Passes that stand for many have sizes that are not known.
        if span.source.is_library || self.is_widening.get() || self.is_silent() {
            return Ok(());
        }
        self.emit(Event::Seen(span, sight, value))
    }

    #[cold]
    pub(super) fn after_watched(&self, statement: &'static Stmt, frame: &mut Frame) -> Result<()> {
        if self.traces {
            return self.announce(statement, frame);
        }
        let mut variables = Vec::new();
        match &statement.kind {
            StmtKind::Assign { targets, value, .. } => {
                self.recall(statement.span, Some(value), frame)?;
                targets.iter().for_each(|target| target.each_target(&mut |variable| variables.push(variable)));
            }
            StmtKind::Commented(_, typed) => variables.extend(typed.iter().filter_map(|(target, _)| target.variable())),
            StmtKind::Augmented { operation } => self.recall(statement.span, Some(operation), frame)?,
            StmtKind::Return(Some(node)) => self.show(node.span, Sight::Returned, frame.returned())?,
            _ => {}
        }
        variables.into_iter().try_for_each(|variable| self.show(variable.span, Sight::Bound, &frame.get(variable)))
    }

    /// At the start of each pass of a `for` statement.
    #[cold]
    pub(super) fn after_target(&self, statement: &'static Stmt, frame: &mut Frame) -> Result<()> {
        let (StmtKind::For { target, items, .. }, true) = (&statement.kind, self.is_watched(statement)) else {
            return Ok(());
        };
        self.recall(statement.span, Some(items), frame)?;
        let mut variables = Vec::new();
        target.each_target(&mut |variable| variables.push(variable));
        variables.into_iter().try_for_each(|variable| self.show(variable.span, Sight::Bound, &frame.get(variable)))
    }

    #[cold]
    pub(super) fn after_parameters(&self, def: &'static FunctionDef, frame: &mut Frame) -> Result<()> {
        if def.span.source.is_library {
            return Ok(());
        }
        if let Some(call) = crate::shape::here() {
            self.recall(def.span, Some(call), frame)?;
        }
        let mut variables = def.parameters.iter().map(|parameter| parameter.variable);
        variables.try_for_each(|variable| self.show(variable.span, Sight::Bound, &frame.get(variable)))
    }
}
