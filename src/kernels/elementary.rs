//! `exp`, `tanh`, `log` and the `erf` of `f32` as polynomials without branches, which the compiler turns into vector instructions.
//! Each is within about one unit in the last place, and `tanh` and `erf` within three.

use super::loops::{any_order, binary, vectorised};
use super::reader::CHUNK;
use super::{DType, Element};
use std::ops::{Add, DivAssign, Sub};

pub trait Real: Element + Add<Output = Self> + Sub<Output = Self> + DivAssign + faer::traits::ComplexField {
    const HIDDEN: Self;
    fn exponential(self) -> Self;
    fn hyperbolic_tangent(self) -> Self;
    fn logarithm(self) -> Self;
    fn cube(self) -> Self;
}

/// 1/2!, 1/3!, …
const EXP_TERMS: [f64; 12] = {
    let (mut terms, mut at, mut factorial) = ([0.0; 12], 0, 1.0);
    while at < 12 {
        factorial *= (at + 2) as f64;
        (terms[at], at) = (1.0 / factorial, at + 1);
    }
    terms
};
/// Those of (2 atanh(s) - 2s) / s³, in powers of s².
const LOG_TERMS: [f64; 10] =
    [2. / 3., 2. / 5., 2. / 7., 2. / 9., 2. / 11., 2. / 13., 2. / 15., 2. / 17., 2. / 19., 2. / 21.];
/// What `LN_2` lacks of the true value.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;

macro_rules! real {
    ($T:ident, $Bits:ident, exp_terms $exp_terms:literal, log_terms $log_terms:literal, exp_limit $limit:literal) => {
        const _: () = {
            const FRACTION_BITS: u32 = $T::MANTISSA_DIGITS - 1;
            /// Adding this rounds to a whole number, and leaves that in the low bits.
            const ROUNDER: $T = (3_u64 << (FRACTION_BITS - 1)) as $T;
            const LN_2: $T = std::$T::consts::LN_2;
            const REST: $T = (std::f64::consts::LN_2 - LN_2 as f64 + LN_2_REST) as $T;

            #[inline(always)]
            fn polynomial(x: $T, terms: &[f64]) -> $T {
                let mut total = terms[terms.len() - 1] as $T;
                for at in (0..terms.len() - 1).rev() {
                    total = total.mul_add(x, terms[at] as $T);
                }
                total
            }

            #[inline(always)]
            fn power_of_2(exponent: $Bits) -> $T {
                $T::from_bits((exponent.wrapping_add($T::MAX_EXP as $Bits - 1) << FRACTION_BITS) as _)
            }

            /// `(k, r, tail)`, where e^x is 2^k (1 + r + tail).
            #[inline(always)]
            fn reduced(x: $T) -> ($Bits, $T, $T) {
                let rounded = x.mul_add(std::$T::consts::LOG2_E, ROUNDER);
                let k = rounded - ROUNDER;
                let (r, low) = (k.mul_add(-LN_2, x), k * -REST);
                let whole = r + low;
                let tail = (whole * whole).mul_add(polynomial(whole, &EXP_TERMS[..$exp_terms]), low);
                (rounded.to_bits().wrapping_sub(ROUNDER.to_bits()) as $Bits, r, tail)
            }

            impl Real for $T {
                const HIDDEN: Self = Self::NEG_INFINITY;

                #[inline(always)]
                fn exponential(self) -> Self {
                    // Underflow is slow on many processors, and masked scores would meet it all the time.
                    let vanishes = self < -$limit;
                    let (k, r, tail) = reduced(if vanishes {
                        0.0
                    } else if self > $limit {
                        $limit
                    } else {
                        self
                    });
                    let sum = 1.0 + r;
                    // The power is applied in halves, as it may be out of range where the result is not.
                    let result = (sum + (1.0 - sum + r + tail)) * power_of_2(k >> 1) * power_of_2(k - (k >> 1));
                    if vanishes { 0.0 } else { result }
                }

                #[inline(always)]
                fn hyperbolic_tangent(self) -> Self {
                    let (k, r, tail) = reduced(2.0 * if self.abs() > 20.0 { 20.0 } else { self.abs() });
                    let scale = power_of_2(k);
                    let less_one = scale.mul_add(tail, scale.mul_add(r, scale - 1.0));
                    (less_one / (less_one + 2.0)).copysign(self)
                }

                #[inline(always)]
                fn logarithm(self) -> Self {
                    let is_tiny = self < Self::MIN_POSITIVE;
                    let bits = if is_tiny { self / Self::EPSILON } else { self }.to_bits() as $Bits;
                    let k = bits.wrapping_sub(std::$T::consts::FRAC_1_SQRT_2.to_bits() as $Bits) >> FRACTION_BITS;
                    let f = Self::from_bits(bits.wrapping_sub(k << FRACTION_BITS) as _) - 1.0;
                    let k = (k as i32 - if is_tiny { FRACTION_BITS as i32 } else { 0 }) as Self;
                    let (s, half_square) = (f / (2.0 + f), 0.5 * f * f);
                    let series = (s * s).mul_add(polynomial(s * s, &LOG_TERMS[..$log_terms]), half_square);
                    let sum = k.mul_add(LN_2, f);
                    let lost = k.mul_add(LN_2, -sum) + f;
                    let result = sum + (s.mul_add(series, k.mul_add(REST, lost)) - half_square);
                    let special = if self == 0.0 {
                        Self::NEG_INFINITY
                    } else if self < 0.0 {
                        Self::NAN
                    } else {
                        self
                    };
                    if self > 0.0 && self < Self::INFINITY { result } else { special }
                }

                #[inline(always)]
                fn cube(self) -> Self {
                    let square = self * self;
                    let exact = square.mul_add(self, self.mul_add(self, -square) * self);
                    if square < Self::INFINITY && square > 0.0 && exact.is_finite() { exact } else { square * self }
                }
            }
        };
    };
}

real!(f32, i32, exp_terms 7, log_terms 4, exp_limit 105.0);
real!(f64, i64, exp_terms 12, log_terms 10, exp_limit 746.0);

/// Fitted for the least greatest error: `erf(x) / x - 1` in powers of x² up to 1, and `log(erfc(x))` in powers of x - 1 up to 4.
const ERF_NEAR: [f32; 7] =
    [0.128_379_17, -0.376_126_26, 0.112_835_85, -0.026_853_811, 5.188_326_3e-3, -8.010_18e-4, 7.853_811e-5];
const ERF_FAR: [f32; 7] =
    [-1.849_605_6, -2.638_965_6, -0.843_135_36, -0.041_424_55, 9.749_345e-3, -1.713_622_2e-3, 1.542_331_7e-4];

#[inline(always)]
pub fn error_function(x: f32) -> f32 {
    let polynomial = |x: f32, terms: [f32; 7]| (0..6).rev().fold(terms[6], |total, at| total.mul_add(x, terms[at]));
    let beyond = if x.abs() > 4.0 { 3.0 } else { x.abs() - 1.0 };
    let far = (1.0 - polynomial(beyond, ERF_FAR).exponential()).copysign(x);
    if x.abs() < 1.0 { x.mul_add(polynomial(x * x, ERF_NEAR), x) } else { far }
}

/// The loop for two slices of `f32` or `f64`, each times its weight.
pub fn weighted_sum(inputs: &[&[u8]], out: &mut [u8], dtype: DType, [first, second]: [f64; 2]) {
    match dtype {
        DType::F32 => binary(inputs, out, |a: f32, b: f32| a * first as f32 + b * second as f32),
        _ => binary(inputs, out, |a: f64, b: f64| a * first + b * second),
    }
}

/// The greater of the two, or NaN if either is.
#[inline(always)]
pub fn greater<T: PartialOrd>(a: T, b: T) -> T {
    if (a > b) | a.partial_cmp(&a).is_none() { a } else { b }
}

vectorised! {
    /// Tells whether any score was not hidden. If none was, the weights are NaN.
    pub fn softmax<T: Real>(scores: &mut [T]) -> bool {
        let greatest = any_order(scores, greater);
        for score in scores.iter_mut() {
            *score = (*score - greatest).exponential();
        }
        let total = scores.chunks(CHUNK).fold(T::default(), |total, chunk| total + any_order(chunk, |a, b| a + b));
        for score in scores.iter_mut() {
            *score /= total;
        }
        greatest != T::HIDDEN
    }
}
