//! The built-ins that make and change numbers and strings.

use crate::library::prelude::*;
use crate::ops::{axes::require_single, elementwise};
use crate::syntax::ast::BinaryOp;
use crate::value::Spec;

pub fn register(r: &mut Registry) {
    r.def(
        "int(x=0, base=10)",
        "A number without its fraction, or the integer that a string spells.",
        "int(2.7)",
        |c| match &c.get("x").plain() {
            _ if let Some(number) = c.interp.overriding(c.get("x"), symbol!("__int__"), &[]) => number,
            Value::Bytes(bytes) => parse_integer(&String::from_utf8_lossy(bytes), c.int("base")?).map(Value::from),
            Value::Str(text) => parse_integer(text, c.int("base")?).map(Value::from),
            Value::Unknown(Unknown::Str) => Ok(Dim::unknown().into()),
            Value::Unknown(Unknown::Argument(size)) => Ok(size.clone().into()),
            _ => whole(&plain(c, "x")?, f64::trunc),
        },
    );
    r.def("float(x=0.0)", "A number as a float, or the float that a string spells.", "float('1e3')", |c| {
        match &c.get("x").plain() {
            Value::Str(text) => text
                .trim()
                .replace('_', "")
                .parse::<f64>()
                .map(Value::from)
                .map_err(|_| error!(Code::ValueNumber, "'{text}' is not a number")),
            Value::Unknown(Unknown::Str) => Ok(Unknown::Float.into()),
            _ => c.interp.binary(BinaryOp::Div, &plain(c, "x")?, &1_i64.into()),
        }
    });
    r.def("bool(x=False)", "Whether a value is true. It is also a dtype.", "bool([])", |c| c.interp.truth(c.get("x")));
    r.def(
        "str(x|object='', encoding=None, errors='strict')",
        "A value as `print` writes it, or bytes decoded.",
        "str(1.5)",
        |c| match c.optional("encoding", Value::to_str)? {
            Some(encoding) => super::bytes::decode(&c.read("x", Value::to_bytes)?, &encoding, super::bytes::errors(c)?)
                .map(Value::from),
            None => written(c, |x| c.interp.text(x)),
        },
    );
    [Native::Int, Native::Float, Native::Bool, Native::Str].into_iter().for_each(|class| r.constructs(class));
    r.method("ascii(x)", |c| written(c, |x| c.interp.ascii(x)));
    for (signature, spec) in [("bin(x)", "#b"), ("oct(x)", "#o"), ("hex(x)", "#x")] {
        r.method(signature, move |c| Spec::parse(spec)?.apply(&c.read("x", Value::to_int)?.into()));
    }
    r.def("repr(x)", "A value as Python's own REPL shows it.", "repr(ones(2))", |c| written(c, |x| c.interp.repr(x)));
    r.def("format(x, spec='')", "A value in a format of f-strings.", "format(0.25, '.1%')", |c| {
        written(c, |x| c.interp.format(x, None, &c.str("spec")?))
    });
    r.def("ord(x)", "The code point of a character.", "ord('a')", |c| {
        if let Ok([only]) = c.get("x").to_bytes().as_deref() {
            return Ok(usize::from(*only));
        }
        match c.str("x")?.chars().collect::<Vec<_>>()[..] {
            [only] => Ok(only as usize),
            _ => fail!(Code::TypeArgument, "`ord` takes one character"),
        }
    });
    r.def("chr(x)", "The character at a code point.", "chr(97)", |c| {
        let code = c.int("x")?;
        code.try_into()
            .ok()
            .and_then(char::from_u32)
            .map(String::from)
            .ok_or_else(|| error!(Code::ValueNumber, "{code} is no character"))
    });
    r.def("abs(x)", "The absolute value of a number, or of each element.", "abs(-3)", |c| match c.get("x").number() {
        _ if let Some(result) = c.interp.overriding(c.get("x"), symbol!("__abs__"), &[]) => result,
        Some(Number::Int(value)) if value < 0 => c.interp.binary(BinaryOp::Sub, &0_i64.into(), c.get("x")),
        Some(Number::Int(value)) => Ok(value.into()),
        Some(Number::Float(value)) => Ok(value.abs().into()),
        Some(Number::Dim(dim)) => Ok(dim.greatest(&-&dim).into()),
        Some(Number::UnknownFloat) => Ok(Unknown::Float.into()),
        None if let Value::Complex(number) = c.get("x") => Ok(number.norm().into()),
        None => Ok(c.tensor("x")?.apply(&ufunc::ABSOLUTE)?.into()),
    })
    .elementwise();
    r.def(
        "round(x|number, ndigits|decimals=None)",
        "Rounds to the nearest, and ties to even.",
        "round(2.675, 2)",
        |c| {
            if let Some(result) = c.interp.overriding(
                c.get("x"),
                symbol!("__round__"),
                &Vec::from_iter(c.has("ndigits").then(|| c.get("ndigits").clone())),
            ) {
                return result;
            }
            let (x, digits) = (c.get("x"), c.optional("ndigits", Value::to_i64)?.map(|digits| digits.clamp(-400, 400)));
            Ok(match (x.number(), digits) {
                (None, _) if digits.is_some() || c.tensor("x")?.rank() > 0 => {
                    elementwise::round(&c.tensor("x")?, digits.unwrap_or(0))?.into()
                }
                (_, None) => whole(&plain(c, "x")?, f64::round_ties_even)?,
                (Some(Number::Float(value)), Some(digits @ 0..)) => {
                    format!("{value:.*}", digits as usize).parse().unwrap_or(value).into()
                }
                (Some(Number::Float(value)), Some(digits)) => {
                    let unit = 10_f64.powi(-digits.max(-308) as i32);
                    ((value / unit).round_ties_even() * unit).into()
                }
                (Some(Number::Int(value)), Some(digits @ ..0)) => {
                    let Some(unit) = 10_i128.checked_pow(-digits as u32) else { return Ok(0_i64.into()) };
                    let (units, rest) = (value.div_euclid(unit), value.rem_euclid(unit));
                    let rounds_up = rest > unit / 2 || (rest == unit / 2 && units % 2 != 0);
                    c.interp.binary(BinaryOp::Mul, &(units + i128::from(rounds_up)).into(), &unit.into())?
                }
                _ => x.clone(),
            })
        },
    )
    .elementwise();
    r.def("pow(base, exp, mod=None)", "base ** exp, or its remainder by mod.", "pow(3, 200, 1000)", |c| {
        match c.optional("mod", Value::to_int)? {
            None => c.interp.binary(BinaryOp::Pow, c.get("base"), c.get("exp")),
            Some(modulus) => modular_power(c.read("base", Value::to_int)?, c.read("exp", Value::to_int)?, modulus),
        }
    })
    .elementwise();
    r.def("divmod(a, b)", "a // b and a % b.", "divmod(7, 2)", |c| {
        let own = || c.interp.overriding(c.get("a"), symbol!("__divmod__"), &[c.get("b").clone()]);
        if let Some(result) =
            own().or_else(|| c.interp.overriding(c.get("b"), symbol!("__rdivmod__"), &[c.get("a").clone()]))
        {
            return result;
        }
        Ok(Value::tuple([
            c.interp.binary(BinaryOp::FloorDiv, c.get("a"), c.get("b"))?,
            c.interp.binary(BinaryOp::Mod, c.get("a"), c.get("b"))?,
        ]))
    })
    .elementwise();
    numbers(r);
}

fn numbers(r: &mut Registry) {
    r.members_of(Native::Float);
    r.method("is_integer(self)", |c| Ok(c.float("self")?.fract() == 0.0));
    r.method("imag", |_| Ok(0.0));
    r.method("as_integer_ratio(self)", |c| {
        let (mut numerator, mut denominator) = (c.float("self")?, Value::from(1_i64));
        while numerator.is_finite() && numerator.fract() != 0.0 {
            numerator *= 2.0;
            denominator = c.interp.binary(BinaryOp::Mul, &denominator, &2_i64.into())?;
        }
        Ok(Value::tuple([whole(&numerator.into(), f64::trunc)?, denominator]))
    });
    r.borrow(Native::Float, "int", "real conjugate");
    r.members_of(Native::Int);
    r.method("bit_length(self)", |c| Ok(128 - c.read("self", Value::to_int)?.unsigned_abs().leading_zeros() as usize));
    r.method("bit_count(self)", |c| Ok(c.read("self", Value::to_int)?.unsigned_abs().count_ones() as usize));
    for signature in ["real", "numerator", "conjugate(self)"] {
        r.method(signature, |c| c.interp.builtin_unary(crate::syntax::ast::UnaryOp::Plus, &c.receiver()));
    }
    r.method("imag", |_| Ok(0_i64));
    r.method("denominator", |_| Ok(1_i64));
    r.method("as_integer_ratio(self)", |c| Ok(Value::tuple([c.read("self", Value::to_int)?, 1])));
}

fn written(c: &Call, write: impl Fn(&Value) -> Result<String>) -> Result<Value> {
    c.interp.written([c.get("x")], || write(c.get("x")))
}

/// A Python number, also from a tensor of one element.
pub fn plain(c: &Call, name: &str) -> Result<Value> {
    match c.get(name) {
        Value::Tensor(tensor) => require_single(tensor, "converts to a number").and_then(|()| Value::taken_out(tensor)),
        unknown if unknown.is_blank() || unknown.vague().is_some() => Ok(Unknown::Float.into()),
        value if let Some(number) = c.interp.overriding(value, symbol!("__float__"), &[]) => number,
        value => c.read(name, Value::to_number).map(|_| value.plain()),
    }
}

/// A number rounded to an integer. A quotient of sizes stays a size, unless it is rounded to the nearest.
pub fn whole(number: &Value, round: fn(f64) -> f64) -> Result<Value> {
    Ok(match (number, number.to_number()?) {
        (Value::Unknown(Unknown::Ratio(ratio)), _) => match (round(0.25), round(0.75)) {
            (1.0, _) => ratio.0.ceil_div(&ratio.1),
            (_, 0.0) if round(-0.5) < 0.0 || (&ratio.0 * &ratio.1).at_least(0).is_certain() => {
                ratio.0.floor_div(&ratio.1)
            }
            (_, 0.0)
                if !ratio.0.depends_on_data()
                    && !ratio.1.depends_on_data()
                    && ratio.0.exact_div(&ratio.1).is_none() =>
            {
                match crate::ops::create::is_negative(&(&ratio.0 * &ratio.1))? {
                    true => -&(-&ratio.0).floor_div(&ratio.1),
                    false => ratio.0.floor_div(&ratio.1),
                }
            }
            _ => ratio.0.exact_div(&ratio.1).unwrap_or_else(Dim::unknown),
        }
        .into(),
        (Value::Int(..) | Value::Size(_), _) => number.clone(),
        (_, Number::Int(value)) => value.into(),
        (_, Number::Float(value)) if value.abs() < i128::MAX as f64 => (round(value) as i128).into(),
        (_, Number::Float(value)) if value.is_finite() => {
            fail!(Code::ValueOverflow, "{value:e} is too large: integers have 128 bits")
        }
        (_, Number::Float(value)) => {
            let error =
                error!(Code::ValueNumber, "{} cannot be made an integer", crate::value::float_text(value, DType::F64));
            return Err(if value.is_nan() { error } else { error.raising(Native::OverflowError) });
        }
        _ => Dim::unknown().into(),
    })
}

fn parse_integer(text: &str, base: i64) -> Result<i128> {
    let mut digits = text.trim().replace('_', "").to_lowercase();
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)]
        .into_iter()
        .find(|(prefix, own)| digits.contains(prefix) && (base == 0 || base == *own));
    prefixed.into_iter().for_each(|(prefix, _)| digits = digits.replacen(prefix, "", 1));
    let base = prefixed.map_or(if base == 0 { 10 } else { base }, |prefixed| prefixed.1);
    let parsed = (2..=36).contains(&base).then(|| i128::from_str_radix(&digits, base as u32).ok()).flatten();
    parsed.ok_or_else(|| error!(Code::ValueNumber, "'{text}' is not an integer of 128 bits in base {base}"))
}

fn modular_power(base: i128, exponent: i128, modulus: i128) -> Result<Value> {
    if modulus == 0 || exponent < 0 {
        fail!(Code::ValueNumber, "`pow` with three arguments needs a modulus other than 0 and an exponent from 0 up");
    }
    // Doubling and adding stays within 128 bits where multiplying would not.
    let size = modulus.unsigned_abs();
    let bits = |number: u128| (0..u128::BITS - number.leading_zeros()).rev().map(move |bit| number >> bit & 1 == 1);
    let times = |a: u128, b: u128| bits(b).fold(0, |sum, set| (sum * 2 % size + if set { a } else { 0 }) % size);
    let base = base.wrapping_rem_euclid(modulus) as u128;
    let power = bits(exponent as u128)
        .fold(1 % size, |power, set| times(times(power, power), if set { base } else { 1 })) as i128;
    Ok(if modulus < 0 && power != 0 { power + modulus } else { power }.into())
}
