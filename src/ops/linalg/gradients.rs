//! The gradients of solving and of the decompositions, for real matrices.

use super::{identity_like, inverse, solve};
use crate::ops::create::zeros;
use crate::ops::diagonal::triangle;
use crate::ops::index::narrowed;
use crate::ops::prelude::*;
use crate::ops::product::matmul;
use crate::ops::view::{expanded, matrix_transpose as transposed, padded_right};
use smallvec::smallvec;

/// Vectors as matrices of one row.
fn row(x: &Tensor) -> Result<Tensor> {
    expanded(x, &[x.rank() - 1])
}

fn column(x: &Tensor) -> Result<Tensor> {
    expanded(x, &[x.rank()])
}

fn lower(x: &Tensor, k: i64) -> Result<Tensor> {
    triangle(x, &k.into(), "tril", i64::le)
}

/// `aᵀ b - bᵀ a`.
fn skew(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let product = matmul(&transposed(a)?, b)?;
    product.sub(transposed(&product)?)
}

/// Each value less each other one, and 1 on the diagonal.
fn gaps(values: &Tensor) -> Result<Tensor> {
    let gaps = row(values)?.sub(column(values)?)?;
    gaps.add(identity_like(&gaps)?)
}

fn on_diagonal(values: &Tensor, square: &Tensor) -> Result<Tensor> {
    row(values)?.mul(identity_like(square)?)
}

fn saved(results: &[Tensor]) -> Vec<Option<&Tensor>> {
    results.iter().map(Some).collect()
}

/// That of a result, which is saved at the same position.
fn gradient_or_zeros(back: &Back, at: usize) -> Result<Tensor> {
    let result = back.saved(at)?;
    back.gradients[at].clone().map_or_else(|| zeros(result.dtype, result.axes.clone()), Ok)
}

/// The right-hand sides and the solution are matrices.
pub(super) fn of_solve(a: &Tensor, solution: &Tensor) -> Derivative {
    Derivative::all(&[Some(a), solution.needed_by(a)], |back| {
        let of_sides = solve(&transposed(back.saved(0)?)?, back.gradient()?)?;
        back.each(|input| match input {
            0 => matmul(&of_sides, &transposed(back.saved(1)?)?)?.apply(&ufunc::NEGATIVE),
            _ => Ok(of_sides.clone()),
        })
    })
}

pub(super) fn of_inverse(result: &Tensor) -> Derivative {
    Derivative::each(&[Some(result)], |back, g, _| {
        let turned = transposed(back.saved(0)?)?;
        matmul(&matmul(&turned, g)?, &turned)?.apply(&ufunc::NEGATIVE)
    })
}

/// The results are the sign and the logarithm.
pub(super) fn of_log_determinant(a: &Tensor) -> Derivative {
    Derivative::all(&[Some(a)], |back| {
        let Some(g) = &back.gradients[1] else { return Ok(smallvec![None]) };
        back.each(|_| transposed(&inverse(back.saved(0)?)?)?.mul(padded_right(g, g.rank() + 2)?))
    })
}

pub(super) fn of_cholesky(result: &Tensor) -> Derivative {
    Derivative::each(&[Some(result)], |back, g, _| {
        let factor = back.saved(0)?;
        let product = matmul(&transposed(factor)?, g)?;
        let inner = lower(&product, 0)?.add(transposed(&lower(&product, -1)?)?)?.mul(0.5)?;
        let undone = inverse(factor)?;
        matmul(&matmul(&transposed(&undone)?, &inner)?, &undone)
    })
}

/// For a reduced decomposition of matrices that are not wide.
pub(super) fn of_qr(results: &[Tensor]) -> Derivative {
    Derivative::all(&saved(results), |back| {
        let (q, r) = (back.saved(0)?, back.saved(1)?);
        let (of_q, of_r) = (gradient_or_zeros(back, 0)?, gradient_or_zeros(back, 1)?);
        let both = matmul(r, &transposed(&of_r)?)?.sub(matmul(&transposed(&of_q)?, q)?)?;
        let mirrored = lower(&both, 0)?.add(transposed(&lower(&both, -1)?)?)?;
        back.each(|_| matmul(&of_q.add(matmul(q, &mirrored)?)?, &transposed(&inverse(r)?)?))
    })
}

pub(super) fn of_eigh(results: &[Tensor]) -> Derivative {
    Derivative::all(&saved(results), |back| {
        let (values, vectors) = (back.saved(0)?, back.saved(1)?);
        let mut inner = on_diagonal(&gradient_or_zeros(back, 0)?, vectors)?;
        if let Some(of_vectors) = &back.gradients[1] {
            inner = inner.add(skew(vectors, of_vectors)?.mul(0.5)?.div(gaps(values)?)?)?;
        }
        back.each(|_| matmul(&matmul(vectors, &inner)?, &transposed(vectors)?))
    })
}

/// The vectors that a full decomposition adds are arbitrary, and get no gradient.
pub(super) fn of_svd(results: &[Tensor]) -> Derivative {
    Derivative::all(&saved(results), |back| {
        let values = back.saved(1)?;
        let count = &values.axes[values.rank() - 1];
        let leading = |x: &Tensor| narrowed(x, x.rank() - 1, &Dim::ZERO, count.clone());
        let (u, v) = (leading(back.saved(0)?)?, leading(&transposed(back.saved(2)?)?)?);
        let mut left = u.mul(row(&gradient_or_zeros(back, 1)?)?)?;
        if back.gradients[0].is_none() && back.gradients[2].is_none() {
            return back.each(|_| matmul(&left, &transposed(&v)?));
        }
        let (of_u, of_v) =
            (leading(&gradient_or_zeros(back, 0)?)?, leading(&transposed(&gradient_or_zeros(back, 2)?)?)?);
        let turns = skew(&u, &of_u)?.mul(row(values)?)?.add(skew(&v, &of_v)?.mul(column(values)?)?)?;
        left = left.add(matmul(&u, &turns.div(gaps(&values.mul(values)?)?)?)?)?;
        // What lies outside the span of the vectors, if there is room for that.
        let beyond = |vectors: &Tensor, g: &Tensor| match vectors.size(vectors.rank() - 2) == &count.size {
            true => zeros(g.dtype, g.axes.clone()),
            false => g.sub(matmul(vectors, &matmul(&transposed(vectors)?, g)?)?)?.div(row(values)?),
        };
        let right = matmul(&u, &transposed(&beyond(&v, &of_v)?)?)?;
        back.each(|_| matmul(&left.add(beyond(&u, &of_u)?)?, &transposed(&v)?)?.add(&right))
    })
}
