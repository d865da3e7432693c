//! NumPy's functions, one file per family of operations.

pub mod arrange;
mod compare;
mod complex;
mod create;
mod diagonal;
mod dtypes;
mod elementwise;
mod gather;
mod grids;
mod join;
mod missing;
mod order;
mod printing;
mod product;
mod properties;
mod reduce;
mod resize;
mod sequence;
mod shapes;
mod shift;
mod statistics;
mod ufuncs;

use super::{one_of, prelude::*};
use crate::eval::Space;

pub fn register(r: &mut Registry) {
    r.space("tsr");
    DType::all().for_each(|dtype| r.constant(dtype.name(), dtype));
    r.constant("np", Value::opaque(Space("numpy")));
    r.constant("math", Value::opaque(Space("math")));

    r.space("numpy");
    r.constant("__version__", "2.4.6");
    for (name, value) in
        [("pi", std::f64::consts::PI), ("e", std::f64::consts::E), ("inf", f64::INFINITY), ("nan", f64::NAN)]
    {
        r.constant(name, value);
    }
    r.constant("newaxis", ());

    for register in [
        create::register,
        elementwise::register,
        arrange::register,
        join::register,
        reduce::register,
        product::register,
        properties::register,
        ufuncs::register,
        compare::register,
        complex::register,
        dtypes::register,
        grids::register,
        diagonal::register,
        shift::register,
        resize::register,
        shapes::register,
        gather::register,
        order::register,
        sequence::register,
        statistics::register,
        missing::register,
        printing::register,
    ] {
        r.space("numpy");
        register(r);
    }
}

/// The argument as `asarray` converts it, so that a Python number is no longer weak.
fn array(c: &Call, name: &str) -> Result<Tensor> {
    c.read(name, |value| value.to_array(None))
}

/// Changes the tensor `name` in place. If what is written cannot be known, the tensor loses its data.
fn writing(c: &Call, name: &str, write: impl FnOnce(&Tensor) -> Result<()>) -> Result<()> {
    let target =
        c.read(name, |value| if let Value::Tensor(x) = value { Ok(x) } else { Err(value.refuse("a tensor")) })?;
    match write(target) {
        Err(error) if error.is_unknowable() => target.forget_data(),
        result => result?,
    }
    Ok(())
}
