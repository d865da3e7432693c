//! The values that programs handle. This is data only: nothing here runs the program's code.

mod arg;
mod array_text;
mod claim;
mod class;
mod containers;
mod convert;
mod dict;
mod format;
mod function;
mod key;
mod merge;
mod number_text;
mod torch_text;
mod vague;

pub use arg::Arg;
pub use array_text::{PrintOptions, array_text};
pub use claim::{Claim, Truth};
pub use class::{Access, Binding, Instance, Member, Object, Type};
pub use containers::{Cursor, List, Part, Range, Tuple, TupleKind, deep, release};
pub use convert::Number;
pub use dict::{Dict, Namespace};
pub use format::{Spec, digits, format_float};
pub use function::{Function, Globals, Home};
pub use key::{Key, hash_of_items};
pub use number_text::{complex_text, element_text, float_text};
pub use torch_text::backward_name;
pub use vague::{Case, Vague};

use crate::dialect::Dialect;
use crate::error::Error;
use crate::journal::Shared;
use crate::kernels::{DType, Scalar};
use crate::native::Native;
use crate::shape::{Axis, Dim};
use crate::syntax::{Name, Span, Symbol};
use crate::tensor::Tensor;
use num_complex::Complex64;
use std::{any::Any, mem::ManuallyDrop, rc::Rc};

/// With a whole word for its tag, it is copied in whole words.
#[derive(Clone, Default)]
#[repr(u64)]
pub enum Value {
    /// What a variable holds before it is assigned, and a parameter that was not given.
    #[default]
    Unbound,
    None,
    Ellipsis,
    /// What a special method gives to leave an operation to the other operand.
    NotImplemented,
    Bool(bool),
    /// With the name of the first variable that held it, which it lends to the axes that it sizes.
    Int(Option<&'static Name>, i128),
    Float(f64),
    Complex(Complex64),
    Str(Rc<str>),
    Bytes(Rc<[u8]>),
    /// An integer that stands for an axis: one read from a shape, a dim, or one that depends on data.
    Size(Axis),
    Tensor(Tensor),
    /// Its dialect changes only how it prints.
    DType(DType, Dialect),
    Tuple(Rc<Tuple>),
    List(Rc<Shared<List>>),
    Dict(Rc<Shared<Dict>>),
    /// Its items are the keys.
    Set(Rc<Shared<Dict>>),
    FrozenSet(Rc<Shared<Dict>>),
    Range(Rc<Range>),
    Slice(Rc<Tuple>),
    Iter(Rc<Shared<Cursor>>),
    Type(Rc<Type>),
    Instance(Object),
    Function(Rc<Function>),
    /// An object of a built-in class whose parts belong to a later layer.
    Opaque(Rc<dyn Opaque>),
    Unknown(Unknown),
    /// A variable that a closure shares. Only frames hold these.
    Cell(Rc<Shared<Value>>),
}

/// What this layer knows of the objects of later ones.
pub trait Opaque: Any {
    fn native(&self) -> Native;

    /// What `is` compares, if that is not its own address.
    fn address(&self) -> Option<usize> {
        None
    }

    /// Whether nothing is known of it.
    fn is_unknown(&self) -> bool {
        false
    }

    /// Why nothing may be made of it, if it stands for what tsr lacks.
    fn refusal(&self) -> Option<Error> {
        None
    }

    /// One object that stands for both, with their parts merged.
    fn merged(&self, _other: &Value, _merge: &dyn Fn(&Value, &Value) -> Value) -> Option<Value> {
        None
    }
}

#[derive(Clone)]
pub enum Unknown {
    /// With the expression that gave it, or the unknown from which it comes.
    Any(Option<Span>),
    /// A required argument of a model that nothing builds, with the size that it is if it is one.
    Argument(Dim),
    Vague(Rc<Vague>),
    /// The result of a statement whose error has been reported.
    Failed,
    Float,
    Bool,
    Str,
    /// A quotient of sizes, which rounding turns into a size again.
    Ratio(Rc<(Dim, Dim)>),
    /// A bool that depends on free dims.
    Claim(Rc<Claim>),
}

impl Value {
    pub const UNKNOWN: Self = Self::Unknown(Unknown::Any(None));
    pub const FAILED: Self = Self::Unknown(Unknown::Failed);

    pub fn tuple<T: Into<Self>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::Tuple(Tuple::new(TupleKind::Plain, items.into_iter().map(Into::into).collect()))
    }

    pub fn list<T: Into<Self>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(Shared::new(List { items: items.into_iter().map(Into::into).collect(), length: None }))
    }

    /// A list of `length` items, of which `item` is all that is known.
    pub fn repeated(length: Dim, item: Self) -> Self {
        Self::List(Shared::new(List { items: vec![item], length: Some(length) }))
    }

    pub fn record<'a>(entries: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::dict(entries.into_iter().map(|(key, value)| (key.into(), value)))
    }

    /// For keys whose hash needs none of the program's code. Any other leaves the dict open.
    pub fn dict(entries: impl IntoIterator<Item = (Self, Self)>) -> Self {
        let mut dict = Dict::default();
        for (key, value) in entries {
            dict.put(Key::plain(&key), value);
        }
        dict.into()
    }

    pub fn opaque(object: impl Opaque) -> Self {
        Self::Opaque(Rc::new(object))
    }

    #[inline]
    pub fn downcast<T: Opaque>(&self) -> Option<&T> {
        if let Self::Opaque(object) = self { (&**object as &dyn Any).downcast_ref() } else { None }
    }

    pub fn shared<T: Opaque>(&self) -> Option<Rc<T>> {
        if let Self::Opaque(object) = self { (object.clone() as Rc<dyn Any>).downcast().ok() } else { None }
    }

    /// The built-in value in an instance of a class that derives from `list`, `str` or the like.
    #[inline]
    pub fn payload(&self) -> Option<Self> {
        let Self::Instance(object) = self else { return None };
        Some(object.read().payload.clone()).filter(Self::is_bound)
    }

    /// Its payload, or else itself.
    #[inline]
    pub fn plain(&self) -> Self {
        self.payload().unwrap_or_else(|| self.clone())
    }

    /// A tensor as it is after any changes of its shape in place. Whatever reads a tensor's type asks this first.
    #[inline]
    pub fn current(mut self) -> Self {
        self.make_current();
        self
    }

    #[inline(always)]
    pub fn make_current(&mut self) {
        if let Self::Tensor(tensor) = self
            && tensor.is_replaced()
        {
            *self = tensor.current().map_or(Self::UNKNOWN, Self::Tensor);
        }
    }

    /// An integer that has no name yet takes that of the variable which it is put in.
    #[inline(always)]
    pub fn take_name(&mut self, lent: Option<&'static Name>) {
        match self {
            Self::Int(name @ None, _) => *name = lent,
            Self::Size(axis) if lent.is_some() && axis.name.is_none() => axis.name = lent,
            _ => {}
        }
    }

    /// Fails if it stands for something that tsr lacks, and a run cannot do without.
    pub fn require_supported(&self) -> Result<(), Error> {
        if let Self::Opaque(object) = self { object.refusal().map_or(Ok(()), Err) } else { Ok(()) }
    }

    /// As assignment, without a call to drop a number.
    #[inline(always)]
    pub fn replace(&mut self, value: Self) {
        // With nothing to drop if `clear` panics, the value can stay in registers.
        let value = ManuallyDrop::new(value);
        self.clear();
        std::mem::forget(std::mem::replace(self, ManuallyDrop::into_inner(value)));
    }

    /// Leaves nothing in it that needs dropping.
    #[inline(always)]
    fn clear(&mut self) {
        if !matches!(self, Self::Unbound | Self::None | Self::Bool(_) | Self::Int(..) | Self::Float(_)) {
            self.unbind();
        }
    }

    #[inline(never)]
    fn unbind(&mut self) {
        *self = Self::Unbound;
    }

    /// As `replace` with a clone. The commonest kinds are written in place, which is much quicker than moving them.
    #[inline(always)]
    pub fn copy_from(&mut self, other: &Self) {
        self.clear();
        let mut write = |value| std::mem::forget(std::mem::replace(self, value));
        match other {
            Self::Int(name, number) => write(Self::Int(*name, *number)),
            Self::Instance(object) => write(Self::Instance(object.clone())),
            Self::Str(text) => write(Self::Str(text.clone())),
            _ => self.copy_rarer(other),
        }
    }

    #[inline(never)]
    fn copy_rarer(&mut self, other: &Self) {
        let mut write = |value| std::mem::forget(std::mem::replace(self, value));
        match other {
            Self::Float(number) => write(Self::Float(*number)),
            Self::List(list) => write(Self::List(list.clone())),
            Self::Dict(dict) => write(Self::Dict(dict.clone())),
            Self::Type(class) => write(Self::Type(class.clone())),
            Self::Function(function) => write(Self::Function(function.clone())),
            Self::Opaque(object) => write(Self::Opaque(object.clone())),
            _ => write(other.clone()),
        }
    }

    /// As `copy_from`, and leaves `other` unbound.
    #[inline(always)]
    pub fn take_from(&mut self, other: &mut Self) {
        match other {
            Self::None => self.replace(Self::None),
            Self::Int(name, number) => self.replace(Self::Int(*name, *number)),
            Self::Instance(object) => self.replace(Self::Instance(object.clone())),
            _ => self.replace(std::mem::take(other)),
        }
        other.replace(Self::Unbound);
    }

    #[inline(always)]
    pub fn is_bound(&self) -> bool {
        !matches!(self, Self::Unbound)
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    /// Whether not even its type is known.
    pub fn is_opaque(&self) -> bool {
        match self {
            Self::Unknown(unknown) => {
                matches!(unknown, Unknown::Any(_) | Unknown::Argument(_) | Unknown::Vague(_) | Unknown::Failed)
            }
            Self::Opaque(object) => object.is_unknown(),
            Self::Instance(object) => object.try_read().is_some_and(|instance| instance.payload.is_opaque()),
            _ => false,
        }
    }

    pub fn is_failed(&self) -> bool {
        matches!(self, Self::Unknown(Unknown::Failed))
    }

    /// The address that `is` compares, for values that have one.
    pub fn identity(&self) -> Option<usize> {
        Some(match self {
            Self::Tensor(tensor) => tensor.object_id() as usize,
            Self::Tuple(tuple) | Self::Slice(tuple) => Rc::as_ptr(tuple).addr(),
            Self::List(list) => Rc::as_ptr(list).addr(),
            Self::Dict(dict) | Self::Set(dict) | Self::FrozenSet(dict) => Rc::as_ptr(dict).addr(),
            Self::Range(range) => Rc::as_ptr(range).addr(),
            Self::Iter(cursor) => Rc::as_ptr(cursor).addr(),
            Self::Type(class) => Rc::as_ptr(class).addr(),
            Self::Instance(object) => Rc::as_ptr(object).addr(),
            Self::Function(function) => Rc::as_ptr(function).addr(),
            Self::Opaque(object) => object.address().unwrap_or(Rc::as_ptr(object).addr()),
            Self::Cell(cell) => Rc::as_ptr(cell).addr(),
            _ => return None,
        })
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.identity().is_some() && self.identity() == other.identity()
    }

    /// The items of a tuple, or of a list whose length is known.
    pub fn listed(&self) -> Option<Vec<Self>> {
        matches!(self, Self::Tuple(_) | Self::List(_)).then(|| self.to_several().ok()).flatten()
    }

    /// As `listed`, if there is a tensor among the first few.
    #[inline]
    pub fn listed_tensors(&self) -> Option<Vec<Self>> {
        let has_tensor = |items: &[Self]| items.iter().take(8).any(|item| matches!(item, Self::Tensor(_)));
        match self {
            Self::Tuple(tuple) if has_tensor(&tuple.items) => self.listed(),
            Self::List(list) if has_tensor(&list.read().items) => self.listed(),
            _ => None,
        }
    }

    /// Whether it is a tensor, or sizes that were read from one.
    pub fn is_shape(&self) -> bool {
        match self {
            Self::Tuple(tuple) => {
                !tuple.items.is_empty() && tuple.items.iter().all(|item| matches!(item, Self::Size(_)))
            }
            _ => matches!(self, Self::Tensor(_)),
        }
    }

    /// Its class, or for a class of the program the built-in one that gives it its form. `None` if it is not known.
    #[inline]
    pub fn native(&self) -> Option<Native> {
        Some(match self {
            Self::None | Self::Unbound => Native::NoneType,
            Self::Ellipsis => Native::Ellipsis,
            Self::NotImplemented => Native::NotImplemented,
            Self::Bool(_) | Self::Unknown(Unknown::Bool | Unknown::Claim(_)) => Native::Bool,
            Self::Int(..) | Self::Size(_) => Native::Int,
            Self::Float(_) | Self::Unknown(Unknown::Float | Unknown::Ratio(_)) => Native::Float,
            Self::Complex(_) => Native::Complex,
            Self::Str(_) | Self::Unknown(Unknown::Str) => Native::Str,
            Self::Bytes(_) => Native::Bytes,
            Self::Tensor(tensor) if tensor.dialect == Dialect::Torch => Native::TensorBase,
            Self::Tensor(tensor) if tensor.is_scalar() => Type::of_scalar(tensor.dtype),
            Self::Tensor(_) => Native::NdArray,
            Self::DType(_, Dialect::NumPy) => Native::DType,
            Self::DType(_, Dialect::Torch) => Native::TorchDType,
            Self::Tuple(tuple) if tuple.kind == TupleKind::Size => Native::Size,
            Self::Tuple(_) => Native::Tuple,
            Self::List(_) => Native::List,
            Self::Dict(_) => Native::Dict,
            Self::Set(_) => Native::Set,
            Self::FrozenSet(_) => Native::FrozenSet,
            Self::Range(_) => Native::Range,
            Self::Slice(_) => Native::Slice,
            Self::Iter(cursor) => cursor.try_read().map_or(Native::Iterator, |cursor| cursor.native()),
            Self::Type(_) => Native::Type,
            Self::Function(_) => Native::Function,
            Self::Cell(_) => Native::Cell,
            _ if self.is_opaque() => return None,
            Self::Instance(object) => object.try_read()?.class.form,
            Self::Opaque(object) => object.native(),
            Self::Unknown(_) => return None,
        })
    }

    pub fn is(&self, native: Native) -> bool {
        self.native() == Some(native)
    }

    /// Whether it is a function or a method, of the program or of the library.
    pub fn is_function(&self) -> bool {
        matches!(self.native(), Some(Native::Function | Native::BuiltinFunction | Native::Ufunc | Native::Method))
    }

    /// What messages call its kind.
    pub fn noun(&self) -> &'static str {
        match (self, self.native()) {
            (_, None) => "unknown",
            (Self::Tensor(_), _) => "tensor",
            (Self::Tuple(_), _) => "tuple",
            (Self::Type(_), _) => "class",
            (Self::Instance(object), _) => object.read().class.name(),
            (_, Some(Native::NoneType)) => "None",
            _ if self.is_function() => "function",
            (_, Some(native)) => native.name(),
        }
    }

    /// How a message speaks of it: `f32[2, 3]`, `a list`, `None`.
    pub fn described(&self) -> String {
        let noun = self.noun();
        match self.clone().current() {
            Self::Tensor(tensor) => tensor.to_string(),
            Self::Unknown(Unknown::Vague(vague)) if let Some(text) = vague.type_text() => text,
            Self::None | Self::Unbound => noun.into(),
            Self::Instance(object) if !self.is_opaque() && !self.is(Native::Module) => {
                format!("an instance of `{}`", object.read().class.name())
            }
            Self::Bytes(_) => noun.into(),
            _ if noun.starts_with(['a', 'e', 'i', 'o', 'u']) => format!("an {noun}"),
            _ => format!("a {noun}"),
        }
    }
}

macro_rules! conversions {
    ($($type:ty => |$from:pat_param| $value:expr;)*) => {$(
        impl From<$type> for Value {
            fn from($from: $type) -> Self {
                $value
            }
        }
    )*};
}

conversions! {
    () => |()| Self::None;
    bool => |value| Self::Bool(value);
    i128 => |value| Self::Int(None, value);
    i64 => |value| Self::Int(None, value.into());
    usize => |value| Self::Int(None, value as i128);
    f64 => |value| Self::Float(value);
    Complex64 => |value| Self::Complex(value);
    &str => |text| Self::Str(text.into());
    String => |text| Self::Str(text.into());
    Rc<str> => |text| Self::Str(text);
    Symbol => |name| Self::Str(name.shared());
    &[u8] => |bytes| Self::Bytes(bytes.into());
    List => |list| Self::List(Shared::new(list));
    Dict => |dict| Self::Dict(Shared::new(dict));
    Instance => |instance| Self::Instance(Shared::new(instance));
    Rc<Type> => |class| Self::Type(class);
    Tensor => |tensor| Self::Tensor(tensor);
    DType => |dtype| Self::DType(dtype, Dialect::NumPy);
    Unknown => |unknown| Self::Unknown(unknown);
    &Axis => |axis| Self::Size(axis.clone());
    Cursor => |cursor| Self::Iter(Shared::new(cursor));
    Dim => |dim| dim.known().map_or_else(|| Self::Size(Axis::given(dim, None).with(|axis| axis.origin = None)), Self::from);
    Scalar => |scalar| match scalar {
        Scalar::Bool(value) => value.into(),
        Scalar::Int(value) => value.into(),
        Scalar::Unsigned(value) => i128::from(value).into(),
        Scalar::Float(value) => value.into(),
        Scalar::Complex([re, im]) => Complex64 { re, im }.into(),
    };
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::None, Into::into)
    }
}
