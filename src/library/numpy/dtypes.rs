//! What programs ask about dtypes.

use crate::kernels::Scalar;
use crate::library::prelude::*;
use crate::ops::elementwise::result_type;
use crate::value::{Tuple, TupleKind, Type};

fn classes(r: &mut Registry) {
    for &class in Native::ALL.iter().filter(|class| class.derives_from(Native::Generic)) {
        r.export(class.name(), class);
    }
    for dtype in DType::all() {
        let class = Type::of_scalar(dtype);
        let convert =
            move |c: &Call| Ok(c.read("value", |value| value.to_array(Some(dtype)))?.scalar_if_rank_0().into());
        r.add(class.name(), Some("value=0"), "", "", Box::new(convert));
        r.constructs(class);
        let names = dtype.names()[1..]
            .iter()
            .filter(|name| name.len() > 2 && !matches!(**name, "int" | "float" | "complex" | "bf16" | "c16"));
        names.for_each(|name| r.export(name, class));
    }
}

pub fn register(r: &mut Registry) {
    classes(r);
    r.def(
        "issubdtype(dtype, category)",
        "Whether a dtype is another, or in a category such as `np.integer`.",
        "issubdtype(f32, np.floating)",
        |c| {
            let dtype = c.read("dtype", Value::to_dtype)?;
            match c.get("category") {
                Value::Type(category) if category.dtype().is_none() => {
                    Ok(c.interp.class(Type::of_scalar(dtype)).derives_from(category))
                }
                _ => Ok(dtype == c.read("category", Value::to_dtype)?),
            }
        },
    )
    .no_method();
    r.def(
        "result_type|promote_types(*operands)",
        "The dtype that tensors, numbers and dtypes promote to.",
        "result_type(i8, f16)",
        |c| {
            let operand = |value: &Value| match value.to_dtype() {
                Ok(dtype) => Tensor::without_data(dtype, Axes::new()),
                Err(_) => value.to_tensor(),
            };
            let operands = c.rest("operands").iter().map(operand).collect::<Result<Vec<_>>>()?;
            Ok(result_type(&Vec::from_iter(&operands)))
        },
    );
    r.def("isscalar(element)", "Whether it is a number or a string, and no array of any rank.", "isscalar(2.5)", |c| {
        match c.get("element") {
            Value::Tensor(x) => Ok(x.is_scalar()),
            value if value.is_opaque() => Err(Error::unknowable()),
            value => Ok(matches!(
                value.native(),
                Some(Native::Bool | Native::Int | Native::Float | Native::Complex | Native::Str | Native::Bytes)
            )),
        }
    });
    r.def(
        "finfo(dtype)",
        "The limits of a float dtype: `eps`, `max`, `min`, `tiny` and more.",
        "finfo(f32).eps",
        |c| {
            let dtype = described(c, "a float", DType::is_inexact)?.real();
            let (eps, tiny) = (2_f64.powi(-format(dtype).0), 2_f64.powi(1 - format(dtype).1));
            let (max, digits) = (greatest_float(dtype), (-eps.log10()) as i64);
            let floats = [eps, eps / 2.0, max, -max, tiny, tiny, tiny * eps, 1.0 / 10_f64.powi(digits as i32)];
            let floats = floats.map(|value| Tensor::scalar(dtype, Scalar::Float(value)).into());
            let fields = &[
                "eps",
                "epsneg",
                "max",
                "min",
                "tiny",
                "smallest_normal",
                "smallest_subnormal",
                "resolution",
                "precision",
                "bits",
                "dtype",
            ];
            let items = floats.into_iter().chain([digits.into(), (8 * dtype.size()).into(), dtype.into()]).collect();
            Ok(Value::Tuple(Tuple::new(TupleKind::Named("finfo", fields), items)))
        },
    )
    .no_method();
    r.def("iinfo(dtype)", "The limits of an integer dtype: `min`, `max` and `bits`.", "iinfo(i8).max", |c| {
        let dtype = described(c, "an integer", DType::is_integer)?;
        let (min, max) = dtype.integer_range();
        let items = vec![min.into(), max.into(), (8 * dtype.size()).into(), dtype.into()];
        Ok(Value::Tuple(Tuple::new(TupleKind::Named("iinfo", &["min", "max", "bits", "dtype"]), items)))
    })
    .no_method();
}

/// The dtype that the call is about, which a number can stand for.
fn described(c: &Call, kind: &str, fits: fn(DType) -> bool) -> Result<DType> {
    let dtype =
        c.read("dtype", |value| value.to_number().map_or_else(|_| value.to_dtype(), |_| Ok(value.to_tensor()?.dtype)))?;
    if !fits(dtype) {
        fail!(Code::TypeDtype, "`{}` describes {kind} dtype, not {dtype}", c.builtin.name);
    }
    Ok(dtype)
}

/// The bits of a float's mantissa, and its greatest exponent.
fn format(dtype: DType) -> (i32, i32) {
    match dtype {
        DType::F16 => (10, 15),
        DType::BF16 => (7, 127),
        DType::F32 => (23, 127),
        _ => (52, 1023),
    }
}

pub fn greatest_float(dtype: DType) -> f64 {
    let (bits, exponent) = format(dtype);
    (2.0 - 2_f64.powi(-bits)) * 2_f64.powi(exponent)
}
