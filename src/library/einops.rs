//! The `einops` module, whose functions are bare names too.

use super::prelude::*;
use crate::ops::einops::{self, Change};
use crate::ops::reduce::{Over, mean, reduce};
use crate::ops::{axes::AxisRef, create::require_sizes, einsum::einsum, join::stack, pattern::Pattern};

pub fn register(r: &mut Registry) {
    r.space("einops");
    r.constant("__version__", "0.8.1");
    r.def(
        "rearrange(tensor, pattern, **sizes)",
        "Splits, reorders and merges axes, as the two sides of the pattern name them.",
        "rearrange(ones((2, 5, 12)), 'b t (h d) -> b h t d', h=3)",
        |c| transform(c, Change::Rearrange),
    )
    .is(&ops::einops::REARRANGE);
    r.def(
        "repeat(tensor, pattern, **sizes)",
        "As `rearrange`, where names that are only on the right are new axes along which the elements repeat.",
        "repeat(arange(3), 'n -> n k', k=2)",
        |c| transform(c, Change::Repeat),
    );
    r.def(
        "reduce(tensor, pattern, reduction, **sizes)",
        "As `rearrange`, where names that are only on the left are reduced by sum, mean, max, min, prod, any or all.",
        "reduce(ones((4, 6)), '(h 2) w -> h w', 'max')",
        |c| {
            let reduction = reduction(c)?;
            transform(c, Change::Reduce(&reduction))
        },
    );
    r.def(
        "pack(tensors, pattern)",
        "Merges the axes that `*` stands for in each tensor and joins along them. Also gives their shapes.",
        "pack([ones((2, 8)), ones((2, 3, 8))], 'b * d')",
        |c| {
            let (packed, shapes) = with_pattern(c, |pattern| einops::pack(&c.tensors("tensors")?, pattern))?;
            Ok(Value::tuple([packed.into(), Value::list(shapes.iter().map(|shape| Value::tuple(shape.iter())))]))
        },
    )
    .no_method();
    r.def(
        "unpack(tensor, packed_shapes, pattern)",
        "Undoes `pack`: cuts the axis `*` into parts of the given shapes.",
        "unpack(ones((2, 7)), [(), (2, 3)], 'b *')",
        |c| {
            let shapes: Vec<_> =
                c.read("packed_shapes", |list| c.interp.items(list)?.iter().map(Value::to_sizes).collect())?;
            with_pattern(c, |pattern| einops::unpack(&c.tensor("tensor")?, &shapes, pattern)).map(Value::list)
        },
    );
    r.def(
        "parse_shape(x, pattern)",
        "A dict of the size that each name stands for. `_` skips an axis.",
        "parse_shape(ones((2, 3, 4)), 'b _ w')",
        |c| {
            with_pattern(c, |pattern| {
                let axes = einops::parse_shape(&c.tensor("x")?, pattern)?;
                Ok(Value::record(axes.iter().map(|(name, axis)| (*name, axis.into()))))
            })
        },
    );
    r.def(
        "einsum(*tensors_and_pattern)",
        "As NumPy's `einsum`, with names between spaces for labels and the pattern last.",
        "import einops; einops.einsum(ones((2, 3)), ones(3), 'row col, col -> row')",
        |c| {
            let [operands @ .., last] = c.args else {
                fail!(Code::TypeArguments, "`einsum` needs tensors and a pattern")
            };
            let text = last.value.to_str()?;
            let pattern = Pattern::new(&text, last.node.map(|node| node.span))?;
            pattern.both_sides()?;
            einsum(pattern, true, &operands.iter().map(|arg| arg.value.to_tensor()).collect::<Result<Vec<_>>>()?)
        },
    )
    .is(&ops::einsum::EINSUM);

    r.space("tsr");
    ["rearrange", "reduce", "pack", "unpack", "parse_shape"].into_iter().for_each(|name| r.alias(name, "einops", name));
    r.def(
        "repeat(tensor, *arguments, **keywords)",
        "NumPy's `repeat(a, repeats, axis)`, which repeats each element; or einops', if a pattern comes second.",
        "repeat(arange(3), 2)",
        |c| {
            let has_pattern = c.spells("pattern") || matches!(c.rest("arguments").first(), Some(Value::Str(_)));
            let function = c.interp.registry.member(if has_pattern { "einops" } else { "numpy" }, "repeat");
            c.interp.call(function.unwrap_or(&Value::UNKNOWN), c.args)
        },
    );
}

fn with_pattern<T>(c: &Call, run: impl FnOnce(Pattern) -> Result<T>) -> Result<T> {
    run(Pattern::new(&c.str("pattern")?, c.node("pattern").map(|node| node.span))?)
}

fn transform(c: &Call, change: Change) -> Result<Tensor> {
    let x = match c.get("tensor").listed() {
        Some(_) => stack(&c.tensors("tensor")?, &AxisRef::Number(0))?,
        None => c.tensor("tensor")?,
    };
    let size = |(name, value): (_, &Value)| {
        let axis = value.to_axis()?;
        require_sizes(std::slice::from_ref(&axis)).map(|()| (name, axis))
    };
    let sizes = c.keywords().map(size).collect::<Result<Vec<_>>>()?;
    with_pattern(c, |pattern| einops::transform(&x, pattern, change, &sizes))
}

fn reduction(c: &Call) -> Result<impl Fn(&Tensor, &Over) -> Result<Tensor>> {
    let folds = [
        ("sum", Some(&ufunc::ADD)),
        ("mean", None),
        ("max", Some(&ufunc::MAXIMUM)),
        ("min", Some(&ufunc::MINIMUM)),
        ("prod", Some(&ufunc::MULTIPLY)),
        ("any", Some(&ufunc::LOGICAL_OR)),
        ("all", Some(&ufunc::LOGICAL_AND)),
    ];
    let is_function = c.get("reduction").is_function();
    let fold = (!is_function).then(|| super::one_of(c, "reduction", &folds)).transpose()?;
    Ok(move |x: &Tensor, over: &Over| match fold {
        Some(Some(fold)) => reduce(fold, x, over, None),
        Some(None) if x.dtype.is_inexact() => mean(x, over, None),
        Some(None) => Err(error!(Code::TypeDtype, "einops takes the mean only of floats, not of {}", x.dtype)
            .help("convert with `.astype(float)`")),
        None => c.interp.invoke(c.get("reduction"), [x.clone().into(), Value::tuple(over.axes.clone())])?.to_tensor(),
    })
}
