//! Assigning to targets, updating them and deleting them.

use super::{Frame, Interp, observe::op_at};
use crate::code::Code;
use crate::error::{Error, Result, Role, count, error, fail};
use crate::lints::Reading;
use crate::object::{Arg, on_plain_numbers};
use crate::shape::{require, set_here};
use crate::syntax::ast::*;
use crate::value::Value;

/// The sides of `a, b = c, d`, which needs no tuple.
fn paired(targets: &[Node], value: Node) -> Option<(&'static [Node; 2], &'static [Node; 2])> {
    let pair = |side: Node| {
        side.items()?.as_array().filter(|pair| !pair.iter().any(|item| matches!(item.kind, ExprKind::Starred(_))))
    };
    if let [target] = targets { pair(target).zip(pair(value)) } else { None }
}

impl Interp {
    #[inline(never)]
    pub(super) fn exec_assign(&self, targets: &[Node], value: Node, site: Node, frame: &mut Frame) -> Result<()> {
        let mut values = [Arg::EMPTY; 2];
        if let Some((targets, sides)) = paired(targets, value) {
            self.eval_operand(sides[0], frame, &mut values[0])?;
            self.eval_operand(sides[1], frame, &mut values[1])?;
            return targets.iter().zip(&values).try_for_each(|(target, value)| self.assign(target, value, site, frame));
        }
        if let [target] = targets
            && target.items().is_some()
        {
            self.learn_rank(target, value, frame);
        }
        self.eval_operand(value, frame, &mut values[0])?;
        targets.iter().try_for_each(|target| self.assign(target, &values[0], site, frame))
    }

    #[inline(always)]
    pub(super) fn assign(&self, target: Node, value: &Arg, site: Node, frame: &mut Frame) -> Result<()> {
        if self.inspects.get() && target.last_name().is_some() {
            self.show(target.span, super::Sight::Bound, &value.value)?;
        }
        match &target.kind {
            ExprKind::Variable(variable) => frame.set_from(variable, &value.value),
            _ if self.quick(frame).store(target, &value.value).is_some() => {}
            _ => self.assign_parts(target, value, site, frame)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn assign_parts(&self, target: Node, value: &Arg, site: Node, frame: &mut Frame) -> Result<()> {
        match &target.kind {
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
                if let Value::Tuple(tuple) = &value.value
                    && tuple.items.len() == targets.len()
                    && targets.iter().all(|target| target.variable().is_some())
                {
                    tuple.require_every_item()?;
                    let variables = targets.iter().filter_map(|target| target.variable());
                    variables.zip(&tuple.items).for_each(|(variable, item)| frame.set_from(variable, item));
                    return Ok(());
                }
                set_here(site);
                let items = self.unpack(targets, &value.value).map_err(|error| {
                    let caption =
                        self.outline(&value.value).map(|text| crate::error::abridged(&text, 60)).unwrap_or_default();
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
        let stored = || self.set_item(&args[0].value, &args[1].value, &args[2].value).map(Value::from);
        let labelled =
            |error: Error| match error.operands.iter().find(|operand| operand.caption.as_deref() == Some("target")) {
                Some(place) => {
                    let shape = format!("this part has shape [{}]", crate::error::joined(&place.axes));
                    error.label(target.span, Role::Note, shape)
                }
                None => error,
            };
        self.apply(site, args, || stored().map_err(labelled))?;
        if self.machine.is_watching_for_nan.get() {
            self.note_store_for_nan(args);
        }
        Ok(())
    }

    /// One value for each target.
    fn unpack(&self, targets: &[Node], value: &Value) -> Result<Vec<Value>> {
        let star = targets.iter().position(|target| matches!(target.kind, ExprKind::Starred(_)));
        let wanted = targets.len() - usize::from(star.is_some());
        let mut list = self.collect_up_to(value, if star.is_some() { usize::MAX } else { wanted + 1 })?;
        let fits = if star.is_some() { list.len().at_least(wanted) } else { list.len().equals(wanted) };
        require(fits).map_err(|why| {
            let (has, code) =
                (self.length(value).and_then(|length| self.shown(&length)).unwrap_or("more".into()), value.is_shape());
            let has = if list.len().known().is_some_and(|length| length < wanted as i64) {
                list.len().to_string()
            } else {
                has
            };
            let code = if code { Code::ShapeUnpack } else { Code::ValueUnpack };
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

    #[inline(never)]
    pub(super) fn exec_augmented(&self, site: Node, frame: &mut Frame) -> Result<()> {
        let ExprKind::Binary(operator, target, value) = site.kind else { return Ok(()) };
        if let ExprKind::Variable(variable) = target.kind {
            let mut args = [Arg::EMPTY; 2];
            self.eval_operand(target, frame, &mut args[0])?;
            self.eval_operand(value, frame, &mut args[1])?;
            match on_plain_numbers(operator, &args[0].value, &args[1].value) {
                Some(number) => frame.set_plain(variable, number),
                None => frame.set(variable, self.update_at(site, operator, &args)?),
            }
            return Ok(());
        }
        self.update_part(site, operator, target, value, frame)
    }

    fn update_at(&self, site: Node, operator: BinaryOp, args: &[Arg; 2]) -> Result<Value> {
        let observe = |mut result: Value| self.observe_each(op_at(site), site, args, &Reading::default(), &mut result);
        self.apply(site, args, || self.in_place(operator, &args[0].value, &args[1].value, observe))
    }

    /// `+=` and its kind on an item or an attribute, whose owner is evaluated once.
    #[inline(never)]
    fn update_part(&self, site: Node, operator: BinaryOp, target: Node, value: Node, frame: &mut Frame) -> Result<()> {
        let updated = |old, frame: &mut Frame| -> Result<_> {
            let args = [Arg::new(old, target), self.operand(value, frame)?];
            let new = match on_plain_numbers(operator, &args[0].value, &args[1].value) {
                Some(number) => number.value(),
                None => self.update_at(site, operator, &args)?,
            };
            let [_, operand] = args;
            Ok((Arg::new(new, value), operand.value))
        };
        match target.kind {
            ExprKind::Index(owner, key) => {
                let place = [self.operand(owner, frame)?, self.operand(key, frame)?];
                let item = || self.get_item(&place[0].value, &place[1].value);
                let old = frame.keeping(target, |_| self.apply(target, &place, item))?;
                let ((new, operand), [owner, key]) = (updated(old, frame)?, place);
                let place = [owner, key, new];
                self.store(target, site, &place).map(|()| self.lint_store(target, &place, &operand))
            }
            ExprKind::Attribute(owner, name, _) => {
                let owner = [self.operand(owner, frame)?];
                let old = frame.keeping(target, |_| self.apply(target, &owner, || self.attribute(&owner[0], name)))?;
                let (new, _) = updated(old, frame)?;
                self.apply(target, &[], || self.set_attribute(&owner[0].value, name, new.value).map(Value::from))
                    .map(drop)
            }
            _ => fail!(Code::TypeAttribute, "this cannot be assigned to"),
        }
    }

    pub(super) fn delete(&self, target: Node, frame: &mut Frame) -> Result<()> {
        match &target.kind {
            ExprKind::Variable(variable) if frame.get(variable).is_bound() => frame.set(variable, Value::Unbound),
            ExprKind::Variable(variable) => fail!(Code::NameUndefined, "`{}` is not defined", variable.symbol),
            ExprKind::Index(owner, key) => {
                let args = [self.operand(owner, frame)?, self.operand(key, frame)?];
                self.apply(target, &args, || self.delete_item(&args[0].value, &args[1].value).map(Value::from))?;
            }
            ExprKind::Tuple(items) | ExprKind::List(items) => {
                items.iter().try_for_each(|item| self.delete(item, frame))?
            }
            ExprKind::Attribute(owner, name, _) => {
                self.set_attribute(&self.eval(owner, frame)?, *name, Value::Unbound)?
            }
            _ => fail!(Code::TypeAttribute, "this cannot be deleted"),
        }
        Ok(())
    }
}
