//! `type`, `super`, `isinstance` and `issubclass`.

use super::class;
use crate::eval::Annotations;
use crate::journal::revise;
use crate::library::prelude::*;
use crate::object::Arg;
use crate::value::{Dict, Instance, Type};
use std::rc::Rc;

pub fn register(r: &mut Registry) {
    r.def(
        "type(value, bases=..., attributes=..., **keywords)",
        "The class of a value, or a new class.",
        "type(3) is int",
        |c| {
            if c.args.len() == 1 {
                return c.interp.type_of(c.get("value")).map(Value::Type);
            }
            let meta = c.interp.metaclass_for(c.interp.class(Native::Type), &c.get("bases").to_several()?)?;
            if meta.native.is_some() { new_class(c, &meta, c.args) } else { c.interp.construct(&meta, c.args) }
        },
    );
    r.constructs(Native::Type);
    r.def(
        "isinstance(value, classes)",
        "Whether a value has one of these types.",
        "isinstance(3, (int, float))",
        |c| c.interp.is_instance(c.at(0), c.at(1)),
    );
    r.method("issubclass(class, classes)", |c| c.interp.is_subclass(c.get("class"), c.get("classes")));
    r.method("super(class, receiver)", new_super);
    r.constructs(Native::Super);

    r.members_of(Native::Super);
    r.fields("__thisclass__ __self__ __self_class__", Value::None);
    r.members_of(Native::Type);
    behaviour(r);
    names(r);
    relatives(r);
}

fn new_super(c: &Call) -> Result<Value> {
    let (after, receiver) = (class(c, "class")?, c.get("receiver"));
    let own = match receiver {
        Value::Type(class) if class.derives_from(&after) => class.clone(),
        _ => c.interp.type_of(receiver)?,
    };
    if !own.derives_from(&after) {
        fail!(
            Code::TypeArgument,
            "`super` needs an instance or a subclass of `{}`, but got {}",
            after.name(),
            receiver.described()
        );
    }
    let view = Instance::new(c.interp.class(Native::Super).clone()).with_slot(symbol!("__thisclass__"), after);
    Ok(view.with_slot(symbol!("__self__"), receiver.clone()).with_slot(symbol!("__self_class__"), own).into())
}

fn new_class(c: &Call, meta: &Rc<Type>, args: &[Arg]) -> Result<Value> {
    let [name, bases, members, keywords @ ..] = args else {
        fail!(Code::TypeArguments, "a new class needs a name, bases and a dict")
    };
    let members = members.value.as_dict().ok_or_else(|| members.value.refuse("a dict"))?.read().clone();
    c.interp.make_class(meta, Symbol::new(&name.value.to_str()?), &bases.value.to_several()?, members, keywords)
}

fn behaviour(r: &mut Registry) {
    r.method("__new__(class, *args, **keywords)", |c| new_class(c, &class(c, "class")?, &c.args[1..]));
    r.method("__init__(self, *args, **keywords)", |_| Ok(()));
    r.method("__prepare__(cls, *args, **keywords)", |_| Ok(Dict::default()));
    r.method("__call__(self, *args, **keywords)", |c| c.interp.construct(&class(c, "self")?, &c.args[1..]));
    r.method("__instancecheck__(self, value)", |c| {
        Ok(c.interp.type_of(c.get("value"))?.derives_from(&class(c, "self")?))
    });
    r.method("__subclasscheck__(self, other)", |c| Ok(class(c, "other")?.derives_from(&class(c, "self")?)));
    r.method("__or__(self, other)", |c| union(c, c.get("self"), c.get("other")));
    r.method("__ror__(self, other)", |c| union(c, c.get("other"), c.get("self")));
    r.method("__repr__(self)", |c| {
        let text = |name| c.interp.text(&c.interp.attribute(&c.args[0], name)?);
        Ok(match text(symbol!("__module__"))?.as_str() {
            "builtins" => format!("<class '{}'>", text(symbol!("__qualname__"))?),
            module => format!("<class '{module}.{}'>", text(symbol!("__qualname__"))?),
        })
    });
}

/// Anything but classes and `None` is left to its own `__or__`.
fn union(c: &Call, a: &Value, b: &Value) -> Result<Value> {
    if [a, b].iter().all(|side| matches!(side, Value::Type(_) | Value::None)) {
        return c.interp.invoke(&c.interp.library_member("types", "_union")?, [a.clone(), b.clone()]);
    }
    Ok(Value::NotImplemented)
}

/// Assigns to an entry of the receiver's own dict.
fn set_own(c: &Call, name: Symbol) -> Result<()> {
    let class = class(c, "self")?;
    c.interp.set_plain_attribute(c.get("self"), name, c.get("value").clone(), &c.interp.member(&class, symbol!(".")))
}

fn names(r: &mut Registry) {
    for name in ["__name__", "__qualname__"] {
        r.method(name, move |c| {
            let class = class(c, "self")?;
            let own = class.names.as_ref().and_then(|names| names.read().variable(Symbol::new(name)).cloned());
            Ok(own.unwrap_or_else(|| class.name().into()))
        });
        r.setter(name, move |c| match &*class(c, "self")? {
            Type { names: Some(names), native: None, .. } => {
                c.str("value").map(|new| names.write().set_variable(Symbol::new(name), new.into()))
            }
            class => fail!(Code::TypeClass, "`{}` is built in, so it cannot be changed", class.name()),
        });
    }
    r.method("__module__", |c| {
        let class = class(c, "self")?;
        let own = || c.interp.search([&class], symbol!("__module__")).unwrap_or_default();
        Ok(class.native.map_or_else(own, |native| native.module_and_name().0.into()))
    });
    r.setter("__module__", |c| set_own(c, symbol!("__module__")));
    r.method("__annotations__", |c| {
        let class = class(c, "self")?;
        match annotations(c, &class)? {
            None if class.native.is_none() => {
                let empty = Value::from(Dict::default());
                c.interp.dict_of(&class).write().set_variable(symbol!("__annotations__"), empty.clone());
                revise();
                Ok(empty)
            }
            own => Ok(own.unwrap_or_default()),
        }
    });
    r.setter("__annotations__", |c| set_own(c, symbol!("__annotations__")));
    r.method("__dict__", |c| {
        let class = class(c, "self")?;
        annotations(c, &class)?;
        c.interp.invoke(
            &c.interp.library_member("types", "MappingProxyType")?,
            [Value::Dict(c.interp.dict_of(&class).clone())],
        )
    });
}

/// Those of the class itself. Once they are read, they stand in its dict as a plain one.
fn annotations(c: &Call, class: &Rc<Type>) -> Result<Option<Value>> {
    let own = c.interp.search([class], symbol!("__annotations__")).filter(|_| class.native.is_none());
    let Some(lazy) = own.as_ref().and_then(Value::downcast::<Annotations>) else { return Ok(own) };
    let evaluated = lazy.evaluated(c.interp)?;
    c.interp.dict_of(class).write().set_variable(symbol!("__annotations__"), evaluated.clone());
    Ok(Some(evaluated))
}

fn relatives(r: &mut Registry) {
    r.method("__mro__", |c| Ok(Value::tuple(class(c, "self")?.lineage().cloned())));
    r.method("mro(self)", |c| Ok(Value::list(class(c, "self")?.lineage().cloned())));
    r.method("__bases__", |c| Ok(Value::tuple(class(c, "self")?.bases.clone())));
    r.setter("__bases__", |_| Err(crate::eval::unsupported("assigning to `__bases__`")));
    r.method("__base__", |c| {
        let class = class(c, "self")?;
        Ok(class.bases.iter().find(|base| base.form == class.form).or(class.bases.first()).cloned())
    });
    r.method("__subclasses__(self)", |c| {
        let (class, made) = (class(c, "self")?, c.interp.classes.read());
        let all = Native::ALL
            .iter()
            .map(|native| c.interp.class(*native).clone())
            .chain(made.0.iter().filter_map(|each| each.upgrade()));
        Ok(Value::list(all.filter(|each| each.bases.iter().any(|base| Rc::ptr_eq(base, &class)))))
    });
}
