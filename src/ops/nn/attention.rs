//! Scaled dot-product attention.

use super::activation::softmax;
use super::require_layout;
use crate::op::ResultOrder;
use crate::ops::broadcast::{broadcast_leading, broadcast_to, shape_of};
use crate::ops::create::{banded, zeros};
use crate::ops::prelude::*;
use crate::ops::product::{matmul, reserve_copies};
use crate::ops::reduce::reduce;
use crate::ops::{axes::require_same, elementwise::choose, reshape::repeat, view::matrix_transpose};

pub static ATTENTION: Op = Op {
    order_in_torch: ResultOrder::OfOperands,
    ..Op::new("scaled_dot_product_attention", Class::Layer).needing(Needs::OneDType(3))
};

#[derive(Clone, Default)]
pub struct Attention {
    /// Bools say what may be attended to; floats are added to the scores.
    pub mask: Option<Tensor>,
    pub is_causal: bool,
    pub scale: Option<Tensor>,
    /// Whether several query heads may share one key and value head.
    pub shares_heads: bool,
}

/// Repeats each head of `x` for the query heads that share it.
fn shared_out(query: &Tensor, x: &Tensor, role: &str) -> Result<Tensor> {
    let (Some(wanted), Some(own)) = (query.rank().checked_sub(3), x.rank().checked_sub(3)) else {
        return Ok(x.clone());
    };
    require(x.size(own).at_least(1)).and_then(|()| require(query.size(wanted).divisible_by(x.size(own)))).map_err(
        |why| {
            error!(
                Code::ShapeAttention,
                "{} query heads cannot share {} {role} heads evenly", query.axes[wanted], x.axes[own]
            )
            .because(why)
            .blame_axis(query, wanted)
            .blame_axis(x, own)
        },
    )?;
    let repeated = repeat(x, &Axis::new(query.size(wanted).floor_div(x.size(own))), own)?;
    let mut axes = repeated.axes.clone();
    axes[own] = query.axes[wanted].clone();
    Ok(repeated.with_axes(axes))
}

/// Requires that the axes before the last two broadcast.
fn require_batches((a, a_role): (&Tensor, &str), (b, b_role): (&Tensor, &str)) -> Result<()> {
    for from_end in 3..=a.rank().min(b.rank()) {
        let (one, other) = (a.rank() - from_end, b.rank() - from_end);
        let are_heads = from_end == 3 && a.rank() > 3;
        if !a.axes[one].is_unit() && !b.axes[other].is_unit() {
            let met = require_same((a, one), (b, other), Code::ShapeAttention, |first, second| match are_heads {
                true => format!("the {a_role} has {first} heads, but the {b_role} has {second}"),
                false => format!("the {a_role} has a batch of {first}, but the {b_role} has one of {second}"),
            });
            met.map_err(|error| match are_heads && a_role == "query" && error.help.is_none() {
                true => error.help("`enable_gqa=True` lets several query heads share one key head"),
                false => error,
            })?;
        }
    }
    Ok(())
}

fn require_mask(mask: &Tensor, scores: &Tensor) -> Result<()> {
    if mask.dtype.is_integer() {
        return Err(error!(Code::TypeDtype, "the mask must hold bools or floats, but it is {mask}").blame(mask));
    }
    let refuse =
        |detail: &str| error!(Code::ShapeAttention, "the mask {mask} does not fit the scores {scores}: {detail}");
    let first = scores.rank().checked_sub(mask.rank()).ok_or_else(|| refuse("it has more axes").blame(mask))?;
    (0..mask.rank()).rev().filter(|&axis| !mask.axes[axis].is_unit()).try_for_each(|axis| {
        let (own, wanted) = (&mask.axes[axis], &scores.axes[first + axis]);
        let meaning = ["the key length", "the query length", "the number of heads"].get(mask.rank() - 1 - axis);
        require(own.size.equals(&wanted.size)).map_err(|why| {
            let detail = format!("it has {own} where {} is {wanted}", meaning.unwrap_or(&"the batch"));
            refuse(&detail).because(why).blame_axis(mask, axis)
        })
    })
}

impl Attention {
    pub fn apply(&self, query: &Tensor, key: &Tensor, value: &Tensor) -> Result<Tensor> {
        let inputs = [Some(query), Some(key), Some(value), self.mask.as_ref(), self.scale.as_ref()];
        let recording = Recording::of_optional(&inputs);
        let mut result = self.attended(query, key, value)?;
        let is_fused = query.rank() == 4 && query.dtype != DType::F64;
        if recording.is_on() && !is_fused {
            drop(recording);
            return self.in_steps(query, key, value);
        }
        // A GPU's kernel puts each position's heads side by side, so that merging them copies nothing.
        if is_fused && crate::tensor::is_counting_memory() && result.rank() == 4 {
            result = result.copied_as(result.dtype, &[0, 2, 1, 3])?;
            result.doubt_order();
        } else if ![query, key, value].into_iter().all(Tensor::is_surely_row_major) {
            result.doubt_order();
        }
        if !recording.is_on() {
            return Ok(result);
        }
        // PyTorch also keeps the result, and a total for each query.
        let totals = Tensor::without_data(DType::F32, result.axes[..3].into())?.with_dialect(result.dialect);
        let own = Self { mask: None, scale: None, ..*self };
        let steps = move |back: &Back| {
            let whole = Self { mask: back.optional(3).cloned(), scale: back.optional(4).cloned(), ..own };
            whole.in_steps(back.saved(0)?, back.saved(1)?, back.saved(2)?)
        };
        Ok(recording
            .finish(result, |result| Derivative::again(&[&inputs[..], &[Some(result), Some(&totals)]].concat(), steps)))
    }

    fn scale_for(&self, query: &Tensor) -> Result<Tensor> {
        self.scale.clone().map_or_else(|| Tensor::from(query.size(query.rank() - 1)).combine(&ufunc::POWER, -0.5), Ok)
    }

    fn shared(&self, query: &Tensor, x: &Tensor, role: &str) -> Result<Tensor> {
        if self.shares_heads { shared_out(query, x, role) } else { Ok(x.clone()) }
    }

    /// As `attended`, by operations that have gradients, for tensors that are known to fit.
    fn in_steps(&self, query: &Tensor, key: &Tensor, value: &Tensor) -> Result<Tensor> {
        let (key, value) = (self.shared(query, key, "key")?, self.shared(query, value, "value")?);
        let scale = self.scale_for(query)?.cast(query.dtype.or_f64())?;
        let mut scores = matmul(&query.mul(scale)?, &matrix_transpose(&key)?)?;
        let (last, hidden) = (scores.rank() - 1, Tensor::from(f64::NEG_INFINITY));
        if self.is_causal {
            let seen =
                banded(scores.axes[last - 1].clone(), scores.axes[last].clone(), &Dim::ZERO, DType::Bool, i64::le)?;
            scores = choose(&seen, &scores, &hidden)?;
        }
        let Some(mask) = &self.mask else { return matmul(&softmax(&scores, last)?, &value) };
        scores = if mask.dtype == DType::Bool {
            choose(mask, &scores, &hidden)?
        } else {
            scores.add(mask.cast(scores.dtype)?)?
        };
        // A query that may attend to nothing gives zeros.
        let sees = reduce(&ufunc::LOGICAL_OR, &scores.combine(&ufunc::NOT_EQUAL, hidden)?, &super::along(last), None)?;
        matmul(&softmax(&choose(&sees, &scores, &0.0.into())?, last)?, &value)?.mul(sees)
    }

    fn attended(&self, query: &Tensor, key: &Tensor, value: &Tensor) -> Result<Tensor> {
        for (x, role) in [(query, "query"), (key, "key"), (value, "value")] {
            require_layout(x, role, 2..=usize::MAX, "[…, length, features]")?;
        }
        let features =
            require_same((query, query.rank() - 1), (key, key.rank() - 1), Code::ShapeAttention, |query, key| {
                format!("the query has {} in each head, but the key has {key}", count(query, "feature"))
            })?;
        require_same((key, key.rank() - 2), (value, value.rank() - 2), Code::ShapeAttention, |key, value| {
            format!("the key has length {key}, but the value has length {value}")
        })?;
        let (key, value) = (&self.shared(query, key, "key")?, &self.shared(query, value, "value")?);
        require_batches((query, "query"), (key, "key"))?;
        require_batches((key, "key"), (value, "value"))?;
        require_batches((query, "query"), (value, "value"))?;

        [query, key, value].into_iter().try_for_each(crate::ops::complex::require_real)?;
        let dtype = query.dtype.promote(key.dtype).promote(value.dtype).or_f64();
        let scaled = query.cast(dtype.widened())?.mul(self.scale_for(query)?.cast(dtype.widened())?)?;
        let mut axes = broadcast_leading(&[query, key, value], 2, "attend")?;
        let batch = shape_of(&axes);
        axes.extend([query.axes[query.rank() - 2].clone(), key.axes[key.rank() - 2].clone()]);
        let scores = Tensor::without_data(scaled.dtype, axes.clone())?;
        let mask =
            self.mask.as_ref().map(|mask| require_mask(mask, &scores).and_then(|()| broadcast_to(mask, axes.clone())));
        let mask = mask.transpose()?;
        axes[scores.rank() - 1] = value.axes[value.rank() - 1].clone();
        crate::tensor::charge(|| scores.count() * ((&features.size + value.size(value.rank() - 1)) * 2 + 5));
        // Without features every score is 0, as it is with one feature that is 0.
        let filled = |x: &Tensor| match features.size.is(0) && x.has_data() {
            true => zeros(x.dtype, x.axes[..x.rank() - 1].iter().cloned().chain([Axis::new(1)]).collect()),
            false => Ok(x.clone()),
        };
        let (scaled, key) = (filled(&scaled)?, filled(key)?);
        let inputs: Vec<_> = [&scaled, &key, value].into_iter().chain(&mask).collect();
        let attended = Tensor::compute_all(scaled.dtype, axes, &inputs, |views, out| {
            let length = key.axes[key.rank() - 2].len();
            reserve_copies(&views[..3], scaled.dtype, kernels::score_bytes(length, scaled.dtype)).map(|()| match length
            {
                0 => out.fill(0),
                _ => kernels::attend(views, &batch, self.is_causal, out),
            })
        });
        attended?.cast(dtype)
    }
}
