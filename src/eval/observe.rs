//! What happens around every operation on tensors: its step in their history, warnings and the trace.

use super::dialect::conform;
use super::gradients::note_cut;
use super::{Event, Interp};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::kernels::ufunc;
use crate::lints::{Operation, Reading};
use crate::object::{Arg, op_of};
use crate::op::Op;
use crate::ops::{create, elementwise, index};
use crate::syntax::ast::{ExprKind, Node, UnaryOp};
use crate::tensor::{Ledger, Step, Tensor, is_counting_memory, take_work};
use crate::value::{Tuple, Value};
use smallvec::SmallVec;

/// The tensors among the arguments, and then those in their lists.
#[inline]
pub(super) fn with_inputs<T>(args: &[Arg], read: impl FnOnce(&[&Tensor]) -> T) -> T {
    match args {
        [Arg { value: Value::Tensor(a), .. }, Arg { value: Value::Tensor(b), .. }] => read(&[a, b]),
        [Arg { value: Value::Tensor(x), .. }]
        | [Arg { value: Value::Tensor(x), .. }, Arg { value: Value::Int(..) | Value::Float(_), .. }] => read(&[x]),
        _ => with_any_inputs(args, read),
    }
}

fn with_any_inputs<T>(args: &[Arg], read: impl FnOnce(&[&Tensor]) -> T) -> T {
    let mut listed = Vec::new();
    let mut inputs = SmallVec::<[&Tensor; 4]>::new();
    for arg in args {
        match &arg.value {
            Value::Tensor(tensor) => inputs.push(tensor),
            other if let Some(items) = other.listed_tensors() => listed.extend(items.into_iter().map(Value::current)),
            // One item stands for all of a list that cannot be listed.
            Value::List(list) if list.read().length.is_some() => listed.extend(list.read().items.first().cloned()),
            _ => {}
        }
    }
    for item in &listed {
        if let Value::Tensor(tensor) = item {
            inputs.push(tensor);
        }
    }
    read(&inputs)
}

/// The operation that an operator or an index is. Whatever else makes a tensor is a conversion.
pub(super) fn op_at(site: Node) -> &'static Op {
    match site.kind {
        ExprKind::Binary(operator, ..) => op_of(operator),
        ExprKind::Unary(UnaryOp::Minus, _) => &ufunc::NEGATIVE.op,
        ExprKind::Unary(UnaryOp::Plus, _) => &ufunc::POSITIVE.op,
        ExprKind::Unary(UnaryOp::Invert, _) => &ufunc::INVERT.op,
        ExprKind::Compare(..) => &elementwise::COMPARE,
        ExprKind::Index(..) => &index::INDEX,
        _ => &create::ARRAY,
    }
}

impl Interp {
    /// As `observe`, for each tensor in a tuple or a list too.
    pub(super) fn observe_each(
        &self,
        op: &'static Op,
        site: Node,
        args: &[Arg],
        reading: &Reading,
        result: &mut Value,
    ) -> Result<()> {
        if let Value::Tensor(tensor) = result {
            return self.observe(op, site, args, reading, tensor);
        }
        let Some(mut items) = result.listed_tensors() else { return Ok(()) };
        for item in &mut items {
            self.observe_each(op, site, args, reading, item)?;
        }
        match result {
            Value::Tuple(tuple) => *tuple = Tuple::new(tuple.kind, items),
            Value::List(list) => list.write().items = items,
            _ => {}
        }
        Ok(())
    }

    /// Takes note of an operation that has succeeded, unless its result has been seen before.
    pub(super) fn observe(
        &self,
        op: &'static Op,
        site: Node,
        args: &[Arg],
        reading: &Reading,
        result: &mut Tensor,
    ) -> Result<()> {
        if result.step().is_some() {
            return Ok(());
        }
        let is_written = !site.span.source.is_library && !self.is_in_library();
        with_inputs(args, |inputs| {
            conform(result, op, inputs)?;
            // What the library does is shown at the program's call.
            let Some(site) = (if is_written { Some(site) } else { crate::shape::here() }) else { return Ok(()) };
            let statement_start = self.statement_start.get();
            let operation = Operation { op, site, args, inputs, reading, result, statement_start };
            let step = result.record(op, site, inputs, operation.lineage());
            note_cut(step, inputs, result);
            match self.parts_of_composite.get() {
                Some((whole, parts)) if !is_written => self.parts_of_composite.set(Some((whole, parts + 1))),
                _ => {
                    if self.machine.is_watching_for_nan.get() {
                        self.review_for_nan(op, args, inputs, result)?;
                    }
                    self.count_step(step, result, !result.is_view_of(inputs))?
                }
            }
            let is_part_of_a_loss =
                op.class == crate::op::Class::Classification && self.parts_of_composite.get().is_some();
            if (is_written || Dialect::of(inputs) == Dialect::Torch) && !self.is_hinting && !is_part_of_a_loss {
                self.lint(&operation);
            }
            Ok(())
        })
    }

    /// Counts one operation as the program sees it, and shows it in a trace.
    pub(super) fn count_step(&self, step: &Step, result: &Tensor, takes_memory: bool) -> Result<()> {
        if self.mode == super::Mode::Check {
            if self.is_guessing.get() {
                return Ok(());
            }
            if is_counting_memory() {
                result.enter();
                Ledger::tick();
            }
            self.coverage.borrow_mut().operations += 1;
            self.note_work(std::ptr::from_ref(step.site).addr(), &step.axes);
        }
        if self.is_trial {
            return self.emit(Event::Step { step, work: 0.into(), bytes: 0.into() });
        }
        if !self.traces {
            return Ok(());
        }
        let work = take_work();
        let bytes = crate::shape::element_count(&step.axes) * if takes_memory { step.dtype.size() } else { 0 };
        if self.muted.get() { Ok(()) } else { self.emit(Event::Step { step, work, bytes }) }
    }
}
