//! A tensor cannot keep an ndarray view, which borrows its memory. It keeps this instead, and kernels make views of it.
//!
//! `coalesced` is done here and not on a view, because every small operation needs it: `cargo bench -- ndarray` shows
//! the difference. `offset_at` is here because ndarray has no index into the flattened elements.

use ndarray::{ArrayView, ArrayViewMut, Dimension, Ix4, IxDyn, ShapeBuilder, StrideShape};
use smallvec::SmallVec;

/// Where the elements of a tensor lie in its buffer, counted in elements.
#[derive(Default, PartialEq, Debug)]
pub struct Layout {
    pub offset: isize,
    /// The length and the stride of each axis.
    pub axes: SmallVec<[(usize, isize); 4]>,
}

/// The derived one is several times slower.
impl Clone for Layout {
    #[inline]
    fn clone(&self) -> Self {
        Self::of(self.offset, self.axes.iter().copied())
    }
}

impl Layout {
    #[inline]
    pub fn contiguous(shape: impl IntoIterator<Item = usize>) -> Self {
        let (mut layout, mut step) = (Self::of(0, shape.into_iter().map(|length| (length, 0))), 1_isize);
        for (length, stride) in layout.axes.iter_mut().rev() {
            (*stride, step) = (step, step.wrapping_mul(*length as isize));
        }
        layout
    }

    #[inline(always)]
    fn of(offset: isize, axes: impl Iterator<Item = (usize, isize)>) -> Self {
        let (mut axes, mut first, mut count) = (axes.fuse(), [(0, 0); 4], 0);
        // Pushing would test for a spill at every axis.
        for (place, axis) in first.iter_mut().zip(&mut axes) {
            (*place, count) = (axis, count + 1);
        }
        let mut layout = Self { offset, axes: SmallVec::from_buf_and_len(first, count) };
        axes.for_each(|axis| layout.axes.push(axis));
        layout
    }

    pub fn shape(&self) -> impl Iterator<Item = usize> {
        self.axes.iter().map(|axis| axis.0)
    }

    pub fn len(&self) -> usize {
        self.shape().fold(1, usize::wrapping_mul)
    }

    /// The first place after all of its own.
    pub fn end(&self) -> usize {
        let spans = self.axes.iter().map(|(length, stride)| length.saturating_sub(1) as isize * stride.max(&0));
        (self.offset + spans.sum::<isize>() + 1) as usize
    }

    pub fn is_contiguous(&self) -> bool {
        let next = |step: isize, &(length, stride): &(usize, isize)| {
            (length == 1 || stride == step).then(|| step.wrapping_mul(length as isize))
        };
        self.axes.iter().rev().try_fold(1, next).is_some() || self.len() == 0
    }

    /// The length and the stride of the last axis.
    pub fn row(&self) -> (usize, isize) {
        self.axes.last().copied().unwrap_or((1, 0))
    }

    /// Where the element lies that is at this position in row-major order.
    pub fn offset_at(&self, mut position: usize) -> isize {
        self.axes.iter().rev().fold(self.offset, |offset, &(length, stride)| {
            let index = position % length;
            position /= length;
            offset + index as isize * stride
        })
    }

    /// The same elements in the same order, on as few axes as possible.
    pub fn coalesced(&self) -> Self {
        let mut axes = SmallVec::<[(usize, isize); 4]>::new();
        for &(length, stride) in self.axes.iter().filter(|axis| axis.0 != 1) {
            match axes.last_mut() {
                Some(last) if last.1 == stride.wrapping_mul(length as isize) => {
                    *last = (last.0.wrapping_mul(length), stride)
                }
                _ => axes.push((length, stride)),
            }
        }
        Self { offset: self.offset, axes }
    }

    pub fn picked(&self, order: impl IntoIterator<Item = usize>) -> Self {
        Self::of(self.offset, order.into_iter().map(|axis| self.axes[axis]))
    }

    /// The same shape without gaps, with the axes in this order from the outermost.
    pub fn in_order(&self, order: &[usize]) -> Self {
        let place = |axis: usize| order.iter().position(|own| *own == axis).unwrap_or(axis);
        Self::contiguous(order.iter().map(|axis| self.axes[*axis].0)).picked((0..order.len()).map(place))
    }

    /// Stretched to a shape that the rule has found it to fit. Any further axes in front have size 1.
    pub fn broadcast(&self, shape: &[usize]) -> Self {
        if self.shape().eq(shape.iter().copied()) {
            return self.clone();
        }
        let own = self.picked(self.axes.len().saturating_sub(shape.len())..self.axes.len());
        // ndarray is several times quicker where the rank is fixed.
        if shape.len() <= 4 { own.stretched::<Ix4>(shape) } else { own.stretched::<IxDyn>(shape) }
    }

    fn stretched<D: Dimension>(&self, shape: &[usize]) -> Self {
        let places = self.places::<D>();
        let Some(stretched) = places.broadcast(padded::<D>(shape.iter().copied(), shape.len())) else {
            unreachable!("the shape rule has passed")
        };
        let strides = &stretched.strides()[stretched.ndim() - shape.len()..];
        Self::of(self.offset, shape.iter().copied().zip(strides.iter().copied()))
    }

    /// The same elements under another shape, if strides can express that. ndarray can tell that only by trying to copy.
    pub fn reshaped(&self, shape: impl IntoIterator<Item = usize>) -> Option<Self> {
        let mut result = Self { offset: self.offset, ..Self::contiguous(shape) };
        if result.len() == 0 {
            return Some(result);
        }
        let mut runs = self.coalesced().axes;
        let (mut left, mut step) = (1, 1);
        for (length, stride) in result.axes.iter_mut().rev() {
            if left == 1 && *length != 1 {
                (left, step) = runs.pop()?;
            }
            if left % *length != 0 {
                return None;
            }
            (*stride, step, left) = (step, step * *length as isize, left / *length);
        }
        Some(result)
    }

    /// The shape and strides as ndarray takes them, and the lowest offset.
    #[inline(always)]
    fn for_ndarray<D: Dimension>(&self) -> (StrideShape<D>, usize) {
        let rank = self.axes.len();
        let shape = padded::<D>(self.shape(), rank);
        if self.len() == 0 {
            // ndarray refuses strides that reach past an empty buffer.
            return (shape.strides(padded(self.shape().map(|_| 0), rank)), 0);
        }
        let below: isize = self.axes.iter().map(|&(length, stride)| (length as isize - 1) * stride.min(0)).sum();
        (shape.strides(padded(self.axes.iter().map(|axis| axis.1 as usize), rank)), (self.offset + below) as usize)
    }

    /// The view of a buffer that it describes.
    #[inline]
    pub fn array<'a, T, D: Dimension>(&self, buffer: &'a [T]) -> ArrayView<'a, T, D> {
        let (shape, lowest) = self.for_ndarray();
        let Ok(array) = ArrayView::from_shape(shape, &buffer[lowest..]) else {
            unreachable!("a layout fits its buffer")
        };
        array
    }

    /// `None` if one element may stand in several places.
    #[inline]
    pub fn array_mut<'a, T, D: Dimension>(&self, buffer: &'a mut [T]) -> Option<ArrayViewMut<'a, T, D>> {
        let (shape, lowest) = self.for_ndarray();
        ArrayViewMut::from_shape(shape, &mut buffer[lowest..]).ok()
    }

    /// A view of elements that take no memory, on which ndarray can work out strides.
    pub fn places<D: Dimension>(&self) -> ArrayView<'static, (), D> {
        self.array(&[(); isize::MAX as usize])
    }
}

/// One number for each of `rank` axes, with 1s in front where `D` has more.
#[inline(always)]
fn padded<D: Dimension>(numbers: impl Iterator<Item = usize>, rank: usize) -> D {
    let mut all = D::zeros(D::NDIM.unwrap_or(rank));
    let (added, own) = all.slice_mut().split_at_mut(D::NDIM.map_or(0, |fixed| fixed - rank));
    added.fill(1);
    own.iter_mut().zip(numbers).for_each(|(place, number)| *place = number);
    all
}
