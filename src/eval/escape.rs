//! What unknown code may do to the values that it is handed.

use super::{Frame, Interp, OnError, unsupported::lists};
use crate::error::Result;
use crate::native::Native;
use crate::object::{Arg, Bound};
use crate::shape::Dim;
use crate::syntax::ast::{Node, ParameterKind};
use crate::syntax::symbol;
use crate::value::{Dict, Value};

/// How far into containers and objects a change is taken to reach.
const REACH: usize = 3;

/// Logging, plotting and saving leave their arguments alone. Without this, one line of it would hide every setting.
const READING_PACKAGES: &str = "matplotlib mpl_toolkits pylab seaborn plotly wandb mlflow pprint rich loguru pickle";
const READING_VERBS: &str = "debug dump error info log plot print save scatter show summary warn write";

impl Interp {
    /// Takes note of a call of a function that is not known.
    #[cold]
    pub(super) fn hand_to_unknown(
        &self,
        callee: Node,
        function: &Value,
        args: &[Arg],
        frame: &mut Frame,
    ) -> Result<()> {
        let name = callee.last_name().map_or("", |name| name.text());
        if name == "backward" {
            self.machine.note_unknown_backward();
        }
        let package = self.foreign_name(function).unwrap_or_default();
        // NumPy's and Python's own functions that tsr lacks only read, too.
        let is_reading = lists(READING_PACKAGES, package.split('.').next().unwrap_or_default())
            || lists(READING_VERBS, name.split('_').next().unwrap_or_default())
            || package.starts_with("numpy.")
            || package.starts_with("builtins.");
        if is_reading || callee.span.source.is_library {
            return Ok(());
        }
        for arg in args {
            self.expose(&arg.value, REACH);
            self.call_back(&arg.value, frame)?;
        }
        Ok(())
    }

    /// A call that is not followed may have filled the lists that it was given.
    #[cold]
    pub(super) fn note_unfollowed_call(&self, def: &crate::syntax::ast::FunctionDef, frame: &Frame) {
        for value in def.parameters.iter().map(|parameter| frame.get(parameter.variable)) {
            if let Value::List(list) = &value {
                let mut longer = list.read().clone();
                longer.blur(Dim::unknown(), None);
                *list.write() = longer;
            }
        }
    }

    fn expose(&self, value: &Value, reach: usize) {
        match value {
            _ if reach == 0 => {}
            // It may have been a loss, whose gradients are now computed.
            Value::Tensor(_) => self.machine.note_hidden_backward(),
            Value::Tuple(tuple) => tuple.items.iter().for_each(|item| self.expose(item, reach - 1)),
            Value::List(list) => {
                let mut changed = list.read().clone();
                changed.items.iter().take(64).for_each(|item| self.expose(item, reach - 1));
                changed.items.clear();
                changed.blur(Dim::unknown(), Some(Value::UNKNOWN));
                *list.write() = changed;
            }
            Value::Dict(dict) | Value::Set(dict) => {
                let changed = self.exposed(dict.read().clone(), reach);
                *dict.write() = changed;
            }
            Value::Instance(object) if !value.is(Native::Module) => {
                let class = object.read().class.clone();
                let is_written =
                    |name| matches!(self.member(&class, name).value, Value::Function(own) if !own.globals.is_library());
                // A model or a dataset is handed over to be used. Its sizes stay, though it may gain attributes.
                let is_used = self.is_callable(value) || self.has_special(value, symbol!("__getitem__"));
                let module = self.member(&class, symbol!("__module__")).value.to_str().unwrap_or_default();
                let is_the_programs = !self.registry.is_written(&module) || is_written(symbol!("__init__"));
                self.machine.note_hidden_backward();
                self.expose(&value.payload().unwrap_or_default(), reach);
                match value.namespace().filter(|_| is_the_programs || class.name().ends_with("Namespace")) {
                    Some(attributes) if is_used => attributes.write().open = true,
                    Some(attributes) => self.expose(&Value::Dict(attributes), reach),
                    None => {}
                }
            }
            _ => {}
        }
    }

    fn exposed(&self, mut dict: Dict, reach: usize) -> Dict {
        dict.open = true;
        for value in dict.values_mut() {
            match value {
                Value::None | Value::Bool(_) | Value::Int(..) | Value::Float(_) | Value::Complex(_) | Value::Str(_) => {
                    *value = Value::UNKNOWN
                }
                _ => self.expose(value, reach - 1),
            }
        }
        dict
    }

    /// A function of the program's may be called, with arguments that are not known.
    fn call_back(&self, callback: &Value, frame: &mut Frame) -> Result<()> {
        let (callee, given) =
            callback.downcast::<Bound>().map_or((callback, 0), |bound| (&bound.callee, bound.args.len()));
        let Value::Function(function) = callee else { return Ok(()) };
        let is_running = self.calls.borrow().iter().any(|call| std::ptr::eq(call.def, function.def));
        if !function.globals.is_users() || is_running {
            return Ok(());
        }
        let parameters = function.def.parameters.iter().skip(given);
        let inputs =
            parameters.filter(|each| matches!(each.kind, ParameterKind::Either | ParameterKind::PositionalOnly));
        let inputs = Vec::from_iter(inputs.map(|_| Value::UNKNOWN));
        let maybe =
            |_: &mut Frame, is_called| if is_called { self.invoke(callback, inputs.clone()) } else { Ok(Value::None) };
        // It may well be called later, when more is defined, so only its clashes of shapes count.
        let on_error = if self.is_silent() { OnError::Ignore } else { OnError::Suppose };
        crate::shape::keeping_here(|| self.quietly(on_error, || self.either(frame, maybe))).map(drop)
    }
}
