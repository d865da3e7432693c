//! Making and running the functions that are written in tsr's language.

use super::parameters::bind_arguments;
use super::statement::Flow;
use super::{Frame, Generator, Interp, quick};
use crate::error::{Error, Result, error};
use crate::journal::{Merge, State, fresh_id};
use crate::object::{Arg, preceded};
use crate::shape::{here, set_here};
use crate::stack::roomy;
use crate::syntax::{Source, ast::*};
use crate::value::{Function, Value};
use std::rc::Rc;

const MAX_CALL_DEPTH: usize = 1000;
/// `quick` does not count its calls against the limit, so it stops short of it.
pub(super) const MAX_HOT_DEPTH: usize = MAX_CALL_DEPTH - quick::CALLS - 1;

/// A call that has not returned yet.
#[derive(Clone, Copy)]
pub struct Active {
    pub def: &'static FunctionDef,
    pub site: Option<Node>,
    /// Whether it has met a condition that is not known, under which calling itself might never end.
    pub in_doubt: bool,
}

impl Active {
    /// Whether the program has it as a call of one of its own functions.
    pub fn is_written(&self) -> bool {
        !self.def.span.source.is_library && !self.def.is_expression
    }
}

impl Interp {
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
            op: Default::default(),
            is_wrapped: Default::default(),
        })))
    }

    /// The source of the innermost function that is running.
    pub fn running_source(&self) -> Option<&'static Source> {
        self.calls.borrow().last().map(|call| call.def.span.source)
    }

    pub fn is_in_library(&self) -> bool {
        self.running_source().is_some_and(|source| source.is_library)
    }

    /// A frame for a call, in the memory of an earlier one if there is any.
    #[inline(always)]
    pub(super) fn frame_for(&self, function: &Function, def: &'static FunctionDef) -> Box<Frame> {
        let Some(mut frame) = self.spare_frames.borrow_mut().pop() else {
            return Box::new(Frame::sharing(def.frame, function.globals.clone(), &function.captures));
        };
        if !Rc::ptr_eq(&frame.globals, &function.globals) {
            frame.globals = function.globals.clone();
        }
        frame.lay_out(def.frame, &function.captures);
        frame
    }

    /// Calls a method. Its receiver is the first argument.
    #[inline]
    pub fn call_on(&self, function: &Function, receiver: &Value, args: &[Arg]) -> Result<Value> {
        let parameters = &function.def.parameters;
        if !function.is_simple || parameters.len() != args.len() + 1 || args.iter().any(|arg| arg.name.is_some()) {
            return self.call_function(function, &preceded(receiver.clone(), args));
        }
        let (mut frame, mut result) = (self.frame_for(function, function.def), Value::Unbound);
        frame.set_from(parameters[0].variable, receiver);
        parameters[1..].iter().zip(args).for_each(|(parameter, arg)| frame.set_from(parameter.variable, &arg.value));
        self.run_body(function.def, frame, &mut result).map(|()| result)
    }

    pub fn call_function(&self, function: &Function, args: &[Arg]) -> Result<Value> {
        match function.op.get() {
            Some(op) => self.call_composite(op, function, args),
            None => self.enter_function(function, args),
        }
    }

    pub(super) fn enter_function(&self, function: &Function, args: &[Arg]) -> Result<Value> {
        let def = function.def.whole()?;
        let mut frame = self.frame_for(function, def);
        // The program knows the library's helpers by the function that it has called.
        let running = || self.parts_of_composite.get().filter(|_| def.span.source.is_own()).map(|running| running.0);
        let name = running().or(function.op.get().copied()).map_or(def.name.text(), |op| op.name);
        bind_arguments(function, name, args, &mut frame).map_err(|error| self.note_misfit(error, def.span))?;
        self.run_function(def, args, frame)
    }

    pub(super) fn run_function(&self, def: &'static FunctionDef, args: &[Arg], mut frame: Box<Frame>) -> Result<Value> {
        if def.parameters.iter().any(|parameter| parameter.annotation.is_some()) && !self.is_futile(def) {
            def.reached.set(true);
            self.check_parameters(def, args, &mut frame)?;
        }
        if def.is_generator && !self.is_futile(def) {
            def.reached.set(true);
            return Ok(Generator::value(def, frame));
        }
        let mut result = Value::Unbound;
        if !def.span.source.is_library || self.is_in_library() {
            return self.run_body(def, frame, &mut result).map(|()| result);
        }
        let is_written = |arg: &&Arg| arg.node.is_some_and(|node| !node.span.source.is_library);
        let outer = self.given_to_library.replace(args.iter().filter(is_written).cloned().collect());
        let outcome = self.run_body(def, frame, &mut result);
        self.given_to_library.replace(outer);
        outcome.map(|()| result)
    }

    /// Whether there are no steps left, or it is calling itself under a condition that is not known. The library's
    /// functions stand for built-in ones, which need no steps.
    #[inline(always)]
    fn is_futile(&self, def: &FunctionDef) -> bool {
        let is_in_doubt = |call: &Active| call.in_doubt && std::ptr::eq(call.def, def);
        (self.is_exhausted() && !def.span.source.is_own())
            || (self.doubts.get() > 0 && self.calls.borrow().iter().any(is_in_doubt))
    }

    /// Runs it on a frame whose parameters are bound, which is then kept for another call.
    #[inline(always)]
    pub(super) fn run_body(&self, def: &'static FunctionDef, mut frame: Box<Frame>, result: &mut Value) -> Result<()> {
        let site = here();
        if self.is_futile(def) {
            self.coverage.borrow_mut().unknown_results.extend(site.map(|site| site.span));
            self.note_unfollowed_call(def, &frame);
            *result = Value::UNKNOWN;
            return Ok(());
        }
        def.reached.set(true);
        if self.inspects.get() {
            self.after_parameters(def, &mut frame)?;
        }
        let entered = if self.launch.covers { self.enter_for_coverage(def, &frame) } else { None };
        self.within_call(
            def,
            site,
            &mut frame,
            #[inline(always)]
            |frame| match self.exec_block(&def.body, frame)? {
                flow if flow.has(Flow::NEXT) => self.end_without_return(def, frame),
                _ => Ok(()),
            },
        )?;
        result.take_from(frame.returned());
        if let Some(entered) = entered {
            self.leave_for_coverage(def, entered, result);
        }
        for slot in &mut frame.slots[..frame.names.len()] {
            slot.replace(Value::Unbound);
        }
        if !frame.labels.is_empty() {
            frame.labels.clear();
        }
        self.spare_frames.borrow_mut().push(frame);
        Ok(())
    }

    /// Runs a function's body, or one step of a generator, as a call that reports can name.
    #[inline(always)]
    pub(super) fn within_call<T>(
        &self,
        def: &'static FunctionDef,
        site: Option<Node>,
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
        self.calls.borrow_mut().push(Active { def, site, in_doubt: false });
        let result = run(frame);
        if let Err(error) = &result {
            self.note_failed_call(error, def, frame);
        }
        self.calls.borrow_mut().pop();
        outer_site.into_iter().for_each(set_here);
        result
    }

    #[inline(always)]
    fn end_without_return(&self, def: &FunctionDef, frame: &mut Frame) -> Result<()> {
        if !frame.returned().is_bound() && def.returns.is_none() {
            frame.returned().replace(Value::None);
            return Ok(());
        }
        let result = std::mem::take(frame.returned()).merged(&Value::None, &Merge::either());
        let result = if def.returns.is_some() { self.check_result(def, None, result, frame)? } else { result };
        frame.returned().replace(result);
        Ok(())
    }
}

impl Function {
    #[inline(always)]
    pub(super) fn frame(&self) -> Frame {
        Frame::sharing(self.def.frame, self.globals.clone(), &self.captures)
    }
}

fn too_deep() -> Error {
    error!(Code::LimitRecursion, "calls are nested more than {MAX_CALL_DEPTH} deep")
}
