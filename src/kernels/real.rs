//! Python's `math` functions of one float.

pub type RealFunction = fn(f64) -> f64;

#[rustfmt::skip]
pub const REAL_FUNCTIONS: [(&str, RealFunction); 27] = [
    ("sqrt", f64::sqrt), ("cbrt", f64::cbrt), ("exp", f64::exp), ("exp2", f64::exp2), ("expm1", f64::exp_m1),
    ("log2", f64::log2), ("log10", f64::log10), ("log1p", f64::ln_1p), ("sin", f64::sin), ("cos", f64::cos),
    ("tan", f64::tan), ("asin", f64::asin), ("acos", f64::acos), ("atan", f64::atan), ("sinh", f64::sinh),
    ("cosh", f64::cosh), ("tanh", f64::tanh), ("asinh", libm::asinh), ("acosh", libm::acosh), ("atanh", libm::atanh),
    ("erf", libm::erf), ("erfc", libm::erfc), ("gamma", libm::tgamma), ("lgamma", libm::lgamma), ("fabs", f64::abs),
    ("degrees", f64::to_degrees), ("radians", f64::to_radians),
];
