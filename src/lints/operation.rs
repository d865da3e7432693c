//! What a lint is shown of an operation, and what is remembered of it for later ones.

use crate::op::{Class, Op};
use crate::ops::elementwise::{ASTYPE, MASKED_FILL};
use crate::ops::nn::activation::SIGMOID;
use crate::shape::Axis;
use crate::syntax::ast::Node;
use crate::tensor::{Lineage, Reduction, Squashing, Tensor};
use crate::value::{Arg, Value};
use smallvec::SmallVec;
use std::cell::OnceCell;
use std::rc::Rc;

/// An operation that has just succeeded.
pub struct Operation<'a> {
    pub op: &'static Op,
    pub site: Node,
    pub args: &'a [Arg],
    /// The tensors among its arguments.
    pub inputs: &'a [&'a Tensor],
    pub reading: &'a Reading,
    pub result: &'a Tensor,
    /// How many axes had been made when its statement began.
    pub statement_start: u32,
}

/// What a function has made of its arguments, whatever it calls them.
#[derive(Default)]
pub struct Reading {
    /// The tensor along some of whose axes it works, and those axes.
    pub along: OnceCell<(Tensor, SmallVec<[usize; 4]>)>,
    /// The sizes that it was given, as the program had them.
    pub sizes: OnceCell<Vec<Value>>,
}

impl<'a> Operation<'a> {
    /// Every two inputs, in both orders.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (&'a Tensor, &'a Tensor)> {
        let inputs = &self.inputs[..self.inputs.len().min(8)];
        inputs.iter().flat_map(move |a| inputs.iter().map(move |b| (*a, *b))).filter(|(a, b)| a.id != b.id)
    }

    /// Whether it is clear at a glance that its operands meet as they should. Any doubt about that needs different
    /// ranks, names or factors.
    #[inline]
    pub(super) fn meets_plainly(&self) -> bool {
        let is_bare = |axis: &Axis| axis.name.is_none() && axis.factors.is_none();
        match (self.op.class, self.inputs) {
            _ if self.op == &MASKED_FILL => false,
            (Class::Elementwise | Class::Product, [a, b]) => a.rank() == b.rank() && a.axes.iter().all(is_bare),
            (Class::Elementwise | Class::Product, inputs) => inputs.len() < 2,
            _ => false,
        }
    }

    /// The past of its only input, if it has just added or dropped axes of size 1 or regrouped them all.
    #[inline]
    pub(super) fn regrouped(&self) -> Option<&'a Lineage> {
        let (Class::Reshape | Class::Index, [source]) = (self.op.class, self.inputs) else { return None };
        let has_all = source.rank() != self.result.rank() && source.count() == self.result.count();
        if has_all { source.lineage() } else { None }
    }

    /// What later warnings need to know of the result's past.
    pub fn lineage(&self) -> Lineage {
        let mut lineage = Lineage::beginning(self.result.id);
        lineage.is_range = self.op.class == Class::Range || self.converts_own_range();
        if let Some(source) = self.regrouped() {
            lineage.elements = source.elements;
            lineage.is_range = source.is_range;
        }
        lineage.squashing = self.squashing();
        match self.op.class {
            Class::Elementwise if !lineage.is_range => {
                let peers = self.inputs.iter().filter(|input| input.rank() == self.result.rank());
                let mut peers = peers.filter_map(|peer| peer.lineage()).peekable();
                if let Some(first) = peers.peek() {
                    lineage.family = first.family;
                }
                lineage.reduction = peers.find_map(|peer| peer.reduction.clone());
            }
            Class::Reduction => lineage.reduction = self.moving_reduction().map(Rc::new),
            _ => {}
        }
        lineage
    }

    /// Itself if it is a softmax or a sigmoid, or else that of which it is a view.
    #[inline]
    fn squashing(&self) -> Option<Rc<Squashing>> {
        if self.op.class == Class::Normalisation || self.op == &SIGMOID {
            let axis = self.reading.along.get().and_then(|(x, axes)| Some(x.axes[*axes.first()?].clone()));
            return Some(Rc::new(Squashing { op: self.op, site: self.site, axis }));
        }
        let earlier = self.inputs.first()?.lineage()?.squashing.as_ref()?;
        let only_arranges = matches!(self.op.class, Class::Reshape | Class::Reorder | Class::Index);
        let only_copies = self.op.is_any_of(&[&crate::ops::elementwise::COPY, &ASTYPE]);
        (self.inputs.len() == 1 && (only_arranges || only_copies)).then(|| earlier.clone())
    }

    /// `torch.arange` converts NumPy's range before the program sees it.
    fn converts_own_range(&self) -> bool {
        let is_conversion = self.op == &ASTYPE || self.op.class == Class::Crossing;
        let Some(source) = self.inputs.first().and_then(|source| source.step()) else { return false };
        is_conversion && source.lineage.is_range && std::ptr::eq(source.site, self.site)
    }

    /// Itself, if it has dropped an axis after one that it kept.
    fn moving_reduction(&self) -> Option<Reduction> {
        let (source, dropped) = self.reading.along.get()?;
        // Several quantiles add an axis of their own.
        if dropped.len() + self.result.rank() != source.rank() {
            return None;
        }
        let last = *dropped.iter().max()?;
        let kept_before = (0..last).filter(|axis| !dropped.contains(axis));
        Some(Reduction {
            site: self.site,
            source_family: self.inputs.first()?.lineage()?.family,
            source_rank: source.rank(),
            moved: kept_before.zip(0..).last()?,
            restored_at: 0.into(),
        })
    }
}
