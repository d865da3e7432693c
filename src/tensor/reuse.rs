//! Computing a result in the memory of an operand that is no longer needed.

use super::{Contents, Form, Tensor};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::kernels::View;
use crate::shape::{Axes, Axis};
use smallvec::SmallVec;
use std::{cell::Cell, rc::Rc};

/// Below this, new memory is as quick. It is more than `check` ever has data for.
const LEAST_BYTES: usize = 1 << 16;

thread_local! {
    static IS_ALLOWED: Cell<bool> = const { Cell::new(true) };
}

/// Tells whether it was allowed.
pub fn allow_reuse(is_allowed: bool) -> bool {
    IS_ALLOWED.replace(is_allowed)
}

impl Tensor {
    /// Whether it has data of at least so many bytes, and is all of its memory in order.
    #[inline]
    fn fills_memory(&self, least: usize) -> bool {
        let Contents::Data(buffer) = &self.storage.read().contents else { return false };
        let bytes = buffer.bytes().len();
        let is_whole = |layout: &super::Layout| layout.is_contiguous() && layout.len() * self.dtype.size() == bytes;
        bytes >= least && self.form != Form::ReadOnly && self.layout.as_ref().is_some_and(is_whole)
    }

    #[inline]
    fn is_reusable(&self) -> bool {
        self.fills_memory(LEAST_BYTES) && IS_ALLOWED.get()
    }

    /// Whether it is all of its memory in order, and nothing else can see that.
    pub fn owns_memory(&self) -> bool {
        self.is_temporary() && !self.has_own_strides() && (!self.has_data() || self.fills_memory(0))
    }

    /// Whether nothing else can see its elements.
    #[inline]
    pub fn is_temporary(&self) -> bool {
        Rc::strong_count(&self.0) == 1 && self.identity.get().is_none() && Rc::strong_count(&self.storage) == 1
    }

    /// Lets an element-wise operation overwrite it, or takes that back.
    #[inline]
    pub fn offer(&self, on: bool) {
        self.is_offered.set(on && self.is_reusable());
    }

    /// An intermediate result, for the one operation that reads it.
    pub fn spent(self) -> Self {
        self.offer(self.is_temporary());
        self
    }

    /// Whether it can hold a result with these axes, of an operation on `inputs`.
    pub fn has_room(&self, axes: &[Axis], inputs: &[&Self]) -> bool {
        let is_apart =
            |other: &&&Self| other.storage_id() != self.storage_id() && other.realise().is_ok() && other.has_data();
        self.is_offered.get()
            && super::keeps_data(usize::MAX)
            && axes.iter().map(|axis| &axis.size).eq(self.axes.iter().map(|axis| &axis.size))
            && inputs.iter().filter(is_apart).count() + 1 == inputs.len()
    }

    /// As `compute_all`, in its own memory, which `has_room` has allowed. Its own view has no bytes.
    pub fn compute_over(&self, axes: Axes, inputs: &[&Self], kernel: impl FnOnce(&[View], &mut [u8])) -> Result<Self> {
        let is_other = |input: &Self| input.storage_id() != self.storage_id();
        let contents: SmallVec<[_; 3]> =
            inputs.iter().map(|input| is_other(input).then(|| input.storage.read())).collect();
        let own = View { bytes: &[], dtype: self.dtype, layout: self.layout.clone().unwrap_or_default() };
        let views: SmallVec<[View; 3]> = (inputs.iter().zip(&contents))
            .map(|(input, contents)| {
                contents.as_ref().and_then(|contents| input.viewed(contents)).unwrap_or(own.clone())
            })
            .collect();
        self.storage.write().contents.change(|bytes| kernel(&views, bytes));
        Ok(self.at_places(axes, self.layout.clone()).with_dialect(Dialect::of(inputs)))
    }
}
