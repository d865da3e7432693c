//! Matrix products.

use super::axes::{require_rank, require_same};
use super::broadcast::{broadcast_leading, broadcast_to, shape_of};
use super::elementwise::result_type;
use super::prelude::*;
use super::reshape::{flattened, regrouped};
use super::view::{expanded, matrix_transpose, permuted};

pub static MATMUL: Op = Op::new("matmul", Class::Product).needing(Needs::Factors);
pub static DOT: Op = Op::new("dot", Class::Product);

/// Requires that the last axis of `a` fits the rows of `b`, and gives the position of those.
fn require_inner(a: &Tensor, b: &Tensor) -> Result<usize> {
    let rows = b.rank().saturating_sub(2);
    require_same((a, a.rank() - 1), (b, rows), Code::ShapeMatmul, |left, right| {
        let left = if a.rank() == 1 { count(left, "element") } else { count(left, "column") };
        let right = if b.rank() == 1 { count(right, "element") } else { count(right, "row") };
        format!("cannot multiply matrices: {left} on the left, {right} on the right")
    })?;
    Ok(rows)
}

pub fn matmul(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    [a, b].into_iter().try_for_each(|side| {
        require_rank(side, 1, "matmul").map_err(|error| error.help("`*` multiplies by a scalar"))
    })?;
    require_inner(a, b)?;
    let mut axes = broadcast_leading(&[a, b], 2, "multiply batches of matrices")?;
    let batch = shape_of(&axes);
    let is_recorded = crate::tensor::is_recording() && (a.is_tracked() || b.is_tracked());
    let saved = is_recorded.then(|| as_multiplied(a, b, &axes)).transpose()?;
    let [a, b] = saved.as_ref().map_or([a, b], |[a, b]| [a, b]);
    axes.extend(a.rank().checked_sub(2).map(|rows| a.axes[rows].clone()));
    axes.extend((b.rank() > 1).then(|| b.axes[b.rank() - 1].clone()));
    if a.dtype.is_complex() || b.dtype.is_complex() {
        return super::complex::bilinear(a, b, matmul);
    }
    crate::tensor::charge(|| element_count(&axes) * a.size(a.rank() - 1) * 2);
    let (recording, dtype) = (Recording::of(&[a, b]), result_type(&[a, b]));
    let wide = dtype.widened();
    let right = if b.rank() == 1 { expanded(b, &[1])? } else { b.clone() };
    // The kernel reads a transposed left factor at half its speed, so a wide product repays a copy of modest size.
    // One of another dtype is copied by the kernel anyway.
    let is_wide = right.size(right.rank() - 1).known() >= Some(512);
    let left = match a.rank() {
        1 => expanded(a, &[0])?,
        2 if is_wide && a.dtype == wide && a.count().known().is_some_and(|count| count <= 1 << 24) => a.contiguous()?,
        _ => a.clone(),
    };
    let product = Tensor::compute_all(wide, axes, &[&left, &right], |views, out| {
        reserve_copies(views, wide, 0)?;
        match views[0].layout.len() {
            0 => out.fill(0),
            _ => kernels::matmul(&views[0], &views[1], &batch, wide, out),
        }
        Ok(())
    })?;
    let product = product.cast(dtype)?.scalar_if_rank_0();
    Ok(recording.finish(product, |_| Derivative::each(&[a.needed_by(b), b.needed_by(a)], gradient_of_factor)))
}

/// The factors as PyTorch saves them. It merges the axes before their matrices, and copies where strides forbid that.
fn as_multiplied(a: &Tensor, b: &Tensor, batch: &[Axis]) -> Result<[Tensor; 2]> {
    if b.rank() <= 2 {
        return Ok([with_merged_axes(a, a.rank() - 1)?, b.clone()]);
    }
    let stretched = |x: &Tensor| match x.rank() {
        ..=2 => Ok(x.clone()),
        rank if element_count(&x.axes[..rank - 2]) == element_count(batch) => with_merged_axes(x, rank - 2),
        rank => with_merged_axes(&broadcast_to(x, [batch, &x.axes[rank - 2..]].concat().into())?, batch.len()),
    };
    Ok([stretched(a)?, stretched(b)?])
}

/// `x` if its first `count` axes could be viewed as one, and else a copy.
pub(super) fn with_merged_axes(x: &Tensor, count: usize) -> Result<Tensor> {
    if super::strides::breaks(x).iter().any(|axis| axis + 1 < count) { x.copied(x.dtype) } else { Ok(x.clone()) }
}

/// `left`ᵀ `right`, over all the rows of a batch.
pub(super) fn summed_over_rows(left: &Tensor, right: &Tensor) -> Result<Tensor> {
    let rows = |x: &Tensor| if x.rank() == 2 { Ok(x.clone()) } else { flattened(x, 0..x.rank() - 1) };
    matmul(&matrix_transpose(&rows(left)?)?, &rows(right)?)
}

fn gradient_of_factor(back: &Back, g: &Tensor, input: usize) -> Result<Tensor> {
    // A vector is a matrix of one row on the left, and of one column on the right.
    let (is_row, is_column) = (back.axes(0).len() == 1, back.axes(1).len() == 1);
    let g = if is_column { expanded(g, &[g.rank()])? } else { g.clone() };
    let g = if is_row { expanded(&g, &[g.rank() - 1])? } else { g };
    let other = back.saved(1 - input)?;
    if input == 0 {
        return matmul(&g, &if is_column { expanded(other, &[0])? } else { matrix_transpose(other)? });
    }
    let a = if is_row { expanded(other, &[0])? } else { other.clone() };
    match back.axes(1).len() {
        1 => flattened(&summed_over_rows(&a, &g)?, 0..2),
        2 => summed_over_rows(&a, &g),
        _ => matmul(&matrix_transpose(&a)?, &g),
    }
}

/// Makes sure of room for the copies that a product of `factors` needs, and for `more` bytes.
pub fn reserve_copies(factors: &[kernels::View], wide: DType, more: u128) -> Result<()> {
    let copies: u128 = factors.iter().map(|view| kernels::copied_bytes(view, wide)).sum();
    crate::limits::reserve(copies + more, || "a working copy".into())
}

pub fn dot(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    match (a.rank(), b.rank()) {
        (0, _) | (_, 0) => a.clone().with_form(Form::Scalar).mul(b.clone().with_form(Form::Scalar)),
        (_, 1 | 2) => matmul(a, b),
        _ => contract(a, &[a.rank() - 1], b, &[require_inner(a, b)?]),
    }
}

/// Sums over pairs of axes that are known to fit. The result has the other axes of `a`, then those of `b`.
pub fn contract(a: &Tensor, a_axes: &[usize], b: &Tensor, b_axes: &[usize]) -> Result<Tensor> {
    let others = |x: &Tensor, summed: &[usize]| (0..x.rank()).filter(|axis| !summed.contains(axis)).collect::<Vec<_>>();
    let matrix = |x: &Tensor, rows: &[usize], columns: &[usize]| {
        flattened(&flattened(&permuted(x, [rows, columns].concat())?, rows.len()..x.rank())?, 0..rows.len())
    };
    let (rows, columns) = (others(a, a_axes), others(b, b_axes));
    let axes =
        rows.iter().map(|&axis| a.axes[axis].clone()).chain(columns.iter().map(|&axis| b.axes[axis].clone())).collect();
    Ok(regrouped(&matmul(&matrix(a, &rows, a_axes)?, &matrix(b, b_axes, &columns)?)?, axes)?.scalar_if_rank_0())
}
