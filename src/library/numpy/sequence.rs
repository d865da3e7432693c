use super::{arrange::along_or_flat, array, one_of};
use crate::kernels::ufunc::Ufunc;
use crate::library::prelude::*;
use crate::ops::sequence::{self, Overlap};
use crate::ops::{axes, broadcast::broadcast_to, join::concat, reduce::scan, resize::axes_with, shift::flip};

pub fn register(r: &mut Registry) {
    r.def(
        "cumsum(a, axis|dim=None, dtype=None, out=None)",
        "Running sums along an axis, or of the flattened tensor.",
        "cumsum([1, 2, 3])",
        |c| running(c, &ufunc::ADD),
    );
    r.def(
        "cumprod(a, axis|dim=None, dtype=None, out=None)",
        "Running products along an axis, or of the flattened tensor.",
        "cumprod([1, 2, 3])",
        |c| running(c, &ufunc::MULTIPLY),
    );
    r.def(
        "diff(a, n=1, axis|dim=-1, prepend=..., append=...)",
        "Differences between neighbours, n times over. The axis gets shorter by n.",
        "diff([1, 4, 9])",
        |c| {
            let (x, times) = (array(c, "a")?, c.int("n")?);
            match times {
                0 => return Ok(x),
                ..0 => fail!(Code::ValueArgument, "the order of a difference cannot be negative, but it is {times}"),
                _ => axes::require_rank(&x, 1, "diff")?,
            }
            let axis = c.axis("axis", &x)?;
            let end = |name| {
                let slice = |end: Tensor| {
                    if end.rank() == 0 { broadcast_to(&end, axes_with(&x, axis, Axis::new(1))) } else { Ok(end) }
                };
                c.optional(name, Value::to_tensor)?.map(slice).transpose()
            };
            let parts: Vec<_> = [end("prepend")?, Some(x.clone()), end("append")?].into_iter().flatten().collect();
            let whole = if parts.len() == 1 { x } else { concat(&parts, &axes::AxisRef::Number(axis as i64))? };
            sequence::differences(&whole, times, axis)
        },
    );
    r.def(
        "gradient(f, *spacings, axis=None, edge_order=1)",
        "The slope at each point, along some axes or all: one tensor of the same shape for each.",
        "gradient([1, 2, 4, 7])",
        gradient,
    );
    r.def(
        "convolve(a, v, mode='full')",
        "The convolution of two vectors: n + m - 1 long, or max(n, m) with 'same', or their overlap with 'valid'.",
        "convolve([1, 2, 3], [1, 1])",
        |c| sequence::convolve(&c.tensor("a")?, &c.tensor("v")?, overlap(c)?),
    );
    r.def(
        "correlate(a, v, mode='valid')",
        "As `convolve`, without reversing v.",
        "correlate([1, 2, 3], [1, -1])",
        |c| {
            let (a, v, overlap) = (c.tensor("a")?, ops::complex::conjugate(&c.tensor("v")?)?, overlap(c)?);
            let reversed = |x: &Tensor| flip(x, &Vec::from_iter(0..x.rank()));
            // The longer vector decides which way 'same' rounds.
            match a.count().less_than(v.count()).is_certain() {
                true => reversed(&sequence::convolve(&v, &reversed(&a)?, overlap)?),
                false => sequence::convolve(&a, &reversed(&v)?, overlap),
            }
        },
    );
    r.def(
        "interp(a|x, xp, fp, left=None, right=None)",
        "Linear interpolation between the points (xp, fp), with xp increasing.",
        "interp([0.5, 3], [0, 1], [10, 20])",
        |c| {
            let (x, xs, ys) = (c.tensor("a")?, c.tensor("xp")?, c.tensor("fp")?);
            let [left, right] = ["left", "right"].map(|side| c.optional(side, Value::to_tensor));
            sequence::interpolate(&x, &xs, &ys, [left?, right?])
        },
    );
}

fn gradient(c: &Call) -> Result<Value> {
    let x = array(c, "f")?;
    let along = if c.has("axis") { c.axes("axis", &x)? } else { Vec::from_iter(0..x.rank()) };
    let curved = match c.int("edge_order")? {
        order @ (1 | 2) => order == 2,
        order => fail!(Code::ValueArgument, "`edge_order` is 1 or 2, not {order}"),
    };
    let given = c.rest("spacings").iter().map(Value::to_tensor).collect::<Result<Vec<_>>>()?;
    let spacings = match &given[..] {
        [] => vec![Tensor::from(1.0); along.len()],
        [only] if only.rank() == 0 => vec![only.clone(); along.len()],
        _ if given.len() == along.len() => given,
        _ => fail!(
            Code::TypeArguments,
            "`gradient` got {} for {}",
            count(given.len(), "spacing"),
            count(along.len(), "axis")
        ),
    };
    let slopes = along.iter().zip(&spacings).map(|(axis, spacing)| sequence::gradient(&x, spacing, *axis, curved));
    let mut slopes = slopes.collect::<Result<Vec<_>>>()?;
    Ok(if slopes.len() == 1 { slopes.remove(0).into() } else { Value::tuple(slopes) })
}

fn running(c: &Call, ufunc: &Ufunc) -> Result<Tensor> {
    along_or_flat(c, "a").and_then(|(x, axis)| scan(ufunc, &x, axis, c.dtype()?))
}

fn overlap(c: &Call) -> Result<Overlap> {
    one_of(c, "mode", &[("full", Overlap::Full), ("same", Overlap::Same), ("valid", Overlap::Valid)])
}
