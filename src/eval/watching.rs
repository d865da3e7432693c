//! What is told of each statement, to a trace or an editor, and what a crashed program's values add to it.

use super::{Event, Frame, Interp};
use crate::error::Result;
use crate::syntax::Span;
use crate::syntax::ast::{FunctionDef, Stmt, StmtKind, Variable};
use crate::value::Value;

/// A statement of the top level that shows more is in a long loop, and goes on at the usual speed.
const MOST_SIGHTS: u32 = 50_000;

/// How a tensor has come to a place in the source.
#[derive(Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Sight {
    Evaluated,
    /// By an assignment, a loop or a call.
    Bound,
    Returned,
}

impl Interp {
    pub(super) fn begin_inspecting(&self) {
        self.inspects.set((self.launch.shows_sights && !self.is_trial) || self.launch.recollection.outermost.is_some());
        self.sights_left.set(MOST_SIGHTS);
    }

    /// Whether a statement must take the ordinary way, on which it is seen.
    #[inline(always)]
    pub(super) fn is_watched(&self, statement: &Stmt) -> bool {
        self.traces || (self.inspects.get() && !statement.span.source.is_library)
    }

    #[cold]
    pub(super) fn show(&self, span: Span, sight: Sight, value: &Value) -> Result<()> {
        if span.source.is_library || !self.launch.shows_sights {
            return Ok(());
        }
        self.sights_left.update(|left| left.saturating_sub(1));
        self.inspects.set(self.sights_left.get() > 0);
        // Passes that stand for many have sizes that are not known.
        if self.is_widening.get() || self.is_silent() {
            return Ok(());
        }
        self.emit(Event::Seen(span, sight, value))
    }

    #[cold]
    pub(super) fn after_watched(&self, statement: &'static Stmt, frame: &mut Frame) -> Result<()> {
        if self.traces {
            return self.announce(statement, frame);
        }
        match &statement.kind {
            StmtKind::Assign { value, .. } => self.recall(statement.span, Some(value), frame),
            StmtKind::Augmented { operation } => {
                self.recall(statement.span, Some(operation), frame)?;
                let mut target = None;
                statement.each_target(&mut |variable| target = Some(variable));
                self.show_bound(target.into_iter(), frame)
            }
            StmtKind::Commented(_, typed) => {
                self.show_bound(typed.iter().filter_map(|(target, _)| target.variable()), frame)
            }
            StmtKind::Return(Some(node)) => self.show(node.span, Sight::Returned, frame.returned()),
            _ => Ok(()),
        }
    }

    fn show_bound<'a>(&self, mut variables: impl Iterator<Item = &'a Variable>, frame: &Frame) -> Result<()> {
        variables.try_for_each(|variable| self.show(variable.span, Sight::Bound, &frame.get(variable)))
    }

    #[cold]
    pub(super) fn after_parameters(&self, def: &'static FunctionDef, frame: &mut Frame) -> Result<()> {
        if def.span.source.is_library {
            return Ok(());
        }
        if let Some(call) = crate::shape::here() {
            self.recall(def.span, Some(call), frame)?;
        }
        self.show_bound(def.parameters.iter().map(|parameter| parameter.variable), frame)
    }
}
