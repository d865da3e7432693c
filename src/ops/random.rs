//! Random tensors.

use super::broadcast::{assign, broadcast, broadcast_to};
use super::prelude::*;
use super::{index::narrowed, reshape::regrouped};
use crate::journal::{Merge, Shared, State};
use kernels::random::{SpareBits, Twister};
use std::rc::Rc;

/// A source of random numbers. Without a twister it gives tensors without data.
#[derive(Clone)]
pub struct Stream(Rc<Shared<Option<Twister>>>);

impl State for Option<Twister> {
    fn merged(&self, _: &Self, _: &Merge) -> Self {
        self.clone()
    }
}

pub fn fill(x: &Tensor, draw: crate::tensor::Draw) -> Result<()> {
    let Some(numbers) = x.draw_later(draw) else {
        x.note_written();
        super::broadcast::record_write(x, &0.0.into(), true);
        return Ok(());
    };
    assign(x, &numbers)
}

/// The shape of a draw: `size` if every parameter stretches to it, else that of the parameters together.
pub fn drawn_axes(parameters: &[&Tensor], size: Option<Axes>) -> Result<Axes> {
    let Some(size) = size else { return broadcast(parameters, "pair the parameters") };
    parameters.iter().try_for_each(|parameter| broadcast_to(parameter, size.clone()).map(drop))?;
    Ok(size)
}

/// The elements, if they are known.
fn values<T: kernels::Element>(x: &Tensor) -> Result<Option<Vec<T>>> {
    x.to_vec().map(Some).or_else(|error| if error.is_unknowable() { Ok(None) } else { Err(error) })
}

pub fn require_spread(scale: &Tensor) -> Result<()> {
    match values::<f64>(scale)?.into_iter().flatten().find(|&value| value < 0.0) {
        Some(value) => Err(error!(Code::ValueArgument, "the scale cannot be negative, but it is {value}").blame(scale)),
        None => Ok(()),
    }
}

impl Stream {
    pub fn new(twister: Option<Twister>) -> Self {
        Self(Shared::new(twister))
    }

    /// A stream that goes on from the same point by itself.
    pub fn copied(&self) -> Self {
        Self::new(self.0.read().clone())
    }

    pub fn resume(&self, saved: &Self) {
        let twister = saved.0.read().clone();
        self.restart(twister);
    }

    pub fn restart(&self, twister: Option<Twister>) {
        *self.0.write() = twister;
    }

    fn draw(
        &self,
        dtype: DType,
        axes: Axes,
        make: impl FnOnce(&mut Twister, Axes) -> Result<Tensor>,
    ) -> Result<Tensor> {
        if self.0.read().is_none() {
            return Tensor::without_data(dtype, axes);
        }
        self.0.write().as_mut().map_or(Err(Error::unknowable()), |twister| make(twister, axes))
    }

    pub fn floats(&self, dtype: DType, axes: Axes, next: fn(&mut Twister) -> f64) -> Result<Tensor> {
        self.draw(dtype, axes, |twister, axes| Tensor::from_fn(dtype, axes, |_| next(twister)))
    }

    /// From `low` up to `high`, which is a possible result only if `inclusive`.
    pub fn integers(&self, low: &Tensor, high: &Tensor, inclusive: bool, dtype: DType, axes: Axes) -> Result<Tensor> {
        if dtype.is_float() {
            fail!(Code::TypeDtype, "random integers cannot have the dtype {dtype}");
        }
        // A single bound may lie just past 64 bits.
        let bounds = |x: &Tensor| match x.first().filter(|_| x.rank() == 0) {
            Some(Scalar::Int(bound)) => Ok(Some(vec![bound.into()])),
            Some(Scalar::Unsigned(bound)) => Ok(Some(vec![bound.into()])),
            Some(other) => Ok(Some(vec![other.float() as i128])),
            None => values::<i64>(&broadcast_to(x, axes.clone())?)
                .map(|all| Some(all?.into_iter().map(i128::from).collect())),
        };
        let (Some(lows), Some(highs)) = (bounds(low)?, bounds(high)?) else { return Tensor::without_data(dtype, axes) };
        let bound = |bounds: &[i128], at: usize| if let [only] = bounds { *only } else { bounds[at] };
        let range = |at: usize| (bound(&lows, at), bound(&highs, at).saturating_sub((!inclusive).into()));
        let (least, greatest) = dtype.integer_range();
        for at in 0..if element_count(&axes).is(0) { 0 } else { lows.len().max(highs.len()) } {
            let (first, last) = range(at);
            if first > last {
                fail!(Code::ValueArgument, "there is no integer from {first} up to {}", bound(&highs, at));
            } else if first < least || last > greatest {
                fail!(Code::ValueOverflow, "integers from {first} to {last} do not fit in {dtype}");
            }
        }
        let (bits, mut spare) = (if dtype == DType::Bool { 1 } else { 8 * dtype.size() as u32 }, SpareBits::default());
        self.draw(dtype, axes, |twister, axes| {
            Tensor::from_fn(dtype, axes, |at| {
                let (first, last) = range(at);
                (first + i128::from(twister.up_to((last - first) as u64, bits, &mut spare))) as i64
            })
        })
    }

    fn positions(&self, axes: Axes, fill: impl FnOnce(&mut Twister, &mut [i64])) -> Result<Tensor> {
        self.draw(DType::I64, axes, |twister, axes| {
            Tensor::compute(DType::I64, axes, &[], |_, out| {
                fill(twister, bytemuck::cast_slice_mut(out));
                Ok(())
            })
        })
    }

    /// The positions along `axis`, in a random order.
    pub fn permutation(&self, axis: &Axis) -> Result<Tensor> {
        self.positions(std::slice::from_ref(axis).into(), |twister, order| {
            order.iter_mut().zip(0..).for_each(|(item, position)| *item = position);
            twister.shuffle(order);
        })
    }

    /// Positions along `population`.
    pub fn choice(&self, population: &Axis, axes: Axes, distinct: bool, chances: Option<&Tensor>) -> Result<Tensor> {
        let wanted = Tensor::without_data(DType::I64, axes.clone())?.count();
        require(population.size.at_least(if distinct { wanted.clone() } else { wanted.least(&Dim::ONE) })).map_err(
            |why| {
                let kind = if distinct { "different item" } else { "item" };
                error!(Code::ShapeChoice, "cannot choose {} out of {population}", count(&wanted, kind)).because(why)
            },
        )?;
        let Some(chances) = chances else {
            return match distinct {
                true => regrouped(&narrowed(&self.permutation(population)?, 0, &Dim::ZERO, Axis::new(wanted))?, axes),
                false => self.integers(&0.into(), &(&population.size).into(), false, DType::I64, axes),
            };
        };
        let refuse = || {
            error!(Code::ShapeChoice, "`p` needs one probability for each of {population} items, but it is {chances}")
        };
        if chances.rank() != 1 {
            return Err(refuse().blame(chances));
        }
        require(chances.size(0).equals(&population.size))
            .map_err(|why| refuse().because(why).blame_axis(chances, 0))?;
        let Some(weights) = values::<f64>(chances)? else { return Tensor::without_data(DType::I64, axes) };
        let (total, possible) = (weights.iter().sum::<f64>(), weights.iter().filter(|&&weight| weight > 0.0).count());
        let epsilon =
            [2_f64.powi(-10), f32::EPSILON.into(), f64::EPSILON][chances.dtype.or_f64().size().ilog2() as usize - 1];
        let fault = match wanted.known() {
            _ if total.is_nan() || weights.iter().any(|&weight| weight < 0.0) => "cannot be negative or NaN".into(),
            _ if (total - 1.0).abs() > epsilon.sqrt() => format!("must sum to 1, not {total}"),
            Some(wanted) if distinct && wanted as usize > possible => {
                format!("allow only {possible} of {wanted} different items")
            }
            _ => return self.positions(axes, |twister, picks| twister.weighted(weights, distinct, picks)),
        };
        Err(error!(Code::ValueArgument, "the probabilities {fault}").blame(chances))
    }
}
