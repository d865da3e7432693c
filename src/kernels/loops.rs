//! The typed loops that ufuncs are made of, in the widest vector instructions that the processor has.

use super::{DType, Element};
use bytemuck::{cast_slice, cast_slice_mut};

/// Slices in, one slice out.
pub type Loop = fn(&[&[u8]], &mut [u8]);

#[derive(Clone, Copy)]
pub struct Loops {
    pub dtype: DType,
    pub apply: Loop,
    /// Folds equal runs of one slice to an element each, for functions whose order of application is free.
    pub fold: Option<Loop>,
    /// The running totals of the first slice. The second holds the total so far, or nothing.
    pub scan: Option<Loop>,
}

/// Compiles functions once for each instruction set, and chooses as they are called. Arm always has its vectors.
macro_rules! vectorised {
    ($($function:item)*) => {$(
        #[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
        $function
    )*};
}
pub(super) use vectorised;

/// How many running totals a fold keeps, so that no step has to wait for the one before.
const TOTALS: usize = 32;

vectorised! {
    pub fn unary<T: Element, U: Element, F: Fn(T) -> U>(inputs: &[&[u8]], out: &mut [u8], function: F) {
        for (out, &a) in cast_slice_mut(out).iter_mut().zip(cast_slice(inputs[0])) {
            *out = function(a);
        }
    }

    pub fn binary<T: Element, U: Element, F: Fn(T, T) -> U>(inputs: &[&[u8]], out: &mut [u8], function: F) {
        let (out, a, b) = (cast_slice_mut(out), cast_slice(inputs[0]), cast_slice(inputs[1]));
        let (a, b) = (&a[..out.len()], &b[..out.len()]);
        for at in 0..out.len() {
            out[at] = function(a[at], b[at]);
        }
    }

    /// A fold in an order that suits vectors.
    pub fn any_order<T: Element, F: Fn(T, T) -> T + Copy>(values: &[T], function: F) -> T {
        let (blocks, rest) = values.as_chunks::<TOTALS>();
        let Some((&(mut totals), blocks)) = blocks.split_first() else { return in_order(values, function) };
        for block in blocks {
            for at in 0..TOTALS {
                totals[at] = function(totals[at], block[at]);
            }
        }
        for half in [16, 8, 4, 2, 1] {
            for at in 0..half {
                totals[at] = function(totals[at], totals[at + half]);
            }
        }
        rest.iter().fold(totals[0], |total, &value| function(total, value))
    }
}

/// As `unary`, for a function that no vectors would make quicker. It is compiled only once.
pub fn each<T: Element, U: Element>(inputs: &[&[u8]], out: &mut [u8], function: impl Fn(T) -> U) {
    for (out, &a) in cast_slice_mut(out).iter_mut().zip(cast_slice(inputs[0])) {
        *out = function(a);
    }
}

/// As `each`, for `binary`.
pub fn each_pair<T: Element, U: Element>(inputs: &[&[u8]], out: &mut [u8], function: impl Fn(T, T) -> U) {
    for ((out, &a), &b) in cast_slice_mut(out).iter_mut().zip(cast_slice(inputs[0])).zip(cast_slice(inputs[1])) {
        *out = function(a, b);
    }
}

#[inline(always)]
fn in_order<T: Element>(values: &[T], function: impl Fn(T, T) -> T) -> T {
    values[1..].iter().fold(values[0], |total, &value| function(total, value))
}

/// In the order of NumPy's pairwise sum, so that printed sums agree to the last digit.
pub fn pairwise<T: Element>(values: &[T], function: impl Fn(T, T) -> T + Copy) -> T {
    if values.len() > 128 {
        let (left, right) = values.split_at(values.len() / 16 * 8);
        return function(pairwise(left, function), pairwise(right, function));
    }
    let (blocks, rest) = values.as_chunks::<8>();
    let Some((first, blocks)) = blocks.split_first() else { return in_order(values, function) };
    let r = blocks.iter().fold(*first, |totals, block| std::array::from_fn(|at| function(totals[at], block[at])));
    // Were the compiler to see these last steps, it would shuffle every block to suit them.
    let r = std::hint::black_box(r);
    let half = |at: usize| function(function(r[at], r[at + 1]), function(r[at + 2], r[at + 3]));
    rest.iter().fold(function(half(0), half(4)), |total, &value| function(total, value))
}

#[inline(always)]
pub fn fold_runs<T: Element>(inputs: &[&[u8]], out: &mut [u8], fold: impl Fn(&[T]) -> T) {
    let runs = cast_slice::<u8, T>(inputs[0]).chunks_exact(inputs[0].len() / out.len());
    cast_slice_mut(out).iter_mut().zip(runs).for_each(|(out, run)| *out = fold(run));
}

#[inline(always)]
pub fn running<T: Element>(inputs: &[&[u8]], out: &mut [u8], function: impl Fn(T, T) -> T) {
    let (values, out) = (cast_slice::<u8, T>(inputs[0]), cast_slice_mut::<u8, T>(out));
    let mut total = cast_slice(inputs[1]).first().map_or(values[0], |&total| function(total, values[0]));
    out[0] = total;
    for (out, &value) in out[1..].iter_mut().zip(&values[1..]) {
        total = function(total, value);
        *out = total;
    }
}

/// The loops of one function for a class of dtypes. The body sees the element type as `T`.
macro_rules! loops {
    (float $($rest:tt)+) => { &[loops!(@ f32, $($rest)+), loops!(@ f64, $($rest)+)] };
    (single $($rest:tt)+) => { &[loops!(@ f32, $($rest)+)] };
    (wide $($rest:tt)+) => { &[loops!(@ f64, $($rest)+)] };
    (int $($rest:tt)+) => { &[loops!(@ i64, $($rest)+), loops!(@ u64, $($rest)+)] };
    (number $($rest:tt)+) => { &[loops!(@ f32, $($rest)+), loops!(@ f64, $($rest)+), loops!(@ i64, $($rest)+), loops!(@ u64, $($rest)+)] };
    // The commonest functions of `i32`, for which widening would take longer than the work.
    (narrow $($rest:tt)+) => { &[loops!(@ i32, $($rest)+)] };
    (signed $($rest:tt)+) => { &[loops!(@ i64, $($rest)+)] };
    (unsigned $($rest:tt)+) => { &[loops!(@ u64, $($rest)+)] };
    (flag $($rest:tt)+) => { &[loops!(@ Flag, $($rest)+)] };
    (complex $order:ident |$a:ident, $b:ident| $body:expr) => {
        &[loops!(@ Pair, $order |a, b| { let ($a, $b) = (loaded(a), loaded(b)); $body.stored() })]
    };
    (complex |$($input:ident),+| $body:expr) => {
        &[loops!(@singly Pair, |$($input),+| { $(let $input = loaded($input);)+ $body.stored() })]
    };
    // Complex numbers that are only compared or moved.
    (pair $order:ident |$a:ident, $b:ident| $body:expr) => { &[loops!(@ Pair, $order |$a, $b| $body)] };
    (pair $($rest:tt)+) => { &[loops!(@singly Pair, $($rest)+)] };
    // Floats that go to the C library one at a time.
    (call $($rest:tt)+) => { &[loops!(@singly f32, $($rest)+), loops!(@singly f64, $($rest)+)] };
    // For functions that exist only on `f64`.
    (double $function:expr) => { loops!(call |a| $function(f64::from(a)) as T) };
    (@singly $type:ty, |$a:ident $(, $b:ident)?| $body:expr) => {{
        type T = $type;
        let apply: Loop = |inputs, out| loops!(@each $($b)?)(inputs, out, |$a: T $(, $b: T)?| $body);
        Loops { dtype: T::DTYPE, apply, fold: None, scan: None }
    }};
    (@each) => { each };
    (@each $b:ident) => { each_pair };
    (@ $type:ty, $order:ident |$a:ident, $b:ident| $body:expr) => {{
        type T = $type;
        let fold: Loop = |inputs, out| fold_runs(inputs, out, |run| $order(run, |$a: T, $b: T| $body));
        let scan: Loop = |inputs, out| running(inputs, out, |$a: T, $b: T| $body);
        Loops { fold: Some(fold), scan: Some(scan), ..loops!(@ $type, |$a, $b| $body) }
    }};
    (@ $type:ty, |$a:ident, $b:ident| $body:expr) => {{
        type T = $type;
        let apply: Loop = |inputs, out| binary(inputs, out, |$a: T, $b: T| $body);
        Loops { dtype: T::DTYPE, apply, fold: None, scan: None }
    }};
    (@ $type:ty, |$a:ident| $body:expr) => {{
        type T = $type;
        let apply: Loop = |inputs, out| unary(inputs, out, #[inline(always)] |$a: T| $body);
        Loops { dtype: T::DTYPE, apply, fold: None, scan: None }
    }};
}
pub(super) use loops;
