//! Linear algebra on batches of matrices.

mod gradients;

use super::axes::{require_rank, require_same};
use super::broadcast::{broadcast_leading, broadcast_to};
use super::complex::conjugate;
use super::create::{banded, zeros};
use super::elementwise::choose;
use super::prelude::*;
use super::product::matmul;
use super::reduce::{Over, reduce, sum};
use super::view::{expanded, matrix_transpose, padded_right};
use super::{axes::AxisRef, index, join::concat};
use crate::limits::{abandonable, check_interrupt, reserve};
use kernels::{complex::Pair, complex::loaded, decompose::Method};

pub static SVD: Op = Op::new("svd", Class::Other);

/// A decomposition works on about this many copies of its matrix and its results.
const WORKING_COPIES: u128 = 4;

/// From about this many steps on, a decomposition takes long enough to want Ctrl-C.
const LONG: usize = 1 << 24;

/// The batch axes, the rows and the columns.
fn matrices<'a>(x: &'a Tensor, name: &str) -> Result<(&'a [Axis], &'a Axis, &'a Axis)> {
    require_rank(x, 2, name).map_err(|error| error.raising(crate::native::Native::LinAlgError))?;
    let rows = x.rank() - 2;
    Ok((&x.axes[..rows], &x.axes[rows], &x.axes[rows + 1]))
}

fn require_square(x: &Tensor, name: &str) -> Result<Axis> {
    let (batch, rows, columns) = matrices(x, name)?;
    require(rows.size.equals(&columns.size)).map_err(|why| {
        let (rows, columns) = (count(rows, "row"), count(columns, "column"));
        error!(Code::ShapeSquare, "`{name}` needs a square matrix, but this one has {rows} and {columns}")
            .because(why)
            .blame_axis(x, batch.len() + 1)
    })?;
    Ok(rows.joined(columns))
}

fn shorter(rows: &Axis, columns: &Axis) -> Axis {
    let size = rows.size.least(&columns.size);
    if size == columns.size { columns.clone() } else { rows.resized(size) }
}

fn last_axis(x: &Tensor) -> Over {
    Over { axes: vec![x.rank() - 1], keepdims: false }
}

fn adjoint(x: &Tensor) -> Result<Tensor> {
    matrix_transpose(&conjugate(x)?)
}

/// Decomposes each matrix of `x`. Each result has its dtype, the batch axes of `x`, and then its own axes.
fn factored<const N: usize>(x: &Tensor, parts: [(DType, &[&Axis]); N], method: Method) -> Result<[Tensor; N]> {
    let (batch, rows, columns) = matrices(x, "linalg")?;
    let mut results: [Tensor; N] = std::array::from_fn(|_| x.clone());
    for (result, (dtype, own)) in results.iter_mut().zip(parts) {
        let axes = batch.iter().chain(own.iter().copied()).cloned().collect();
        *result = Tensor::without_data(dtype.or_f64(), axes)?.with_dialect(x.dialect).without_gradient(&[x]);
    }
    let lengths = Vec::from_iter(results.iter().chain([x]).map(|each| each.count().known().unwrap_or(0) as usize));
    if !x.has_data() || !lengths.iter().copied().all(crate::tensor::keeps_data) {
        return Ok(results);
    }
    reserve(lengths.iter().map(|length| *length as u128).sum::<u128>() * 16 * WORKING_COPIES, || {
        format!("decomposing {x}")
    })?;
    let shape = [rows.len(), columns.len()];
    let work: Box<dyn FnOnce() -> _ + Send> = if x.dtype.is_complex() {
        let elements = Vec::from_iter(x.to_vec::<Pair>()?.into_iter().map(loaded));
        Box::new(move || method.run(&elements, shape))
    } else {
        let elements = x.to_vec::<f64>()?;
        Box::new(move || method.run(&elements, shape))
    };
    let is_long = (shape[0] * shape[1]).saturating_mul(shape[0].max(shape[1])) > LONG;
    let values = if is_long { abandonable(work)? } else { work() }.map_err(|(at, fault)| {
        let subject = if batch.is_empty() { "the matrix".into() } else { format!("matrix {at} of the batch") };
        error!(Code::ValueMatrix, "{subject} {fault}").blame(x)
    })?;
    check_interrupt()?;
    for (which, (result, (_, own))) in results.iter_mut().zip(parts).enumerate() {
        let side = own[own.len() - 1].len();
        let element = |at: usize| match values.get(which) {
            Some(values) => [values[at].re, values[at].im],
            // What an empty matrix leaves to fill is a whole orthogonal basis.
            None => [f64::from(at / side % side == at % side), 0.0],
        };
        *result =
            Tensor::from_fn(result.dtype, result.axes.clone(), element)?.with_dialect(x.dialect).without_gradient(&[x]);
    }
    Ok(results)
}

/// A decomposition whose gradient needs only its results.
fn recorded<const N: usize>(
    x: &Tensor,
    derive: fn(&[Tensor]) -> Derivative,
    decompose: impl FnOnce() -> Result<[Tensor; N]>,
) -> Result<[Tensor; N]> {
    let recording = Recording::of(&[x]);
    let mut results = decompose()?;
    let derivative = derive(&results);
    recording.finish_all(&mut results, derivative);
    Ok(results)
}

/// Requires one row of `b` for each row of `a`, and gives `b` as matrices.
fn right_hand_sides(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    require_same((a, a.rank() - 2), (b, b.rank().saturating_sub(2)), Code::ShapeSolve, |equations, given| {
        let given = count(given, if b.rank() == 1 { "element" } else { "row" });
        format!("cannot solve: the matrix has {} but the right-hand side has {given}", count(equations, "row"))
    })
    .map_err(|error| match b.rank() + 1 == a.rank() && b.rank() > 1 && error.help.is_none() {
        true => error.help("a batch of vectors needs a last axis of 1, as in `b[..., None]`"),
        false => error,
    })?;
    padded_right(b, 2)
}

fn first_column_if(is_vector: bool, x: Tensor) -> Result<Tensor> {
    if is_vector { index::along(&x, x.rank() - 1, index::Index::At(Dim::ZERO)) } else { Ok(x) }
}

pub fn solve(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let side = require_square(a, "solve")?;
    require_rank(b, 1, "solve")?;
    let sides = right_hand_sides(a, b)?;
    let batch = broadcast_leading(&[a, b], 2, "solve batches of systems")?;
    let stretched = |x: &Tensor| {
        let axes = batch.iter().chain(&x.axes[x.rank() - 2..]).cloned().collect();
        broadcast_to(&x.cast(x.dtype.or_f64())?, axes)
    };
    let recording = Recording::of(&[a, &sides]);
    let augmented = concat(&[stretched(a)?, stretched(&sides)?], &AxisRef::Number(-1))?;
    let shape = [&a.axes[a.rank() - 1].joined(&side), &sides.axes[sides.rank() - 1]];
    let [solution] = factored(&augmented, [(augmented.dtype, &shape)], Method::Solve).map_err(|mut error| {
        error.operands.clear();
        error.blame(a)
    })?;
    first_column_if(b.rank() == 1, recording.finish(solution, |solution| gradients::of_solve(a, solution)))
}

fn identity_like(a: &Tensor) -> Result<Tensor> {
    banded(a.axes[a.rank() - 1].clone(), a.axes[a.rank() - 2].clone(), &Dim::ZERO, a.dtype, i64::eq)
}

pub fn inverse(a: &Tensor) -> Result<Tensor> {
    require_square(a, "inv")?;
    let recording = Recording::of(&[a]);
    Ok(recording.finish(solve(a, &identity_like(a)?)?, gradients::of_inverse))
}

/// The sign of the determinant and the logarithm of its size, in double precision.
fn signed_logarithm(a: &Tensor, name: &str) -> Result<[Tensor; 2]> {
    let side = require_square(a, name)?;
    let recording = Recording::of(&[a]);
    let [pivots] = factored(a, [(a.dtype.promote(DType::F64), &[&side])], Method::Pivots)?;
    let (signs, over) = (pivots.apply(&ufunc::SIGN)?, last_axis(&pivots));
    let logarithms = pivots.apply(&ufunc::ABSOLUTE)?.apply(&ufunc::LOG)?;
    let mut results = [reduce(&ufunc::MULTIPLY, &signs, &over, None)?, sum(&logarithms, &over)?];
    recording.finish_all(&mut results, gradients::of_log_determinant(a));
    Ok(results)
}

fn rounded_to(dtype: DType, result: &Tensor) -> Result<Tensor> {
    result.cast(dtype.or_f64()).map(Tensor::scalar_if_rank_0)
}

pub fn slogdet(a: &Tensor) -> Result<[Tensor; 2]> {
    let [sign, logarithm] = signed_logarithm(a, "slogdet")?;
    Ok([rounded_to(a.dtype, &sign)?, rounded_to(a.dtype.real(), &logarithm)?])
}

pub fn determinant(a: &Tensor) -> Result<Tensor> {
    let [sign, logarithm] = signed_logarithm(a, "det")?;
    rounded_to(a.dtype, &sign.mul(logarithm.apply(&ufunc::EXP)?)?)
}

pub fn cholesky(a: &Tensor, upper: bool) -> Result<Tensor> {
    let side = require_square(a, "cholesky")?;
    let flipped = |x: &Tensor| if upper { adjoint(x) } else { Ok(x.clone()) };
    let a = &flipped(a)?;
    let recording = Recording::of(&[a]);
    let [lower] = factored(a, [(a.dtype, &[&side, &side])], Method::Cholesky)?;
    flipped(&recording.finish(lower, gradients::of_cholesky))
}

pub fn qr(a: &Tensor, complete: bool) -> Result<[Tensor; 2]> {
    let (_, rows, columns) = matrices(a, "qr")?;
    let inner = if complete { rows.clone() } else { shorter(rows, columns) };
    let derive = if inner.size == columns.size { gradients::of_qr } else { |_: &[Tensor]| Derivative::missing() };
    recorded(a, derive, || {
        factored(a, [(a.dtype, &[rows, &inner]), (a.dtype, &[&inner, columns])], Method::Qr { complete })
    })
}

pub fn svd(a: &Tensor, full: bool) -> Result<[Tensor; 3]> {
    let (_, rows, columns) = matrices(a, "svd")?;
    let inner = shorter(rows, columns);
    let (left, right) = if full { (rows, columns) } else { (&inner, &inner) };
    let parts: [(_, &[_]); 3] = [(a.dtype, &[rows, left]), (a.dtype.real(), &[&inner]), (a.dtype, &[right, columns])];
    recorded(a, gradients::of_svd, || factored(a, parts, Method::Svd { full }))
}

pub fn singular_values(a: &Tensor) -> Result<Tensor> {
    if a.is_tracked() {
        return svd(a, false).map(|[_, values, _]| values);
    }
    let (_, rows, columns) = matrices(a, "svd")?;
    factored(a, [(a.dtype.real(), &[&shorter(rows, columns)])], Method::SingularValues).map(|[values]| values)
}

pub fn eigh(a: &Tensor, upper: bool, name: &str) -> Result<[Tensor; 2]> {
    let side = require_square(a, name)?;
    let lower = if upper { adjoint(a)? } else { a.clone() };
    let parts: [(_, &[_]); 2] = [(a.dtype.real(), &[&side]), (a.dtype, &[&side, &side])];
    recorded(&lower, gradients::of_eigh, || factored(&lower, parts, Method::Eigh))
}

/// The eigenvalues and the eigenvectors, both complex.
pub fn eig(a: &Tensor) -> Result<[Tensor; 2]> {
    let (side, dtype) = (require_square(a, "eig")?, a.dtype.or_f64().as_complex());
    factored(a, [(dtype, &[&side]), (dtype, &[&side, &side])], Method::Eig)
}

/// The matrices that one triangle of `a` stands for.
pub fn hermitian(a: &Tensor) -> Result<Tensor> {
    let side = require_square(a, "hermitian")?;
    choose(&banded(side.clone(), side, &Dim::ZERO, DType::Bool, i64::le)?, a, &adjoint(a)?)
}

/// Which singular values are above `ratio` times the greatest.
fn significant(values: &Tensor, ratio: &Tensor) -> Result<Tensor> {
    let last = values.rank() - 1;
    let greatest = match values.size(last).is(0) {
        true => values.clone(),
        false => index::narrowed(values, last, &Dim::ZERO, Axis::new(1))?,
    };
    values.combine(&ufunc::GREATER, greatest.mul(expanded(ratio, &[ratio.rank()])?)?)
}

/// The share of the greatest singular value that rounding alone can explain.
fn rounding_ratio(a: &Tensor) -> Result<Tensor> {
    let epsilon = if a.dtype.or_f64().real() == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() };
    Tensor::from(&a.size(a.rank() - 2).greatest(a.size(a.rank() - 1))).mul(epsilon)
}

/// The pseudo-inverse, the singular values, and which of those count.
fn truncated_inverse(a: &Tensor, ratio: &Tensor) -> Result<[Tensor; 3]> {
    let [u, values, vh] = svd(a, false)?;
    let kept = significant(&values, ratio)?;
    let inverted = choose(&kept, &Tensor::from(1.0).div(&values)?, &0.0.into())?;
    let scaled = adjoint(&u)?.mul(expanded(&inverted, &[inverted.rank()])?)?;
    Ok([matmul(&adjoint(&vh)?, &scaled)?, values, kept])
}

pub fn pseudo_inverse(a: &Tensor, ratio: &Tensor) -> Result<Tensor> {
    require_rank(a, 2, "pinv")?;
    truncated_inverse(a, ratio).map(|[inverse, ..]| inverse)
}

pub fn rank(a: &Tensor, tolerance: Option<Tensor>, ratio: Option<Tensor>) -> Result<Tensor> {
    let a = super::view::padded_left(a, 2)?;
    let values = singular_values(&a)?;
    let kept = match tolerance {
        Some(least) => values.combine(&ufunc::GREATER, expanded(&least, &[least.rank()])?)?,
        None => significant(&values, &ratio.map_or_else(|| rounding_ratio(&a), Ok)?)?,
    };
    sum(&kept, &last_axis(&kept))
}

/// The solution, the squared residuals, the rank and the singular values.
pub fn least_squares(a: &Tensor, b: &Tensor, ratio: Option<Tensor>) -> Result<[Tensor; 4]> {
    if let Some(x) = [(a, 2..=2), (b, 1..=2)].into_iter().find(|(x, ranks)| !ranks.contains(&x.rank())).map(|x| x.0) {
        let error = error!(Code::ShapeRank, "`lstsq` takes one matrix, and a vector or matrix to fit, but not {x}");
        return Err(error.blame(x));
    }
    let sides = right_hand_sides(a, b)?;
    let a = a.cast(a.dtype.or_f64().promote(b.dtype.or_f64()))?;
    let [inverse, values, kept] = truncated_inverse(&a, &ratio.map_or_else(|| rounding_ratio(&a), Ok)?)?;
    let (solution, rank) = (matmul(&inverse, &sides)?, sum(&kept, &Over::all(&kept))?);
    let none = |size: Dim| zeros(a.dtype.real(), [Axis::new(size)].into_iter().collect());
    // There are residuals only if the system has more equations than unknowns, and determines them all.
    let residuals = match rank.first() {
        _ if a.size(0).at_most(a.size(1)).is_certain() => none(Dim::ZERO)?,
        None => none(Dim::unknown())?,
        Some(rank) if !a.size(1).is(rank.bits()) => none(Dim::ZERO)?,
        Some(_) => {
            let errors = matmul(&a, &solution)?.sub(&sides)?.apply(&ufunc::ABSOLUTE)?;
            sum(&errors.mul(&errors)?, &Over { axes: vec![0], keepdims: false })?
        }
    };
    Ok([first_column_if(b.rank() == 1, solution)?, residuals, rank.cast(DType::I32)?.scalar_if_rank_0(), values])
}

pub fn matrix_power(a: &Tensor, exponent: &Dim) -> Result<Tensor> {
    require_square(a, "matrix_power")?;
    let Some(exponent) = exponent.known() else { return Tensor::without_data(a.dtype, a.axes.clone()) };
    let Some(highest_bit) = exponent.unsigned_abs().checked_ilog2() else {
        return super::create::full(a.dtype, a.axes.clone(), &identity_like(a)?);
    };
    let base = if exponent < 0 { inverse(a)? } else { a.clone() };
    (0..highest_bit).rev().try_fold(base.clone(), |power, bit| {
        let square = matmul(&power, &power)?;
        if exponent.unsigned_abs() >> bit & 1 == 1 { matmul(&square, &base) } else { Ok(square) }
    })
}
