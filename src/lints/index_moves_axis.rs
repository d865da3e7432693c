use super::prelude::*;
use crate::ops::index::Index;
use crate::value::Arg;

pub static LINT: Lint = Lint {
    code: Code::LintIndexMovesAxis,
    means: "an integer and an index array, with a slice between them, move an axis to the front",
    example: "ones((2, 3, 4))[0, :, [1, 3]]",
    remedy: "index in two steps",
    classes: &[Class::Index],
    // An item that is updated is checked when it is stored.
    check: |operation| if operation.site.is_read() { of_index(operation.args) } else { None },
    // Its one fix needs the index's values, so the check proposes it.
    fixes: &[],
};

/// `args` start with the tensor and its index.
pub fn of_index(args: &[Arg]) -> Option<Warning> {
    let [Arg { value: Value::Tensor(x), .. }, key @ Arg { value: Value::Tuple(parts), .. }, ..] = args else {
        return None;
    };
    let is_array = |part: &Value| matches!(part, Value::Tensor(_) | Value::List(_) | Value::Tuple(_));
    if !x.dialect.takes_integers_for_arrays() || parts.items.len() < 3 || !parts.items.iter().any(is_array) {
        return None;
    }
    let indices = key.value.to_indices().ok()?;
    if !moves_axis(&indices) {
        return None;
    }
    let mut warning = error!(Code::LintIndexMovesAxis, "the axis that the index array selects moves to the front");
    warning.proposals.extend(key.node.and_then(|key| index_twice(key, &indices)));
    let help =
        "an integer counts as an index array too, and NumPy moves their axis first when a slice stands between them";
    Some(warning.help(help).blame(x).into())
}

fn moves_axis(indices: &[Index]) -> bool {
    let positions = |test: fn(&Index) -> bool| (0..indices.len()).filter(|at| test(&indices[*at])).collect::<Vec<_>>();
    let [array] = positions(|index| matches!(index, Index::Array(_)))[..] else { return false };
    let slices = positions(|index| matches!(index, Index::Slice(_) | Index::Ellipsis));
    let integers = positions(|index| matches!(index, Index::At(_)));
    let is_apart =
        |&integer: &usize| slices.iter().any(|slice| (array.min(integer)..array.max(integer)).contains(slice));
    slices.first().is_some_and(|first| *first < array) && integers.iter().any(is_apart)
}

/// The integers first, and the rest in brackets of their own.
fn index_twice(key: Node, indices: &[Index]) -> Option<Fix> {
    let parts = key.items()?;
    if parts.len() != indices.len() || indices.iter().any(|index| matches!(index, Index::NewAxis)) {
        return None;
    }
    let (mut integers, mut others) = (Vec::new(), Vec::new());
    for (part, index) in parts.iter().zip(indices) {
        integers.push(if matches!(index, Index::At(_) | Index::Ellipsis) { part.span.text() } else { ":" });
        if !matches!(index, Index::At(_)) {
            others.push(part.span.text());
        }
    }
    let source = key.span.source;
    let open = source.text[..key.span.start()].rfind('[')?;
    let close = key.span.end() + source.text[key.span.end()..].find(']')?;
    let both = format!("{}][{}", joined(integers).trim_end_matches(", :"), joined(others));
    Some(Fix::new("index in two steps", source.span(open, close + 1), vec![(key.span, both)]))
}
