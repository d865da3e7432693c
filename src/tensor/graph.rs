//! The graph that the backward pass follows. A vertex is one operation, with what its gradient needs.

use super::ledger::Hold;
use super::{Placement, Tensor};
use crate::dialect::Dialect;
use crate::error::{Error, Result};
use crate::journal::{Merge, Shared, State, fresh_id};
use crate::kernels::{DType, Layout};
use crate::shape::{Axes, here};
use crate::syntax::ast::Node;
use smallvec::SmallVec;
use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

/// One for each input or result of an operation, where there is any.
pub type Tensors = SmallVec<[Option<Tensor>; 3]>;
pub type Formula = Box<dyn Fn(&Back) -> Result<Tensors>>;

pub struct Vertex {
    /// Above those of its inputs, so the backward pass goes by it.
    pub id: u64,
    pub site: Option<Node>,
    pub inputs: Vec<Input>,
    pub rule: Rule,
    pub passing: Passing,
    pub results: usize,
    /// Unset where unknown code or an unknown condition decides whether it is part of the graph.
    pub is_sure: bool,
    /// Not under the journal, so that a backward pass on a path that may not be taken can free it for a count of memory.
    pub saved: RefCell<Vec<Option<Saved>>>,
    /// Whether PyTorch would have saved anything.
    pub(super) has_saved: bool,
    fate: OnceCell<Rc<Shared<Fate>>>,
}

/// One result of a vertex.
#[derive(Clone)]
pub struct Edge {
    pub vertex: Rc<Vertex>,
    pub result: usize,
}

/// Where a gradient goes, and the type that it must have.
#[derive(Clone)]
pub struct Input {
    pub edge: Option<Edge>,
    pub dtype: DType,
    pub axes: Axes,
    pub dialect: Dialect,
    pub placement: Placement,
}

pub enum Rule {
    Leaf,
    /// Each input gets the result's gradient.
    Same,
    /// It stands for any of its inputs, or for a history that is not known. Their types are not kept.
    Either,
    /// The result has the places `view` in memory in which the input has the places `source`, or lies in row-major order.
    View {
        view: Option<Layout>,
        source: Option<Layout>,
    },
    /// It gives the gradients of the inputs. Without data it is not run, as their types are known.
    Formula(Formula),
    /// As `Formula`, and run without data too, since it is the program's own.
    Program(Formula),
    /// It makes the results again from what was saved, step by step, and the gradient goes through those steps. A
    /// `quick` formula takes its place where the gradient needs no graph of its own.
    Again {
        steps: Formula,
        quick: Option<Formula>,
        is_program: bool,
    },
    /// tsr has no gradient for it.
    Missing,
}

/// Whether PyTorch gives an input a view of the result's gradient, which takes no memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    Never,
    UnlessStretched,
    Always,
}

pub struct Saved {
    /// Without a history, which would make a cycle.
    pub tensor: Tensor,
    pub origin: Origin,
    /// How often its memory had been written to.
    pub writes: u32,
    pub hold: Option<Hold>,
}

pub enum Origin {
    Before(Option<Edge>),
    /// It is this result of the vertex that saves it.
    Result(usize),
}

/// A slot that wants the gradient of this result.
type Watcher = (usize, Rc<Shared<Slot>>);

/// What the program has done to a vertex since it was made.
#[derive(Clone, Default)]
struct Fate {
    freed_by: Option<(Option<Node>, u64)>,
    watchers: SmallVec<[Watcher; 1]>,
}

impl Fate {
    fn add(&mut self, watcher: Watcher) {
        if !self.watchers.iter().any(|(_, own)| Rc::ptr_eq(own, &watcher.1)) {
            self.watchers.push(watcher);
        }
    }
}

impl State for Fate {
    fn merged(&self, other: &Self, _: &Merge) -> Self {
        let mut both = Self { freed_by: self.freed_by.and(other.freed_by), ..self.clone() };
        other.watchers.iter().for_each(|watcher| both.add(watcher.clone()));
        both
    }
}

/// Where a tensor's `.grad` is kept.
#[derive(Clone, Default)]
pub struct Slot {
    pub gradient: Option<Tensor>,
    pub is_kept: bool,
    /// The program's own, which only the interpreter can call.
    pub hooks: Option<Rc<dyn Any>>,
    /// How many backward passes tsr had been unable to follow when this was last set.
    pub set_at: usize,
}

impl State for Slot {
    fn merged(&self, other: &Self, _: &Merge) -> Self {
        let gradient = self.gradient.clone().or(other.gradient.clone());
        let (is_kept, hooks) = (self.is_kept || other.is_kept, self.hooks.clone());
        Self { gradient, is_kept, hooks, set_at: self.set_at.min(other.set_at) }
    }
}

/// What a formula works with.
pub struct Back<'a> {
    /// Of each result. At least one is there.
    pub gradients: &'a [Option<Tensor>],
    pub saved: &'a [Option<Tensor>],
    pub inputs: &'a [Input],
    /// Which inputs need a gradient.
    pub needs: &'a [bool],
    /// The interpreter, for a formula that runs the program's code.
    pub host: &'a dyn Any,
}

impl Back<'_> {
    /// Of the first result.
    pub fn gradient(&self) -> Result<&Tensor> {
        self.gradients[0].as_ref().ok_or_else(Error::unknowable)
    }

    pub fn saved(&self, at: usize) -> Result<&Tensor> {
        self.optional(at).ok_or_else(Error::unknowable)
    }

    pub fn optional(&self, at: usize) -> Option<&Tensor> {
        self.saved.get(at)?.as_ref()
    }

    pub fn axes(&self, input: usize) -> &Axes {
        &self.inputs[input].axes
    }

    /// The gradient of each input that needs one.
    pub fn each(&self, gradient_of: impl Fn(usize) -> Result<Tensor>) -> Result<Tensors> {
        self.needs.iter().enumerate().map(|(at, needs)| needs.then(|| gradient_of(at)).transpose()).collect()
    }
}

impl Input {
    pub fn of(x: Option<&Tensor>) -> Self {
        let Some(x) = x else {
            let (dialect, placement) = Default::default();
            return Self { edge: None, dtype: DType::Bool, axes: Axes::new(), dialect, placement };
        };
        Self { edge: x.edge(), dtype: x.dtype, axes: x.axes.clone(), dialect: x.dialect, placement: x.placement.get() }
    }

    /// A gradient for it, without data.
    pub fn blank(&self) -> Result<Tensor> {
        Ok(self.adopted(Tensor::without_data(self.dtype, self.axes.clone())?))
    }

    /// A gradient in its dialect, and on its device.
    pub fn adopted(&self, gradient: Tensor) -> Tensor {
        let gradient = if gradient.dialect == self.dialect { gradient } else { gradient.with_dialect(self.dialect) };
        gradient.placement.set(self.placement);
        gradient
    }
}

impl Vertex {
    pub fn new(inputs: Vec<Input>, rule: Rule) -> Self {
        let is_sure = inputs.iter().any(|input| input.edge.as_ref().is_some_and(|edge| edge.vertex.is_sure));
        Self {
            id: fresh_id(),
            site: here(),
            is_sure: is_sure || matches!(rule, Rule::Leaf),
            passing: if matches!(rule, Rule::Same | Rule::View { .. }) {
                Passing::UnlessStretched
            } else {
                Passing::Never
            },
            inputs,
            rule,
            results: 1,
            saved: RefCell::default(),
            has_saved: false,
            fate: OnceCell::new(),
        }
    }

    pub fn edge(self) -> Edge {
        Edge { vertex: Rc::new(self), result: 0 }
    }

    pub fn is_leaf(&self) -> bool {
        matches!(self.rule, Rule::Leaf)
    }

    pub fn edges(&self) -> impl Iterator<Item = &Edge> {
        self.inputs.iter().filter_map(|input| input.edge.as_ref())
    }

    /// The place of the backward pass that has freed it, and an id from that time.
    pub fn freed_by(&self) -> Option<(Option<Node>, u64)> {
        self.fate.get()?.read().freed_by
    }

    fn fate(&self) -> &Rc<Shared<Fate>> {
        self.fate.get_or_init(|| Shared::dating_from(self.id, Fate::default()))
    }

    pub fn watchers(&self) -> SmallVec<[Watcher; 1]> {
        self.fate.get().map(|fate| fate.read().watchers.clone()).unwrap_or_default()
    }

    pub fn add_watcher(&self, watcher: Watcher) {
        self.fate().write().add(watcher);
    }

    pub fn free(&self, by: (Option<Node>, u64)) {
        if !self.has_saved {
            return;
        }
        self.fate().write().freed_by = Some(by);
        // The journal may take this pass back, and a later one then needs the values, or at least the types.
        if crate::journal::depth() == 0 {
            self.saved.take();
        } else if super::ledger::is_counting_memory() {
            for saved in self.saved.borrow_mut().iter_mut().flatten() {
                let blank = Input::of(Some(&saved.tensor)).blank().unwrap_or(saved.tensor.clone());
                (saved.tensor, saved.hold) = (blank, None);
            }
        }
    }

    /// What it has saved, with its history if that is wanted.
    pub fn unpacked(self: &Rc<Self>, with_history: bool) -> Tensors {
        let unpack = |saved: &Saved| match &saved.origin {
            Origin::Before(Some(edge)) if with_history => saved.tensor.twin_at(edge.clone()),
            Origin::Result(result) if with_history => {
                saved.tensor.twin_at(Edge { vertex: self.clone(), result: *result })
            }
            _ => saved.tensor.clone(),
        };
        self.saved.borrow().iter().map(|saved| saved.as_ref().map(unpack)).collect()
    }
}

/// A graph may be far longer than the stack is deep.
impl Drop for Vertex {
    fn drop(&mut self) {
        crate::stack::roomy(|| {
            self.inputs.clear();
            self.saved.get_mut().clear();
        });
    }
}

impl Saved {
    pub fn is_result(&self) -> bool {
        matches!(self.origin, Origin::Result(_))
    }
}

impl Edge {
    pub fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.vertex, &other.vertex) && self.result == other.result
    }
}
