//! Calling.

use super::expression::unknown_whole;
use super::frame::Frame;
use super::objects::{Bound, Foreign, Function, Inert};
use super::quick::Scope;
use super::statement::Flow;
use super::{Builtin, Class, Instance, Interp, quick, roomy};
use crate::error::{Error, Result, Role, count, error, fail};
use crate::journal::{Merge, State};
use crate::shape::{here, set_here};
use crate::syntax::{Symbol, ast::*};
use crate::value::Value;
use smallvec::SmallVec;

const MAX_CALL_DEPTH: usize = 1000;
/// `quick` does not count its calls against the limit, so it stops short of it.
pub(super) const MAX_HOT_DEPTH: usize = MAX_CALL_DEPTH - quick::CALLS - 1;

/// An evaluated operand, with the expression that gave it.
#[derive(Clone)]
pub struct Arg {
    pub name: Option<Symbol>,
    pub value: Value,
    pub node: Option<Node>,
}

impl Arg {
    pub fn new(value: Value, node: impl Into<Option<Node>>) -> Self {
        Self { name: None, value, node: node.into() }
    }
}

/// A call that has not returned yet.
pub struct Active {
    pub def: &'static FunctionDef,
    pub site: Option<Node>,
    /// Whether it has met a condition that is not known, under which calling itself might never end.
    pub in_doubt: bool,
    /// What the program gave it, if it is a function of the library.
    pub args: Vec<Arg>,
}

impl Interp {
    #[inline(never)]
    pub(super) fn eval_call(
        &self,
        site: Node,
        callee: Node,
        arguments: &[Argument],
        frame: &mut Frame,
    ) -> Result<Value> {
        if let ExprKind::Variable(name) = &callee.kind
            && let Some(function) = frame.peek(name, Value::shared::<Function>)
            && function.takes_simply(0, callee, arguments)
        {
            return self.call_simply(site, &function, None, arguments, frame);
        }
        self.eval_any_call(site, callee, arguments, frame).or_else(unknown_whole)
    }

    /// The commonest call gives its arguments straight to the parameters.
    #[inline(always)]
    fn call_simply(
        &self,
        site: Node,
        function: &Function,
        receiver: Option<Value>,
        arguments: &[Argument],
        frame: &mut Frame,
    ) -> Result<Value> {
        let (def, slots) = (function.def, self.spare_slots.borrow_mut().pop().unwrap_or_default());
        let (inner, mut variables) = (&mut function.frame(slots), def.parameters.iter().map(|each| each.variable));
        receiver.into_iter().zip(&mut variables).for_each(|(receiver, variable)| inner.set(variable, receiver));
        for (variable, argument) in variables.zip(arguments) {
            match quick::number(argument.value, frame) {
                Some(number) => inner.set_plain(variable, number),
                None => inner.set(variable, self.eval(argument.value, frame)?),
            }
        }
        set_here(site);
        match self.run_body(def, &[], inner) {
            Ok(()) => Ok(self.finish(inner)),
            Err(error) => Err(self.locate(error, site, &[])),
        }
    }

    #[inline(never)]
    fn eval_any_call(&self, site: Node, callee: Node, arguments: &[Argument], frame: &mut Frame) -> Result<Value> {
        let mut args = SmallVec::<[Arg; 4]>::new();
        // What is piped in stands before the function, and is evaluated before it.
        let piped = arguments.iter().take_while(|argument| argument.value.span.start() < callee.span.start()).count();
        self.eval_arguments(&arguments[..piped], frame, &mut args)?;
        let mut function = match callee.kind {
            ExprKind::Attribute(owner, name, _) if piped == 0 => {
                let owner = [self.operand(owner, frame)?];
                match self.method(&owner[0].value, name).filter(|method| !super::attribute::is_property(method)) {
                    Some(method) => {
                        let [owner] = owner;
                        match method.downcast::<Function>().filter(|own| own.takes_simply(1, callee, arguments)) {
                            Some(own) => return self.call_simply(site, own, Some(owner.value), arguments, frame),
                            None => args.push(owner),
                        }
                        method
                    }
                    None => self.apply(callee, &owner, || self.attribute(&owner[0], name))?,
                }
            }
            _ => self.eval(callee, frame)?,
        };
        self.eval_arguments(&arguments[piped..], frame, &mut args)?;
        if let Some(bound) = function.downcast::<Bound>() {
            args = bound.around(args).collect();
            function = bound.callee.clone();
        }
        let call = || self.call(&function, &args).map_err(|error| explained(error, callee, &function));
        let result = match function.downcast::<Builtin>() {
            Some(builtin) if builtin.is_ufunc() => self.apply(site, &args, || super::arithmetic::reusing(&args, call)),
            Some(_) => self.apply(site, &args, call),
            None if matches!(function.type_name(), "class" | "instance")
                || function.downcast::<Function>().is_some() =>
            {
                set_here(site);
                call().map_err(|error| self.locate(error, site, &args))
            }
            None if function.is_failed() => Ok(Value::FAILED),
            None => self.apply(site, &args, call),
        };
        result.iter().try_for_each(|result| self.rebind_reshaped(callee, &args, result, frame))?;
        result
    }

    /// A tensor's axes never change, so PyTorch's `x.squeeze_()` and its kind assign to `x`.
    #[inline]
    fn rebind_reshaped(&self, callee: Node, args: &[Arg], result: &Value, frame: &mut Frame) -> Result<()> {
        match (&callee.kind, args) {
            (ExprKind::Attribute(owner, name, _), [Arg { value: Value::Tensor(_), node: Some(receiver), .. }, ..])
                if std::ptr::eq(*owner, *receiver)
                    && matches!(name.text(), "unsqueeze_" | "squeeze_" | "transpose_" | "t_")
                    && matches!(owner.kind, ExprKind::Variable(_) | ExprKind::Attribute(..)) =>
            {
                self.assign(owner, &Arg::new(result.clone(), None), callee, frame)
            }
            _ => Ok(()),
        }
    }

    fn eval_arguments(&self, arguments: &[Argument], frame: &mut Frame, args: &mut SmallVec<[Arg; 4]>) -> Result<()> {
        for Argument { kind, value: node } in arguments {
            match (kind, &node.kind) {
                (ArgumentKind::Keyword(name, _), _) => {
                    args.push(Arg { name: Some(*name), ..Arg::new(self.eval(node, frame)?, *node) })
                }
                (ArgumentKind::Mapping, _) => {
                    let entries =
                        self.entries(&self.eval(node, frame)?).map_err(|error| self.place(error, node.span))?;
                    for (key, value) in entries {
                        let name = Symbol::new(&key.to_str().map_err(|error| self.place(error, node.span))?);
                        args.push(Arg { name: Some(name), ..Arg::new(value, *node) });
                    }
                }
                (_, ExprKind::Starred(inner)) => {
                    args.extend(self.eval_starred(inner, frame)?.into_iter().map(|item| Arg::new(item, *inner)))
                }
                _ => args.push(Arg::new(self.eval(node, frame)?, *node)),
            }
        }
        Ok(())
    }

    /// Calls with positional arguments, for library code.
    pub fn invoke(&self, function: &Value, values: impl IntoIterator<Item = Value>) -> Result<Value> {
        let args: SmallVec<[Arg; 2]> = values.into_iter().map(|value| Arg::new(value, None)).collect();
        self.call(function, &args).or_else(unknown_whole)
    }

    pub fn call(&self, function: &Value, args: &[Arg]) -> Result<Value> {
        if let Some(builtin) = function.downcast::<Builtin>() {
            builtin.call(function, self, args)
        } else if let Some(function) = function.downcast() {
            self.call_function(function, args)
        } else if let Some(bound) = function.downcast::<Bound>() {
            self.forward(|| self.call(&bound.callee, &bound.around(args.iter().cloned()).collect::<Vec<_>>()))
        } else if let Some(foreign) = function.downcast::<Foreign>() {
            Err(self.use_foreign(foreign))
        } else if let Some(class) = function.shared::<Class>() {
            let values: Vec<_> = args.iter().map(|arg| arg.value.clone()).collect();
            self.forward(|| function.special("__call__", &values).unwrap_or_else(|| self.construct(&class, args)))
        } else if let Some(method) =
            function.downcast::<Instance>().and_then(|instance| instance.class.find(Symbol::new("__call__")))
        {
            self.forward(|| self.call(&self.bound(method, function, None)?, args))
        } else if function.downcast::<Inert>().is_some() {
            Ok(args
                .first()
                .map(|arg| &arg.value)
                .filter(|value| value.type_name() == "function")
                .unwrap_or(function)
                .clone())
        } else {
            match (function, args) {
                (Value::DType(dtype, _), [only]) => Ok(only.value.to_array(Some(*dtype))?.scalar_if_rank_0().into()),
                (Value::DType(dtype, _), _) => {
                    fail!("type::arguments", "`{}` takes one argument, but got {}", dtype.numpy_name(), args.len())
                }
                _ if function.is_opaque() => Err(Error::unknowable()),
                _ if function.downcast::<Instance>().is_some_and(|instance| instance.class.is_open) => {
                    self.coverage.borrow_mut().unknown_results.extend(here().map(|site| site.span));
                    Err(Error::unknowable())
                }
                _ => fail!("type::call", "{} cannot be called", function.described()),
            }
        }
    }

    /// Hands a call on to another callable. A circle of those enters no function, so they have a count of their own.
    pub(super) fn forward(&self, call: impl FnOnce() -> Result<Value>) -> Result<Value> {
        // An ordinary call is handed on up to three times: from a class or an instance to a method, and to its function.
        if self.forwards.get() >= MAX_CALL_DEPTH + 3 * self.calls.borrow().len() {
            return Err(too_deep().help("a method such as `__call__` may lead back to its own object"));
        }
        super::with(&self.forwards, self.forwards.get() + 1, || roomy(call))
    }

    pub(super) fn make_function(&self, def: &'static FunctionDef, frame: &mut Frame) -> Result<Value> {
        let default =
            |parameter: &Parameter| parameter.default.map_or(Ok(Value::Unbound), |default| self.eval(default, frame));
        let defaults = def.parameters.iter().map(default).collect::<Result<_>>()?;
        let is_bare = |each: &Parameter| each.kind == ParameterKind::Either && each.annotation.is_none();
        let is_simple = !def.span.source.is_library && def.parameters.iter().all(is_bare);
        Ok(Value::object(Function {
            def,
            is_simple,
            attempts: [(); 2].map(|()| quick::Attempts::new(is_simple && def.returns.is_none() && !def.is_generator)),
            defaults,
            captures: frame.captures(def.frame),
            module: frame.module.clone(),
            id: crate::journal::fresh_id(),
            attributes: Default::default(),
        }))
    }

    pub(super) fn call_function(&self, function: &Function, args: &[Arg]) -> Result<Value> {
        if let Some(at) = super::torch::position_of_out(function, args) {
            return self.call_into(function, args, at);
        }
        let (def, slots) = (function.def.whole()?, self.spare_slots.borrow_mut().pop().unwrap_or_default());
        let mut frame = Frame::sharing(def.frame, function.module.clone(), &function.captures, slots);
        bind_arguments(function, args, &mut frame)?;
        self.run_function(def, args, frame)
    }

    pub(super) fn run_function(&self, def: &'static FunctionDef, args: &[Arg], mut frame: Frame) -> Result<Value> {
        self.run_body(def, args, &mut frame).map(|()| self.finish(&mut frame))
    }

    /// Takes the result out of a frame, and keeps its memory.
    #[inline(always)]
    fn finish(&self, frame: &mut Frame) -> Value {
        let result = frame.slots.pop().unwrap_or_default();
        frame.slots.iter_mut().for_each(|slot| slot.replace(Value::Unbound));
        frame.slots.drain(..).for_each(std::mem::forget);
        self.spare_slots.borrow_mut().push(std::mem::take(&mut frame.slots));
        result
    }

    /// Leaves the result in the frame.
    #[inline(always)]
    fn run_body(&self, def: &'static FunctionDef, args: &[Arg], frame: &mut Frame) -> Result<()> {
        let site = here();
        {
            let calls = self.calls.borrow();
            if self.is_exhausted()
                || (self.doubts.get() > 0 && calls.iter().any(|call| call.in_doubt && std::ptr::eq(call.def, def)))
            {
                self.coverage.borrow_mut().unknown_results.extend(site.map(|site| site.span));
                *frame.returned() = Value::UNKNOWN;
                return Ok(());
            }
            if calls.len() >= MAX_HOT_DEPTH {
                quick::IS_HOT.set(false);
            }
            if calls.len() >= MAX_CALL_DEPTH {
                return Err(too_deep().help(format!("`{}` may be missing the case that ends its recursion", def.name)));
            }
        }
        self.tick()?;
        def.reached.set(true);
        if def.parameters.iter().any(|parameter| parameter.annotation.is_some()) {
            self.check_parameters(def, args, frame)?;
        }
        let is_written = |arg: &&Arg| arg.node.is_some_and(|node| !node.span.source.is_library);
        let args =
            if def.span.source.is_library { args.iter().filter(is_written).cloned().collect() } else { Vec::new() };
        self.calls.borrow_mut().push(Active { def, site, in_doubt: false, args });
        if def.is_generator {
            frame.yielded =
                Some(self.next_yield_target.take()).filter(Value::is_bound).unwrap_or_else(|| Value::list::<Value>([]));
        }
        let result = match self.exec_block(&def.body, frame) {
            Ok(flow) if def.is_generator || flow.has(Flow::NEXT) => self.end_without_return(def, frame),
            flow => flow.map(drop),
        };
        let result = result.inspect_err(|error| self.note_failed_call(error, def, frame));
        let mut calls = self.calls.borrow_mut();
        let depth = calls.len() - 1;
        calls.truncate(depth);
        site.into_iter().for_each(set_here);
        result
    }

    fn end_without_return(&self, def: &FunctionDef, frame: &mut Frame) -> Result<()> {
        let returned = std::mem::take(frame.returned());
        *frame.returned() = match def.is_generator {
            true if returned.is_failed() => returned,
            true => crate::value::Cursor::Over(frame.yielded.clone(), 0).into(),
            false => self.check_result(def, None, returned.merged(&Value::None, &Merge::Either), frame)?,
        };
        Ok(())
    }
}

impl Function {
    #[inline(always)]
    pub(super) fn frame(&self, slots: Vec<Value>) -> Frame {
        Frame::sharing(self.def.frame, self.module.clone(), &self.captures, slots)
    }

    /// Whether each parameter after the `receivers` gets one argument by position.
    #[inline(always)]
    fn takes_simply(&self, receivers: usize, callee: Node, arguments: &[Argument]) -> bool {
        let is_simple = |Argument { kind, value }: &Argument| {
            matches!(kind, ArgumentKind::Positional)
                && !matches!(value.kind, ExprKind::Starred(_))
                && value.span.start() > callee.span.start()
        };
        self.is_simple && self.def.parameters.len() == receivers + arguments.len() && arguments.iter().all(is_simple)
    }
}

fn too_deep() -> Error {
    error!("limit::recursion", "calls are nested more than {MAX_CALL_DEPTH} deep")
}

/// Says what to write where an attribute is called as PyTorch's method of that name is.
fn explained(error: Error, callee: Node, function: &Value) -> Error {
    match callee.kind {
        _ if error.code != "type::call" || error.primary().is_some() => return error,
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

fn bind_arguments(function: &Function, args: &[Arg], frame: &mut Frame) -> Result<()> {
    use ParameterKind::*;
    let (name, parameters) = (function.def.name, &function.def.parameters);
    let refuse = |error: Error| Err(error.label(function.def.span, Role::Note, "defined here"));
    let of_kind = |kind| parameters.iter().position(|parameter| parameter.kind == kind);
    let positional =
        parameters.iter().take_while(|parameter| matches!(parameter.kind, PositionalOnly | Either)).count();
    let (mut rest, mut keywords, mut next) = (Vec::new(), Vec::new(), 0);
    for arg in args {
        let Some(keyword) = arg.name else {
            match parameters[..positional].get(next) {
                Some(parameter) => frame.set(parameter.variable, arg.value.clone()),
                None => rest.push(arg.value.clone()),
            }
            next += 1;
            continue;
        };
        let named = || {
            parameters
                .iter()
                .filter(|parameter| matches!(parameter.kind, Either | KeywordOnly))
                .map(|parameter| parameter.variable)
        };
        match named().find(|variable| variable.symbol == keyword) {
            Some(variable) if !frame.get(variable).is_bound() => frame.set(variable, arg.value.clone()),
            None if of_kind(Keywords).is_none() => {
                let error = error!("name::keyword", "`{name}` has no keyword `{keyword}`");
                return refuse(error.suggest(keyword.text(), named().map(|variable| variable.symbol.text())));
            }
            None if keywords.iter().all(|(other, _)| *other != keyword.text()) => {
                keywords.push((keyword.text(), arg.value.clone()))
            }
            _ => return refuse(error!("type::arguments", "`{name}` got `{keyword}` twice")),
        }
    }
    if !rest.is_empty() && of_kind(Rest).is_none() {
        return refuse(error!("type::arguments", "`{name}` takes {}, but got {next}", count(positional, "argument")));
    }
    for (slot, (parameter, default)) in parameters.iter().zip(&function.defaults).enumerate() {
        match parameter.kind {
            Rest => frame.slots[slot] = Value::tuple(std::mem::take(&mut rest)),
            Keywords => frame.slots[slot] = Value::record(std::mem::take(&mut keywords)),
            _ if frame.slots[slot].is_bound() => {}
            _ if default.is_bound() => frame.set(parameter.variable, default.clone()),
            _ => {
                return refuse(error!(
                    "type::arguments",
                    "`{name}` needs an argument for `{}`", parameter.variable.symbol
                ));
            }
        }
    }
    Ok(())
}
