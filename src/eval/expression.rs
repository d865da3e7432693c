//! Evaluating expressions.

use super::generator::suspension;
use super::statement::Flow;
use super::{Frame, Generator, Interp, unsupported};
use crate::error::{Error, Result, error};
use crate::journal::Shared;
use crate::object::{Arg, on_plain_numbers, reusing};
use crate::stack::{has_room, roomy};
use crate::syntax::{Symbol, ast::*};
use crate::value::{Access, Dict, List, Truth, Tuple, TupleKind, Unknown, Value};

/// An operand whose own parts are not known, such as `*unknown`, leaves the whole unknown.
pub fn unknown_whole(error: Error) -> Result<Value> {
    if error.is_unknowable() { Ok(Value::UNKNOWN) } else { Err(error) }
}

impl Interp {
    #[inline]
    pub(super) fn eval(&self, node: Node, frame: &mut Frame) -> Result<Value> {
        let mut value = Value::Unbound;
        self.eval_into(node, frame, &mut value).map(|()| value)
    }

    /// Writes the value where it is wanted, as moving one about would take longer than most expressions do.
    #[inline(always)]
    pub(super) fn eval_into(&self, node: Node, frame: &mut Frame, result: &mut Value) -> Result<()> {
        match &node.kind {
            _ if self.inspects.get() => self.eval_and_show(node, frame, result),
            ExprKind::Variable(variable) => self.variable(variable, frame, result),
            _ => self.eval_compound(node, frame, result),
        }
    }

    #[cold]
    fn eval_and_show(&self, node: Node, frame: &mut Frame, result: &mut Value) -> Result<()> {
        match &node.kind {
            ExprKind::Variable(variable) => self.variable(variable, frame, result)?,
            _ => self.eval_compound(node, frame, result)?,
        }
        if let ExprKind::Walrus(variable, _) = &node.kind {
            self.show(variable.span, super::Sight::Bound, result)?;
        }
        self.show(node.span, super::Sight::Evaluated, result)
    }

    #[inline(never)]
    fn eval_compound(&self, node: Node, frame: &mut Frame, result: &mut Value) -> Result<()> {
        if node.is_kept.get() { self.eval_kept(node, frame, result) } else { self.eval_afresh(node, frame, result) }
    }

    #[cold]
    fn eval_kept(&self, node: Node, frame: &mut Frame, result: &mut Value) -> Result<()> {
        let evaluate = |frame: &mut Frame| self.eval_afresh(node, frame, result).map(|()| std::mem::take(result));
        *result = frame.keeping(node, evaluate)?;
        Ok(())
    }

    #[inline(always)]
    fn eval_afresh(&self, node: Node, frame: &mut Frame, result: &mut Value) -> Result<()> {
        match &node.kind {
            ExprKind::Int(number) => result.replace(Value::Int(None, (*number).into())),
            ExprKind::Imaginary(size) => result.replace(num_complex::Complex64::new(0.0, *size).into()),
            ExprKind::Float(number) => result.replace(Value::Float(*number)),
            ExprKind::Str(text) => result.replace(Value::Str(text.clone())),
            ExprKind::None => result.replace(Value::None),
            _ if !has_room() => return roomy(|| self.eval_compound(node, frame, result)),
            ExprKind::Attribute(owner, name, _) => return self.eval_attribute(node, owner, *name, frame, result),
            ExprKind::Call(callee, arguments) if callee.variable().is_none() => {
                return self.eval_call(node, callee, arguments, frame, result);
            }
            _ if self.quick(frame).value(node, result).is_some() => {}
            ExprKind::Call(callee, arguments) => return self.eval_call(node, callee, arguments, frame, result),
            ExprKind::Binary(operator, left, right) => {
                return self.eval_binary(node, *operator, [left, right], frame, result);
            }
            ExprKind::IfElse { condition, then, otherwise } if let Some(holds) = self.quick(frame).truth(condition) => {
                return self.eval_into(if holds { then } else { otherwise }, frame, result);
            }
            _ => return self.eval_other(node, frame).or_else(unknown_whole).map(|value| result.replace(value)),
        }
        Ok(())
    }

    #[inline(never)]
    fn eval_attribute(
        &self,
        site: Node,
        owner: Node,
        name: Symbol,
        frame: &mut Frame,
        result: &mut Value,
    ) -> Result<()> {
        let mut args = [Arg::EMPTY];
        self.eval_operand(owner, frame, &mut args[0])?;
        let mut getter = None;
        if let Value::Instance(object) = &args[0].value {
            let instance = object.read();
            match instance.dict_deciding(name, Access::Read) {
                Some(dict) if let Some(own) = dict.read().variable(name) => {
                    result.copy_from(own);
                    return Ok(());
                }
                Some(_) => {}
                None => getter = instance.getter(name),
            }
        }
        match getter {
            Some(getter) if getter.takes_simply(1) => {
                self.call_simply(site, &getter, &mut args[0].value, &[], frame, result)
            }
            _ => self.apply(site, &args, || self.attribute(&args[0], name)).map(|value| result.replace(value)),
        }
    }

    #[inline(never)]
    fn eval_binary(
        &self,
        site: Node,
        operator: BinaryOp,
        sides: [Node; 2],
        frame: &mut Frame,
        result: &mut Value,
    ) -> Result<()> {
        let mut args = [Arg::EMPTY; 2];
        self.eval_operand(sides[0], frame, &mut args[0])?;
        self.eval_operand(sides[1], frame, &mut args[1])?;
        match on_plain_numbers(operator, &args[0].value, &args[1].value) {
            Some(number) => number.write(result, None),
            None => result.replace(
                self.apply(site, &args, || reusing(&args, || self.binary(operator, &args[0].value, &args[1].value)))?,
            ),
        }
        Ok(())
    }

    #[inline(never)]
    fn eval_other(&self, node: Node, frame: &mut Frame) -> Result<Value> {
        match &node.kind {
            ExprKind::Ellipsis => Ok(Value::Ellipsis),
            ExprKind::Bool(value) => Ok(Value::Bool(*value)),
            ExprKind::LargeInt(number) => Ok(Value::Int(None, **number)),
            ExprKind::Bytes(bytes) => Ok(Value::Bytes(bytes.clone())),
            ExprKind::Unary(operator, operand) => {
                let args = [self.operand(operand, frame)?];
                self.apply(node, &args, || reusing(&args, || self.unary(*operator, &args[0].value)))
            }
            ExprKind::Index(owner, key) => {
                let owner = self.operand(owner, frame)?;
                if let Some(dtype) = matches!(owner.value, Value::DType(..) | Value::Type(_))
                    .then(|| owner.value.to_dtype().ok())
                    .flatten()
                {
                    return self.eval_type(node, dtype, key, frame);
                }
                let args = [owner, self.operand(key, frame)?];
                self.apply(node, &args, || self.get_item(&args[0].value, &args[1].value))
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
                self.apply(node, &args, || self.set_of(&args[0].value).map(Value::Set))
            }
            ExprKind::Generator(def, items) => {
                let source = self.cursor_of(items, frame)?;
                let mut inside = Box::new(Frame::sharing(def.frame, frame.globals.clone(), &frame.captures(def.frame)));
                inside.slots[0] = source.into();
                Ok(Generator::value(def, inside))
            }
            ExprKind::Yield(_) | ExprKind::YieldFrom(_) => self.exec_yield(node, frame)?.ok_or_else(suspension),
            ExprKind::Unsupported(feature) => Err(self.place(unsupported(feature), node.span)),
            ExprKind::Named(..) => Err(self.place(
                error!(Code::SyntaxUnexpected, "only a type, such as `f32[row=3]`, names its axes this way"),
                node.span,
            )),
            _ => Err(self
                .place(error!(Code::SyntaxUnexpected, "`*` unpacks only inside a call, a list or a tuple"), node.span)),
        }
    }

    #[inline]
    pub(super) fn operand(&self, node: Node, frame: &mut Frame) -> Result<Arg> {
        let mut arg = Arg::EMPTY;
        self.eval_operand(node, frame, &mut arg).map(|()| arg)
    }

    #[inline(always)]
    pub(super) fn eval_operand(&self, node: Node, frame: &mut Frame, arg: &mut Arg) -> Result<()> {
        self.eval_into(node, frame, &mut arg.value)?;
        arg.value.make_current();
        arg.node = Some(node);
        Ok(())
    }

    #[inline]
    pub(super) fn test(&self, node: Node, frame: &mut Frame) -> Result<Truth> {
        if let Some(known) = self.quick(frame).truth(node) {
            return Ok(Truth::Known(known));
        }
        match self.eval(node, frame)? {
            Value::Bool(known) => Ok(Truth::Known(known)),
            value => self.truth_of(node, &value),
        }
    }

    fn truth_of(&self, node: Node, value: &Value) -> Result<Truth> {
        crate::shape::set_here(node);
        self.truth(value)
            .or_else(|error| if error.is_unknowable() { Ok(Truth::Unknown) } else { Err(error) })
            .map_err(|error| self.locate(error, node, &[Arg::new(value.clone(), node)]))
    }

    pub(super) fn eval_starred(&self, node: Node, frame: &mut Frame) -> Result<Vec<Value>> {
        self.items(&self.eval(node, frame)?).map_err(|error| self.place(error, node.span))
    }

    fn eval_items(&self, nodes: &[Node], frame: &mut Frame) -> Result<Vec<Value>> {
        let mut items = Vec::with_capacity(nodes.len());
        for node in nodes {
            match node.kind {
                ExprKind::Starred(inner) => items.extend(self.eval_starred(inner, frame)?),
                _ => self.eval_into(node, frame, items.push_mut(Value::Unbound))?,
            }
        }
        Ok(items)
    }

    fn eval_dict(&self, entries: &[(Option<Node>, Node)], frame: &mut Frame) -> Result<Value> {
        let dict = Shared::new(Dict::default());
        for (key, value) in entries {
            let inserted = match key {
                Some(key) => self.insert(&dict, &self.eval(key, frame)?, self.eval(value, frame)?),
                None => self.update(&dict, &self.eval(value, frame)?),
            };
            inserted.map_err(|error| self.place(error, key.unwrap_or(value).span))?;
        }
        Ok(Value::Dict(dict))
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
                    // The library's messages spell out dims and types.
                    let is_written = self.can_write(&args[0].value)
                        || (frame.globals.is_library() && !matches!(args[0].value, Value::Unknown(_)));
                    is_known &= spec.is_some() && is_written;
                    let field = match self.format(&args[0].value, *conversion, &spec.unwrap_or_default()) {
                        Err(error) if error.is_unknowable() => {
                            is_known = false;
                            continue;
                        }
                        field => field,
                    };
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
        self.mode == super::Mode::Run || (value.is_fully_known() && !value.is_opaque())
    }

    /// The text that `write` makes of these values, or an unknown one.
    pub fn written<'a>(
        &self,
        values: impl IntoIterator<Item = &'a Value>,
        write: impl FnOnce() -> Result<String>,
    ) -> Result<Value> {
        match write() {
            Ok(text) if values.into_iter().all(|value| self.can_write(value)) => Ok(text.into()),
            Err(error) if !error.is_unknowable() => Err(error),
            _ => Ok(Unknown::Str.into()),
        }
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
            let result = self.apply(site, &args, || self.compare(*operator, &args[0].value, &args[1].value))?;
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
        let is_bool = value.is(crate::native::Native::Bool);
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
            let Some(key_node) = comprehension.key else {
                let item = self.eval(comprehension.element, frame)?;
                return list.write().push(item);
            };
            let (key, value) = (self.eval(key_node, frame)?, self.eval(comprehension.element, frame)?);
            self.insert(&dict, &key, value).map_err(|error| self.place(error, key_node.span))
        })?;
        Ok(if comprehension.key.is_some() { Value::Dict(dict) } else { Value::List(list) })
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
                let mut cursor = self.cursor_of(items, frame)?;
                self.for_each(
                    [target, items],
                    &mut cursor,
                    &mut self.pace_of(items, &[]),
                    Flow::NEXT,
                    frame,
                    &|frame| roomy(|| self.run_clauses(rest, frame, add)),
                )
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
