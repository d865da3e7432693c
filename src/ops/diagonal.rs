//! Diagonals and triangles of matrices.

use super::axes::require_rank;
use super::broadcast::assign;
use super::create::{banded, zeros};
use super::elementwise::choose;
use super::prelude::*;
use smallvec::smallvec;

/// A view with the other axes first, and then the `k`th diagonal of these two.
pub fn diagonal(x: &Tensor, k: &Dim, rows: usize, columns: usize) -> Result<Tensor> {
    if rows == columns {
        return Err(error!(Code::ShapeAxis, "a diagonal needs two different axes, but both are axis {rows}").blame(x));
    }
    let (down, right) = ((-k).greatest(&Dim::ZERO), k.greatest(&Dim::ZERO));
    let line = x.axes[rows].resized((x.size(rows) - &down).least(&(x.size(columns) - &right)).greatest(&Dim::ZERO));
    let others = || (0..x.rank()).filter(|axis| ![rows, columns].contains(axis));
    x.view(others().map(|axis| x.axes[axis].clone()).chain([line.clone()]).collect(), |layout| {
        let (mut view, row_step, column_step) = (layout.picked(others()), layout.axes[rows].1, layout.axes[columns].1);
        if line.len() > 0 {
            view.offset += down.known()? as isize * row_step + right.known()? as isize * column_step;
        }
        view.axes.push((line.len(), row_step + column_step));
        Some(view)
    })
}

/// A square matrix with `vector` as its `k`th diagonal.
pub fn from_diagonal(vector: &Tensor, k: &Dim) -> Result<Tensor> {
    let side = vector.axes[0].resized(vector.size(0) + k.greatest(&Dim::ZERO) - k.least(&Dim::ZERO));
    let matrix = zeros(vector.dtype, smallvec![side.clone(), side])?;
    if matrix.has_data() {
        assign(&diagonal(&matrix, k, 0, 1)?, vector)?;
    }
    Ok(matrix)
}

/// Keeps the elements of each matrix where `test(column - row, k)` holds. A vector stands for every row.
pub fn triangle(x: &Tensor, k: &Dim, name: &str, test: fn(&i64, &i64) -> bool) -> Result<Tensor> {
    require_rank(x, 1, name)?;
    let (rows, columns) = (&x.axes[x.rank().saturating_sub(2)], &x.axes[x.rank() - 1]);
    choose(&banded(rows.clone(), columns.clone(), k, DType::Bool, test)?, x, &Tensor::weak(Scalar::Bool(false)))
}
