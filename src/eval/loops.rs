//! Loops, also those whose number of passes is not known.
//!
//! A loop gives `NEXT` where it ran to its end, `BREAK` where it was left, and `RETURN` or `YIELD`.

use super::generator::Point;
use super::long_loop::Pace;
use super::quick::Plain;
use super::statement::Flow;
use super::uncertain::Path;
use super::{Frame, Interp, OnError, with};
use crate::error::Result;
use crate::journal::{Changes, Merge, Relation, State};
use crate::object::Arg;
use crate::shape::{Dim, set_here};
use crate::syntax::ast::{Node, Stmt, StmtKind};
use crate::tensor::{Ledger, is_counting_memory};
use crate::value::{Cursor, Part, Truth, Value};

type Pass<'a> = &'a dyn Fn(&mut Frame) -> Result<Flow>;

/// Merging only ever loses knowledge, so a loop settles within a few passes.
const SETTLING_PASSES: usize = 6;
/// After the first of these there is an optimiser's state, and after the second there may be gradients to add to.
const COUNTED_PASSES: usize = 3;

fn goes_on(flow: Flow) -> bool {
    flow.has(Flow::NEXT.or(Flow::CONTINUE))
}

fn exits(flow: Flow) -> Flow {
    flow.without(Flow::NEXT.or(Flow::CONTINUE))
}

/// Binds the next item of the commonest loops to their variables, if there is one and it is known.
#[inline(always)]
fn bind_next(cursor: &mut Cursor, target: Node, frame: &mut Frame) -> Option<()> {
    match cursor {
        Cursor::Over(source, at) => {
            let variable = target.variable()?;
            match source {
                Value::Range(range) if *at < range.length.known()? => {
                    frame.set_plain(
                        variable,
                        Plain::Int(range.start.known()?.checked_add(range.step.known()?.checked_mul(*at)?)?),
                    );
                }
                Value::List(list) if list.read().length.is_none() => {
                    frame.set_from(variable, list.read().items.get(*at as usize)?)
                }
                _ => return None,
            }
            *at += 1;
        }
        Cursor::Entries { dict, part: Part::Items, position, length } => {
            let [first, second] = target.items()? else { return None };
            let (variables, dict) = ((first.variable()?, second.variable()?), dict.read());
            // The variables of a module may be this very dict.
            if dict.open || dict.len() != *length || variables.0.slot.get().and(variables.1.slot.get()).is_none() {
                return None;
            }
            let (key, value) = dict.next_from(position)?;
            frame.set_from(variables.0, key);
            frame.set_from(variables.1, value);
        }
        _ => return None,
    }
    Some(())
}

impl Interp {
    pub(super) fn cursor_of(&self, items: Node, frame: &mut Frame) -> Result<Cursor> {
        let source = [self.operand(items, frame)?];
        set_here(items);
        self.cursor(&source[0].value).map_err(|error| self.locate(error, items, &source))
    }

    /// Goes on with a `for` statement, whose last pass has ended so.
    pub(super) fn run_for(
        &self,
        statement: &'static Stmt,
        mut cursor: Cursor,
        mut pace: Option<Pace>,
        last: Flow,
        frame: &mut Frame,
    ) -> Result<Flow> {
        let StmtKind::For { target, items, body, otherwise } = &statement.kind else { return Ok(last) };
        let pass: Pass = &|frame| {
            if self.inspects.get() {
                self.recall(statement.span, Some(items), frame)?;
            }
            self.exec_block(body, frame)
        };
        let flow = self.for_each([target, items], &mut cursor, &mut pace, last, frame, pass);
        if frame.stops(&flow, || Point::For(statement, cursor, pace.map(Box::new))) {
            flow
        } else {
            self.after_loop(flow?, otherwise, frame)
        }
    }

    pub(super) fn for_each(
        &self,
        [target, items]: [Node; 2],
        cursor: &mut Cursor,
        pace: &mut Option<Pace>,
        last: Flow,
        frame: &mut Frame,
        body: Pass,
    ) -> Result<Flow> {
        let placed = |error| self.locate(error, items, &[]);
        let pass = |frame: &mut Frame, item| {
            self.assign(target, &Arg::new(item, None), target, frame).and_then(|()| body(frame))
        };
        let is_cut_again = pace.is_some() && self.is_cut_again(items, cursor);
        let (mut flow, mut is_cut, mut last_item) = (last, is_cut_again, None);
        while !is_cut && goes_on(flow) && exits(flow) == Flow::NOWHERE && !frame.has_run_ahead() {
            is_cut = pace.as_mut().is_some_and(|pace| self.has_settled(pace, Some(cursor), Some(frame)));
            if is_cut {
                break;
            }
            flow = if self.steps_left.get() > 1 && !self.inspects.get() && bind_next(cursor, target, frame).is_some() {
                self.tick().map_err(placed).and_then(|()| body(frame))?
            } else {
                set_here(items);
                match self.next(cursor) {
                    Ok(Some(item)) => pass(frame, item)?,
                    Ok(None) => return Ok(Flow::NEXT),
                    Err(error) if error.is_unknowable() => break,
                    Err(error) => return Err(placed(error)),
                }
            };
        }
        if !goes_on(flow) {
            return Ok(flow);
        }
        set_here(items);
        // The last item is often the odd one, such as a short batch.
        let wants_last = !is_cut_again && pace.is_some_and(|pace| !pace.has_long_passes());
        if let Some(left @ 1..) = cursor.left().filter(|_| wants_last && !self.is_exhausted() && !frame.has_run_ahead())
        {
            last_item = Some(cursor.skipping(left - 1));
        }
        let (passes, item) = self.remainder(cursor).map_err(placed)?;
        let any_pass: Pass = &|frame| pass(frame, item.clone());
        let left = match exits(flow) {
            left if passes.is(0) => return Ok(left.or(Flow::NEXT)),
            Flow::NOWHERE if !self.is_exhausted() && !is_cut => {
                if pace.is_some() && passes.depends_on_data() {
                    self.settled_passes.borrow_mut().entry(items.span).or_default();
                }
                return self.repeat(passes, true, frame, any_pass);
            }
            // What outlasts the loop has settled when it was first cut short.
            left if is_cut_again => {
                left.or(self.further_pass(&Merge::new(Relation::Repeated(Dim::unknown())), frame, any_pass)?)
            }
            left => left.or(self.widen(Dim::unknown(), frame, any_pass)?),
        };
        let Some(mut cursor) = last_item.filter(|_| left == Flow::NOWHERE) else { return Ok(left.or(Flow::NEXT)) };
        set_here(items);
        match self.next(&mut cursor) {
            Ok(Some(item)) => frame
                .doubting(|frame| pass(frame, item))
                .map(|flow| if goes_on(flow) { exits(flow).or(Flow::NEXT) } else { flow }),
            Err(error) if !error.is_unknowable() => Err(placed(error)),
            _ => Ok(Flow::NEXT),
        }
    }

    /// Goes on with a `while` statement, whose last pass has ended so.
    pub(super) fn run_while(&self, statement: &'static Stmt, last: Flow, frame: &mut Frame) -> Result<Flow> {
        let StmtKind::While { condition, body, otherwise } = &statement.kind else { return Ok(last) };
        let flow = self.while_holds(condition, body, last, frame);
        if frame.stops(&flow, || Point::While(statement)) { flow } else { self.after_loop(flow?, otherwise, frame) }
    }

    fn while_holds(&self, condition: Node, body: &'static [Stmt], mut flow: Flow, frame: &mut Frame) -> Result<Flow> {
        let pass: Pass =
            &|frame| if self.test(condition, frame)?.is(false) { Ok(Flow::NEXT) } else { self.exec_block(body, frame) };
        let (mut pace, mut is_cut) = (self.pace_of(condition, body), false);
        while goes_on(flow) {
            if is_cut || exits(flow) != Flow::NOWHERE || self.is_exhausted() || frame.has_run_ahead() {
                let left = exits(flow).or(self.widen(Dim::unknown(), frame, pass)?);
                let is_endless = left != Flow::NOWHERE
                    && self.glance(frame, |frame| self.test(condition, frame)).is_some_and(|truth| truth.is(true));
                return Ok(if is_endless { left } else { left.or(Flow::NEXT) });
            }
            self.tick()?;
            flow = match self.test(condition, frame)? {
                Truth::Known(true) => self.exec_block(body, frame)?,
                Truth::Known(false) => return Ok(Flow::NEXT),
                _ => return self.repeat(Dim::unknown(), false, frame, pass),
            };
            is_cut = pace.as_mut().is_some_and(|pace| self.has_settled(pace, None, Some(frame)));
        }
        Ok(flow)
    }

    /// Follows one pass in earnest, and then works out what the others may change.
    fn repeat(&self, passes: Dim, goes_through_items: bool, frame: &mut Frame, pass: Pass) -> Result<Flow> {
        if !is_counting_memory() || Ledger::is_ignoring() {
            return self.repeat_in_doubt(passes, goes_through_items, frame, pass);
        }
        // The journal keeps alive what a pass replaces, so memory is counted in passes that are not taken back.
        for _ in 0..COUNTED_PASSES {
            let flow = frame.doubting(pass)?;
            if !goes_on(flow) {
                return Ok(flow.or(Flow::NEXT));
            }
        }
        Ledger::ignoring(|| self.repeat_in_doubt(Dim::unknown(), goes_through_items, frame, pass))
    }

    fn repeat_in_doubt(&self, passes: Dim, goes_through_items: bool, frame: &mut Frame, pass: Pass) -> Result<Flow> {
        self.doubt();
        let flow = match passes.depends_on_data() {
            true if goes_through_items => self.first_pass(frame, pass)?,
            true => self.either(frame, |frame, enters| if enters { pass(frame) } else { Ok(Flow::NEXT) })?,
            false => frame.doubting(pass)?,
        };
        if !goes_on(flow) {
            return Ok(flow);
        }
        self.note_loop_cut();
        let more = if exits(flow) == Flow::NOWHERE && !passes.depends_on_data() { passes - 1 } else { Dim::unknown() };
        Ok(exits(flow).or(Flow::NEXT).or(self.widen(more, frame, pass)?))
    }

    /// Makes unknown whatever `passes` more passes may change. Gives the ways in which they may leave the loop.
    fn widen(&self, passes: Dim, frame: &mut Frame, pass: Pass) -> Result<Flow> {
        let is_counted = !passes.depends_on_data();
        let (mut how, mut left) = (Merge::new(Relation::Repeated(passes)), Flow::NOWHERE);
        for round in 0..SETTLING_PASSES {
            left = left.or(self.further_pass(&how, frame, pass)?);
            if !how.has_lost.get() && (round > 0 || !is_counted || self.is_exhausted()) {
                break;
            }
            how = Merge::new(Relation::Settled(match how.relation {
                Relation::Settled(growths) => growths,
                _ => how.growths.take(),
            }));
        }
        Ok(left)
    }

    /// Merges what one more pass changes with what is there.
    fn further_pass(&self, how: &Merge, frame: &mut Frame, pass: Pass) -> Result<Flow> {
        let on_error = match self.on_error.get() {
            same @ (OnError::Suppose | OnError::Ignore) => same,
            _ => OnError::Warn,
        };
        let follow = || Path::follow(frame, |frame| frame.doubting(pass));
        let (flow, path) = with(&self.is_widening, true, || Ledger::ignoring(|| self.quietly(on_error, follow)));
        let left = match flow {
            Ok(flow) => exits(flow),
            Err(error) if error.is_interrupt() => return Err(error),
            Err(error) => self.warn_of_path(error).map(|()| Flow::NOWHERE)?,
        };
        Changes::default().merge(&path.changes, how);
        frame.slots = frame.slots.merged(&path.slots, how);
        self.charge(how.weight.get());
        Ok(left)
    }

    /// Runs a loop's `else` block on the paths that did not leave it.
    fn after_loop(&self, flow: Flow, otherwise: &'static [Stmt], frame: &mut Frame) -> Result<Flow> {
        let left =
            flow.without(Flow::NEXT.or(Flow::BREAK)).or(if flow.has(Flow::BREAK) { Flow::NEXT } else { Flow::NOWHERE });
        match flow {
            Flow::NEXT => self.exec_block(otherwise, frame),
            _ if !flow.has(Flow::NEXT) => Ok(left),
            _ if otherwise.is_empty() => Ok(left.or(Flow::NEXT)),
            _ => self.either(frame, |frame, ended| if ended { self.exec_block(otherwise, frame) } else { Ok(left) }),
        }
    }
}
