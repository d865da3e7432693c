//! Where tensors came from. A step holds types and places, never data, and names its inputs by id: the last steps
//! are kept in a ring, so a long loop takes no more room than a short one.

use super::Tensor;
use crate::error::joined;
use crate::kernels::DType;
use crate::op::Op;
use crate::shape::{Axes, Built, Dim, running_layer};
use crate::syntax::ast::Node;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

const RING: usize = 1024;

type Ids = SmallVec<[u64; 2]>;
pub type Steps = FxHashMap<u64, Rc<Step>>;

pub struct Step {
    /// That of the tensor which it made.
    pub id: u64,
    op: &'static Op,
    pub site: Node,
    /// The layer of the library's that has taken it.
    pub layer: Option<Rc<Built>>,
    pub dtype: DType,
    pub axes: Axes,
    inputs: Ids,
    /// The function whose last part it is, with that function's inputs.
    whole: OnceCell<Box<(&'static Op, Ids)>>,
    pub lineage: Lineage,
    /// Set if an input needed a gradient, and the result does not.
    pub cut: Cell<Option<Cut>>,
    /// How many steps had been put in the ring when this one last was.
    kept_at: Cell<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    Operation,
    /// Gradients were switched off.
    Mode,
    /// The result is a gradient, for which no graph was asked.
    BackwardPass,
}

/// What warnings need to know of a tensor's past, however long ago it was.
#[derive(Clone)]
pub struct Lineage {
    /// The same for tensors that differ by element-wise steps.
    pub family: u64,
    /// The same for tensors that differ by reshapes.
    pub elements: u64,
    /// Whether those elements are a bare `arange` or `linspace`.
    pub is_range: bool,
    pub reduction: Option<Rc<Reduction>>,
    /// Set for the result of a softmax or a sigmoid, and its views.
    pub squashing: Option<Rc<Squashing>>,
}

pub struct Squashing {
    pub op: &'static Op,
    pub site: Node,
    /// The axis along which a softmax has run.
    pub axis: Option<crate::shape::Axis>,
}

impl Lineage {
    /// Of the tensor with this id, if that has nothing of another's.
    pub fn beginning(id: u64) -> Self {
        Self { family: id, elements: id, is_range: false, reduction: None, squashing: None }
    }
}

/// A reduction that dropped an axis after one that it kept, which so moved to the right.
pub struct Reduction {
    pub site: Node,
    pub source_family: u64,
    pub source_rank: usize,
    /// The last axis that moved, as it lies in the source and in the result.
    pub moved: (usize, usize),
    /// The number of axes that had been made when the program last gave it back an axis.
    pub restored_at: Cell<u32>,
}

thread_local! {
    static STEPS: RefCell<Vec<Rc<Step>>> = const { RefCell::new(Vec::new()) };
    /// How many steps have been put in the ring.
    static KEPT: Cell<usize> = const { Cell::new(0) };
    static TAKEN: RefCell<Dim> = const { RefCell::new(Dim::ZERO) };
    static WORK: RefCell<Dim> = const { RefCell::new(Dim::ZERO) };
    static IS_COUNTING: Cell<bool> = const { Cell::new(false) };
}

/// The steps and the count of work of one interpreter, while another has the thread.
#[derive(Clone, Default)]
pub struct History {
    steps: Vec<Rc<Step>>,
    kept: usize,
    /// So far, and when it was last taken.
    work: Option<(Dim, Dim)>,
}

impl History {
    /// Makes it this thread's, and gives the one that was.
    pub fn install(self) -> Self {
        let was_counting = IS_COUNTING.replace(self.work.is_some());
        let (work, taken) = self.work.unwrap_or((Dim::ZERO, Dim::ZERO));
        let work = (WORK.replace(work), TAKEN.replace(taken));
        Self { steps: STEPS.replace(self.steps), kept: KEPT.replace(self.kept), work: was_counting.then_some(work) }
    }
}

/// Counts floating-point operations, if anything is asking.
#[inline]
pub fn charge(operations: impl FnOnce() -> Dim) {
    if IS_COUNTING.get() {
        WORK.set(WORK.replace(Dim::ZERO) + operations());
    }
}

pub fn is_counting_work() -> bool {
    IS_COUNTING.get()
}

/// Starts or stops the counting.
pub fn count_work(is_wanted: bool) {
    IS_COUNTING.set(is_wanted);
    WORK.set(Dim::ZERO);
    TAKEN.set(Dim::ZERO);
}

/// The operations since the first call of this, which starts the counting.
pub fn work_so_far() -> Dim {
    IS_COUNTING.set(true);
    WORK.with_borrow(Dim::clone)
}

/// The operations since the last call of this.
pub fn take_work() -> Dim {
    work_so_far() - TAKEN.replace(work_so_far())
}

/// The steps that are still known, by id.
pub fn known_steps() -> Steps {
    STEPS.with_borrow(|ring| ring.iter().map(|step| (step.id, step.clone())).collect())
}

fn ids_of(inputs: &[&Tensor]) -> Ids {
    match inputs {
        // Collecting would take as long as the rest of a step.
        [first, last] | [first @ last] => SmallVec::from_buf_and_len([first.id, last.id], inputs.len()),
        _ => inputs.iter().map(|input| input.id).collect(),
    }
}

impl Step {
    pub fn op(&self) -> &'static Op {
        self.whole.get().map_or(self.op, |whole| whole.0)
    }

    pub fn inputs(&self) -> &[u64] {
        self.whole.get().map_or(&self.inputs, |whole| &whole.1)
    }

    /// Has it stand for the whole function whose last part it is, so that the other parts are not seen.
    pub fn stand_for(&self, op: &'static Op, inputs: &[&Tensor]) {
        self.whole.get_or_init(|| Box::new((op, ids_of(inputs))));
    }

    pub fn type_text(&self) -> String {
        format!("{}[{}]", self.dtype, joined(&self.axes))
    }

    /// Makes sure that it stays in the ring for a while yet.
    #[inline]
    pub fn keep(self: &Rc<Self>) {
        let count = KEPT.get();
        if self.kept_at.get() == 0 || count - self.kept_at.get() > RING / 2 {
            STEPS.with_borrow_mut(|ring| match ring.get_mut(count % RING) {
                Some(oldest) => *oldest = self.clone(),
                None => ring.push(self.clone()),
            });
            KEPT.set(count + 1);
            self.kept_at.set(count + 1);
        }
    }
}

impl Tensor {
    pub fn step(&self) -> Option<&Rc<Step>> {
        self.step.get()
    }

    pub fn lineage(&self) -> Option<&Lineage> {
        self.step().map(|step| &step.lineage)
    }

    /// Makes an operation the step that gave this tensor.
    pub fn record(&self, op: &'static Op, site: Node, inputs: &[&Self], lineage: Lineage) -> &Step {
        inputs.iter().filter_map(|input| input.step()).for_each(Step::keep);
        let step = Rc::new(self.step_by(op, site, inputs, lineage));
        let step = self.step.get_or_init(|| step);
        step.keep();
        step
    }

    /// A step that has changed it in place, which a trace shows and its history does not.
    pub fn unrecorded_step(&self, op: &'static Op, site: Node, inputs: &[&Self]) -> Step {
        self.step_by(op, site, inputs, Lineage::beginning(self.id))
    }

    #[inline]
    fn step_by(&self, op: &'static Op, site: Node, inputs: &[&Self], lineage: Lineage) -> Step {
        Step {
            id: self.id,
            op,
            site,
            layer: running_layer(),
            dtype: self.dtype,
            axes: self.axes.clone(),
            inputs: ids_of(inputs),
            whole: OnceCell::new(),
            lineage,
            cut: Cell::new(None),
            kept_at: Cell::new(0),
        }
    }
}
