//! The class of a value, the members of a class, and `isinstance`.

use super::{MethodDescriptor, Slot};
use crate::error::{Error, Result};
use crate::eval::{Annotations, Builtin, Interp};
use crate::journal::{Merge, State};
use crate::native::Native;
use crate::syntax::{Symbol, symbol};
use crate::value::{Binding, Member, Namespace, TupleKind, Type, Value, deep};
use std::rc::{Rc, Weak};

/// The classes that the program has made, for `__subclasses__`.
#[derive(Clone, Default)]
pub struct Classes(pub Vec<Weak<Type>>);

impl State for Classes {
    fn merged(&self, other: &Self, _: &Merge) -> Self {
        let common = self.0.iter().zip(&other.0).take_while(|(ours, theirs)| ours.ptr_eq(theirs)).count();
        Self([&self.0, &other.0[common..]].concat())
    }
}

/// Whether operators on a value must look for special methods.
#[inline]
pub fn has_methods(value: &Value) -> bool {
    match value {
        Value::Instance(_) | Value::Type(_) | Value::Opaque(_) => true,
        Value::Tensor(tensor) => tensor.body().is_some(),
        _ => false,
    }
}

impl Interp {
    #[inline]
    pub fn class(&self, native: Native) -> &Rc<Type> {
        self.registry.class(native)
    }

    #[inline]
    pub fn type_of(&self, value: &Value) -> Result<Rc<Type>> {
        if let Value::Instance(object) = value {
            let instance = object.read();
            if !matches!(instance.payload, Value::Unknown(_)) {
                return Ok(instance.class.clone());
            }
        }
        self.type_of_other(value)
    }

    fn type_of_other(&self, value: &Value) -> Result<Rc<Type>> {
        match value {
            Value::Instance(object) if !value.is_opaque() => Ok(object.read().class.clone()),
            Value::Type(class) if let Some(meta) = &class.meta => Ok(meta.clone()),
            Value::Tensor(tensor) if tensor.dialect.tensors_are_objects() => match value.body() {
                Some(body) => Ok(body.read().class.clone()),
                None => self.tensor_class(),
            },
            Value::Tuple(tuple) if let TupleKind::Named(name, fields) = tuple.kind => {
                Ok(self.registry.named_tuple(name, fields))
            }
            _ => value.native().map(|native| self.class(native).clone()).ok_or_else(Error::unknowable),
        }
    }

    pub fn dict_of<'a>(&self, class: &'a Type) -> &'a Namespace {
        class.dict.get_or_init(|| self.registry.dict_of(class.form))
    }

    /// The first entry of this name in these classes.
    pub fn search<'a>(&self, classes: impl IntoIterator<Item = &'a Rc<Type>>, name: Symbol) -> Option<Value> {
        classes.into_iter().find_map(|class| self.dict_of(class).read().variable(name).cloned())
    }

    #[inline]
    pub fn member(&self, class: &Rc<Type>, name: Symbol) -> Member {
        self.with_member(class, name, Member::clone)
    }

    /// As `member`, without a copy. `read` must run none of the program's code.
    #[inline(always)]
    pub fn with_member<T>(&self, class: &Rc<Type>, name: Symbol, read: impl FnOnce(&Member) -> T) -> T {
        let (cached, fresh);
        read(match class.cached(name) {
            Some(member) => {
                cached = member;
                &cached
            }
            None => {
                fresh = self.look_up(class, name);
                &fresh
            }
        })
    }

    #[cold]
    fn look_up(&self, class: &Rc<Type>, name: Symbol) -> Member {
        let written = || class.lineage().filter(|class| class.native.is_none());
        let (value, binding) = self.classified(self.search(class.lineage(), name).unwrap_or_default());
        let getter = match (&value, value.slot(symbol!("fget"))) {
            (Value::Instance(object), Value::Function(getter))
                if object.read().class.native == Some(Native::Property) =>
            {
                Some(getter)
            }
            _ => None,
        };
        let builds_alone = name == symbol!("__init__")
            && class.meta.is_none()
            && class.form == Native::Object
            && [symbol!("__new__"), symbol!("__del__")].into_iter().all(|hook| self.search(written(), hook).is_none());
        let member = Member {
            builds_alone,
            getter: getter.filter(|_| self.search(written(), symbol!("__getattr__")).is_none()),
            value,
            binding,
            intercepts_reads: self.search(written(), symbol!("__getattribute__")).is_some(),
            intercepts_writes: [symbol!("__setattr__"), symbol!("__delattr__")]
                .into_iter()
                .any(|hook| self.search(written(), hook).is_some()),
        };
        class.remember(name, member.clone());
        member
    }

    /// How an entry of a class binds, and what then takes part in that.
    pub(super) fn classified(&self, entry: Value) -> (Value, Binding) {
        let binding = match &entry {
            Value::Unbound => Binding::Absent,
            Value::Function(_) => Binding::Method,
            _ if let Some(MethodDescriptor(callee)) = entry.downcast() => return (callee.clone(), Binding::Method),
            _ if entry.downcast().is_some_and(Builtin::is_method) => Binding::Method,
            _ if entry.downcast::<Slot>().is_some() => Binding::DataDescriptor,
            _ if entry.downcast::<Annotations>().is_some() => Binding::Descriptor,
            Value::Instance(object) => {
                let class = object.read().class.clone();
                let has = |name| self.search(class.lineage(), name).is_some();
                if has(symbol!("__set__")) || has(symbol!("__delete__")) {
                    Binding::DataDescriptor
                } else if has(symbol!("__get__")) {
                    Binding::Descriptor
                } else {
                    Binding::Plain
                }
            }
            _ => Binding::Plain,
        };
        (entry, binding)
    }

    /// Whether a value's class has a special method, and has not set it to `None`.
    pub fn has_special(&self, value: &Value, name: Symbol) -> bool {
        self.type_of(value).is_ok_and(|class| !matches!(self.member(&class, name).value, Value::Unbound | Value::None))
    }

    #[inline]
    pub fn is_instance(&self, value: &Value, classes: &Value) -> Result<bool> {
        match classes {
            Value::Type(class) if let Some(verdict) = self.is_plainly_instance(value, class) => Ok(verdict),
            _ => self.is_related(value, classes, symbol!("__instancecheck__"), 0),
        }
    }

    /// `None` unless the two classes alone decide it.
    #[inline]
    pub fn is_plainly_instance(&self, value: &Value, class: &Rc<Type>) -> Option<bool> {
        match value {
            _ if class.meta.is_some() => None,
            Value::Instance(object) => {
                let instance = object.read();
                (!instance.class.may_pose && !instance.payload.is_opaque()).then(|| instance.class.derives_from(class))
            }
            Value::Int(..) | Value::Float(_) | Value::Str(_) | Value::List(_) | Value::Dict(_) | Value::None => {
                Some(self.class(value.native()?).derives_from(class))
            }
            _ => Some(self.type_of(value).ok()?.derives_from(class)),
        }
    }

    pub fn is_subclass(&self, class: &Value, classes: &Value) -> Result<bool> {
        self.is_related(&self.as_class(class), classes, symbol!("__subclasscheck__"), 0)
    }

    /// A dtype such as `f32` serves as the class of its scalars.
    fn as_class(&self, value: &Value) -> Value {
        if let Value::DType(dtype, _) = value {
            self.class(Type::of_scalar(*dtype)).clone().into()
        } else {
            value.clone()
        }
    }

    /// `isinstance` or `issubclass`, by the method that decides it.
    fn is_related(&self, subject: &Value, classes: &Value, check: Symbol, depth: usize) -> Result<bool> {
        match self.as_class(classes) {
            // What a layer gives is a tensor, whatever its rank.
            _ if let Some(tensors) = subject.vague().and_then(|vague| vague.tensors())
                && let [first, ..] = &tensors[..]
                && first.dialect.tensors_are_objects() =>
            {
                self.is_related(&first.clone().into(), classes, check, depth)
            }
            _ if subject.is_opaque() => Err(Error::unknowable()),
            Value::Tuple(classes) => {
                for class in &classes.items {
                    if deep(depth, || self.is_related(subject, class, check, depth + 1))? {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
            // Of the classes that tsr lacks, no value that is known is an instance.
            class if class.is_opaque() => Ok(false),
            class @ Value::Type(_) if check == symbol!("__instancecheck__") && self.is_exactly(subject, &class) => {
                Ok(true)
            }
            Value::Type(class) if check == symbol!("__instancecheck__") && class.meta.is_none() => {
                let own = self.type_of(subject)?;
                if own.may_pose
                    && let Some(Value::Type(posed)) = self.optional_attribute(subject, symbol!("__class__"))?
                {
                    return Ok(own.derives_from(&class) || posed.derives_from(&class));
                }
                Ok(own.derives_from(&class))
            }
            class => {
                let verdict = self.special(&class, check, std::slice::from_ref(subject));
                self.truth(&verdict.ok_or_else(|| class.refuse("a class"))??)?.known()
            }
        }
    }

    fn is_exactly(&self, value: &Value, class: &Value) -> bool {
        self.type_of(value).is_ok_and(|own| Value::Type(own).is_same(class))
    }
}
