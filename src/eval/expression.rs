//! Evaluating expressions.

use super::arithmetic::{binary, on_plain_numbers, reusing, unary};
use super::compare::compare;
use super::frame::Frame;
use super::quick::Scope;
use super::stack::has_room;
use super::statement::Flow;
use super::{Arg, Interp, quick, roomy, unsupported};
use crate::error::{Error, Result, error};
use crate::journal::Shared;
use crate::syntax::ast::*;
use crate::value::{Cursor, Dict, List, Truth, Tuple, TupleKind, Unknown, Value, format_value};

/// An operand whose own parts are not known, such as `*unknown`, leaves the whole unknown.
pub(super) fn unknown_whole(error: Error) -> Result<Value> {
    if error.is_unknowable() { Ok(Value::UNKNOWN) } else { Err(error) }
}

impl Interp {
    pub(super) fn eval(&self, mut node: Node, frame: &mut Frame) -> Result<Value> {
        while let ExprKind::IfElse { condition, then, otherwise } = node.kind
            && let Some(holds) = quick::truth(condition, frame)
        {
            node = if holds { then } else { otherwise };
        }
        match &node.kind {
            ExprKind::Variable(variable) => match frame.peek(variable, |value| Some(value.is_bound())) {
                Some(true) => Ok(frame.get(variable)),
                _ => self.library_name(variable, frame),
            },
            ExprKind::Int(number) => Ok(Value::Int(*number, None)),
            ExprKind::Float(number) => Ok(Value::Float(*number)),
            _ if let Some(number) = quick::number(node, frame) => Ok(number.value()),
            _ if !has_room() => roomy(|| self.eval(node, frame)),
            ExprKind::Binary(operator, left, right) => self.eval_binary(node, *operator, left, right, frame),
            ExprKind::Call(callee, arguments) => self.eval_call(node, callee, arguments, frame),
            _ => self.eval_other(node, frame).or_else(unknown_whole),
        }
    }

    #[inline(never)]
    fn eval_binary(&self, site: Node, operator: BinaryOp, left: Node, right: Node, frame: &mut Frame) -> Result<Value> {
        let a = self.eval(left, frame);
        let b = if a.is_ok() { self.eval(right, frame) } else { return a };
        if let (Ok(first), Ok(second)) = (&a, &b)
            && let Some(result) = on_plain_numbers(operator, first, second)
        {
            std::mem::forget((a, b));
            return Ok(result);
        }
        let args = [Arg::new(a?, left), Arg::new(b?, right)];
        self.apply(site, &args, || reusing(&args, || binary(operator, &args[0].value, &args[1].value)))
    }

    #[inline(never)]
    fn eval_other(&self, node: Node, frame: &mut Frame) -> Result<Value> {
        match &node.kind {
            ExprKind::None => Ok(Value::None),
            ExprKind::Ellipsis => Ok(Value::Ellipsis),
            ExprKind::Bool(value) => Ok(Value::Bool(*value)),
            ExprKind::Str(text) => Ok(Value::Str(text.clone())),
            ExprKind::Unary(operator, operand) => {
                let args = [self.operand(operand, frame)?];
                self.apply(node, &args, || reusing(&args, || unary(*operator, &args[0].value)))
            }
            ExprKind::Attribute(owner, name, _) => {
                let args = [self.operand(owner, frame)?];
                self.apply(node, &args, || self.attribute(&args[0], *name))
            }
            ExprKind::Index(owner, key) => {
                let owner = self.operand(owner, frame)?;
                if let Some(dtype) = matches!(owner.value, Value::DType(..) | Value::Object(_))
                    .then(|| owner.value.to_dtype().ok())
                    .flatten()
                {
                    return self.eval_type(node, dtype, key, frame);
                }
                let args = [owner, self.operand(key, frame)?];
                self.apply(node, &args, || self.subscript(&args[0].value, &args[1].value))
            }
            ExprKind::Compare(first, rest) => self.eval_comparison(node, self.operand(first, frame)?, rest, frame),
            ExprKind::Not(operand) => Ok(self.test(operand, frame)?.negated().into()),
            ExprKind::And(left, right) => self.eval_logic(left, right, true, frame),
            ExprKind::Or(left, right) => self.eval_logic(left, right, false, frame),
            ExprKind::IfElse { condition, then, otherwise } => {
                let truth = self.test(condition, frame)?;
                self.branch(truth, condition, frame, |frame, holds| {
                    self.eval(if holds { then } else { otherwise }, frame)
                })
            }
            ExprKind::Tuple(items) => Ok(Value::Tuple(Tuple::new(TupleKind::Plain, self.eval_items(items, frame)?))),
            ExprKind::List(items) => {
                Ok(Value::List(Shared::new(List { items: self.eval_items(items, frame)?, length: None })))
            }
            ExprKind::Dict(entries) => self.eval_dict(entries, frame),
            ExprKind::Slice(bounds) => {
                let bounds = bounds.iter().map(|bound| bound.map_or(Ok(Value::None), |bound| self.eval(bound, frame)));
                Ok(Value::Slice(Tuple::new(TupleKind::Plain, bounds.collect::<Result<_>>()?)))
            }
            ExprKind::Format(pieces) => Ok(self.eval_format(pieces, frame)?.map_or(Unknown::Str.into(), Value::from)),
            ExprKind::Lambda(def) => self.make_function(def, frame),
            ExprKind::Comprehension(comprehension) => self.eval_comprehension(comprehension, frame),
            ExprKind::Walrus(variable, value) => {
                self.eval(value, frame).inspect(|value| frame.set(variable, value.clone()))
            }
            ExprKind::Set(items) => {
                let args = [self.operand(items, frame)?];
                self.apply(node, &args, || self.call(&self.prelude("set")?, &args))
            }
            ExprKind::Yield(item) => {
                let item = item.map_or(Ok(Value::None), |item| self.eval(item, frame))?;
                self.emit_item(&frame.yielded, item).map(Value::from)
            }
            ExprKind::YieldFrom(items) => {
                self.eval(items, frame).and_then(|items| self.extend(&frame.yielded, &items)).map(Value::from)
            }
            ExprKind::Unsupported(feature) => Err(self.place(unsupported(feature), node.span)),
            ExprKind::Named(..) => Err(self.place(
                error!("syntax::unexpected", "only a type, such as `f32[row=3]`, names its axes this way"),
                node.span,
            )),
            _ => Err(self
                .place(error!("syntax::unexpected", "`*` unpacks only inside a call, a list or a tuple"), node.span)),
        }
    }

    #[inline]
    pub(super) fn operand(&self, node: Node, frame: &mut Frame) -> Result<Arg> {
        Ok(Arg::new(self.eval(node, frame)?, node))
    }

    #[inline]
    pub(super) fn test(&self, node: Node, frame: &mut Frame) -> Result<Truth> {
        if let Some(known) = quick::truth(node, frame) {
            return Ok(Truth::Known(known));
        }
        match self.eval(node, frame)? {
            Value::Bool(known) => Ok(Truth::Known(known)),
            value => self.truth_of(node, &value),
        }
    }

    fn truth_of(&self, node: Node, value: &Value) -> Result<Truth> {
        crate::shape::set_here(node);
        value.truth().map_err(|error| self.locate(error, node, &[Arg::new(value.clone(), node)]))
    }

    fn library_name(&self, variable: &Variable, frame: &Frame) -> Result<Value> {
        let name = variable.symbol.text();
        // The body of a class reads the module's variable where its own is not assigned yet.
        if let Some(value) = frame.is_class.then(|| frame.module.get(variable.symbol)).filter(Value::is_bound) {
            return Ok(value);
        }
        let internal = || self.registry.member("internal", name).filter(|_| frame.module.is_library).cloned();
        let found = self.registry.bare(variable.symbol, frame.module.imports_numpy.get()).or_else(internal);
        let error = match (variable.slot.get().filter(|_| !frame.is_class), found) {
            (None, Some(value)) => return Ok(value),
            (None, None)
                if self.registry.home_of(name).is_some() && (frame.module.is_library || !name.starts_with('_')) =>
            {
                return self.prelude(name);
            }
            (None, None) if matches!(name, "locals" | "globals") => return self.scope_reader(name, frame),
            (None, None) if let Some(module) = frame.module.starred.get() => {
                let is_partial = self.registry.source(module).is_some();
                return Ok(self.foreign(&if is_partial { format!("{module}.{name}") } else { module.into() }));
            }
            (None, None) if name == "F" || self.registry.is_module(name) || self.registry.source(name).is_some() => {
                let module = if name == "F" { "torch.nn.functional as F" } else { name };
                error!("name::undefined", "`{name}` is not defined").help(format!("write `import {module}` first"))
            }
            (None, None) => {
                let own =
                    frame.names.iter().copied().chain(frame.module.variables().into_iter().map(|variable| variable.0));
                let mut error = error!("name::undefined", "`{name}` is not defined");
                error.help = super::unsupported::missing_member("numpy", name).map(|missing| missing.message.clone());
                error.suggest(name, own.map(|name| name.text()).chain(self.registry.bare_names()))
            }
            (Some(_), _) if frame.module.get(variable.symbol).is_bound() => {
                let help =
                    format!("assigning to `{name}` makes it the function's own; `global {name}` means the one outside");
                error!("name::unassigned", "`{name}` is read before it is assigned").help(help)
            }
            (Some(_), _) => error!("name::unassigned", "`{name}` is read before it is assigned"),
        };
        Err(self.place(error, variable.span))
    }

    pub(super) fn eval_starred(&self, node: Node, frame: &mut Frame) -> Result<Vec<Value>> {
        self.items(&self.eval(node, frame)?).map_err(|error| self.place(error, node.span))
    }

    fn eval_items(&self, nodes: &[Node], frame: &mut Frame) -> Result<Vec<Value>> {
        let mut items = Vec::with_capacity(nodes.len());
        for node in nodes {
            match node.kind {
                ExprKind::Starred(inner) => items.extend(self.eval_starred(inner, frame)?),
                _ => items.push(self.eval(node, frame)?),
            }
        }
        Ok(items)
    }

    fn eval_dict(&self, entries: &[(Option<Node>, Node)], frame: &mut Frame) -> Result<Value> {
        let mut dict = Dict::default();
        for (key, value) in entries {
            let pairs = match key {
                Some(key) => Ok(vec![(self.eval(key, frame)?, self.eval(value, frame)?)]),
                None => self.entries(&self.eval(value, frame)?),
            };
            let inserted = pairs.and_then(|pairs| {
                pairs.into_iter().try_for_each(|(key, value)| dict.insert(key.key_if_known()?, key, value))
            });
            inserted.map_err(|error| self.place(error, key.unwrap_or(value).span))?;
        }
        Ok(Value::Dict(Shared::new(dict)))
    }

    /// `None` if the text depends on what is not known. A run shows a tensor without data as its type.
    fn eval_format(&self, pieces: &[Piece], frame: &mut Frame) -> Result<Option<String>> {
        let (mut text, mut is_known) = (String::new(), true);
        for piece in pieces {
            match piece {
                Piece::Text(literal) => text += literal,
                Piece::Field { value: node, conversion, spec } => {
                    let args = [self.operand(node, frame)?];
                    let spec = self.eval_format(spec, frame)?;
                    // The library writes only messages.
                    is_known &= spec.is_some() && (frame.module.is_library || self.can_write(&args[0].value));
                    let field = format_value(&args[0].value, *conversion, &spec.unwrap_or_default());
                    let field = field.and_then(|field| {
                        crate::limits::reserve(2 * (text.len() + field.len()) as u128, || "this text".into())
                            .map(|()| field)
                    });
                    text += &field.map_err(|error| self.locate(error, node, &args))?;
                }
            }
        }
        Ok(is_known.then_some(text))
    }

    /// Whether text made from this value may be taken for true. In `check` nothing is printed, so it need not be.
    pub fn can_write(&self, value: &Value) -> bool {
        self.mode == super::Mode::Run || value.is_fully_known()
    }

    fn eval_comparison(
        &self,
        site: Node,
        mut left: Arg,
        rest: &[(CompareOp, Node)],
        frame: &mut Frame,
    ) -> Result<Value> {
        let mut so_far = Truth::Known(true);
        for (at, (operator, right)) in rest.iter().enumerate() {
            let args = [left, self.operand(right, frame)?];
            let result = self.apply(site, &args, || compare(self, *operator, &args[0].value, &args[1].value))?;
            if at + 1 == rest.len() && so_far.is(true) {
                return Ok(result);
            }
            let help = |error: Error| error.help("compare twice, and join the masks: `(a < x) & (x < b)`");
            so_far = so_far.and(self.truth_of(site, &result).map_err(help)?);
            if so_far.is(false) {
                break;
            }
            [_, left] = args;
        }
        Ok(so_far.into())
    }

    /// `and` goes on to its right side when the left is true, and `or` when it is false.
    fn eval_logic(&self, left: Node, right: Node, goes_on_if: bool, frame: &mut Frame) -> Result<Value> {
        let value = self.eval(left, frame)?;
        let truth = self.truth_of(left, &value)?;
        // Two claims about dims make one, so that `assert` can state both.
        if let (Truth::Claimed(_), ExprKind::Compare(..) | ExprKind::Not(_) | ExprKind::And(..) | ExprKind::Or(..)) =
            (&truth, &right.kind)
            && let Some(other) = self.glance(frame, |frame| self.test(right, frame))
        {
            return Ok(if goes_on_if { truth.and(other) } else { truth.or(other) }.into());
        }
        let is_bool = value.type_name() == "bool";
        self.branch(truth, left, frame, |frame, holds| match holds == goes_on_if {
            true => self.eval(right, frame),
            false => Ok(if is_bool { holds.into() } else { value.clone() }),
        })
    }

    fn eval_comprehension(&self, comprehension: &Comprehension, frame: &mut Frame) -> Result<Value> {
        // Closures from an earlier run must keep the variables that they saw.
        for clause in &comprehension.clauses {
            if let Clause::For(target, _) = clause {
                target.each_target(&mut |variable| {
                    variable.slot.get().into_iter().for_each(|slot| frame.slots[slot] = Value::Unbound)
                });
            }
        }
        let (list, dict) = (Shared::new(List::default()), Shared::new(Dict::default()));
        self.run_clauses(&comprehension.clauses, frame, &|frame| {
            let ComprehensionKind::Dict { key: key_node } = comprehension.kind else {
                let item = self.eval(comprehension.element, frame)?;
                return list.write().push(item);
            };
            let (key, value) = (self.eval(key_node, frame)?, self.eval(comprehension.element, frame)?);
            let known = key.key_if_known().map_err(|error| self.place(error, key_node.span))?;
            dict.write().insert(known, key, value)
        })?;
        Ok(match comprehension.kind {
            ComprehensionKind::List => Value::List(list),
            ComprehensionKind::Generator => Cursor::Over(Value::List(list), 0).into(),
            ComprehensionKind::Dict { .. } => Value::Dict(dict),
        })
    }

    fn run_clauses(
        &self,
        clauses: &[Clause],
        frame: &mut Frame,
        add: &dyn Fn(&mut Frame) -> Result<()>,
    ) -> Result<Flow> {
        match clauses {
            [] => add(frame).map(|()| Flow::NEXT),
            [Clause::For(target, items), rest @ ..] => {
                self.for_each(target, items, frame, &|frame| roomy(|| self.run_clauses(rest, frame, add)))
            }
            [Clause::If(condition), rest @ ..] => {
                let truth = self.test(condition, frame)?;
                self.branch(truth, condition, frame, |frame, holds| {
                    if holds { self.run_clauses(rest, frame, add) } else { Ok(Flow::NEXT) }
                })
            }
        }
    }
}
