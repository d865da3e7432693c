//! What `check` did and did not follow.

use super::{Frame, Interp};
use crate::syntax::ast::{ExprKind, FunctionDef, Node};
use crate::syntax::tokens::tokens;
use crate::syntax::{Span, Symbol};
use crate::value::Value;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Default)]
pub struct Coverage {
    /// Those on tensors whose shapes were known.
    pub operations: u64,
    /// Those that built layers, which say nothing of how a model is used.
    pub building: u64,
    /// Those on unknown values.
    pub hidden: u64,
    /// How many of them each unknown has hidden, by the expression that gave it.
    pub causes: IndexMap<Span, u64>,
    last_hidden: Option<Span>,
    pub unknown_results: IndexSet<Span>,
    /// The statement of the top level that exits, if others follow it.
    pub early_exit: Option<Span>,
    pub functions: Vec<&'static FunctionDef>,
    /// The `forward` methods that have been called through their layers, and those that got a tensor of known rank.
    pub(super) called_as_layers: FxHashSet<Span>,
    pub given_tensors: FxHashSet<Span>,
    /// The best call of each function, by its place, if coverage is asked for.
    calls: FxHashMap<Span, Followed>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reach {
    Unreached,
    /// It has been called, and did nothing with tensors.
    Plain,
    Partly,
    Known,
}

#[derive(Clone)]
pub struct Followed {
    pub reach: Reach,
    pub signature: String,
}

/// A call that is being followed for the sake of coverage.
pub struct Entered {
    counts: (u64, u64),
    parameters: Vec<(Symbol, Value)>,
}

impl Coverage {
    /// The operations on known shapes. Building a layer shows nothing of how it is used, and does not count.
    pub fn checked(&self) -> u64 {
        self.operations - self.building
    }

    /// How well a function was followed.
    pub fn of(&self, def: &FunctionDef) -> Followed {
        let reach = if !def.reached.get() && mentions_tensors(def) { Reach::Unreached } else { Reach::Plain };
        self.calls.get(&def.span).cloned().unwrap_or(Followed { reach, signature: String::new() })
    }
}

/// All that there is to go by for a function that was never called.
fn mentions_tensors(def: &FunctionDef) -> bool {
    const WORDS: &str =
        "forward np numpy torch nn F einops Tensor ndarray shape reshape view permute transpose unsqueeze";
    let has_annotation = def.parameters.iter().any(|parameter| parameter.annotation.is_some());
    let is_telling = |word: &str| word == "@" || super::unsupported::lists(WORDS, word);
    has_annotation || tokens(def.whole_text()).iter().any(|token| is_telling(token.text))
}

fn has_tensor(value: &Value) -> bool {
    matches!(value, Value::Tensor(_)) || value.vague().is_some() || value.listed_tensors().is_some()
}

fn shown(value: &Value) -> String {
    match value.listed().filter(|items| items.len() <= 4 && items.iter().any(has_tensor)) {
        Some(items) => format!("({})", crate::error::joined(items.iter().map(shown))),
        None if has_tensor(value) => value.described(),
        None => value.as_dim().map_or(value.noun().into(), |size| size.to_string()),
    }
}

impl Interp {
    /// Counts the operation at `site`, which an unknown has hidden, unless it may have nothing to do with tensors.
    #[cold]
    pub(super) fn note_hidden(&self, site: Node, cause: Option<Span>, is_on_tensors: bool) {
        let name = match site.kind {
            ExprKind::Call(callee, _) => callee.last_name().map(Symbol::text),
            ExprKind::Binary(crate::syntax::ast::BinaryOp::MatMul, ..) => Some("matmul"),
            _ => None,
        };
        let is_operation = is_on_tensors || name.is_some_and(|name| self.registry.operation(name).is_some());
        let Some(place) = super::absence::cause_at(site).filter(|_| is_operation && !self.is_guessing.get()) else {
            return;
        };
        let mut coverage = self.coverage.borrow_mut();
        // The parts of one of the library's functions count once.
        if coverage.last_hidden.replace(place) == Some(place) && site.span.source.is_library {
            return;
        }
        coverage.hidden += 1;
        if let Some(cause) = cause {
            *coverage.causes.entry(cause).or_default() += 1;
        }
        self.note_work(place.start(), &[]);
    }

    pub(super) fn note_layer_call(&self, forward: &Value, args: &[crate::object::Arg]) {
        let callee = forward.downcast::<crate::object::Bound>().map(|bound| &bound.callee);
        if let Some(Value::Function(function)) = callee
            && function.globals.is_users()
        {
            let mut coverage = self.coverage.borrow_mut();
            let is_unknown = |value: &Value| {
                value.is_opaque() && !value.is_failed() && value.vague().is_none_or(|vague| vague.likeliest().is_none())
            };
            coverage.called_as_layers.insert(function.def.span);
            if !args.first().is_some_and(|first| is_unknown(&first.value)) {
                coverage.given_tensors.insert(function.def.span);
            }
        }
    }

    #[cold]
    pub(super) fn enter_for_coverage(&self, def: &FunctionDef, frame: &Frame) -> Option<Entered> {
        let coverage = self.coverage.borrow();
        let parameters = def.parameters.iter().map(|each| (each.variable.symbol, frame.get(each.variable)));
        let entered = Entered { counts: (coverage.checked(), coverage.hidden), parameters: parameters.collect() };
        (!def.span.source.is_library && !self.is_guessing.get()).then_some(entered)
    }

    #[cold]
    pub(super) fn leave_for_coverage(&self, def: &FunctionDef, entered: Entered, result: &Value) {
        let mut coverage = self.coverage.borrow_mut();
        let takes_tensors = entered.parameters.iter().any(|(_, value)| has_tensor(value));
        let reach = match entered.counts {
            (_, hidden) if coverage.hidden > hidden || result.vague().is_some() => Reach::Partly,
            (known, _) if coverage.checked() > known || takes_tensors => Reach::Known,
            _ if result.is_opaque() && mentions_tensors(def) => Reach::Partly,
            _ => Reach::Plain,
        };
        if coverage.calls.get(&def.span).is_none_or(|best| reach > best.reach) {
            let parameters = entered.parameters.iter().filter(|(name, _)| !matches!(name.text(), "self" | "cls"));
            let parameters = crate::error::joined(parameters.map(|(name, value)| format!("{name}: {}", shown(value))));
            let result = if result.is_bound() { shown(result) } else { "None".into() };
            coverage.calls.insert(def.span, Followed { reach, signature: format!("({parameters}) -> {result}") });
        }
    }
}
