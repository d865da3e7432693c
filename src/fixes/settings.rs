//! Slips in how data is read, converted and moved, and in settings whose default surprises people.

use super::edits::{CallSite, suffixed};
use super::{Guesser, cost};
use crate::code::{Code, Family};
use crate::dialect::Dialect;
use crate::error::{Fix, Operand};
use crate::kernels::DType;
use crate::op::Class;
use crate::ops::{linalg, statistics};
use crate::syntax::Span;
use crate::syntax::ast::{ExprKind, Node};
use crate::syntax::tokens::{Kind, tokens};
use crate::tensor::{Step, Steps};
use std::rc::Rc;

/// The steps through which an operand has kept its dtype, back to the one that gave it.
pub fn keepers_of_dtype<'a>(operand: &Operand, steps: &'a Steps) -> Vec<&'a Rc<Step>> {
    let source = |step: &&'a Rc<Step>| {
        step.inputs().iter().filter_map(|id| steps.get(id)).find(|input| input.dtype == step.dtype)
    };
    std::iter::successors(steps.get(&operand.id), source).take(64).collect()
}

fn cast_to(dtype: DType, dialect: Dialect) -> &'static str {
    match dtype {
        DType::I64 => dialect.spells(".astype(int)", ".long()"),
        DType::Bool => dialect.spells(".astype(bool)", ".bool()"),
        DType::F64 => dialect.spells(".astype(float)", ".double()"),
        _ => dialect.spells(".astype(np.float32)", ".float()"),
    }
}

/// The literal that a constant at the top of a file is given, or the literal itself.
fn literal_behind(node: Node) -> Option<Span> {
    let Some(variable) = node.variable() else { return node.constant().map(|_| node.span) };
    let (source, mut start) = (node.span.source, 0);
    for line in source.text.split_inclusive('\n') {
        if let Some((name, value)) = line.split_once('=')
            && name.trim_end() == variable.symbol.text()
        {
            let value = source
                .span(start + name.len() + 1, start + name.len() + 1 + value.find('#').unwrap_or(value.len()))
                .trimmed();
            return value.text().parse::<i64>().is_ok().then_some(value);
        }
        start += line.len();
    }
    None
}

impl Guesser {
    pub(super) fn mend_data(&self) -> Option<()> {
        match self.error.code {
            Code::TypeDtype | Code::TypeIndex => self.cast(),
            Code::TypeDevice => self.move_to_device(),
            Code::TypeCall => self.read_shape(),
            Code::ValueRaised => self.strip_prefix(),
            _ => {
                self.pad_with_zero();
                self.drop_last_batch()
            }
        }
    }

    pub(super) fn other_setting(&self) -> Option<()> {
        let mend = |step: &Rc<Step>| {
            let call = CallSite::of(step.site)?;
            let (purpose, keyword, value) = match step.op() {
                op if op.is_any_of(&[&statistics::COV, &statistics::CORRCOEF]) => {
                    ("take the columns for the variables", "rowvar", "False")
                }
                op if op == &linalg::SVD => ("ask for the thin decomposition", "full_matrices", "False"),
                _ if call.name.text() == "loadtxt" && step.axes.len() < 2 => {
                    ("keep a single row a table", "ndmin", "2")
                }
                _ => return None,
            };
            Some(call.with_argument(purpose, &[keyword], None, value))
        };
        // These defaults give a shape that hardly anyone means, so they come before all else.
        self.offer(0, self.past.iter().filter_map(mend).take(1))
    }

    /// Best where the data comes in, so that all its uses are mended.
    fn cast(&self) -> Option<()> {
        for operand in &self.error.operands {
            let keepers = keepers_of_dtype(operand, &self.steps);
            let Some(own) = keepers.first().map(|step| step.dtype) else { continue };
            let crossing = keepers.iter().find(|step| step.op().class == Class::Crossing && step.layer.is_none());
            let maker =
                keepers.first().filter(|step| step.layer.is_none() && !super::trail::makes_a_weight(step, &self.built));
            let places = [crossing.map(|step| step.site), operand.node, maker.map(|step| step.site)];
            let dtypes = match own {
                _ if self.error.code == Code::TypeIndex => vec![DType::I64],
                // A cast would drop the imaginary part, and turn the error into wrong numbers.
                _ if own.is_complex() => Vec::new(),
                DType::F64 => vec![DType::F32, DType::I64],
                _ => vec![DType::F32, DType::I64, DType::Bool],
            };
            for (cost, node) in (0..).zip(places.into_iter().flatten().filter(|node| node.is_read())) {
                let casts = dtypes
                    .iter()
                    .filter(|dtype| **dtype != own && (own.is_float() || self.error.code != Code::TypeIndex));
                let fixes = casts.map(|dtype| suffixed("convert it", node, cast_to(*dtype, operand.dialect)));
                self.offer(cost::FITTING + cost + 4 * u32::from(own == DType::F32), fixes);
            }
        }
        Some(())
    }

    fn move_to_device(&self) -> Option<()> {
        const MOVE: &str = "move it to the device of the other";
        let operands = self.operands();
        if let [only] = &self.error.operands[..] {
            return self.offer(cost::EVIDENT, [suffixed("bring it to the CPU", only.node?, ".cpu()")]);
        }
        let moves = self.past.iter().filter_map(|step| CallSite::of(step.site)).filter(|call| call.name.text() == "to");
        let moved_to = moves.filter_map(|call| call.argument(0)).next().map_or("device", |device| device.span.text());
        if let Some(layer) = &self.error.layer {
            let (model, suffix) = (layer.builders.last().unwrap_or(&layer.site), format!(".to({moved_to})"));
            self.offer(cost::NUMBER + 1, [suffixed("move the model too", model, &suffix)]);
        }
        for (node, operand) in &operands {
            // Any variable of the other operands may be a tensor that knows the device.
            let others = operands.iter().filter(|(other, _)| !std::ptr::eq(*other, *node));
            let words = others.flat_map(|(other, _)| tokens(other.span.text()));
            let names =
                words.filter(|word| word.kind == Kind::Word).take(3).map(|word| format!("{}.device", word.text));
            let devices = Vec::from_iter(names.chain([moved_to.into()]));
            for device in &devices {
                let moved = suffixed(MOVE, node, &format!(".to({device})"));
                self.offer(if operand.is_on_cpu { cost::NUMBER } else { cost::LAST_RESORT }, [moved]);
                let keepers = self.trail.iter().filter(|stop| self.error.operands[stop.operand].id == operand.id);
                let made = keepers
                    .filter(|stop| stop.before.is_empty() && stop.after.is_some())
                    .filter_map(super::Stop::call)
                    .take(1);
                let fixes = made
                    .map(|call| call.with_argument("make it on the device of the other", &["device"], None, device));
                self.offer(cost::FITTING, fixes.filter(|_| operand.is_on_cpu));
            }
        }
        Some(())
    }

    /// `x.size(0)` and `x.shape(0)`.
    fn read_shape(&self) -> Option<()> {
        let call = self.call.as_ref().filter(|call| matches!(call.name.text(), "size" | "shape"))?;
        let index = call.arguments.first().map_or(String::new(), |axis| format!("[{}]", axis.value.span.text()));
        self.add([Fix::new("read the shape", self.site.span, vec![(self.site.focus(), format!("shape{index}"))])])
    }

    /// A wrapper such as `DataParallel` puts `module.` before each key.
    fn strip_prefix(&self) -> Option<()> {
        let state = self.call.as_ref().filter(|call| call.name.text() == "load_state_dict")?.arguments.first()?.value;
        let items = match state.kind {
            ExprKind::Variable(_) | ExprKind::Index(..) | ExprKind::Call(..) | ExprKind::Attribute(..) => {
                state.span.text()
            }
            _ => return None,
        };
        let stripped = format!("{{key.removeprefix(\"module.\"): value for key, value in {items}.items()}}");
        self.add([Fix::new("take the prefix off the keys", state.span, vec![(state.span, stripped)])]);
        let inner =
            ["model", "state_dict", "model_state_dict"].into_iter().filter(|key| self.error.message.contains(key));
        self.add(inner.map(|key| suffixed("load the model's part of the checkpoint", state, &format!("[\"{key}\"]"))))
    }

    /// A table of embeddings has no row for a negative padding.
    fn pad_with_zero(&self) -> Option<()> {
        if self.error.code != Code::ShapeIndex {
            return None;
        }
        let calls = self.past.iter().filter_map(|step| CallSite::of(step.site));
        let value = calls.into_iter().find_map(|call| literal_behind(call.keyword(&["padding_value"])?.1))?;
        let fix =
            Fix::new("pad with an index that the table has", value.whole_line().trimmed(), vec![(value, "0".into())]);
        self.offer(cost::FITTING, value.text().starts_with('-').then_some(fix))
    }

    fn drop_last_batch(&self) -> Option<()> {
        if !matches!(self.error.family(), Family::Shape | Family::Value) {
            return None;
        }
        for loader in self.built.iter().filter(|built| built.class.text() == "DataLoader") {
            let call = CallSite::of(loader.site)?;
            let full = call.given("batch_size", 1).and_then(|size| loader.value_of(size));
            let own = self.error.operands.iter().flat_map(|operand| &operand.axes);
            let mut axes = own.chain(self.trail.iter().flat_map(|stop| &stop.before));
            let is_short =
                axes.any(|axis| axis.is_batch() && axis.size.known().zip(full).is_some_and(|(size, full)| size < full));
            self.offer(
                cost::EVIDENT,
                is_short.then(|| call.with_argument("leave out the short last batch", &["drop_last"], None, "True")),
            );
        }
        Some(())
    }
}
