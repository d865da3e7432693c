//! Einstein summation, as a series of matrix products.

use super::axes::require_same;
use super::pattern::{ELLIPSIS, Pattern, is_name, repeated};
use super::prelude::*;
use super::reduce::{Over, reduce};
use super::view::{arranged, permuted};
use super::{product::matmul, reshape::regrouped};

pub static EINSUM: Op = Op::new("einsum", Class::Reorder).needing(Needs::ALIKE);

const MAX_OPERANDS: usize = 64;
/// What a size that is not known counts as when the order of the products is chosen.
const TYPICAL_SIZE: i64 = 256;

#[derive(Clone, Copy, PartialEq)]
enum Label<'a> {
    Written(&'a str),
    /// One of the axes of `...`, counted from the last.
    Batch(usize),
}

/// A tensor with a label for each axis.
struct Term<'a> {
    x: Tensor,
    labels: Vec<Label<'a>>,
}

/// Labels are single letters, or with `has_words` names between spaces.
pub fn einsum(pattern: Pattern, has_words: bool, operands: &[Tensor]) -> Result<Tensor> {
    let (inputs, output) = pattern.sides();
    let parts: Vec<&str> = inputs.split(',').collect();
    if parts.len() != operands.len() {
        let message = format!("the pattern has {}, but the call has {}", count(parts.len(), "operand"), operands.len());
        return Err(pattern.malformed(inputs, message));
    } else if parts.len() > MAX_OPERANDS {
        fail!(Code::LimitSize, "`einsum` has a limit of {MAX_OPERANDS} operands");
    }
    let mut terms = Vec::new();
    for (part, x) in parts.into_iter().zip(operands) {
        let written = written_labels(pattern, part, has_words)?;
        let spare = pattern.spare_axes(part, written.len(), written.contains(&ELLIPSIS), x)?;
        terms.push(Term { x: x.clone(), labels: spelt_out(&written, spare) });
    }
    let output =
        output_labels(pattern, output.map(|part| written_labels(pattern, part, has_words)).transpose()?, &terms)?;
    let axes = resolve_labels(pattern, &terms)?;
    let dtype = operands.iter().map(|x| x.dtype).reduce(DType::promote).unwrap_or(DType::F64);
    let mut terms = terms.iter().map(|term| term.simplified(&axes, dtype)).collect::<Result<Vec<_>>>()?;
    while let Some((first, second)) = cheapest_pair(&terms, &output) {
        let (b, a) = (terms.remove(second), terms.remove(first));
        let needed = |label: &Label| output.contains(label) || terms.iter().any(|term| term.labels.contains(label));
        terms.push(a.times(&b, &needed)?);
    }
    let last = terms[0].summed(&|label| output.contains(label))?;
    Ok(permuted(&last.x, last.positions(&output))?.scalar_if_rank_0())
}

fn written_labels<'a>(pattern: Pattern<'a>, part: &'a str, has_words: bool) -> Result<Vec<&'a str>> {
    let labels = pattern.tokens(part, has_words);
    if let Some(stray) = labels.iter().find(|label| **label != ELLIPSIS && (!is_name(label) || **label == "_")) {
        let kind = if has_words { "a name" } else { "one letter" };
        return Err(pattern.malformed(stray, format!("`{stray}` cannot stand here: a label is {kind}, or `...`")));
    }
    match labels.iter().filter(|label| **label == ELLIPSIS).nth(1) {
        Some(second) => Err(pattern.malformed(second, "an operand can have only one `...`")),
        None => Ok(labels),
    }
}

fn spelt_out<'a>(written: &[&'a str], spare: usize) -> Vec<Label<'a>> {
    let labels = |&label: &&'a str| match label {
        ELLIPSIS => (0..spare).rev().map(Label::Batch).collect(),
        _ => vec![Label::Written(label)],
    };
    written.iter().flat_map(labels).collect()
}

/// Without an arrow, the result has the labels that occur once, in alphabetical order.
fn output_labels<'a>(pattern: Pattern, written: Option<Vec<&'a str>>, terms: &[Term<'a>]) -> Result<Vec<Label<'a>>> {
    let (mut names, mut spare) = (Vec::new(), 0);
    for label in terms.iter().flat_map(|term| &term.labels) {
        match *label {
            Label::Written(name) => names.push(name),
            Label::Batch(from_end) => spare = spare.max(from_end + 1),
        }
    }
    let Some(written) = written else {
        names.sort_unstable();
        let single = names.chunk_by(|a, b| a == b).filter(|run| run.len() == 1).map(|run| run[0]);
        return Ok(spelt_out(&Vec::from_iter([ELLIPSIS].into_iter().chain(single)), spare));
    };
    if let Some(label) = repeated(&written) {
        Err(pattern.malformed(label, format!("the result has the label `{label}` twice")))
    } else if let Some(label) = written.iter().find(|label| **label != ELLIPSIS && !names.contains(label)) {
        Err(pattern.malformed(label, format!("the result has the label `{label}`, which no operand has")))
    } else if spare > 0 && !written.contains(&ELLIPSIS) {
        let error = error!(Code::ShapeEinsum, "`...` stands for {}, which the result leaves out", count(spare, "axis"));
        Err(pattern.point(error.help("write `...` after the arrow too"), pattern.text, "here"))
    } else {
        Ok(spelt_out(&written, spare))
    }
}

/// The axis that each label stands for. A 1 stretches to the size that its label has in another operand.
fn resolve_labels<'a>(pattern: Pattern, terms: &[Term<'a>]) -> Result<Vec<(Label<'a>, Axis)>> {
    let places = || terms.iter().enumerate().flat_map(|(at, term)| (0..term.x.rank()).map(move |axis| (at, axis)));
    let label_at = |(at, axis): (usize, usize)| terms[at].labels[axis];
    let axis_at = |(at, axis): (usize, usize)| &terms[at].x.axes[axis];
    let mut resolved: Vec<(Label, Axis)> = Vec::new();
    for place in places() {
        let label = label_at(place);
        let meets = |other: &(usize, usize)| {
            label_at(*other) == label
                && (other.0 == place.0 || !(axis_at(*other).is_unit() || axis_at(place).is_unit()))
        };
        for earlier in places().take_while(|other| *other != place).filter(meets) {
            let subject = match label {
                Label::Written(name) => format!("the label `{name}`"),
                Label::Batch(_) => "an axis of `...`".into(),
            };
            let (one, other) = ((&terms[earlier.0].x, earlier.1), (&terms[place.0].x, place.1));
            let met = require_same(one, other, Code::ShapeEinsum, |first, second| {
                format!("{subject} is {first} in operand {} but {second} in operand {}", earlier.0, place.0)
            });
            met.map_err(|error| {
                [earlier, place].into_iter().fold(error, |error, place| match label_at(place) {
                    Label::Written(name) => pattern.point(error, name, axis_at(place).to_string()),
                    Label::Batch(_) => error,
                })
            })?;
        }
        match resolved.iter_mut().find(|known| known.0 == label) {
            Some((_, axis)) if axis.is_unit() == axis_at(place).is_unit() => *axis = axis.joined(axis_at(place)),
            Some((_, axis)) if axis.is_unit() => *axis = axis_at(place).clone(),
            Some(_) => {}
            None => resolved.push((label, axis_at(place).clone())),
        }
    }
    Ok(resolved)
}

/// The two terms whose product is smallest, among those that share a label if any do.
fn cheapest_pair(terms: &[Term], output: &[Label]) -> Option<(usize, usize)> {
    let cost = |&(first, second): &(usize, usize)| {
        let (a, b) = (&terms[first], &terms[second]);
        let elsewhere =
            |label| (0..terms.len()).any(|at| at != first && at != second && terms[at].labels.contains(label));
        let own = b.labels.iter().zip(&b.x.axes).filter(|(label, _)| !a.labels.contains(label));
        let kept =
            a.labels.iter().zip(&a.x.axes).chain(own).filter(|(label, _)| output.contains(label) || elsewhere(label));
        let size = kept.fold(1_i64, |size, (_, axis)| size.saturating_mul(axis.size.known().unwrap_or(TYPICAL_SIZE)));
        (!a.labels.iter().any(|label| b.labels.contains(label)), size)
    };
    (0..terms.len()).flat_map(|second| (0..second).map(move |first| (first, second))).min_by_key(cost)
}

impl<'a> Term<'a> {
    fn position(&self, label: &Label) -> Option<usize> {
        self.labels.iter().position(|own| own == label)
    }

    fn positions(&self, labels: &[Label]) -> Vec<usize> {
        labels.iter().filter_map(|label| self.position(label)).collect()
    }

    fn labels_where(&self, test: impl Fn(&Label) -> bool) -> Vec<Label<'a>> {
        self.labels.iter().copied().filter(test).collect()
    }

    fn axes(&self, labels: &[Label]) -> Vec<Axis> {
        self.positions(labels).into_iter().map(|at| self.x.axes[at].clone()).collect()
    }

    /// A view along the diagonal of each repeated label, without the 1s that would stretch.
    fn simplified(&self, resolved: &[(Label<'a>, Axis)], dtype: DType) -> Result<Self> {
        let (mut labels, mut axes) = (Vec::new(), Axes::new());
        for (label, own) in self.labels.iter().zip(&self.x.axes) {
            let full = resolved.iter().find(|(each, axis)| each == label && axis.is_unit() == own.is_unit());
            if let Some((_, axis)) = full.filter(|_| !labels.contains(label)) {
                labels.push(*label);
                axes.push(axis.clone());
            }
        }
        let x = self.x.cast(dtype)?.view(axes, |layout| {
            let walk = |label: &Label| {
                let walks = self.labels.iter().zip(&layout.axes).filter(|(own, _)| *own == label);
                walks.fold((0, 0), |(_, total), (_, &(length, stride))| (length, total + stride))
            };
            Some(Layout { offset: layout.offset, axes: labels.iter().map(walk).collect() })
        })?;
        Ok(Self { x, labels })
    }

    fn summed(&self, needed: &dyn Fn(&Label) -> bool) -> Result<Self> {
        let over = Over { axes: self.positions(&self.labels_where(|label| !needed(label))), keepdims: false };
        let x = if over.axes.is_empty() {
            self.x.clone()
        } else {
            reduce(&ufunc::ADD, &self.x, &over, Some(self.x.dtype))?
        };
        Ok(Self { x, labels: self.labels_where(needed) })
    }

    /// The product, summed over every label that is not `needed` later.
    fn times(&self, other: &Self, needed: &dyn Fn(&Label) -> bool) -> Result<Self> {
        let a = self.summed(&|label| needed(label) || other.labels.contains(label))?;
        let b = other.summed(&|label| needed(label) || self.labels.contains(label))?;
        let batch = a.labels_where(|label| needed(label) && b.labels.contains(label));
        let inner = a.labels_where(|label| !needed(label));
        let rows = a.labels_where(|label| !b.labels.contains(label));
        let columns = b.labels_where(|label| !a.labels.contains(label));
        let labels = [&batch[..], &rows, &columns].concat();
        // For dot products of vectors that do not lie in order, `matmul` would spend most of its time on copies.
        let is_scattered = |layout: &Layout| a.positions(&inner).iter().all(|axis| layout.axes[*axis].1 > 1);
        let has_dot_products = rows.is_empty() && columns.is_empty() && a.x.dtype.size() >= 4;
        let is_quicker =
            has_dot_products && a.x.dialect == Dialect::NumPy && a.x.layout.as_ref().is_some_and(is_scattered);
        if inner.is_empty() || is_quicker {
            let labels = [labels, inner].concat();
            let aligned = |term: &Self| arranged(&term.x, labels.iter().map(|label| term.position(label)));
            return Self { x: aligned(&a)?.mul(aligned(&b)?)?, labels }.summed(needed);
        }
        let matrices = |term: &Self, groups: [&[Label]; 3]| {
            let merged = groups.iter().map(|group| Axis::merged(&term.axes(group))).collect();
            regrouped(&permuted(&term.x, term.positions(&groups.concat()))?, merged)
        };
        let product = matmul(&matrices(&a, [&batch, &rows, &inner])?, &matrices(&b, [&batch, &inner, &columns])?)?;
        let x = regrouped(&product, [a.axes(&batch), a.axes(&rows), b.axes(&columns)].concat().into())?;
        Ok(Self { x, labels })
    }
}
