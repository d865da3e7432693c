//! Warnings about programs that run and are wrong. Each has one file, with its check, its fixes and its doc.

mod allow;
mod axis_mismatch;
pub mod batch_as_sequence;
mod double_softmax;
mod einsum_label;
mod empty_mean;
pub mod index_moves_axis;
pub mod kept_graph;
mod lost_axis;
mod mask_grows;
mod mixed_samples;
mod operation;
mod outer_broadcast;
mod scramble;
mod softmax_axis;
mod unit_axis;
pub mod unregistered;

pub use allow::{is_allowed, warning_named};
pub use operation::{Operation, Reading};

use crate::code::Code;
use crate::error::Error;
use crate::fixes::Guess;
use crate::op::Class;
use crate::tensor::Reduction;
use std::rc::Rc;

pub struct Lint {
    pub code: Code,
    /// What it means, a program that gets it, and how to mend that: its row in `docs/diagnostics.md`.
    pub means: &'static str,
    pub example: &'static str,
    pub remedy: &'static str,
    /// The operations that it looks at.
    classes: &'static [Class],
    check: fn(&Operation) -> Option<Warning>,
    /// The likeliest first.
    pub fixes: &'static [Guess],
}

/// An operation gets the warning of the first that has one.
pub static ALL: [&Lint; 15] = [
    &outer_broadcast::LINT,
    &lost_axis::LINT,
    &axis_mismatch::LINT,
    &scramble::LINT,
    &mixed_samples::LINT,
    &unit_axis::LINT,
    &empty_mean::LINT,
    &einsum_label::LINT,
    &index_moves_axis::LINT,
    &mask_grows::LINT,
    &batch_as_sequence::LINT,
    &softmax_axis::LINT,
    &double_softmax::LINT,
    &unregistered::LINT,
    &kept_graph::LINT,
];

/// It waits for the end of its statement, which may yet show that the operation is meant.
pub struct Warning {
    pub error: Error,
    /// It is dropped if the program gives this reduction an axis back once so many axes have been made.
    unless_restored: Option<(Rc<Reduction>, u32)>,
}

impl From<Error> for Warning {
    fn from(error: Error) -> Self {
        Self { error, unless_restored: None }
    }
}

impl Warning {
    pub fn stands(&self) -> bool {
        self.unless_restored.as_ref().is_none_or(|(reduction, since)| reduction.restored_at.get() <= *since)
    }
}

impl Lint {
    pub fn of(code: Code) -> Option<&'static Self> {
        ALL.into_iter().find(|lint| lint.code == code)
    }
}

/// `is_settled` says whether the operation's place needs no more warnings.
pub fn review(operation: &Operation, is_settled: impl FnOnce() -> bool) -> Option<Warning> {
    lost_axis::note_restoring(operation);
    if operation.meets_plainly() || is_settled() {
        return None;
    }
    let mut concerned = ALL.into_iter().filter(|lint| lint.classes.contains(&operation.op.class));
    let mut warning = concerned.find_map(|lint| (lint.check)(operation))?;
    warning.error.op = Some(operation.op);
    Some(warning)
}

/// What every lint needs.
mod prelude {
    pub(super) use super::{Lint, Operation, Warning};
    pub(super) use crate::code::Code;
    pub(super) use crate::error::{Fix, error, joined};
    pub(super) use crate::fixes::Guesser;
    pub(super) use crate::op::Class;
    pub(super) use crate::shape::{Axis, Dim, Made, element_count};
    pub(super) use crate::syntax::ast::{ExprKind, Node};
    pub(super) use crate::tensor::Tensor;
    pub(super) use crate::value::Value;
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_has_the_doc_of_each_lint() {
        for lint in super::ALL {
            let example = lint.example.replace('\n', " ⏎ ");
            let row = format!("| `{}` | {} | `{example}` | {} |", lint.code, lint.means, lint.remedy);
            assert!(include_str!("../../docs/diagnostics.md").contains(&row), "the manual lacks\n{row}");
        }
    }
}
