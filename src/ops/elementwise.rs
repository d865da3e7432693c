//! Element-wise operations, and the promotion of dtypes.

mod slopes;

pub use slopes::only_where;

use super::broadcast::{broadcast, broadcast_to, shape_of};
use super::prelude::*;
use super::{extents, faults};
use crate::tensor::memory_order;
use bytemuck::{cast_slice, cast_slice_mut};
use kernels::ufunc::{Id, Typing, Ufunc};
use kernels::with_element;
use std::fmt;

pub static CLIP: Op = Op::new("clip", Class::Elementwise);
pub static ROUND: Op = Op::new("round", Class::Elementwise);
pub static ASTYPE: Op = Op::new("astype", Class::Elementwise);
pub static COPY: Op = Op::new("copy", Class::Elementwise);
pub static WHERE: Op = Op::new("where", Class::Elementwise).needing(Needs::BoolCondition);
pub static MASKED_FILL: Op = Op::new("masked_fill", Class::Elementwise);
pub static COMPARE: Op = Op::new("compare", Class::Elementwise);
pub static NAN_TO_NUM: Op = Op::new("nan_to_num", Class::Elementwise);
pub static FLOAT_POWER: Op = Op::new("float_power", Class::Elementwise);

pub fn result_type(inputs: &[&Tensor]) -> DType {
    Dialect::of(inputs).promote(inputs)
}

/// Refuses a Python number that an integer dtype cannot hold.
pub fn require_representable(x: &Tensor, dtype: DType) -> Result<()> {
    (x.form == Form::Weak && dtype.is_integer())
        .then(|| x.first())
        .flatten()
        .map_or(Ok(()), |value| require_holds(dtype, value))
}

pub fn require_holds(dtype: DType, value: Scalar) -> Result<()> {
    let value = match dtype.is_integer().then_some(value) {
        Some(Scalar::Int(value)) => i128::from(value),
        Some(Scalar::Unsigned(value)) => i128::from(value),
        Some(Scalar::Float(value)) if !value.is_finite() => {
            fail!(Code::ValueNumber, "{dtype} cannot hold {}", value.to_string().to_lowercase())
        }
        Some(Scalar::Float(value)) => value as i128,
        Some(Scalar::Complex(_)) => fail!(Code::TypeCast, "{dtype} cannot hold a complex number"),
        _ => return Ok(()),
    };
    let (least, greatest) = dtype.integer_range();
    if !(least..=greatest).contains(&value) {
        fail!(Code::ValueOverflow, "{value} does not fit in {dtype}, which holds {least} to {greatest}");
    }
    Ok(())
}

/// The dtype in which `ufunc` computes inputs that promote to `common`, and the dtype of its result.
pub(super) fn typing(ufunc: &Ufunc, common: DType) -> Result<(DType, DType)> {
    let dtype = match (ufunc.typing, common) {
        (Typing::Float, _) => common.as_float(),
        (Typing::Quotient, _) => common.or_f64(),
        (Typing::Logical, _) => DType::Bool,
        (Typing::Numeric, DType::Bool) => DType::I8,
        _ => common,
    };
    let error = || error!(Code::TypeDtype, "`{}` does not work on {dtype} tensors", ufunc.op.name);
    match (dtype, ufunc.id) {
        (DType::Bool, Id::SUBTRACT) => return Err(error().help("write `^`, or convert with `.astype(int)`")),
        (DType::Bool, Id::NEGATIVE | Id::POSITIVE | Id::SIGN) => return Err(error().help("`~` inverts a mask")),
        _ => {}
    }
    let wide = [dtype, dtype.widened()].into_iter().find(|&wide| ufunc.loop_for(wide).is_some());
    let wide = wide.ok_or_else(|| match dtype.is_complex() {
        true => error().help("take `abs(…)` or `.real`"),
        false => error().help("`&` and `|` bind more tightly than comparisons: write `(a > 0) & (b > 0)`"),
    })?;
    Ok(match (ufunc.typing, ufunc.id) {
        (Typing::Test, _) => (wide, DType::Bool),
        (_, Id::ABSOLUTE) => (wide, dtype.real()),
        _ => (wide, dtype),
    })
}

/// The same function on dims, for small integer tensors that hold them.
pub(super) fn on_dims(ufunc: &Ufunc) -> Option<fn(&Dim, &Dim) -> Dim> {
    Some(match ufunc.id {
        Id::ADD => |a, b| a + b,
        Id::SUBTRACT => |a, b| a - b,
        Id::MULTIPLY => |a, b| a * b,
        Id::FLOOR_DIVIDE => Dim::floor_div,
        Id::REMAINDER => Dim::modulo,
        Id::MAXIMUM => Dim::greatest,
        Id::MINIMUM => Dim::least,
        _ => return None,
    })
}

struct Verb<'a>(&'a Ufunc);

impl fmt::Display for Verb<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0.id {
            Id::ADD | Id::SUBTRACT | Id::MULTIPLY | Id::DIVIDE => f.write_str(self.0.op.name),
            _ if self.0.typing == Typing::Test => f.write_str("compare"),
            _ => write!(f, "take the {}", self.0.op.name),
        }
    }
}

#[inline]
pub fn apply(ufunc: &Ufunc, inputs: &[&Tensor]) -> Result<Tensor> {
    // Even the lightest recording would show in a loop over small tensors.
    if crate::tensor::is_live() { recorded(ufunc, inputs) } else { computed(ufunc, inputs) }
}

fn recorded(ufunc: &Ufunc, inputs: &[&Tensor]) -> Result<Tensor> {
    let recording = Recording::of(inputs);
    Ok(recording.finish(computed(ufunc, inputs)?, |result| slopes::of(ufunc, inputs, result)))
}

fn computed(ufunc: &Ufunc, inputs: &[&Tensor]) -> Result<Tensor> {
    let dialect = Dialect::of(inputs);
    let mut common = dialect.promote(inputs);
    if !common.is_inexact() && matches!(ufunc.typing, Typing::Float | Typing::Quotient) {
        common = dialect.float_for_integers().unwrap_or(common);
    }
    if let Err(overflow) = inputs.iter().try_for_each(|input| require_representable(input, common)) {
        match ufunc.typing {
            // `pixels > -1` has an answer, although -1 is no `u8`.
            Typing::Test | Typing::Logical => common = DType::F64,
            Typing::Quotient => {}
            _ => return Err(overflow),
        }
    }
    let (wide, dtype) = typing(ufunc, common)?;
    let axes = broadcast(inputs, Verb(ufunc))?;
    if dtype.is_integer() && dialect == Dialect::Torch {
        faults::require_divisor(ufunc, inputs)?;
    }
    if ufunc.id == Id::POWER
        && dtype.is_integer()
        && inputs[1].with_elements::<f64, _>(|powers| powers.iter().any(|&power| power < 0.0)).unwrap_or(false)
    {
        return negative_power(inputs[0], inputs[1], dtype);
    }
    if let (Typing::Test, DType::F64, [a, b]) = (ufunc.typing, common, inputs)
        && a.dtype.is_integer()
        && b.dtype.is_integer()
    {
        return compare_across_signs(ufunc, a, b);
    }
    if dtype.is_integer()
        && inputs.iter().any(|input| input.holds_dims())
        && let Some(function) = on_dims(ufunc)
        && let (Some(a), Some(b)) =
            (broadcast_to(inputs[0], axes.clone())?.dims(), broadcast_to(inputs[1], axes.clone())?.dims())
    {
        return Ok(
            Tensor::from_dims(dtype, axes, a.iter().zip(&b).map(|(a, b)| function(a, b)).collect())?.scalar_if_rank_0()
        );
    }
    // A Python number is rounded to a half float before it is widened again.
    if common.is_float() && common.size() == 2 && inputs.iter().any(|input| input.dtype != common) {
        let rounded = inputs.iter().map(|input| input.cast_in_order(common)).collect::<Result<Vec<_>>>()?;
        return apply(ufunc, &Vec::from_iter(&rounded));
    }
    let extent = if dtype.is_integer() { extents::after(ufunc, inputs, axes.len()) } else { None };
    let inputs = &[(inputs[0], wide), (inputs[inputs.len() - 1], wide)][..inputs.len()];
    let made = if ufunc.typing == Typing::Test { DType::Bool } else { wide };
    let exponent = (ufunc.id == Id::POWER && inputs[1].0.rank() == 0).then(|| inputs[1].0.first()).flatten();
    let kernel = exponent.and_then(|exponent| ufunc::power_loop(exponent.float(), wide));
    let kernel = kernel.or(ufunc.loop_for(wide).map(|loops| loops.apply)).ok_or_else(Error::unknowable)?;
    if dtype.is_inexact() && dialect == Dialect::NumPy && faults::are_raised() {
        let operands = Vec::from_iter(inputs.iter().map(|input| input.0));
        // They are read again, so the result may not take their memory.
        operands.iter().for_each(|operand| operand.offer(false));
        let result = map(inputs, axes, made, dtype, kernel)?.scalar_if_rank_0();
        return faults::require_none(ufunc, &operands, &result).map(|()| result);
    }
    Ok(map(inputs, axes, made, dtype, kernel)?.with_extent(extent).scalar_if_rank_0())
}

/// Only PyTorch has these for integers, and only where the exponent is a tensor. They are rounded towards 0.
fn negative_power(base: &Tensor, exponent: &Tensor, dtype: DType) -> Result<Tensor> {
    if Dialect::of(&[base, exponent]) == Dialect::NumPy || exponent.form == Form::Weak {
        let error = error!(Code::ValueNumber, "integers cannot be raised to a negative power");
        return Err(error.help("make the base a float"));
    }
    let power = base.combine(&ufunc::POWER, exponent.apply(&ufunc::ABSOLUTE)?)?;
    let is_unit = base.apply(&ufunc::ABSOLUTE)?.combine(&ufunc::EQUAL, 1)?;
    power.mul(exponent.combine(&ufunc::GREATER_EQUAL, 0)?.combine(&ufunc::LOGICAL_OR, is_unit)?)?.cast(dtype)
}

/// No dtype holds both `i64` and `u64`, and `f64` would round them.
fn compare_across_signs(test: &Ufunc, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let sign = |x: &Tensor| x.copied(x.dtype)?.combine(&ufunc::GREATER_EQUAL, 0);
    let (a_sign, b_sign) = (sign(a)?, sign(b)?);
    let by_bits = a.copied(DType::U64)?.combine(test, b.copied(DType::U64)?)?;
    let verdict = choose(&a_sign.combine(&ufunc::EQUAL, &b_sign)?, &by_bits, &a_sign.combine(test, &b_sign)?)?;
    Ok(verdict.scalar_if_rank_0())
}

/// Runs `kernel` over inputs that broadcast to `axes`, each read in the dtype beside it.
pub fn map(
    inputs: &[(&Tensor, DType)],
    axes: Axes,
    made: DType,
    dtype: DType,
    kernel: impl Fn(&[&[u8]], &mut [u8]) + Sync,
) -> Result<Tensor> {
    crate::tensor::charge(|| element_count(&axes));
    let padded = std::array::from_fn::<_, 3, _>(|at| inputs[at.min(inputs.len() - 1)].0);
    let tensors = &padded[..inputs.len()];
    let shape = shape_of(&axes);
    let order = memory_order(tensors, axes.len());
    let has_room = |&(x, taken): &(&Tensor, DType)| x.has_room(&axes, tensors) && x.dtype == dtype && taken == dtype;
    let overwritten = if order.is_none() { inputs.iter().position(has_room) } else { None };
    let taken = std::array::from_fn(|at| inputs.get(at).map_or(dtype, |input| input.1));
    let run = |inputs: &[kernels::View], out: &mut [u8]| {
        let order = order.as_deref();
        kernels::Map { inputs, taken, shape: &shape, order, kernel: &kernel, made, overwritten }.run(dtype, out);
    };
    match (overwritten, &order) {
        (Some(at), _) => tensors[at].compute_over(axes, tensors, run),
        (None, Some(order)) => Ok(Tensor::compute_all(dtype, axes, tensors, run)?.filled_in(order)),
        (None, None) => Tensor::compute_all(dtype, axes, tensors, run),
    }
}

/// NumPy's `where` with three arguments.
pub fn choose(condition: &Tensor, yes: &Tensor, no: &Tensor) -> Result<Tensor> {
    let dtype = result_type(&[yes, no]);
    let axes = broadcast(&[condition, yes, no], "broadcast")?;
    let wide = dtype.widened();
    let recording = Recording::of(&[yes, no]);
    let chosen = map(&[(condition, DType::Bool), (yes, wide), (no, wide)], axes, wide, dtype, |inputs, out| {
        with_element!(wide wide, T => {
            let options = cast_slice::<u8, T>(inputs[1]).iter().zip(cast_slice::<u8, T>(inputs[2]));
            for ((out, &flag), (&yes, &no)) in cast_slice_mut(out).iter_mut().zip(inputs[0]).zip(options) {
                *out = std::hint::select_unpredictable(flag != 0, yes, no);
            }
        });
    })?;
    let formula = |back: &Back, g: &Tensor, input| match input {
        0 => choose(back.saved(0)?, g, &0.0.into()),
        _ => choose(back.saved(0)?, &0.0.into(), g),
    };
    Ok(recording.finish(chosen, |_| Derivative::each(&[Some(condition)], formula)))
}

pub fn clip(x: &Tensor, low: Option<&Tensor>, high: Option<&Tensor>) -> Result<Tensor> {
    broadcast(&[Some(x), low, high].into_iter().flatten().collect::<Vec<_>>(), "clip")?;
    let (recording, mut result) = (Recording::of_optional(&[Some(x), low, high]), x.clone());
    for (ufunc, bound) in [(&ufunc::MAXIMUM, low), (&ufunc::MINIMUM, high)] {
        // A bound past the end of the dtype cuts nothing off.
        if let Some(bound) =
            bound.filter(|bound| bound.dtype.is_float() || require_representable(bound, x.dtype).is_ok())
        {
            result = apply(ufunc, &[&result.spent(), bound])?;
        }
    }
    let result = if result.id == x.id { x.copied_in_order(x.dtype)? } else { result };
    Ok(recording.finish(result, |_| slopes::of_clip(x, low, high)))
}

/// The root of a sum of powers, as in a norm. Where that is 0 its gradient is 0, and not infinite.
pub fn root_of_sum(total: &Tensor, degree: f64) -> Result<Tensor> {
    let recording = Recording::of(&[total]);
    let root = if degree == 2.0 { total.apply(&ufunc::SQRT) } else { total.combine(&ufunc::POWER, 1.0 / degree) };
    let formula = move |back: &Back, g: &Tensor, _| {
        let is_zero = back.saved(0)?.combine(&ufunc::EQUAL, 0)?;
        let slope = choose(&is_zero, &1.0.into(), back.saved(0)?)?.combine(&ufunc::POWER, 1.0 - degree)?.div(degree)?;
        choose(&is_zero, &0.0.into(), &g.mul(slope)?)
    };
    Ok(recording.finish(root?, |root| Derivative::each(&[Some(root)], formula)))
}

/// `1 / sqrt(x)`, which saves only its result.
pub fn reciprocal_root(x: &Tensor) -> Result<Tensor> {
    let recording = Recording::of(&[x]);
    let result = Tensor::from(1.0).div(x.apply(&ufunc::SQRT)?.spent())?;
    let formula = |back: &Back, g: &Tensor, _| back.saved(0)?.combine(&ufunc::POWER, 3.0)?.mul(-0.5)?.mul(g);
    Ok(recording.finish(result, |result| Derivative::each(&[Some(result)], formula)))
}

/// Makes floats `x * kept + other * added` in one pass, which is most of what optimisers do.
pub fn blend_into(x: &Tensor, other: &Tensor, weights: [f64; 2]) -> Result<()> {
    let (wide, axes) = (x.dtype.widened(), broadcast(&[x, other], "add")?);
    super::complex::require_real(x)?;
    x.offer(true);
    let blend = map(&[(x, wide), (other, wide)], axes, wide, x.dtype, |inputs, out| {
        kernels::weighted_sum(inputs, out, wide, weights)
    });
    x.offer(false);
    super::broadcast::store_result(x, &blend?)
}

pub fn round(x: &Tensor, decimals: i64) -> Result<Tensor> {
    let scale = 10_f64.powf(decimals.abs() as f64);
    let rounded = match decimals {
        0.. if !x.dtype.is_inexact() => return Ok(x.copied_in_order(x.dtype)?.scalar_if_rank_0()),
        0.. => x.mul(scale)?.spent().apply(&ufunc::RINT)?.spent().div(scale)?,
        _ => x.div(scale)?.apply(&ufunc::RINT)?.mul(scale)?,
    };
    Ok(rounded.cast_in_order(x.dtype)?.scalar_if_rank_0())
}

/// Shorthand for composing operations. The other operand is a tensor, an `f64`, an `i64` or a dim.
impl Tensor {
    pub fn apply(&self, ufunc: &Ufunc) -> Result<Self> {
        apply(ufunc, &[self])
    }

    pub fn combine(&self, ufunc: &Ufunc, other: impl Into<Self>) -> Result<Self> {
        apply(ufunc, &[self, &other.into()])
    }

    pub fn add(&self, other: impl Into<Self>) -> Result<Self> {
        self.combine(&ufunc::ADD, other)
    }

    pub fn sub(&self, other: impl Into<Self>) -> Result<Self> {
        self.combine(&ufunc::SUBTRACT, other)
    }

    pub fn mul(&self, other: impl Into<Self>) -> Result<Self> {
        self.combine(&ufunc::MULTIPLY, other)
    }

    pub fn div(&self, other: impl Into<Self>) -> Result<Self> {
        self.combine(&ufunc::DIVIDE, other)
    }
}
