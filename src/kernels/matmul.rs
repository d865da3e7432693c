//! Matrix products: floats through faer, integers through ndarray.

use super::matvec::{dot_products, sum_of_rows};
use super::threads::{GRAIN, both, in_pieces, thread_count};
use super::{DType, Element, Layout, View};
use crate::limits::{is_interrupted, uncounted};
use bytemuck::{cast_slice, cast_slice_mut};
use faer::{Accum, MatMut, MatRef, Par, traits::ComplexField};
use ndarray::{Array1, ArrayView2, ShapeBuilder};
use std::{borrow::Cow, sync::Once};

/// No part of a product has fewer rows or columns than this. That keeps each on the same kernel of faer's, whose sums
/// do not depend on the part.
const BAND: usize = 48;
/// No part has much more work than this, so that Ctrl-C is seen soon.
const MOST_WORK: usize = 1 << 28;

/// A matrix whose rows or columns are contiguous.
#[derive(Clone, Copy)]
pub(super) struct Matrix<'a, T> {
    elements: &'a [T],
    pub rows: (usize, isize),
    pub columns: (usize, isize),
}

impl<'a, T> Matrix<'a, T> {
    pub fn of_rows(elements: &'a [T], rows: usize, columns: usize) -> Self {
        Self { elements, rows: (rows, columns as isize), columns: (columns, 1) }
    }

    pub fn transposed(self) -> Self {
        Self { elements: self.elements, rows: self.columns, columns: self.rows }
    }

    /// One of its rows, which must be contiguous.
    #[inline(always)]
    pub fn row(&self, at: usize) -> &'a [T] {
        &self.elements[at * self.rows.1 as usize..][..self.columns.0]
    }

    pub fn at(&self, row: usize, column: usize) -> &'a T {
        &self.elements[row * self.rows.1 as usize + column * self.columns.1 as usize]
    }

    pub fn band(self, first: usize, count: usize) -> Self {
        Self {
            elements: &self.elements[first * self.rows.1 as usize..],
            rows: (count, self.rows.1),
            columns: self.columns,
        }
    }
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

    pub fn at(&self, index: usize) -> Matrix<'_, T> {
        Matrix {
            elements: &self.elements[self.batch.offset_at(index) as usize..],
            rows: self.rows,
            columns: self.columns,
        }
    }
}

pub(super) trait Factor: Element {
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    /// On one thread.
    fn multiply(a: Matrix<Self>, b: Matrix<Self>, out: MatMut<Self>);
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

    fn multiply(a: Matrix<Self>, b: Matrix<Self>, out: MatMut<Self>) {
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

    fn multiply(a: Matrix<Self>, b: Matrix<Self>, out: MatMut<Self>) {
        float_product(a, b, out, 1.0);
    }
}

fn float_product<T: ComplexField>(a: Matrix<T>, b: Matrix<T>, out: MatMut<T>, one: T) {
    let [left, right] =
        [a, b].map(|Matrix { elements, rows, columns }| match columns.1 == 1 && rows.1 >= columns.0 as isize {
            true => MatRef::from_row_major_slice_with_stride(elements, rows.0, columns.0, rows.1 as usize),
            false => MatRef::from_column_major_slice_with_stride(elements, rows.0, columns.0, columns.1 as usize),
        });
    faer::linalg::matmul::matmul(out, Accum::Replace, left, right, one, Par::Seq);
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

    fn multiply(a: Matrix<Self>, b: Matrix<Self>, mut out: MatMut<Self>) {
        let sides = [a, b].map(|Matrix { elements, rows, columns }| {
            ArrayView2::from_shape((rows.0, columns.0).strides((rows.1 as usize, columns.1 as usize)), elements)
        });
        let [Ok(left), Ok(right)] = sides else { return out.fill(0) };
        for (out, factors) in out.row_iter_mut().zip(left.rows()).take_while(|_| !is_interrupted()) {
            let mut totals = Array1::<Self>::zeros(b.columns.0);
            for (factor, row) in factors.iter().zip(right.rows()) {
                totals.zip_mut_with(&row, |total, value| *total = total.wrapping_add(factor.wrapping_mul(*value)));
            }
            out.iter_mut().zip(totals).for_each(|(out, total)| *out = total);
        }
    }
}

/// faer sets aside twice the processor's cache on each thread, and touches little of it. This has it do so now.
pub(super) fn make_workspace() {
    let side = Matrix::of_rows(&[0.0; 24 * 24], 24, 24);
    f32::multiply(side, side, MatMut::from_row_major_slice_mut(&mut [0.0; 24 * 24], 24, 24));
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
    let (a, b) = (Matrices::<T>::new(a, batch), Matrices::<T>::new(b, batch));
    let (m, n) = (a.rows.0, b.columns.0);
    let work = work_of(count, m, a.columns.0, n);
    let parts = if work / count > 2 * GRAIN && count < 4 * thread_count() { thread_count() } else { 1 };
    let parts = parts * (1 + work / count / parts / MOST_WORK);
    in_pieces(out, m * n, work, |first, out| {
        for (out, at) in out.chunks_exact_mut(m * n).zip(first / (m * n)..).take_while(|_| !is_interrupted()) {
            let (a, b) = (a.at(at), b.at(at));
            match (m, n) {
                (1, _) if b.columns.1 == 1 => sum_of_rows(a, b, out),
                (_, 1) if a.rows.1 == 1 => sum_of_rows(b.transposed(), a.transposed(), out),
                (1, _) if a.columns.1 == 1 => dot_products(b.transposed(), a.row(0), out),
                (_, 1) if b.rows.1 == 1 => dot_products(a, b.transposed().row(0), out),
                _ => in_parts(a, b, MatMut::from_row_major_slice_mut(out, m, n), parts),
            }
        }
    });
}

/// Every part reads the whole of one factor. faer repacks only the right one, so that is cut if it is wide enough.
fn in_parts<T: Factor>(a: Matrix<T>, b: Matrix<T>, out: MatMut<T>, parts: usize) {
    let (m, n, half) = (a.rows.0, b.columns.0, parts / 2);
    let by_rows = m > 2 * n;
    let length = if by_rows { m } else { n };
    let cut = (length * half / parts + 8) / 16 * 16;
    if is_interrupted() {
        return;
    } else if cut < BAND || cut + BAND > length || m * n / length * a.columns.0 < 128 {
        return T::multiply(a, b, out);
    }
    let ((a1, a2), (b1, b2), (first, second)) = if by_rows {
        ((a.band(0, cut), a.band(cut, m - cut)), (b, b), out.split_at_row_mut(cut))
    } else {
        let columns = |first, count| b.transposed().band(first, count).transposed();
        ((a, a), (columns(0, cut), columns(cut, n - cut)), out.split_at_col_mut(cut))
    };
    both(usize::MAX, || in_parts(a1, b1, first, half), || in_parts(a2, b2, second, parts - half));
}
