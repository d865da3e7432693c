//! The order in which a tensor's axes lie in memory. An element-wise result keeps that of its operands.

use super::{Derivative, Recording, Tensor};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::kernels::{DType, Layout};
use crate::shape::{Dim, element_count};
use smallvec::SmallVec;
use std::rc::Rc;

/// Axes, from the outermost in memory to the innermost.
pub type Order = SmallVec<[usize; 4]>;

impl Tensor {
    /// The steps between neighbours on each axis. They are kept as sizes, so `view` can be refused without data.
    pub fn strides(&self) -> Vec<Dim> {
        match &self.strides {
            Some(strides) => strides.to_vec(),
            None => (0..self.rank()).map(|axis| element_count(&self.axes[axis + 1..])).collect(),
        }
    }

    /// Gives a new view its strides, from those of its `source`, if their dialect needs them.
    pub fn strided(mut self, source: &Self, strides: impl FnOnce(&[Dim]) -> Vec<Dim>) -> Self {
        if source.dialect.needs_strides() {
            Rc::make_mut(&mut self.0).strides = Some(strides(&source.strides()).into());
        } else if self.layout.is_none() {
            self.doubt_order();
        }
        self
    }

    pub fn has_own_strides(&self) -> bool {
        self.strides.is_some()
    }

    /// For one that lies in row-major order.
    pub fn without_strides(mut self) -> Self {
        Rc::make_mut(&mut self.0).strides = None;
        self
    }

    /// Whether it is known at a glance to lie in row-major order.
    #[inline]
    pub fn is_row_major(&self) -> bool {
        self.strides.is_none() && self.layout.as_ref().is_none_or(Layout::is_contiguous)
    }

    #[inline]
    pub fn is_surely_row_major(&self) -> bool {
        !self.order_is_guessed() && self.is_row_major()
    }

    #[inline]
    pub fn order_is_guessed(&self) -> bool {
        self.order_is_guessed.get()
    }

    pub fn doubt_order(&self) {
        self.order_is_guessed.set(true);
    }

    /// Itself if its elements lie in row-major order, as far as is known, and else a copy.
    pub fn contiguous(&self) -> Result<Self> {
        let is_contiguous = self.layout.as_ref().map_or(self.strides.is_none(), Layout::is_contiguous);
        if is_contiguous { Ok(self.clone()) } else { self.copied(self.dtype) }
    }

    /// As `copied`, with the axes in the same order in memory.
    pub fn copied_in_order(&self, dtype: DType) -> Result<Self> {
        match memory_order(&[self], self.rank()) {
            Some(order) if !self.holds_dims() => self.copied_as(dtype, &order),
            _ => self.copied(dtype),
        }
    }

    /// As `cast`, with the axes in the same order in memory.
    pub fn cast_in_order(&self, dtype: DType) -> Result<Self> {
        if self.dtype == dtype { Ok(self.clone()) } else { self.copied_in_order(dtype) }
    }

    /// A copy whose axes lie in memory in this order.
    pub fn copied_as(&self, dtype: DType, order: &[usize]) -> Result<Self> {
        let recording = Recording::of(&[self]);
        let copy = Self::compute_all(dtype, self.axes.clone(), &[self], |views, out| {
            views[0].with_layout(views[0].layout.picked(order.iter().copied())).copy_to(out, dtype)
        });
        Ok(recording.finish(copy?.filled_in(order).with_extent(self.extent().cloned()), |_| Derivative::same()))
    }

    /// A new tensor, whose kernel has gone through the axes in this order.
    pub fn filled_in(mut self, order: &[usize]) -> Self {
        let place = |axis: usize| order.iter().position(|own| *own == axis).unwrap_or(axis);
        let parts = Rc::make_mut(&mut self.0);
        if let Some(layout) = &mut parts.layout {
            *layout = layout.in_order(order);
        }
        if parts.dialect.needs_strides() {
            let stride = |axis| order[place(axis) + 1..].iter().map(|inner| parts.axes[*inner].size.clone()).product();
            parts.strides = Some((0..order.len()).map(stride).collect());
        }
        self
    }

    /// Whether, of two axes of a result of this `rank`, the first lies inside the second here. `None` if this tensor
    /// has no say, as it is stretched along one of them or that is not known.
    fn lies_inside(&self, axes: [usize; 2], rank: usize, dialect: Dialect) -> Option<bool> {
        let own = |axis: usize| (axis + self.rank()).checked_sub(rank);
        let [first, second] = [own(axes[0])?, own(axes[1])?];
        if !dialect.needs_strides() {
            let step = |axis: usize| match self.layout.as_ref()?.axes[axis] {
                (1, _) | (_, 0) => None,
                (_, stride) => Some(stride.unsigned_abs()),
            };
            return Some(step(first)? < step(second)?);
        }
        if self.axes[first].is_unit() || self.axes[second].is_unit() {
            return None;
        }
        let Some(strides) = &self.strides else { return Some(first > second) };
        match (&strides[first], &strides[second]) {
            (a, b) if a.is(0) || b.is(0) || a == b => None,
            (a, b) if a.at_most(b).is_certain() => Some(true),
            (a, b) if b.at_most(a).is_certain() => Some(false),
            _ => None,
        }
    }
}

/// The order for an element-wise result of this `rank`, unless that is row-major.
#[inline]
pub fn memory_order(inputs: &[&Tensor], rank: usize) -> Option<Order> {
    if rank < 2 || inputs.iter().all(|input| input.is_row_major()) { None } else { sorted_axes(inputs, rank) }
}

fn sorted_axes(inputs: &[&Tensor], rank: usize) -> Option<Order> {
    let dialect = Dialect::of(inputs);
    let belongs_inside = |axis: usize, other: usize| {
        let mut verdicts = inputs.iter().filter_map(|input| input.lies_inside([axis, other], rank, dialect));
        let first = verdicts.next()?;
        Some(first && (dialect.first_operand_orders() || verdicts.all(|verdict| verdict)))
    };
    // Each axis moves inwards until an operand objects, passing over those on which none has a say.
    let mut order: Order = (0..rank).collect();
    for at in (0..rank - 1).rev() {
        let mut place = at;
        for inner in at + 1..rank {
            match belongs_inside(order[at], order[inner]) {
                Some(true) => place = inner,
                Some(false) => break,
                None => {}
            }
        }
        order[at..=place].rotate_left(1);
    }
    (!order.is_sorted()).then_some(order)
}
