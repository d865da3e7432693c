//! Library functions, and how their signatures are read.

use super::{Call, Interp, dialect::admit};
use crate::error::{Error, Result, joined};
use crate::kernels::{REAL_FUNCTIONS, RealFunction, ufunc::Ufunc};
use crate::native::Native;
use crate::object::{Arg, Bound};
use crate::op::{Class, Op};
use crate::ops::broadcast::store_result;
use crate::syntax::ast::ParameterKind;
use crate::tensor::Form;
use crate::value::{Opaque, Value};
use std::{cell::Cell, cell::OnceCell, ops::Range};

pub type Body = Box<dyn Fn(&Call) -> Result<Value>>;

pub struct Builtin {
    pub space: &'static str,
    /// The class whose member it is.
    pub owner: Option<Native>,
    pub name: &'static str,
    pub doc: &'static str,
    pub example: &'static str,
    /// As written in the signature. A property has none.
    pub written: Option<&'static str>,
    parsed: OnceCell<Vec<Parameter>>,
    op: OnceCell<&'static Op>,
    usage: Cell<Usage>,
    is_ufunc: OnceCell<bool>,
    of_one_float: OnceCell<Option<RealFunction>>,
    in_order: OnceCell<Range<usize>>,
    body: Body,
}

#[derive(Clone, Copy, PartialEq)]
enum Usage {
    /// An operation may also be a method of its first argument.
    Any,
    Function,
    Brackets,
}

pub(super) struct Parameter {
    /// The first of its names, by which the body reads it.
    pub name: &'static str,
    pub names: Vec<&'static str>,
    pub kind: ParameterKind,
    pub default: Option<Value>,
}

impl Parameter {
    pub fn is_required(&self) -> bool {
        self.default.is_none() && matches!(self.kind, ParameterKind::Either | ParameterKind::KeywordOnly)
    }
}

fn literal(text: &'static str) -> Value {
    match text {
        "..." => Value::Unbound,
        "None" => Value::None,
        "True" | "False" => (text == "True").into(),
        _ => (text.parse::<i64>().map(Value::from).ok())
            .or_else(|| text.parse::<f64>().map(Value::from).ok())
            .unwrap_or_else(|| text.trim_matches('\'').replace("\\n", "\n").into()),
    }
}

impl Builtin {
    pub fn new(
        space: &'static str,
        owner: Option<Native>,
        name: &'static str,
        written: Option<&'static str>,
        doc: &'static str,
        example: &'static str,
        body: Body,
    ) -> Self {
        Self {
            space,
            owner,
            name,
            doc,
            example,
            written,
            parsed: OnceCell::new(),
            op: OnceCell::new(),
            usage: Cell::new(Usage::Any),
            is_ufunc: OnceCell::new(),
            of_one_float: OnceCell::new(),
            in_order: OnceCell::new(),
            body,
        }
    }

    /// Says which operation it is, if that is one that others must know.
    pub fn is(&self, op: &'static Op) -> &Self {
        self.op.get_or_init(|| op);
        self
    }

    /// Says that it works on each element, for one that has no `Op` in a family's file.
    pub fn elementwise(&self) -> &Self {
        self.of_class(Class::Elementwise)
    }

    pub fn of_class(&self, class: Class) -> &Self {
        self.is(Op::unlisted(self.name, class))
    }

    pub(super) fn declared_class(&self) -> Class {
        self.op.get().map_or(Class::Other, |op| op.class)
    }

    /// Says that its first argument is no tensor, so that it is no method of tensors.
    pub fn no_method(&self) -> &Self {
        self.usage.set(Usage::Function);
        self
    }

    /// Says that it is written with brackets, as `np.r_[…]` is.
    pub fn indexed(&self) -> &Self {
        self.usage.set(Usage::Brackets);
        self
    }

    pub fn op(&self) -> &'static Op {
        self.op.get_or_init(|| Op::unlisted(self.name, Class::Other))
    }

    pub fn is_property(&self) -> bool {
        self.written.is_none()
    }

    fn receives(&self, name: &str) -> bool {
        self.written.is_some_and(|written| written.split(", ").next() == Some(name))
    }

    pub fn is_method(&self) -> bool {
        self.receives("self")
    }

    pub fn is_class_method(&self) -> bool {
        self.receives("cls")
    }

    /// Whether a call with so many arguments leaves something to be found in the caller's variables.
    pub(super) fn needs_scope(&self, given: usize) -> bool {
        self.space == super::SCOPED && (given == 0 || given + 1 < self.parameters().len())
    }

    pub fn is_indexed(&self) -> bool {
        self.usage.get() == Usage::Brackets
    }

    /// As the manual shows it, with one spelling of each name.
    pub fn signature(&self) -> String {
        if self.is_indexed() {
            return format!("{}[…]", self.name);
        }
        self.written.map_or(self.name.into(), |_| format!("{}({})", self.name, joined(self.shown_parameters())))
    }

    pub(super) fn shown_parameters(&self) -> impl Iterator<Item = String> {
        let plain = |text: &str| match text.split_once('|') {
            Some((name, rest)) => format!("{name}{}", rest.find('=').map_or("", |at| &rest[at..])),
            None => text.into(),
        };
        self.written.unwrap_or_default().split(", ").map(plain)
    }

    pub fn help(&self) -> String {
        let example = (!self.example.is_empty()).then(|| format!("example: {}", self.example));
        let lines = [self.signature(), self.doc.into()].into_iter().chain(example).filter(|line| !line.is_empty());
        lines.collect::<Vec<_>>().join("\n  ")
    }

    pub(super) fn parameters(&self) -> &[Parameter] {
        self.parsed.get_or_init(|| {
            let (mut parameters, mut usual) = (Vec::new(), ParameterKind::Either);
            for text in self.written.unwrap_or("self").split(", ") {
                let (starred, default) =
                    text.split_once('=').map_or((text, None), |(names, default)| (names, Some(literal(default))));
                let names = starred.trim_start_matches('*');
                let kind = [usual, ParameterKind::Rest, ParameterKind::Keywords][starred.len() - names.len()];
                usual = if kind == ParameterKind::Rest { ParameterKind::KeywordOnly } else { usual };
                parameters.extend((!names.is_empty()).then(|| Parameter {
                    name: names.split('|').next().unwrap_or(names),
                    names: names.split('|').collect(),
                    kind,
                    default,
                }));
            }
            parameters
        })
    }

    pub fn ufunc(&self) -> Option<&'static Ufunc> {
        if self.space == "numpy" { Ufunc::of(self.op.get()?) } else { None }
    }

    pub(super) fn is_ufunc(&self) -> bool {
        *self.is_ufunc.get_or_init(|| self.ufunc().is_some())
    }

    /// What it computes, if it is one of `math`'s functions of one float.
    #[inline]
    pub(super) fn of_one_float(&self) -> Option<RealFunction> {
        let find = || REAL_FUNCTIONS.iter().find(|each| self.space == "math" && each.0 == self.name).map(|each| each.1);
        *self.of_one_float.get_or_init(find)
    }

    pub fn is_operation(&self) -> bool {
        self.space.starts_with("numpy") || matches!(self.space, "tsr" | "tensor" | "ufunc")
    }

    pub fn takes_tensor(&self) -> bool {
        let first = self.parameters().first();
        self.usage.get() == Usage::Any && first.is_some_and(|first| first.kind == ParameterKind::Either)
    }

    /// The numbers of positional arguments that simply go to the parameters in order.
    fn in_order(&self) -> &Range<usize> {
        self.in_order.get_or_init(|| {
            let is_ordinary = |each: &&Parameter| each.kind == ParameterKind::Either && each.name != "out";
            let least = self.parameters().iter().rposition(Parameter::is_required).map_or(0, |last| last + 1);
            least..self.parameters().iter().take_while(is_ordinary).count() + 1
        })
    }

    /// Whether these are an operation's keywords alone, as in `sum(axis=1)`.
    fn lacks_first(&self, args: &[Arg]) -> bool {
        let first =
            self.parameters().first().filter(|first| first.kind == ParameterKind::Either && first.is_required());
        let is_lacking =
            |first: &Parameter| args.iter().all(|arg| arg.name.is_some_and(|name| !first.names.contains(&name.text())));
        first.is_some_and(is_lacking) && self.is_operation() && !args.is_empty()
    }

    pub fn call(&self, itself: &Value, interp: &Interp, args: &[Arg]) -> Result<Value> {
        let cast = if interp.autocasts() && self.op.get().is_some() { interp.autocast(self.op(), args)? } else { None };
        let args = cast.as_deref().unwrap_or(args);
        self.call_as_given(itself, interp, args).or_else(|error| self.retry(error, itself, interp, args))
    }

    /// Calls again, if the error may come from objects that stand for numbers, tensors or paths.
    #[cold]
    pub(super) fn retry(&self, error: Error, itself: &Value, interp: &Interp, args: &[Arg]) -> Result<Value> {
        let values: Vec<_> = args.iter().map(|arg| arg.value.clone()).collect();
        let is_numeric = self.is_operation() || matches!(self.space, "math" | "internal" | "einops");
        let Some(values) = interp.converted_after(&error, &values, is_numeric)? else { return Err(error) };
        let args: Vec<_> = args.iter().zip(values).map(|(arg, value)| Arg { value, ..*arg }).collect();
        self.call_as_given(itself, interp, &args)
            .map_err(|second| if second.code == error.code { error } else { second })
    }

    /// Whether it is a method of a container or string, and so many arguments simply go to its parameters.
    #[inline(always)]
    pub(super) fn is_plain_method(&self, given: usize) -> bool {
        matches!(self.owner, Some(Native::List | Native::Dict | Native::Set | Native::Str))
            && self.in_order().contains(&given)
    }

    #[inline(always)]
    pub(super) fn call_in_order(&self, interp: &Interp, args: &[Arg]) -> Result<Value> {
        (self.body)(&Call::new(interp, self, args))
    }

    #[inline]
    fn call_as_given(&self, itself: &Value, interp: &Interp, args: &[Arg]) -> Result<Value> {
        let mut call = Call::new(interp, self, args);
        if !self.in_order().contains(&args.len()) || args.iter().any(|arg| arg.name.is_some()) {
            if self.lacks_first(args) {
                return Ok(Value::opaque(Bound { callee: itself.clone(), args: args.to_vec() }));
            }
            call.bind()?;
        }
        let target = call.target()?;
        let result = self.perform(&call);
        let Some(target) = target else { return result };
        let stored = result.and_then(|result| store_result(target, &result.to_tensor()?));
        if stored.as_ref().is_err_and(Error::is_unknowable) {
            target.forget_written();
        }
        stored.map(|()| target.clone().into())
    }

    #[inline]
    fn perform(&self, call: &Call) -> Result<Value> {
        let site = crate::shape::here();
        let admitted = self.op.get().map_or(Ok(()), |op| admit(op, call.args));
        let mut result = admitted.and_then(|()| (self.body)(call)).map_err(|mut error| {
            error.op = error.op.or(Some(self.op()));
            error
        })?;
        if crate::tensor::is_live() && self.is_operation() {
            super::gradients::keep_in_graph(self.op(), call.args, &mut result);
        }
        let gives_tensors = match &mut result {
            // A Python number that an operation hands back has become NumPy's.
            Value::Tensor(tensor) if tensor.form == Form::Weak => {
                *tensor = tensor.clone().with_form(Form::Scalar);
                true
            }
            Value::Tensor(_) => true,
            Value::Tuple(_) | Value::List(_) => {
                self.is_operation() || self.space == "einops" || self.declared_class() == Class::Layer
            }
            _ => false,
        };
        // A special method is observed as the operator that has called it.
        if let Some(site) = site
            && gives_tensors
            && self.space != super::SPECIAL
        {
            call.interp.observe_each(self.op(), site, call.args, &call.reading, &mut result)?;
        }
        Ok(result)
    }
}

impl Opaque for Builtin {
    fn native(&self) -> Native {
        if self.is_ufunc() { Native::Ufunc } else { Native::BuiltinFunction }
    }
}
