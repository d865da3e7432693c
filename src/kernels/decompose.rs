//! Decompositions of matrices that have elements. They are done in `f64` or `c128` only, as faer is slow to compile.

use crate::limits::is_interrupted;
use faer::linalg::solvers::{PartialPivLu, Solve};
use faer::traits::ComplexField;
use faer::{Mat, MatRef, Side};
use num_complex::{Complex64, ComplexFloat};

pub trait Number:
    ComplexField<Real = f64> + ComplexFloat<Real = f64> + From<f64> + Into<Complex64> + Send + 'static
{
}

impl Number for f64 {}
impl Number for Complex64 {}

#[derive(Clone, Copy)]
pub enum Method {
    /// Solves a square system whose right-hand sides follow it as further columns.
    Solve,
    /// Numbers whose product is the determinant.
    Pivots,
    Cholesky,
    Qr {
        complete: bool,
    },
    Svd {
        full: bool,
    },
    SingularValues,
    /// It reads only the lower triangle.
    Eigh,
    Eig,
}

/// The elements of each result, in row-major order; or what is wrong, to complete "the matrix …".
type Factors = Result<Vec<Vec<Complex64>>, &'static str>;

const DIVERGES: &str = "could not be decomposed: the iteration did not converge";

impl Method {
    /// The results of a batch, one matrix after the other. A fault comes with the position of its matrix.
    pub fn run<T: Number>(
        self,
        elements: &[T],
        [rows, columns]: [usize; 2],
    ) -> Result<Vec<Vec<Complex64>>, (usize, &'static str)> {
        let mut results: Vec<Vec<Complex64>> = Vec::new();
        for (at, matrix) in elements.chunks((rows * columns).max(1)).enumerate().take_while(|_| !is_interrupted()) {
            let factors = self.factors(MatRef::from_row_major_slice(matrix, rows, columns));
            let factors = factors.map_err(|fault| (at, fault))?;
            results.resize(factors.len(), Vec::new());
            for (result, factor) in results.iter_mut().zip(factors) {
                result.extend(factor);
            }
        }
        Ok(results)
    }

    fn factors<T: Number>(self, a: MatRef<T>) -> Factors {
        match self {
            Self::Solve => solve(a),
            Self::Pivots => Ok(vec![pivots(a)]),
            Self::Cholesky => Ok(vec![listed(a.llt(Side::Lower).map_err(|_| "is not positive definite")?.L(), 1.0)]),
            Self::Qr { complete } => qr(a, complete),
            Self::Svd { full } => svd(a, full),
            Self::SingularValues => {
                let (a, scale) = scaled(a)?;
                Ok(vec![
                    a.singular_values().map_err(|_| DIVERGES)?.iter().map(|value| (value * scale).into()).collect(),
                ])
            }
            Self::Eigh => eigh(a),
            Self::Eig => eig(a),
        }
    }
}

fn listed<T: Number>(a: MatRef<T>, scale: f64) -> Vec<Complex64> {
    a.row_iter().flat_map(|row| row.iter().map(|&value| Into::<Complex64>::into(value) * scale)).collect()
}

/// A copy whose elements are near 1, and the power of two that it was divided by. faer's iterations lose very small
/// numbers, and never settle on NaN or infinity.
fn scaled<T: Number>(a: MatRef<T>) -> Result<(Mat<T>, f64), &'static str> {
    if !a.is_all_finite() {
        return Err("holds NaN or infinity, so it cannot be decomposed");
    }
    let scale = libm::ldexp(1.0, libm::frexp(a.norm_max()).1.clamp(-1000, 1000));
    let shrink = <T as From<f64>>::from(1.0 / scale);
    Ok((Mat::from_fn(a.nrows(), a.ncols(), |row, column| a[(row, column)] * shrink), scale))
}

/// Rounding can leave a trace of a zero pivot. The determinant of whole numbers is whole, which tells it from a real one.
fn is_singular<T: Number>(a: MatRef<T>, lu: &PartialPivLu<T>) -> bool {
    let sizes = || lu.U().diagonal().column_vector().iter().map(|pivot| ComplexFloat::abs(*pivot));
    let noise = a.nrows() as f64 * f64::EPSILON * sizes().fold(0.0, f64::max);
    let is_whole = |value: &T| value.re().fract() == 0.0 && value.im().fract() == 0.0;
    sizes().any(|size| size == 0.0)
        || (sizes().any(|size| size < noise)
            && sizes().map(f64::ln).sum::<f64>() < 0.5_f64.ln()
            && a.col_iter().all(|column| column.iter().all(is_whole)))
}

fn solve<T: Number>(augmented: MatRef<T>) -> Factors {
    let (a, b) = augmented.split_at_col(augmented.nrows());
    let lu = a.partial_piv_lu();
    if is_singular(a, &lu) {
        return Err("is singular, so it has no inverse");
    }
    Ok(vec![listed(lu.solve(b).as_ref(), 1.0)])
}

fn pivots<T: Number>(a: MatRef<T>) -> Vec<Complex64> {
    let lu = a.partial_piv_lu();
    if is_singular(a, &lu) {
        return vec![Complex64::ZERO; a.nrows()];
    }
    let mut order = lu.P().arrays().0.to_vec();
    let mut pivots = listed(lu.U().diagonal().column_vector().as_mat(), 1.0);
    for row in 0..order.len() {
        while order[row] != row {
            let place = order[row];
            order.swap(row, place);
            pivots[0] = -pivots[0];
        }
    }
    pivots
}

fn qr<T: Number>(a: MatRef<T>, complete: bool) -> Factors {
    let (a, scale) = scaled(a)?;
    let qr = a.qr();
    let (q, r) = if complete { (qr.compute_Q(), qr.R()) } else { (qr.compute_thin_Q(), qr.thin_R()) };
    let element =
        |row, column| if row <= column && row < r.nrows() { r[(row, column)] } else { <T as From<f64>>::from(0.0) };
    let r = Mat::from_fn(q.ncols(), a.ncols(), element);
    Ok(vec![listed(q.as_ref(), 1.0), listed(r.as_ref(), scale)])
}

fn svd<T: Number>(a: MatRef<T>, full: bool) -> Factors {
    let (a, scale) = scaled(a)?;
    let svd = if full { a.svd() } else { a.thin_svd() }.map_err(|_| DIVERGES)?;
    let adjoint = listed(svd.V().transpose(), 1.0).iter().map(Complex64::conj).collect();
    Ok(vec![listed(svd.U(), 1.0), listed(svd.S().column_vector().as_mat(), scale), adjoint])
}

fn eigh<T: Number>(a: MatRef<T>) -> Factors {
    let mirrored = |row, column| if row >= column { a[(row, column)] } else { a[(column, row)].conj() };
    let (a, scale) = scaled(Mat::from_fn(a.nrows(), a.ncols(), mirrored).as_ref())?;
    let eigen = a.self_adjoint_eigen(Side::Lower).map_err(|_| DIVERGES)?;
    Ok(vec![listed(eigen.S().column_vector().as_mat(), scale), listed(eigen.U(), 1.0)])
}

/// As in LAPACK, each vector has length 1, and its greatest element is real.
fn eig<T: Number>(a: MatRef<T>) -> Factors {
    let (a, scale) = scaled(a)?;
    let eigen = a.eigen().map_err(|_| DIVERGES)?;
    let mut vectors = eigen.U().to_owned();
    for vector in vectors.col_iter_mut() {
        let greatest = vector.as_ref().iter().copied().max_by(|a, b| a.norm().total_cmp(&b.norm())).unwrap_or_default();
        let turn = greatest.conj() / greatest.norm() / vector.norm_l2();
        vector.iter_mut().for_each(|element| *element *= turn);
    }
    Ok(vec![listed(eigen.S().column_vector().as_mat(), scale), listed(vectors.as_ref(), 1.0)])
}
