//! The values that programs handle, and what can be done with them without an interpreter at hand.
//!
//! That may still run the program's code: `repr`, `key`, `truth`, `length` and the conversions call special methods.

mod array_text;
mod claim;
mod containers;
mod convert;
mod format;
mod merge;
mod number_text;
mod repr;
mod torch_text;

pub use array_text::{PRINT_OPTIONS, PrintOptions};
pub use claim::{Claim, Truth};
pub use containers::{Cursor, Dict, Key, List, Range, Tuple, TupleKind, deep, release};
pub use convert::Number;
pub use format::{format_percent, format_value};
pub use merge::losses;
pub use number_text::element_text;

use crate::error::Result;
use crate::journal::Shared;
use crate::kernels::{DType, Scalar};
use crate::shape::{Axis, Dim};
use crate::syntax::Name;
use crate::tensor::Tensor;
use std::{any::Any, rc::Rc};

#[derive(Clone, Default)]
pub enum Value {
    /// What a variable holds before it is assigned, and a parameter that was not given.
    #[default]
    Unbound,
    None,
    Ellipsis,
    Bool(bool),
    /// With the name of the first variable that held it, which it lends to the axes that it sizes.
    Int(i128, Option<&'static Name>),
    Float(f64),
    Str(Rc<str>),
    /// An integer that stands for an axis: one read from a shape, a dim, or one that depends on data.
    Size(Axis),
    Tensor(Tensor),
    DType(DType, Dialect),
    Tuple(Rc<Tuple>),
    List(Rc<Shared<List>>),
    Dict(Rc<Shared<Dict>>),
    Range(Rc<Range>),
    Slice(Rc<Tuple>),
    Iter(Rc<Shared<Cursor>>),
    /// A function, a module, or anything else with behaviour of its own.
    Object(Rc<dyn Opaque>),
    Unknown(Unknown),
    /// A variable that a closure shares. Only frames hold these.
    Cell(Rc<Shared<Value>>),
}

/// Whose a dtype is, which changes only how it prints.
#[derive(Clone, Copy)]
pub enum Dialect {
    NumPy,
    Torch,
}

/// What this layer knows of the interpreter's objects.
pub trait Opaque: Any {
    fn type_name(&self) -> &str;

    fn repr(&self) -> String;

    /// What messages call it.
    fn class_name(&self) -> &str {
        self.type_name()
    }

    /// Calls a method such as `__add__`, if it has one.
    fn special(&self, _itself: &Value, _name: &str, _args: &[Value]) -> Option<Result<Value>> {
        None
    }

    /// The built-in value that it behaves as, where it has no special method.
    fn held(&self) -> Option<Value> {
        None
    }

    /// Its key in a dict, unless that is its identity.
    fn key(&self, _itself: &Value) -> Option<Result<Key>> {
        None
    }

    /// One object that stands for both, with their parts merged.
    fn merged(&self, _other: &Value, _merge: &dyn Fn(&Value, &Value) -> Value) -> Option<Value> {
        None
    }

    /// Whether it is a block or an `nn.Module`.
    fn is_layer(&self) -> bool {
        false
    }

    /// Whether nothing is known of it.
    fn is_unknown(&self) -> bool {
        false
    }

    /// Its name, if it is a function of the library's.
    fn builtin_name(&self) -> Option<&'static str> {
        None
    }

    /// The dtype that it can stand for, as `float` does.
    fn dtype(&self) -> Option<DType> {
        None
    }
}

/// What a special method gives to leave an operation to the other operand.
pub struct NotImplemented;

impl Opaque for NotImplemented {
    fn type_name(&self) -> &str {
        "NotImplemented"
    }

    fn repr(&self) -> String {
        self.type_name().into()
    }
}

#[derive(Clone)]
pub enum Unknown {
    Any,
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
    pub const UNKNOWN: Self = Self::Unknown(Unknown::Any);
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
        let entries = entries.into_iter().map(|(key, value)| (Key::Str(key.into()), (key.into(), value))).collect();
        Self::Dict(Shared::new(Dict { entries, open: false }))
    }

    pub fn object(object: impl Opaque) -> Self {
        Self::Object(Rc::new(object))
    }

    pub fn downcast<T: Opaque>(&self) -> Option<&T> {
        if let Self::Object(object) = self { (&**object as &dyn Any).downcast_ref() } else { None }
    }

    pub fn shared<T: Opaque>(&self) -> Option<Rc<T>> {
        if let Self::Object(object) = self { (object.clone() as Rc<dyn Any>).downcast().ok() } else { None }
    }

    /// The result of a method such as `__add__`, if it is an object that has one and does not decline.
    #[inline]
    pub fn special(&self, name: &str, args: &[Self]) -> Option<Result<Self>> {
        let Self::Object(object) = self else { return None };
        object
            .special(self, name, args)
            .filter(|result| !result.as_ref().is_ok_and(|value| value.downcast::<NotImplemented>().is_some()))
    }

    /// The built-in value in an instance of a class that derives from a built-in type.
    #[inline]
    pub fn held(&self) -> Option<Self> {
        if let Self::Object(object) = self { object.held() } else { None }
    }

    /// What it holds, or else itself.
    pub fn plain(&self) -> Self {
        self.held().unwrap_or_else(|| self.clone())
    }

    /// As assignment, without a call to drop a number.
    #[inline(always)]
    pub fn replace(&mut self, value: Self) {
        match self {
            Self::Unbound | Self::Int(..) | Self::Float(_) => std::mem::forget(std::mem::replace(self, value)),
            _ => *self = value,
        }
    }

    pub fn is_bound(&self) -> bool {
        !matches!(self, Self::Unbound)
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    /// Whether not even its type is known.
    pub fn is_opaque(&self) -> bool {
        matches!(self, Self::Unknown(Unknown::Any | Unknown::Failed))
            || matches!(self, Self::Object(object) if object.is_unknown())
    }

    pub fn is_failed(&self) -> bool {
        matches!(self, Self::Unknown(Unknown::Failed))
    }

    /// The address that `is` compares, for values that have one.
    pub fn identity(&self) -> Option<usize> {
        Some(match self {
            Self::Tensor(tensor) => tensor.id as usize,
            Self::Tuple(tuple) | Self::Slice(tuple) => Rc::as_ptr(tuple).addr(),
            Self::List(list) => Rc::as_ptr(list).addr(),
            Self::Dict(dict) => Rc::as_ptr(dict).addr(),
            Self::Range(range) => Rc::as_ptr(range).addr(),
            Self::Iter(cursor) => Rc::as_ptr(cursor).addr(),
            Self::Object(object) => Rc::as_ptr(object).addr(),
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

    pub fn type_name(&self) -> &str {
        match self {
            Self::None | Self::Unbound => "None",
            Self::Ellipsis => "ellipsis",
            Self::Bool(_) | Self::Unknown(Unknown::Bool | Unknown::Claim(_)) => "bool",
            Self::Int(..) | Self::Size(_) => "int",
            Self::Float(_) | Self::Unknown(Unknown::Float | Unknown::Ratio(_)) => "float",
            Self::Str(_) | Self::Unknown(Unknown::Str) => "str",
            Self::Tensor(_) => "tensor",
            Self::DType(..) => "dtype",
            Self::Tuple(tuple) => match tuple.kind {
                TupleKind::View(name) => name,
                _ => "tuple",
            },
            Self::List(_) => "list",
            Self::Dict(_) => "dict",
            Self::Range(_) => "range",
            Self::Slice(_) => "slice",
            Self::Iter(_) => "iterator",
            Self::Object(object) => object.type_name(),
            Self::Unknown(_) | Self::Cell(_) => "unknown",
        }
    }

    /// How a message speaks of it: `f32[2, 3]`, `a list`, `None`.
    pub fn described(&self) -> String {
        match (self, self.type_name()) {
            (Self::Tensor(tensor), _) => tensor.to_string(),
            (_, "None") => "None".into(),
            (Self::Object(object), "instance") => format!("an instance of `{}`", object.class_name()),
            (_, name) if name.starts_with(['a', 'e', 'i', 'o', 'u']) => format!("an {name}"),
            (_, name) => format!("a {name}"),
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
    i128 => |value| Self::Int(value, None);
    i64 => |value| Self::Int(value.into(), None);
    usize => |value| Self::Int(value as i128, None);
    f64 => |value| Self::Float(value);
    &str => |text| Self::Str(text.into());
    String => |text| Self::Str(text.into());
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
    };
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::None, Into::into)
    }
}
