//! Labels for the places that made, dropped or moved the axes at fault.

use crate::code::{Code, Family};
use crate::error::{Error, Label, Operand, Role, joined};
use crate::fixes::{BATCH_FIRST, Stop, keepers_of_dtype};
use crate::op::Class;
use crate::shape::{Axis, Dim, Made};
use crate::syntax::Span;
use crate::tensor::{Step, Steps};

/// How far back a moved axis is followed.
const REACH: usize = 64;

pub fn with_origins(error: Error, steps: &Steps) -> Error {
    let mut made: Vec<(Span, Vec<String>, String)> = Vec::new();
    let mut moves = Vec::new();
    let is_about_sizes = matches!(error.family(), Family::Shape | Family::Lint)
        && !matches!(error.code, Code::ShapeAxis | Code::ShapePermutation | Code::LintIndexMovesAxis);
    for operand in error.operands.iter().filter(|_| is_about_sizes) {
        // Without a clash, the axis that changed last is the likeliest cause.
        let newest = || (0..operand.axes.len()).max_by_key(|at| operand.axes[*at].id);
        let Some(at) = operand.clash.or_else(newest).filter(|at| *at < operand.axes.len()) else { continue };
        if operand.clash.is_some() {
            let others = error.operands.iter().filter_map(Operand::clashing_axis);
            let wanted = others.map(|axis| &axis.size).find(|size| **size != operand.axes[at].size);
            moves.extend(wanted.and_then(|wanted| departure(operand, at, wanted, steps)));
            moves.extend(last_move(operand, at, steps));
        }
        let Some(span) = operand.axes[at].origin.map(|origin| origin.focus()) else { continue };
        let is_sibling =
            |axis: &&Axis| operand.clash.is_none() && axis.origin.is_some_and(|origin| origin.focus() == span);
        let sizes = operand.axes.iter().filter(is_sibling).chain([&operand.axes[at]]).map(ToString::to_string);
        let index = made.iter().position(|each| each.0 == span).unwrap_or(made.len());
        let place =
            crate::formats::source_of(&operand.axes[at]).map_or("here".into(), |name| format!("the file {name}"));
        made.resize(made.len().max(index + 1), (span, Vec::new(), place));
        for size in sizes {
            if !made[index].1.contains(&size) {
                made[index].1.push(size);
            }
        }
    }
    let made = made.into_iter().map(|(span, sizes, place)| match &sizes[..] {
        [others @ .., last] if !others.is_empty() => {
            (span, format!("{} and {last} come from {place}", others.join(", ")))
        }
        _ => (span, format!("{} comes from {place}", sizes.concat())),
    });
    if matches!(error.code, Code::TypeDtype | Code::TypeIndex | Code::TypeCast) {
        moves.extend(error.operands.iter().flat_map(|operand| origins_of_dtype(operand, &error, steps)));
    }
    if let Some(wrapper) = wrapper_behind(&error) {
        moves.push((wrapper, "this puts `module.` before each key".into()));
    }
    moves.into_iter().chain(made).fold(error, |error, (span, message)| noted(error, Some(span), message))
}

/// What the failing expression itself shows needs no second label.
pub fn noted(error: Error, span: Option<Span>, message: String) -> Error {
    let Some(span) = span else { return error };
    let is_shown = |own: Span| own == span || (own.contains(span) && own.end() == span.end());
    let is_new = !error.labels.iter().any(|label| label.role != Role::Call && is_shown(label.span));
    if is_new { error.label(span, Role::Note, message) } else { error }
}

/// The step that gave an operand its dtype, and the one that brought it from NumPy.
fn origins_of_dtype(operand: &Operand, error: &Error, steps: &Steps) -> Vec<(Span, String)> {
    let keepers = keepers_of_dtype(operand, steps);
    let is_weight = |step: &Step| error.layer.as_ref().is_some_and(|layer| std::ptr::eq(layer.site, step.site));
    let Some(first) = keepers.last().filter(|first| !is_weight(first)) else { return Vec::new() };
    let crossing = keepers.iter().find(|step| step.op() == &crate::ops::view::FROM_NUMPY);
    let crossing = crossing.map(|step| (step.site.focus(), format!("this keeps NumPy's {}", step.dtype)));
    [(first.site.focus(), format!("{} comes from here", first.dtype))].into_iter().chain(crossing).collect()
}

/// The `DataParallel` whose keys a state has, if that is why it does not load.
fn wrapper_behind(error: &Error) -> Option<Span> {
    let is_about_keys = error.code == Code::ValueRaised && error.message.contains("start with `module.`");
    let wrapper = crate::shape::all_built()
        .into_iter()
        .find(|built| is_about_keys && built.class.text().ends_with("DataParallel"))?;
    Some(wrapper.site.focus())
}

/// Labels the last steps that have changed each operand's shape. Without a fix, the reader needs more of them.
pub fn with_suspects(mut error: Error, trail: &[Stop], steps: &Steps) -> Error {
    if error.family() != Family::Shape {
        return error;
    }
    let is_on_labelled_line = |error: &Error, span: Span| {
        error.labels.iter().any(|label| label.role != Role::Call && label.span.whole_line() == span.whole_line())
    };
    let is_mended_at_the_symptom = error.fixes.first().is_some_and(|fix| {
        error.site.is_some_and(|site| {
            fix.edits.iter().all(|edit| site.span.contains(edit.0) && edit.1.starts_with(edit.0.text()))
        })
    });
    let most = if error.fixes.is_empty() { 3 } else { usize::from(is_mended_at_the_symptom) };
    for operand in 0..error.operands.len().max(1) {
        let own = trail.iter().filter(|stop| stop.operand == operand && stop.after.is_some());
        // An operation that is missing may belong where the operand was made.
        let culprit =
            error.operands.get(operand).and_then(|operand| Some((operand.node?.variable()?, steps.get(&operand.id)?)));
        if let Some((variable, step)) = culprit.filter(|_| most > 0)
            && !is_on_labelled_line(&error, step.site.focus())
        {
            error = error.label(step.site.focus(), Role::Note, format!("`{}` is made here", variable.symbol));
        }
        for stop in own.filter(|stop| stop.is_suspect && stop.changes_shape()).take(most) {
            let (before, after) = (joined(&stop.before), joined(stop.after.iter().flatten()));
            let (span, message) = match &stop.layer {
                _ if stop.before.is_empty() => (stop.site.focus(), format!("[{after}] is made here")),
                Some(layer) => (layer.site.focus(), format!("this layer gives [{after}]")),
                None => (stop.site.focus(), format!("[{before}] becomes [{after}] here")),
            };
            if !is_on_labelled_line(&error, span) {
                error = error.label(span, Role::Note, message);
            }
        }
    }
    error
}

/// The step at which the axis missed the size that it needs: a slice that asked for more than there was, or an
/// operation that was given that size and changed it.
fn departure(operand: &Operand, at: usize, wanted: &Dim, steps: &Steps) -> Option<(Span, String)> {
    let (mut axis, mut step) = (&operand.axes[at], steps.get(&operand.id)?);
    for _ in 0..REACH {
        let inputs = || step.inputs().iter().filter_map(|id| steps.get(id));
        let is_same = |own: &Axis| (own.id, own.made) == (axis.id, axis.made);
        if let Some(input) = inputs().find(|input| input.axes.iter().any(is_same)) {
            step = input;
            continue;
        }
        if axis.made == Made::Clipped && step.op().class == Class::Index {
            return Some((step.site.focus(), format!("this slice runs past the end, and gives only {axis}")));
        }
        let at = step.axes.iter().position(is_same).filter(|_| axis.made == Made::Computed)?;
        let input = inputs().next().filter(|input| at == 0 || input.axes.len() == step.axes.len())?;
        let before = input.axes.get(at).filter(|before| step.axes.iter().all(|kept| kept.id != before.id))?;
        if before.size == *wanted {
            return Some((step.site.focus(), format!("{before} becomes {axis} here")));
        }
        (axis, step) = (before, input);
    }
    None
}

/// The last step that changed how far from the end the axis lies, which decides what it meets.
fn last_move(operand: &Operand, at: usize, steps: &Steps) -> Option<(Span, String)> {
    let (axis, from_end) = (&operand.axes[at], operand.axes.len() - at);
    let has_in_place =
        |step: &Step| step.axes.len().checked_sub(from_end).is_some_and(|at| step.axes[at].id == axis.id);
    let mut step = steps.get(&operand.id)?;
    for _ in 0..REACH {
        let mut inputs = step.inputs().iter().filter_map(|id| steps.get(id));
        if let Some(input) = inputs.clone().find(|input| has_in_place(input)) {
            step = input;
            continue;
        }
        let (input, was) =
            inputs.find_map(|input| Some((input, input.axes.iter().position(|own| own.id == axis.id)?)))?;
        let place = if from_end == 1 {
            "the last place".into()
        } else {
            format!("axis {}", step.axes.len().checked_sub(from_end)?)
        };
        let dropped = (was + 1..input.axes.len()).find(|at| step.axes.iter().all(|kept| kept.id != input.axes[*at].id));
        return Some((
            step.site.focus(),
            match dropped {
                Some(dropped) if step.axes.len() < input.axes.len() && step.op().class != Class::Index => {
                    format!("axis {dropped} is dropped here, so {axis} moves to {place}")
                }
                _ if step.axes.len() > input.axes.len()
                    && (matches!(step.op().class, Class::Index | Class::Reshape)
                        || step.op() == &crate::ops::join::STACK) =>
                {
                    format!("an axis is added here, after {axis}")
                }
                _ if step.op().class == Class::Reorder => {
                    format!("{axis} moves from axis {was} to {place} here")
                }
                _ => return None,
            },
        ));
    }
    None
}

/// Once a trial has shown which edit mends a diagnostic, that place is its cause, and other leads would mislead.
pub fn with_cause(mut error: Error) -> Error {
    let Some(fix) = error.fixes.first().cloned() else { return error };
    let is_edited = |span: Span| fix.edits.iter().any(|edit| span.contains(edit.0));
    let mut layers = crate::shape::all_built();
    layers.retain(|built| is_edited(built.site.span));
    if fix.purpose == BATCH_FIRST {
        for call in layers
            .iter()
            .map(|built| built.site.focus())
            .filter(|call| fix.edits.iter().any(|edit| edit.0.end() == call.end()))
        {
            error.labels.retain(|label| label.role != Role::Note || label.span != call);
            error = error.label(call, Role::Cause, "built without `batch_first=True`");
        }
        return error.help("without `batch_first=True`, the layer reads its input as [seq, batch, features]");
    }
    if let Some(failing) = error.layer.clone() {
        let is_of_a_builder = |span: Span| failing.builders.iter().any(|call| call.focus().contains(span));
        if !failing.builders.iter().any(|call| is_edited(call.span)) {
            error.labels.retain(|label| label.role != Role::Note || !is_of_a_builder(label.span));
        }
        if !layers.is_empty() {
            error.help = None;
        }
    }
    if error.family() == Family::Name {
        return error;
    }
    for (edited, _) in &fix.edits {
        let line = edited.whole_line();
        let is_of_the_failure =
            |label: &Label| matches!(label.role, Role::Primary | Role::Operand) && label.span.whole_line() == line;
        if error
            .labels
            .iter()
            .any(|label| is_of_the_failure(label) || (label.role == Role::Cause && label.span.whole_line() == line))
        {
            continue;
        }
        match error
            .labels
            .iter_mut()
            .find(|label| label.role == Role::Note && label.span.contains(*edited) && label.span.whole_line() == line)
        {
            Some(label) => (label.role, label.message) = (Role::Cause, format!("the likely slip: {}", label.message)),
            None => error = error.label(*edited, Role::Cause, "the likely slip"),
        }
    }
    error
}
