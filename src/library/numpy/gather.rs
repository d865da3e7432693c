use super::{arrange::along_or_flat, array, one_of, reduce::over, writing};
use crate::library::prelude::*;
use crate::ops::elementwise::{choose, result_type};
use crate::ops::gather::{self, Outside, integers};
use crate::ops::{axes, broadcast::broadcast, create, index, join, reduce::sum, reshape::ravel, view};

pub fn register(r: &mut Registry) {
    r.def(
        "take(a, indices, axis=None, out=None, mode='raise')",
        "The slices at some positions of an axis, which the axes of `indices` replace.",
        "take(eye(3), [2, 0], axis=1)",
        |c| {
            let ((x, axis), picks) = (along_or_flat(c, "a")?, integers(&c.tensor("indices")?, "the indices")?);
            match outside(c)? {
                // With no lane to pick from, NumPy looks at no index.
                _ if x.axes[..axis].iter().any(|before| before.size.is(0)) => {
                    let axes = x.axes[..axis].iter().chain(&picks.axes).chain(&x.axes[axis + 1..]);
                    create::zeros(x.dtype, axes.cloned().collect())
                }
                Outside::Raise => index::take(&x, &picks, axis),
                outside => index::take(&x, &gather::confined(&picks, x.size(axis), outside)?, axis),
            }
        },
    );
    r.def(
        "take_along_axis(a|arr, indices, axis|dim=-1)",
        "Picks from each lane along an axis its own positions. The other axes broadcast.",
        "take_along_axis(eye(2), array([[1], [1]]), axis=1)",
        |c| along_or_flat(c, "a").and_then(|(x, axis)| gather::take_along(&x, &c.tensor("indices")?, axis)),
    );
    r.def(
        "put_along_axis(a|arr, indices, values, axis)",
        "Writes in place to the elements that `take_along_axis` reads.",
        "x = eye(2); put_along_axis(x, array([[1], [1]]), 7, axis=1); x",
        |c| {
            writing(c, "a", |x| {
                let (picks, values) = (c.tensor("indices")?, c.tensor("values")?);
                if c.has("axis") {
                    return gather::put_along(x, &picks, &values, c.axis("axis", x)?);
                }
                let flat = ravel(x)?.copied(x.dtype)?;
                gather::put_along(&flat, &picks, &values, 0)?;
                crate::ops::broadcast::assign(x, &crate::ops::reshape::regrouped(&flat, x.axes.clone())?)
            })
        },
    );
    r.def("nonzero(a)", "For each axis, the positions of the elements that are not zero.", "nonzero(eye(2))", |c| {
        let x = c.tensor("a")?;
        axes::require_rank(&x, 1, "nonzero").and_then(|()| index::nonzero(&x)).map(Value::tuple)
    });
    r.def("flatnonzero(a)", "The row-major positions of the elements that are not zero.", "flatnonzero(eye(2))", |c| {
        Ok(index::nonzero(&ravel(&c.tensor("a")?)?)?.remove(0))
    });
    r.def("argwhere(a)", "A row of positions for each element that is not zero.", "argwhere(eye(2))", |c| {
        let x = c.tensor("a")?;
        let rows = join::stack(&index::nonzero(&view::padded_left(&x, 1)?)?, &axes::AxisRef::Number(1))?;
        if x.rank() == 0 {
            create::zeros(DType::I64, [rows.axes[0].clone(), Axis::new(0)].into_iter().collect())
        } else {
            Ok(rows)
        }
    });
    r.def(
        "count_nonzero(a, axis|dim=None, *, keepdims=False)",
        "How many elements are not zero, over some axes or all.",
        "count_nonzero(eye(2), axis=0)",
        |c| over(c).and_then(|(x, over)| sum(&x.cast(DType::Bool)?, &over)),
    )
    .is(&ops::reduce::COUNT_NONZERO);
    r.def(
        "unravel_index(indices, shape, order='C')",
        "The position on each axis that row-major positions stand for.",
        "unravel_index(5, (2, 3))",
        |c| {
            let positions = gather::unravel(&array(c, "indices")?, &ordered(c, c.shape("shape")?.to_vec())?)?;
            ordered(c, positions).map(Value::tuple)
        },
    );
    r.def(
        "ravel_multi_index(multi_index, dims, mode='raise', order='C')",
        "The inverse of `unravel_index`.",
        "ravel_multi_index((1, 2), (2, 3))",
        |c| {
            gather::ravel_positions(
                &ordered(c, c.tensors("multi_index")?)?,
                &ordered(c, c.shape("dims")?.to_vec())?,
                outside(c)?,
            )
        },
    );
    r.def(
        "select(condlist, choicelist, default=0)",
        "For each element, the choice of the first condition that holds. All of them broadcast.",
        "x = arange(4); select([x < 1, x > 2], [-1, x * 10])",
        |c| {
            let (conditions, choices, default) =
                (c.tensors("condlist")?, c.tensors("choicelist")?, c.tensor("default")?);
            if conditions.len() != choices.len() || choices.is_empty() {
                let (conditions, choices) = (count(conditions.len(), "condition"), count(choices.len(), "choice"));
                fail!(
                    Code::ValueLength,
                    "`select` needs one or more conditions with a choice each, but got {conditions} and {choices}"
                );
            }
            if let Some(other) = conditions.iter().find(|condition| condition.dtype != DType::Bool) {
                return Err(
                    error!(Code::TypeDtype, "a condition must hold bools, but this one is {other}").blame(other)
                );
            }
            let options: Vec<_> = choices.iter().chain([&default]).collect();
            broadcast(&Vec::from_iter(conditions.iter().chain(options.iter().copied())), "select")?;
            let dtype = result_type(&options);
            let mut cases = conditions.iter().zip(&choices).rev();
            cases.try_fold(default.cast(dtype)?, |rest, (condition, choice)| {
                choose(condition, &choice.cast(dtype)?, &rest)
            })
        },
    )
    .no_method();
}

fn outside(c: &Call) -> Result<Outside> {
    one_of(c, "mode", &[("raise", Outside::Raise), ("wrap", Outside::Wrap), ("clip", Outside::Clip)])
}

/// One item for each axis, reversed for column-major order.
fn ordered<T>(c: &Call, mut items: Vec<T>) -> Result<Vec<T>> {
    if one_of(c, "order", &[("C", false), ("F", true)])? {
        items.reverse();
    }
    Ok(items)
}
