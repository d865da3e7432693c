use crate::kernels::ufunc::Ufunc;
use crate::library::prelude::*;
use crate::op::Op;
use crate::ops::reduce::{self, Over};
use crate::ops::{
    broadcast::broadcast_to,
    create,
    elementwise::{choose, require_representable},
    statistics,
};

pub fn register(r: &mut Registry) {
    let mut family =
        |parameters, members: &[(&'static str, &'static Op, &'static Ufunc, &'static str, &'static str)]| {
            for &(name, op, ufunc, doc, example) in members {
                r.add(name, Some(parameters), doc, example, Box::new(move |c| fold(c, ufunc).map(Value::from))).is(op);
            }
        };
    family(
        "a, axis|dim=None, dtype=None, out=None, keepdims|keepdim=False, initial=..., where=...",
        &[
            (
                "sum",
                &reduce::SUM,
                &ufunc::ADD,
                "The sum over some axes, or all. They are dropped, or with `keepdims` left as 1s.",
                "ones((2, 3)).sum(axis=1)",
            ),
            ("prod", &reduce::PROD, &ufunc::MULTIPLY, "The product over some axes, or all.", "arange(1, 5).prod()"),
        ],
    );
    family(
        "a, axis=None, out=None, keepdims|keepdim=False, initial=..., where=..., *, dim=...",
        &[
            (
                "max|amax",
                &reduce::MAX,
                &ufunc::MAXIMUM,
                "The greatest element over some axes, or all.",
                "eye(2).max(axis=0)",
            ),
            (
                "min|amin",
                &reduce::MIN,
                &ufunc::MINIMUM,
                "The least element over some axes, or all.",
                "eye(2).min(axis=0)",
            ),
        ],
    );
    family(
        "a, axis|dim=None, out=None, keepdims|keepdim=False, *, where=...",
        &[
            (
                "any",
                &reduce::ANY,
                &ufunc::LOGICAL_OR,
                "Whether any element is true, over some axes or all.",
                "(arange(3) > 1).any()",
            ),
            (
                "all",
                &reduce::ALL,
                &ufunc::LOGICAL_AND,
                "Whether every element is true, over some axes or all.",
                "(arange(3) > 1).all()",
            ),
        ],
    );
    r.def(
        "mean(a, axis|dim=None, dtype=None, out=None, keepdims|keepdim=False, *, where=...)",
        "The mean over some axes, or all.",
        "eye(2).mean(axis=1, keepdims=True)",
        |c| {
            let (x, over) = over(c)?;
            match c.optional("where", Value::to_tensor)? {
                Some(mask) => statistics::masked_mean(&x, &mask, &over, c.dtype()?),
                None => reduce::mean(&x, &over, c.dtype()?),
            }
        },
    )
    .is(&ops::reduce::MEAN);
    r.def(
        "var(a, axis=None, dtype=None, out=None, ddof|correction=0, keepdims|keepdim=False, *, where=..., dim=...)",
        "The variance over some axes, or all.",
        "arange(4).var()",
        variance,
    )
    .is(&ops::reduce::VAR);
    r.def(
        "std(a, axis=None, dtype=None, out=None, ddof|correction=0, keepdims|keepdim=False, *, where=..., dim=...)",
        "The standard deviation over some axes, or all.",
        "arange(4).std(ddof=1)",
        |c| ops::elementwise::root_of_sum(&variance(c)?, 2.0),
    )
    .is(&ops::reduce::STD);
    r.def(
        "argmax(a, axis|dim=None, out=None, *, keepdims|keepdim=False)",
        "The position of the first greatest element along an axis, or in the flattened tensor.",
        "eye(3).argmax(axis=1)",
        |c| position(c, true),
    )
    .is(&ops::reduce::ARGMAX);
    r.def(
        "argmin(a, axis|dim=None, out=None, *, keepdims|keepdim=False)",
        "The position of the first least element along an axis, or in the flattened tensor.",
        "eye(3).argmin(axis=1)",
        |c| position(c, false),
    )
    .is(&ops::reduce::ARGMIN);
}

/// For functions where PyTorch's `dim=` gives another result than NumPy's `axis=`.
pub fn refuse_dim(c: &Call) -> Result<()> {
    if !c.get("dim").is_bound() {
        return Ok(());
    }
    let (name, op) = (c.builtin.name, c.builtin.op());
    let difference = if op.is_any_of(&[&reduce::STD, &reduce::VAR]) {
        "PyTorch's divides by n - 1, which here is `ddof=1`"
    } else if op == &ops::join::SPLIT {
        "PyTorch's takes the size of a part, and this one the number of parts"
    } else {
        "PyTorch's also gives the positions, which here come from `argmax`, `argmin` or `argsort`"
    };
    Err(error!(Code::NameKeyword, "`{name}` has no keyword `dim`, because PyTorch's `{name}` means something else")
        .help(format!("write `axis=`; {difference}")))
}

/// The call's tensor `a`, and the axes that its `axis` and `keepdims` reduce.
pub fn over(c: &Call) -> Result<(Tensor, Over)> {
    refuse_dim(c)?;
    let x = c.tensor("a")?;
    let x = if x.form == Form::Weak { x.with_form(Form::Scalar) } else { x };
    let is_vacuous = x.rank() == 0 && c.get("axis").to_int().is_ok_and(|axis| axis == 0 || axis == -1);
    let mut axes = if c.has("axis") && !is_vacuous { c.axes("axis", &x)? } else { Over::all(&x).axes };
    c.note_axes(&x, &axes);
    axes.sort_unstable();
    Ok((x, Over { axes, keepdims: c.has("keepdims") && c.flag("keepdims")? }))
}

pub fn fold(c: &Call, ufunc: &Ufunc) -> Result<Tensor> {
    let (x, over) = over(c)?;
    let (initial, dtype) = (c.optional("initial", Value::to_tensor)?, c.dtype()?);
    let (mask, is_ordered) =
        (c.optional("where", Value::to_tensor)?, ufunc.loops.iter().any(|loops| loops[0].fold.is_none()));
    if is_ordered && (initial.is_some() || mask.is_some()) {
        fail!(Code::SyntaxUnsupported, "tsr does not support `initial` or `where` in `{}.reduce`", ufunc.op.name);
    }
    if is_ordered && over.axes.len() > 1 {
        fail!(Code::ShapeAxis, "`{}` depends on the order of its inputs, so it reduces only one axis", ufunc.op.name);
    }
    initial.iter().try_for_each(|initial| crate::ops::axes::require_single(initial, "can be `initial`"))?;
    let x = match mask {
        Some(mask) => choose(&broadcast_to(&mask, x.axes.clone())?, &x, &neutral(ufunc, x.dtype, initial.as_ref())?)?,
        None => x,
    };
    let Some(initial) = initial else { return reduce::reduce(ufunc, &x, &over, dtype) };
    let result = match over.count(&x).is(0) && identity(ufunc, x.dtype).is_err() {
        true => create::full(x.dtype, over.remaining(&x), &initial)?,
        false => reduce::reduce(ufunc, &x, &over, dtype)?,
    };
    require_representable(&initial, result.dtype)?;
    result.combine(ufunc, initial.cast(result.dtype)?)
}

/// What reducing no elements gives, for a function that has such a value.
fn identity(ufunc: &Ufunc, dtype: DType) -> Result<Tensor> {
    let nothing = create::zeros(dtype, [Axis::new(0)].into_iter().collect())?;
    reduce::reduce(ufunc, &nothing, &Over::all(&nothing), None)
}

/// A value to stand for the elements that `where` leaves out, because it does not change the result.
fn neutral(ufunc: &Ufunc, dtype: DType, initial: Option<&Tensor>) -> Result<Tensor> {
    match (identity(ufunc, dtype), initial) {
        (Ok(identity), _) if identity.dtype.is_float() && !dtype.is_float() => Ok(identity),
        (Ok(identity), _) => identity.cast(dtype),
        (_, Some(initial)) => initial.cast(dtype),
        _ => fail!(
            Code::ValueArgument,
            "`where` may leave no elements to take the {} of, so it needs `initial`",
            ufunc.op.name
        ),
    }
}

fn variance(c: &Call) -> Result<Tensor> {
    let (x, over) = over(c)?;
    match c.optional("where", Value::to_tensor)? {
        Some(mask) => statistics::masked_variance(&x, &mask, &over, c.float("ddof")?, c.dtype()?),
        None => reduce::variance(&x, &over, c.float("ddof")?, c.dtype()?),
    }
}

fn position(c: &Call, greatest: bool) -> Result<Tensor> {
    c.optional("axis", Value::to_axis_ref)?;
    over(c).and_then(|(x, over)| reduce::position_of_extreme(&x, &over, greatest))
}
