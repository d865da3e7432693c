//! What tensors and dtypes have that is no function of the module too.

use crate::dialect::Dialect;
use crate::library::prelude::*;
use crate::ops::{axes::require_single, index, reshape, view};
use crate::syntax::Name;
use crate::value::{Tuple, TupleKind};

pub fn register(r: &mut Registry) {
    r.def(
        "ndarray(shape, dtype=None)",
        "The class of tensors, for `isinstance` and annotations.",
        "isinstance(eye(2), ndarray)",
        |c| crate::ops::create::zeros(c.dtype()?.unwrap_or(DType::F64), c.shape("shape")?),
    )
    .no_method();

    r.constructs(Native::NdArray);

    r.members_of(Native::NdArray);
    r.method("__copy__|__deepcopy__(self, memo=None)", |c| {
        c.tensor("self").and_then(|x| if x.is_scalar() { Ok(x) } else { x.copied(x.dtype) })
    });
    r.method("__array__(self)", |c| c.read("self", |x| x.to_array(None)));
    r.def("shape", "The sizes of the axes. Each stands for its axis, with its name.", "eye(2, 3).shape", |c| {
        let x = c.tensor("self")?;
        let kind = x.dialect.spells(TupleKind::Plain, TupleKind::Size);
        Ok(Value::Tuple(Tuple::new(kind, x.axes.iter().map(Value::from).collect())))
    });
    r.def("ndim", "The number of axes.", "eye(2).ndim", |c| Ok(c.tensor("self")?.rank()));
    r.def("size", "The number of elements.", "eye(2).size", |c| Ok(c.tensor("self")?.count()));
    r.def("dtype", "The type of the elements.", "eye(2).dtype", |c| {
        c.tensor("self").map(|x| Value::DType(x.dtype, x.dialect))
    });
    r.def("itemsize", "The bytes of one element.", "eye(2).itemsize", |c| Ok(c.tensor("self")?.dtype.size()));
    r.def("nbytes", "The bytes of all elements.", "eye(2).nbytes", |c| {
        c.tensor("self").map(|x| x.count() * x.dtype.size())
    });
    r.def("strides", "The bytes from one element to the next, along each axis.", "eye(2).strides", |c| {
        let x = c.tensor("self")?;
        let steps = x.layout.as_ref().ok_or_else(Error::unknowable)?.axes.iter();
        Ok(Value::tuple(steps.map(|axis| axis.1 as i64 * x.dtype.size() as i64)))
    });
    r.def("tobytes(a)", "The bytes of the elements, in row-major order.", "arange(2, dtype=u8).tobytes()", |c| {
        let copy = c.tensor("a").and_then(|x| x.copied(x.dtype))?;
        crate::limits::reserve(copy.bytes(), || "these bytes".into())?;
        copy.read(|view| Value::from(view.bytes)).ok_or_else(Error::unknowable)
    });
    r.def("fill(a, value)", "Sets every element, in place.", "x = eye(2); x.fill(7); x", |c| {
        super::writing(c, "a", |x| {
            let value = c.tensor("value")?;
            require_single(&value, "can fill another").and_then(|()| crate::ops::broadcast::assign(x, &value))
        })
    });
    r.def("T", "A view with all axes reversed.", "eye(2, 3).T", |c| view::reversed_axes(&c.tensor("self")?))
        .is(&ops::view::REVERSE_AXES);
    r.def("mT", "A view with the last two axes swapped.", "ones((2, 3, 4)).mT", |c| {
        view::matrix_transpose(&c.tensor("self")?)
    })
    .is(&ops::view::MATRIX_TRANSPOSE);
    r.def("names", "The names of the axes, with None for one that has none.", "f32[batch, 3].names", |c| {
        Ok(Value::tuple(c.tensor("self")?.axes.iter().map(|axis| axis.name.map(|name| name.symbol.text()))))
    });
    r.def(
        "item(a, *position)",
        "The one element, or the one at a position, as a Python number.",
        "ones((1, 1)).item()",
        |c| {
            let x = match (c.tensor("a")?, &c.spread("position")?[..]) {
                (x, []) => x,
                (x, [flat]) => index::get(&reshape::ravel(&x)?, &flat.to_indices()?)?,
                (x, several) => index::get(&x, &Value::tuple(several.to_vec()).to_indices()?)?,
            };
            require_single(&x, "has an `item`").and_then(|()| Value::taken_out(&x))
        },
    );
    r.def("tolist(a)", "Nested lists of Python numbers.", "eye(2).tolist()", |c| {
        let x = c.tensor("a")?;
        let items = if x.has_data() { x.axes.iter().map(|axis| axis.len().max(1) as u128).product() } else { 0 };
        crate::limits::reserve(items * size_of::<Value>() as u128, || format!("a list of {items} items"))?;
        nested(&x)
    });

    r.space("tsr");
    r.def(
        "named(a, *names)",
        "A view whose axes have these names; None leaves one without.",
        "eye(2, 3).named('row', 'col')",
        |c| {
            let (x, names) = (c.tensor("a")?, c.spread("names")?);
            if names.len() != x.rank() {
                return Err(error!(
                    Code::ShapeRank,
                    "{x} has {}, but there are names for {}",
                    count(x.rank(), "axis"),
                    names.len()
                )
                .blame(&x));
            }
            let name = |name: &Value| (!name.is_none()).then(|| axis_name(name)).transpose();
            let axes = x
                .axes
                .iter()
                .zip(&names)
                .map(|(axis, given)| name(given).map(|name| axis.clone().with(|axis| axis.name = name)))
                .collect::<Result<_>>()?;
            x.alias(axes)
        },
    );

    r.space("internal");
    r.method("_from_bytes(buffer)", |c| {
        let bytes = c.read("buffer", Value::to_bytes)?;
        Tensor::from_slice::<u8>([Axis::new(bytes.len())].into_iter().collect(), &bytes)
    });
    r.def("_torch_dtype(dtype)", "", "", |c| Ok(Value::DType(c.get("dtype").to_dtype()?, Dialect::Torch)));

    r.members_of(Native::DType);
    r.def("is_floating_point", "", "", |c| Ok(c.get("self").to_dtype()?.is_float()));
    r.def("is_complex", "", "", |c| Ok(c.get("self").to_dtype()?.is_complex()));
    r.def("name|__name__", "", "", |c| Ok(c.get("self").to_dtype()?.numpy_name()));
    r.def("itemsize", "", "", |c| Ok(c.get("self").to_dtype()?.size()));
    r.def("type", "", "", |c| Ok(c.interp.class(crate::value::Type::of_scalar(c.get("self").to_dtype()?)).clone()));
    r.def("kind", "", "", |c| Ok(["b", "u", "i", "f", "c"][c.get("self").to_dtype()?.kind() as usize]));
}

fn axis_name(name: &Value) -> Result<&'static Name> {
    let name = name.to_str()?;
    if name.contains('\n') {
        fail!(Code::ValueArgument, "the name of an axis cannot have a line break");
    }
    Ok(Name::declared(Symbol::new(&name)))
}

fn nested(x: &Tensor) -> Result<Value> {
    let Some(first) = x.axes.first() else { return Value::taken_out(x) };
    let row = |at: Dim| nested(&index::get(x, &[index::Index::At(at)])?);
    crate::limits::reserve(0, || "this list".into())?;
    match first.size.known().filter(|length| x.has_data() || x.holds_dims() || (x.rank() == 1 && *length <= 32)) {
        Some(length) => (0..length).map(|at| row(at.into())).collect::<Result<Vec<_>>>().map(Value::list),
        None => Ok(Value::repeated(first.size.clone(), row(Dim::unknown())?)),
    }
}
