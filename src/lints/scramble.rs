use super::prelude::*;
use crate::fixes::edits::CallSite;
use crate::syntax::ast::{BinaryOp, ExprKind, Node};

pub static LINT: Lint = Lint {
    code: Code::LintScramble,
    means: "a reshape stands where a transpose should",
    example: "h, w = 2, 3\nones((h, w)).reshape(w, h)",
    remedy: "transpose first",
    classes: &[Class::Reshape],
    check,
    fixes: &[Guesser::transposes, swap_sizes],
};

const HELP: &str = "a reshape never moves an axis, it only regroups the elements in their order";

/// An axis of the input, or a factor of one.
struct Run<'a> {
    axis: &'a Axis,
    /// The position of the axis that it is, or is in.
    owner: usize,
    /// How many elements lie between its neighbours.
    step: Dim,
}

fn runs(axes: &[Axis]) -> Vec<Run<'_>> {
    let mut runs = Vec::new();
    for (owner, axis) in axes.iter().enumerate() {
        let step = element_count(&axes[owner + 1..]);
        if let Some(factors) = &axis.factors {
            for (at, factor) in factors.iter().enumerate() {
                runs.push(Run { axis: factor, owner, step: &step * element_count(&factors[at + 1..]) });
            }
        }
        runs.push(Run { axis, owner, step });
    }
    runs
}

/// Whether a size that the program gave is that of this axis by its name, and not only by its value.
fn stands_for(size: &Value, axis: &Axis) -> bool {
    match size {
        Value::Int(name @ Some(_), size) => *name == axis.name && axis.size.known() == i64::try_from(*size).ok(),
        Value::Size(own) => {
            own.size == axis.size && (own.id == axis.id || (own.name.is_some() && own.name == axis.name))
        }
        _ => false,
    }
}

fn check(operation: &Operation) -> Option<Warning> {
    if operation.result.axes.iter().filter(|axis| axis.size.has_unknown_number()).count() > 1 {
        return None;
    }
    let (x, result) = (*operation.inputs.first()?, operation.result);
    let given = operation.reading.sizes.get()?;
    if let Some(warning) = merged_from_afar(operation) {
        return Some(warning);
    }
    let has_names = given.iter().any(|size| matches!(size, Value::Size(_) | Value::Int(Some(_), _)));
    if !has_names || given.len() != result.rank() || x.count().is(0) {
        return None;
    }
    let before = runs(&x.axes);
    let step_now = |at: usize| element_count(&result.axes[at + 1..]);
    let is_kept = |run: &&Run| {
        let keeps = |at: usize| step_now(at).equals(&run.step).is_certain() || run.step.depends_on_data();
        (0..given.len()).any(|at| stands_for(&given[at], run.axis) && keeps(at))
    };
    for (at, size) in given.iter().enumerate() {
        let meant: Vec<&Run> = before.iter().filter(|run| !run.axis.is_unit() && stands_for(size, run.axis)).collect();
        let Some(Run { axis, owner, step }) = meant.first() else { continue };
        if meant.iter().any(is_kept) {
            continue;
        }
        let name = if axis.name.is_some() { axis.to_string() } else { format!("the {axis} of axis {owner}") };
        let now = step_now(at);
        let warning = error!(
            Code::LintScramble,
            "this reshape scrambles the elements: neighbours along {name} were {step} apart, and now are {now}"
        );
        return Some(warning.help(HELP).blame_axis(x, *owner).into());
    }
    None
}

/// A size that is written as `heads * size`, where those two axes are no neighbours, or lie elsewhere.
fn merged_from_afar(operation: &Operation) -> Option<Warning> {
    let x = *operation.inputs.first()?;
    let axis_of = |factor: Node| {
        let is_it =
            |axis: &Axis| axis.name.is_some_and(|name| Some(name.symbol) == factor.last_name()) && !axis.is_unit();
        let mut places = (0..x.rank()).filter(|at| is_it(&x.axes[*at]));
        places.next().filter(|_| places.next().is_none())
    };
    let (sizes, result) = (CallSite::of(operation.site)?.listed(), &operation.result.axes);
    for (at, size) in sizes.iter().enumerate().filter(|_| sizes.len() == result.len()) {
        let ExprKind::Binary(BinaryOp::Mul, left, right) = size.kind else { continue };
        let Some((first, second)) = axis_of(left).zip(axis_of(right)) else { continue };
        let (first, second) = (first.min(second), first.max(second));
        let (a, b) = (&x.axes[first], &x.axes[second]);
        let (step, now) = (element_count(&x.axes[second + 1..]), element_count(&result[at + 1..]));
        let fault = match x.axes.get(first + 1..second)?.iter().find(|axis| !axis.is_unit()) {
            Some(between) => format!("it merges {a} and {b}, but {between} lies between them"),
            None if step.equals(&now).negated().is_certain() => {
                format!("neighbours along {b} were {step} apart, and now are {now}")
            }
            None => continue,
        };
        let warning = error!(Code::LintScramble, "this reshape scrambles the elements: {fault}");
        return Some(warning.help(HELP).blame_axis(x, first).into());
    }
    None
}

fn swap_sizes(guesser: &Guesser) -> Option<()> {
    let whole = guesser.site.focus();
    let sizes = guesser.call.as_ref()?.listed();
    guesser.add(sizes.array_windows().map(|[a, b]| {
        let edits = vec![(a.span, b.span.text().into()), (b.span, a.span.text().into())];
        Fix::new("keep the sizes in their order", whole, edits)
    }))
}
