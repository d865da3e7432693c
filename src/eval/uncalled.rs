//! Following what the program defines and never calls: annotated functions, and models.

use super::uncertain::Path;
use super::{Frame, Generator, Interp, OnError, with};
use crate::error::Result;
use crate::object::Arg;
use crate::shape::{Dim, clear_here};
use crate::syntax::ast::{Annotation, AxisPattern, BinaryOp, FunctionDef, ParameterKind};
use crate::syntax::tokens::tokens;
use crate::syntax::{Symbol, symbol};
use crate::value::{Function, Type, Unknown, Vague, Value};
use std::rc::Rc;

/// The ranks at which a model is tried, to find out what its input must be.
const RANKS: std::ops::RangeInclusive<usize> = 1..=5;
/// A wrong rank shows in a model's first layers, so a trial that lasts this long has worked.
const STEPS_OF_A_TRIAL: u64 = 2000;

/// How a model has fared on an input of one rank.
struct Fit {
    rank: usize,
    has_failed: bool,
    operations: u64,
}

/// The rank that a model's own code calls for: the only one that works, or else the one that gets furthest. Of two in
/// a row, the higher has a batch axis.
fn called_for(mut fits: Vec<Fit>) -> Option<usize> {
    let furthest = fits.iter().map(|fit| fit.operations).max()?;
    let has_any_worked = fits.iter().any(|fit| !fit.has_failed);
    fits.retain(|fit| if has_any_worked { !fit.has_failed } else { fit.operations == furthest });
    match &fits[..] {
        [only] => Some(only.rank),
        [single, batched] if single.rank + 1 == batched.rank => Some(batched.rank),
        _ => None,
    }
}

/// Whether a function may take a parameter for a list of tensors, whose ranks could differ.
fn may_be_a_list(def: &FunctionDef, name: Symbol) -> bool {
    let words = tokens(def.whole_text());
    words.windows(5).any(|near| match near.iter().map(|token| token.text).collect::<Vec<_>>()[..] {
        [_, own, "[", _, "]"] | [_, _, "in", own, _] | ["enumerate" | "zip", "(", own, ..] => own == name.text(),
        _ => false,
    })
}

impl Value {
    /// An attribute or an item of a required argument, which equals itself too.
    pub fn part_of_argument(&self, path: std::fmt::Arguments) -> Option<Self> {
        let Self::Unknown(Unknown::Argument(size)) = self else { return None };
        let name = size.as_argument().filter(|name| name.text().len() < 80)?;
        Some(Unknown::Argument(Dim::argument(Symbol::new(&format!("{name}{path}")))).into())
    }
}

impl Interp {
    pub fn check_uncalled(&self) -> Result<()> {
        self.check_uncalled_with(|_, _| ())
    }

    /// `returned` gets each function that nothing called, with its result.
    pub fn check_uncalled_with(&self, returned: impl Fn(&Value, &Value)) -> Result<()> {
        let variables = self.main.variables();
        for (_, value) in &variables {
            if let Value::Function(function) = value {
                self.check_on_annotations(function, |result| returned(value, result))?;
            }
        }
        // A model usually stands after its parts, which it gives better inputs than unknown ones.
        for (_, value) in variables.iter().rev() {
            if let Value::Type(class) = value
                && let Some(forward) = self.forward_to_check(class)
            {
                let follow =
                    |frame: &mut Frame| self.quietly(OnError::Suppose, || self.check_model(class, &forward, frame));
                self.top_level(forward.def.span, || Path::follow(&mut forward.frame(), follow).0)?;
            }
        }
        Ok(())
    }

    /// Their names, and the places of their `forward`.
    pub fn uncalled_models(&self) -> Vec<(Symbol, crate::syntax::Span)> {
        let model = |(name, value)| match value {
            Value::Type(class) => Some((name, self.forward_to_check(&class)?.def.span)),
            _ => None,
        };
        self.main.variables().into_iter().filter_map(model).collect()
    }

    /// Checks a function that nothing called, if its annotations give all its arguments.
    fn check_on_annotations(&self, function: &Function, returned: impl Fn(&Value)) -> Result<()> {
        let def = function.def;
        let is_whole = |annotation: &&Annotation| !annotation.axes.iter().any(|axis| matches!(axis, AxisPattern::Run));
        let given = || {
            let annotations = def.parameters.iter().map(|parameter| parameter.annotation.as_ref().filter(is_whole));
            annotations.zip(&function.defaults)
        };
        if !Rc::ptr_eq(&function.globals, &self.main)
            || def.reached.get()
            || given().all(|each| each.0.is_none())
            || given().any(|each| each.0.is_none() && !each.1.is_bound())
        {
            return Ok(());
        }
        let run = |_: &mut Frame| {
            let mut own = function.frame();
            for (parameter, (annotation, default)) in def.parameters.iter().zip(given()) {
                let value =
                    annotation.map_or(Ok(default.clone()), |annotation| self.tensor_of(annotation, &mut own))?;
                own.set(parameter.variable, value);
            }
            clear_here();
            let result = self.run_function(def, &[], Box::new(own))?;
            if let Some(generator) = result.downcast::<Generator>() {
                generator.remainder(self)?;
            }
            returned(&result);
            self.announce_requirements()
        };
        self.top_level(def.span, || Path::follow(&mut function.frame(), run).0)
    }

    pub(super) fn is_model(&self, class: &Rc<Type>) -> bool {
        let module =
            self.loaded_library_module(symbol!("torch._module")).and_then(|all| all.variable(symbol!("Module")));
        matches!(&module, Some(Value::Type(module)) if class.derives_from(module))
    }

    /// The `forward` of a model of this file, unless something has given it a tensor or a subclass will.
    fn forward_to_check(&self, class: &Rc<Type>) -> Option<Rc<Function>> {
        let forward = self.written_method(class, symbol!("forward"))?;
        let inherits_it = |other: &Rc<Type>| {
            self.written_method(other, symbol!("forward")).is_some_and(|own| Rc::ptr_eq(&own, &forward))
        };
        let is_derived =
            |other: Rc<Type>| !Rc::ptr_eq(&other, class) && other.derives_from(class) && inherits_it(&other);
        let is_base = self.classes.read().0.iter().filter_map(std::rc::Weak::upgrade).any(is_derived);
        let has_had_a_tensor = self.coverage.borrow().given_tensors.contains(&forward.def.span)
            || (forward.def.reached.get() && !self.coverage.borrow().called_as_layers.contains(&forward.def.span));
        let is_ours = Rc::ptr_eq(&forward.globals, &self.main);
        (self.is_model(class) && is_ours && !is_base && !has_had_a_tensor).then_some(forward)
    }

    /// A method that the program has written, beneath any decorators.
    pub fn written_method(&self, class: &Rc<Type>, name: Symbol) -> Option<Rc<Function>> {
        let method = self.member(class, name).value;
        match method.variable(symbol!("__wrapped__")).unwrap_or(method) {
            Value::Function(function) if function.globals.is_users() => Some(function),
            _ => None,
        }
    }

    fn check_model(&self, class: &Rc<Type>, forward: &Function, frame: &mut Frame) -> Result<()> {
        let argument = |name| Unknown::Argument(Dim::argument(name)).into();
        let init = self.written_method(class, symbol!("__init__"));
        let settings = init.as_ref().map(|init| arguments_for(init, |default| !default.is_bound(), argument));
        // An input that may be `None`, such as a mask, may also be given.
        let is_input = |default: &Value| !default.is_bound() || default.is_none();
        let mut inputs = arguments_for(forward, is_input, |_| Unknown::Any(Some(forward.def.span)).into());
        clear_here();
        let build = || self.call(&class.clone().into(), &settings.unwrap_or_default());
        let built = match &init {
            // What it takes as `**keywords` is as unknown as if a decorator gave it.
            Some(init) => with(&init.is_wrapped, true, build),
            None => build(),
        };
        let followed = built.and_then(|model| {
            if let Some(rank) = self.rank_of_input(&model, forward.def, &inputs, frame)? {
                inputs[0].value = tensor_of_rank(rank, forward.def);
            }
            clear_here();
            self.call(&model, &inputs)
        });
        match followed {
            Err(error) if error.is_interrupt() => Err(error),
            Err(error) if error.primary().is_some() => self.warn_of_path(error),
            _ => Ok(()),
        }
    }

    /// Tries a model on a first input of each rank, without any effect.
    fn rank_of_input(
        &self,
        model: &Value,
        forward: &FunctionDef,
        inputs: &[Arg],
        frame: &mut Frame,
    ) -> Result<Option<usize>> {
        let first = forward.parameters.get(1).filter(|_| !inputs.is_empty());
        if first.is_none_or(|first| may_be_a_list(forward, first.variable.symbol)) {
            return Ok(None);
        }
        let mut fits = Vec::new();
        for rank in RANKS {
            let mut inputs = inputs.to_vec();
            inputs[0].value = tensor_of_rank(rank, forward);
            let (before, failures) = (self.coverage.borrow().clone(), self.failures.get());
            clear_here();
            let call = |_: &mut Frame| {
                let has_raised = self.call(model, &inputs).is_err();
                self.failures.get() > failures || (has_raised && !self.is_exhausted())
            };
            let (has_failed, _) = with(&self.steps_left, STEPS_OF_A_TRIAL, || {
                with(&self.is_tentative, true, || Path::follow(frame, call))
            });
            let after = self.coverage.replace(before);
            crate::limits::check_interrupt()?;
            fits.push(Fit { rank, has_failed, operations: after.operations + after.hidden });
            // Whatever the others do, the model then calls for no one rank.
            if fits.iter().filter(|fit| !fit.has_failed).count() > 2 {
                break;
            }
        }
        Ok(called_for(fits))
    }

    /// Whole-number arithmetic on required arguments. They may be anything, so the result is still unknown.
    pub(super) fn binary_on_arguments(&self, operator: BinaryOp, a: &Value, b: &Value) -> Option<Value> {
        let size = |value: &Value| match value {
            Value::Unknown(Unknown::Argument(size)) => Some(size.clone()),
            _ => value.as_dim(),
        };
        let (a, b) = (size(a)?, size(b)?);
        let result = match operator {
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::Mul => a * b,
            BinaryOp::FloorDiv if !b.is(0) => a.floor_div(&b),
            _ => return None,
        };
        Some(Unknown::Argument(result).into())
    }
}

fn tensor_of_rank(rank: usize, forward: &FunctionDef) -> Value {
    Vague::any(&[crate::dialect::Dialect::Torch], Some(rank), Some(forward.span)).into()
}

/// An argument for each parameter of a method whose default passes the test.
fn arguments_for(method: &Function, test: fn(&Value) -> bool, make: impl Fn(Symbol) -> Value) -> Vec<Arg> {
    let mut args = Vec::new();
    for (parameter, default) in method.def.parameters.iter().zip(&method.defaults).skip(1) {
        let name = parameter.variable.symbol;
        match parameter.kind {
            ParameterKind::Rest | ParameterKind::Keywords => {}
            _ if !test(default) => {}
            ParameterKind::PositionalOnly => args.push(Arg::new(make(name), None)),
            ParameterKind::Either if !default.is_bound() => args.push(Arg::new(make(name), None)),
            ParameterKind::Either | ParameterKind::KeywordOnly => args.push(Arg::keyword(name, make(name), None)),
        }
    }
    args
}
