use super::{arrange::along_or_flat, array, join::concat_as, one_of};
use crate::library::prelude::*;
use crate::ops::index::{self, Index};
use crate::ops::resize::{self, Border};
use crate::ops::{broadcast::broadcast_to, gather::integers, join::concat, reshape::ravel};

pub fn register(r: &mut Registry) {
    r.def(
        "pad(a|array, pad_width, mode='constant', *, constant_values=0)",
        "Widens each axis by a pair (before, after). The modes are constant, edge, reflect, symmetric and wrap.",
        "pad(eye(2), ((0, 0), (1, 2)))",
        pad,
    );
    r.def(
        "append(a|arr, values, axis=None)",
        "Joins two tensors along an axis, or both flattened.",
        "append(arange(2), [5, 6])",
        |c| {
            let inputs = [array(c, "a")?, array(c, "values")?];
            match c.optional("axis", Value::to_axis_ref)? {
                Some(axis) => concat(&inputs, &axis),
                None => concat_as(&inputs, 0, ravel),
            }
        },
    );
    r.def(
        "insert(a|arr, obj, values, axis=None)",
        "A copy with values put in before some positions of an axis.",
        "insert(eye(2), 0, 7, axis=1)",
        |c| {
            let (x, axis) = along_or_flat(c, "a")?;
            resize::insert(&x, &places(c)?, &c.tensor("values")?, axis)
        },
    );
    r.def(
        "delete(a|arr, obj, axis=None)",
        "A copy without some positions of an axis.",
        "delete(eye(3), 1, axis=0)",
        |c| {
            let (x, axis) = along_or_flat(c, "a")?;
            resize::delete(&x, &places(c)?, axis)
        },
    );
}

fn places(c: &Call) -> Result<Index> {
    c.read("obj", |obj| match Value::tuple([obj.clone()]).to_indices()?.remove(0) {
        Index::NewAxis | Index::Ellipsis => Err(obj.refuse("positions")),
        Index::Array(mask) if mask.rank() == 0 => Err(obj.refuse("positions")),
        index => Ok(index),
    })
}

/// An argument with a value for before and one for after each axis of `x`, which may be written once for all.
fn pairs(c: &Call, name: &str, x: &Tensor) -> Result<Tensor> {
    let given = c.tensor(name)?;
    broadcast_to(&given, [Axis::new(x.rank()), Axis::new(2)].into_iter().collect()).map_err(|_| {
        let (axes, shape) = (count(x.rank(), "axis"), crate::error::joined(&given.axes));
        let error = error!(
            Code::ShapePad,
            "`{name}` needs a pair (before, after) for each of the {axes} of {x}, but has shape [{shape}]"
        );
        error.help("one number, or one pair, counts for every axis").blame(x).blame(&given)
    })
}

fn pad(c: &Call) -> Result<Tensor> {
    let (x, mode) = (array(c, "a")?, c.str("mode")?);
    if matches!(&*mode, "linear_ramp" | "maximum" | "mean" | "median" | "minimum" | "empty") {
        fail!(Code::SyntaxUnsupported, "tsr does not support padding with the mode '{mode}'");
    }
    let modes: [(_, Option<resize::Source>); 5] = [
        ("constant", None),
        ("edge", Some(resize::nearest)),
        ("reflect", Some(resize::reflected)),
        ("symmetric", Some(resize::symmetric)),
        ("wrap", Some(i64::rem_euclid)),
    ];
    let source = one_of(c, "mode", &modes)?;
    let widths = integers(&pairs(c, "pad_width", &x)?, "the widths")?.dims();
    let widths = widths.unwrap_or_else(|| (0..2 * x.rank()).map(|_| Dim::unknown()).collect());
    let values = pairs(c, "constant_values", &x)?;
    let mut padded = x.clone();
    for (axis, widths) in widths.chunks(2).enumerate().filter(|(_, widths)| !widths.iter().all(|width| width.is(0))) {
        let value = |side: i64| index::get(&values, &[Index::At(axis.into()), Index::At(side.into())]);
        let border = source.map_or(Border::Constant([value(0)?, value(1)?]), Border::Repeating);
        padded = resize::pad(&padded, axis, widths, &border)?;
    }
    if padded.id == x.id { x.copied(x.dtype) } else { Ok(padded) }
}
