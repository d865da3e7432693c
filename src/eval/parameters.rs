//! Giving the arguments of a call to the parameters of a function that is written in tsr's language.

use super::Frame;
use crate::error::{Error, Result, Role, count, error};
use crate::object::Arg;
use crate::syntax::{ast::ParameterKind, symbol};
use crate::value::{Dict, Function, Value};
use std::borrow::Cow;

impl Function {
    /// Whether so many arguments simply go to its first parameters, and the others keep the defaults of its `def`.
    #[inline(always)]
    pub fn takes_simply(&self, count: usize) -> bool {
        let has_default = || self.body.get().is_none() && self.defaults.get(count).is_some_and(Value::is_bound);
        self.is_simple && (count == self.defaults.len() || has_default())
    }

    /// One for each parameter, as `__defaults__` and `__kwdefaults__` now have them.
    pub fn current_defaults(&self) -> Cow<'_, [Value]> {
        let Some(body) = self.body.get() else { return Cow::Borrowed(&self.defaults) };
        let (mut defaults, positional) = (self.defaults.to_vec(), self.def.positional_count());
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
}

pub(super) fn bind_arguments(function: &Function, name: &str, args: &[Arg], frame: &mut Frame) -> Result<()> {
    use ParameterKind::*;
    let parameters = &function.def.parameters;
    let refuse = |error: Error| Err(error.label(function.def.span, Role::Note, "defined here"));
    let of_kind = |kind| parameters.iter().position(|parameter| parameter.kind == kind);
    let positional = function.def.positional_count();
    if positional == parameters.len() && positional == args.len() && args.iter().all(|arg| arg.name.is_none()) {
        parameters.iter().zip(args).for_each(|(parameter, arg)| frame.set_from(parameter.variable, &arg.value));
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
            None if of_kind(Keywords).is_none() && !function.is_wrapped.get() => {
                if let Some(lacking) =
                    super::missing_keyword(name, keyword.text()).filter(|_| function.globals.is_library())
                {
                    return Err(lacking);
                }
                let error = error!(Code::NameKeyword, "`{name}` has no keyword `{keyword}`");
                return refuse(error.suggest(keyword.text(), named().map(|variable| variable.symbol.text())));
            }
            None if keywords.variable(keyword).is_none() => keywords.set_variable(keyword, arg.value.clone()),
            _ => return refuse(error!(Code::TypeArguments, "`{name}` got `{keyword}` twice")),
        }
    }
    if !rest.is_empty() && of_kind(Rest).is_none() && !function.is_wrapped.get() {
        return refuse(error!(Code::TypeArguments, "`{name}` takes {}, but got {next}", count(positional, "argument")));
    }
    for (slot, (parameter, default)) in parameters.iter().zip(&*function.current_defaults()).enumerate() {
        match parameter.kind {
            Rest => frame.slots[slot] = Value::tuple(std::mem::take(&mut rest)),
            Keywords => {
                keywords.open |= function.is_wrapped.get();
                frame.slots[slot] = std::mem::take(&mut keywords).into();
            }
            _ if frame.slots[slot].is_bound() => {}
            _ if default.is_bound() => frame.set(parameter.variable, default.clone()),
            _ if function.is_wrapped.get() => frame.set(parameter.variable, Value::UNKNOWN),
            _ => {
                return refuse(error!(
                    Code::TypeArguments,
                    "`{name}` needs an argument for `{}`", parameter.variable.symbol
                ));
            }
        }
    }
    Ok(())
}
