use super::prelude::*;
use crate::error::Role;
use crate::ops::nn::activation::{SIGMOID, SOFTMAX};
use crate::ops::nn::loss::{BINARY_WITH_LOGITS, CROSS_ENTROPY};

pub static LINT: Lint = Lint {
    code: Code::LintDoubleSoftmax,
    means: "a loss that takes logits is given the result of a softmax or a sigmoid, and so learns slowly",
    example: "cross_entropy(softmax(ones((2, 3))), [0, 1])",
    remedy: "give it the logits",
    classes: &[Class::Classification],
    check,
    fixes: &[],
};

fn check(operation: &Operation) -> Option<Warning> {
    let Value::Tensor(scores) =
        &operation.args.iter().find(|arg| arg.name.is_none_or(|name| name.text() == "input"))?.value
    else {
        return None;
    };
    let (first, loss) = (scores.lineage()?.squashing.as_ref()?, operation.op);
    if !((first.op == &SOFTMAX && loss == &CROSS_ENTROPY) || (first.op == &SIGMOID && loss == &BINARY_WITH_LOGITS)) {
        return None;
    }
    let name = first.op.name;
    let warning = error!(Code::LintDoubleSoftmax, "`{}` applies a {name} itself, and its input has had one", loss.name);
    let warning = warning.label(first.site.focus(), Role::Note, format!("the first {name}"));
    Some(warning.help(format!("give the loss the logits, and apply the {name} only to predict")).blame(scores).into())
}
