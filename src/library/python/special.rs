//! The special methods of the built-in classes. Each does what the interpreter does for the built-in value that its
//! receiver is or derives from, so one serves all the classes that have it.

use super::class;
use crate::eval::SPECIAL;
use crate::library::prelude::*;
use crate::object::method_name;
use crate::syntax::ast::BinaryOp::{self, *};
use crate::syntax::ast::{CompareOp, UnaryOp};

const OPERATORS: [BinaryOp; 13] = [Add, Sub, Mul, Div, FloorDiv, Mod, Pow, MatMul, And, Or, Xor, Shl, Shr];

const EQUALITY: &str = "__eq__ __ne__";
const ORDER: &str = "__eq__ __ne__ __lt__ __le__ __gt__ __ge__";
const IMMUTABLE: &str = "__new__ __getnewargs__ __hash__ __repr__";
const MUTABLE: &str = "__hash__=None __repr__";
const COLLECTION: &str = "__len__ __iter__ __contains__";
const SEQUENCE: &str = "__getitem__ __add__ __mul__ __rmul__";
const ARITHMETIC: &str = "__add__ __radd__ __sub__ __rsub__ __mul__ __rmul__ __truediv__ __rtruediv__ __floordiv__ \
    __rfloordiv__ __mod__ __rmod__ __pow__ __rpow__ __neg__ __pos__ __abs__ __bool__ __int__ __float__";
const BITS: &str =
    "__and__ __rand__ __or__ __ror__ __xor__ __rxor__ __lshift__ __rlshift__ __rshift__ __rrshift__ __invert__";
const SET_ALGEBRA: &str = "__and__ __rand__ __or__ __ror__ __xor__ __rxor__ __sub__ __rsub__";
const ARRAY: &str =
    "__getitem__ __setitem__ __matmul__ __rmatmul__ __iadd__ __isub__ __imul__ __itruediv__ __repr__ __str__";

#[rustfmt::skip]
const MEMBERS: &[(Native, &[&str])] = &[
    (Native::NoneType, &["__bool__"]),
    (Native::Int, &[IMMUTABLE, ORDER, ARITHMETIC, BITS, "__round__ __index__"]),
    (Native::Float, &[IMMUTABLE, ORDER, ARITHMETIC, "__round__"]),
    (Native::Complex, &[IMMUTABLE, EQUALITY, ARITHMETIC]),
    (Native::Str, &[IMMUTABLE, ORDER, COLLECTION, SEQUENCE, "__mod__ __str__"]),
    (Native::Bytes, &[IMMUTABLE, ORDER, COLLECTION, SEQUENCE]),
    (Native::Tuple, &[IMMUTABLE, ORDER, COLLECTION, SEQUENCE, "__class_getitem__"]),
    (Native::List, &[MUTABLE, ORDER, COLLECTION, SEQUENCE, "__setitem__ __delitem__ __iadd__ __imul__ __reversed__ __class_getitem__"]),
    (Native::Dict, &[MUTABLE, EQUALITY, COLLECTION, "__setitem__ __delitem__ __or__ __ror__ __ior__ __reversed__ __class_getitem__"]),
    (Native::Set, &[MUTABLE, ORDER, COLLECTION, SET_ALGEBRA, "__iand__ __ior__ __ixor__ __isub__ __class_getitem__"]),
    (Native::FrozenSet, &[IMMUTABLE, ORDER, COLLECTION, SET_ALGEBRA, "__class_getitem__"]),
    (Native::Range, &[EQUALITY, COLLECTION, "__getitem__ __hash__ __repr__ __reversed__ __bool__"]),
    (Native::Slice, &[EQUALITY, MUTABLE]),
    (Native::Type, &["__class_getitem__"]),
    (Native::DType, &[EQUALITY, "__hash__ __repr__ __str__ __class_getitem__"]),
    (Native::TorchDType, &[EQUALITY, "__hash__ __repr__"]),
    (Native::Generic, &[ORDER, ARITHMETIC, BITS, "__hash__ __repr__ __str__"]),
    (Native::Integer, &["__index__ __round__"]),
    (Native::NdArray, &[ORDER, ARITHMETIC, BITS, COLLECTION, ARRAY, "__hash__=None __class_getitem__"]),
    (Native::TensorBase, &[ORDER, ARITHMETIC, BITS, COLLECTION, ARRAY]),
];

pub fn comparison_name(operator: CompareOp) -> &'static str {
    ["__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"][operator as usize]
}

pub fn register(r: &mut Registry) {
    r.space(SPECIAL);
    operators(r);
    containers(r);
    values(r);
    for (class, lists) in MEMBERS {
        lists.iter().for_each(|names| r.borrow(*class, SPECIAL, names));
    }
}

/// The receiver with `other`, or `other` with the receiver.
fn combined(c: &Call, operator: BinaryOp, is_mirrored: bool) -> Result<Value> {
    let (own, given) = (c.receiver(), c.get("other"));
    // A format takes any object as it is.
    let other = if matches!((&own, operator), (Value::Str(_), Mod)) { given.clone() } else { given.plain() };
    let is_wider = match &other {
        Value::Tensor(_) => !matches!(own, Value::Tensor(_)) && !own.is(Native::Str),
        Value::Complex(_) => !matches!(own, Value::Tensor(_) | Value::Complex(_)),
        _ => other.is(Native::Float) && (own.is(Native::Int) || own.is(Native::Bool)),
    };
    let (a, b) = if is_mirrored { (&other, &own) } else { (&own, &other) };
    let result = if is_wider { None } else { c.interp.builtin_binary(operator, a, b)? };
    Ok(result.unwrap_or(Value::NotImplemented))
}

fn operators(r: &mut Registry) {
    for operator in OPERATORS {
        let mut define = |prefix, body: crate::eval::Body| {
            r.add(method_name(prefix, operator).text(), Some("self, other"), "", "", body)
        };
        define("", Box::new(move |c| combined(c, operator, false)));
        define("r", Box::new(move |c| combined(c, operator, true)));
        define(
            "i",
            Box::new(move |c| {
                let changed = c.interp.builtin_in_place(operator, &c.receiver(), c.get("other"), |_| Ok(()))?;
                Ok(changed.map_or(Value::NotImplemented, |_| c.get("self").clone()))
            }),
        );
    }
    for operator in [CompareOp::Eq, CompareOp::Ne, CompareOp::Lt, CompareOp::Le, CompareOp::Gt, CompareOp::Ge] {
        let compare = move |c: &Call| {
            Ok(c.interp
                .builtin_compare(operator, &c.receiver(), &c.get("other").plain(), 0)?
                .unwrap_or(Value::NotImplemented))
        };
        r.add(comparison_name(operator), Some("self, other"), "", "", Box::new(compare));
    }
    r.method("__neg__(self)", |c| c.interp.builtin_unary(UnaryOp::Minus, &c.receiver()));
    r.method("__pos__(self)", |c| c.interp.builtin_unary(UnaryOp::Plus, &c.receiver()));
    r.method("__invert__(self)", |c| c.interp.builtin_unary(UnaryOp::Invert, &c.receiver()));
}

fn containers(r: &mut Registry) {
    r.method("__len__(self)", |c| c.interp.builtin_length(&c.receiver()));
    r.method("__iter__(self)", |c| c.interp.builtin_cursor(&c.receiver()));
    r.method("__contains__(self, item)", |c| c.interp.builtin_contains(&c.receiver(), c.get("item")));
    r.method("__getitem__(self, key)", |c| c.interp.builtin_get_item(&c.receiver(), c.get("key")));
    r.method("__setitem__(self, key, value)", |c| {
        c.interp.builtin_set_item(&c.receiver(), c.get("key"), c.get("value"))
    });
    r.method("__delitem__(self, key)", |c| c.interp.builtin_delete_item(&c.receiver(), c.get("key")));
    r.method("__class_getitem__(cls, item)", |c| {
        c.interp
            .invoke(&c.interp.library_member("types", "GenericAlias")?, [c.get("cls").clone(), c.get("item").clone()])
    });
}

fn values(r: &mut Registry) {
    r.method("__new__(class, *args, **keywords)", |c| {
        let class = class(c, "class")?;
        let constructor =
            c.interp.class(class.form).constructor.get().ok_or_else(|| c.get("class").refuse("a subclass"))?;
        let payload = c.interp.call(constructor, &c.args[1..]).or_else(crate::eval::unknown_whole)?;
        Ok(c.interp.instantiate(&class, payload.plain()))
    });
    r.method("__getnewargs__(self)", |c| Ok(Value::tuple([c.receiver()])));
    r.method("__bool__(self)", |c| c.interp.builtin_truth(&c.receiver()));
    r.method("__hash__(self)", |c| Ok(c.interp.hash(&c.receiver())? as i64));
    r.method("__str__(self)", |c| {
        c.interp.written([&c.receiver()].into_iter().filter(|own| own.is(Native::Str)), || {
            c.interp.builtin_text(&c.receiver())
        })
    });
    r.method("__repr__(self)", |c| {
        let text = c.interp.builtin_repr(&c.receiver())?;
        Ok(match (c.get("self"), c.receiver()) {
            (Value::Instance(_), Value::Set(_) | Value::FrozenSet(_)) => {
                let items = text.find('{').zip(text.rfind('}')).map_or("", |(start, end)| &text[start..=end]);
                format!("{}({items})", c.get("self").noun())
            }
            _ => text,
        })
    });
    for (method, function) in [
        ("__abs__", "abs"),
        ("__int__", "int"),
        ("__index__", "int"),
        ("__float__", "float"),
        ("__round__", "round"),
        ("__reversed__", "reversed"),
    ] {
        let by_function = move |c: &Call| {
            let function = c.interp.registry.member("builtins", function).ok_or_else(Error::unknowable)?;
            c.interp.invoke(function, [c.receiver()].into_iter().chain(c.rest("more")))
        };
        r.add(method, Some("self, *more"), "", "", Box::new(by_function));
    }
}
