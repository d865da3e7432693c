use crate::library::prelude::*;
use crate::op::Class;
use crate::ops::{create, elementwise::result_type, view};

pub fn register(r: &mut Registry) {
    r.def(
        "array(object, dtype=None, *, copy=True, ndmin=0)",
        "A new tensor from nested lists, or a copy of one.",
        "array([[1, 2], [3, 4]])",
        |c| {
            let tensor = asarray(c, "object")?;
            let is_shared = matches!(c.get("object"), Value::Tensor(source) if source.id == tensor.id);
            let tensor = if is_shared && c.flag("copy")? { tensor.copied(tensor.dtype)? } else { tensor };
            view::padded_left(&tensor, c.int("ndmin")?.clamp(0, 64) as usize)
        },
    )
    .no_method();
    r.def(
        "asarray|asanyarray(a, dtype=None)",
        "As `array`, but a tensor of that dtype is not copied.",
        "asarray([1, 2], dtype=f32)",
        |c| asarray(c, "a"),
    );
    r.def("dtype(dtype)", "The dtype that a name stands for.", "dtype('float32')", |c| {
        c.read("dtype", Value::to_dtype)
    })
    .no_method();
    r.constructs(Native::DType);

    let shaped = |c: &Call| Ok((c.dtype()?.unwrap_or(DType::F64), c.shape("shape")?));
    r.def("zeros(shape, dtype=None)", "A tensor of zeros.", "zeros((2, 3))", move |c| {
        shaped(c).and_then(|(dtype, axes)| create::zeros(dtype, axes))
    })
    .no_method();
    r.def("empty(shape, dtype=None)", "A tensor to fill in. In tsr it starts as zeros.", "empty(3)", move |c| {
        shaped(c).and_then(|(dtype, axes)| create::zeros(dtype, axes))
    })
    .no_method();
    r.def("ones(shape, dtype=None)", "A tensor of ones.", "ones((2, 3), dtype=i32)", move |c| {
        shaped(c).and_then(|(dtype, axes)| create::full(dtype, axes, &1_i64.into()))
    })
    .no_method();
    r.def(
        "full(shape, fill_value, dtype=None)",
        "A tensor of one value, or of one that broadcasts to the shape.",
        "full((2, 2), 7)",
        |c| {
            let value = c.tensor("fill_value")?;
            create::full(c.dtype()?.unwrap_or(value.dtype), c.shape("shape")?, &value)
        },
    )
    .no_method();
    r.def("zeros_like(a, dtype=None, *, shape=None)", "Zeros with the type of `a`.", "zeros_like(eye(2))", |c| {
        like(c, 0_i64.into())
    })
    .of_class(Class::Making);
    r.def("empty_like(a, dtype=None, *, shape=None)", "As `empty`, with the type of `a`.", "empty_like(eye(2))", |c| {
        like(c, 0_i64.into())
    })
    .of_class(Class::Making);
    r.def("ones_like(a, dtype=None, *, shape=None)", "Ones with the type of `a`.", "ones_like(eye(2))", |c| {
        like(c, 1_i64.into())
    })
    .of_class(Class::Making);
    r.def(
        "full_like(a, fill_value, dtype=None, *, shape=None)",
        "One value, with the type of `a`.",
        "full_like(eye(2), 7)",
        |c| like(c, c.tensor("fill_value")?),
    )
    .of_class(Class::Making);

    r.def(
        "arange(start=..., stop=None, step=1, dtype=None)",
        "Steps from start up to, but not including, stop. With one argument, from 0.",
        "arange(0, 10, 3)",
        |c| {
            let (start, stop) = if c.has("stop") { (c.optional("start", scalar)?, "stop") } else { (None, "start") };
            let counted = c.get(stop).as_dim().map(|_| c.get(stop).to_axis()).transpose()?;
            let step = c.optional("step", scalar)?.unwrap_or(1_i64.into());
            create::arange([&start.unwrap_or(0_i64.into()), &c.read(stop, scalar)?, &step], counted, c.dtype()?)
        },
    )
    .no_method()
    .is(&ops::create::ARANGE);
    r.def(
        "linspace(start, stop, num=50, endpoint=True, retstep=False, dtype=None, axis=0)",
        "`num` evenly spaced points from start to stop.",
        "linspace(0, 1, 5)",
        |c| {
            let (points, step) =
                create::linspace(&c.tensor("start")?, &c.tensor("stop")?, &c.size("num")?, c.flag("endpoint")?)?;
            let points = view::moved(&points, &[0], &[c.axis("axis", &points)?])?;
            let points = match c.dtype()? {
                Some(dtype) if dtype.is_integer() => points.apply(&ufunc::FLOOR)?.cast(dtype)?,
                dtype => points.cast(dtype.unwrap_or(result_type(&[&points])))?,
            };
            Ok(if c.flag("retstep")? { Value::tuple([points, step]) } else { points.into() })
        },
    )
    .no_method()
    .is(&ops::create::LINSPACE);
    r.def("eye(N, M=None, k=0, dtype=None)", "A matrix with ones on its k-th diagonal.", "eye(2, 3)", |c| {
        banded(c, i64::eq)
    })
    .no_method();
    r.def("tri(N, M=None, k=0, dtype=None)", "A matrix with ones on and below its k-th diagonal.", "tri(3)", |c| {
        banded(c, i64::le)
    })
    .no_method();
}

fn asarray(c: &Call, name: &str) -> Result<Tensor> {
    let dtype = c.dtype()?;
    if let (Value::Tensor(x), false) = (c.get(name), c.interp.is_in_library()) {
        crate::library::gradients::require_no_history(x)?;
    }
    c.read(name, |value| value.to_array(dtype)).map_err(|mut error| {
        // NumPy would make an array of strings or objects.
        error.is_absence = error.code == Code::TypeArgument && dtype.is_none() && !c.interp.is_in_library();
        error
    })
}

fn scalar(value: &Value) -> Result<Tensor> {
    value.to_number().and_then(|_| value.to_tensor())
}

fn like(c: &Call, value: Tensor) -> Result<Tensor> {
    let model = c.tensor("a")?;
    let dtype = c.dtype()?.unwrap_or(model.dtype);
    let axes = if c.has("shape") { c.shape("shape")? } else { model.axes.clone() };
    // What stands for any tensor of its type gives such a one, so that a huge shape costs nothing.
    let value = if model.has_data() { value } else { Tensor::without_data(value.dtype, value.axes.clone())? };
    create::full(dtype, axes, &value)
}

fn banded(c: &Call, test: fn(&i64, &i64) -> bool) -> Result<Tensor> {
    create::banded(
        c.size("N")?,
        c.size(if c.has("M") { "M" } else { "N" })?,
        &c.dim("k")?,
        c.dtype()?.unwrap_or(DType::F64),
        test,
    )
}
