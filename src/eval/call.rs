//! Call expressions, and running the functions that are written in tsr's language.

use super::expression::unknown_whole;
use super::statement::Flow;
use super::{Builtin, Frame, Generator, Interp, quick, roomy};
use crate::error::{Error, Result, Role, count, error};
use crate::journal::{Merge, State, fresh_id};
use crate::object::{Arg, Bound, reusing};
use crate::shape::{here, set_here};
use crate::syntax::{Source, Symbol, ast::*, symbol};
use crate::value::{Dict, Function, Value};
use smallvec::SmallVec;
use std::{borrow::Cow, rc::Rc};

const MAX_CALL_DEPTH: usize = 1000;
/// `quick` does not count its calls against the limit, so it stops short of it.
pub(super) const MAX_HOT_DEPTH: usize = MAX_CALL_DEPTH - quick::CALLS - 1;

/// A call that has not returned yet.
pub struct Active {
    pub def: &'static FunctionDef,
    pub site: Option<Node>,
    /// Whether it has met a condition that is not known, under which calling itself might never end.
    pub in_doubt: bool,
    /// What the program gave it, if it is a function of the library.
    pub args: Vec<Arg>,
}

impl Active {
    /// Whether the program has it as a call of one of its own functions.
    pub fn is_written(&self) -> bool {
        !self.def.span.source.is_library && !self.def.is_expression
    }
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
            && let Some(function) = frame
                .peek(name, |value| if let Value::Function(function) = value { Some(function.clone()) } else { None })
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
        let (mut inner, mut variables) = (function.frame(slots), def.parameters.iter().map(|each| each.variable));
        receiver.into_iter().zip(&mut variables).for_each(|(receiver, variable)| inner.set(variable, receiver));
        for (variable, argument) in variables.zip(arguments) {
            match self.quick(frame).number(argument.value) {
                Some(number) => inner.set_plain(variable, number),
                None => inner.set(variable, self.eval(argument.value, frame)?),
            }
        }
        set_here(site);
        match self.run_body(def, &[], &mut inner) {
            Ok(()) => Ok(self.take_result(&mut inner)),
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
                match self.method(&owner[0].value, name) {
                    Some(method) => {
                        let [owner] = owner;
                        if let Value::Function(own) = &method
                            && own.takes_simply(1, callee, arguments)
                        {
                            return self.call_simply(site, own, Some(owner.value), arguments, frame);
                        }
                        args.push(owner);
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
        if let Value::Type(class) = &function
            && let Some(constructor) = class.constructor.get()
        {
            function = constructor.clone();
        }
        let builtin = function.downcast::<Builtin>();
        if builtin.is_some_and(|builtin| builtin.needs_scope(args.len())) {
            args.push(Arg::keyword(symbol!("scope"), Value::opaque(self.scope_of(frame)), None));
        }
        let call = || self.call(&function, &args).map_err(|error| explained(error, callee, &function));
        match (builtin, &function) {
            (Some(builtin), _) if builtin.is_ufunc() => self.apply(site, &args, || reusing(&args, call)),
            (None, Value::Function(_) | Value::Type(_) | Value::Instance(_)) => {
                set_here(site);
                call().map_err(|error| self.locate(error, site, &args))
            }
            _ if function.is_failed() => Ok(Value::FAILED),
            _ => self.apply(site, &args, call),
        }
    }

    pub(super) fn eval_arguments(
        &self,
        arguments: &[Argument],
        frame: &mut Frame,
        args: &mut SmallVec<[Arg; 4]>,
    ) -> Result<()> {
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
                _ => args.push(Arg::new(self.eval(node, frame)?, *node)),
            }
        }
        Ok(())
    }

    /// Hands a call on to another callable. A circle of those enters no function, so they have a count of their own.
    #[inline]
    pub fn forward<T>(&self, call: impl FnOnce() -> Result<T>) -> Result<T> {
        // An ordinary call is handed on a few times: from a class or an instance to a method, and to its function.
        if self.forwards.get() >= MAX_CALL_DEPTH + 8 * self.calls.borrow().len() {
            return Err(too_deep().help("a method such as `__call__` may lead back to its own object"));
        }
        super::with(&self.forwards, self.forwards.get() + 1, || roomy(call))
    }

    pub(super) fn make_function(&self, def: &'static FunctionDef, frame: &mut Frame) -> Result<Value> {
        let default =
            |parameter: &Parameter| parameter.default.map_or(Ok(Value::Unbound), |default| self.eval(default, frame));
        let defaults = def.parameters.iter().map(default).collect::<Result<_>>()?;
        let is_bare = |each: &Parameter| each.kind == ParameterKind::Either && each.annotation.is_none();
        let is_simple = !def.span.source.is_library && !def.is_generator && def.parameters.iter().all(is_bare);
        let [id, _] = [fresh_id(), fresh_id()];
        Ok(Value::Function(Rc::new(Function {
            def,
            is_simple,
            misses: [(); 2].map(|()| quick::misses_at_first(is_simple && def.returns.is_none())),
            defaults,
            captures: frame.captures(def.frame),
            globals: frame.globals.clone(),
            id,
            body: Default::default(),
        })))
    }

    /// The source of the innermost function that is running.
    pub fn running_source(&self) -> Option<&'static Source> {
        self.calls.borrow().last().map(|call| call.def.span.source)
    }

    pub fn call_function(&self, function: &Function, args: &[Arg]) -> Result<Value> {
        if let Some(at) = super::torch::position_of_out(function, args) {
            return self.call_into(function, args, at);
        }
        let (def, slots) = (function.def.whole()?, self.spare_slots.borrow_mut().pop().unwrap_or_default());
        let mut frame = Frame::sharing(def.frame, function.globals.clone(), &function.captures, slots);
        bind_arguments(function, args, &mut frame)?;
        self.run_function(def, args, frame)
    }

    pub(super) fn run_function(&self, def: &'static FunctionDef, args: &[Arg], mut frame: Frame) -> Result<Value> {
        if def.is_generator && !self.is_futile(def) {
            def.reached.set(true);
            self.check_parameters(def, args, &mut frame)?;
            return Ok(Generator::value(def, frame));
        }
        self.run_body(def, args, &mut frame).map(|()| self.take_result(&mut frame))
    }

    /// Takes the result out of a frame, and keeps its memory.
    #[inline(always)]
    fn take_result(&self, frame: &mut Frame) -> Value {
        let result = frame.slots.pop().unwrap_or_default();
        frame.slots.iter_mut().for_each(|slot| slot.replace(Value::Unbound));
        frame.slots.drain(..).for_each(std::mem::forget);
        self.spare_slots.borrow_mut().push(std::mem::take(&mut frame.slots));
        result
    }

    /// Whether there are no steps left, or it is calling itself under a condition that is not known.
    #[inline(always)]
    fn is_futile(&self, def: &FunctionDef) -> bool {
        let is_in_doubt = |call: &Active| call.in_doubt && std::ptr::eq(call.def, def);
        self.is_exhausted() || (self.doubts.get() > 0 && self.calls.borrow().iter().any(is_in_doubt))
    }

    /// Leaves the result in the frame.
    #[inline(always)]
    fn run_body(&self, def: &'static FunctionDef, args: &[Arg], frame: &mut Frame) -> Result<()> {
        let site = here();
        if self.is_futile(def) {
            self.coverage.borrow_mut().unknown_results.extend(site.map(|site| site.span));
            *frame.returned() = Value::UNKNOWN;
            return Ok(());
        }
        def.reached.set(true);
        if def.parameters.iter().any(|parameter| parameter.annotation.is_some()) {
            self.check_parameters(def, args, frame)?;
        }
        self.within_call(def, site, args, frame, |frame| match self.exec_block(&def.body, frame)? {
            flow if flow.has(Flow::NEXT) => self.end_without_return(def, frame),
            _ => Ok(()),
        })
    }

    /// Runs a function's body, or one step of a generator, as a call that reports can name.
    #[inline(always)]
    pub(super) fn within_call<T>(
        &self,
        def: &'static FunctionDef,
        site: Option<Node>,
        args: &[Arg],
        frame: &mut Frame,
        run: impl FnOnce(&mut Frame) -> Result<T>,
    ) -> Result<T> {
        let (depth, outer_site) = (self.calls.borrow().len(), here());
        if depth >= MAX_HOT_DEPTH {
            self.is_hot.set(false);
            if depth >= MAX_CALL_DEPTH {
                return Err(too_deep().help(format!("`{}` may be missing the case that ends its recursion", def.name)));
            }
        }
        self.tick()?;
        let is_written = |arg: &&Arg| arg.node.is_some_and(|node| !node.span.source.is_library);
        let args =
            if def.span.source.is_library { args.iter().filter(is_written).cloned().collect() } else { Vec::new() };
        self.calls.borrow_mut().push(Active { def, site, in_doubt: false, args });
        let result = run(frame);
        if let Err(error) = &result {
            self.note_failed_call(error, def, frame);
        }
        self.calls.borrow_mut().truncate(depth);
        outer_site.into_iter().for_each(set_here);
        result
    }

    #[inline(always)]
    fn end_without_return(&self, def: &FunctionDef, frame: &mut Frame) -> Result<()> {
        let result = match std::mem::take(frame.returned()) {
            Value::Unbound => Value::None,
            returned => returned.merged(&Value::None, &Merge::either()),
        };
        let result = if def.returns.is_some() { self.check_result(def, None, result, frame)? } else { result };
        frame.returned().replace(result);
        Ok(())
    }
}

impl Function {
    #[inline(always)]
    pub(super) fn frame(&self, slots: Vec<Value>) -> Frame {
        Frame::sharing(self.def.frame, self.globals.clone(), &self.captures, slots)
    }

    /// One for each parameter, as `__defaults__` and `__kwdefaults__` now have them.
    pub fn current_defaults(&self) -> Cow<'_, [Value]> {
        let Some(body) = self.body.get() else { return Cow::Borrowed(&self.defaults) };
        let (mut defaults, positional) = (self.defaults.clone(), self.def.positional_count());
        let (in_order, by_name) =
            (body.read().slot(symbol!("__defaults__")), body.read().slot(symbol!("__kwdefaults__")));
        if in_order.is_bound() {
            let mut given = in_order.listed().unwrap_or_default();
            defaults[..positional].iter_mut().rev().for_each(|default| *default = given.pop().unwrap_or_default());
        }
        if by_name.is_bound() {
            for (default, parameter) in defaults.iter_mut().zip(&self.def.parameters).skip(positional) {
                *default = by_name
                    .as_dict()
                    .and_then(|given| given.read().variable(parameter.variable.symbol).cloned())
                    .unwrap_or_default();
            }
        }
        Cow::Owned(defaults)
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
    let positional = function.def.positional_count();
    if positional == parameters.len() && positional == args.len() && args.iter().all(|arg| arg.name.is_none()) {
        parameters.iter().zip(args).for_each(|(parameter, arg)| frame.set(parameter.variable, arg.value.clone()));
        return Ok(());
    }
    let (mut rest, mut keywords, mut next) = (Vec::new(), Dict::default(), 0);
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
            None if keywords.variable(keyword).is_none() => keywords.set_variable(keyword, arg.value.clone()),
            _ => return refuse(error!("type::arguments", "`{name}` got `{keyword}` twice")),
        }
    }
    if !rest.is_empty() && of_kind(Rest).is_none() {
        return refuse(error!("type::arguments", "`{name}` takes {}, but got {next}", count(positional, "argument")));
    }
    for (slot, (parameter, default)) in parameters.iter().zip(&*function.current_defaults()).enumerate() {
        match parameter.kind {
            Rest => frame.slots[slot] = Value::tuple(std::mem::take(&mut rest)),
            Keywords => frame.slots[slot] = std::mem::take(&mut keywords).into(),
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
