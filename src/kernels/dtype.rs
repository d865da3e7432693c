use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum DType {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    BF16,
    F32,
    F64,
    C64,
    C128,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Bool,
    Unsigned,
    Signed,
    Float,
    Complex,
}

use DType::*;

/// Each dtype with its kind, its size, and its names: ours, NumPy's, NumPy's short code, and any others.
const TABLE: [(DType, Kind, usize, &[&str]); 15] = [
    (Bool, Kind::Bool, 1, &["bool", "bool", "b1", "bool_", "?"]),
    (I8, Kind::Signed, 1, &["i8", "int8", "i1", "byte"]),
    (I16, Kind::Signed, 2, &["i16", "int16", "i2", "short"]),
    (I32, Kind::Signed, 4, &["i32", "int32", "i4", "intc", "i"]),
    (I64, Kind::Signed, 8, &["i64", "int64", "i8", "int", "int_", "intp", "long", "longlong"]),
    (U8, Kind::Unsigned, 1, &["u8", "uint8", "u1", "ubyte"]),
    (U16, Kind::Unsigned, 2, &["u16", "uint16", "u2", "ushort"]),
    (U32, Kind::Unsigned, 4, &["u32", "uint32", "u4", "uintc"]),
    (U64, Kind::Unsigned, 8, &["u64", "uint64", "u8", "uint", "uintp"]),
    (F16, Kind::Float, 2, &["f16", "float16", "f2", "half"]),
    (BF16, Kind::Float, 2, &["bf16", "bfloat16", "bf16"]),
    (F32, Kind::Float, 4, &["f32", "float32", "f4", "single", "f"]),
    (F64, Kind::Float, 8, &["f64", "float64", "f8", "float", "double", "d"]),
    (C64, Kind::Complex, 8, &["c64", "complex64", "c8", "csingle"]),
    (C128, Kind::Complex, 16, &["c128", "complex128", "c16", "complex", "cdouble"]),
];

impl DType {
    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().map(|row| row.0)
    }

    /// The dtype that a string names. NumPy's meaning wins, so `"i8"` has eight bytes.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim_start_matches(['<', '=', '|']);
        Self::all()
            .find(|dtype| dtype.names()[1..].contains(&text))
            .or_else(|| Self::all().find(|dtype| dtype.name() == text))
    }

    pub fn names(self) -> &'static [&'static str] {
        TABLE[self as usize].3
    }

    pub fn name(self) -> &'static str {
        self.names()[0]
    }

    pub fn numpy_name(self) -> &'static str {
        self.names()[1]
    }

    pub fn kind(self) -> Kind {
        TABLE[self as usize].1
    }

    pub fn size(self) -> usize {
        TABLE[self as usize].2
    }

    pub fn is_float(self) -> bool {
        self.kind() == Kind::Float
    }

    pub fn is_complex(self) -> bool {
        self.kind() == Kind::Complex
    }

    /// Whether it is a float or complex.
    pub fn is_inexact(self) -> bool {
        self.kind() >= Kind::Float
    }

    /// The dtype of a complex number's parts, or else itself.
    pub fn real(self) -> Self {
        match self {
            C64 => F32,
            C128 => F64,
            _ => self,
        }
    }

    /// The smallest complex dtype that holds every value of this one.
    pub fn as_complex(self) -> Self {
        if self.real().as_float() == F64 { C128 } else { C64 }
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind(), Kind::Signed | Kind::Unsigned)
    }

    /// The least and greatest value of a dtype that is not a float.
    pub fn integer_range(self) -> (i128, i128) {
        let bits = 8 * self.size();
        match self.kind() {
            Kind::Bool => (0, 1),
            Kind::Unsigned => (0, (1 << bits) - 1),
            _ => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
        }
    }

    /// The smallest float that holds every value of this dtype.
    pub fn as_float(self) -> Self {
        match self.size() {
            _ if self.is_inexact() => self,
            1 => F16,
            2 => F32,
            _ => F64,
        }
    }

    /// Itself if it is a float or complex, else `f64`.
    pub fn or_f64(self) -> Self {
        if self.is_inexact() { self } else { F64 }
    }

    /// The dtype that sums and products of this one have.
    pub fn accumulator(self) -> Self {
        match self.kind() {
            Kind::Bool | Kind::Signed => I64,
            Kind::Unsigned => U64,
            Kind::Float | Kind::Complex => self,
        }
    }

    /// The one of `i64 u64 f32 f64 c128` in which arithmetic on this dtype is done.
    pub fn widened(self) -> Self {
        match self {
            U64 | F64 => self,
            F16 | BF16 | F32 => F32,
            C64 | C128 => C128,
            Bool | I8 | I16 | I32 | I64 | U8 | U16 | U32 => I64,
        }
    }

    pub fn promote(self, other: Self) -> Self {
        let (low, high) =
            if (self.kind(), self.size()) <= (other.kind(), other.size()) { (self, other) } else { (other, self) };
        match (low.kind(), high.kind()) {
            (_, Kind::Complex) => low.real().promote(high.real()).as_complex(),
            (Kind::Float, _) if low != high && high.size() == 2 => F32,
            (Kind::Unsigned, Kind::Signed) if low.size() >= high.size() => {
                [I16, I32, I64, F64][low.size().ilog2() as usize]
            }
            (Kind::Unsigned | Kind::Signed, Kind::Float) if low.as_float().size() > high.size() => low.as_float(),
            _ => high,
        }
    }

    /// NumPy's `same_kind` rule, which decides what an operation may write into an existing tensor.
    pub fn fits_into(self, target: Self) -> bool {
        self.kind() <= target.kind()
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}
