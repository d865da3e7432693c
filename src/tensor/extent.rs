//! What is known of the values of an integer tensor that has no data, such as `arange(seq) + past`.
//!
//! Both ends are values that it really has, so what they require of a table is no more than the program needs.

use super::{Contents, Tensor};
use crate::error::Result;
use crate::kernels::DType;
use crate::shape::Dim;
use std::rc::Rc;

#[derive(Clone)]
pub enum Extent {
    /// Its first element, and how much each step along each axis adds.
    Ramp { first: Dim, steps: Vec<Dim> },
    /// Its least and its greatest element.
    Between([Dim; 2]),
}

impl Tensor {
    /// It holds only until something is written to the memory.
    #[inline]
    pub fn extent(&self) -> Option<&Extent> {
        self.extent.as_deref().filter(|_| matches!(self.storage.read().contents, Contents::Unwritten))
    }

    /// For a new tensor or view. Narrow integers may have wrapped around, so they get none.
    pub fn with_extent(mut self, extent: Option<Extent>) -> Self {
        let (Some(extent), DType::I32 | DType::I64) = (extent, self.dtype) else { return self };
        let is_new = matches!(self.storage.read().contents, Contents::Missing) && Rc::strong_count(&self.storage) == 1;
        let parts = Rc::make_mut(&mut self.0);
        if is_new {
            parts.storage = super::Storage::shared(Contents::Unwritten);
        }
        parts.extent = Some(Rc::new(extent));
        self
    }

    pub fn without_extent(mut self) -> Self {
        Rc::make_mut(&mut self.0).extent = None;
        self
    }

    /// For a view of `source` that starts at these positions, and whose axes each walk one of its axes by some step.
    pub fn walking(self, source: &Self, starts: &[(usize, Dim)], walks: &[Option<(usize, Dim)>]) -> Self {
        let Some(Extent::Ramp { first, steps }) = source.extent() else { return self };
        let along = |(axis, count): &(usize, Dim)| &steps[*axis] * count;
        let first = first + starts.iter().map(along).sum::<Dim>();
        let steps = walks.iter().map(|walk| walk.as_ref().map_or(Dim::ZERO, along)).collect();
        self.with_extent(Some(Extent::Ramp { first, steps }))
    }

    /// For one that has every element of `source`, in any order and any number of times.
    #[inline]
    pub fn with_values_of(self, source: &Self) -> Self {
        if source.extent().is_none() {
            return self;
        }
        self.with_extent(source.ends_without_data().map(Extent::Between))
    }

    pub fn ends_without_data(&self) -> Option<[Dim; 2]> {
        match self.extent()? {
            Extent::Between(ends) => Some(ends.clone()),
            Extent::Ramp { first, steps } => {
                let mut ends = [first.clone(), first.clone()];
                for (axis, step) in self.axes.iter().zip(steps) {
                    let end = &mut ends[usize::from(step.at_least(0).decide()?)];
                    *end = &*end + step * (&axis.size - 1);
                }
                Some(ends)
            }
        }
    }

    /// The least and the greatest of its integers, if it has any and they are known.
    pub fn ends(&self) -> Result<Option<[Dim; 2]>> {
        if self.count().is(0) {
            return Ok(None);
        }
        if let Some(dims) = self.holds_dims().then(|| self.dims()).flatten() {
            let end = |pick: fn(&Dim, &Dim) -> Dim| dims.iter().cloned().reduce(|a, b| pick(&a, &b));
            return Ok(end(Dim::least).zip(end(Dim::greatest)).map(Into::into));
        }
        let ends = self.with_elements::<i64, _>(|all| {
            all.iter().fold([i64::MAX, i64::MIN], |[low, high], &value| [low.min(value), high.max(value)])
        });
        match ends {
            Err(error) if error.is_unknowable() => Ok(self.ends_without_data()),
            ends => Ok(Some(ends?.map(Dim::Int))),
        }
    }
}
