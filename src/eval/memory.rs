//! What a count of memory needs of loops: enough passes to reach their peak, and word of those that keep growing.

use super::long_loop::Pace;
use super::{Frame, Interp};
use crate::error::Result;
use crate::lints::kept_graph;
use crate::object::Arg;
use crate::shape::Dim;
use crate::syntax::Span;
use crate::syntax::ast::{Node, StmtKind};
use crate::tensor::{Ledger, Stay, Use};
use crate::value::Value;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// A loop is followed for at most so many passes in wait for an optimiser's step,
const MOST_PASSES: usize = 260;
/// and for at most so many steps of the program while its memory grows.
const MOST_STEPS: u64 = 1_000_000;
/// All loops together get so many more, for passes that may differ.
const MOST_EXTRA_STEPS: u64 = 300_000;
/// Growth by less than this in a pass, as by a list of losses, is not worth following.
const LEAST_GROWTH: i64 = 1 << 10;

#[derive(Default)]
pub struct Count {
    pub backward_passes: Cell<usize>,
    pub optimizer_steps: Cell<usize>,
    pub has_optimizer: Cell<bool>,
    /// Where a loader was last gone through, and the first such loop in which memory grows.
    pub loader: Cell<Option<Node>>,
    pub growing_loop: Cell<Option<Span>>,
    /// Those spent on passes that may differ by their number.
    extra_steps: Cell<u64>,
    /// Why the peak may be higher.
    pub doubt: RefCell<Option<String>>,
    /// For `--train`: the outermost modules that have been called, and the last value.
    pub modules: RefCell<Vec<Value>>,
    pub last_value: RefCell<Value>,
    /// The statements that keep a graph, each with a tensor that it saves and the bytes that a pass adds.
    kept: RefCell<Vec<(Span, Rc<Stay>, Dim)>>,
}

impl Count {
    pub fn note_doubt(&self, reason: impl FnOnce() -> String) {
        if crate::tensor::is_counting_memory() {
            self.doubt.borrow_mut().get_or_insert_with(reason);
        }
    }
}

/// What the passes of one loop have done to memory.
#[derive(Clone, Copy, Default)]
pub struct Passes {
    count: usize,
    /// When the last two began.
    starts: [usize; 2],
    /// The backward passes and the optimiser's steps before the first.
    before: (usize, usize),
    since_a_step: usize,
    grows: bool,
}

fn holds_a_graph(value: &Value, is_any_rank: bool) -> bool {
    let is_tracked =
        |value: &Value| matches!(value, Value::Tensor(x) if x.is_tracked() && (is_any_rank || x.rank() == 0));
    is_tracked(value) || value.listed().is_some_and(|items| items.last().is_some_and(is_tracked))
}

impl Interp {
    /// Before each pass of a loop.
    #[cold]
    pub(super) fn review_pass(&self, pace: &mut Pace, frame: Option<&mut Frame>) {
        let (count, passes, now) = (&self.machine.count, &mut pace.memory, Ledger::now());
        if passes.count == 0 {
            passes.before = (count.backward_passes.get(), count.optimizer_steps.get());
        }
        passes.since_a_step += usize::from(count.optimizer_steps.get() > passes.before.1);
        // What the first pass makes may well be meant to stay, and what the last has made may be about to go.
        let mut left =
            if passes.count < 3 { Vec::new() } else { Ledger::alive_from(passes.starts[0]..passes.starts[1]) };
        left.retain(|stay| stay.use_at(now) >= Use::Saved);
        let growth: Dim = left.iter().map(|stay| stay.bytes.clone()).sum();
        passes.grows = growth.known().is_none_or(|bytes| bytes >= LEAST_GROWTH);
        (passes.count, passes.starts) = (passes.count + 1, [passes.starts[1], now]);
        if passes.grows && count.loader.get().is_some_and(|loader| pace.header.span.contains(loader.span)) {
            count.growing_loop.update(|first| first.or(Some(pace.header.span)));
        }
        let saved = left.into_iter().find(|stay| stay.use_at(now) == Use::Saved);
        if let (Some(saved), Some(frame), 4) = (saved, frame, passes.count)
            && self.layers.borrow().is_empty()
        {
            // A loop that calls no model may be a model's own, in which a tensor goes from layer to layer.
            let repeats_a_model = pace.repeats_a_model();
            let mut keeps = |holder| {
                self.glance(frame, |frame| self.eval(holder, frame))
                    .is_some_and(|own| holds_a_graph(&own, repeats_a_model))
            };
            let keeper = kept_graph::keepers(pace.body).into_iter().find(|(_, holder)| keeps(holder));
            if let Some(span) = keeper.map(|keeper| keeper.0).or(repeats_a_model.then_some(pace.header.span)) {
                count.kept.borrow_mut().push((span, saved, growth));
            }
        }
    }

    /// Whether a loop that has settled in its shapes has yet to reach its peak. It has `left` passes of `cost` steps.
    #[cold]
    pub(super) fn awaits_peak(&self, pace: &Pace, steps_taken: u64, [cost, left]: [u64; 2]) -> bool {
        let (count, passes) = (&self.machine.count, &pace.memory);
        let trains = count.has_optimizer.get() && count.backward_passes.get() > passes.before.0;
        // After a step there is its state, and a pass later there may also be gradients that are being added up.
        let awaits_step = trains && passes.since_a_step < 3;
        if passes.count <= 3
            || (awaits_step && passes.count < MOST_PASSES)
            || (passes.grows && steps_taken < MOST_STEPS)
        {
            return true;
        }
        // As in `if epoch == 5:`. Only all of the passes tell what that does.
        let may_differ = pace.body.iter().any(|statement| matches!(statement.kind, StmtKind::If { .. }));
        if may_differ && cost.saturating_mul(left) < MOST_EXTRA_STEPS.saturating_sub(count.extra_steps.get()) {
            count.extra_steps.update(|steps| steps + cost);
            return true;
        }
        let line = || pace.header.span.line();
        if passes.grows {
            count.note_doubt(|| format!("it grows in the loop on line {}, which was not followed to its end", line()));
        } else if awaits_step && count.optimizer_steps.get() == 0 {
            count.note_doubt(|| format!("no optimiser took a step in the first passes of the loop on line {}", line()));
        }
        false
    }

    /// Unknown code that is given a model may copy it.
    #[cold]
    pub(super) fn doubt_unknown_call(&self, site: Node, args: &[Arg]) {
        let is_model = |arg: &Arg| self.type_of(&arg.value).is_ok_and(|class| self.is_model(&class));
        if crate::tensor::is_counting_memory() && args.iter().any(is_model) {
            self.machine.count.note_doubt(|| format!("unknown code is given a model on line {}", site.span.line()));
        }
    }

    /// At the end of the program, when it is known which graphs never got a backward pass.
    pub fn warn_of_kept_graphs(&self) -> Result<()> {
        let kept = self.machine.count.kept.take().into_iter().filter(|(_, saved, _)| !saved.was_used.get());
        kept.into_iter().try_for_each(|(span, _, growth)| self.warn(kept_graph::warning(span, &growth)))
    }
}
