//! Guesses at why an input does not fit a layer.

use super::edits::{CallSite, appended, calls_named, permutation_suffix, suffixed};
use super::{Guesser, guesses::TRANSPOSE};
use crate::code::{Code, Family};
use crate::dialect::Dialect;
use crate::error::{Error, Fix, Operand, Role};
use crate::op::Class;
use crate::ops::{create, reshape};
use crate::shape::{Axis, Dim, element_count};
use crate::syntax::Span;
use crate::syntax::ast::{ExprKind, Node};
use crate::tensor::Step;
use std::rc::Rc;

const ONE_ROW_EACH: &str = "keep one row for each item of the batch";
const FLATTEN: &str = "flatten the last axes";
const REBUILD: &str = "build the layer for its input";
const BATCH_FIRST: &str = "take the batch first";
const SEQUENCE_LAYERS: [&str; 7] =
    ["RNN", "GRU", "LSTM", "MultiheadAttention", "Transformer", "TransformerEncoderLayer", "TransformerDecoderLayer"];

/// The value of a size that is written as `64 * 8 * 8`.
fn product(text: &str) -> Option<i64> {
    text.split('*').try_fold(1_i64, |product, factor| product.checked_mul(factor.trim().parse().ok()?))
}

impl Guesser {
    /// What may mend any error that a layer has a part in.
    pub(super) fn mend_layers(&self) {
        if self.error.family() == Family::Shape {
            self.take_batch_first();
        }
        if self.mend_flattening().is_none() {
            self.rearrange_input();
            self.resize_layer();
        }
    }

    /// `view(-1, n)` with the wrong `n` takes elements from the batch, and the layer after it is not to blame.
    pub fn mend_flattening(&self) -> Option<()> {
        let input = self.error.operands.first()?;
        let (site, axes) = match self.error.code {
            Code::ShapeReshape | Code::LintMixedSamples => (self.site, &input.axes[..]),
            Code::ShapeLayer => {
                let step = |id: u64| self.past.iter().find(|step| step.id == id);
                let view = step(input.id).filter(|step| step.op().is_any_of(&[&reshape::VIEW, &reshape::RESHAPE]))?;
                (view.site, &step(*view.inputs().first()?)?.axes[..])
            }
            _ => return None,
        };
        let sample = axes.get(1..).filter(|rest| rest.len() > 2 || self.error.family() == Family::Lint)?;
        let (call, each) = (CallSite::of(site)?, element_count(sample).known()?);
        let [rows, columns, ref rest @ ..] = call.listed()[..] else { return None };
        let kept = rest.iter().try_fold(1_i64, |kept, size| kept.checked_mul(size.constant()?))?;
        let is_right =
            self.error.family() != Family::Lint && input.clash.is_some_and(|at| input.axes[at].size.is(each));
        if rows.constant() != Some(-1) || is_right || each.checked_rem(kept) != Some(0) {
            return None;
        }
        let fix = call.replaced(ONE_ROW_EACH, &[columns], (each / kept).to_string())?;
        // The layer after it was most likely built with the same wrong size.
        let (wrong, value) = (columns.span.text(), columns.constant());
        let with_layer = calls_named(site.span.source, &["Linear"]).into_iter().filter_map(|layer| {
            let size = layer.part(layer.text().find('(')? + 1, layer.text().find(',')?).trimmed();
            let is_same = size.text() == wrong || (value.is_some() && product(size.text()) == value);
            is_same.then(|| fix.clone().and(Fix::new(ONE_ROW_EACH, layer, vec![(size, each.to_string())])))
        });
        self.add(std::iter::once(fix.clone()).chain(with_layer.take(2)))
    }

    /// The size that the weight takes, where its axis says so.
    fn wanted(&self) -> Option<&Dim> {
        let built = self.error.layer.flatten().and_then(CallSite::of);
        let weight =
            self.error.operands.get(1).filter(|_| built.is_none_or(|own| own.keyword(&["groups"]).is_none()))?;
        Some(&weight.clashing_axis()?.size)
    }

    /// The input has the size that the layer takes, but elsewhere. Its first axis is taken for the batch.
    pub(super) fn rearrange_input(&self) -> Option<()> {
        let Operand { axes, clash, node, dialect, .. } = self.error.operands.first()?;
        matches!(self.error.code, Code::ShapeLayer | Code::ShapeChannels | Code::ShapeRank).then_some(())?;
        let (rank, wanted) = (axes.len(), self.wanted().cloned());
        let fits = |size: &Dim| wanted.as_ref().is_none_or(|wanted| size == wanted);
        let merged = (1..rank.saturating_sub(1))
            .find(|at| *clash == Some(rank - 1) && wanted.is_some() && fits(&element_count(&axes[*at..])));
        let Some(node) = *node else { return self.insert_flatten(merged?) };
        self.add(merged.and_then(|start| match (dialect, start) {
            (Dialect::Torch, _) => Some(suffixed(FLATTEN, node, &format!(".flatten({start})"))),
            (Dialect::NumPy, 1) => Some(suffixed(FLATTEN, node, &format!(".reshape(-1, {})", wanted.as_ref()?))),
            _ => None,
        }));
        if clash.is_none_or(|at| at == 0 && fits(&Dim::ONE)) {
            let suffix = dialect.spells("[:, None]", ".unsqueeze(1)");
            self.add([suffixed("add the channel axis", node, suffix)]);
        }
        // Both sides of a square picture have the size by chance.
        let is_alone = |at: usize| (1..rank).all(|other| other == at || axes[other].size != axes[at].size);
        let to = (*clash)?;
        self.add((1..rank).filter(|at| *at != to && fits(&axes[*at].size) && is_alone(*at)).map(|from| {
            let mut order: Vec<_> = (0..rank).filter(|at| *at != from).collect();
            order.insert(to, from);
            suffixed(TRANSPOSE, node, &permutation_suffix(&order, *dialect))
        }))
    }

    /// Inside a `Sequential`, no expression stands for the input.
    fn insert_flatten(&self, start: usize) -> Option<()> {
        let built = CallSite::of(self.error.layer??)?;
        let (whole, start) = (built.node.span, if start == 1 { String::new() } else { start.to_string() });
        let owner = &whole.text()[..built.name.start() - whole.start()];
        self.add([Fix::new(FLATTEN, whole, vec![(whole, format!("{owner}Flatten({start}), {}", whole.text()))])])
    }

    /// Builds the layer with the size that it meets, where the other size was written.
    pub(super) fn resize_layer(&self) -> Option<()> {
        let (built, input) = (CallSite::of(self.error.layer??)?, self.error.operands.first()?);
        let size = input.clashing_axis()?.size.known()?;
        let is_wanted =
            |node: &Node| matches!(node.kind, ExprKind::Int(own) if self.wanted().is_some_and(|size| size.is(own)));
        let outer = self.error.builders.iter().filter_map(|site| CallSite::of(site)).filter_map(|call| {
            let literal = call.arguments.iter().map(|argument| argument.value).find(is_wanted)?;
            call.replaced(REBUILD, &[literal], size.to_string())
        });
        let own =
            built.arguments.iter().take(2).filter_map(|own| built.replaced(REBUILD, &[own.value], size.to_string()));
        self.add(outer.chain(own))
    }

    /// The step that scaled up the side of a picture which clashes.
    pub(super) fn enlargement(&self) -> Option<&Rc<Step>> {
        let clashing = || self.error.operands.iter().filter_map(Operand::clashing_axis);
        self.past.iter().find(|step| {
            step.op().class == Class::Enlargement
                && step.axes.iter().skip(2).any(|side| clashing().any(|axis| axis.id == side.id))
        })
    }

    /// Halving an odd side and doubling it again does not give the side back, which breaks a skip connection.
    pub(super) fn enlarge_to_fit(&self) -> Option<()> {
        let step = self.enlargement()?;
        let call = CallSite::of(step.site)?;
        let (name, factor) = call.keyword(&["scale_factor"])?;
        let is_other =
            |operand: &&Operand| step.axes.last().map(|axis| axis.id) != operand.axes.last().map(|axis| axis.id);
        let other = self.error.operands.iter().find(is_other)?.node?;
        let edit = (name.to(factor.span), format!("size={}.shape[2:]", other.span.text()));
        self.add([Fix::new("scale to the size that it meets", call.node.focus(), vec![edit])])
    }

    /// The clash may come long after the layer, and a layer may be a copy, so the calls are found in the text.
    pub fn take_batch_first(&self) -> Option<()> {
        let is_batch = |axis: &Axis| axis.size.as_free().map(|dim| dim.text().to_lowercase().starts_with("batch"));
        let is_batch_second = |axes: &[Axis]| axes.iter().take(2).map(is_batch).eq([Some(false), Some(true)]);
        if self.steps.values().any(|step| step.op() == &create::TYPE && is_batch_second(&step.axes)) {
            return None;
        }
        let is_leading = |each: &Operand| each.clash.is_none_or(|at| at == 0 || (at == 1 && each.axes.len() > 2));
        (self.dialect() == Dialect::Torch && self.error.operands.iter().any(is_leading)).then_some(())?;
        let places =
            self.error.labels.iter().map(|label| label.span).chain(self.past.iter().map(|step| step.site.span));
        let mut sources: Vec<_> = places.map(|span| span.source).collect();
        sources.sort_by_key(|source| (&source.name, source.first_line));
        sources.dedup_by_key(|source| std::ptr::from_ref(*source));
        for source in sources {
            let mut calls = calls_named(source, &SEQUENCE_LAYERS);
            calls.retain(|call| !call.text().contains("batch_first"));
            calls.sort_by_key(|call| self.error.layer.flatten().is_none_or(|built| !built.span.contains(*call)));
            let mend = |call: &Span| Some(Fix::new(BATCH_FIRST, *call, vec![appended(*call, "batch_first=True")?]));
            let together = calls.iter().filter_map(mend).reduce(Fix::and).filter(|_| calls.len() > 1);
            self.add(calls.iter().filter_map(mend).take(4).chain(together));
        }
        Some(())
    }
}

/// Once a trial has shown that `batch_first` mends the error, it is the cause, and any other help misleads.
pub fn with_cause(mut error: Error) -> Error {
    let Some(fix) = error.fixes.first().filter(|fix| fix.purpose == BATCH_FIRST).cloned() else { return error };
    let calls = calls_named(fix.edits[0].0.source, &SEQUENCE_LAYERS);
    for call in calls.into_iter().filter(|call| fix.edits.iter().any(|edit| call.contains(edit.0))) {
        error.labels.retain(|label| label.role != Role::Note || label.span != call);
        error = error.label(call, Role::Note, "built without `batch_first=True`");
    }
    error.help("without `batch_first=True`, the layer reads its input as [seq, batch, features]")
}
