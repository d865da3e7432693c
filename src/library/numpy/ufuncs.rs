//! The named ufuncs, and the methods that they have.

use super::{array, reduce::fold};
use crate::eval::Builtin;
use crate::kernels::ufunc::Ufunc;
use crate::library::prelude::*;
use crate::ops::broadcast::{broadcast, broadcast_to};
use crate::ops::{elementwise, gather, reduce::scan, view::padded_right};
use crate::tensor::Settings;
use crate::value::Arg;
use bytemuck::{cast_slice, cast_slice_mut};
use smallvec::SmallVec;

#[rustfmt::skip]
const ALIASES: &[(&str, &str)] = &[
    ("abs", "absolute"), ("true_divide", "divide"), ("mod", "remainder"), ("pow", "power"), ("fix", "trunc"),
    ("asin", "arcsin"), ("acos", "arccos"), ("atan", "arctan"), ("atan2", "arctan2"),
    ("asinh", "arcsinh"), ("acosh", "arccosh"), ("atanh", "arctanh"), ("radians", "deg2rad"), ("degrees", "rad2deg"),
    ("conj", "conjugate"), ("bitwise_not", "invert"), ("bitwise_invert", "invert"),
    ("bitwise_left_shift", "left_shift"), ("bitwise_right_shift", "right_shift"),
];

pub fn register(r: &mut Registry) {
    for &ufunc in ufunc::ALL {
        let (names, parameters) = match ufunc.arity {
            1 => (&["a"][..], "a|x, out=None, *, where=..., dtype=None"),
            _ => (&["a", "b"][..], "a|x1, b|x2, out=None, *, where=..., dtype=None"),
        };
        let samples = if ufunc.loop_for(DType::F64).is_some() { ["[0.5, 1.0]", "2"] } else { ["[0, 6]", "4"] };
        let example = format!("np.{}({})", ufunc.op.name, samples[..ufunc.arity].join(", ")).leak();
        r.add(
            ufunc.op.name,
            Some(parameters),
            ufunc.doc,
            example,
            Box::new(move |c| call(c, ufunc, names).map(Value::from)),
        )
        .is(&ufunc.op);
    }
    ALIASES.iter().for_each(|(alias, name)| r.alias(alias, "numpy", name));
    r.def("float_power(a|x1, b|x2)", "a ** b, always in f64.", "float_power([2, 4], -1)", |c| {
        let a = c.tensor("a")?;
        a.copied(a.dtype.promote(DType::F64))?.combine(&ufunc::POWER, c.tensor("b")?)
    })
    .is(&ops::elementwise::FLOAT_POWER);
    r.def("divmod(a|x1, b|x2)", "a // b and a % b.", "np.divmod(arange(5), 2)", |c| {
        let (a, b) = (c.tensor("a")?, c.tensor("b")?);
        Ok(Value::tuple([a.combine(&ufunc::FLOOR_DIVIDE, &b)?, a.combine(&ufunc::REMAINDER, &b)?]))
    });
    r.def("modf(a|x)", "The fractional and the whole part.", "modf([1.5, -2.25])", |c| {
        let x = c.tensor("a")?;
        Ok(Value::tuple([on_floats(&x, None, |x| libm::modf(x).0)?, on_floats(&x, None, f64::trunc)?]))
    });
    r.def("frexp(a|x)", "The mantissa m and the exponent e with a = m * 2 ** e.", "frexp([0.75, 8.0])", |c| {
        let x = c.tensor("a")?;
        let exponents = on_floats(&x, Some(DType::I32), |x| libm::frexp(x).1.into())?;
        Ok(Value::tuple([on_floats(&x, None, |x| libm::frexp(x).0)?, exponents]))
    });
    r.def("ldexp(a|x1, b|x2)", "a * 2 ** b, for integers b.", "ldexp(0.75, [1, 2])", |c| {
        let (a, b) = (c.tensor("a")?, gather::integers(&c.tensor("b")?, "the exponents")?);
        let (inputs, axes) = ([(&a, DType::F64), (&b, DType::F64)], broadcast(&[&a, &b], "scale")?);
        let scaled = elementwise::map(&inputs, axes, DType::F64, a.dtype.as_float(), |inputs, out| {
            let pairs = cast_slice::<u8, f64>(inputs[0]).iter().zip(cast_slice::<u8, f64>(inputs[1]));
            cast_slice_mut(out).iter_mut().zip(pairs).for_each(|(out, (&a, &b))| *out = libm::ldexp(a, b as i32));
        });
        Ok(scaled?.scalar_if_rank_0())
    });

    r.space("internal");
    r.method("_from_libm(name, a)", |c| {
        type Real = fn(f64) -> f64;
        let functions: [(_, Real); 6] = [
            ("erfc", libm::erfc),
            ("lgamma", libm::lgamma),
            ("j0", libm::j0),
            ("j1", libm::j1),
            ("y0", libm::y0),
            ("y1", libm::y1),
        ];
        on_floats(&c.tensor("a")?, None, crate::library::one_of(c, "name", &functions)?)
    });
    r.method("_raise_on(divide, over, invalid)", |c| {
        let raised = (c.flag("divide")?, c.flag("over")?, c.flag("invalid")?);
        Settings::change(|set| (set.raises_on_divide, set.raises_on_overflow, set.raises_on_invalid) = raised);
        Ok(())
    });

    r.space("numpy");
    r.export("ufunc", Native::Ufunc);
    r.members_of(Native::Ufunc);
    r.def(
        "reduce(self, a|array, axis=0, dtype=None, out=None, keepdims=False, initial=..., where=...)",
        "Combines the elements along some axes, from first to last.",
        "np.maximum.reduce(eye(2), axis=1)",
        |c| fold(c, binary(c)?),
    )
    .is(&ops::reduce::REDUCE);
    r.def(
        "accumulate(self, a|array, axis=0, dtype=None, out=None)",
        "As `reduce`, keeping the result after each element.",
        "np.maximum.accumulate([1, 3, 2])",
        |c| {
            let x = array(c, "a")?;
            scan(binary(c)?, &x, c.axis("axis", &x)?, c.dtype()?)
        },
    );
    r.def(
        "outer(self, a, b)",
        "The function of every pair: the axes of a, then those of b.",
        "np.subtract.outer([1, 2], [1, 2, 3])",
        |c| {
            let (a, b) = (array(c, "a")?, array(c, "b")?);
            padded_right(&a, a.rank() + b.rank())?.combine(binary(c)?, b)
        },
    );
    r.def(
        "at(self, a, indices, b=None)",
        "Combines `a[indices]` with b in place. An index that repeats counts each time.",
        "x = zeros(3); np.add.at(x, [0, 0, 2], 1); x",
        |c| {
            super::writing(c, "a", |x| {
                gather::update_at(binary(c)?, x, &c.read("indices", Value::to_indices)?, &c.tensor("b")?)
            })
        },
    );
}

fn call(c: &Call, ufunc: &Ufunc, names: &[&str]) -> Result<Tensor> {
    // The commonest call has no options to read.
    if let [Arg { value: Value::Tensor(x), .. }] = c.args {
        return elementwise::apply(ufunc, &[x]);
    }
    let dtype = c.dtype()?;
    let inputs = names.iter().map(|name| c.tensor(name).and_then(|x| x.cast_in_order(dtype.unwrap_or(x.dtype))));
    let inputs = inputs.collect::<Result<SmallVec<[_; 2]>>>()?;
    let mut result = elementwise::apply(ufunc, &inputs.iter().collect::<SmallVec<[_; 2]>>())?;
    if ufunc.id == ufunc::Id::NEXTAFTER && result.dtype.size() == 2 {
        result = next_half(&inputs[0].cast(result.dtype)?, &inputs[1].cast(result.dtype)?, &result)?;
    }
    let Some(mask) = c.optional("where", Value::to_tensor)? else { return Ok(result) };
    match c.optional("out", Value::to_tensor)? {
        Some(out) => {
            elementwise::choose(&broadcast_to(&mask, out.axes.clone())?, &result.cast(storable(&result, &out))?, &out)
        }
        None => elementwise::choose(&mask, &result, &Value::from(false).to_tensor()?).map(Tensor::scalar_if_rank_0),
    }
}

/// Half floats are computed as `f32`, whose step is too small to survive rounding. This steps through their own bits.
fn next_half(a: &Tensor, b: &Tensor, rounded: &Tensor) -> Result<Tensor> {
    let inputs = [(rounded, a.dtype), (a, DType::F32), (b, DType::F32)];
    let next = elementwise::map(&inputs, rounded.axes.clone(), a.dtype, a.dtype, |inputs, out| {
        let pairs = cast_slice::<u8, f32>(inputs[1]).iter().zip(cast_slice::<u8, f32>(inputs[2]));
        for ((out, &bits), (&a, &b)) in cast_slice_mut(out).iter_mut().zip(cast_slice::<u8, u16>(inputs[0])).zip(pairs)
        {
            let grows = a == 0.0 || (a < b) == (a > 0.0);
            *out = if a.partial_cmp(&b).is_none_or(|order| order.is_eq()) {
                bits
            } else if grows {
                bits + 1
            } else {
                bits - 1
            };
        }
    });
    Ok(next?.scalar_if_rank_0())
}

/// The dtype of `out` if the result may be stored there. If not, storing it reports that.
fn storable(result: &Tensor, out: &Tensor) -> DType {
    if result.dtype.fits_into(out.dtype) { out.dtype } else { result.dtype }
}

/// The ufunc whose method is being called.
fn binary(c: &Call) -> Result<&'static Ufunc> {
    let function = c.get("self").downcast::<Builtin>();
    let name = function.map_or("", |function| function.name);
    let found = function.and_then(Builtin::ufunc).filter(|ufunc| ufunc.arity == 2);
    found.ok_or_else(|| {
        error!(Code::TypeArguments, "`.{}` needs a function of two inputs, but `{name}` has one", c.builtin.name)
    })
}

/// Applies a function on `f64`. Unless `dtype` is given, the result is the smallest float that holds `x`.
fn on_floats(x: &Tensor, dtype: Option<DType>, function: fn(f64) -> f64) -> Result<Tensor> {
    ops::complex::require_real(x)?;
    let dtype = dtype.unwrap_or(x.dtype.as_float());
    let result = elementwise::map(&[(x, DType::F64)], x.axes.clone(), DType::F64, dtype, |inputs, out| {
        cast_slice_mut(out).iter_mut().zip(cast_slice(inputs[0])).for_each(|(out, &x)| *out = function(x));
    });
    Ok(result?.scalar_if_rank_0())
}
