//! Guesses at what was meant, the likeliest first. None is offered before it has been tried.

use super::edits::{CallSite, new_axis_suffix, permutation_suffix, permutations, placements, suffixed};
use crate::code::{Code, Family};
use crate::error::{Error, Fix, Operand, joined};
use crate::shape::Made;
use crate::syntax::ast::{BinaryOp, ExprKind, Node};
use crate::syntax::symbol;
use crate::tensor::{Step, Steps};

pub(super) const TRANSPOSE: &str = "reorder the axes";

pub(super) struct Guesser<'a> {
    pub error: &'a Error,
    pub site: Node,
    call: Option<CallSite>,
    /// The steps that made the operands, the nearest first.
    pub past: Vec<&'a Step>,
    fixes: Vec<Fix>,
}

pub fn proposals(error: &Error, steps: &Steps) -> Vec<Fix> {
    let mut fixes = error.proposals.clone();
    fixes.extend(respelt(error));
    let Some(site) = error.site else { return fixes };
    let mut past: Vec<&Step> =
        error.operands.iter().rev().filter_map(|operand| steps.get(&operand.id)).map(|step| &**step).collect();
    for next in 0..12 {
        let inputs = past.get(next).map_or(&[][..], |step| &step.inputs[..]);
        past.extend(inputs.iter().take(4).filter_map(|id| steps.get(id)).map(|step| &**step));
    }
    let mut guesser = Guesser { error, site, call: CallSite::of(site), past, fixes };
    let families: &[fn(&mut Guesser) -> Option<()>] = match error.code {
        Code::TypeCall => &[|g| g.read_shape()],
        Code::ShapePermutation => &[|g| g.mend_permutation()],
        Code::ShapeView => &[|g| g.add([g.call.as_ref()?.renamed("copy where the strides need it", "reshape")])],
        Code::ShapeReshape => &[|g| g.follow_dim(), |g| g.infer_size()],
        Code::ShapeJoin => &[|g| g.keep_dims(), |g| g.other_join(), |g| g.new_axes(), |g| g.transposes()],
        Code::ShapeMatmul => {
            &[|g| g.undo_transposes(), |g| g.transposes(), |g| g.swap_operands(), |g| g.other_product()]
        }
        Code::LintOuterBroadcast => &[|g| g.new_axes(), |g| g.drop_unit_axis()],
        Code::LintLostAxis => &[|g| g.keep_dims(), |g| g.new_axes()],
        Code::LintAxisMismatch => {
            &[|g| g.new_axes(), |g| g.undo_transposes(), |g| g.transposes(), |g| g.other_repetition()]
        }
        Code::LintScramble => &[|g| g.transposes(), |g| g.swap_sizes()],
        Code::LintUnitAxis => &[|g| g.other_axis()],

        Code::ShapeIndex | Code::ShapeAxis | Code::ShapeEmpty | Code::ShapeWindow => &[],
        code if code.family() == Family::Shape => &[
            |g| g.keep_dims(),
            |g| g.other_product(),
            |g| g.undo_transposes(),
            |g| g.new_axes(),
            |g| g.transposes(),
            |g| g.pair_rows(),
        ],
        _ => &[],
    };
    if error.family() == Family::Shape || error.code == Code::LintAxisMismatch {
        guesser.take_batch_first(steps);
    }
    if guesser.mend_flattening().is_none() {
        guesser.rearrange_input();
        guesser.resize_layer();
    }
    guesser.other_setting();
    guesser.enlarge_to_fit();
    for family in families {
        family(&mut guesser);
    }
    // An edit inside a short operation is shown with all of it, so that it is clear which operand is meant.
    let is_inside = |fix: &Fix| {
        site.span.text().len() <= 50
            && fix.purpose != "spelling"
            && fix.edits.iter().all(|edit| site.span.contains(edit.0))
    };
    guesser
        .fixes
        .into_iter()
        .map(|fix| if is_inside(&fix) { Fix::new(fix.purpose, site.span, fix.edits) } else { fix })
        .collect()
}

fn respelt(error: &Error) -> Option<Fix> {
    let ((word, nearest), primary) = (error.misspelt.as_ref()?, error.primary()?);
    let keyword = error.site.and_then(CallSite::of).and_then(|call| call.keyword(&[word])).map(|keyword| keyword.0);
    let span = keyword.or_else(|| primary.text().rfind(word.as_str()).map(|at| primary.part(at, at + word.len())))?;
    Some(Fix {
        message: format!("did you mean `{nearest}`?"),
        purpose: "spelling",
        edits: vec![(span, nearest.clone())],
    })
}

impl Guesser<'_> {
    pub fn add(&mut self, fixes: impl IntoIterator<Item = Fix>) -> Option<()> {
        self.fixes.extend(fixes);
        Some(())
    }

    /// The operands that can be edited, the right one first: it is the likelier to be at fault.
    fn operands(&self) -> Vec<(Node, Operand)> {
        let is_target = |node: Node| matches!(self.site.kind, ExprKind::Binary(_, left, _) if !self.site.is_read() && std::ptr::eq(left, node));
        self.error
            .operands
            .iter()
            .rev()
            .filter_map(|operand| Some((operand.node.filter(|node| !is_target(node))?, operand.clone())))
            .collect()
    }

    pub fn is_torch(&self) -> bool {
        self.error.operands.iter().any(|operand| operand.is_torch)
    }

    /// Keywords whose default surprises people.
    fn other_setting(&mut self) -> Option<()> {
        let mend = |step: &&Step| {
            let (purpose, keyword) = match step.op {
                "cov" | "corrcoef" => ("take the columns for the variables", "rowvar"),
                "svd" => ("ask for the thin decomposition", "full_matrices"),
                _ => return None,
            };
            Some(CallSite::of(step.site)?.with_argument(purpose, &[keyword], None, "False"))
        };
        self.add(self.past.iter().filter_map(mend).take(1).collect::<Vec<_>>())
    }

    /// Meets every row of the left operand with every row of the right.
    fn pair_rows(&mut self) -> Option<()> {
        let [(_, right), (node, left)] = &self.operands()[..] else { return None };
        let are_rows = left.axes.len() == 2
            && right.axes.len() == 2
            && left.clash == Some(0)
            && self.error.code == Code::ShapeBroadcast
            && [left, right].iter().all(|rows| rows.axes[0].made != Made::Clipped);
        self.add(are_rows.then(|| suffixed("pair every row with every row", node, "[:, None]")))
    }

    fn keep_dims(&mut self) -> Option<()> {
        let reductions =
            self.past.iter().filter_map(|step| step.lineage.reduction.as_ref()).map(|reduction| reduction.site).take(2);
        let fixes = reductions.filter_map(CallSite::of).map(|call| {
            call.with_argument(
                "keep the reduced axis",
                if self.is_torch() { &["keepdim", "keepdims"] } else { &["keepdims", "keepdim"] },
                None,
                "True",
            )
        });
        self.add(fixes.collect::<Vec<_>>())
    }

    fn new_axes(&mut self) -> Option<()> {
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
                        [only] if operand.is_torch => format!(".unsqueeze({only})"),
                        _ => new_axis_suffix(places, longest.len()),
                    },
                )
            }));
        }
        Some(())
    }

    fn drop_unit_axis(&mut self) -> Option<()> {
        let (node, _) =
            self.operands().into_iter().find(|(_, operand)| operand.axes.get(1).is_some_and(|axis| axis.is_unit()))?;
        self.add([suffixed("drop the axis of size 1", node, "[:, 0]")])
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

    fn transposes(&mut self) -> Option<()> {
        let mut operands = self.operands();
        operands.retain(|(node, operand)| {
            operand.axes.len() > 2 || !matches!(node.kind, ExprKind::Attribute(_, name, _) if name == symbol!("T"))
        });
        let orders = operands.iter().flat_map(|(node, operand)| {
            permutations(operand.axes.len()).into_iter().map(move |order| (*node, operand, order))
        });
        let fixes = orders
            .filter(|(_, operand, order)| self.may_help(operand, order))
            .map(|(node, _, order)| suffixed(TRANSPOSE, node, &permutation_suffix(&order, self.is_torch())));
        self.add(fixes.collect::<Vec<_>>())
    }

    /// Changes a transposition that the program has already.
    fn undo_transposes(&mut self) -> Option<()> {
        let is_operand = |step: &&&Step| self.error.operands.iter().any(|operand| operand.id == step.id);
        for step in self.past.iter().filter(is_operand) {
            let whole = step.site.span;
            match (step.op, &step.site.kind, CallSite::of(step.site)) {
                ("T", ExprKind::Attribute(.., name), _) if step.axes.len() > 2 => {
                    self.fixes.push(Fix::new("swap only the last two axes", whole, vec![(*name, "mT".into())]))
                }
                ("T" | "mT", ExprKind::Attribute(.., name), _) => {
                    let dot = whole.text()[..name.start() - whole.start()].rfind('.')?;
                    self.fixes.push(Fix::new(
                        "leave out the transpose",
                        whole,
                        vec![(whole.part(dot, whole.text().len()), String::new())],
                    ));
                }
                ("transpose" | "permute", _, Some(call)) if step.axes.len() <= 4 => {
                    self.fixes.extend(
                        permutations(step.axes.len())
                            .into_iter()
                            .filter_map(|order| call.replaced(TRANSPOSE, &call.listed(), joined(order))),
                    );
                }
                _ => {}
            }
        }
        Some(())
    }

    fn swap_operands(&mut self) -> Option<()> {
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

    fn other_product(&mut self) -> Option<()> {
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

    fn other_join(&mut self) -> Option<()> {
        let (call, clash) = (self.call.as_ref()?, self.error.operands.first()?.clash?);
        let fixes = match call.name.text() {
            "vstack" => vec![call.renamed("join side by side", "hstack")],
            "hstack" => vec![call.renamed("join one below the other", "vstack")],
            "stack" => vec![
                call.renamed("join along an axis that they have", if self.is_torch() { "cat" } else { "concatenate" }),
            ],
            _ if self.enlargement().is_some() => Vec::new(),
            _ => vec![call.with_axis("join along the axis on which they differ", clash, self.is_torch())],
        };
        self.add(fixes)
    }

    fn other_repetition(&mut self) -> Option<()> {
        let step = self.past.iter().find(|step| matches!(step.op, "tile" | "repeat"))?;
        let call = CallSite::of(step.site)?;
        if step.op == "repeat" {
            return self.add([call.renamed("repeat the whole", "tile")]);
        }
        let mut fix = call.renamed("repeat each element", "repeat");
        if let [counts] = call.positional()[..]
            && let Some(each) = counts.items()
        {
            let (axis, count) = each.iter().enumerate().find(|(_, count)| !matches!(count.kind, ExprKind::Int(1)))?;
            fix.edits.push((counts.span, format!("{}, axis={axis}", count.span.text())));
        }
        self.add([Fix::new(fix.purpose, call.node.focus(), fix.edits)])
    }

    /// A number stands where the operand has a dim, as when an export has baked in the size of its example.
    fn follow_dim(&mut self) -> Option<()> {
        let (call, operand) = (self.call.as_ref()?, self.error.operands.first()?);
        let mut pairs = call.listed().into_iter().zip(&operand.axes).enumerate();
        let (at, size, dim) = pairs.find_map(|(at, (size, axis))| {
            Some((at, size, axis.size.as_free().filter(|_| matches!(size.kind, ExprKind::Int(2..)))?))
        })?;
        let variable = operand.node.filter(|node| matches!(node.kind, ExprKind::Variable(_)));
        let spellings = [dim.to_string()].into_iter().chain(variable.map(|x| format!("{}.shape[{at}]", x.span.text())));
        self.add(spellings.filter_map(|text| call.replaced("follow the dim", &[size], text)).collect::<Vec<_>>())
    }

    fn infer_size(&mut self) -> Option<()> {
        let call = self.call.as_ref()?;
        // A size that the operand does not have is likelier to be wrong than one that it has.
        let is_own = |size: &Node| matches!(size.kind, ExprKind::Int(size) if self.error.operands.iter().flat_map(|x| &x.axes).any(|axis| axis.size.is(size)));
        let mut sizes = call.listed();
        sizes.reverse();
        sizes.sort_by_key(is_own);
        self.add(
            sizes
                .iter()
                .filter_map(|size| call.replaced("let this size follow from the others", &[size], "-1".into()))
                .collect::<Vec<_>>(),
        )
    }

    fn swap_sizes(&mut self) -> Option<()> {
        let (whole, sizes) = (self.site.focus(), self.call.as_ref()?.listed());
        let swap = |a: Node, b: Node| {
            Fix::new(
                "keep the sizes in their order",
                whole,
                vec![(a.span, b.span.text().into()), (b.span, a.span.text().into())],
            )
        };
        self.add(sizes.windows(2).map(|pair| swap(pair[0], pair[1])))
    }

    fn mend_permutation(&mut self) -> Option<()> {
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
        self.add(
            orders
                .iter()
                .take(6)
                .filter_map(|order| call.replaced("list each axis once", &given, joined(order)))
                .collect::<Vec<_>>(),
        )
    }

    fn other_axis(&mut self) -> Option<()> {
        let (call, axes) = (self.call.as_ref()?, &self.error.operands.first()?.axes);
        let (purpose, wants_unit) = if call.name.text() == "squeeze" {
            ("say which axis goes", true)
        } else {
            ("use an axis that has several elements", false)
        };
        let others = (usize::from(wants_unit)..axes.len()).rev().filter(|axis| axes[*axis].is_unit() == wants_unit);
        self.add(others.map(|axis| call.with_axis(purpose, axis, self.is_torch())).collect::<Vec<_>>())
    }

    /// `x.size(0)` and `x.shape(0)`.
    fn read_shape(&mut self) -> Option<()> {
        let call = self.call.as_ref().filter(|call| matches!(call.name.text(), "size" | "shape"))?;
        let index = call.arguments.first().map_or(String::new(), |axis| format!("[{}]", axis.value.span.text()));
        self.add([Fix::new("read the shape", self.site.span, vec![(self.site.focus(), format!("shape{index}"))])])
    }
}
