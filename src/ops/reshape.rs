//! Reshaping, and the operations that repeat elements.

use super::broadcast::{broadcast_to, shape_of};
use super::index::take;
use super::prelude::*;
use super::view::{expanded, padded_left};
use smallvec::smallvec;

pub static RESHAPE: Op = Op::new("reshape", Class::Reshape);
pub static RAVEL: Op = Op::new("ravel", Class::Reshape);
pub static VIEW: Op = Op::new("view", Class::Reshape);
pub static FLATTEN: Op = Op::new("flatten", Class::Reshape);
pub static TILE: Op = Op::new("tile", Class::Other).row_major();
pub static REPEAT: Op = Op::new("repeat", Class::Other);

/// The elements of `x` in row-major order under `axes`, which are known to count as many. Copies only if it must.
pub fn regrouped(x: &Tensor, axes: Axes) -> Result<Tensor> {
    let shape = shape_of(&axes);
    let strided = |layout: &Layout| layout.reshaped(shape.iter().copied());
    let copies = axes.iter().all(|axis| axis.size.known().is_some())
        && x.layout.as_ref().is_some_and(|layout| strided(layout).is_none());
    if !copies {
        let view = with_ramp_of(x, x.view(axes.clone(), strided)?);
        // With data the layout decides, which may allow what sizes alone cannot show.
        let fallback = (x.has_own_strides() && (view.layout.is_some() || x.order_is_guessed())).then(|| view.clone());
        if let Some(view) = super::strides::passed_on(x, view).or(fallback) {
            return Ok(view);
        }
    }
    x.copied(x.dtype)?.view(axes, strided)
}

/// A ramp stays one where only axes of size 1 come and go.
fn with_ramp_of(x: &Tensor, regrouped: Tensor) -> Tensor {
    if x.extent().is_none() {
        return regrouped;
    }
    let mut long = (0..x.rank()).filter(|axis| !x.axes[*axis].is_unit());
    let walk = |axis: &Axis| match axis.is_unit() {
        true => Some(None),
        false => long.next().filter(|own| x.size(*own) == &axis.size).map(|own| Some((own, Dim::ONE))),
    };
    match regrouped.axes.iter().map(walk).collect::<Option<Vec<_>>>() {
        Some(walks) => regrouped.walking(x, &[], &walks),
        None => regrouped,
    }
}

/// Merges the axes in `run` into one.
pub fn flattened(x: &Tensor, run: std::ops::Range<usize>) -> Result<Tensor> {
    let (before, after) = (x.axes[..run.start].iter().cloned(), x.axes[run.end..].iter().cloned());
    regrouped(x, before.chain([Axis::merged(&x.axes[run])]).chain(after).collect())
}

/// As `flattened`, from one axis through another.
pub fn flattened_through(x: &Tensor, start: usize, end: usize) -> Result<Tensor> {
    if start > end {
        return Err(error!(Code::ShapeAxis, "cannot flatten from axis {start} back to axis {end}").blame(x));
    }
    flattened(x, start..end + 1)
}

pub fn ravel(x: &Tensor) -> Result<Tensor> {
    flattened(x, 0..x.rank())
}

/// One of `wanted` may have the size -1, and takes what is left.
pub fn reshape(x: &Tensor, mut wanted: Axes) -> Result<Tensor> {
    let open: Vec<usize> = (0..wanted.len()).filter(|&axis| wanted[axis].size.is(-1)).collect();
    let given: Axes = wanted.iter().filter(|axis| !axis.size.is(-1)).cloned().collect();
    super::create::require_sizes(&given)?;
    Tensor::without_data(x.dtype, given.clone())?;
    let (total, covered) = (x.count(), element_count(&given));
    let (left, right) = uncancelled(&x.axes, &given);
    let refuse = |reason: String| {
        let mut error = error!(Code::ShapeReshape, "cannot reshape {x} to [{}]: {reason}", joined(&wanted)).blame(x);
        error.counts = total.known().zip(covered.known()).and_then(|(has, covered)| match open.is_empty() {
            true => Some((has, covered)),
            false => Some((
                has,
                (1..=covered.min(64)).find_map(|times| has.checked_mul(times).filter(|more| more % covered == 0))?,
            )),
        });
        error
    };
    match open[..] {
        [] => require(left.equals(&right))
            .map_err(|why| refuse(format!("it has {}, not {covered}", count(&total, "element"))).because(why))?,
        [_] if covered.is(0) => return Err(refuse("beside a size of 0, the -1 could be any size".into())),
        [open] => {
            let uneven =
                |why| refuse(format!("its {} do not divide by {covered}", count(&total, "element"))).because(why);
            require(covered.at_least(1)).and_then(|()| require(left.divisible_by(&right))).map_err(uneven)?;
            wanted[open] = Axis::new(left.refreshed().floor_div(&right));
        }
        _ => return Err(refuse("only one size can be -1".into())),
    }
    regrouped(x, inherited(&x.axes, wanted))
}

/// The two element counts, without the sizes that both sides have.
fn uncancelled(source: &[Axis], target: &[Axis]) -> (Dim, Dim) {
    let mut left: Vec<&Dim> = source.iter().map(|axis| &axis.size).collect();
    let mut cancel = |size: &Dim| {
        let twin = left.iter().position(|other| *other == size && size.at_least(1).is_certain());
        twin.map(|at| left.swap_remove(at)).is_some()
    };
    let right = target.iter().filter(|axis| !cancel(&axis.size)).map(|axis| axis.size.clone()).product();
    (left.into_iter().cloned().product(), right)
}

/// Where a new axis steps through the same elements as some old axes or factors, it becomes those.
fn inherited(source: &[Axis], wanted: Axes) -> Axes {
    // Each factor with the number of elements before it, and the old axis that it is part of.
    let (mut factors, mut before) = (Vec::new(), Dim::ONE);
    for (owner, axis) in source.iter().enumerate() {
        for factor in axis.factors() {
            factors.push((before.clone(), factor, owner));
            before = before * &factor.size;
        }
    }
    let (mut before, mut next) = (Dim::ONE, 0);
    let inherit = |axis: Axis| {
        let fits = |at: &usize| factors[*at].0 == before && factors[*at].1.is_unit() == axis.is_unit();
        let run = (next..factors.len()).find(fits).and_then(|start| {
            let mut size = Dim::ONE;
            let end = (start..factors.len()).find(|&at| {
                size = &size * &factors[at].1.size;
                size == axis.size
            })?;
            Some(start..end + 1)
        });
        before = &before * &axis.size;
        let Some(run) = run else { return if axis.is_unit() && axis.name.is_none() { Axis::inserted() } else { axis } };
        let (owner, parts) = (&source[factors[run.start].2], &factors[run.clone()]);
        let old = if owner.size == axis.size && parts.len() == owner.factors().len() {
            owner.clone()
        } else {
            Axis::merged(&parts.iter().map(|part| part.1.clone()).collect::<Vec<_>>())
        };
        next = run.end;
        old.with(|old| old.name = axis.name.or(old.name))
    };
    wanted.into_iter().map(inherit).collect()
}

/// Repeats each axis that has a count, as a whole if `whole` and else element by element. Always copies.
fn multiplied(x: &Tensor, counts: &[Option<Axis>], whole: bool) -> Result<Tensor> {
    let (mut places, mut stretched, mut merged) = (Vec::new(), Axes::new(), Axes::new());
    for (axis, count) in x.axes.iter().zip(counts) {
        let start = stretched.len();
        stretched.push(axis.clone());
        if let Some(count) = count {
            places.push(start + usize::from(!whole));
            stretched.insert(start + usize::from(!whole), count.clone());
        }
        merged.push(count.clone().filter(|_| axis.is_unit()).unwrap_or_else(|| Axis::merged(&stretched[start..])));
    }
    let stretched = broadcast_to(&expanded(x, &places)?, stretched)?;
    if stretched.is_tracked() {
        return regrouped(&stretched.copied(x.dtype)?, merged);
    }
    let copies = Tensor::compute_all(x.dtype, merged, &[&stretched], |views, out| views[0].copy_to(out, x.dtype));
    Ok(copies?.with_values_of(x))
}

pub fn tile(x: &Tensor, counts: &[Axis]) -> Result<Tensor> {
    let x = padded_left(x, counts.len())?;
    let given = counts.iter().map(|count| (!count.is_unit()).then(|| count.clone()));
    multiplied(&x, &std::iter::repeat_n(None, x.rank() - counts.len()).chain(given).collect::<Vec<_>>(), true)
}

pub fn repeat(x: &Tensor, count: &Axis, axis: usize) -> Result<Tensor> {
    multiplied(
        x,
        &(0..x.rank()).map(|each| (each == axis && !count.is_unit()).then(|| count.clone())).collect::<Vec<_>>(),
        false,
    )
}

/// Repeats each element along `axis` as often as the vector `counts` says.
pub fn repeat_each(x: &Tensor, counts: &Tensor, axis: usize) -> Result<Tensor> {
    if counts.rank() != 1 || counts.dtype.is_inexact() {
        return Err(error!(Code::TypeArgument, "the counts must be one integer or a vector of them, not {counts}")
            .blame(counts));
    }
    super::axes::require_same((x, axis), (counts, 0), Code::ShapeRepeat, |size, counts| {
        format!("cannot repeat: there are {counts} counts for an axis of size {size}")
    })?;
    let sizes = counts.dims().map(|dims| dims.into_iter().map(Axis::new).collect::<Axes>());
    super::create::require_sizes(sizes.as_deref().unwrap_or_default())?;
    let total = Axis::new(
        sizes.iter().flatten().map(|axis| axis.size.clone()).chain(sizes.is_none().then(Dim::unknown)).sum::<Dim>(),
    );
    let sources = Tensor::compute_arrays::<i64, i64>(smallvec![total], &[counts], |counts, mut out| {
        let sources =
            counts[0].iter().zip(0..).flat_map(|(&count, source)| std::iter::repeat_n(source, count as usize));
        out.iter_mut().zip(sources).for_each(|(out, source)| *out = source);
        Ok(())
    })?;
    take(x, &sources, axis)
}
