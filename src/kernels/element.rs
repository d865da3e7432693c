use super::{DType, complex::Pair, loops::each, loops::unary, reader::CHUNK};
use bytemuck::{Pod, Zeroable};
use half::{bf16, f16};

/// A bool that any byte is valid for.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Pod, Zeroable)]
#[repr(transparent)]
pub struct Flag(pub u8);

impl From<bool> for Flag {
    fn from(value: bool) -> Self {
        Self(value.into())
    }
}

/// One element of any dtype.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Scalar {
    Bool(bool),
    Int(i64),
    Unsigned(u64),
    Float(f64),
    Complex(Pair),
}

pub trait Element: Pod + Default + PartialOrd + Send + Sync {
    const DTYPE: DType;
    fn to_scalar(self) -> Scalar;
    fn from_scalar(scalar: Scalar) -> Self;
}

macro_rules! elements {
    ($($type:ty, $dtype:ident, |$own:ident| $out:expr, |$any:ident| $back:expr;)*) => {$(
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;

            #[inline(always)]
            fn to_scalar(self) -> Scalar {
                let $own = self;
                $out
            }

            #[inline(always)]
            fn from_scalar($any: Scalar) -> Self {
                $back
            }
        }
    )*};
}

elements! {
    Flag, Bool, |x| Scalar::Bool(x.0 != 0), |x| (x.pair() != [0.0; 2]).into();
    i8, I8, |x| Scalar::Int(x.into()), |x| x.bits() as i8;
    i16, I16, |x| Scalar::Int(x.into()), |x| x.bits() as i16;
    i32, I32, |x| Scalar::Int(x.into()), |x| if let Scalar::Float(value) | Scalar::Complex([value, _]) = x { truncated(value) } else { x.bits() as i32 };
    i64, I64, |x| Scalar::Int(x), |x| x.bits();
    u8, U8, |x| Scalar::Int(x.into()), |x| x.bits() as u8;
    u16, U16, |x| Scalar::Int(x.into()), |x| x.bits() as u16;
    u32, U32, |x| Scalar::Int(x.into()), |x| x.bits() as u32;
    u64, U64, |x| Scalar::Unsigned(x), |x| if let Scalar::Float(large @ 1e18..) = x { large as u64 } else { x.bits() as u64 };
    f16, F16, |x| Scalar::Float(x.to_f64()), |x| f16::from_f64(x.float());
    bf16, BF16, |x| Scalar::Float(x.to_f64()), |x| bf16::from_f64(x.float());
    f32, F32, |x| Scalar::Float(x.into()), |x| x.float() as f32;
    f64, F64, |x| Scalar::Float(x), |x| x.float();
    [f32; 2], C64, |x| Scalar::Complex(x.map(f64::from)), |x| x.pair().map(|part| part as f32);
    Pair, C128, |x| Scalar::Complex(x), |x| x.pair();
}

/// Rounds towards zero. What does not fit gives the least `i32`, as on x86. A plain cast would not be vectorised.
#[inline(always)]
pub(super) fn truncated(value: f64) -> i32 {
    /// Adding this to a whole number leaves that in the low bits.
    const SHIFT: f64 = (3_u64 << 51) as f64;
    let least = f64::from(i32::MIN);
    (if value.abs() < -least { value.trunc() } else { least } + SHIFT).to_bits() as i32
}

impl Scalar {
    pub fn dtype(self) -> DType {
        match self {
            Self::Bool(_) => DType::Bool,
            Self::Int(_) => DType::I64,
            Self::Unsigned(_) => DType::U64,
            Self::Float(_) => DType::F64,
            Self::Complex(_) => DType::C128,
        }
    }

    #[inline(always)]
    pub fn float(self) -> f64 {
        match self {
            Self::Bool(value) => value.into(),
            Self::Int(value) => value as f64,
            Self::Unsigned(value) => value as f64,
            Self::Float(value) | Self::Complex([value, _]) => value,
        }
    }

    #[inline(always)]
    pub fn pair(self) -> Pair {
        if let Self::Complex(pair) = self { pair } else { [self.float(), 0.0] }
    }

    /// As an integer, wrapping. A float that does not fit gives what NumPy gives on x86.
    #[inline(always)]
    pub fn bits(self) -> i64 {
        match self {
            Self::Bool(value) => value.into(),
            Self::Int(value) => value,
            Self::Unsigned(value) => value as i64,
            Self::Float(value) | Self::Complex([value, _]) if value.abs() < i64::MAX as f64 => value as i64,
            Self::Float(_) | Self::Complex(_) => i64::MIN,
        }
    }
}

/// Evaluates `$body` with `$T` as the element type of a dtype, or with `wide`, of its widened form.
macro_rules! with_element {
    (wide $dtype:expr, $T:ident => $body:expr) => {
        $crate::kernels::with_element!(@arms $dtype.widened(), $T, $body, i64; U64 u64, F32 f32, F64 f64, C128 [f64; 2])
    };
    (@arms $dtype:expr, $T:ident, $body:expr, $other:ty; $($name:ident $type:ty),*) => {
        match $dtype {
            $($crate::kernels::DType::$name => { type $T = $type; $body })*
            _ => { type $T = $other; $body }
        }
    };
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::kernels::with_element!(@arms $dtype, $T, $body, $crate::kernels::Flag; I8 i8, I16 i16, I32 i32,
            I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, F16 half::f16, BF16 half::bf16, F32 f32, F64 f64, C64 [f32; 2], C128 [f64; 2])
    };
}
pub(crate) use with_element;

/// Evaluates `$body` with `$T` as some element of `$size` bytes.
macro_rules! with_size {
    ($size:expr, $T:ident => $body:expr) => {
        $crate::kernels::element::with_size!(@arms $size, $T, $body; 1 => u8, 2 => u16, 4 => u32, 8 => u64, _ => [f64; 2])
    };
    (@arms $size:expr, $T:ident, $body:expr; $($bytes:pat => $type:ty),*) => {
        match $size {
            $($bytes => { type $T = $type; $body })*
        }
    };
}
pub(super) use with_size;

pub fn convert(from: DType, source: &[u8], to: DType, target: &mut [u8]) {
    fn singly<A: Element, B: Element>(source: &[u8], target: &mut [u8]) {
        each(&[source], target, |element: A| B::from_scalar(element.to_scalar()));
    }
    fn in_vectors<A: Element, B: Element>(source: &[u8], target: &mut [u8]) {
        unary(
            &[source],
            target,
            #[inline(always)]
            |element: A| B::from_scalar(element.to_scalar()),
        );
    }
    // Compiling all pairs for each instruction set would take too long.
    let chosen = match (from, to) {
        _ if from == to => return target.copy_from_slice(source),
        (DType::F32, DType::F64) => in_vectors::<f32, f64>,
        (DType::F64, DType::F32) => in_vectors::<f64, f32>,
        (DType::F32, DType::I32) => in_vectors::<f32, i32>,
        (DType::F64, DType::I32) => in_vectors::<f64, i32>,
        (DType::I32, DType::I64) => in_vectors::<i32, i64>,
        (DType::I64, DType::I32) => in_vectors::<i64, i32>,
        (DType::Bool, DType::I64) => in_vectors::<Flag, i64>,
        _ => with_element!(from, A => with_element!(to, B => singly::<A, B> as fn(&[u8], &mut [u8]))),
    };
    chosen(source, target);
}

/// Fills `out` with a function of the position, in order.
pub fn tabulate<T: Element>(out: &mut [u8], dtype: DType, mut element: impl FnMut(usize) -> T) {
    if dtype == T::DTYPE {
        return bytemuck::cast_slice_mut(out).iter_mut().enumerate().for_each(|(at, out)| *out = element(at));
    }
    let mut chunk = Vec::new();
    for (out, first) in out.chunks_mut(CHUNK * dtype.size()).zip((0..).step_by(CHUNK)) {
        chunk.clear();
        chunk.extend((first..first + out.len() / dtype.size()).map(&mut element));
        convert(T::DTYPE, bytemuck::cast_slice(&chunk), dtype, out);
    }
}
