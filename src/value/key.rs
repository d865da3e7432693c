//! Hashing and comparing the keys that need none of the program's code.

use super::{Number, Value};
use crate::syntax::{Symbol, hash_of_text};
use rustc_hash::FxBuildHasher;
use std::{hash::BuildHasher, rc::Rc};

/// Python reduces numbers by this prime, so that equal integers and floats hash alike.
const MODULUS: u128 = (1 << 61) - 1;
/// Deeper tuples go the interpreter's way, which limits its depth.
const MAX_DEPTH: usize = 16;

pub struct Key {
    pub hash: u64,
    pub value: Value,
    /// Whether it can be compared without the program's `__eq__`.
    pub is_plain: bool,
}

impl Key {
    #[inline]
    pub fn plain(value: &Value) -> Option<Self> {
        Some(Self { hash: value.plain_hash()?, value: value.clone(), is_plain: true })
    }
}

impl From<Symbol> for Key {
    #[inline]
    fn from(name: Symbol) -> Self {
        Self { hash: name.text_hash(), value: name.into(), is_plain: true }
    }
}

fn signed_hash(is_negative: bool, residue: u128) -> u64 {
    match if is_negative { -(residue as i64) } else { residue as i64 } {
        -1 => -2_i64 as u64,
        hash => hash as u64,
    }
}

#[inline]
fn hash_of_int(number: i128) -> u64 {
    if (0..MODULUS as i128).contains(&number) {
        number as u64
    } else {
        signed_hash(number < 0, number.unsigned_abs() % MODULUS)
    }
}

fn hash_of_float(number: f64) -> u64 {
    if !number.is_finite() {
        return signed_hash(number < 0.0, if number.is_nan() { 0 } else { 314_159 });
    }
    let (fraction, exponent) = libm::frexp(number.abs());
    let mantissa = libm::ldexp(fraction, 53) as u128;
    // Two to the 61st is 1, so a power of two is a shift by less than that.
    signed_hash(number < 0.0, (mantissa << (exponent - 53).rem_euclid(61)) % MODULUS)
}

/// The hash of a tuple from those of its items: a round of xxHash for each, as in Python.
pub fn hash_of_items(hashes: &[u64]) -> u64 {
    const PRIMES: [u64; 3] = [11_400_714_785_074_694_791, 14_029_467_366_897_019_727, 2_870_177_450_012_600_261];
    let round = |state: u64, hash: &u64| {
        state.wrapping_add(hash.wrapping_mul(PRIMES[1])).rotate_left(31).wrapping_mul(PRIMES[0])
    };
    hashes.iter().fold(PRIMES[2], round).wrapping_add(hashes.len() as u64 ^ PRIMES[2] ^ 3_527_539)
}

impl Value {
    /// `None` for what is unhashable, not known, or may have a `__hash__` or `__eq__` of its own.
    #[inline(always)]
    pub fn plain_hash(&self) -> Option<u64> {
        match self {
            Self::Int(_, number) => Some(hash_of_int(*number)),
            Self::Str(text) => Some(hash_of_text(text)),
            _ => self.hash_at(0),
        }
    }

    fn hash_at(&self, depth: usize) -> Option<u64> {
        Some(match self {
            Self::Int(_, number) => hash_of_int(*number),
            Self::Str(text) => hash_of_text(text),
            Self::Complex(z) => hash_of_float(z.re).wrapping_add(hash_of_float(z.im).wrapping_mul(1_000_003)),
            Self::Bytes(bytes) => FxBuildHasher.hash_one(bytes),
            Self::None | Self::Ellipsis | Self::NotImplemented => FxBuildHasher.hash_one(self.native()),
            Self::Tuple(tuple) if depth < MAX_DEPTH => {
                let mut hashes = smallvec::SmallVec::<[_; 8]>::new();
                for item in &tuple.items {
                    hashes.push(item.hash_at(depth + 1)?);
                }
                hash_of_items(&hashes)
            }
            Self::Tensor(scalar) if scalar.is_scalar() => Self::item_of(scalar).hash_at(depth)?,
            Self::Tensor(tensor) if tensor.dialect.tensors_are_objects() => tensor.object_id(),
            _ if let Some(dtype) = self.numpy_dtype() => FxBuildHasher.hash_one(dtype),
            Self::Type(class) if class.meta.is_none() => self.identity()? as u64,
            Self::Function(_) | Self::Iter(_) => self.identity()? as u64,
            Self::Instance(_) => return None,
            _ => match self.number()? {
                Number::Int(number) => hash_of_int(number),
                Number::Float(number) => hash_of_float(number),
                Number::Dim(_) | Number::UnknownFloat => return None,
            },
        })
    }

    /// A dtype and the class of its scalars are equal, so they are one key.
    fn numpy_dtype(&self) -> Option<crate::kernels::DType> {
        match self {
            Self::DType(dtype, _) => Some(*dtype),
            Self::Type(class) => class.scalar_dtype(),
            _ => None,
        }
    }

    /// `==` for plain keys, and `is` for others.
    #[inline(always)]
    pub fn is_same_key(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Str(a), Self::Str(b)) => Rc::ptr_eq(a, b) || a == b,
            (Self::Int(_, a), Self::Int(_, b)) => a == b,
            _ => self.is_same(other) || self.is_equal_key(other),
        }
    }

    fn is_equal_key(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Instance(_), _) | (_, Self::Instance(_)) => false,
            (Self::None, Self::None) | (Self::Ellipsis, Self::Ellipsis) => true,
            (Self::NotImplemented, Self::NotImplemented) => true,
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::Tuple(a), Self::Tuple(b)) if self.plain_hash().is_some() => {
                a.items.len() == b.items.len() && a.items.iter().zip(&b.items).all(|(a, b)| a.is_same_key(b))
            }
            (Self::Tensor(scalar), key) | (key, Self::Tensor(scalar)) => {
                scalar.is_scalar() && Self::item_of(scalar).is_same_key(key)
            }
            (Self::Complex(number), key) | (key, Self::Complex(number)) => {
                key.to_complex().is_ok_and(|key| key == *number)
            }
            _ if let Some(dtype) = self.numpy_dtype() => other.numpy_dtype() == Some(dtype),
            _ => match (self.number(), other.number()) {
                (Some(Number::Int(a)), Some(Number::Int(b))) => a == b,
                (Some(Number::Float(a)), Some(Number::Float(b))) => a == b || a.to_bits() == b.to_bits(),
                (Some(Number::Int(a)), Some(Number::Float(b))) | (Some(Number::Float(b)), Some(Number::Int(a))) => {
                    a as f64 == b && a == b as i128
                }
                _ => false,
            },
        }
    }
}
