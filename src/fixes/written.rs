//! Slips in an operation that the program has written out: an axis, the order of sizes or axes, or one function for
//! another.

use super::edits::{CallSite, after, permutations};
use super::trail::{Stop, have_same_sizes};
use super::{Guesser, cost};
use crate::code::Code;
use crate::error::{Fix, joined};
use crate::op::Class;
use crate::ops::{create, join, reshape, view};
use crate::shape::Axis;
use crate::syntax::ast::{BinaryOp, ExprKind, Node};

pub(super) const TRANSPOSE: &str = "reorder the axes";
const AXIS_KEYWORDS: [&str; 3] = ["dim", "axis", "start_dim"];
/// The functions whose arguments are sizes, apart from the reshapes.
const TAKE_SIZES: [&str; 4] = ["expand", "repeat", "tile", "broadcast_to"];
const FILLED: [&str; 4] = ["zeros", "ones", "empty", "full"];

/// Whether a result with these axes would have the wanted size where it clashes. `None` if that cannot be told.
fn would_fit(stop: &Stop, axes: &[Axis]) -> Option<bool> {
    let (clash, traced) = (stop.clash.as_ref()?, stop.traced_axis()?);
    let size = &axes.get(stop.traced?)?.size;
    (traced.size == clash.has).then(|| *size == clash.wanted || (size.is(1) && !clash.has.is(1)))
}

/// The cost of another order, which would give these axes.
fn cost_of_order(stop: &Stop, axes: Option<&[Axis]>) -> u32 {
    stop.cost
        + match axes.and_then(|axes| would_fit(stop, axes)) {
            Some(true) => cost::FITTING,
            None => cost::NUMBER + 2,
            Some(false) => cost::LAST_RESORT,
        }
}

fn exchanged(axes: &[Axis], first: usize, second: usize) -> Vec<Axis> {
    let mut axes = axes.to_vec();
    axes.swap(first, second);
    axes
}

fn without(axes: &[Axis], dropped: usize) -> Vec<Axis> {
    axes.iter().enumerate().filter(|(at, _)| *at != dropped).map(|(_, axis)| axis.clone()).collect()
}

/// The axis that a literal stands for.
fn axis_of(node: Node, rank: usize) -> Option<i64> {
    node.constant()
        .filter(|number| (-64..64).contains(number))
        .map(|number| if number < 0 { number + rank as i64 } else { number })
}

/// Counted from the end that `like` counts from.
fn spelt(axis: usize, rank: usize, like: Node) -> String {
    let from_end = like.constant().is_some_and(|number| number < 0);
    (axis as i64 - if from_end { rank as i64 } else { 0 }).to_string()
}

impl Guesser {
    pub(super) fn rewrite(&self, stop: &Stop) -> Option<()> {
        self.leave_out_transpose(stop);
        self.move_index(stop);
        let call = stop.call()?;
        let (name, listed) = (call.name.text(), call.listed());
        let is_any_of = |ops: &[_]| stop.op.is_some_and(|op| op.is_any_of(ops));
        let swaps_two =
            is_any_of(&[&view::SWAPAXES]) || (name == "transpose" && listed.len() == 2 && stop.before.len() > 2);
        if swaps_two {
            self.other_pair_of_axes(stop, &call)
        } else if is_any_of(&[&view::TRANSPOSE, &view::PERMUTE]) {
            self.other_permutation(stop, &call)
        } else if is_any_of(&[&reshape::VIEW, &reshape::RESHAPE]) && matches!(name, "view" | "reshape") {
            self.take_last(stop, &call);
            self.exchange_listed(stop, &call)
        } else if TAKE_SIZES.contains(&name) && listed.len() > 1 {
            self.exchange_listed(stop, &call)
        } else if FILLED.contains(&name) {
            self.resize_filled(stop, &call)
        } else if stop.op != Some(&create::TYPE) && !stop.before.is_empty() {
            self.other_join(stop, &call);
            self.other_stride_or_padding(stop, &call);
            self.other_axis(stop, &call)
        } else {
            None
        }
    }

    fn other_permutation(&self, stop: &Stop, call: &CallSite) -> Option<()> {
        let (listed, rank) = (call.listed(), stop.before.len());
        let old = listed
            .iter()
            .map(|axis| axis_of(axis, rank))
            .collect::<Option<Vec<_>>>()
            .filter(|old| old.len() == rank)?;
        for order in permutations(rank) {
            let changes = order.iter().zip(&old).filter(|(new, old)| **new as i64 != **old).count() as u32;
            let result = Vec::from_iter(order.iter().map(|from| stop.before[*from].clone()));
            let cost = cost_of_order(stop, Some(&result)) + changes + u32::from(order[0] != 0) - 2;
            self.offer(cost, call.replaced(TRANSPOSE, &listed, joined(order)).filter(|_| (2..=3).contains(&changes)));
        }
        Some(())
    }

    fn exchange_listed(&self, stop: &Stop, call: &CallSite) -> Option<()> {
        let kept = |axes: &[Axis]| axes.iter().zip(&stop.before).take_while(|(new, old)| new.size == old.size).count();
        let listed = call.listed();
        let after = stop.after.as_ref().filter(|after| after.len() == listed.len());
        for second in 1..listed.len().min(8) {
            for first in (0..second).rev() {
                let is_idle = after.is_some_and(|after| after[first].size == after[second].size);
                if is_idle || listed[first].span.text() == listed[second].span.text() {
                    continue;
                }
                let result = after.map(|after| exchanged(after, first, second));
                let cost =
                    cost_of_order(stop, result.as_deref()) + 2 * (second - first - 1) as u32 + u32::from(first == 0);
                // A reshape that leaves the first axes alone is meant to, and that of a vector only writes data down.
                let scrambles = after.zip(result.as_ref()).is_some_and(|(after, result)| kept(result) < kept(after));
                let is_unlikely = stop.class() == Class::Reshape && (scrambles || stop.before.len() < 2);
                let cost = if is_unlikely { cost.max(cost::LAST_RESORT) } else { cost };
                self.offer(cost, [call.exchanged("put the sizes in their order", listed[first], listed[second])]);
            }
        }
        Some(())
    }

    /// `transpose(1, 2)` with one of its axes changed.
    fn other_pair_of_axes(&self, stop: &Stop, call: &CallSite) -> Option<()> {
        let (&[first, second], rank) = (&call.positional()[..], stop.before.len()) else { return None };
        for (changed, kept) in [(second, first), (first, second)] {
            let (old, other) = (axis_of(changed, rank)?, usize::try_from(axis_of(kept, rank)?).ok()?);
            for axis in (0..rank).filter(|axis| *axis as i64 != old && *axis != other && other < rank) {
                let cost =
                    cost_of_order(stop, Some(&exchanged(&stop.before, axis, other))) + old.abs_diff(axis as i64) as u32;
                self.offer(cost, call.replaced(TRANSPOSE, &[changed], spelt(axis, rank, changed)));
            }
        }
        Some(())
    }

    fn leave_out_transpose(&self, stop: &Stop) -> Option<()> {
        let fits = would_fit(stop, &stop.before).is_some_and(|fits| fits);
        if stop.class() != Class::Reorder || stop.layer.is_some() || stop.before.len() != stop.after.as_ref()?.len() {
            return None;
        }
        let is_operand = stop.cost <= 1 && self.error.code == Code::ShapeMatmul;
        let cost = stop.cost + if is_operand { cost::NUMBER } else { cost::ADDED_OPERATION + 6 };
        self.offer(cost, without_transpose(stop.site, stop.before.len()).filter(|_| fits || stop.before.len() > 2))
    }

    /// Changes a transposition that an operand has already.
    pub fn undo_transposes(&self) -> Option<()> {
        for step in self.past.iter().filter(|step| self.error.operands.iter().any(|operand| operand.id == step.id)) {
            if step.op().is_any_of(&[&view::REVERSE_AXES, &view::MATRIX_TRANSPOSE]) {
                self.add(without_transpose(step.site, step.axes.len()));
            } else if let Some(call) = CallSite::of(step.site)
                && step.op().is_any_of(&[&view::TRANSPOSE, &view::PERMUTE])
                && step.axes.len() <= 4
            {
                let orders = permutations(step.axes.len()).into_iter();
                self.add(orders.filter_map(|order| call.replaced(TRANSPOSE, &call.listed(), joined(order))));
            }
        }
        Some(())
    }

    fn other_axis(&self, stop: &Stop, call: &CallSite) -> Option<()> {
        let last = call
            .positional()
            .last()
            .copied()
            .filter(|last| last.constant().is_some_and(|number| (-7..8).contains(&number)));
        let given = call.keyword(&AXIS_KEYWORDS).map(|keyword| keyword.1).or(last)?;
        let is_split = stop.after.is_none() && self.error.code == Code::ShapeSplit;
        if matches!(stop.class(), Class::Elementwise | Class::Layer | Class::Index)
            && !is_split
            && !matches!(call.name.text(), "unbind" | "split" | "chunk")
        {
            return None;
        }
        let adds_one = matches!(call.name.text(), "unsqueeze" | "expand_dims" | "stack");
        let rank = stop.before.len() + usize::from(adds_one);
        let old = axis_of(given, rank)?;
        // A `squeeze` or a `flatten` that does nothing was meant for another axis.
        let is_evident = (stop.class() == Class::Reshape && !stop.changes_shape())
            || (stop.after.is_none() && self.error.code == Code::ShapeAxis);
        let base = stop.cost + if is_evident { cost::EVIDENT } else { cost::NUMBER - 2 };
        let would_be_idle = |axis: usize| call.name.text() == "squeeze" && !stop.before[axis].is_unit();
        for axis in (0..rank).rev().filter(|axis| *axis as i64 != old && !would_be_idle(*axis)) {
            let distance = old.abs_diff(axis as i64) as u32;
            let cost = base + if axis + 1 == rank { distance.min(2) } else { 2 * distance - 1 };
            let cost =
                if stop.would_settle(&without(&stop.before, axis)) { stop.cost + cost::EVIDENT + 1 } else { cost };
            self.offer(cost, call.replaced("use another axis", &[given], spelt(axis, rank, given)));
        }
        Some(())
    }

    /// `x[:, :, -1]` for `x[:, -1]`.
    fn move_index(&self, stop: &Stop) -> Option<()> {
        let ExprKind::Index(_, key) = stop.site.kind else { return None };
        let (index, before) = key.items()?.split_last()?;
        if index.constant().is_none()
            || !before.iter().all(|each| matches!(each.kind, ExprKind::Slice([None, None, None])))
        {
            return None;
        }
        for axis in (0..stop.before.len()).filter(|axis| stop.would_settle(&without(&stop.before, *axis))) {
            let edit = (before.first()?.span.to(index.span), format!("{}{}", ":, ".repeat(axis), index.span.text()));
            self.offer(stop.cost + cost::EVIDENT + 1, [Fix::new("index another axis", stop.site.span, vec![edit])]);
        }
        Some(())
    }

    fn other_join(&self, stop: &Stop, call: &CallSite) -> Option<()> {
        let (purpose, name) = match call.name.text() {
            _ if stop.class() != Class::Join => return None,
            "vstack" => ("join side by side", "hstack"),
            "hstack" => ("join one below the other", "vstack"),
            "stack" => ("join along an axis that they have", self.dialect().spells("concatenate", "cat")),
            _ => ("join along a new axis", "stack"),
        };
        let mut fixes = vec![call.renamed(purpose, name)];
        if stop.after.is_none() && stop.op == Some(&join::CONCATENATE) {
            let clash = self.error.operands.first()?.clash?;
            fixes = vec![call.with_axis("join along the axis on which they differ", clash, self.dialect())];
        }
        self.offer(stop.cost + if stop.after.is_some() { cost::NUMBER - 2 } else { cost::NUMBER }, fixes)
    }

    /// The final states of several layers were taken for more rows.
    fn take_last(&self, stop: &Stop, call: &CallSite) -> Option<()> {
        let [_, rows, _] = &stop.before[..] else { return None };
        if stop.traced != Some(0) || stop.after.as_ref()?.len() != 2 || rows.size != stop.clash.as_ref()?.wanted {
            return None;
        }
        let edit = (after(call.receiver()?, call.node)?, "[-1]".into());
        self.offer(stop.cost + cost::ADDED_OPERATION, [Fix::new("take only the last", stop.site.span, vec![edit])])
    }

    /// `zeros(2)` where three are needed.
    fn resize_filled(&self, stop: &Stop, call: &CallSite) -> Option<()> {
        let (clash, first) = (stop.clash.as_ref()?, call.arguments.first()?.value);
        let sizes =
            first.items().map_or_else(|| Vec::from_iter(call.arguments.iter().map(|each| each.value)), <[_]>::to_vec);
        let size = *sizes.get(stop.traced?)?;
        if !clash.has.is(size.constant()?) || clash.has.is(1) {
            return None;
        }
        self.offer(
            stop.cost + cost::LAST_RESORT,
            call.replaced("give it the size that it meets", &[size], clash.wanted.known()?.to_string()),
        )
    }

    /// What only the operation that fails can have wrong.
    pub(super) fn mend_failing_call(&self) -> Option<()> {
        match self.error.code {
            Code::ShapePermutation => self.mend_permutation(),
            Code::ShapeView => {
                self.offer(cost::EVIDENT, [self.call.as_ref()?.renamed("copy where the strides need it", "reshape")])
            }
            Code::ShapeReshape => {
                self.follow_dim();
                self.infer_size()
            }
            Code::ShapeMatmul => {
                self.swap_operands();
                self.other_product()
            }
            Code::ShapeBroadcast => self.other_product(),
            _ => None,
        }
    }

    fn swap_operands(&self) -> Option<()> {
        let [(right, _), (left, _)] = self.operands()[..] else { return None };
        let grouped = |node: Node| match node.kind {
            ExprKind::Binary(..) => format!("({})", node.span.text()),
            _ => node.span.text().into(),
        };
        let edits = vec![(left.span, grouped(right)), (right.span, grouped(left))];
        self.offer(cost::ADDED_OPERATION + 10, [Fix::new("swap the operands", self.site.span, edits)])
    }

    fn other_product(&self) -> Option<()> {
        const EACH: &str = "multiply element by element";
        let [(right, b), (left, a)] = &self.operands()[..] else { return None };
        let is_alike = self.error.code == Code::ShapeMatmul && have_same_sizes(&a.axes, &b.axes);
        let can_multiply = || Some(a.axes.last()?.size == b.axes.iter().nth_back(1)?.size);
        let (old, new, purpose, cost) = match self.site.kind {
            ExprKind::Binary(BinaryOp::Mul, ..) if a.axes.len() > 1 && can_multiply()? => {
                ('*', "@", "`*` is element-wise; multiply matrices with `@`", cost::EVIDENT + 1)
            }
            ExprKind::Binary(BinaryOp::MatMul, ..) if is_alike => ('@', "*", EACH, cost::ADDED_OPERATION + 12),
            _ if is_alike => {
                return self.offer(cost::ADDED_OPERATION + 12, [self.call.as_ref()?.renamed(EACH, "multiply")]);
            }
            _ => return None,
        };
        let between = self.site.span.source.span(left.span.end(), right.span.start().max(left.span.end()));
        let at = between.text().find(old)?;
        self.offer(cost, [Fix::new(purpose, self.site.span, vec![(between.part(at, at + 1), new.into())])])
    }

    /// A number stands where the operand has a dim, as when an export has baked in the size of its example.
    fn follow_dim(&self) -> Option<()> {
        let (call, operand) = (self.call.as_ref()?, self.error.operands.first()?);
        let mut pairs = call.listed().into_iter().zip(&operand.axes).enumerate();
        let (at, size, dim) = pairs.find_map(|(at, (size, axis))| {
            Some((at, size, axis.size.as_free().filter(|_| matches!(size.kind, ExprKind::Int(2..)))?))
        })?;
        let variable = operand.node.filter(|node| matches!(node.kind, ExprKind::Variable(_)));
        let spellings = [dim.to_string()].into_iter().chain(variable.map(|x| format!("{}.shape[{at}]", x.span.text())));
        self.offer(cost::FITTING, spellings.filter_map(|text| call.replaced("follow the dim", &[size], text)))
    }

    fn infer_size(&self) -> Option<()> {
        let (call, axes) = (self.call.as_ref()?, &self.error.operands.first()?.axes);
        for size in call.listed().into_iter().rev() {
            // A name says what the size is meant to be, and one that the operand has is likely right.
            let Some(number) = size.constant() else { continue };
            let cost = cost::ADDED_OPERATION + u32::from(axes.iter().any(|axis| axis.size.is(number)));
            self.offer(cost, call.replaced("let this size follow from the others", &[size], "-1".into()));
        }
        Some(())
    }

    fn mend_permutation(&self) -> Option<()> {
        let (call, rank) = (self.call.as_ref()?, self.error.operands.first()?.axes.len());
        let given = call.listed();
        if call.positional().len() == 2 && rank > 2 && call.name.text() == "transpose" {
            return self.offer(cost::EVIDENT, [call.renamed("swap two axes", "swapaxes")]);
        }
        let distance = |order: &Vec<usize>| {
            order.iter().zip(&given).filter(|(axis, given)| axis.to_string() != given.span.text()).count()
        };
        let mut orders = permutations(rank);
        orders.sort_by_key(distance);
        let fixes =
            orders.iter().take(6).filter_map(|order| call.replaced("list each axis once", &given, joined(order)));
        // Too few axes are listed where a `flatten` is missing.
        let cost = match given.len().cmp(&rank) {
            std::cmp::Ordering::Equal => cost::EVIDENT,
            std::cmp::Ordering::Greater => cost::ADDED_OPERATION - 1,
            std::cmp::Ordering::Less => cost::LAST_RESORT,
        };
        self.offer(cost, fixes)
    }
}

/// `x` for `x.T` or `x.transpose(1, 2)`. Reversing more than two axes is rarely meant, so there `.mT` for `.T`.
fn without_transpose(site: Node, rank: usize) -> Option<Fix> {
    let inner = match site.kind {
        ExprKind::Attribute(_, name, span) if name.text() == "T" && rank > 2 => {
            return Some(Fix::new("swap only the last two axes", site.span, vec![(span, "mT".into())]));
        }
        ExprKind::Attribute(owner, ..) => owner,
        _ => CallSite::of(site)?.receiver()?,
    };
    Some(Fix::new("leave out the transpose", site.span, vec![(after(inner, site)?, String::new())]))
}
