//! Running statements.

use super::arithmetic::{binary, method_name, on_plain_numbers};
use super::class::Attributes;
use super::exception::{EXIT, is_catchable, is_raised};
use super::frame::Frame;
use super::stack::has_room;
use super::subscript::{delete_item, set_item};
use super::{Arg, Interp, OnError, quick, roomy, unsupported};
use crate::error::{Error, Result, Role, count, error, fail};
use crate::ops::broadcast::store_result;
use crate::shape::{axes_made, require, set_here};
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

/// The sides of `a, b = c, d`, which needs no tuple.
fn paired(targets: &[Node], value: Node) -> Option<(&'static [Node; 2], &'static [Node; 2])> {
    let pair = |side: Node| {
        side.items()?.as_array().filter(|pair| !pair.iter().any(|item| matches!(item.kind, ExprKind::Starred(_))))
    };
    if let [target] = targets { pair(target).zip(pair(value)) } else { None }
}

impl Interp {
    pub(super) fn exec_block(&self, block: &'static [Stmt], frame: &mut Frame) -> Result<Flow> {
        if !has_room() {
            return roomy(|| self.exec_block(block, frame));
        }
        for (at, statement) in block.iter().enumerate() {
            match self.exec(statement, frame)? {
                Flow::NEXT => {}
                flow if !flow.has(Flow::NEXT) => return Ok(flow),
                flow => return self.continue_with(flow, &block[at + 1..], frame),
            }
        }
        Ok(Flow::NEXT)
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

    #[inline]
    pub(super) fn exec(&self, statement: &'static Stmt, frame: &mut Frame) -> Result<Flow> {
        let flow = match self.tick() {
            Ok(()) if !self.traces && quick::assignment(statement, frame).is_some() => return Ok(Flow::NEXT),
            Ok(()) => self.exec_watched(statement, frame),
            Err(error) => Err(error),
        };
        flow.or_else(|error| self.recover(error, statement, frame))
    }

    /// The statements that inner loops are made of stand apart from the rest, so that they pay for none of it.
    fn exec_watched(&self, statement: &'static Stmt, frame: &mut Frame) -> Result<Flow> {
        let mut run = || match &statement.kind {
            StmtKind::If { condition, then, otherwise } if let Some(holds) = quick::truth(condition, frame) => {
                self.exec_block(if holds { then } else { otherwise }, frame)
            }
            StmtKind::Return(node) => self.exec_return(*node, frame),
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
        if self.traces && flow.is_ok() {
            self.announce(statement, frame)?;
        }
        flow
    }

    #[inline]
    fn exec_return(&self, node: Option<Node>, frame: &mut Frame) -> Result<Flow> {
        let mut value = node.map_or(Ok(Value::None), |node| self.eval(node, frame))?;
        let running = self.calls.borrow().last().map(|call| call.def);
        if let Some(def) = running.filter(|def| def.returns.is_some()) {
            value = self.check_result(def, node, value, frame)?;
        }
        frame.returned().replace(value);
        Ok(Flow::RETURN)
    }

    #[cold]
    fn recover(&self, error: Error, statement: &'static Stmt, frame: &mut Frame) -> Result<Flow> {
        let error = self.place(error, statement.span);
        let is_fatal = error.is_interrupt() || (error.family() == "limit" && !self.calls.borrow().is_empty());
        let result = if error.is_unknowable() { Value::UNKNOWN } else { Value::FAILED };
        match self.on_error.get() {
            _ if error.is_unknowable() => {}
            _ if is_fatal || error.code == EXIT || statement.span.source.is_library => return Err(error),
            _ if (is_raised(&error) && self.guarded.get()) || (is_catchable(&error) && self.is_catching.get()) => {
                return Err(error);
            }
            OnError::Stop => return Err(error),
            OnError::Report => self.report(&error)?,
            OnError::Warn => self.warn_of_path(error.clone())?,
        }
        statement.each_target(&mut |variable| frame.set(variable, result.clone()));
        if let StmtKind::Assign { targets, .. } = &statement.kind {
            for target in targets.iter().flat_map(|target| target.items().unwrap_or(std::slice::from_ref(target))) {
                if let ExprKind::Attribute(Expr { kind: ExprKind::Variable(owner), .. }, name, _) = target.kind {
                    super::attributes_of(&frame.get(owner))
                        .map_or(Ok(()), |attributes| attributes.set(name, result.clone()))?;
                }
            }
        }
        if !is_raised(&error) && !matches!(statement.kind, StmtKind::Return(_)) {
            return Ok(Flow::NEXT);
        }
        *frame.returned() = result;
        Ok(Flow::RETURN)
    }

    #[inline(never)]
    fn exec_kind(&self, statement: &'static Stmt, frame: &mut Frame) -> Result<Flow> {
        match &statement.kind {
            StmtKind::Expression { value, .. } => drop(self.eval(value, frame)?),
            StmtKind::Assign { targets, value, site } if let Some((targets, values)) = paired(targets, value) => {
                let values = [self.operand(values[0], frame)?, self.operand(values[1], frame)?];
                targets.iter().zip(&values).try_for_each(|(target, value)| self.assign(target, value, site, frame))?;
            }
            StmtKind::Assign { targets, value, site } => {
                let value = self.operand(value, frame)?;
                targets.iter().try_for_each(|target| self.assign(target, &value, site, frame))?;
            }
            StmtKind::Augmented { operation } => self.exec_augmented(operation, frame)?,
            StmtKind::Annotated { target, annotation, value } => {
                let result = match value {
                    Some(value) => self.check_assigned(annotation, self.operand(value, frame)?, frame)?,
                    None => self.tensor_of(annotation, frame)?,
                };
                self.assign(target, &Arg::new(result, *value), target, frame)?;
            }
            StmtKind::Dim(dims) => {
                dims.iter().try_for_each(|(variable, size)| self.declare_dim(variable, *size, frame))?
            }
            StmtKind::Def { target, function, decorators } => {
                self.define(target, decorators, frame, |frame| self.make_function(function, frame))?
            }
            StmtKind::Class { target, class, decorators } => {
                self.define(target, decorators, frame, |frame| self.exec_class(target.symbol, class, frame))?
            }
            StmtKind::Try(statement) => return self.exec_try(statement, frame),
            StmtKind::With(items, body) => return roomy(|| self.exec_with(items, body, frame)),
            StmtKind::If { condition, then, otherwise } => {
                let truth = self.test(condition, frame)?;
                return self.branch(truth, condition, frame, |frame, holds| {
                    self.exec_block(if holds { then } else { otherwise }, frame)
                });
            }
            StmtKind::While { condition, body, otherwise } => {
                let flow = self.exec_while(condition, body, frame)?;
                return self.after_loop(flow, otherwise, frame);
            }
            StmtKind::For { target, items, body, otherwise } => {
                let flow = self.for_each(target, items, frame, &|frame| self.exec_block(body, frame))?;
                return self.after_loop(flow, otherwise, frame);
            }
            StmtKind::Assert(condition, message) => self.exec_assert(condition, *message, frame)?,
            StmtKind::Raise(Some(exception)) => return Err(self.raised(self.eval(exception, frame)?)?),
            StmtKind::Raise(None) => {
                let handled = self.handled.take();
                self.handled.set(handled.clone());
                return Err(handled.unwrap_or_else(|| error!("value::raised", "there is no exception to raise again")));
            }
            StmtKind::Delete(target) => self.delete(target, frame)?,
            StmtKind::Import(imports) => imports.iter().try_for_each(|import| self.exec_import(import, frame))?,
            StmtKind::ImportAll(module) => self.import_all(*module, frame)?,
            StmtKind::Break => return Ok(Flow::BREAK),
            StmtKind::Continue => return Ok(Flow::CONTINUE),
            StmtKind::Return(node) => return self.exec_return(*node, frame),
            StmtKind::Pass => {}
            StmtKind::Unsupported(feature) => return Err(unsupported(feature)),
        }
        Ok(Flow::NEXT)
    }

    /// Binds a function or class, as its decorators change it. One that is not known changes nothing.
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
        for (node, decorator) in decorators.iter().rev().filter(|each| !each.1.is_opaque()) {
            value = self.apply(node, &[], || self.invoke(decorator, [value]))?;
        }
        frame.set(target, value);
        Ok(())
    }

    fn exec_class(&self, name: Symbol, def: &'static ClassDef, frame: &mut Frame) -> Result<Value> {
        let (mut bases, mut keywords) = (Vec::new(), Vec::new());
        for Argument { kind, value } in &def.arguments {
            match (kind, self.eval(value, frame)?) {
                // `ABCMeta` is `ABC`, and no other metaclass has any effect.
                (ArgumentKind::Keyword(name, _), base) if name.text() == "metaclass" => {
                    bases.extend(value.span.text().ends_with("ABCMeta").then_some(base))
                }
                (ArgumentKind::Keyword(name, _), given) => {
                    keywords.push(Arg { name: Some(*name), ..Arg::new(given, *value) })
                }
                (_, base) => bases.push(base),
            }
        }
        let mut inside = Frame::sharing(def.frame, frame.module.clone(), &frame.captures(def.frame), Vec::new());
        let itself = inside.share(0);
        self.exec_block(&def.body, &mut inside)?;
        let attributes = Attributes::default();
        attributes.set(
            Symbol::new("__annotations__"),
            Value::record(def.fields.iter().map(|field| (field.text(), Value::None))),
        )?;
        for &slot in
            def.frame.get().iter().flat_map(|layout| &layout.members).filter(|slot| inside.slots[**slot].is_bound())
        {
            attributes.set(inside.names[slot], inside.slots[slot].clone())?;
        }
        let class = self.make_class(name, &bases, attributes)?;
        if let Value::Cell(cell) = itself {
            *cell.write() = class.clone();
        }
        let ancestors = class.downcast::<super::Class>().into_iter().flat_map(|class| &class.ancestors);
        if let Some(hook) = ancestors.into_iter().find_map(|base| base.attributes.get(Symbol::new("__init_subclass__")))
        {
            self.call(&hook, &[vec![Arg::new(class.clone(), None)], keywords].concat())?;
        }
        Ok(class)
    }

    fn exec_assert(&self, condition: Node, message: Option<Node>, frame: &mut Frame) -> Result<()> {
        let truth = self.test(condition, frame)?;
        set_here(condition);
        let mut error = match truth {
            Truth::Known(true) | Truth::Unknown => return Ok(()),
            Truth::Known(false) => error!("value::assert", "this assertion does not hold"),
            Truth::Claimed(claim) => match claim.assume() {
                Ok(()) => return Ok(()),
                Err(why) => error!("shape::assert", "this assertion cannot hold").because(why),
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
                    .glance(frame, |frame| self.eval(side, frame)?.outline())
                    .filter(|text| text != side.span.text())
                {
                    error = error.label(side.span, Role::Operand, crate::error::abridged(&text, 60));
                }
            }
        }
        if let Some(message) = message {
            let message = self.eval(message, frame)?;
            error.message = format!("{}: {}", error.message, message.text()?);
            error = error.with_argument(message);
        }
        Err(self.place(error, condition.span))
    }

    pub(super) fn assign(&self, target: Node, value: &Arg, site: Node, frame: &mut Frame) -> Result<()> {
        match &target.kind {
            ExprKind::Variable(variable) => frame.set(variable, value.value.clone()),
            ExprKind::Index(owner, key) => {
                let args = [self.operand(owner, frame)?, self.operand(key, frame)?, value.clone()];
                self.store(target, site, &args)?;
                self.lint_store(target, &args, &value.value);
            }
            ExprKind::Attribute(owner, name, _) => {
                let owner = self.eval(owner, frame)?;
                self.apply(target, &[], || self.set_attribute(&owner, *name, value.value.clone()).map(Value::from))?;
            }
            _ => {
                let targets = target.items().unwrap_or_default();
                set_here(site);
                let items = self.unpack(targets, &value.value).map_err(|error| {
                    let caption =
                        value.value.outline().map(|text| crate::error::abridged(&text, 60)).unwrap_or_default();
                    self.place(
                        value
                            .node
                            .into_iter()
                            .fold(error, |error, node| error.label(node.span, Role::Operand, &caption)),
                        target.span,
                    )
                })?;
                for (target, item) in targets.iter().zip(items) {
                    let target = if let ExprKind::Starred(inner) = target.kind { inner } else { target };
                    self.assign(target, &Arg::new(item, None), site, frame)?;
                }
            }
        }
        Ok(())
    }

    /// `owner[key] = value`, for these three operands.
    fn store(&self, target: Node, site: Node, args: &[Arg; 3]) -> Result<()> {
        let stored = || set_item(self, &args[0].value, &args[1].value, &args[2].value).map(Value::from);
        let labelled =
            |error: Error| match error.operands.iter().find(|operand| operand.caption.as_deref() == Some("target")) {
                Some(place) => {
                    let shape = format!("this part has shape [{}]", crate::error::joined(&place.axes));
                    error.label(target.span, Role::Note, shape)
                }
                None => error,
            };
        self.apply(site, args, || stored().map_err(labelled)).map(drop)
    }

    /// One value for each target.
    fn unpack(&self, targets: &[Node], value: &Value) -> Result<Vec<Value>> {
        let star = targets.iter().position(|target| matches!(target.kind, ExprKind::Starred(_)));
        let wanted = targets.len() - usize::from(star.is_some());
        let mut list = self.collect_up_to(value, if star.is_some() { usize::MAX } else { wanted + 1 })?;
        let fits = if star.is_some() { list.len().at_least(wanted) } else { list.len().equals(wanted) };
        require(fits).map_err(|why| {
            let (has, code) =
                (value.length().map_or("more".into(), |length| length.text().unwrap_or_default()), value.is_shape());
            let has = if list.len().known().is_some_and(|length| length < wanted as i64) {
                list.len().to_string()
            } else {
                has
            };
            let code = if code { "shape::unpack" } else { "value::unpack" };
            error!(code, "cannot unpack: there are {} on the left, but {has} on the right", count(wanted, "name"))
                .because(why)
        })?;
        let mut items = std::mem::take(&mut list.items);
        if let Some(length) = &list.length {
            let rest = Value::repeated(length - wanted, items[0].clone());
            return Ok((0..targets.len())
                .map(|at| if star == Some(at) { rest.clone() } else { items[0].clone() })
                .collect());
        }
        if let Some(star) = star {
            let rest = Value::list(items.drain(star..star + items.len() - wanted));
            items.insert(star, rest);
        }
        Ok(items)
    }

    fn exec_augmented(&self, site: Node, frame: &mut Frame) -> Result<()> {
        let ExprKind::Binary(operator, target, value) = site.kind else { return Ok(()) };
        let updated = |old, frame: &mut Frame| -> Result<_> {
            let args = [Arg::new(old, target), self.operand(value, frame)?];
            let new = on_plain_numbers(operator, &args[0].value, &args[1].value)
                .map_or_else(|| self.apply(site, &args, || self.in_place(operator, site, &args)), Ok)?;
            let [_, operand] = args;
            Ok((Arg::new(new, value), operand.value))
        };
        match target.kind {
            ExprKind::Index(owner, key) => {
                let place = [self.operand(owner, frame)?, self.operand(key, frame)?];
                let old = self.apply(target, &place, || self.subscript(&place[0].value, &place[1].value))?;
                let ((new, operand), [owner, key]) = (updated(old, frame)?, place);
                let place = [owner, key, new];
                self.store(target, site, &place).map(|()| self.lint_store(target, &place, &operand))
            }
            ExprKind::Attribute(owner, name, _) => {
                let owner = [self.operand(owner, frame)?];
                let (new, _) = updated(self.apply(target, &owner, || self.attribute(&owner[0], name))?, frame)?;
                self.apply(target, &[], || self.set_attribute(&owner[0].value, name, new.value).map(Value::from))
                    .map(drop)
            }
            _ => self.assign(target, &updated(self.eval(target, frame)?, frame)?.0, site, frame),
        }
    }

    fn in_place(&self, operator: BinaryOp, site: Node, args: &[Arg; 2]) -> Result<Value> {
        let (target, operand) = (&args[0].value, &args[1].value);
        if let Value::Object(_) = target
            && let Some(result) =
                target.special(&format!("__i{}__", method_name(operator)), std::slice::from_ref(operand))
        {
            return result;
        }
        match (target, operator) {
            (Value::Tensor(tensor), _) if !tensor.is_scalar() => {
                tensor.offer(matches!(operand, Value::Tensor(_) | Value::Int(..) | Value::Float(_)));
                let result = binary(operator, target, operand);
                tensor.offer(false);
                match result {
                    Err(error) if error.is_unknowable() => tensor.forget_data(),
                    result => {
                        let result = result?;
                        store_result(tensor, &result.to_tensor()?)?;
                        self.observe(site, args, None, &result)?;
                    }
                }
            }
            (Value::List(_), BinaryOp::Add) => self.extend(target, operand)?,
            (Value::List(own), BinaryOp::Mul) => match binary(operator, target, operand)? {
                Value::List(result) => *own.write() = result.read().clone(),
                other => return Ok(other),
            },
            (Value::Dict(_), BinaryOp::Or) => {
                self.entries(operand)?.iter().try_for_each(|(key, value)| set_item(self, target, key, value))?
            }
            _ => return binary(operator, target, operand),
        }
        Ok(target.clone())
    }

    fn delete(&self, target: Node, frame: &mut Frame) -> Result<()> {
        match &target.kind {
            ExprKind::Variable(variable) if frame.get(variable).is_bound() => frame.set(variable, Value::Unbound),
            ExprKind::Variable(variable) => fail!("name::undefined", "`{}` is not defined", variable.symbol),
            ExprKind::Index(owner, key) => {
                let args = [self.operand(owner, frame)?, self.operand(key, frame)?];
                self.apply(target, &args, || delete_item(&args[0].value, &args[1].value).map(Value::from))?;
            }
            ExprKind::Tuple(items) | ExprKind::List(items) => {
                items.iter().try_for_each(|item| self.delete(item, frame))?
            }
            ExprKind::Attribute(owner, name, _) => self.delete_attribute(&self.eval(owner, frame)?, *name)?,
            _ => fail!("type::attribute", "this cannot be deleted"),
        }
        Ok(())
    }
}
