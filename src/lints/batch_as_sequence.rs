use super::prelude::*;

pub static LINT: Lint = Lint {
    code: Code::LintBatchAsSequence,
    means: "a recurrent or attention layer reads the batch as its sequence, and so mixes the samples",
    example: "import torch\ntorch.nn.GRU(6, 8)(f32[batch, 5, 6])",
    remedy: "build the layer with `batch_first=True`, or put the sequence first",
    classes: &[],
    check: |_| None,
    fixes: &[Guesser::take_batch_first],
};

/// For a layer that takes this axis of `x` for its sequence.
pub fn of_input(x: &Tensor, axis: usize) -> Option<Warning> {
    if x.rank() != 3 || !x.axes[axis].is_batch() || x.axes[axis].is_unit() {
        return None;
    }
    let warning =
        error!(Code::LintBatchAsSequence, "this layer reads axis {axis} of {x} as its sequence, but that is the batch");
    let help = match axis {
        0 => "build the layer with `batch_first=True`",
        _ => "with `batch_first=True` the batch comes first, so it needs no transpose",
    };
    Some(warning.help(help).blame_axis(x, axis).into())
}
