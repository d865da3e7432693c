//! The guesses that edit the failing operation or its operands.

use super::edits::{CallSite, new_axis_suffix, permutation_suffix, permutations, placements, suffixed};
use super::{Guess, Guesser};
use crate::code::{Code, Family};
use crate::dialect::Dialect;
use crate::error::{Fix, Operand, joined};
use crate::ops::{join, linalg, statistics, view};
use crate::shape::Made;
use crate::syntax::ast::{BinaryOp, ExprKind, Node};
use crate::tensor::Step;
use std::rc::Rc;

pub(super) const TRANSPOSE: &str = "reorder the axes";

/// Those for an error. A lint has its own.
pub fn guesses_for(code: Code) -> &'static [Guess] {
    use Guesser as G;
    match code {
        Code::TypeCall => &[G::read_shape],
        Code::ShapePermutation => &[G::mend_permutation],
        Code::ShapeView => &[G::reshape_instead],
        Code::ShapeReshape => &[G::follow_dim, G::infer_size],
        Code::ShapeJoin => &[G::keep_dims, G::other_join, G::new_axes, G::transposes],
        Code::ShapeMatmul => &[G::undo_transposes, G::transposes, G::swap_operands, G::other_product],
        Code::ShapeIndex | Code::ShapeAxis | Code::ShapeEmpty | Code::ShapeWindow => &[],
        _ if code.family() == Family::Shape => {
            &[G::keep_dims, G::other_product, G::undo_transposes, G::new_axes, G::transposes, G::pair_rows]
        }
        _ => &[],
    }
}

impl Guesser {
    /// Keywords whose default surprises people.
    pub(super) fn other_setting(&self) -> Option<()> {
        let mend = |step: &Rc<Step>| {
            let (purpose, keyword) = match step.op() {
                op if op.is_any_of(&[&statistics::COV, &statistics::CORRCOEF]) => {
                    ("take the columns for the variables", "rowvar")
                }
                op if op == &linalg::SVD => ("ask for the thin decomposition", "full_matrices"),
                _ => return None,
            };
            Some(CallSite::of(step.site)?.with_argument(purpose, &[keyword], None, "False"))
        };
        self.add(self.past.iter().filter_map(mend).take(1))
    }

    /// Meets every row of the left operand with every row of the right.
    fn pair_rows(&self) -> Option<()> {
        let [(_, right), (node, left)] = &self.operands()[..] else { return None };
        let are_rows = left.axes.len() == 2
            && right.axes.len() == 2
            && left.clash == Some(0)
            && self.error.code == Code::ShapeBroadcast
            && [left, right].iter().all(|rows| rows.axes[0].made != Made::Clipped);
        self.add(are_rows.then(|| suffixed("pair every row with every row", node, "[:, None]")))
    }

    pub fn keep_dims(&self) -> Option<()> {
        let reductions =
            self.past.iter().filter_map(|step| step.lineage.reduction.as_ref()).map(|reduction| reduction.site).take(2);
        let fixes = reductions.filter_map(CallSite::of).map(|call| {
            call.with_argument(
                "keep the reduced axis",
                &self.dialect().spells(["keepdims", "keepdim"], ["keepdim", "keepdims"]),
                None,
                "True",
            )
        });
        self.add(fixes)
    }

    pub fn new_axes(&self) -> Option<()> {
        let longest = &self.error.operands.iter().max_by_key(|operand| operand.axes.len())?.axes;
        for (node, operand) in self.operands() {
            let mut placements = placements(operand.axes.len(), longest.len());
            // A padding mask belongs on the keys, which are last. What a reduction moved there belongs where it was.
            let reduction =
                self.past.iter().find(|step| step.id == operand.id).and_then(|step| step.lineage.reduction.as_ref());
            let stays_last = reduction.is_none_or(|reduction| reduction.moved.1 + 1 < operand.axes.len());
            placements.sort_by_key(|places| {
                let misfits = places.iter().zip(&operand.axes).filter(|(place, own)| longest[**place].size != own.size);
                (misfits.count(), stays_last && places.last() != Some(&(longest.len() - 1)))
            });
            self.add(placements.iter().map(|places| {
                let added = (0..longest.len()).filter(|at| !places.contains(at)).collect::<Vec<_>>();
                suffixed(
                    "add an axis",
                    node,
                    &match added[..] {
                        [only] if operand.dialect == Dialect::Torch => format!(".unsqueeze({only})"),
                        _ => new_axis_suffix(places, longest.len()),
                    },
                )
            }));
        }
        Some(())
    }

    /// Whether a new order brings an axis of the size that the other operand has to the place of the clash.
    fn may_help(&self, operand: &Operand, order: &[usize]) -> bool {
        let other = self
            .error
            .operands
            .iter()
            .find(|other| !std::ptr::eq(*other, operand) && (other.id, other.clash) != (operand.id, operand.clash));
        let wanted = other.and_then(Operand::clashing_axis).map(|axis| &axis.size);
        operand
            .clash
            .zip(wanted)
            .is_none_or(|(clash, wanted)| order.get(clash).is_some_and(|from| operand.axes[*from].size == *wanted))
    }

    pub fn transposes(&self) -> Option<()> {
        let mut operands = self.operands();
        // A matrix that is transposed right here has that undone instead.
        let is_transposed_here = |node: Node, operand: &Operand| {
            self.steps
                .get(&operand.id)
                .is_some_and(|step| step.op() == &view::REVERSE_AXES && std::ptr::eq(step.site, node))
        };
        operands.retain(|(node, operand)| operand.axes.len() > 2 || !is_transposed_here(node, operand));
        let orders = operands.iter().flat_map(|(node, operand)| {
            permutations(operand.axes.len()).into_iter().map(move |order| (*node, operand, order))
        });
        let fixes = orders
            .filter(|(_, operand, order)| self.may_help(operand, order))
            .map(|(node, _, order)| suffixed(TRANSPOSE, node, &permutation_suffix(&order, self.dialect())));
        self.add(fixes)
    }

    /// Changes a transposition that the program has already.
    pub fn undo_transposes(&self) -> Option<()> {
        let is_operand = |step: &&Rc<Step>| self.error.operands.iter().any(|operand| operand.id == step.id);
        for step in self.past.iter().filter(is_operand) {
            let whole = step.site.span;
            let is_property = step.op().is_any_of(&[&view::REVERSE_AXES, &view::MATRIX_TRANSPOSE]);
            if let (true, ExprKind::Attribute(.., name)) = (is_property, &step.site.kind) {
                if step.op() == &view::REVERSE_AXES && step.axes.len() > 2 {
                    self.add([Fix::new("swap only the last two axes", whole, vec![(*name, "mT".into())])]);
                    continue;
                }
                let dot = whole.text()[..name.start() - whole.start()].rfind('.')?;
                let suffix = whole.part(dot, whole.text().len());
                self.add([Fix::new("leave out the transpose", whole, vec![(suffix, String::new())])]);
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

    fn swap_operands(&self) -> Option<()> {
        let [(right, _), (left, _)] = self.operands()[..] else { return None };
        let grouped = |node: Node| {
            if matches!(node.kind, ExprKind::Binary(..)) {
                format!("({})", node.span.text())
            } else {
                node.span.text().into()
            }
        };
        self.add([Fix::new(
            "swap the operands",
            self.site.span,
            vec![(left.span, grouped(right)), (right.span, grouped(left))],
        )])
    }

    fn other_product(&self) -> Option<()> {
        let [(right, b), (left, a)] = &self.operands()[..] else { return None };
        let (whole, is_alike) =
            (self.site.span, a.axes.iter().map(|axis| &axis.size).eq(b.axes.iter().map(|axis| &axis.size)));
        let (old, new, purpose) = match self.site.kind {
            ExprKind::Binary(BinaryOp::Mul, ..) if a.axes.len().min(b.axes.len()) > 1 => {
                ('*', "@", "`*` is element-wise; multiply matrices with `@`")
            }
            ExprKind::Binary(BinaryOp::MatMul, ..) if is_alike => ('@', "*", "multiply element by element"),
            _ if is_alike => return self.add([self.call.as_ref()?.renamed("multiply element by element", "multiply")]),
            _ => return None,
        };
        let between = whole.source.span(left.span.end(), right.span.start().max(left.span.end()));
        let at = between.text().find(old)?;
        self.add([Fix::new(purpose, whole, vec![(between.part(at, at + 1), new.into())])])
    }

    fn other_join(&self) -> Option<()> {
        let (call, clash) = (self.call.as_ref()?, self.error.operands.first()?.clash?);
        let fixes = match self.error.op {
            Some(op) if op == &join::VSTACK => vec![call.renamed("join side by side", "hstack")],
            Some(op) if op == &join::HSTACK => vec![call.renamed("join one below the other", "vstack")],
            Some(op) if op == &join::STACK => {
                vec![call.renamed("join along an axis that they have", self.dialect().spells("concatenate", "cat"))]
            }
            _ if self.enlargement().is_some() => Vec::new(),
            _ => vec![call.with_axis("join along the axis on which they differ", clash, self.dialect())],
        };
        self.add(fixes)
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
        self.add(spellings.filter_map(|text| call.replaced("follow the dim", &[size], text)))
    }

    fn infer_size(&self) -> Option<()> {
        let call = self.call.as_ref()?;
        // A size that the operand does not have is likelier to be wrong than one that it has.
        let is_own = |size: &Node| matches!(size.kind, ExprKind::Int(size) if self.error.operands.iter().flat_map(|x| &x.axes).any(|axis| axis.size.is(size)));
        let mut sizes = call.listed();
        sizes.reverse();
        sizes.sort_by_key(is_own);
        self.add(
            sizes.iter().filter_map(|size| call.replaced("let this size follow from the others", &[size], "-1".into())),
        )
    }

    fn mend_permutation(&self) -> Option<()> {
        let (call, rank) = (self.call.as_ref()?, self.error.operands.first()?.axes.len());
        let given = call.listed();
        if call.positional().len() == 2 && rank > 2 {
            return self.add([call.renamed("swap two axes", "swapaxes")]);
        }
        let distance = |order: &Vec<usize>| {
            order.iter().zip(&given).filter(|(axis, given)| axis.to_string() != given.span.text()).count()
        };
        let mut orders = permutations(rank);
        orders.sort_by_key(distance);
        self.add(orders.iter().take(6).filter_map(|order| call.replaced("list each axis once", &given, joined(order))))
    }

    fn reshape_instead(&self) -> Option<()> {
        self.add([self.call.as_ref()?.renamed("copy where the strides need it", "reshape")])
    }

    /// `x.size(0)` and `x.shape(0)`.
    fn read_shape(&self) -> Option<()> {
        let call = self.call.as_ref().filter(|call| matches!(call.name.text(), "size" | "shape"))?;
        let index = call.arguments.first().map_or(String::new(), |axis| format!("[{}]", axis.value.span.text()));
        self.add([Fix::new("read the shape", self.site.span, vec![(self.site.focus(), format!("shape{index}"))])])
    }
}
