//! `property`, `staticmethod` and `classmethod`.

use super::{class, set_slot};
use crate::eval::SPECIAL;
use crate::library::prelude::*;
use crate::object::Arg;

const ACCESSORS: [&str; 3] = ["fget", "fset", "fdel"];

pub fn register(r: &mut Registry) {
    for class in [Native::Property, Native::StaticMethod, Native::ClassMethod] {
        r.export(class.name(), class);
    }
    shared(r);
    property(r);
    for wrapper in [Native::StaticMethod, Native::ClassMethod] {
        r.members_of(wrapper);
        r.fields("__func__", Value::None);
        r.method("__init__(self, function)", |c| set_slot(c, symbol!("__func__"), c.get("function").clone()));
        r.method("__wrapped__", |c| Ok(c.get("self").slot(symbol!("__func__"))));
        r.method("__isabstractmethod__", |c| is_abstract(c, &["__func__"]));
        for name in ["__name__", "__qualname__", "__doc__", "__module__"] {
            r.method(name, move |c| {
                Ok(c.interp
                    .optional_attribute(&c.get("self").slot(symbol!("__func__")), Symbol::new(name))?
                    .unwrap_or_default())
            });
            r.setter(name, move |c| {
                c.interp.set_attribute(
                    &c.get("self").slot(symbol!("__func__")),
                    Symbol::new(name),
                    c.get("value").clone(),
                )
            });
        }
        r.borrow(wrapper, SPECIAL, "__get__");
    }
    r.members_of(Native::StaticMethod);
    r.method("__call__(self, *args, **keywords)", |c| {
        c.interp.call(&c.get("self").slot(symbol!("__func__")), &c.args[1..])
    });
}

fn shared(r: &mut Registry) {
    r.space(SPECIAL);
    r.method("__get__(self, instance, owner=None)", |c| {
        let instance = c.has("instance").then(|| Arg::new(c.get("instance").clone(), None));
        let owner = if c.has("owner") { class(c, "owner")? } else { c.interp.type_of(c.get("instance"))? };
        let value = c.interp.get_through_builtin(c.get("self"), instance.as_ref(), &owner)?;
        if value.is_bound() { Ok(value) } else { Err(c.interp.missing_attribute(c.get("instance"), name_of(c))) }
    });
    r.method("__set__(self, instance, value)", |c| {
        c.interp.set_through_builtin(c.get("self"), c.get("instance"), name_of(c), c.get("value").clone())
    });
    r.method("__delete__(self, instance)", |c| {
        c.interp.set_through_builtin(c.get("self"), c.get("instance"), name_of(c), Value::Unbound)
    });
    r.borrow(Native::SlotDescriptor, SPECIAL, "__get__ __set__ __delete__");
}

/// The name of the attribute that the receiver stands for.
fn name_of(c: &Call) -> Symbol {
    match (c.get("self").downcast::<crate::object::Slot>(), c.get("self").slot(symbol!("fget"))) {
        (Some(slot), _) => slot.name,
        (_, Value::Function(getter)) => getter.def.name,
        _ => symbol!("this"),
    }
}

fn is_abstract(c: &Call, slots: &[&str]) -> Result<bool> {
    for slot in slots {
        let flag =
            c.interp.optional_attribute(&c.get("self").slot(Symbol::new(slot)), symbol!("__isabstractmethod__"))?;
        if c.interp.truth(&flag.into())?.is(true) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn property(r: &mut Registry) {
    r.members_of(Native::Property);
    r.fields("fget fset fdel", Value::None);
    r.borrow(Native::Property, SPECIAL, "__get__ __set__ __delete__");
    r.method("__init__(self, fget=None, fset=None, fdel=None, doc=None)", |c| {
        ACCESSORS.into_iter().chain(["doc"]).try_for_each(|name| set_slot(c, Symbol::new(name), c.get(name).clone()))
    });
    r.method("__doc__", |c| match c.get("self").slot(symbol!("doc")) {
        Value::None | Value::Unbound => {
            Ok(c.interp.optional_attribute(&c.get("self").slot(symbol!("fget")), symbol!("__doc__"))?.into())
        }
        doc => Ok(doc),
    });
    r.setter("__doc__", |c| set_slot(c, symbol!("doc"), c.get("value").clone()));
    r.method("__isabstractmethod__", |c| is_abstract(c, &ACCESSORS));
    for (method, replaced) in ["getter", "setter", "deleter"].into_iter().zip(ACCESSORS) {
        let with = move |c: &Call| {
            let part =
                |name| if name == replaced { c.get("function").clone() } else { c.get("self").slot(Symbol::new(name)) };
            let parts = ["fget", "fset", "fdel", "doc"].map(|name| Some(part(name)).filter(Value::is_bound).into());
            c.interp.invoke(&c.interp.type_of(c.get("self"))?.into(), parts)
        };
        r.add(method, Some("self, function"), "", "", Box::new(with));
    }
}
