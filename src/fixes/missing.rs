//! Operations that the program may have left out: `keepdims`, a transpose, or an axis to add, drop or flatten.

use super::edits::{CallSite, new_axis_suffix, permutation_suffix, permutations, placements, rebound, suffixed};
use super::trail::{Clash, Stop, clash_of, have_same_sizes};
use super::written::TRANSPOSE;
use super::{Guesser, cost};
use crate::code::Code;
use crate::dialect::Dialect;
use crate::error::{Fix, Operand};
use crate::op::Class;
use crate::ops::view;
use crate::shape::{Axis, Made, element_count};
use crate::syntax::ast::{ExprKind, Node};

const FLATTEN: &str = "flatten the last axes";
const SQUEEZE: &str = "drop the axis of size 1";
const NEW_AXIS: &str = "add an axis";
/// How many places before the failing one are tried, for each operand.
const EARLIER_PLACES: usize = 4;

/// An expression after which an operation may be missing.
struct Gap<'a> {
    node: Node,
    axes: &'a [Axis],
    /// The axis that clashes.
    at: Option<usize>,
    clash: Option<Clash>,
    operand: &'a Operand,
    cost: u32,
}

impl Guesser {
    pub(super) fn add_operations(&self) {
        self.enlarge_to_fit();
        self.insert_flatten();
        self.new_axes();
        self.pair_rows();
        self.squeeze_update();
        for gap in self.gaps() {
            self.reorder(&gap);
            self.change_rank(&gap);
        }
        for stop in &self.trail {
            self.align_repetition(stop);
        }
    }

    /// Each operand, and then the results that it comes from.
    fn gaps(&self) -> Vec<Gap<'_>> {
        let mut gaps = Vec::new();
        let editable = self.operands();
        for (number, operand) in self.error.operands.iter().enumerate().rev() {
            let (clash, stops) = (clash_of(&self.error, operand), || {
                self.trail.iter().filter(|stop| stop.operand == number && stop.after.is_some())
            });
            if self.error.layer.is_some() && number > 0 && operand.node.is_none() {
                continue;
            }
            // Of two operands that are made alike, the one that lacks a step is at fault.
            let last = stops().find(|stop| stop.is_suspect && stop.cost <= 1);
            let base = cost::ADDED_OPERATION + 3 * u32::from(last.is_some_and(Stop::reorders));
            if let Some((node, _)) =
                editable.iter().find(|(node, _)| operand.node.is_some_and(|own| std::ptr::eq(own, *node)))
            {
                gaps.push(Gap {
                    node,
                    axes: &operand.axes,
                    at: operand.clash,
                    clash: clash.clone(),
                    operand,
                    cost: base,
                });
            }
            let is_on_the_way = |stop: &&Stop| match operand.clash {
                Some(_) => {
                    stop.traced_axis().is_some_and(|axis| clash.as_ref().is_none_or(|clash| axis.size == clash.has))
                }
                None => stop.after.as_ref().is_some_and(|after| after.len() == operand.axes.len()),
            };
            let mut earlier = Vec::from_iter(stops().filter(is_on_the_way).filter(|stop| stop.site.is_read()));
            earlier.retain(|stop| operand.node.is_none_or(|own| !std::ptr::eq(own, stop.site)));
            earlier.dedup_by_key(|stop| std::ptr::from_ref(stop.site));
            for (further, stop) in (1..).zip(earlier.into_iter().take(EARLIER_PLACES)) {
                let axes = stop.after.as_deref().unwrap_or_default();
                gaps.push(Gap {
                    node: stop.site,
                    axes,
                    at: stop.traced,
                    clash: clash.clone(),
                    operand,
                    cost: base + 2 * further,
                });
            }
        }
        gaps
    }

    /// The orders that bring an axis of the wanted size to the place of the clash.
    fn reorder(&self, gap: &Gap) -> Option<()> {
        let (at, clash) = (gap.at?, gap.clash.as_ref()?);
        let may_stretch = self.error.code == Code::ShapeBroadcast;
        let fits = |axis: &Axis| axis.size == clash.wanted || (may_stretch && axis.size.is(1));
        // Both sides of a square picture have the size by chance, and a layer's first axis is its batch.
        let is_for_a_layer = self.error.layer.is_some() && gap.axes.len() > 2 && at > 0;
        let is_chance = |from: usize| {
            is_for_a_layer && gap.axes[1..].iter().filter(|axis| axis.size == gap.axes[from].size).count() > 1
        };
        let is_rotation =
            |order: &[usize]| order.iter().enumerate().filter(|(to, _)| *to != at).map(|each| each.1).is_sorted();
        let is_swap = |order: &[usize]| order.iter().enumerate().filter(|(to, from)| to != *from).count() == 2;
        for order in permutations(gap.axes.len()) {
            if fits(&gap.axes[order[at]]) && !is_chance(order[at]) && (is_rotation(&order) || is_swap(&order)) {
                let moves_batch = order[0] != 0 && order.len() > 2;
                let cost = gap.cost
                    + u32::from(!is_rotation(&order))
                    + u32::from(moves_batch)
                    + u32::from(gap.axes[order[at]].size != clash.wanted);
                let suffix = permutation_suffix(&order, gap.operand.dialect);
                self.offer(cost, [suffixed(TRANSPOSE, gap.node, &suffix)]);
                self.offer(cost + 8, rebound(TRANSPOSE, gap.node, &suffix));
            }
        }
        Some(())
    }

    /// For lints, in which the sizes fit as they are.
    pub fn transposes(&self) -> Option<()> {
        for (node, operand) in self.operands() {
            // A matrix that is transposed right here has that undone instead.
            let step = self.steps.get(&operand.id).filter(|step| std::ptr::eq(step.site, node));
            if operand.axes.len() == 2 && step.is_some_and(|step| step.op() == &view::REVERSE_AXES) {
                continue;
            }
            let orders = permutations(operand.axes.len());
            self.add(orders.iter().map(|order| suffixed(TRANSPOSE, node, &permutation_suffix(order, self.dialect()))));
        }
        Some(())
    }

    fn change_rank(&self, gap: &Gap) {
        let others = self.error.operands.iter().filter(|other| !std::ptr::eq(*other, gap.operand));
        let (ranks, own) = (Vec::from_iter(others.map(|other| other.axes.len())), gap.operand.axes.len());
        let (is_layer, is_about_rank) =
            (self.error.layer.is_some(), gap.clash.is_none() && gap.operand.clash.is_none());
        if is_layer || ranks.is_empty() || ranks.iter().any(|rank| *rank < own) {
            self.squeeze(gap);
            self.flatten(gap, is_about_rank);
        }
        let dialect = gap.operand.dialect;
        let lacks_channel = gap.at == Some(0) && gap.clash.as_ref().is_some_and(|clash| clash.wanted.is(1));
        if is_layer && (lacks_channel || is_about_rank) {
            self.offer(
                gap.cost,
                [suffixed("add the channel axis", gap.node, dialect.spells("[:, None]", ".unsqueeze(1)"))],
            );
        }
        // `new_axes` has done this for the operands themselves.
        let is_earlier = gap.operand.node.is_none_or(|operand| !std::ptr::eq(operand, gap.node));
        let is_too_short = is_earlier && !is_layer && ranks.iter().any(|rank| *rank > own);
        let may_be_short = is_about_rank && (is_layer || !ranks.contains(&own) || self.error.code == Code::ShapeRank);
        if is_too_short || may_be_short {
            let rank = gap.axes.len();
            self.offer(gap.cost + 2, (0..=rank).rev().map(|at| one_more_axis(gap.node, at, rank, dialect)));
        }
    }

    fn squeeze(&self, gap: &Gap) {
        // A broadcast or a layer is more often meant to meet such an axis than a join is.
        let is_expected = self.error.code == Code::ShapeBroadcast || self.error.layer.is_some();
        for at in (0..gap.axes.len()).rev().filter(|at| gap.axes[*at].is_unit()) {
            let axis = if at + 1 == gap.axes.len() { -1 } else { at as i64 };
            self.offer(gap.cost - u32::from(!is_expected), [suffixed(SQUEEZE, gap.node, &format!(".squeeze({axis})"))]);
        }
    }

    fn flatten(&self, gap: &Gap, is_about_rank: bool) {
        let rank = gap.axes.len();
        for start in 1..rank.saturating_sub(1) {
            let merged = element_count(&gap.axes[start..]);
            let suffix = match gap.operand.dialect {
                Dialect::Torch => format!(".flatten({start})"),
                Dialect::NumPy if start == 1 => format!(".reshape(-1, {merged})"),
                Dialect::NumPy => continue,
            };
            if gap.clash.as_ref().is_some_and(|clash| merged == clash.wanted) {
                self.offer(gap.cost - 2, [suffixed(FLATTEN, gap.node, &suffix)]);
            } else if is_about_rank {
                self.offer(gap.cost + (rank - 2 - start) as u32, [suffixed(FLATTEN, gap.node, &suffix)]);
            }
        }
    }

    /// `repeat` and `expand` put missing axes in front, where they are seldom meant.
    fn align_repetition(&self, stop: &Stop) -> Option<()> {
        let call = stop.call().filter(|call| matches!(call.name.text(), "repeat" | "expand"))?;
        let (receiver, rank) = (call.receiver()?, stop.before.len());
        let fixes = (1..=rank).map(|at| one_more_axis(receiver, at, rank, Dialect::Torch));
        self.offer(stop.cost.min(8) + cost::NUMBER, fixes.filter(|_| call.listed().len() == rank + 1))
    }

    /// Inside a `Sequential`, no expression stands for the input.
    fn insert_flatten(&self) -> Option<()> {
        let (built, input) = (CallSite::of(self.error.layer.as_ref()?.site)?, self.error.operands.first()?);
        let wanted = clash_of(&self.error, input).filter(|_| input.node.is_none())?.wanted;
        let start = (1..input.axes.len().saturating_sub(1)).find(|at| element_count(&input.axes[*at..]) == wanted)?;
        let (whole, start) = (built.node.span, if start == 1 { String::new() } else { start.to_string() });
        let owner = &whole.text()[..built.name.start() - whole.start()];
        let edit = (whole, format!("{owner}Flatten({start}), {}", whole.text()));
        self.offer(cost::ADDED_OPERATION - 3, [Fix::new(FLATTEN, whole, vec![edit])])
    }

    /// `x += y` cannot give `x` another axis.
    fn squeeze_update(&self) -> Option<()> {
        let ExprKind::Binary(_, _, update) = self.site.kind else { return None };
        self.offer(cost::ADDED_OPERATION, (!self.site.is_read()).then(|| suffixed(SQUEEZE, update, ".squeeze(-1)")))
    }

    /// Meets every row of the left operand with every row of the right.
    fn pair_rows(&self) -> Option<()> {
        let [(_, right), (node, left)] = &self.operands()[..] else { return None };
        let are_rows = left.clash == Some(0)
            && self.error.code == Code::ShapeBroadcast
            && [left, right].iter().all(|rows| rows.axes.len() == 2 && rows.axes[0].made != Made::Clipped)
            && have_same_sizes(&left.axes[1..], &right.axes[1..]);
        self.offer(cost::LAST_RESORT, are_rows.then(|| suffixed("pair every row with every row", node, "[:, None]")))
    }

    pub fn keep_dims(&self) -> Option<()> {
        let reductions = self.past.iter().filter_map(|step| step.lineage.reduction.as_ref());
        let names = self.dialect().spells(["keepdims", "keepdim"], ["keepdim", "keepdims"]);
        let keep = |call: CallSite| call.with_argument("keep the reduced axis", &names, None, "True");
        for site in reductions.take(2).map(|reduction| reduction.site) {
            let stop = self.trail.iter().find(|stop| std::ptr::eq(stop.site, site));
            self.offer_or_add(
                stop.map_or(cost::FITTING, |stop| stop.cost) + cost::EVIDENT,
                CallSite::of(site).map(keep),
            );
        }
        for stop in self.trail.iter().filter(|stop| stop.class() == Class::Reduction && stop.is_suspect).take(2) {
            self.offer_or_add(stop.cost + cost::FITTING, stop.call().map(keep));
        }
        Some(())
    }

    /// Gives an operand as many axes as the other has.
    pub fn new_axes(&self) -> Option<()> {
        let longest = &self.error.operands.iter().max_by_key(|operand| operand.axes.len())?.axes;
        if self.error.layer.is_some()
            && self.error.code != Code::ShapeBroadcast
            && self.error.family() != crate::code::Family::Lint
        {
            return None;
        }
        for (node, operand) in self.operands() {
            let mut placements = placements(operand.axes.len(), longest.len());
            // A padding mask belongs on the keys, which are last. What a reduction moved there belongs where it was.
            let reduction = self.steps.get(&operand.id).and_then(|step| step.lineage.reduction.as_ref());
            let stays_last = reduction.is_none_or(|reduction| reduction.moved.1 + 1 < operand.axes.len());
            let misfits = |places: &[usize]| {
                places
                    .iter()
                    .zip(&operand.axes)
                    .filter(|(place, own)| longest[**place].size != own.size && !own.is_unit())
                    .count()
            };
            placements
                .sort_by_key(|places| (misfits(places), stays_last && places.last() != Some(&(longest.len() - 1))));
            for places in placements {
                let added = Vec::from_iter((0..longest.len()).filter(|at| !places.contains(at)));
                let fix = match added[..] {
                    [only] => one_more_axis(node, only, operand.axes.len(), operand.dialect),
                    _ => suffixed(NEW_AXIS, node, &new_axis_suffix(&places, longest.len())),
                };
                self.offer_or_add(cost::ADDED_OPERATION + 4 * misfits(&places) as u32, [fix]);
            }
        }
        Some(())
    }
}

fn one_more_axis(node: Node, at: usize, rank: usize, dialect: Dialect) -> Fix {
    let places = Vec::from_iter((0..=rank).filter(|place| *place != at));
    let suffix =
        if dialect == Dialect::Torch { format!(".unsqueeze({at})") } else { new_axis_suffix(&places, rank + 1) };
    suffixed(NEW_AXIS, node, &suffix)
}
