//! What arithmetic on sizes reads and notes as it goes. `a + b` on dims has no room for an interpreter, so the
//! running one lends this to its thread.

use super::axis::{AXES_MADE, HERE};
use super::{Facts, condition::ASSUMED, dim::UNKNOWNS};
use crate::syntax::{Span, ast::Node};
use indexmap::IndexSet;
use std::rc::Rc;

#[derive(Clone, Default)]
pub struct Context {
    facts: Rc<Facts>,
    here: Option<Node>,
    axes_made: u32,
    unknowns: u32,
    assumed: IndexSet<Span>,
}

impl Context {
    /// Makes it this thread's, and gives the one that was.
    pub fn install(self) -> Self {
        let facts = Facts::current();
        self.facts.restore();
        Self {
            facts,
            here: HERE.replace(self.here),
            axes_made: AXES_MADE.replace(self.axes_made),
            unknowns: UNKNOWNS.replace(self.unknowns),
            assumed: ASSUMED.replace(self.assumed),
        }
    }
}
