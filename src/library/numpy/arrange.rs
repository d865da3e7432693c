use crate::library::prelude::*;
use crate::ops::{axes::distinct, broadcast::broadcast_to, reshape, view};

pub fn register(r: &mut Registry) {
    r.def(
        "reshape(a, *shape|newshape, order='C')",
        "The same elements in row-major order under another shape. One size may be -1.",
        "arange(6).reshape(2, -1)",
        |c| {
            if c.rest("shape").is_empty() {
                fail!(Code::TypeArguments, "`reshape` needs the new shape");
            }
            in_order(c, |x, is_reversed| {
                let mut axes = sizes(c, "shape")?;
                if is_reversed {
                    axes.reverse();
                }
                reshape::reshape(x, axes)
            })
        },
    )
    .is(&ops::reshape::RESHAPE);
    r.def("ravel(a, order='C')", "The elements as a vector, which is a view if it can be.", "ravel(eye(2))", |c| {
        in_order(c, |x, _| reshape::ravel(&x.contiguous()?))
    })
    .is(&ops::reshape::RAVEL);
    r.def(
        "transpose(a, *axes|perm)",
        "A view with its axes in a new order; reversed, if none is given.",
        "ones((2, 3, 4)).transpose(0, 2, 1)",
        transpose,
    )
    .is(&ops::view::TRANSPOSE);
    r.def("swapaxes(a, axis1, axis2)", "A view with two axes swapped.", "ones((2, 3, 4)).swapaxes(1, 2)", |c| {
        let x = c.tensor("a")?;
        view::swapped(&x, c.axis("axis1", &x)?, c.axis("axis2", &x)?)
    })
    .is(&ops::view::SWAPAXES);
    r.def(
        "moveaxis(a, source, destination)",
        "A view with some axes moved, and the others in their order.",
        "moveaxis(ones((2, 3, 4)), 0, -1)",
        |c| {
            let x = c.tensor("a")?;
            view::moved(&x, &c.axes("source", &x)?, &c.axes("destination", &x)?)
        },
    )
    .is(&ops::view::MOVEAXIS);
    r.def("expand_dims(a, axis|dim)", "A view with new axes of size 1.", "expand_dims(arange(3), 1)", |c| {
        let (x, places) = (c.tensor("a")?, c.axis_refs("axis")?);
        view::expanded(&x, &distinct(&places, &x, x.rank() + places.len())?)
    })
    .is(&ops::view::EXPAND_DIMS);
    r.def(
        "squeeze(a, axis|dim=None)",
        "A view without the given axes of size 1, or without all of them.",
        "ones((3, 1)).squeeze(1)",
        |c| {
            let x = c.tensor("a")?;
            if !c.has("axis") {
                return view::squeeze(&x, None);
            }
            let axes = c.axes("axis", &x)?;
            c.note_axes(&x, &axes);
            view::squeeze(&x, Some(&axes))
        },
    )
    .is(&ops::view::SQUEEZE);
    r.def(
        "broadcast_to(array, shape)",
        "A read-only view, stretched to a shape.",
        "broadcast_to(arange(3), (2, 3))",
        |c| broadcast_to(&c.tensor("array")?, c.shape("shape")?),
    );
    r.def("tile(A, reps)", "Repeats the whole tensor along each axis.", "tile(arange(3), 2)", |c| {
        reshape::tile(&c.tensor("A")?, &c.shape("reps")?)
    })
    .is(&ops::reshape::TILE);
    r.def(
        "repeat(a, repeats, axis|dim=None)",
        "Repeats each element along an axis, or of the flattened tensor.",
        "repeat(arange(3), 2)",
        |c| {
            let (x, axis) = along_or_flat(c, "a")?;
            match c.tensor("repeats")? {
                counts if counts.rank() == 0 => reshape::repeat(&x, &c.size("repeats")?, axis),
                counts if counts.rank() == 1 && counts.size(0).is(1) => {
                    reshape::repeat(&x, &c.shape("repeats")?[0], axis)
                }
                counts => reshape::repeat_each(&x, &counts, axis),
            }
        },
    )
    .is(&ops::reshape::REPEAT);
}

/// The sizes that `*name` takes, which may include -1.
pub fn sizes(c: &Call, name: &str) -> Result<Axes> {
    c.read(name, |_| {
        let given = c.spread(name)?;
        let axes = given.iter().map(Value::to_axis).collect();
        c.note_sizes(given);
        axes
    })
}

/// The tensor `name` and its `axis`; without one, the tensor flattened.
pub fn along_or_flat(c: &Call, name: &str) -> Result<(Tensor, usize)> {
    let x = c.tensor(name)?;
    if c.has("axis") { c.axis("axis", &x).map(|axis| (x, axis)) } else { Ok((reshape::ravel(&x)?, 0)) }
}

pub fn transpose(c: &Call) -> Result<Tensor> {
    let x = c.tensor("a")?;
    match &c.rest("axes")[..] {
        [] | [Value::None] => view::reversed_axes(&x),
        _ => view::transpose(
            &x,
            &c.read("axes", |_| c.spread("axes")?.iter().map(Value::to_axis_ref).collect::<Result<Vec<_>>>())?,
        ),
    }
}

/// Column-major order is row-major order with the axes reversed before and after.
pub fn in_order(c: &Call, change: impl Fn(&Tensor, bool) -> Result<Tensor>) -> Result<Tensor> {
    let x = c.tensor("a")?;
    let by_columns = || view::reversed_axes(&change(&view::reversed_axes(&x)?, true)?);
    match &*c.str("order")? {
        "F" => by_columns(),
        "A" if !x.is_row_major() && view::reversed_axes(&x)?.is_row_major() => by_columns(),
        "K" if let Some(order) = crate::tensor::memory_order(&[&x], x.rank()) => {
            change(&view::permuted(&x, order.iter().copied())?, false)
        }
        "C" | "A" | "K" => change(&x, false),
        other => fail!(Code::ValueArgument, "the order is 'C' or 'F', not '{other}'"),
    }
}
