//! The arguments of a library function, as its body reads them.

use super::builtin::Parameter;
use super::{Builtin, Interp};
use crate::code::Code;
use crate::dialect::Dialect;
use crate::error::{Error, Result, Role, count, error};
use crate::kernels::DType;
use crate::lints::Reading;
use crate::object::Arg;
use crate::ops::{axes, create::require_sizes};
use crate::shape::{Axes, Axis, Dim};
use crate::syntax::ast::{Node, ParameterKind};
use crate::tensor::Tensor;
use crate::value::Value;
use smallvec::SmallVec;
use std::rc::Rc;

/// One call of a library function. Arguments are read by the first name of their parameter.
pub struct Call<'a> {
    pub interp: &'a Interp,
    pub builtin: &'a Builtin,
    pub args: &'a [Arg],
    /// For each parameter, the position of its argument. For `*rest`, that of the first. `None` if they are in order.
    given: Option<SmallVec<[Option<usize>; 8]>>,
    out: Option<usize>,
    pub(super) reading: Reading,
}

impl<'a> Call<'a> {
    #[inline(always)]
    pub(super) fn new(interp: &'a Interp, builtin: &'a Builtin, args: &'a [Arg]) -> Self {
        Self { interp, builtin, args, given: None, out: None, reading: Reading::default() }
    }

    pub(super) fn bind(&mut self) -> Result<()> {
        let (name, parameters) = (self.builtin.name, self.builtin.parameters());
        let usage = |error: Error| error.help(format!("it is called as `{}`", self.builtin.signature()));
        let of_kind = |kind| parameters.iter().position(|parameter| parameter.kind == kind);
        let positional = parameters.iter().take_while(|parameter| parameter.kind == ParameterKind::Either).count();
        // With `**`, the names of the receiver and of `*` are free for the program's own use.
        let takes_keyword = |parameter: &Parameter| match parameter.kind {
            ParameterKind::Keywords => false,
            ParameterKind::Rest => of_kind(ParameterKind::Keywords).is_none(),
            _ => !matches!(parameter.name, "self" | "cls"),
        };
        let mut places = 0..positional;
        let mut given: SmallVec<[_; 8]> = SmallVec::from_elem(None, parameters.len());
        for (at, arg) in self.args.iter().enumerate() {
            let Some(keyword) = arg.name.map(|keyword| keyword.text()) else {
                let Some(index) = places.next().or(of_kind(ParameterKind::Rest)) else {
                    let got = self.args.iter().filter(|arg| arg.name.is_none()).count();
                    let error = error!(
                        Code::TypeArguments,
                        "`{name}` takes at most {} by position, but got {got}",
                        count(positional, "argument")
                    );
                    return Err(usage(error));
                };
                given[index].get_or_insert(at);
                continue;
            };
            match parameters.iter().position(|parameter| takes_keyword(parameter) && parameter.names.contains(&keyword))
            {
                Some(index) if given[index].replace(at).is_some() => {
                    return Err(usage(error!(Code::TypeArguments, "`{name}` got `{keyword}` twice")));
                }
                None if keyword == "out"
                    && self.builtin.is_operation()
                    && of_kind(ParameterKind::Keywords).is_none() =>
                {
                    self.out = Some(at)
                }
                None if of_kind(ParameterKind::Keywords).is_none() => {
                    let missing = super::unsupported::missing_keyword(name, keyword);
                    if let Some(error) = missing.filter(|_| self.builtin.is_operation()) {
                        return Err(usage(error));
                    }
                    let error = usage(error!(Code::NameKeyword, "`{name}` has no keyword `{keyword}`"));
                    return Err(
                        error.suggest(keyword, parameters.iter().flat_map(|parameter| parameter.names.iter().copied()))
                    );
                }
                _ => {}
            }
        }
        self.given = Some(given);
        self.out = self.out.or(self.position("out").filter(|_| self.builtin.is_operation()));
        match parameters
            .iter()
            .enumerate()
            .find(|(index, parameter)| self.given(*index).is_none() && parameter.is_required())
        {
            Some((_, missing)) => {
                Err(usage(error!(Code::TypeArguments, "`{name}` needs an argument for `{}`", missing.name)))
            }
            None => Ok(()),
        }
    }

    /// The tensor that `out=` names, alone or in a tuple.
    pub(super) fn target(&self) -> Result<Option<&'a Tensor>> {
        let Some(Arg { value, node, .. }) = self.out.map(|at| &self.args[at]) else { return Ok(None) };
        let only = match value {
            Value::Tuple(tuple) if tuple.items.len() == 1 => &tuple.items[0],
            _ => value,
        };
        match only {
            Value::Tensor(target) => Ok(Some(target)),
            _ if only.is_none() || only.is_opaque() => Ok(None),
            _ => {
                let error = value.refuse("a tensor as `out`");
                Err(node.iter().fold(error, |error, node| error.label(node.span, Role::Operand, value.described())))
            }
        }
    }

    #[inline]
    fn index(&self, name: &str) -> Option<usize> {
        // The names are short, and comparing them byte by byte takes no call.
        let is_it = |own: &str| own.len() == name.len() && own.bytes().zip(name.bytes()).all(|(a, b)| a == b);
        self.builtin.parameters().iter().position(|parameter| is_it(parameter.name))
    }

    #[inline(always)]
    fn given(&self, index: usize) -> Option<usize> {
        match &self.given {
            Some(given) => given[index],
            None => (index < self.args.len()).then_some(index),
        }
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.given(self.index(name)?)
    }

    /// The argument, or else the parameter's default.
    #[inline]
    pub fn get(&self, name: &str) -> &'a Value {
        self.index(name).map_or(&self.interp.unbound, |index| self.at(index))
    }

    /// As `get`, by the position of the parameter. That is quicker, for the methods that inner loops call.
    #[inline]
    pub fn at(&self, index: usize) -> &'a Value {
        match self.given(index) {
            Some(at) => &self.args[at].value,
            None => self.builtin.parameters()[index].default.as_ref().unwrap_or(&self.interp.unbound),
        }
    }

    /// The first argument, as the built-in value that it is or derives from.
    #[inline]
    pub fn receiver(&self) -> Value {
        self.args.first().map(|arg| arg.value.plain()).unwrap_or_default()
    }

    /// Whether the parameter has a value other than `None`.
    pub fn has(&self, name: &str) -> bool {
        !matches!(self.get(name), Value::None | Value::Unbound)
    }

    /// The expression that gave the argument.
    pub fn node(&self, name: &str) -> Option<Node> {
        self.args[self.position(name)?].node
    }

    /// Whether the call has this very keyword.
    pub fn spells(&self, keyword: &str) -> bool {
        self.args.iter().any(|arg| arg.name.is_some_and(|name| name.text() == keyword))
    }

    /// The arguments that `*name` takes.
    pub fn rest(&self, name: &str) -> Vec<Value> {
        let Some(first) = self.position(name) else { return Vec::new() };
        let rest = self.args.iter().enumerate().skip(first).filter(|(at, arg)| *at == first || arg.name.is_none());
        rest.map(|(_, arg)| arg.value.clone()).collect()
    }

    /// As `rest`, where they may also come as one list: `reshape(2, 3)` or `reshape((2, 3))`.
    pub fn spread(&self, name: &str) -> Result<Vec<Value>> {
        match &self.rest(name)[..] {
            [only] => only.to_several(),
            several => Ok(several.to_vec()),
        }
    }

    /// The arguments that `**name` takes.
    pub fn keywords(&self) -> impl Iterator<Item = (&'static str, &'a Value)> {
        let extra = self
            .args
            .iter()
            .enumerate()
            .filter(|(at, _)| self.given.as_ref().is_some_and(|given| !given.contains(&Some(*at))));
        extra.filter_map(|(_, arg)| Some((arg.name?.text(), &arg.value)))
    }

    /// Converts an argument, and says in an error which one was wrong.
    pub fn read<T>(&self, name: &str, convert: impl FnOnce(&'a Value) -> Result<T>) -> Result<T> {
        convert(self.get(name)).map_err(|mut error| {
            if error.code == Code::TypeArgument && error.primary().is_none() {
                error.message = format!(
                    "`{}` {}",
                    self.builtin.name,
                    error.message.replacen(Value::BUT_GOT, &format!(" as `{name}`{}", Value::BUT_GOT), 1)
                );
            }
            match self.node(name).filter(|_| error.operands.is_empty() && error.primary().is_none()) {
                Some(node) => error.label(node.span, Role::Operand, self.get(name).described()),
                None => error,
            }
        })
    }

    /// As `read`, for a parameter that may be `None`.
    pub fn optional<T>(&self, name: &str, convert: impl FnOnce(&'a Value) -> Result<T>) -> Result<Option<T>> {
        self.has(name).then(|| self.read(name, convert)).transpose()
    }

    /// The argument as a tensor. A Python number stays weak.
    pub fn tensor(&self, name: &str) -> Result<Tensor> {
        self.read(name, |value| match value {
            Value::Tuple(tuple) if matches!(tuple.items.first(), Some(Value::Tensor(x)) if x.dialect == Dialect::Torch && x.rank() > 0) => {
                Err(value.refuse("a tensor").help("unpack it first, as in `output, state = …`"))
            }
            _ => value.to_tensor(),
        })
    }

    pub fn tensors(&self, name: &str) -> Result<Vec<Tensor>> {
        self.read(name, |list| self.interp.items(list)?.iter().map(Value::to_tensor).collect())
    }

    pub fn int(&self, name: &str) -> Result<i64> {
        self.read(name, Value::to_i64)
    }

    pub fn float(&self, name: &str) -> Result<f64> {
        self.read(name, Value::to_float)
    }

    pub fn dim(&self, name: &str) -> Result<Dim> {
        self.read(name, Value::to_dim)
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        self.read(name, |value| self.interp.truth(value)?.known())
    }

    pub fn str(&self, name: &str) -> Result<Rc<str>> {
        self.read(name, Value::to_str)
    }

    pub fn dtype(&self) -> Result<Option<DType>> {
        self.optional("dtype", Value::to_dtype)
    }

    /// The size of a new axis.
    pub fn size(&self, name: &str) -> Result<Axis> {
        let axis = self.read(name, Value::to_axis)?;
        require_sizes(std::slice::from_ref(&axis)).map(|()| axis)
    }

    pub fn shape(&self, name: &str) -> Result<Axes> {
        let axes = self.read(name, Value::to_sizes)?;
        require_sizes(&axes).map(|()| axes)
    }

    /// Passes these arguments on to a function that is written in tsr's own language.
    pub fn delegate<const N: usize>(&self, function: &str, names: [&str; N]) -> Result<Value> {
        self.interp.invoke(&self.interp.prelude(function)?, names.map(|name| self.get(name).clone()))
    }

    /// Tells warnings along which axes of `x` the function works.
    pub fn note_axes(&self, x: &Tensor, axes: &[usize]) {
        self.reading.along.get_or_init(|| (x.clone(), axes.into()));
    }

    /// Tells warnings the sizes that the function was given.
    pub fn note_sizes(&self, sizes: Vec<Value>) {
        self.reading.sizes.get_or_init(|| sizes);
    }

    /// The position of one axis of `x`, given by number or name.
    pub fn axis(&self, name: &str, x: &Tensor) -> Result<usize> {
        self.read(name, Value::to_axis_ref)?.of(x)
    }

    pub fn axis_refs(&self, name: &str) -> Result<Vec<axes::AxisRef>> {
        self.read(name, |value| value.to_several()?.iter().map(Value::to_axis_ref).collect())
    }

    /// The positions of one or several different axes of `x`.
    pub fn axes(&self, name: &str, x: &Tensor) -> Result<Vec<usize>> {
        axes::distinct(&self.axis_refs(name)?, x, x.rank())
    }
}
