use super::array;
use crate::eval::Space;
use crate::library::prelude::*;
use crate::ops::reshape::{ravel, regrouped};
use crate::ops::{axes::require_rank, shift};

pub fn register(r: &mut Registry) {
    r.def("flip(a|m, axis|dims=None)", "A view with some axes reversed, or all.", "flip(arange(3))", |c| {
        let x = array(c, "a")?;
        shift::flip(&x, &if c.has("axis") { c.axes("axis", &x)? } else { (0..x.rank()).collect() })
    });
    r.def("flipud(a|m)", "A view with axis 0 reversed.", "flipud(eye(2))", |c| flip_one(c, 0));
    r.def("fliplr(a|m)", "A view with axis 1 reversed.", "fliplr(eye(2))", |c| flip_one(c, 1));
    r.def(
        "roll(a, shift|shifts, axis|dims=None)",
        "Shifts elements along some axes, or in row-major order. What leaves one end enters at the other.",
        "roll(arange(4), 1)",
        |c| {
            let x = array(c, "a")?;
            let shifts =
                c.read("shift", |shift| shift.to_several()?.iter().map(Value::to_dim).collect::<Result<Vec<_>>>())?;
            if !c.has("axis") {
                return regrouped(&shift::roll(&ravel(&x)?, &shifts.into_iter().sum(), 0)?, x.axes.clone());
            }
            let axes = repeatable_axes(c, &x)?;
            if shifts.len() != axes.len() && shifts.len() != 1 && axes.len() != 1 {
                fail!(Code::ShapeAxis, "there are {} for {}", count(shifts.len(), "shift"), count(axes.len(), "axis"));
            }
            let mut moves = shifts.iter().cycle().zip(axes.iter().cycle()).take(shifts.len().max(axes.len()));
            moves.try_fold(x, |x, (by, &axis)| shift::roll(&x, by, axis))
        },
    );
    r.def(
        "rot90(a|m, k=1, axes=None)",
        "A view after k quarter turns, from the first of two axes towards the second.",
        "rot90(eye(2, 3))",
        |c| {
            let x = array(c, "a")?;
            require_rank(&x, 2, "rot90")?;
            match if c.has("axes") { c.axes("axes", &x)? } else { vec![0, 1] }[..] {
                [from, to] => shift::rotate(&x, c.int("k")?, from, to),
                ref axes => fail!(Code::ShapeAxis, "`rot90` turns in a plane of 2 axes, not {}", axes.len()),
            }
        },
    );
    r.def(
        "sliding_window_view(a|x, window_shape, axis=None)",
        "A read-only view of every window: [n] with a window of w gives [n - w + 1, w].",
        "sliding_window_view(arange(5), 3)",
        |c| {
            let x = array(c, "a")?;
            let axes = if c.has("axis") { repeatable_axes(c, &x)? } else { (0..x.rank()).collect() };
            shift::windows(&x, &c.shape("window_shape")?, &axes)
        },
    );
    r.constant("lib", Value::opaque(Space("numpy.lib")));
    r.space("numpy.lib");
    r.constant("stride_tricks", Value::opaque(Space("numpy.lib.stride_tricks")));
    r.space("numpy.lib.stride_tricks");
    r.alias("sliding_window_view", "numpy", "sliding_window_view");
}

fn flip_one(c: &Call, axis: usize) -> Result<Tensor> {
    let x = array(c, "a")?;
    require_rank(&x, axis + 1, c.builtin.name).and_then(|()| shift::flip(&x, &[axis]))
}

fn repeatable_axes(c: &Call, x: &Tensor) -> Result<Vec<usize>> {
    c.axis_refs("axis")?.iter().map(|axis| axis.of(x)).collect()
}
