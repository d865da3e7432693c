//! The built-ins that are about objects and their classes.

use crate::eval::{
    Arg, Attributes, Bound, Builtin, Class, Function, Instance, Interp, Super, attributes_of, is_exception,
};
use crate::library::prelude::*;
use crate::syntax::Symbol;
use crate::value::NotImplemented;
use std::hash::BuildHasher;

fn name(c: &Call) -> Result<Symbol> {
    Ok(Symbol::new(&c.str("name")?))
}

fn class(c: &Call, name: &str) -> Result<std::rc::Rc<Class>> {
    c.read(name, |value| value.shared().ok_or_else(|| value.refuse("a class")))
}

/// The attribute, or `None` where Python raises `AttributeError`.
fn attribute(c: &Call) -> Result<Option<Value>> {
    let (owner, name) = (Arg::new(c.get("value").clone(), c.node("value")), name(c)?);
    match c.interp.catching(|| c.interp.find_attribute(&owner, name)) {
        Err(error) if is_exception(&error, "AttributeError") => Ok(None),
        found => found,
    }
}

pub fn register(r: &mut Registry) {
    r.constant("NotImplemented", Value::object(NotImplemented));
    r.constant("Ellipsis", Value::Ellipsis);
    r.def("getattr(value, name, default=...)", "An attribute by its name.", "getattr(eye(2), 'shape')", |c| {
        match c.get("default") {
            Value::Unbound => c.interp.attribute(&Arg::new(c.get("value").clone(), c.node("value")), name(c)?),
            default => Ok(attribute(c)?.unwrap_or(default.clone())),
        }
    });
    r.def("hasattr(value, name)", "Whether a value has an attribute.", "hasattr([1], 'shape')", |c| {
        Ok(attribute(c)?.is_some())
    });
    r.def("setattr(value, name, new)", "", "", |c| {
        c.interp.set_attribute(c.get("value"), name(c)?, c.get("new").clone())
    });
    r.def("delattr(value, name)", "", "", |c| c.interp.delete_attribute(c.get("value"), name(c)?));
    r.def("vars(value)", "", "", |c| {
        Ok(Value::Dict(attributes_of(c.get("value")).ok_or_else(|| c.get("value").refuse("an object"))?.0))
    });
    r.def("dir(value)", "", "", |c| {
        Ok(Value::list(std::collections::BTreeSet::from_iter(c.interp.attribute_names(c.get("value")))))
    });
    r.def("id(value)", "", "", |c| Ok(c.get("value").identity().unwrap_or_default()));
    r.def("hash(value)", "", "", |c| {
        c.get("value")
            .to_int()
            .or_else(|_| c.get("value").key().map(|key| rustc_hash::FxBuildHasher.hash_one(key).into()))
    });
    r.def("callable(value)", "Whether a value can be called.", "callable(len)", |c| match c.get("value") {
        Value::Unknown(Unknown::Any | Unknown::Failed) => Err(Error::unknowable()),
        value => Ok(Interp::is_callable(value)),
    });
    r.def("type(value, bases=..., attributes=...)", "The class of a value, or a new class.", "type(3) is int", |c| {
        match c.get("attributes") {
            Value::Dict(attributes) => {
                let attributes = Attributes(crate::journal::Shared::new(attributes.read().clone()));
                c.interp.make_class(Symbol::new(&c.str("value")?), &c.get("bases").to_several()?, attributes)
            }
            _ => class_of(c, c.get("value")),
        }
    });
    r.def(
        "isinstance(value, classes)",
        "Whether a value has one of these types.",
        "isinstance(3, (int, float))",
        |c| is_instance(c.get("value"), c.get("classes"), 0),
    );
    r.def("issubclass(class, classes)", "", "", |c| {
        let is_dtype_of = |base: &Value| match (c.get("class"), base) {
            (Value::DType(own, _), Value::DType(base, _)) => own == base,
            (Value::DType(own, _), _) => {
                base.downcast::<crate::library::numpy::Category>().is_some_and(|category| category.contains(*own))
            }
            _ => false,
        };
        let derives = |base: &Value| {
            c.get("class")
                .downcast::<Class>()
                .zip(base.downcast())
                .is_some_and(|(class, base)| class.derives_from(base))
        };
        Ok(c.get("classes")
            .to_several()?
            .iter()
            .any(|base| base.is_same(c.get("class")) || derives(base) || is_dtype_of(base)))
    });
    r.def("super(class, receiver)", "", "", |c| {
        Ok(Value::object(Super { after: class(c, "class")?, receiver: c.get("receiver").clone() }))
    });
    r.def("object()", "", "", |c| {
        c.interp.invoke(&c.interp.make_class(Symbol::new("object"), &[], Attributes::default())?, [])
    });

    // What every value has.
    r.space("object");
    r.def("__class__", "", "", |c| class_of(c, c.get("self")));
    r.def("__dict__", "", "", |c| {
        Ok(attributes_of(c.get("self")).map_or(Value::Unbound, |attributes| Value::Dict(attributes.0)))
    });
    r.def("__name__|__qualname__", "", "", |c| Ok(name_of(c.get("self")).map_or(Value::Unbound, Value::from)));
    r.def("__doc__", "", "", |_| Ok(()));
    r.def("__mro__", "", "", |c| {
        let lineage = |class: &Class| {
            Value::tuple(
                [c.get("self").clone()]
                    .into_iter()
                    .chain(class.ancestors.iter().map(|base| Value::Object(base.clone()))),
            )
        };
        Ok(c.get("self").downcast().map_or(Value::Unbound, lineage))
    });
    r.def("__new__(class, *args, **keywords)", "", "", |c| Ok(class(c, "class")?.instantiate()));
    r.def("__init__|__init_subclass__(self, *args, **keywords)", "", "", |_| Ok(()));
    r.def("__setattr__(self, name, new)", "", "", |c| {
        c.interp.set_plain_attribute(c.get("self"), name(c)?, c.get("new").clone())
    });
    r.def("__delattr__(self, name)", "", "", |c| c.interp.delete_attribute(c.get("self"), name(c)?));
    r.def("__getattribute__|__getattr__(self, name)", "", "", |c| {
        let (owner, name) = (Arg::new(c.get("self").clone(), None), name(c)?);
        c.interp.plain_attribute(&owner, name)?.ok_or_else(|| c.interp.missing_attribute(&owner.value, name.text()))
    });

    // What only the library's own modules can see.
    r.space("internal");
    r.def("_hold(instance, value)", "", "", |c| {
        c.get("instance")
            .downcast::<Instance>()
            .into_iter()
            .for_each(|instance| *instance.held.write() = c.get("value").clone());
        Ok(c.get("instance").clone())
    });
    r.def("_held(instance)", "", "", |c| Ok(c.get("instance").held()));
    r.def("_bound(function, receiver)", "", "", |c| {
        Ok(Value::object(Bound {
            callee: c.get("function").clone(),
            args: vec![Arg::new(c.get("receiver").clone(), None)],
        }))
    });
    r.def("_is_known(value)", "", "", |c| Ok(c.get("value").is_fully_known()));
    r.def("_is_instance(value)", "", "", |c| Ok(c.get("value").downcast::<Instance>().is_some()));
    r.def("_no_keyword(owner, name, known)", "", "", |c| -> Result<()> {
        let known = c.interp.items(c.get("known"))?.iter().map(Value::to_str).collect::<Result<Vec<_>>>()?;
        Err(error!("name::keyword", "`{}` has no keyword `{}`", c.str("owner")?, name(c)?)
            .suggest(&c.str("name")?, known.iter().map(|name| &**name)))
    });
    r.def("_path(question, path)", "", "", |c| {
        c.interp.refuse_in_hint()?;
        let text = c.str("path")?;
        let path = std::path::Path::new(&*text);
        Ok(match &*c.str("question")? {
            "isfile" => Value::from(path.is_file()),
            "isdir" => path.is_dir().into(),
            _ => std::path::absolute(path.join(".")).unwrap_or_default().to_string_lossy().as_ref().into(),
        })
    });
    r.space("builtins");
}

fn name_of(mut value: &Value) -> Option<&'static str> {
    while let Some(bound) = value.downcast::<Bound>() {
        value = &bound.callee;
    }
    let of_function = || value.downcast::<Function>().map(|function| function.def.name.text());
    let of_dtype = || if let Value::DType(dtype, _) = value { Some(dtype.numpy_name()) } else { None };
    let of_class = value.downcast::<Class>().map(|class| class.name.text());
    of_class.or(value.downcast::<Builtin>().map(|builtin| builtin.name)).or_else(of_function).or_else(of_dtype)
}

fn class_of(c: &Call, value: &Value) -> Result<Value> {
    let name = match (value, value.downcast::<Instance>()) {
        (_, Some(instance)) => return Ok(Value::Object(instance.class.clone())),
        _ if value.is_opaque() => return Err(Error::unknowable()),
        (Value::Tensor(scalar), _) if scalar.is_scalar() => return Ok(scalar.dtype.into()),
        (Value::Tensor(x), _) if x.is_torch() => {
            return Ok(c.interp.tensor_class()?.map_or(Value::None, |class| Value::Object(class)));
        }
        (Value::Tensor(_), _) => "ndarray",
        _ if value.type_name() == "class" => "type",
        _ => value.type_name(),
    };
    let builtin = c
        .interp
        .registry
        .bare(crate::syntax::Symbol::new(name), false)
        .filter(|builtin| builtin.type_name() == "function");
    builtin.map_or_else(|| c.interp.invoke(&c.interp.prelude("_class_named")?, [name.into()]), Ok)
}

fn is_instance(value: &Value, class: &Value, depth: usize) -> Result<bool> {
    let scalar = if let Value::Tensor(tensor) = value { tensor.is_scalar().then_some(tensor.dtype) } else { None };
    if let Some(verdict) = class.special("__instancecheck__", std::slice::from_ref(value)) {
        return verdict?.truth()?.known();
    }
    Ok(match (class, class.downcast::<Builtin>().map(|builtin| builtin.name)) {
        _ if value.is_opaque() => return Err(Error::unknowable()),
        (Value::Tuple(classes), _) => crate::value::deep(depth, || {
            classes.items.iter().try_fold(false, |so_far, class| Ok(so_far || is_instance(value, class, depth + 1)?))
        })?,
        (Value::DType(dtype, _), _) => scalar == Some(*dtype),
        _ if let Some(category) = class.downcast::<crate::library::numpy::Category>() => {
            scalar.is_some_and(|dtype| category.contains(dtype))
        }
        (_, Some("object")) => true,
        (_, Some(_)) if value.held().is_some() => is_instance(&value.held().unwrap_or_default(), class, depth)?,
        (_, Some("type")) => value.type_name() == "class",
        (_, Some("ndarray")) => matches!(value, Value::Tensor(x) if !x.is_scalar() && !x.is_torch()),
        (_, Some("int")) => matches!(value.type_name(), "int" | "bool"),
        (_, Some("float")) => value.type_name() == "float" || scalar == Some(DType::F64),
        (_, Some(name @ ("bool" | "str" | "list" | "tuple" | "dict" | "range" | "slice" | "dtype"))) => {
            value.type_name() == name
        }
        // Of another module's classes, no value that is known is an instance.
        _ if class.is_opaque() => false,
        _ if class.type_name() == "annotation" => return Err(Error::unknowable()),
        _ => {
            let class = class.downcast::<Class>().ok_or_else(|| class.refuse("a type"))?;
            value
                .downcast::<Instance>()
                .map_or(class.name.text() == value.type_name(), |instance| instance.class.derives_from(class))
        }
    })
}
