//! Conditions on free dims. Both sides are followed, and if they leave the same types the condition is not required.

use super::frame::Frame;
use super::uncertain::{Outcome, Path};
use super::{Interp, OnError, with};
use crate::error::{Result, error};
use crate::journal::{Merge, State, speculate};
use crate::object::is_raised;
use crate::shape::{Facts, Requirement, set_here};
use crate::syntax::{Span, ast::Node, tokens::tokens};
use crate::value::{Claim, Truth, Value};
use std::rc::Rc;

/// A choice between two ways on.
pub struct Fork<'a, T> {
    pub condition: Node,
    /// The source of both sides.
    pub span: Span,
    /// Whether the false side is all the rest of a block, whose exceptions say nothing of the condition.
    pub has_rest: bool,
    pub side: &'a dyn Fn(&mut Frame, bool) -> Result<T>,
}

/// One side that has been followed to its end.
struct Side<T> {
    outcome: T,
    path: Path,
    /// What it needs beyond its condition.
    needs: Vec<Requirement>,
}

/// Whether a difference in this name counts. It does not for a variable that `fork` names, and that nothing may read
/// afterwards: in the rest of `scope`, in the next pass of a loop, or in a function from before. It goes by the words alone.
fn is_read_after(name: &str, fork: Span, scope: Span) -> bool {
    let before = tokens(&scope.source.text[scope.start().min(fork.start())..fork.start()]);
    let mut in_functions =
        before.iter().skip(usize::from(scope.start() > 0)).skip_while(|token| !matches!(token.text, "def" | "lambda"));
    if !tokens(fork.text()).iter().any(|token| token.text == name) || in_functions.any(|token| token.mentions(name)) {
        return true;
    }
    let reads = |start: usize, end: usize| {
        let text = &scope.source.text[start..end.max(start)];
        let all = tokens(text);
        let Some(first) = all.iter().position(|token| token.mentions(name)) else { return false };
        let line_end = text[all[first].start..].find('\n').map_or(text.len(), |at| all[first].start + at);
        let starts_line = text[..all[first].start].rsplit('\n').next().is_some_and(|lead| lead.trim().is_empty());
        let is_rebound = starts_line && all.get(first + 1).is_some_and(|next| next.text == "=");
        !is_rebound || all[first + 1..].iter().any(|token| token.start < line_end && token.mentions(name))
    };
    let (mut start, mut indent, mut outermost_loop) = (fork.start(), usize::MAX, None);
    for line in scope.source.text[scope.start().min(start)..start].split_inclusive('\n').rev() {
        start -= line.len();
        let own = line.len() - line.trim_start_matches([' ', '\t']).len();
        if own < indent && line.trim() != "" {
            indent = own;
            if line[own..].starts_with("for ") || line[own..].starts_with("while ") {
                outermost_loop = Some(start);
            }
        }
    }
    reads(fork.end(), scope.end()) || outermost_loop.is_some_and(|start| reads(start, fork.end()))
}

impl Interp {
    pub(super) fn follow_fork<T: Outcome>(&self, truth: Truth, fork: Fork<T>, frame: &mut Frame) -> Result<T> {
        match truth {
            Truth::Known(holds) => (fork.side)(frame, holds),
            Truth::Claimed(claim) => self.by_dims(&claim, fork, frame),
            Truth::Unknown => self.either(frame, fork.side),
        }
    }

    /// If the sides differ, it goes the way that large, unrelated sizes would, unless that raises.
    fn by_dims<T: Outcome>(&self, claim: &Claim, fork: Fork<T>, frame: &mut Frame) -> Result<T> {
        self.doubt();
        let holds = claim.is_typical();
        let typical = if holds { claim.clone() } else { claim.negated() };
        let may_turn = holds || !fork.has_rest;
        let follow = || self.follow_under(&typical, holds, &fork, frame);
        let side = match with(&self.guarded, may_turn || self.guarded.get(), follow) {
            Ok(side) => side,
            Err((error, _)) if may_turn && is_raised(&error) => {
                self.state(typical.negated().assume(), !holds, fork.condition)?;
                return (fork.side)(frame, !holds);
            }
            Err((error, path)) => {
                path.take(frame);
                return Err(error);
            }
        };
        // A generator cannot stop on a path that may not be taken.
        let may_follow_both = frame.generator.is_none() && !self.is_exhausted() && !self.is_guessing.get();
        let follow = || self.follow_under(&typical.negated(), !holds, &fork, frame).ok();
        let other =
            may_follow_both.then(|| with(&self.guarded, true, || self.quietly(OnError::Ignore, follow))).flatten();
        crate::limits::check_interrupt()?;
        if let Some(other) = &other
            && let Some(outcome) = self.rejoin(&side, other, &typical, fork.span, frame)
        {
            return Ok(outcome);
        }
        let known = Facts::count_of_requirements();
        side.path.take(frame);
        set_here(fork.condition);
        self.state(typical.assume(), holds, fork.condition)?;
        if other.is_some() {
            Facts::note_side_taken(known, crate::shape::here().unwrap_or(fork.condition).focus());
        }
        Ok(side.outcome)
    }

    fn state(&self, assumed: std::result::Result<(), crate::shape::Refusal>, holds: bool, site: Node) -> Result<()> {
        assumed.map_err(|why| {
            self.place(error!(Code::ShapeAssert, "this condition cannot be {holds}").because(why), site.span)
        })
    }

    fn follow_under<T>(
        &self,
        claim: &Claim,
        holds: bool,
        fork: &Fork<T>,
        frame: &mut Frame,
    ) -> std::result::Result<Side<T>, (crate::error::Error, Box<Path>)> {
        let mut stated = 0;
        let (outcome, path) = Path::follow(frame, |frame| {
            set_here(fork.condition);
            self.state(claim.suppose(), holds, fork.condition)?;
            stated = Facts::count_of_requirements();
            (fork.side)(frame, holds)
        });
        // An exception turns to the other side, whose condition is then stated here.
        set_here(fork.condition);
        match outcome {
            Ok(outcome) => Ok(Side { outcome, needs: path.facts.requirements_from(stated), path }),
            Err(error) => Err((error, Box::new(path))),
        }
    }

    /// Goes on from what both sides leave, if that has the same types.
    fn rejoin<T: Outcome>(
        &self,
        one: &Side<T>,
        other: &Side<T>,
        claim: &Claim,
        fork: Span,
        frame: &mut Frame,
    ) -> Option<T> {
        let before = Facts::current();
        // What only the rare side needs must not rule out the common one.
        let is_harmless = |need: &Requirement| !claim.mentions_a_dim_of(&need.condition) || need.condition.is_certain();
        one.path.facts.restore();
        let may_join = other.needs.iter().all(is_harmless);
        // Sizes need only agree where the other side is taken, since those of the first are kept.
        other.path.facts.restore();
        let function =
            self.calls.borrow().last().filter(|_| !frame.is_top_level).map(|call| call.def.span.with_block());
        let scope = function.filter(|own| own.contains(fork)).unwrap_or(fork.source.whole());
        let has_returned = one.outcome.has_returned();
        let is_read = move |name: &str| !has_returned && is_read_after(name, fork, scope);
        let how = Merge::of_sides(Rc::new(claim.clone()), frame.is_top_level.then(|| Box::new(is_read) as _));
        let ((slots, outcome), changes) = speculate(|| {
            one.path.changes.merge(&other.path.changes, &how);
            let merged = |(at, (ours, theirs)): (usize, (&Value, &Value))| {
                how.excusing(
                    || frame.names.get(at).is_some_and(|name| !is_read(name.text())),
                    || ours.merged(theirs, &how),
                )
            };
            let slots = one.path.slots.iter().zip(&other.path.slots).enumerate().map(merged).collect();
            (slots, one.outcome.alike(&other.outcome, &how))
        });
        self.charge(how.weight.get());
        before.restore();
        let outcome = outcome.filter(|_| may_join && !how.has_differed.get())?;
        if !one.needs.iter().chain(&other.needs).all(Requirement::restate) {
            before.restore();
            return None;
        }
        changes.apply();
        frame.slots = slots;
        Some(outcome)
    }
}
