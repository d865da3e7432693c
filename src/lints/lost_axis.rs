use super::prelude::*;

pub static LINT: Lint = Lint {
    code: Code::LintLostAxis,
    means: "a reduction meets the wrong axis of its source",
    example: "x = ones((3, 3))\nx / x.sum(axis=1)",
    remedy: "add `keepdims=True`",
    classes: &[Class::Elementwise],
    check,
    fixes: &[Guesser::keep_dims, Guesser::new_axes],
};

fn check(operation: &Operation) -> Option<Warning> {
    operation.pairs().find_map(|(source, reduced)| {
        let reduction = reduced.lineage()?.reduction.as_ref()?;
        let (right, own) = reduction.moved;
        let is_source = source.lineage()?.family == reduction.source_family && source.rank() == reduction.source_rank;
        if !is_source || reduced.axes[own].is_unit() {
            return None;
        }
        let wrong = own + source.rank() - reduced.rank();
        let warning = error!(
            Code::LintLostAxis,
            "this has one value for each position on axis {right}, but is applied along axis {wrong}"
        );
        Some(Warning {
            error: warning.blame_axis(source, wrong).blame_axis(reduced, own),
            unless_restored: Some((reduction.clone(), operation.statement_start)),
        })
    })
}

/// A program that gives a reduction its axis back in the same statement, as in `a / d[:, None] / d`, means both.
pub fn note_restoring(operation: &Operation) {
    if let Some(source) = operation.regrouped()
        && let Some(reduction) = &source.reduction
    {
        reduction.restored_at.set(crate::shape::axes_made());
    }
}
