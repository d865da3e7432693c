//! Moving elements between an ndarray view and a contiguous run, which is what the vector loops take.

use super::Layout;
use ndarray::{ArrayBase, ArrayView, ArrayView1, ArrayViewMut, ArrayViewMut1, Axis, Data, Dimension, Ix2, Ix4, IxDyn};

/// The largest box of `array` that begins at its `start`th element in row-major order, and has at most `count`.
fn block<S: Data, D: Dimension>(mut array: ArrayBase<S, D>, mut start: usize, count: usize) -> ArrayBase<S, D> {
    let mut inner = array.len();
    for axis in (0..array.ndim()).map(Axis) {
        let length = array.len_of(axis);
        if length == 1 {
            continue;
        }
        inner /= length;
        let at = start / inner;
        start %= inner;
        if start == 0 && count >= inner {
            array.slice_axis_inplace(axis, (at..length.min(at + count / inner)).into());
            break;
        }
        array.collapse_axis(axis, at);
    }
    array
}

/// Visits `count` elements from the `start`th in row-major order, as pieces of rows.
pub fn each_lane<T>(source: &[T], layout: &Layout, start: usize, count: usize, visit: impl FnMut(ArrayView1<T>)) {
    fn lanes<T, D: Dimension>(
        array: ArrayView<T, D>,
        mut start: usize,
        end: usize,
        mut visit: impl FnMut(ArrayView1<T>),
    ) {
        while start < end {
            let part = block(array.view(), start, end - start);
            part.rows().into_iter().for_each(&mut visit);
            start += part.len();
        }
    }
    // ndarray is several times quicker where the rank is fixed.
    match layout.axes.len() {
        ..=2 => lanes(layout.array::<T, Ix2>(source), start, start + count, visit),
        3..=4 => lanes(layout.array::<T, Ix4>(source), start, start + count, visit),
        _ => lanes(layout.array::<T, IxDyn>(source), start, start + count, visit),
    }
}

/// Fills `target` with the elements from the `start`th on.
pub fn read_lanes<T: Copy>(source: &[T], layout: &Layout, start: usize, target: &mut [T]) {
    let mut done = 0;
    each_lane(source, layout, start, target.len(), |lane| {
        read_lane(lane, &mut target[done..done + lane.len()]);
        done += lane.len();
    });
}

#[inline(always)]
pub fn read_lane<T: Copy>(lane: ArrayView1<T>, run: &mut [T]) {
    match lane.as_slice() {
        Some(contiguous) => run.copy_from_slice(contiguous),
        None if lane.stride_of(Axis(0)) == 0 => run.fill(lane[0]),
        None => ArrayViewMut1::from(run).assign(&lane),
    }
}

/// Puts `source` in the places from the `start`th on, in row-major order.
pub fn write_lanes<T: Copy, D: Dimension>(places: &mut ArrayViewMut<T, D>, mut start: usize, mut source: &[T]) {
    while !source.is_empty() {
        let mut part = block(places.view_mut(), start, source.len());
        start += part.len();
        for mut lane in part.rows_mut() {
            let (run, rest) = source.split_at(lane.len());
            match lane.as_slice_mut() {
                Some(contiguous) => contiguous.copy_from_slice(run),
                None => lane.assign(&ArrayView1::from(run)),
            }
            source = rest;
        }
    }
}
