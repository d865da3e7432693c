//! NumPy's products beyond `matmul` and `dot`.

use super::prelude::*;
use crate::ops::axes::{AxisRef, distinct, require_rank};
use crate::ops::{contraction, einsum::einsum, pattern::Pattern};

pub fn register(r: &mut Registry) {
    r.space("numpy");
    r.def(
        "einsum(subscripts, *operands, dtype=None, optimize=False)",
        "Multiplies axes that share a letter, and sums over the letters that the result lacks.",
        "einsum('bij,bjk->bik', ones((2, 3, 4)), ones((2, 4, 5)))",
        |c| {
            if let Value::Tensor(_) | Value::List(_) = c.get("subscripts") {
                let error = error!(Code::SyntaxUnsupported, "`einsum` needs a pattern such as 'ij,jk->ik' first");
                return Err(
                    error.help("tsr does not support lists of axis numbers; `einops.einsum` takes its pattern last")
                );
            }
            let (text, dtype) = (c.str("subscripts")?, c.dtype()?);
            let operand = |value: &Value| value.to_array(dtype);
            let operands = c.rest("operands").iter().map(operand).collect::<Result<Vec<_>>>()?;
            einsum(Pattern::new(&text, c.node("subscripts").map(|node| node.span))?, false, &operands)
        },
    )
    .no_method()
    .is(&ops::einsum::EINSUM);
    r.def(
        "tensordot(a, b, axes|dims=2)",
        "Sums over the last `axes` of a and the first of b, or over two lists of axes. The others stay, a's first.",
        "tensordot(ones((2, 3, 4)), ones((3, 4, 5)))",
        |c| Ok(tensordot(c)?.with_form(Form::Array)),
    )
    .is(&ops::contraction::TENSORDOT);
    r.def(
        "inner(a, b)",
        "Sums over both last axes: [n, k] and [m, k] give [n, m].",
        "inner(ones((2, 3)), ones((4, 3)))",
        |c| contraction::inner(&c.tensor("a")?, &c.tensor("b")?),
    );
    r.def(
        "outer(a, b)",
        "Every product of two elements: [n] and [m] give [n, m].",
        "outer(arange(2), arange(3))",
        |c| contraction::outer(&c.tensor("a")?, &c.tensor("b")?),
    );
    r.def(
        "kron(a, b)",
        "A copy of b for each element of a: [n, m] and [p, q] give [n * p, m * q].",
        "kron(eye(2), ones((2, 2)))",
        |c| contraction::kron(&c.tensor("a")?, &c.tensor("b")?),
    );
    r.def(
        "vecdot(x1, x2, *, axis|dim=-1)",
        "Dot products along one axis, which is dropped. The other axes broadcast.",
        "vecdot(ones((2, 3)), arange(3))",
        |c| contraction::vecdot(&c.tensor("x1")?, &c.tensor("x2")?, &c.read("axis", Value::to_axis_ref)?),
    );
    r.def(
        "cross(a, b, axisa=-1, axisb=-1, axisc=-1, axis|dim=None)",
        "Cross products of vectors of 3 elements, or of 2, which give one number. The other axes broadcast.",
        "cross([1, 0, 0], [0, 1, 0])",
        |c| {
            let axis = |own| c.read(if c.has("axis") { "axis" } else { own }, Value::to_axis_ref);
            contraction::cross(&c.tensor("a")?, &c.tensor("b")?, [&axis("axisa")?, &axis("axisb")?, &axis("axisc")?])
        },
    );
}

fn tensordot(c: &Call) -> Result<Tensor> {
    let (a, b) = (c.tensor("a")?, c.tensor("b")?);
    let listed = |axes: &Value, x: &Tensor| {
        distinct(&axes.to_several()?.iter().map(Value::to_axis_ref).collect::<Result<Vec<AxisRef>>>()?, x, x.rank())
    };
    match c.get("axes").listed().as_deref() {
        Some([left, right]) => contraction::tensordot(&a, &listed(left, &a)?, &b, &listed(right, &b)?),
        Some(_) => fail!(Code::ValueArgument, "`axes` is a number, or a pair: the axes of `a` and those of `b`"),
        None => {
            let Ok(paired) = usize::try_from(c.int("axes")?) else {
                fail!(Code::ValueArgument, "the number of axes to sum over cannot be negative")
            };
            require_rank(&a, paired, "tensordot").and_then(|()| require_rank(&b, paired, "tensordot"))?;
            contraction::tensordot(&a, &Vec::from_iter(a.rank() - paired..a.rank()), &b, &Vec::from_iter(0..paired))
        }
    }
}
