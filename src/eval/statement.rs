//! Running statements.

use super::generator::Point;
use super::sides::Fork;
use super::uncertain::ends_a_path;
use super::{Frame, Interp, OnError, unsupported};
use crate::code::{Code, Family};
use crate::error::{Error, Result, Role, error};
use crate::object::{Arg, is_catchable, is_raised};
use crate::shape::{axes_made, set_here};
use crate::stack::{has_room, roomy};
use crate::syntax::{Symbol, ast::*};
use crate::value::{Truth, Value};

/// The ways in which a statement may end. There are several only after a condition that is not known.
/// It is as wide as an error, so that either is returned in registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Flow(usize);

impl Flow {
    pub const NOWHERE: Self = Self(0);
    pub const NEXT: Self = Self(1);
    pub const BREAK: Self = Self(2);
    pub const CONTINUE: Self = Self(4);
    pub const RETURN: Self = Self(8);
    /// A generator has stopped. That is never in doubt, so it comes alone.
    pub const YIELD: Self = Self(16);
    /// An `if` whose condition is open returns early, so the rest of its block is its other side. Only that block sees this.
    const FORK: Self = Self(32);

    pub fn has(self, any: Self) -> bool {
        self.0 & any.0 != 0
    }

    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl Interp {
    pub fn exec_block(&self, block: &'static [Stmt], frame: &mut Frame) -> Result<Flow> {
        if !has_room() {
            return roomy(|| self.exec_block(block, frame));
        }
        for (at, statement) in block.iter().enumerate() {
            match self.exec(statement, frame)? {
                Flow::NEXT => {}
                Flow::FORK => return self.fork_with_rest(&block[at..], frame),
                flow => return self.after_statement(flow, &block[at..], frame),
            }
        }
        Ok(Flow::NEXT)
    }

    #[cold]
    fn fork_with_rest(&self, block: &'static [Stmt], frame: &mut Frame) -> Result<Flow> {
        let (Some(truth), StmtKind::If { condition, then, .. }) = (frame.open_condition.take(), &block[0].kind) else {
            return self.exec_block(&block[1..], frame);
        };
        let side = |frame: &mut Frame, holds| self.exec_block(if holds { then } else { &block[1..] }, frame);
        let span = block[0].span.to(block[block.len() - 1].whole_span());
        self.follow_fork(truth, Fork { condition, span, has_rest: true, side: &side }, frame)
    }

    /// Goes on with a block whose first statement has ended so.
    #[inline]
    pub(super) fn after_statement(&self, flow: Flow, block: &'static [Stmt], frame: &mut Frame) -> Result<Flow> {
        if flow == Flow::RETURN || frame.stops(&Ok(flow), || Point::Block(block)) {
            Ok(flow)
        } else {
            self.continue_with(flow, &block[1..], frame)
        }
    }

    /// Runs `rest` on those paths of `flow` that have not left.
    pub(super) fn continue_with(&self, flow: Flow, rest: &'static [Stmt], frame: &mut Frame) -> Result<Flow> {
        match flow {
            Flow::NEXT => self.exec_block(rest, frame),
            _ if !flow.has(Flow::NEXT) || rest.is_empty() => Ok(flow),
            _ => self.either(
                frame,
                |frame, stays| if stays { self.exec_block(rest, frame) } else { Ok(flow.without(Flow::NEXT)) },
            ),
        }
    }

    #[inline(always)]
    fn exec(&self, statement: &'static Stmt, frame: &mut Frame) -> Result<Flow> {
        let flow = match self.tick() {
            Ok(()) if !self.is_watched(statement) && self.quick_statement(statement, frame).is_some() => {
                return if self.has_watched_objects.get() {
                    self.finish_after(statement).map(|()| Flow::NEXT)
                } else {
                    Ok(Flow::NEXT)
                };
            }
            Ok(()) => self.exec_watched(statement, frame),
            Err(error) => Err(error),
        };
        flow.or_else(|error| self.recover(error, statement, frame))
    }

    /// The statements that inner loops are made of stand apart from the rest, so that they pay for none of it.
    fn exec_watched(&self, statement: &'static Stmt, frame: &mut Frame) -> Result<Flow> {
        if self.inspects.get() {
            self.recall(statement.span, None, frame)?;
        }
        let mut run = || match &statement.kind {
            StmtKind::Expression { value, .. } if self.inspects.get() && !matches!(value.kind, ExprKind::Yield(_)) => {
                self.eval(value, frame).map(|_| Flow::NEXT)
            }
            StmtKind::If { condition, then, otherwise } if let Some(holds) = self.quick(frame).truth(condition) => {
                self.exec_branch(condition, holds, [then, otherwise], frame)
            }
            StmtKind::Return(node) => self.exec_return(*node, frame),
            StmtKind::Expression { value: site @ Expr { kind: ExprKind::Yield(_), .. }, .. } => {
                Ok(self.exec_yield(site, frame)?.map_or(Flow::YIELD, |_| Flow::NEXT))
            }
            StmtKind::Expression { value: site @ Expr { kind: ExprKind::Call(callee, arguments), .. }, .. } => {
                self.eval_call(site, callee, arguments, frame, &mut Value::Unbound).map(|()| Flow::NEXT)
            }
            StmtKind::Expression { value, .. } => {
                self.eval_into(value, frame, &mut Value::Unbound).map(|()| Flow::NEXT)
            }
            StmtKind::Assign { targets, value, site } => {
                self.exec_assign(targets, value, site, frame).map(|()| Flow::NEXT)
            }
            StmtKind::Augmented { operation } => self.exec_augmented(operation, frame).map(|()| Flow::NEXT),
            _ => self.exec_kind(statement, frame),
        };
        // The library's statements are part of the program's statement that called it.
        let outer = self.statement_start.get();
        if !statement.span.source.is_library {
            self.statement_start.set(axes_made());
        }
        let flow = run();
        self.statement_start.set(outer);
        if !self.pending.borrow().is_empty() && !statement.span.source.is_library {
            self.flush_lints()?;
        }
        if self.absences.latest.get().is_some() && !statement.span.source.is_library {
            self.note_absent_targets(statement, frame);
        }
        if self.has_watched_objects.get() && flow.is_ok() {
            self.finish_after(statement)?;
        }
        if self.is_watched(statement) && flow.is_ok() {
            self.after_watched(statement, frame)?;
        }
        flow
    }

    #[inline(always)]
    fn exec_branch(
        &self,
        condition: Node,
        holds: bool,
        blocks: [&'static [Stmt]; 2],
        frame: &mut Frame,
    ) -> Result<Flow> {
        let (taken, other) = (blocks[usize::from(!holds)], blocks[usize::from(holds)]);
        if self.absences.latest.get().is_some() {
            self.note_unset_names(condition, other, frame);
        }
        self.exec_block(if self.passes_over(condition, taken, frame) { other } else { taken }, frame)
    }

    #[cold]
    fn finish_after(&self, statement: &Stmt) -> Result<()> {
        if statement.span.source.is_library { Ok(()) } else { self.finish_abandoned() }
    }

    #[inline]
    fn exec_return(&self, node: Option<Node>, frame: &mut Frame) -> Result<Flow> {
        let mut value = Value::None;
        if let Some(node) = node {
            self.eval_into(node, frame, &mut value)?;
        }
        let running = self.calls.borrow().last().map(|call| call.def);
        if let Some(def) = running.filter(|def| def.returns.is_some() && !def.is_generator) {
            value = self.check_result(def, node, value, frame)?;
        }
        frame.returned().take_from(&mut value);
        Ok(Flow::RETURN)
    }

    #[cold]
    pub(super) fn recover(&self, error: Error, statement: &'static Stmt, frame: &mut Frame) -> Result<Flow> {
        if error.code == Code::Suspended {
            return Ok(Flow::YIELD);
        }
        let error = self.place(self.unless_absence(error, statement.span, Some(frame)), statement.span);
        let is_package = statement.span.source.is_package;
        let error = if is_package { self.unless_skipped(error, statement, frame) } else { error };
        let is_fatal = error.is_interrupt() || (error.family() == Family::Limit && !self.calls.borrow().is_empty());
        let result = match error.is_unknowable() {
            // Whoever uses it later is told that it is missing.
            true if is_package && frame.is_top_level => self.foreign(&format!(
                "{}:{}",
                crate::syntax::short_name(&statement.span.source.name),
                statement.span.line()
            )),
            true => Value::UNKNOWN,
            false => Value::FAILED,
        };
        match self.on_error.get() {
            _ if error.is_unknowable() => {}
            _ if is_fatal || error.code == Code::ValueExit || statement.span.source.is_library => return Err(error),
            _ if (is_raised(&error) && self.guarded.get()) || (is_catchable(&error) && self.is_catching.get()) => {
                return Err(error);
            }
            OnError::Stop | OnError::Ignore => return Err(error),
            _ if self.is_tentative.get() => {
                self.failures.update(|count| count + u64::from(error.family() == Family::Shape))
            }
            OnError::Report => self.report(&error)?,
            OnError::Warn | OnError::Suppose => self.warn_of_path(error.clone())?,
            OnError::Defer if ends_a_path(&error) => return Err(error),
            OnError::Defer => self.deferred.borrow_mut().push(error.clone()),
        }
        statement.each_target(&mut |variable| frame.set(variable, result.clone()));
        if let (true, StmtKind::Assign { value, .. }) = (self.inspects.get(), &statement.kind) {
            self.recall(statement.span, Some(value), frame)?;
        }
        if let StmtKind::For { target, body, .. } = &statement.kind {
            let mut fill = |variable| {
                if !frame.get(variable).is_bound() {
                    frame.set(variable, result.clone());
                }
            };
            target.each_target(&mut fill);
            body.iter().for_each(|statement| statement.each_target(&mut fill));
        }
        if let StmtKind::Assign { targets, .. } = &statement.kind {
            for target in targets.iter().flat_map(|target| target.items().unwrap_or(std::slice::from_ref(target))) {
                if let ExprKind::Attribute(Expr { kind: ExprKind::Variable(owner), .. }, name, _) = target.kind {
                    // This must not fail too, so no `__setattr__` runs.
                    frame
                        .get(owner)
                        .namespace()
                        .into_iter()
                        .for_each(|dict| dict.write().set_variable(name, result.clone()));
                }
            }
        }
        if let StmtKind::Expression {
            value: site @ Expr { kind: ExprKind::Yield(_) | ExprKind::YieldFrom(_), .. }, ..
        } = statement.kind
            && !is_raised(&error)
        {
            // Its item is as unknown as a variable would be.
            return Ok(self.hand_over(site, result, frame)?.map_or(Flow::YIELD, |_| Flow::NEXT));
        }
        // What a package's block would have assigned is not known, so its function ends here.
        let is_block = matches!(
            statement.kind,
            StmtKind::Try(_) | StmtKind::With(..) | StmtKind::If { .. } | StmtKind::For { .. }
        );
        let has_left = is_package && (is_block || matches!(statement.kind, StmtKind::Raise(..)));
        if !is_raised(&error) && !has_left && !matches!(statement.kind, StmtKind::Return(_)) {
            return Ok(Flow::NEXT);
        }
        *frame.returned() = result;
        Ok(Flow::RETURN)
    }

    #[inline(never)]
    fn exec_kind(&self, statement: &'static Stmt, frame: &mut Frame) -> Result<Flow> {
        match &statement.kind {
            // `exec_watched` has run these.
            StmtKind::Expression { .. }
            | StmtKind::Assign { .. }
            | StmtKind::Augmented { .. }
            | StmtKind::Return(_) => {}
            StmtKind::Annotated { target, annotation, value } => {
                let result = match value {
                    Some(value) => self.check_assigned(annotation, self.operand(value, frame)?, frame)?,
                    None => self.tensor_of(annotation, frame)?,
                };
                self.assign(target, &Arg::new(result, *value), target, frame)?;
            }
            StmtKind::Commented(..) if self.mode != super::Mode::Check => {}
            StmtKind::Commented(comment, types) => self.exec_type_comment(*comment, types, frame)?,
            StmtKind::Dim(dims) => {
                dims.iter().try_for_each(|(variable, size)| self.declare_dim(variable, *size, frame))?
            }
            StmtKind::Def { target, function, decorators } => {
                self.define(target, decorators, frame, |frame| self.make_function(function, frame))?
            }
            StmtKind::Class { target, class, decorators } => self.define(target, decorators, frame, |frame| {
                self.exec_class(Symbol::new(target.span.text()), class, frame)
            })?,
            StmtKind::Try(statement) => return self.exec_try(statement, frame),
            StmtKind::With(items, body) => return roomy(|| self.exec_with(items, body, frame)),
            StmtKind::If { condition, then, otherwise } => {
                let truth = self.test(condition, frame)?;
                if let Truth::Known(holds) = truth {
                    return self.exec_branch(condition, holds, [then, otherwise], frame);
                }
                let side = |frame: &mut Frame, holds| self.exec_block(if holds { then } else { otherwise }, frame);
                let leaves = then.last().is_some_and(|last| matches!(last.kind, StmtKind::Return(_)));
                if leaves && otherwise.is_empty() && frame.generator.is_none() && !statement.span.source.is_own() {
                    frame.open_condition = Some(truth);
                    return Ok(Flow::FORK);
                }
                let fork = Fork { condition, span: statement.whole_span(), has_rest: false, side: &side };
                return self.follow_fork(truth, fork, frame);
            }
            StmtKind::While { .. } => return self.run_while(statement, Flow::NEXT, frame),
            StmtKind::For { items, body, .. } => {
                let cursor = self.cursor_of(items, frame)?;
                return self.run_for(statement, cursor, self.pace_of(items, body), Flow::NEXT, frame);
            }
            StmtKind::Match(subject, cases) => {
                return self.exec_match(subject, &self.eval(subject, frame)?, cases, frame);
            }
            StmtKind::Assert(condition, message) => self.exec_assert(condition, *message, frame)?,
            StmtKind::Raise(..) if self.is_last_resort(statement, frame) => {
                *frame.returned() = Value::UNKNOWN;
                return Ok(Flow::RETURN);
            }
            StmtKind::Raise(exception, cause) => return Err(self.exec_raise(*exception, *cause, frame)?),
            StmtKind::Delete(target) => self.delete(target, frame)?,
            StmtKind::Import(imports) => imports.iter().try_for_each(|import| self.exec_import(import, frame))?,
            StmtKind::ImportAll(module) => self.import_all(*module, frame)?,
            StmtKind::Break => return Ok(Flow::BREAK),
            StmtKind::Continue => return Ok(Flow::CONTINUE),

            StmtKind::Pass => {}
            StmtKind::Skipped(skipped) => {
                skipped.variables.iter().for_each(|variable| frame.set(variable, Value::UNKNOWN));
                skipped.attributes.iter().for_each(|name| self.note_absent_name(*name));
                if skipped.opener.is_some() {
                    frame.globals.imported.write().starred = skipped.opener;
                }
                if skipped.returns {
                    *frame.returned() = Value::UNKNOWN;
                    return Ok(Flow::RETURN);
                }
            }
            StmtKind::Unsupported(feature) => return Err(unsupported(feature)),
        }
        Ok(Flow::NEXT)
    }

    /// Binds a function or class, as its decorators change it. One that is not known may supply arguments or members.
    fn define(
        &self,
        target: &Variable,
        decorators: &[Node],
        frame: &mut Frame,
        make: impl FnOnce(&mut Frame) -> Result<Value>,
    ) -> Result<()> {
        let decorators =
            decorators.iter().map(|node| Ok((*node, self.eval(node, frame)?))).collect::<Result<Vec<_>>>()?;
        let mut value = make(frame)?;
        for (node, decorator) in decorators.iter().rev() {
            match &value {
                _ if !decorator.is_opaque() => value = self.apply(node, &[], || self.invoke(decorator, [value]))?,
                _ if self.mode != super::Mode::Check => {}
                Value::Function(function) => function.is_wrapped.set(true),
                Value::Type(class) if class.native.is_none() => self.dict_of(class).write().open = true,
                _ => {}
            }
        }
        frame.set(target, value);
        Ok(())
    }

    /// Gives the targets of the assignment before it their types.
    fn exec_type_comment(
        &self,
        comment: crate::syntax::Span,
        types: &[(Node, Annotation)],
        frame: &mut Frame,
    ) -> Result<()> {
        if types.is_empty() {
            let error = error!(Code::SyntaxUnexpected, "this comment gives no type for each target of the assignment");
            let help = "write it as in `x = …  # tsr: f32[n, 13]` or `x, y = …  # tsr: f32[n, 13], i64[n]`; \
                if only some are tensors, give the type on a later line";
            return Err(self.place(error.help(help), comment));
        }
        for (target, annotation) in types {
            let typed = self.check_assigned(annotation, self.operand(target, frame)?, frame)?;
            self.assign(target, &Arg::new(typed, None), target, frame)?;
        }
        Ok(())
    }

    fn exec_assert(&self, condition: Node, message: Option<Node>, frame: &mut Frame) -> Result<()> {
        let truth = self.test(condition, frame)?;
        set_here(condition);
        let mut error = match truth {
            Truth::Known(true) | Truth::Unknown => return Ok(()),
            Truth::Known(false) => error!(Code::ValueAssert, "this assertion does not hold"),
            Truth::Claimed(claim) => match claim.assume() {
                Ok(()) => return Ok(()),
                Err(why) => error!(Code::ShapeAssert, "this assertion cannot hold").because(why),
            },
        };
        if let ExprKind::Compare(left, rest) = &condition.kind {
            for side in rest
                .iter()
                .map(|(_, side)| side)
                .chain([left])
                .filter(|side| !matches!(side.kind, ExprKind::Int(_) | ExprKind::None))
            {
                if let Some(text) = self
                    .glance(frame, |frame| self.outline(&self.eval(side, frame)?))
                    .filter(|text| text != side.span.text())
                {
                    error = error.label(side.span, Role::Operand, crate::error::abridged(&text, 60));
                }
            }
        }
        if let Some(message) = message {
            let message = self.eval(message, frame)?;
            error.message = format!("{}: {}", error.message, self.shown(&message)?);
            error = error.with_argument(message);
        }
        Err(self.place(error, condition.span))
    }
}
