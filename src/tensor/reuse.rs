//! Computing a result in the memory of an operand that is no longer needed.

use super::{Contents, Form, Tensor};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::kernels::View;
use crate::shape::{Axes, Axis};
use smallvec::SmallVec;
use std::rc::Rc;

/// Below this, new memory is as quick. It is more than `check` ever has data for.
const LEAST_BYTES: usize = 1 << 16;

impl Tensor {
    /// Whether it is large, and is all of its memory in order.
    #[inline]
    fn is_reusable(&self) -> bool {
        let Contents::Data(buffer) = &*self.storage.read() else { return false };
        let bytes = buffer.bytes().len();
        let is_whole = |layout: &super::Layout| layout.is_contiguous() && layout.len() * self.dtype.size() == bytes;
        bytes >= LEAST_BYTES && self.form == Form::Array && self.layout.as_ref().is_some_and(is_whole)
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
        self.storage.write().change(|bytes| kernel(&views, bytes));
        Ok(self.view(axes, |layout| Some(layout.clone()))?.with_dialect(Dialect::of(inputs)))
    }
}
