//! `owner.name`: reading, setting and deleting it.

use super::class::{Attributes, Class, Instance, Super};
use super::objects::{Bound, Foreign, Function, Inert, Space};
use super::{Arg, Builtin, Interp, Module, registry::Lookup};
use crate::error::{Error, Result, error};
use crate::journal::Shared;
use crate::syntax::Symbol;
use crate::value::{TupleKind, Value};

/// The module with those of NumPy's functions that are written in tsr's own language.
const MORE_OF_NUMPY: &str = "_numpy";

impl Interp {
    pub fn attribute(&self, owner: &Arg, symbol: Symbol) -> Result<Value> {
        self.find_attribute(owner, symbol)?.ok_or_else(|| self.missing_attribute(&owner.value, symbol.text()))
    }

    /// For callers that expect misses, whose errors take long to write.
    pub fn find_attribute(&self, owner: &Arg, symbol: Symbol) -> Result<Option<Value>> {
        let (value, name) = (&owner.value, symbol.text());
        if let Value::Tensor(_) = value
            && let Some(property) = self.method(value, symbol).filter(is_property)
        {
            let member = self.call(&property, std::slice::from_ref(owner))?;
            if member.is_bound() {
                return Ok(Some(member));
            }
        }
        if let Some(member) = self.plain_attribute(owner, symbol)? {
            return Ok(Some(member));
        }
        if let Some(result) = value.special("__getattr__", &[Value::Str(symbol.shared())]) {
            return result.map(Some);
        }
        let is_open = |class: &Class| class.is_open;
        let of_instance = |instance: &Instance| instance.class.is_open || instance.attributes.0.read().open;
        // A number that is not known may be one of NumPy's.
        if matches!(value, Value::Unknown(_))
            || value.downcast().is_some_and(is_open)
            || value.downcast().is_some_and(of_instance)
            || value.downcast::<Super>().is_some_and(|view| view.after.is_open)
        {
            return Err(Error::unknowable());
        }
        if library_space(value) == Some("numpy")
            && self.registry.home_of(name) == Some(MORE_OF_NUMPY)
            && !name.starts_with('_')
        {
            return self.prelude(name).map(Some);
        }
        match self.lacking_attribute(value, name) {
            // The program is not wrong, so `check` goes on with a warning.
            Some(_) if self.mode == super::Mode::Check => {
                Ok(Some(self.foreign(&format!("{}.{name}", library_space(value).unwrap_or("ndarray")))))
            }
            lacking => lacking.map_or(Ok(None), Err),
        }
    }

    /// One that NumPy has and tsr does not.
    fn lacking_attribute(&self, value: &Value, name: &str) -> Option<Error> {
        super::unsupported::missing_member(library_space(value).unwrap_or(self.method_space(value)), name)
    }

    /// The function behind the commonest methods and properties, which can be called without binding it first.
    #[inline]
    pub(super) fn method(&self, owner: &Value, name: Symbol) -> Option<Value> {
        match owner {
            Value::Tensor(tensor) if tensor.is_torch() => None,
            Value::Tensor(_) | Value::List(_) | Value::Dict(_) => {
                let find = || self.registry.method(owner.type_name(), name.text());
                self.registry.remembered(Lookup::Method(std::mem::discriminant(owner)), name, find)
            }
            _ => {
                let instance = owner.downcast::<Instance>().filter(|own| own.attributes.get(name).is_none())?;
                instance.class.find(name).filter(|found| found.downcast().is_some_and(Function::takes_instance))
            }
        }
    }

    pub fn missing_attribute(&self, value: &Value, name: &str) -> Error {
        if let Some(error) = self.lacking_attribute(value, name) {
            return error;
        }
        let is_named = matches!(value.type_name(), "module" | "class");
        let subject = value
            .repr()
            .ok()
            .filter(|_| is_named)
            .map_or_else(|| value.described(), |text| text.replace(['<', '>'], "").replace('\'', "`"));
        let error = error!("name::attribute", "{subject} has no attribute `{name}`");
        if matches!(value, Value::List(_) | Value::Tuple(_)) && self.registry.method("tensor", name).is_some() {
            return error.help(format!("a tensor has: convert with `array(…).{name}`"));
        }
        let error = error.suggest(name, self.attribute_names(value));
        if let Value::Tensor(tensor) = value { error.blame(tensor) } else { error }
    }

    /// An attribute that is there without `__getattr__`.
    pub fn plain_attribute(&self, owner: &Arg, symbol: Symbol) -> Result<Option<Value>> {
        let (value, name) = (&owner.value, symbol.text());
        let own = match value {
            Value::Object(_) => self.object_member(owner, symbol)?,
            Value::Tensor(tensor) if tensor.is_torch() => self.torch_attribute(owner, symbol)?,
            Value::Tuple(tuple) if matches!(tuple.kind, TupleKind::Size) && name == "numel" => {
                let product = self.registry.member("math", "prod").cloned();
                product.map(|callee| Value::object(Bound { callee, args: vec![owner.clone()] }))
            }
            Value::Tuple(tuple) => {
                let fields = if let TupleKind::Named(_, fields) = tuple.kind { fields } else { &[] };
                fields.iter().position(|field| *field == name).map(|at| tuple.items[at].clone())
            }
            _ => None,
        };
        if own.is_some() {
            return Ok(own);
        }
        let receiver = value.downcast::<Super>().map_or(value, |view| &view.receiver);
        if let Some(held) = receiver.held().filter(|_| !name.starts_with("__")) {
            return self.plain_attribute(&Arg::new(held, owner.node), symbol);
        }
        let of_any = || self.registry.member("object", name).filter(|_| name.starts_with("__") && !value.is_opaque());
        let receiver = Arg::new(receiver.clone(), owner.node);
        Ok(match self.registry.method(self.method_space(value), name).or_else(of_any) {
            Some(property) if is_property(property) => Some(self.call(property, &[receiver])?).filter(Value::is_bound),
            Some(method) if matches!(name, "__new__" | "maketrans") => Some(method.clone()),
            method => method.map(|method| Value::object(Bound { callee: method.clone(), args: vec![receiver] })),
        })
    }

    /// The space of the registry that holds the value's methods.
    fn method_space<'a>(&self, value: &'a Value) -> &'a str {
        match value.downcast::<Builtin>() {
            Some(builtin) if builtin.is_ufunc() => "ufunc",
            _ => value.type_name(),
        }
    }

    fn object_member(&self, owner: &Arg, symbol: Symbol) -> Result<Option<Value>> {
        let (value, name) = (&owner.value, symbol.text());
        let bound =
            |found: Option<Value>, receiver| found.map(|found| self.bound(found, receiver, owner.node)).transpose();
        let in_space = |space: &'static str| {
            let operation = || self.registry.operation(name).filter(|_| space == "numpy");
            self.registry
                .remembered(Lookup::Member(space), symbol, || self.registry.member(space, name).or_else(operation))
        };
        if let Some(Space(space)) = value.downcast() {
            let is_class = name == "LinAlgError" && *space == "numpy.linalg";
            if is_class { self.prelude(name).map(Some) } else { Ok(in_space(space)) }
        } else if let Some(instance) = value.downcast::<Instance>() {
            instance
                .attributes
                .get(symbol)
                .map_or_else(|| bound(instance.class.find(symbol), value), |own| Ok(Some(own)))
        } else if let Some(class) = value.downcast::<Class>() {
            bound(class.find(symbol), value)
        } else if let Some(Super { after, receiver }) = value.downcast() {
            let class = receiver
                .downcast::<Instance>()
                .map(|instance| &*instance.class)
                .or(receiver.downcast())
                .unwrap_or(after);
            let found = class
                .lineage()
                .skip_while(|class| !std::ptr::eq(*class, &**after))
                .skip(1)
                .find_map(|class| class.attributes.get(symbol));
            match found {
                // `__init_subclass__` is a class method without saying so.
                Some(hook) if name == "__init_subclass__" => {
                    Ok(Some(Value::object(Bound { callee: hook, args: vec![Arg::new(receiver.clone(), None)] })))
                }
                found => bound(found, receiver),
            }
        } else if let Some(module) = value.downcast::<Module>() {
            match (module.get(symbol), module.get(Symbol::new("__getattr__"))) {
                (Value::Unbound, _) if name.starts_with("__") => Ok(None),
                (Value::Unbound, _)
                    if module.is_library
                        && let Some(inner) = self.submodule(value, name)? =>
                {
                    Ok(Some(inner))
                }
                // The library's modules have only part of their originals.
                (Value::Unbound, Value::Unbound) => {
                    Ok(module.is_library.then(|| self.foreign(&format!("{}.{name}", module.name))))
                }
                (Value::Unbound, fallback) => self.invoke(&fallback, [name.into()]).map(Some),
                (member, _) => Ok(Some(member)),
            }
        } else if value.downcast::<Inert>().is_some() {
            Ok(Some(self.typing_member(name)?.unwrap_or(value.clone())))
        } else if value.downcast::<Foreign>().is_some() {
            Ok(Some(value.clone()))
        } else if let Some(space @ ("list" | "dict")) = library_space(value).filter(|_| name.starts_with("__")) {
            // `dict.__getitem__` is how a subclass reaches its base.
            let base = self.prelude(&format!("_{space}"))?;
            Ok(base.downcast::<Class>().and_then(|base| base.find(symbol)).or_else(|| in_space(space)))
        } else if let Some(space) = library_space(value) {
            Ok(in_space(space))
        } else {
            Ok(attributes_of(value).and_then(|attributes| attributes.get(symbol)))
        }
    }

    /// The few names of `typing` that do something.
    fn typing_member(&self, name: &str) -> Result<Option<Value>> {
        match name {
            "TYPE_CHECKING" => Ok(Some(false.into())),
            "NamedTuple" | "cast" => self.prelude(&format!("_{name}")).map(Some),
            _ => Ok(None),
        }
    }

    pub fn attribute_names(&self, value: &Value) -> Vec<&'static str> {
        let mut names = self.registry.method_names(self.method_space(value));
        names.extend(
            library_space(value).into_iter().flat_map(|space| self.registry.members(space)).map(|member| member.0),
        );
        names.extend(
            value.downcast::<Module>().into_iter().flat_map(Module::variables).map(|variable| variable.0.text()),
        );
        if library_space(value) == Some("numpy") {
            names.extend(self.registry.bare_names().filter(|name| self.registry.home_of(name) == Some(MORE_OF_NUMPY)));
        }
        names.extend(attributes_of(value).iter().flat_map(Attributes::names));
        let class = value.downcast::<Instance>().map(|instance| &*instance.class).or(value.downcast());
        names.extend(class.into_iter().flat_map(Class::lineage).flat_map(|class| class.attributes.names()));
        names.extend(value.held().iter().flat_map(|held| self.attribute_names(held)));
        if let Value::Tuple(tuple) = value
            && let TupleKind::Named(_, fields) = tuple.kind
        {
            names.extend(fields);
        }
        names
    }

    pub fn set_attribute(&self, owner: &Value, name: Symbol, value: Value) -> Result<()> {
        match owner.special("__setattr__", &[Value::Str(name.shared()), value.clone()]) {
            Some(result) => result.map(drop),
            None => self.set_plain_attribute(owner, name, value),
        }
    }

    /// Sets an attribute without `__setattr__`.
    pub fn set_plain_attribute(&self, owner: &Value, name: Symbol, value: Value) -> Result<()> {
        if let Some(instance) = owner.downcast::<Instance>().filter(|_| name.text() == "__dict__") {
            return instance.replace_attributes(&value);
        }
        let descriptor = owner.downcast::<Instance>().and_then(|instance| instance.class.find(name));
        if let Some(result) =
            descriptor.and_then(|descriptor| descriptor.special("__set__", &[owner.clone(), value.clone()]))
        {
            return result.map(drop);
        }
        match (attributes_of(owner), owner.downcast::<Module>()) {
            (Some(attributes), _) => return attributes.set(name, value),
            (_, Some(module)) => module.set(name, value),
            _ if owner.is_opaque() => {}
            _ if matches!(owner, Value::Tensor(tensor) if tensor.is_torch()) => {
                return self.set_torch_attribute(owner, name, value);
            }
            _ => {
                let error = error!("type::attribute", "`.{name}` of {} cannot be assigned to", owner.described());
                return Err(if name.text() == "shape" { error.help("use `reshape`") } else { error });
            }
        }
        Ok(())
    }

    pub fn delete_attribute(&self, owner: &Value, name: Symbol) -> Result<()> {
        let is_gone = owner.is_opaque() || attributes_of(owner).is_some_and(|attributes| attributes.remove(name));
        if is_gone { Ok(()) } else { Err(self.missing_attribute(owner, name.text())) }
    }
}

/// The attributes of a value that a program can give more.
pub fn attributes_of(value: &Value) -> Option<Attributes> {
    let of_function = || {
        let function = value.downcast::<Function>()?;
        Some(function.attributes.get_or_init(|| Attributes(Shared::dating_from(function.id, Default::default()))))
    };
    let of_class = || value.downcast::<Class>().map(|class| &class.attributes);
    value.downcast::<Instance>().map(|instance| &instance.attributes).or_else(of_class).or_else(of_function).cloned()
}

/// The space of a library module, or of a type, as in `str.upper`.
fn library_space(value: &Value) -> Option<&'static str> {
    let of_type =
        || value.downcast::<Builtin>().filter(|builtin| builtin.space == "builtins").map(|builtin| builtin.name);
    value.downcast::<Space>().map(|space| space.0).or_else(of_type)
}

pub(super) fn is_property(member: &Value) -> bool {
    member.downcast().is_some_and(Builtin::is_property)
}
