//! `x.view(-1, n)` passes with a wrong `n` whenever the whole batch divides by it.

use super::prelude::*;
use crate::dialect::Dialect;

pub static LINT: Lint = Lint {
    code: Code::LintMixedSamples,
    means: "the `-1` of a reshape cuts across the batch, so a row holds parts of several samples",
    example: "ones((4, 2, 3, 3)).reshape(-1, 24)",
    remedy: "give the size of one sample, or write `flatten(1)`",
    classes: &[Class::Reshape],
    check,
    fixes: &[Guesser::mend_flattening],
};

fn check(operation: &Operation) -> Option<Warning> {
    let (x, result) = (*operation.inputs.first()?, operation.result);
    let starts_with_minus_one = operation.reading.sizes.get()?.first()?.as_dim()?.is(-1);
    if !starts_with_minus_one || x.rank() < 2 {
        return None;
    }
    let sample = element_count(&x.axes[1..]).known()?;
    let row = element_count(&result.axes[1..]).known()?;
    // Whole samples are often gathered on a new axis, or put back together after they were merged into the batch.
    let may_gather = result.rank() > 2 || x.rank() == 2 || x.axes[0].factors.is_some();
    if sample.checked_rem(row)? == 0 || (may_gather && row % sample == 0) || !is_batch(x, result) {
        return None;
    }
    let warning = error!(
        Code::LintMixedSamples,
        "this reshape mixes the samples: each has {sample} elements, but a row takes {row}"
    );
    let help = format!("the -1 makes up for it, and turns the first size from {} into {}", x.size(0), result.size(0));
    Some(warning.help(help).blame(x).into())
}

/// Plain matrices and ranges are regrouped on purpose.
fn is_batch(x: &Tensor, result: &Tensor) -> bool {
    let is_free = x.size(0).known().is_none() && !x.size(0).depends_on_data();
    let has_many_axes = x.rank() > 3 || (x.dialect == Dialect::Torch && x.rank().max(result.rank()) > 2);
    (is_free || has_many_axes) && x.lineage().is_some_and(|lineage| !lineage.is_range)
}
