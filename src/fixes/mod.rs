//! The search for the slip behind a diagnostic. It walks the history of the operands (`trail`), and at each stop
//! proposes to undo the usual slips, each at a cost that says how unlikely it is. None is offered before it has been tried.

pub mod edits;
pub mod gradients;
mod layers;
mod missing;
mod settings;
mod sizes;
mod trail;
mod written;

pub use layers::BATCH_FIRST;
pub use settings::keepers_of_dtype;
pub use trail::Stop;

use crate::code::{Code, Family};
use crate::dialect::Dialect;
use crate::error::{Error, Fix, Operand};
use crate::shape::Built;
use crate::syntax::ast::{ExprKind, Node};
use crate::tensor::{Step, Steps};
use edits::CallSite;
use std::{cell::RefCell, rc::Rc};

/// What each kind of edit costs. A stop adds its own cost, which grows with its distance from the error.
mod cost {
    /// The sizes say that this is it.
    pub const EVIDENT: u32 = 2;
    /// Another number or order, which gives the size that is wanted.
    pub const FITTING: u32 = 6;
    /// Another number, of which only a trial can tell.
    pub const NUMBER: u32 = 10;
    pub const ADDED_OPERATION: u32 = 18;
    /// It makes the error go away, and may well not be what was meant.
    pub const LAST_RESORT: u32 = 36;
}

/// A fix that has not been tried.
pub struct Proposal {
    pub cost: u32,
    pub fix: Fix,
}

impl Proposal {
    pub fn evident(fix: Fix) -> Self {
        Self { cost: cost::EVIDENT, fix }
    }
}

/// Adds the fixes of one kind. `None` only says that it has stopped early.
pub type Guess = fn(&Guesser) -> Option<()>;

pub struct Guesser {
    pub error: Error,
    pub site: Node,
    pub call: Option<CallSite>,
    /// The steps that made the operands, the nearest first.
    pub past: Vec<Rc<Step>>,
    /// The failing operation, and those before it that have a part in the shapes. The likeliest culprits come first.
    pub trail: Vec<Stop>,
    built: Vec<Rc<Built>>,
    pub steps: Steps,
    fixes: RefCell<Vec<Proposal>>,
}

/// A misspelt word, and what an operation has proposed itself.
pub fn own_proposals(error: &Error) -> Vec<Proposal> {
    respelt(error).into_iter().chain(error.proposals.clone()).map(Proposal::evident).collect()
}

fn is_of_unpacking(error: &Error) -> bool {
    matches!(error.code, Code::ShapeUnpack | Code::ValueUnpack)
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
    /// `None` for a diagnostic that no operation has given.
    pub fn of(error: &Error, steps: Steps) -> Option<Self> {
        let error = &trail::with_last_axis_marked(error).unwrap_or_else(|| error.clone());
        let unpacked =
            || Some(trail::last_step_beside(error.primary()?, &steps)?.site).filter(|_| is_of_unpacking(error));
        let (site, built) = (error.site.or_else(unpacked)?, crate::shape::all_built());
        let starts = trail::starts(error, site, &steps);
        let (past, trail) = (trail::past(&starts, &steps), trail::stops(error, site, &starts, &steps, &built));
        Some(Self {
            error: error.clone(),
            site,
            call: CallSite::of(site),
            past,
            trail,
            built,
            steps,
            fixes: RefCell::default(),
        })
    }

    /// The likeliest first. A lint has guesses of its own.
    pub fn proposals(&self, of_lint: Option<&[Guess]>) -> Vec<Proposal> {
        match of_lint {
            Some(guesses) => guesses.iter().for_each(|guess| _ = guess(self)),
            None => self.search(),
        }
        self.other_setting();
        let mut fixes = self.fixes.take();
        fixes.sort_by_key(|proposal| proposal.cost);
        // An edit inside a short operation is shown with all of it, so that it is clear which operand is meant.
        let whole = self.site.span;
        let is_inside = |fix: &Fix| {
            whole.text().len() <= 50 && fix.edits.iter().all(|edit| whole.contains(edit.0) && !edit.1.contains('\n'))
        };
        for Proposal { fix, .. } in fixes.iter_mut().filter(|proposal| is_inside(&proposal.fix)) {
            *fix = Fix::new(fix.purpose, whole, fix.edits.clone());
        }
        fixes
    }

    fn search(&self) {
        self.mend_data();
        self.step_outside_the_graph();
        if self.error.family() != Family::Shape && !is_of_unpacking(&self.error) {
            return;
        }
        self.mend_failing_call();
        self.mend_flattening();
        self.take_batch_first();
        self.keep_dims();
        for stop in &self.trail {
            self.rewrite(stop);
            self.rebuild(stop);
        }
        for built in &self.built {
            self.other_picture_size(built);
        }
        self.add_operations();
    }

    fn offer(&self, cost: u32, fixes: impl IntoIterator<Item = Fix>) -> Option<()> {
        self.fixes.borrow_mut().extend(fixes.into_iter().map(|fix| Proposal { cost, fix }));
        Some(())
    }

    /// For a lint, whose guesses are tried in their order.
    pub fn add(&self, fixes: impl IntoIterator<Item = Fix>) -> Option<()> {
        self.offer(cost::EVIDENT, fixes)
    }

    /// As `offer`, for guesses that lints make too.
    fn offer_or_add(&self, cost: u32, fixes: impl IntoIterator<Item = Fix>) -> Option<()> {
        if self.error.family() == Family::Lint { self.add(fixes) } else { self.offer(cost, fixes) }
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
