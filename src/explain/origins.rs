//! Labels for the places that made, dropped or moved the axes at fault.

use crate::code::{Code, Family};
use crate::error::{Error, Operand, Role};
use crate::op::Class;
use crate::shape::{Axis, Dim, Made};
use crate::syntax::Span;
use crate::tensor::{Step, Steps};

/// How far back a moved axis is followed.
const REACH: usize = 64;

pub fn with_origins(mut error: Error, steps: &Steps) -> Error {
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
    for (span, message) in moves.into_iter().chain(made) {
        // What the failing expression itself shows needs no second label.
        let is_shown = |own: Span| own == span || (own.contains(span) && own.end() == span.end());
        if !error.labels.iter().any(|label| label.role != Role::Call && is_shown(label.span)) {
            error = error.label(span, Role::Note, message);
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
