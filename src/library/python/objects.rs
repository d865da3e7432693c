//! `object`, and the built-ins that are about attributes and identity.

use super::{class, name};
use crate::journal::revise;
use crate::library::prelude::*;
use crate::object::Arg;
use crate::syntax::ast::CompareOp;
use crate::value::Type;
use std::{hash::BuildHasher, rc::Rc};

pub fn register(r: &mut Registry) {
    r.constant("NotImplemented", Value::NotImplemented);
    r.constant("Ellipsis", Value::Ellipsis);
    r.constant("__debug__", true);
    r.export("object", Native::Object);
    r.def("getattr(value, name, default=...)", "An attribute by its name.", "getattr(eye(2), 'shape')", |c| {
        match c.get("default") {
            Value::Unbound => c.interp.attribute(&Arg::new(c.get("value").clone(), c.node("value")), name(c)?),
            default => Ok(c.interp.probe(c.get("value"), name(c)?)?.unwrap_or_else(|| default.clone())),
        }
    });
    r.def("hasattr(value, name)", "Whether a value has an attribute.", "hasattr([1], 'shape')", |c| {
        Ok(c.interp.probe(c.get("value"), name(c)?)?.is_some())
    });
    r.method("setattr(value, name, new)", |c| match name(c) {
        Err(error) if error.is_unknowable() => {
            if let Some(dict) = c.get("value").namespace() {
                dict.write().open = true;
            }
            Ok(())
        }
        name => c.interp.set_attribute(c.get("value"), name?, c.get("new").clone()),
    });
    r.method("delattr(value, name)", |c| c.interp.set_attribute(c.get("value"), name(c)?, Value::Unbound));
    r.method("id(value)", |c| identity(c, c.get("value")));
    r.method("hash(value)", |c| Ok(c.interp.hash(c.get("value"))? as i64));
    r.def("callable(value)", "Whether a value can be called.", "callable(len)", |c| match c.get("value") {
        unknown @ Value::Unknown(_) if unknown.is_opaque() => Err(Error::unknowable()),
        value => Ok(c.interp.is_callable(value)),
    });
    r.members_of(Native::Object);
    r.constant("__doc__", ());
    making(r);
    attributes(r);
    behaviour(r);
}

/// Equal numbers and strings are one object here, so their value gives their id.
fn identity(c: &Call, value: &Value) -> Result<i128> {
    match value.identity() {
        Some(address) => Ok(address as i128),
        None => Ok((rustc_hash::FxBuildHasher.hash_one((value.native(), c.interp.hash(value)?, value.to_int().ok()))
            | 1 << 63)
            .into()),
    }
}

fn making(r: &mut Registry) {
    r.method("__new__(class, *args, **keywords)", |c| {
        let class = class(c, "class")?;
        let is_refused =
            !c.interp.inherits(&class, symbol!("__new__")) || c.interp.inherits(&class, symbol!("__init__"));
        if c.args.len() > 1 && class.form == Native::Object && is_refused && !class.is_open {
            fail!(Code::TypeArguments, "`object.__new__` takes the class and nothing else");
        }
        c.interp.allocate(&class)
    });
    r.method("__init__(self, *args, **keywords)", |c| {
        let class = c.interp.type_of(c.get("self"))?;
        match c.interp.inherits(&class, symbol!("__init__")) {
            _ if c.args.len() == 1 || class.is_open || c.interp.dict_of(&class).read().open => Ok(()),
            true if !c.interp.inherits(&class, symbol!("__new__")) => Ok(()),
            true => fail!(Code::TypeArguments, "`{}` takes no arguments, as it has no `__init__`", class.name()),
            false => {
                fail!(Code::TypeArguments, "no base of `{}` has an `__init__` that takes these arguments", class.name())
            }
        }
    });
    r.method("__init_subclass__(cls, **keywords)", |c| match c.keywords().next() {
        Some((keyword, _)) if !class(c, "cls")?.is_open => {
            fail!(Code::NameKeyword, "no base of this class takes the keyword `{keyword}`")
        }
        _ => Ok(()),
    });
    r.method("__subclasshook__(cls, other)", |_| Ok(Value::NotImplemented));
}

fn attributes(r: &mut Registry) {
    r.method("__class__", |c| c.interp.type_of(c.get("self")));
    r.setter("__class__", |c| {
        let (new, old) = (class(c, "value")?, c.interp.type_of(c.get("self"))?);
        let is_fixed = |class: &Type| class.native.is_some_and(|native| native != Native::Module);
        let is_descriptor = |class: &Rc<Type>| {
            let hooks = [symbol!("__get__"), symbol!("__set__"), symbol!("__delete__")];
            hooks.into_iter().any(|hook| c.interp.member(class, hook).value.is_bound())
        };
        // Classes remember what kind of descriptor each of their members is.
        if is_descriptor(&new) || is_descriptor(&old) {
            revise();
        }
        match c.interp.body_of(c.get("self"))? {
            Some(body) if new.form == old.form && !is_fixed(&new) && !is_fixed(&old) => body.write().class = new,
            _ => fail!(Code::TypeClass, "{} cannot become an instance of `{}`", c.get("self").described(), new.name()),
        }
        Ok(())
    });
    r.method("__dict__", |c| {
        Ok(c.interp
            .body_of(c.get("self"))?
            .and_then(|body| body.read().dict.clone())
            .map_or(Value::Unbound, Value::Dict))
    });
    r.setter("__dict__", |c| {
        let dict = c.get("value").as_dict().ok_or_else(|| c.get("value").refuse("a dict"))?;
        match c.interp.body_of(c.get("self"))? {
            Some(body) if body.read().dict.is_some() => body.write().dict = Some(dict),
            _ => fail!(Code::TypeAttribute, "{} has no `__dict__`", c.get("self").described()),
        }
        Ok(())
    });
    r.method("__getattribute__(self, name)", |c| {
        let (owner, name, class) = (&c.args[0], name(c)?, c.interp.type_of(c.get("self"))?);
        let found = c.interp.plain_attribute(owner, &class, name, c.interp.member(&class, name))?;
        found.ok_or_else(|| error!(Code::NameAttribute, "{} has no attribute `{name}`", owner.value.described()))
    });
    let set = |c: &Call, value: Value| {
        let (owner, name) = (c.get("self"), name(c)?);
        c.interp.set_plain_attribute(owner, name, value, &c.interp.member(&c.interp.type_of(owner)?, name))
    };
    r.method("__setattr__(self, name, value)", move |c| set(c, c.get("value").clone()));
    r.method("__delattr__(self, name)", move |c| set(c, Value::Unbound));
    r.method("__dir__(self)", |c| Ok(Value::list(c.interp.plain_names(c.get("self")))));
}

fn behaviour(r: &mut Registry) {
    r.method("__eq__(self, other)", |c| {
        Ok(if c.get("self").is_same(c.get("other")) { true.into() } else { Value::NotImplemented })
    });
    r.method("__ne__(self, other)", |c| {
        match c.interp.special(c.get("self"), symbol!("__eq__"), &[c.get("other").clone()]).transpose()? {
            None | Some(Value::NotImplemented) => Ok(Value::NotImplemented),
            Some(equal) => Ok(c.interp.truth(&equal)?.negated().into()),
        }
    });
    for operator in [CompareOp::Lt, CompareOp::Le, CompareOp::Gt, CompareOp::Ge] {
        r.add(
            super::special::comparison_name(operator),
            Some("self, other"),
            "",
            "",
            Box::new(|_| Ok(Value::NotImplemented)),
        );
    }
    r.method("__hash__(self)", |c| identity(c, c.get("self")).map(|identity| identity as i64));
    r.method("__repr__(self)", |c| c.interp.builtin_repr(c.get("self")));
    r.method("__str__(self)", |c| c.interp.written([], || c.interp.repr(c.get("self"))));
    r.method("__format__(self, spec)", |c| {
        c.interp.written([], || c.interp.builtin_format(c.get("self"), &c.str("spec")?))
    });
}
