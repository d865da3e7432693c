//! The element-wise functions. Each is compiled for `f32`, `f64`, `i64`, `u64` and `c128` at most, and the commonest for
//! `i32`; narrower dtypes are computed as those, and wrapped or rounded afterwards.

use super::complex::{Outcome, Pair, loaded, power, quotient};
use super::element::truncated;
use super::elementary::{Real, error_function, greater};
use super::loops::*;
use super::{DType, Element, Flag};
use crate::op::{Class, Needs, Op};
use num_complex::Complex64;

/// How the dtypes of the inputs decide the dtype of the result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Typing {
    Same,
    /// As `Same`, but bools count as `i8`.
    Numeric,
    /// The smallest float that holds the inputs.
    Float,
    /// Integers give `f64`.
    Quotient,
    /// The result is `bool`.
    Test,
    /// The inputs are taken as `bool`.
    Logical,
}

pub struct Ufunc {
    pub op: Op,
    pub id: Id,
    pub arity: usize,
    pub typing: Typing,
    pub loops: &'static [&'static [Loops]],
    pub doc: &'static str,
}

impl Ufunc {
    pub fn of(op: &Op) -> Option<&'static Self> {
        ALL.iter().copied().find(|ufunc| &ufunc.op == op)
    }

    pub fn loop_for(&self, dtype: DType) -> Option<&Loops> {
        self.loops.iter().copied().flatten().find(|each| each.dtype == dtype)
    }
}

const fn op_of(id: Id, name: &'static str) -> Op {
    Op::new(name, Class::Elementwise).needing(match id {
        Id::SUBTRACT => Needs::Numbers,
        Id::LESS | Id::LESS_EQUAL | Id::GREATER | Id::GREATER_EQUAL | Id::MAXIMUM | Id::MINIMUM => Needs::Reals,
        _ => Needs::Nothing,
    })
}

macro_rules! ufuncs {
    ($($constant:ident $name:literal $arity:literal $typing:ident $doc:literal $([$($loop:tt)+])+;)*) => {
        // One body serves `f32` and `f64`, so its widening does nothing for the second.
        $(#[allow(clippy::useless_conversion)] pub static $constant: Ufunc =
            Ufunc { op: op_of(Id::$constant, $name), id: Id::$constant, arity: $arity, typing: Typing::$typing, doc: $doc, loops: &[$(loops!($($loop)+)),+] };)*
        /// Tells them apart in a `match`.
        #[expect(non_camel_case_types, reason = "they are named as their statics are")]
        #[allow(clippy::upper_case_acronyms)]
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Id { $($constant),* }
        pub static ALL: &[&Ufunc] = &[$(&$constant),*];
    };
}

/// Python's `divmod` on floats.
pub fn float_divmod(a: f64, b: f64) -> (f64, f64) {
    let remainder = a % b;
    if b == 0.0 {
        return (a / b, remainder);
    }
    let overshoots = remainder != 0.0 && (remainder < 0.0) != (b < 0.0);
    let quotient = ((a - remainder) / b - f64::from(overshoots)).round();
    let remainder = if overshoots { remainder + b } else { remainder };
    (
        if quotient == 0.0 { 0_f64.copysign(a / b) } else { quotient },
        if remainder == 0.0 { 0_f64.copysign(b) } else { remainder },
    )
}

fn integer_divmod(a: i64, b: i64) -> (i64, i64) {
    match b {
        0 => (0, 0),
        _ if a.wrapping_rem(b) != 0 && (a < 0) != (b < 0) => (a / b - 1, a % b + b),
        _ => (a.wrapping_div(b), a.wrapping_rem(b)),
    }
}

fn wrapping_power(base: u64, exponent: u64) -> u64 {
    (0..u64::BITS - exponent.leading_zeros()).rev().fold(1_u64, |power, bit| {
        power.wrapping_mul(power).wrapping_mul(if exponent >> bit & 1 == 1 { base } else { 1 })
    })
}

fn gcd(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

fn lcm(a: u64, b: u64) -> u64 {
    a.checked_div(gcd(a, b)).map_or(0, |part| part.wrapping_mul(b))
}

/// The logarithm of a sum of two powers, of a base whose natural logarithm is `scale`.
fn log_of_sum(a: f64, b: f64, scale: f64) -> f64 {
    // Equal infinities have no difference.
    let gap = if a == b { 0.0 } else { (a - b).abs() };
    a.max(b) + (-gap * scale).exp().ln_1p() / scale
}

ufuncs! {
    ADD "add" 2 Same "a + b." [float pairwise |a, b| a + b] [int any_order |a, b| a.wrapping_add(b)]
        [narrow any_order |a, b| a.wrapping_add(b)] [complex pairwise |a, b| a + b];
    SUBTRACT "subtract" 2 Same "a - b." [float |a, b| a - b] [int |a, b| a.wrapping_sub(b)] [narrow |a, b| a.wrapping_sub(b)]
        [complex |a, b| a - b];
    MULTIPLY "multiply" 2 Same "a * b." [float pairwise |a, b| a * b] [int any_order |a, b| a.wrapping_mul(b)]
        [narrow any_order |a, b| a.wrapping_mul(b)] [complex pairwise |a, b| a * b];
    DIVIDE "divide" 2 Quotient "a / b, which is always a float." [float |a, b| a / b] [complex |a, b| quotient(a, b)];
    FLOOR_DIVIDE "floor_divide" 2 Numeric "a // b." [call |a, b| float_divmod(a.into(), b.into()).0 as T]
        [signed |a, b| integer_divmod(a, b).0] [unsigned |a, b| a.checked_div(b).unwrap_or(0)]
        [narrow |a, b| if b == 0 { 0 } else { truncated((f64::from(a) / f64::from(b)).floor()) }];
    REMAINDER "remainder" 2 Numeric "a % b, with the sign of b." [call |a, b| float_divmod(a.into(), b.into()).1 as T]
        [signed |a, b| integer_divmod(a, b).1] [unsigned |a, b| a.checked_rem(b).unwrap_or(0)];
    POWER "power" 2 Numeric "a ** b." [float |a, b| if b == 2.0 { a * a } else { a.powf(b) }]
        [int |a, b| wrapping_power(a as u64, b as u64) as T] [complex |a, b| power(a, b)];
    MAXIMUM "maximum" 2 Same "The greater of a and b, or NaN if either is."
        [float any_order |a, b| greater(a, b)] [int any_order |a, b| a.max(b)]
        [pair any_order |a, b| if a > b { a } else { b }];
    MINIMUM "minimum" 2 Same "The lesser of a and b, or NaN if either is."
        [float any_order |a, b| if (a < b) | a.is_nan() { a } else { b }] [int any_order |a, b| a.min(b)]
        [pair any_order |a, b| if a < b { a } else { b }];
    BITWISE_AND "bitwise_and" 2 Same "a & b." [int any_order |a, b| a & b] [narrow any_order |a, b| a & b]
        [flag any_order |a, b| Flag(a.0 & b.0)];
    BITWISE_OR "bitwise_or" 2 Same "a | b." [int any_order |a, b| a | b] [narrow any_order |a, b| a | b]
        [flag any_order |a, b| Flag(a.0 | b.0)];
    BITWISE_XOR "bitwise_xor" 2 Same "a ^ b." [int any_order |a, b| a ^ b] [flag any_order |a, b| Flag(a.0 ^ b.0)];
    LEFT_SHIFT "left_shift" 2 Numeric "a << b." [int |a, b| a.unbounded_shl(b.try_into().unwrap_or(64))];
    RIGHT_SHIFT "right_shift" 2 Numeric "a >> b." [int |a, b| a.unbounded_shr(b.try_into().unwrap_or(64))];
    EQUAL "equal" 2 Test "a == b." [number |a, b| Flag::from(a == b)] [pair |a, b| Flag::from(a == b)]
        [narrow |a, b| Flag::from(a == b)];
    NOT_EQUAL "not_equal" 2 Test "a != b." [number |a, b| Flag::from(a != b)] [pair |a, b| Flag::from(a != b)]
        [narrow |a, b| Flag::from(a != b)];
    LESS "less" 2 Test "a < b." [number |a, b| Flag::from(a < b)] [pair |a, b| Flag::from(a < b)];
    LESS_EQUAL "less_equal" 2 Test "a <= b." [number |a, b| Flag::from(a <= b)] [pair |a, b| Flag::from(a <= b)];
    GREATER "greater" 2 Test "a > b." [number |a, b| Flag::from(a > b)] [pair |a, b| Flag::from(a > b)];
    GREATER_EQUAL "greater_equal" 2 Test "a >= b." [number |a, b| Flag::from(a >= b)] [pair |a, b| Flag::from(a >= b)];
    LOGICAL_AND "logical_and" 2 Logical "Whether both are true." [flag any_order |a, b| Flag(a.0 & b.0)];
    LOGICAL_OR "logical_or" 2 Logical "Whether either is true." [flag any_order |a, b| Flag(a.0 | b.0)];
    LOGICAL_XOR "logical_xor" 2 Logical "Whether exactly one is true." [flag any_order |a, b| Flag(a.0 ^ b.0)];
    FMAX "fmax" 2 Same "The greater of a and b, passing over a NaN." [number any_order |a, b| a.max(b)];
    FMIN "fmin" 2 Same "The lesser of a and b, passing over a NaN." [number any_order |a, b| a.min(b)];
    FMOD "fmod" 2 Numeric "The remainder, with the sign of a." [call |a, b| a % b] [int |a, b| a.checked_rem(b).unwrap_or(0)];
    GCD "gcd" 2 Same "The greatest common divisor."
        [signed pairwise |a, b| gcd(a.unsigned_abs(), b.unsigned_abs()) as T] [unsigned pairwise |a, b| gcd(a, b)];
    LCM "lcm" 2 Same "The least common multiple."
        [signed pairwise |a, b| lcm(a.unsigned_abs(), b.unsigned_abs()) as T] [unsigned pairwise |a, b| lcm(a, b)];
    ARCTAN2 "arctan2" 2 Float "The angle of the point with y = a and x = b." [call |a, b| a.atan2(b)];
    HYPOT "hypot" 2 Float "sqrt(a ** 2 + b ** 2), without overflow." [float pairwise |a, b| a.hypot(b)];
    LOGADDEXP "logaddexp" 2 Float "log(exp(a) + exp(b)), without overflow."
        [float pairwise |a, b| log_of_sum(a.into(), b.into(), 1.0) as T];
    LOGADDEXP2 "logaddexp2" 2 Float "log2(2 ** a + 2 ** b), without overflow."
        [float pairwise |a, b| log_of_sum(a.into(), b.into(), std::f64::consts::LN_2) as T];
    COPYSIGN "copysign" 2 Float "a with the sign of b." [float |a, b| a.copysign(b)];
    HEAVISIDE "heaviside" 2 Float "0 where a is negative, 1 where it is positive, and b where it is 0."
        [float |a, b| if a == 0.0 { b } else { (a.signum() + 1.0) / 2.0 }];
    NEXTAFTER "nextafter" 2 Float "The float next to a, in the direction of b."
        [float |a, b| if a < b { a.next_up() } else if a > b { a.next_down() } else if a.is_nan() { a } else { b }];
    NEGATIVE "negative" 1 Same "-a." [float |a| -a] [int |a| a.wrapping_neg()] [complex |a| -a];
    POSITIVE "positive" 1 Same "+a, which is a copy." [number |a| a] [pair |a| a];
    CONJUGATE "conjugate" 1 Numeric "a with the sign of its imaginary part changed." [number |a| a] [complex |a| a.conj()];
    INVERT "invert" 1 Same "~a." [int |a| !a] [flag |a| Flag(a.0 ^ 1)];
    ABSOLUTE "absolute" 1 Same "The absolute value." [float |a| a.abs()] [signed |a| a.wrapping_abs()] [unsigned |a| a]
        [complex |a| Complex64::from(a.norm())];
    FLOOR "floor" 1 Same "Rounds down." [float |a| a.floor()] [int |a| a];
    RINT "rint" 1 Float "Rounds to the nearest whole number, and ties to even." [float |a| a.round_ties_even()]
        [pair |a| a.map(f64::round_ties_even)];
    SQRT "sqrt" 1 Float "The square root." [float |a| a.sqrt()] [complex |a| a.sqrt()];
    EXP "exp" 1 Float "e ** a." [float |a| a.exponential()] [complex |a| a.exp()];
    LOG "log" 1 Float "The natural logarithm." [float |a| a.logarithm()] [complex |a| a.ln()];
    SIN "sin" 1 Float "The sine." [call |a| a.sin()] [complex |a| a.sin()];
    COS "cos" 1 Float "The cosine." [call |a| a.cos()] [complex |a| a.cos()];
    TANH "tanh" 1 Float "The hyperbolic tangent." [float |a| a.hyperbolic_tangent()] [complex |a| a.tanh()];
    LOGICAL_NOT "logical_not" 1 Logical "Whether it is false." [flag |a| Flag(a.0 ^ 1)];
    ISNAN "isnan" 1 Test "Whether it is NaN." [float |a| Flag::from(a.is_nan())] [int |_a| Flag(0)]
        [complex |a| a.is_nan()];
    ISINF "isinf" 1 Test "Whether it is infinite." [float |a| Flag::from(a.is_infinite())] [int |_a| Flag(0)]
        [complex |a| a.re.is_infinite() || a.im.is_infinite()];
    ISFINITE "isfinite" 1 Test "Whether it is neither infinite nor NaN." [float |a| Flag::from(a.is_finite())] [int |_a| Flag(1)]
        [complex |a| a.is_finite()];
    SIGNBIT "signbit" 1 Test "Whether the sign is minus, as it is in -0.0."
        [float |a| Flag::from(a.is_sign_negative())] [signed |a| Flag::from(a < 0)] [unsigned |_a| Flag(0)];
    SIGN "sign" 1 Same "-1, 0 or 1." [float |a| if a == 0.0 { 0.0 } else { a.signum() }] [signed |a| a.signum()] [unsigned |a| a.min(1)]
        [complex |a| if a == Complex64::ZERO { a } else { a / a.norm() }];
    SQUARE "square" 1 Numeric "a * a." [float |a| a * a] [int |a| a.wrapping_mul(a)] [complex |a| a * a];
    RECIPROCAL "reciprocal" 1 Numeric "1 / a, in the dtype of a." [float |a| 1.0 / a] [int |a| T::from(true).checked_div(a).unwrap_or(0)]
        [complex |a| quotient(Complex64::ONE, a)];
    CEIL "ceil" 1 Same "Rounds up." [float |a| a.ceil()] [int |a| a];
    TRUNC "trunc" 1 Same "Rounds towards zero." [float |a| a.trunc()] [int |a| a];
    FABS "fabs" 1 Float "The absolute value, as a float." [float |a| a.abs()];
    CBRT "cbrt" 1 Float "The cube root." [call |a| a.cbrt()];
    EXP2 "exp2" 1 Float "2 ** a." [call |a| a.exp2()] [complex |a| a.exp2()];
    EXPM1 "expm1" 1 Float "exp(a) - 1, accurate near 0." [call |a| a.exp_m1()] [complex |a| a.exp() - 1.0];
    LOG2 "log2" 1 Float "The logarithm to base 2." [call |a| a.log2()] [complex |a| a.log2()];
    LOG10 "log10" 1 Float "The logarithm to base 10." [call |a| a.log10()] [complex |a| a.log10()];
    LOG1P "log1p" 1 Float "log(1 + a), accurate near 0." [call |a| a.ln_1p()] [complex |a| (a + 1.0).ln()];
    TAN "tan" 1 Float "The tangent." [call |a| a.tan()] [complex |a| a.tan()];
    ARCSIN "arcsin" 1 Float "The inverse sine." [call |a| a.asin()] [complex |a| a.asin()];
    ARCCOS "arccos" 1 Float "The inverse cosine." [call |a| a.acos()] [complex |a| a.acos()];
    ARCTAN "arctan" 1 Float "The inverse tangent." [call |a| a.atan()] [complex |a| a.atan()];
    SINH "sinh" 1 Float "The hyperbolic sine." [call |a| a.sinh()] [complex |a| a.sinh()];
    COSH "cosh" 1 Float "The hyperbolic cosine." [call |a| a.cosh()] [complex |a| a.cosh()];
    DEG2RAD "deg2rad" 1 Float "Degrees as radians." [float |a| a.to_radians()];
    RAD2DEG "rad2deg" 1 Float "Radians as degrees." [float |a| a.to_degrees()];
    ARCSINH "arcsinh" 1 Float "The inverse hyperbolic sine." [double libm::asinh] [complex |a| a.asinh()];
    ARCCOSH "arccosh" 1 Float "The inverse hyperbolic cosine." [double libm::acosh] [complex |a| a.acosh()];
    ARCTANH "arctanh" 1 Float "The inverse hyperbolic tangent." [double libm::atanh] [complex |a| a.atanh()];
    ERF "erf" 1 Float "The error function." [single |a| error_function(a)] [wide |a| libm::erf(a)];
}

/// A quicker loop for a float to this power, which reads only the base.
pub fn power_loop(exponent: f64, wide: DType) -> Option<Loop> {
    let loops: &[Loops] = match exponent {
        0.5 => loops!(float | a | a.sqrt()),
        2.0 => loops!(float | a | a * a),
        3.0 => loops!(float | a | a.cube()),
        _ => return None,
    };
    loops.iter().find(|each| each.dtype == wide).map(|each| each.apply)
}
