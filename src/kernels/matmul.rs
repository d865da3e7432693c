//! Matrix products of ndarray views. faer multiplies floats, as its kernels also use AVX-512.

use super::matvec::{dot_products, sum_of_rows};
use super::threads::{GRAIN, both, in_pieces, thread_count};
use super::{DType, Element, Layout, View};
use crate::limits::{is_interrupted, uncounted};
use bytemuck::{cast_slice, cast_slice_mut};
use faer::{Accum, Par, traits::ComplexField};
use faer_ext::IntoFaer;
use ndarray::{ArrayView2, ArrayViewMut2, Axis, Ix2};
use std::{borrow::Cow, sync::Once};

/// No part of a product has fewer rows or columns than this. That keeps each on the same kernel of faer's, whose sums
/// do not depend on the part.
const BAND: usize = 48;
/// No part has much more work than this, so that Ctrl-C is seen soon.
const MOST_WORK: usize = 1 << 28;

pub(super) const ROWS: Axis = Axis(0);
pub(super) const COLUMNS: Axis = Axis(1);

/// Elements as rows of a given `width`.
pub(super) fn matrix<T>(elements: &mut [T], width: usize) -> ArrayViewMut2<'_, T> {
    let Ok(rows) = ArrayViewMut2::from_shape((elements.len() / width, width), elements) else {
        unreachable!("the rows are whole")
    };
    rows
}

/// The size of the copy that a batch of matrices needs, if its dtype or strides do not suit a product in `wide`.
pub fn copied_bytes(view: &View, wide: DType) -> u128 {
    let suits = |(_, stride): (usize, isize), (length, unit): (usize, isize)| unit == 1 && stride >= length as isize;
    match view.layout.axes[..] {
        [.., rows, columns] if view.dtype == wide && (suits(rows, columns) || suits(columns, rows)) => 0,
        _ => view.layout.len() as u128 * wide.size() as u128,
    }
}

/// A batch of matrices, copied only if its dtype or strides do not suit.
pub(super) struct Matrices<'a, T: Clone> {
    elements: Cow<'a, [T]>,
    batch: Layout,
    pub rows: (usize, isize),
    pub columns: (usize, isize),
}

impl<'a, T: Element> Matrices<'a, T> {
    pub fn new(view: &View<'a>, batch: &[usize]) -> Self {
        let (elements, mut layout) = match copied_bytes(view, T::DTYPE) {
            0 => (Cow::Borrowed(cast_slice(view.bytes)), view.layout.clone()),
            _ => (view.elements(), Layout::contiguous(view.layout.shape())),
        };
        let [columns, rows] = [(); 2].map(|()| layout.axes.pop().unwrap_or_default());
        Self { elements, batch: layout.broadcast(batch), rows, columns }
    }

    pub fn at(&self, index: usize) -> ArrayView2<'_, T> {
        let axes = smallvec::smallvec![self.rows, self.columns];
        Layout { offset: self.batch.offset_at(index), axes }.array::<T, Ix2>(&self.elements)
    }
}

pub(super) trait Factor: Element {
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    /// On one thread.
    fn multiply(a: ArrayView2<Self>, b: ArrayView2<Self>, out: ArrayViewMut2<Self>);
}

impl Factor for f32 {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self * other
    }

    fn multiply(a: ArrayView2<Self>, b: ArrayView2<Self>, out: ArrayViewMut2<Self>) {
        float_product(a, b, out, 1.0);
    }
}

impl Factor for f64 {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self * other
    }

    fn multiply(a: ArrayView2<Self>, b: ArrayView2<Self>, out: ArrayViewMut2<Self>) {
        float_product(a, b, out, 1.0);
    }
}

fn float_product<T: ComplexField>(a: ArrayView2<T>, b: ArrayView2<T>, out: ArrayViewMut2<T>, one: T) {
    faer::linalg::matmul::matmul(out.into_faer(), Accum::Replace, a.into_faer(), b.into_faer(), one, Par::Seq);
}

impl Factor for i64 {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self.wrapping_mul(other)
    }

    fn multiply(a: ArrayView2<Self>, b: ArrayView2<Self>, mut out: ArrayViewMut2<Self>) {
        out.fill(0);
        for (mut totals, factors) in out.rows_mut().into_iter().zip(a.rows()).take_while(|_| !is_interrupted()) {
            for (factor, row) in factors.iter().zip(b.rows()) {
                totals.zip_mut_with(&row, |total, value| *total = total.plus(factor.times(*value)));
            }
        }
    }
}

/// faer sets aside twice the processor's cache on each thread, and touches little of it. This has it do so now.
pub(super) fn make_workspace() {
    let side = ndarray::aview2(&[[0.0; 24]; 24]);
    f32::multiply(side, side, matrix(&mut [0.0; 24 * 24], 24));
}

/// The work of a product, in the unit of `GRAIN`. Before the first that needs it, this thread gets its workspace.
pub(super) fn work_of(count: usize, m: usize, k: usize, n: usize) -> usize {
    static WORKSPACE: Once = Once::new();
    let (steps, elements) = (m.saturating_mul(k).saturating_mul(n), m * k + k * n + m * n);
    if steps > 16 * 16 * 16 {
        WORKSPACE.call_once(|| uncounted(make_workspace));
    }
    (steps / 32).saturating_add(elements).saturating_mul(count)
}

/// `a` is `[…, m, k]` and `b` is `[…, k, n]`, their leading axes broadcast to `batch`, and no size is 0.
pub fn matmul(a: &View, b: &View, batch: &[usize], wide: DType, out: &mut [u8]) {
    match wide {
        DType::F32 => batched::<f32>(a, b, batch, cast_slice_mut(out)),
        DType::F64 => batched::<f64>(a, b, batch, cast_slice_mut(out)),
        _ => batched::<i64>(a, b, batch, cast_slice_mut(out)),
    }
}

fn batched<T: Factor>(a: &View, b: &View, batch: &[usize], out: &mut [T]) {
    let count: usize = batch.iter().product();
    // With one matrix on the right, the rows of all those on the left make one product.
    if let ([.., (m, _), (k, _)], [_, _], 2..) = (&a.layout.axes[..], &b.layout.axes[..], count)
        && let Some(rows) = a.layout.reshaped([count * m, *k])
    {
        return batched(&a.with_layout(rows), b, &[], out);
    }
    if let ([(m, _), (k, _)], [_, (n, _)]) = (&a.layout.axes[..], &b.layout.axes[..])
        && work_of(1, *m, *k, *n) <= GRAIN
        && copied_bytes(a, T::DTYPE) + copied_bytes(b, T::DTYPE) == 0
    {
        return one_product(a.array(), b.array(), out, 1);
    }
    let (a, b) = (Matrices::<T>::new(a, batch), Matrices::<T>::new(b, batch));
    let (m, n) = (a.rows.0, b.columns.0);
    let work = work_of(count, m, a.columns.0, n);
    let parts = if work / count > 2 * GRAIN && count < 4 * thread_count() { thread_count() } else { 1 };
    let parts = parts * (1 + work / count / parts / MOST_WORK);
    in_pieces(out, m * n, work, |first, out| {
        for (out, at) in out.chunks_exact_mut(m * n).zip(first / (m * n)..).take_while(|_| !is_interrupted()) {
            one_product(a.at(at), b.at(at), out, parts);
        }
    });
}

fn one_product<T: Factor>(a: ArrayView2<T>, b: ArrayView2<T>, out: &mut [T], parts: usize) {
    let is_dense = |factor: &ArrayView2<T>, axis| factor.stride_of(axis) == 1;
    match (a.nrows(), b.ncols()) {
        (1, 1) if let (Some(vector), true) = (a.row(0).to_slice(), is_dense(&b, ROWS)) => {
            dot_products(b.t(), vector, out)
        }
        (1, _) if is_dense(&b, COLUMNS) => sum_of_rows(a.row(0), b, out),
        (_, 1) if is_dense(&a, ROWS) => sum_of_rows(b.column(0), a.t(), out),
        (1, _) if let Some(vector) = a.row(0).to_slice() => dot_products(b.t(), vector, out),
        (_, 1) if let Some(vector) = b.column(0).to_slice() => dot_products(a, vector, out),
        _ => in_parts(a, b, matrix(out, b.ncols()), parts),
    }
}

/// Every part reads the whole of one factor. faer repacks only the right one, so that is cut if it is wide enough.
fn in_parts<T: Factor>(a: ArrayView2<T>, b: ArrayView2<T>, out: ArrayViewMut2<T>, parts: usize) {
    let (m, n, half) = (a.nrows(), b.ncols(), parts / 2);
    let by_rows = m > 2 * n;
    let length = if by_rows { m } else { n };
    let cut = (length * half / parts + 8) / 16 * 16;
    if is_interrupted() {
        return;
    } else if cut < BAND || cut + BAND > length || m * n / length * a.ncols() < 128 {
        return T::multiply(a, b, out);
    }
    let ((a1, a2), (b1, b2), (first, second)) = if by_rows {
        (a.split_at(ROWS, cut), (b, b), out.split_at(ROWS, cut))
    } else {
        ((a, a), b.split_at(COLUMNS, cut), out.split_at(COLUMNS, cut))
    };
    both(usize::MAX, || in_parts(a1, b1, first, half), || in_parts(a2, b2, second, parts - half));
}
