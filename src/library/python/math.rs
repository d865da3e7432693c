//! Python's `math`.

use super::scalars::{plain, whole};

use crate::library::prelude::*;
use crate::syntax::ast::BinaryOp;
use std::f64::consts;

type OfTwo = fn(f64, f64) -> f64;
type Function<T> = fn(f64) -> T;

const BINARY: [(&str, OfTwo); 4] =
    [("pow", f64::powf), ("atan2", f64::atan2), ("copysign", f64::copysign), ("fmod", libm::fmod)];
const ROUNDINGS: [(&str, Function<f64>); 3] = [("floor", f64::floor), ("ceil", f64::ceil), ("trunc", f64::trunc)];
const TESTS: [(&str, Function<bool>); 3] =
    [("isnan", f64::is_nan), ("isinf", f64::is_infinite), ("isfinite", f64::is_finite)];

pub fn register(r: &mut Registry) {
    r.space("math");
    for (name, value) in
        [("pi", consts::PI), ("e", consts::E), ("tau", consts::TAU), ("inf", f64::INFINITY), ("nan", f64::NAN)]
    {
        r.constant(name, value);
    }
    for (name, function) in crate::kernels::REAL_FUNCTIONS {
        r.add(name, Some("x"), "", "", Box::new(move |c| real(c, &[plain(c, "x")?], |x| function(x[0]))));
    }
    for (name, function) in BINARY {
        r.add(
            name,
            Some("x, y"),
            "",
            "",
            Box::new(move |c| real(c, &[plain(c, "x")?, plain(c, "y")?], |x| function(x[0], x[1]))),
        );
    }
    for (name, round) in ROUNDINGS {
        r.add(
            name,
            Some("x"),
            "",
            "",
            Box::new(move |c| {
                c.interp
                    .overriding(c.get("x"), Symbol::new(&format!("__{name}__")), &[])
                    .unwrap_or_else(|| whole(&plain(c, "x")?, round))
            }),
        );
    }
    for (name, test) in TESTS {
        r.add(
            name,
            Some("x"),
            "",
            "",
            Box::new(move |c| Ok(plain(c, "x")?.to_float().map_or(Unknown::Bool.into(), |x| test(x).into()))),
        );
    }
    r.def("log(x, base=...)", "", "", |c| match c.has("base") {
        true => real(c, &[plain(c, "x")?, plain(c, "base")?], |x| x[0].ln() / x[1].ln()),
        false => real(c, &[plain(c, "x")?], |x| x[0].ln()),
    });
    r.def("hypot(*parts)", "", "", |c| real(c, &c.rest("parts"), |x| x.iter().copied().fold(0.0, f64::hypot)));
    r.def("fsum(items)", "", "", |c| real(c, &c.interp.items(c.get("items"))?, compensated_sum));
    r.def("isclose(a, b, *, rel_tol=1e-09, abs_tol=0.0)", "", "", |c| {
        let (a, b) = (c.float("a")?, c.float("b")?);
        Ok(a == b
            || ((a - b).is_finite()
                && (a - b).abs() <= c.float("abs_tol")?.max(c.float("rel_tol")? * a.abs().max(b.abs()))))
    });
    r.def("prod(items, *, start=1)", "", "", |c| {
        c.interp
            .items(c.get("items"))?
            .iter()
            .try_fold(c.get("start").clone(), |product, item| c.interp.binary(BinaryOp::Mul, &product, item))
    })
    .elementwise();
    r.def("isqrt(n)", "", "", |c| natural(c, "n").map(i128::isqrt));
    r.def("factorial(n)", "", "", |c| (1..=natural(c, "n")?).try_fold(1, times));
    r.def("perm(n, k)", "", "", |c| (0..=natural(c, "n")?).rev().take(c.int("k")? as usize).try_fold(1, times));
    r.def("comb(n, k)", "", "", |c| {
        let (n, k) = (natural(c, "n")?, natural(c, "k")?);
        let step = |ways: i128, at: i128| times(ways / gcd(ways, at + 1), (n - at) / ((at + 1) / gcd(ways, at + 1)));
        (0..k.min(n - k)).try_fold(i128::from(k <= n), step)
    });
    r.def("gcd(*integers)", "", "", |c| {
        c.rest("integers").iter().try_fold(0, |so_far, next| Ok(gcd(so_far, next.to_int()?)))
    });
    r.def("lcm(*integers)", "", "", |c| {
        c.rest("integers").iter().try_fold(1, |so_far, next| {
            times(so_far / gcd(so_far, next.to_int()?).max(1), next.to_int()?.saturating_abs())
        })
    });
}

/// A function of floats, which fails where Python's does.
fn real(c: &Call, arguments: &[Value], function: impl Fn(&[f64]) -> f64) -> Result<Value> {
    let inputs = match arguments.iter().map(Value::to_float).collect::<Result<Vec<_>>>() {
        Err(error) if error.is_unknowable() => return Ok(Unknown::Float.into()),
        inputs => inputs?,
    };
    let (result, name) = (function(&inputs), c.builtin.name);
    let is_outside = result.is_nan() && !inputs.iter().any(|input| input.is_nan());
    if is_outside || (result.is_infinite() && inputs.iter().all(|input| input.is_finite())) {
        let error = error!(
            Code::ValueNumber,
            "`math.{name}` has no finite result for {}: that is outside its domain",
            crate::error::joined(inputs)
        );
        return Err(error.help("NumPy's functions give nan or inf instead"));
    }
    Ok(result.into())
}

fn compensated_sum(terms: &[f64]) -> f64 {
    let (sum, lost) = terms.iter().fold((0.0_f64, 0.0), |(sum, lost), &term| {
        let (large, small) = if sum.abs() >= term.abs() { (sum, term) } else { (term, sum) };
        (sum + term, lost + ((large - (sum + term)) + small))
    });
    if sum.is_finite() { sum + lost } else { sum }
}

fn natural(c: &Call, name: &str) -> Result<i128> {
    let value = c.read(name, Value::to_int)?;
    if value < 0 {
        Err(error!(Code::ValueNumber, "`{}` is not defined for negative numbers", c.builtin.name))
    } else {
        Ok(value)
    }
}

fn times(a: i128, b: i128) -> Result<i128> {
    crate::object::of_numbers(BinaryOp::Mul, Number::Int(a), Number::Int(b)).ok_or_else(Error::unknowable)??.to_int()
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.saturating_abs() } else { gcd(b, a.wrapping_rem(b)) }
}
