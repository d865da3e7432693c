//! Functions and classes as the text of their parameters.

use super::{Interp, Registry};
use crate::error::joined;
use crate::object::Bound;
use crate::stack::roomy;
use crate::syntax::ast::{Parameter, ParameterKind};
use crate::syntax::symbol;
use crate::value::{Type, Value};
use std::rc::Rc;

/// How a function is called, as in `sum(a, axis=None)`. A method leaves out its receiver.
pub fn signature(interp: &Interp, function: &Value) -> Option<String> {
    let (name, parameters) = name_and_parameters(interp, function)?;
    Some(match Registry::documented(function) {
        Some(builtin) if builtin.is_indexed() || builtin.is_property() => builtin.signature(),
        _ => format!("{name}({})", joined(parameters)),
    })
}

fn name_and_parameters(interp: &Interp, function: &Value) -> Option<(&'static str, Vec<String>)> {
    match function {
        Value::Type(class) if class.native.is_none() => Some((class.name(), of_class(interp, class)?)),
        Value::Function(own) => {
            let name = own.op.get().map_or(own.def.name.text(), |op| op.name);
            Some((name, own.def.parameters.iter().map(written).collect()))
        }
        _ if let Some(bound) = function.downcast::<Bound>() => {
            let (name, parameters) = roomy(|| name_and_parameters(interp, &bound.callee))?;
            let given = bound.args.iter().filter(|arg| arg.name.is_none()).count();
            Some((name, parameters.into_iter().skip(given).collect()))
        }
        _ => Registry::documented(function).map(|builtin| (builtin.name, builtin.shown_parameters().collect())),
    }
}

fn of_class(interp: &Interp, class: &Rc<Type>) -> Option<Vec<String>> {
    if interp.inherits(class, symbol!("__init__")) {
        return Some(Vec::new());
    }
    let init = interp.member(class, symbol!("__init__")).value;
    if let Value::Function(own) = &init
        && own.def.parameters.iter().any(|parameter| parameter.kind == ParameterKind::Rest)
        && let Some(settings) = settings(interp, &interp.member(class, symbol!("_signature")).value)
    {
        return Some(settings);
    }
    Some(name_and_parameters(interp, &init)?.1.into_iter().skip(1).collect())
}

/// The library's layers list their parameters in a dict, where `...` stands for no default.
fn settings(interp: &Interp, settings: &Value) -> Option<Vec<String>> {
    let setting = |(name, default): (crate::syntax::Symbol, Value)| match default {
        Value::Ellipsis => Some(format!("{name}")),
        _ => Some(format!("{name}={}", interp.repr(&default).ok()?)),
    };
    let entries = settings.as_dict()?.read().named();
    Some(entries.into_iter().filter_map(setting).collect())
}

fn written(parameter: &Parameter) -> String {
    let stars = match parameter.kind {
        ParameterKind::Rest => "*",
        ParameterKind::Keywords => "**",
        _ => "",
    };
    let annotation = parameter.annotation.iter().map(|annotation| format!(": {}", annotation.node.span.one_line()));
    let default = parameter.default.map(|default| format!("={}", default.span.one_line()));
    annotation.chain(default).fold(format!("{stars}{}", parameter.variable.symbol), |text, part| text + &part)
}
