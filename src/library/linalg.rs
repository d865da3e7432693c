//! `numpy.linalg`.

use super::{one_of, prelude::*};
use crate::eval::Space;
use crate::ops::norm::{Order, norm};
use crate::ops::{linalg, product::dot, reduce::Over};
use crate::value::{Tuple, TupleKind};

pub fn register(r: &mut Registry) {
    r.space("numpy");
    r.constant("linalg", Value::opaque(Space("numpy.linalg")));
    r.space("numpy.linalg");
    ["matmul", "outer", "cross", "tensordot", "vecdot", "matrix_transpose"]
        .into_iter()
        .for_each(|name| r.alias(name, "numpy", name));
    r.def(
        "norm(x, ord=None, axis|dim=None, keepdims|keepdim=False)",
        "The length of vectors along one axis, or a norm of matrices along two. Those axes are dropped.",
        "linalg.norm(ones((2, 4)), axis=1)",
        |c| {
            let x = c.tensor("x")?;
            let order = match c.get("ord") {
                Value::None => Order::Euclidean,
                Value::Str(_) => one_of(c, "ord", &[("fro", Order::Frobenius), ("nuc", Order::Nuclear)])?,
                _ => Order::Power(c.float("ord")?),
            };
            let axes = if c.has("axis") { c.axes("axis", &x)? } else { Over::all(&x).axes };
            c.note_axes(&x, &axes);
            norm(&x, order, &Over { axes, keepdims: c.flag("keepdims")? })
        },
    )
    .is(&ops::norm::NORM);
    r.def(
        "solve(a, b)",
        "The x with a @ x == b, for a [..., n, n] and b [n] or [..., n, k].",
        "linalg.solve(2 * eye(3), arange(3))",
        |c| linalg::solve(&c.tensor("a")?, &c.tensor("b")?),
    );
    r.def("inv(a)", "The inverse of each matrix of [..., n, n].", "linalg.inv(2 * eye(2))", |c| {
        linalg::inverse(&c.tensor("a")?)
    });
    r.def(
        "pinv(a, rcond|rtol=None, hermitian=False)",
        "The pseudo-inverse: [..., n, m] gives [..., m, n].",
        "linalg.pinv(eye(2, 3))",
        |c| linalg::pseudo_inverse(&matrix(c, "a")?, &c.optional("rcond", Value::to_tensor)?.unwrap_or(1e-15.into())),
    );
    r.def("det(a)", "The determinant: [..., n, n] gives [...].", "linalg.det(2 * eye(2))", |c| {
        linalg::determinant(&c.tensor("a")?)
    });
    r.def(
        "slogdet(a)",
        "The sign of the determinant, and the logarithm of its size.",
        "linalg.slogdet(-eye(3))",
        |c| Ok(named("SlogdetResult", &["sign", "logabsdet"], &linalg::slogdet(&c.tensor("a")?)?)),
    );
    r.def(
        "cholesky(a, *, upper=False)",
        "The lower triangle L with L @ L.mT == a, for positive definite matrices [..., n, n].",
        "linalg.cholesky(4 * eye(2))",
        |c| linalg::cholesky(&c.tensor("a")?, c.flag("upper")?),
    );
    r.def(
        "qr(a, mode='reduced')",
        "[..., n, m] as orthonormal Q [..., n, k] times triangular R [..., k, m]. k is min(n, m), or n if 'complete'.",
        "linalg.qr(eye(3, 2))",
        |c| {
            let modes = [("reduced", (false, true)), ("complete", (true, true)), ("r", (false, false))];
            let (complete, wants_q) = one_of(c, "mode", &modes)?;
            let factors = linalg::qr(&c.tensor("a")?, complete)?;
            Ok(if wants_q { named("QRResult", &["Q", "R"], &factors) } else { factors[1].clone().into() })
        },
    );
    r.def(
        "svd(a, full_matrices=True, compute_uv=True, hermitian=False)",
        "[..., n, m] as U [..., n, n], S [..., k] and Vh [..., m, m], with k = min(n, m); or U and Vh cut to k.",
        "linalg.svd(eye(3, 2), full_matrices=False)",
        |c| match c.flag("compute_uv")? {
            true => {
                Ok(named("SVDResult", &["U", "S", "Vh"], &linalg::svd(&matrix(c, "a")?, c.flag("full_matrices")?)?))
            }
            false => linalg::singular_values(&matrix(c, "a")?).map(Value::from),
        },
    )
    .is(&ops::linalg::SVD);
    r.def(
        "eigh(a, UPLO='L')",
        "The rising eigenvalues [..., n] of symmetric matrices [..., n, n], and their eigenvectors as columns.",
        "linalg.eigh(eye(2))",
        |c| Ok(named("EighResult", &["eigenvalues", "eigenvectors"], &eigh(c)?)),
    );
    r.def(
        "eigvalsh(a, UPLO='L')",
        "The rising eigenvalues [..., n] of symmetric matrices [..., n, n].",
        "linalg.eigvalsh(ones((2, 2)))",
        |c| eigh(c).map(|[values, _]| values),
    );
    r.def(
        "lstsq(a, b, rcond=None)",
        "The x that brings a @ x nearest to b, for a [n, m] and b [n] or [n, k]; then residuals, rank and singular values.",
        "linalg.lstsq(eye(3, 2), arange(3))",
        |c| {
            // A negative ratio stands for the precision of the floats.
            let ratio = c.optional("rcond", Value::to_float)?.map(|ratio| if ratio < 0.0 { f64::EPSILON } else { ratio });
            linalg::least_squares(&c.tensor("a")?, &c.tensor("b")?, ratio.map(Tensor::from)).map(Value::tuple)
        },
    );
    r.def(
        "matrix_power(a, n)",
        "The product of n copies of each square matrix, or of its inverse if n is negative.",
        "linalg.matrix_power([[1, 1], [1, 0]], 10)",
        |c| linalg::matrix_power(&c.tensor("a")?, &c.dim("n")?),
    );
    r.def(
        "matrix_rank(A, tol=None, hermitian=False, *, rtol=None)",
        "How many singular values are above rounding error: [..., n, m] gives [...].",
        "linalg.matrix_rank(ones((3, 3)))",
        |c| linalg::rank(&matrix(c, "A")?, c.optional("tol", Value::to_tensor)?, c.optional("rtol", Value::to_tensor)?),
    );
    r.def(
        "multi_dot(arrays)",
        "The product of a chain of matrices.",
        "linalg.multi_dot([eye(2, 3), eye(3, 4), ones(4)])",
        |c| match &c.tensors("arrays")?[..] {
            [first, rest @ ..] if !rest.is_empty() => rest.iter().try_fold(first.clone(), |so_far, x| dot(&so_far, x)),
            _ => fail!(Code::ValueArgument, "`multi_dot` needs at least two matrices"),
        },
    );
    r.space("internal");
    r.method("_eig(a)", |c| {
        let a = c.tensor("a")?;
        let parts = linalg::eig(&a)?.map(|part| part.with_dialect(a.dialect));
        parts.iter().for_each(|part| part.place_as(&a));
        Ok(Value::tuple(parts))
    });
}

/// With `hermitian`, only the lower triangle is read.
fn matrix(c: &Call, name: &str) -> Result<Tensor> {
    if c.flag("hermitian")? { linalg::hermitian(&c.tensor(name)?) } else { c.tensor(name) }
}

fn named(class: &'static str, fields: &'static [&'static str], items: &[Tensor]) -> Value {
    Value::Tuple(Tuple::new(TupleKind::Named(class, fields), items.iter().cloned().map(Value::from).collect()))
}

fn eigh(c: &Call) -> Result<[Tensor; 2]> {
    let upper = one_of(c, "UPLO", &[("L", false), ("U", true), ("l", false), ("u", true)])?;
    linalg::eigh(&c.tensor("a")?, upper, c.builtin.name)
}
