use super::prelude::*;
use crate::ops::elementwise::MASKED_FILL;

pub static LINT: Lint = Lint {
    code: Code::LintMaskGrows,
    means: "a mask is larger than the tensor that it fills, which is repeated to fit",
    example: "ones((4, 3, 3)).masked_fill(ones((4, 1, 1, 3)) > 0, 0)",
    remedy: "give the mask the tensor's axes, with 1 where it is shared",
    classes: &[Class::Elementwise],
    check,
    fixes: &[],
};

fn check(operation: &Operation) -> Option<Warning> {
    let ([x, mask, ..], result) = (operation.inputs, operation.result) else { return None };
    if operation.op != &MASKED_FILL || x.rank() == 0 {
        return None;
    }
    let own = |axis: usize| (axis + x.rank()).checked_sub(result.rank());
    let has_grown = |&axis: &usize| {
        let size = result.size(axis);
        !size.is(1) && !size.depends_on_data() && own(axis).is_none_or(|own| x.axes[own].is_unit())
    };
    let axis = (0..result.rank()).rfind(has_grown)?;
    let warning = error!(Code::LintMaskGrows, "this mask makes {x} grow to {result}");
    let warning =
        warning.help("a mask is lined up from its last axis, so it needs as many axes as the tensor, or fewer");
    Some(warning.blame_axis(x, own(axis)).blame_axis(mask, (axis + mask.rank()).checked_sub(result.rank())).into())
}
