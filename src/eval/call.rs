//! Call expressions.

use super::{Builtin, Frame, Interp, Mode, holds_vague};
use crate::code::Code;
use crate::error::{Error, Result, Role};
use crate::journal::Shared;
use crate::native::Native;
use crate::object::{Arg, Bound, require_no_result, reusing};
use crate::shape::set_here;
use crate::syntax::{Symbol, ast::*, symbol};
use crate::value::{Function, Instance, Type, Unknown, Value};
use smallvec::SmallVec;
use std::rc::Rc;

type Args = SmallVec<[Arg; 4]>;

/// Whether all are given by position, and stand after the function.
#[inline(always)]
fn are_plain(callee: Node, arguments: &[Argument]) -> bool {
    arguments.iter().all(|Argument { kind, value }| {
        matches!(kind, ArgumentKind::Positional)
            && !matches!(value.kind, ExprKind::Starred(_))
            && value.span.start() > callee.span.start()
    })
}

impl Interp {
    #[inline(never)]
    pub(super) fn eval_call(
        &self,
        site: Node,
        callee: Node,
        arguments: &[Argument],
        frame: &mut Frame,
        result: &mut Value,
    ) -> Result<()> {
        let (mut function, mut receiver) = (Value::Unbound, Arg::EMPTY);
        let outcome = if are_plain(callee, arguments) {
            self.eval_callee(callee, frame, &mut function, &mut receiver)?;
            let given = arguments.len() + usize::from(receiver.node.is_some());
            match &function {
                Value::Function(own) if own.takes_simply(given) => {
                    return self.call_simply(site, own, &mut receiver.value, arguments, frame, result);
                }
                Value::Type(class) if let Some(init) = self.simple_initializer(class, given + 1) => {
                    return self.construct_simply(site, class, &init, arguments, frame, result);
                }
                _ if arguments.len() <= 2 => self.call_with_few(site, &function, &mut receiver, frame, result),
                _ => self.call_with_any(site, &function, receiver, Args::new(), frame).map(|value| *result = value),
            }
        } else {
            self.eval_any_call(site, callee, arguments, frame).map(|value| *result = value)
        };
        outcome.or_else(|error| self.unknown_for(error, site).map(|unknown| *result = unknown))
    }

    /// For a method that needs no binding, this gives its function and its receiver apart.
    #[inline(always)]
    fn eval_callee(&self, callee: Node, frame: &mut Frame, function: &mut Value, receiver: &mut Arg) -> Result<()> {
        let ExprKind::Attribute(owner, name, _) = callee.kind else { return self.eval_into(callee, frame, function) };
        self.eval_operand(owner, frame, receiver)?;
        if !self.method(&receiver.value, name, function) {
            callee.is_from_module.set(receiver.value.is(Native::Module));
            let owner = [std::mem::replace(receiver, Arg::EMPTY)];
            *function = self.apply(callee, &owner, || self.attribute(&owner[0], name))?;
        }
        Ok(())
    }

    /// The commonest call gives its arguments straight to the parameters. `receiver` is unbound if there is none.
    #[inline(always)]
    pub(super) fn call_simply(
        &self,
        site: Node,
        function: &Function,
        receiver: &mut Value,
        arguments: &[Argument],
        frame: &mut Frame,
        result: &mut Value,
    ) -> Result<()> {
        let (mut inner, first) = (self.frame_for(function, function.def), usize::from(receiver.is_bound()));
        if first == 1 {
            inner.slots[0].take_from(receiver);
        }
        for (slot, argument) in (first..).zip(arguments) {
            self.eval_into(argument.value, frame, &mut inner.slots[slot])?;
            inner.slots[slot].take_name(function.def.parameters[slot].variable.lends.get());
        }
        for slot in first + arguments.len()..function.defaults.len() {
            inner.set_from(function.def.parameters[slot].variable, &function.defaults[slot]);
        }
        set_here(site);
        self.run_body(function.def, inner, result).map_err(|error| self.locate(error, site, &[]))
    }

    #[inline(never)]
    fn construct_simply(
        &self,
        site: Node,
        class: &Rc<Type>,
        init: &Function,
        arguments: &[Argument],
        frame: &mut Frame,
        result: &mut Value,
    ) -> Result<()> {
        let (object, mut returned) = (Shared::new(Instance::new(class.clone())), Value::Unbound);
        self.call_simply(site, init, &mut Value::Instance(object.clone()), arguments, frame, &mut returned)?;
        require_no_result(&returned).map_err(|error| self.place(error, site.span))?;
        result.replace(Value::Instance(object));
        Ok(())
    }

    /// As `call_with_any`, with the arguments on the stack.
    #[inline(never)]
    fn call_with_few(
        &self,
        site: Node,
        function: &Value,
        receiver: &mut Arg,
        frame: &mut Frame,
        result: &mut Value,
    ) -> Result<()> {
        let ExprKind::Call(callee, arguments) = &site.kind else { return Ok(()) };
        let (mut args, first) = ([Arg::EMPTY; 3], usize::from(receiver.node.is_none()));
        std::mem::swap(&mut args[0], receiver);
        for (arg, argument) in args[1..].iter_mut().zip(arguments) {
            self.eval_operand(argument.value, frame, arg)?;
        }
        let args = &args[first..=arguments.len()];
        match function.downcast::<Builtin>() {
            Some(builtin) if builtin.is_plain_method(args.len()) => {
                set_here(site);
                match builtin.call_in_order(self, args) {
                    Ok(mut value) => result.take_from(&mut value),
                    Err(error) => *result = self.apply(site, args, || builtin.retry(error, function, self, args))?,
                }
            }
            _ => *result = self.call_at(site, callee, function, args, frame)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn eval_any_call(&self, site: Node, callee: Node, arguments: &[Argument], frame: &mut Frame) -> Result<Value> {
        let (mut args, mut function, mut receiver) = (Args::new(), Value::Unbound, Arg::EMPTY);
        self.eval_arguments(&arguments[..piped(callee, arguments)], frame, &mut args)?;
        self.eval_callee(callee, frame, &mut function, &mut receiver)?;
        self.call_with_any(site, &function, receiver, args, frame)
    }

    /// `args` has what was piped in.
    #[inline(never)]
    fn call_with_any(
        &self,
        site: Node,
        function: &Value,
        receiver: Arg,
        mut args: Args,
        frame: &mut Frame,
    ) -> Result<Value> {
        let ExprKind::Call(callee, arguments) = &site.kind else { return Ok(Value::None) };
        if receiver.node.is_some() {
            args.insert(0, receiver);
        }
        self.eval_arguments(&arguments[piped(callee, arguments)..], frame, &mut args)?;
        self.call_at(site, callee, function, &args, frame)
    }

    /// Calls as the operation that stands at `site`.
    fn call_at(&self, site: Node, callee: Node, function: &Value, args: &[Arg], frame: &mut Frame) -> Result<Value> {
        if self.mode == Mode::Check
            && (function.is_opaque() || args.iter().any(|arg| arg.value.is_blank() || holds_vague(&arg.value)))
            && let Some(result) = self.call_with_unknowns(site, callee, function, args, frame)
        {
            return result;
        }
        let call = || self.call(function, args).map_err(|error| explained(error, callee, function));
        match function {
            Value::Type(class) if let Some(constructor) = class.constructor.get() => {
                self.call_at(site, callee, constructor, args, frame)
            }
            Value::Function(_) | Value::Type(_) | Value::Instance(_) => {
                set_here(site);
                call().map_err(|error| self.locate(error, site, args))
            }
            _ if let Some(builtin) = function.downcast::<Builtin>() => {
                if builtin.needs_scope(args.len()) {
                    let args =
                        [args, &[Arg::keyword(symbol!("scope"), Value::opaque(self.scope_of(frame)), None)]].concat();
                    return self.apply(site, &args, || builtin.call(function, self, &args));
                }
                let call = || builtin.call(function, self, args);
                self.apply(site, args, || if builtin.is_ufunc() { reusing(args, call) } else { call() })
            }
            _ if let Some(bound) = function.downcast::<Bound>() => {
                let args: Args = bound.around(args.iter().cloned()).collect();
                self.forward(|| self.call_at(site, callee, &bound.callee, &args, frame))
            }
            _ if function.is_failed() => Ok(Value::FAILED),
            _ => self.apply(site, args, call),
        }
    }

    /// `None` for a call that takes its ordinary course.
    #[cold]
    fn call_with_unknowns(
        &self,
        site: Node,
        callee: Node,
        function: &Value,
        args: &[Arg],
        frame: &mut Frame,
    ) -> Option<Result<Value>> {
        set_here(site);
        if let Some(result) = self.call_on_unknown(function, args, frame) {
            let cause = function.cause().or(args.iter().find_map(|arg| arg.value.cause()));
            self.note_hidden(site, cause, true);
            return Some(result.or_else(|error| match error.is_unknowable() {
                true => Ok(Unknown::Any(cause).into()),
                false => Err(self.locate(error, site, args)),
            }));
        }
        if !function.is_opaque() || function.is_failed() || function.vague().is_some() {
            return None;
        }
        let refusal = self.use_foreign(function);
        if !refusal.is_unknowable() {
            return Some(Err(self.locate(refusal, site, args)));
        }
        if args.iter().any(|arg| arg.value.is_failed()) {
            return Some(Ok(Value::FAILED));
        }
        self.doubt_unknown_call(site, args);
        if function.cause().is_some() {
            // Outside a layer, what takes a tensor may as well plot or log it.
            let takes_tensor = args.iter().any(|arg| matches!(arg.value, Value::Tensor(_)));
            self.note_hidden(site, function.cause(), takes_tensor && !self.layers.borrow().is_empty());
        }
        let cause =
            function.cause().or(args.iter().find_map(|arg| arg.value.cause())).or(super::absence::cause_at(site));
        let result = self.hand_to_unknown(callee, function, args, frame).map(|()| Unknown::Any(cause).into());
        Some(result)
    }

    pub(super) fn eval_arguments(&self, arguments: &[Argument], frame: &mut Frame, args: &mut Args) -> Result<()> {
        for Argument { kind, value: node } in arguments {
            match (kind, &node.kind) {
                (ArgumentKind::Keyword(name, _), _) => args.push(Arg::keyword(*name, self.eval(node, frame)?, *node)),
                (ArgumentKind::Mapping, _) => {
                    let entries =
                        self.entries(&self.eval(node, frame)?).map_err(|error| self.place(error, node.span))?;
                    for (key, value) in entries {
                        let name = Symbol::new(&key.to_str().map_err(|error| self.place(error, node.span))?);
                        args.push(Arg::keyword(name, value, *node));
                    }
                }
                (_, ExprKind::Starred(inner)) => {
                    args.extend(self.eval_starred(inner, frame)?.into_iter().map(|item| Arg::new(item, *inner)))
                }
                _ => args.push(self.operand(node, frame)?),
            }
        }
        Ok(())
    }
}

/// Says what to write where an attribute is called as PyTorch's method of that name is.
fn explained(error: Error, callee: Node, function: &Value) -> Error {
    match callee.kind {
        _ if error.code != Code::TypeCall || error.primary().is_some() => return error,
        ExprKind::Attribute(_, name, _) if name.text() == "size" => {
            error.help("`.size` counts all elements; one axis is `.shape[0]`")
        }
        ExprKind::Attribute(_, name, _) => {
            error.help(format!("`.{name}` is no method: leave out the parentheses, or index it with `[…]`"))
        }
        _ => error,
    }
    .label(callee.span, Role::Operand, function.described())
}
