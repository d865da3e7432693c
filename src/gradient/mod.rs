//! The backward pass. With data it gives values. Without, it gives types, PyTorch's refusals, and the memory taken.
//!
//! Vertices run from the latest to the earliest, so each has all of its gradient when its turn comes. What is computed
//! again for a gradient is later than all the rest, and so simply comes next.

mod faults;
mod nan;

pub use faults::{not_in_graph, require_shape_of, shapes_differ, without_history};
pub use nan::NanWatch;

use crate::error::Result;
use crate::journal::{Shared, fresh_id};
use crate::ops::adjoint::{add_at_places, from_view, summed_to};
use crate::ops::broadcast::store_result;
use crate::shape::{Dim, element_count, here, set_here};
use crate::syntax::ast::Node;
use crate::tensor::{
    Back, Edge, GradientMode, Input, Ledger, Passing, Rule, Settings, Slot, Tensor, Tensors, Use, Vertex,
    is_counting_memory,
};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::{any::Any, collections::BTreeMap, rc::Rc};

/// What a program asks of a backward pass.
pub struct Request<'a> {
    /// Each with its gradient.
    pub roots: Vec<(Edge, Tensor)>,
    /// Those whose gradients are to be given back. Without any, each leaf's is added to its `.grad`.
    pub wanted: Vec<Edge>,
    pub keeps_graph: bool,
    /// Whether the gradients get a history of their own.
    pub makes_graph: bool,
    /// The interpreter, for the program's own formulas.
    pub host: &'a dyn Any,
    /// Calls a slot's hooks, and gives the gradient that is to go on.
    pub call_hooks: &'a dyn Fn(&dyn Any, &Tensor) -> Result<Tensor>,
    pub nan: Option<&'a NanWatch>,
}

pub struct Outcome {
    /// One for each that was wanted.
    pub gradients: Vec<Option<Tensor>>,
    /// Whether it has met a part of the graph that is not known.
    pub has_doubts: bool,
}

struct Waiting {
    vertex: Rc<Vertex>,
    gradients: Tensors,
    /// Whether PyTorch would surely get here.
    is_sure: bool,
}

struct Pass<'a> {
    request: Request<'a>,
    site: Option<Node>,
    began: u64,
    waiting: BTreeMap<u64, Waiting>,
    /// The positions in `wanted` of each vertex's results.
    wanted: BTreeMap<u64, Vec<usize>>,
    /// Whether each vertex leads to one that is wanted.
    leads: FxHashMap<u64, bool>,
    outcome: Outcome,
}

pub fn backward(mut request: Request) -> Result<Outcome> {
    let (roots, mode) = (std::mem::take(&mut request.roots), request.makes_graph);
    let outcome = Outcome { gradients: vec![None; request.wanted.len()], has_doubts: false };
    let mut wanted = BTreeMap::<_, Vec<_>>::new();
    for (at, edge) in request.wanted.iter().enumerate() {
        wanted.entry(edge.vertex.id).or_default().push(at);
    }
    let mut pass = Pass {
        request,
        wanted,
        site: here(),
        began: fresh_id(),
        waiting: BTreeMap::new(),
        leads: FxHashMap::default(),
        outcome,
    };
    let starts = Vec::from_iter(roots.iter().map(|root| root.0.clone()));
    Settings::with_gradients(if mode { GradientMode::On } else { GradientMode::Off }, || {
        roots.into_iter().try_for_each(|(edge, gradient)| pass.send(&edge, gradient, true))?;
        while let Some((_, waiting)) = pass.waiting.pop_last() {
            crate::limits::check_interrupt()?;
            pass.visit(waiting, &starts)?;
        }
        Ok(pass.outcome)
    })
}

/// Adds a gradient to a `.grad`.
pub fn store(slot: &Rc<Shared<Slot>>, gradient: Tensor) -> Result<()> {
    let is_alike = |old: &Tensor| old.dtype == gradient.dtype && old.rank() == gradient.rank();
    let old = slot.read().gradient.as_ref().and_then(Tensor::current).filter(is_alike);
    let total = match old {
        Some(old) if gradient.is_tracked() => placed_as(old.add(&gradient)?, &gradient),
        Some(old) if !gradient.has_data() => {
            old.forget_data();
            return Ok(());
        }
        Some(old) => {
            old.offer(true);
            let total = old.add(&gradient);
            old.offer(false);
            return store_result(&old, &total?);
        }
        None if gradient.owns_memory() => gradient,
        None => placed_as(gradient.copied(gradient.dtype)?, &gradient),
    };
    total.enter_as(Use::Gradient);
    slot.write().gradient = Some(total);
    Ok(())
}

fn placed_as(made: Tensor, model: &Tensor) -> Tensor {
    made.place_as(model);
    made
}

/// The sum of two gradients, in the memory of one if nothing else has that.
fn sum_of(old: Tensor, new: Tensor) -> Result<Tensor> {
    let (into, other) = if old.owns_memory() { (old, new) } else { (new, old) };
    if !into.has_data() && into.owns_memory() && !other.is_tracked() {
        return Ok(into);
    }
    // Without data, unknown sizes on the two need not be shown to agree.
    let has_data = into.has_data() && other.has_data();
    let is_blank = !(has_data || into.is_tracked() || other.is_tracked());
    let total = if is_blank { Input::of(Some(&into)).blank()? } else { placed_as(into.spent().add(&other)?, &other) };
    total.enter();
    Ledger::tick();
    Ok(total)
}

impl Pass<'_> {
    fn is_needed(&mut self, edge: &Edge) -> bool {
        let Some(&earliest) = self.wanted.keys().next() else { return true };
        let (mut left, mut found) = (vec![edge.vertex.clone()], Vec::new());
        while let Some(vertex) = left.pop() {
            if vertex.id >= earliest && !self.leads.contains_key(&vertex.id) {
                self.leads.insert(vertex.id, false);
                left.extend(vertex.edges().map(|edge| edge.vertex.clone()));
                found.push(vertex);
            }
        }
        found.sort_by_key(|vertex| vertex.id);
        for vertex in found {
            let leads = self.wanted.contains_key(&vertex.id)
                || vertex.edges().any(|edge| self.leads.get(&edge.vertex.id) == Some(&true));
            self.leads.insert(vertex.id, leads);
        }
        self.outcome.has_doubts |= !edge.vertex.is_sure;
        self.leads.get(&edge.vertex.id) == Some(&true)
    }

    fn send(&mut self, edge: &Edge, gradient: Tensor, is_sure: bool) -> Result<()> {
        let gradient = if self.request.makes_graph { gradient } else { gradient.without_history() };
        let vertex = &edge.vertex;
        // A leaf need not wait for all of its gradient, which so does not take memory twice.
        if vertex.is_leaf() && self.wanted.is_empty() && self.request.nan.is_none() {
            let only = vertex.watchers().pop().map(|watcher| watcher.1);
            if let Some(slot) = only.filter(|slot| slot.read().hooks.is_none() && slot.read().is_kept) {
                return store(&slot, gradient);
            }
        }
        let new = || Waiting { vertex: vertex.clone(), gradients: smallvec![None; vertex.results], is_sure };
        let waiting = self.waiting.entry(vertex.id).or_insert_with(new);
        waiting.is_sure |= is_sure;
        let place = &mut waiting.gradients[edge.result];
        *place = Some(match (place.take(), self.request.nan) {
            (None, _) => gradient,
            (Some(old), None) => sum_of(old, gradient)?,
            (Some(old), Some(watch)) => {
                let total = sum_of(old.clone(), gradient.clone())?;
                watch.review_gradient(vertex.site, &[Some(old), Some(gradient)], &[], &total)?;
                total
            }
        });
        Ok(())
    }

    fn visit(&mut self, Waiting { vertex, mut gradients, is_sure }: Waiting, starts: &[Edge]) -> Result<()> {
        self.hand_over(&vertex, &mut gradients)?;
        let is_sure = is_sure && vertex.is_sure;
        self.outcome.has_doubts |= !is_sure;
        let needs: SmallVec<[bool; 4]> =
            vertex.inputs.iter().map(|input| input.edge.as_ref().is_some_and(|edge| self.is_needed(edge))).collect();
        if !needs.contains(&true) {
            return Ok(());
        }
        if is_sure {
            faults::require_intact(&vertex, self.site, starts)?;
        }
        let sent = match self.run(&vertex, &gradients, &needs) {
            // Some leaves may have their gradients by now, so with values the rest cannot just be unknown.
            Err(error) if error.is_unknowable() && gradients.iter().flatten().all(Tensor::has_data) => {
                return Err(faults::without_gradient(&vertex));
            }
            sent => sent?,
        };
        if is_counting_memory() {
            sent.iter().for_each(|(_, gradient)| gradient.enter());
            let saved = vertex.saved.borrow();
            saved.iter().flatten().flat_map(|saved| &saved.hold).for_each(|hold| hold.0.was_used.set(true));
            Ledger::tick();
        }
        drop(gradients);
        if !self.request.keeps_graph {
            vertex.free((self.site, self.began));
        }
        sent.into_iter().try_for_each(|(edge, gradient)| self.send(&edge, gradient, is_sure))
    }

    /// Gives the whole gradients of a vertex's results to hooks, to `.grad`, and to the program that wants them.
    fn hand_over(&mut self, vertex: &Vertex, gradients: &mut Tensors) -> Result<()> {
        for (result, slot) in vertex.watchers() {
            let Some(gradient) = &mut gradients[result] else { continue };
            let Slot { hooks, is_kept, .. } = slot.read().clone();
            if let Some(hooks) = hooks {
                let changed = (self.request.call_hooks)(&*hooks, gradient)?;
                self.return_here();
                require_shape_of(gradient, &changed).map_err(|error| error.within("in a hook"))?;
                *gradient = changed;
            }
            if is_kept && self.request.wanted.is_empty() {
                store(&slot, gradient.clone())?;
            }
        }
        for &at in self.wanted.get(&vertex.id).into_iter().flatten() {
            self.outcome.gradients[at].clone_from(&gradients[self.request.wanted[at].result]);
        }
        Ok(())
    }

    fn return_here(&self) {
        if let Some(site) = self.site {
            set_here(site);
        }
    }

    /// The gradients that a vertex gives, and where each goes.
    fn run(&mut self, vertex: &Rc<Vertex>, gradients: &Tensors, needs: &[bool]) -> Result<Vec<(Edge, Tensor)>> {
        let Some(first) = gradients.iter().flatten().next() else { return Ok(Vec::new()) };
        let has_data = gradients.iter().flatten().all(Tensor::has_data);
        if self.adds_to_whole(vertex, first) {
            return Ok(Vec::new());
        }
        let (host, makes_graph, inputs) = (self.request.host, self.request.makes_graph, &vertex.inputs[..]);
        let is_again = match &vertex.rule {
            Rule::Again { quick, is_program, .. } => *is_program || (has_data && (makes_graph || quick.is_none())),
            _ => false,
        };
        let saved = vertex.unpacked(makes_graph || is_again || matches!(vertex.rule, Rule::Program(_)));
        let back = Back { gradients, saved: &saved, inputs, needs, host };
        let given = match &vertex.rule {
            Rule::Again { steps, .. } if is_again => return self.through_steps(vertex, &back, steps),
            Rule::Either => return Ok(vertex.edges().map(|edge| (edge.clone(), first.clone())).collect()),
            Rule::Program(formula) => formula(&back).inspect(|_| self.return_here())?,
            _ if !has_data => back.each(|input| without_values(vertex, &back, first, input))?,
            Rule::Formula(formula) | Rule::Again { quick: Some(formula), .. } => formula(&back)?,
            Rule::Same | Rule::Leaf => back.each(|_| Ok(first.clone()))?,
            Rule::View { view: Some(view), source } => {
                back.each(|_| from_view(first, view, source.as_ref(), inputs[0].axes.clone()))?
            }
            Rule::View { view: None, .. } => back.each(|_| inputs[0].blank())?,
            Rule::Missing | Rule::Again { .. } => return Err(faults::without_gradient(vertex)),
        };
        let mut sent = Vec::new();
        for ((input, gradient), _) in inputs.iter().zip(given).zip(needs).filter(|(_, needs)| **needs) {
            let (Some(edge), Some(gradient)) = (&input.edge, gradient) else { continue };
            if matches!(vertex.rule, Rule::Program(_)) {
                faults::require_fitting(&gradient, input, vertex)?;
            }
            let gradient = input.adopted(summed_to(gradient, &input.axes)?.cast(input.dtype)?);
            if let Some(watch) = self.request.nan {
                watch.review_gradient(vertex.site, gradients, &saved, &gradient)?;
            }
            sent.push((edge.clone(), gradient));
        }
        Ok(sent)
    }

    /// Adds a slice's gradient to that of the whole, if there is one to write to. Else each slice would make a whole one.
    fn adds_to_whole(&mut self, vertex: &Vertex, gradient: &Tensor) -> bool {
        let (Rule::View { view, source: None }, false) = (&vertex.rule, self.request.makes_graph) else { return false };
        let waiting = |edge: &Edge| self.waiting.get(&edge.vertex.id)?.gradients[edge.result].as_ref();
        let Some(whole) = vertex.edges().find_map(waiting).filter(|whole| whole.owns_memory()) else { return false };
        match view {
            _ if !whole.has_data() => true,
            Some(places) => gradient.has_data() && add_at_places(whole, places, gradient),
            None => false,
        }
    }

    fn through_steps(
        &mut self,
        vertex: &Vertex,
        back: &Back,
        steps: &dyn Fn(&Back) -> Result<Tensors>,
    ) -> Result<Vec<(Edge, Tensor)>> {
        if let Some(site) = vertex.site {
            set_here(site);
        }
        let results = Settings::with_gradients(GradientMode::On, || steps(back));
        self.return_here();
        let pairs = results?.into_iter().zip(back.gradients);
        Ok(pairs.filter_map(|(result, gradient)| Some((result?.edge()?, gradient.clone()?))).collect())
    }
}

/// An input's gradient as a type. It takes new memory where PyTorch's does.
fn without_values(vertex: &Vertex, back: &Back, gradient: &Tensor, at: usize) -> Result<Tensor> {
    let input = &vertex.inputs[at];
    let may_pass = is_counting_memory() && vertex.passing != Passing::Never && input.dtype == gradient.dtype;
    let is_whole = may_pass && element_count(&input.axes) == gradient.count();
    let blank = match vertex.passing {
        _ if !may_pass || (!is_whole && vertex.passing == Passing::UnlessStretched) => input.blank()?,
        _ if is_whole && !gradient.has_own_strides() => gradient.view(input.axes.clone(), |_| None)?,
        _ => gradient.view(input.axes.clone(), |_| None)?.strided(gradient, |_| vec![Dim::ZERO; input.axes.len()]),
    };
    let sources = Vec::from_iter(back.saved.iter().flatten().chain([gradient]));
    Ok(blank.without_gradient(&sources))
}
