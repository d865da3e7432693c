//! The warning about labels in an `einsum` pattern.

use super::Operation;
use crate::error::{Error, Fix, Role, error};
use crate::shape::Dim;
use crate::value::Value;

struct Label<'a> {
    text: &'a str,
    operand: usize,
    axis: usize,
    size: &'a Dim,
}

/// The labels of one term, with `...` as one. einops separates them by spaces.
fn labels(term: &str, has_words: bool) -> Vec<&str> {
    let (before, after) = term.split_once("...").map_or((term, None), |(before, after)| (before, Some(after)));
    let split = |part| {
        if has_words {
            str::split_whitespace(part).collect()
        } else {
            str::matches(part, char::is_alphabetic).collect::<Vec<_>>()
        }
    };
    [split(before), after.map_or(Vec::new(), |after| [vec!["..."], split(after)].concat())].concat()
}

pub fn stray_label(operation: &Operation) -> Option<Error> {
    let (at, written) = operation.args.iter().enumerate().find(|(_, arg)| matches!(arg.value, Value::Str(_)))?;
    let pattern = written.value.to_str().ok()?;
    let (terms, output) =
        pattern.split_once("->").map_or((&*pattern, None), |(terms, output)| (terms, Some(labels(output, at > 0))));
    if terms.split(',').count() != operation.inputs.len() || operation.inputs.len() < 2 {
        return None;
    }
    let mut all = Vec::new();
    for (operand, (term, x)) in terms.split(',').zip(operation.inputs).enumerate() {
        let own = labels(term, at > 0);
        for (place, text) in own.iter().enumerate().filter(|each| *each.1 != "...") {
            let axis = if own[..place].contains(&"...") { (x.rank() + place).checked_sub(own.len())? } else { place };
            all.push(Label { text, operand, axis, size: &x.axes.get(axis)?.size });
        }
    }
    let is_summed_alone = |label: &Label| {
        all.iter().filter(|other| other.text == label.text).count() == 1
            && output.as_ref().is_some_and(|kept| !kept.contains(&label.text))
    };
    let pairs = || all.iter().enumerate().flat_map(|(at, a)| all[at + 1..].iter().map(move |b| (a, b)));
    let are_strays = |(a, b): &(&Label, &Label)| {
        a.operand != b.operand && a.size == b.size && !a.size.is(1) && is_summed_alone(a) && is_summed_alone(b)
    };
    let (a, b) =
        pairs().find(are_strays).or_else(|| pairs().find(|(a, b)| a.operand == b.operand && a.text == b.text))?;
    let mut warning = match a.text == b.text {
        true => error!(Code::LintEinsumLabel, "`{}` is repeated in one operand, so only its diagonal is used", a.text)
            .blame(operation.inputs[a.operand]),
        false => error!(
            Code::LintEinsumLabel,
            "`{}` and `{}` both have size {}, but each is summed alone", a.text, b.text, a.size
        )
        .blame_axis(operation.inputs[a.operand], a.axis)
        .blame_axis(operation.inputs[b.operand], b.axis),
    };
    if let Some((literal, start)) = written.node.and_then(|node| Some((node.span, node.span.text().find(&*pattern)?))) {
        let span = |label: &Label| {
            let offset = start + label.text.as_ptr().addr() - pattern.as_ptr().addr();
            literal.part(offset, offset + label.text.len())
        };
        warning = [a, b].into_iter().fold(warning, |warning, label| {
            warning.label(span(label), Role::Note, format!("axis {} of operand {}", label.axis, label.operand))
        });
        warning.proposals.extend(
            (a.text != b.text).then(|| Fix::new("use one label for both", literal, vec![(span(b), a.text.into())])),
        );
    }
    Some(warning)
}
