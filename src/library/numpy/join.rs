use super::arrange::along_or_flat;
use crate::library::prelude::*;
use crate::ops::axes::{AxisRef, require_rank};
use crate::ops::view::{moved, padded_left, padded_right};
use crate::ops::{join, reshape::ravel};
use crate::shape::{Facts, require};
use crate::tensor::MAX_RANK;
use crate::value::List;

pub fn register(r: &mut Registry) {
    r.def(
        "concatenate|concat(arrays|tensors, axis|dim=0, *, dtype=None)",
        "Joins tensors along an axis that they have. Their other sizes must agree.",
        "concat([eye(2), ones((1, 2))])",
        |c| {
            joining(c, |inputs| match c.optional("axis", Value::to_axis_ref)? {
                Some(axis) => join::concat(inputs, &axis),
                None => concat_as(inputs, 0, ravel),
            })
        },
    )
    .no_method()
    .is(&ops::join::CONCATENATE);
    r.def(
        "stack(arrays|tensors, axis|dim=0, *, dtype=None)",
        "Joins tensors of one shape along a new axis.",
        "stack([arange(3), arange(3)], axis=1)",
        |c| joining(c, |inputs| join::stack(inputs, &c.read("axis", Value::to_axis_ref)?)),
    )
    .no_method()
    .is(&ops::join::STACK);
    r.def(
        "hstack(arrays|tup, *, dtype=None)",
        "Joins vectors end to end, and other tensors along axis 1.",
        "hstack([eye(2), ones((2, 1))])",
        |c| {
            joining(c, |inputs| {
                concat_as(inputs, inputs.first().is_some_and(|first| first.rank() > 1).into(), |x| padded_left(x, 1))
            })
        },
    )
    .no_method()
    .is(&ops::join::HSTACK);
    r.def(
        "vstack(arrays|tup, *, dtype=None)",
        "Joins along axis 0, with vectors as rows.",
        "vstack([arange(3), arange(3)])",
        |c| joining(c, |inputs| concat_as(inputs, 0, |x| padded_left(x, 2))),
    )
    .no_method()
    .is(&ops::join::VSTACK);
    r.def(
        "split(a|ary, indices_or_sections, axis=0, *, dim=...)",
        "Cuts an axis into equal parts, or at a list of positions.",
        "split(arange(6), 3)",
        |c| {
            super::reduce::refuse_dim(c)?;
            let (x, axis) = along_or_flat(c, "a")?;
            split(c, &x, axis, join::split_evenly)
        },
    )
    .is(&ops::join::SPLIT);
    r.def(
        "array_split(a|ary, indices_or_sections, axis=0)",
        "As `split`, where the first parts may be longer by one.",
        "array_split(arange(5), 2)",
        |c| along_or_flat(c, "a").and_then(|(x, axis)| split(c, &x, axis, join::split_unevenly)),
    );
    r.def("hsplit(a|ary, indices_or_sections)", "`split` along axis 1, or along a vector.", "hsplit(eye(2), 2)", |c| {
        let x = c.tensor("a")?;
        require_rank(&x, 1, "hsplit").and_then(|()| split(c, &x, (x.rank() > 1).into(), join::split_evenly))
    });
    r.def("vsplit(a|ary, indices_or_sections)", "`split` along the rows.", "vsplit(eye(2), 2)", |c| {
        let x = c.tensor("a")?;
        require_rank(&x, 2, "vsplit").and_then(|()| split(c, &x, 0, join::split_evenly))
    });
    r.def(
        "unstack(a|x, *, axis=0)",
        "The slices along an axis: the inverse of `stack`.",
        "unstack(eye(2, 3), axis=1)",
        |c| {
            let x = c.tensor("a")?;
            let x = moved(&x, &[c.axis("axis", &x)?], &[0])?;
            join::reserve_parts(x.size(0).known().unwrap_or(0))?;
            let slices = c.interp.collect(&x.into())?;
            Ok(match slices.length.clone() {
                Some(length) => Value::repeated(length, slices.items[0].clone()),
                None => Value::tuple(slices.items.iter().cloned()),
            })
        },
    );
    r.def(
        "dstack(arrays|tup)",
        "Joins along axis 2, with each input as `atleast_3d` makes it.",
        "dstack([eye(2), eye(2)])",
        |c| joining(c, |inputs| concat_as(inputs, 2, super::shapes::with_depth)),
    )
    .no_method();
    r.def(
        "column_stack(arrays|tup)",
        "Joins along axis 1, with vectors as columns.",
        "column_stack([arange(2), eye(2)])",
        |c| joining(c, |inputs| concat_as(inputs, 1, |x| padded_right(x, 2))),
    )
    .no_method();
    r.def(
        "block(arrays)",
        "Joins nested lists: the innermost along the last axis, the next along the one before.",
        "block([[eye(2), ones((2, 1))], [zeros(3)]])",
        |c| {
            let (whole, depth) = block(c.get("arrays"), 0)?;
            if depth == 0 { whole.copied(whole.dtype) } else { Ok(whole) }
        },
    )
    .no_method();
}

/// Cuts at the call's positions, or else has `into_parts` cut into its number of parts.
fn split(
    c: &Call,
    x: &Tensor,
    axis: usize,
    into_parts: fn(&Tensor, i64, usize) -> Result<Vec<Tensor>>,
) -> Result<Value> {
    if c.get("indices_or_sections").to_number().is_ok() {
        return into_parts(x, c.int("indices_or_sections")?, axis).map(Value::list);
    }
    let cuts =
        c.read("indices_or_sections", |cuts| cuts.to_several()?.iter().map(Value::to_dim).collect::<Result<Vec<_>>>())?;
    join::split_at(x, &cuts, axis).map(Value::list)
}

/// The tensor that nested lists make, and how deeply they are nested.
fn block(value: &Value, level: usize) -> Result<(Tensor, usize)> {
    let items = match value {
        Value::List(_) if level == MAX_RANK => {
            fail!(Code::LimitRank, "these lists are nested more deeply than the limit of {MAX_RANK} axes")
        }
        Value::List(_) => value.to_several()?,
        Value::Tuple(_) => return Err(value.refuse("nested lists")),
        _ => return Ok((value.to_tensor()?, 0)),
    };
    crate::limits::check_interrupt()?;
    let (parts, depths): (Vec<_>, Vec<_>) = items.iter().map(|item| block(item, level + 1)).collect::<Result<_>>()?;
    if depths.iter().any(|depth| *depth != depths[0]) {
        fail!(Code::ShapeRagged, "the blocks are not all nested equally deeply");
    }
    let depth = depths.first().map_or(1, |depth| depth + 1);
    let rank = parts.iter().map(Tensor::rank).fold(depth, usize::max);
    Ok((concat_as(&parts, -(depth as i64), |x| padded_left(x, rank))?, depth))
}

/// Concatenates the inputs as `prepare` arranges each.
pub fn concat_as(inputs: &[Tensor], axis: i64, prepare: impl Fn(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
    join::concat(&inputs.iter().map(prepare).collect::<Result<Vec<_>>>()?, &AxisRef::Number(axis))
}

/// Applies `join` to the call's `arrays`. For a list whose length is a dim, the axis that one more input makes longer is
/// scaled by that length.
pub fn joining(c: &Call, join: impl Fn(&[Tensor]) -> Result<Tensor>) -> Result<Tensor> {
    if let (Value::Tensor(_), Value::Tensor(_)) = (c.get("arrays"), c.get("axis")) {
        let error = error!(Code::TypeArgument, "`{}` takes its tensors in one list", c.builtin.name);
        return Err(error.help(format!("write `{}([a, b])`", c.builtin.name)));
    }
    let list = c.read("arrays", |arrays| match arrays {
        Value::Tuple(tuple) => Ok(List { items: tuple.items.clone(), length: None }),
        _ => c.interp.collect(arrays),
    })?;
    let inputs = c.read("arrays", |_| list.items.iter().map(Value::to_tensor).collect::<Result<Vec<_>>>())?;
    let mut result = join(&inputs)?;
    if let Some(length) = &list.length {
        if !length.depends_on_data() {
            let error = || error!(Code::ValueEmpty, "there is nothing to join: the list is empty");
            require(length.at_least(1)).map_err(|why| error().because(why))?;
        }
        let doubled = join(&[&inputs[..], &inputs].concat())?;
        let axes = result.axes.iter().zip(&doubled.axes).map(|(one, two)| joined_axis(one, two, length));
        result = Tensor::without_data(result.dtype, axes.collect::<Result<_>>()?)?.with_dialect(result.dialect);
        result.place_as(&doubled);
    }
    result.cast(c.dtype()?.unwrap_or(result.dtype))
}

/// An axis of a join of `length` inputs, from what it is for one of them and for two.
fn joined_axis(one: &Axis, two: &Axis, length: &Dim) -> Result<Axis> {
    let cut = Facts::cut_of(&one.size).filter(|(whole, part)| &whole.ceil_div(part) == length);
    match (cut, one.size == two.size) {
        (None, true) => Ok(one.clone()),
        (None, false) if one.size.depends_on_data() => Ok(Axis::new(Dim::unknown())),
        (None, false) => Ok(Axis::new(&one.size * length)),
        (Some((whole, _)), false) => Ok(Axis::new(whole)),
        (Some((whole, part)), true) => require(whole.divisible_by(&part)).map(|()| Axis::new(&part)).map_err(|why| {
            error!(Code::ShapeJoin, "the parts differ in size: {whole} does not divide into parts of {part}")
                .because(why)
        }),
    }
}
