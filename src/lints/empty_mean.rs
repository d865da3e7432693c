use super::prelude::*;
use crate::ops::reduce::{AVERAGE, MEAN, NANMEAN, NANSTD, NANVAR, STD, VAR};

pub static LINT: Lint = Lint {
    code: Code::LintEmptyMean,
    means: "a mean of no elements",
    example: "ones(3)[5:].mean()",
    remedy: "handle the empty case",
    classes: &[Class::Reduction],
    check,
    fixes: &[],
};

fn check(operation: &Operation) -> Option<Warning> {
    if !operation.op.is_any_of(&[&MEAN, &VAR, &STD, &AVERAGE, &NANMEAN, &NANVAR, &NANSTD]) {
        return None;
    }
    let (x, axes) = operation.reading.along.get()?;
    let axis = *axes.iter().find(|axis| x.size(**axis).is(0))?;
    let warning = error!(Code::LintEmptyMean, "`{}` of no elements is NaN: axis {axis} has size 0", operation.op.name);
    Some(warning.blame_axis(x, axis).into())
}
