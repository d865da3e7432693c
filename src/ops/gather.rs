//! Reading and writing by tensors of positions, and making such tensors.

use super::axes::require_same;
use super::broadcast::{assign, broadcast, prepare_write};
use super::create::positions;
use super::elementwise::{clip, result_type, typing};
use super::index::{self, Index};
use super::prelude::*;
use super::reshape::{ravel, regrouped};
use super::view::arranged;
use kernels::ufunc::{Id, Typing, Ufunc};

/// Requires a vector. `role` says what it is to the operation.
pub fn require_vector(x: &Tensor, role: &str) -> Result<()> {
    if x.rank() == 1 {
        return Ok(());
    }
    Err(error!(Code::ShapeRank, "{role} must be a vector, but {x} has {}", count(x.rank(), "axis")).blame(x))
}

/// Help in the spelling of the tensor's own library.
pub fn how_to_make_integers(x: &Tensor) -> &'static str {
    x.dialect.spells("convert it with `.astype(int)`", "convert it with `.long()`")
}

/// `x` as `i64`. An empty list, which converts to floats, passes too.
pub fn integers(x: &Tensor, role: &str) -> Result<Tensor> {
    if x.dtype.is_inexact() && !x.count().is(0) {
        let error = error!(Code::TypeDtype, "{role} must be integers, not {x}");
        return Err(error.help(how_to_make_integers(x)).blame(x));
    }
    x.cast(DType::I64)
}

/// A view of a vector that lies along `axis` among `rank` axes, so that it broadcasts over the others.
pub fn lying_along(vector: &Tensor, axis: usize, rank: usize) -> Result<Tensor> {
    arranged(vector, (0..rank).map(|each| (each == axis).then_some(0)))
}

/// The index that picks `picks` from each lane of `x`.
fn lane_index(x: &Tensor, picks: &Tensor, axis: usize) -> Result<Vec<Index>> {
    if picks.rank() != x.rank() {
        let error = error!(Code::ShapeRank, "the indices need as many axes as {x}, but {picks} has {}", picks.rank());
        return Err(error.help("`expand_dims` or `keepdims=True` keeps the axis as a 1").blame(x).blame(picks));
    }
    let index = |each: usize| {
        if each == axis {
            return integers(picks, "the indices");
        }
        if !x.axes[each].is_unit() && !picks.axes[each].is_unit() {
            require_same((x, each), (picks, each), Code::ShapeBroadcast, |own, given| {
                format!("on axis {each}, the indices have size {given} but the tensor has {own}")
            })?;
        }
        lying_along(&positions(&x.axes[each])?, each, x.rank())
    };
    (0..x.rank()).map(|each| index(each).map(Index::Array)).collect()
}

pub fn take_along(x: &Tensor, picks: &Tensor, axis: usize) -> Result<Tensor> {
    index::get(x, &lane_index(x, picks, axis)?)
}

pub fn put_along(x: &Tensor, picks: &Tensor, values: &Tensor, axis: usize) -> Result<()> {
    index::set(x, &lane_index(x, picks, axis)?, values)
}

/// What to do with a position that is out of range.
#[derive(Clone, Copy, PartialEq)]
pub enum Outside {
    Raise,
    Wrap,
    Clip,
}

/// The positions, brought into `0..size`.
pub fn confined(picks: &Tensor, size: &Dim, outside: Outside) -> Result<Tensor> {
    match outside {
        Outside::Wrap => picks.combine(&ufunc::REMAINDER, size),
        Outside::Clip => clip(picks, Some(&0_i64.into()), Some(&(&(size - 1)).into())),
        Outside::Raise => require_between(picks, &Dim::ZERO, &(size - 1), size).map(|()| picks.clone()),
    }
}

/// Requires positions from `first` to `last`, as far as they are known, for something of this `size`.
pub fn require_between(picks: &Tensor, first: &Dim, last: &Dim, size: &Dim) -> Result<()> {
    picks.ends()?.iter().flatten().try_for_each(|at| {
        require(at.at_least(first)).and_then(|()| require(at.at_most(last))).map_err(|why| {
            error!(Code::ShapeIndex, "index {at} is out of range for size {size}").because(why).blame(picks)
        })
    })
}

/// The position on each axis that the row-major positions `flat` stand for.
pub fn unravel(flat: &Tensor, axes: &[Axis]) -> Result<Vec<Tensor>> {
    let flat = confined(&integers(flat, "the indices")?, &element_count(axes), Outside::Raise)?;
    let along = |axis: usize| {
        flat.combine(&ufunc::FLOOR_DIVIDE, &element_count(&axes[axis + 1..]))?
            .combine(&ufunc::REMAINDER, &axes[axis].size)
    };
    (0..axes.len()).map(along).collect()
}

/// The inverse of `unravel`.
pub fn ravel_positions(picks: &[Tensor], axes: &[Axis], outside: Outside) -> Result<Tensor> {
    if picks.len() != axes.len() {
        fail!(
            Code::ShapeIndex,
            "the shape has {}, but there are indices for {}",
            count(axes.len(), "axis"),
            picks.len()
        );
    }
    Tensor::without_data(DType::I64, axes.into())?;
    broadcast(&Vec::from_iter(picks), "pair the indices")?;
    picks.iter().zip(axes).try_fold(Tensor::from(0_i64), |flat, (picks, axis)| {
        flat.mul(&axis.size)?.add(confined(&integers(picks, "the indices")?, &axis.size, outside)?)
    })
}

/// `x[index] = ufunc(x[index], values)`, one element at a time, so that a repeated position counts each time.
pub fn update_at(ufunc: &Ufunc, x: &Tensor, index: &[Index], values: &Tensor) -> Result<()> {
    let (wide, _) = typing(ufunc, result_type(&[x, values]))?;
    let Some(loops) = ufunc.loop_for(wide).filter(|_| ufunc.typing != Typing::Test) else {
        fail!(Code::SyntaxUnsupported, "tsr does not support `{}.at`", ufunc.op.name);
    };
    let values = prepare_write(x, &index::get(x, index)?, values)?.copied(wide)?;
    let places =
        index::get(&regrouped(&positions(&Axis::new(x.count()))?, x.axes.clone())?, index)?.copied(DType::I64)?;
    let recording = Recording::of(&[x, &values]);
    let updated = Tensor::compute(wide, x.axes.clone(), &[x, &places, &values], |views, out| {
        views[0].copy_to(out, wide);
        let (size, mut result) = (wide.size(), [0_u64; 2]);
        let result = &mut bytemuck::bytes_of_mut(&mut result)[..size];
        for (&place, value) in views[1].elements::<i64>().iter().zip(views[2].bytes.chunks_exact(size)) {
            let element = &mut out[place as usize * size..][..size];
            (loops.apply)(&[element, value], result);
            element.copy_from_slice(result);
        }
        Ok(())
    })?;
    assign(x, &recording.finish(updated, |updated| derivative_of_update(ufunc, [x, &values, &places, updated])))
}

/// `tensors` are the old elements, the values, their row-major places, and the new elements.
fn derivative_of_update(ufunc: &Ufunc, tensors: [&Tensor; 4]) -> Derivative {
    let picked = |back: &Back, x: &Tensor| index::take(&ravel(x)?, back.saved(2)?, 0);
    match ufunc.id {
        Id::ADD => {
            Derivative::each(
                &[None, None, Some(tensors[2])],
                move |back, g, input| {
                    if input == 0 { Ok(g.clone()) } else { picked(back, g) }
                },
            )
        }
        // Those that tie for an element share its gradient.
        Id::MAXIMUM | Id::MINIMUM => {
            let [old, values, places, new] = tensors;
            Derivative::each(&[Some(&old.snapshot()), Some(values), Some(places), Some(new)], move |back, g, input| {
                let stays = back.saved(0)?.combine(&ufunc::EQUAL, back.saved(3)?)?;
                let wins = back.saved(1)?.combine(&ufunc::EQUAL, picked(back, back.saved(3)?)?)?;
                let ties = ravel(&stays.copied(g.dtype)?)?;
                update_at(&ufunc::ADD, &ties, &[Index::Array(back.saved(2)?.clone())], &wins)?;
                let share = g.div(regrouped(&ties, g.axes.clone())?)?;
                if input == 0 { share.mul(stays) } else { picked(back, &share)?.mul(wins) }
            })
        }
        _ => Derivative::missing(),
    }
}
