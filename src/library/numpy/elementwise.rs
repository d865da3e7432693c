use crate::library::prelude::*;
use crate::ops::{elementwise, index};

pub fn register(r: &mut Registry) {
    r.def(
        "where(condition, x=..., y=...)",
        "x where the condition holds, else y; all three broadcast. Alone, the positions where it holds.",
        "where(arange(4) > 1, 1.0, 0.0)",
        |c| {
            let condition = c.tensor("condition")?;
            match (c.get("x").is_bound(), c.get("y").is_bound()) {
                (true, true) => elementwise::choose(&condition, &c.tensor("x")?, &c.tensor("y")?).map(Value::from),
                (false, false) => index::nonzero(&crate::ops::view::padded_left(&condition, 1)?).map(Value::tuple),
                _ => fail!(Code::TypeArguments, "`where` takes both `x` and `y`, or neither"),
            }
        },
    )
    .is(&ops::elementwise::WHERE);
    r.def(
        "clip(a, a_min|min=None, a_max|max=None)",
        "Each element, limited to a range.",
        "clip(arange(5), 1, 3)",
        |c| {
            elementwise::clip(
                &c.tensor("a")?,
                c.optional("a_min", Value::to_tensor)?.as_ref(),
                c.optional("a_max", Value::to_tensor)?.as_ref(),
            )
        },
    )
    .is(&ops::elementwise::CLIP);
    r.def(
        "round|around(a, decimals=0)",
        "Rounds each element, and ties to even.",
        "np.round(array([0.5, 1.26]), 1)",
        |c| elementwise::round(&c.tensor("a")?, c.int("decimals")?.clamp(-400, 400)),
    )
    .is(&ops::elementwise::ROUND);
    r.def("astype(a, dtype, *, copy=True)", "A copy in another dtype.", "arange(3).astype(f32)", |c| {
        let (x, dtype) = (c.tensor("a")?, c.read("dtype", Value::to_dtype)?);
        let result = if c.flag("copy")? { x.copied_in_order(dtype)? } else { x.cast_in_order(dtype)? };
        Ok(if x.is_scalar() { result.scalar_if_rank_0() } else { result })
    })
    .is(&ops::elementwise::ASTYPE);
    r.def("copy(a)", "A tensor with memory of its own.", "eye(2).copy()", |c| {
        c.tensor("a").and_then(|x| x.copied(x.dtype))
    })
    .is(&ops::elementwise::COPY);
}
