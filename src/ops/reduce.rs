//! Reductions and running totals.

mod gradients;

use super::elementwise::{on_dims, typing};
use super::prelude::*;
use super::reshape::flattened;
use super::view::permuted;
use kernels::ufunc::Id;
use kernels::ufunc::Ufunc;
use kernels::with_element;

pub static SUM: Op = Op::new("sum", Class::Reduction);
pub static PROD: Op = Op::new("prod", Class::Reduction);
pub static MAX: Op = Op::new("max", Class::Reduction).needing(Needs::Reals);
pub static MIN: Op = Op::new("min", Class::Reduction).needing(Needs::Reals);
pub static ANY: Op = Op::new("any", Class::Reduction);
pub static ALL: Op = Op::new("all", Class::Reduction);
pub static MEAN: Op = Op::new("mean", Class::Reduction).needing(Needs::Floats);
pub static VAR: Op = Op::new("var", Class::Reduction).needing(Needs::Floats);
pub static STD: Op = Op::new("std", Class::Reduction).needing(Needs::Floats);
pub static ARGMAX: Op = Op::new("argmax", Class::Reduction).needing(Needs::Reals);
pub static ARGMIN: Op = Op::new("argmin", Class::Reduction).needing(Needs::Reals);
pub static REDUCE: Op = Op::new("reduce", Class::Reduction);
pub static COUNT_NONZERO: Op = Op::new("count_nonzero", Class::Reduction);
pub static NANSUM: Op = Op::new("nansum", Class::Reduction);
pub static NANPROD: Op = Op::new("nanprod", Class::Reduction);
pub static NANMAX: Op = Op::new("nanmax", Class::Reduction);
pub static NANMIN: Op = Op::new("nanmin", Class::Reduction);
pub static NANMEAN: Op = Op::new("nanmean", Class::Reduction);
pub static NANVAR: Op = Op::new("nanvar", Class::Reduction);
pub static NANSTD: Op = Op::new("nanstd", Class::Reduction);
pub static AVERAGE: Op = Op::new("average", Class::Reduction);
pub static PTP: Op = Op::new("ptp", Class::Reduction);

/// The axes that a reduction runs over, and whether they stay as 1s.
#[derive(Clone)]
pub struct Over {
    pub axes: Vec<usize>,
    pub keepdims: bool,
}

impl Over {
    pub fn all(x: &Tensor) -> Self {
        Self { axes: (0..x.rank()).collect(), keepdims: false }
    }

    pub fn kept(&self) -> Self {
        Self { keepdims: true, ..self.clone() }
    }

    /// The axes of the result.
    pub fn remaining(&self, x: &Tensor) -> Axes {
        let remains = |(at, axis): (usize, &Axis)| {
            if self.axes.contains(&at) { self.keepdims.then(Axis::inserted) } else { Some(axis.clone()) }
        };
        x.axes.iter().enumerate().filter_map(remains).collect()
    }

    /// How many elements make up each result.
    pub fn count(&self, x: &Tensor) -> Dim {
        self.axes.iter().map(|&axis| x.size(axis).clone()).product()
    }

    pub fn require_elements(&self, x: &Tensor, name: &str) -> Result<()> {
        self.axes.iter().try_for_each(|&axis| {
            require(x.size(axis).at_least(1)).map_err(|why| {
                error!(Code::ShapeEmpty, "there is no {name} of no elements: axis {axis} has size 0")
                    .because(why)
                    .blame_axis(x, axis)
            })
        })
    }

    fn moved_last(&self, x: &Tensor) -> Result<Tensor> {
        permuted(x, (0..x.rank()).filter(|axis| !self.axes.contains(axis)).chain(self.axes.iter().copied()))
    }

    /// `x` with the reduced axes merged into a last one.
    pub fn lanes(&self, x: &Tensor) -> Result<Tensor> {
        flattened(&self.moved_last(x)?, x.rank() - self.axes.len()..x.rank())
    }
}

/// What a reduction of no elements gives.
fn identity(ufunc: &Ufunc) -> Option<Scalar> {
    match ufunc.id {
        Id::ADD | Id::LOGICAL_OR | Id::LOGICAL_XOR | Id::BITWISE_OR | Id::BITWISE_XOR | Id::HYPOT | Id::GCD => {
            Some(Scalar::Int(0))
        }
        Id::MULTIPLY | Id::LOGICAL_AND => Some(Scalar::Int(1)),
        Id::BITWISE_AND => Some(Scalar::Int(-1)),
        Id::LOGADDEXP | Id::LOGADDEXP2 => Some(Scalar::Float(f64::NEG_INFINITY)),
        _ => None,
    }
}

/// The input as the dtype asked for sees it, the dtype to compute in, and that of the result.
fn accumulation(ufunc: &Ufunc, x: &Tensor, dtype: Option<DType>) -> Result<(Tensor, DType, DType)> {
    let natural = if matches!(ufunc.id, Id::ADD | Id::MULTIPLY) { x.dtype.accumulator() } else { x.dtype };
    let (wide, result) = typing(ufunc, dtype.unwrap_or(natural))?;
    if ufunc.typing == ufunc::Typing::Test {
        fail!(Code::TypeDtype, "`{}` cannot reduce: its result is not of the kind of its inputs", ufunc.op.name);
    }
    Ok((if result == DType::Bool && wide != DType::Bool { x.cast(result)? } else { x.clone() }, wide, result))
}

pub fn reduce(ufunc: &Ufunc, x: &Tensor, over: &Over, dtype: Option<DType>) -> Result<Tensor> {
    if identity(ufunc).is_none() {
        over.require_elements(x, ufunc.op.name)?;
    }
    let (input, wide, dtype) = accumulation(ufunc, x, dtype)?;
    let axes = over.remaining(x);
    crate::tensor::charge(|| x.count());
    if let (true, Some(function), Some(length @ 1..)) = (x.holds_dims(), on_dims(ufunc), over.count(x).known())
        && let Some(dims) = over.lanes(x)?.dims()
    {
        let totals =
            dims.chunks(length as usize).filter_map(|lane| lane.iter().cloned().reduce(|a, b| function(&a, &b)));
        return Ok(Tensor::from_dims(dtype, axes, totals.collect())?.scalar_if_rank_0());
    }
    let recording = Recording::of(&[x]);
    let result = match identity(ufunc).filter(|_| over.count(x).is(0) && x.has_data()) {
        Some(identity) => super::create::full(dtype, axes, &Tensor::scalar(dtype, identity)),
        None => Tensor::compute_all(dtype, axes, &[&input], |views, out| {
            kernels::reduce(ufunc, &views[0], &over.axes, wide, dtype, out)
        }),
    };
    Ok(recording.finish(result?.scalar_if_rank_0(), |result| gradients::of_reduction(ufunc, x, over, result)))
}

pub fn sum(x: &Tensor, over: &Over) -> Result<Tensor> {
    reduce(&ufunc::ADD, x, over, None)
}

pub fn mean(x: &Tensor, over: &Over, dtype: Option<DType>) -> Result<Tensor> {
    let dtype = dtype.unwrap_or(x.dtype.or_f64());
    let recording = Recording::of(&[x]);
    let total = reduce(&ufunc::ADD, x, over, Some(dtype.widened()))?;
    Ok(recording.finish(total.div(&over.count(x))?.cast(dtype)?.scalar_if_rank_0(), |_| gradients::of_mean(x, over)))
}

pub fn variance(x: &Tensor, over: &Over, ddof: f64, dtype: Option<DType>) -> Result<Tensor> {
    let dtype = dtype.unwrap_or(x.dtype.or_f64());
    let recording = Recording::of(&[x]);
    let result = variance_in_steps(x, over, ddof, dtype)?;
    Ok(recording.finish(result, |_| {
        let over = over.clone();
        Derivative::again(&[Some(x)], move |back| variance_in_steps(back.saved(0)?, &over, ddof, dtype))
    }))
}

fn variance_in_steps(x: &Tensor, over: &Over, ddof: f64, dtype: DType) -> Result<Tensor> {
    let deviations = x.sub(mean(x, &over.kept(), Some(dtype.widened()))?)?;
    let divisor = Tensor::from(&over.count(x)).sub(ddof)?.combine(&ufunc::MAXIMUM, 0.0)?.with_form(Form::Weak);
    let sizes = if dtype.is_complex() { deviations.apply(&ufunc::ABSOLUTE)? } else { deviations };
    Ok(sum(&sizes.spent().apply(&ufunc::SQUARE)?, over)?.div(divisor)?.cast(dtype.real())?.scalar_if_rank_0())
}

/// The position of the first greatest or least element, or of the first NaN.
pub fn position_of_extreme(x: &Tensor, over: &Over, greatest: bool) -> Result<Tensor> {
    over.require_elements(x, if greatest { "argmax" } else { "argmin" })?;
    let positions = Tensor::compute_all(DType::I64, over.remaining(x), &[&over.moved_last(x)?], |views, out| {
        let length = over.axes.iter().map(|&axis| x.axes[axis].len()).product();
        with_element!(wide x.dtype, T => kernels::extreme_positions::<T>(&views[0], length, greatest, out));
    });
    Ok(positions?.scalar_if_rank_0())
}

/// Running totals along `axis`.
pub fn scan(ufunc: &Ufunc, x: &Tensor, axis: usize, dtype: Option<DType>) -> Result<Tensor> {
    let (input, wide, dtype) = accumulation(ufunc, x, dtype)?;
    let recording = Recording::of(&[x]);
    let totals = Tensor::compute_all(dtype, x.axes.clone(), &[&input], |views, out| {
        kernels::scan(ufunc, &views[0], axis, wide, dtype, out)
    })?;
    Ok(recording.finish(totals, |totals| gradients::of_scan(ufunc, x, axis, totals)))
}
