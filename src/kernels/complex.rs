//! Complex elements. They are stored as pairs, which sort by their real parts first, and computed on as `Complex64`.

use super::Flag;
use num_complex::Complex64;

pub type Pair = [f64; 2];

#[inline(always)]
pub fn loaded([re, im]: Pair) -> Complex64 {
    Complex64 { re, im }
}

/// What a function of complex numbers gives.
pub trait Outcome {
    type Stored;
    fn stored(self) -> Self::Stored;
}

impl Outcome for Complex64 {
    type Stored = Pair;

    fn stored(self) -> Pair {
        [self.re, self.im]
    }
}

impl Outcome for bool {
    type Stored = Flag;

    fn stored(self) -> Flag {
        self.into()
    }
}

/// Smith's method, which squares nothing and so overflows only near the largest floats.
pub fn quotient(a: Complex64, b: Complex64) -> Complex64 {
    if b.im == 0.0 {
        return a / b.re;
    }
    let (turn, size) = if b.re.abs() >= b.im.abs() {
        (Complex64::new(1.0, -b.im / b.re), b.re + b.im * (b.im / b.re))
    } else {
        (Complex64::new(b.re / b.im, -1.0), b.im + b.re * (b.re / b.im))
    };
    a * turn / size
}

/// Small whole powers are products, so that `1j ** 2` is exactly -1.
pub fn power(base: Complex64, exponent: Complex64) -> Complex64 {
    if exponent.im == 0.0 && exponent.re.fract() == 0.0 && exponent.re.abs() <= 100.0 {
        let product = base.powu(exponent.re.abs() as u32);
        return if exponent.re < 0.0 { quotient(Complex64::ONE, product) } else { product };
    }
    if base == Complex64::ZERO && exponent.re > 0.0 { base } else { (base.ln() * exponent).exp() }
}

/// The discrete Fourier transform of each run of `length` elements, in place and without scaling.
pub fn fourier(elements: &mut [Pair], length: usize, is_inverse: bool) {
    use rustfft::{FftDirection, FftPlanner};

    let direction = if is_inverse { FftDirection::Inverse } else { FftDirection::Forward };
    let plan = FftPlanner::<f64>::new().plan_fft(length, direction);
    let work = elements.len() * length.ilog2() as usize;
    super::threads::in_pieces(elements, length, work, |_, runs| plan.process(bytemuck::cast_slice_mut(runs)));
}
