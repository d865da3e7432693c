//! Functions and classes as the text of their parameters.

use super::{Builtin, Interp, Registry};
use crate::error::joined;
use crate::object::Bound;
use crate::syntax::ast::{Parameter, ParameterKind};
use crate::syntax::symbol;
use crate::value::Value;

/// How a function is called, as in `sum(a, axis=None)`. A method leaves out its receiver.
pub fn signature(interp: &Interp, function: &Value) -> Option<String> {
    if let Value::Type(class) = function
        && class.native.is_none()
    {
        let whole = signature(interp, &interp.member(class, symbol!("__init__")).value)?;
        if let Some(settings) =
            settings(interp, &interp.member(class, symbol!("_signature")).value).filter(|_| whole.contains("*args"))
        {
            return Some(format!("{}({settings})", class.name()));
        }
        let parameters = if interp.inherits(class, symbol!("__init__")) { None } else { whole.split_once(", ") };
        return Some(format!("{}({}", class.name(), parameters.map_or(")", |parts| parts.1)));
    }
    if let Some(bound) = function.downcast::<Bound>() {
        let whole = super::roomy(|| signature(interp, &bound.callee))?;
        let (name, parameters) = whole.strip_suffix(')')?.split_once('(')?;
        let given = bound.args.iter().filter(|arg| arg.name.is_none()).count();
        return Some(format!("{name}({})", joined(parameters.split(", ").skip(given))));
    }
    match function {
        Value::Function(own) => Some(format!("{}({})", own.def.name, joined(own.def.parameters.iter().map(written)))),
        _ => Registry::documented(function).map(Builtin::signature),
    }
}

/// The library's layers list their parameters in a dict, where `...` stands for no default.
fn settings(interp: &Interp, settings: &Value) -> Option<String> {
    let setting = |(name, default): (crate::syntax::Symbol, Value)| match default {
        Value::Ellipsis => Some(format!("{name}")),
        _ => Some(format!("{name}={}", interp.repr(&default).ok()?)),
    };
    let entries = settings.as_dict()?.read().named();
    Some(joined(entries.into_iter().filter_map(setting)))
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
