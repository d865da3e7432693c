//! Slips in the call that built a layer.

use super::edits::{CallSite, appended};
use super::sizes::scaled;
use super::trail::{Clash, Stop, clash_of};
use super::{Guesser, cost};
use crate::code::{Code, Family};
use crate::dialect::Dialect;
use crate::error::{Fix, Operand};
use crate::op::Class;
use crate::ops::{create, reshape};
use crate::shape::{Axis, Built, element_count};
use crate::syntax::ast::Node;

const ONE_ROW_EACH: &str = "keep one row for each item of the batch";
const REBUILD: &str = "build the layer for its input";
const RESIZE: &str = "let the layer give the size that is needed";
const EXCHANGE: &str = "exchange the layer's two sizes";
pub const BATCH_FIRST: &str = "take the batch first";
const SEQUENCE_LAYERS: [&str; 7] =
    ["RNN", "GRU", "LSTM", "MultiheadAttention", "Transformer", "TransformerEncoderLayer", "TransformerDecoderLayer"];

/// Its first two arguments, as far as they are integers.
fn sizes_of(layer: &Built, call: &CallSite) -> Vec<(Node, i64)> {
    call.arguments
        .iter()
        .take(2)
        .map_while(|argument| Some((argument.value, layer.value_of(argument.value)?)))
        .collect()
}

/// A setting of a convolution or a pooling, by its keyword or its position.
fn setting(call: &CallSite, layer: Option<&Built>, name: &str) -> Option<Node> {
    let first = if layer?.class.text().contains("Conv") { 2 } else { 0 };
    let at = first + ["kernel_size", "stride", "padding"].iter().position(|own| *own == name)?;
    call.given(name, at)
}

impl Guesser {
    pub(super) fn rebuild(&self, stop: &Stop) -> Option<()> {
        let layer = stop.layer.as_deref()?;
        let call = CallSite::of(layer.site)?;
        let class = layer.class.text();
        if class.contains("Conv") || class.contains("Pool") {
            self.other_stride_or_padding(stop, &call);
        }
        let is_of_a_side = class.contains("Conv") && stop.traced.is_some_and(|at| at > 1);
        if !stop.is_suspect || is_of_a_side || (stop.after.is_some() && class.contains("Pool")) {
            return None;
        }
        self.exchange_sizes(stop, layer, &call);
        self.resize(stop, layer, &call)
    }

    fn exchange_sizes(&self, stop: &Stop, layer: &Built, call: &CallSite) -> Option<()> {
        let [(first, takes), (second, gives)] = sizes_of(layer, call)[..] else { return None };
        if takes == gives {
            return None;
        }
        let would_have = if stop.after.is_none() { gives } else { takes };
        let cost = match &stop.clash {
            Some(clash) if clash.wanted.is(would_have) => cost::EVIDENT,
            Some(_) if stop.after.is_none() => return None,
            // Only a table of embeddings takes an input of any size.
            _ if stop.after.is_some() && layer.class.text() != "Embedding" => return None,
            _ => cost::FITTING,
        };
        self.offer(stop.cost + cost, [call.exchanged(EXCHANGE, first, second)]);
        let outer = layer.builders.iter().filter_map(|site| CallSite::of(site)).find_map(|outer| {
            let (first, second) = (outer.argument(0)?, outer.argument(1)?);
            (first.constant() == Some(takes) && second.constant() == Some(gives))
                .then(|| outer.exchanged(EXCHANGE, first, second))
        });
        self.offer(stop.cost + cost + 1, outer)
    }

    /// The sizes that would settle the clash, in place of the one that a layer takes or gives.
    fn sizes_needed(stop: &Stop, value: i64) -> Option<Vec<i64>> {
        let Some(clash) = &stop.clash else {
            // A layer that marks no axis goes by the channels or by the last.
            let sizes =
                [stop.before.last(), stop.before.get(1)].into_iter().flatten().filter_map(|axis| axis.size.modest());
            return stop.after.is_none().then(|| sizes.collect());
        };
        let (has, wanted) = clash.numbers()?;
        let own = stop.traced_axis().map_or(Some(has), |axis| axis.size.modest())?;
        if value == has {
            return Some(vec![wanted]);
        }
        if own.checked_rem(value) != Some(0) || (stop.after.is_none() && own != 2 * value) {
            return None;
        }
        // It has been multiplied or added to on its way.
        let in_proportion = value
            .checked_mul(wanted)
            .filter(|product| product.checked_rem(has) == Some(0))
            .map(|product| product / has);
        Some(in_proportion.into_iter().chain((own == value).then(|| value + wanted - has)).collect())
    }

    fn resize(&self, stop: &Stop, layer: &Built, call: &CallSite) -> Option<()> {
        let (sizes, is_failing) = (sizes_of(layer, call), stop.after.is_none());
        let purpose = if is_failing { REBUILD } else { RESIZE };
        // Where the input has the size elsewhere, it is likelier the input that is wrong.
        let base = stop.cost + cost::FITTING - 2 + if self.can_be_rearranged() { cost::ADDED_OPERATION } else { 0 };
        for (at, &(size, value)) in sizes.iter().enumerate().filter(|(at, _)| is_failing || at + 1 == sizes.len()) {
            let base = base + 4 * u32::from(is_failing && at > 0);
            let Some(needed) = Self::sizes_needed(stop, value) else {
                if stop.clash.is_none() {
                    self.offer(
                        base + 4,
                        scaled(size).and_then(|(_, rest)| call.replaced(purpose, &[size], rest.span.text().into())),
                    );
                }
                continue;
            };
            for wanted in needed {
                for (cost, text) in self.spellings(layer, size, value, wanted) {
                    // Dropping a factor that does not belong undoes a slip, however far back it is.
                    let cost = if cost == 0 { base - stop.cost * 2 / 3 } else { base + cost };
                    self.offer(cost, call.replaced(purpose, &[size], text));
                }
                for outer in layer.builders.iter().filter_map(|site| CallSite::of(site)) {
                    let literals = outer
                        .arguments
                        .iter()
                        .map(|argument| argument.value)
                        .filter(|own| own.constant() == Some(value));
                    let fixes = literals.filter_map(|literal| outer.replaced(purpose, &[literal], wanted.to_string()));
                    self.offer(base + cost::ADDED_OPERATION, fixes);
                }
            }
        }
        Some(())
    }

    /// Whether the first operand has the size that it needs on another axis or as a product, or only lacks an axis.
    fn can_be_rearranged(&self) -> bool {
        let Some(operand) = self.error.operands.first() else { return false };
        let Some(clash) = clash_of(&self.error, operand) else { return false };
        let is_wanted =
            |at: usize| operand.axes[at].size == clash.wanted || element_count(&operand.axes[at..]) == clash.wanted;
        let is_for_a_layer = self.error.layer.is_some() || self.error.code == Code::ShapeTarget;
        if clash.wanted.is(1) {
            // A batch of pictures without a channel axis.
            return is_for_a_layer && operand.clash == Some(0);
        }
        is_for_a_layer && (1..operand.axes.len()).any(is_wanted)
    }

    /// For a convolution or a pooling, as a layer or as a function.
    pub(super) fn other_stride_or_padding(&self, stop: &Stop, call: &CallSite) -> Option<()> {
        let layer = stop.layer.as_deref();
        let find = |name| setting(call, layer, name).or_else(|| Some(call.keyword(&[name])?.1));
        let value = |node: Node| node.constant().filter(|number| *number < 1 << 20).or_else(|| layer?.value_of(node));
        if stop.after.is_none() && self.error.code == Code::ShapeWindow {
            let side = stop.before.last()?.size.known()?;
            return self.offer(cost::NUMBER, call.replaced(REBUILD, &[find("kernel_size")?], side.to_string()));
        }
        let is_windowed = layer.is_some() || find("padding").or(find("stride")).is_some();
        if !is_windowed || stop.traced.is_some_and(|at| at < 2) || stop.after.is_none() {
            return None;
        }
        let (kernel, stride, padding) = (find("kernel_size"), find("stride"), find("padding"));
        let is_transposed = layer.is_some_and(|layer| layer.class.text().contains("Transpose"));
        let sizes = stop.clash.as_ref().and_then(Clash::numbers);
        let may_grow = sizes.is_none_or(|(has, wanted)| (has < wanted) != is_transposed);
        let may_shrink = sizes.is_none_or(|(has, wanted)| (has > wanted) != is_transposed);
        let is_far_off = sizes.is_some_and(|(has, wanted)| 2 * has.max(wanted) >= 3 * has.min(wanted));
        let is_pooling = layer.is_some_and(|layer| layer.class.text().contains("Pool"));
        // One that keeps the sides as they are is likely meant to, and a pooling seldom has either setting.
        let keeps_sides =
            stop.before.last().map(|axis| &axis.size) == stop.after.as_ref()?.last().map(|axis| &axis.size);
        let base = stop.cost + cost::FITTING + if keeps_sides || is_pooling { 8 } else { 0 };

        let old = padding.map_or(Some(0), value);
        let keeping = kernel.and_then(value).map(|kernel| (kernel - 1) / 2);
        for new in keeping.into_iter().chain(old.into_iter().flat_map(|old| [old + 1, old - 1])) {
            if new >= 0 && old.is_some_and(|old| if new > old { may_grow } else { new < old && may_shrink }) {
                let text = self.spelling_of_padding(padding, kernel, new, keeping);
                let fixes =
                    text.map(|text| call.with_argument("pad it by another width", &["padding"], padding, &text));
                self.offer(base + 2 * u32::from(is_far_off) + u32::from(Some(new) != keeping), fixes);
            }
        }
        let is_convolution = layer.is_some_and(|layer| layer.class.text().contains("Conv"));
        if stride.is_none() && is_convolution && may_shrink && is_far_off {
            self.offer(
                base.min(stop.cost + cost::NUMBER),
                [call.with_argument("give it a stride", &["stride"], None, "2")],
            );
        }
        let old = stride.and_then(value)?;
        let mut strides = Vec::from_iter((may_grow && old > 1).then(|| (old / 2).to_string()));
        if may_shrink {
            strides.extend(
                kernel
                    .filter(|kernel| value(kernel).is_some_and(|size| size > old))
                    .map(|kernel| kernel.span.text().into()),
            );
            strides.extend([(old * 2).to_string(), "stride".into()]);
        }
        // The number may have been given to the function that builds the layer.
        let outer = layer.iter().flat_map(|layer| &layer.builders).filter_map(|site| CallSite::of(site));
        let outer = outer.filter_map(|outer| Some((outer.keyword(&["stride"])?.1, outer)));
        for (stride, call) in
            CallSite::of(call.node).map(|call| (stride.unwrap_or(call.node), call)).into_iter().chain(outer)
        {
            let fixes = strides.iter().filter_map(|text| call.replaced("use another stride", &[stride], text.clone()));
            self.offer(base + 2 * u32::from(!is_far_off), fixes.filter(|_| stride.constant() == Some(old)));
        }
        Some(())
    }

    /// A padding that is written in names stays as it is, and one for a kernel that has a name follows from that.
    fn spelling_of_padding(
        &self,
        old: Option<Node>,
        kernel: Option<Node>,
        new: i64,
        keeping: Option<i64>,
    ) -> Option<String> {
        if old.is_some_and(|old| old.constant().is_none()) {
            return None;
        }
        Some(match kernel.and_then(|kernel| kernel.last_name().map(|_| kernel.span.text())) {
            Some(kernel) if Some(new) == keeping && new > 0 => format!("{kernel} // 2"),
            _ => new.to_string(),
        })
    }

    pub(super) fn other_picture_size(&self, layer: &Built) -> Option<()> {
        let call = CallSite::of(layer.site)?;
        if layer.class.text() != "Resize" {
            return None;
        }
        let size = call.arguments.first()?.value;
        if layer.value_of(size).is_some() {
            let both = format!("({0}, {0})", size.span.text());
            let cost = if self.error.code == Code::ShapeJoin { cost::FITTING } else { cost::ADDED_OPERATION };
            return self.offer(cost, call.replaced("resize both sides", &[size], both));
        }
        let (clash, side) = (clash_of(&self.error, self.error.operands.first()?)?, size.items()?.first()?.constant()?);
        let ratio = clash.wanted.known()? as f64 / clash.has.known()? as f64;
        let sides = [ratio.sqrt(), ratio]
            .map(|ratio| side as f64 * ratio)
            .into_iter()
            .filter(|side| (side - side.round()).abs() < 1e-6);
        let fixes = sides.filter_map(|side| {
            call.replaced("resize to what the model takes", &[size], format!("({side:.0}, {side:.0})"))
        });
        self.offer(cost::LAST_RESORT, fixes)
    }

    /// `view(-1, n)` with the wrong `n` takes elements from the batch, and the layer after it is not to blame.
    pub fn mend_flattening(&self) -> Option<()> {
        let is_a_reshape = |stop: &&Stop| stop.op.is_some_and(|op| op.is_any_of(&[&reshape::VIEW, &reshape::RESHAPE]));
        let is_lint = self.error.family() == Family::Lint;
        let stop = self.trail.iter().find(|stop| is_a_reshape(stop) || (is_lint && stop.after.is_none()))?;
        let sample = stop.before.get(1..).filter(|rest| rest.len() > 2 || is_lint)?;
        let (call, each) = (stop.call()?, element_count(sample).known()?);
        let [rows, columns, ref rest @ ..] = call.listed()[..] else { return None };
        let kept = rest.iter().try_fold(1_i64, |kept, size| kept.checked_mul(size.constant()?))?;
        let is_right =
            stop.after.as_ref().is_some_and(|after| after.first().is_none_or(|rows| rows.size == stop.before[0].size));
        if rows.constant() != Some(-1) || is_right || each.checked_rem(kept) != Some(0) {
            return None;
        }
        let fix = call.replaced(ONE_ROW_EACH, &[columns], (each / kept).to_string())?;
        // The layer after it was most likely built with the same wrong size.
        let is_same = |size: Node, built: &Built| {
            size.span.text() == columns.span.text()
                || built.value_of(size).is_some_and(|own| Some(own) == columns.constant())
        };
        let linears = self.built.iter().filter(|built| {
            built.class.text() == "Linear" && std::ptr::eq(built.site.span.source, columns.span.source)
        });
        let with_layer = linears.filter_map(|built| {
            let layer = CallSite::of(built.site)?;
            let size = layer.arguments.first().map(|argument| argument.value).filter(|size| is_same(size, built))?;
            Some(fix.clone().and(layer.replaced(ONE_ROW_EACH, &[size], each.to_string())?))
        });
        self.offer(cost::EVIDENT, std::iter::once(fix.clone()).chain(with_layer.take(2)))
    }

    /// Halving an odd side and doubling it again does not give the side back, which breaks a skip connection.
    pub(super) fn enlarge_to_fit(&self) -> Option<()> {
        let stop = self
            .trail
            .iter()
            .find(|stop| stop.class() == Class::Enlargement && stop.traced.is_some_and(|at| at > 1))?;
        let call = CallSite::of(stop.site)?;
        let (name, factor) = call.keyword(&["scale_factor"])?;
        let other = self.error.operands.iter().enumerate().find(|(at, _)| *at != stop.operand)?.1.node?;
        let edit = (name.to(factor.span), format!("size={}.shape[2:]", other.span.text()));
        self.offer(cost::EVIDENT, [Fix::new("scale to the size that it meets", call.node.focus(), vec![edit])])
    }

    /// The clash may come long after the layer.
    pub fn take_batch_first(&self) -> Option<()> {
        let is_batch = |axis: &Axis| axis.size.as_free().map(|dim| dim.text().to_lowercase().starts_with("batch"));
        let is_batch_second = |axes: &[Axis]| axes.iter().take(2).map(is_batch).eq([Some(false), Some(true)]);
        let is_meant = self.steps.values().any(|step| step.op() == &create::TYPE && is_batch_second(&step.axes));
        let is_leading = |each: &Operand| each.clash.is_none_or(|at| at == 0 || (at == 1 && each.axes.len() > 2));
        if is_meant || self.dialect() != Dialect::Torch || !self.error.operands.iter().any(is_leading) {
            return None;
        }
        let layers = self.built.iter().filter(|built| SEQUENCE_LAYERS.contains(&built.class.text()));
        let mut calls = Vec::from_iter(layers.filter_map(|built| CallSite::of(built.site)));
        calls.retain(|call| call.keyword(&["batch_first"]).is_none());
        calls
            .sort_by_key(|call| self.error.layer.as_ref().is_none_or(|failing| !std::ptr::eq(failing.site, call.node)));
        let mend = |call: &CallSite| {
            Some(Fix::new(BATCH_FIRST, call.node.span, vec![appended(call.node.span, "batch_first=True")?]))
        };
        let is_in_one_file = calls.windows(2).all(|pair| std::ptr::eq(pair[0].name.source, pair[1].name.source));
        let together = calls.iter().filter_map(mend).reduce(Fix::and).filter(|_| calls.len() > 1 && is_in_one_file);
        self.offer_or_add(cost::FITTING + 1, calls.iter().filter_map(mend).take(4).chain(together))
    }
}
