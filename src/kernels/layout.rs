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

    pub fn is_contiguous(&self) -> bool {
        let next = |step: isize, &(length, stride): &(usize, isize)| {
            (length == 1 || stride == step).then(|| step.wrapping_mul(length as isize))
        };
        self.axes.iter().rev().try_fold(1, next).is_some() || self.len() == 0
    }

    /// Whether each element lies after the one before.
    pub fn is_ascending(&self) -> bool {
        let next = |reach: isize, &(length, stride): &(usize, isize)| {
            (stride > reach).then(|| reach + (length as isize - 1) * stride)
        };
        self.axes.iter().rev().try_fold(0, next).is_some()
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

    pub fn broadcast(&self, shape: &[usize]) -> Self {
        let own = |axis: usize| (axis + self.axes.len()).checked_sub(shape.len()).map(|own| self.axes[own]);
        let stride = |axis| own(axis).filter(|own| own.0 != 1).map_or(0, |own| own.1);
        Self::of(self.offset, shape.iter().enumerate().map(|(axis, &length)| (length, stride(axis))))
    }

    /// The same elements under another shape, if strides can express that.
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

    /// Visits `count` elements from the `start`th in row-major order, as runs of (offset, stride, length).
    pub fn runs(&self, start: usize, mut count: usize, mut visit: impl FnMut(isize, isize, usize)) {
        let (&(width, stride), outer) = self.axes.split_last().unwrap_or((&(1, 0), &[]));
        if count == 0 {
            return;
        }
        let (mut row, mut column, mut offset) = (start / width, start % width, self.offset);
        let mut position: SmallVec<[usize; 4]> = smallvec::smallvec![0; outer.len()];
        for (index, &(length, step)) in position.iter_mut().zip(outer).rev() {
            (*index, row) = (row % length, row / length);
            offset += *index as isize * step;
        }
        loop {
            let length = count.min(width - column);
            visit(offset + column as isize * stride, stride, length);
            (count, column) = (count - length, 0);
            if count == 0 {
                return;
            }
            for (index, &(length, step)) in position.iter_mut().zip(outer).rev() {
                (*index, offset) = (*index + 1, offset + step);
                if *index < length {
                    break;
                }
                (*index, offset) = (0, offset - step * length as isize);
            }
        }
    }

    pub fn each_offset(&self, mut visit: impl FnMut(isize)) {
        self.runs(0, self.len(), |offset, stride, length| {
            (0..length as isize).for_each(|at| visit(offset + at * stride))
        });
    }
}
