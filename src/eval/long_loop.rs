//! When `check` cuts a loop short: once its passes do the same to tensors, and more of them would take long.

use super::{Frame, Interp, Mode};
use crate::shape::Axis;
use crate::syntax::ast::{Node, Stmt};
use crate::value::{Cursor, Value};
use rustc_hash::FxBuildHasher;
use std::hash::{BuildHasher, Hash};

/// A loop that takes fewer steps is followed to its end, which keeps its values known.
const SHORT: u64 = 20_000;
/// After so many, passes need only do the same operations, on whatever sizes.
const LONG: u64 = 50_000;
/// After so many, they need not even do that.
const VERY_LONG: u64 = 200_000;
/// A trace adds up its steps, so it waits this many times as long.
const PATIENCE_OF_TOTALS: u64 = 25;
/// Cutting a loop short takes about this many passes itself.
const COST_IN_PASSES: i64 = 3;
/// So few may each be for an item of another size, whatever the first have done.
const FEW_PASSES: i64 = 12;
/// A list of more items holds data, and not the layers of a model.
const MOST_LAYERS: i64 = 1000;

/// Sums over all that has been done to tensors, so that what one pass has done is the difference of two.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Rhythm {
    /// Of the places of operations and of unknown conditions, and the layers that were called.
    work: u64,
    sizes: u64,
    parameters_made: u64,
    layers_called: u64,
    loops_cut: u64,
}

impl Rhythm {
    fn since(self, earlier: Self) -> Self {
        Self {
            work: self.work.wrapping_sub(earlier.work),
            sizes: self.sizes.wrapping_sub(earlier.sizes),
            parameters_made: self.parameters_made - earlier.parameters_made,
            layers_called: self.layers_called - earlier.layers_called,
            loops_cut: self.loops_cut - earlier.loops_cut,
        }
    }
}

/// Watches the passes of one loop.
#[derive(Clone, Copy)]
pub struct Pace {
    steps_at_start: u64,
    /// The steps that were left, and the rhythm, when the running pass began.
    began: (u64, Rhythm),
    at_start: Rhythm,
    /// The pass before, or before the first, that at which this loop was cut short the last time.
    last_pass: Option<Rhythm>,
    /// Whether that pass did what the one before it did, and called a model.
    repeats_a_model: bool,
    pub(super) header: Node,
    pub(super) body: &'static [Stmt],
    pub(super) memory: super::memory::Passes,
}

impl Pace {
    pub(super) fn repeats_a_model(&self) -> bool {
        self.repeats_a_model
    }

    /// Whether its last pass had a long loop inside, as an epoch has.
    pub(super) fn has_long_passes(&self) -> bool {
        self.last_pass.is_some_and(|pass| pass.loops_cut > 0)
    }
}

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

impl Interp {
    pub(super) fn note_work(&self, what: usize, axes: &[Axis]) {
        let mut rhythm = self.rhythm.get();
        let sizes = axes.iter().fold(0, |so_far, axis| hash((so_far, axis.size.known())));
        rhythm.work = rhythm.work.wrapping_add(hash(what));
        rhythm.sizes = rhythm.sizes.wrapping_add(hash((what, sizes)));
        self.rhythm.set(rhythm);
    }

    pub(super) fn note_layer_called(&self, layer: &Value) {
        self.note_work(layer.identity().unwrap_or_default(), &[]);
        self.rhythm.update(|rhythm| Rhythm { layers_called: rhythm.layers_called + 1, ..rhythm });
    }

    pub(super) fn note_loop_cut(&self) {
        if !self.is_in_library() {
            self.rhythm.update(|rhythm| Rhythm { loops_cut: rhythm.loops_cut + 1, ..rhythm });
        }
    }

    pub fn note_parameter_made(&self) {
        self.rhythm.update(|rhythm| Rhythm { parameters_made: rhythm.parameters_made + 1, ..rhythm });
    }

    /// `None` for a loop that is never cut short.
    pub fn pace_of(&self, header: Node, body: &'static [Stmt]) -> Option<Pace> {
        // The library's loops stand for built-in functions, but for the one in which Lightning trains.
        let source = header.span.source;
        if self.mode != Mode::Check || (source.is_library && source.name != "lightning.pytorch") {
            return None;
        }
        let (steps, rhythm) = (self.steps_left.get(), self.rhythm.get());
        let last_pass = self.settled_passes.borrow().get(&header.span).copied();
        let (began, memory) = ((steps, rhythm), Default::default());
        Some(Pace {
            steps_at_start: steps,
            began,
            at_start: rhythm,
            last_pass,
            repeats_a_model: false,
            header,
            body,
            memory,
        })
    }

    /// Whether a loop that was cut short before is met again while later passes of one around it are worked out. Its
    /// errors have then been reported, and only what it may change is wanted.
    pub(super) fn is_cut_again(&self, header: Node, cursor: &Cursor) -> bool {
        let was_cut = |pass: &Rhythm| cursor.left().is_none_or(|left| left > COST_IN_PASSES && pass.work != 0);
        self.is_widening.get() && self.settled_passes.borrow().get(&header.span).is_some_and(was_cut)
    }

    /// Whether to cut the loop short before its next pass. A `while` has no cursor.
    pub fn has_settled(&self, pace: &mut Pace, cursor: Option<&Cursor>, frame: Option<&mut Frame>) -> bool {
        let counts_memory = crate::tensor::is_counting_memory() && !crate::tensor::Ledger::is_ignoring();
        if counts_memory {
            self.review_pass(pace, frame);
        }
        let (steps, rhythm) = (self.steps_left.get(), self.rhythm.get());
        let (cost, pass) = (pace.began.0.saturating_sub(steps), rhythm.since(pace.began.1));
        pace.began = (steps, rhythm);
        if rhythm.work == pace.at_start.work {
            return false;
        }
        let adds_up = crate::tensor::is_counting_work();
        let patience = if adds_up { PATIENCE_OF_TOTALS } else { 1 };
        let (cost, spent) = (cost / patience, pace.steps_at_start.saturating_sub(steps) / patience);
        let (before, left) = (pace.last_pass.replace(pass).unwrap_or_default(), cursor.and_then(Cursor::left));
        // Epochs are alike, as the models in a list need not be.
        let counts = matches!(cursor, None | Some(Cursor::Over(Value::Range(_), _)));
        let is_epoch = counts && pass.loops_cut > 0 && pass.layers_called > 0 && self.layers.borrow().is_empty();
        let expected = spent + left.map_or(0, |left| cost.saturating_mul(left as u64).min(SHORT));
        let is_no_model = left.is_none_or(|left| left > MOST_LAYERS);
        let repeats = pass == before && pass.work != 0;
        let feeds_a_model = pass.layers_called > 0 && self.layers.borrow().is_empty() && !adds_up;
        let has_settled = if left.is_some_and(|left| left <= COST_IN_PASSES) {
            false
        } else if pass.parameters_made > 0 {
            // Each pass of a search over settings builds a model of its own, and so does each that builds one model.
            spent > VERY_LONG && (is_no_model || is_epoch)
        } else if is_epoch {
            true
        } else if left.is_some_and(|left| left <= FEW_PASSES) {
            spent > VERY_LONG
        } else if repeats {
            // Nothing is known of the values that a model gives, so more passes would add nothing.
            feeds_a_model || expected > SHORT
        } else if pass.work == before.work && pass.work != 0 {
            spent > LONG
        } else {
            spent > VERY_LONG && (is_no_model || spent > 10 * VERY_LONG)
        };
        pace.repeats_a_model = repeats && pass.layers_called > 0;
        let rest = [cost, left.map_or(u64::MAX, |left| left as u64)];
        let has_settled = has_settled && !(counts_memory && self.awaits_peak(pace, spent, rest));
        if has_settled {
            self.settled_passes.borrow_mut().insert(pace.header.span, pass);
            self.note_loop_cut();
        }
        has_settled
    }
}
