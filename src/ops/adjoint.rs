//! Taking a gradient back through broadcasting, views and writes.

use super::broadcast::assign;
use super::create::zeros;
use super::prelude::*;
use super::reduce::{Over, sum};
use super::reshape::regrouped;
use super::view::{padded_left, permuted};
use kernels::Selection;
use smallvec::smallvec;
use std::cmp::Reverse;

/// Adds a gradient up over the axes along which a tensor with `axes` was stretched.
pub fn summed_to(gradient: Tensor, axes: &Axes) -> Result<Tensor> {
    let gradient = if gradient.rank() < axes.len() { padded_left(&gradient, axes.len())? } else { gradient };
    let added = gradient.rank() - axes.len();
    let is_stretched = |at: &usize| !gradient.axes[*at].is_unit() && (*at < added || axes[at - added].is_unit());
    let over = Over { axes: (0..gradient.rank()).filter(is_stretched).collect(), keepdims: true };
    let total = if over.axes.is_empty() { gradient } else { sum(&gradient, &over)? };
    if added == 0 { Ok(total) } else { regrouped(&total, total.axes[added..].into()) }
}

/// The elements at these places of a tensor in row-major order.
pub fn at_places(x: &Tensor, places: &Layout, axes: Axes) -> Result<Tensor> {
    x.contiguous()?.view(axes, |layout| Some(Layout { offset: layout.offset + places.offset, ..places.clone() }))
}

/// The opposite of `at_places`: zeros under `axes`, to which each element of `x` is added at its place.
pub fn spread(x: &Tensor, places: &Layout, axes: Axes) -> Result<Tensor> {
    let stretched = Vec::from_iter((0..x.rank()).filter(|axis| matches!(places.axes[*axis], (2.., 0))));
    if !stretched.is_empty() {
        let mut places = places.clone();
        stretched.iter().for_each(|axis| places.axes[*axis].0 = 1);
        return spread(&sum(x, &Over { axes: stretched, keepdims: true })?, &places, axes);
    }
    let mut order = Vec::from_iter(0..x.rank());
    order.sort_by_key(|axis| Reverse(places.axes[*axis].1));
    if element_count(&axes).is(places.len() as i64) && places.picked(order.iter().copied()).is_contiguous() {
        return if order.is_sorted() { regrouped(x, axes) } else { regrouped(&permuted(x, order)?, axes) };
    }
    let recording = Recording::of(&[x]);
    let total = added_up(x, axes, || Ok(Selection::of(places)))?;
    let places = places.clone();
    Ok(recording
        .finish(total, |_| Derivative::each(&[], move |back, g, _| at_places(g, &places, back.axes(0).clone()))))
}

/// Adds `x` to these places of a tensor that lies in row-major order. Says whether its dtype has allowed that.
pub fn add_at_places(whole: &Tensor, places: &Layout, x: &Tensor) -> bool {
    let is_wide = whole.dtype == whole.dtype.widened() && whole.dtype.is_float();
    if is_wide && places.len() > 0 {
        whole.write_from(x, |bytes, _, view| Selection::of(places).accumulate(bytes, whole.dtype, view));
    }
    is_wide
}

/// Zeros under `axes`, to which the elements of `x` are added where `selection` says.
pub fn added_up(x: &Tensor, axes: Axes, selection: impl FnOnce() -> Result<Selection>) -> Result<Tensor> {
    let wide = x.dtype.widened();
    let total = Tensor::compute(wide, axes, &[x], |views, out| {
        if views[0].layout.len() > 0 {
            selection()?.accumulate(out, wide, &views[0]);
        }
        Ok(())
    });
    total?.cast(x.dtype)
}

/// One axis that is long enough for all of these places.
fn memory_for(places: [&Layout; 2]) -> Axes {
    smallvec![Axis::new(places[0].end().max(places[1].end()))]
}

/// The gradient of a view's source, where the two have these places in one memory.
pub fn from_view(gradient: &Tensor, view: &Layout, source: Option<&Layout>, axes: Axes) -> Result<Tensor> {
    match source {
        None => spread(gradient, view, axes),
        Some(source) => at_places(&spread(gradient, view, memory_for([view, source]))?, source, axes),
    }
}

/// For a write to a tensor with `axes`. `places` are its own and its base's, if it has one.
pub(super) fn of_write(places: Option<[Option<Layout>; 2]>, axes: Axes) -> Derivative {
    let Some(places) = places else {
        let formula =
            |_: &Back, g: &Tensor, input| if input == 0 { zeros(g.dtype, g.axes.clone()) } else { Ok(g.clone()) };
        return Derivative::each(&[], formula).passing(Passing::UnlessStretched);
    };
    Derivative::all(&[], move |back| {
        let ([Some(part), Some(whole)], g) = (&places, back.gradient()?) else { return Err(Error::unknowable()) };
        let memory = spread(g, whole, memory_for([part, whole]))?.copied(g.dtype)?;
        let written = at_places(&memory, part, axes.clone())?;
        let of_source = written.copied(g.dtype)?;
        assign(&written, &0.0.into())?;
        Ok(smallvec![Some(at_places(&memory, whole, g.axes.clone())?), Some(of_source)])
    })
}
