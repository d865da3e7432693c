//! Guesses at what was meant, the likeliest first. None is offered before it has been tried.

pub mod edits;
mod guesses;
mod layers;

pub use guesses::guesses_for;
pub use layers::with_cause;

use crate::code::Family;
use crate::dialect::Dialect;
use crate::error::{Error, Fix, Operand};
use crate::syntax::ast::{ExprKind, Node};
use crate::tensor::{Step, Steps};
use edits::CallSite;
use std::{cell::RefCell, rc::Rc};

/// Adds the fixes of one kind. `None` only says that it has stopped early.
pub type Guess = fn(&Guesser) -> Option<()>;

pub struct Guesser {
    pub error: Error,
    pub site: Node,
    pub call: Option<CallSite>,
    /// The steps that made the operands, the nearest first.
    pub past: Vec<Rc<Step>>,
    steps: Steps,
    fixes: RefCell<Vec<Fix>>,
}

pub fn proposals(error: &Error, steps: Steps, guesses: &[Guess]) -> Vec<Fix> {
    let respelt = respelt(error).into_iter();
    let Some(site) = error.site else { return respelt.chain(error.proposals.clone()).collect() };
    let past = past_of(error, &steps);
    let guesser = Guesser {
        error: error.clone(),
        site,
        call: CallSite::of(site),
        past,
        steps,
        fixes: error.proposals.clone().into(),
    };
    if error.family() != Family::Lint {
        guesser.mend_layers();
    }
    guesser.other_setting();
    guesser.enlarge_to_fit();
    for guess in guesses {
        guess(&guesser);
    }
    // An edit inside a short operation is shown with all of it, so that it is clear which operand is meant.
    let is_inside = |fix: &Fix| site.span.text().len() <= 50 && fix.edits.iter().all(|edit| site.span.contains(edit.0));
    let shown = |fix: Fix| if is_inside(&fix) { Fix::new(fix.purpose, site.span, fix.edits) } else { fix };
    respelt.chain(guesser.fixes.take().into_iter().map(shown)).collect()
}

fn past_of(error: &Error, steps: &Steps) -> Vec<Rc<Step>> {
    let mut past: Vec<_> = error.operands.iter().rev().filter_map(|operand| steps.get(&operand.id)).cloned().collect();
    for next in 0..12 {
        let Some(step) = past.get(next).cloned() else { break };
        past.extend(step.inputs().iter().take(4).filter_map(|id| steps.get(id)).cloned());
    }
    past
}

fn respelt(error: &Error) -> Option<Fix> {
    let ((word, nearest), primary) = (error.misspelt.as_ref()?, error.primary()?);
    let keyword = error.site.and_then(CallSite::of).and_then(|call| call.keyword(&[word])).map(|keyword| keyword.0);
    let span = keyword.or_else(|| primary.text().rfind(word.as_str()).map(|at| primary.part(at, at + word.len())))?;
    Some(Fix {
        message: format!("did you mean `{nearest}`?"),
        purpose: "spelling",
        edits: vec![(span, nearest.clone())],
    })
}

impl Guesser {
    pub fn add(&self, fixes: impl IntoIterator<Item = Fix>) -> Option<()> {
        self.fixes.borrow_mut().extend(fixes);
        Some(())
    }

    /// The operands that can be edited, the right one first: it is the likelier to be at fault.
    pub fn operands(&self) -> Vec<(Node, Operand)> {
        let is_target = |node: Node| matches!(self.site.kind, ExprKind::Binary(_, left, _) if !self.site.is_read() && std::ptr::eq(left, node));
        self.error
            .operands
            .iter()
            .rev()
            .filter_map(|operand| Some((operand.node.filter(|node| !is_target(node))?, operand.clone())))
            .collect()
    }

    pub fn dialect(&self) -> Dialect {
        self.error.operands.iter().map(|operand| operand.dialect).max().unwrap_or_default()
    }
}
