//! Functions and classes as the text of their parameters.

use super::{Bound, Builtin, Class, Function};
use crate::error::joined;
use crate::syntax::Symbol;
use crate::syntax::ast::{Parameter, ParameterKind};
use crate::value::Value;

/// How a function is called, as in `sum(a, axis=None)`. A method leaves out its receiver.
pub fn signature(function: &Value) -> Option<String> {
    if let Some(class) = function.downcast::<Class>() {
        let whole = signature(&class.find(Symbol::new("__init__"))?)?;
        if let Some(settings) = settings(class).filter(|_| whole.contains("*args")) {
            return Some(format!("{}({settings})", class.name));
        }
        return Some(format!("{}({}", class.name, whole.split_once(", ").map_or(")", |parts| parts.1)));
    }
    if let Some(bound) = function.downcast::<Bound>() {
        let whole = super::roomy(|| signature(&bound.callee))?;
        let (name, parameters) = whole.strip_suffix(')')?.split_once('(')?;
        let given = bound.args.iter().filter(|arg| arg.name.is_none()).count();
        return Some(format!("{name}({})", joined(parameters.split(", ").skip(given))));
    }
    let of_program =
        |Function { def, .. }: &Function| format!("{}({})", def.name, joined(def.parameters.iter().map(written)));
    function.downcast::<Builtin>().map(Builtin::signature).or_else(|| function.downcast::<Function>().map(of_program))
}

/// The library's layers list their parameters in a dict, where `...` stands for no default.
fn settings(layer: &Class) -> Option<String> {
    let Value::Dict(settings) = &layer.find(Symbol::new("_signature"))? else { return None };
    let entries: Vec<_> = settings.read().entries.values().cloned().collect();
    let setting = |(name, default): &(Value, Value)| match default {
        Value::Ellipsis => name.text().ok(),
        _ => Some(format!("{}={}", name.text().ok()?, default.repr().ok()?)),
    };
    Some(joined(entries.iter().filter_map(setting)))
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
