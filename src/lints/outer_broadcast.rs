use super::prelude::*;
use crate::fixes::edits::suffixed;

pub static LINT: Lint = Lint {
    code: Code::LintOuterBroadcast,
    means: "a column meets a vector of its length, or a loss stretches an operand",
    example: "y = ones((4, 1))\ny - ones(4)",
    remedy: "give both one shape; to pair all with all, write `y[:, None]` in the same statement",
    classes: &[Class::Elementwise, Class::Loss],
    check,
    fixes: &[Guesser::new_axes, drop_unit_axis],
};

fn check(operation: &Operation) -> Option<Warning> {
    if operation.op.class == Class::Loss {
        let [input, target, ..] = *operation.inputs else { return None };
        // Where both are stretched, the one with a 1 of its own is the cause.
        return if target.rank() > input.rank() {
            stretched("target", target, input).or_else(|| stretched("input", input, target))
        } else {
            stretched("input", input, target).or_else(|| stretched("target", target, input))
        };
    }
    let (column, flat) = operation.pairs().find(|(column, flat)| pairs_by_mistake(column, flat, operation))?;
    let result = joined(&operation.result.axes);
    let warning = error!(
        Code::LintOuterBroadcast,
        "{column} and {flat} broadcast to [{result}], which pairs every row with every other"
    );
    let help = "if that is meant, insert the axis in this statement, or add `# tsr: allow(outer_broadcast)`";
    Some(warning.help(help).blame_axis(column, 1).blame_axis(flat, 0).into())
}

/// Whether `[n, 1]` meets `[n]`, perhaps with the sides of a picture after both, and nothing shows that to be meant.
fn pairs_by_mistake(column: &Tensor, flat: &Tensor, operation: &Operation) -> bool {
    let ([count, one, rest @ ..], [twin, others @ ..]) = (&column.axes[..], &flat.axes[..]) else { return false };
    let has_same_rest = rest.iter().map(|axis| &axis.size).eq(others.iter().map(|axis| &axis.size));
    if !(matches!(rest.len(), 0 | 2) && one.is_unit() && count.size == twin.size && has_same_rest) {
        return false;
    }
    let (Some(ours), Some(theirs)) = (column.lineage(), flat.lineage()) else { return false };
    let is_inserted_here = one.made == Made::Inserted && one.id > operation.statement_start;
    let have_other_names = count.name.zip(twin.name).is_some_and(|(a, b)| a != b);
    let is_meant =
        is_inserted_here || ours.elements == theirs.elements || ours.is_range || theirs.is_range || have_other_names;
    !is_meant && !count.size.at_most(1).is_certain()
}

/// The warning for a loss that repeats `x`, which has this `role`, to fit the other operand.
fn stretched(role: &str, x: &Tensor, other: &Tensor) -> Option<Warning> {
    if x.rank() == 0 {
        return None;
    }
    let own = |axis: usize| (axis + x.rank()).checked_sub(other.rank());
    // An unknown number of samples is still several.
    let may_be_one = |axis: usize| axis > 0 && other.size(axis).depends_on_data();
    let is_stretched = |&axis: &usize| {
        !other.axes[axis].is_unit() && !may_be_one(axis) && own(axis).is_none_or(|own| x.axes[own].is_unit())
    };
    let axis = (0..other.rank()).rfind(is_stretched)?;
    let times = &other.axes[axis];
    let warning = error!(
        Code::LintOuterBroadcast,
        "this loss stretches its {role}: {x} is repeated {times} times to fit {other}"
    );
    let warning = warning.help("a loss compares element by element, so both should have one shape");
    Some(warning.blame_axis(x, own(axis)).blame_axis(other, axis).into())
}

fn drop_unit_axis(guesser: &Guesser) -> Option<()> {
    let mut operands = guesser.operands().into_iter();
    let (column, _) = operands.find(|(_, operand)| operand.axes.get(1).is_some_and(Axis::is_unit))?;
    guesser.add([suffixed("drop the axis of size 1", column, "[:, 0]")])
}
