//! Python's `complex`.

use crate::library::prelude::*;
use num_complex::Complex64;

pub fn register(r: &mut Registry) {
    r.space("builtins");
    r.def("complex(real=0, imag=0)", "A complex number. It is also a dtype.", "complex(1, -2)", |c| {
        if let Value::Str(text) = c.get("real") {
            let number = text.trim().trim_matches(['(', ')']).to_lowercase().parse::<Complex64>();
            return number.map_err(|_| error!(Code::ValueNumber, "'{text}' is not a complex number"));
        }
        let (real, imaginary) = (number(c, "real")?, number(c, "imag")?);
        Ok(if imaginary.im == 0.0 && real.im == 0.0 {
            Complex64::new(real.re, imaginary.re)
        } else {
            real + imaginary * Complex64::I
        })
    });
    r.constructs(Native::Complex);
    r.members_of(Native::Complex);
    r.method("real", |c| Ok(number(c, "self")?.re));
    r.method("imag", |c| Ok(number(c, "self")?.im));
    r.method("conjugate(self)", |c| Ok(number(c, "self")?.conj()));
}

fn number(c: &Call, name: &str) -> Result<Complex64> {
    c.read(name, Value::to_complex)
}
