//! Coordinates, and the helpers that are written with brackets.

use super::{join::concat_as, one_of};
use crate::library::prelude::*;
use crate::ops::broadcast::{broadcast, broadcast_to};
use crate::ops::gather::{integers, lying_along, require_vector};
use crate::ops::{axes::AxisRef, create, elementwise::result_type, index::nonzero, join, reshape::ravel, view};

pub fn register(r: &mut Registry) {
    r.def(
        "meshgrid(*vectors, copy=True, sparse=False, indexing='xy')",
        "Each vector, spread over the grid of them all. With 'xy' the first two axes are swapped.",
        "meshgrid(arange(3), arange(2))",
        |c| {
            let vectors =
                c.rest("vectors").iter().map(|vector| ravel(&vector.to_tensor()?)).collect::<Result<Vec<_>>>()?;
            let is_swapped = one_of(c, "indexing", &[("xy", true), ("ij", false)])? && vectors.len() > 1;
            let grid = if c.flag("sparse")? { open(&vectors)? } else { dense(&vectors)? };
            let finished =
                |x: &Tensor| if is_swapped { view::swapped(x, 0, 1)?.copied(x.dtype) } else { x.copied(x.dtype) };
            grid.iter().map(finished).collect::<Result<Vec<_>>>().map(Value::tuple)
        },
    );
    r.def(
        "indices(dimensions, dtype=None, sparse=False)",
        "For each axis of a shape, every element's position on it.",
        "indices((2, 3))",
        |c| {
            let dtype = c.dtype()?.unwrap_or(DType::I64);
            let sizes = c.read("dimensions", |sizes| Value::tuple(c.interp.items(sizes)?).to_sizes())?;
            create::require_sizes(&sizes)?;
            let vectors = sizes.iter().map(|axis| create::positions(axis)?.cast(dtype)).collect::<Result<Vec<_>>>()?;
            if c.flag("sparse")? { open(&vectors).map(Value::tuple) } else { stacked(&vectors) }
        },
    )
    .no_method();
    r.def(
        "ix_(*vectors)",
        "An index that picks every combination of the positions in the vectors.",
        "eye(3)[ix_([0, 2], [1, 2])]",
        |c| {
            let positions = |vector: &Value| {
                let vector = vector.to_tensor()?;
                require_vector(&vector, "each input of `ix_`")?;
                match vector.dtype {
                    DType::Bool => Ok(nonzero(&vector)?.remove(0)),
                    _ if vector.count().is(0) => integers(&vector, "the positions"),
                    _ => Ok(vector),
                }
            };
            open(&c.rest("vectors").iter().map(positions).collect::<Result<Vec<_>>>()?).map(Value::tuple)
        },
    );
    r.def(
        "logspace(start, stop, num=50, endpoint=True, base=10.0, dtype=None)",
        "`base` to the power of evenly spaced points.",
        "logspace(0, 2, 3)",
        |c| {
            let (powers, _) =
                create::linspace(&c.tensor("start")?, &c.tensor("stop")?, &c.size("num")?, c.flag("endpoint")?)?;
            c.tensor("base")?.combine(&ufunc::POWER, &powers)?.cast(c.dtype()?.unwrap_or(powers.dtype))
        },
    )
    .no_method();
    r.def("mgrid(index)", "The coordinates of a grid with one slice for each axis, stacked.", "mgrid[0:2, 0:3]", |c| {
        grid(c, stacked)
    })
    .indexed();
    r.def(
        "ogrid(index)",
        "As `mgrid`, but separate and only as large as broadcasting needs.",
        "ogrid[0:2, 0:3]",
        |c| grid(c, |vectors| open(vectors).map(Value::tuple)),
    )
    .indexed();
    r.def("r_(index)", "Joins numbers, slices and tensors along the first axis.", "r_[0, 2:5, [7, 8]]", |c| {
        concat_as(&parts(c)?, 0, |x| view::padded_left(x, 1))
    })
    .indexed();
    r.def("c_(index)", "Joins along the last axis, with vectors as columns.", "c_[arange(2), eye(2)]", |c| {
        concat_as(&parts(c)?, -1, |x| view::padded_right(x, 2))
    })
    .indexed();
}

/// Each vector along an axis of its own.
fn open(vectors: &[Tensor]) -> Result<Vec<Tensor>> {
    vectors.iter().enumerate().map(|(axis, vector)| lying_along(vector, axis, vectors.len())).collect()
}

fn dense(vectors: &[Tensor]) -> Result<Vec<Tensor>> {
    stretched(&open(vectors)?)
}

/// The inputs with the shape that they broadcast to. One that has it already stays writable.
pub fn stretched(inputs: &[Tensor]) -> Result<Vec<Tensor>> {
    let axes = broadcast(&Vec::from_iter(inputs), "broadcast")?;
    let fits = |x: &Tensor| x.axes.iter().map(|axis| &axis.size).eq(axes.iter().map(|axis| &axis.size));
    inputs.iter().map(|x| if fits(x) { Ok(x.clone()) } else { broadcast_to(x, axes.clone()) }).collect()
}

fn stacked(vectors: &[Tensor]) -> Result<Value> {
    join::stack(&dense(vectors)?, &AxisRef::Number(0)).map(Value::from)
}

fn grid(c: &Call, spread: impl Fn(&[Tensor]) -> Result<Value>) -> Result<Value> {
    if let Some(other) = written(c).iter().find(|item| !matches!(item, Value::Slice(_))) {
        return Err(other.refuse("a slice"));
    }
    let mut vectors = parts(c)?;
    if let Value::Slice(_) = c.get("index") { Ok(vectors.remove(0).into()) } else { spread(&vectors) }
}

fn written(c: &Call) -> Vec<Value> {
    match c.get("index") {
        Value::Tuple(tuple) => tuple.items.clone(),
        only => vec![only.clone()],
    }
}

/// What stands between the brackets, in one dtype, with each slice as the range that it spells.
fn parts(c: &Call) -> Result<Vec<Tensor>> {
    let part = |item: &Value| match item {
        Value::Slice(slice) => range(&slice.items),
        Value::Str(_) => {
            fail!(Code::SyntaxUnsupported, "tsr does not support a string of options in `{}`", c.builtin.name)
        }
        _ => item.to_tensor(),
    };
    let parts = written(c).iter().map(part).collect::<Result<Vec<_>>>()?;
    let dtype = result_type(&Vec::from_iter(&parts));
    parts.iter().map(|part| part.cast(dtype)).collect()
}

fn range(bounds: &[Value]) -> Result<Tensor> {
    let scalar = |bound: &Value| bound.to_number().and_then(|_| bound.to_tensor());
    let or = |bound: &Value, default: i64| if bound.is_none() { Ok(default.into()) } else { scalar(bound) };
    let counted = bounds[1].as_dim().map(|_| bounds[1].to_axis()).transpose()?;
    create::arange([&or(&bounds[0], 0)?, &scalar(&bounds[1])?, &or(&bounds[2], 1)?], counted, None)
}
