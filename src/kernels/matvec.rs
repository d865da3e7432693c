//! Products of a matrix and a vector. They wait for memory, which is quickest when several rows are read side by side.
//! `cargo bench -- ndarray` sets them beside ndarray's.

use super::loops::vectorised;
use super::matmul::{self, Factor, matrix};
use super::threads::{GRAIN, both, in_pieces};
use ndarray::{ArrayView1, ArrayView2, Axis};
use std::array::from_fn;

const ROWS: usize = 8;
const LANES: usize = 16;

/// One of the rows of a matrix, which are contiguous.
#[inline(always)]
fn row<T>(matrix: ArrayView2<'_, T>, at: usize) -> &[T] {
    matrix.index_axis_move(matmul::ROWS, at).to_slice().unwrap_or_default()
}

/// Each row of a matrix, whose rows are contiguous, times a vector.
pub fn dot_products<T: Factor>(rows: ArrayView2<T>, vector: &[T], out: &mut [T]) {
    if let [only] = out {
        *only = dots([row(rows, 0)], vector)[0];
        return;
    }
    in_pieces(out, ROWS, out.len() * vector.len() / 4, |first, out| {
        for (out, first) in out.chunks_mut(ROWS).zip((first..).step_by(ROWS)) {
            let totals = dots::<T, ROWS>(from_fn(|at| row(rows, first + at.min(out.len() - 1))), vector);
            out.copy_from_slice(&totals[..out.len()]);
        }
    });
}

/// A row times a matrix whose rows are contiguous. A large one goes by halves, so each thread reads straight on.
pub fn sum_of_rows<T: Factor>(factors: ArrayView1<T>, rows: ArrayView2<T>, out: &mut [T]) {
    let (k, n) = (rows.nrows(), out.len());
    if k * n > 8 * GRAIN && k >= 64 {
        let (early, late) = factors.split_at(Axis(0), k / 2);
        let (top, bottom) = rows.split_at(matmul::ROWS, k / 2);
        let mut lower = vec![T::default(); n];
        both(k * n, || sum_of_rows(early, top, out), || sum_of_rows(late, bottom, &mut lower));
        return out.iter_mut().zip(lower).for_each(|(total, part)| *total = total.plus(part));
    } else if n < 4 * LANES {
        return T::multiply(factors.insert_axis(matmul::ROWS), rows, matrix(out, n));
    }
    out.fill(T::default());
    for first in (0..k - k % ROWS).step_by(ROWS) {
        add_rows::<T, ROWS>(from_fn(|at| (factors[first + at], row(rows, first + at))), out);
    }
    (k - k % ROWS..k).for_each(|at| add_rows([(factors[at], row(rows, at))], out));
}

vectorised! {
    fn dots<T: Factor, const N: usize>(rows: [&[T]; N], vector: &[T]) -> [T; N] {
        let (blocks, rest) = vector.as_chunks::<LANES>();
        let mut totals = [[T::default(); LANES]; N];
        let row_blocks = rows.map(|row| &row.as_chunks::<LANES>().0[..blocks.len()]);
        for (at, block) in blocks.iter().enumerate() {
            for row in 0..N {
                let (own, total) = (row_blocks[row][at], totals[row]);
                totals[row] = from_fn(|lane| total[lane].plus(own[lane].times(block[lane])));
            }
        }
        // Were the compiler to see the last steps, it would lay the vectors across the rows.
        let totals = std::hint::black_box(totals);
        from_fn(|row| {
            let last = rows[row][blocks.len() * LANES..].iter().zip(rest).map(|(a, b)| a.times(*b));
            totals[row].into_iter().chain(last).fold(T::default(), T::plus)
        })
    }

    fn add_rows<T: Factor, const N: usize>(rows: [(T, &[T]); N], out: &mut [T]) {
        let rows = rows.map(|(factor, row)| (factor, &row[..out.len()]));
        for at in 0..out.len() {
            out[at] = rows.iter().fold(out[at], |total, (factor, row)| total.plus(factor.times(row[at])));
        }
    }
}
