//! Saying in which layer of a model an error arose.

use super::Interp;
use crate::code::{Code, Family};
use crate::error::{Error, Result, Role};
use crate::native::Native;
use crate::shape::{Built, note_built, running_layer, set_running_layer};
use crate::syntax::ast::{Argument, ArgumentKind, ExprKind, Node};
use crate::syntax::{Symbol, symbol};
use crate::value::{Opaque, Value};
use std::rc::Rc;

const BUILDERS_SHOWN: usize = 4;
const DEEPEST_LAYER: usize = 4;

/// Where a layer was built. It keeps this as its `_origin`.
#[derive(Clone)]
pub struct Origin(Option<Rc<Built>>);

impl Opaque for Origin {
    fn native(&self) -> Native {
        Native::Handle
    }

    fn merged(&self, _: &Value, _: &dyn Fn(&Value, &Value) -> Value) -> Option<Value> {
        Some(Value::opaque(self.clone()))
    }
}

fn built_of(layer: &Value) -> Option<Rc<Built>> {
    layer.variable(symbol!("_origin"))?.downcast::<Origin>()?.0.clone()
}

impl Interp {
    /// Runs a layer's `forward`, so that an error in it says which layer it was.
    pub fn within(&self, layer: &Value, forward: &Value, args: &[crate::object::Arg]) -> Result<Value> {
        self.note_layer_call(forward, args);
        self.note_layer_called(layer);
        self.lint_unregistered(layer);
        if self.launch.measuring.trains && self.layers.borrow().is_empty() {
            self.machine.count.modules.borrow_mut().push(layer.clone());
        }
        self.layers.borrow_mut().push(layer.clone());
        let is_ours = forward
            .downcast::<crate::object::Bound>()
            .is_some_and(|bound| matches!(&bound.callee, Value::Function(own) if own.globals.is_library()));
        // A part of one of the library's layers counts as that layer.
        let own = || built_of(layer).filter(|built| built.numbers.is_some()).or_else(running_layer);
        let outer = set_running_layer(if is_ours { own() } else { None });
        let result = self.call(forward, args).map_err(|error| self.with_layer(error));
        set_running_layer(outer);
        self.layers.borrow_mut().pop();
        result
    }

    /// Runs what a dataset, a transform or a loader does as if where that was built, which is then the origin of its sizes.
    pub fn where_built(&self, origin: &Value, run: impl FnOnce() -> Result<Value>) -> Result<Value> {
        crate::shape::keeping_here(|| {
            if let Some(Origin(Some(built))) = origin.downcast() {
                crate::shape::set_here(built.site);
            }
            run()
        })
    }

    fn lint_unregistered(&self, layer: &Value) {
        let holder =
            self.layers.borrow().last().and_then(|outer| crate::lints::unregistered::plain_holder(outer, layer));
        let Some(holder) = holder else { return };
        let layers = self.layers.borrow().clone();
        let is_lost = || {
            self.invoke(
                &self.library_member("torch._module", "_is_unregistered")?,
                [layer.clone(), Value::list(layers.clone())],
            )
        };
        if matches!(self.silently(is_lost), Some(Value::Bool(true))) {
            let built = built_of(layer).map(|built| built.site);
            self.warn_of_call(crate::lints::unregistered::warning(holder, built));
        }
    }

    fn has_library_forward(&self, layer: &Value) -> bool {
        let forward =
            self.type_of(layer).map(|class| self.member(&class, symbol!("forward")).value).unwrap_or_default();
        matches!(&forward, Value::Function(own) if own.globals.is_library())
            && forward.variable(symbol!("__wrapped__")).is_none()
    }

    /// How many tensors it must be given, if neither it nor a layer inside it has code of the program's.
    pub(super) fn inputs_of_library_layer(&self, layer: &Value) -> Option<usize> {
        let class = self.type_of(layer).ok()?;
        let Value::Function(forward) = self.member(&class, symbol!("forward")).value else { return None };
        if !self.is_all_of_the_library(layer, DEEPEST_LAYER) {
            return None;
        }
        let required =
            forward.defaults[..forward.def.positional_count()].iter().skip(1).filter(|default| !default.is_bound());
        let takes_pictures = self.member(&class, symbol!("_takes_pictures")).value.is_bound();
        Some(if takes_pictures { 0 } else { required.count().max(1) })
    }

    fn is_all_of_the_library(&self, layer: &Value, depth: usize) -> bool {
        let Some(inner) = layer.variable(symbol!("_modules")).and_then(|inner| inner.as_dict()) else { return false };
        let inner = inner.read().clone();
        let is_plain = |(_, part): (&Value, &Value)| part.is_none() || self.is_all_of_the_library(part, depth - 1);
        depth > 0 && self.has_library_forward(layer) && !inner.open && inner.iter().all(is_plain)
    }

    /// Adds the path and kind of the innermost layer that is running, and the place that built it.
    pub(super) fn with_layer(&self, mut error: Error) -> Error {
        let layers = self.layers.borrow();
        let Some((layer, Ok(class))) = layers.last().map(|layer| (layer, self.type_of(layer))) else { return error };
        let is_about_layers = matches!(error.family(), Family::Shape | Family::Type) || error.in_package.is_some();
        if error.names_layer || error.primary().is_some() || !is_about_layers {
            return error;
        }
        let path: Vec<String> = layers.windows(2).filter_map(|pair| path_to(&pair[0], &pair[1], 3)).collect();
        let place = if path.is_empty() { String::new() } else { format!(" `{}`", path.join(".")) };
        error.message = format!("in {}{place}: {}", class.name(), error.message);
        // A layer of the program's that has no others inside it is built with its sizes, as one of the library's is.
        let is_leaf = layer
            .variable(symbol!("_modules"))
            .and_then(|inner| inner.as_dict())
            .is_some_and(|inner| inner.read().len() == 0);
        let is_misbuilt = is_leaf && layers.len() > 1 && error.code == Code::ShapeLayer;
        error.layer = running_layer().or_else(|| built_of(layer).filter(|_| is_misbuilt));
        error.names_layer = true;
        let is_ours = self.has_library_forward(layer);
        // A package's call has no labels that would tell two inputs apart.
        let mut inputs = if self.is_in_package() { 0..1 } else { 0..usize::MAX };
        for operand in error.operands.iter_mut().filter(|operand| operand.caption.is_none()) {
            let is_it = |value: &Value| matches!(value.clone().current(), Value::Tensor(own) if own.storage_id() == operand.storage);
            operand.caption =
                name_in(layer, is_it).or_else(|| (is_ours && inputs.next().is_some()).then(|| "input".into()));
        }
        match built_of(layer) {
            Some(built) if is_ours => with_builders(error, class.name(), built.site, &built.builders),
            _ => error,
        }
    }

    /// That of a layer which is being built now. A model that is built without arguments says nothing of its sizes.
    pub fn origin(&self, class: Symbol, args: &[crate::object::Arg]) -> Origin {
        let Some(site) = crate::shape::here() else { return Origin(None) };
        let calls = self.calls.borrow();
        let own = calls.iter().rev().filter(|call| call.is_written());
        let sites = own.filter_map(|call| {
            call.site.filter(|site| call.def.name.text() != "__init__" || !arguments(site).is_empty())
        });
        // The innermost call is the library's own, which asks for this.
        let is_written_out = calls.iter().nth_back(1).is_none_or(|caller| !caller.def.span.source.is_library);
        let numbers = is_written_out.then(|| numbers_among(arguments(site), args));
        let function = calls.iter().rev().find(|call| call.is_written()).map(|call| call.def);
        let built = Rc::new(Built { class, site, function, builders: sites.take(BUILDERS_SHOWN).collect(), numbers });
        if is_written_out {
            note_built(built.clone());
        }
        Origin(Some(built))
    }
}

/// The arguments of a call whose values are integers.
fn numbers_among(written: &[Argument], given: &[crate::object::Arg]) -> Vec<(Node, i64)> {
    let in_place = written.iter().take_while(|argument| !matches!(argument.value.kind, ExprKind::Starred(_)));
    let with_value = |(at, argument): (usize, &Argument)| {
        let arg = match argument.kind {
            ArgumentKind::Positional => given.get(at),
            ArgumentKind::Keyword(name, _) => given.iter().find(|arg| arg.name == Some(name)),
            ArgumentKind::Mapping => None,
        };
        let value = &arg?.value;
        Some((argument.value, value.as_dim().filter(|_| !matches!(value, Value::Bool(_)))?.modest()?))
    };
    in_place.enumerate().filter_map(with_value).collect()
}

/// Labels the call that built a layer, and those around it as far as the one that spells out a size at fault.
fn with_builders(mut error: Error, name: &str, site: Node, builders: &[Node]) -> Error {
    let sizes: Vec<_> = error.operands.iter().filter_map(|each| each.clashing_axis()?.size.known()).collect();
    let is_at_fault =
        |argument: &&Argument| matches!(argument.value.kind, ExprKind::Int(size) if sizes.contains(&size));
    error = error.label(site.focus(), Role::Note, format!("the {name} is built here"));
    if arguments(site).first().is_none_or(|first| is_at_fault(&first)) {
        return error;
    }
    for &call in builders {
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

/// The attributes of a layer, with those that it keeps in dicts such as `_modules`.
fn parts_of(layer: &Value) -> Vec<(Symbol, Value)> {
    let own = layer.namespace().map(|dict| dict.read().named()).unwrap_or_default();
    let registered =
        own.iter().filter(|(name, _)| name.text().starts_with('_')).filter_map(|(_, value)| value.as_dict());
    let mut parts: Vec<_> = registered.flat_map(|dict| dict.read().named()).collect();
    parts.extend(own);
    parts
}

/// The first attribute of a layer that passes the test.
fn name_in(layer: &Value, test: impl Fn(&Value) -> bool) -> Option<String> {
    parts_of(layer).iter().find(|(_, value)| test(value)).map(|(name, _)| name.to_string())
}

/// The attributes that lead from one layer to another, which may be inside containers.
fn path_to(outer: &Value, inner: &Value, depth: usize) -> Option<String> {
    if depth == 0 || !outer.is(Native::Object) {
        return None;
    }
    let through = |(name, value): &(Symbol, Value)| Some(format!("{name}.{}", path_to(value, inner, depth - 1)?));
    name_in(outer, |value| value.is_same(inner)).or_else(|| parts_of(outer).iter().find_map(through))
}
