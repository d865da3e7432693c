//! Writing one view's elements into another.

use super::element::with_size;
use super::reader::{Reader, chunks};
use super::strided::write_lanes;
use super::threads::{GRAIN, both};
use super::{DType, Element, Layout, View};
use bytemuck::{cast_slice, cast_slice_mut};
use ndarray::{ArrayViewMut, Axis, Dimension, Ix2, Ix4, IxDyn};
use smallvec::SmallVec;
use std::cell::Cell;
use std::cmp::Reverse;

/// Copies `source` to the places that `layout`, which has its shape, gives in `target`. Ctrl-C does not stop it, as
/// that would leave a variable half changed.
pub fn store(target: &mut [u8], dtype: DType, layout: &Layout, source: &View) {
    if layout.len() == 0 {
        return;
    }
    // Going through the target in the order of its memory keeps the writes together.
    let step = |axis: &usize| Reverse(layout.axes[*axis].1.unsigned_abs());
    if !(0..layout.axes.len()).is_sorted_by_key(|axis| step(&axis)) {
        let mut order: SmallVec<[usize; 4]> = (0..layout.axes.len()).collect();
        order.sort_by_key(step);
        let source = source.with_layout(source.layout.picked(order.iter().copied()));
        return store(target, dtype, &layout.picked(order), &source);
    }
    let places = layout.coalesced();
    with_size!(dtype.size(), T => match places.axes.len() {
        ..=2 => store_as::<T, Ix2>(cast_slice_mut(target), dtype, &places, source),
        3..=4 => store_as::<T, Ix4>(cast_slice_mut(target), dtype, &places, source),
        _ => store_as::<T, IxDyn>(cast_slice_mut(target), dtype, &places, source),
    });
}

fn store_as<T: Element, D: Dimension>(target: &mut [T], dtype: DType, layout: &Layout, source: &View) {
    if let Some(places) = layout.array_mut::<T, D>(target) {
        return fill(places, dtype, source, 0);
    }
    // The places overlap, as those of PyTorch's `expand` do, so the last write to each counts.
    let mut reader = Reader::new(source, dtype);
    let cells = layout.array::<_, D>(Cell::from_mut(target).as_slice_of_cells());
    for (at, cell) in cells.iter().enumerate() {
        cell.set(cast_slice(reader.read(at, 1))[0]);
    }
}

/// Fills `places` with the elements of `source` from the `first`th on.
fn fill<T: Element, D: Dimension>(mut places: ArrayViewMut<T, D>, dtype: DType, source: &View, first: usize) {
    let count = places.len();
    if count > 2 * GRAIN
        && let Some(outermost) = places.shape().iter().position(|length| *length > 1).map(Axis)
    {
        let half = places.len_of(outermost) / 2;
        let (left, right) = places.split_at(outermost, half);
        let middle = first + left.len();
        both(count, || fill(left, dtype, source, first), || fill(right, dtype, source, middle));
        return;
    }
    let mut reader = Reader::new(source, dtype);
    for (start, count) in chunks(first..first + count, reader.row_length()) {
        write_lanes(&mut places, start - first, cast_slice(reader.read(start, count)));
    }
}
