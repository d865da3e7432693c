//! Saying in which layer of a model an error arose.

use super::{Instance, Interp};
use crate::error::{Error, Result, Role};
use crate::syntax::Symbol;
use crate::syntax::ast::{Argument, ExprKind, Node};
use crate::value::Value;

const BUILDERS_SHOWN: usize = 4;

impl Interp {
    /// Runs a layer's `forward`, so that an error in it says which layer it was.
    pub fn within(&self, layer: &Value, run: impl FnOnce() -> Result<Value>) -> Result<Value> {
        self.layers.borrow_mut().push(layer.clone());
        let result = run().map_err(|error| self.with_layer(error));
        self.layers.borrow_mut().pop();
        result
    }

    /// Adds the path and kind of the innermost layer that is running, and the place that built it.
    pub(super) fn with_layer(&self, mut error: Error) -> Error {
        let layers = self.layers.borrow();
        let Some(layer) = layers.last().and_then(Value::downcast::<Instance>) else { return error };
        if error.layer.is_some() || error.primary().is_some() || !matches!(error.family(), "shape" | "type") {
            return error;
        }
        let path: Vec<String> = layers.windows(2).filter_map(|pair| path_to(&pair[0], &pair[1], 3)).collect();
        let place = if path.is_empty() { String::new() } else { format!(" `{}`", path.join(".")) };
        error.message = format!("in {}{place}: {}", layer.class.name, error.message);
        error.layer = Some(layer.site);
        let is_ours = layer
            .class
            .find(Symbol::new("forward"))
            .is_some_and(|forward| forward.downcast::<super::Function>().is_some_and(|own| own.module.is_library));
        for operand in error.operands.iter_mut().filter(|operand| operand.caption.is_none()) {
            let is_it = |value: &Value| matches!(value, Value::Tensor(own) if own.storage_id() == operand.storage);
            operand.caption = name_in(layer, is_it).or_else(|| is_ours.then(|| "input".into()));
        }
        match layer.site.filter(|_| is_ours) {
            Some(site) => with_builders(error, layer, site),
            None => error,
        }
    }

    /// The calls that are building a layer now. A model that is built without arguments says nothing of its sizes.
    pub(super) fn builders(&self) -> Vec<Node> {
        let calls = self.calls.borrow();
        let own = calls.iter().rev().filter(|call| !call.def.span.source.is_library);
        let sites = own.filter_map(|call| {
            call.site.filter(|site| call.def.name.text() != "__init__" || !arguments(site).is_empty())
        });
        sites.take(BUILDERS_SHOWN).collect()
    }
}

/// Labels the call that built a layer, and those around it as far as the one that spells out a size at fault.
fn with_builders(mut error: Error, layer: &Instance, site: Node) -> Error {
    let name = layer.class.name;
    let sizes: Vec<_> = error.operands.iter().filter_map(|each| each.clashing_axis()?.size.known()).collect();
    let is_at_fault =
        |argument: &&Argument| matches!(argument.value.kind, ExprKind::Int(size) if sizes.contains(&(size as i64)));
    error = error.label(site.focus(), Role::Note, format!("the {name} is built here"));
    if arguments(site).first().is_none_or(|first| is_at_fault(&first)) {
        return error;
    }
    for &call in &layer.builders {
        error.builders.push(call);
        if let Some(literal) = arguments(call).iter().find(is_at_fault).map(|argument| argument.value.span) {
            return error.label(literal, Role::Note, format!("{} is written here, for the {name}", literal.text()));
        }
        if error.labels.iter().all(|label| label.span != call.focus()) {
            error = error.label(call.focus(), Role::Note, format!("this call builds the {name}"));
        }
    }
    error
}

fn arguments(call: Node) -> &'static [Argument] {
    if let ExprKind::Call(_, arguments) = &call.kind { arguments } else { &[] }
}

/// The first attribute of a layer that passes the test.
fn name_in(layer: &Instance, test: impl Fn(&Value) -> bool) -> Option<String> {
    layer.attributes.0.read().entries.values().find(|(_, value)| test(value))?.0.text().ok()
}

/// The attributes that lead from one layer to another, which may be inside containers.
fn path_to(outer: &Value, inner: &Value, depth: usize) -> Option<String> {
    let outer = outer.downcast::<Instance>().filter(|_| depth > 0)?;
    let through =
        |(name, value): &(Value, Value)| Some(format!("{}.{}", name.text().ok()?, path_to(value, inner, depth - 1)?));
    name_in(outer, |value| value.is_same(inner))
        .or_else(|| outer.attributes.0.read().entries.values().find_map(through))
}
