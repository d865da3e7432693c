//! A tensor's place in the graph: leaves, views, and writes in place.
//!
//! A write to a view becomes part of the history of the tensor that it is a view of, its base. Other views of that base
//! take up the new history when they are next used.

use super::graph::{Edge, Input, Origin, Rule, Saved, Slot, Vertex};
use super::recording::{Derivative, GradientMode, Recording, come_alive, is_live, is_recording};
use super::storage::{Storage, Writes};
use super::{Parts, Settings, Tensor};
use crate::dialect::Dialect;
use crate::error::{Result, error};
use crate::journal::{Shared, fresh_id};
use crate::kernels::Layout;
use crate::native::Native;
use crate::shape::{Axis, here, running_layer};
use std::cell::OnceCell;
use std::rc::Rc;

/// What all names of a tensor share of its gradient.
#[derive(Clone, Default)]
pub struct Variable {
    edge: Option<Edge>,
    slot: Option<Rc<Shared<Slot>>>,
}

impl Variable {
    pub fn merged(&self, other: &Self) -> Self {
        Self { edge: either(&self.edge, &other.edge), slot: self.slot.clone().or(other.slot.clone()) }
    }
}

/// One that stands for both. Only `check` has these, and it needs no types for them: each side passes its gradient on.
fn either(one: &Option<Edge>, other: &Option<Edge>) -> Option<Edge> {
    match (one, other) {
        (None, None) => None,
        (Some(a), Some(b)) if a.is(b) => one.clone(),
        _ => Some(unsure([one, other].into_iter().flatten().cloned())),
    }
}

fn unsure(edges: impl Iterator<Item = Edge>) -> Edge {
    come_alive();
    let mut vertex =
        Vertex::new(edges.map(|edge| Input { edge: Some(edge), ..Input::of(None) }).collect(), Rule::Either);
    vertex.is_sure = false;
    vertex.edge()
}

impl Tensor {
    /// Whether it needs a gradient, or may.
    #[inline]
    pub fn is_tracked(&self) -> bool {
        let has_edge = self.identity.get().is_some_and(|identity| identity.read().variable.edge.is_some());
        has_edge || (self.base.is_some() && self.edge().is_some())
    }

    /// Itself, if `other` needs a gradient. For what only the gradient of `other` needs saved.
    pub fn needed_by(&self, other: &Self) -> Option<&Self> {
        other.is_tracked().then_some(self)
    }

    /// `None` if that is not known.
    pub fn requires_gradient(&self) -> Option<bool> {
        self.edge().map_or(Some(false), |edge| edge.vertex.is_sure.then_some(true))
    }

    pub fn is_leaf(&self) -> bool {
        self.own_edge().is_some_and(|edge| edge.vertex.is_leaf())
    }

    fn own_edge(&self) -> Option<Edge> {
        self.identity.get()?.read().variable.edge.clone()
    }

    pub fn edge(&self) -> Option<Edge> {
        let own = self.own_edge();
        let Some((base, written)) = self.base.as_ref().and_then(|base| Some((base, base.own_edge()?.vertex))) else {
            return own;
        };
        let since = own.as_ref().map_or(self.id, |edge| edge.vertex.id);
        let base = base.current().filter(|base| base.storage_id() == self.storage_id());
        if written.id < since || written.is_leaf() || self.is_leaf() || base.is_none() || !self.dtype.is_inexact() {
            return own;
        }
        let rule = Rule::View { view: self.layout.clone(), source: base.as_ref().and_then(|base| base.layout.clone()) };
        let edge = Vertex::new(vec![Input::of(base.as_ref())], rule).edge();
        self.set_edge(Some(edge.clone()));
        Some(edge)
    }

    pub fn set_edge(&self, edge: Option<Edge>) {
        if edge.is_some() || self.identity.get().is_some() {
            let _old = std::mem::replace(&mut self.identity().write().variable.edge, edge);
        }
    }

    pub fn known_slot(&self) -> Option<Rc<Shared<Slot>>> {
        self.identity.get()?.read().variable.slot.clone()
    }

    pub fn slot(&self) -> Rc<Shared<Slot>> {
        self.known_slot().unwrap_or_else(|| self.new_slot())
    }

    fn new_slot(&self) -> Rc<Shared<Slot>> {
        self.identity().write().variable.slot.insert(Shared::new(Slot::default())).clone()
    }

    /// Gives it the history of new values. Its hooks stay with the old ones, and `retain_grad` goes along.
    pub fn go_on_from(&self, edge: Option<Edge>) {
        self.set_edge(edge);
        let Some(old) = self.known_slot() else { return };
        let (new, is_kept) = (self.new_slot(), std::mem::take(&mut old.write().is_kept));
        *new.write() = Slot { is_kept, hooks: None, ..old.read().clone() };
        if is_kept {
            self.watch();
        }
    }

    /// Has backward passes hand its gradient to its slot.
    pub fn watch(&self) {
        if let Some(Edge { vertex, result }) = self.edge() {
            vertex.add_watcher((result, self.slot()));
        }
    }

    pub fn become_leaf(&self) {
        come_alive();
        self.set_edge(Some(Vertex::new(Vec::new(), Rule::Leaf).edge()));
        self.watch();
        self.slot().write().is_kept = true;
    }

    /// For a tensor that unknown code may have given a history, or taken it from.
    pub fn doubt_history(&self) {
        if self.dialect == Dialect::Torch && self.dtype.is_inexact() {
            self.set_edge(Some(unsure(self.edge().into_iter())));
        }
    }

    pub(super) fn merge_histories(&self, one: &Self, other: &Self) {
        self.set_edge(either(&one.edge(), &other.edge()));
    }

    /// Gives a new view of `source` its history. `arrange` says where it would lie if `source` were in row-major order.
    #[inline]
    pub(super) fn follow(&mut self, source: &Self, arrange: &dyn Fn(&Layout) -> Option<Layout>) {
        if !is_live() && source.dialect == Dialect::NumPy {
            return;
        }
        if !source.is_scalar() {
            let base = source.base.as_ref().filter(|_| !source.is_leaf()).unwrap_or(source);
            Rc::make_mut(&mut self.0).base = Some(base.clone());
        }
        if source.is_tracked() && is_recording() {
            let in_order = || Layout::contiguous(source.axes.iter().map(Axis::len));
            let view = self.layout.as_ref().and_then(|_| arrange(&in_order()));
            let rule = if source.dtype.is_complex() { Rule::Missing } else { Rule::View { view, source: None } };
            let mut vertex = Vertex::new(vec![Input::of(Some(source))], rule);
            vertex.is_sure &= Settings::current().gradients == GradientMode::On;
            self.set_edge(Some(vertex.edge()));
        }
    }

    /// For a result that is to get a vertex, but may be a view of what was made on the way, or an input itself.
    pub(super) fn take_own_history(&mut self) {
        if self.identity.get().is_some() || Rc::strong_count(&self.0) > 1 {
            *self = self.twin();
        } else if self.base.is_some() {
            Rc::make_mut(&mut self.0).base = None;
        }
    }

    /// The same view of the same memory, without a history or attributes.
    pub fn bare(&self) -> Self {
        Self(Rc::new(Parts { identity: OnceCell::new(), base: None, ..Parts::clone(self) }))
    }

    /// As `bare`, and another tensor to the program.
    pub fn twin(&self) -> Self {
        let mut twin = self.bare();
        let parts = Rc::make_mut(&mut twin.0);
        parts.id = fresh_id();
        parts.step = OnceCell::new();
        twin
    }

    pub(super) fn twin_at(&self, edge: Edge) -> Self {
        let twin = self.twin();
        twin.set_edge(Some(edge));
        twin
    }

    /// As `twin`, and writes through it go unnoticed, as with PyTorch's `.data`.
    pub fn unwatched(&self) -> Self {
        let mut twin = self.twin();
        Rc::make_mut(&mut twin.0).is_unwatched = true;
        twin
    }

    /// As `twin`, with the history that it has.
    pub fn as_own_base(&self) -> Self {
        let twin = self.twin();
        twin.set_edge(self.edge());
        twin
    }

    /// Itself, unless it is tied to a base or has a history.
    pub fn without_history(self) -> Self {
        if self.base.is_some() || self.identity.get().is_some() { self.bare() } else { self }
    }

    /// Its values as they are now. They are copied only if either is written to.
    pub fn snapshot(&self) -> Self {
        let mut snapshot = self.bare();
        Rc::make_mut(&mut snapshot.0).storage = Storage::shared(self.storage.read().contents.clone());
        snapshot
    }

    /// The same tensor to errors, without its data.
    pub fn type_only(&self) -> Self {
        let mut blank = self.bare();
        Rc::make_mut(&mut blank.0).layout = None;
        blank
    }

    pub fn writes(&self) -> Writes {
        if self.is_unwatched { Writes::default() } else { self.storage.read().writes.clone() }
    }

    /// Counts a write, so that a backward pass can tell that what it needs has changed.
    pub fn note_written(&self) {
        if self.dialect == Dialect::Torch && !self.is_unwatched && is_live() {
            let writes = &mut self.storage.write().writes;
            writes.add(here(), running_layer(), is_recording());
        }
    }

    /// For a result that is given data of another shape, to which its history does not fit.
    pub fn spoil_history(&self) {
        if self.is_tracked() && !self.is_leaf() {
            self.set_edge(Some(Vertex::new(vec![Input::of(Some(self))], Rule::Missing).edge()));
        }
    }

    /// For a write whose values are not known.
    pub fn forget_written(&self) {
        self.forget_data();
        let base = self.base.as_ref().unwrap_or(self);
        if is_recording() && !self.is_leaf() && !base.is_leaf() {
            base.doubt_history();
        }
    }

    /// Refuses a write that would leave a leaf without the values that its gradient is for.
    pub fn require_no_leaf(&self) -> Result<()> {
        let is_refused = is_live()
            && self.dialect == Dialect::Torch
            && (self.is_leaf() || (self.is_tracked() && self.base.as_ref().is_some_and(Self::is_leaf)))
            && Settings::current().gradients == GradientMode::On;
        if !is_refused {
            return Ok(());
        }
        let error = error!(Code::ValueGradient, "this writes to a leaf, which gradients are taken for");
        Err(error.help("write to it inside `with torch.no_grad():`").raising(Native::RuntimeError).blame(self))
    }

    /// Makes `source` the history of its elements. `derive` gets its places and its base's in their memory, unless it is
    /// that base. The inputs are the base as it was, unless that is not `kept`, and `source`.
    pub fn rebase(&self, source: &Self, kept: bool, derive: impl FnOnce(Option<[Option<Layout>; 2]>) -> Derivative) {
        if !is_live() || !self.dtype.is_inexact() {
            return;
        }
        let base = self.base.as_ref().and_then(Self::current).filter(|base| base.storage_id() == self.storage_id());
        let owner = base.as_ref().unwrap_or(self);
        // A plain tensor that `grad` watches is a copy of its own, and may be written to.
        if owner.is_leaf() && owner.dialect == Dialect::Torch {
            return;
        }
        let recording = Recording::of_optional(&[(kept || base.is_some()).then_some(owner), Some(source)]);
        if recording.is_on() {
            let places = base.as_ref().map(|base| [self.layout.clone(), base.layout.clone()]);
            owner.go_on_from(recording.finish(owner.twin(), |_| derive(places)).edge());
        }
    }

    /// For an operation in place, which has made `result` and is about to store it here. Where its vertices, those made
    /// after `began`, have saved this tensor they get the old values, and where they have saved `result` they get this.
    pub fn spare_saved(&self, result: &Self, began: u64) {
        let Some(top) = result.edge().filter(|_| is_recording()) else { return };
        let (began, mut left, mut seen) = (began.min(top.vertex.id - 1), vec![top.vertex], Vec::new());
        while let Some(vertex) = left.pop() {
            if vertex.id <= began || seen.contains(&vertex.id) {
                continue;
            }
            seen.push(vertex.id);
            left.extend(vertex.edges().map(|edge| edge.vertex.clone()));
            for saved in vertex.saved.borrow_mut().iter_mut().flatten().filter(|saved| saved.is_watched()) {
                let is_alike = result.dtype == self.dtype && result.rank() == self.rank() && !self.is_unwatched;
                let (kept, writes) = match saved.origin {
                    _ if saved.tensor.storage_id() == self.storage_id() => (saved.tensor.snapshot(), 0),
                    Origin::Result(_) if is_alike && saved.tensor.storage_id() == result.storage_id() => {
                        (self.bare(), self.writes().count + 1)
                    }
                    _ => continue,
                };
                let origin = std::mem::replace(&mut saved.origin, Origin::Before(None));
                *saved = Saved { hold: kept.hold(self.device(), false), tensor: kept, origin, writes };
            }
        }
    }
}
