//! New tensors.

use super::broadcast::broadcast_to;
use super::elementwise::{require_representable, result_type};
use super::prelude::*;
use crate::op::ResultOrder;
use crate::shape::assume;
use crate::tensor::Extent;
use smallvec::smallvec;

pub static ARANGE: Op = Op::new("arange", Class::Range);
pub static LINSPACE: Op = Op::new("linspace", Class::Range);
pub static ARRAY: Op = Op { order_in_torch: ResultOrder::OfOperands, ..Op::new("array", Class::Other) };
pub static TYPE: Op = Op::new("type", Class::Other);

pub fn require_sizes(axes: &[Axis]) -> Result<()> {
    axes.iter().try_for_each(|axis| {
        require(axis.size.at_least(0))
            .map_err(|why| error!(Code::ShapeSize, "a size cannot be negative, but this one is {axis}").because(why))
    })
}

pub fn zeros(dtype: DType, axes: Axes) -> Result<Tensor> {
    Tensor::compute(dtype, axes, &[], |_, _| Ok(()))
}

pub fn full(dtype: DType, axes: Axes, value: &Tensor) -> Result<Tensor> {
    require_representable(value, dtype)?;
    broadcast_to(value, axes)?.copied(dtype)
}

/// How many steps of `step` from `start` stay short of `stop`.
pub fn range_length(start: &Dim, stop: &Dim, step: &Dim) -> Result<Dim> {
    if step.is(0) {
        fail!(Code::ValueStep, "the step cannot be zero");
    }
    let (distance, step) = if is_negative(step)? { (start - stop, -step) } else { (stop - start, step.clone()) };
    Ok(match (distance.known(), step.known()) {
        (Some(distance), Some(step)) => Dim::from((distance.max(0) as usize).div_ceil(step as usize)),
        _ => distance.ceil_div(&step).greatest(&Dim::ZERO),
    })
}

/// Where the sign depends on free dims, the one that large sizes give is required.
pub fn is_negative(dim: &Dim) -> Result<bool> {
    let negative = dim.less_than(0);
    if let Some(certain) = negative.decide() {
        return Ok(certain);
    }
    let typical = !dim.depends_on_data() && negative.is_typical();
    assume(&if typical { negative } else { negative.negated() })
        .map_err(|why| error!(Code::ShapeSize, "{dim} has the wrong sign").because(why))?;
    Ok(typical)
}

/// `counted` is the axis that `stop` stands for, which the result gets if it has that size.
pub fn arange(bounds: [&Tensor; 3], counted: Option<Axis>, dtype: Option<DType>) -> Result<Tensor> {
    let dtype = dtype.unwrap_or(if result_type(&bounds).is_float() { DType::F64 } else { DType::I64 });
    let axis = |length: Dim| {
        smallvec![counted.filter(|axis| axis.size == length).unwrap_or_else(|| Axis::given(length, None))]
    };
    if let [Some(start), Some(stop), Some(step)] = bounds.map(|bound| bound.dims()?.pop()) {
        let axes = axis(range_length(&start, &stop, &step)?);
        let range = match (start.known(), step.known()) {
            (Some(start), Some(step)) => {
                Tensor::from_fn(dtype, axes, |at| start.wrapping_add(step.wrapping_mul(at as i64)))?
            }
            _ => Tensor::without_data(dtype, axes)?,
        };
        let is_known = ![&start, &step, range.size(0)].into_iter().any(Dim::depends_on_data);
        let ramp = (is_known && !range.has_data()).then(|| Extent::Ramp { first: start, steps: vec![step] });
        return Ok(range.with_extent(ramp));
    }
    let [Some(start), Some(stop), Some(step)] = bounds.map(|bound| bound.first().map(Scalar::float)) else {
        let whole = bounds.map(|bound| {
            bound
                .dims()
                .map_or(bound.first().filter(|x| x.float().fract() == 0.0).map(|x| x.bits().into()), |mut dims| {
                    dims.pop()
                })
        });
        let [Some(start), Some(stop), Some(step)] = whole else {
            return Tensor::without_data(dtype, axis(Dim::unknown()));
        };
        return Tensor::without_data(dtype, axis(range_length(&start, &stop, &step)?));
    };
    let length = ((stop - start) / step).ceil();
    if step == 0.0 {
        fail!(Code::ValueStep, "the step cannot be zero");
    } else if length.is_nan() || length > 9e18 {
        fail!(Code::LimitSize, "this range has more elements than 64 bits can count");
    }
    let step = (start + step) - start;
    Tensor::from_fn(dtype, axis(Dim::from(length as usize)), |at| start + step * at as f64)
}

/// 0, 1, 2, … along `axis`.
pub fn positions(axis: &Axis) -> Result<Tensor> {
    Tensor::from_fn(DType::I64, smallvec![axis.clone()], |at| at as i64)
}

/// The points, along a new first axis, and the step between them.
pub fn linspace(start: &Tensor, stop: &Tensor, points: &Axis, endpoint: bool) -> Result<(Tensor, Tensor)> {
    let dtype = result_type(&[start, stop]).or_f64();
    let (start, stop) = (start.cast(dtype)?, stop.cast(dtype)?);
    let step = stop.sub(&start)?.div(&(&points.size - i64::from(endpoint)).greatest(&Dim::ONE))?;
    let at = super::view::padded_right(&positions(points)?, step.rank() + 1)?;
    let values = at.cast(dtype)?.spent().mul(&step)?.spent().add(&start)?;
    if !endpoint {
        return Ok((values, step));
    }
    let last = at.combine(&ufunc::EQUAL, &(&points.size - 1).greatest(&Dim::ONE))?;
    Ok((super::elementwise::choose(&last, &stop, &values)?, step))
}

/// A matrix that is 1 where `test(column - row, k)` holds.
pub fn banded(rows: Axis, columns: Axis, k: &Dim, dtype: DType, test: fn(&i64, &i64) -> bool) -> Result<Tensor> {
    let (height, width, axes) = (rows.len(), columns.len(), smallvec![rows, columns]);
    let Some(k) = k.known() else { return Tensor::without_data(dtype, axes) };
    Tensor::compute_all(dtype, axes, &[], |_, out| {
        // Each row is a window on one element for each diagonal.
        let diagonals = Vec::from_iter((1 - height as i64..width as i64).map(|own| u8::from(test(&own, &k))));
        let layout = Layout { offset: height as isize - 1, axes: smallvec![(height, -1), (width, 1)] };
        kernels::View { bytes: &diagonals, dtype: DType::Bool, layout }.copy_to(out, dtype);
    })
}
