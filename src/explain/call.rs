//! The search for a call of a model that checks without a finding.

use crate::code::Family;
use crate::error::{Error, Result, joined};
use crate::eval::{Event, Interp, Purpose, Sink};
use crate::syntax::ast::{FunctionDef, ParameterKind};
use crate::syntax::{Source, Symbol, symbol};
use crate::value::{Function, Value};
use std::cell::RefCell;
use std::rc::Rc;

/// An input's sizes at first. Few models have these, so a clash tells which of them to change.
const FEATURES: i64 = 13;
const LENGTH: i64 = 11;
/// Those of common pictures.
const SIDES: [i64; 10] = [32, 28, 224, 64, 128, 256, 16, 96, 84, 299];

#[derive(Default)]
struct Verdict(RefCell<Option<Error>>);

impl Sink for Verdict {
    fn emit(&self, event: Event) -> Result<()> {
        match event {
            Event::Error(finding) | Event::Warning(finding) if finding.family() != Family::Check => {
                self.0.borrow_mut().get_or_insert_with(|| finding.clone());
            }
            _ => {}
        }
        Ok(())
    }
}

/// The parameters after `self` that have no default.
fn required(method: &Function) -> Vec<(Symbol, ParameterKind)> {
    let all = method.def.parameters.iter().zip(&method.defaults).skip(1).filter(|(_, default)| !default.is_bound());
    let named = all.map(|(parameter, _)| (parameter.variable.symbol, parameter.kind));
    named.filter(|(_, kind)| !matches!(kind, ParameterKind::Rest | ParameterKind::Keywords)).collect()
}

fn setting((name, kind): (Symbol, ParameterKind)) -> String {
    let value = match name.text() {
        name if name.contains("drop") || name == "p" => "0.1",
        name if ["head", "layer", "depth", "block"].iter().any(|few| name.contains(few))
            && !name.contains("size")
            && !name.contains("dim") =>
        {
            "2"
        }
        name if name.contains("kernel") => "3",
        name if name.contains("stride") => "1",
        _ => "32",
    };
    if kind == ParameterKind::PositionalOnly { value.into() } else { format!("{name}={value}") }
}

/// The sizes after the batch to begin with, the likeliest first.
fn first_guesses(class: &FunctionDef) -> Vec<Vec<i64>> {
    let (flat, sequence) = (vec![FEATURES], vec![LENGTH, FEATURES]);
    let reads_sequences =
        ["RNN", "LSTM", "GRU", "ttention", "Transformer"].iter().any(|kind| class.whole_text().contains(kind));
    let mut guesses = if reads_sequences { vec![sequence.clone(), flat] } else { vec![flat] };
    guesses.extend(
        SIDES.iter().flat_map(|side| [vec![FEATURES, *side, *side], vec![1, *side, *side], vec![3, *side, *side]]),
    );
    guesses.extend([sequence, vec![FEATURES, 128], vec![FEATURES, 16, 32, 32], Vec::new()]);
    guesses
}

/// Puts the size that a layer wants in the place of the one that it has refused.
fn correct(sizes: &mut [i64], error: &Error) -> Option<()> {
    let clashing = Vec::from_iter(error.operands.iter().filter_map(|operand| operand.clashing_axis()?.size.known()));
    let clashing = error.counts.filter(|_| clashing.len() < 2).map_or(clashing, |(given, wanted)| vec![given, wanted]);
    let size = sizes.iter_mut().find(|size| [FEATURES, LENGTH].contains(size) && clashing.contains(size))?;
    *size = clashing.into_iter().find(|wanted| wanted != size)?;
    Some(())
}

/// As in `Net(width=32)(f32[batch, 3, 32, 32])`, for a model among the interpreter's variables.
pub fn call_that_works(interp: &Interp, model: &str) -> Option<String> {
    let Value::Type(class) = interp.main.get(Symbol::new(model)) else { return None };
    let (init, forward) =
        (interp.written_method(&class, symbol!("__init__")), interp.written_method(&class, symbol!("forward"))?);
    let built = format!("{model}({})", joined(init.iter().flat_map(|init| required(init)).map(setting)));
    let finding_in = |code: &str| {
        let verdict = Rc::<Verdict>::default();
        interp.rehearse(Source::new("<call>", code, 1), Purpose::Type, verdict.clone()).err().or(verdict.0.take())
    };
    if finding_in(&built).is_some() {
        return None;
    }
    for guess in first_guesses(init.as_ref().unwrap_or(&forward).def) {
        for dtype in ["f32", "i64"].into_iter().take(if guess.len() < 2 { 2 } else { 1 }) {
            let mut sizes = guess.clone();
            for _ in 0..3 {
                let axes = std::iter::once("batch".into()).chain(sizes.iter().map(i64::to_string));
                let input = format!("{dtype}[{}]", joined(axes));
                let call = format!("{built}({})", joined(vec![input; required(&forward).len().max(1)]));
                let Some(finding) = finding_in(&call) else { return Some(call) };
                if correct(&mut sizes, &finding).is_none() {
                    break;
                }
            }
        }
    }
    None
}
