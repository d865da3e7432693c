//! How an operation enters the graph.
//!
//! One that is composed of others needs nothing. One that has a kernel, or of which PyTorch saves less than its parts
//! would, begins a [`Recording`] and finishes it with a [`Derivative`]. A kernel without one is refused when a backward
//! pass with data reaches it.

use super::graph::{Back, Edge, Formula, Input, Origin, Passing, Rule, Saved, Tensors, Vertex};
use super::{Settings, Tensor};
use crate::dialect::Dialect;
use crate::error::Result;
use std::{cell::Cell, rc::Rc};

/// Whether operations are recorded, as the program has set it.
#[derive(Clone, Copy, PartialEq)]
pub enum GradientMode {
    On,
    Off,
    /// Unknown code decides. They are recorded, but nothing is refused because of that.
    Unsure,
}

/// What an operation keeps of the tensors that its gradient needs.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Saving {
    /// As in a checkpoint.
    Nothing,
    /// Their values, whatever is written to them later.
    Values,
    #[default]
    Tensors,
}

thread_local! {
    /// Whether any tensor has ever needed a gradient, unless an operation that is recorded as a whole is running.
    static IS_LIVE: Cell<bool> = const { Cell::new(false) };
    static SAVING: Cell<Saving> = const { Cell::new(Saving::Tensors) };
}

/// What one interpreter has of the above, and of the reuse of operands, while another has the thread.
#[derive(Clone, Default)]
pub struct Tape {
    is_live: bool,
    saving: Saving,
    bars_reuse: bool,
}

impl Tape {
    /// Makes it this thread's, and gives the one that was.
    pub fn install(self) -> Self {
        let bars_reuse = !super::allow_reuse(!self.bars_reuse);
        Self { is_live: IS_LIVE.replace(self.is_live), saving: SAVING.replace(self.saving), bars_reuse }
    }
}

#[inline(always)]
pub fn is_live() -> bool {
    IS_LIVE.get()
}

pub(super) fn come_alive() {
    IS_LIVE.set(true);
}

#[inline]
pub fn is_recording() -> bool {
    is_live() && Settings::current().gradients != GradientMode::Off
}

/// Has the operations of `run` save no more than this.
pub fn saving_at_most<T>(saving: Saving, run: impl FnOnce() -> T) -> T {
    let before = SAVING.replace(SAVING.get().min(saving));
    let result = run();
    SAVING.set(before);
    result
}

/// How the gradient goes back through an operation, and what must be kept for that.
pub struct Derivative {
    rule: Rule,
    saved: Tensors,
    passing: Passing,
}

impl Derivative {
    pub fn of(rule: Rule, saved: &[Option<&Tensor>]) -> Self {
        Self { rule, saved: saved.iter().map(|each| each.cloned()).collect(), passing: Passing::Never }
    }

    /// Each input gets the result's gradient, summed over the axes that it was stretched along.
    pub fn same() -> Self {
        Self::of(Rule::Same, &[]).passing(Passing::UnlessStretched)
    }

    pub fn missing() -> Self {
        Self::of(Rule::Missing, &[])
    }

    /// `formula` gets the result's gradient and an input's position. What it gives may have the result's shape.
    pub fn each(
        saved: &[Option<&Tensor>],
        formula: impl Fn(&Back, &Tensor, usize) -> Result<Tensor> + 'static,
    ) -> Self {
        Self::all(saved, move |back| back.each(|input| formula(back, back.gradient()?, input)))
    }

    pub fn all(saved: &[Option<&Tensor>], formula: impl Fn(&Back) -> Result<Tensors> + 'static) -> Self {
        Self::of(Rule::Formula(Box::new(formula)), saved)
    }

    /// `steps` makes the result again, from what is saved and by operations that have gradients.
    pub fn again(saved: &[Option<&Tensor>], steps: impl Fn(&Back) -> Result<Tensor> + 'static) -> Self {
        let steps: Formula = Box::new(move |back| Ok(smallvec::smallvec![Some(steps(back)?)]));
        Self::of(Rule::Again { steps, quick: None, is_program: false }, saved)
    }

    /// Gives `again` a formula that need not have a gradient itself.
    pub fn or_quickly(mut self, formula: impl Fn(&Back) -> Result<Tensors> + 'static) -> Self {
        if let Rule::Again { quick, .. } = &mut self.rule {
            *quick = Some(Box::new(formula));
        }
        self
    }

    pub fn passing(self, passing: Passing) -> Self {
        Self { passing, ..self }
    }
}

/// An operation that is under way. If it needs a vertex, its parts get none.
pub struct Recording {
    /// Empty unless it needs one.
    inputs: Vec<Input>,
}

impl Recording {
    #[inline(always)]
    pub fn of(inputs: &[&Tensor]) -> Self {
        if is_live() { Self::of_any(&mut inputs.iter().copied().map(Some)) } else { Self { inputs: Vec::new() } }
    }

    pub fn of_optional(inputs: &[Option<&Tensor>]) -> Self {
        if is_live() { Self::of_any(&mut inputs.iter().copied()) } else { Self { inputs: Vec::new() } }
    }

    fn of_any<'a>(inputs: &mut (impl Iterator<Item = Option<&'a Tensor>> + Clone)) -> Self {
        if !inputs.clone().flatten().any(Tensor::is_tracked) || !is_recording() {
            return Self { inputs: Vec::new() };
        }
        // They may be saved, so the result cannot take their memory.
        inputs.clone().flatten().for_each(|input| input.offer(false));
        IS_LIVE.set(false);
        Self { inputs: inputs.map(Input::of).collect() }
    }

    #[inline(always)]
    pub fn is_on(&self) -> bool {
        !self.inputs.is_empty()
    }

    #[inline(always)]
    pub fn finish(self, mut result: Tensor, derive: impl FnOnce(&Tensor) -> Derivative) -> Tensor {
        if self.is_on() && result.dtype.is_inexact() {
            let derivative = derive(&result);
            self.finish_all(std::slice::from_mut(&mut result), derivative);
        }
        result
    }

    /// For an operation with several results.
    pub fn finish_all(mut self, results: &mut [Tensor], derivative: Derivative) {
        if !self.is_on() {
            return;
        }
        IS_LIVE.set(true);
        let inputs = std::mem::take(&mut self.inputs);
        let is_complex = inputs.iter().any(|input| input.dtype.is_complex())
            || results.iter().any(|result| result.dtype.is_complex());
        let is_own = matches!(derivative.rule, Rule::Program(_) | Rule::Again { is_program: true, .. });
        let tracked = inputs.iter().filter(|input| input.edge.is_some()).map(|input| input.placement);
        let placement = tracked.min_by_key(|own| own.device == super::Device::Cpu).unwrap_or_default();
        let mut vertex = Vertex::new(inputs, if is_complex && !is_own { Rule::Missing } else { derivative.rule });
        vertex.passing = derivative.passing;
        vertex.results = results.len();
        vertex.is_sure &= Settings::current().gradients == GradientMode::On;
        if SAVING.get() != Saving::Nothing {
            let save = |x: Tensor| Saved::of(&x, results.iter().position(|result| result.id == x.id), placement.device);
            *vertex.saved.get_mut() = derivative.saved.into_iter().map(|each| each.map(save)).collect();
            vertex.has_saved = vertex.saved.get_mut().iter().flatten().any(Saved::is_watched);
        }
        let vertex = Rc::new(vertex);
        for (at, result) in results.iter_mut().enumerate().filter(|(_, result)| result.dtype.is_inexact()) {
            result.take_own_history();
            // The parts of an operation are not placed otherwise, and their gradients lie where they do.
            if !is_own {
                result.placement.set(placement);
            }
            result.set_edge(Some(Edge { vertex: vertex.clone(), result: at }));
        }
    }
}

impl Drop for Recording {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_on() {
            IS_LIVE.set(true);
        }
    }
}

impl Saved {
    pub(super) fn of(x: &Tensor, result: Option<usize>, device: super::Device) -> Self {
        let origin = result.map_or_else(|| Origin::Before(x.edge()), Origin::Result);
        // PyTorch refuses a write to what it has saved. Any other tensor keeps the values that it has now.
        let is_watched = x.dialect == Dialect::Torch && x.form != super::Form::Weak;
        let hold = is_watched.then(|| x.hold(device, result.is_some())).flatten();
        let tensor = if is_watched && SAVING.get() == Saving::Tensors { x.bare() } else { x.snapshot() };
        tensor.enter_as_part_of(x);
        Self { hold, writes: tensor.writes().count, tensor, origin }
    }

    pub fn is_watched(&self) -> bool {
        self.tensor.dialect == Dialect::Torch && self.tensor.form != super::Form::Weak
    }
}
