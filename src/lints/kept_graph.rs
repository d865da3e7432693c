use super::prelude::*;
use crate::error::{Error, Role};
use crate::fixes::edits::CallSite;
use crate::syntax::Span;
use crate::syntax::ast::{Stmt, StmtKind};

/// Only `tsr memory` gives it, and from the passes of a loop, not from one operation.
pub static LINT: Lint = Lint {
    code: Code::LintKeptGraph,
    means: "in `tsr memory`, each pass of a loop keeps a graph that no backward pass frees",
    example: "import torch\nnet, total = torch.nn.Linear(9, 9), 0\nfor _ in range(9): total += net(torch.ones(99, 9)).sum()",
    remedy: "keep `.item()` or `.detach()`, or run the loop under `torch.no_grad()`",
    classes: &[],
    check: |_| None,
    fixes: &[],
};

pub fn warning(keeper: Span, growth: &Dim) -> Error {
    let growth = growth.in_units(crate::limits::binary_size);
    error!(Code::LintKeptGraph, "memory grows by {growth} with each pass of this loop, as its graph is kept")
        .label(keeper, Role::Primary, "keeps what each pass has saved for a backward pass")
        .help(LINT.remedy)
}

/// The statements of a loop that add to something, each with what it adds to. The last comes first.
pub fn keepers(body: &'static [Stmt]) -> Vec<(Span, Node)> {
    let mut found = Vec::new();
    for statement in body.iter().rev() {
        let holder = match &statement.kind {
            StmtKind::Augmented { operation } if let ExprKind::Binary(_, target, _) = operation.kind => Some(target),
            StmtKind::Assign { targets, value, .. } if let ExprKind::Binary(_, left, _) = value.kind => {
                Some(left).filter(|left| left.span.text() == targets[0].span.text())
            }
            StmtKind::Expression { value, .. } => CallSite::of(value).and_then(|call| call.receiver()),
            StmtKind::If { then, otherwise, .. } => {
                found.extend([otherwise, then].into_iter().flat_map(|block| keepers(block)));
                None
            }
            StmtKind::With(_, block) => {
                found.extend(keepers(block));
                None
            }
            _ => None,
        };
        found.extend(holder.map(|holder| (statement.span, holder)));
    }
    found
}
