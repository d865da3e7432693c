//! The parts of complex numbers, other views of the same bytes, and Fourier transforms.

use super::index::{Index, along};
use super::prelude::*;
use super::view::{expanded, moved};
use super::{axes::AxisRef, join::stack, strides::is_contiguous_along_last};

/// For an operation that has no meaning for complex numbers.
pub fn require_real(x: &Tensor) -> Result<()> {
    if x.dtype.is_complex() { Err(x.refusal_of_complex()) } else { Ok(()) }
}

/// The same memory as elements of another dtype. If their size differs, the last axis makes up for that.
pub fn reinterpreted(x: &Tensor, dtype: DType) -> Result<Tensor> {
    let (old, new) = (x.dtype.size(), dtype.size());
    if old == new {
        return Ok(x.alias(x.axes.clone())?.strided(x, <[Dim]>::to_vec).read_as(dtype));
    }
    let refuse = |reason: &str| error!(Code::ShapeView, "cannot view {x} as {dtype}: {reason}").blame(x);
    let last = x.rank().checked_sub(1).ok_or_else(|| refuse("it has no axis to change the size of"))?;
    let in_bytes = |size: &Dim| size * old;
    require(in_bytes(x.size(last)).divisible_by(new))
        .map_err(|why| refuse("its last axis does not hold a whole number of those").because(why))?;
    let mut axes = x.axes.clone();
    axes[last] = axes[last].resized(in_bytes(x.size(last)).floor_div(&new.into()));
    let rescaled = |step: isize| (step * old as isize % new as isize == 0).then(|| step * old as isize / new as isize);
    let arrange = |layout: &Layout| {
        let outer =
            layout.axes[..last].iter().map(|&(size, step)| Some((size, rescaled(step * isize::from(size > 1))?)));
        let axes = outer.chain([Some((axes[last].len(), 1))]).collect::<Option<_>>()?;
        Some(Layout { offset: rescaled(layout.offset)?, axes })
    };
    if !is_contiguous_along_last(x) || x.layout.as_ref().is_some_and(|layout| arrange(layout).is_none()) {
        return Err(refuse("its last axis is not contiguous in memory").help("copy it first"));
    }
    let view = x.view(axes.clone(), arrange)?.strided(x, |strides| {
        strides[..last].iter().map(|stride| in_bytes(stride).floor_div(&new.into())).chain([Dim::ONE]).collect()
    });
    Ok(view.read_as(dtype))
}

fn part(x: &Tensor, which: i64) -> Result<Tensor> {
    along(&reinterpreted(&expanded(x, &[x.rank()])?, x.dtype.real())?, x.rank(), Index::At(which.into()))
}

/// A view.
pub fn real_part(x: &Tensor) -> Result<Tensor> {
    if x.dtype.is_complex() { part(x, 0) } else { Ok(x.clone()) }
}

/// A view, or zeros for real numbers.
pub fn imaginary_part(x: &Tensor) -> Result<Tensor> {
    if x.dtype.is_complex() { part(x, 1) } else { super::create::zeros(x.dtype, x.axes.clone()) }
}

pub fn conjugate(x: &Tensor) -> Result<Tensor> {
    if x.dtype.is_complex() { x.apply(&ufunc::CONJUGATE) } else { Ok(x.clone()) }
}

/// Applies a product of real tensors to complex ones, part by part.
pub fn bilinear(a: &Tensor, b: &Tensor, product: impl Fn(&Tensor, &Tensor) -> Result<Tensor>) -> Result<Tensor> {
    let dtype = super::elementwise::result_type(&[a, b]);
    let parts = |x: &Tensor| -> Result<_> {
        Ok((real_part(x)?.copied(dtype.real())?, imaginary_part(x)?.copied(dtype.real())?))
    };
    let ((a_real, a_imaginary), (b_real, b_imaginary)) = (parts(a)?, parts(b)?);
    let real = product(&a_real, &b_real)?.sub(product(&a_imaginary, &b_imaginary)?)?;
    let imaginary = product(&a_real, &b_imaginary)?.add(product(&a_imaginary, &b_real)?)?;
    let last = real.rank();
    along(&reinterpreted(&stack(&[real, imaginary], &AxisRef::Number(-1))?, dtype)?, last, Index::At(Dim::ZERO))
}

/// The discrete Fourier transform along an axis, as `c128` and without scaling.
pub fn fourier(x: &Tensor, axis: usize, is_inverse: bool) -> Result<Tensor> {
    let last = x.rank() - 1;
    let lanes = moved(x, &[axis], &[last])?;
    let transformed = Tensor::compute_all(DType::C128, lanes.axes.clone(), &[&lanes], |views, out| {
        let length = x.axes[axis].len();
        // A plan for a prime length keeps several tables of twice that length.
        crate::limits::reserve(256 * length as u128, || format!("a transform of {length} elements"))?;
        views[0].copy_to(out, DType::C128);
        kernels::complex::fourier(bytemuck::cast_slice_mut(out), length, is_inverse);
        Ok(())
    })?;
    moved(&transformed, &[last], &[axis])
}
