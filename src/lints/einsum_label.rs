use super::prelude::*;
use crate::error::{Error, Role};
use crate::ops::einsum::EINSUM;

pub static LINT: Lint = Lint {
    code: Code::LintEinsumLabel,
    means: "a label is likely mistyped",
    example: "einsum(\"ij,kl->il\", eye(2), eye(2))",
    remedy: "use one label for axes that meet",
    classes: &[Class::Reorder],
    check,
    // Its one fix needs the places of the labels, so the check proposes it.
    fixes: &[],
};

struct Label<'a> {
    /// A part of the pattern.
    text: &'a str,
    operand: usize,
    axis: usize,
    size: &'a Dim,
}

fn check(operation: &Operation) -> Option<Warning> {
    let inputs = operation.inputs;
    if operation.op != &EINSUM || inputs.len() < 2 {
        return None;
    }
    let at = operation.args.iter().position(|arg| matches!(arg.value, Value::Str(_)))?;
    let pattern = operation.args[at].value.to_str().ok()?;
    // einops has the pattern last, and words in it.
    let has_words = at > 0;
    let (terms, output) = match pattern.split_once("->") {
        Some((terms, output)) => (terms, Some(words(output, has_words))),
        None => (&*pattern, None),
    };
    let labels = labels(terms, inputs, has_words)?;
    let is_summed_alone = |label: &Label| {
        let is_alone = labels.iter().filter(|other| other.text == label.text).count() == 1;
        is_alone && output.as_ref().is_some_and(|kept| !kept.contains(&label.text))
    };
    let pairs = || labels.iter().enumerate().flat_map(|(at, a)| labels[at + 1..].iter().map(move |b| (a, b)));
    let should_be_one = |(a, b): &(&Label, &Label)| {
        a.operand != b.operand && a.size == b.size && !a.size.is(1) && is_summed_alone(a) && is_summed_alone(b)
    };
    let is_repeated = |(a, b): &(&Label, &Label)| a.operand == b.operand && a.text == b.text;
    let (a, b) = pairs().find(should_be_one).or_else(|| pairs().find(is_repeated))?;
    let warning = if a.text == b.text {
        error!(Code::LintEinsumLabel, "`{}` is repeated in one operand, so only its diagonal is used", a.text)
            .blame(inputs[a.operand])
    } else {
        error!(
            Code::LintEinsumLabel,
            "`{}` and `{}` both have size {}, but each is summed alone", a.text, b.text, a.size
        )
        .blame_axis(inputs[a.operand], a.axis)
        .blame_axis(inputs[b.operand], b.axis)
    };
    Some(pointing_at(warning, [a, b], &pattern, operation.args[at].node).into())
}

/// The labels of one term, with `...` as one.
fn words(term: &str, has_words: bool) -> Vec<&str> {
    let split = |part| {
        if has_words {
            str::split_whitespace(part).collect()
        } else {
            Vec::from_iter(str::matches(part, char::is_alphabetic))
        }
    };
    match term.split_once("...") {
        Some((before, after)) => [split(before), vec!["..."], split(after)].concat(),
        None => split(term),
    }
}

/// The labels of all terms, each with the axis that it stands for.
fn labels<'a>(terms: &'a str, inputs: &[&'a Tensor], has_words: bool) -> Option<Vec<Label<'a>>> {
    if terms.split(',').count() != inputs.len() {
        return None;
    }
    let mut labels = Vec::new();
    for (operand, (term, x)) in terms.split(',').zip(inputs).enumerate() {
        let words = words(term, has_words);
        for (place, text) in words.iter().enumerate().filter(|(_, text)| **text != "...") {
            let follows_dots = words[..place].contains(&"...");
            let axis = if follows_dots { (x.rank() + place).checked_sub(words.len())? } else { place };
            labels.push(Label { text, operand, axis, size: &x.axes.get(axis)?.size });
        }
    }
    Some(labels)
}

/// Marks the two labels, and proposes one for both, if the pattern is written out at `node`.
fn pointing_at(mut warning: Error, [a, b]: [&Label; 2], pattern: &str, node: Option<Node>) -> Error {
    let Some(literal) = node.map(|node| node.span) else { return warning };
    let Some(start) = literal.text().find(pattern) else { return warning };
    let span = |label: &Label| {
        let offset = start + label.text.as_ptr().addr() - pattern.as_ptr().addr();
        literal.part(offset, offset + label.text.len())
    };
    for label in [a, b] {
        warning = warning.label(span(label), Role::Note, format!("axis {} of operand {}", label.axis, label.operand));
    }
    if a.text != b.text {
        warning.proposals.push(Fix::new("use one label for both", literal, vec![(span(b), a.text.into())]));
    }
    warning
}
