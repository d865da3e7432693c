//! PyTorch's spellings to which NumPy gives no other meaning.

use super::numpy::arrange::{in_order, sizes, transpose};
use super::prelude::*;
use crate::ops::{broadcast::broadcast_to, create::require_sizes, elementwise, join, reshape, view};
use crate::value::{Tuple, TupleKind};

pub fn register(r: &mut Registry) {
    r.space("tsr");
    r.alias("cat", "numpy", "concatenate");
    r.alias("unsqueeze", "numpy", "expand_dims");
    r.def(
        "permute(a, *axes|dims)",
        "PyTorch's name for `transpose` with every axis listed.",
        "ones((2, 3, 4)).permute(2, 0, 1)",
        transpose,
    )
    .is(&ops::view::PERMUTE);
    r.def("view(a, *shape)", "PyTorch's name for `reshape`.", "arange(6).view(2, 3)", |c| match &c.rest("shape")[..] {
        [] => c.tensor("a").and_then(|x| view::permuted(&x, 0..x.rank())),
        [only] if let Ok(dtype) = only.to_dtype() => ops::complex::reinterpreted(&c.tensor("a")?, dtype),
        _ => reshape::reshape(&c.tensor("a")?, sizes(c, "shape")?),
    })
    .is(&ops::reshape::VIEW);
    r.def("expand(a, *sizes)", "As `broadcast_to`, where -1 keeps a size.", "ones((1, 3)).expand(2, -1)", |c| {
        let (x, mut axes) = (c.tensor("a")?, sizes(c, "sizes")?);
        axes.iter_mut()
            .rev()
            .zip(x.axes.iter().rev())
            .filter(|(wanted, _)| wanted.size.is(-1))
            .for_each(|(wanted, own)| *wanted = own.clone());
        require_sizes(&axes).and_then(|()| broadcast_to(&x, axes))
    });
    r.def(
        "contiguous(a)",
        "The tensor with its elements in row-major order, copied if they are not.",
        "eye(2, 3).T.contiguous()",
        |c| c.tensor("a")?.contiguous(),
    );
    r.def("numel(a)", "The number of elements.", "eye(2).numel()", |c| Ok(c.tensor("a")?.count()));
    r.def(
        "chunk(a, chunks, axis|dim=0)",
        "Cuts an axis into parts, of which the last may be smaller.",
        "arange(5).chunk(2)",
        |c| {
            let x = c.tensor("a")?;
            let axis = c.axis("axis", &x)?;
            let parts = join::chunk(&x, c.int("chunks")?, axis)?;
            let is_certain =
                parts.iter().all(|part| part.size(axis).known().is_some() || part.size(axis).depends_on_data());
            let kind = if is_certain { TupleKind::Plain } else { TupleKind::Chunks(axis) };
            Ok(Value::Tuple(Tuple::new(kind, parts.into_iter().map(Value::from).collect())))
        },
    );
    r.def(
        "masked_fill(a, mask, value)",
        "A copy with `value` where the mask is true.",
        "eye(2).masked_fill(eye(2) == 0, -inf)",
        |c| {
            let (x, mask, value) = (c.tensor("a")?, c.tensor("mask")?, c.tensor("value")?);
            if mask.dtype != DType::Bool {
                return Err(error!(Code::TypeDtype, "the mask must hold bools, but it is {mask}")
                    .help("compare it, as in `mask == 0`")
                    .blame(&mask));
            }
            elementwise::require_representable(&value, x.dtype)?;
            // PyTorch fills a row-major copy.
            elementwise::choose(&mask, &value.cast(x.dtype)?, &x)?.contiguous()
        },
    )
    .is(&ops::elementwise::MASKED_FILL);
    r.def(
        "flatten(a, start_dim|start=0, end_dim|end=-1, *, order='C')",
        "A copy with a run of axes merged into one; by default all of them.",
        "ones((2, 3, 4)).flatten(1)",
        |c| {
            if matches!(c.get("start_dim"), Value::Str(order) if matches!(&**order, "C" | "F" | "A" | "K")) {
                let flat = c.interp.invoke(
                    c.interp.registry.member("numpy", "ravel").unwrap_or(&Value::UNKNOWN),
                    c.args.iter().map(|arg| arg.value.clone()),
                )?;
                return flat.to_tensor().and_then(|flat| flat.copied(flat.dtype));
            }
            in_order(c, |x, _| {
                let x = view::padded_left(x, 1)?;
                let (start, end) = (c.axis("start_dim", &x)?, c.axis("end_dim", &x)?);
                let flat = reshape::flattened_through(&x, start, end)?;
                if flat.storage_id() == x.storage_id() { flat.copied(x.dtype) } else { Ok(flat) }
            })
        },
    )
    .is(&ops::reshape::FLATTEN);
}
