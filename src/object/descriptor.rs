//! What a member of a class becomes when it is read or written through an instance.

use super::{Arg, Bound};
use crate::error::{Result, error};
use crate::eval::{Annotations, Interp};
use crate::native::Native;
use crate::syntax::{Symbol, symbol};
use crate::value::{Binding, Instance, Opaque, Type, Value};
use std::rc::Rc;

/// Makes any callable bind as a function does.
pub struct MethodDescriptor(pub Value);

impl Opaque for MethodDescriptor {
    fn native(&self) -> Native {
        Native::MethodDescriptor
    }
}

/// One of the names in `__slots__`, or a field of a built-in class.
pub struct Slot {
    pub name: Symbol,
    /// What it reads as until it is set.
    pub default: Value,
}

impl Opaque for Slot {
    fn native(&self) -> Native {
        Native::SlotDescriptor
    }
}

impl Interp {
    /// A `staticmethod` or `classmethod` of a function.
    pub fn wrapped(&self, kind: Native, function: Value) -> Value {
        Instance::new(self.class(kind).clone()).with_slot(symbol!("__func__"), function).into()
    }

    /// A member as `instance` sees it, or without one as the class does. `None` if it turns out not to be there.
    #[inline]
    pub fn bind(
        &self,
        member: Value,
        binding: Binding,
        instance: Option<&Arg>,
        class: &Rc<Type>,
    ) -> Result<Option<Value>> {
        let value = match (binding, instance) {
            (Binding::Absent, _) => return Ok(None),
            (Binding::Plain, _) | (Binding::Method, None) => member,
            (Binding::Method, Some(instance)) => Bound::method(member, instance.clone()),
            (Binding::Descriptor | Binding::DataDescriptor, _) => self.get_through(&member, instance, class)?,
        };
        Ok(Some(value).filter(Value::is_bound))
    }

    fn get_through(&self, descriptor: &Value, instance: Option<&Arg>, class: &Rc<Type>) -> Result<Value> {
        if matches!(descriptor, Value::Instance(object) if object.read().class.native.is_none()) {
            let args = [instance.map_or(Value::None, |instance| instance.value.clone()), class.clone().into()];
            return self
                .forward(|| self.special(descriptor, symbol!("__get__"), &args).unwrap_or(Ok(descriptor.clone())));
        }
        self.get_through_builtin(descriptor, instance, class)
    }

    /// The `__get__` of the built-in descriptors.
    pub fn get_through_builtin(&self, descriptor: &Value, instance: Option<&Arg>, class: &Rc<Type>) -> Result<Value> {
        Ok(match (descriptor.native(), instance) {
            (Some(Native::Property), Some(instance)) => match descriptor.slot(symbol!("fget")) {
                Value::None | Value::Unbound => return Err(error!(Code::NameAttribute, "this property has no getter")),
                getter => self.forward(|| self.call(&getter, std::slice::from_ref(instance)))?,
            },
            (Some(Native::StaticMethod), _) => descriptor.slot(symbol!("__func__")),
            (Some(Native::ClassMethod), _) => {
                let (function, receiver) = (descriptor.slot(symbol!("__func__")), Arg::new(class.clone().into(), None));
                match function.native() {
                    Some(Native::Property) => {
                        self.forward(|| self.get_through_builtin(&function, Some(&receiver), class))?
                    }
                    _ => Bound::method(function, receiver),
                }
            }
            (_, Some(instance)) if let Some(Slot { name, default }) = descriptor.downcast() => {
                Some(instance.value.slot(*name)).filter(Value::is_bound).unwrap_or_else(|| default.clone())
            }
            _ if let Some(annotations) = descriptor.downcast::<Annotations>() => annotations.evaluated(self)?,
            (Some(Native::Function | Native::BuiltinFunction | Native::MethodDescriptor), Some(instance)) => {
                Bound::method(self.classified(descriptor.clone()).0, instance.clone())
            }
            _ => descriptor.clone(),
        })
    }

    /// An unbound value deletes.
    pub(super) fn set_through(&self, descriptor: &Value, owner: &Value, name: Symbol, value: Value) -> Result<()> {
        if self.type_of(descriptor)?.native.is_some() {
            return self.set_through_builtin(descriptor, owner, name, value);
        }
        let result = match value {
            Value::Unbound => self.special(descriptor, symbol!("__delete__"), std::slice::from_ref(owner)),
            _ => self.special(descriptor, symbol!("__set__"), &[owner.clone(), value]),
        };
        result.ok_or_else(|| self.unassignable(owner, name))?.map(drop)
    }

    /// The `__set__` and `__delete__` of the built-in descriptors.
    pub fn set_through_builtin(&self, descriptor: &Value, owner: &Value, name: Symbol, value: Value) -> Result<()> {
        if let Some(slot) = descriptor.downcast::<Slot>() {
            let body = self.body_of(owner)?.ok_or_else(|| self.unassignable(owner, name))?;
            if !value.is_bound() && !slot.default.is_bound() && !body.read().slot(slot.name).is_bound() {
                return Err(self.missing_attribute(owner, name));
            }
            body.write().set_slot(slot.name, value);
            return Ok(());
        }
        let (field, role) = if value.is_bound() { (symbol!("fset"), "setter") } else { (symbol!("fdel"), "deleter") };
        match descriptor.slot(field) {
            Value::None | Value::Unbound if matches!(descriptor.slot(symbol!("fget")), Value::Function(_)) => {
                Err(error!(Code::TypeAttribute, "the property `{name}` has no {role}"))
            }
            Value::None | Value::Unbound => Err(self.unassignable(owner, name)),
            Value::Function(setter) if value.is_bound() => {
                self.call_on(&setter, owner, &[Arg::new(value, None)]).map(drop)
            }
            function => {
                let args = [owner.clone(), value].into_iter().filter(Value::is_bound);
                self.forward(|| self.invoke(&function, args)).map(drop)
            }
        }
    }
}
