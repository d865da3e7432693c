//! The parts of complex numbers, and what `numpy.fft` is built on.

use super::array;
use crate::eval::Space;
use crate::library::prelude::*;
use crate::ops::broadcast::assign;
use crate::ops::complex::{fourier, imaginary_part, real_part, reinterpreted};

type Part = fn(&Tensor) -> Result<Tensor>;

pub fn register(r: &mut Registry) {
    r.constant("fft", Value::opaque(Space("numpy.fft")));
    r.def("real(val)", "The real parts, as a view.", "real(array([1 + 2j]))", |c| part(c, "val", real_part))
        .no_method();
    r.def("imag(val)", "The imaginary parts, as a view.", "imag(array([1 + 2j]))", |c| part(c, "val", imaginary_part))
        .of_class(crate::op::Class::Making)
        .no_method();

    r.members_of(Native::NdArray);
    r.def("real", "The real parts, as a view.", "array([1 + 2j]).real", |c| part(c, "self", real_part));
    r.def("imag", "The imaginary parts, as a view.", "array([1 + 2j]).imag", |c| part(c, "self", imaginary_part));
    r.setter("real", |c| assign(&real_part(&c.tensor("self")?)?, &c.tensor("value")?));
    r.setter("imag", |c| assign(&imaginary_part(&complex(c)?)?, &c.tensor("value")?));

    r.space("internal");
    r.method("_fourier(a, axis, is_inverse)", |c| {
        let x = c.tensor("a")?;
        fourier(&x, c.axis("axis", &x)?, c.flag("is_inverse")?)
    });
    r.method("_reinterpreted(a, dtype)", |c| reinterpreted(&c.tensor("a")?, c.read("dtype", Value::to_dtype)?));
}

fn part(c: &Call, name: &str, part: Part) -> Result<Tensor> {
    let is_scalar = c.tensor(name)?.is_scalar();
    let part = part(&array(c, name)?)?;
    Ok(if is_scalar { part.scalar_if_rank_0() } else { part })
}

fn complex(c: &Call) -> Result<Tensor> {
    let x = c.tensor("self")?;
    if !x.dtype.is_complex() {
        return Err(error!(Code::TypeDtype, "{x} has no imaginary parts to set").blame(&x));
    }
    Ok(x)
}
